// Between Slang's derivative signatures, which use pairs, and the IR's (ir/derivative.h), in both directions:
// `fwd_diff(f)` and `bwd_diff(f)` call a request, and an adaptor calls the user's rule.
#include "frontend/mono/mono.h"

Value *zero_differential(Mono *m, Term *type) {
    Type *lowered = lower_type(m, type);
    return type_diff_kind(lowered) ? build_zero_differential(builder(m), lowered)
                                   : constant_zero(lower_type(m, differential_of(m->c, type)));
}

// Autodiff leaves a differential's tag and `hasValue` alone; the user expects those of the primal.
static Value *with_tags(Mono *m, Term *type, Value *primal, Value *differential) {
    Builder *b = builder(m);
    if (is_dynamic(type))
        return build_exact(b, OP_INSERT, differential->type, 3,
                           (Value *[]){differential, constant_index(0), build_extract(b, primal, 0)});
    if (type->builtin != BUILTIN_OPTIONAL)
        return differential;
    Value *inner = with_tags(m, type->args[0], build_extract(b, primal, 0), build_extract(b, differential, 0));
    return gather(m, differential->type, (Value *[]){inner, build_extract(b, primal, 1)});
}

// The pair of a pack is a pack of pairs.
static Value *make_pair(Mono *m, Term *type, Value *primal, Value *differential) {
    Value **members = NULL;
    differential = differential ? differential : zero_differential(m, type);
    for (uint32_t i = 0; type->kind == TERM_PACK && i < type->count; i++)
        arrput(members, make_pair(m, type->args[i], build_extract(builder(m), primal, i),
                                  build_extract(builder(m), differential, i)));
    if (type->kind != TERM_PACK) {
        arrput(members, primal);
        arrput(members, with_tags(m, type, primal, differential));
    }
    return gather(m, lower_type(m, pair_of(m->c, type)), members);
}

enum { PRIMAL, DIFFERENTIAL };

static Value *pair_part(Mono *m, Term *type, Value *pair, uint32_t part) {
    if (type->kind != TERM_PACK)
        return build_extract(builder(m), pair, part);
    Value **members = NULL;
    for (uint32_t i = 0; i < type->count; i++)
        arrput(members, pair_part(m, type->args[i], build_extract(builder(m), pair, i), part));
    return gather(m, lower_type(m, part == PRIMAL ? type : differential_of(m->c, type)), members);
}

Function *request_for(Instance *instance, Mode mode) {
    if (instance->requests[mode])
        return instance->requests[mode];
    Function *primal = instance->function;
    if (info(instance->reference->decl)->derivative.is_treated_as_differentiable &&
        !(primal->flags & (FUNCTION_FWD | FUNCTION_BWD)) && !primal->rules[mode]) {
        // Its derivative is that of a call that lets none through.
        Function *constant = module_add_function(primal->module, format("%s.constant", primal->name), primal->result);
        constant->flags = FUNCTION_FWD | FUNCTION_BWD | (primal->flags & FUNCTION_DIFF_RESULT);
        FOR_EACH (param, function_params(primal))
            block_add_param(constant->body, param->type, param->name)->flags = param->flags;
        Builder b = builder_at_end(constant->body, primal->loc);
        Value *call = build_call(&b, primal, function_params(constant));
        call->flags |= VALUE_NO_DIFF;
        build_return(&b, call);
        primal = constant;
    }
    return instance->requests[mode] = request_derivative(primal, mode);
}

// One parameter of the primal function, as each side passes it.
typedef struct {
    Term *type;
    Role role;
    bool is_output; // comes back through its place
    Lvalue *place;
    Value *primal, *differential; // the IR's arguments; the second may be NULL
    Value *initial;
} Crossing;

static Value *as_argument(Mono *m, Value *value, const Value *param) {
    if (!type_is_local_pointer(param->type))
        return value ? value : constant_zero(param->type);
    Value *var = build_var(builder(m), param->type->element, NULL);
    if (value)
        build_store(builder(m), var, value);
    return var;
}

static Value *from_argument(Mono *m, Value *argument) {
    return argument && type_is_local_pointer(argument->type) ? build_load(builder(m), argument) : argument;
}

