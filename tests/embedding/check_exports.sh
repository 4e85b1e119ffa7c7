#!/bin/sh
# usage: check_exports.sh LIBRARY HEADER_FOLDER NM READELF
# The shared library has a SONAME, exports every function of the C API, and exports nothing that the headers lack.
set -eu
library=$1 headers=$2 nm=$3 readelf=$4
status=0
complain() { echo "$*"; status=1; }

"$readelf" --dynamic "$library" | grep -q 'SONAME.*libminirt\.so\.[0-9]' || complain "there is no SONAME"

# Names without parameters and versions: minirt_model_load, minirt::Model::load.
symbols=$("$nm" --dynamic --defined-only --demangle "$library" | cut -d' ' -f3- |
  sed -E 's/^(typeinfo name|typeinfo|vtable) for //; s/\[abi:[a-z0-9]+\]//g; s/[(@].*//' | grep -v '^MINIRT_' | sort -u)

for function in $(grep -oE '\bminirt_[a-z_]+\(' "$headers/minirt.h" | tr -d '('); do
  echo "$symbols" | grep -qx "$function" || complain "not exported: $function"
done

classes=$(sed -nE 's/^class MINIRT_API ([A-Za-z]+).*/\1/p' "$headers"/*.hpp | paste -sd'|')
members="^minirt::($classes)(::[^:]+)?\$"
for symbol in $(echo "$symbols" | grep -vE "$members" | tr ' ' '_'); do
  grep -qE "(MINIRT_API|MINIRT_FALLIBLE) .*[ *]${symbol#minirt::}\(" "$headers"/*.h "$headers"/*.hpp 2>/dev/null ||
    complain "exported, but not part of the API: $symbol"
done
exit $status
