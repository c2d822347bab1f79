// The weights of dense layers. Every thread reads every weight, a scalar at a time, and a processor issues four
// multiply-adds for each load. So the group copies them to shared memory at the start of the kernel, where they are
// aligned and can be read four at a time, and where a thread's own arrays do not push them out of the cache.
#include "passes/simt/sums/sums.h"

#include <stdlib.h>

enum {
    WIDTH = 4,
    MIN_LAYER = 1024,           // loads; a smaller layer stays in the cache
    MIN_READS = 256,            // by each thread, to pay for the barrier
    MAX_BYTES_PER_THREAD = 256, // with more, shared memory would limit the threads on a processor
    MIN_ROW = 32,               // reads of one load
    MIN_ROWS = 8,               // of a layer that is copied apart from the one before it
    MAX_ROW_TRIPS = 128,
    MAX_ROW_SIZE = 2048, // instructions, once unrolled
    MAX_LIFETIME = 64,   // instructions for which a loaded quad is used again
    MAX_GAP = 64,        // floats between two windows that are copied as one
};

// A run of floats in a read-only buffer: from `origin + low` up to `origin + high`, inclusive.
typedef struct {
    Value *buffer;
    Form origin;
    int64_t low, high;
    uint64_t reads, wide_reads; // by one thread, at most
    uint32_t source;            // the first window with this buffer and origin
} Window;

typedef struct {
    Value *load;
    Step step;
    Window window;
    Value *copy;    // the shared array that it is to read instead, or NULL
    int64_t offset; // its constant, counted from the start of that
} Read;

typedef struct {
    Function *kernel;
    Uniformity uniformity;
    FormTable forms;
    Read *reads;
} Stager;

static bool is_weight_load(const Value *inst) {
    return inst->op == OP_LOAD && inst->type == T_F32 && inst->operands[0]->op == OP_ELEMENT &&
           inst->operands[0]->type->space == SPACE_READONLY;
}

static bool is_known_at_start(const Stager *s, Value *value) {
    return is_same_in(&s->uniformity, value, SAME_IN_GROUP) && can_rebuild_outside(s->kernel->body, value);
}

// Adds `factor` times all that a counter can be.
static bool widen_by_counter(Window *window, Value *counter, int32_t factor) {
    int32_t step = 0;
    if (!is_counter(counter, &step))
        return false;
    Value *loop = counter->block->owner, *first = loop->operands[counter->index];
    uint32_t trips = loop_trip_count(loop).most;
    if (!is_constant(first) || !trips || trips > UINT16_MAX || llabs(step) > UINT16_MAX || llabs(factor) > UINT16_MAX)
        return false;
    int64_t start = (int64_t)(int32_t)first->bits * factor, span = (int64_t)step * factor * (trips - 1);
    window->low += start + MIN(span, 0);
    window->high += start + MAX(span, 0);
    window->reads = MIN(window->reads * trips, UINT32_MAX);
    return true;
}

static bool find_window(Stager *s, Value *load, Read *read) {
    Value *element = load->operands[0];
    *read = (Read){load, .step.index = element->operands[1]};
    read_index(&s->forms, &read->step);
    Window *window = &read->window;
    *window = (Window){element->operands[0], .low = read->step.constant, .high = read->step.constant, .reads = 1};
    const Form *form = read->step.form;
    bool is_aligned = true;
    for (uint32_t i = 0, count = 0; form && i < MAX_SYMBOLS && form->symbols[i]; i++) {
        if (is_known_at_start(s, form->symbols[i])) {
            window->origin.symbols[count] = form->symbols[i];
            window->origin.factors[count++] = form->factors[i];
        } else if (widen_by_counter(window, form->symbols[i], (int32_t)form->factors[i])) {
            is_aligned &= form->factors[i] % WIDTH == 0;
        } else {
            return false;
        }
    }
    window->wide_reads = is_aligned ? window->reads : 0;
    return is_known_at_start(s, window->buffer) && llabs(window->low) < INT32_MAX && llabs(window->high) < INT32_MAX;
}

