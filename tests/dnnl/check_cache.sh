#!/bin/sh
# usage: check_cache.sh MINIRT CASE_FOLDER
# Processes for which oneDNN lays the weights out differently share a cache folder, and each gets its own.
set -eu
cache=$(mktemp -d)
trap 'rm -rf "$cache"' EXIT
for isa in ALL AVX2 SSE41; do
  ONEDNN_MAX_CPU_ISA=$isa "$1" test "$2" --provider dnnl --cache "$cache"
done
ls "$cache"/*.weights
