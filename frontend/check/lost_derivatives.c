// Finds where a differentiable function would drop a derivative without the user saying so: by storing it where
// no derivative is kept, or by passing it through a call that has none on the way to a differentiable output.
#include "frontend/check/check.h"

typedef struct Flow {
    bool carries;
    Expr *lost_at; // a call that this value depends on, and that dropped a derivative
} Flow;

typedef struct {
    Decl *key;
    Flow flow;
    uint32_t depth; // of the branches and loops around its declaration
} Tracked;

typedef struct {
    Checker *c;
    Decl *function;
    Tracked *variables;
    uint32_t depth, loop_depth;
    bool changed;
} Analysis;

static const Flow NO_FLOW = {false, NULL};

static Flow join(Flow a, Flow b) { return (Flow){a.carries || b.carries, a.lost_at ? a.lost_at : b.lost_at}; }

static bool is_new(Expr *expr) {
    bool first = !(expr->flags & EXPR_IS_REPORTED);
    expr->flags |= EXPR_IS_REPORTED;
    return first;
}

static void reach_output(Analysis *a, Flow flow) {
    if (!flow.lost_at || !is_new(flow.lost_at))
        return;
    Decl *callee = flow.lost_at->term->decl;
    check_error(a->c, flow.lost_at->loc, "a derivative is lost in this call: '%s' is not differentiable",
                qualified_name(callee));
    check_note(a->c, NO_LOC,
               "mark it [Differentiable], or write 'no_diff' before the call to treat its result as a constant");
}

static void track(Analysis *a, Decl *variable, Flow flow) {
    if (hmgeti(a->variables, variable) >= 0)
        flow = join(flow, hmgets(a->variables, variable).flow);
    hmputs(a->variables, ((Tracked){variable, flow, a->depth}));
}

static Flow flow_of(Analysis *a, Expr *expr);

static bool keeps_derivative(Analysis *a, const Expr *field) {
    return !(field->decl->modifiers & MOD_NO_DIFF) && diff_kind_of(a->c, field->base->type);
}

static bool has_differentiable_accessor(Analysis *a, Decl *storage, const char *name) {
    Decl *accessor = find_accessor(storage, name);
    if (accessor)
        check_header(a->c, accessor);
    return accessor && has_derivative(accessor);
}

static void assign(Analysis *a, Expr *target, Flow flow, Expr *blamed) {
    Expr *root = target;
    for (bool deeper = true; deeper;) {
        deeper = root->kind == EXPR_SWIZZLE || root->kind == EXPR_ELEMENT || root->kind == EXPR_EACH ||
                 root->kind == EXPR_CONVERT || (root->kind == EXPR_FIELD && keeps_derivative(a, root));
        if (deeper) {
            root = root->base;
        } else if (root->kind == EXPR_STORAGE && !(root->term->decl->modifiers & MOD_NO_DIFF)) {
            deeper = has_differentiable_accessor(a, root->term->decl, "set") ||
                     (find_accessor(root->term->decl, "ref") && !is_core(root->term->decl));
            if (deeper && (!LEN(root->arguments) || !diff_kind_of(a->c, root->arguments[0]->type)))
                return reach_output(a, flow);
            root = deeper ? root->arguments[0] : root;
        }
    }
    Tracked *tracked = root->kind == EXPR_VARIABLE ? hmgetp_null(a->variables, root->decl) : NULL;
    if (tracked) {
        bool overwrites = root == target && tracked->depth == a->depth && !a->loop_depth;
        Flow merged = overwrites ? flow : join(tracked->flow, flow);
        a->changed |= merged.carries != tracked->flow.carries || merged.lost_at != tracked->flow.lost_at;
        tracked->flow = merged;
        if (root->decl->kind == DECL_PARAMETER ? is_by_reference(root->decl)
                                               : root->decl == info(a->function)->this_var)
            reach_output(a, flow);
        return;
    }
    bool is_declared_so = root == target && root->kind == EXPR_VARIABLE && root->decl->parent == a->function &&
                          !is_by_reference(root->decl);
    if (!flow.carries || is_declared_so || (root->flags & EXPR_IS_SCRATCH) || !diff_kind_of(a->c, target->type) ||
        !is_new(blamed))
        return;
    check_error(a->c, blamed->loc, "a derivative is lost here: what is assigned to does not keep one");
    check_note(a->c, NO_LOC, "if that is meant, write 'detach(...)' around the value");
}

static void check_outputs(Analysis *a, Expr *call) {
    Decl *callee = call->term->decl;
    uint32_t kinds = 1U << info(callee)->diff;
    FOR_EACH (param, info(callee)->params)
        kinds |= is_by_reference(param) ? 1U << info(param)->diff : 0;
    if ((kinds >> DIFF_VALUE & 1) && (kinds >> DIFF_POINTER & 1) && is_new(call))
        check_error(a->c, call->loc,
                    "'%s' gives both differentiable values and differentiable pointers; split it in two", callee->name);
}

