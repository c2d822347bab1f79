// Finds a loop's counters and how often it runs, from what must hold for it to go round again.
#include "ir/analysis/ranges.h"
#include "ir/eval/eval.h"

enum {
    MAX_SIMULATED_TRIPS = 512,
    MAX_INFERRED_TRIPS = 1 << 16, // a greater bound that rests on ranges says little more than the type does
};

// ---- Facts ----

// A `select` on a scalar condition, or the result of an `if`.
typedef struct {
    Value *condition, *arms[2];
} Choice;

static bool as_choice(Value *value, Choice *choice) {
    bool is_select = value->op == OP_SELECT && value->operands[0]->type->kind == TYPE_BOOL;
    if (!is_select && (value->op != OP_RESULT || value->owner->op != OP_IF))
        return false;
    Value *inst = value_definer(value);
    choice->condition = value_resolve(inst->operands[0]);
    for (int i = 0; i < 2; i++)
        choice->arms[i] =
            value_resolve(is_select ? inst->operands[i + 1] : *region_yield(inst->control->regions[i], value->index));
    return true;
}

static const LoopFact *fact_about(const LoopFacts *facts, const Value *condition) {
    for (uint32_t i = 0; i < facts->count; i++)
        if (facts->facts[i].condition == condition)
            return &facts->facts[i];
    return NULL;
}

static void add_fact(LoopFacts *facts, Value *condition, bool truth) {
    const LoopFact *known = fact_about(facts, condition);
    if (condition != constant_bool(truth) && (!known || known->truth != truth))
        facts->facts[facts->count++] = (LoopFact){condition, truth, false};
}

// Adds the one or two facts that say the same as `fact`, if there are such.
static bool split_fact(LoopFacts *facts, LoopFact fact) {
    Value *condition = fact.condition;
    if (condition->op == OP_NOT || condition->op == (fact.truth ? OP_AND : OP_OR)) {
        for (uint32_t i = 0; i < condition->operand_count; i++)
            add_fact(facts, condition->operands[i], fact.truth != (condition->op == OP_NOT));
        return true;
    }
    Choice choice;
    if (!as_choice(condition, &choice))
        return false;
    for (int taken = 0; taken < 2; taken++) {
        if (choice.arms[!taken] == constant_bool(!fact.truth)) {
            add_fact(facts, choice.condition, taken == 0);
            add_fact(facts, choice.arms[taken], fact.truth);
            return true;
        }
    }
    return false;
}

void find_loop_facts(Value *loop, LoopFacts *facts) {
    facts->loop = loop;
    facts->count = 0;
    add_fact(facts, loop_body(loop)->last->operands[0], true);
    for (uint32_t i = 0; i < facts->count && facts->count + 2 <= MAX_LOOP_FACTS; i++)
        facts->facts[i].implied = split_fact(facts, facts->facts[i]);
}

static Value *known_truth(const LoopFacts *facts, Value *condition) {
    bool negated = condition->op == OP_NOT;
    const LoopFact *fact = fact_about(facts, negated ? condition->operands[0] : condition);
    return fact ? constant_bool(fact->truth != negated) : NULL;
}

Value *continuing_value(const LoopFacts *facts, Value *value) {
    Choice choice;
    for (;;) {
        Value *truth = value->type->kind == TYPE_BOOL ? known_truth(facts, value) : NULL;
        if (truth)
            return truth;
        if (!as_choice(value, &choice) || !(truth = known_truth(facts, choice.condition)))
            return value;
        value = choice.arms[!truth->bits];
    }
}

// ---- Counters ----

bool is_outside_loop(Value *loop, Value *value) {
    return !is_local_value(value) || !block_contains(loop_body(loop), value_block(value));
}