static bool same_source(const Window *a, const Window *b) {
    bool same_buffer = a->buffer == b->buffer || (a->buffer->op == OP_LOAD && b->buffer->op == OP_LOAD &&
                                                  a->buffer->operands[0] == b->buffer->operands[0]);
    return same_buffer && !memcmp(&a->origin, &b->origin, sizeof a->origin);
}

static void find_reads(Stager *s) {
    s->uniformity = find_uniformity(s->kernel, (WaveModel){.wave_size = TILE_LANES});
    Window *sources = NULL;
    FOR_INSTS_DEEP (inst, s->kernel->body) {
        Read read;
        if (!is_weight_load(inst) || !find_window(s, inst, &read))
            continue;
        while (read.window.source < LEN(sources) && !same_source(&sources[read.window.source], &read.window))
            read.window.source++;
        if (read.window.source == LEN(sources))
            arrput(sources, read.window);
        arrput(s->reads, read);
    }
    arrfree(sources);
}

static void forget_reads(Stager *s) {
    free_uniformity(&s->uniformity);
    hmfree(s->forms.forms);
    arrfree(s->reads);
}

// ---- Rows ----

// The loop that reads along a row of a matrix, a float at a time; NULL if the read is no such one.
static Value *row_loop(const Read *read) {
    Value *loop = NULL;
    const Form *form = read->step.form;
    for (uint32_t i = 0; form && i < MAX_SYMBOLS && form->symbols[i]; i++)
        if (form->symbols[i]->op == OP_PARAM && form->factors[i] == 1)
            loop = form->symbols[i]->block->owner;
    if (!loop || loop->flags & VALUE_KEEP_LOOP || read->window.reads < MIN_ROW)
        return NULL;
    FOR_INSTS_DEEP (inst, loop_body(loop))
        if (inst->op == OP_LOOP)
            return NULL;
    TripCount trips = loop_trip_count(loop);
    bool fits = trips.most <= MAX_ROW_TRIPS && trips.most * block_size(loop_body(loop)) <= MAX_ROW_SIZE;
    return trips.exact && fits && trips.most % WIDTH == 0 ? loop : NULL;
}

static bool unroll_rows(Stager *s) {
    bool any = false;
    uint64_t reads = 0;
    FOR_EACH (read, s->reads)
        reads += read.window.reads;
    FOR_EACH (read, reads >= MIN_READS ? s->reads : NULL) {
        Value *loop = row_loop(&read);
        if (loop)
            loop->flags |= VALUE_FORCE_UNROLL;
        any |= loop != NULL;
    }
    if (any) {
        unroll_loops(s->kernel, 0);
        tidy_function(s->kernel);
    }
    return any;
}

// ---- Copying ----

static Value *build_origin(Builder *b, const Stager *s, const Window *window) {
    Value *sum = constant_u32(0);
    for (uint32_t i = 0; i < MAX_SYMBOLS && window->origin.symbols[i]; i++) {
        Value *symbol = build_convert(b, T_U32, rebuild_outside(b, s->kernel->body, window->origin.symbols[i]));
        sum = build2(b, OP_ADD, sum, build2(b, OP_MUL, symbol, constant_u32(window->origin.factors[i])));
    }
    return sum;
}

static uint32_t quad_count(const Window *window) { return (uint32_t)((window->high - window->low) / WIDTH + 1); }

