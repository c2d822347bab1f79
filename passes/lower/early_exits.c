// Removes `block`, `break` and early `return`.
//
// What follows an exit is moved to the one place that only the paths without an exit reach. Where there is no such
// place, or it lies too deep, it goes under a test of a flag variable that the exits set. A value that this puts out
// of reach of its uses is then handed over in a variable. promote_variables() turns both kinds into SSA values.
#include "passes/rewrite.h"

// What an exit can leave: a `block`, or the function, which is scope 0.
typedef struct {
    Value *block;
    Value *exited;  // the flag: the rest of the scope is to be skipped
    Value **stores; // to the flag; they go if it is never tested
    bool tested, targeted;
} Scope;

typedef struct {
    Scope *scopes;
    Value *result; // the variable for what the function returns
    bool moved;    // whether anything has been nested deeper than it was
} Lowering;

enum { NO_EXIT = UINT32_MAX };

typedef struct {
    Block *block;
    uint32_t depth;
} Position;

// How far the lowering of a run of instructions has come.
typedef struct {
    Position base;      // where the run began
    Position end;       // where the next instruction goes
    bool mixed;         // paths that have exited reach `end` too
    bool unreachable;   // every path has exited
    uint32_t outermost; // the outermost scope that a path has left, or NO_EXIT
} Flow;

static Flow flow_at(Position position) { return (Flow){.base = position, .end = position, .outermost = NO_EXIT}; }
static Builder builder_at(Position position, Loc loc) {
    return (Builder){position.block, position.block->last, loc, 0};
}

// Returns where to put code that must run only if nothing has exited.
static Builder continue_flow(Lowering *l, Flow *flow, Loc loc) {
    if (flow->end.depth > MAX(COMFORTABLE_DEPTH, flow->base.depth + 1)) {
        flow->end = flow->base;
        flow->mixed = true;
    }
    if (flow->mixed) {
        Scope *scope = &arrlast(l->scopes);
        scope->tested = true;
        Builder b = builder_at(flow->end, loc);
        Value *guard = build_if(&b, build1(&b, OP_NOT, build_load(&b, scope->exited)));
        for (int arm = 0; arm < 2; arm++) {
            Builder inside = builder_in(&b, guard, arm);
            build_yield(&inside, 0, NULL);
        }
        flow->end = (Position){guard->control->regions[0], flow->end.depth + 1};
        flow->mixed = false;
    }
    l->moved |= flow->end.block != flow->base.block;
    return builder_at(flow->end, loc);
}

static void set_flags(Lowering *l, Builder *b, uint32_t outermost, bool exited) {
    for (uint32_t i = outermost; i < LEN(l->scopes); i++) {
        Value *operands[] = {l->scopes[i].exited, constant_bool(exited)};
        arrput(l->scopes[i].stores, build_exact(b, OP_STORE, T_VOID, 2, operands));
    }
}

static void open_scope(Lowering *l, Builder *b, Value *block) {
    arrput(l->scopes, ((Scope){.block = block, .exited = build_var(b, T_BOOL, NULL)}));
    set_flags(l, b, LEN(l->scopes) - 1, false);
}

// Returns whether any exit leads to the end of the scope.
static bool close_scope(Lowering *l) {
    Scope scope = arrpop(l->scopes);
    if (!scope.tested) {
        FOR_EACH (store, scope.stores)
            inst_remove(store);
        inst_remove(scope.exited);
    }
    arrfree(scope.stores);
    return scope.targeted;
}

static void lower_exit(Lowering *l, Flow *flow, Value *exit) {
    uint32_t target = LEN(l->scopes) - 1;
    while (l->scopes[target].block != (exit->op == OP_BREAK ? exit->target : NULL))
        target--;
    Builder b = continue_flow(l, flow, exit->loc);
    if (exit->operand_count)
        build_store(&b, l->result, exit->operands[0]);
    set_flags(l, &b, target, true);
    l->scopes[target].targeted = true;
    flow->outermost = MIN(flow->outermost, target);
    flow->unreachable = true;
}

static void lower_instruction(Lowering *l, Flow *flow, Value *inst);

