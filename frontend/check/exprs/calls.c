// Overload resolution.
#include "frontend/check/check.h"

typedef enum { WRONG_COUNT, WRONG_GENERICS, WRONG_ARGUMENT, NEEDS_OBJECT, FITS } Fit;

typedef struct {
    Member member;
    Fit fit;
    Cost cost;
    Expr *call;
    Inference inference;
    Expr *bad_argument;
    Term *wanted_type;
} Candidate;

const char *argument_types(Expr **arguments) {
    Text text = NULL;
    FOR_EACH (argument, arguments)
        text_printf(&text, "%s%s", argument_index ? ", " : "", term_name(argument->type));
    return text ? text : "";
}

const char *describe_signature(Checker *c, Decl *function, Term *reference) {
    Text text = NULL;
    text_printf(&text, "%s %s(", term_name(type_of(c, function, reference)), qualified_name(function));
    const char *separator = "";
    FOR_EACH (param, info(function)->function.params) {
        if (param == info(function)->function.this_var && !info(function)->derivative.derived_from)
            continue;
        const char *direction = !(param->modifiers & MOD_OUT) ? "" : param->modifiers & MOD_IN ? "inout " : "out ";
        text_printf(&text, "%s%s%s", separator, direction, term_name(type_of(c, param, reference)));
        separator = ", ";
    }
    text_append(&text, ")");
    return text;
}

// The derivative of a method takes the object as a pair; one that is called on a plain object gets a zero.
static Expr *object_for_derivative(Checker *c, Expr *object, Decl *param) {
    Builtin wanted = info(param)->type->builtin;
    if ((wanted != BUILTIN_PAIR && wanted != BUILTIN_POINTER_PAIR) || object->type->builtin == wanted)
        return object;
    Expr *pair = new_expr(EXPR_BUILD, object->loc, pair_of(c, object->type));
    pair->flags = EXPR_IS_SCRATCH;
    arrput(pair->arguments, object);
    return pair;
}

// The arguments, with the object first if there is to be one. Returns false if it is missing.
static bool gather_arguments(Checker *c, Expr *callee, Decl *function, Expr **given, Expr ***arguments) {
    if (has_this(function)) {
        Expr *object = callee->base && callee->base->type ? callee->base : NULL;
        bool is_given =
            !object && info(function)->derivative.derived_from && LEN(given) == LEN(info(function)->function.params);
        if (!object && !is_given && !(object = implicit_this(c, callee->loc)))
            return false;
        if (object)
            arrput(*arguments, info(function)->derivative.derived_from
                                   ? object_for_derivative(c, object, info(function)->function.this_var)
                                   : object);
    }
    FOR_EACH (argument, given)
        arrput(*arguments, argument);
    return true;
}

// Gives one argument for each parameter: NULL for a default, and a pack for a pack. Returns false if they do not fit.
static bool match_parameters(Inference *inference, Decl **params, Expr ***arguments) {
    Checker *c = inference->c;
    uint32_t packs = 0, count = LEN(*arguments), next = 0;
    FOR_EACH (param, params)
        packs += is_pack(info(param)->type);
    if (!packs && count == LEN(params))
        return true;
    Expr **matched = NULL;
    FOR_EACH (param, params) {
        if (!is_pack(info(param)->type)) {
            if (next == count && !param->init)
                return false;
            arrput(matched, next < count ? (*arguments)[next++] : NULL);
            continue;
        }
        Term *known = substitute_args(c, info(param)->type, inference->decl, inference->args), **types = NULL;
        uint32_t left = count - next, plain = LEN(params) - param_index - packs;
        uint32_t share = is_fixed_pack(known) ? MIN(known->count, left) : (left - MIN(plain, left)) / packs;
        if (!is_fixed_pack(known) && (left - MIN(plain, left)) % packs)
            return false;
        packs--;
        Expr *pack = new_expr(EXPR_BUILD, next < count ? (*arguments)[next]->loc : NO_LOC, NULL);
        for (; share; share--) {
            arrput(pack->arguments, (*arguments)[next++]);
            arrput(types, arrlast(pack->arguments)->type);
        }
        pack->type = term_pack(c, types, LEN(types));
        arrput(matched, LEN(types) == 1 && is_pack(types[0]) ? pack->arguments[0] : pack);
    }
    *arguments = matched;
    return next == count;
}

