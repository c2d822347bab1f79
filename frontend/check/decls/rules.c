// Custom derivatives and primal substitutes. A rule fits if it can be called with the derived signature.
#include "frontend/check/check.h"

static const char rule_names[RULE_KIND_COUNT][2][24] = {{"ForwardDerivative", "ForwardDerivativeOf"},
                                                        {"BackwardDerivative", "BackwardDerivativeOf"},
                                                        {"PrimalSubstitute", "PrimalSubstituteOf"}};

void attach_own_rules(Decl *function) {
    for (RuleKind kind = 0; kind < RULE_KIND_COUNT && LEN(function->annotations); kind++) {
        const Annotation *annotation = find_annotation(function->annotations, rule_names[kind][0]);
        if (annotation && LEN(annotation->arguments))
            arrput(info(function)->derivative.rules, ((Rule){kind, annotation->loc, .name = annotation->arguments[0]}));
    }
}

bool is_rule(const Decl *function) {
    for (RuleKind kind = 0; kind < RULE_KIND_COUNT; kind++)
        if (has_annotation(function, rule_names[kind][1]))
            return true;
    return false;
}

// The functions that an annotation on `function` names.
static Expr *named_functions(Checker *c, Decl *function, Expr *name) {
    Scope saved = enter_scope(c, function);
    Expr *named = check_any(c, name);
    if (named->kind == EXPR_TYPE)
        named = overloads_expr(named->loc, NULL, lookup_member(c, named->term, intern("__init")));
    if (!has_failed(named) &&
        (named->kind != EXPR_OVERLOADS || !LEN(named->members) || !is_callable(named->members[0].decl)))
        named = error_expr(c, name->loc, "expected a function");
    leave_scope(c, saved);
    return named;
}

// The candidates for a rule, as they are for one instance of the function.
static Expr *rule_candidates(Checker *c, Term *function, Rule *rule) {
    Member *members = NULL;
    if (rule->function) {
        Decl *owner = enclosing_type_body(function->decl);
        if (owner && is_type_body(rule->function->parent))
            FOR_EACH_OF (member, lookup_member(c, substitute(c, this_type(c, owner), function), rule->function->name))
                if (member.decl == rule->function)
                    arrput(members, member);
        if (!LEN(members))
            arrput(members, ((Member){.decl = rule->function}));
        return overloads_expr(NO_LOC, NULL, members);
    }
    rule->name = named_functions(c, function->decl, rule->name);
    FOR_EACH (member, rule->name->members) {
        member.owner = substitute(c, member.owner ? member.owner : self_term(c, member.decl->parent), function);
        arrput(members, member);
    }
    Expr *candidates = overloads_expr(NO_LOC, NULL, members);
    FOR_EACH (argument, rule->name->arguments)
        arrput(candidates->arguments,
               argument->kind == EXPR_TYPE
                   ? type_expr(NO_LOC, substitute(c, argument->term, function))
                   : term_expr(NO_LOC, substitute(c, require_integer(c, argument, "a generic argument"), function),
                               argument->type));
    return candidates;
}

// A rule takes each parameter, in the same direction, and truncates no seed.
static bool passes_exactly(Checker *c, Expr *call) {
    FOR_EACH (argument, call->arguments) {
        Decl *param = info(call->term->decl)->function.params[argument_index];
        if (!argument)
            return false;
        if (argument->kind == EXPR_CONVERT && diff_kind_of(c, argument->base->type) && !diff_kind_of(c, argument->type))
            return false;
        bool is_object = param == info(call->term->decl)->function.this_var;
        if (argument->kind == EXPR_VARIABLE && !is_object && !same_direction(argument->decl, param))
            return false;
    }
    return true;
}

typedef enum { THIS_AS_OBJECT, THIS_AS_ARGUMENT, THIS_LEFT_OUT, THIS_USE_COUNT } ThisUse;

