// What the steps of legalisation share; steps.h describes it.
#include "passes/legalize/steps.h"

void fail_unsupported(const Legalizer *l, Loc loc, const char *feature) {
    fail(loc, "the target '%s' does not support %s", target_info[l->target].name, feature);
}

// ---- Rewriting instructions ----

static void rewrite_block(Block *block, Rewrite *rewrite, void *data) {
    FOR_INSTS (inst, block) {
        resolve_operands(inst);
        Builder b = builder_before(inst);
        Value *replacement = rewrite(data, &b, inst);
        if (replacement && replacement != inst) {
            if (!replacement->name && is_local_value(replacement))
                replacement->name = inst->name;
            value_replace(inst, replacement);
        }
        FOR_REGIONS (region, inst)
            rewrite_block(region, rewrite, data);
    }
}

void rewrite_function(Function *function, Rewrite *rewrite, void *data) {
    rewrite_block(function->body, rewrite, data);
}

void rewrite_module(Module *module, Rewrite *rewrite, void *data) {
    FOR_EACH (function, module->functions)
        rewrite_function(function, rewrite, data);
}

// ---- Rewriting types ----

static Type *map_struct(TypeMap *map, Type *type) {
    bool changed = false;
    FOR_EACH (field, type->fields)
        changed |= map_type(map, field.type) != field.type;
    if (!changed)
        return type;
    Type *copy = module_add_struct(map->module, type->name);
    FOR_EACH (attribute, type->attributes)
        attribute_set(&copy->attributes, attribute.key, attribute.value);
    FOR_EACH (field, type->fields) {
        type_add_field(copy, field.name, map_type(map, field.type));
        copy->fields[field_index].attributes = field.attributes;
    }
    return copy;
}

Type *map_type(TypeMap *map, Type *type) {
    if (type->kind <= TYPE_MATRIX)
        return type;
    while (LEN(map->mapped) <= type->id)
        arrput(map->mapped, NULL);
    if (map->mapped[type->id])
        return map->mapped[type->id];
    map->mapped[type->id] = type; // ends a cycle through device pointers
    Type *mapped = map->special(map, type);
    if (!mapped && type->kind == TYPE_ARRAY)
        mapped = type_array(map_type(map, type->element), type->count);
    else if (!mapped && type->kind == TYPE_POINTER)
        mapped = type_pointer(type->space, map_type(map, type->element));
    else if (!mapped)
        mapped = type->kind == TYPE_STRUCT ? map_struct(map, type) : type;
    return map->mapped[type->id] = mapped;
}

static Value *map_constant(TypeMap *map, Value *constant) {
    Type *type = map_type(map, constant->type);
    if (type == constant->type)
        return constant;
    if (!constant->operand_count)
        return constant_zero(type);
    Value **members = NEW_ARRAY(Value *, constant->operand_count);
    for (uint32_t i = 0; i < constant->operand_count; i++)
        members[i] = map_constant(map, constant->operands[i]);
    return constant_aggregate(type, members);
}

static void map_value_types(TypeMap *map, Value **values) {
    FOR_EACH (value, values)
        value->type = map_type(map, value->type);
}

void map_function_types(TypeMap *map, bool (*keep)(Value *inst)) {
    FOR_EACH (function, map->module->functions) {
        function->result = map_type(map, function->result);
        map_value_types(map, function_params(function));
        FOR_INSTS_DEEP (inst, function->body) {
            if (!keep || !keep(inst))
                inst->type = map_type(map, inst->type);
            for (uint32_t i = 0; i < inst->operand_count; i++)
                if (is_constant(inst->operands[i]))
                    inst->operands[i] = map_constant(map, inst->operands[i]);
            if (is_control(inst)) {
                map_value_types(map, inst->control->results);
                map_value_types(map, inst->control->regions[0]->params);
            }
        }
    }
}

Value *build_number(Builder *b, Value *value) { return build_exact(b, OP_CONVERT, T_U32, 1, &value); }

static Value *drop_idle_cast(void *data, Builder *b, Value *inst) {
    (void)data, (void)b;
    bool idle = (inst->op == OP_CONVERT || stops_derivative(inst)) && inst->operands[0]->type == inst->type;
    return idle ? inst->operands[0] : NULL;
}

void finish_numbering(TypeMap *map, bool (*keep)(Value *inst)) {
    map_function_types(map, keep);
    rewrite_module(map->module, drop_idle_cast, NULL);
    FOR_EACH (function, map->module->functions)
        remove_dead_code(function);
}

// ---- Pointers and resources ----

bool carries_resource(Legalizer *l, Type *type) {
    if (type->kind != TYPE_ARRAY && type->kind != TYPE_STRUCT)
        return type_is_resource(type);
    while (LEN(l->resource_answers) <= type->id)
        arrput(l->resource_answers, ANSWER_UNKNOWN);
    if (l->resource_answers[type->id] == ANSWER_UNKNOWN)
        l->resource_answers[type->id] = type_has_resource(type) ? ANSWER_YES : ANSWER_NO;
    return l->resource_answers[type->id] == ANSWER_YES;
}

Global *resource_global(Value *resource) {
    if (resource->op != OP_LOAD || !type_is_resource(resource->type))
        return NULL;
    Value *pointer = resource->operands[0];
    while (pointer->op == OP_ADDRESS && pointer->operands[0]->type->element->kind == TYPE_ARRAY)
        pointer = pointer->operands[0];
    return pointer->op == OP_GLOBAL && pointer->type->space == SPACE_UNIFORM ? pointer->global : NULL;
}

Global *pointer_global(Value *pointer) {
    Value *root = pointer_root(pointer);
    if (root->op == OP_GLOBAL)
        return root->global;
    return is_buffer_element(root) ? resource_global(root->operands[0]) : NULL;
}

// ---- Building ----

Type *unsigned_like(Type *type) {
    uint32_t bits = kind_bits(type_lane(type)->kind);
    TypeKind kind = bits == 8 ? TYPE_U8 : bits == 16 ? TYPE_U16 : bits == 64 ? TYPE_U64 : TYPE_U32;
    return with_lanes(type, type_scalar(kind));
}

Value *build_bitcast(Builder *b, Type *type, Value *x) {
    return x->type == type ? x : build(b, OP_BITCAST, type, 1, &x);
}

Value *finish_if(Builder *b, Value *branch, Value *when_true, Value *when_false) {
    Builder first = builder_in(b, branch, 0), second = builder_in(b, branch, 1);
    build_yield(&first, when_true != NULL, &when_true);
    build_yield(&second, when_true != NULL, &when_false);
    return when_true ? control_add_result(branch, when_true->type) : NULL;
}
