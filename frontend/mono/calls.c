// Calls. What is passed for output goes by pointer, through a copy if it has no address or might alias another.
#include "frontend/mono/mono.h"

Lvalue *argument_value(Mono *m, Expr *argument, Decl *param, Term *reference) {
    if (!argument) {
        check_body(m->c, param);
        stop_if_errors();
    }
    return value_place(type_of(m->c, param, reference),
                       argument ? emit(m, argument) : emit_in(m, reference, info(param)->init));
}

// A pack passed for output is several places, which come back one by one.
static Lvalue *pack_place(Mono *m, Expr *pack) {
    Lvalue *place = value_place(concrete(m, pack->type), NULL);
    place->kind = PLACE_PACK;
    FOR_EACH (member, pack->arguments)
        arrput(place->arguments, emit_place(m, member));
    return place;
}

Lvalue **argument_places(Mono *m, Expr *call, Term *reference) {
    Lvalue **places = NULL;
    FOR_EACH (argument, call->arguments) {
        Decl *param = info(reference->decl)->function.params[argument_index];
        bool by_reference = argument && is_by_reference(param);
        Lvalue *place = !by_reference ? argument_value(m, argument, param, reference)
                        : argument->kind == EXPR_BUILD && argument->type->kind == TERM_PACK ? pack_place(m, argument)
                                                                                            : emit_place(m, argument);
        if (argument)
            place->type = by_reference ? place->type : concrete(m, argument->type);
        arrput(places, place);
    }
    return places;
}

bool is_intrinsic(const Decl *function) {
    return is_core(function) && !function->body &&
           (has_annotation(function, "__op") || has_annotation(function, "__builtin"));
}

// Memory outside the function is passed as it is, unless a derivative must come back with it.
static uint64_t address_spaces(Mono *m, Term *reference, Lvalue **arguments, bool is_differentiated) {
    Decl *function = reference->decl;
    uint64_t spaces = 0;
    if (LEN(info(function)->derivative.rules) || info(function)->derivative.derived_from ||
        needs_dispatch(m, reference))
        return 0;
    FOR_EACH (param, info(function)->function.params) {
        Lvalue *place = arguments[param_index];
        if (!is_by_reference(param) || place->kind != PLACE_POINTER || param_index >= MAX_SPECIALISED_PARAMS)
            continue;
        if (place->value->type->element != lower_member(m, place->type))
            continue;
        bool is_kept = is_differentiated && !(param->modifiers & (MOD_NO_DIFF | MOD_REF)) &&
                       type_diff_kind(place->value->type->element);
        if (!is_kept)
            spaces |= (uint64_t)place->value->type->space << (param_index * SPACE_BITS);
    }
    return spaces;
}

static bool holds_special_pointer(Mono *m, const Lvalue *place) {
    return place->kind == PLACE_VALUE && place->value && is_special_pointer(m, place->type, place->value);
}

static Term *special_pointer_fact(Mono *m, Type *type) {
    FOR_EACH (known, m->special_pointers)
        if (known == type)
            return term_int(m->c, known_index);
    arrput(m->special_pointers, type);
    return term_int(m->c, LEN(m->special_pointers) - 1);
}

// The IR lets no two local pointers of a call refer to one variable, and the address of one cannot go through a copy.
static void refuse_aliased_address(Mono *m, Lvalue **arguments) {
    FOR_EACH (place, arguments) {
        if (!holds_special_pointer(m, place) || !is_local_pointer(place->value))
            continue;
        FOR_EACH (other, arguments)
            if (other != place && other->value && is_local_pointer(other->value) &&
                pointer_root(other->value) == pointer_root(place->value))
                mono_fail(m, "a call that is given the address of a variable cannot also be given the variable, or "
                             "another address in it");
    }
}

