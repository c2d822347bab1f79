// WGSL, for WebGPU.
#include "emit/source/source.h"
#include "ir/target/bindings.h"

// clang-format off
static const Snippet snippets[] = {
    {"<f16>", "enable f16;\n"},
    {"<subgroups>", "enable subgroups;\ndiagnostic(off, subgroup_uniformity);\n"},
    {"sd_float_from_bits", // a constant expression may not be infinite
     "fn sd_float_from_bits(bits: u32) -> f32 {\n    return bitcast<f32>(bits);\n}\n"},
    {0},
};

#define WAVE(op, kinds, code) {op, kinds, "${<subgroups>}" code}

static const Rule rules[] = {
    {OP_DIV,   INTS | VECTORS | BODY, "return select($0 / $1, $T(), $1 == $T());"},
    {OP_REM,   SIGNED | VECTORS | BODY, "return select($0 - $0 / $1 * $1, $T(), $1 == $T());"},
    {OP_REM,   UNSIGNED | VECTORS | BODY, "return $0 % $1;"}, // a constant divisor may not be 0
    {OP_REM,   FLOATS | VECTORS,      "$0 % $1"},
    {OP_NEG,   UNSIGNED | VECTORS,    "$T() - $0"},
    {OP_RSQRT, FLOATS | VECTORS,      "inverseSqrt($0)"},
    {OP_AND,   BOOLS | VECTORS,       "$0 & $1"},
    {OP_OR,    BOOLS | VECTORS,       "$0 | $1"},
    {OP_SHL,   SIGNED | VECTORS,      "$0 << $U($1)"},
    {OP_SHR,   SIGNED | VECTORS,      "$0 >> $U($1)"},
    {OP_POPCOUNT,    INTS | VECTORS,  "countOneBits($0)"},
    {OP_CLZ,         INTS | VECTORS,  "countLeadingZeros($0)"},
    {OP_BIT_REVERSE, INTS | VECTORS,  "reverseBits($0)"},
    {OP_CONVERT, SCALARS | VECTORS,   "$T($0)"},
    {OP_BITCAST, NUMBERS | VECTORS,   "bitcast<$T>($0)"},
    {OP_SELECT,  SCALARS | VECTORS,   "select($2, $1, $0)"},
    {OP_LENGTH,  ALL,                 "arrayLength(&$0)"},

    {OP_ATOMIC_LOAD,     INTS, "atomicLoad($0)"},
    {OP_ATOMIC_EXCHANGE, INTS, "atomicExchange($0, $1)"},
    {OP_ATOMIC_ADD,      INTS, "atomicAdd($0, $1)"},
    {OP_ATOMIC_MIN,      INTS, "atomicMin($0, $1)"},
    {OP_ATOMIC_MAX,      INTS, "atomicMax($0, $1)"},
    {OP_ATOMIC_AND,      INTS, "atomicAnd($0, $1)"},
    {OP_ATOMIC_OR,       INTS, "atomicOr($0, $1)"},
    {OP_ATOMIC_XOR,      INTS, "atomicXor($0, $1)"},
    {OP_ATOMIC_COMPARE_EXCHANGE, INTS | STATEMENT,
     "loop {\n"
     "    let sd_outcome = atomicCompareExchangeWeak($0, $1, $2);\n"
     "    $R = sd_outcome.old_value;\n"
     "    if (sd_outcome.exchanged || $R != $1) { break; }\n"
     "}"},

    {OP_BARRIER, ALL, "workgroupBarrier(); storageBarrier()"},
    {OP_FENCE,   ALL, "workgroupBarrier(); storageBarrier()"}, // there is nothing weaker
    WAVE(OP_WAVE_SUM,     NUMBERS | VECTORS,          "subgroupAdd($0)"),
    WAVE(OP_WAVE_SUM,     NUMBERS | VECTORS | PREFIX, "subgroupExclusiveAdd($0)"),
    WAVE(OP_WAVE_PRODUCT, NUMBERS | VECTORS,          "subgroupMul($0)"),
    WAVE(OP_WAVE_PRODUCT, NUMBERS | VECTORS | PREFIX, "subgroupExclusiveMul($0)"),
    WAVE(OP_WAVE_MIN,     NUMBERS | VECTORS, "subgroupMin($0)"),
    WAVE(OP_WAVE_MAX,     NUMBERS | VECTORS, "subgroupMax($0)"),
    WAVE(OP_WAVE_AND,     INTS | VECTORS,    "subgroupAnd($0)"),
    WAVE(OP_WAVE_OR,      INTS | VECTORS,    "subgroupOr($0)"),
    WAVE(OP_WAVE_XOR,     INTS | VECTORS,    "subgroupXor($0)"),
    WAVE(OP_WAVE_FIRST,   NUMBERS | VECTORS, "subgroupBroadcastFirst($0)"),
    WAVE(OP_WAVE_READ,    NUMBERS | VECTORS, "subgroupShuffle($0, $1)"),
    WAVE(OP_WAVE_AND,     BOOLS, "subgroupAll($0)"),
    WAVE(OP_WAVE_OR,      BOOLS, "subgroupAny($0)"),
    WAVE(OP_WAVE_XOR,     BOOLS, "subgroupXor(u32($0)) != 0u"),
    WAVE(OP_WAVE_FIRST,   BOOLS, "subgroupBroadcastFirst(u32($0)) != 0u"),
    WAVE(OP_WAVE_READ,    BOOLS, "subgroupShuffle(u32($0), $1) != 0u"),
    WAVE(OP_WAVE_BALLOT,  BOOLS, "subgroupBallot($0)"),
    {0},
};
// clang-format on

