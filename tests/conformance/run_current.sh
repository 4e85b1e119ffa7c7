#!/bin/sh
# Runs the node tests of the ONNX release that minirt follows, optimized and as written. They come with its Python
# wheel, which pip fetches once into the build folder.
#
# usage: tests/conformance/run_current.sh [BUILD_FOLDER] [FLAG_FOR_MINIRT_TEST]...
set -eu

version=1.22.0
build=${1:-build}
[ $# -eq 0 ] || shift
folder=$build/onnx-$version

if [ ! -d "$folder" ]; then
  rm -rf "$folder.part"
  python3 -m pip install --quiet --no-deps --no-compile --only-binary :all: --target "$folder.part" "onnx==$version"
  mv "$folder.part/onnx/backend/test/data" "$folder"
  rm -rf "$folder.part"
fi

known=$(dirname "$0")/known_failures.txt
"$build/minirt" test "$folder/node" --known-failures "$known" "$@"
"$build/minirt" test "$folder/node" --known-failures "$known" --no-optimize "$@"
