// Statements to regions. Every jump is a `break` out of a `block`, after the deferred statements that it passes.
#include "frontend/mono/mono.h"

// Lowering and autodiff add levels of their own.
enum { MAX_SOURCE_DEPTH = MAX_REGION_DEPTH - 112 };

Builder enter_region(Mono *m, Value *control, uint32_t region) {
    Builder outer = m->f.b;
    if (++m->f.depth > MAX_SOURCE_DEPTH)
        mono_fail(m, "branches and loops nest deeper than the limit of %d regions", MAX_SOURCE_DEPTH);
    m->f.b = builder_in(&outer, control, region);
    return outer;
}

void leave_region(Mono *m, Builder outer, Value *yielded) {
    if (!has_ended(m))
        build_yield(builder(m), yielded != NULL, &yielded);
    m->f.depth--;
    m->f.b = outer;
}

void end_then(Mono *m, Value *branch, Builder outer) {
    leave_region(m, outer, NULL);
    leave_region(m, enter_region(m, branch, 1), NULL);
}

static void emit_scoped(Mono *m, Stmt *stmt);

// Runs the deferred statements after the first `count`, latest first, and leaves them listed.
static void run_defers(Mono *m, uint32_t count) {
    Stmt **all = m->f.defers;
    m->f.defers = NULL;
    for (uint32_t i = LEN(all); i > count && !has_ended(m); i--)
        emit_scoped(m, all[i - 1]);
    m->f.defers = all;
}

void end_scope(Mono *m, uint32_t defer_count) {
    run_defers(m, defer_count);
    arrsetlen(m->f.defers, defer_count);
}

static void emit_scoped(Mono *m, Stmt *stmt) {
    uint32_t defer_count = LEN(m->f.defers);
    if (stmt)
        emit_statement(m, stmt);
    end_scope(m, defer_count);
}

static void emit_break(Mono *m, Value *block) { build_exact(builder(m), OP_BREAK, T_VOID, 0, NULL)->target = block; }

static Exit exit_of(Mono *m, const Stmt *target) {
    uint32_t i = LEN(m->f.exits) - 1;
    while (m->f.exits[i].stmt != target)
        i--;
    return m->f.exits[i];
}

Escape begin_escape(Mono *m, bool is_needed) {
    Value *block = is_needed ? build_control(builder(m), OP_BLOCK, 0, NULL) : NULL;
    return (Escape){block, block ? enter_region(m, block, 0) : m->f.b};
}

void end_escape(Mono *m, Escape escape) {
    if (escape.block)
        leave_region(m, escape.outer, NULL);
}

static void emit_local(Mono *m, Decl *decl) {
    if (decl->kind != DECL_VARIABLE || (decl->modifiers & MOD_GROUPSHARED) ||
        (decl->modifiers & (MOD_STATIC | MOD_CONST)) == (MOD_STATIC | MOD_CONST))
        return;
    if (decl->modifiers & MOD_STATIC)
        return emit_static_local(m, decl);
    Term *type = concrete(m, info(decl)->type);
    Value *value = NULL;
    if (info(decl)->init)
        value = emit_precise_if(m, decl->modifiers & MOD_PRECISE, info(decl)->init);
    else if (has_defaults(m, type) || m->c->options->zero_initialize)
        value = default_value(m, type, true);
    Keeping keeping = declared_keeping(decl);
    if (info(decl)->variable.is_hoisted) {
        store_place(m, info(decl)->variable.place, value);
    } else if (value && !info(decl)->variable.is_assigned) {
        if (is_local_value(value) && !value->name)
            value->name = decl->name;
        info(decl)->variable.place = value_place(type, kept_as(m, keeping, value));
    } else {
        info(decl)->variable.place = temporary_place(m, type, NULL, decl->name);
        info(decl)->variable.place->reads = info(decl)->variable.place->writes = keeping;
        store_place(m, info(decl)->variable.place, value);
    }
}

static void emit_if(Mono *m, Value *condition, Stmt *body, Stmt *otherwise) {
    if (is_constant(condition)) // the other arm may not even be valid for this instance
        return emit_scoped(m, condition->bits ? body : otherwise);
    Value *branch = build_if(builder(m), condition);
    for (int region = 0; region < 2; region++) {
        Builder outer = enter_region(m, branch, region);
        emit_scoped(m, region ? otherwise : body);
        leave_region(m, outer, NULL);
    }
}

