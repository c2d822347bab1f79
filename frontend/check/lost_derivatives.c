// Finds where a differentiable function would drop a derivative without the user saying so: by storing it where
// no derivative is kept, or by passing it through a call that has none on the way to a differentiable output.
// What slangc refuses is an error. What it lets pass gets a warning, so that such programs still compile.
#include "frontend/check/check.h"

// A derivative that a rule has loaded from memory may be stored away with a warning, but not lost in a call.
typedef enum { HARMLESS, WARNING, LOADED, ERROR } Severity;

typedef struct Flow {
    Severity carries; // what it would be to drop this value's derivative
    Severity lost;    // and for this value to reach an output
    Expr *lost_at;    // a call that it depends on, and that dropped a derivative
} Flow;

typedef struct {
    Decl *key;
    Flow flow;
    Flow arms[2]; // while a branch is merged
} Tracked;

typedef struct {
    uint32_t variable;
    Flow before, after;
} Change;

typedef struct {
    Expr *binder;
    Severity carries;
} Bound;

typedef struct {
    Checker *c;
    Decl *function;
    bool needs_reverse;
    bool calls_source;
    Tracked *variables;
    Change *path;    // the assignments on the way here
    Change *history; // those on any way
    Bound *bounds;
    uint32_t loop_depth, choice_depth;
    uint32_t weight; // of all that one pass over a loop assigns, which grows until it is stable
} Analysis;

// Deeper loops are covered by the repetition of the one around them, since assignments there only add.
enum { REPEATED_LOOP_DEPTH = 2 };

static const Flow NO_FLOW = {HARMLESS, HARMLESS, NULL};

static Flow join(Flow a, Flow b) {
    return (Flow){MAX(a.carries, b.carries), MAX(a.lost, b.lost), a.lost >= b.lost ? a.lost_at : b.lost_at};
}

static void report(Expr *at, Severity severity, const char *problem, const char *remedy) {
    if (!severity || (at->flags & EXPR_IS_REPORTED) || (severity != ERROR && (at->flags & EXPR_IS_WARNED_OF)))
        return;
    at->flags |= severity == ERROR ? EXPR_IS_REPORTED : EXPR_IS_WARNED_OF;
    (severity == ERROR ? report_error : report_warning)(at->loc, "%s", problem);
    report_note(NO_LOC, "%s", remedy);
}

static void report_drop(Expr *at, Severity severity, const char *reason) {
    report(at, severity, format("a derivative is lost here: %s", reason),
           "if that is meant, write 'detach(...)' around the value");
}

static void reach_output(Flow flow) {
    if (!flow.lost)
        return;
    Decl *callee = flow.lost_at->term->decl;
    report(flow.lost_at, flow.lost,
           format("a derivative is lost in this call: '%s' is not differentiable%s", qualified_name(callee),
                  has_derivative(callee) ? " in reverse mode" : ""),
           "mark it [Differentiable], or write 'no_diff' before the call to treat its result as a constant");
}

// ---- Variables ----

static void set_flow(Analysis *a, uint32_t variable, Flow flow) {
    Change change = {variable, a->variables[variable].flow, flow};
    if (flow.carries == change.before.carries && flow.lost == change.before.lost)
        return;
    arrput(a->path, change);
    arrput(a->history, change);
    a->variables[variable].flow = flow;
}

static void write_variable(Analysis *a, uint32_t variable, Flow flow, bool is_whole) {
    bool overwrites = is_whole && !a->choice_depth && a->loop_depth < REPEATED_LOOP_DEPTH;
    a->weight += flow.carries + flow.lost;
    set_flow(a, variable, overwrites ? flow : join(a->variables[variable].flow, flow));
}

static void track(Analysis *a, Decl *variable, Flow flow) {
    if (hmgeti(a->variables, variable) < 0)
        hmputs(a->variables, ((Tracked){.key = variable}));
    write_variable(a, (uint32_t)hmgeti(a->variables, variable), flow, true);
}

