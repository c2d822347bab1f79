// How C and CUDA spell the instructions that are `precise`. HLSL has the word, and legalisation deals with the rest.
#include "emit/source/source.h"

// clang-format off
const Snippet c_precise_snippets[] = {
    {"SD_PIN",
     "// Makes the compiler forget where a float came from, so that nothing is fused or reordered across it.\n"
     "#ifdef __SSE2_MATH__\n#define SD_PIN(x) __asm__(\"\" : \"+x\"(x))\n"
     "#elif defined(__aarch64__)\n#define SD_PIN(x) __asm__(\"\" : \"+w\"(x))\n"
     "#else\n#define SD_PIN(x) __asm__(\"\" : \"+m\"(x))\n#endif\n"},
    {"SD_EXP_STEPS",
     "// exp(x) is 2^n * y, where n ends up in the low bits of m. Scalars and vectors take these same steps.\n"
     "#define SD_EXP_STEPS(PIN, x, m, y, n, r) \\\n"
     "    PIN(x); m = x * 1.44269504f; PIN(m); m += 12582912.0f; PIN(m); n = m - 12582912.0f; PIN(n); \\\n"
     "    r = n * 0.693145752f; PIN(r); x -= r; PIN(x); r = n * 1.42860677e-6f; PIN(r); r = x - r; PIN(r); \\\n"
     "    y = r * (1.0f / 5040); PIN(y); y += 1.0f / 720; PIN(y); y *= r; PIN(y); y += 1.0f / 120; PIN(y); \\\n"
     "    y *= r; PIN(y); y += 1.0f / 24; PIN(y); n = r * r; PIN(n); y *= n; PIN(y); \\\n"
     "    x = r * (1.0f / 6); PIN(x); x += 0.5f; PIN(x); y += x; PIN(y); y *= n; PIN(y); y += r; PIN(y); y += 1.0f; PIN(y)\n"},
    {"sd_precise_exp",
     "static inline float sd_precise_exp(float a) {\n"
     "    float x = a < -104.0f ? -104.0f : a > 89.0f ? 89.0f : a, m, y, n, r, scales[2];\n"
     "    ${SD_EXP_STEPS}(${SD_PIN}, x, m, y, n, r);\n"
     "    uint32_t biased;\n    memcpy(&biased, &m, 4);\n    biased += 254u - 0x4b400000u;\n"
     "    uint32_t bits[2] = {biased / 2 << 23, (biased - biased / 2) << 23};\n    memcpy(scales, bits, 8);\n"
     "    y *= scales[0];\n    SD_PIN(y);\n    y *= scales[1];\n    SD_PIN(y);\n    return y;\n}\n"},
    {"sd_precise_exp_lanes",
     "#if SD_LANES > 1\n#define SD_PIN_LANES(x) x = sd_pin_f32s(x)\n"
     "SD_INLINE sd_f32s sd_precise_exp_lanes(sd_f32s a) {\n"
     "    sd_mask vanishes = SD_MASK(a < -104.0f); // an underflow is slow\n"
     "    sd_f32s x = sd_select_f32(SD_MASK(a > 89.0f), sd_splat_f32(89.0f), (sd_f32s)((sd_i32s)a & ~vanishes)), m, y, n, r;\n"
     "    ${SD_EXP_STEPS}(SD_PIN_LANES, x, m, y, n, r);\n"
     "    sd_u32s biased = (sd_u32s)m + (254u - 0x4b400000u);\n"
     "    y = sd_pin_f32s(y * (sd_f32s)(biased / 2 << 23)) * (sd_f32s)((biased - biased / 2) << 23);\n"
     "    return (sd_f32s)((sd_i32s)y & ~vanishes);\n}\n#endif\n"},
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
