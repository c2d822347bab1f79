// Finds which values are the same in all threads that compute them together, and which step evenly from lane to lane.
#include "emit/cpu/cpu.h"

typedef struct {
    Variations found;
    bool compares_lanes;
    bool *is_thread_loop;  // by id
    uint32_t *declared_at; // by id, for a variable: `divergence` where it is declared
    uint32_t divergence;   // enclosing constructs that only some threads enter; 0 outside the threads altogether
    bool changed;
    bool gave_up; // all that loops carry, and every variable of the threads, counts as varying
} Analysis;

enum {
    MAX_STRIDE = 1 << 16,
    MOST_ROUNDS =
        32, // each takes a variation once more round the loops, and a program can need as many as it has values
};

static const LaneVariation UNIFORM = {.known = true}, VARYING = {.known = true, .varying = true};

LaneVariation lane_variation(const Variations *variations, Value *value) {
    if (is_local_value(value))
        return variations->values[value->id];
    return (LaneVariation){.known = true, .aligned = is_constant(value) && value->bits % MAX_LANES == 0};
}

static LaneVariation of(Analysis *a, Value *value) { return lane_variation(&a->found, value); }

// Variations only ever widen, which is what ends the search.
static void widen(Analysis *a, Value *value, LaneVariation more) {
    LaneVariation *old = &a->found.values[value->id];
    if (old->known && (old->varying || old->stride != more.stride))
        more = VARYING;
    more.aligned &= !old->known || old->aligned;
    a->changed |= !old->known || more.varying != old->varying || more.aligned != old->aligned;
    *old = more;
}

static LaneVariation stepping(int64_t stride, bool aligned) {
    if (stride < -MAX_STRIDE || stride > MAX_STRIDE)
        return VARYING;
    return (LaneVariation){.known = true, .stride = (int32_t)stride, .aligned = aligned};
}

static bool is_word(Type *type) { return type == T_I32 || type == T_U32; }

// Arithmetic on 32-bit integers that are not varying. The caller deals with any other op.
static bool index_variation(Analysis *a, Value *inst, LaneVariation *result) {
    Value *left = inst->operands[0], *right = inst->operands[inst->operand_count - 1];
    if (is_constant(left) && (inst->op == OP_MUL || inst->op == OP_AND)) {
        left = right;
        right = inst->operands[0];
    }
    LaneVariation x = of(a, left), y = of(a, right);
    if (!is_word(left->type) || x.varying || y.varying)
        return false;
    int32_t number = is_constant(right) ? (int32_t)right->bits : 0;
    // The lanes of such a value lie between two multiples of the lane count, so they differ only in the low bits.
    bool in_one_block = x.stride == 1 && x.aligned && is_constant(right);
    bool divides_blocks = in_one_block && inst->type == T_U32 && number && number % MAX_LANES == 0;
    switch (inst->op) {
    case OP_CONVERT:
    case OP_BITCAST: *result = x; return true;
    case OP_ADD: *result = stepping((int64_t)x.stride + y.stride, x.aligned && y.aligned); return true;
    case OP_SUB: *result = stepping((int64_t)x.stride - y.stride, x.aligned && y.aligned); return true;
    case OP_MUL:
        *result = stepping((int64_t)x.stride * number, x.aligned || y.aligned);
        return is_constant(right) || (!x.stride && !y.stride);
    case OP_SHL:
        *result = stepping(x.stride * ((int64_t)1 << (number & 31)), x.aligned || 1U << (number & 31) >= MAX_LANES);
        return is_constant(right);
    case OP_DIV: *result = UNIFORM; return divides_blocks;
    case OP_REM: *result = x; return divides_blocks;
    case OP_SHR: *result = UNIFORM; return in_one_block && 1U << (number & 31) >= MAX_LANES;
    case OP_AND:
        *result = stepping(number & 1, true);
        return in_one_block && (right->bits % MAX_LANES == 0 || right->bits % MAX_LANES == MAX_LANES - 1);
    default: return false;
    }
}

static LaneVariation inst_variation(Analysis *a, Value *inst) {
    LaneVariation result;
    if (is_word(inst->type) && inst->operand_count && index_variation(a, inst, &result))
        return result;
    if (op_info[inst->op].effects & (EFFECT_WRITES_OUTSIDE | EFFECT_CONVERGENT) && a->divergence)
        return VARYING;
    // The vector library rounds otherwise than the scalar one, so every copy must use the same.
    if (is_precise(inst) && op_has(inst->op, TRAIT_TRANSCENDENTAL) && a->divergence)
        return VARYING;
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (!is_uniform(&a->found, inst->operands[i]))
            return VARYING;
    return UNIFORM;
}

