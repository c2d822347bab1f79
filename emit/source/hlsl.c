// HLSL, in the part of the language that DXC and glslang share.
#include "emit/source/source.h"
#include "ir/target/bindings.h"

#include <ctype.h>
#include <stdlib.h>

// clang-format off
static const Snippet snippets[] = {
    {"SD_PRINT", "#ifdef __spirv__\n#define SD_PRINT printf\n#else\n#define SD_PRINT(...)\n#endif\n"},
    {0},
};

#define ATOMIC(op, name) {op, INT32S | INT64S | STATEMENT, name "($*0, $1, $R);"}
#define INT16S (1 << TYPE_I16 | 1 << TYPE_U16)

static const Rule rules[] = {
    // Compilers disagree on the sign of a remainder.
    {OP_REM, F16 | F32 | BODY, "$T size = ($T)fmod(abs($0), abs($1));\nreturn (float)$0 < 0 ? -size : size;"},
    {OP_POPCOUNT,    INT32S | VECTORS, "($T)countbits(($U)$0)"},
    {OP_BIT_REVERSE, INT32S | VECTORS, "($T)reversebits(($U)$0)"},
    {OP_CONVERT, F16 | TO(INTS | BOOLS),        "($T)(float)$0"},
    {OP_CONVERT, INTS | BOOLS | TO(F16),        "($T)(float)$0"},
    {OP_CONVERT, SCALARS | VECTORS,             "($T)$0"},
    {OP_BITCAST, INTS | TO(INTS) | VECTORS,     "($T)$0"},
    {OP_BITCAST, INT32S | TO(F32) | VECTORS,    "asfloat($0)"},
    {OP_BITCAST, F32 | TO(I32) | VECTORS,       "asint($0)"},
    {OP_BITCAST, F32 | TO(U32) | VECTORS,       "asuint($0)"},
    {OP_BITCAST, INT16S | TO(F16),              "($T)f16tof32((uint)$0)"},
    {OP_BITCAST, F16,                           "($T)f32tof16((float)$0)"},
    {OP_BITCAST, INT64S | TO(F64),              "asdouble((uint)$0, (uint)($0 >> 32))"},
    {OP_BITCAST, F64 | BODY, "uint low, high;\nasuint($0, low, high);\nreturn ($T)((uint64_t)high << 32 | low);"},

    {OP_LENGTH,      ALL | STATEMENT, "{ uint sd_stride; $0.GetDimensions($R, sd_stride); }"},
    {OP_ATOMIC_LOAD, INT32S | INT64S | STATEMENT, "InterlockedOr($*0, ($T)0, $R);"},
    {OP_ATOMIC_COMPARE_EXCHANGE, INT32S | INT64S | STATEMENT, "InterlockedCompareExchange($*0, $1, $2, $R);"},
    ATOMIC(OP_ATOMIC_EXCHANGE, "InterlockedExchange"), ATOMIC(OP_ATOMIC_ADD, "InterlockedAdd"),
    ATOMIC(OP_ATOMIC_MIN, "InterlockedMin"),           ATOMIC(OP_ATOMIC_MAX, "InterlockedMax"),
    ATOMIC(OP_ATOMIC_AND, "InterlockedAnd"),           ATOMIC(OP_ATOMIC_OR, "InterlockedOr"),
    ATOMIC(OP_ATOMIC_XOR, "InterlockedXor"),

    {OP_LANE_INDEX,   ALL, "WaveGetLaneIndex()"},
    {OP_LANE_COUNT,   ALL, "WaveGetLaneCount()"},
    {OP_BARRIER,      ALL, "AllMemoryBarrierWithGroupSync()"},
    {OP_FENCE,        ALL, "AllMemoryBarrier()"},
    {OP_WAVE_SUM,     NUMBERS | VECTORS,          "WaveActiveSum($0)"},
    {OP_WAVE_SUM,     NUMBERS | VECTORS | PREFIX, "WavePrefixSum($0)"},
    {OP_WAVE_PRODUCT, NUMBERS | VECTORS,          "WaveActiveProduct($0)"},
    {OP_WAVE_PRODUCT, NUMBERS | VECTORS | PREFIX, "WavePrefixProduct($0)"},
    {OP_WAVE_MIN,     NUMBERS | VECTORS, "WaveActiveMin($0)"},
    {OP_WAVE_MAX,     NUMBERS | VECTORS, "WaveActiveMax($0)"},
    {OP_WAVE_AND,     BOOLS,             "WaveActiveAllTrue($0)"},
    {OP_WAVE_OR,      BOOLS,             "WaveActiveAnyTrue($0)"},
    {OP_WAVE_XOR,     BOOLS,             "(WaveActiveCountBits($0) & 1u) != 0u"},
    {OP_WAVE_AND,     INTS | VECTORS,    "($T)WaveActiveBitAnd(($U)$0)"},
    {OP_WAVE_OR,      INTS | VECTORS,    "($T)WaveActiveBitOr(($U)$0)"},
    {OP_WAVE_XOR,     INTS | VECTORS,    "($T)WaveActiveBitXor(($U)$0)"},
    {OP_WAVE_FIRST,   SCALARS | VECTORS, "WaveReadLaneFirst($0)"},
    {OP_WAVE_READ,    SCALARS | VECTORS, "WaveReadLaneAt($0, $1)"},
    {OP_WAVE_BALLOT,  BOOLS,             "WaveActiveBallot($0)"},
    {0},
};
// clang-format on