// For a place that can be jumped to from anywhere since `start`. Returns where the history then ends.
static uint32_t join_history(Analysis *a, uint32_t start) {
    for (uint32_t i = start, end = LEN(a->history); i < end; i++) {
        Change change = a->history[i];
        set_flow(a, change.variable, join(a->variables[change.variable].flow, join(change.before, change.after)));
    }
    return LEN(a->history);
}

// ---- Expressions ----

static Flow flow_of(Analysis *a, Expr *expr);

static bool keeps_derivative(Analysis *a, const Expr *field) {
    return !(field->decl->modifiers & MOD_NO_DIFF) && diff_kind_of(a->c, field->base->type);
}

static bool is_pointer(Analysis *a, const Expr *expr) { return diff_kind_of(a->c, expr->type) == DIFF_POINTER; }

static bool passes_derivatives(Analysis *a, Decl *function) {
    if (!function)
        return false;
    check_header(a->c, function);
    if (!a->needs_reverse || is_core(function) || is_differentiable_in(function, MODE_BWD))
        return has_derivative(function);
    return has_derivative(function) && has_output_of_kind(a->c, function, DIFF_POINTER);
}

static bool is_only_out(const Decl *param) { return (param->modifiers & (MOD_IN | MOD_OUT)) == MOD_OUT; }

// The variable, or the first place that keeps no derivative, that `target` is part of; NULL if a setter takes it.
static Expr *root_of(Analysis *a, Expr *target) {
    if (target->kind == EXPR_SWIZZLE || target->kind == EXPR_ELEMENT || target->kind == EXPR_EACH ||
        target->kind == EXPR_CONVERT || (target->kind == EXPR_FIELD && keeps_derivative(a, target)))
        return root_of(a, target->base);
    Decl *storage = target->kind == EXPR_STORAGE ? target->term->decl : NULL;
    if (!storage || (storage->modifiers & MOD_NO_DIFF) ||
        !(passes_derivatives(a, find_accessor(storage, "set")) || (find_accessor(storage, "ref") && !is_core(storage))))
        return target;
    bool has_object = LEN(target->arguments) && diff_kind_of(a->c, target->arguments[0]->type);
    return has_object ? root_of(a, target->arguments[0]) : NULL;
}

static bool is_on_resource(const Expr *call) { return LEN(call->arguments) && is_resource(call->arguments[0]->type); }

// Returns whether the target keeps a derivative, or is declared to drop it.
static bool assign(Analysis *a, Expr *target, Flow flow, Expr *blamed) {
    Expr *root = root_of(a, target);
    if (!root) {
        reach_output(flow);
        return true;
    }
    Decl *variable = root->kind == EXPR_VARIABLE ? root->decl : NULL;
    if (variable && hmgeti(a->variables, variable) >= 0) {
        write_variable(a, (uint32_t)hmgeti(a->variables, variable), flow, root == target);
        if (variable->kind == DECL_PARAMETER ? is_by_reference(variable) : variable == info(a->function)->this_var)
            reach_output(flow);
        return true;
    }
    bool is_declared_so = root == target && variable && variable->parent == a->function && !is_by_reference(variable);
    if (is_declared_so || (root->flags & EXPR_IS_SCRATCH) || !diff_kind_of(a->c, target->type))
        return true;
    bool is_accessor = root->kind == EXPR_STORAGE && !is_on_resource(root);
    report_drop(blamed, is_accessor ? MIN(flow.carries, WARNING) : flow.carries,
                "what is assigned to does not keep one");
    return is_accessor;
}

static void check_outputs(Analysis *a, Expr *call) {
    Decl *callee = call->term->decl;
    if (has_output_of_kind(a->c, callee, DIFF_VALUE) && has_output_of_kind(a->c, callee, DIFF_POINTER))
        report(call, ERROR, format("'%s' gives both differentiable values and differentiable pointers", callee->name),
               "split it in two");
}

