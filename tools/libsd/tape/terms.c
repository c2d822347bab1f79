// Translates the indices of a kernel's accesses, and the tests around those, into terms.
#include "tools/libsd/tape/terms.h"

#include "ir/analysis/loops.h"

enum { MOST_DEPTH = 64, WORD = 4 };
enum { THREADS = 0, GROUPS = 3, LOOPS = 6 }; // what a variable counts: add an axis, or the id of a value

typedef struct {
    TermId base, rest;
    bool is_known;
} Parts;

typedef struct {
    Indices result;
    Function *entry;
    const HostParameter *parameters;
    uint32_t group_size[3];
    TermId (*known)[4]; // by id and lane: a term and one more, or 0
    Parts *parts;       // by term
} Reader;

// ---- Making terms ----

static bool is_same_term(const Term *a, const Term *b) {
    return a->op == b->op && a->left == b->left && a->right == b->right && a->condition == b->condition &&
           a->number == b->number && a->parameter == b->parameter && a->is_signed == b->is_signed;
}

static TermId add_term(Reader *r, Term term) {
    const Term *terms = r->result.terms;
    for (uint32_t i = 0; i < LEN(terms); i++)
        if (is_same_term(&terms[i], &term))
            return (TermId)i;
    if (LEN(terms) == MOST_TERMS)
        return UNKNOWN;
    if (term.op == OP_CONSTANT || term.op == OP_PARAM || term.op == OP_GROUP_COUNT)
        term.is_uniform = true;
    else if (term.op != OP_VARIABLE && term.op != OP_COUNT)
        term.is_uniform = terms[term.left].is_uniform && terms[term.right].is_uniform &&
                          (term.op != OP_SELECT || terms[term.condition].is_uniform);
    arrput(r->result.terms, term);
    return (TermId)(LEN(r->result.terms) - 1);
}

static TermId constant_term(Reader *r, int64_t number) {
    return add_term(r, (Term){OP_CONSTANT, .number = (int32_t)number});
}

static TermId signed_term(Reader *r, Op op, bool is_signed, TermId left, TermId right) {
    return add_term(r, (Term){op, is_signed, .left = left, .right = right});
}

// For a sum, a difference, a product or a shift to the left. Nothing cancels, since all unknowns are one term.
static TermId term_of(Reader *r, Op op, TermId left, TermId right) {
    bool is_sum = op == OP_ADD || op == OP_SUB;
    if (is_sum && (left == UNKNOWN || right == UNKNOWN))
        return UNKNOWN;
    if (op == OP_MUL ? right == ONE : right == ZERO)
        return left;
    if (op == OP_ADD && left == ZERO)
        return right;
    if (!is_sum && (left == ZERO || right == ZERO))
        return ZERO;
    return signed_term(r, op, false, left, right);
}

static TermId select_term(Reader *r, TermId condition, TermId left, TermId right) {
    return left == right ? left : add_term(r, (Term){OP_SELECT, .left = left, .right = right, .condition = condition});
}

static TermId variable_below(Reader *r, int64_t what, TermId count) {
    if (count == ONE)
        return ZERO;
    return add_term(r, (Term){OP_VARIABLE, .left = ZERO, .right = term_of(r, OP_SUB, count, ONE), .number = what});
}

// ---- Uniforms ----

static int32_t root_number(const Reader *r, const Value *value) {
    int32_t uniforms = 0;
    FOR_EACH (global, r->entry->module->globals) {
        if (global->address->type->space != SPACE_UNIFORM)
            continue;
        if (global->address == value)
            return uniforms;
        uniforms++;
    }
    return value->op == OP_PARAM && value->block == r->entry->body ? uniforms + (int32_t)value->index : -1;
}

// For a scalar or a vector among the parameters, or a lane of one.
static TermId uniform_term(Reader *r, Value *value, uint32_t lane) {
    uint32_t path[MOST_DEPTH], first = MOST_DEPTH;
    if (value->type->kind == TYPE_VECTOR)
        path[--first] = lane;
    for (;; value = value->operands[0]) {
        bool is_step = (value->op == OP_ADDRESS || value->op == OP_EXTRACT) && is_constant(value->operands[1]);
        if (is_step && first)
            path[--first] = (uint32_t)value->operands[1]->bits;
        else if ((value->op != OP_LOAD && value->op != OP_ELEMENT) || value->operands[0]->type->space != SPACE_UNIFORM)
            break;
    }
    int32_t root = root_number(r, value);
    FOR_EACH (parameter, r->parameters) {
        uint32_t steps = LEN(parameter.path), is_vector = parameter.type->kind == TYPE_VECTOR;
        if ((int32_t)parameter.root != root || !type_is_int(parameter.type) || first + steps + is_vector != MOST_DEPTH)
            continue;
        if (!steps || memcmp(parameter.path, path + first, steps * sizeof *path) == 0)
            return add_term(r, (Term){OP_PARAM, .parameter = parameter_index,
                                      .number = is_vector ? WORD * path[MOST_DEPTH - 1] : 0});
    }
    return UNKNOWN;
}

