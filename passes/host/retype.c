// Changing a type throughout a module, and the two passes that do nothing else.
#include "passes/host/retype.h"

#include "ir/interp/bindings.h"

typedef struct {
    Type *(*replace)(TypeMap *map, Type *type);
    bool replaced;
} Retyping;

static Type *retype(TypeMap *map, Type *type) {
    Retyping *retyping = map->data;
    Type *replacement = retyping->replace(map, type);
    retyping->replaced |= replacement != NULL;
    if (!replacement && type_is_constant_buffer(type))
        return type_buffer(SPACE_UNIFORM, map_type(map, type->element));
    return replacement;
}

static void keep_differential(TypeMap *map, Type *original) {
    Type *copy = map_type(map, original);
    if (copy == original)
        return;
    copy->diff_kind = original->diff_kind;
    copy->differential = original->differential ? map_type(map, original->differential) : NULL;
    copy->zero = original->zero;
    copy->add = original->add;
    FOR_EACH (field, original->fields)
        copy->fields[field_index].differential = field.differential;
}

bool retype_module(Module *module, Type *(*replace)(TypeMap *map, Type *type)) {
    Retyping retyping = {replace, false};
    TypeMap map = {.module = module, .special = retype, .data = &retyping};
    Type **structs = module_structs(module);
    FOR_EACH (global, module->globals)
        global->address->type = map_type(&map, global->address->type);
    map_function_types(&map, NULL);
    FOR_EACH (type, structs)
        keep_differential(&map, type);
    arrfree(map.mapped);
    module_forget_effects(module);
    return retyping.replaced;
}

static Type *make_writable(TypeMap *map, Type *type) {
    if (type->kind == TYPE_BUFFER && type->space == SPACE_READONLY)
        return type_buffer(SPACE_STORAGE, type->element);
    if (type->kind == TYPE_POINTER && type->space == SPACE_READONLY)
        return type_pointer(SPACE_STORAGE, map_type(map, type->element));
    return NULL;
}

void pass_allow_aliasing(Module *module) { retype_module(module, make_writable); }

static Type *give_size(TypeMap *map, Type *type) {
    if (type->kind != TYPE_ARRAY || type->count || !type_has_resource(type))
        return NULL;
    return type_array(map_type(map, type->element), HOST_ARRAY_COUNT);
}

void pass_size_resource_arrays(Module *module) { retype_module(module, give_size); }