// `is_declared` says that the callee's signature tells which parameters take derivatives.
static Flow flow_of_arguments(Analysis *a, Expr *call, bool is_declared, bool is_silenced) {
    Flow in = NO_FLOW;
    FOR_EACH (argument, call->arguments) {
        Decl *param = info(call->term->decl)->params[argument_index];
        Flow flow = argument ? flow_of(a, argument) : NO_FLOW;
        if (is_only_out(param) || (param->modifiers & MOD_NO_DIFF))
            continue;
        if (!is_declared || info(param)->diff)
            in = join(in, flow);
        else if (flow.carries && !is_silenced)
            report_drop(call, WARNING,
                        format("'%s' takes '%s' as a '%s', which is not IDifferentiable",
                               qualified_name(call->term->decl), param->name, term_name(info(param)->type)));
    }
    return in;
}

static void assign_outputs(Analysis *a, Expr *call, Flow flow, bool is_declared, bool is_silenced) {
    FOR_EACH (param, info(call->term->decl)->params) {
        Expr *argument = call->arguments[param_index];
        if (!is_by_reference(param) || !argument || !diff_kind_of(a->c, argument->type))
            continue;
        bool gives = !(param->modifiers & MOD_NO_DIFF) && (!is_declared || info(param)->diff);
        if (!assign(a, argument, gives ? flow : NO_FLOW, call) && is_declared && !is_silenced &&
            info(param)->diff == DIFF_VALUE && argument->type->kind != TERM_PACK)
            report(call, ERROR,
                   format("a derivative is lost here: what is passed for '%s' does not keep one", param->name),
                   "pass a local variable, and assign 'detach(...)' of it afterwards");
    }
}

static bool takes_derivatives(Analysis *a, Decl *function) {
    find_parameter_diffs(a->c, function);
    FOR_EACH (param, info(function)->params)
        if (info(param)->diff == DIFF_VALUE && !is_only_out(param))
            return true;
    return false;
}

// What a call carries whatever its arguments do: a custom derivative may bring one in from memory, and so may
// whatever calls it.
static Severity loaded_by(Analysis *a, Decl *function) {
    enum { MAX_DEPTH = 64 };
    FOR_EACH (rule, info(function)->rules)
        if (rule.kind != RULE_SUBSTITUTE)
            return takes_derivatives(a, function) ? HARMLESS : LOADED;
    if (is_core(function))
        return function->kind == DECL_ACCESSOR && has_annotation(function->parent->parent, "__loads_derivatives")
                   ? LOADED
                   : HARMLESS;
    if (a->c->depth < MAX_DEPTH)
        check_lost_derivatives(a->c, function);
    if (info(function)->calls_source)
        return info(function)->calls_source == ANSWER_YES ? LOADED : HARMLESS;
    return takes_derivatives(a, function) ? HARMLESS : WARNING; // nothing else would make it differentiable
}

static void add_loaded(Analysis *a, Flow *flow, Decl *callee) {
    Severity loaded = loaded_by(a, callee);
    a->calls_source |= loaded == LOADED;
    flow->carries = MAX(flow->carries, loaded);
}

