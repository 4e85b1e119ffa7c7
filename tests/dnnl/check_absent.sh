#!/bin/sh
# usage: check_absent.sh MINIRT CASE_FOLDER
# The command, copied away from its module, runs without oneDNN, and says so when asked for it.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/bin"
cp "$1" "$scratch/bin/minirt"

if ldd "$scratch/bin/minirt" | grep -E 'libdnnl|libgomp|libomp'; then exit 1; fi
"$scratch/bin/minirt" run "$2/model.onnx" "$2/input.npy"
status=0
"$scratch/bin/minirt" run "$2/model.onnx" "$2/input.npy" --provider dnnl 2>"$scratch/error" || status=$?
grep 'the provider dnnl is not available.*MINIRT_DNNL' "$scratch/error"
[ $status -eq 1 ]