// Lowers the instructions from `first` up to `terminator`, and that too if it is an exit.
static void lower_run(Lowering *l, Flow *flow, Value *first, Value *terminator) {
    for (Value *inst = first, *next; inst != terminator; inst = next) {
        next = inst->next;
        resolve_operands(inst);
        if (!flow->unreachable)
            lower_instruction(l, flow, inst);
    }
    resolve_operands(terminator);
    if (!flow->unreachable && (terminator->op == OP_BREAK || terminator->op == OP_RETURN))
        lower_exit(l, flow, terminator);
}

// Unlinks all but the terminator from a region, and returns the first of them, which still leads to the others.
static Value *take_instructions(Block *region) {
    Value *first = region->first;
    region->first = region->last;
    region->last->previous = NULL;
    return first;
}

static Flow lower_region(Lowering *l, Block *region, uint32_t depth) {
    Flow flow = flow_at((Position){region, depth});
    lower_run(l, &flow, take_instructions(region), region->last);
    if (flow.unreachable) {
        Value *owner = region->owner;
        Builder b = builder_at_end(region, region->last->loc);
        inst_remove(region->last);
        Value *terminator = build_exact(&b, owner->op == OP_LOOP ? OP_NEXT : OP_YIELD, T_VOID, 0, NULL);
        if (owner->op == OP_LOOP)
            value_add_operand(terminator, constant_bool(false));
        FOR_EACH (result, owner->control->results)
            value_add_operand(terminator, constant_zero(result->type));
    }
    return flow;
}

static void lower_branch(Lowering *l, Flow *flow, Value *branch) {
    Block *open_region = NULL; // one whose end some path reaches
    Flow open_arm = {0};
    uint32_t open_count = 0;
    bool has_exits = false;
    FOR_REGIONS (region, branch) {
        Flow arm = lower_region(l, region, flow->end.depth + 1);
        flow->outermost = MIN(flow->outermost, arm.outermost);
        has_exits |= arm.outermost != NO_EXIT;
        if (arm.unreachable)
            continue;
        open_region = region;
        open_arm = arm;
        open_count++;
    }
    if (open_count != 1) {
        flow->unreachable = open_count == 0;
        flow->mixed = has_exits;
        return;
    }
    FOR_EACH (result, branch->control->results)
        value_replace(result, *region_yield(open_region, result->index));
    arrfree(branch->control->results);
    FOR_REGIONS (region, branch)
        region->last->operand_count = 0;
    flow->end = open_arm.end;
    flow->mixed = open_arm.mixed;
}

static void lower_loop(Lowering *l, Flow *flow, Value *loop) {
    Block *body = loop_body(loop);
    Flow inside = lower_region(l, body, flow->end.depth + 1);
    if (inside.outermost == NO_EXIT)
        return;
    flow->outermost = MIN(flow->outermost, inside.outermost);
    flow->mixed = true;
    flow->unreachable = inside.unreachable;
    if (inside.unreachable)
        return;
    Value **condition = &body->last->operands[0];
    flow->unreachable = *condition == constant_bool(true);

    // The flags are clear whenever an iteration begins. Saying so spares the loop from carrying them.
    Builder top = {body, body->first, loop->loc, 0};
    set_flags(l, &top, inside.outermost, false);
    Value *again = build_var(&top, T_BOOL, NULL);
    build_store(&top, again, constant_bool(false));
    Builder going_on = continue_flow(l, &inside, body->last->loc);
    build_store(&going_on, again, *condition);
    Builder bottom = builder_before(body->last);
    *condition = build_load(&bottom, again);
}

static void lower_block(Lowering *l, Flow *flow, Value *block) {
    Builder b = builder_at(flow->end, block->loc);
    open_scope(l, &b, block);
    Block *region = block->control->regions[0];
    Flow inside = flow_at(flow->end);
    lower_run(l, &inside, region->first, region->last);
    bool targeted = close_scope(l);
    bool exits_further = inside.outermost < LEN(l->scopes);
    if (exits_further)
        flow->outermost = MIN(flow->outermost, inside.outermost);
    if (targeted) {
        flow->mixed = exits_further;
    } else {
        flow->end = inside.end;
        flow->mixed = inside.mixed;
        flow->unreachable = inside.unreachable;
    }
}