static Crossing begin_crossing(Mono *m, Term *primal, Decl *param, Mode mode) {
    Role role = role_in_derivative(param, mode);
    bool is_output =
        mode == MODE_FWD ? is_by_reference(param) : role == ROLE_PAIR && info(param)->derivative.diff == DIFF_VALUE;
    return (Crossing){type_of(m->c, param, primal), role, is_output, .place = NULL};
}

static void pass_to_request(Mono *m, Crossing *x, Value *primal_param, Value **params, Value ***operands) {
    bool is_only_out = (primal_param->flags & VALUE_OUT) && x->role != ROLE_SEED;
    Value *given = x->place && !is_only_out ? load_place(m, x->place) : NULL,
          *differential = x->role == ROLE_SEED ? given : NULL;
    x->initial = x->role == ROLE_PLAIN           ? given
                 : given && x->role == ROLE_PAIR ? pair_part(m, x->type, given, PRIMAL)
                                                 : NULL;
    x->primal = as_argument(m, x->initial, params[LEN(*operands)]);
    arrput(*operands, x->primal);
    if (!(primal_param->flags & VALUE_DIFF))
        return;
    Value *param = params[LEN(*operands)];
    if (!differential && !(param->flags & VALUE_OUT))
        differential =
            given && x->role == ROLE_PAIR ? pair_part(m, x->type, given, DIFFERENTIAL) : zero_differential(m, x->type);
    x->differential = as_argument(m, differential, param);
    arrput(*operands, x->differential);
}

void emit_derivative_call(Mono *m, Instance *instance) {
    Decl *derived = instance->reference->decl, *decl = info(derived)->derivative.derived_from;
    Mode mode = info(derived)->derivative.mode;
    Term *reference = term_decl(m->c, decl, instance->reference->args), *result_type = type_of(m->c, decl, reference);
    m->f.b.loc = instance->origin;
    Instance *primal = instance_of(m, reference, 0, 0);
    Function *request = request_for(primal, mode);
    Lvalue **places = parameter_places(m, instance);
    Value **operands = NULL, **params = function_params(request);
    uint32_t has_tag = needs_tag(m, reference), next = 0;
    if (has_tag)
        arrput(operands, function_params(instance->function)[0]);
    Crossing *crossings = NULL;
    FOR_EACH (param, info(decl)->function.params) {
        Crossing x = begin_crossing(m, reference, param, mode);
        x.place = x.role == ROLE_ABSENT ? NULL : places[next++];
        pass_to_request(m, &x, function_params(primal->function)[has_tag + param_index], params, &operands);
        arrput(crossings, x);
    }
    Value *last = NULL; // the seed, or where the result's tangent goes
    if (LEN(operands) < LEN(params)) {
        Value *seed = mode == MODE_FWD     ? NULL
                      : next < LEN(places) ? load_place(m, places[next])
                                           : zero_differential(m, result_type);
        last = as_argument(m, seed, arrlast(params));
        arrput(operands, last);
    }
    Value *result = build_call(builder(m), request, operands);
    FOR_EACH (x, crossings) {
        Value *value = !x.is_output ? NULL : mode == MODE_FWD ? from_argument(m, x.primal) : x.initial;
        if (value)
            store_place(m, x.place,
                        x.role == ROLE_PAIR ? make_pair(m, x.type, value, from_argument(m, x.differential)) : value);
    }
    emit_return(m, mode == MODE_FWD && info(decl)->derivative.diff
                       ? make_pair(m, result_type, result, from_argument(m, last))
                       : result);
}

// ---- Rules ----

static Lvalue *pass_to_rule(Mono *m, Crossing *x) {
    bool is_given = x->differential && !(x->differential->flags & VALUE_OUT);
    Value *differential = is_given ? from_argument(m, x->differential) : NULL;
    if (x->role == ROLE_SEED)
        return value_place(differential_of(m->c, x->type), differential ? differential : zero_differential(m, x->type));
    Value *primal = x->primal->flags & VALUE_OUT ? constant_zero(carried_type(x->primal)) : from_argument(m, x->primal);
    Term *type = x->role == ROLE_PAIR ? pair_of(m->c, x->type) : x->type;
    Value *value = x->role == ROLE_PAIR ? make_pair(m, x->type, primal, differential) : primal;
    return x->is_output ? temporary_place(m, type, value, NULL) : value_place(type, value);
}

