// Starts from all values being the same everywhere, and widens what is known until it holds.
#include "ir/analysis/uniformity.h"

#include "ir/target/target.h"

enum {
    MAX_STRIDE = 1 << 16,
    // Each round takes a variation once more round the loops, and a program can need as many as it has values.
    MOST_ROUNDS = 32,
};

// Where the walk is. A depth counts the regions around an instruction.
typedef struct {
    Spread spread; // of the region
    uint32_t depth;
    uint32_t thread_loop_depth;     // inside the enclosing loop of threads, or 0
    uint32_t parted_at[VARIES + 1]; // by spread: the depth of the innermost region whose own condition has it
} Nesting;

typedef struct {
    Uniformity found;
    WaveModel model;
    uint32_t group_size[3]; // zeros if it is unknown
    uint32_t *declared_at;  // by id: the depth of a variable
    Nesting at;
    bool again;   // something has widened that instructions already visited may depend on
    bool gave_up; // all that loops carry, and every variable, counts as varying
} Analysis;

// ---- Questions ----

static bool is_word(const Type *type) { return type->kind == TYPE_I32 || type->kind == TYPE_U32; }

Variation variation_of(const Uniformity *uniformity, const Value *value) {
    if (is_local_value(value))
        return uniformity->values[value->id];
    if (value->op == OP_GLOBAL && value->type->space == SPACE_PRIVATE)
        return (Variation){.spread = VARIES};
    if (value->op == OP_GLOBAL)
        return (Variation){.spread = value->type->space == SPACE_SHARED ? SAME_IN_GROUP : SAME_IN_DISPATCH};
    uint32_t wave = uniformity->wave_size;
    return (Variation){.aligned = is_word(value->type) && wave && !(value->bits & (wave - 1))};
}

Spread region_spread(const Uniformity *uniformity, const Block *region) {
    return region->owner ? uniformity->values[region->owner->id].spread : uniformity->body;
}

Value *shared_counter(const Uniformity *uniformity, const Value *loop) {
    FOR_EACH (param, loop_body(loop)->params)
        if (param->id == uniformity->shared_counters[loop->id])
            return param;
    return NULL;
}

int unit_step(Value *param) {
    Value *next = *region_yield(param->block, param->index);
    bool adds = next->op == OP_ADD || next->op == OP_SUB;
    if (!is_word(param->type) || !adds || next->operands[0] != param || !is_constant(next->operands[1]))
        return 0;
    int32_t step = (int32_t)next->operands[1]->bits;
    if (step != 1 && step != -1)
        return 0;
    return next->op == OP_ADD ? step : -step;
}

static bool is_defined_in(Block *region, Value *value) {
    return is_local_value(value) && block_contains(region, value_block(value));
}

Value *thread_loop_count(Value *loop) {
    if (!(loop->flags & VALUE_THREADS) || loop->op != OP_LOOP || loop->operand_count != 1)
        return NULL;
    Block *body = loop_body(loop);
    Value *again = body->last->operands[0];
    bool counts_up = loop->operands[0] == constant_zero(T_U32) && unit_step(body->params[0]) == 1;
    if (!counts_up || again->op != OP_LT || again->operands[0] != *region_yield(body, 0))
        return NULL;
    return is_defined_in(body, again->operands[1]) ? NULL : again->operands[1];
}

// ---- Variations ----

static Variation of(const Analysis *a, const Value *value) { return variation_of(&a->found, value); }
static Variation with_spread(Spread spread) { return (Variation){.spread = spread}; }

// That of something which is decided by a value, and does not step with it.
static Spread deciding(const Analysis *a, const Value *value) {
    Spread spread = of(a, value).spread;
    return spread == STEPS_IN_WAVE ? VARIES : spread;
}

// That of what each thread has for itself.
static Spread own_spread(const Analysis *a) {
    const uint32_t *size = a->group_size;
    bool is_alone = size[0] == 1 && size[1] == 1 && size[2] == 1 && !a->at.thread_loop_depth;
    return is_alone ? SAME_IN_GROUP : VARIES;
}

static Variation stepping(Spread operands, int64_t stride, bool aligned) {
    if (stride < -MAX_STRIDE || stride > MAX_STRIDE)
        return with_spread(VARIES);
    Spread spread = stride ? STEPS_IN_WAVE : MIN(operands, SAME_IN_WAVE);
    return (Variation){.spread = spread, .aligned = aligned, .stride = (int32_t)stride};
}

// For a value that is one of several, where the choice among them has the spread `choice`.
static Variation chosen_by(Spread choice, Variation variation) {
    if (choice == VARIES)
        return (Variation){.spread = VARIES, .follows_thread = variation.follows_thread};
    variation.spread = MAX(variation.spread, choice);
    return variation;
}

