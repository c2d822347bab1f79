// The Metal Shading Language. It has no global resources, so a kernel hands its own down in a context.
#include "emit/source/source.h"

// clang-format off
static const Snippet snippets[] = {
    {"sd_lane_mask",
     "static inline uint4 sd_lane_mask(ulong bits) {\n    return uint4((uint)bits, (uint)(bits >> 32), 0u, 0u);\n}\n"},
    {0},
};

#define ATOMIC(op, kinds, name) {op, kinds, name "(($A atomic<$T>*)$0, $1, memory_order_relaxed)"}
#define ALL_MEMORY "mem_flags::mem_device | mem_flags::mem_threadgroup | mem_flags::mem_texture"
// A plain name means the one in `fast::` by default, which takes every number to be finite and in a small range.
#define FULL(op, name, operands) {op, F32 | VECTORS, "precise::" name "(" operands ")"}

static const Rule rules[] = {
    FULL(OP_SQRT, "sqrt", "$0"),   FULL(OP_RSQRT, "rsqrt", "$0"), FULL(OP_EXP, "exp", "$0"),
    FULL(OP_EXP2, "exp2", "$0"),   FULL(OP_LOG, "log", "$0"),     FULL(OP_LOG2, "log2", "$0"),
    FULL(OP_SIN, "sin", "$0"),     FULL(OP_COS, "cos", "$0"),     FULL(OP_TAN, "tan", "$0"),
    FULL(OP_ATAN, "atan", "$0"),   FULL(OP_SINH, "sinh", "$0"),   FULL(OP_COSH, "cosh", "$0"),
    FULL(OP_TANH, "tanh", "$0"),   FULL(OP_ASINH, "asinh", "$0"), FULL(OP_ACOSH, "acosh", "$0"),
    FULL(OP_ATANH, "atanh", "$0"), FULL(OP_POW, "pow", "$0, $1"), FULL(OP_ATAN2, "atan2", "$0, $1"),
    FULL(OP_REM, "fmod", "$0, $1"), FULL(OP_MIN, "fmin", "$0, $1"), FULL(OP_MAX, "fmax", "$0, $1"),
    {OP_REM,      FLOATS | VECTORS, "fmod($0, $1)"},
    {OP_MIN,      FLOATS | VECTORS, "fmin($0, $1)"},
    {OP_MAX,      FLOATS | VECTORS, "fmax($0, $1)"},
    {OP_ROUND,    FLOATS | VECTORS, "rint($0)"},
    {OP_COPYSIGN, FLOATS | VECTORS, "copysign($0, $1)"},
    {OP_POPCOUNT,    INTS | VECTORS, "popcount($0)"},
    {OP_CLZ,         INTS | VECTORS, "clz($0)"},
    {OP_BIT_REVERSE, INTS | VECTORS, "reverse_bits($0)"},
    {OP_CONVERT, SCALARS | TO(FLOATS) | VECTORS, "$T($0)"},
    {OP_CONVERT, INTS | BOOLS | VECTORS,         "$T($0)"},
    {OP_BITCAST, FLOATS | VECTORS,               "as_type<$T>($0)"},
    {OP_BITCAST, INTS | TO(FLOATS) | VECTORS,    "as_type<$T>($0)"},
    {OP_BYTE_ELEMENT, ALL, "($T)($0 + $1)"},

    // Only device memory has atomic<float>, and legalisation leaves a sum of floats only there.
    {OP_ATOMIC_LOAD, INT32S, "atomic_load_explicit(($A atomic<$T>*)$0, memory_order_relaxed)"},
    {OP_ATOMIC_LOAD, F32,    "as_type<float>(atomic_load_explicit(($A atomic<uint>*)$0, memory_order_relaxed))"},
    {OP_ATOMIC_EXCHANGE, F32,
     "as_type<float>(atomic_exchange_explicit(($A atomic<uint>*)$0, as_type<uint>($1), memory_order_relaxed))"},
    {OP_ATOMIC_COMPARE_EXCHANGE, INT32S | F32 | BODY,
     "uint expected = as_type<uint>($1), old = expected;\n"
     "while (!atomic_compare_exchange_weak_explicit(($A atomic<uint>*)$0, &old, as_type<uint>($2),\n"
     "                                              memory_order_relaxed, memory_order_relaxed) && old == expected) {}\n"
     "return as_type<$T>(old);"},
    ATOMIC(OP_ATOMIC_EXCHANGE, INT32S, "atomic_exchange_explicit"),
    ATOMIC(OP_ATOMIC_ADD, INT32S | F32, "atomic_fetch_add_explicit"),
    ATOMIC(OP_ATOMIC_MIN, INT32S, "atomic_fetch_min_explicit"),
    ATOMIC(OP_ATOMIC_MAX, INT32S, "atomic_fetch_max_explicit"),
    ATOMIC(OP_ATOMIC_AND, INT32S, "atomic_fetch_and_explicit"),
    ATOMIC(OP_ATOMIC_OR,  INT32S, "atomic_fetch_or_explicit"),
    ATOMIC(OP_ATOMIC_XOR, INT32S, "atomic_fetch_xor_explicit"),

    {OP_BARRIER, ALL, "threadgroup_barrier(" ALL_MEMORY ")"},
    {OP_FENCE,   ALL, "atomic_thread_fence(" ALL_MEMORY ", memory_order_seq_cst)"},
    {OP_WAVE_SUM,     (NUMBERS & ~INT64S) | VECTORS,          "simd_sum($0)"},
    {OP_WAVE_SUM,     (NUMBERS & ~INT64S) | VECTORS | PREFIX, "simd_prefix_exclusive_sum($0)"},
    {OP_WAVE_PRODUCT, (NUMBERS & ~INT64S) | VECTORS,          "simd_product($0)"},
    {OP_WAVE_PRODUCT, (NUMBERS & ~INT64S) | VECTORS | PREFIX, "simd_prefix_exclusive_product($0)"},
    {OP_WAVE_MIN,     (NUMBERS & ~INT64S) | VECTORS, "simd_min($0)"},
    {OP_WAVE_MAX,     (NUMBERS & ~INT64S) | VECTORS, "simd_max($0)"},
    {OP_WAVE_AND,     (INTS & ~INT64S) | VECTORS,    "simd_and($0)"},
    {OP_WAVE_OR,      (INTS & ~INT64S) | VECTORS,    "simd_or($0)"},
    {OP_WAVE_XOR,     (INTS & ~INT64S) | VECTORS,    "simd_xor($0)"},
    {OP_WAVE_FIRST,   (NUMBERS & ~INT64S) | VECTORS, "simd_broadcast_first($0)"},
    {OP_WAVE_READ,    (NUMBERS & ~INT64S) | VECTORS, "simd_shuffle($0, (ushort)$1)"},
    {OP_WAVE_AND,     BOOLS, "simd_all($0)"},
    {OP_WAVE_OR,      BOOLS, "simd_any($0)"},
    {OP_WAVE_XOR,     BOOLS, "simd_xor((uint)$0) != 0u"},
    {OP_WAVE_FIRST,   BOOLS, "simd_broadcast_first((uint)$0) != 0u"},
    {OP_WAVE_READ,    BOOLS, "simd_shuffle((uint)$0, (ushort)$1) != 0u"},
    {OP_WAVE_BALLOT,  BOOLS, "${sd_lane_mask}((simd_vote::vote_t)simd_ballot($0))"},
    {0},
};
// clang-format on

