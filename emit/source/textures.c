// Textures and samplers in each dialect that has them. The operands here are never nested, so they may be repeated.
#include "emit/source/source.h"
#include "ir/target/bindings.h"

static HandleShape texture_shape(Emitter *e, Type *handle) {
    HandleShape shape = handle_shape(handle);
    if (!shape.dimensions || (shape.sampler && e->target != TARGET_CUDA) ||
        (shape.texel_buffer && e->target != TARGET_HLSL))
        unsupported(e, NO_LOC, handle->name);
    return shape;
}

// Of a coordinate, without the layer.
static uint32_t axis_count(HandleShape shape) { return shape.cube ? 3 : shape.dimensions; }
static const char *shape_word(HandleShape shape) { return shape.cube ? "cube" : JOIN(decimal(shape.dimensions), "d"); }

static const char *lane_text(Emitter *e, Type *type, const char *value, uint32_t lane) {
    return type->kind == TYPE_VECTOR ? member_text(e, type, value, NULL, lane) : value;
}

// The first `count` lanes of a vector, in a shading language.
static const char *first_lanes(Emitter *e, uint32_t lanes, const char *value, uint32_t count) {
    return lanes == count ? value : FILL(e, "$0.$1", value, intern_span("xyzw", count));
}

static const char *four_lanes(Emitter *e, Type *type, const char *value) {
    const char *lanes[4];
    for (uint32_t i = 0; i < 4; i++)
        lanes[i] =
            i < type_lane_count(type) ? lane_text(e, type, value, i) : constant_text(e, constant_zero(type_lane(type)));
    return type_lane_count(type) == 4 ? value : construct_text(e, type_vector(type_lane(type), 4), lanes);
}

static const char *as_kind(Emitter *e, TypeKind kind, Type *type, const char *value) {
    return convert_text(e, type_vector(type_scalar(kind), type_lane_count(type)), type, value);
}

static const char *operand_as(Emitter *e, TypeKind kind, Value *inst, const char *const *operands, uint32_t index) {
    return as_kind(e, kind, inst->operands[index]->type, operands[index]);
}

static const char *extent_text(Emitter *e, Value *inst, const char *const *lanes) {
    return inst->type->kind == TYPE_VECTOR ? construct_text(e, inst->type, lanes) : lanes[0];
}

// The position and then, for an array, the layer: two arguments in Metal and WGSL.
static const char *position_and_layer(Emitter *e, HandleShape shape, Value *inst, const char *const *operands) {
    bool filters = inst->op == OP_TEXTURE_SAMPLE;
    Type *type = inst->operands[filters ? 2 : 1]->type;
    const char *coordinates = filters ? operands[2] : operand_as(e, TYPE_U32, inst, operands, 1);
    const char *position = first_lanes(e, type_lane_count(type), coordinates, axis_count(shape));
    if (!shape.array)
        return position;
    const char *layer = lane_text(e, type, coordinates, axis_count(shape));
    if (filters)
        layer = convert_text(e, T_U32, type_lane(type), op_text(e, OP_ROUND, type_lane(type), type_lane(type), &layer));
    return JOIN(position, ", ", layer);
}

// ---- HLSL ----

const char *hlsl_handle_type(Emitter *e, Type *handle) {
    if (type_is_sampler(handle))
        return handle->name;
    return JOIN(texture_shape(e, handle).write_only ? "R" : "", handle->name, "<", type_text(e, handle->element), ">");
}

static const char *hlsl_size(Emitter *e, Value *inst, const char *const *operands, bool has_levels) {
    Type *parameters[] = {inst->operands[0]->type, T_U32};
    const char *name = JOIN("sd_size_", type_word(e, parameters[0]));
    if (first_definition(e, name)) {
        const char *list = comma_list(lane_names, type_lane_count(inst->type));
        define_helper(e, name, inst->type, parameters, 2,
                      FILL(e,
                           has_levels ? "uint $0, levels;\na.GetDimensions(b, $0, levels);\nreturn $1;"
                                      : "uint $0;\na.GetDimensions($0);\nreturn $1;",
                           list, extent_text(e, inst, lane_names)));
    }
    return JOIN(name, "(", operands[0], ", ", operand_as(e, TYPE_U32, inst, operands, 1), ")");
}