// `else if` after `else if` would nest too deeply, so each arm leaves a block around them all.
static void emit_chain(Mono *m, Stmt *stmt) {
    Escape whole = begin_escape(m, true);
    FOR_EACH (arm, stmt->statements) {
        if (has_ended(m))
            break;
        Value *condition = emit(m, arm->expr);
        Value *branch = is_constant(condition) ? NULL : build_if(builder(m), condition);
        if (is_zero(condition))
            continue;
        Builder outer = branch ? enter_region(m, branch, 0) : m->f.b;
        emit_scoped(m, arm->body);
        if (!has_ended(m))
            emit_break(m, whole.block);
        if (branch)
            end_then(m, branch, outer);
    }
    emit_scoped(m, stmt->otherwise);
    end_escape(m, whole);
}

// The core library's `[ForceUnroll] for (int i = ...; ...; i++)` is written out at once, which saves unrolling it.
static bool expand_core_loop(Mono *m, Stmt *loop) {
    Decl *counter = loop->init && LEN(loop->init->decls) == 1 ? loop->init->decls[0] : NULL;
    Expr *step = loop->step;
    if (loop->loc.line || !counter || !step || !loop->expr || loop->is_left || loop->is_continued ||
        !find_annotation(loop->annotations, "ForceUnroll") || step->kind != EXPR_STORE || step->base->decl != counter)
        return false;
    Value *value = emit(m, info(counter)->init);
    for (uint32_t i = 0; !has_ended(m); i++) {
        info(counter)->variable.place = value_place(concrete(m, info(counter)->type), value);
        Value *goes_on = emit(m, loop->expr);
        if (!i && (!is_constant(goes_on) || !is_constant(value)))
            return false;
        if (!goes_on->bits)
            break;
        emit_scoped(m, loop->body);
        step->value = value;
        value = emit(m, step->arguments[0]);
    }
    return true;
}

static uint32_t loop_flags(Stmt *loop) {
    if (find_annotation(loop->annotations, "ForceUnroll"))
        return VALUE_FORCE_UNROLL;
    return find_annotation(loop->annotations, "unroll") ? VALUE_UNROLL
           : find_annotation(loop->annotations, "loop") ? VALUE_KEEP_LOOP
                                                        : 0;
}

static void emit_iterations(Mono *m, Stmt *stmt, Value *left) {
    Value *loop = build_control(builder(m), OP_LOOP, 0, NULL);
    loop->flags = loop_flags(stmt);
    Term *bound = stmt->term ? concrete(m, stmt->term) : NULL;
    if (bound && bound->kind == TERM_CONSTANT)
        loop->control->max_iters = (uint32_t)MIN(MAX((int64_t)bound->bits, 1), INT32_MAX);
    Builder outer = enter_region(m, loop, 0);
    Escape iteration = begin_escape(m, stmt->is_continued);
    arrput(m->f.exits, ((Exit){stmt, left, iteration.block, LEN(m->f.defers)}));
    emit_scoped(m, stmt->body);
    (void)arrpop(m->f.exits);
    end_escape(m, iteration);
    if (!has_ended(m)) {
        if (stmt->step)
            emit(m, stmt->step);
        build_next(builder(m), stmt->expr ? emit(m, stmt->expr) : constant_bool(true), 0, NULL);
    }
    leave_region(m, outer, NULL);
}

// The IR's loop tests at its end, so a `for` tests once more before it.
static void emit_loop(Mono *m, Stmt *stmt) {
    if (expand_core_loop(m, stmt))
        return;
    if (stmt->init)
        emit_statement(m, stmt->init);
    Escape whole = begin_escape(m, stmt->is_left);
    Value *enters = stmt->kind == STMT_LOOP && stmt->expr ? emit(m, stmt->expr) : constant_bool(true);
    if (!is_constant(enters)) {
        Value *guard = build_if(builder(m), enters);
        Builder outer = enter_region(m, guard, 0);
        emit_iterations(m, stmt, whole.block);
        end_then(m, guard, outer);
    } else if (enters->bits) {
        emit_iterations(m, stmt, whole.block);
    }
    end_escape(m, whole);
}

// ---- Leaving ----

