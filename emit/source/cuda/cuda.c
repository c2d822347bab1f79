// CUDA C++, for both nvcc and NVRTC.
#include "emit/source/source.h"

// clang-format off
static const Snippet snippets[] = {
    {"<cuda_fp16.h>",
     "#ifdef __CUDACC_RTC__\n"
     "struct __half_raw { unsigned short x; };\n"
     "typedef __half_raw __half;\n"
     "static __device__ inline float __half2float(__half a) { float r; asm(\"cvt.f32.f16 %0, %1;\" : \"=f\"(r) : \"h\"(a.x)); return r; }\n"
     "static __device__ inline __half __float2half(float a) { __half r; asm(\"cvt.rn.f16.f32 %0, %1;\" : \"=h\"(r.x) : \"f\"(a)); return r; }\n"
     "static __device__ inline __half __double2half(double a) { __half r; asm(\"cvt.rn.f16.f64 %0, %1;\" : \"=h\"(r.x) : \"d\"(a)); return r; }\n"
     "static __device__ inline __half __hadd(__half a, __half b) { asm(\"add.f16 %0, %0, %1;\" : \"+h\"(a.x) : \"h\"(b.x)); return a; }\n"
     "static __device__ inline __half __hsub(__half a, __half b) { asm(\"sub.f16 %0, %0, %1;\" : \"+h\"(a.x) : \"h\"(b.x)); return a; }\n"
     "static __device__ inline __half __hmul(__half a, __half b) { asm(\"mul.f16 %0, %0, %1;\" : \"+h\"(a.x) : \"h\"(b.x)); return a; }\n"
     "static __device__ inline __half atomicAdd(__half* p, __half a) { asm volatile(\"atom.add.noftz.f16 %0, [%1], %0;\" : \"+h\"(a.x) : \"l\"(p) : \"memory\"); return a; }\n"
     "#else\n#include <cuda_fp16.h>\n#endif\n"},
    {"__assertfail",
     "#ifndef __CUDACC_RTC__\n"
     "extern \"C\" __device__ void __assertfail(const char*, const char*, unsigned, const char*, size_t);\n#endif\n"},
    {"FixedArray",
     "template <typename T, size_t N> struct FixedArray {\n"
     "    T m_data[N];\n"
     "    template <typename I> __host__ __device__ T& operator[](I i) { return m_data[i]; }\n"
     "    template <typename I> __host__ __device__ const T& operator[](I i) const { return m_data[i]; }\n};\n"},
    {"Matrix", "template <typename T, int Rows, int Columns> struct Matrix;\n"},
    {"sd_for_callers",
     "// What CUDA that calls the exported functions may expect of slangc's output, beside ${FixedArray}. Being templates,\n"
     "// these give way to the caller's own definitions.\n"
     "#define SD_OPERATOR(V, op, ...) template <int = 0> __device__ inline V operator op(V a, V b) { return {__VA_ARGS__}; }\n"
     "#define SD_BINARY(T, op) \\\n"
     "    SD_OPERATOR(T##2, op, a.x op b.x, a.y op b.y) SD_OPERATOR(T##3, op, a.x op b.x, a.y op b.y, a.z op b.z) \\\n"
     "    SD_OPERATOR(T##4, op, a.x op b.x, a.y op b.y, a.z op b.z, a.w op b.w)\n"
     "#define SD_VECTOR(T, V, ...) \\\n"
     "    template <int = 0> __device__ inline V make_##V(T a) { return {__VA_ARGS__}; } \\\n"
     "    template <int = 0> __device__ inline V operator-(V a) { return make_##V(0) - a; }\n"
     "#define SD_VECTORS(T) \\\n"
     "    SD_BINARY(T, +) SD_BINARY(T, -) SD_BINARY(T, *) SD_BINARY(T, /) \\\n"
     "    SD_VECTOR(T, T##2, a, a) SD_VECTOR(T, T##3, a, a, a) SD_VECTOR(T, T##4, a, a, a, a)\n"
     "SD_VECTORS(float) SD_VECTORS(int) SD_VECTORS(uint)\n"},
    {"sd_bits",
     "template <typename To, typename From> static __device__ inline To sd_bits(From from) {\n"
     "    To to;\n"
     "    memcpy(&to, &from, sizeof to);\n"
     "    return to;\n}\n"},
    {"sd_close_div",
     "static __device__ inline float sd_close_div(float a, float b) {\n"
     "    asm(\"div.full.f32 %0, %0, %1;\" : \"+f\"(a) : \"f\"(b));\n    return a;\n}\n"},
    {"sd_close_sqrt",
     "static __device__ inline float sd_close_sqrt(float a) {\n"
     "    asm(\"sqrt.approx.f32 %0, %0;\" : \"+f\"(a));\n    return a;\n}\n"},
    {"sd_atomic_add",
     "// A lane at either end that is zero may lie outside the buffer, and is left alone.\n"
     "template <typename V> static __device__ inline void sd_atomic_add(float* address, V terms) {\n"
     "    const int count = sizeof(V) / sizeof(float);\n"
     "    float* t = (float*)&terms;\n"
     "#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1202\n"
     "    if (((size_t)address % sizeof(V) == 0) & __isGlobal(address) & (t[0] != 0) & (t[count - 1] != 0))\n"
     "        return (void)atomicAdd((V*)address, terms);\n"
     "#endif\n"
     "#pragma unroll 1\n"
     "    for (int i = 0; i < count; i++) {\n"
     "        float term = i == 0 ? t[0] : i == 1 ? t[1] : i == 2 ? t[count - 2] : t[count - 1];\n"
     "        if (term != 0)\n"
     "            atomicAdd(address + i, term);\n"
     "    }\n}\n"},
    {"sd_atomic_add_three",
     "// Whatever the address, two of the three floats are an aligned pair.\n"
     "static __device__ inline void sd_atomic_add_three(float* address, float3 t) {\n"
     "    if ((t.x == 0) & (t.y == 0) & (t.z == 0))\n"
     "        return;\n"
     "#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1202\n"
     "    if (__isGlobal(address) & (t.x != 0) & (t.z != 0)) {\n"
     "        bool is_odd = (size_t)address & 4;\n"
     "        atomicAdd((float2*)(address + is_odd), is_odd ? float2{t.y, t.z} : float2{t.x, t.y});\n"
     "        return (void)atomicAdd(is_odd ? address : address + 2, is_odd ? t.x : t.z);\n"
     "    }\n"
     "#endif\n"
     "    if (t.x != 0)\n        atomicAdd(address, t.x);\n"
     "    if (t.y != 0)\n        atomicAdd(address + 1, t.y);\n"
     "    if (t.z != 0)\n        atomicAdd(address + 2, t.z);\n}\n"},
    {"sd_load_again",
     "// The compiler would merge a plain load with an earlier one, and hold the value in registers in between.\n"
     "static __device__ inline float4 sd_load_again(const float4* shared) {\n"
     "    float4 v;\n"
     "    asm volatile(\"ld.shared.v4.f32 {%0, %1, %2, %3}, [%4];\" : \"=f\"(v.x), \"=f\"(v.y), \"=f\"(v.z), \"=f\"(v.w)\n"
     "                 : \"r\"((uint)__cvta_generic_to_shared(shared)));\n"
     "    return v;\n}\n"},
    {0},
};