static const char *array_of(Type *type, const char *element) {
    return type->kind == TYPE_BUFFER ? (type->space == SPACE_UNIFORM ? element : JOIN("array<", element, ">"))
                                     : JOIN("array<", element, ", ", decimal(type->count), ">");
}

static const char *spell(Emitter *e, Type *type) {
    if (type->kind == TYPE_HANDLE)
        return wgsl_handle_type(e, type, NULL);
    const char *element = type_text(e, type->element);
    if (type->kind == TYPE_VECTOR)
        return JOIN("vec", decimal(type->count), "<", element, ">");
    if (type->kind == TYPE_POINTER)
        return JOIN("ptr<", e->dialect->spaces[type->space], ", ", element, ">");
    return array_of(type, element);
}

static const char *atomic_type(Emitter *e, Type *type) {
    if (kind_is_int(type->kind))
        return JOIN("atomic<", type_text(e, type), ">");
    bool is_array = type->kind == TYPE_ARRAY || type->kind == TYPE_MATRIX || type->kind == TYPE_BUFFER;
    return is_array ? array_of(type, atomic_type(e, type->element)) : type_text(e, type);
}

static const char *field_type(Emitter *e, Type *structure, Field *field) {
    return has_attribute(structure->attributes, ATTR_ATOMIC) ? atomic_type(e, field->type) : type_text(e, field->type);
}

// Only then may textureBarrier() be used: both need the same feature of the language.
static bool has_read_write_texture(Module *module) {
    FOR_EACH (global, module->globals) {
        Type *type = global->address->type->element;
        if (type->kind == TYPE_HANDLE && handle_shape(type).writable && !handle_shape(type).write_only)
            return true;
    }
    return false;
}

static const char *special(Emitter *e, Value *inst, const char *const *operands) {
    if ((inst->op == OP_BARRIER || inst->op == OP_FENCE) && has_read_write_texture(e->module))
        return JOIN(rule_text(e, inst, operands), "; textureBarrier()");
    if (inst->op == OP_REM && kind_is_signed(inst->type->kind)) // wgpu gives `%` the divisor's sign on Vulkan
        return rule_text(e, inst, operands);
    return is_texture_op(inst->op) ? wgsl_texture_text(e, inst, operands) : NULL;
}