// The vector or matrix whose shape a call of an elementwise function takes, or NULL.
static Term *lifted_shape(Checker *c, Decl *function, Expr **arguments) {
    Term *shape = NULL;
    if (is_core(function) && has_annotation(primal_of(function), "__elementwise") &&
        !info(function)->derivative.derived_from)
        FOR_EACH (argument, arguments)
            if (argument && is_shaped(normalise(c, argument->type)) && (!shape || shape->args[1] == term_int(c, 1)))
                shape = normalise(c, argument->type);
    return shape;
}

static Expr *convert_argument(Checker *c, Expr *argument, Decl *param, Term *type, Cost *cost) {
    if (argument->kind == EXPR_BUILD && argument->type->kind == TERM_PACK && is_fixed_pack(type) &&
        argument->type != type) {
        if (type->count != LEN(argument->arguments))
            return NULL;
        Expr *pack = new_expr(EXPR_BUILD, argument->loc, type);
        FOR_EACH (member, argument->arguments) {
            arrput(pack->arguments, try_conversion(c, member, type->args[member_index], false, cost));
            if (!arrlast(pack->arguments))
                return NULL;
        }
        return pack;
    }
    Expr *converted = try_conversion(c, argument, type, false, cost);
    bool is_lossy = converted && converted != argument && converted->kind != EXPR_FIELD &&
                    converted->kind != EXPR_DEREF && !(converted->flags & EXPR_IS_REVERSIBLE);
    if (is_lossy && is_by_reference(param))
        *cost += COST_TRUNCATION;
    return converted;
}

static void infer_from_arguments(Inference *inference, Decl **params, Expr **arguments, bool by_lane) {
    FOR_EACH (argument, arguments) {
        Expr lane = {.kind = EXPR_BUILD, .type = argument ? lane_type(normalise(inference->c, argument->type)) : NULL};
        if (argument)
            infer_from_argument(inference, info(params[argument_index])->type, by_lane ? &lane : argument);
    }
}

static int64_t overload_rank(const Decl *function) {
    const Annotation *rank = find_annotation(primal_of((Decl *)function)->annotations, "OverloadRank");
    const Expr *number = rank && LEN(rank->arguments) ? rank->arguments[0] : NULL;
    if (number && number->kind == EXPR_UNARY)
        return -(int64_t)(uint32_t)number->arguments[0]->integer;
    return number ? (int64_t)number->integer : 0;
}

static Candidate try_candidate(Checker *c, Loc loc, Expr *callee, Member member, Expr **given) {
    Decl *function = member.decl;
    check_header(c, function);
    Candidate candidate = {member, NEEDS_OBJECT, .inference = begin_inference(c, function, member.owner)};
    Inference *inference = &candidate.inference;
    Decl **params = info(function)->function.params;
    Expr **arguments = NULL;
    if (!gather_arguments(c, callee, function, given, &arguments))
        return candidate;
    for (uint32_t i = 0; member.infers_owner && i < LEN(function->parent->generics); i++)
        inference->args[--inference->first_free] = NULL;
    candidate.fit = WRONG_GENERICS;
    if (!give_generic_arguments(inference, callee->arguments))
        return candidate;
    if (!match_parameters(inference, params, &arguments)) {
        candidate.fit = WRONG_COUNT;
        return candidate;
    }
    Term *shape = lifted_shape(c, function, arguments);
    if (inference->first_free < LEN(info(function)->generic.chain))
        infer_from_arguments(inference, params, arguments, shape);
    Term *reference = finish_inference(inference);
    if (!reference)
        return candidate;
    candidate.fit = WRONG_ARGUMENT;
    // A last resort of the core library, such as `max` of anything comparable, loses to a call on each lane.
    candidate.cost = shape ? COST_LIFT : is_core(function) && overload_rank(function) < 0 ? 2 * COST_LIFT : 0;
    FOR_EACH (argument, arguments) {
        Term *type = type_of(c, params[argument_index], reference);
        candidate.wanted_type = shape ? with_lane(c, shape, type) : type;
        candidate.bad_argument = argument;
        if (argument && !(arguments[argument_index] = convert_argument(c, argument, params[argument_index],
                                                                       candidate.wanted_type, &candidate.cost)))
            return candidate;
    }
    Term *result = type_of(c, function, reference);
    candidate.fit = FITS;
    candidate.call = new_expr(function->kind == DECL_SUBSCRIPT ? EXPR_STORAGE : EXPR_INVOKE, loc,
                              shape && !is_void(result) ? with_lane(c, shape, result) : result);
    candidate.call->term = reference;
    candidate.call->arguments = arguments;
    candidate.call->flags = shape ? EXPR_IS_LIFTED : 0;
    return candidate;
}

