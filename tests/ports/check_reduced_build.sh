#!/usr/bin/env bash
# usage: check_reduced_build.sh FULL_BUILD NEW_BUILD
# Builds the library with just the operators of MobileNetV2, as `minirt ops` lists them for a miniature of it. That
# library must run the miniature, and refuse another model with a message that says why. It needs Python's onnx.
set -euo pipefail
source=$(dirname "$0")/../..
full=$1
reduced=$2
case=$reduced/mobilenet

python3 "$source/tests/ports/make_mobilenet.py" "$case"
operators=$("$full/minirt" ops "$case/model.onnx")
diff <(echo "$operators") <(echo Add,Clip,Constant,Conv,Flatten,Gemm,GlobalAveragePool)

cmake -S "$source" -B "$reduced" -G Ninja -DMINIRT_CUDA=OFF -DMINIRT_WERROR=ON -DMINIRT_OPERATORS="$operators"
cmake --build "$reduced" --target minirt_cli embed

"$reduced/minirt" test "$case"
"$reduced/minirt" test "$case" --no-optimize
# The command has the static library, and the example the shared one.
diff <("$reduced/examples/embed" "$case"/{model.onnx,test_data_set_0/input_0.pb}) \
  <("$full/examples/embed" "$case"/{model.onnx,test_data_set_0/input_0.pb})

if message=$("$reduced/examples/embed" "$source"/apps/examples/stripes/{model.onnx,input.npy} 2>&1); then
  echo "A model with other operators was not refused."
  exit 1
fi
grep 'Softmax' <<<"$message"
grep 'MINIRT_OPERATORS' <<<"$message"

if message=$("$reduced/minirt" test "$case" --cache "$reduced/cache" 2>&1); then
  echo "A cache folder was not refused."
  exit 1
fi
grep 'has no cache folder' <<<"$message"