#define ATOMIC(op, name) \
    {op, INT32S, name "($0, $1)"}, {op, INT64S, "($T)" name "((unsigned long long*)$0, (unsigned long long)$1)"}
#define ON_BITS(name, bits, rest) "${sd_bits}<$T>(" name "((" bits "*)$0, sd_bits<" bits ">($1)" rest "))"
#define COMPARE_EXCHANGE(bits) ON_BITS("atomicCAS", bits, ", sd_bits<" bits ">($2)")

static const Rule rules[] = {
    {OP_ADD,   F16,    "__hadd($0, $1)"},
    {OP_SUB,   F16,    "__hsub($0, $1)"},
    {OP_MUL,   F16,    "__hmul($0, $1)"},
    {OP_MIN,   REALS,  "fmin$F($0, $1)"},
    {OP_MAX,   REALS,  "fmax$F($0, $1)"},
    {OP_MIN,   INT32S, "min($0, $1)"},
    {OP_MAX,   INT32S, "max($0, $1)"},
    {OP_RECIP, REALS,  "__fdividef(1.0f, $0)"},
    {OP_RSQRT, REALS,  "rsqrt$F($0)"},
    {OP_POPCOUNT,    INT64S, "($T)__popcll($0)"},
    {OP_POPCOUNT,    INTS,   "($T)__popc(($U)$0)"},
    {OP_CLZ,         INT64S, "($T)__clzll($0)"},
    {OP_CLZ,         INTS,   "($T)(__clz(($U)$0) - (32 - $B))"},
    {OP_BIT_REVERSE, INT64S, "($T)__brevll($0)"},
    {OP_BIT_REVERSE, INTS,   "($T)(__brev($0) >> (32 - $B))"},
    {OP_CONVERT, F16 | TO(F32), "__half2float($0)"},
    {OP_CONVERT, F64 | TO(F16), "${<cuda_fp16.h>}__double2half($0)"},
    {OP_CONVERT, (SCALARS & ~F16) | TO(F16), "${<cuda_fp16.h>}__float2half((float)$0)"},
    {OP_CONVERT, F32 | TO(I32), "__float2int_rz($0)"},
    {OP_CONVERT, F32 | TO(U32), "__float2uint_rz($0)"},
    {OP_BITCAST, F32 | TO(U32), "__float_as_uint($0)"},
    {OP_BITCAST, U32 | TO(F32), "__uint_as_float($0)"},
    {OP_BITCAST, FLOATS,            "${sd_bits}<$T>($0)"},
    {OP_BITCAST, INTS | TO(FLOATS), "${sd_bits}<$T>($0)"},

    {OP_ATOMIC_LOAD, F16,     "${sd_bits}<$T>(*(volatile uint16_t*)$0)"},
    {OP_ATOMIC_LOAD, NUMBERS, "*(volatile $T*)$0"},
    {OP_ATOMIC_ADD,  FLOATS,  "atomicAdd($0, $1)"},
    {OP_ATOMIC_MIN,  I64,     "($T)atomicMin((long long*)$0, (long long)$1)"},
    {OP_ATOMIC_MAX,  I64,     "($T)atomicMax((long long*)$0, (long long)$1)"},
    ATOMIC(OP_ATOMIC_ADD, "atomicAdd"), ATOMIC(OP_ATOMIC_MIN, "atomicMin"), ATOMIC(OP_ATOMIC_MAX, "atomicMax"),
    ATOMIC(OP_ATOMIC_AND, "atomicAnd"), ATOMIC(OP_ATOMIC_OR, "atomicOr"),   ATOMIC(OP_ATOMIC_XOR, "atomicXor"),
    ATOMIC(OP_ATOMIC_EXCHANGE, "atomicExch"),
    {OP_ATOMIC_EXCHANGE, F32, "atomicExch($0, $1)"},
    {OP_ATOMIC_EXCHANGE, F16 | BODY,
     "uint16_t old = *(uint16_t*)$0, guess;\ndo\n    old = atomicCAS((uint16_t*)$0, guess = old, ${sd_bits}<uint16_t>($1));\n"
     "while (old != guess);\nreturn sd_bits<$T>(old);"},
    {OP_ATOMIC_EXCHANGE, F64, ON_BITS("atomicExch", "unsigned long long", "")},
    {OP_ATOMIC_COMPARE_EXCHANGE, INT32S,       "atomicCAS($0, $1, $2)"},
    {OP_ATOMIC_COMPARE_EXCHANGE, F32,          COMPARE_EXCHANGE("uint")},
    {OP_ATOMIC_COMPARE_EXCHANGE, INT64S | F64, COMPARE_EXCHANGE("unsigned long long")},
    {OP_ATOMIC_COMPARE_EXCHANGE, F16 | 1 << TYPE_I16 | 1 << TYPE_U16, COMPARE_EXCHANGE("uint16_t")},

    {OP_THREAD_ID,   ALL, "threadIdx"},
    {OP_GROUP_ID,    ALL, "blockIdx"},
    {OP_GROUP_SIZE,  ALL, "uint3{blockDim.x, blockDim.y, blockDim.z}"},
    {OP_GROUP_COUNT, ALL, "uint3{gridDim.x, gridDim.y, gridDim.z}"},
    {OP_BARRIER,     ALL, "__syncthreads()"},
    {OP_WAVE_BARRIER, ALL, "__syncwarp()"},
    {OP_FENCE,       ALL, "__threadfence()"},
    {0},
};
// clang-format on