static uint32_t free_parameter_count(const Decl *function) {
    uint32_t count = LEN(function->generics);
    return count + (function->parent->kind == DECL_EXTENSION ? LEN(function->parent->generics) : 0);
}

// Whether `general` would take whatever `specific` is declared to take.
static bool accepts_parameters_of(Checker *c, Expr *callee, const Candidate *general, const Candidate *specific) {
    Decl *function = specific->member.decl;
    Expr **arguments = NULL;
    FOR_EACH (param, info(function)->function.params)
        if (param != info(function)->function.this_var)
            arrput(arguments, new_expr(EXPR_BUILD, NO_LOC, type_of(c, param, specific->member.owner)));
    Expr bare = {.kind = EXPR_OVERLOADS, .loc = callee->loc, .base = callee->base};
    Candidate attempt = try_candidate(c, NO_LOC, &bare, general->member, arguments);
    return attempt.fit == FITS && attempt.cost < COST_PROMOTION;
}

static int compare_numbers(int64_t a, int64_t b) { return (a > b) - (a < b); }
static uint32_t written_parameter_count(const Decl *function) {
    return LEN(info(function)->function.params) - has_this(function);
}

static bool takes_pack(const Decl *function) {
    return LEN(info(function)->function.params) && is_pack(info(arrlast(info(function)->function.params))->type);
}

static bool are_in_extensions(const Decl *f, const Decl *g) {
    return f->parent->kind == DECL_EXTENSION && g->parent->kind == DECL_EXTENSION && f->parent != g->parent;
}

// The extension that applies to fewer types is the better.
static int compare_extensions(Checker *c, Decl *f, Decl *g) {
    if (!are_in_extensions(f, g))
        return 0;
    return extends_all_of(c, f->parent, g->parent) - extends_all_of(c, g->parent, f->parent);
}

// Neither the order of one module's extensions nor that of a type's interfaces decides between their members.
static bool are_in_peer_extensions(const Decl *f, const Decl *g) {
    if (!are_in_extensions(f, g) || info(f)->unit != info(g)->unit || is_core(f))
        return false;
    Term *a = info(f->parent)->type, *b = info(g->parent)->type;
    return a->kind == b->kind && (a->kind == TERM_PARAM || a->decl == b->decl);
}

static uint32_t namespace_depth(const Decl *decl) {
    return decl->parent && decl->parent->kind == DECL_NAMESPACE ? 1 + namespace_depth(decl->parent) : 0;
}

static bool is_defined(const Decl *function) { return primal_of((Decl *)function)->body != NULL; }

// Negative if `a` is the better, 0 if neither is.
static int compare(Checker *c, Expr *callee, const Candidate *a, const Candidate *b) {
    Decl *f = a->member.decl, *g = b->member.decl;
    int order = compare_numbers(a->cost, b->cost);
    order = order ? order : compare_numbers(is_requirement(primal_of(f)), is_requirement(primal_of(g)));
    order = order ? order : compare_numbers(!(f->modifiers & MOD_OVERRIDE), !(g->modifiers & MOD_OVERRIDE));
    order = order ? order : compare_numbers(is_core(f), is_core(g));
    order = order ? order : compare_numbers(LEN(f->generics) > 0, LEN(g->generics) > 0);
    order = order ? order : compare_numbers(written_parameter_count(f), written_parameter_count(g));
    order = order || is_core(f) ? order : compare_numbers(LEN(f->generics), LEN(g->generics));
    order = order ? order : compare_numbers(takes_pack(f), takes_pack(g));
    order = order ? order : accepts_parameters_of(c, callee, a, b) - accepts_parameters_of(c, callee, b, a);
    order = order ? order : compare_extensions(c, f, g);
    order = order ? order : compare_numbers(free_parameter_count(f), free_parameter_count(g));
    order = order ? order : compare_numbers(overload_rank(g), overload_rank(f));
    order = order || are_in_peer_extensions(f, g) ? order : compare_numbers(a->member.rank, b->member.rank);
    order = order ? order : compare_numbers(namespace_depth(f), namespace_depth(g));
    order = order ? order : compare_numbers(!is_defined(f), !is_defined(g));
    return order ? order : compare_numbers(LEN(g->constraints), LEN(f->constraints));
}