// A variable can be shared while all threads that have it write the same to it.
static void note_write(Analysis *a, Value *inst, Value *pointer) {
    Value *root = pointer->type->kind == TYPE_POINTER ? pointer_root(pointer) : pointer;
    if (root->op != OP_VAR || !a->declared_at[root->id])
        return;
    if (a->gave_up || inst->op != OP_STORE || a->divergence > a->declared_at[root->id] ||
        inst_variation(a, inst).varying)
        widen(a, root, VARYING);
}

static void visit_block(Analysis *a, Block *block);

static void visit_if(Analysis *a, Value *inst) {
    bool diverges = !is_uniform(&a->found, inst->operands[0]);
    a->divergence += diverges;
    FOR_REGIONS (region, inst) {
        visit_block(a, region);
        FOR_EACH (result, inst->control->results)
            widen(a, result, diverges ? VARYING : of(a, *region_yield(region, result_index)));
    }
    a->divergence -= diverges;
}

int counter_step(Value *loop, uint32_t index) {
    Value *param = loop_body(loop)->params[index], *next = *region_yield(loop_body(loop), index);
    if (!is_word(param->type) || (next->op != OP_ADD && next->op != OP_SUB) || next->operands[0] != param ||
        !is_constant(next->operands[1]))
        return 0;
    int32_t step = (int32_t)next->operands[1]->bits;
    return step != 1 && step != -1 ? 0 : next->op == OP_ADD ? step : -step;
}

// As for Variations.staggered. A reverse sweep is such a loop, and its tapes are then read at one index in all lanes.
static uint32_t staggered_counter(Analysis *a, Value *loop) {
    Block *body = loop_body(loop);
    Value *again = body->last->operands[0];
    if (!a->compares_lanes || again->op < OP_NE || again->op > OP_GE)
        return 0;
    Value *counter = again->operands[0], *bound = again->operands[1];
    if (is_local_value(bound) && (block_contains(body, value_block(bound)) || !is_uniform(&a->found, bound)))
        return 0;
    FOR_EACH (param, body->params)
        if ((counter == param || counter == *region_yield(body, param_index)) && counter_step(loop, param_index) &&
            of(a, loop->operands[param_index]).varying && is_uniform(&a->found, param))
            return param_index + 1;
    return 0;
}

static void visit_loop(Analysis *a, Value *loop) {
    Block *body = loop_body(loop);
    bool of_threads = a->is_thread_loop[loop->id];
    uint32_t staggered = a->found.staggered[loop->id] = staggered_counter(a, loop);
    FOR_EACH (param, body->params)
        widen(a, param,
              of_threads                     ? stepping(1, true)
              : param_index + 1 == staggered ? UNIFORM
              : staggered || a->gave_up      ? VARYING
                                             : of(a, loop->operands[param_index]));
    bool diverges = of_threads || staggered || !is_uniform(&a->found, body->last->operands[0]);
    a->divergence += diverges;
    visit_block(a, body);
    a->divergence -= diverges;
    for (uint32_t i = 0; !of_threads && i < LEN(body->params); i++) {
        widen(a, body->params[i], of(a, *region_yield(body, i)));
        widen(a, loop->control->results[i], diverges ? VARYING : of(a, body->params[i]));
    }
}

static void visit_block(Analysis *a, Block *block) {
    FOR_INSTS (inst, block) {
        if (inst->op == OP_IF) {
            visit_if(a, inst);
        } else if (inst->op == OP_LOOP) {
            visit_loop(a, inst);
        } else if (inst->op == OP_VAR) {
            a->declared_at[inst->id] = a->divergence;
        } else if (!is_terminator(inst)) {
            widen(a, inst, inst_variation(a, inst));
            if (inst->op == OP_STORE || op_info[inst->op].effects & EFFECT_WRITES_OUTSIDE)
                for (uint32_t i = 0; i < inst->operand_count; i++)
                    note_write(a, inst, inst->operands[i]);
        }
    }
}

Variations find_variations(Function *function, Value **thread_loops) {
    uint32_t count = function_number(function);
    Analysis a = {.found = {NEW_SCRATCH(LaneVariation, count), NEW_SCRATCH(uint32_t, count)},
                  .compares_lanes = thread_loops != NULL,
                  .is_thread_loop = NEW_SCRATCH(bool, count),
                  .declared_at = NEW_SCRATCH(uint32_t, count),
                  .divergence = !thread_loops};
    FOR_EACH (loop, thread_loops)
        a.is_thread_loop[loop->id] = true;
    FOR_EACH (param, function_params(function))
        widen(&a, param, !thread_loops && param_index == FLAT_THREAD ? VARYING : UNIFORM);
    for (int round = 0; round == 0 || a.changed; round++) {
        a.changed = false;
        a.gave_up = round >= MOST_ROUNDS;
        visit_block(&a, function->body);
    }
    scratch_free(a.is_thread_loop);
    scratch_free(a.declared_at);
    return a.found;
}