// The kernel may never read some of the window, so not all of it need exist.
static Value *copy_window(Builder *b, const Stager *s, const Window *window) {
    Type *quad = type_vector(T_F32, WIDTH);
    Global *copy = module_add_global(s->kernel->module, "weights", SPACE_SHARED, type_array(quad, quad_count(window)));
    Value *buffer = rebuild_outside(b, s->kernel->body, window->buffer), *length = build1(b, OP_LENGTH, buffer);
    Value *first = build2(b, OP_ADD, build_origin(b, s, window), constant_u32((uint32_t)window->low));
    Value *count = constant_u32(quad_count(window));
    GroupPosition at = build_group_position(b);

    Builder some = build_arms(b, build2(b, OP_LT, at.thread, count)).then;
    Value *loop = build_control(&some, OP_LOOP, 0, NULL), *position = loop_add_carried(loop, at.thread), *lanes[WIDTH];
    Builder body = builder_in(&some, loop, 0);
    Value *start = build2(&body, OP_ADD, first, build2(&body, OP_MUL, position, constant_u32(WIDTH)));
    for (uint32_t lane = 0; lane < WIDTH; lane++) {
        Value *index = build2(&body, OP_ADD, start, constant_u32(lane));
        Arms exists = build_arms(&body, build2(&body, OP_LT, index, length));
        Value *weight = build_load(&exists.then, build2(&exists.then, OP_ELEMENT, buffer, index));
        lanes[lane] = add_branch_result(exists.branch, weight, constant_zero(T_F32));
    }
    build_store(&body, build2(&body, OP_ADDRESS, copy->address, position), build_construct(&body, quad, lanes));
    Value *following = build2(&body, OP_ADD, position, at.count);
    build_next(&body, build2(&body, OP_LT, following, count), 1, &following);
    return copy->address;
}

// ---- Reading the copy ----

// The quads that a block has loaded.
typedef struct {
    struct QuadKey {
        Block *block;
        Value *copy;
        const Form *form;
        int64_t quad;
    } key;
    Value *value;
    uint32_t position; // of the instruction that it was loaded for
} LoadedQuad;

static bool is_in_origin(const Window *window, const Value *symbol) {
    for (uint32_t i = 0; i < MAX_SYMBOLS; i++)
        if (window->origin.symbols[i] == symbol)
            return true;
    return false;
}

// What the counters add to the index, in units of `unit` floats.
static Value *build_counted_part(Builder *b, const Read *read, int32_t unit) {
    const Form *form = read->step.form;
    Value *sum = constant_index(0);
    for (uint32_t i = 0; form && i < MAX_SYMBOLS && form->symbols[i]; i++) {
        if (is_in_origin(&read->window, form->symbols[i]))
            continue;
        Value *factor = constant_int(T_I32, (int32_t)form->factors[i] / unit);
        sum = build2(b, OP_ADD, sum, build2(b, OP_MUL, build_convert(b, T_I32, form->symbols[i]), factor));
    }
    return sum;
}

// A weight is read again for each use, however far the original load is: a row of them would fill the registers.
static Value *read_copy(const Read *read, Value *user, LoadedQuad **loaded) {
    Builder b = builder_before(user);
    if (!read->window.wide_reads) {
        Value *index = build2(&b, OP_ADD, build_counted_part(&b, read, 1), constant_int(T_I32, read->offset));
        Value *quad = build2(&b, OP_ADDRESS, read->copy, build2(&b, OP_SHR, index, constant_index(2)));
        return build_load(&b, build2(&b, OP_ADDRESS, quad, build2(&b, OP_AND, index, constant_index(WIDTH - 1))));
    }
    int64_t lane = read->offset & (WIDTH - 1);
    struct QuadKey key = {b.block, read->copy, read->step.form, (read->offset - lane) / WIDTH};
    LoadedQuad *earlier = hmgetp_null(*loaded, key);
    if (earlier && user->id - earlier->position <= MAX_LIFETIME)
        return build_extract(&b, earlier->value, (uint32_t)lane);
    Value *index = build2(&b, OP_ADD, build_counted_part(&b, read, WIDTH), constant_int(T_I32, key.quad));
    Value *quad = build_load(&b, build2(&b, OP_ADDRESS, read->copy, index));
    quad->flags |= VALUE_PREFER_RECOMPUTE;
    hmputs(*loaded, ((LoadedQuad){key, quad, user->id}));
    return build_extract(&b, quad, (uint32_t)lane);
}