// Reverse mode would need the call's derivative both before and after the sweep.
static void check_kinds_of_outputs(Checker *c, Loc loc, Decl *function) {
    if (!is_core(function) && has_derivative(function) && has_output_of_kind(c, function, DIFF_POINTER) &&
        has_output_of_kind(c, function, DIFF_VALUE)) {
        check_error(c, loc, "'%s' gives both differentiable values and differentiable pointers", function->name);
        check_note(c, NO_LOC, "split it in two");
    }
}

static void check_chosen(Checker *c, Expr *callee, Expr *call) {
    Decl *function = call->term->decl;
    FOR_EACH (param, info(function)->function.params) {
        Expr *argument = call->arguments[param_index];
        if (!is_by_reference(param) || !argument || (argument->flags & EXPR_IS_SCRATCH))
            continue;
        bool is_object = param == info(function)->function.this_var;
        if ((param->modifiers & MOD_REF) && (is_object || (param->modifiers & MOD_CONSTREF))) { // a temporary will do
            bool saved = begin_attempt(c);
            require_lvalue(c, argument, "");
            end_attempt(c, saved);
        } else if (argument->kind == EXPR_BUILD && argument->type->kind == TERM_PACK) {
            FOR_EACH (member, argument->arguments)
                require_lvalue(c, member, "pass this for output");
        } else {
            require_lvalue(c, argument,
                           is_object ? format("call the mutating method '%s' on this", function->name)
                                     : format("pass this as the %s parameter '%s'",
                                              param->modifiers & MOD_IN ? "inout" : "out", param->name));
        }
    }
    if (c->scope.function && info(c->scope.function)->derivative.modes && !(call->flags & EXPR_IS_UNDIFFERENTIATED))
        check_kinds_of_outputs(c, call->loc, function);
    if (!has_this(function) && callee->base) // an interface value tells which type's static function is meant
        call->base = callee->base->type ? callee->base : callee->base->base;
    call->launch = callee->launch;
    for (Decl *derived = function; info(derived)->derivative.derived_from;
         derived = info(derived)->derivative.derived_from)
        check_derivable(c, call->loc, derived);
}

static Expr *explain_failure(Checker *c, Loc loc, Expr **arguments, Candidate *candidates) {
    Candidate *nearest = &candidates[0];
    uint32_t as_near = 0;
    FOR_EACH (candidate, candidates)
        if (candidate.fit > nearest->fit)
            nearest = &candidates[candidate_index];
    FOR_EACH (candidate, candidates)
        as_near += candidate.fit == nearest->fit;
    Decl *function = nearest->member.decl;
    const char *name =
        function->kind == DECL_CONSTRUCTOR ? term_name(type_of(c, function, nearest->member.owner)) : function->name;
    if (nearest->fit == NEEDS_OBJECT)
        return error_expr(c, loc, "'%s' is not static, so it needs an object", qualified_name(function));
    if (as_near > 1 || (nearest->fit == WRONG_COUNT && LEN(candidates) > 1))
        check_error(c, loc, "no overload of '%s' takes (%s)", name, argument_types(arguments));
    else if (nearest->fit == WRONG_ARGUMENT)
        check_error(c, nearest->bad_argument->loc.line ? nearest->bad_argument->loc : loc,
                    "'%s' expects '%s' here, but this is '%s'", name, term_name(nearest->wanted_type),
                    term_name(nearest->bad_argument->type));
    else if (nearest->fit == WRONG_GENERICS)
        check_error(c, loc, "cannot call '%s' with (%s): %s", name, argument_types(arguments),
                    inference_problem(&nearest->inference));
    else
        check_error(c, loc, "'%s' does not take %u arguments", name, LEN(arguments));
    for (uint32_t i = 0; i < MIN(LEN(candidates), FEW_OVERLOADS) && !c->scope.quiet; i++)
        check_note(c, candidates[i].member.decl->loc, "there is '%s'",
                   describe_signature(c, candidates[i].member.decl, candidates[i].member.owner));
    return failed_expr(c, loc);
}

