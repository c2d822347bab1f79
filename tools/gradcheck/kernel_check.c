// Checks the gradient of a kernel, whose Jacobian is too large to take whole.
//
// The floats of the inputs are cut into blocks, and each block moves along one random direction; the outputs are summed
// with random weights. That gives a small Jacobian in which every entry of the large one has a part. Where it
// disagrees, the block is cut again, down to one input and then to one output.
#include <math.h>

#include "tools/gradcheck/compare.h"
#include "tools/gradcheck/launches.h"

enum { DEFAULT_BLOCKS = 16 };
// How much wider the tolerances are where derivatives run in floats.
static const double FLOAT_TOLERANCE_FACTOR = 20, FLOAT_FLOOR_FACTOR = 1000;

// A run of the inputs or of the outputs, and into how many blocks it is cut.
typedef struct {
    const uint32_t *cells; // indices
    uint32_t count, blocks;
    uint64_t seed; // of the weights
} Span;

typedef struct {
    Launches *all;
    Comparison *comparison;
    Gradcheck *check;
    uint32_t blocks;
    uint64_t seed;
    uint32_t *inputs, *outputs;
    bool *is_reached; // by cell: the reverse kernel has given it a gradient
    Span moved, summed;
    uint32_t searches_left; // for the kinks of one sample
    const char *leftover;
} Checker;

// ---- Blocks ----

static Span cut(Span span, uint32_t most_blocks) {
    span.blocks = MIN(span.count, most_blocks);
    return span;
}

static Span block_of(Span span, uint32_t index) {
    uint64_t first = (uint64_t)span.count * index / span.blocks, end = (uint64_t)span.count * (index + 1) / span.blocks;
    return (Span){span.cells + first, end - first, 1, span.seed};
}

static Cell *cell_at(const Checker *c, Span span, uint32_t index) { return &c->all->cells[span.cells[index]]; }

// A float that is alone in its block has 1, so that the slopes are its own.
static double weight_at(Span block, uint32_t index) {
    if (block.count == 1 || !block.seed)
        return 1;
    double weight = random_between(&(Random){block.seed * UINT32_MAX + block.cells[index]}, -1, 1);
    return weight + copysign(0.5, weight);
}

// The sum over each block, of `read` at each cell.
static void sum_blocks(const Checker *c, Span span, double (*read)(const Checker *c, int which, const Cell *cell),
                       int which, double *sums) {
    for (uint32_t b = 0; b < span.blocks; b++) {
        Span block = block_of(span, b);
        long double sum = 0;
        for (uint32_t i = 0; i < block.count; i++)
            sum += weight_at(block, i) * read(c, which, cell_at(c, block, i));
        sums[b] = (double)sum;
    }
}

static double value_of(const Checker *c, int which, const Cell *cell) {
    return read_place(place_in(c->all, which, cell));
}

static Place seed_place(const Cell *cell, Mode mode) {
    return cell->shadows[mode].binding ? cell->shadows[mode] : cell->gradients[mode];
}

static double tangent_of(const Checker *c, int which, const Cell *cell) {
    (void)c;
    return read_place(seed_place(cell, which));
}

// Some loads may have rules, and others not.
static double gradient_of(const Checker *c, int which, const Cell *cell) {
    (void)c;
    return read_place(cell->shadows[which]) + read_place(cell->gradients[which]);
}

// ---- The subject ----

static double largest_input(void *data, uint32_t input) {
    const Checker *c = data;
    Span block = block_of(c->moved, input);
    double largest = 0;
    for (uint32_t i = 0; i < block.count; i++)
        largest = fmax(largest, fabs(read_place(cell_at(c, block, i)->place)));
    return largest;
}

static void run_reference(Checker *c, Span block, double step) {
    reset_launch(c->all, REFERENCE);
    for (uint32_t i = 0; i < block.count; i++) {
        Place place = place_in(c->all, REFERENCE, cell_at(c, block, i));
        write_place(place, read_place(place) + step * weight_at(block, i));
    }
    holder_begin_run(&c->all->holder, step != 0);
    run_launch(c->all, REFERENCE);
}

