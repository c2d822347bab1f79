// `switch` and `__target_switch`. Cases that fall into each other make one run, which is one region of the IR's
// `switch`.
#include "frontend/mono/mono.h"

// Some of a switch's statements, from a label on.
typedef struct {
    uint32_t first, end;
} Run;

static Value *label_value(Mono *m, const Value *selector, const Stmt *label) {
    return constant_bits(selector->type, term_bits(concrete(m, label->term), selector->type->kind));
}

static Value *matches_case(Mono *m, Value *selector, const Stmt *label) {
    if (!selector)
        return build_text(builder(m), OP_TARGET_IS, T_BOOL, label->expr->name, 0, NULL);
    return build2(builder(m), OP_EQ, selector, label_value(m, selector, label));
}

static Value *matches_label(Mono *m, Stmt *stmt, Value *selector, const Stmt *label) {
    if (label->expr)
        return matches_case(m, selector, label);
    Value *any = constant_bool(false);
    FOR_EACH (other, stmt->statements)
        if (other->kind == STMT_CASE && other->expr)
            any = build2(builder(m), OP_OR, any, matches_case(m, selector, other));
    return build1(builder(m), OP_NOT, any);
}

// A variable declared under one case is in scope under the next.
static void hoist_variables(Mono *m, Stmt *stmt) {
    FOR_EACH (inner, stmt->statements) {
        FOR_EACH_OF (decl, inner->kind == STMT_DECLS && stmt->kind == STMT_SWITCH ? inner->decls : NULL) {
            if (decl->kind != DECL_VARIABLE || (decl->modifiers & (MOD_STATIC | MOD_GROUPSHARED)))
                continue;
            info(decl)->variable.is_hoisted = true;
            info(decl)->variable.place = temporary_place(m, concrete(m, info(decl)->type), NULL, decl->name);
        }
    }
}

static uint32_t emit_case_body(Mono *m, Stmt **statements, uint32_t next) {
    uint32_t defer_count = LEN(m->f.defers);
    for (; next < LEN(statements) && statements[next]->kind != STMT_CASE; next++)
        emit_statement(m, statements[next]);
    end_scope(m, defer_count);
    return next;
}

// Empty target code makes a target that reaches it report the missing case.
static void require_target_case(Mono *m, Stmt *stmt) {
    FOR_EACH (label, stmt->statements)
        if (label->kind == STMT_CASE && !label->expr)
            return;
    Value *branch = build_if(builder(m), matches_label(m, stmt, NULL, &(Stmt){0}));
    Builder outer = enter_region(m, branch, 0);
    build_text(builder(m), OP_TARGET_CODE, T_VOID, "", 0, NULL);
    end_then(m, branch, outer);
}

static uint32_t skip_labels(Stmt **statements, uint32_t next) {
    while (next < LEN(statements) && statements[next]->kind == STMT_CASE)
        next++;
    return next;
}

static uint32_t skip_body(Stmt **statements, uint32_t next) {
    while (next < LEN(statements) && statements[next]->kind != STMT_CASE)
        next++;
    return next;
}

// A flat row of `if`s, one for each group of labels. With a constant selector, only the cases taken are written.
static void emit_tested_cases(Mono *m, Stmt *stmt, Value *selector, Run run) {
    Builder *b = builder(m);
    Value *falls_in = constant_bool(false);
    for (uint32_t next = run.first; next < run.end && !has_ended(m);) {
        Value *taken = falls_in;
        for (uint32_t body = skip_labels(stmt->statements, next); next < body; next++)
            taken = build2(b, OP_OR, taken, matches_label(m, stmt, selector, stmt->statements[next]));
        if (is_zero(taken)) {
            next = skip_body(stmt->statements, next);
            continue;
        }
        Value *branch = build_if(b, taken);
        Builder outer = enter_region(m, branch, 0);
        next = emit_case_body(m, stmt->statements, next);
        falls_in = has_ended(m) || !selector ? constant_bool(false) : taken;
        end_then(m, branch, outer);
    }
}

static Run run_from(Stmt **statements, uint32_t first) {
    Run run = {first, first};
    for (bool falls_through = true; falls_through && run.end < LEN(statements);) {
        run.end = skip_labels(statements, run.end);
        for (uint32_t end = skip_body(statements, run.end); run.end < end; run.end++)
            falls_through &= may_run_past(statements[run.end]);
    }
    return run;
}

static void emit_run(Mono *m, Stmt *stmt, Value *selector, Run run, Value *branch, uint32_t region) {
    Builder outer = enter_region(m, branch, region);
    uint32_t body = skip_labels(stmt->statements, run.first);
    if (run.first < run.end && skip_body(stmt->statements, body) == run.end)
        emit_case_body(m, stmt->statements, body);
    else
        emit_tested_cases(m, stmt, selector, run);
    leave_region(m, outer, NULL);
}

// None if the run has `default`.
static Value **labels_of(Mono *m, Stmt *stmt, Value *selector, Run run, Type *type) {
    Value **labels = NULL;
    for (uint32_t i = run.first; i < run.end; i++) {
        Stmt *label = stmt->statements[i];
        if (label->kind == STMT_CASE && !label->expr)
            return NULL;
        if (label->kind == STMT_CASE)
            arrput(labels, build_convert(builder(m), type, label_value(m, selector, label)));
    }
    return labels;
}

static void emit_regions(Mono *m, Stmt *stmt, Value *selector) {
    Type *type = kind_is_signed(selector->type->kind) ? T_I32 : T_U32;
    Value *branch = build_switch(builder(m), build_convert(builder(m), type, selector));
    Run run = {0, skip_body(stmt->statements, 0)}, otherwise = {0};
    while (run.end < LEN(stmt->statements)) {
        run = run_from(stmt->statements, run.end);
        Value **labels = labels_of(m, stmt, selector, run, type);
        if (!labels) {
            otherwise = run;
            continue;
        }
        switch_add_case(branch, LEN(labels), labels);
        emit_run(m, stmt, selector, run, branch, branch->control->region_count - 2);
    }
    emit_run(m, stmt, selector, otherwise, branch, branch->control->region_count - 1);
}

// The checker cannot see that two labels are equal if one depends on a generic argument.
static bool has_equal_labels(Mono *m, Stmt *stmt, Value *selector) {
    struct {
        Value *key;
        bool value;
    } *seen = NULL;
    ptrdiff_t count = 0;
    FOR_EACH (label, stmt->statements) {
        if (label->kind == STMT_CASE && label->expr) {
            hmput(seen, label_value(m, selector, label), true);
            count++;
        }
    }
    bool has_equal = hmlen(seen) < count;
    hmfree(seen);
    return has_equal;
}

void emit_switch(Mono *m, Stmt *stmt) {
    Value *selector = stmt->kind == STMT_SWITCH ? emit(m, stmt->expr) : NULL;
    if (!selector && stmt->loc.line)
        require_target_case(m, stmt);
    hoist_variables(m, stmt);
    Escape whole = begin_escape(m, stmt->is_left);
    arrput(m->f.exits, ((Exit){stmt, whole.block, NULL, LEN(m->f.defers)}));
    bool fits_switch = selector && !is_constant(selector) && kind_bits(selector->type->kind) <= 32;
    if (fits_switch && !has_equal_labels(m, stmt, selector))
        emit_regions(m, stmt, selector);
    else
        emit_tested_cases(m, stmt, selector, (Run){0, LEN(stmt->statements)});
    (void)arrpop(m->f.exits);
    end_escape(m, whole);
}
