// What runs again must decide the same. Compilers fuse and reorder floats differently in two copies of an expression,
// so the floats that a repeated branch, trip count or index comes from are marked `precise`, which pins their bits.
#include "ir/analysis/origins.h"
#include "passes/autodiff/plan/retrace.h"

typedef struct {
    const bool *runs_again; // by id; NULL if everything does
    Memory memory;
    bool *is_pinned; // by id
    Value **pending;
    Value **outside_writes; // until a pinned load has pinned them
    struct {
        Function *key;
        bool value;
    } * deciding_functions;
} Pinner;

static bool has_decisions(Pinner *p, Function *function) {
    if (hmgeti(p->deciding_functions, function) >= 0)
        return hmget(p->deciding_functions, function);
    Function **reached = NULL;
    bool decides = false;
    arrput(reached, function);
    FOR_EACH (next, reached) {
        hmput(p->deciding_functions, next, false);
        FOR_INSTS_DEEP (inst, next->body) {
            decides |= is_decision(inst);
            if (inst->op != OP_CALL)
                continue;
            if (hmgeti(p->deciding_functions, inst->callee) < 0)
                arrput(reached, inst->callee);
            decides |= hmget(p->deciding_functions, inst->callee);
            if (hmgeti(p->deciding_functions, inst->callee) < 0)
                hmput(p->deciding_functions, inst->callee, false);
        }
    }
    FOR_EACH (next, reached) // some of which may decide nothing; pinning them costs only a little speed
        hmput(p->deciding_functions, next, decides);
    arrfree(reached);
    return decides;
}

static bool runs_again(const Pinner *p, const Value *value) {
    return is_local_value(value) && value->id && (!p->runs_again || p->runs_again[value->id]);
}

static void pin(void *pinner, Value *value) {
    Pinner *p = pinner;
    if (value->op == OP_SAVED)
        value = value->operands[0];
    if (!runs_again(p, value) || p->is_pinned[value->id])
        return;
    p->is_pinned[value->id] = true;
    arrput(p->pending, value);
}

static bool may_fuse(const Pinner *p, const Value *sum, const Value *product) {
    bool is_free = product->op == OP_MUL && (!(product->flags & VALUE_PRECISE) || p->is_pinned[product->id]);
    return is_free && runs_again(p, product) && !(product->flags & VALUE_STORED) && product->block == sum->block;
}

// A pinned sum is never fused downstream, so it is fused here, once for both copies.
static void fuse_product(Pinner *p, Value *sum) {
    uint32_t side = may_fuse(p, sum, sum->operands[0]) ? 0 : 1;
    Value *product = sum->operands[side], *addend = sum->operands[!side];
    if (!may_fuse(p, sum, product))
        return;
    sum->op = OP_FMA;
    sum->operands[0] = product->operands[0];
    sum->operands[1] = product->operands[1];
    value_add_operand(sum, addend);
}

static void follow(Pinner *p, Value *value) {
    bool is_inexact = op_has(value->op, TRAIT_ROUNDS) && type_is_float(value->type);
    if (is_inexact && value->op == OP_ADD && !(value->flags & VALUE_PRECISE))
        fuse_product(p, value);
    if (is_inexact || value->op == OP_CALL)
        value->flags |= VALUE_PRECISE;
    visit_float_inputs(&p->memory, value, pin, p);
    if (op_info[value->op].shape != SHAPE_LEAF && (effects_of(value) & EFFECT_READS_OUTSIDE)) {
        FOR_EACH (write, p->outside_writes)
            pin(p, write);
        arrfree(p->outside_writes);
    }
}

// A derivative in the sweep decides again what its primal call decided, from arguments that may have been recomputed.
static void pin_roots(Pinner *p, Function *function) {
    FOR_INSTS_DEEP (inst, function->body) {
        bool is_call = inst->op == OP_CALL;
        bool is_in_sweep = (inst->flags & VALUE_ADJOINT) && p->runs_again;
        if (is_in_sweep ? is_call && has_decisions(p, inst->callee) : is_decision(inst) && runs_again(p, inst))
            visit_float_inputs(&p->memory, inst, pin, p);
        if (is_call && runs_again(p, inst) && has_decisions(p, inst->callee))
            pin(p, inst);
        if (!p->runs_again && !is_control(inst) && (effects_of(inst) & EFFECT_WRITES_OUTSIDE))
            arrput(p->outside_writes, inst);
    }
}

void pin_decisions(Function *function, const bool *runs_twice) {
    Pinner p = {runs_twice, find_memory(function), .is_pinned = NULL};
    p.is_pinned = NEW_SCRATCH(bool, p.memory.size);
    pin_roots(&p, function);
    while (LEN(p.pending))
        follow(&p, arrpop(p.pending));
    arrfree(p.pending);
    arrfree(p.outside_writes);
    hmfree(p.deciding_functions);
    scratch_free(p.is_pinned);
    free_memory(&p.memory);
}