// Whether `value` is `param` plus or minus something from outside the loop, whenever the loop goes on.
static bool find_step(const LoopFacts *facts, Value *value, Value *param, Induction *induction, uint32_t depth) {
    value = continuing_value(facts, value);
    Choice choice;
    if (as_choice(value, &choice)) {
        Induction other;
        return depth < MAX_SEARCH_DEPTH && find_step(facts, choice.arms[0], param, induction, depth + 1) &&
               find_step(facts, choice.arms[1], param, &other, depth + 1) && induction->step == other.step &&
               induction->down == other.down;
    }
    int sides = value->op == OP_ADD ? 2 : value->op == OP_SUB;
    for (int side = 0; side < sides; side++) {
        Value *step = value->operands[!side];
        if (continuing_value(facts, value->operands[side]) == param && is_outside_loop(facts->loop, step)) {
            *induction = (Induction){step, value->op == OP_SUB};
            return true;
        }
    }
    return false;
}

bool find_induction(const LoopFacts *facts, uint32_t index, Induction *induction) {
    Block *body = loop_body(facts->loop);
    Value *param = body->params[index];
    return kind_is_int(param->type->kind) && find_step(facts, *region_yield(body, index), param, induction, 0);
}

bool loop_induction(Value *loop, uint32_t index, Induction *induction) {
    LoopFacts facts;
    find_loop_facts(loop, &facts);
    return find_induction(&facts, index, induction);
}

// ---- Trip counts ----

static const TripCount unknown_trips = {0, false};

Op mirrored_comparison(Op op) {
    return op == OP_LT ? OP_GT : op == OP_GT ? OP_LT : op == OP_LE ? OP_GE : op == OP_GE ? OP_LE : op;
}
Op negated_comparison(Op op) {
    static const Op opposite[OP_COUNT] = {
        [OP_EQ] = OP_NE, [OP_NE] = OP_EQ, [OP_LT] = OP_GE, [OP_GE] = OP_LT, [OP_LE] = OP_GT, [OP_GT] = OP_LE};
    return opposite[op];
}

// Splits `value` into a counter with a constant step, and a constant.
static bool as_counter(const LoopFacts *facts, Value *value, Range *first, Wide *step, uint32_t depth) {
    Block *body = loop_body(facts->loop);
    Value *inner = value = continuing_value(facts, value);
    Choice choice;
    for (int i = 0; i < MAX_SEARCH_DEPTH && inner->op != OP_PARAM; i++) {
        if (as_choice(inner, &choice))
            inner = choice.arms[0];
        else if (inner->op == OP_ADD || inner->op == OP_SUB)
            inner = inner->operands[is_constant(inner->operands[0])];
    }
    Induction induction, offset = {constant_zero(value->type), false};
    if (inner->op != OP_PARAM || inner->block != body || !find_induction(facts, inner->index, &induction) ||
        (value != inner && !find_step(facts, value, inner, &offset, 0)) || !is_constant(induction.step) ||
        !is_constant(offset.step))
        return false;
    Range initial = range_of_bound(facts->loop->operands[inner->index], depth);
    *first = (Range){initial.low + signed_step(offset), initial.high + signed_step(offset)};
    *step = signed_step(induction);
    return *step != 0 && range_fits(*first, value->type);
}

// For a loop that goes on only while `counter op bound`.
static TripCount solve_comparison(const LoopFacts *facts, Op op, Value *counter, Value *bound, uint32_t depth) {
    Range first;
    Wide step;
    if (!as_counter(facts, counter, &first, &step, depth))
        return unknown_trips;
    Range limit = range_of_bound(bound, depth), all = type_range(counter->type);
    bool exact = first.low == first.high && limit.low == limit.high;
    if (step < 0) { // count upwards in the negated numbers
        first = (Range){-first.high, -first.low};
        limit = (Range){-limit.high, -limit.low};
        all = (Range){-all.high, -all.low};
        step = -step;
        op = mirrored_comparison(op);
    }
    bool meets_limit = exact ? (limit.high - first.low) % step == 0 : step == 1 && limit.low == limit.high;
    if (op != OP_LT && op != OP_LE && !(op == OP_NE && meets_limit && first.high <= limit.low))
        return unknown_trips;
    Wide end = limit.high + (op == OP_LE);
    Wide further = end > first.low ? (end - first.low + step - 1) / step : 0;
    Wide greatest = exact ? first.low + further * step : end - 1 + step;
    if (greatest > all.high || further >= (exact ? UINT32_MAX : MAX_INFERRED_TRIPS))
        return unknown_trips;
    return (TripCount){(uint32_t)further + 1, exact};
}

