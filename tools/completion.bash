# Bash completion for sd's tools. It reads their --help, so it needs no list of its own.
_sd_complete() {
    local tool=$1 word=$2 previous=$3 choices
    case "${tool##*/} $previous" in
    *" -target") choices="spirv spirv-asm c cpp cuda hlsl metal wgsl torch-binding" ;;
    *" --target" | "sd-opt -t" | "sd-legalize -t") choices="spirv c cuda hlsl metal wgsl" ;;
    *" --device" | "sd-run -d") choices="interp cpu vulkan cuda webgpu" ;;
    "sd-opt -p" | *" --passes" | *" --print-after" | *" --stop-after")
        choices=$("$tool" --list-passes | grep -o '^[^ ]*')
        ;;
    *)
        [[ $word == -* ]] || return 0
        choices=$("$tool" --help | sed -nE 's/^  (-[-[:alnum:]]+)(, (-[-[:alnum:]]+))?.*/\1 \3/p')
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

# The tools lie beside sdc.
_sd_tools=("$(dirname "$(command -v sdc)")"/sd-*)
complete -o default -F _sd_complete sdc "${_sd_tools[@]##*/}"
unset _sd_tools