// ---- Counters ----

static TermId translate(Reader *r, Value *value, uint32_t lane, uint32_t depth);

// The furthest that a counter goes, if the fact compares its next value with something from outside the loop.
static TermId limit_of_counter(Reader *r, const LoopFacts *facts, LoopFact fact, Value *counter, bool falls,
                               uint32_t depth) {
    Value *next = continuing_value(facts, *region_yield(counter->block, counter->index));
    for (int side = 0; op_info[fact.condition->op].shape == SHAPE_COMPARE && side < 2; side++) {
        Value **operands = fact.condition->operands;
        if (fact.condition->operand_count != 2 || continuing_value(facts, operands[side]) != next ||
            !is_outside_loop(facts->loop, operands[!side]))
            continue;
        Op op = fact.truth ? fact.condition->op : negated_comparison(fact.condition->op);
        op = side == falls ? op : mirrored_comparison(op);
        if (op == OP_LT || op == OP_LE)
            return term_of(r, falls ? OP_ADD : OP_SUB, translate(r, operands[!side], 0, depth),
                           op == OP_LT ? ONE : ZERO);
    }
    return UNKNOWN;
}

// For a loop whose length depends on the launch.
static TermId counter_up_to_limit(Reader *r, const LoopFacts *facts, Value *counter, int64_t step, uint32_t depth) {
    bool is_signed = kind_is_signed(counter->type->kind), falls = step < 0;
    TermId limit = UNKNOWN, start = translate(r, facts->loop->operands[counter->index], 0, depth);
    for (uint32_t i = 0; i < facts->count && limit == UNKNOWN; i++)
        limit = limit_of_counter(r, facts, facts->facts[i], counter, falls, depth);
    if (limit == UNKNOWN)
        return UNKNOWN;
    TermId end = signed_term(r, falls ? OP_MIN : OP_MAX, is_signed, start, limit);
    // A step past one edge of its type takes the counter to the other edge.
    Interval all = exactly(anything, is_signed);
    TermId last_safe = constant_term(r, (falls ? all.low : all.high) - step);
    TermId may_wrap = signed_term(r, OP_LT, is_signed, falls ? end : last_safe, falls ? last_safe : end);
    start = select_term(r, may_wrap, constant_term(r, falls ? all.high : all.low), start);
    return add_term(r, (Term){OP_VARIABLE, is_signed, .left = falls ? end : start, .right = falls ? start : end,
                              .number = LOOPS + (int64_t)counter->id});
}

static TermId counter_term(Reader *r, Value *counter, uint32_t depth) {
    Value *loop = counter->block->owner;
    if (loop->op != OP_LOOP || !type_is_scalar(counter->type))
        return UNKNOWN;
    LoopFacts facts;
    find_loop_facts(loop, &facts);
    Induction induction;
    if (!find_induction(&facts, counter->index, &induction))
        return UNKNOWN;
    TripCount trips = loop_trip_count(loop);
    if (!trips.exact && is_constant(induction.step)) {
        int64_t step = (int32_t)induction.step->bits;
        TermId limited = counter_up_to_limit(r, &facts, counter, induction.down ? -step : step, depth);
        if (limited != UNKNOWN)
            return limited;
    }
    if (!trips.most)
        return UNKNOWN;
    TermId iteration = variable_below(r, LOOPS + (int64_t)loop->id, constant_term(r, trips.most));
    TermId distance = term_of(r, OP_MUL, iteration, translate(r, induction.step, 0, depth));
    TermId start = translate(r, loop->operands[counter->index], 0, depth);
    return term_of(r, induction.down ? OP_SUB : OP_ADD, start, distance);
}

// ---- Values ----

static bool has_terms(const Value *value) {
    TypeKind kind = type_lane(value->type)->kind;
    return kind == TYPE_I32 || kind == TYPE_U32 || kind == TYPE_BOOL;
}

// Of an `extract` or an `insert`; -1 if it is not a known lane of a vector.
static int32_t chosen_lane(const Value *inst) {
    const Type *type = inst->operands[0]->type;
    const Value *index = inst->operands[1];
    return type->kind == TYPE_VECTOR && is_constant(index) && index->bits < type->count ? (int32_t)index->bits : -1;
}