// A callee is written again for each String and each kind of address that it is given, and each type that its interface
// parameters are known to hold, which are then passed bare. Returns what is known, as Instance has it.
static Term *unwrap_known(Mono *m, Term *reference, Lvalue ***arguments) {
    Decl *function = reference->decl;
    bool has_any = false;
    FOR_EACH (place, *arguments)
        has_any |=
            is_interface(place->type) || place->type->builtin == BUILTIN_STRING || holds_special_pointer(m, place);
    if (!has_any || LEN(info(function)->derivative.rules) || info(function)->derivative.derived_from ||
        needs_dispatch(m, reference))
        return NULL;
    Term **known = NULL;
    Lvalue **bare = NULL;
    has_any = false;
    FOR_EACH (place, *arguments) {
        Value *value = place->kind == PLACE_VALUE && !is_by_reference(info(function)->function.params[place_index])
                           ? place->value
                           : NULL;
        Term *fact = NULL;
        if (is_interface(place->type) && known_tag(value) >= 0) {
            fact = place->type->as_union->arms[known_tag(value)];
            place = value_place(fact, value->operands[2]);
        } else if (value && place->type->builtin == BUILTIN_STRING && is_constant(value)) {
            fact = term_int(m->c, (int64_t)value->bits);
        } else if (value && holds_special_pointer(m, place)) {
            fact = special_pointer_fact(m, value->type);
        }
        has_any |= fact != NULL;
        arrput(known, fact ? fact : scalar_type(m->c, TYPE_VOID));
        arrput(bare, place);
    }
    *arguments = bare;
    return has_any ? term_pack(m->c, known, LEN(known)) : NULL;
}

static bool can_pass_directly(Lvalue *place, Value *param, Value **earlier) {
    if (place->kind != PLACE_POINTER || place->value->type != param->type)
        return false;
    if (param->type->space != SPACE_LOCAL)
        return true;
    FOR_EACH (other, earlier)
        if (type_is_local_pointer(other->type) && pointer_root(other) == pointer_root(place->value))
            return false;
    return place->writes == KEPT || (place->writes == DROPPED && !(param->flags & VALUE_DIFF));
}

static void check_for_error(Mono *m, Lvalue *error, const Expr *site) {
    Value *outcome = load_place(m, error), *failed = build_if(builder(m), build_extract(builder(m), outcome, 1));
    Builder outer = enter_region(m, failed, 0);
    emit_throw(m, site ? site->handler : NULL, build_extract(builder(m), outcome, 0));
    end_then(m, failed, outer);
}

// Whether what is passed for output loses its derivative, even where the callee leaves it alone.
static bool is_dropped_in_call(Mono *m, const Function *callee, const Value *param, const Decl *decl) {
    if (!m->f.is_differentiable || !is_local_pointer(param) || !type_diff_kind(param->type->element) ||
        (param->flags & VALUE_OUT) || (decl && declared_keeping(decl) == DETACHED))
        return false;
    bool is_plain = !(callee->flags & (FUNCTION_FWD | FUNCTION_BWD)) && !has_custom_rule(callee);
    return is_plain ? m->c->options->allow_lost_derivatives : !(param->flags & VALUE_DIFF);
}

static void detach_outputs(Mono *m, Decl **params, Value **operands) {
    FOR_EACH (param, params) {
        Value *operand = operands[param_index];
        bool is_written = is_by_reference(param) && !(param->modifiers & MOD_CONSTREF);
        if (is_written && is_local_pointer(operand) && declared_keeping(param) == DETACHED)
            build_store(builder(m), operand, kept_as(m, DETACHED, build_load(builder(m), operand)));
    }
}

static Value *call_function(Mono *m, Function *callee, Decl **params, Lvalue **arguments, Value **operands,
                            bool no_diff) {
    refuse_aliased_address(m, arguments);
    Lvalue **copies = NEW_ARRAY(Lvalue *, LEN(arguments));
    FOR_EACH (place, arguments) {
        Value *param = function_params(callee)[LEN(operands)], *operand;
        if (place_index < LEN(params) && !is_by_reference(params[place_index])) {
            operand = load_place(m, place);
            operand = operand ? operand : constant_zero(param->type);
        } else if (can_pass_directly(place, param, operands)) {
            operand = place->value;
            if (!no_diff &&
                is_dropped_in_call(m, callee, param, place_index < LEN(params) ? params[place_index] : NULL))
                build_store(builder(m), operand, kept_as(m, DROPPED, load_place(m, place)));
        } else {
            Value *initial = param->flags & VALUE_OUT ? NULL : load_place(m, place);
            operand = (copies[place_index] = temporary_place(m, place->type, initial, NULL))->value;
        }
        if (operand->type != param->type && holds_special_pointer(m, place))
            fail_escaping_address(m);
        if (operand->type != param->type)
            mono_fail(m, "'%s' expects %s here, but this is %s", callee->name, type_name(param->type),
                      type_name(operand->type));
        arrput(operands, operand);
    }
    Value *call = build_call(builder(m), callee, operands);
    if (no_diff)
        call->flags |= VALUE_NO_DIFF;
    else if (arguments)
        detach_outputs(m, params, operands + LEN(operands) - LEN(arguments));
    FOR_EACH (place, arguments)
        if (copies[place_index])
            store_place(m, place, load_place(m, copies[place_index]));
    arrfree(operands);
    return callee->result->kind == TYPE_VOID ? NULL : call;
}