static Flow flow_of_call(Analysis *a, Expr *call) {
    Decl *callee = call->term->decl;
    bool is_storage = call->kind == EXPR_STORAGE, by_type = takes_derivatives_by_type(callee);
    bool differentiable = is_storage ? has_differentiable_accessor(a, callee, "get") || find_accessor(callee, "ref")
                                     : has_derivative(callee);
    if (!by_type && differentiable)
        find_parameter_diffs(a->c, callee);
    Flow in = NO_FLOW;
    FOR_EACH (argument, call->arguments) {
        Decl *param = info(callee)->params[argument_index];
        Flow flow = argument ? flow_of(a, argument) : NO_FLOW;
        bool is_only_out = (param->modifiers & (MOD_IN | MOD_OUT)) == MOD_OUT;
        if (!is_only_out && !(param->modifiers & MOD_NO_DIFF) && (by_type || !differentiable || info(param)->diff))
            in = join(in, flow);
    }
    bool is_silenced = (call->flags & EXPR_IS_UNDIFFERENTIATED) || info(callee)->is_treated_as_differentiable;
    Flow out = is_silenced ? NO_FLOW : differentiable ? in : (Flow){false, in.carries ? call : in.lost_at};
    if (is_storage)
        return callee->modifiers & MOD_NO_DIFF ? NO_FLOW : out;
    if (differentiable && !is_silenced && !by_type)
        check_outputs(a, call);
    if (differentiable && LEN(info(callee)->rules))
        reach_output(a, out);
    FOR_EACH (param, info(callee)->params)
        if (is_by_reference(param) && call->arguments[param_index] &&
            diff_kind_of(a->c, call->arguments[param_index]->type))
            assign(a, call->arguments[param_index],
                   (param->modifiers & MOD_NO_DIFF) || (differentiable && !by_type && !info(param)->diff) ? NO_FLOW
                                                                                                          : out,
                   call);
    return callee->modifiers & MOD_NO_DIFF ? NO_FLOW : out;
}

static Flow flow_of_parts(Analysis *a, Expr *expr) {
    switch (expr->kind) {
    case EXPR_VARIABLE: return hmgeti(a->variables, expr->decl) >= 0 ? hmgets(a->variables, expr->decl).flow : NO_FLOW;
    case EXPR_BOUND: return expr->base->flags & EXPR_CARRIES ? (Flow){true, NULL} : NO_FLOW;
    case EXPR_INVOKE:
    case EXPR_STORAGE: return flow_of_call(a, expr);
    default: break;
    }
    Flow flow = expr->base && expr->kind != EXPR_TERM ? flow_of(a, expr->base) : NO_FLOW;
    if (flow.carries)
        expr->flags |= EXPR_CARRIES;
    if (expr->kind == EXPR_LET || (expr->kind == EXPR_STORE && !(expr->flags & EXPR_READS_TARGET)))
        flow.carries = false;
    if (expr->kind == EXPR_STORE && !(expr->flags & EXPR_READS_TARGET))
        flow = NO_FLOW;
    FOR_EACH (argument, expr->arguments)
        flow = join(flow, argument ? flow_of(a, argument) : NO_FLOW);
    if (expr->kind == EXPR_STORE)
        assign(a, expr->base, flow, expr);
    return expr->kind == EXPR_NO_DIFF || (expr->kind == EXPR_FIELD && !keeps_derivative(a, expr)) ? NO_FLOW : flow;
}

static Flow flow_of(Analysis *a, Expr *expr) {
    if (!expr->type)
        return NO_FLOW;
    Flow flow = flow_of_parts(a, expr);
    return (flow.carries || flow.lost_at) && diff_kind_of(a->c, expr->type) != DIFF_VALUE ? NO_FLOW : flow;
}

static void walk(Analysis *a, Stmt *stmt);

static void walk_parts(Analysis *a, Stmt *stmt) {
    Flow flow = stmt->expr && stmt->kind != STMT_CASE ? flow_of(a, stmt->expr) : NO_FLOW;
    if (stmt->kind == STMT_RETURN && info(a->function)->diff)
        reach_output(a, flow);
    a->depth += stmt->kind != STMT_BLOCK;
    FOR_EACH (inner, stmt->statements)
        walk(a, inner);
    walk(a, stmt->body);
    walk(a, stmt->otherwise);
    if (stmt->step)
        flow_of(a, stmt->step);
    a->depth -= stmt->kind != STMT_BLOCK;
}

static void walk(Analysis *a, Stmt *stmt) {
    if (!stmt)
        return;
    walk(a, stmt->init);
    if (stmt->kind == STMT_DECLS) {
        FOR_EACH (decl, stmt->decls) {
            Flow flow = decl->kind == DECL_VARIABLE && info(decl)->init ? flow_of(a, info(decl)->init) : NO_FLOW;
            if (decl->kind == DECL_VARIABLE && !(decl->modifiers & (MOD_NO_DIFF | MOD_STATIC | MOD_GROUPSHARED)))
                track(a, decl, flow);
        }
    }
    bool is_loop = stmt->kind == STMT_LOOP || stmt->kind == STMT_DO_WHILE;
    a->loop_depth += is_loop;
    do { // the outermost loop repeats for all
        a->changed &= !is_loop || a->loop_depth > 1;
        walk_parts(a, stmt);
    } while (is_loop && a->loop_depth == 1 && a->changed);
    a->loop_depth -= is_loop;
}

void check_lost_derivatives(Checker *c, Decl *function) {
    Analysis analysis = {c, function, .variables = NULL};
    find_parameter_diffs(c, function);
    Scope saved = enter_scope(c, function);
    FOR_EACH (param, info(function)->params)
        if (info(param)->diff)
            track(&analysis, param, (Flow){(param->modifiers & (MOD_IN | MOD_OUT)) != MOD_OUT, NULL});
    if (function->kind == DECL_CONSTRUCTOR && info(function)->diff)
        track(&analysis, info(function)->this_var, NO_FLOW);
    if (info(function)->result_var)
        track(&analysis, info(function)->result_var, NO_FLOW);
    walk(&analysis, info(function)->body);
    leave_scope(c, saved);
    hmfree(analysis.variables);
}