static void lower_instruction(Lowering *l, Flow *flow, Value *inst) {
    Builder b = continue_flow(l, flow, inst->loc);
    if (inst->op == OP_BLOCK) {
        lower_block(l, flow, inst);
        return;
    }
    inst_insert(b.block, b.before, inst);
    if (is_branch(inst))
        lower_branch(l, flow, inst);
    else if (inst->op == OP_LOOP)
        lower_loop(l, flow, inst);
}

// ---- Values that no longer reach their uses ----

typedef struct {
    bool *visible;     // by id
    Value **variables; // by id: where the value has been put
} Repair;

static bool is_visible(const Repair *repair, const Value *value) { return !value->id || repair->visible[value->id]; }

// Moves a variable outwards until `user` can see it.
static void widen_variable(Value *variable, Value *user) {
    while (!block_contains(variable->block, user->block))
        inst_move(variable, block_parent(variable->block), variable->block->owner);
}

static void repair_operands(Repair *repair, Value *user);

static Value *bring_into_view(Repair *repair, Value *value, Value *user) {
    Builder b = builder_before(user);
    if (value->op == OP_VAR) {
        widen_variable(value, user);
        return value;
    }
    // Most pointers cannot be stored, and a resource is best not chosen at run time: these are made again.
    bool is_reference = value->type->kind == TYPE_POINTER || type_is_resource(value->type);
    if (is_reference && value->op != OP_RESULT && value->op != OP_CALL && depends_only_on_operands(value)) {
        Value *copy = build_exact(&b, value->op, value->type, value->operand_count, value->operands);
        repair_operands(repair, copy);
        return copy;
    }
    Value **variable = &repair->variables[value->id];
    if (!*variable) {
        Builder after = builder_after(value_definer(value));
        *variable = build_var(&after, value->type, value->name);
        build_store(&after, *variable, value);
    }
    widen_variable(*variable, user);
    return build_load(&b, *variable);
}

static void repair_operands(Repair *repair, Value *user) {
    for (uint32_t i = 0; i < user->operand_count; i++)
        if (!is_visible(repair, user->operands[i]))
            user->operands[i] = bring_into_view(repair, user->operands[i], user);
}

static void set_visible(Repair *repair, Value *inst, bool visible) {
    repair->visible[inst->id] = visible;
    if (is_control(inst))
        FOR_EACH (result, inst->control->results)
            repair->visible[result->id] = visible;
}

static void repair_region(Repair *repair, Block *region) {
    FOR_EACH (param, region->params)
        repair->visible[param->id] = true;
    FOR_INSTS (inst, region) {
        repair_operands(repair, inst);
        FOR_REGIONS (inner, inst)
            repair_region(repair, inner);
        set_visible(repair, inst, true);
    }
    FOR_INSTS (inst, region)
        set_visible(repair, inst, false);
}

static void repair_dominance(Function *function) {
    uint32_t size = function_number(function);
    Repair repair = {NEW_SCRATCH(bool, size), NEW_SCRATCH(Value *, size)};
    repair_region(&repair, function->body);
    scratch_free(repair.visible);
    scratch_free(repair.variables);
}

static bool has_early_exits(Function *function) {
    FOR_INSTS_DEEP (inst, function->body)
        if (inst->op == OP_BLOCK || (inst->op == OP_RETURN && inst != function->body->last))
            return true;
    return false;
}

static void remove_early_exits(Function *function) {
    Block *body = function->body;
    Value *final = body->last, *first = take_instructions(body);
    Lowering l = {0};
    Builder b = builder_before(final);
    if (function->result != T_VOID)
        l.result = build_var(&b, function->result, NULL);
    open_scope(&l, &b, NULL);
    Flow flow = flow_at((Position){body, 0});
    lower_run(&l, &flow, first, final);
    close_scope(&l);
    arrfree(l.scopes);
    if (l.result)
        final->operands[0] = build_load(&b, l.result);
    if (l.moved)
        repair_dominance(function);
}

void pass_lower(Module *module) {
    FOR_EACH (function, module->functions)
        if (is_transformable(function) && has_early_exits(function))
            remove_early_exits(function);
    transform_functions(module, promote_and_sweep);
}
