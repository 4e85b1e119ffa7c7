#!/bin/sh
# Takes the place of compute-sanitizer in a rehearsal: drops its options, which all have a value, and runs the program.
while [ "${1#--}" != "$1" ]; do shift 2; done
exec "$@"
