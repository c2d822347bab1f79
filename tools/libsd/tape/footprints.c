// Bounds the elements that a launch reads and writes, by interval arithmetic on the indices. A kernel that works on one
// row of a large buffer then costs the tape one row.
#include "tools/libsd/tape/tape.h"

#include "ir/analysis/loops.h"

enum { MOST_TERMS = 512, UNKNOWN = 0, MOST_DEPTH = 64, WORD = 4 };

// One lane of a 32-bit integer, as an op on earlier terms. A `select` is either of its two.
typedef struct {
    Op op;
    bool is_signed;
    uint16_t left, right;
    uint32_t parameter;
    int64_t number; // of a constant; the axis of a group's id; the offset of a uniform
} Term;

typedef struct {
    uint32_t parameter;
    uint16_t index; // a term
    bool reads, writes;
} Reach;

struct Footprints {
    Term *terms;
    Reach *reaches; // all those of a parameter, or none
    bool *is_bounded;
};

// ---- From the kernel to terms ----

typedef struct {
    Footprints *result;
    Function *entry;
    const HostParameter *parameters;
    uint32_t group_size[3];
    uint16_t (*known)[4]; // by id and lane: a term and one more, or 0
} Bounder;

static uint16_t add_term(Bounder *b, Term term) {
    FOR_EACH (old, b->result->terms)
        if (old.op == term.op && old.left == term.left && old.right == term.right && old.number == term.number &&
            old.parameter == term.parameter && old.is_signed == term.is_signed)
            return (uint16_t)old_index;
    if (LEN(b->result->terms) == MOST_TERMS)
        return UNKNOWN;
    arrput(b->result->terms, term);
    return (uint16_t)(LEN(b->result->terms) - 1);
}

static uint16_t constant_term(Bounder *b, int64_t number) { return add_term(b, (Term){OP_CONSTANT, .number = number}); }
static uint16_t term_of(Bounder *b, Op op, uint16_t left, uint16_t right) {
    return add_term(b, (Term){op, .left = left, .right = right});
}
static uint16_t term_below(Bounder *b, uint32_t count) {
    return term_of(b, OP_SELECT, constant_term(b, 0), constant_term(b, (int64_t)count - 1));
}

static int32_t root_number(const Bounder *b, const Value *value) {
    int32_t uniforms = 0;
    FOR_EACH (global, b->entry->module->globals) {
        if (global->address->type->space != SPACE_UNIFORM)
            continue;
        if (global->address == value)
            return uniforms;
        uniforms++;
    }
    return value->op == OP_PARAM && value->block == b->entry->body ? uniforms + (int32_t)value->index : -1;
}

// For a scalar or a vector among the parameters, or a lane of one.
static uint16_t uniform_term(Bounder *b, Value *value, uint32_t lane) {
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
    int32_t root = root_number(b, value);
    FOR_EACH (parameter, b->parameters) {
        uint32_t steps = LEN(parameter.path), is_vector = parameter.type->kind == TYPE_VECTOR;
        if ((int32_t)parameter.root != root || !type_is_int(parameter.type) || first + steps + is_vector != MOST_DEPTH)
            continue;
        if (!steps || memcmp(parameter.path, path + first, steps * sizeof *path) == 0)
            return add_term(b, (Term){OP_PARAM, kind_is_signed(type_lane(parameter.type)->kind),
                                      .parameter = parameter_index,
                                      .number = is_vector ? WORD * path[MOST_DEPTH - 1] : 0});
    }
    return UNKNOWN;
}

static uint16_t bound(Bounder *b, Value *value, uint32_t lane, uint32_t depth);

static uint16_t counter_term(Bounder *b, Value *counter, uint32_t depth) {
    Value *loop = counter->block->owner;
    Induction induction;
    if (loop->op != OP_LOOP || !type_is_scalar(counter->type) || !loop_induction(loop, counter->index, &induction))
        return UNKNOWN;
    uint32_t trips = loop_trip_count(loop).most;
    if (!trips)
        return UNKNOWN;
    uint16_t distance = term_of(b, OP_MUL, bound(b, induction.step, 0, depth), term_below(b, trips));
    return term_of(b, induction.down ? OP_SUB : OP_ADD, bound(b, loop->operands[counter->index], 0, depth), distance);
}

