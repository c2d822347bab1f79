// Textures and samplers.
#include "emit/spirv/writer.h"

// By the names of `[format("...")]`.
static SpvImageFormat image_format(Writer *w, const char *name) {
    // SPIR-V has no name for that order of channels, so the format comes from the host's image.
    if (!name || is_normalisation(name) || equal(name, "bgra8"))
        return SpvImageFormatUnknown;
    int texel = texel_format_number(name);
    if (texel < 0)
        fail(w->loc, "the target 'spirv' does not support the texture format '%s'", name);
    if ((texel >= SpvImageFormatRg32f && texel <= SpvImageFormatR8Snorm) ||
        (texel >= SpvImageFormatRg32i && texel <= SpvImageFormatR8i) || texel >= SpvImageFormatRgb10a2ui)
        spv_need_capability(w, SpvCapabilityStorageImageExtendedFormats);
    return (SpvImageFormat)texel;
}

// What Vulkan reads a texel's channels as.
static Type *channel_type(Type *handle) {
    TypeKind kind = type_lane(handle->element)->kind;
    if (kind == TYPE_I64 || kind == TYPE_U64)
        return type_lane(handle->element);
    return kind_is_float(kind) ? T_F32 : kind_is_signed(kind) ? T_I32 : T_U32;
}

static Id image_type(Writer *w, Type *handle, const char *texel_format) {
    HandleShape shape = handle_shape(handle);
    if (!shape.dimensions || !type_is_scalar(type_lane(handle->element)))
        fail(w->loc, "the target 'spirv' does not support the resource type %s", handle->name);
    SpvDim dimension = shape.cube ? SpvDimCube : shape.texel_buffer ? SpvDimBuffer : (SpvDim)(shape.dimensions - 1);
    if (dimension == SpvDim1D)
        spv_need_capability(w, shape.writable ? SpvCapabilityImage1D : SpvCapabilitySampled1D);
    else if (dimension == SpvDimBuffer)
        spv_need_capability(w, shape.writable ? SpvCapabilityImageBuffer : SpvCapabilitySampledBuffer);
    else if (shape.cube && shape.array)
        spv_need_capability(w, SpvCapabilitySampledCubeArray);
    if (shape.writable && shape.multisampled)
        spv_need_capability(w, SpvCapabilityStorageImageMultisample);
    if (shape.writable && shape.multisampled && shape.array)
        spv_need_capability(w, SpvCapabilityImageMSArray);
    SpvImageFormat texel = image_format(w, shape.writable ? texel_format : NULL);
    if (kind_bits(channel_type(handle)->kind) == 64 || texel >= SpvImageFormatR64ui) {
        spv_need_extension(w, "SPV_EXT_shader_image_int64");
        spv_need_capability(w, SpvCapabilityInt64ImageEXT);
    }
    enum { NOT_DEPTH = 0, SAMPLED = 1, STORAGE = 2 };
    return spv_declare(w, SpvOpTypeImage, 0,
                       WORDS(type_id(w, channel_type(handle)), dimension, NOT_DEPTH, shape.array, shape.multisampled,
                             shape.writable ? STORAGE : SAMPLED, texel));
}

Id spv_ray_type_id(Writer *w, SpvOp type) {
    spv_need_extension(w, "SPV_KHR_ray_query");
    spv_need_capability(w, SpvCapabilityRayQueryKHR);
    return spv_declare(w, type, 0, 0, NULL);
}

Id spv_handle_type_id(Writer *w, Type *handle, const char *texel_format) {
    if (type_is_acceleration_structure(handle))
        return spv_ray_type_id(w, SpvOpTypeAccelerationStructureKHR);
    if (type_is_sampler(handle))
        return spv_declare(w, SpvOpTypeSampler, 0, 0, NULL);
    Id image = image_type(w, handle, texel_format);
    return handle_shape(handle).sampler ? spv_declare(w, SpvOpTypeSampledImage, 0, WORDS(image)) : image;
}

// Drops lanes, or repeats the last, and converts.
static Id resize_vector(Writer *w, Type *to, Type *from, Id value) {
    uint32_t count = type_lane_count(to), available = type_lane_count(from);
    Type *resized = type_vector(type_lane(from), count);
    Id type = type_id(w, resized);
    if (count == 1 && available > 1) {
        value = spv_compute(w, SpvOpCompositeExtract, type, WORDS(value, 0));
    } else if (count > 1 && available == 1) {
        value = spv_compute(w, SpvOpCompositeConstruct, type, count, (Id[]){value, value, value, value});
    } else if (count != available) {
        uint32_t last = available - 1;
        value =
            spv_compute(w, SpvOpVectorShuffle, type, 2 + count, (Id[]){value, value, 0, 1, MIN(2, last), MIN(3, last)});
    }
    return spv_convert_id(w, to, resized, value);
}

Id spv_load_image(Writer *w, Value *texture) {
    Id image = spv_load_handle(w, texture);
    if (!handle_shape(texture->type).sampler)
        return image;
    return spv_compute(w, SpvOpImage, image_type(w, texture->type, NULL), WORDS(image));
}

Id spv_load_sampled_image(Writer *w, Value *texture, Value *sampler) {
    if (handle_shape(texture->type).sampler)
        return spv_load_handle(w, texture);
    Id type = spv_declare(w, SpvOpTypeSampledImage, 0, WORDS(image_type(w, texture->type, NULL)));
    Id image = spv_load_handle(w, texture);
    return spv_compute(w, SpvOpSampledImage, type, WORDS(image, spv_load_handle(w, sampler)));
}

