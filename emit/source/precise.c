// How C and CUDA spell the instructions that are `precise`. HLSL has the word, and legalisation deals with the rest.
#include "emit/source/source.h"

// clang-format off
const Snippet c_precise_snippets[] = {
    {"SD_PIN",
     "// Makes the compiler forget where a float came from, so that nothing is fused or reordered across it.\n"
     "#ifdef __SSE2_MATH__\n#define SD_PIN(x) __asm__(\"\" : \"+x\"(x))\n"
     "#elif defined(__aarch64__)\n#define SD_PIN(x) __asm__(\"\" : \"+w\"(x))\n"
     "#else\n#define SD_PIN(x) __asm__(\"\" : \"+m\"(x))\n#endif\n"},
    {0},
};

#define ROUNDED(op, name, operands) \
    {op, F32 | PRECISE, "__f" name "_rn(" operands ")"}, {op, F64 | PRECISE, "__d" name "_rn(" operands ")"}
#define ROUNDED_HALF(op, name) {op, F16 | PRECISE, "__float2half(__f" name "_rn(__half2float($0), __half2float($1)))"}

const Rule cuda_precise_rules[] = {
    ROUNDED(OP_ADD, "add", "$0, $1"), ROUNDED(OP_SUB, "sub", "$0, $1"), ROUNDED(OP_MUL, "mul", "$0, $1"),
    ROUNDED(OP_DIV, "div", "$0, $1"), ROUNDED(OP_SQRT, "sqrt", "$0"),
    ROUNDED_HALF(OP_ADD, "add"), ROUNDED_HALF(OP_SUB, "sub"), ROUNDED_HALF(OP_MUL, "mul"),
    {OP_FMA, REALS | PRECISE, "__fma$F_rn($0, $1, $2)"},
    {0},
};
// clang-format on

const char *c_pin_body(Emitter *e, Type *type) {
    (void)type;
    return JOIN(use_snippet(e, "SD_PIN"), "(a);\nreturn a;");
}

// An empty `asm` would stop nvcc but not ptxas, which fuses again. It fuses nothing that names its rounding.
const char *cuda_pin_body(Emitter *e, Type *type) {
    (void)e;
    if (type == T_F32)
        return "asm(\"add.rn.f32 %0, %0, 0f80000000;\" : \"+f\"(a));\nreturn a;";
    return "asm(\"add.rn.f64 %0, %0, 0d8000000000000000;\" : \"+d\"(a));\nreturn a;";
}

const char *pinned_text(Emitter *e, Type *type, const char *value) {
    const char *name = JOIN("sd_pin_", type_word(e, type));
    if (first_definition(e, name))
        define_helper(e, name, type, &type, 1, e->dialect->pin_body(e, type));
    return JOIN(name, "(", value, ")");
}