static uint64_t call_kernel(void *data, uint32_t input, double step, double *outputs) {
    Checker *c = data;
    run_reference(c, block_of(c->moved, input), step);
    sum_blocks(c, c->summed, value_of, REFERENCE, outputs);
    return interp_decisions(c->all->launches[REFERENCE].dispatch.compiled);
}

static void call_forward(void *data, uint32_t input, double tangent, double *outputs, double *tangents) {
    Checker *c = data;
    Span block = block_of(c->moved, input);
    reset_launch(c->all, MODE_FWD);
    for (uint32_t i = 0; i < block.count; i++) {
        write_place(cell_at(c, block, i)->shadows[MODE_FWD], tangent * weight_at(block, i));
        write_place(cell_at(c, block, i)->gradients[MODE_FWD], tangent * weight_at(block, i));
    }
    run_launch(c->all, MODE_FWD);
    sum_blocks(c, c->summed, value_of, MODE_FWD, outputs);
    sum_blocks(c, c->summed, tangent_of, MODE_FWD, tangents);
}

static void call_reverse(void *data, uint32_t output, double seed, double *gradient) {
    Checker *c = data;
    Function *own = c->all->options->backward;
    Span block = block_of(c->summed, output);
    reset_launch(c->all, MODE_BWD);
    if (own && own != c->all->kernel) { // as in the user's program, it runs after the kernel
        run_reference(c, (Span){0}, 0);
        continue_from_reference(c->all, MODE_BWD);
    }
    // The user's kernel for a loss has a seed of 1 built in.
    bool takes_seed = seed_place(cell_at(c, block, 0), MODE_BWD).binding || !c->all->options->loss;
    for (uint32_t i = 0; i < block.count; i++)
        write_place(seed_place(cell_at(c, block, i), MODE_BWD), seed * weight_at(block, i));
    double *before = NEW_SCRATCH(double, c->moved.count);
    for (uint32_t i = 0; i < c->moved.count; i++)
        before[i] = (float)gradient_of(c, MODE_BWD, cell_at(c, c->moved, i));
    run_launch(c->all, MODE_BWD);
    for (uint32_t i = 0; i < c->moved.count; i++)
        c->is_reached[c->moved.cells[i]] |= before[i] != (float)gradient_of(c, MODE_BWD, cell_at(c, c->moved, i));
    scratch_free(before);
    sum_blocks(c, c->moved, gradient_of, MODE_BWD, gradient);
    for (uint32_t b = 0; b < c->moved.blocks && !takes_seed; b++)
        gradient[b] *= seed;
    if (!own && !c->leftover)
        c->leftover = first_change(c->all, MODE_BWD);
}

// ---- Searching ----

static void number_blocks(uint32_t **list, Span span) {
    arrsetlen(*list, span.blocks);
    for (uint32_t i = 0; i < span.blocks; i++)
        (*list)[i] = i;
}

static bool disagree_on(Checker *c, Span moved, Span summed) {
    c->moved = moved;
    c->summed = summed;
    number_blocks(&c->comparison->columns, moved);
    number_blocks(&c->comparison->rows, summed);
    take_values(c->comparison);
    compare_jacobians(c->comparison);
    return c->comparison->disagrees;
}

static const char *name_at(const Checker *c, Span span, uint32_t index) {
    const Cell *cell = cell_at(c, span, index);
    return scalar_name(cell->place.binding, cell->element, cell->leaf);
}

static const char *block_name(const Checker *c, Span block) {
    if (block.count == 1)
        return name_at(c, block, 0);
    if (!block.seed)
        return format("the sum of %s", c->all->options->loss);
    return format("a mix of %s to %s", name_at(c, block, 0), name_at(c, block, block.count - 1));
}

