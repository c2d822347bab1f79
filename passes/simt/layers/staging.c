// The weights of dense layers. Every thread reads every weight, a scalar at a time, and a processor issues four
// multiply-adds for each load. So the group copies them to shared memory at the start of the kernel, where their rows
// are aligned and can be read four at a time, and where a thread's own arrays do not push them out of the cache.
#include "passes/simt/layers/layers.h"

enum {
    MIN_WEIGHTS = 8,            // of a matrix outside a loop
    MIN_READS = 256,            // by each thread, to pay for the barrier
    MAX_BYTES_PER_THREAD = 256, // with more, shared memory would limit the threads on a processor
    SHARE_IF_SHORT = 4,         // of the room, if not all fit: stage-rows needs the rest
};

// Whether each row of `part` is part of that row of `whole`, from the column that it sets.
static bool is_part_of(const Matrix *part, const Matrix *whole, uint32_t *column) {
    bool has_source = buffer_source(part->buffer) == buffer_source(whole->buffer) &&
                      !memcmp(&part->origin, &whole->origin, sizeof part->origin);
    bool has_rows = part->rows == 1 || (part->row_stride == whole->row_stride && part->rows <= whole->rows);
    if (!has_source || !has_rows || (part->columns > 1 && part->column_stride != whole->column_stride))
        return false;
    int64_t distance = part->first - whole->first, stride = MAX(whole->column_stride, 1);
    *column = (uint32_t)(distance / stride);
    return distance >= 0 && distance % stride == 0 && distance / stride + part->columns <= whole->columns;
}

static bool is_worth_copying(const Uniformity *uniformity, Function *kernel, const Matrix *matrix) {
    uint32_t trips = matrix->loop ? loop_trip_count(matrix->loop).most : 1;
    bool is_sparse = matrix->rows > trips && !matrix->row.symbols[1]; // its counter takes long steps
    bool is_large = matrix->loop || matrix->columns >= MIN_WEIGHTS;
    return is_large && !is_sparse && is_known_before(uniformity, kernel->body, matrix);
}

// The first of the widest matrices that this one is part of, which may be itself.
static uint32_t find_holder(const Matrix *matrices, uint32_t index, uint32_t *column) {
    uint32_t holder = index;
    for (uint32_t i = LEN(matrices); i--;)
        if (is_part_of(&matrices[holder], &matrices[i], column))
            holder = i;
    is_part_of(&matrices[index], &matrices[holder], column);
    return holder;
}

// Gives a copy to each matrix that is no part of another, while there is room. Returns the quads that all would take.
static uint64_t place_matrices(const Matrix *matrices, Copy *copies, uint32_t room, uint32_t *taken) {
    uint64_t wanted = 0;
    *taken = 0;
    for (uint32_t i = 0, column = 0; i < LEN(matrices); i++) {
        uint32_t quads = find_holder(matrices, i, &column) == i ? quads_in(&matrices[i]) : 0;
        bool fits = quads && quads <= room - *taken;
        copies[i] = (Copy){.first_quad = *taken, .quads_in_row = fits ? quads_in_row(&matrices[i]) : 0};
        *taken += fits ? quads : 0;
        wanted += quads;
    }
    return wanted;
}

static void stage_matrices(Function *kernel, uint32_t id_count, const Matrix *matrices, uint32_t room) {
    Copy *copies = NEW_ARRAY(Copy, LEN(matrices));
    uint32_t taken = 0;
    if (place_matrices(matrices, copies, room, &taken) > room)
        place_matrices(matrices, copies, room / SHARE_IF_SHORT, &taken);
    if (taken * QUAD < MIN_READS)
        return;
    Value *array = add_shared_quads(kernel->module, "weights", taken);
    Builder start = {kernel->body, kernel->body->first, kernel->loc, 0};
    for (uint32_t i = 0; i < LEN(matrices); i++) {
        copies[i].array = copies[i].quads_in_row ? array : NULL;
        if (copies[i].array)
            copy_matrix(&start, kernel->body, &matrices[i], copies[i]);
    }
    build_barrier(&start);
    for (uint32_t i = 0, column = 0; i < LEN(matrices); i++) {
        copies[i] = copies[find_holder(matrices, i, &column)];
        copies[i].first_column = column;
    }
    read_copies(kernel, id_count, matrices, copies);
    simplify_function(kernel);
}

void pass_stage_weights(Module *module, const PassOptions *options) {
    enum { MAX_MATRICES = 256 }; // keeps the search for equal ones short
    FOR_EACH (kernel, module->functions) {
        if (!may_stage(kernel, options) || has_staged_loads(kernel->body))
            continue;
        SumModel model = sum_model(module, options);
        // Some room is left for the padding, and for the products of the gradient.
        uint64_t room = (uint64_t)free_shared_bytes(kernel, &model) / 8 * 7;
        room = MIN(room, (uint64_t)expected_threads(kernel) * MAX_BYTES_PER_THREAD);
        if (!room)
            continue;
        straighten_rows(kernel);
        Uniformity uniformity = find_uniformity(kernel, (WaveModel){.wave_size = TILE_LANES});
        Matrix *matrices = NULL;
        FOR_EACH_OF (matrix, find_matrices(kernel, &uniformity, false))
            if (LEN(matrices) < MAX_MATRICES && is_worth_copying(&uniformity, kernel, &matrix))
                arrput(matrices, matrix);
        stage_matrices(kernel, uniformity.id_count, matrices, (uint32_t)(room / QUAD_BYTES));
        free_uniformity(&uniformity);
    }
}