const char *hlsl_texture_text(Emitter *e, Value *inst, const char *const *operands) {
    HandleShape shape = texture_shape(e, inst->operands[0]->type);
    bool has_levels = !shape.writable && !shape.texel_buffer;
    if (inst->op == OP_TEXTURE_SIZE)
        return hlsl_size(e, inst, operands, has_levels);
    if (inst->op == OP_TEXTURE_SAMPLE)
        return fill_all(e, "$0.SampleLevel($1, $2, $3)", operands, 4);
    const char *texel = FILL(e, "$0[$1]", operands[0], operand_as(e, TYPE_U32, inst, operands, 1));
    if (inst->op == OP_TEXTURE_STORE)
        return JOIN(texel, " = ", operands[2]);
    if (!has_levels)
        return texel;
    return FILL(e, "$0.Load(int$1($2, $3))", operands[0], decimal(type_lane_count(inst->operands[1]->type) + 1),
                operands[1], operands[2]);
}

// ---- Metal ----

const char *metal_handle_type(Emitter *e, Type *handle) {
    if (type_is_sampler(handle))
        return "sampler";
    HandleShape shape = texture_shape(e, handle);
    const char *access = !shape.writable ? "sample" : shape.write_only ? "write" : "read_write";
    return JOIN("texture", shape_word(shape), shape.array ? "_array<" : "<", type_text(e, type_lane(handle->element)),
                ", access::", access, ">");
}

const char *metal_texture_text(Emitter *e, Value *inst, const char *const *operands) {
    HandleShape shape = texture_shape(e, inst->operands[0]->type);
    bool has_levels = axis_count(shape) > 1 && !shape.writable;
    if (inst->op == OP_TEXTURE_SIZE) {
        static const char *const axes[] = {".get_width(", ".get_height(", ".get_depth("};
        const char *lanes[4];
        uint32_t count = type_lane_count(inst->type);
        for (uint32_t i = 0; i < count; i++)
            lanes[i] = shape.array && i + 1 == count
                           ? JOIN(operands[0], ".get_array_size()")
                           : JOIN(operands[0], axes[MIN(i, 2)], has_levels ? operands[1] : "", ")");
        return extent_text(e, inst, lanes);
    }
    const char *position = position_and_layer(e, shape, inst, operands);
    if (inst->op == OP_TEXTURE_STORE)
        return JOIN(operands[0], ".write(", four_lanes(e, inst->operands[2]->type, operands[2]), ", ", position, ")");
    const char *texel =
        inst->op == OP_TEXTURE_LOAD
            ? JOIN(".read(", position, has_levels ? JOIN(", ", operand_as(e, TYPE_U32, inst, operands, 2)) : "", ")")
            : JOIN(".sample(", operands[1], ", ", position, has_levels ? JOIN(", level(", operands[3], ")") : "", ")");
    return first_lanes(e, 4, JOIN(operands[0], texel), type_lane_count(inst->type));
}

// ---- WGSL ----

// From the name of a format in Slang, such as `rgba8` or `r32ui`, or else from the type of a texel.
static const char *wgsl_texel_format(Emitter *e, Type *texel, const char *declared) {
    static const char *const endings[][2] = {
        {"f", "float"}, {"ui", "uint"}, {"i", "sint"}, {"_snorm", "snorm"}, {"", "unorm"}};
    if (!declared) {
        static const char *const channels[] = {"r", "rg", "rgba", "rgba"};
        TypeKind kind = type_lane(texel)->kind;
        declared = JOIN(channels[type_lane_count(texel) - 1], kind == TYPE_F16 ? "16" : "32",
                        kind_is_float(kind)    ? "f"
                        : kind_is_signed(kind) ? "i"
                                               : "ui");
    }
    size_t length = strspn(declared, "rgba");
    length += strspn(declared + length, "0123456789");
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (equal(declared + length, endings[i][0]))
            return JOIN(intern_span(declared, length), endings[i][1]);
    unsupported(e, NO_LOC, JOIN("the texel format '", declared, "'"));
}

