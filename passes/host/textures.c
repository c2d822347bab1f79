// Textures as buffers of texels, for devices that have none and for arrays that must not be copied.
#include "passes/host/retype.h"

static Type *texels_type(TypeMap *map, Type *type) {
    if (type->kind != TYPE_HANDLE)
        return NULL;
    HandleShape shape = handle_shape(type);
    if (!shape.dimensions)
        return shape.sampler ? T_U32 : NULL;
    Type *texture = module_add_struct(map->module, "Texels");
    type_add_field(texture, intern("texels"),
                   type_buffer(shape.writable ? SPACE_STORAGE : SPACE_READONLY, type->element));
    type_add_field(texture, intern("size"), type_vector(T_U32, 3));
    return texture;
}

static Value *lane_of(Builder *b, Value *x, uint32_t lane) {
    return x->type->kind == TYPE_VECTOR ? build_extract(b, x, lane) : x;
}

// Opens an `if` on whether the texel exists, and gives its address there.
static Value *branch_to_texel(Builder *b, Value *access, Value *has_level, Value **texel) {
    Value *texture = access->operands[0], *position = access->operands[1];
    Value *size = build_extract(b, texture, TEXTURE_SIZE), *index = constant_zero(T_U32), *exists = has_level;
    for (uint32_t axis = MIN(type_lane_count(position->type), 3); axis--;) {
        Value *coordinate = build_convert(b, T_U32, lane_of(b, position, axis));
        Value *extent = build_extract(b, size, axis);
        exists = build2(b, OP_AND, exists, build2(b, OP_LT, coordinate, extent));
        index = build2(b, OP_ADD, build2(b, OP_MUL, index, extent), coordinate);
    }
    Value *branch = build_if(b, exists);
    Builder then = builder_in(b, branch, 0);
    *texel = build2(&then, OP_ELEMENT, build_extract(&then, texture, TEXTURE_TEXELS), index);
    return branch;
}

static Value *is_first_level(Builder *b, Value *level) { return build2(b, OP_EQ, level, constant_zero(level->type)); }

static Value *load_texel(Builder *b, Value *load) {
    Value *texel = NULL, *branch = branch_to_texel(b, load, is_first_level(b, load->operands[2]), &texel);
    Builder then = builder_in(b, branch, 0);
    return finish_if(b, branch, build_load(&then, texel), constant_zero(load->type));
}

static void store_texel(Builder *b, Value *store) {
    Value *texel = NULL, *branch = branch_to_texel(b, store, constant_bool(true), &texel);
    Builder then = builder_in(b, branch, 0);
    build_store(&then, texel, store->operands[2]);
    finish_if(b, branch, NULL, NULL);
    inst_remove(store);
}

static Value *update_texel(Builder *b, Value *update) {
    Value *operands[3], *branch = branch_to_texel(b, update, constant_bool(true), &operands[0]);
    for (uint32_t i = 2; i < update->operand_count; i++)
        operands[i - 1] = update->operands[i];
    Builder then = builder_in(b, branch, 0);
    Value *old = build_exact(&then, op_named(update->text), update->type, update->operand_count - 1, operands);
    return finish_if(b, branch, old, constant_zero(update->type));
}

static Value *measure(Builder *b, Value *query) {
    Value *size = build_extract(b, query->operands[0], TEXTURE_SIZE), *lanes[4];
    uint32_t count = type_lane_count(query->type);
    for (uint32_t axis = 0; axis < count; axis++)
        lanes[axis] = axis < 3 ? build_extract(b, size, axis) : constant_zero(T_U32);
    Value *extent = count == 1 ? lanes[0] : build_construct(b, query->type, lanes);
    return build3(b, OP_SELECT, is_first_level(b, query->operands[1]), extent, constant_zero(query->type));
}

static Value *use_buffer(void *data, Builder *b, Value *inst) {
    (void)data;
    if (inst->op == OP_TEXTURE_LOAD)
        return load_texel(b, inst);
    if (inst->op == OP_TEXTURE_ATOMIC)
        return update_texel(b, inst);
    if (inst->op == OP_TEXTURE_SIZE)
        return measure(b, inst);
    if (inst->op == OP_TEXTURE_STORE)
        store_texel(b, inst);
    return NULL;
}

void pass_textures_to_buffers(Module *module) {
    pass_lower_samples(module);
    if (!retype_module(module, texels_type))
        return;
    rewrite_module(module, use_buffer, NULL);
    FOR_EACH (function, module->functions)
        if (!is_request(function))
            simplify_function(function);
}
