#!/bin/sh
# Runs the node tests of the ONNX release that minirt follows, optimized and as written. Its Python package, which pip
# fetches once, writes them into the build folder.
#
# usage: tests/conformance/run_current.sh [BUILD_FOLDER] [FLAG_FOR_MINIRT_TEST]...
set -eu

version=1.24.0
build=${1:-build}
[ $# -eq 0 ] || shift
folder=$build/onnx-$version
here=$(dirname "$0")

if [ ! -d "$folder" ]; then
  rm -rf "$folder.part"
  python3 -m pip install --quiet --no-compile --only-binary :all: --target "$folder.part/python" "onnx==$version"
  PYTHONPATH=$folder.part/python python3 "$here/write_node_tests.py" "$folder.part/node"
  rm -rf "$folder.part/python"
  mv "$folder.part" "$folder"
fi

known=$here/known_failures.txt
"$build/minirt" test "$folder/node" --known-failures "$known" "$@"
"$build/minirt" test "$folder/node" --known-failures "$known" --no-optimize "$@"