static Flow flow_of_call(Analysis *a, Expr *call) {
    Decl *named = call->term->decl, *callee = call->kind == EXPR_STORAGE ? find_accessor(named, "get") : named;
    bool differentiable = passes_derivatives(a, callee) || (callee != named && find_accessor(named, "ref"));
    bool is_declared = differentiable && !takes_derivatives_by_type(named);
    bool is_silenced =
        (call->flags & EXPR_IS_UNDIFFERENTIATED) || (callee && info(callee)->is_treated_as_differentiable);
    if (is_declared)
        find_parameter_diffs(a->c, named);
    Flow flow = flow_of_arguments(a, call, is_declared, is_silenced);
    if (is_silenced)
        flow = NO_FLOW;
    else if (!differentiable)
        flow =
            join((Flow){HARMLESS,
                        flow.carries == LOADED || (flow.carries && is_pointer(a, call)) ? ERROR : flow.carries, call},
                 (Flow){HARMLESS, flow.lost, flow.lost_at});
    else if (callee)
        add_loaded(a, &flow, callee);
    if (callee != named)
        return named->modifiers & MOD_NO_DIFF ? NO_FLOW : flow;
    if (is_declared && !is_silenced)
        check_outputs(a, call);
    if (differentiable && (LEN(info(callee)->rules) || (is_declared && is_void(call->type))))
        reach_output(flow);
    if (flow.carries && is_core(callee) && has_this(callee) && is_void(call->type) && is_on_resource(call))
        report_drop(call, WARNING, "a buffer does not keep one");
    Flow by_reference = flow;
    by_reference.lost = flow.lost_at == call ? MIN(flow.lost, WARNING) : flow.lost;
    assign_outputs(a, call, by_reference, is_declared, is_silenced);
    return callee->modifiers & MOD_NO_DIFF ? NO_FLOW : flow;
}

static Flow flow_of_binder(Analysis *a, Expr *binder) {
    Flow flow = flow_of(a, binder->base);
    arrput(a->bounds, ((Bound){binder, flow.carries}));
    if (binder->kind == EXPR_LET)
        flow.carries = HARMLESS;
    else if (!(binder->flags & EXPR_READS_TARGET))
        flow = NO_FLOW;
    flow = join(flow, flow_of(a, binder->arguments[0]));
    (void)arrpop(a->bounds);
    if (binder->kind == EXPR_STORE)
        assign(a, binder->base, flow, binder);
    return flow;
}

static Flow flow_of_parts(Analysis *a, Expr *expr) {
    switch (expr->kind) {
    case EXPR_VARIABLE: return hmgeti(a->variables, expr->decl) >= 0 ? hmgets(a->variables, expr->decl).flow : NO_FLOW;
    case EXPR_BOUND:
        FOR_EACH (bound, a->bounds)
            if (bound.binder == expr->base)
                return (Flow){.carries = bound.carries};
        return NO_FLOW;
    case EXPR_LET:
    case EXPR_STORE: return flow_of_binder(a, expr);
    case EXPR_INVOKE:
    case EXPR_STORAGE: return flow_of_call(a, expr);
    default: break;
    }
    Flow flow = expr->base && expr->kind != EXPR_TERM ? flow_of(a, expr->base) : NO_FLOW;
    a->choice_depth += expr->kind == EXPR_CONDITIONAL;
    FOR_EACH (argument, expr->arguments)
        flow = join(flow, argument ? flow_of(a, argument) : NO_FLOW);
    a->choice_depth -= expr->kind == EXPR_CONDITIONAL;
    return expr->kind == EXPR_NO_DIFF || (expr->kind == EXPR_FIELD && !keeps_derivative(a, expr)) ? NO_FLOW : flow;
}

// Whether it puts values, unchanged, into a struct, a tuple, a lambda or an interface value.
static bool wraps_values(const Expr *expr) {
    if (expr->kind == EXPR_INVOKE)
        return expr->type->builtin == BUILTIN_TUPLE && is_core(expr->term->decl);
    if (expr->kind == EXPR_CONVERT)
        return is_interface(expr->type);
    return expr->kind == EXPR_BUILD && is_decl_kind(expr->type, DECL_STRUCT) &&
           (expr->type->builtin == BUILTIN_TUPLE || !is_core(expr->type->decl));
}

// Only a rule can tell where the differential of a new or a moved pointer points.
static void check_pointer_follows(Analysis *a, Expr *expr, Flow flow) {
    bool is_made =
        expr->kind == EXPR_BUILD && LEN(expr->arguments) && !flow.carries && wraps_values(expr) && is_pointer(a, expr);
    bool is_moved = expr->kind == EXPR_STORE && expr->base->kind == EXPR_FIELD && is_pointer(a, expr->base->base) &&
                    !diff_kind_of(a->c, expr->type) && !(expr->base->decl->modifiers & MOD_NO_DIFF);
    if (is_made || is_moved)
        report(expr, WARNING, "the differential of this pointer does not follow it",
               "do this in a function with a [ForwardDerivative], which gives both");
}