// From the comparison that has just disagreed, to the smallest blocks that still do.
static void narrow_down(Checker *c) {
    for (bool inputs_are_done = false;;) {
        Disagreement found = c->comparison->disagreement;
        Span moved = block_of(c->moved, c->comparison->wrong_input);
        Span summed = block_of(c->summed, c->comparison->wrong_output);
        found.output = block_name(c, summed);
        found.input = found.kind == WRONG_SLOPE ? block_name(c, moved) : NULL;
        c->check->disagreement = found;
        inputs_are_done |= moved.count == 1 || found.kind == WRONG_VALUE;
        if (!inputs_are_done && disagree_on(c, cut(moved, DEFAULT_BLOCKS), summed))
            continue;
        inputs_are_done = true;
        if (summed.count == 1 || !summed.seed || !disagree_on(c, moved, cut(summed, DEFAULT_BLOCKS)))
            return;
    }
}

// Only the floats that matter, so that a kernel which does next to nothing does not seem well checked.
static uint32_t count_reached(const Checker *c, Span block) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < block.count; i++)
        count += c->is_reached[block.cells[i]];
    return count;
}

// One float at a kink spoils its whole block, which is then cut again. Returns whether something is wrong.
static bool search(Checker *c, Span moved, Span summed) {
    moved = cut(moved, c->blocks);
    if (disagree_on(c, moved, summed)) {
        narrow_down(c);
        return true;
    }
    Tally tallies[MAX_SIDE];
    memcpy(tallies, c->comparison->tallies, sizeof tallies);
    for (uint32_t b = 0; b < moved.blocks; b++) {
        Span block = block_of(moved, b);
        if (tallies[b].agreed) {
            c->check->tally.agreed += count_reached(c, block);
        } else if (block.count > 1 && c->searches_left) {
            c->searches_left--;
            if (search(c, block, summed))
                return true;
        } else if (tallies[b].kinks) {
            c->check->tally.kinks += count_reached(c, block);
        } else {
            c->check->tally.undecided += count_reached(c, block);
        }
    }
    return false;
}

// ---- Samples ----

// What the kernel leaves alone must pass its seed through, but that would also hide small slopes: so it is an output
// only at every other sample.
static bool is_output(const Checker *c, const Cell *cell, bool has_changed) {
    const KernelOptions *options = c->all->options;
    if (options->loss)
        return cell->is_loss;
    if (options->backward)
        return has_changed && cell->gradients[MODE_BWD].binding;
    return has_changed || (c->seed % 2 == 0 && cell->shadows[MODE_BWD].binding);
}

// Gives the reason if these inputs are of no use.
static const char *choose_outputs(Checker *c) {
    run_reference(c, (Span){0}, 0);
    arrfree(c->outputs);
    bool has_effect = false;
    for (uint32_t i = 0; i < LEN(c->all->cells); i++) {
        const Cell *cell = &c->all->cells[i];
        double value = value_of(c, REFERENCE, cell);
        bool has_changed = value != read_place(cell->place);
        if (!is_output(c, cell, has_changed))
            continue;
        if (!isfinite(value))
            return format("%s is not finite at any input tried; give inputs with --set or --load",
                          scalar_name(cell->place.binding, cell->element, cell->leaf));
        has_effect |= has_changed;
        arrput(c->outputs, i);
    }
    if (has_effect)
        return NULL;
    if (c->all->options->backward && !c->all->options->loss)
        return "it changes no buffer that has a --gradient; name one, or a --loss";
    return "it changes no output at any input tried; give inputs with --set or --load";
}

