// The weights that do not fit in shared memory for the whole kernel, or whose place is not known at its start. The
// group copies the rows of a layer just before the loop that reads them, and a long loop is cut into stretches that
// fit.
#include "passes/simt/layers/layers.h"

enum {
    MIN_COLUMNS = 8,
    MIN_WEIGHTS = 256, // in one stretch, to pay for two barriers
};

// A loop, and the matrices whose rows it goes through.
typedef struct {
    Value *key;
    uint32_t columns, quads; // in one row of them all
} Layer;

static bool steps_by_one_row(const Matrix *matrix) {
    TripCount trips = matrix->loop ? loop_trip_count(matrix->loop) : (TripCount){0};
    return trips.exact && trips.most == matrix->rows;
}

static Layer *find_layers(const Uniformity *uniformity, const Matrix *matrices) {
    Layer *layers = NULL;
    FOR_EACH (matrix, matrices) {
        if (!steps_by_one_row(&matrix) || !is_known_before(uniformity, loop_body(matrix.loop), &matrix))
            continue;
        if (hmgeti(layers, matrix.loop) < 0)
            hmputs(layers, ((Layer){.key = matrix.loop}));
        Layer *layer = hmgetp(layers, matrix.loop);
        layer->columns += matrix.columns;
        layer->quads += quads_in_row(&matrix);
    }
    return layers;
}

static bool is_innermost(Value *loop) {
    FOR_INSTS_DEEP (inst, loop_body(loop))
        if (inst->op == OP_LOOP)
            return false;
    return !(effects_of(loop) & EFFECT_CONVERGENT);
}

// The most rows that fit and that divide the loop evenly; 0 if so few are not worth it.
static uint32_t rows_at_once(const Layer *layer, uint32_t room) {
    uint32_t trips = loop_trip_count(layer->key).most, rows = MIN(room / layer->quads, trips);
    while (rows && trips % rows)
        rows--;
    return layer->columns >= MIN_COLUMNS && rows * layer->columns >= MIN_WEIGHTS && is_innermost(layer->key) ? rows : 0;
}

// ---- Making way ----

// The loop then runs `rows` iterations inside a new one, and its indices show which stretch they are in.
static void cut_into_stretches(Value *loop, uint32_t rows) {
    uint32_t stretches = loop_trip_count(loop).most / rows;
    Builder before = builder_before(loop);
    CountedLoop outer = counted_loop_begin(&before, constant_u32(stretches));
    outer.loop->flags |= VALUE_KEEP_LOOP;
    Value **firsts = NULL;
    for (uint32_t i = 0; i < loop->operand_count; i++) {
        arrput(firsts, loop->operands[i]);
        loop->operands[i] = loop_add_carried(outer.loop, loop->operands[i]);
    }
    inst_move(loop, outer.body.block, NULL);
    counted_loop_end(&outer);
    for (Value *inst = outer.loop->next; inst; inst = inst_next_deep(inst, outer.loop->block))
        for (uint32_t i = 0; i < inst->operand_count; i++)
            if (inst->operands[i]->op == OP_RESULT && inst->operands[i]->owner == loop)
                inst->operands[i] = outer.loop->control->results[1 + inst->operands[i]->index];
    FOR_EACH (result, loop->control->results)
        value_add_operand(loop_body(outer.loop)->last, result);

    Builder start = builder_before(loop_body(loop)->first);
    Value *row = count_iterations(loop, rows);
    count_from(loop, firsts, &start, build_moved(&start, row, outer.index, (int32_t)rows));
    arrfree(firsts);
}

// Returns the loops before which the group now meets.
static Value **make_way(Function *kernel, uint32_t room) {
    Uniformity uniformity = find_uniformity(kernel, (WaveModel){.wave_size = TILE_LANES});
    Layer *layers = find_layers(&uniformity, find_matrices(kernel, &uniformity, true));
    Value **loops = NULL;
    uint32_t *rows = NULL;
    for (const Layer *layer = layers; layer < layers + hmlen(layers); layer++) {
        if (rows_at_once(layer, room) && can_meet_after(&uniformity, layer->key)) {
            arrput(loops, layer->key);
            arrput(rows, rows_at_once(layer, room));
        }
    }
    free_uniformity(&uniformity);
    FOR_EACH (loop, loops) {
        if (rows[loop_index] < loop_trip_count(loop).most)
            cut_into_stretches(loop, rows[loop_index]);
        Builder before = builder_before(loop);
        meet_after(kernel, build_exact(&before, OP_LANE_INDEX, T_U32, 0, NULL)); // which only marks the place
    }
    hmfree(layers);
    arrfree(rows);
    return loops;
}

// ---- Copying ----

// The region that the group enters apart, or the loop's own.
static Block *region_after_meeting(Value *meeting, Value *loop) {
    Block *region = loop_body(loop);
    while (region->owner != meeting)
        region = block_parent(region);
    return region;
}

static void copy_layer(const Uniformity *uniformity, Value *loop, const Matrix *matrices, Copy *copies, Value *array) {
    Value *meeting = outermost_apart(uniformity, loop);
    Block *region = region_after_meeting(meeting, loop);
    Builder b = builder_before(meeting);
    uint32_t taken = 0;
    for (uint32_t i = 0; i < LEN(matrices); i++) {
        const Matrix *matrix = &matrices[i];
        if (matrix->loop != loop || !is_known_before(uniformity, region, matrix) ||
            quads_in(matrix) > array->type->element->count - taken)
            continue;
        if (!taken) // the rows before may still be in use
            build_barrier(&b);
        copies[i] = (Copy){array, taken, quads_in_row(matrix), 0};
        copy_matrix(&b, region, matrix, copies[i]);
        taken += quads_in(matrix);
    }
    if (taken)
        build_barrier(&b);
}

static uint32_t largest_layer(Value **loops, const Matrix *matrices) {
    uint32_t most = 0;
    FOR_EACH (loop, loops) {
        uint32_t quads = 0;
        FOR_EACH (matrix, matrices)
            quads += matrix.loop == loop ? quads_in(&matrix) : 0;
        most = MAX(most, quads);
    }
    return most;
}

static void stage_rows(Function *kernel, uint32_t room) {
    Value **loops = make_way(kernel, room);
    if (!loops)
        return;
    Uniformity uniformity = find_uniformity(kernel, (WaveModel){.wave_size = TILE_LANES});
    Matrix *matrices = find_matrices(kernel, &uniformity, true);
    Copy *copies = NEW_ARRAY(Copy, LEN(matrices));
    uint32_t quads = MIN(largest_layer(loops, matrices), room);
    Value *array = quads ? add_shared_quads(kernel->module, "rows", quads) : NULL;
    FOR_EACH (loop, array ? loops : NULL)
        copy_layer(&uniformity, loop, matrices, copies, array);
    read_copies(kernel, uniformity.id_count, matrices, copies);
    free_uniformity(&uniformity);
    simplify_function(kernel);
}

void pass_stage_rows(Module *module, const PassOptions *options) {
    FOR_EACH (kernel, module->functions) {
        if (!may_stage(kernel, options))
            continue;
        SumModel model = sum_model(module, options);
        uint32_t bytes =
            model.has_waves && expected_threads(kernel) >= 2 * TILE_LANES ? free_shared_bytes(kernel, &model) : 0;
        // Some is left for the votes of the loops that the group now runs together.
        stage_rows(kernel, MIN(bytes / 8 * 7, MAX_ROWS_BYTES) / QUAD_BYTES);
    }
}