static const char *vector_type(Emitter *e, Type *type) {
    static const char *const built_in[TYPE_F64 + 1] = {
        [TYPE_I8] = "char",    [TYPE_I16] = "short", [TYPE_I32] = "int",   [TYPE_U8] = "uchar",
        [TYPE_U16] = "ushort", [TYPE_U32] = "uint",  [TYPE_F32] = "float",
    };
    if (built_in[type->element->kind])
        return JOIN(built_in[type->element->kind], decimal(type->count));
    return aligned_vector_type(e, type);
}

static const char *matrix_type(Emitter *e, Type *type) {
    const char *row = type_text(e, type->element);
    const char *rows = decimal(type->count);
    const char *name = FILL(e, "${Matrix}<$0, $1, $2>", type_text(e, type_lane(type->element)), rows,
                            decimal(type_lane_count(type->element)));
    text_append(&e->types, FILL(e,
                                "\ntemplate <> struct $0 {\n    $1 rows[$2];\n"
                                "    __host__ __device__ $1& operator[](int i) { return rows[i]; }\n"
                                "    __host__ __device__ const $1& operator[](int i) const { return rows[i]; }\n};\n",
                                name, row, rows));
    return name;
}

static const char *spell(Emitter *e, Type *type) {
    if (type->kind == TYPE_HANDLE)
        return cuda_handle_type(e, type);
    if (type->kind == TYPE_VECTOR)
        return vector_type(e, type);
    if (!type_is_aggregate(type) || type->count == 0)
        return c_reference_type(e, type);
    if (type->kind == TYPE_MATRIX)
        return matrix_type(e, type);
    return FILL(e, "${FixedArray}<$0, $1>", type_text(e, type->element), decimal(type->count));
}

