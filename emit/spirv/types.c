// Types and constants. A matrix is an array, and a device pointer is a `u64`.
#include "emit/spirv/writer.h"

// Legalisation has padded what the host sees so that it lies right under these rules.
static const Layout BUFFER_LAYOUT = {LAYOUT_STD430, false};

Id spv_pointer_type_id(Writer *w, SpvStorageClass storage, Id pointee) {
    return spv_declare(w, SpvOpTypePointer, 0, WORDS(storage, pointee));
}

static Id scalar_type(Writer *w, TypeKind kind) {
    uint32_t bits = kind_bits(kind);
    if (kind_is_float(kind)) {
        if (bits != 32)
            spv_need_capability(w, bits == 16 ? SpvCapabilityFloat16 : SpvCapabilityFloat64);
        return spv_declare(w, SpvOpTypeFloat, 0, WORDS(bits));
    }
    if (bits != 32)
        spv_need_capability(w, bits == 8 ? SpvCapabilityInt8 : bits == 16 ? SpvCapabilityInt16 : SpvCapabilityInt64);
    return spv_declare(w, SpvOpTypeInt, 0, WORDS(bits, kind_is_signed(kind)));
}

// With a count of 0, a runtime array.
static Id array_type(Writer *w, Type *type, TypeForm form) {
    Id element = spv_type_in_form(w, type->element, form), length = type->count ? spv_word_id(w, type->count) : 0;
    Id id = new_id(w);
    spv_put(w, SECTION_DECLARATIONS, length ? SpvOpTypeArray : SpvOpTypeRuntimeArray, length ? 3 : 2,
            (Id[]){id, element, length});
    if (form != FORM_PLAIN)
        spv_put(w, SECTION_DECORATIONS, SpvOpDecorate,
                WORDS(id, SpvDecorationArrayStride, (uint32_t)layout_stride(BUFFER_LAYOUT, type->element)));
    return id;
}

static Id struct_type(Writer *w, Type *type, TypeForm form) {
    Words words = NULL;
    arrput(words, 0);
    FOR_EACH (field, type->fields) {
        Id member = spv_type_in_form(w, field.type, form == FORM_PLAIN ? FORM_PLAIN : FORM_LAID_OUT);
        arrput(words, member);
    }
    Id id = words[0] = new_id(w);
    spv_put(w, SECTION_DECLARATIONS, SpvOpTypeStruct, LEN(words), words);
    arrfree(words);
    spv_give_name(w, id, type->name);
    if (form == FORM_BLOCK)
        spv_put(w, SECTION_DECORATIONS, SpvOpDecorate, WORDS(id, SpvDecorationBlock));
    uint64_t *offsets = form == FORM_PLAIN ? NULL : layout_field_offsets(BUFFER_LAYOUT, type);
    FOR_EACH (field, type->fields) {
        spv_put_string(w, SECTION_NAMES, SpvOpMemberName, WORDS(id, field_index), field.name, NULL);
        if (offsets)
            spv_put(w, SECTION_DECORATIONS, SpvOpMemberDecorate,
                    WORDS(id, field_index, SpvDecorationOffset, (uint32_t)offsets[field_index]));
    }
    arrfree(offsets);
    return id;
}

// The block that a buffer's variable points to.
static Id buffer_type(Writer *w, Type *type) {
    if (type->space == SPACE_UNIFORM)
        return spv_type_in_form(w, type->element, FORM_BLOCK);
    Id elements = spv_type_in_form(w, type_array(type->element, 0), FORM_LAID_OUT), id = new_id(w);
    spv_put(w, SECTION_DECLARATIONS, SpvOpTypeStruct, WORDS(id, elements));
    spv_give_name(w, id, type->space == SPACE_STORAGE ? "RWStructuredBuffer" : "StructuredBuffer");
    spv_put(w, SECTION_DECORATIONS, SpvOpDecorate, WORDS(id, SpvDecorationBlock));
    spv_put(w, SECTION_DECORATIONS, SpvOpMemberDecorate, WORDS(id, 0, SpvDecorationOffset, 0));
    return id;
}

