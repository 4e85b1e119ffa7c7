#!/usr/bin/env bash
# usage: check_ubuntu_22_04.sh NEW_BUILD [MAKE_ARGUMENT...]
# Runs `make run` and `make test` with the versions of Ubuntu 22.04, which JetPack 6 is. Debian 12 has GCC 11, and the
# same CLI11, stb_image, Boost and (nearly) zlib. The rest comes from conda-forge, and ONNX's test data from its wheel.
# oneDNN is left out: that release's is too old for the provider.
set -euo pipefail
mkdir -p "$1"
build=$(realpath "$1")
cd "$(dirname "$0")/../.."
tools=$build/tools

# Each has a folder of its own, since their dependencies need not agree.
fetch() { micromamba create --quiet --yes --prefix "$tools/$1" --channel conda-forge "${@:2}"; }
if [ ! -f "$tools/complete" ]; then
  rm -rf "$tools"
  fetch programs cmake=3.22 ninja=1.10 python=3.10
  fetch libraries --no-deps libprotobuf=3.12.4 nlohmann_json=3.10.5 doctest=2.4.8
  python3 -m pip install --quiet --disable-pip-version-check --no-deps --no-compile --only-binary :all: \
    --python-version 3.8 --platform manylinux1_x86_64 --target "$tools/onnx" onnx==1.7.0
  touch "$tools/complete"
fi

export PATH="$tools/programs/bin:$PATH" CMAKE_PREFIX_PATH="$tools/libraries" CC=gcc-11 CXX=g++-11
# The step `cuda` has JetPack's nvcc.
flags="-DMINIRT_WERROR=ON -DMINIRT_CUDA=OFF -DMINIRT_DNNL=OFF"
flags+=" -DMINIRT_ONNX_TEST_DATA=$tools/onnx/onnx/backend/test/data"
for goal in run test; do
  make "$goal" BUILD="$build" INSTALL_PACKAGES=true CMAKE_FLAGS="$flags" "${@:2}"
done
