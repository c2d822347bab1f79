#!/bin/bash
# Builds the wheel from a copy of the source, deletes the copy, and runs the README's example in a new environment.
# It needs pip's registry, so it is no part of `make test`.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

mkdir source
tar -C "$root" -c Makefile pyproject.toml README.md LICENSE ir frontend passes emit tools test/rules.mk | tar -C source -x
python3 -m venv environment
environment/bin/pip wheel --quiet --no-deps ./source
rm -rf source
environment/bin/pip install --quiet sd-*.whl
# shellcheck disable=SC2016 # the backticks are Markdown's
sed -n '/^```python$/,/^```$/{/^```/!p}' "$root/README.md" > example.py
SD_CACHE_DIR=$scratch/cache environment/bin/python example.py
echo "1 passed, 0 failed"