static Id new_type(Writer *w, Type *type, TypeForm form) {
    switch (type->kind) {
    case TYPE_VOID: return spv_declare(w, SpvOpTypeVoid, 0, 0, NULL);
    case TYPE_BOOL: return spv_declare(w, SpvOpTypeBool, 0, 0, NULL);
    case TYPE_VECTOR: return spv_declare(w, SpvOpTypeVector, 0, WORDS(type_id(w, type->element), type->count));
    case TYPE_MATRIX:
    case TYPE_ARRAY: return array_type(w, type, form);
    case TYPE_STRUCT:
        if (has_attribute(type->attributes, ATTR_RAY_QUERY))
            return spv_ray_type_id(w, SpvOpTypeRayQueryKHR);
        return struct_type(w, type, form);
    case TYPE_POINTER:
        if (type->space == SPACE_DEVICE)
            return type_id(w, T_U64);
        return spv_pointer_type_id(w, SpvStorageClassFunction, type_id(w, type->element));
    case TYPE_BUFFER: return buffer_type(w, type);
    case TYPE_HANDLE: return spv_handle_type_id(w, type, NULL);
    default: return scalar_type(w, type->kind);
    }
}

Id spv_type_in_form(Writer *w, Type *type, TypeForm form) {
    while (LEN(w->types) <= type->id)
        memset(arraddnptr(w->types, 1), 0, sizeof *w->types);
    if (!w->types[type->id][form]) {
        Id id = new_type(w, type, form);
        w->types[type->id][form] = id;
    }
    return w->types[type->id][form];
}

void spv_need_narrow_storage(Writer *w, Type *type, SpvStorageClass storage) {
    bool is_uniform = storage == SpvStorageClassUniform, is_push = storage == SpvStorageClassPushConstant;
    if (type_contains(type, TYPE_I8) || type_contains(type, TYPE_U8)) {
        spv_need_promoted_extension(w, "SPV_KHR_8bit_storage");
        spv_need_capability(w, is_push      ? SpvCapabilityStoragePushConstant8
                               : is_uniform ? SpvCapabilityUniformAndStorageBuffer8BitAccess
                                            : SpvCapabilityStorageBuffer8BitAccess);
    }
    if (type_contains(type, TYPE_I16) || type_contains(type, TYPE_U16) || type_contains(type, TYPE_F16))
        spv_need_capability(w, is_push      ? SpvCapabilityStoragePushConstant16
                               : is_uniform ? SpvCapabilityUniformAndStorageBuffer16BitAccess
                                            : SpvCapabilityStorageBuffer16BitAccess);
}

// ---- Constants ----

static Id new_constant(Writer *w, Value *constant) {
    Type *type = constant->type->kind == TYPE_POINTER ? T_U64 : constant->type;
    Id result_type = type_id(w, type);
    if (type->kind == TYPE_BOOL)
        return spv_declare(w, constant->bits ? SpvOpConstantTrue : SpvOpConstantFalse, result_type, 0, NULL);
    if (type_is_scalar(type))
        return spv_declare(w, SpvOpConstant, result_type, kind_bits(type->kind) == 64 ? 2 : 1,
                           (uint32_t[]){(uint32_t)constant->bits, (uint32_t)(constant->bits >> 32)});
    if (!constant->operand_count)
        return spv_declare(w, SpvOpConstantNull, result_type, 0, NULL);
    Id *members = NEW_SCRATCH(Id, constant->operand_count);
    for (uint32_t i = 0; i < constant->operand_count; i++)
        members[i] = spv_constant_id(w, constant->operands[i]);
    Id id = spv_declare(w, SpvOpConstantComposite, result_type, constant->operand_count, members);
    scratch_free(members);
    return id;
}

Id spv_constant_id(Writer *w, Value *constant) {
    Id id = hmget(w->constants, constant);
    if (!id) {
        id = new_constant(w, constant);
        hmput(w->constants, constant, id);
    }
    return id;
}

Id spv_word_id(Writer *w, uint32_t number) { return spv_constant_id(w, constant_bits(T_U32, number)); }
