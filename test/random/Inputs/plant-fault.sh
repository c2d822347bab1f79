#!/bin/sh
# plant-fault.sh ROOT BUILD SOURCE SED-SCRIPT OUTPUT: builds sd-fuzz with a changed copy of one source file.
set -eu
root=$1 build=$2 source=$1/$3 output=$5
sed "$4" "$source" > "$output.c"
if cmp -s "$source" "$output.c"; then
    echo "'$4' no longer changes $source" >&2
    exit 1
fi
# The copy comes before the archive, so the linker never takes the original.
${CC:-cc} -std=gnu11 -I"$root" "$output.c" "$build/obj/tools/bin/sd-fuzz.o" "$build/obj/all.a" \
    -lSPIRV-Tools -lstdc++ -ljansson -lm -ldl -pthread -o "$output"