static TermId binary_term(Reader *r, Op op, bool is_signed, TermId x, TermId y) {
    switch (op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL: return term_of(r, op, x, y);
    case OP_NE: return term_of(r, OP_SUB, ONE, signed_term(r, OP_EQ, is_signed, x, y));
    case OP_GT:
    case OP_GE: return signed_term(r, mirrored_comparison(op), is_signed, y, x);
    case OP_LT:
    case OP_LE:
    case OP_EQ:
    case OP_DIV:
    case OP_REM:
    case OP_MIN:
    case OP_MAX:
    case OP_AND:
    case OP_OR:
    case OP_SHL:
    case OP_SHR: return signed_term(r, op, is_signed, x, y);
    default: return UNKNOWN;
    }
}

static TermId lanewise_term(Reader *r, Value *value, uint32_t lane, uint32_t depth) {
    Shape shape = op_info[value->op].shape;
    TermId x[3] = {UNKNOWN, UNKNOWN, UNKNOWN};
    if ((shape != SHAPE_SAME && shape != SHAPE_COMPARE && shape != SHAPE_CAST) || op_info[value->op].effects ||
        !has_terms(value->operands[0]))
        return UNKNOWN;
    for (uint32_t i = 0; i < value->operand_count; i++)
        x[i] = translate(r, value->operands[i], lane, depth);
    bool is_signed = kind_is_signed(type_lane(value->operands[0]->type)->kind);
    switch (value->op) {
    case OP_CONVERT:
    case OP_BITCAST: return type_is_bool(value->type) ? binary_term(r, OP_NE, is_signed, x[0], ZERO) : x[0];
    case OP_NOT: return term_of(r, OP_SUB, type_is_bool(value->type) ? ONE : constant_term(r, -1), x[0]);
    case OP_NEG: return term_of(r, OP_SUB, ZERO, x[0]);
    case OP_ABS: return is_signed ? binary_term(r, OP_MAX, true, x[0], term_of(r, OP_SUB, ZERO, x[0])) : x[0];
    case OP_CLAMP: return binary_term(r, OP_MIN, is_signed, binary_term(r, OP_MAX, is_signed, x[0], x[1]), x[2]);
    case OP_AND: return binary_term(r, type_is_bool(value->type) ? OP_MIN : OP_AND, is_signed, x[0], x[1]);
    case OP_OR: return binary_term(r, type_is_bool(value->type) ? OP_MAX : OP_OR, is_signed, x[0], x[1]);
    default: return binary_term(r, value->op, is_signed, x[0], x[1]);
    }
}

static TermId choice_term(Reader *r, Value *condition, Value *first, Value *second, uint32_t lane, uint32_t depth) {
    TermId test = translate(r, condition, type_is_scalar(condition->type) ? 0 : lane, depth);
    TermId if_true = translate(r, first, lane, depth);
    return select_term(r, test, if_true, translate(r, second, lane, depth));
}

static TermId new_term(Reader *r, Value *value, uint32_t lane, uint32_t depth) {
    Value **operands = value->operands;
    switch (value->op) {
    case OP_GROUP_SIZE: return constant_term(r, r->group_size[lane]);
    case OP_GROUP_COUNT: return add_term(r, (Term){OP_GROUP_COUNT, .number = lane});
    case OP_THREAD_ID: return variable_below(r, THREADS + lane, constant_term(r, r->group_size[lane]));
    case OP_GROUP_ID: return variable_below(r, GROUPS + lane, add_term(r, (Term){OP_GROUP_COUNT, .number = lane}));
    case OP_CONSTRUCT: return translate(r, operands[lane], 0, depth);
    case OP_LOAD: return uniform_term(r, value, lane);
    case OP_PARAM: return value->block->owner ? counter_term(r, value, depth) : uniform_term(r, value, lane);
    case OP_EXTRACT:
        if (chosen_lane(value) < 0)
            return uniform_term(r, value, lane);
        return translate(r, operands[0], (uint32_t)chosen_lane(value), depth);
    case OP_INSERT:
        if (chosen_lane(value) < 0)
            return UNKNOWN;
        if (chosen_lane(value) == (int32_t)lane)
            return translate(r, operands[2], 0, depth);
        return translate(r, operands[0], lane, depth);
    case OP_SELECT: return choice_term(r, operands[0], operands[1], operands[2], lane, depth);
    case OP_RESULT:
        if (value->owner->op != OP_IF)
            return UNKNOWN;
        return choice_term(r, value->owner->operands[0], *region_yield(value->owner->control->regions[0], value->index),
                           *region_yield(value->owner->control->regions[1], value->index), lane, depth);
    default: return lanewise_term(r, value, lane, depth);
    }
}

