// WGSL allows a barrier only where its compiler can prove that the whole group arrives, and it trusts no value from
// mutable memory. So a condition that all threads read from one place goes through `workgroupUniformLoad`.
#include "ir/analysis/uniformity.h"
#include "passes/legalize/steps.h"

typedef struct {
    Legalizer *l;
    Global *vote;
    struct {
        Function *key;
        bool value;
    } * waits; // whether it has a barrier, at any depth
} Prover;

static bool guard_function(Prover *prover, Function *function);

static bool is_mutable_load(const Value *value) {
    if (value->op != OP_LOAD)
        return false;
    Space space = value->operands[0]->type->space;
    return space != SPACE_UNIFORM && space != SPACE_READONLY;
}

static bool is_threads_own(const Value *value) {
    return value->op == OP_THREAD_ID || value->op == OP_LANE_INDEX || is_atomic(value);
}

// The operands of an instruction, or what a result or a loop's parameter is chosen from.
static void push_sources(Value ***pending, Value *value) {
    Value *control = value->op == OP_RESULT ? value->owner : value->op == OP_PARAM ? value->block->owner : NULL;
    for (uint32_t i = 0; value->op != OP_CALL && i < value->operand_count; i++)
        arrput(*pending, value->operands[i]);
    if (!control)
        return;
    if (control->operand_count)
        arrput(*pending, control->operands[control->op == OP_LOOP ? value->index : 0]);
    FOR_REGIONS (region, control)
        arrput(*pending, *region_yield(region, value->index));
}

static bool depends_on(Value *condition, uint32_t id_count, bool (*is_wanted)(const Value *)) {
    bool *seen = NEW_SCRATCH(bool, id_count), found = false;
    Value **pending = NULL;
    arrput(pending, condition);
    while (LEN(pending) && !found) {
        Value *value = arrpop(pending);
        if (!is_local_value(value) || seen[value->id])
            continue;
        seen[value->id] = true;
        found = is_wanted(value);
        push_sources(&pending, value);
    }
    arrfree(pending);
    scratch_free(seen);
    return found;
}

static void broadcast_condition(Prover *prover, Value *user) {
    if (!prover->vote)
        prover->vote = module_add_global(prover->l->module, "vote", SPACE_SHARED, T_U32);
    Builder b = {user->block, user, user->loc, 0};
    Value *condition = user->operands[0];
    build2(&b, OP_STORE, prover->vote->address, build_convert(&b, T_U32, condition));
    Value *agreed = build_text(&b, OP_TARGET_CODE, T_U32, "workgroupUniformLoad($0)", 1, &prover->vote->address);
    user->operands[0] = build_convert(&b, condition->type, agreed);
}

typedef struct {
    Prover *prover;
    Function *function;
    Uniformity uniformity; // found when it is first needed
    Value **users;         // of the conditions to broadcast
} Walk;

typedef struct {
    bool waits;
    Value *fence; // one of them, which WGSL writes as a barrier
} Found;

static void guard_control(Walk *walk, Value *control, Value *fence) {
    Value *user = control->op == OP_LOOP ? loop_body(control)->last : control;
    if (!walk->uniformity.values)
        walk->uniformity = find_uniformity(walk->function, (WaveModel){0});
    Value *condition = user->operands[0];
    if (is_same_in(&walk->uniformity, condition, SAME_IN_GROUP)) {
        if (depends_on(condition, walk->uniformity.id_count, is_mutable_load))
            arrput(walk->users, user);
    } else if (fence && depends_on(condition, walk->uniformity.id_count, is_threads_own)) {
        fail_unsupported(walk->prover->l, fence->loc, "a memory barrier that only some threads of a group reach");
    }
}

static Found guard_block(Walk *walk, Block *block) {
    Found found = {0};
    FOR_INSTS (inst, block) {
        Found inner = {.fence = inst->op == OP_FENCE ? inst : NULL};
        inner.waits = inner.fence || inst->op == OP_BARRIER;
        inner.waits |= inst->op == OP_CALL && guard_function(walk->prover, inst->callee);
        FOR_REGIONS (region, inst) {
            Found in_region = guard_block(walk, region);
            inner = (Found){inner.waits || in_region.waits, inner.fence ? inner.fence : in_region.fence};
        }
        if (inner.waits && op_info[inst->op].shape == SHAPE_CONTROL)
            guard_control(walk, inst, inner.fence);
        found = (Found){found.waits || inner.waits, found.fence ? found.fence : inner.fence};
    }
    return found;
}

static bool guard_function(Prover *prover, Function *function) {
    if (hmgeti(prover->waits, function) >= 0 || !function->body)
        return hmget(prover->waits, function);
    hmput(prover->waits, function, false);
    Walk walk = {.prover = prover, .function = function};
    bool waits = guard_block(&walk, function->body).waits;
    if (walk.uniformity.values)
        free_uniformity(&walk.uniformity);
    FOR_EACH (user, walk.users)
        broadcast_condition(prover, user);
    arrfree(walk.users);
    hmput(prover->waits, function, waits);
    return waits;
}

void prove_barriers_uniform(Legalizer *l) {
    if (l->target != TARGET_WGSL || !(l->has_op[OP_BARRIER] || l->has_op[OP_FENCE]))
        return;
    Prover prover = {.l = l};
    FOR_EACH (function, l->module->functions)
        guard_function(&prover, function);
    hmfree(prover.waits);
}
