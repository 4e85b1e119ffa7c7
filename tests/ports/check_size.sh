#!/bin/sh
# usage: check_size.sh LIBRARY BYTES
# Once stripped, the library is no larger than that. It needs only protobuf-lite, zlib and the C++ runtime.
set -eu
stripped=$(mktemp)
trap 'rm -f "$stripped"' EXIT
strip -o "$stripped" "$1"
size=$(wc -c <"$stripped")
echo "$1 has $size bytes when stripped, and may have $2"
[ "$size" -le "$2" ]

needed=$(readelf --dynamic "$1" | sed -nE 's/.*NEEDED.*\[(.*)\]/\1/p')
if echo "$needed" | grep -vE '^(libprotobuf-lite|libz|libstdc\+\+|libgcc_s|libm|libc|ld-linux[-_a-z0-9]*)\.so'; then
  echo "$1 must not need that"
  exit 1
fi
