#!/bin/sh
# on-dialects.sh FILE [OPTION]...: checks that each dialect that can run here prints what the interpreter does, that
# the C is also C++, and that nvcc takes the CUDA.
set -e
file=$1
wanted=$(sd-run "$@")
test -n "$wanted"
for run in "sd-run --device cpu" "sd-run --device cuda" "sd-run --device vulkan" "sd-run --device webgpu" \
    "sd-run-routes --device hlsl" "sd-run-routes --device metal"; do
    $run "$(dirname "$0")/../../Inputs/empty-kernel.sdir" >/dev/null 2>&1 || continue
    got=$($run -O0 "$@")
    [ "$got" = "$wanted" ] || { printf '%s printed:\n%s\nnot:\n%s\n' "$run" "$got" "$wanted" && exit 1; }
done
code=$(sd-emit-c "$file")
printf '%s\n' "$code" | c++ -x c++ -fsyntax-only -
code=$(sd-emit-cuda "$file")
if command -v nvcc >/dev/null; then printf '%s\n' "$code" | python3 "$(dirname "$0")/nvrtc.py"; fi