static void take_from_rule(Mono *m, const Crossing *x, Mode mode) {
    Value *value = x->is_output ? load_place(m, x->place) : NULL;
    if (value && mode == MODE_FWD)
        build_store(builder(m), x->primal, x->role == ROLE_PAIR ? pair_part(m, x->type, value, PRIMAL) : value);
    if (x->differential && type_is_local_pointer(x->differential->type) && (value || mode == MODE_BWD) &&
        type_diff_kind(carried_type(x->primal)) != (mode == MODE_BWD ? DIFF_POINTER : DIFF_NONE))
        build_store(builder(m), x->differential,
                    x->role == ROLE_PAIR ? pair_part(m, x->type, value, DIFFERENTIAL) : zero_differential(m, x->type));
}

void emit_rule_adaptor(Mono *m, Instance *instance) {
    Term *signature = info(instance->reference->decl)->function.stands_for;
    Decl *decl = info(signature->decl)->derivative.derived_from;
    Mode mode = info(signature->decl)->derivative.mode;
    Term *reference = term_decl(m->c, decl, signature->args), *result_type = type_of(m->c, decl, reference);
    Value **params = function_params(instance->function);
    Crossing *crossings = NULL;
    Lvalue **arguments = NULL;
    uint32_t next = 0;
    FOR_EACH (param, info(decl)->function.params) {
        Crossing x = begin_crossing(m, reference, param, mode);
        x.primal = params[next++];
        x.differential = function_params(instance->primal)[param_index]->flags & VALUE_DIFF ? params[next++] : NULL;
        if (x.role != ROLE_ABSENT)
            arrput(arguments, x.place = pass_to_rule(m, &x));
        arrput(crossings, x);
    }
    Value *last = next < LEN(params) ? params[next] : NULL;
    if (mode == MODE_BWD && info(decl)->derivative.diff == DIFF_VALUE)
        arrput(arguments,
               value_place(differential_of(m->c, result_type), last ? last : zero_differential(m, result_type)));
    Value *result = emit_call(m, instance->reference, arguments, NULL);
    FOR_EACH (x, crossings)
        take_from_rule(m, &x, mode);
    bool is_pair = mode == MODE_FWD && info(decl)->derivative.diff;
    if (mode == MODE_FWD && last)
        build_store(builder(m), last,
                    is_pair ? pair_part(m, result_type, result, DIFFERENTIAL) : zero_differential(m, result_type));
    build_return(builder(m), is_pair ? pair_part(m, result_type, result, PRIMAL) : result);
}

void attach_rules(Mono *m, Instance *instance) {
    Function *function = instance->function;
    for (RuleKind kind = 0; kind < RULE_KIND_COUNT && LEN(info(instance->reference->decl)->derivative.rules); kind++) {
        Decl *thunk = find_custom_rule(m->c, instance->reference, kind);
        stop_if_errors();
        if (!thunk)
            continue;
        Term *reference = self_term(m->c, thunk);
        Function *rule = instance_of(m, reference, 0, 0)->function;
        check_header(m->c, info(thunk)->function.implementation);
        // A higher derivative must not quietly be zero.
        if (!has_derivative(info(thunk)->function.implementation)) {
            rule->flags = (rule->flags & ~(uint32_t)(FUNCTION_FWD | FUNCTION_BWD)) | FUNCTION_NO_DERIVATIVE;
            set_attribute_text(&rule->attributes, ATTR_NAME, qualified_name(info(thunk)->function.implementation));
        }
        if (kind == RULE_SUBSTITUTE) {
            function->substitute = rule;
            continue;
        }
        // A pointer's differential flows forward in both modes, so reverse mode must use the rule, not the body.
        if (kind == RULE_FWD && has_output_of_kind(m->c, instance->reference->decl, DIFF_POINTER))
            function->flags &= ~(uint32_t)FUNCTION_BWD;
        bool is_new;
        Instance *adaptor = find_instance(reference, 0, INSTANCE_RULE, &is_new);
        adaptor->primal = function;
        adaptor->origin = instance->origin;
        adaptor->function = function->rules[kind] =
            declare_derivative(function, (Mode)kind, format("%s.custom_%s", function->name, mode_name((Mode)kind)));
        adaptor->function->flags |= FUNCTION_INLINE;
        arrput(m->pending, adaptor);
    }
}