// A texel is read and written in 32 bits.
static Type *wgsl_texel(Type *type) {
    return type_vector(type_is_float(type) ? T_F32 : type_lane(type), type_lane_count(type));
}

const char *wgsl_handle_type(Emitter *e, Type *handle, const char *texel_format) {
    if (type_is_sampler(handle))
        return "sampler";
    HandleShape shape = texture_shape(e, handle);
    if (shape.array && axis_count(shape) == 1)
        unsupported(e, NO_LOC, handle->name);
    const char *kind = JOIN(shape_word(shape), shape.array ? "_array<" : "<");
    if (!shape.writable)
        return JOIN("texture_", kind, type_text(e, type_lane(wgsl_texel(handle->element))), ">");
    return JOIN("texture_storage_", kind, wgsl_texel_format(e, handle->element, texel_format),
                shape.write_only ? ", write>" : ", read_write>");
}

const char *wgsl_texture_text(Emitter *e, Value *inst, const char *const *operands) {
    Type *handle = inst->operands[0]->type;
    HandleShape shape = texture_shape(e, handle);
    Type *texel = wgsl_texel(handle->element);
    if (inst->op == OP_TEXTURE_SIZE) {
        const char *size = JOIN("textureDimensions(", operands[0], shape.writable ? "" : JOIN(", ", operands[1]), ")");
        return shape.array ? JOIN("vec3<u32>(", size, ", textureNumLayers(", operands[0], "))") : size;
    }
    const char *position = position_and_layer(e, shape, inst, operands);
    if (inst->op == OP_TEXTURE_STORE) {
        const char *value = four_lanes(e, texel, convert_text(e, texel, handle->element, operands[2]));
        return JOIN("textureStore(", operands[0], ", ", position, ", ", value, ")");
    }
    const char *read =
        inst->op == OP_TEXTURE_LOAD
            ? JOIN("textureLoad(", operands[0], ", ", position, shape.writable ? "" : JOIN(", ", operands[2]), ")")
            : JOIN("textureSampleLevel(", operands[0], ", ", operands[1], ", ", position, ", ", operands[3], ")");
    return convert_text(e, inst->type, texel, first_lanes(e, 4, read, type_lane_count(texel)));
}

// ---- CUDA ----

// A texture object holds its own sampler, so a sampler is only a place in the parameters.
const char *cuda_handle_type(Emitter *e, Type *handle) {
    if (!type_is_sampler(handle))
        texture_shape(e, handle);
    return "unsigned long long";
}

static const char *cuda_size(Emitter *e, HandleShape shape, Value *inst) {
    static const char *const axes[] = {"width", "height", "depth"};
    uint32_t count = type_lane_count(inst->type);
    const char *body = JOIN("uint ", comma_list(lane_names, count), ";\n");
    for (uint32_t i = 0; i < count; i++) {
        bool is_layers = shape.array && i + 1 == count;
        body = JOIN(body,
                    FILL(e, "asm(\"$0.$1.b32 %0, [%1];\" : \"=r\"($2) : \"l\"(a));\n", shape.writable ? "suq" : "txq",
                         is_layers ? "array_size" : axes[MIN(i, 2)], lane_names[i]),
                    is_layers ? "" : FILL(e, "$0 = max($0 >> b, 1u);\n", lane_names[i]));
    }
    return JOIN(body, "return ", extent_text(e, inst, lane_names), ";");
}

