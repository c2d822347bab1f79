// `coherent` and `volatile` memory, on targets that have no such word: each access to it becomes atomic.
#include "passes/legalize/steps.h"

typedef enum { PLAIN, COHERENT, VOLATILE } Sharing;

typedef struct {
    Legalizer *l;
    // Where it is not plain which resource is meant, all of one type count as the most shared of them.
    struct {
        Type *key;
        Sharing value;
    } * by_type;
    Value **texture_loads, **texture_stores; // of those that are not plain, in CUDA
} Marks;

static Sharing sharing_of(Attribute *attributes) {
    if (has_attribute(attributes, ATTR_VOLATILE))
        return VOLATILE;
    return has_attribute(attributes, ATTR_COHERENT) ? COHERENT : PLAIN;
}

// Returns the greatest sharing of any part.
static Sharing note_resources(Marks *marks, Type *type, Sharing sharing) {
    Sharing greatest = sharing;
    if (type_is_resource(type) && sharing > hmget(marks->by_type, type))
        hmput(marks->by_type, type, sharing);
    if (type->kind == TYPE_ARRAY || type->kind == TYPE_BUFFER)
        greatest = note_resources(marks, type->element, sharing);
    FOR_EACH (field, type->fields) {
        Sharing inner = note_resources(marks, field.type, MAX(sharing, sharing_of(field.attributes)));
        greatest = MAX(greatest, inner);
    }
    return greatest;
}

static Sharing sharing_of_resource(Marks *marks, Value *resource) {
    Global *global = resource_global(resource);
    return global ? sharing_of(global->attributes) : hmget(marks->by_type, resource->type);
}

static Sharing sharing_of_place(Marks *marks, Value *pointer) {
    if (pointer->op == OP_ADDRESS) {
        Type *outer = pointer->operands[0]->type->element;
        Sharing whole = sharing_of_place(marks, pointer->operands[0]);
        return outer->kind == TYPE_STRUCT ? MAX(whole, sharing_of(outer->fields[pointer->operands[1]->bits].attributes))
                                          : whole;
    }
    if (is_buffer_element(pointer))
        return sharing_of_resource(marks, pointer->operands[0]);
    return pointer->op == OP_GLOBAL ? sharing_of(pointer->global->attributes) : PLAIN;
}

static bool must_be_atomic(const Legalizer *l, const Value *access, Sharing sharing) {
    Space space = access->operands[0]->type->space;
    if (sharing == PLAIN || (space != SPACE_STORAGE && space != SPACE_SHARED) || l->target == TARGET_SPIRV)
        return false;
    if (sharing == VOLATILE)
        return true;
    if (space == SPACE_SHARED || l->target == TARGET_HLSL)
        return false;
    // In C and CUDA a fence publishes every store, so only a load may be stale.
    return lacks(l, HAS_RESOURCE_VALUES) || access->op == OP_LOAD;
}

// `value` is NULL for a load.
static Value *access_each_scalar(Legalizer *l, Builder *b, Value *pointer, Value *value) {
    Type *type = pointer->type->element;
    if (type_is_aggregate(type)) {
        Value **members = NEW_ARRAY(Value *, type_member_count(type));
        for (uint32_t i = 0; i < type_member_count(type); i++)
            members[i] =
                access_each_scalar(l, b, build_address(b, pointer, i), value ? build_extract(b, value, i) : NULL);
        return value ? NULL : build_construct(b, type, members);
    }
    bool is_number = kind_is_int(type->kind) || kind_is_float(type->kind);
    if (is_number && kind_bits(type->kind) >= 32) {
        l->has_atomics = true;
        return value ? build2(b, OP_ATOMIC_EXCHANGE, pointer, value) : build1(b, OP_ATOMIC_LOAD, pointer);
    }
    if (lacks(l, HAS_RESOURCE_VALUES))
        fail_unsupported(l, b->loc, format("coherent or volatile memory of type %s", type_name(type)));
    build_exact(b, OP_FENCE, T_VOID, 0, NULL);
    return value ? build2(b, OP_STORE, pointer, value) : build_load(b, pointer);
}

static Value *rewrite_access(void *data, Builder *b, Value *inst) {
    Marks *marks = data;
    Legalizer *l = marks->l;
    if (inst->op == OP_TEXTURE_STORE && (l->target == TARGET_WGSL || l->target == TARGET_METAL) &&
        sharing_of_resource(marks, inst->operands[0]))
        fail_unsupported(l, inst->loc, "coherent or volatile textures");
    bool is_texel_access = inst->op == OP_TEXTURE_LOAD || inst->op == OP_TEXTURE_STORE;
    if (is_texel_access && l->target == TARGET_CUDA && sharing_of_resource(marks, inst->operands[0]))
        arrput(*(inst->op == OP_TEXTURE_LOAD ? &marks->texture_loads : &marks->texture_stores), inst);
    if (inst->op != OP_LOAD && inst->op != OP_STORE)
        return NULL;
    Sharing sharing = sharing_of_place(marks, inst->operands[0]);
    Global *global = sharing && lacks(l, HAS_RESOURCE_VALUES) ? pointer_global(inst->operands[0]) : NULL;
    if (global && sharing > sharing_of(global->attributes) && inst->operands[0]->type->space != SPACE_UNIFORM)
        set_attribute_flag(&global->attributes,
                           sharing == VOLATILE ? ATTR_VOLATILE : ATTR_COHERENT); // for a field's sake
    if (!must_be_atomic(l, inst, sharing))
        return NULL;
    if (inst->op == OP_LOAD)
        return access_each_scalar(l, b, inst->operands[0], NULL);
    access_each_scalar(l, b, inst->operands[0], inst->operands[1]);
    inst_remove(inst);
    return NULL;
}

// CUDA does not promise that a kernel sees its own writes to a surface.
static void refuse_surface_feedback(const Marks *marks) {
    FOR_EACH (load, marks->texture_loads)
        FOR_EACH (store, marks->texture_stores) {
            Global *read = resource_global(load->operands[0]), *written = resource_global(store->operands[0]);
            if (read && written ? read == written : load->operands[0]->type == store->operands[0]->type)
                fail_unsupported(marks->l, load->loc, "both reading and writing a coherent or volatile texture");
        }
}

void order_coherent_accesses(Legalizer *l) {
    Marks marks = {.l = l};
    bool any = false;
    FOR_EACH (global, l->module->globals)
        any |= note_resources(&marks, global_type(global), sharing_of(global->attributes)) != PLAIN;
    FOR_EACH (function, l->module->functions)
        FOR_EACH (attributes, function->param_attributes) {
            Type *type = function_params(function)[attributes_index]->type;
            any |= note_resources(&marks, type, sharing_of(attributes)) != PLAIN;
        }
    if (any)
        rewrite_module(l->module, rewrite_access, &marks);
    refuse_surface_feedback(&marks);
    arrfree(marks.texture_loads);
    arrfree(marks.texture_stores);
    hmfree(marks.by_type);
}
