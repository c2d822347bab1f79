// Textures and samplers in each dialect that has them. The operands here are never nested, so they may be repeated.
#include "emit/source/source.h"
#include "ir/target/bindings.h"

static HandleShape texture_shape(Emitter *e, Type *handle) {
    HandleShape shape = handle_shape(handle);
    if (!shape.dimensions || (shape.sampler && e->target != TARGET_CUDA) ||
        (shape.texel_buffer && e->target != TARGET_HLSL) || (shape.multisampled && e->target == TARGET_CUDA))
        unsupported(e, NO_LOC, handle->name);
    return shape;
}

// Of a coordinate, without the layer.
static uint32_t axis_count(HandleShape shape) { return shape.cube ? 3 : shape.dimensions; }
static const char *shape_word(HandleShape shape) { return shape.cube ? "cube" : JOIN(decimal(shape.dimensions), "d"); }

static bool has_mip_levels(HandleShape shape) { return !shape.writable && !shape.texel_buffer && !shape.multisampled; }

static bool is_filter(const Value *inst, const char *mode) {
    return inst->op == OP_TEXTURE_FILTER && equal(inst->text, mode);
}

// The last argument of a filter, if it has an offset.
static const char *offset_argument(Value *inst, const char *const *operands) {
    return is_zero(inst->operands[3]) ? "" : JOIN(", ", operands[3]);
}

// Outside HLSL a kernel has no quads, and comparing needs another type of texture.
static void require_explicit_filter(Emitter *e, Value *inst, HandleShape shape) {
    if (is_filter(inst, "quad"))
        unsupported(e, inst->loc, "'Sample' in a kernel; use SampleLevel or SampleGrad");
    if (is_filter(inst, "compare"))
        unsupported(e, inst->loc, "comparison sampling");
    if (axis_count(shape) == 1)
        unsupported(e, inst->loc, "gradients or an offset in a 1D texture");
}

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
    bool filters = inst->op == OP_TEXTURE_SAMPLE || inst->op == OP_TEXTURE_FILTER;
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
    if (type_is_sampler(handle) || type_is_acceleration_structure(handle))
        return handle->name;
    return JOIN(texture_shape(e, handle).write_only ? "R" : "", handle->name, "<", type_text(e, handle->element), ">");
}

static const char *hlsl_size(Emitter *e, Value *inst, const char *const *operands, HandleShape shape) {
    Type *parameters[] = {inst->operands[0]->type, T_U32};
    const char *name = JOIN("sd_size_", type_word(e, parameters[0]));
    if (first_definition(e, name)) {
        const char *list = comma_list(lane_names, type_lane_count(inst->type));
        const char *body = "uint $0;\na.GetDimensions($0);\nreturn $1;";
        if (has_mip_levels(shape))
            body = "uint $0, levels;\na.GetDimensions(b, $0, levels);\nreturn $1;";
        else if (shape.multisampled)
            body = "uint $0, samples;\na.GetDimensions($0, samples);\nreturn $1;";
        define_helper(e, name, inst->type, parameters, 2, FILL(e, body, list, extent_text(e, inst, lane_names)));
    }
    return JOIN(name, "(", operands[0], ", ", operand_as(e, TYPE_U32, inst, operands, 1), ")");
}

static const char *hlsl_filter(Emitter *e, Value *inst, const char *const *operands, HandleShape shape) {
    const char *start, *end = offset_argument(inst, operands);
    if (is_filter(inst, "level")) {
        start = "$0.SampleLevel($1, $2, $4";
    } else if (is_filter(inst, "gradients")) {
        start = "$0.SampleGrad($1, $2, $4, $5";
    } else if (is_filter(inst, "compare")) {
        start = is_zero(inst->operands[4]) ? "$0.SampleCmpLevelZero($1, $2, $5" : "$0.SampleCmpLevel($1, $2, $5, $4";
    } else {
        start = is_zero(inst->operands[4]) ? "$0.Sample($1, $2" : "$0.SampleBias($1, $2, $4";
        if (!is_zero(inst->operands[5]))
            end = JOIN(shape.cube ? "" : JOIN(", ", operands[3]), ", ", operands[5]);
    }
    return JOIN(fill_all(e, start, operands, inst->operand_count), end, ")");
}

static const char *hlsl_texel_atomic(Emitter *e, Value *inst, const char *const *operands, const char *texel) {
    Value atomic = *inst;
    atomic.op = op_named(inst->text);
    atomic.operands++;
    atomic.operand_count--;
    const char *arguments[3] = {JOIN("&", texel)};
    for (uint32_t i = 1; i < atomic.operand_count; i++)
        arguments[i] = operands[i + 1];
    return rule_text(e, &atomic, arguments);
}

const char *hlsl_texture_text(Emitter *e, Value *inst, const char *const *operands) {
    HandleShape shape = texture_shape(e, inst->operands[0]->type);
    if (inst->op == OP_TEXTURE_SIZE)
        return hlsl_size(e, inst, operands, shape);
    if (inst->op == OP_TEXTURE_FILTER)
        return hlsl_filter(e, inst, operands, shape);
    if (inst->op == OP_TEXTURE_SAMPLE)
        return fill_all(e, "$0.SampleLevel($1, $2, $3)", operands, 4);
    const char *texel = FILL(e, "$0[$1]", operands[0], operand_as(e, TYPE_U32, inst, operands, 1));
    if (inst->op == OP_TEXTURE_STORE)
        return JOIN(texel, " = ", operands[2]);
    if (inst->op == OP_TEXTURE_ATOMIC)
        return hlsl_texel_atomic(e, inst, operands, texel);
    if (shape.multisampled)
        return fill_all(e, "$0.Load($1, $2)", operands, 3);
    if (!has_mip_levels(shape))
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
    if (shape.multisampled)
        access = "read";
    return JOIN("texture", shape_word(shape), shape.multisampled ? "_ms" : "", shape.array ? "_array<" : "<",
                type_text(e, type_lane(handle->element)), ", access::", access, ">");
}