// Returns whether that changed anything.
static bool widen(Analysis *a, const Value *value, Variation more) {
    Variation *slot = &a->found.values[value->id], old = *slot;
    if (old.visited) {
        more.spread = old.stride == more.stride ? MAX(old.spread, more.spread) : VARIES;
        more.aligned &= old.aligned;
        more.follows_thread |= old.follows_thread;
    }
    *slot = chosen_by(more.spread, more);
    slot->visited = true;
    return slot->spread != old.spread || slot->aligned != old.aligned;
}

// ---- Instructions ----

static Variation thread_id_along(const Analysis *a, uint32_t axis) {
    const uint32_t *size = a->group_size;
    uint32_t wave = a->model.wave_size;
    uint64_t below = 1, above = 1;
    for (uint32_t i = 0; i < 3; i++) {
        below *= i < axis ? size[i] : 1;
        above *= i > axis ? size[i] : 1;
    }
    if (size[axis] == 1)
        return (Variation){.spread = SAME_IN_DISPATCH, .aligned = true};
    if (!size[axis] || !wave)
        return with_spread(VARIES);
    if (below % wave == 0)
        return with_spread(SAME_IN_WAVE);
    if (below == 1 && (size[axis] % wave == 0 || above == 1))
        return stepping(STEPS_IN_WAVE, 1, true);
    return with_spread(VARIES);
}

// A 32-bit integer, or one member of a vector of them.
typedef struct {
    Variation variation;
    bool is_constant;
    uint32_t number;
} Word;

static Word constant_word(const Analysis *a, uint32_t number) {
    uint32_t wave = a->model.wave_size;
    return (Word){{.aligned = wave && number % wave == 0}, true, number};
}

static Word word_of(const Analysis *a, const Value *value) {
    return (Word){of(a, value), is_constant(value), is_constant(value) ? (uint32_t)value->bits : 0};
}

// For an op on consecutive, aligned values and a constant. The lanes of those differ only in their low bits.
static Variation block_variation(const Analysis *a, const Value *inst, uint32_t number) {
    uint32_t wave = a->model.wave_size, low_bits = number & (wave - 1);
    bool divides_waves = type_lane(inst->type)->kind == TYPE_U32 && number && !low_bits;
    if (inst->op == OP_DIV && divides_waves)
        return with_spread(SAME_IN_WAVE);
    if (inst->op == OP_REM && divides_waves)
        return stepping(STEPS_IN_WAVE, 1, true);
    if (inst->op == OP_SHR && 1U << (number & 31) >= wave)
        return with_spread(SAME_IN_WAVE);
    if (inst->op == OP_AND && (!low_bits || low_bits == wave - 1))
        return stepping(STEPS_IN_WAVE, number & 1, true);
    return with_spread(VARIES);
}

static bool is_word_arithmetic(const Value *inst) {
    Shape shape = op_info[inst->op].shape;
    return (shape == SHAPE_SAME || shape == SHAPE_CAST) && inst->operand_count <= 2 && !op_info[inst->op].effects &&
           is_word(type_lane(inst->type)) && is_word(type_lane(inst->operands[0]->type));
}

// An op with one operand has it twice.
static Variation arithmetic_variation(const Analysis *a, const Value *inst, Word left, Word right) {
    if (left.is_constant && !right.is_constant && op_has(inst->op, TRAIT_COMMUTES))
        return arithmetic_variation(a, inst, right, left);
    Variation x = left.variation, y = right.variation;
    Spread spread = MAX(x.spread, y.spread);
    int64_t power = (int64_t)1 << (right.number & 31);
    if (spread == VARIES)
        return with_spread(VARIES);
    if (op_info[inst->op].shape == SHAPE_CAST)
        return x;
    if (inst->op == OP_ADD)
        return stepping(spread, (int64_t)x.stride + y.stride, x.aligned && y.aligned);
    if (inst->op == OP_SUB)
        return stepping(spread, (int64_t)x.stride - y.stride, x.aligned && y.aligned);
    if (inst->op == OP_MUL && (right.is_constant || spread != STEPS_IN_WAVE))
        return stepping(spread, (int64_t)x.stride * (int32_t)right.number, x.aligned || y.aligned);
    if (inst->op == OP_SHL && right.is_constant)
        return stepping(spread, x.stride * power, x.aligned || power >= a->model.wave_size);
    if (x.stride == 1 && x.aligned && right.is_constant)
        return block_variation(a, inst, right.number);
    return with_spread(spread == STEPS_IN_WAVE ? VARIES : spread);
}