static Flow flow_of(Analysis *a, Expr *expr) {
    if (!expr->type)
        return NO_FLOW;
    Flow flow = flow_of_parts(a, expr);
    if (!LEN(info(a->function)->rules))
        check_pointer_follows(a, expr, flow);
    if ((!flow.carries && !flow.lost) || diff_kind_of(a->c, expr->type))
        return flow;
    if (expr->type->kind == TERM_PACK) // of which only some members are differentiable
        return (Flow){MIN(flow.carries, WARNING), MIN(flow.lost, WARNING), flow.lost_at};
    if (flow.carries && wraps_values(expr))
        report_drop(expr, WARNING,
                    is_decl_kind(expr->type, DECL_STRUCT) && info(expr->type->decl)->is_lambda
                        ? "what a lambda captures keeps none"
                        : format("'%s' is not IDifferentiable", term_name(expr->type)));
    return NO_FLOW;
}

// ---- Statements ----

static void walk(Analysis *a, Stmt *stmt);

// Leaves the variables as they were, and returns what the arm changed.
static Change *walk_arm(Analysis *a, Stmt *arm) {
    uint32_t start = LEN(a->path);
    walk(a, arm);
    Change *changes = NULL;
    for (uint32_t i = start; i < LEN(a->path); i++)
        arrput(changes, a->path[i]);
    while (LEN(a->path) > start) {
        Change change = arrpop(a->path);
        a->variables[change.variable].flow = change.before;
    }
    return changes;
}

static void walk_branch(Analysis *a, Stmt *branch) {
    Stmt *arms[] = {branch->body, branch->otherwise};
    Change *changes[2];
    for (int arm = 0; arm < 2; arm++)
        changes[arm] = walk_arm(a, arms[arm]);
    for (int arm = 0; arm < 2; arm++)
        FOR_EACH (change, changes[arm])
            a->variables[change.variable].arms[0] = a->variables[change.variable].arms[1] =
                a->variables[change.variable].flow;
    bool goes_on[2];
    for (int arm = 0; arm < 2; arm++) {
        goes_on[arm] = (changes[0] || changes[1]) && may_run_past(arms[arm]);
        FOR_EACH (change, changes[arm])
            a->variables[change.variable].arms[arm] = change.after;
    }
    for (int arm = 0; arm < 2; arm++) {
        FOR_EACH (change, changes[arm]) {
            const Flow *ends = a->variables[change.variable].arms;
            set_flow(a, change.variable, join(goes_on[0] ? ends[0] : NO_FLOW, goes_on[1] ? ends[1] : NO_FLOW));
        }
        arrfree(changes[arm]);
    }
}

// Each arm starts from what held before them all. Afterwards any of them, or none, may have run.
static void walk_chain(Analysis *a, Stmt *chain) {
    Change *all = NULL;
    for (uint32_t i = 0; i <= LEN(chain->statements); i++) {
        Stmt *arm = i < LEN(chain->statements) ? chain->statements[i] : NULL;
        if (arm)
            flow_of(a, arm->expr);
        Stmt *body = arm ? arm->body : chain->otherwise;
        Change *changes = walk_arm(a, body);
        FOR_EACH_OF (change, changes && may_run_past(body) ? changes : NULL)
            arrput(all, change);
        arrfree(changes);
    }
    FOR_EACH (change, all)
        set_flow(a, change.variable, join(a->variables[change.variable].flow, change.after));
    arrfree(all);
}

