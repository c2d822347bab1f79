// Expressions to IR values.
#include "frontend/mono/mono.h"

Value *gather(Mono *m, Type *type, Value **members) {
    if (!type_is_aggregate(type))
        return members[0];
    if (!type_member_count(type))
        return constant_zero(type);
    for (uint32_t i = 0; i < type_member_count(type); i++) {
        if (!members[i]) // void
            members[i] = constant_zero(type_member(type, i));
        if (members[i]->type != type_member(type, i))
            mono_fail(m, "expected %s but found %s", type_name(type_member(type, i)), type_name(members[i]->type));
    }
    return build_construct(builder(m), type, members);
}

void append_lanes(Mono *m, Value ***lanes, Value *value) {
    if (!type_is_aggregate(value->type))
        arrput(*lanes, value);
    for (uint32_t i = 0; i < value->type->count; i++)
        append_lanes(m, lanes, build_extract(builder(m), value, i));
}

Value *from_lanes(Mono *m, Type *type, Value **lanes, uint32_t *next) {
    if (!type_is_aggregate(type))
        return *next < LEN(lanes) ? build_convert(builder(m), type, lanes[(*next)++]) : constant_zero(type);
    Value **members = NEW_ARRAY(Value *, type->count);
    for (uint32_t i = 0; i < type->count; i++)
        members[i] = from_lanes(m, type->element, lanes, next);
    return build_construct(builder(m), type, members);
}

Value *emit_operation(Mono *m, Op op, uint32_t count, Value **operands) {
    Builder *b = builder(m);
    Type *first = operands[0]->type, *last = operands[count - 1]->type;
    if (has_rows(first)) {
        Value **rows = NEW_ARRAY(Value *, first->count), *parts[3];
        for (uint32_t row = 0; row < first->count; row++) {
            for (uint32_t i = 0; i < count; i++)
                parts[i] = build_extract(b, operands[i], row);
            rows[row] = emit_operation(m, op, count, parts);
        }
        return build_construct(b, rows_type(rows[0]->type, first->count), rows);
    }
    bool needs_number = op_info[op].elements == ELEMENTS_NUMBER || op_info[op].elements == ELEMENTS_INT;
    if (needs_number && type_is_bool(first)) { // in generic code
        Value *numbers[3];
        for (uint32_t i = 0; i < count; i++)
            numbers[i] = build_convert(b, type_vector(T_I32, type_lane_count(first)), operands[i]);
        return build_convert(b, first, emit_operation(m, op, count, numbers));
    }
    Elements elements = op_info[op].elements;
    if ((op != OP_SELECT && op != OP_OFFSET && first != last) ||
        (type_is_float(first) ? elements == ELEMENTS_INT || elements == ELEMENTS_BITS : elements == ELEMENTS_FLOAT))
        mono_fail(m, "'%s' does not apply to %s and %s", op_info[op].name, type_name(first), type_name(last));
    return build(b, op, implied_type(op, count, operands), count, operands);
}

// ---- Aggregates and defaults ----

static bool find_defaults(Mono *m, Term *type) {
    lower_member(m, type); // which refuses a type that holds itself
    if (type->builtin == BUILTIN_ARRAY)
        return has_defaults(m, type->args[0]);
    if (!is_decl_kind(type, DECL_STRUCT) || is_plain_core_type(type))
        return false;
    fields_of(m->c, type->decl);
    FOR_EACH (field, info(type->decl)->structure.named_fields)
        if (field->init || has_defaults(m, type_of(m->c, field, type)))
            return true;
    return default_initialiser(m->c, NO_LOC, type);
}

bool has_defaults(Mono *m, Term *type) {
    if (!type->has_defaults)
        type->has_defaults = find_defaults(m, type) ? ANSWER_YES : ANSWER_NO;
    return type->has_defaults == ANSWER_YES;
}

// In the struct's own terms; an initialiser may read the fields before it.
static Value *field_default(Mono *m, Lvalue *object, Decl *field) {
    if (!field->init)
        return default_value(m, type_of(m->c, field, object->type), true);
    check_body(m->c, field);
    stop_if_errors();
    if (info(field->parent)->function.this_var)
        info(info(field->parent)->function.this_var)->variable.place = object;
    return emit_in(m, object->type, info(field)->init);
}