// A thread's position comes as a vector, so this looks `depth` instructions back for what one member is made of.
static Word member_word(const Analysis *a, Value *vector, uint32_t index, int depth) {
    if (is_constant(vector))
        return word_of(a, constant_member(vector, index));
    if (vector->op == OP_CONSTRUCT)
        return word_of(a, vector->operands[index]);
    if (vector->op == OP_THREAD_ID)
        return (Word){.variation = thread_id_along(a, index)};
    if (vector->op == OP_GROUP_SIZE && a->group_size[index])
        return constant_word(a, a->group_size[index]);
    if (!depth || !is_word_arithmetic(vector))
        return word_of(a, vector);
    Word left = member_word(a, vector->operands[0], index, depth - 1);
    Word right = vector->operand_count > 1 ? member_word(a, vector->operands[1], index, depth - 1) : left;
    return (Word){.variation = arithmetic_variation(a, vector, left, right)};
}

static bool extracts_word(const Value *inst) {
    if (inst->op != OP_EXTRACT || !is_word(inst->type) || inst->operands[0]->type->kind != TYPE_VECTOR)
        return false;
    return is_constant(inst->operands[1]) && inst->operands[1]->bits < inst->operands[0]->type->count;
}

static Spread operands_spread(const Analysis *a, const Value *inst) {
    Spread spread = SAME_IN_DISPATCH;
    for (uint32_t i = 0; i < inst->operand_count; i++)
        spread = MAX(spread, deciding(a, inst->operands[i]));
    return spread;
}

static Spread wave_op_spread(const Analysis *a, const Value *inst) {
    bool reads_any_lane = inst->op == OP_WAVE_READ && deciding(a, inst->operands[1]) == VARIES;
    return inst->flags & VALUE_PREFIX || reads_any_lane ? VARIES : SAME_IN_WAVE;
}

static Variation inst_variation(const Analysis *a, const Value *inst) {
    enum { MEMBER_DEPTH = 5 };
    if (extracts_word(inst))
        return member_word(a, inst->operands[0], (uint32_t)inst->operands[1]->bits, MEMBER_DEPTH).variation;
    if (is_word(inst->type) && is_word_arithmetic(inst)) {
        Value *last = inst->operands[inst->operand_count - 1];
        return arithmetic_variation(a, inst, word_of(a, inst->operands[0]), word_of(a, last));
    }
    switch (inst->op) {
    case OP_THREAD_ID: return with_spread(own_spread(a));
    case OP_GROUP_ID: return with_spread(SAME_IN_GROUP);
    case OP_LANE_INDEX: return a->model.wave_size ? stepping(STEPS_IN_WAVE, 1, true) : with_spread(VARIES);
    case OP_CALL: return with_spread(MAX(own_spread(a), operands_spread(a, inst)));
    default: break;
    }
    Effects effects = op_info[inst->op].effects;
    if (effects & EFFECT_WRITES_OUTSIDE)
        return with_spread(own_spread(a));
    return with_spread(effects & EFFECT_CONVERGENT ? wave_op_spread(a, inst) : operands_spread(a, inst));
}

static bool follows_thread(const Analysis *a, const Value *inst) {
    bool follows = inst->op == OP_THREAD_ID || inst->op == OP_LANE_INDEX;
    for (uint32_t i = 0; i < inst->operand_count && inst->op != OP_LOAD; i++)
        follows |= of(a, inst->operands[i]).follows_thread;
    return follows;
}

// Threads have the same in a variable while all of them that have it write the same to it.
static void note_write(Analysis *a, const Value *inst, Value *variable) {
    uint32_t declared_at = a->declared_at[variable->id];
    Spread spread = inst->op == OP_STORE && !a->gave_up ? operands_spread(a, inst) : own_spread(a);
    for (Spread parting = spread; parting <= VARIES; parting++)
        if (a->at.parted_at[parting] > declared_at)
            spread = parting;
    if (declared_at < a->at.thread_loop_depth) // the threads of the loop share it
        spread = SAME_IN_GROUP;
    a->again |= widen(a, variable, with_spread(spread));
}

static void visit_inst(Analysis *a, Value *inst) {
    Variation variation = inst_variation(a, inst);
    variation.follows_thread = variation.spread > SAME_IN_GROUP && follows_thread(a, inst);
    widen(a, inst, variation);
    if (inst->op != OP_STORE && inst->op != OP_CALL && !(op_info[inst->op].effects & EFFECT_WRITES_OUTSIDE))
        return;
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (is_local_pointer(inst->operands[i]) && pointer_root(inst->operands[i])->op == OP_VAR)
            note_write(a, inst, pointer_root(inst->operands[i]));
}

// ---- Regions ----

static void visit_block(Analysis *a, Block *block);