static Value *tag_for(Mono *m, Term *reference, const Expr *site) {
    if (!site || !site->base)
        mono_fail(m, "'%s' is static, and no value says which type's is meant",
                  qualified_name(primal_of(reference->decl)));
    return build_extract(builder(m), emit(m, site->base), 0);
}

// Writes a body, which returns only at its end, into the caller. Its parameters are then the places themselves.
static Lvalue *emit_in_place(Mono *m, Term *reference, Lvalue **arguments) {
    Decl *decl = reference->decl;
    check_body(m->c, decl);
    Stmt **statements = info(decl)->function.body->statements;
    Lvalue **shadowed = NULL;
    FOR_EACH (param, info(decl)->function.params) {
        arrput(shadowed, info(param)->variable.place);
        Lvalue *place = arguments[param_index];
        info(param)->variable.place = info(param)->variable.is_assigned && !is_by_reference(param)
                                          ? temporary_place(m, place->type, load_place(m, place), param->name)
                                          : place;
    }
    Frame outer = m->f;
    m->f.reference = reference;
    m->f.instance = NULL;
    bool returns = arrlast(statements)->kind == STMT_RETURN;
    for (uint32_t i = 0; i + returns < LEN(statements); i++)
        emit_statement(m, statements[i]);
    Lvalue *place = returns ? emit_place(m, arrlast(statements)->expr) : value_place(info(decl)->type, NULL);
    m->f.reference = outer.reference;
    m->f.instance = outer.instance;
    FOR_EACH (param, info(decl)->function.params)
        info(param)->variable.place = shadowed[param_index];
    return place;
}

// [TreatAsDifferentiable] on a plain function, or on the requirement that it is called for, means `no_diff`.
static bool is_treated_as_constant(Mono *m, Decl *function) {
    if (info(function)->derivative.modes || LEN(info(function)->derivative.rules))
        return false;
    const Term *model = m->f.instance ? info(m->f.instance->reference->decl)->function.stands_for : NULL;
    bool is_witness = model && is_requirement(model->decl);
    if (is_witness && has_annotation(enclosing_type_body(model->decl), "TreatAsDifferentiable"))
        return true;
    return info(function)->derivative.is_treated_as_differentiable;
}

Value *emit_call(Mono *m, Term *reference, Lvalue **arguments, const Expr *site) {
    Decl *decl = reference->decl;
    check_header(m->c, decl);
    uint32_t flags = site && (site->flags & EXPR_IS_DIRECT) ? INSTANCE_DIRECT : 0;
    if (is_intrinsic(decl) && !LEN(info(decl)->derivative.rules) && (flags || !is_requirement(decl)))
        return emit_intrinsic(m, reference, arguments, lower_type(m, type_of(m->c, decl, reference)));
    if (is_core(decl) && LEN(arguments) && is_texel(arguments[0]) &&
        (info(decl)->function.params[0]->modifiers & MOD_REF))
        return load_place(m, emit_in_place(m, reference, arguments));
    Value *result = NULL;
    if (!flags && dispatch_at_once(m, reference, arguments, site, &result))
        return result;
    if (!decl->body && LEN(info(decl)->derivative.rules) && !is_core(decl) && !m->f.is_differentiable &&
        linked_definition(m->c, decl) == decl)
        fail_undefined(m, decl, m->f.b.loc);
    bool no_diff = (site && (site->flags & EXPR_IS_UNDIFFERENTIATED)) || is_treated_as_constant(m, decl);
    uint64_t spaces =
        address_spaces(m, reference, arguments, m->f.is_differentiable && !no_diff && has_derivative(decl));
    Value **operands = NULL;
    if (!flags && needs_tag(m, reference))
        arrput(operands, tag_for(m, reference, site));
    Function *callee =
        site && site->launch
            ? entry_point(m, reference)
            : specialised_instance(m, reference, spaces, flags, unwrap_known(m, reference, &arguments))->function;
    if (site && site->launch)
        emit(m, site->launch);
    if (!info(decl)->function.thrown)
        return call_function(m, callee, info(decl)->function.params, arguments, operands, no_diff);
    Term *outcome =
        builtin_type(m->c, BUILTIN_OPTIONAL, substitute(m->c, info(decl)->function.thrown, reference), NULL, NULL);
    arrput(arguments, temporary_place(m, outcome, constant_zero(lower_type(m, outcome)), NULL));
    result = call_function(m, callee, info(decl)->function.params, arguments, operands, no_diff);
    check_for_error(m, arrlast(arguments), site);
    return result;
}