// CUDA C has no fetch at integer coordinates, but PTX has.
static const char *cuda_fetch(Emitter *e, HandleShape shape, Type *position, Type *texel) {
    const char *inputs[4];
    uint32_t count = type_lane_count(position);
    for (uint32_t i = 0; i < 4; i++) { // the layer comes first
        uint32_t lane = shape.array ? (i + count - 1) % count : MIN(i, count - 1);
        inputs[i] = JOIN("\"r\"(", lane_text(e, position, "b", lane), ")");
    }
    static const char *const coordinates[] = {"%5", "%5, %6", "%5, %6, %7, %8", "%5, %6, %7, %8"};
    const char *kind = kind_is_signed(texel->element->kind) ? "s32" : type_name(texel->element);
    return FILL(e,
                "$0 v;\nasm(\"tex.level.$1$2.v4.$3.s32 {%0, %1, %2, %3}, [%4, {$4}], %9;\"\n"
                "    : \"=$5\"(v.x), \"=$5\"(v.y), \"=$5\"(v.z), \"=$5\"(v.w) : \"l\"(a), $6, \"r\"(c));\n",
                type_text(e, texel), shape.array ? "a" : "", shape_word(shape), kind, coordinates[count - 1],
                type_is_float(texel) ? "f" : "r", comma_list(inputs, 4));
}

static const char *cuda_access(Emitter *e, HandleShape shape, Value *inst) {
    static const char *const lanes[] = {"v.x", "v.y", "v.z", "v.w"};
    Type *texel = inst->operands[0]->type->element;
    bool filters = inst->op == OP_TEXTURE_SAMPLE;
    Type *position = inst->operands[filters ? 2 : 1]->type;
    if (kind_bits(type_lane(texel)->kind) != 32 || (shape.writable && type_lane_count(texel) == 3))
        unsupported(e, inst->loc, JOIN("a texture of ", type_name(texel)));
    const char *coordinates[4];
    for (uint32_t i = 0; i < type_lane_count(position); i++) {
        coordinates[i] = lane_text(e, position, filters ? "c" : "b", i);
        if (filters && i == axis_count(shape))
            coordinates[i] = JOIN("__float2int_rn(", coordinates[i], ")");
    }
    if (shape.writable)
        coordinates[0] = JOIN(coordinates[0], " * sizeof(", type_text(e, texel), ")");
    const char *list = comma_list(coordinates, type_lane_count(position));
    const char *kind =
        JOIN(shape.cube ? "Cubemap" : JOIN(decimal(axis_count(shape)), "D"), shape.array ? "Layered" : "");
    if (inst->op == OP_TEXTURE_STORE)
        return JOIN("surf", kind, "write(c, a, ", list, ", cudaBoundaryModeZero);");
    if (shape.writable)
        return JOIN("return surf", kind, "read<", type_text(e, texel), ">(a, ", list, ", cudaBoundaryModeZero);");
    Type *wide = type_vector(type_lane(texel), 4);
    const char *read = filters ? FILL(e, "$0 v = tex$1Lod<$0>(a, $2, d);\n", type_text(e, wide), kind, list)
                               : cuda_fetch(e, shape, position, wide);
    return JOIN(read, "return ", extent_text(e, inst, lanes), ";");
}

const char *cuda_texture_text(Emitter *e, Value *inst, const char *const *operands) {
    Type *parameters[4];
    const char *name = JOIN("sd_", op_info[inst->op].name);
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        parameters[i] = inst->operands[i]->type;
        name = JOIN(name, "_", type_word(e, parameters[i]));
    }
    HandleShape shape = texture_shape(e, parameters[0]);
    if (first_definition(e, name))
        define_helper(e, name, inst->type, parameters, inst->operand_count,
                      inst->op == OP_TEXTURE_SIZE ? cuda_size(e, shape, inst) : cuda_access(e, shape, inst));
    return JOIN(name, "(", comma_list(operands, inst->operand_count), ")");
}