enum { DIRECT3D_11_MODEL = 500 };

static bool is_for_direct3d_11(const Emitter *e) {
    return attribute_number(e->module->attributes, ATTR_SHADER_MODEL, UINT64_MAX) <= DIRECT3D_11_MODEL;
}

static void require_direct3d_12(Emitter *e, const char *feature) {
    if (is_for_direct3d_11(e))
        fail(e->place, "%s needs a later shader model than 5.0", feature);
}

static const char *spell(Emitter *e, Type *type) {
    if (type->kind == TYPE_HANDLE)
        return hlsl_handle_type(e, type);
    if (type->kind == TYPE_POINTER)
        unsupported(e, NO_LOC, "a pointer");
    const char *element = type_text(e, type->element);
    if (type->kind == TYPE_VECTOR)
        return JOIN(element, decimal(type->count));
    if (type->kind == TYPE_BUFFER) {
        const char *access = type->space == SPACE_STORAGE ? "RW" : "";
        if (type->element == T_VOID)
            return JOIN(access, "ByteAddressBuffer");
        return JOIN(access, type->space == SPACE_UNIFORM ? "ConstantBuffer<" : "StructuredBuffer<", element, ">");
    }
    const char *name = JOIN("sd_", type_word(e, type));
    text_append(&e->types, JOIN("\ntypedef ", element, " ", name, "[", decimal(type->count), "];\n"));
    return name;
}

// Always `inout`: the callee may leave part of an `out` parameter unwritten.
static const char *parameter(Emitter *e, Type *type, const char *name, bool out) {
    (void)out;
    return type->kind == TYPE_POINTER ? JOIN("inout ", declaration(e, type->element, name))
                                      : declaration(e, type, name);
}

static bool is_in_heap(const Global *global) { return has_attribute(global->attributes, ATTR_HEAP); }

static const char *global_place(Emitter *e, Global *global) {
    if (!is_in_heap(global))
        return global_text(e, global);
    return type_is_sampler(global->address->type->element->element) ? "SamplerDescriptorHeap"
                                                                    : "ResourceDescriptorHeap";
}

// A word of a byte-address buffer is no place: each access is a method of the buffer.
static const char *byte_access(Emitter *e, Value *inst, const char *const *operands) {
    const char *buffer = *spelling(e, inst->operands[0], 0);
    const char *offset = *spelling(e, inst->operands[0], 1);
    if (inst->op == OP_LOAD)
        return FILL(e, "$0.Load($1)", buffer, offset);
    if (inst->op == OP_STORE)
        return FILL(e, "$0.Store($1, $2)", buffer, offset, operands[1]);
    const char *atomic_operands[3] = {JOIN("&", offset)};
    for (uint32_t i = 1; i < inst->operand_count; i++)
        atomic_operands[i] = operands[i];
    return JOIN(buffer, ".", rule_text(e, inst, atomic_operands));
}

static bool is_half_function(Emitter *e, Value *inst) {
    if (op_info[inst->op].shape != SHAPE_SAME || op_info[inst->op].effects || type_lane(inst->type)->kind != TYPE_F16)
        return false;
    const Rule *rule = find_rule(e, inst);
    return rule && islower((unsigned char)rule->code[0]);
}

static bool is_heap_element(Value *address) {
    return address->op == OP_ADDRESS && address->operands[0]->op == OP_GLOBAL &&
           is_in_heap(address->operands[0]->global);
}

