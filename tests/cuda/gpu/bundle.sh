#!/usr/bin/env bash
# usage: tests/cuda/gpu/bundle.sh BUILD_FOLDER OUT
# Gathers in OUT all that run.py needs on a machine with a GPU and no access to packages. The build must have CUDA.
set -euo pipefail
[ $# -eq 2 ] || { sed -n 2p "$0" | cut -c3- >&2; exit 2; }
here=$(dirname "$0")
build=$1
out=$2
limit_mb=64

cmake --build "$build" --parallel "$(nproc)" --target minirt_cli test_cuda_kernels_on_gpu
mkdir -p "$out/lib"
strip -o "$out/minirt" "$build/minirt"
strip -o "$out/test_cuda_kernels" "$build/tests/test_cuda_kernels_on_gpu"
cp "$here"/*.py "$here/../../bench/zoo.py" "$out"
# The C and C++ runtimes are the other machine's own.
ldd "$out/minirt" | awk '/libprotobuf|libabsl|libutf8|libz\./ { print $3 }' | xargs --no-run-if-empty cp -t "$out/lib"

size_mb=$(du --summarize --block-size=1M "$out" | cut -f1)
[ "$size_mb" -le $limit_mb ] || { echo "$out has $size_mb MB, which is more than $limit_mb." >&2; exit 1; }
echo "$out has $size_mb MB. On the machine with the GPU, run: python3 $out/run.py"