static uint16_t new_term(Bounder *b, Value *value, uint32_t lane, uint32_t depth) {
    Value **operands = value->operands;
    bool is_signed = kind_is_signed(type_lane(value->type)->kind);
    switch (value->op) {
    case OP_THREAD_ID: return term_below(b, b->group_size[lane]);
    case OP_GROUP_SIZE: return constant_term(b, b->group_size[lane]);
    case OP_GROUP_ID:
    case OP_GROUP_COUNT: return add_term(b, (Term){value->op, .number = lane});
    case OP_CONVERT:
    case OP_BITCAST: return bound(b, operands[0], lane, depth);
    case OP_CONSTRUCT: return bound(b, operands[lane], 0, depth);
    case OP_LOAD: return uniform_term(b, value, lane);
    case OP_PARAM: return value->block->owner ? counter_term(b, value, depth) : uniform_term(b, value, lane);
    case OP_EXTRACT:
        if (operands[0]->type->kind == TYPE_VECTOR && is_constant(operands[1]) &&
            operands[1]->bits < operands[0]->type->count)
            return bound(b, operands[0], (uint32_t)operands[1]->bits, depth);
        return uniform_term(b, value, lane);
    case OP_SELECT:
        return term_of(b, OP_SELECT, bound(b, operands[1], lane, depth), bound(b, operands[2], lane, depth));
    case OP_CLAMP: {
        Term raised = {OP_MAX, is_signed, bound(b, operands[0], lane, depth),
                       .right = bound(b, operands[1], lane, depth)};
        return add_term(b, (Term){OP_MIN, is_signed, add_term(b, raised), .right = bound(b, operands[2], lane, depth)});
    }
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_DIV:
    case OP_REM:
    case OP_MIN:
    case OP_MAX:
    case OP_AND:
    case OP_SHL:
    case OP_SHR:
        return add_term(b, (Term){value->op, is_signed, bound(b, operands[0], lane, depth),
                                  .right = bound(b, operands[1], lane, depth)});
    default: return UNKNOWN;
    }
}

static uint16_t bound(Bounder *b, Value *value, uint32_t lane, uint32_t depth) {
    TypeKind kind = type_lane(value->type)->kind;
    if ((kind != TYPE_I32 && kind != TYPE_U32) || depth == MOST_DEPTH)
        return UNKNOWN;
    if (is_constant(value))
        return constant_term(b, (int32_t)(type_is_scalar(value->type) ? value : constant_member(value, lane))->bits);
    if (!b->known[value->id][lane])
        b->known[value->id][lane] = new_term(b, value, lane, depth + 1) + 1;
    return b->known[value->id][lane] - 1;
}

static uint16_t index_term(Bounder *b, Value *access) {
    bool is_plain = op_has(access->op, TRAIT_ACCESSES) && !op_has(access->op, TRAIT_TEXTURE);
    if (!is_plain || !block_contains(b->entry->body, access->block))
        return UNKNOWN;
    Value *pointer = access->operands[0];
    while (pointer->op == OP_ADDRESS)
        pointer = pointer->operands[0];
    return pointer->op == OP_ELEMENT ? bound(b, pointer->operands[1], 0, 0) : UNKNOWN;
}

Footprints *find_footprints(Function *entry, const HostParameter *parameters) {
    Bounder b = {NEW(Footprints), entry, parameters, .known = scratch_zeroed(function_number(entry) * sizeof *b.known)};
    entry_group_size(entry, b.group_size);
    add_term(&b, (Term){.op = OP_COUNT});
    b.result->is_bounded = NEW_ARRAY(bool, LEN(parameters));
    FOR_EACH (parameter, parameters) {
        if (parameter.type->kind != TYPE_BUFFER)
            continue;
        b.result->is_bounded[parameter_index] = true;
        FOR_EACH (access, parameter.accesses) {
            Reach reach = {parameter_index, index_term(&b, access.inst), access.reads, access.writes};
            const Reach *last = b.result->reaches ? &arrlast(b.result->reaches) : NULL;
            if (!last || memcmp(last, &reach, sizeof reach) != 0)
                arrput(b.result->reaches, reach);
        }
    }
    scratch_free(b.known);
    return b.result;
}

// ---- From terms to numbers ----

// The value equals one of these numbers, modulo 2^32.
typedef struct {
    int64_t low, high;
} Interval;

static const Interval anything = {0, UINT32_MAX};

// The values themselves.
static Interval exactly(Interval x, bool is_signed) {
    Interval all = is_signed ? (Interval){INT32_MIN, INT32_MAX} : anything;
    return x.low >= all.low && x.high <= all.high ? x : all;
}

static Interval product(Interval x, Interval y) {
    if (x.low < INT32_MIN || x.high > INT32_MAX || y.low < INT32_MIN || y.high > INT32_MAX)
        return anything;
    int64_t a = x.low * y.low, b = x.low * y.high, c = x.high * y.low, d = x.high * y.high;
    return (Interval){MIN(MIN(a, b), MIN(c, d)), MAX(MAX(a, b), MAX(c, d))};
}

