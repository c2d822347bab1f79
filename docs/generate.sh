#!/bin/sh
# Rewrites the documents that follow from the code. `make docs` calls it with the names of the tools.
set -eu
cd "$(dirname "$0")"

op-table >reference/ops.md
attribute-table >reference/attributes.md
vocabulary-table >reference/vocabulary.md

mkdir -p man
for tool in "$@"; do
    summary=$("$tool" --help | sed -n '2s/\..*//p')
    {
        help2man --no-info --name="$summary" --source=sd --manual='sd manual' "$tool" |
            sed -E '/^\.TH/s/"[A-Z][a-z]+ [0-9]{4}"/""/; s/^Exit status is /.SH "EXIT STATUS"\n/'
        printf '.SH "SEE ALSO"\n.ad l\n.nh\n'
        printf '%s\n' sdc sd-opt sd-run | grep -vx "$tool" | sed 's/-/\\-/g; s/.*/.BR & (1),/; $s/,$//'
        printf '.PP\nThe manual, with examples, starts at share/doc/sd/README.md under the prefix of the installation.\n'
    } >"man/$tool.1"
done

sd-bwd examples/gradient.slang | sd-checkpoint | sd-dot --func power.bwd | dot -Tsvg >guide/gradient.svg