// A field that is not given, or is given as NULL, takes its default.
static Value *build_struct(Mono *m, Term *type, Value **given) {
    Type *lowered = lower_type(m, type);
    Decl **stored = fields_of(m->c, type->decl), **fields = info(type->decl)->structure.named_fields;
    bool is_plain = LEN(fields) == LEN(stored) && !is_transparent(type);
    FOR_EACH (field, fields) {
        if (field_index == LEN(given))
            arrput(given, NULL);
        is_plain &= !field->bit_width && (given[field_index] || !field->init);
    }
    Lvalue *object = is_plain ? value_place(type, NULL) : temporary_place(m, type, constant_zero(lowered), NULL);
    FOR_EACH (field, fields) {
        if (!given[field_index])
            given[field_index] = field_default(m, object, field);
        if (field->modifiers & MOD_PRECISE)
            mark_precise(m, given[field_index]);
        if (!is_plain)
            store_place(m, field_place(m, object, field), given[field_index]);
    }
    return is_plain ? gather(m, lowered, given) : load_place(m, object);
}

static Value *build_aggregate(Mono *m, Term *type, Value **given) {
    Type *lowered = lower_member(m, type);
    Term *pack = tuple_members(type);
    if (!LEN(given) && !has_defaults(m, type))
        return constant_zero(lowered);
    if (is_shaped(type) || type->builtin == BUILTIN_SCALAR) {
        Value **lanes = NULL;
        uint32_t next = 0;
        FOR_EACH (part, given)
            append_lanes(m, &lanes, part);
        if (LEN(lanes) > type_leaf_count(lowered))
            mono_fail(m, "too many values for '%s'", term_name(type));
        return from_lanes(m, lowered, lanes, &next);
    }
    if (!pack && type->builtin != BUILTIN_ARRAY)
        return build_struct(m, type, given);
    if (LEN(given) > type_member_count(lowered))
        mono_fail(m, "too many values for '%s'", term_name(type));
    Value *filler = pack || LEN(given) == type_member_count(lowered) ? NULL : default_value(m, type->args[0], false);
    for (uint32_t i = LEN(given); i < type_member_count(lowered); i++)
        arrput(given, pack ? default_value(m, pack->args[i], true) : filler);
    return gather(m, lowered, given);
}

Value *default_value(Mono *m, Term *type, bool runs_constructor) {
    Expr *call = runs_constructor && has_defaults(m, type) ? default_initialiser(m->c, m->f.b.loc, type) : NULL;
    return call ? emit(m, call) : build_aggregate(m, type, NULL);
}

static Value *emit_build(Mono *m, Expr *expr) {
    Term *type = concrete(m, expr->type);
    Value **given = NULL;
    FOR_EACH (argument, expr->arguments) {
        Value *value = argument ? emit(m, argument) : NULL;
        // A pack whose length only the instance knows gives all its members.
        bool spreads = value && is_pack(argument->type);
        for (uint32_t i = 0; i < (spreads ? type_member_count(value->type) : 1); i++)
            arrput(given, spreads ? build_extract(builder(m), value, i) : value);
    }
    bool is_generic_default = !LEN(given) && expr->type->kind != TERM_DECL;
    return is_void(type) ? NULL : is_generic_default ? default_value(m, type, true) : build_aggregate(m, type, given);
}

// ---- The other kinds ----

static Value *term_value(Mono *m, Term *value, Term *type, Expr *expr) {
    if (value->kind == TERM_DECL)
        return load_place(m, global_place(m, value));
    if (value->kind == TERM_PACK) {
        Value **members = NULL;
        Term **types = NULL;
        for (uint32_t i = 0; i < value->count; i++) {
            arrput(members, term_value(m, value->args[i], type, expr));
            arrput(types, type);
        }
        return gather(m, lower_type(m, term_pack(m->c, types, value->count)), members);
    }
    if (value->kind == TERM_ASSOCIATED && expr->base)
        return select_by_tag(m, emit(m, expr->base), value, type);
    require_linked(m, value);
    if (value->kind != TERM_CONSTANT)
        mono_fail(m, "the value of '%s' is not known here", term_name(value));
    Type *lowered = lower_type(m, type);
    return constant_bits(lowered, term_bits(value, lowered->kind));
}