static TermId translate(Reader *r, Value *value, uint32_t lane, uint32_t depth) {
    if (!has_terms(value) || depth == MOST_DEPTH)
        return UNKNOWN;
    if (is_constant(value))
        return constant_term(r, (int32_t)(type_is_scalar(value->type) ? value : constant_member(value, lane))->bits);
    if (!r->known[value->id][lane])
        r->known[value->id][lane] = new_term(r, value, lane, depth + 1) + 1;
    return r->known[value->id][lane] - 1;
}

// ---- Accesses ----

static Parts take_apart(Reader *r, TermId id);

static Parts new_parts(Reader *r, TermId id) {
    Term term = r->result.terms[id];
    if (term.is_uniform)
        return (Parts){id, ZERO, true};
    if (term.op == OP_MUL && r->result.terms[term.left].is_uniform)
        term = (Term){OP_MUL, .left = term.right, .right = term.left};
    bool is_scaling = (term.op == OP_MUL || term.op == OP_SHL) && r->result.terms[term.right].is_uniform;
    if (!is_scaling && term.op != OP_ADD && term.op != OP_SUB && term.op != OP_SELECT)
        return (Parts){ZERO, id, true};
    Parts x = take_apart(r, term.left),
          y = is_scaling ? (Parts){term.right, term.right, true} : take_apart(r, term.right);
    if (term.op == OP_SELECT) {
        TermId other = term_of(r, OP_ADD, y.rest, term_of(r, OP_SUB, y.base, x.base));
        return (Parts){x.base, select_term(r, term.condition, x.rest, other), true};
    }
    TermId base = term_of(r, term.op, x.base, y.base);
    return (Parts){base, term_of(r, term.op, x.rest, y.rest), true};
}

// The steps of a simulation usually differ only in their bases, so what is found out about the rest serves them all.
static Parts take_apart(Reader *r, TermId id) {
    if (!r->parts[id].is_known)
        r->parts[id] = new_parts(r, id);
    return r->parts[id];
}

static TermId index_term(Reader *r, Value *access) {
    bool is_plain = op_has(access->op, TRAIT_ACCESSES) && !op_has(access->op, TRAIT_TEXTURE);
    if (!is_plain || !block_contains(r->entry->body, access->block))
        return UNKNOWN;
    Value *pointer = access->operands[0];
    while (pointer->op == OP_ADDRESS)
        pointer = pointer->operands[0];
    return pointer->op == OP_ELEMENT ? translate(r, pointer->operands[1], 0, 0) : UNKNOWN;
}

static TermId guard_term(Reader *r, Block *region) {
    TermId guard = ONE;
    for (; region->owner; region = block_parent(region)) {
        TermId test = region->owner->op == OP_IF ? translate(r, region->owner->operands[0], 0, 0) : UNKNOWN;
        if (test == UNKNOWN)
            continue;
        if (region != region->owner->control->regions[0])
            test = term_of(r, OP_SUB, ONE, test);
        guard = guard == ONE ? test : binary_term(r, OP_MIN, false, guard, test);
    }
    return guard;
}

static uint32_t add_offset(Reader *r, Offset offset) {
    FOR_EACH (old, r->result.offsets)
        if (old.value == offset.value && old.guard == offset.guard)
            return old_index;
    arrput(r->result.offsets, offset);
    return LEN(r->result.offsets) - 1;
}

static void add_reach(Reader *r, uint32_t parameter, ParameterAccess access) {
    TermId index = index_term(r, access.inst);
    Parts parts = take_apart(r, index);
    Offset offset = {parts.rest, index == UNKNOWN ? ONE : guard_term(r, access.inst->block)};
    if (!r->result.terms[parts.base].is_uniform) // there was no room for it
        offset.value = UNKNOWN;
    Reach reach = {parameter, add_offset(r, offset), offset.value == UNKNOWN ? ZERO : parts.base, access.reads,
                   access.writes};
    FOR_EACH (old, r->result.reaches)
        if (memcmp(&old, &reach, sizeof reach) == 0)
            return;
    arrput(r->result.reaches, reach);
}

Indices find_indices(Function *entry, const HostParameter *parameters) {
    Reader r = {.entry = entry,
                .parameters = parameters,
                .known = scratch_zeroed(function_number(entry) * sizeof *r.known),
                .parts = NEW_SCRATCH(Parts, MOST_TERMS)};
    entry_group_size(entry, r.group_size);
    add_term(&r, (Term){.op = OP_COUNT});
    constant_term(&r, 0);
    constant_term(&r, 1);
    FOR_EACH (parameter, parameters)
        FOR_EACH (access, parameter.type->kind == TYPE_BUFFER ? parameter.accesses : NULL)
            add_reach(&r, parameter_index, access);
    scratch_free(r.parts);
    scratch_free(r.known);
    return r.result;
}
