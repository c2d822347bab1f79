// Reads and writes of variables, members, swizzles and accessors.
#include "frontend/mono/mono.h"

static Lvalue *new_place(PlaceKind kind, Term *type, Lvalue *parent) {
    Lvalue *place = NEW(Lvalue);
    *place = (Lvalue){kind, type, .parent = parent};
    if (parent) {
        place->reads = parent->reads;
        place->writes = parent->writes;
    }
    place->is_precise = parent && parent->is_precise;
    return place;
}

Lvalue *value_place(Term *type, Value *value) {
    Lvalue *place = new_place(PLACE_VALUE, type, NULL);
    place->value = value;
    return place;
}

Lvalue *pointer_place(Term *type, Value *pointer) {
    Lvalue *place = new_place(PLACE_POINTER, type, NULL);
    place->value = pointer;
    return place;
}

Lvalue *temporary_place(Mono *m, Term *type, Value *value, const char *name) {
    if (value && is_special_pointer(m, type, value))
        fail_escaping_address(m);
    Value *var = build_var(builder(m), lower_member(m, type), name);
    if (value)
        build_store(builder(m), var, value);
    return pointer_place(type, var);
}

Keeping declared_keeping(const Decl *decl) {
    if (!(decl->modifiers & MOD_NO_DIFF))
        return KEPT;
    return is_core(decl) ? DROPPED : DETACHED;
}

Value *kept_as(Mono *m, Keeping keeping, Value *value) {
    if (!value || keeping == KEPT || (keeping == DROPPED && !m->f.is_differentiable))
        return value;
    // An interface value may yet gain an arm that has a derivative, but its kind is known from the start.
    return build1(builder(m), keeping == DETACHED ? OP_DETACH : OP_DROP, value);
}

static Keeping field_keeping(const Field *field) {
    if (has_attribute(field->attributes, ATTR_NO_DIFF))
        return DETACHED;
    return field->differential < 0 ? DROPPED : KEPT;
}

static Lvalue *same_place(Lvalue *place, Term *type) {
    Lvalue *alias = memcpy(NEW(Lvalue), place, sizeof(Lvalue));
    alias->type =
        place->kind == PLACE_VALUE || place->kind == PLACE_POINTER || place->kind == PLACE_PART ? type : place->type;
    return alias;
}

static bool is_number(const Term *type) { return kind_is_int(type->scalar) || kind_is_float(type->scalar); }

Lvalue *member_place(Mono *m, Lvalue *aggregate, Value *index, Term *type) {
    Type *whole = lower_type(m, aggregate->type);
    if (is_shaped(aggregate->type) && is_constant(index) && index->bits >= aggregate->type->args[1]->bits)
        mono_fail(m, "index %d is out of bounds for '%s'", (int)index->bits, term_name(aggregate->type));
    if (!type_is_aggregate(whole)) // a vector of one
        return same_place(aggregate, type);
    if (whole->kind == TYPE_STRUCT && !LEN(whole->fields)) // an array of none
        return temporary_place(m, type, constant_zero(lower_member(m, type)), NULL);
    if (whole->kind == TYPE_STRUCT)
        index = constant_index((uint32_t)index->bits);
    else if (index->type != T_I32 && index->type != T_U32)
        index = build_convert(builder(m), T_I32, index);
    if (aggregate->kind == PLACE_LAID_OUT) {
        Lvalue *part = same_place(aggregate, type);
        part->type = type;
        part->value = member_address(m, aggregate->value, aggregate->layout, lower_stored(m, aggregate->type), index);
        if (!is_number(type))
            return part;
        Type *pointer = type_pointer(SPACE_DEVICE, lower_type(m, type));
        return pointer_place(type, build(builder(m), OP_BITCAST, pointer, 1, &part->value));
    }
    Lvalue *place = new_place(aggregate->kind == PLACE_POINTER ? PLACE_POINTER : PLACE_PART, type, aggregate);
    place->value = aggregate->kind == PLACE_POINTER ? build2(builder(m), OP_ADDRESS, aggregate->value, index) : index;
    Keeping keeping = whole->kind == TYPE_STRUCT ? field_keeping(&whole->fields[index->bits]) : KEPT;
    place->reads = MAX(place->reads, keeping);
    place->writes = MAX(place->writes, keeping);
    return place;
}