static const char *global_declaration(Emitter *e, Global *global) {
    Space space = global->address->type->space;
    Type *type = global->address->type->element;
    const char *name = global_text(e, global);
    if (attribute_text(global->attributes, ATTR_CONSTANT_ID))
        return JOIN("@id(", binding_text(global, ATTR_CONSTANT_ID), ") override ", declaration(e, type, name), " = ",
                    default_value_text(e, global));
    const char *binding =
        JOIN("@group(", binding_text(global, ATTR_SET), ") @binding(", binding_text(global, ATTR_BINDING), ") ");
    if (type->kind == TYPE_HANDLE)
        return JOIN(binding, "var ", name, ": ",
                    wgsl_handle_type(e, type, attribute_text(global->attributes, ATTR_FORMAT)));
    const char *text = has_attribute(global->attributes, ATTR_ATOMIC) ? atomic_type(e, type) : type_text(e, type);
    return JOIN(space == SPACE_UNIFORM ? binding : "", "var<",
                e->dialect->spaces[space == SPACE_UNIFORM ? type->space : space], "> ", name, ": ", text);
}

static void write_globals(Emitter *e) {
    FOR_EACH (global, e->module->globals) {
        e->place = global->loc;
        const char *text = global_declaration(e, global);
        text_append(&e->globals, JOIN(text, ";\n"));
    }
}

static void write_entry(Emitter *e, Function *entry) {
    static const char *const builtins[BUILTIN_COUNT] = {
        "@builtin(local_invocation_id) $0: vec3<u32>",
        "@builtin(workgroup_id) $0: vec3<u32>",
        NULL,
        "@builtin(num_workgroups) $0: vec3<u32>",
        "${<subgroups>}@builtin(subgroup_invocation_id) $0: u32",
        "${<subgroups>}@builtin(subgroup_size) $0: u32",
    };
    begin_function(e, entry);
    const char **parameters = builtin_parameters(e, entry, builtins);
    open_scope(e, JOIN("@compute @workgroup_size(", group_size_list(entry), ")\nfn ", public_name(e, entry), "(",
                       comma_list(parameters, LEN(parameters)), ")"));
    write_body(e, entry);
    close_scope(e);
}

const Dialect wgsl_dialect = {
    .preamble = "",
    .reserved =
        "alias const_assert continuing diagnostic discard enable fn let loop override requires var array atomic ptr "
        "i32 u32 f16 f32 function Self abstract active alignas alignof as asm_fragment async attribute await become "
        "binding_array cast co_await co_return co_yield coherent column_major common compile compile_fragment concept "
        "consteval constexpr constinit crate debugger decltype demote demote_to_helper extends external fallthrough "
        "filter final finally from fxgroup get groupshared highp impl implements import instanceof interface layout "
        "lowp macro macro_rules match mediump meta mod module move mut nil noexcept noinline nointerpolation "
        "non_coherent noncoherent noperspective null nullptr of package packoffset partition pass patch pixelfragment "
        "precise precision premerge priv pub readonly ref regardless require resource restrict self set shared smooth "
        "snorm static_assert std subroutine super target thread_local trait type typeid typeof unless unorm unsafe "
        "unsized use varying wgsl where with writeonly yield textureLoad textureStore textureSampleLevel "
        "textureDimensions textureNumLayers",
    .scalars = {[TYPE_VOID] = "", "bool", [TYPE_I32] = "i32", [TYPE_U32] = "u32", [TYPE_F16] = "${<f16>}f16", "f32"},
    .spaces = {"function", "private", "workgroup", "uniform", "storage, read", "storage, read_write",
               "storage, read_write"},
    .literals = {[TYPE_I32] = "$0i", [TYPE_U32] = "$0u", [TYPE_F16] = "$0h", "$0f"},
    .rules = {rules, shader_math_rules, vector_operators},
    .snippets = {snippets},
    .declaration = "$1: $0",
    .variable = "var $1: $0",
    .immutable = "let $1",
    .structure = "\nstruct $0 {\n$1}\n",
    .field = "    $0,\n",
    .signature = "fn $1($2) -> $0",
    .procedure = "fn $1($2)",
    .helper_prefix = "",
    .function_prefix = "",
    .export_prefix = "",
    .table = "var<private> $1: $0 = $2;\n",
    .zero = "$0()",
    .vector = "$0($1)",
    .braces = "$1",
    .subscript = "$0[$1]",
    .lane_subscript = "$0[$1]",
    .element = "$0[$1]",
    .loop = "loop",
    .nonfinite = "${sd_float_from_bits}($0)",
    .line_comment = "// line $1$0",
    .has_addresses = true,
    .spell = spell,
    .field_type = field_type,
    .special = special,
    .write_globals = write_globals,
    .write_entry = write_entry,
};