static Expr *call_rule(Checker *c, Term *function, Decl *thunk, Expr *candidates, ThisUse use, Expr ***lets) {
    Expr *callee = overloads_expr(NO_LOC, NULL, NULL),
         **arguments = thunk_arguments(c, thunk, use == THIS_AS_ARGUMENT, lets);
    callee->arguments = candidates->arguments;
    FOR_EACH (member, candidates->members)
        if (is_instance_member(member.decl) == (use == THIS_AS_OBJECT))
            arrput(callee->members, member);
    if (!LEN(callee->members) || (use != THIS_LEFT_OUT && !has_this(thunk)))
        return NULL;
    // Only as an argument can `this` bring its derivative, and only a member may do without it.
    if (has_this(thunk) && use != THIS_AS_ARGUMENT &&
        (info(info(thunk)->function.this_var)->type != type_of(c, info(function->decl)->function.this_var, function) ||
         !is_type_body(callee->members[0].decl->parent)))
        return NULL;
    if (use == THIS_AS_OBJECT)
        callee->base = variable_expr(c, NO_LOC, info(thunk)->function.this_var);
    // The rule may repeat the function's own generic parameters, or all those around it, or infer them.
    const uint32_t counts[] = {LEN(function->decl->generics), function->count, 0};
    for (size_t i = LEN(callee->arguments) ? 2 : 0; i < COUNT_OF(counts); i++) {
        Cost cost = 0;
        bool saved = begin_attempt(c);
        Expr *call = try_call(c, NO_LOC, counts[i] ? with_generic_arguments(c, callee, function, counts[i]) : callee,
                              arguments, &cost);
        if (end_attempt(c, saved) && call && !has_failed(call) && passes_exactly(c, call))
            return call;
    }
    return NULL;
}

static Decl *rule_signature(Checker *c, Decl *function, RuleKind kind) {
    return kind == RULE_SUBSTITUTE ? function : derivative_signature(c, function, (Mode)kind);
}

// Leaves in the rule a function that fits but for its result.
static Decl *try_rule(Checker *c, Term *function, Rule *rule) {
    Expr *candidates = rule_candidates(c, function, rule), *call = NULL, **lets = NULL;
    Term *signature = term_decl(c, rule_signature(c, function->decl, rule->kind), function->args);
    Decl *thunk = begin_thunk(c, signature, function->is_open ? function->decl : c->core_module);
    Scope saved = enter_scope(c, thunk);
    c->scope.function = thunk;
    for (ThisUse use = 0; use < THIS_USE_COUNT && !call; use++)
        call = call_rule(c, function, thunk, candidates, use, &lets);
    if (call && !is_void(info(thunk)->type) && !types_agree(c, call->type, info(thunk)->type)) {
        rule->near_miss = call->term->decl;
        call = NULL;
    }
    if (call) {
        info(thunk)->function.implementation = call->term->decl;
        info(thunk)->derivative.modes = 1 << MODE_FWD | 1 << MODE_BWD;
        finish_thunk(c, thunk, close_lets(lets, call));
    }
    leave_scope(c, saved);
    return call ? thunk : NULL;
}

static bool is_for_instance(const Rule *rule, const Term *function) {
    for (uint32_t i = 0; rule->instance && i < function->count; i++)
        if (!rule->instance->args[i]->is_open && rule->instance->args[i] != function->args[i])
            return false;
    return true;
}

Decl *find_custom_rule(Checker *c, Term *function, RuleKind kind) {
    Rule *rules = info(function->decl)->derivative.rules;
    for (uint32_t i = LEN(rules); i--;) {
        Decl *thunk =
            rules[i].kind == kind && is_for_instance(&rules[i], function) ? try_rule(c, function, &rules[i]) : NULL;
        if (thunk)
            return thunk;
    }
    return NULL;
}

static void report_misfit(Checker *c, Decl *function, const Rule *rule) {
    check_error(c, rule->near_miss ? rule->near_miss->loc : rule->loc, "this is not a %s of '%s': %s",
                rule->kind == RULE_SUBSTITUTE ? "substitute"
                : rule->kind == RULE_FWD      ? "forward derivative"
                                              : "backward derivative",
                qualified_name(function), rule->near_miss ? "it returns another type" : "the signature does not fit");
    check_note(c, NO_LOC, "it must be callable as '%s'",
               describe_signature(c, rule_signature(c, function, rule->kind), NULL));
    if (rule->kind != RULE_SUBSTITUTE && has_this(function) && info(info(function)->function.this_var)->derivative.diff)
        check_note(c, NO_LOC,
                   "'this' has a derivative: take its pair first in a static rule, or mark '%s' [NoDiffThis]",
                   function->name);
}