Lvalue *field_place(Mono *m, Lvalue *object, Decl *field) {
    Term *type = type_of(m->c, field, object->type);
    if (is_transparent(object->type))
        return same_place(object, type);
    if (!field->bit_width)
        return member_place(m, object, constant_index(info(field)->index), type);
    if (!info(field)->variable.bit_backing)
        return temporary_place(m, type, constant_zero(lower_type(m, type)), NULL);
    Lvalue *bits = new_place(PLACE_BITS, type, field_place(m, object, info(field)->variable.bit_backing));
    bits->field = field;
    return bits;
}

static Lvalue *variable_place(Mono *m, Expr *expr) {
    Decl *decl = expr->decl;
    DeclKind home = decl->parent->kind;
    bool is_global = home == DECL_MODULE || home == DECL_NAMESPACE ||
                     (decl->modifiers & (MOD_STATIC | MOD_GROUPSHARED) && decl->kind != DECL_PARAMETER);
    Term *constant = decl->modifiers & MOD_CONST ? constant_term(m->c, expr) : NULL;
    Term *type = concrete(m, expr->type);
    if (constant && (constant = concrete(m, constant))->kind == TERM_CONSTANT) {
        Type *lowered = lower_type(m, type);
        return value_place(type, constant_bits(lowered, term_bits(constant, lowered->kind)));
    }
    if (is_global)
        return global_place(m, concrete(m, expr->term ? expr->term : self_term(m->c, decl)));
    if (!info(decl)->variable.place)
        mono_fail(m, "'%s' has no value here", decl->name);
    return info(decl)->variable.place;
}

static Lvalue *storage_place(Mono *m, Expr *expr) {
    Term *reference = concrete(m, expr->term);
    Decl *storage = reference->decl, *by_reference = find_accessor(storage, "ref");
    Lvalue **arguments = NULL;
    bool has_object = is_instance_member(storage);
    FOR_EACH (argument, expr->arguments) {
        Decl *param = info(storage)->function.params[argument_index];
        arrput(arguments,
               has_object && !argument_index ? emit_place(m, argument) : argument_value(m, argument, param, reference));
    }
    bool is_precise = has_object && arguments[0]->is_precise;
    if (by_reference && !is_requirement(storage) && (is_core(storage) || !find_accessor(storage, "set"))) {
        Lvalue *referred = emit_reference(m, term_member(m->c, by_reference, reference), arguments);
        referred->is_precise |= is_precise;
        return referred;
    }
    Lvalue *place = new_place(PLACE_ACCESSOR, concrete(m, expr->type), NULL);
    place->is_precise = is_precise;
    place->reference = reference;
    place->arguments = arguments;
    place->expr = expr;
    return place;
}

// The default layout is the target's.
bool has_own_layout(const Term *type) {
    return type->builtin == BUILTIN_POINTER && type->args[3] != info(arrlast(type->decl->generics))->value &&
           !type->args[2]->bits && !is_number(type->args[0]);
}

static Lvalue *dereference_place(Mono *m, Expr *expr) {
    Value *pointer = emit(m, expr->base);
    if (pointer->type->kind == TYPE_BUFFER)
        pointer = build2(builder(m), OP_ELEMENT, pointer, constant_index(0));
    pointer = pointer_address(m, pointer);
    Term *type = concrete(m, expr->base->type);
    Lvalue *place = pointer_place(type->args[0], pointer);
    if (has_own_layout(type) && pointer->type->space == SPACE_DEVICE) {
        place->kind = PLACE_LAID_OUT;
        place->value = build(builder(m), OP_BITCAST, T_U64, 1, &pointer);
        place->layout = layout_named(type->args[3]);
    }
    if (is_void(place->type))
        mono_fail(m, "a 'void*' refers to nothing; cast it first");
    return place;
}

static Lvalue *derived_place(Mono *m, PlaceKind kind, Expr *expr) {
    Lvalue *parent = emit_place(m, expr->base);
    Term *type = concrete(m, expr->type);
    if (kind == PLACE_CONVERTED && parent->type == type)
        return parent;
    Lvalue *place = new_place(kind, type, parent);
    place->expr = expr;
    return place;
}

static Lvalue *with_precision_of(Mono *m, const Decl *variable, Lvalue *place) {
    if (!(variable->modifiers & MOD_PRECISE))
        return place;
    place->is_precise = true;
    mark_precise(m, place->value);
    return place;
}

