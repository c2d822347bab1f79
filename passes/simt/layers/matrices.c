// Finds the weights that a kernel reads, as matrices.
#include "ir/analysis/ranges.h"
#include "passes/simt/layers/layers.h"

#include <stdlib.h>

enum {
    MIN_LAYER = 1024, // loads; a smaller layer stays in the cache
    MIN_ROW_TRIPS = 8,
    MAX_ROW_TRIPS = 128,
    MAX_STEP_SIZE = 24, // instructions, for one weight
    MAX_ROWS = 4096,
    MAX_STRIDE = 1 << 16,
};

static bool is_weight_load(const Value *inst) {
    return inst->op == OP_LOAD && inst->type == T_F32 && inst->operands[0]->op == OP_ELEMENT &&
           inst->operands[0]->type->space == SPACE_READONLY;
}

// The most loads of weights in one nest of loops. This quick look spares most kernels the analysis.
static uint64_t largest_layer(Block *region) {
    uint64_t own = 0, nested = 0;
    FOR_INSTS (inst, region) {
        own += is_weight_load(inst);
        FOR_REGIONS (inner, inst) {
            uint64_t count = largest_layer(inner);
            if (inst->op == OP_LOOP && count && count < MIN_LAYER)
                count *= MAX(loop_trip_count(inst).most, 1);
            nested = MAX(nested, count);
        }
    }
    return MIN(own + nested, MIN_LAYER);
}

bool has_unstaged_layer(Function *function) { return largest_layer(function->body) >= MIN_LAYER; }

bool may_stage(Function *function, const PassOptions *options) {
    bool can_copy = options->target != TARGET_C && target_has(options->target, HAS_BUFFER_LENGTH);
    return can_copy && function->flags & FUNCTION_ENTRY && has_unstaged_layer(function);
}

// ---- Rows ----

// Whether a loop does little but read a weight that the whole group reads.
static bool goes_along_row(const Uniformity *uniformity, Value *loop) {
    if (loop->flags & VALUE_KEEP_LOOP || block_size(loop_body(loop)) > MAX_STEP_SIZE)
        return false;
    bool reads_weight = false;
    FOR_INSTS_DEEP (inst, loop_body(loop)) {
        if (inst->op == OP_LOOP || inst->op == OP_CALL || op_has(inst->op, TRAIT_TRANSCENDENTAL))
            return false;
        reads_weight |= is_weight_load(inst) && is_same_in(uniformity, inst->operands[0], SAME_IN_GROUP);
    }
    TripCount trips = reads_weight ? loop_trip_count(loop) : (TripCount){0};
    return trips.exact && trips.most >= MIN_ROW_TRIPS && trips.most <= MAX_ROW_TRIPS;
}

void count_from(Value *loop, Value **firsts, Builder *b, Value *iteration) {
    Block *body = loop_body(loop);
    Value *old_first = b->before;
    FOR_EACH (first, firsts) {
        Value *counter = body->params[first_index];
        int32_t step = 0;
        if (!is_counter(counter, &step))
            continue;
        Value *number =
            build_convert(b, counter->type, build_moved(b, build_convert(b, T_U32, first), iteration, step));
        for (Value *inst = old_first; inst; inst = inst_next_deep(inst, body))
            for (uint32_t i = 0; i < inst->operand_count; i++)
                inst->operands[i] = inst->operands[i] == counter ? number : inst->operands[i];
    }
}

// An index that is moved on after each weight, as in `weights[at++]`, becomes a multiple of the row's number.
static void count_by_rows(Value *loop) {
    Block *body = loop_body(loop);
    bool takes_long_steps = false, reads_weights = false;
    int32_t step = 0;
    FOR_INSTS (inst, body)
        reads_weights |= is_weight_load(inst);
    FOR_EACH (param, reads_weights ? body->params : NULL)
        takes_long_steps |= is_counter(param, &step) && llabs(step) > 1;
    TripCount trips = takes_long_steps ? loop_trip_count(loop) : (TripCount){0};
    if (!trips.exact)
        return;
    Value **firsts = NULL;
    for (uint32_t i = 0; i < loop->operand_count; i++)
        arrput(firsts, loop->operands[i]);
    Builder start = builder_before(body->first);
    count_from(loop, firsts, &start, count_iterations(loop, trips.most));
    arrfree(firsts);
}

void straighten_rows(Function *kernel) {
    Uniformity uniformity = find_uniformity(kernel, (WaveModel){.wave_size = TILE_LANES});
    bool any = false;
    FOR_INSTS_DEEP (inst, kernel->body) {
        if (inst->op == OP_LOOP && goes_along_row(&uniformity, inst)) {
            inst->flags |= VALUE_FORCE_UNROLL;
            any = true;
        }
    }
    free_uniformity(&uniformity);
    if (any) {
        unroll_loops(kernel, 0);
        tidy_function(kernel);
    }
    FOR_INSTS_DEEP (inst, kernel->body)
        if (inst->op == OP_LOOP)
            count_by_rows(inst);
}