const char *metal_texture_text(Emitter *e, Value *inst, const char *const *operands) {
    HandleShape shape = texture_shape(e, inst->operands[0]->type);
    bool has_levels = axis_count(shape) > 1 && !shape.writable;
    if (inst->op == OP_TEXTURE_SIZE) {
        static const char *const axes[] = {".get_width(", ".get_height(", ".get_depth("};
        const char *lanes[4];
        uint32_t count = type_lane_count(inst->type);
        for (uint32_t i = 0; i < count; i++)
            lanes[i] = shape.array && i + 1 == count ? JOIN(operands[0], ".get_array_size()")
                                                     : JOIN(operands[0], axes[MIN(i, 2)],
                                                            has_levels && !shape.multisampled ? operands[1] : "", ")");
        return extent_text(e, inst, lanes);
    }
    const char *position = position_and_layer(e, shape, inst, operands);
    if (inst->op == OP_TEXTURE_STORE) // without the fence, not even this thread need read what it wrote
        return JOIN(operands[0], ".write(", four_lanes(e, inst->operands[2]->type, operands[2]), ", ", position, ")",
                    shape.write_only ? "" : JOIN("; ", operands[0], ".fence()"));
    if (inst->op == OP_TEXTURE_FILTER) {
        require_explicit_filter(e, inst, shape);
        const char *level = is_filter(inst, "level")
                                ? JOIN("level(", operands[4], ")")
                                : JOIN("gradient", shape_word(shape), "(", operands[4], ", ", operands[5], ")");
        const char *read =
            JOIN(".sample(", operands[1], ", ", position, ", ", level, offset_argument(inst, operands), ")");
        return first_lanes(e, 4, JOIN(operands[0], read), type_lane_count(inst->type));
    }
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
    static const char *const channels[] = {"r", "rg", "rgba", "rgba"};
    if (is_normalisation(declared))
        return JOIN(channels[type_lane_count(texel) - 1], "8", declared);
    if (!declared) {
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
    if (shape.array && (axis_count(shape) == 1 || shape.multisampled))
        unsupported(e, NO_LOC, handle->name);
    const char *kind =
        JOIN(shape.multisampled ? "multisampled_" : "", shape_word(shape), shape.array ? "_array<" : "<");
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
        const char *size =
            JOIN("textureDimensions(", operands[0], has_mip_levels(shape) ? JOIN(", ", operands[1]) : "", ")");
        return shape.array ? JOIN("vec3<u32>(", size, ", textureNumLayers(", operands[0], "))") : size;
    }
    const char *position = position_and_layer(e, shape, inst, operands);
    if (inst->op == OP_TEXTURE_STORE) {
        const char *value = four_lanes(e, texel, convert_text(e, texel, handle->element, operands[2]));
        return JOIN("textureStore(", operands[0], ", ", position, ", ", value, ")");
    }
    const char *read;
    if (inst->op == OP_TEXTURE_LOAD) {
        read = JOIN("textureLoad(", operands[0], ", ", position, shape.writable ? "" : JOIN(", ", operands[2]), ")");
    } else if (inst->op == OP_TEXTURE_SAMPLE) {
        read = JOIN("textureSampleLevel(", operands[0], ", ", operands[1], ", ", position, ", ", operands[3], ")");
    } else {
        require_explicit_filter(e, inst, shape);
        bool by_level = is_filter(inst, "level");
        read = JOIN(by_level ? "textureSampleLevel(" : "textureSampleGrad(", operands[0], ", ", operands[1], ", ",
                    position, ", ", operands[4], by_level ? "" : JOIN(", ", operands[5]),
                    offset_argument(inst, operands), ")");
    }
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

static const char *cuda_gradient(Emitter *e, Value *inst, const char *name) {
    Type *type = inst->operands[4]->type;
    const char *lanes[4];
    for (uint32_t i = 0; i < type_lane_count(type); i++)
        lanes[i] = lane_text(e, type, name, i);
    return comma_list(lanes, type_lane_count(type));
}

static const char *cuda_access(Emitter *e, HandleShape shape, Value *inst) {
    static const char *const lanes[] = {"v.x", "v.y", "v.z", "v.w"};
    Type *texel = inst->operands[0]->type->element;
    bool filters = inst->op == OP_TEXTURE_SAMPLE || inst->op == OP_TEXTURE_FILTER;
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
    if (inst->op == OP_TEXTURE_FILTER)
        read = FILL(e, "$0 v = tex$1Grad<$0>(a, $2, {$3}, {$4});\n", type_text(e, wide), kind, list,
                    cuda_gradient(e, inst, "e"), cuda_gradient(e, inst, "f"));
    return JOIN(read, "return ", extent_text(e, inst, lanes), ";");
}

const char *cuda_texture_text(Emitter *e, Value *inst, const char *const *operands) {
    if (inst->op == OP_TEXTURE_FILTER) {
        require_explicit_filter(e, inst, texture_shape(e, inst->operands[0]->type));
        if (!is_filter(inst, "gradients") || !is_zero(inst->operands[3]))
            unsupported(e, inst->loc, "sampling at an offset");
    }
    Type *parameters[6];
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