Lvalue *emit_place(Mono *m, Expr *expr) {
    switch (expr->kind) {
    case EXPR_VARIABLE:
        if (info(expr->decl)->size_formula)
            mono_fail(m, "the host may change the size of '%s', so it can only be indexed", expr->decl->name);
        return with_precision_of(m, expr->decl, variable_place(m, expr));
    case EXPR_FIELD: return with_precision_of(m, expr->decl, field_place(m, emit_place(m, expr->base), expr->decl));
    case EXPR_ELEMENT: {
        bool has_open_size = expr->base->kind == EXPR_VARIABLE && info(expr->base->decl)->size_formula;
        Lvalue *aggregate = (has_open_size ? variable_place : emit_place)(m, expr->base);
        return member_place(m, aggregate, emit(m, expr->arguments[0]), concrete(m, expr->type));
    }
    case EXPR_EACH: {
        Frame expanding = m->f;
        m->f.is_expanding = false;
        Lvalue *pack = emit_place(m, expr->base);
        m->f.is_expanding = expanding.is_expanding;
        m->f.pack_index = expanding.pack_index;
        if (m->f.pack_index >= tuple_members(pack->type)->count)
            mono_fail(m, "the packs in this 'expand' have different lengths");
        return member_place(m, pack, constant_index(m->f.pack_index), concrete(m, expr->type));
    }
    case EXPR_SWIZZLE: return derived_place(m, PLACE_SWIZZLE, expr);
    case EXPR_DEREF: return dereference_place(m, expr);
    case EXPR_STORAGE: return storage_place(m, expr);
    case EXPR_NO_DIFF: {
        Lvalue *place = same_place(emit_place(m, expr->base), concrete(m, expr->type));
        place->reads = place->writes = DETACHED;
        return place;
    }
    case EXPR_CONVERT:
        if (expr->flags & EXPR_IS_REVERSIBLE)
            return derived_place(m, PLACE_CONVERTED, expr);
        break;
    case EXPR_INVOKE:
        if (info(expr->term->decl)->function.returns_place) {
            Term *reference = concrete(m, expr->term);
            return emit_reference(m, reference, argument_places(m, expr, reference));
        }
        break;
    default: break;
    }
    return value_place(concrete(m, expr->type), emit(m, expr));
}

// ---- Reading and writing ----

static Lvalue *component_place(Mono *m, Lvalue *whole, Term *swizzled, uint32_t position, int component) {
    Term *pack = tuple_members(swizzled), *type = pack ? pack->args[position] : swizzled->args[0];
    if (whole->type->builtin == BUILTIN_MATRIX) {
        Term *row = builtin_type(m->c, BUILTIN_VECTOR, type, whole->type->args[2], NULL);
        whole = member_place(m, whole, constant_index((uint32_t)component / 4), row);
        component %= 4;
    }
    if ((uint32_t)component >= MAX(type_member_count(lower_type(m, whole->type)), 1))
        mono_fail(m, "the swizzle goes past the end of '%s'", term_name(whole->type));
    return member_place(m, whole, constant_index((uint32_t)component), type);
}

static Value *load_swizzle(Mono *m, Lvalue *place) {
    Lvalue *whole = place->parent;
    if (whole->kind != PLACE_POINTER || whole->value->type->space == SPACE_LOCAL)
        whole = value_place(whole->type, load_place(m, whole));
    Value **members = NULL;
    for (uint32_t i = 0; i < place->expr->integer; i++)
        arrput(members, load_place(m, component_place(m, whole, place->type, i, place->expr->name[i] - 1)));
    return gather(m, lower_type(m, place->type), members);
}

static void store_swizzle(Mono *m, Lvalue *place, Value *value) {
    Lvalue *whole = place->parent;
    if (whole->kind != PLACE_POINTER)
        whole = temporary_place(m, whole->type, load_place(m, whole), NULL);
    for (uint32_t i = 0; i < place->expr->integer; i++)
        store_place(m, component_place(m, whole, place->type, i, place->expr->name[i] - 1),
                    build_extract(builder(m), value, i));
    if (whole != place->parent)
        store_place(m, place->parent, load_place(m, whole));
}

static Value *load_bits(Mono *m, Lvalue *place) {
    Builder *b = builder(m);
    Value *word = load_place(m, place->parent);
    Type *type = lower_type(m, place->type), *wide = word->type;
    uint32_t width = kind_bits(wide->kind), count = info(place->field)->variable.bit_count;
    if (kind_is_signed(type->kind)) // so that shifting right extends the sign
        word = build_convert(b, wide = type_scalar(wide->kind - TYPE_U8 + TYPE_I8), word);
    word = build2(b, OP_SHL, word, constant_int(wide, width - count - info(place->field)->variable.bit_offset));
    return build_convert(b, type, build2(b, OP_SHR, word, constant_int(wide, width - count)));
}