static Value *emit_choice(Mono *m, Expr *expr) {
    Value *condition = emit(m, expr->arguments[0]);
    if (is_constant(condition))
        return emit(m, expr->arguments[condition->bits ? 1 : 2]);
    Value *branch = build_if(builder(m), condition), *chosen = NULL;
    for (int region = 0; region < 2; region++) {
        Builder outer = enter_region(m, branch, region);
        chosen = emit(m, expr->arguments[1 + region]);
        if (chosen && is_special_pointer(m, concrete(m, expr->type), chosen))
            fail_escaping_address(m);
        leave_region(m, outer, chosen);
    }
    return chosen ? control_add_result(branch, chosen->type) : NULL;
}

// The target of `x += f(x)` is read only when the value needs it, which is after the call.
static Value *bound_value(Mono *m, Expr *binder) {
    if (!binder->value && binder->kind == EXPR_STORE)
        binder->value = load_place(m, binder->place);
    return binder->value;
}

static Value *emit_store(Mono *m, Expr *expr) {
    Lvalue *target = expr->place = emit_place(m, expr->base);
    expr->value = NULL;
    Value *value = emit_precise_if(m, target->is_precise, expr->arguments[0]);
    store_place(m, target, value);
    return expr->flags & EXPR_GIVES_OLD ? expr->value : value;
}

static Value *emit_expansion(Mono *m, Expr *expr) {
    Frame outer = m->f;
    m->f.is_expanding = false;
    Term *pack = concrete(m, expr->term), *type = concrete(m, expr->type);
    Value **members = NULL;
    for (uint32_t i = 0; i < pack->count; i++) {
        m->f.is_expanding = true;
        m->f.pack_index = i;
        arrput(members, emit(m, expr->base));
    }
    m->f.is_expanding = outer.is_expanding;
    m->f.pack_index = outer.pack_index;
    return gather(m, lower_type(m, type), members);
}

static Value *emit_pack_part(Mono *m, Expr *expr) {
    Value *pack = emit(m, expr->base), **members = NULL;
    uint32_t count = type_member_count(pack->type);
    if (expr->integer == QUERY_FIRST || expr->integer == QUERY_LAST)
        return count ? build_extract(builder(m), pack, expr->integer == QUERY_FIRST ? 0 : count - 1)
                     : (mono_fail(m, "the pack is empty"), NULL);
    for (uint32_t i = 1; i < count; i++)
        arrput(members, build_extract(builder(m), pack, expr->integer == QUERY_TRIM_FIRST ? i : i - 1));
    return gather(m, lower_type(m, concrete(m, expr->type)), members);
}

static Value *emit_target_code(Mono *m, Expr *expr) {
    Value **operands = NULL;
    FOR_EACH (argument, expr->arguments) {
        Lvalue *place = emit_place(m, argument->kind == EXPR_ADDRESS ? argument->base : argument);
        arrput(operands,
               argument->kind == EXPR_ADDRESS && place->kind == PLACE_POINTER ? place->value : load_place(m, place));
    }
    Type *type = lower_type(m, concrete(m, expr->type));
    Value *code = build_text(builder(m), OP_TARGET_CODE, type, expr->name, LEN(operands), operands);
    return type->kind == TYPE_VOID ? NULL : code;
}