static Term *member_of_shape(Checker *c, Term *shape) {
    return shape->builtin == BUILTIN_MATRIX ? builtin_type(c, BUILTIN_VECTOR, shape->args[0], shape->args[2], NULL)
                                            : shape->args[0];
}

// Calls a scalar function on each row, then on each lane; an op takes whole rows.
static Value *emit_lifted(Mono *m, Term *reference, Lvalue **arguments, const Expr *site) {
    Term *shape = NULL;
    FOR_EACH (place, arguments)
        if (is_shaped(place->type))
            shape = place->type;
    if (!shape)
        return emit_call(m, reference, arguments, site);
    Term *result = type_of(m->c, reference->decl, reference);
    Type *lowered = lower_type(m, is_void(result) ? result : with_lane(m->c, shape, result));
    const Annotation *op = find_annotation(reference->decl->annotations, "__op");
    if (op && shape->builtin == BUILTIN_VECTOR && !LEN(info(reference->decl)->derivative.rules))
        return emit_intrinsic(m, reference, arguments, lowered);
    Value **members = NULL;
    for (uint32_t i = 0; i < shape->args[1]->bits; i++) {
        Lvalue **lanes = NULL;
        FOR_EACH (place, arguments)
            arrput(lanes, is_shaped(place->type)
                              ? member_place(m, place, constant_index(i), member_of_shape(m->c, place->type))
                              : place);
        arrput(members, emit_lifted(m, reference, lanes, site));
    }
    return is_void(result) ? NULL : gather(m, lowered, members);
}

Value *emit_invoke(Mono *m, Expr *call) {
    Term *reference = concrete(m, call->term);
    if (is_error(reference))
        mono_fail(m, "the generic arguments of '%s' are not valid here", call->term->decl->name);
    Lvalue **arguments = argument_places(m, call, reference);
    require_one_type(m, reference, call, arguments);
    return (call->flags & EXPR_IS_LIFTED ? emit_lifted : emit_call)(m, reference, arguments, call);
}

// The IR cannot return a local address, so the body of a `ref` accessor is written where it is used.
Lvalue *emit_reference(Mono *m, Term *reference, Lvalue **arguments) {
    Decl *decl = reference->decl;
    Term *type = type_of(m->c, decl, reference);
    if (is_intrinsic(decl)) {
        Value *buffer = load_place(m, arguments[0]);
        return pointer_place(type, emit_intrinsic(m, reference,
                                                  (arguments[0] = value_place(arguments[0]->type, buffer), arguments),
                                                  type_pointer(buffer->type->space, lower_stored(m, type))));
    }
    check_body(m->c, decl);
    stop_if_errors();
    Stmt **statements = info(decl)->function.body ? info(decl)->function.body->statements : NULL;
    if (!LEN(statements) || arrlast(statements)->kind != STMT_RETURN || !arrlast(statements)->expr ||
        ++m->global_depth > MAX_REGION_DEPTH)
        mono_fail(m, "a 'ref' accessor must end with its only 'return', and may not use itself");
    Lvalue *place = emit_in_place(m, reference, arguments);
    m->global_depth--;
    return place;
}