static Expr *resolve(Checker *c, Loc loc, Expr *callee, Expr **arguments, Cost *cost) {
    Candidate *candidates = NULL, *best = NULL, *rival = NULL;
    Term **types = LEN(callee->members) > FEW_OVERLOADS ? types_of(arguments) : NULL;
    FOR_EACH (member, callee->members)
        if (member_index < FEW_OVERLOADS || is_core(member.decl) || may_take(c, member.decl, types))
            arrput(candidates, try_candidate(c, loc, callee, member, arguments));
    arrfree(types);
    for (uint32_t i = 0; i < LEN(candidates); i++) {
        Candidate *candidate = &candidates[i];
        if (candidate->fit != FITS || (best && best->call->term == candidate->call->term))
            continue;
        int order = best ? compare(c, callee, candidate, best) : -1;
        if (order == 0 && is_defined(best->member.decl) && !is_core(best->member.decl))
            rival = candidate;
        if (order < 0) {
            best = candidate;
            rival = NULL;
        }
    }
    if (!best) {
        Expr *failure = cost ? NULL : explain_failure(c, loc, arguments, candidates);
        arrfree(candidates);
        return failure;
    }
    if (rival) {
        check_error(c, loc, "the call of '%s' with (%s) is ambiguous", best->member.decl->name,
                    argument_types(arguments));
        check_note(c, best->member.decl->loc, "it may mean this");
        check_note(c, rival->member.decl->loc, "or this");
    }
    if (cost)
        *cost += best->cost;
    Expr *call = best->call;
    if (is_error(call->term))
        return failed_expr(c, loc);
    check_chosen(c, callee, call);
    arrfree(candidates);
    return call;
}

Expr *try_call(Checker *c, Loc loc, Expr *callee, Expr **arguments, Cost *cost) {
    return resolve(c, loc, callee, arguments, cost);
}

// `Generic(arguments)`: its constructors, or else its fields, tell its arguments.
static Expr *construct_generic(Checker *c, Loc loc, Expr *generic, Expr **arguments) {
    Member type = generic->members[0], *constructors = NULL;
    FOR_EACH (member, type.decl->members)
        if (member->kind == DECL_CONSTRUCTOR)
            arrput(constructors, ((Member){member, type.owner, .infers_owner = true}));
    Cost cost = 0;
    Expr *call = LEN(constructors) ? try_call(c, loc, overloads_expr(loc, NULL, constructors), arguments, &cost) : NULL;
    if (call)
        return call;
    Inference inference = begin_inference(c, type.decl, type.owner);
    Decl **fields = type.decl->kind == DECL_STRUCT ? fields_of(c, type.decl) : NULL;
    for (uint32_t i = 0; i < MIN(LEN(fields), LEN(arguments)); i++)
        infer_from_argument(&inference, type_of(c, fields[i], NULL), arguments[i]);
    Term *inferred = LEN(fields) ? finish_inference(&inference) : NULL;
    return construct(c, loc, inferred ? inferred : require_type(c, generic), arguments);
}

Expr *call_expr(Checker *c, Loc loc, Expr *callee, Expr **arguments) {
    FOR_EACH (argument, arguments)
        if (has_failed(argument))
            return argument;
    if (has_failed(callee))
        return callee;
    if (callee->kind == EXPR_TYPE) {
        Expr *value = construct(c, loc, callee->term, arguments);
        if (value->kind == EXPR_INVOKE && !value->base)
            value->base = callee->base;
        return value;
    }
    if (callee->kind == EXPR_OVERLOADS) {
        DeclKind kind = callee->members[0].decl->kind;
        return is_callable(callee->members[0].decl) || kind == DECL_SUBSCRIPT
                   ? resolve(c, loc, callee, arguments, NULL)
                   : construct_generic(c, loc, callee, arguments);
    }
    callee = require_value(c, callee);
    Member *operators = lookup_member(c, callee->type, intern("operator()"));
    if (LEN(operators))
        return resolve(c, loc, overloads_expr(loc, callee, operators), arguments, NULL);
    return has_failed(callee) ? callee
                              : error_expr(c, loc, "a value of type '%s' cannot be called", term_name(callee->type));
}