static const char *global_place(Emitter *e, Global *global) {
    if (global->address->type->space != SPACE_UNIFORM)
        return global_text(e, global);
    return JOIN(e->options->passes_uniforms ? "context." : "SLANG_globalParams.", global_text(e, global));
}

static bool follows_thread(Emitter *e, Value *value) {
    if (!e->uniformity.values)
        e->uniformity = find_uniformity(e->function, (WaveModel){0});
    return variation_of(&e->uniformity, value).follows_thread;
}

// ---- Read-only memory ----
//
// Both `const __restrict__` and __ldg() load through the read-only cache. nvcc may merge and move loads of the first
// kind, which needs a pointer that lives as long as the kernel. It leaves the second where they stand, which is better
// for a thread's own inputs: their loads then wait for memory together.

// The read-only buffer among the global parameters that `element` is in, or NULL.
static Global *restricted_buffer(Emitter *e, Value *element) {
    if (element->op != OP_ELEMENT || element->type->space != SPACE_READONLY || !(e->function->flags & FUNCTION_ENTRY))
        return NULL;
    Value *buffer = element->operands[0];
    return buffer->op == OP_LOAD && buffer->operands[0]->op == OP_GLOBAL ? buffer->operands[0]->global : NULL;
}

static const char *restricted_pointers(Emitter *e, Function *entry) {
    Text lines = NULL;
    e->function = entry;
    FOR_INSTS_DEEP (inst, entry->body) {
        Global *buffer = restricted_buffer(e, inst);
        if (buffer && first_definition(e, JOIN(global_text(e, buffer), " in ", entry->name)))
            text_append(&lines, FILL(e, "$0$1 __restrict__ $2 = $3.data;", lines ? "\n" : "", type_text(e, inst->type),
                                     global_text(e, buffer), global_place(e, buffer)));
    }
    return lines ? keep_text(lines) : NULL;
}