static void compare_sample(void *data) {
    Checker *c = data;
    Gradcheck *check = c->check;
    check->reason = choose_outputs(c);
    if (check->reason)
        return;
    check->samples++;
    memset(c->is_reached, 0, LEN(c->all->cells) * sizeof(bool));
    c->searches_left = 2 * c->blocks;
    Span moved = {c->inputs, LEN(c->inputs), 1, 2 * c->seed + 1};
    Span summed = {c->outputs, LEN(c->outputs), 1, c->all->options->loss ? 0 : 2 * c->seed + 2};
    if (search(c, moved, summed) || c->leftover)
        check->verdict = VERDICT_WRONG;
    if (c->leftover)
        check->disagreement = (Disagreement){WRONG_LEFTOVER, c->leftover, .expected = NAN};
    check->disagreement.seed = c->seed;
}

static void check_samples(Checker *c, const GradcheckOptions *options) {
    Gradcheck *check = c->check;
    uint64_t attempts = (uint64_t)options->samples * ATTEMPTS_PER_SAMPLE;
    for (uint64_t i = 0; i < attempts && check->samples < options->samples && check->verdict == VERDICT_OK; i++) {
        c->seed = options->seed + i;
        if (i)
            draw_kernel_inputs(c->all, c->seed);
        const char *failure = attempt(compare_sample, c);
        if (failure) {
            check->verdict = VERDICT_ERROR;
            check->reason = failure;
        }
    }
    if (check->verdict == VERDICT_OK && !check->tally.agreed) {
        check->verdict = VERDICT_INCONCLUSIVE;
        if (check->tally.kinks || check->tally.undecided)
            check->reason = "each input tried is at a kink, or its differences do not settle";
        else if (check->samples)
            check->reason = "every slope is zero at the inputs tried";
    } else if (check->verdict != VERDICT_ERROR) {
        check->reason = NULL;
    }
}

static Comparison *comparison_for(Checker *c, const GradcheckOptions *options) {
    const Launch *launches = c->all->launches;
    Subject subject = {
        .data = c,
        .input_count = MAX(c->blocks, DEFAULT_BLOCKS),
        .output_count = DEFAULT_BLOCKS,
        .has_mode = {launches[MODE_FWD].kernel.entry, launches[MODE_BWD].kernel.entry},
        .lacks_differences = c->all->options->uneven_rounding,
        .input = largest_input,
        .call = call_kernel,
        .forward = call_forward,
        .reverse = call_reverse,
    };
    double factor = precision_factor(launches[REFERENCE].kernel.entry->module);
    double tolerance = options->tolerance * factor, floor = options->floor * factor;
    if (c->all->options->device == &interp_device && !c->all->options->uneven_rounding)
        return comparison_create(subject, tolerance, floor);
    return comparison_create(subject, tolerance * FLOAT_TOLERANCE_FACTOR, floor * FLOAT_FLOOR_FACTOR);
}

static void list_inputs(Checker *c) {
    FOR_EACH (cell, c->all->cells) {
        if (cell.is_input && c->all->options->backward && !cell.gradients[MODE_BWD].binding)
            fail(NO_LOC, "say which buffer holds the gradient of '%s', with --gradient %s=BUFFER",
                 cell.place.binding->name, cell.place.binding->name);
        if (cell.is_input)
            arrput(c->inputs, cell_index);
    }
}

Gradcheck check_kernel_gradient(Function *kernel, const KernelOptions *launch, const GradcheckOptions *options) {
    Gradcheck check = {.function = kernel, .is_of_kernel = true};
    Checker c = {launches_create(kernel, launch, options, &check), .check = &check};
    draw_kernel_inputs(c.all, options->seed);
    find_cells(c.all);
    if (check.unavailable[MODE_BWD]) {
        check.verdict = VERDICT_ERROR;
        check.reason = "its gradient cannot be made";
        return check;
    }
    list_inputs(&c);
    c.blocks = launch->blocks ? launch->blocks : DEFAULT_BLOCKS;
    c.is_reached = NEW_ARRAY(bool, LEN(c.all->cells));
    c.comparison = comparison_for(&c, options);
    check_samples(&c, options);
    launches_destroy(c.all);
    return check;
}