static bool check_rule_placement(Checker *c, const Rule *rule, const Decl *function, const Decl *implementation) {
    if ((!is_requirement(function) || function->body) &&
        (!implementation || !is_requirement(implementation) || implementation->body))
        return true;
    check_error(c, rule->loc, "an interface's requirement can neither have nor be a custom derivative or a substitute");
    return false;
}

// One that names its function, with [ForwardDerivativeOf] or its kin.
static void check_attached_rule(Checker *c, const Rule *rule, const Decl *function) {
    const Annotation *own = find_annotation(function->annotations, rule_names[rule->kind][0]);
    if (own && info(function)->unit == info(rule->function)->unit) {
        check_error(c, rule->loc, "'%s' already has a [%s]", qualified_name(function), own->name);
        check_note(c, own->loc, "it is given here");
    }
    if (rule->kind == RULE_SUBSTITUTE && info(function)->derivative.modes && !has_derivative(rule->function)) {
        check_error(c, rule->loc, "the substitute '%s' must be differentiable", rule->function->name);
        check_note(c, NO_LOC, "mark it [Differentiable]");
    }
}

void check_rules(Checker *c, Decl *function) {
    for (uint32_t i = 0; i < LEN(info(function)->derivative.rules); i++) {
        Rule *rule = &info(function)->derivative.rules[i];
        if (rule->function)
            check_attached_rule(c, rule, function);
        if (rule->function || !check_rule_placement(c, rule, function, NULL))
            continue;
        Decl *thunk = try_rule(c, self_term(c, function), rule);
        if (thunk)
            check_rule_placement(c, rule, function, info(thunk)->function.implementation);
        else if (!has_failed(rule->name))
            report_misfit(c, function, rule);
    }
}

// The instance of a generic function that a rule for particular types is for: what its own parameters select.
static Term *instance_for_rule(Checker *c, Decl *rule, Expr *named, Member member, RuleKind kind) {
    Member *one = NULL;
    member.decl = rule_signature(c, member.decl, kind);
    arrput(one, member);
    Expr *callee = overloads_expr(NO_LOC, NULL, one), **lets = NULL;
    callee->arguments = named->arguments;
    Scope saved = enter_scope(c, rule);
    Cost cost = 0;
    begin_attempt(c);
    Expr *call = try_call(c, NO_LOC, callee, thunk_arguments(c, rule, false, &lets), &cost);
    leave_scope(c, saved);
    return call && !has_failed(call) ? call->term : NULL;
}

static bool attach_to(Checker *c, Decl *function, Expr *named, Member member, Rule *rule) {
    check_header(c, member.decl);
    Term *target = term_member(c, member.decl, member.owner);
    Term *instance = LEN(member.decl->generics) ? instance_for_rule(c, function, named, member, rule->kind) : NULL;
    if (!try_rule(c, target, rule) && (!instance || !try_rule(c, term_decl(c, member.decl, instance->args), rule)))
        return false;
    rule->instance = instance && LEN(named->arguments) ? instance : target;
    if (check_rule_placement(c, rule, member.decl, function))
        arrput(info(member.decl)->derivative.rules, *rule);
    return true;
}

void attach_as_rule(Checker *c, Decl *function) {
    for (RuleKind kind = 0; kind < RULE_KIND_COUNT; kind++) {
        const Annotation *annotation = find_annotation(function->annotations, rule_names[kind][1]);
        if (!annotation || !LEN(annotation->arguments))
            continue;
        check_header(c, function);
        Rule rule = {kind, annotation->loc, .function = function};
        Expr *named = named_functions(c, function, annotation->arguments[0]);
        bool attached = has_failed(named);
        FOR_EACH (member, named->members) {
            if (member.decl == function || !attach_to(c, function, named, member, &rule))
                continue;
            attached = true;
            if (member.decl->body || is_core(member.decl)) // a declaration's definition may follow
                break;
        }
        if (!attached)
            report_misfit(c, named->members[0].decl, &rule);
    }
}
