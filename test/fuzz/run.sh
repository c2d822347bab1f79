#!/bin/bash
# run.sh DIR SECONDS READER...: seeds each reader's corpus from the project's tests, then fuzzes it.
# A finding is left in DIR/findings; `SD_FUZZ=READER DIR/test/fuzzer FILE` repeats it.
set -eu
directory=$1 seconds=$2
shift 2
tests=$(dirname "$0")/..

seed_arrays() {
    "${PYTHON:-python3}" - "$1" <<'PYTHON'
import sys, numpy
for kind in ["<f4", ">f8", "<f2", "<i4", "u1", "<u8", "?"]:
    for shape in [(), (0,), (6,), (2, 3)]:
        numpy.save(f"{sys.argv[1]}/{kind[-2:]}-{len(shape)}-{sum(shape)}.npy", numpy.ones(shape, kind))
PYTHON
}

seed_programs() {
    local reader=$1 corpus=$2 file name
    find "$tests" "$tests/../docs" \( -name '*.slang' -o -name '*.sdir' \) -size -8k | while read -r file; do
        name=$corpus/${file//[\/.]/-}
        case $reader in
        slang) [[ $file == *.sdir ]] || grep -vE '^ *// *(RUN|CHECK)' "$file" >"$name" ;;
        text) sd-cat "$file" -o "$name" && sd-bwd "$file" -o "$name-bwd" ;;
        *) sd-cat "--$reader" "$file" -o "$name" && sd-bwd "--$reader" "$file" -o "$name-bwd" ;;
        esac 2>/dev/null || true
    done
}

mkdir -p "$directory/findings"
for reader in "$@"; do
    corpus=$directory/corpus/$reader
    mkdir -p "$corpus"
    if [ "$reader" = npy ]; then seed_arrays "$corpus"; else seed_programs "$reader" "$corpus"; fi
    SD_FUZZ=$reader "$directory/test/fuzzer" "$corpus" -max_total_time="$seconds" -max_len=16384 -timeout=60 \
        -rss_limit_mb=4096 -artifact_prefix="$directory/findings/$reader-" -verbosity=0 -print_final_stats=1 -print_funcs=0
done