static const char *spell(Emitter *e, Type *type) {
    if (type->kind == TYPE_HANDLE)
        return metal_handle_type(e, type);
    if (type->kind == TYPE_VECTOR)
        return JOIN(type_text(e, type->element), decimal(type->count));
    if (type_is_aggregate(type)) {
        if (type->count == 0)
            unsupported(e, NO_LOC, "an array without a size");
        return JOIN("array<", type_text(e, type->element), ", ", decimal(type->count), ">");
    }
    bool is_bytes = type->kind == TYPE_BUFFER && type->element == T_VOID;
    return JOIN(is_bytes ? "uchar" : type_text(e, type->element), " ", e->dialect->spaces[type->space], "*");
}

static bool is_function_constant(Global *global) {
    return attribute_text(global->attributes, ATTR_CONSTANT_ID) != NULL;
}

static const char *global_place(Emitter *e, Global *global) {
    if (is_function_constant(global))
        return global_text(e, global);
    return JOIN(global->address->type->space == SPACE_SHARED ? "*context." : "context.", global_text(e, global));
}

static const char *special(Emitter *e, Value *inst, const char *const *operands) {
    return is_texture_op(inst->op) ? metal_texture_text(e, inst, operands) : NULL;
}

static void write_globals(Emitter *e) {
    Text fields = NULL;
    FOR_EACH (global, e->module->globals) {
        Type *type = global->address->type;
        const char *name = global_text(e, global);
        e->place = global->loc;
        if (is_function_constant(global))
            text_append(&e->globals,
                        FILL(e,
                             "constant $0 sd_given_$1 [[function_constant($2)]];\n"
                             "constant $0 $1 = is_function_constant_defined(sd_given_$1) ? sd_given_$1 : $3;\n",
                             type_text(e, type->element), name, binding_text(global, ATTR_CONSTANT_ID),
                             default_value_text(e, global)));
        else
            text_append(&fields, FILL(e, e->dialect->field,
                                      declaration(e, type->space == SPACE_SHARED ? type : type->element, name)));
    }
    text_append(&e->types, FILL(e, e->dialect->structure, "SdContext", keep_text(fields)));
}