// `condition` is the spread of what decides whether, or how often, the regions run.
static void visit_regions(Analysis *a, Value *control, Spread condition) {
    Nesting outer = a->at;
    a->at.spread = MAX(outer.spread, condition);
    a->at.parted_at[condition] = ++a->at.depth;
    if (thread_loop_count(control))
        a->at.thread_loop_depth = a->at.depth;
    widen(a, control, with_spread(a->at.spread));
    FOR_REGIONS (region, control)
        visit_block(a, region);
    a->at = outer;
}

static void visit_branch(Analysis *a, Value *branch) {
    Spread condition = operands_spread(a, branch);
    visit_regions(a, branch, condition);
    FOR_REGIONS (region, branch)
        FOR_EACH (result, branch->control->results)
            widen(a, result, chosen_by(condition, of(a, *region_yield(region, result_index))));
}

static Value *find_shared_counter(const Analysis *a, Value *loop) {
    Block *body = loop_body(loop);
    Value *again = body->last->operands[0];
    if (op_info[again->op].shape != SHAPE_COMPARE || again->op == OP_EQ || again->operand_count != 2)
        return NULL;
    Value *compared = again->operands[0], *bound = again->operands[1];
    if (is_defined_in(body, bound) || deciding(a, bound) == VARIES)
        return NULL;
    FOR_EACH (param, body->params) {
        bool is_compared = compared == param || compared == *region_yield(body, param_index);
        bool starts_apart = of(a, loop->operands[param_index]).spread == VARIES;
        if (is_compared && starts_apart && unit_step(param) && deciding(a, param) != VARIES)
            return param;
    }
    return NULL;
}

static void visit_loop(Analysis *a, Value *loop) {
    Block *body = loop_body(loop);
    Value *again = body->last->operands[0];
    Value *counter = a->model.shares_counters ? find_shared_counter(a, loop) : NULL;
    a->found.shared_counters[loop->id] = counter ? counter->id : 0;
    FOR_EACH (param, body->params) {
        Variation first = of(a, loop->operands[param_index]);
        if (counter || a->gave_up)
            first = with_spread(param == counter ? SAME_IN_WAVE : VARIES);
        first.follows_thread = false;
        widen(a, param, first);
    }
    Spread assumed = counter || a->gave_up ? VARIES : deciding(a, again);
    visit_regions(a, loop, assumed);
    Spread condition = MAX(assumed, deciding(a, again));
    a->again |= condition != assumed;
    FOR_EACH (param, body->params) {
        Variation next = of(a, *region_yield(body, param_index));
        next.follows_thread = false;
        a->again |= widen(a, param, next);
        widen(a, loop->control->results[param_index], chosen_by(condition, of(a, param)));
    }
}

static void visit_thread_loop(Analysis *a, Value *loop) {
    Variation thread = a->model.wave_size ? stepping(STEPS_IN_WAVE, 1, true) : with_spread(VARIES);
    thread.follows_thread = true;
    widen(a, loop_body(loop)->params[0], thread);
    visit_regions(a, loop, SAME_IN_GROUP);
    widen(a, loop->control->results[0], with_spread(deciding(a, thread_loop_count(loop))));
}

static void visit_block(Analysis *a, Block *block) {
    FOR_INSTS (inst, block) {
        if (inst->op == OP_LOOP && thread_loop_count(inst))
            visit_thread_loop(a, inst);
        else if (inst->op == OP_LOOP)
            visit_loop(a, inst);
        else if (is_control(inst))
            visit_branch(a, inst);
        else if (inst->op == OP_VAR)
            a->declared_at[inst->id] = a->at.depth;
        else if (!is_terminator(inst))
            visit_inst(a, inst);
    }
}

Uniformity find_uniformity(Function *function, WaveModel model) {
    uint32_t count = function_number(function);
    bool is_entry = function->flags & FUNCTION_ENTRY;
    Spread given = is_entry ? SAME_IN_DISPATCH : VARIES;
    Analysis a = {.found = {NEW_SCRATCH(Variation, count), NEW_SCRATCH(uint32_t, count), count, model.wave_size, given},
                  .model = model,
                  .declared_at = NEW_SCRATCH(uint32_t, count),
                  .at.spread = given,
                  .again = true};
    if (is_entry && !has_attribute(function->attributes, ATTR_SPECIALISED_SIZE))
        entry_started_threads(function, a.group_size);
    FOR_EACH (param, function_params(function))
        widen(&a, param, with_spread(given));
    for (int round = 0; a.again; round++) {
        a.again = false;
        a.gave_up = round >= MOST_ROUNDS;
        visit_block(&a, function->body);
    }
    scratch_free(a.declared_at);
    return a.found;
}

void free_uniformity(Uniformity *uniformity) {
    scratch_free(uniformity->values);
    scratch_free(uniformity->shared_counters);
    *uniformity = (Uniformity){0};
}