static void leave_function(Mono *m, Value *result) {
    if (!m->f.instance)
        mono_fail(m, "a 'ref' accessor must end with its only 'return'");
    run_defers(m, 0);
    if (!has_ended(m))
        emit_return(m, result);
}

void emit_throw(Mono *m, Stmt *handler, Value *error) {
    if (!handler) {
        build_store(builder(m), m->f.error_out,
                    gather(m, m->f.error_out->type->element, (Value *[]){error, constant_bool(true)}));
        leave_function(m, NULL);
        return;
    }
    FOR_EACH (variable, handler->decls)
        store_place(m, info(variable)->variable.place, error);
    run_defers(m, exit_of(m, handler).defer_count);
    emit_break(m, exit_of(m, handler).continued);
}

static void emit_catch(Mono *m, Stmt *stmt) {
    FOR_EACH (variable, stmt->decls)
        info(variable)->variable.place = temporary_place(m, concrete(m, info(variable)->type), NULL, variable->name);
    Escape whole = begin_escape(m, true), attempt = begin_escape(m, true);
    arrput(m->f.exits, ((Exit){stmt, whole.block, attempt.block, LEN(m->f.defers)}));
    emit_scoped(m, stmt->body);
    (void)arrpop(m->f.exits);
    if (!has_ended(m))
        emit_break(m, whole.block);
    end_escape(m, attempt);
    emit_scoped(m, stmt->otherwise);
    end_escape(m, whole);
}

static void emit_block(Mono *m, Stmt *stmt) {
    Escape whole = begin_escape(m, stmt->is_left);
    uint32_t defer_count = LEN(m->f.defers);
    arrput(m->f.exits, ((Exit){stmt, whole.block, NULL, defer_count}));
    FOR_EACH (inner, stmt->statements)
        emit_statement(m, inner);
    (void)arrpop(m->f.exits);
    end_scope(m, defer_count);
    end_escape(m, whole);
}

// `__intrinsic_asm` is the whole function: its operands are the parameters, then any that it lists.
static void emit_intrinsic_asm(Mono *m, Stmt *stmt) {
    Value **operands = NULL;
    if (!m->f.instance)
        mono_fail(m, "'__intrinsic_asm' cannot be the body of a 'ref' accessor");
    FOR_EACH (argument, stmt->expr->arguments)
        arrput(operands, emit(m, argument));
    Function *function = m->f.instance->function;
    operands = operands ? operands : function_params(function);
    leave_function(m,
                   build_text(builder(m), OP_TARGET_CODE, function->result, stmt->expr->name, LEN(operands), operands));
}

void emit_statement(Mono *m, Stmt *stmt) {
    if (has_ended(m))
        return;
    if (stmt->loc.line)
        m->f.b.loc = stmt->loc;
    switch (stmt->kind) {
    case STMT_BLOCK: emit_block(m, stmt); break;
    case STMT_DECLS:
        FOR_EACH (decl, stmt->decls)
            emit_local(m, decl);
        break;
    case STMT_EXPR: emit(m, stmt->expr); break;
    case STMT_IF:
        if (stmt->init)
            emit_statement(m, stmt->init);
        emit_if(m, emit(m, stmt->expr), stmt->body, stmt->otherwise);
        break;
    case STMT_CHAIN: emit_chain(m, stmt); break;
    case STMT_LOOP:
    case STMT_DO_WHILE: emit_loop(m, stmt); break;
    case STMT_SWITCH:
    case STMT_TARGET_SWITCH: emit_switch(m, stmt); break;
    case STMT_BREAK:
    case STMT_CONTINUE: {
        Exit exit = exit_of(m, stmt->target);
        run_defers(m, exit.defer_count);
        emit_break(m, stmt->kind == STMT_BREAK ? exit.left : exit.continued);
        break;
    }
    case STMT_RETURN: {
        bool is_precise = m->f.instance && (m->f.instance->reference->decl->modifiers & MOD_PRECISE);
        leave_function(m, stmt->expr ? emit_precise_if(m, is_precise, stmt->expr) : NULL);
        break;
    }
    case STMT_DEFER: arrput(m->f.defers, stmt->body); break;
    case STMT_THROW: emit_throw(m, stmt->target, emit(m, stmt->expr)); break;
    case STMT_CATCH: emit_catch(m, stmt); break;
    case STMT_TARGET_CODE: emit_intrinsic_asm(m, stmt); break;
    case STMT_CASE: break;
    }
}