static Value *emit_operator(Mono *m, Expr *expr) {
    Value *operands[3] = {NULL};
    for (uint32_t i = 0; i < LEN(expr->arguments); i++) {
        uint32_t next = expr->flags & EXPR_READS_TARGET ? LEN(expr->arguments) - 1 - i : i;
        operands[next] = emit(m, expr->arguments[next]);
    }
    Value *x = operands[0], *y = operands[1];
    if (expr->op == OP_OFFSET)
        return move_pointer(m, x, y, concrete(m, expr->type));
    for (uint32_t i = 0; i < LEN(expr->arguments); i++) {
        Term *type = concrete(m, expr->arguments[i]->type);
        if (type->builtin == BUILTIN_POINTER && (expr->op != OP_SELECT || is_special_pointer(m, type, operands[i])))
            operands[i] = raw_pointer(m, operands[i]);
    }
    bool by_constant = x && y && is_constant(y) && kind_is_int(y->type->kind);
    if (by_constant && (expr->op == OP_DIV || expr->op == OP_REM) && !y->bits &&
        constant_term(m->c, expr->arguments[1]))
        mono_fail(m, "this divides by zero");
    if (by_constant && (expr->op == OP_SHL || expr->op == OP_SHR) && is_constant(x) && x->type == y->type) {
        Term *args[] = {term_int(m->c, (int64_t)x->bits), term_int(m->c, (int64_t)y->bits)};
        return constant_bits(x->type, term_operation(m->c, expr->op, x->type->kind, x->type->kind, args, 2)->bits);
    }
    return emit_operation(m, expr->op, LEN(expr->arguments), operands);
}

static Value *emit_by_kind(Mono *m, Expr *expr) {
    switch (expr->kind) {
    case EXPR_TERM: return term_value(m, concrete(m, expr->term), concrete(m, expr->type), expr);
    case EXPR_STRING: return emit_string(m, expr->name);
    case EXPR_FAULT: mono_fail(m, "%s", expr->name);
    case EXPR_OPERATION: return emit_operator(m, expr);
    case EXPR_CONVERT: return convert(m, emit(m, expr->base), concrete(m, expr->base->type), concrete(m, expr->type));
    case EXPR_BUILD: return emit_build(m, expr);
    case EXPR_CONDITIONAL: return emit_choice(m, expr);
    case EXPR_STORE: return emit_store(m, expr);
    case EXPR_LET: expr->value = emit(m, expr->base); return emit(m, expr->arguments[0]);
    case EXPR_BOUND: return bound_value(m, expr->base);
    case EXPR_INVOKE:
        return info(expr->term->decl)->function.returns_place ? load_place(m, emit_place(m, expr))
                                                              : emit_invoke(m, expr);
    case EXPR_EXPAND: return emit_expansion(m, expr);
    case EXPR_PACK_PART: return emit_pack_part(m, expr);
    case EXPR_ADDRESS: return address_of_place(m, emit_place(m, expr->base), concrete(m, expr->type));
    case EXPR_TARGET_CODE: return emit_target_code(m, expr);
    case EXPR_HAS_TYPE:
        return emit_has_type(m, expr->base->type ? emit(m, expr->base) : NULL,
                             concrete(m, expr->base->type ? expr->base->type : expr->base->term),
                             concrete(m, expr->term));
    case EXPR_VARIABLE:
    case EXPR_FIELD:
    case EXPR_ELEMENT:
    case EXPR_EACH:
    case EXPR_SWIZZLE:
    case EXPR_DEREF:
    case EXPR_STORAGE:
    case EXPR_NO_DIFF: return load_place(m, emit_place(m, expr));
    default: mono_fail(m, "nothing says what type this should have");
    }
}

Value *emit(Mono *m, Expr *expr) {
    Loc outer = m->f.b.loc;
    guard_stack(m->c);
    if (expr->loc.line)
        m->f.b.loc = expr->loc;
    Value *value = emit_by_kind(m, expr);
    m->f.b.loc = outer;
    return value;
}

Value *emit_in(Mono *m, Term *reference, Expr *expr) {
    Term *outer = m->f.reference;
    m->f.reference = reference;
    if (++m->global_depth > MAX_REGION_DEPTH)
        mono_fail(m, "default values depend on each other deeper than the limit of %d", MAX_REGION_DEPTH);
    Value *value = emit(m, expr);
    m->global_depth--;
    m->f.reference = outer;
    return value;
}
