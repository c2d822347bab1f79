#!/bin/sh
# Installs the Debian or Ubuntu packages that are missing: those for building, and those for each of the groups named
# (test, lint, bench, fuzz, docs, judges).
set -eu

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Debian versions these packages' names. `llvm-@-tools` stands for that of the default LLVM.
packages_for() {
    case $1 in
    build) echo gcc g++ libc6-dev pkg-config libjansson-dev libstb-dev spirv-headers spirv-tools libvulkan-dev \
        libxxhash-dev ;;
    test) echo check llvm-@-tools python3-dev python3-numpy clang glslang-tools graphviz jq libvulkan1 mesa-vulkan-drivers \
        vulkan-validationlayers ;;
    lint) echo check clang-format clang-tidy shellcheck python3-venv ;;
    bench) echo hyperfine time python3-pip ;;
    fuzz) echo clang libclang-rt-@-dev python3 python3-numpy ;;
    judges) echo chromium gcc-mingw-w64-x86-64-win32 python3-pip wine wine64 ;;
    docs) echo graphviz help2man ;;
    *) echo "$0: unknown group '$1'" >&2 && exit 2 ;;
    esac
}

if ! command -v apt-get >/dev/null; then
    echo "$0: this is not Debian or Ubuntu; install the likes of: $(packages_for build)" >&2
    exit 1
fi

missing=
for group in build "$@"; do
    packages=$(packages_for "$group")
    for package in $packages; do
        pattern=$(echo "$package" | tr @ '*')
        dpkg-query -W -f '${Status}\n' "$pattern" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
    done
done
[ -n "$missing" ] || exit 0

as_root apt-get update -qq
llvm=$(apt-cache depends llvm | sed -n 's/.*Depends: llvm-\([0-9][0-9]*\)$/\1/p')
echo "$missing" | sed "s/@/$llvm/g" |
    as_root env DEBIAN_FRONTEND=noninteractive xargs apt-get install -y -qq --no-install-recommends