static void read_copies(Stager *s) {
    const Read **staged = NEW_SCRATCH(const Read *, s->uniformity.id_count);
    FOR_EACH (read, s->reads)
        staged[read.load->id] = read.copy ? &s->reads[read_index] : NULL;
    LoadedQuad *loaded = NULL;
    FOR_INSTS_DEEP (user, s->kernel->body)
        for (uint32_t i = 0; i < user->operand_count; i++)
            if (staged[user->operands[i]->id])
                user->operands[i] = read_copy(staged[user->operands[i]->id], user, &loaded);
    hmfree(loaded);
    scratch_free(staged);
}

// ---- Choosing ----

static int compare_windows(const void *first, const void *second) {
    const Window *a = first, *b = second;
    if (a->source != b->source)
        return a->source < b->source ? -1 : 1;
    return (a->low > b->low) - (a->low < b->low);
}

static Window *join_windows(const Read *reads) {
    Window *windows = NULL, *joined = NULL;
    FOR_EACH (read, reads)
        arrput(windows, read.window);
    qsort(windows, LEN(windows), sizeof *windows, compare_windows);
    FOR_EACH (window, windows) {
        Window *last = joined ? &arrlast(joined) : NULL;
        // Where two large windows meet, a layer ends. Each may then be copied or not.
        bool is_apart = !last || last->source != window.source || window.low > last->high + MAX_GAP;
        if (is_apart || (window.low > last->high && window.wide_reads >= MIN_ROWS && last->reads >= MIN_READS)) {
            arrput(joined, window);
            continue;
        }
        last->high = MAX(last->high, window.high);
        last->reads += window.reads;
        last->wide_reads += window.wide_reads;
    }
    arrfree(windows);
    return joined;
}

static void stage_windows(Stager *s, uint64_t room) {
    Builder start = {s->kernel->body, s->kernel->body->first, s->kernel->loc, 0};
    bool any = false;
    FOR_EACH_OF (window, s->reads ? join_windows(s->reads) : NULL) {
        uint64_t bytes = (uint64_t)quad_count(&window) * WIDTH * sizeof(float);
        bool is_dense = window.reads >= MIN_READS && window.reads * WIDTH >= (uint64_t)(window.high - window.low);
        if (!is_dense || 2 * window.wide_reads < window.reads || bytes > room)
            continue;
        room -= bytes;
        Value *copy = copy_window(&start, s, &window);
        for (Read *read = s->reads; read < s->reads + LEN(s->reads); read++) {
            if (read->window.source != window.source || read->window.low < window.low || read->window.low > window.high)
                continue;
            read->copy = copy;
            read->offset = read->step.constant - window.low;
        }
        any = true;
    }
    if (!any)
        return;
    build_barrier(&start);
    read_copies(s);
    module_forget_effects(s->kernel->module);
    simplify_function(s->kernel);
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

bool is_staged_load(const Value *inst) {
    return inst->op == OP_LOAD && inst->flags & VALUE_PREFER_RECOMPUTE &&
           inst->operands[0]->type->space == SPACE_SHARED;
}

static bool has_staged_loads(Function *kernel) {
    FOR_INSTS_DEEP (inst, kernel->body)
        if (is_staged_load(inst))
            return true;
    return false;
}

void pass_stage_weights(Module *module, const PassOptions *options) {
    if (options->target == TARGET_C || !target_has(options->target, HAS_BUFFER_LENGTH))
        return;
    FOR_EACH (kernel, module->functions) {
        if (!(kernel->flags & FUNCTION_ENTRY) || largest_layer(kernel->body) < MIN_LAYER || has_staged_loads(kernel))
            continue;
        SumModel model = sum_model(module, options);
        Stager s = {.kernel = kernel};
        find_reads(&s);
        // Some room is left for the padding, and for the products of the gradient.
        uint64_t room = s.reads ? free_shared_bytes(kernel, &model) / 8 * 7 : 0;
        room = MIN(room, (uint64_t)expected_threads(kernel) * MAX_BYTES_PER_THREAD);
        if (room && unroll_rows(&s)) {
            forget_reads(&s);
            find_reads(&s);
        }
        stage_windows(&s, room);
        forget_reads(&s);
    }
}