// DXC crashes on a cast of a heap's element, so a function gives it its type.
static const char *heap_resource(Emitter *e, Value *load) {
    require_direct3d_12(e, "a descriptor heap");
    Value *address = load->operands[0];
    const char *type = type_text(e, load->type);
    Text word = NULL;
    for (const char *letter = type; *letter; letter++)
        text_append_span(&word, isalnum((unsigned char)*letter) ? letter : "_", 1);
    const char *name = JOIN("sd_heap_", keep_text(word));
    if (first_definition(e, name))
        define_helper(e, name, type_is_constant_buffer(load->type) ? load->type->element : load->type,
                      (Type *[]){T_U32}, 1,
                      FILL(e, "$0 found = $1[NonUniformResourceIndex(a)];\nreturn found;", type,
                           global_place(e, address->operands[0]->global)));
    return JOIN(name, "(", *spelling(e, address, 0), ")");
}

static const char *print_function(Emitter *e) {
    if (is_for_direct3d_11(e))
        return "printf";
    if (first_definition(e, "printf"))
        report_warning(e->place, "Direct3D 12 has no printf, so this prints only if DXC compiles it to SPIR-V");
    return use_snippet(e, "SD_PRINT");
}

// Direct3D takes all the threads of a wave to choose the same resource, unless it is told otherwise.
static const char *resource_element(Emitter *e, Value *address, const char *const *operands) {
    Type *element = address->type->element;
    Value *index = address->operands[1];
    if (is_heap_element(address))
        *spelling(e, address, 0) = operands[1];
    if (!type_is_resource(element) || is_constant(index) || is_heap_element(address))
        return NULL;
    require_direct3d_12(e, "choosing among resources at run time");
    if (!e->uniformity.values)
        e->uniformity = find_uniformity(e->function, (WaveModel){0});
    if (is_same_in(&e->uniformity, index, SAME_IN_GROUP))
        return NULL;
    return FILL(e, "&$0[NonUniformResourceIndex($1)]", place_of(operands[0]), operands[1]);
}

static const char *special(Emitter *e, Value *inst, const char *const *operands) {
    TypeKind kind = type_lane(inst->type)->kind;
    if (op_info[inst->op].shape == SHAPE_LANE || op_info[inst->op].effects == EFFECT_CONVERGENT)
        require_direct3d_12(e, "a wave operation");
    if (kind_is_int(kind) && kind_bits(kind) != 32)
        require_direct3d_12(e, "an integer of other than 32 bits");
    if (is_texture_op(inst->op))
        return hlsl_texture_text(e, inst, operands);
    if (accesses_memory(inst) && inst->operands[0]->op == OP_BYTE_ELEMENT)
        return byte_access(e, inst, operands);
    if (is_half_function(e, inst)) // glslang's give `float`
        return FILL(e, "($0)$1", type_text(e, inst->type), rule_text(e, inst, operands));
    switch (inst->op) {
    case OP_LOAD:
        return type_is_resource(inst->type) && is_heap_element(inst->operands[0]) ? heap_resource(e, inst) : NULL;
    case OP_ADDRESS: return resource_element(e, inst, operands);
    case OP_BYTE_ELEMENT:
        *spelling(e, inst, 0) = operands[0];
        *spelling(e, inst, 1) = operands[1];
        return "&";
    case OP_LENGTH:
        return inst->operands[0]->type->element == T_VOID ? FILL(e, "$0.GetDimensions($1);", operands[0], e->result)
                                                          : NULL;
    case OP_REM: return kind_is_signed(inst->type->kind) ? rule_text(e, inst, operands) : NULL; // never `%`
    case OP_PRINT: return JOIN(print_function(e), "(", print_arguments(e, inst, operands), ")");
    default: return NULL;
    }
}

static const char *qualified_resource_type(Emitter *e, Global *global, Type *type) {
    const char *text = type_text(e, type), *texel_format = attribute_text(global->attributes, ATTR_FORMAT);
    bool is_writable = type->kind == TYPE_BUFFER ? type->space == SPACE_STORAGE : handle_shape(type).writable;
    if (!is_writable)
        return text;
    if (is_normalisation(texel_format) && type->kind == TYPE_HANDLE) {
        const char *texel = strchr(text, '<') + 1;
        text = JOIN(intern_span(text, (size_t)(texel - text)), texel_format, " ", texel);
    }
    bool is_coherent =
        has_attribute(global->attributes, ATTR_COHERENT) || has_attribute(global->attributes, ATTR_VOLATILE);
    return JOIN(is_coherent ? "globallycoherent " : "", text);
}