static void store_bits(Mono *m, Lvalue *place, Value *value) {
    Builder *b = builder(m);
    Value *word = load_place(m, place->parent);
    uint32_t offset = info(place->field)->variable.bit_offset;
    uint64_t mask = UINT64_MAX >> (64 - info(place->field)->variable.bit_count) << offset;
    Value *moved = build2(b, OP_SHL, build_convert(b, word->type, value), constant_int(word->type, offset));
    Value *kept = build2(b, OP_AND, word, constant_bits(word->type, ~mask));
    store_place(m, place->parent, build2(b, OP_OR, kept, build2(b, OP_AND, moved, constant_bits(word->type, mask))));
}

static Value *call_accessor(Mono *m, Lvalue *place, const char *name, Value *value) {
    Decl *accessor = find_accessor(place->reference->decl, name),
         *by_reference = find_accessor(place->reference->decl, "ref");
    if (!accessor && by_reference)
        return load_place(m, emit_reference(m, term_member(m->c, by_reference, place->reference), place->arguments));
    if (!accessor)
        mono_fail(m, "'%s' has no '%s' accessor", place->reference->decl->name, name);
    Lvalue **arguments = NULL;
    FOR_EACH (argument, place->arguments)
        arrput(arguments, argument);
    if (value)
        arrput(arguments, value_place(place->type, value));
    return emit_call(m, term_member(m->c, accessor, place->reference), arguments, place->expr);
}

static Value *load_raw(Mono *m, Lvalue *place) {
    switch (place->kind) {
    case PLACE_VALUE: return place->value;
    case PLACE_POINTER: return repack(m, build_load(builder(m), place->value), lower_member(m, place->type));
    case PLACE_LAID_OUT:
        return repack(m, load_laid_out(m, place->value, place->layout, lower_stored(m, place->type)),
                      lower_member(m, place->type));
    case PLACE_PART: return build2(builder(m), OP_EXTRACT, load_raw(m, place->parent), place->value);
    case PLACE_SWIZZLE: return load_swizzle(m, place);
    case PLACE_ACCESSOR: return call_accessor(m, place, "get", NULL);
    case PLACE_CONVERTED: return convert(m, load_place(m, place->parent), place->parent->type, place->type);
    case PLACE_BITS: return load_bits(m, place);
    default: break;
    }
    Value **members = NULL;
    FOR_EACH (member, place->arguments)
        arrput(members, load_place(m, member));
    return gather(m, lower_type(m, place->type), members);
}

// Under Slang's rules, memory outside the function has no derivative to drop.
static Value *kept_in_place(Mono *m, const Lvalue *place, Keeping keeping, Value *value) {
    bool is_outside = place->kind == PLACE_POINTER && place->value->type->space != SPACE_LOCAL;
    return keeping == DROPPED && is_outside ? value : kept_as(m, keeping, value);
}

Value *load_place(Mono *m, Lvalue *place) { return kept_in_place(m, place, place->reads, load_raw(m, place)); }

void store_place(Mono *m, Lvalue *place, Value *value) {
    if (!value)
        return;
    if (is_special_pointer(m, place->type, value))
        fail_escaping_address(m);
    value = kept_in_place(m, place, place->writes, value);
    switch (place->kind) {
    case PLACE_VALUE: break; // a temporary that was passed for output
    case PLACE_POINTER:
        if (place->value->type->space == SPACE_UNIFORM || place->value->type->space == SPACE_READONLY)
            mono_fail(m, "cannot write here: the memory is read-only");
        build_store(builder(m), place->value, repack(m, value, place->value->type->element));
        break;
    case PLACE_LAID_OUT:
        store_laid_out(m, place->value, place->layout, repack(m, value, lower_stored(m, place->type)));
        break;
    case PLACE_PART:
        store_place(m, place->parent, build3(builder(m), OP_INSERT, load_raw(m, place->parent), place->value, value));
        break;
    case PLACE_SWIZZLE: store_swizzle(m, place, value); break;
    case PLACE_ACCESSOR: call_accessor(m, place, "set", value); break;
    case PLACE_CONVERTED: store_place(m, place->parent, convert(m, value, place->type, place->parent->type)); break;
    case PLACE_BITS: store_bits(m, place, value); break;
    case PLACE_PACK:
        FOR_EACH (member, place->arguments)
            store_place(m, member, build_extract(builder(m), value, member_index));
        break;
    }
}