static void need_access_without_format(Writer *w, Value *texture, SpvCapability capability) {
    if (!image_format(w, attribute_text(pointer_root(texture->operands[0])->global->attributes, ATTR_FORMAT)))
        spv_need_capability(w, capability);
}

static Id write_size(Writer *w, Value *inst, HandleShape shape, bool has_levels) {
    Type *extent = type_vector(T_U32, shape.dimensions + shape.array);
    Id type = type_id(w, extent), image = spv_load_image(w, inst->operands[0]);
    spv_need_capability(w, SpvCapabilityImageQuery);
    Id size = has_levels
                  ? spv_compute(w, SpvOpImageQuerySizeLod, type, WORDS(image, spv_value_id(w, inst->operands[1])))
                  : spv_compute(w, SpvOpImageQuerySize, type, WORDS(image));
    return resize_vector(w, inst->type, extent, size);
}

static Id write_filter(Writer *w, Value *inst) {
    Value *texture = inst->operands[0], *offset = inst->operands[3], *first = inst->operands[4],
          *second = inst->operands[5];
    bool compares = equal(inst->text, "compare"), by_quad = equal(inst->text, "quad");
    bool has_gradients = equal(inst->text, "gradients");
    Id words[8] = {spv_load_sampled_image(w, texture, inst->operands[1]), spv_value_id(w, inst->operands[2])};
    uint32_t count = 2;
    if (compares)
        words[count++] = spv_value_id(w, second);
    uint32_t *mask = &words[count++];
    if (!by_quad || !is_zero(first)) {
        *mask = by_quad ? SpvImageOperandsBiasMask : has_gradients ? SpvImageOperandsGradMask : SpvImageOperandsLodMask;
        words[count++] = spv_value_id(w, first);
    }
    if (has_gradients)
        words[count++] = spv_value_id(w, second);
    if (!is_zero(offset)) {
        *mask |= SpvImageOperandsConstOffsetMask;
        words[count++] = spv_value_id(w, offset);
    }
    if (by_quad && !is_zero(second)) {
        spv_need_capability(w, SpvCapabilityMinLod);
        *mask |= SpvImageOperandsMinLodMask;
        words[count++] = spv_value_id(w, second);
    }
    if (compares)
        return spv_compute(w, SpvOpImageSampleDrefExplicitLod, type_id(w, T_F32), count, words);
    w->functions[w->function->id].uses_quads |= by_quad;
    Type *texel = type_vector(channel_type(texture->type), 4);
    SpvOp op = by_quad ? SpvOpImageSampleImplicitLod : SpvOpImageSampleExplicitLod;
    return resize_vector(w, inst->type, texel, spv_compute(w, op, type_id(w, texel), count, words));
}

static Id write_texel_atomic(Writer *w, Value *inst) {
    Id type = spv_pointer_type_id(w, SpvStorageClassImage, type_id(w, inst->type));
    Id image = spv_pointer_id(w, inst->operands[0]), position = spv_value_id(w, inst->operands[1]);
    Id texel = spv_compute(w, SpvOpImageTexelPointer, type, WORDS(image, position, spv_word_id(w, 0)));
    return spv_write_atomic_on(w, inst, op_named(inst->text), texel, SpvScopeDevice);
}

Id spv_write_texture_op(Writer *w, Value *inst) {
    Value *texture = inst->operands[0];
    HandleShape shape = handle_shape(texture->type);
    bool has_levels = !shape.writable && !shape.texel_buffer && !shape.multisampled;
    if (inst->op == OP_TEXTURE_FILTER)
        return write_filter(w, inst);
    if (inst->op == OP_TEXTURE_ATOMIC)
        return write_texel_atomic(w, inst);
    if (inst->op == OP_TEXTURE_SIZE)
        return write_size(w, inst, shape, has_levels);

    Type *texel = type_vector(channel_type(texture->type), 4);
    Id type = type_id(w, texel);
    Value **rest = inst->operands + (inst->op == OP_TEXTURE_SAMPLE ? 2 : 1);
    Id coordinates = spv_value_id(w, rest[0]), last = spv_value_id(w, rest[1]);
    if (inst->op == OP_TEXTURE_STORE) {
        need_access_without_format(w, texture, SpvCapabilityStorageImageWriteWithoutFormat);
        Id value = resize_vector(w, texel, rest[1]->type, last);
        spv_put(w, SECTION_CODE, SpvOpImageWrite, WORDS(spv_load_image(w, texture), coordinates, value));
        return 0;
    }
    bool samples = inst->op == OP_TEXTURE_SAMPLE;
    Id image = samples ? spv_load_sampled_image(w, texture, inst->operands[1]) : spv_load_image(w, texture);
    if (shape.writable)
        need_access_without_format(w, texture, SpvCapabilityStorageImageReadWithoutFormat);
    SpvOp op = samples ? SpvOpImageSampleExplicitLod : shape.writable ? SpvOpImageRead : SpvOpImageFetch;
    uint32_t mask = shape.multisampled ? SpvImageOperandsSampleMask : SpvImageOperandsLodMask;
    Id result =
        spv_compute(w, op, type, has_levels || shape.multisampled ? 4 : 2, (Id[]){image, coordinates, mask, last});
    return resize_vector(w, inst->type, texel, result);
}