static Interval apply(const Term *term, Interval x, Interval y) {
    switch (term->op) {
    case OP_ADD: return (Interval){x.low + y.low, x.high + y.high};
    case OP_SUB: return (Interval){x.low - y.high, x.high - y.low};
    case OP_MUL: return product(x, y);
    case OP_SELECT: return (Interval){MIN(x.low, y.low), MAX(x.high, y.high)};
    case OP_SHL: return y.low >= 0 && y.high < 31 ? product(x, (Interval){1 << y.low, 1 << y.high}) : anything;
    default: break;
    }
    x = exactly(x, term->is_signed);
    y = exactly(y, term->is_signed);
    switch (term->op) {
    case OP_MIN: return (Interval){MIN(x.low, y.low), MIN(x.high, y.high)};
    case OP_MAX: return (Interval){MAX(x.low, y.low), MAX(x.high, y.high)};
    case OP_AND: return y.low >= 0 ? (Interval){0, y.high} : anything;
    case OP_SHR:
        return x.low >= 0 && y.low >= 0 && y.high < 32 ? (Interval){x.low >> y.high, x.high >> y.low} : anything;
    case OP_DIV: return x.low >= 0 && y.low > 0 ? (Interval){x.low / y.high, x.high / y.low} : anything;
    case OP_REM:
        if (y.low <= 0)
            return anything;
        if (x.low >= 0 && y.low == y.high && x.low / y.low == x.high / y.low)
            return (Interval){x.low % y.low, x.high % y.low};
        return (Interval){x.low < 0 ? 1 - y.high : 0, y.high - 1};
    default: return anything;
    }
}

static Interval uniform_interval(const Term *term, SdView value) {
    if (value.place == SD_NOWHERE)
        return anything;
    int32_t number = 0;
    memcpy(&number, (const char *)host_address(value) + term->number, sizeof number);
    return (Interval){number, number};
}

static void evaluate(const Term *terms, const uint32_t groups[3], const SdArgument *arguments, Interval *intervals) {
    for (uint32_t i = 0; i < LEN(terms); i++) {
        const Term *term = &terms[i];
        Interval result = anything;
        switch (term->op) {
        case OP_COUNT: break;
        case OP_CONSTANT: result = (Interval){term->number, term->number}; break;
        case OP_GROUP_ID: result = (Interval){0, groups[term->number] - 1}; break;
        case OP_GROUP_COUNT: result = (Interval){groups[term->number], groups[term->number]}; break;
        case OP_PARAM: result = uniform_interval(term, arguments[term->parameter].view); break;
        default: result = apply(term, intervals[term->left], intervals[term->right]); break;
        }
        intervals[i] = result.low >= INT32_MIN && result.high <= UINT32_MAX ? result : anything;
    }
}

// An index outside the buffer is a fault of the program, or more often lies behind a test that is not followed here.
static void widen(SdView *part, SdView whole, uint64_t stride, Interval index) {
    int64_t count = (int64_t)(whole.size / stride), first = MAX(index.low, 0), end = MIN(index.high + 1, count);
    if (first >= end)
        return;
    uint64_t start = whole.start + (uint64_t)first * stride, stop = whole.start + (uint64_t)end * stride;
    if (part->size)
        *part = view_between(whole, MIN(start, part->start), MAX(stop, view_end(*part)));
    else
        *part = view_between(whole, start, stop);
}

void measure_footprints(const Footprints *bounds, const SdKernel *kernel, const uint32_t groups[3],
                        const SdArgument *arguments, Footprint *footprints) {
    const uint32_t *size = kernel->group_size;
    double threads = (double)groups[0] * groups[1] * groups[2] * size[0] * size[1] * size[2];
    bool is_narrowed[kernel->parameter_count + 1], any = false;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        const SdParameter *parameter = &kernel->parameters[i];
        SdView view = parameter->kind == SD_VALUE ? (SdView){0} : arguments[i].view;
        // With about a thread for each element, there is little to gain. A negative index is a large one.
        is_narrowed[i] = bounds->is_bounded[i] && (double)view.size >= 2 * threads * (double)parameter->size &&
                         parameter->size && view.size / parameter->size <= INT32_MAX;
        any |= is_narrowed[i];
        footprints[i] = (Footprint){0};
        if (parameter->read && !is_narrowed[i])
            footprints[i].reads = view;
        if (parameter->written && !is_narrowed[i])
            footprints[i].writes = view;
    }
    if (!any)
        return;
    Interval intervals[MOST_TERMS];
    evaluate(bounds->terms, groups, arguments, intervals);
    FOR_EACH (reach, bounds->reaches) {
        uint32_t i = reach.parameter;
        if (is_narrowed[i] && reach.reads)
            widen(&footprints[i].reads, arguments[i].view, kernel->parameters[i].size, intervals[reach.index]);
        if (is_narrowed[i] && reach.writes)
            widen(&footprints[i].writes, arguments[i].view, kernel->parameters[i].size, intervals[reach.index]);
    }
}