static const char *read_only_load(Emitter *e, Type *type, const char *pointer) {
    enum { MOST_LOADS = 64 };
    Type *lane = type_lane(type);
    bool is_built_in = type->kind == TYPE_VECTOR ? type->count != 3 && kind_bits(lane->kind) == 32
                                                 : kind_is_int(type->kind) || type == T_F32 || type->kind == TYPE_F64;
    if (is_built_in)
        return JOIN("__ldg(", pointer, ")");
    if (!type_is_aggregate(type) || type_leaf_count(type) > MOST_LOADS || !type_member_count(type))
        return place_of(pointer);
    const char *name = JOIN("sd_ldg_", type_word(e, type));
    if (first_definition(e, name)) {
        const char **members = NEW_ARRAY(const char *, type_member_count(type));
        for (uint32_t i = 0; i < type_member_count(type); i++)
            members[i] = read_only_load(e, type_member(type, i), JOIN("&", member_text(e, type, "*a", NULL, i)));
        Type *parameter = type_pointer(SPACE_READONLY, type);
        define_helper(e, name, type, &parameter, 1, JOIN("return ", construct_text(e, type, members), ";"));
    }
    return JOIN(name, "(", pointer, ")");
}

static bool is_own_input(Emitter *e, Value *load) {
    for (Block *block = load->block; block->owner; block = block_parent(block))
        if (block->owner->op == OP_LOOP)
            return false;
    return follows_thread(e, load->operands[0]);
}

static const char *load_text(Emitter *e, Value *load, const char *pointer) {
    Space space = load->operands[0]->type->space;
    if (space == SPACE_SHARED && load->flags & VALUE_PREFER_RECOMPUTE && load->type == type_vector(T_F32, 4))
        return JOIN(use_snippet(e, "sd_load_again"), "(", pointer, ")");
    Value *root = pointer_root(load->operands[0]);
    bool is_read_only = space == SPACE_READONLY || (space == SPACE_UNIFORM && root->op == OP_ELEMENT);
    return is_read_only && (!restricted_buffer(e, root) || is_own_input(e, load))
               ? read_only_load(e, load->type, pointer)
               : NULL;
}

// ---- The dialect ----

static const char *special(Emitter *e, Value *inst, const char *const *operands) {
    if (is_texture_op(inst->op))
        return cuda_texture_text(e, inst, operands);
    switch (inst->op) {
    case OP_LOAD: return load_text(e, inst, operands[0]);
    case OP_ELEMENT: {
        Global *buffer = restricted_buffer(e, inst);
        return buffer ? JOIN("&", global_text(e, buffer), "[", operands[1], "]") : NULL;
    }
    case OP_EXTRACT: // of a `dim3`
        if ((inst->operands[0]->op != OP_GROUP_SIZE && inst->operands[0]->op != OP_GROUP_COUNT) ||
            inst->operands[0]->name || !is_constant(inst->operands[1]))
            return NULL;
        return member_text(e, inst->operands[0]->type, inst->operands[0]->op == OP_GROUP_SIZE ? "blockDim" : "gridDim",
                           NULL, (uint32_t)MIN(inst->operands[1]->bits, 2));
    case OP_ACCUMULATE:
        return JOIN(use_snippet(e, inst->operands[1]->type->count == 3 ? "sd_atomic_add_three" : "sd_atomic_add"), "(",
                    comma_list(operands, 2), ")");
    case OP_DIV:
    case OP_SQRT:
        if (!(inst->flags & VALUE_APPROXIMATE) || is_precise(inst) || inst->type != T_F32)
            return NULL;
        return JOIN(use_snippet(e, inst->op == OP_DIV ? "sd_close_div" : "sd_close_sqrt"), "(",
                    comma_list(operands, inst->operand_count), ")");
    case OP_PRINT: return JOIN("printf(", print_arguments(e, inst, operands), ")");
    case OP_TRAP:
        return JOIN(use_snippet(e, "__assertfail"), "(", string_literal(inst->text), ", __FILE__, __LINE__, \"\", 1)");
    default: return cuda_wave_text(e, inst, operands);
    }
}