// ---- Loads ----

typedef struct {
    Value *load;
    int32_t constant;
} Load;

// The loads of one buffer whose indices differ only by constants.
typedef struct {
    struct FamilyKey {
        Value *source; // the buffer, or where it is loaded from
        const Form *form;
    } key;
    Load *value;
} Family;

static Family *find_families(Function *kernel, const Uniformity *uniformity, FormTable *forms) {
    Family *families = NULL;
    FOR_INSTS_DEEP (inst, kernel->body) {
        if (!is_weight_load(inst) || !is_same_in(uniformity, inst->operands[0], SAME_IN_GROUP))
            continue;
        Value *buffer = inst->operands[0]->operands[0];
        Step step = {.index = inst->operands[0]->operands[1]};
        read_index(forms, &step);
        struct FamilyKey key = {buffer_source(buffer), step.form};
        Load *loads = hmget(families, key);
        arrput(loads, ((Load){inst, step.constant}));
        hmput(families, key, loads);
    }
    return families;
}

static int compare_loads(const void *first, const void *second) {
    const Load *a = first, *b = second;
    return (a->constant > b->constant) - (a->constant < b->constant);
}

// ---- Matrices ----

static void append_symbol(Form *form, Value *symbol, int64_t factor) {
    uint32_t count = 0;
    while (form->symbols[count])
        count++;
    form->symbols[count] = symbol;
    form->factors[count] = (uint32_t)factor;
}

// All that a counter can be; false unless it is a counter with known bounds.
static bool find_bounds(Value *symbol, Range *range) {
    *range = known_range(symbol);
    return is_counter(symbol, &(int32_t){0}) && range->low > -MAX_STRIDE && range->high < MAX_STRIDE;
}

// Parts the index into an origin and a row. The innermost counter, which is the last, steps from one row to the next.
static bool find_rows_of(const Form *form, bool for_one_loop, Matrix *matrix) {
    int64_t last_row = 0;
    for (uint32_t i = form ? MAX_SYMBOLS : 0; i--;) {
        Value *symbol = form->symbols[i];
        int64_t factor = (int32_t)form->factors[i];
        Range range;
        if (!symbol || !factor)
            continue;
        if ((for_one_loop && matrix->loop) || llabs(factor) > MAX_STRIDE || !find_bounds(symbol, &range)) {
            append_symbol(&matrix->origin, symbol, factor);
            continue;
        }
        if (!matrix->loop) {
            matrix->loop = symbol->block->owner;
            matrix->row_stride = (int32_t)llabs(factor);
        }
        if (factor % matrix->row_stride)
            return false;
        factor /= matrix->row_stride;
        append_symbol(&matrix->row, symbol, factor);
        matrix->first_row += (int64_t)MIN(range.low * factor, range.high * factor);
        last_row += (int64_t)MAX(range.low * factor, range.high * factor);
    }
    matrix->rows = (uint32_t)MIN(last_row - matrix->first_row + 1, UINT32_MAX);
    return matrix->rows <= MAX_ROWS;
}

// Makes a matrix of each run of the sorted loads that is evenly spaced.
static void split_columns(Matrix shape, const Load *loads, Matrix **matrices) {
    Matrix *matrix = NULL;
    FOR_EACH (load, loads) {
        int64_t distance = load_index ? (int64_t)load.constant - loads[load_index - 1].constant : INT64_MAX;
        if (distance <= MAX_STRIDE && matrix->columns == 1)
            matrix->column_stride = (int32_t)distance;
        if (!matrix || (distance && distance != matrix->column_stride)) {
            shape.first = load.constant + shape.first_row * shape.row_stride;
            arrput(*matrices, shape);
            matrix = &arrlast(*matrices);
        }
        matrix->columns += distance != 0;
        arrput(matrix->reads, ((WeightRead){load.load, matrix->columns - 1}));
    }
}

Matrix *find_matrices(Function *kernel, const Uniformity *uniformity, bool for_one_loop) {
    FormTable forms = {0};
    Family *families = find_families(kernel, uniformity, &forms);
    Matrix *matrices = NULL;
    for (Family *family = families; family < families + hmlen(families); family++) {
        Matrix shape = {.buffer = family->value->load->operands[0]->operands[0]};
        qsort(family->value, LEN(family->value), sizeof(Load), compare_loads);
        if (find_rows_of(family->key.form, for_one_loop, &shape))
            split_columns(shape, family->value, &matrices);
        arrfree(family->value);
    }
    hmfree(families);
    hmfree(forms.forms);
    return matrices;
}

bool is_known_before(const Uniformity *uniformity, Block *region, const Matrix *matrix) {
    for (uint32_t i = 0; i < MAX_SYMBOLS && matrix->origin.symbols[i]; i++) {
        Value *symbol = matrix->origin.symbols[i];
        if (!is_same_in(uniformity, symbol, SAME_IN_GROUP) || !can_rebuild_outside(region, symbol))
            return false;
    }
    return can_rebuild_outside(region, matrix->buffer);
}