static const char *resource_parameter(Emitter *e, Global *global) {
    Type *type = global->address->type->element;
    Type *resource = type->kind == TYPE_ARRAY ? type->element : type;
    if (resource != type && resource->kind == TYPE_BUFFER)
        unsupported(e, global->loc, "an array of buffers outside a ParameterBlock");
    const char *kind = resource->kind == TYPE_BUFFER ? "buffer" : resource->element == T_VOID ? "sampler" : "texture";
    return JOIN(declaration(e, type, global_text(e, global)), " [[", kind, "(", binding_text(global, ATTR_BINDING),
                ")]]");
}

// A kernel takes only the resources, and declares only the shared memory, that it uses.
static void write_entry(Emitter *e, Function *entry) {
    static const char *const builtins[BUILTIN_COUNT] = {
        "uint3 $0 [[thread_position_in_threadgroup]]", "uint3 $0 [[threadgroup_position_in_grid]]",
        "uint3 $0 [[threads_per_threadgroup]]",        "uint3 $0 [[threadgroups_per_grid]]",
        "uint $0 [[thread_index_in_simdgroup]]",       "uint $0 [[threads_per_simdgroup]]",
    };
    begin_function(e, entry);
    const char **parameters = builtin_parameters(e, entry, builtins);
    const char **statements = NULL;
    arrput(statements, "SdContext context;");
    GlobalSet *used = globals_used_by(entry);
    FOR_EACH (global, e->module->globals) {
        const char *name = global_text(e, global);
        if (hmgeti(used, global) < 0 || is_function_constant(global))
            continue;
        bool is_shared = global->address->type->space == SPACE_SHARED;
        if (is_shared)
            arrput(statements, JOIN("threadgroup ", declaration(e, global->address->type->element, name), ";"));
        else
            arrput(parameters, resource_parameter(e, global));
        arrput(statements, JOIN("context.", name, is_shared ? " = &" : " = ", name, ";"));
    }
    hmfree(used);
    write_line(e, JOIN("[[kernel]] void ", public_name(e, entry), "("));
    FOR_EACH (parameter, parameters)
        write_line(e, JOIN("    ", parameter, parameter_index + 1 < LEN(parameters) ? "," : ""));
    open_scope(e, ")");
    FOR_EACH (statement, statements)
        write_line(e, statement);
    write_body(e, entry);
    close_scope(e);
}

const Dialect metal_dialect = {
    // Fast math, which is the default, would remove the tests for infinities and NaNs that derivatives rely on.
    .preamble = "#pragma METAL fp math_mode(safe)\n#pragma METAL fp contract(fast)\n"
                "#include <metal_stdlib>\nusing namespace metal;\n",
    .reserved = C_FAMILY_WORDS " kernel vertex fragment device constant thread threadgroup threadgroup_imageblock "
                               "ray_data object_data metal array access level sampler is_function_constant_defined",
    .scalars = {"void", "bool", "char", "short", "int", "long", "uchar", "ushort", "uint", "ulong", "half", "float"},
    .spaces = {"thread", "thread", "threadgroup", "constant", "const device", "device", "device"},
    .literals = {C_INTEGER_LITERALS, [TYPE_F16] = "half($0f)", "$0f"},
    .rules = {rules, c_family_rules, shader_math_rules, vector_operators},
    .snippets = {snippets},
    C_LIKE_SYNTAX,
    .structure = "\nstruct $0 {\n$1};\n",
    .forward = "\nstruct $0;\n",
    .helper_prefix = "static inline ",
    .function_prefix = "static ",
    .export_prefix = "",
    .table = "constant $0 $1 = $2;\n",
    .zero = "$0{}",
    .vector = "$0($1)",
    .braces = "$0$1",
    .array_initializer = "{{$0}}",
    .subscript = "$0[$1]",
    .lane_subscript = "$0[$1]",
    .element = "$0[$1]",
    .nonfinite = "as_type<float>($0)",
    .has_addresses = true,
    .has_arrow = true,
    .has_headers = true,
    .context_spaces = 1 << SPACE_UNIFORM | 1 << SPACE_SHARED,
    .context = "SdContext thread& context",
    .spell = spell,
    .global_place = global_place,
    .special = special,
    .write_globals = write_globals,
    .write_entry = write_entry,
};