// Computes a scalar that depends on constants and on one parameter of the loop, which it names in `*param`.
static bool evaluate(const LoopFacts *facts, Value *value, Value **param, uint64_t state, uint64_t *result,
                     uint32_t depth) {
    if (depth)
        value = continuing_value(facts, value);
    if (!type_is_scalar(value->type) || depth > MAX_SEARCH_DEPTH)
        return false;
    if (value->op == OP_PARAM) {
        if (!*param && value->block == loop_body(facts->loop))
            *param = value;
        *result = state;
        return value == *param;
    }
    *result = value->bits;
    if (is_constant(value))
        return true;
    Shape shape = op_info[value->op].shape;
    // A target may round other float operations differently, and so count differently.
    bool is_portable = !type_is_float(value->type) ||
                       (depth < 2 && (value->op == OP_ADD || value->op == OP_SUB || value->op == OP_MUL));
    if ((shape != SHAPE_SAME && shape != SHAPE_COMPARE && value->op != OP_CONVERT) || op_info[value->op].effects ||
        !is_portable)
        return false;
    uint64_t operands[3] = {0};
    for (uint32_t i = 0; i < value->operand_count; i++)
        if (!evaluate(facts, value->operands[i], param, state, &operands[i], depth + 1))
            return false;
    TypeKind kind = value->operands[0]->type->kind;
    *result = value->op == OP_CONVERT ? eval_convert(value->type->kind, kind, operands[0])
                                      : eval_op(value->op, kind, operands[0], operands[1], operands[2]);
    return true;
}

// For counters that are shifted, multiplied or floating: runs the condition until it fails.
static TripCount simulate(const LoopFacts *facts, LoopFact fact) {
    Value *param = NULL;
    uint64_t truth;
    if (!evaluate(facts, fact.condition, &param, 0, &truth, 0) || !param)
        return unknown_trips;
    Value *initial = facts->loop->operands[param->index];
    if (!is_constant(initial))
        return unknown_trips;
    uint64_t state = initial->bits;
    for (uint32_t trips = 1; trips <= MAX_SIMULATED_TRIPS; trips++) {
        evaluate(facts, fact.condition, &param, state, &truth, 0);
        if (truth != fact.truth)
            return (TripCount){trips, true};
        if (!evaluate(facts, *region_yield(param->block, param->index), &param, state, &state, 1))
            break;
    }
    return unknown_trips;
}

// How often the loop would run if nothing but this fact could end it.
static TripCount trips_allowed_by(const LoopFacts *facts, LoopFact fact, uint32_t depth) {
    Value *condition = fact.condition;
    if (is_constant(condition))
        return (TripCount){1, true};
    if (op_info[condition->op].shape == SHAPE_COMPARE && kind_is_int(condition->operands[0]->type->kind)) {
        Op op = fact.truth ? condition->op : negated_comparison(condition->op);
        TripCount trips = solve_comparison(facts, op, condition->operands[0], condition->operands[1], depth);
        if (!trips.most)
            trips =
                solve_comparison(facts, mirrored_comparison(op), condition->operands[1], condition->operands[0], depth);
        if (trips.most)
            return trips;
    }
    return depth ? unknown_trips : simulate(facts, fact);
}

TripCount count_trips(const LoopFacts *facts, uint32_t depth) {
    TripCount least = {0, true};
    for (uint32_t i = 0; i < facts->count; i++) {
        if (facts->facts[i].implied)
            continue;
        TripCount trips = trips_allowed_by(facts, facts->facts[i], depth);
        least.exact &= trips.exact;
        if (trips.most && (!least.most || trips.most < least.most))
            least.most = trips.most;
    }
    least.exact = least.most == 1 || (least.most && least.exact);
    return least;
}

TripCount loop_trip_count(Value *loop) {
    LoopFacts facts;
    find_loop_facts(loop, &facts);
    return count_trips(&facts, 0);
}
