// Resources that no parameter of their type stands for, and atomics on texels.
#include "frontend/mono/mono.h"

// The uniform that shows some descriptors as `resource`s. `key` tells it from the other views of that type.
static Global *view_of(Mono *m, Term *resource, Term *key, Type *lowered, bool *is_new) {
    Instance *instance = find_instance(term_pack(m->c, (Term *[]){resource, key}, 2), 0, 0, is_new);
    if (*is_new) {
        instance->global =
            module_add_global(m->module, format("%s.view", resource->decl->name), SPACE_UNIFORM, lowered);
        instance->global->loc = m->c->last_loc;
        describe_buffer(&instance->global->attributes, resource);
    }
    return instance->global;
}

Value *heap_element(Mono *m, Term *resource, Term *binding, Value *index) {
    bool is_new;
    Global *heap = view_of(m, resource, binding, type_array(lower_type(m, resource), 0), &is_new);
    if (is_new)
        set_attribute_number(&heap->attributes, ATTR_HEAP, binding->bits);
    return build_load(builder(m), build2(builder(m), OP_ADDRESS, heap->address, index));
}

Value *retype_resource(Mono *m, Value *untyped, Term *resource) {
    Builder *b = builder(m);
    Value *pointer = untyped->op == OP_LOAD ? untyped->operands[0] : untyped, *index = NULL;
    if (pointer->op == OP_ADDRESS && pointer->operands[0]->type->element->kind == TYPE_ARRAY) {
        index = pointer->operands[1];
        pointer = pointer->operands[0];
    }
    if (pointer->op != OP_GLOBAL || pointer->type->space != SPACE_UNIFORM)
        mono_fail(m, "a __DynamicResource must get its type straight from a global parameter, or an element of one");
    Value *elsewhere = build_if(b, build1(b, OP_NOT, build_text(b, OP_TARGET_IS, T_BOOL, "spirv", 0, NULL)));
    Builder outer = enter_region(m, elsewhere, 0);
    emit_unsupported(m, "__DynamicResource");
    end_then(m, elsewhere, outer);

    Type *lowered = lower_type(m, resource);
    if (index)
        lowered = type_array(lowered, pointer->type->element->count);
    bool is_new;
    Term *key = term_constant(m->c, TYPE_F64, (uintptr_t)pointer->global); // a float, so that it is no binding
    Global *view = view_of(m, resource, key, lowered, &is_new);
    if (is_new)
        set_attribute_text(&view->attributes, ATTR_ALIAS_OF, pointer->global->name);
    return build_load(b, index ? build2(b, OP_ADDRESS, view->address, index) : view->address);
}

void emit_unsupported(Mono *m, const char *feature) {
    Value *mark = build_text(builder(m), OP_UNSUPPORTED, T_VOID, feature, 0, NULL);
    if (!mark->loc.line)
        mark->loc = m->c->last_loc;
}

// ---- Atomics ----

bool is_texel(const Lvalue *place) {
    return place->kind == PLACE_ACCESSOR && place->reference->decl->kind == DECL_SUBSCRIPT &&
           is_core(place->reference->decl) && is_resource(place->arguments[0]->type);
}

static Value *atomic_on_scalar(Mono *m, Op op, Lvalue *target, Value **values) {
    Type *type = lower_type(m, target->type);
    if (!kind_is_int(type->kind) && (!kind_is_float(type->kind) || op_info[op].elements == ELEMENTS_INT))
        mono_fail(m, "'%s' does not apply to '%s'", op_info[op].name, term_name(target->type));
    Value **operands = NULL;
    if (is_texel(target)) {
        arrput(operands, load_place(m, target->arguments[0]));
        arrput(operands, load_place(m, target->arguments[1]));
    } else {
        Space space = target->kind == PLACE_POINTER ? target->value->type->space : SPACE_LOCAL;
        if (space != SPACE_SHARED && space != SPACE_STORAGE && space != SPACE_DEVICE)
            mono_fail(m, "an atomic operation needs groupshared memory, a writable buffer or a pointer");
        arrput(operands, target->value);
    }
    FOR_EACH (value, values)
        arrput(operands, value);
    if (is_texel(target))
        return build_text(builder(m), OP_TEXTURE_ATOMIC, type, op_info[op].name, LEN(operands), operands);
    return build(builder(m), op, type, LEN(operands), operands);
}

Value *emit_atomic(Mono *m, Op op, Lvalue **arguments) {
    Lvalue *target = arguments[0];
    Type *type = lower_type(m, target->type);
    Value **values = NULL, *lanes[4];
    for (uint32_t i = 1; i < LEN(arguments); i++)
        arrput(values, load_place(m, arguments[i]));
    if (type->kind != TYPE_VECTOR || is_texel(target) || op == OP_ATOMIC_COMPARE_EXCHANGE)
        return atomic_on_scalar(m, op, target, values);
    for (uint32_t lane = 0; lane < type->count; lane++) {
        Value **parts = NULL;
        FOR_EACH (value, values)
            arrput(parts, build_extract(builder(m), value, lane));
        Lvalue *scalar = member_place(m, target, constant_index(lane), target->type->args[0]);
        lanes[lane] = atomic_on_scalar(m, op, scalar, parts);
    }
    return gather(m, type, lanes);
}