static void write_globals(Emitter *e) {
    FOR_EACH (function, e->module->functions)
        if (function->flags & FUNCTION_EXPORT)
            use_snippet(e, "sd_for_callers");
    if (define_global_struct(e, SPACE_UNIFORM, "GlobalParams") && !e->options->passes_uniforms)
        text_append(&e->globals, "extern \"C\" {\n__constant__ GlobalParams SLANG_globalParams;\n}\n");
    FOR_EACH (global, e->module->globals) {
        Type *type = global->address->type;
        if (type->space != SPACE_SHARED)
            continue;
        // The widest that any load needs, matrix instructions in the user's own CUDA included.
        const char *alignment = type->element->kind == TYPE_ARRAY ? "__align__(32) " : "";
        const char *variable = declaration(e, type->element, global_text(e, global));
        text_append(&e->globals, JOIN("static __shared__ ", alignment, variable, ";\n"));
    }
}

static void write_entry(Emitter *e, Function *entry) {
    uint32_t size[3];
    entry_group_size(entry, size);
    // A thread may take 255 registers, which leaves room for 256 threads. A larger group must say so.
    uint64_t threads = (uint64_t)size[0] * size[1] * size[2];
    const char *bounds = threads > 256 ? JOIN("__launch_bounds__(", decimal(threads), ") ") : "";
    const Dialect *dialect = e->dialect;
    if (e->options->passes_uniforms) {
        e->dialect = cuda_dialect_with_context("const __grid_constant__ GlobalParams context");
        FOR_EACH (global, e->module->globals)
            if (global->address->type->space == SPACE_UNIFORM)
                e->needs[entry->id] |= NEEDS_CONTEXT;
    }
    write_line(e, "\nnamespace sd_kernels {"); // where it may have the name of a function of the library
    write_definition(e, entry, JOIN("extern \"C\" __global__ ", bounds), restricted_pointers(e, entry));
    write_line(e, "}\nusing namespace sd_kernels;");
    e->dialect = dialect;
}

const Dialect cuda_dialect = {
    .preamble =
        "#ifdef __CUDACC_RTC__\n"
        "typedef signed char int8_t;\ntypedef short int16_t;\ntypedef long long int64_t;\n"
        "typedef unsigned char uint8_t;\ntypedef unsigned short uint16_t;\ntypedef unsigned long long uint64_t;\n"
        "#else\n#include <stdint.h>\n#include <stdio.h>\n#include <string.h>\n#endif\n"
        "typedef unsigned int uint;\n",
    .reserved = C_FAMILY_WORDS " typeof warpSize FixedArray Matrix SLANG_globalParams",
    .scalars = {"void", "bool", "int8_t", "int16_t", "int", "int64_t", "uint8_t", "uint16_t", "uint", "uint64_t",
                "${<cuda_fp16.h>}__half", "float", "double"},
    .literals = {C_INTEGER_LITERALS, [TYPE_F16] = "__half(__half_raw{$1})", "$0f", "$0"},
    .rules = {cuda_precise_rules, rules, cuda_wave_rules, c_family_rules, libm_rules, scalar_operators},
    .snippets = {snippets, cuda_wave_snippets},
    C_LIKE_SYNTAX,
    .structure = "\nstruct $0 {\n$1};\n",
    .forward = "\nstruct $0;\n",
    .helper_prefix = "static __device__ inline ",
    .function_prefix = "static __device__ inline ",
    .export_prefix = "__device__ ",
    .table = "static __device__ const $0 $1 = $2;\n",
    .zero = "$0{}",
    .vector = "$0{$1}",
    .braces = "$0$1",
    .array_initializer = "{{$0}}",
    .subscript = "$0[$1]",
    .lane_subscript = "(($2*)&$0)[$1]",
    .element = "$0.data[$1]",
    .keep_loop = "#pragma unroll 1",
    .unroll_loop = "#pragma unroll",
    .nonfinite = "__uint_as_float($0)",
    .has_addresses = true,
    .has_arrow = true,
    .has_headers = true,
    .spell = spell,
    .global_place = global_place,
    .special = special,
    .pin_body = cuda_pin_body,
    .write_globals = write_globals,
    .write_entry = write_entry,
};

const Dialect *cuda_dialect_with_context(const char *parameter) {
    Dialect *dialect = NEW(Dialect);
    *dialect = cuda_dialect;
    dialect->context = parameter;
    dialect->context_spaces = 1 << SPACE_UNIFORM;
    return dialect;
}