static const char *resource_declaration(Emitter *e, Global *global) {
    Type *type = global->address->type->element;
    const char *name = global_text(e, global);
    for (; type->kind == TYPE_ARRAY; type = type->element)
        name = JOIN(name, "[", type->count ? decimal(type->count) : "", "]");
    const char *slot = attribute_text(global->attributes, ATTR_REGISTER);
    if (!slot || !*slot || !strchr("btus", *slot))
        fail(global->loc, "'%s' has no register; run sd-legalize", global->name);
    const char *space = binding_text(global, ATTR_SPACE);
    Type *declared = global->address->type->element;
    if (!equal(space, "0") || (declared->kind == TYPE_ARRAY && (!declared->count || type_is_constant_buffer(type))))
        require_direct3d_12(e, "a register space, an array of constant buffers or an array without a size");
    const char *place = JOIN(" : register(", intern_span(slot, 1), binding_text(global, ATTR_REGISTER),
                             equal(space, "0") ? "" : JOIN(", space", space), ")");
    if (type_is_constant_buffer(type) && is_for_direct3d_11(e))
        return JOIN("cbuffer sd_", name, place, " { ", declaration(e, type->element, name), "; }");
    return JOIN(qualified_resource_type(e, global, type), " ", name, place);
}

static void write_globals(Emitter *e) {
    FOR_EACH (global, e->module->globals) {
        Type *type = global->address->type;
        e->place = global->loc;
        if (is_in_heap(global))
            continue;
        const char *text = type->space == SPACE_UNIFORM ? resource_declaration(e, global)
                                                        : JOIN(type->space == SPACE_SHARED ? "groupshared " : "static ",
                                                               declaration(e, type->element, global_text(e, global)));
        text_append(&e->globals, JOIN(text, ";\n"));
    }
}

static void write_entry(Emitter *e, Function *entry) {
    static const char *const builtins[BUILTIN_COUNT] = {"uint3 $0 : SV_GroupThreadID", "uint3 $0 : SV_GroupID"};
    begin_function(e, entry);
    const char **parameters = builtin_parameters(e, entry, builtins);
    const char *wave_sizes = attribute_text(entry->attributes, ATTR_WAVE_SIZE);
    const char **sizes = NULL;
    for (const char *size = wave_sizes; size; size = strchr(size + 1, ' '))
        arrput(sizes, decimal(strtoul(size, NULL, 10)));
    if (sizes)
        write_line(e, JOIN("[WaveSize(", comma_list(sizes, LEN(sizes)), ")]"));
    open_scope(e, JOIN("[numthreads(", group_size_list(entry), ")]\nvoid ", public_name(e, entry), "(",
                       comma_list(parameters, LEN(parameters)), ")"));
    write_body(e, entry);
    close_scope(e);
}

const Dialect hlsl_dialect = {
    .preamble = "",
    .reserved =
        "in out inout uniform shared groupshared precise linear centroid nointerpolation noperspective sample "
        "point line triangle lineadj triangleadj cbuffer tbuffer packoffset row_major column_major discard "
        "vector matrix string texture sampler sampler_state snorm unorm dword min16float min10float min16int "
        "min12int min16uint interface pass technique technique10 technique11 compile compile_fragment stateblock "
        "stateblock_state asm_fragment fxgroup pixelfragment vertexfragment globallycoherent indices vertices "
        "primitives payload layout printf Buffer RWBuffer Texture Texture1D Texture2D Texture3D TextureCube "
        "StructuredBuffer RWStructuredBuffer ByteAddressBuffer RWByteAddressBuffer ConstantBuffer SamplerState "
        "sampler1D sampler2D sampler3D samplerCUBE",
    .scalars = {"void", "bool", NULL, "int16_t", "int", "int64_t", NULL, "uint16_t", "uint", "uint64_t", "half",
                "float", "double"},
    .literals = {[TYPE_I16] = "(int16_t)$0", "$0", "$0ll", NULL, "(uint16_t)$0", "$0u", "$0ull", "$0h", "$0f", "$0l"},
    .rules = {rules, shader_math_rules, vector_operators},
    .snippets = {snippets},
    C_LIKE_SYNTAX,
    .precise = "precise $0 $1",
    .structure = "\nstruct $0 {\n$1};\n",
    .helper_prefix = "",
    .function_prefix = "",
    .export_prefix = "export ",
    .table = "static const $0 $1 = $2;\n",
    .zero = "($0)0",
    .zero_array = "$0 zero;\nfor (int i = 0; i < $1; i++)\n    zero[i] = $2;\nreturn zero;",
    .vector = "$0($1)",
    .array_initializer = "{$0}",
    .subscript = "$0[$1]",
    .lane_subscript = "$0[$1]",
    .element = "$0[$1]",
    .keep_loop = "[loop]",
    .nonfinite = "asfloat($0)",
    .spell = spell,
    .parameter = parameter,
    .special = special,
    .global_place = global_place,
    .write_globals = write_globals,
    .write_entry = write_entry,
};
