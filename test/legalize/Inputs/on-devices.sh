#!/bin/sh
# on-devices.sh FILE [OPTION]...: checks that FILE's CHECK lines hold on the interpreter and on each device that is
# there, but for those named in $SKIP, and that its SPIR-V is valid.
set -e
file=$1
shift
sd-emit-spirv --validate "$file" >/dev/null
for device in interp cpu vulkan webgpu; do
    case " $SKIP " in *" $device "*) continue ;; esac
    sd-run --device $device "$(dirname "$0")/../../Inputs/empty-kernel.sdir" >/dev/null 2>&1 || continue
    echo "on $device" >&2
    output=$(sd-run --device $device "$file" "$@")
    echo "$output" | FileCheck "$file" --match-full-lines --implicit-check-not=VUID
done