static void walk_loop(Analysis *a, Stmt *loop) {
    uint32_t outer_weight = a->weight, weight;
    a->weight = 0;
    a->loop_depth++;
    do {
        weight = a->weight;
        a->weight = 0;
        uint32_t start = LEN(a->history);
        walk(a, loop->body);
        start = join_history(a, start);
        if (loop->step)
            flow_of(a, loop->step);
        if (loop->expr)
            flow_of(a, loop->expr);
        join_history(a, start);
    } while (a->loop_depth <= REPEATED_LOOP_DEPTH && a->weight > weight);
    a->loop_depth--;
    a->weight += outer_weight;
}

static void walk(Analysis *a, Stmt *stmt) {
    if (!stmt)
        return;
    walk(a, stmt->init);
    FOR_EACH_OF (decl, stmt->kind == STMT_DECLS ? stmt->decls : NULL) {
        Flow flow = decl->kind == DECL_VARIABLE && info(decl)->init ? flow_of(a, info(decl)->init) : NO_FLOW;
        if (decl->kind == DECL_VARIABLE && !(decl->modifiers & (MOD_NO_DIFF | MOD_STATIC | MOD_GROUPSHARED)))
            track(a, decl, flow);
    }
    Flow flow = stmt->expr && stmt->kind != STMT_CASE ? flow_of(a, stmt->expr) : NO_FLOW;
    if (stmt->kind == STMT_RETURN && info(a->function)->diff)
        reach_output(flow);
    if (stmt->kind == STMT_IF)
        return walk_branch(a, stmt);
    if (stmt->kind == STMT_CHAIN)
        return walk_chain(a, stmt);
    if (stmt->kind == STMT_LOOP || stmt->kind == STMT_DO_WHILE)
        return walk_loop(a, stmt);
    uint32_t start = LEN(a->history);
    FOR_EACH (inner, stmt->statements) {
        start = inner->kind == STMT_CASE ? join_history(a, start) : start;
        walk(a, inner);
    }
    if (stmt->kind == STMT_BLOCK && !stmt->is_left)
        return;
    walk(a, stmt->body);
    start = join_history(a, start);
    walk(a, stmt->otherwise);
    join_history(a, start);
}

// Then its body is never differentiated.
static bool has_rules_for_its_modes(const Decl *function) {
    uint32_t covered = 0;
    FOR_EACH (rule, info(function)->rules)
        covered |= rule.kind == RULE_SUBSTITUTE ? UINT32_MAX : 1U << rule.kind;
    return !(info(function)->modes & ~covered);
}

void check_lost_derivatives(Checker *c, Decl *function) {
    DeclInfo *state = info(function);
    if (state->calls_source || !state->modes || is_differential_method(function) || has_rules_for_its_modes(function))
        return;
    check_body(c, function);
    if (!state->body || state->has_errors || state->progress[STEP_BODY] != FINISHED)
        return;
    state->calls_source = ANSWER_NO; // until it is known
    Analysis a = {c, function, .needs_reverse = info(function)->modes >> MODE_BWD & 1};
    FOR_EACH (rule, info(function)->rules)
        a.needs_reverse &= rule.kind != RULE_BWD;
    find_parameter_diffs(c, function);
    Scope saved = enter_scope(c, function);
    FOR_EACH (param, info(function)->params)
        if (info(param)->diff)
            track(&a, param,
                  (Flow){.carries = is_only_out(param)                ? HARMLESS
                                    : info(param)->diff == DIFF_VALUE ? ERROR
                                                                      : WARNING});
    if (function->kind == DECL_CONSTRUCTOR && info(function)->diff)
        track(&a, info(function)->this_var, NO_FLOW);
    if (info(function)->result_var)
        track(&a, info(function)->result_var, NO_FLOW);
    walk(&a, info(function)->body);
    info(function)->calls_source = a.calls_source ? ANSWER_YES : ANSWER_NO;
    leave_scope(c, saved);
    hmfree(a.variables);
    arrfree(a.path);
    arrfree(a.history);
}
