#!/bin/bash
# Usage: agree.sh SD-RUN-OPTIONS... FILE
# Checks that the cpu device prints what the interpreter does: as scalar code, at the width of this machine's
# registers, at the baseline width of its architecture, and through the portable code for other widths.
# MORE_FLAGS may give one more set of flags.
# The interpreter must also print the same after each pass that prepares threads for C.
set -euo pipefail
expected=$(sd-run "$@" 2>/dev/null)
test -n "$expected"
for flags in "-O0 -DSD_LANES=1" "-O2 -march=native" "-O1" "-O0 -DSD_LANES=2" ${MORE_FLAGS:+"$MORE_FLAGS"}; do
    SD_CPU_FLAGS="$flags -ffp-contract=off" sd-run --device cpu "$@" | diff -u <(echo "$expected") - ||
        { echo "with $flags" && exit 1; }
done
for pass in split-kernels lockstep vectorize; do
    sd-opt "${@: -1}" | sd-opt --verify-each -p $pass | sd-run "${@:1:$#-1}" 2>/dev/null | diff -u <(echo "$expected") - ||
        { echo "after $pass" && exit 1; }
done
