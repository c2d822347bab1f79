// Counts what a tape asks of a GPU. The interpreter stands in for one, with memory that is said not to be the host's.
#include "test/unit/unit.h"
#include "tools/libsd/internal.h"

#include <math.h>

enum { SIDE = 4, COUNT = SIDE * SIDE, ROW_BYTES = COUNT * sizeof(float) };

static const char source[] =
    "RWStructuredBuffer<float> from, to; uniform int t; uniform float rate;\n"
    "#define KERNEL(name) [shader(\"compute\")] [numthreads(8, 1, 1)] void name(int i: SV_DispatchThreadID)\n"
    "float next(int row, int i) {\n"
    "    float sum = from[16 * row + i];\n"
    "    for (int n = 0; n < 9; n++) {\n"
    "        int2 way = int2(n % 3, n / 3) - 1, at = int2(i % 4, i / 4) + way;\n"
    "        if (all(at >= 0) && all(at < 4))\n"
    "            sum += rate * sin(from[16 * row + i + 4 * way.y + way.x]);\n"
    "    }\n"
    "    return sum;\n"
    "}\n"
    "KERNEL(advance) { to[i] = next(0, i); }\n"
    "KERNEL(advanceRow) { from[16 * (t + 1) + i] = next(t, i); }\n"
    "KERNEL(score) { for (int n = 0; n < 50000; n++) InterlockedAdd(to[0], sin(from[i] + n)); }\n";

// ---- The device ----

static struct { int operations, clears; } counted;

static void count_launch(Processor *processor, Program *program, const uint32_t groups[3], const Span *spans,
                         Text *printed) {
    counted.operations++;
    interp_backend.launch(processor, program, groups, spans, printed);
}

static void count_copy(Processor *processor, Span to, Span from) {
    counted.operations++;
    host_copy(processor, to, from);
}

static void count_clear(Processor *processor, Span span) {
    counted.operations++;
    counted.clears++;
    host_zero(processor, span);
}

static SdModule *load_on_gpu(void) {
    static Backend counting;
    counting = interp_backend;
    counting.memory = MEMORY_ADDRESSED;
    counting.launch = count_launch;
    counting.copy = count_copy;
    counting.zero = count_clear;
    SdDevice *device = sd_device_open("interp");
    device->processor->backend = &counting;
    device->processor->is_gpu = true;
    SdProgram *program = sd_create();
    ck_assert_msg(sd_load(program, &(SdSource){.text = source}), "%s", sd_diagnostics(program));
    SdModule *module = sd_module_create(program, device);
    sd_destroy(program);
    sd_device_release(device);
    return module;
}

// ---- Loops ----

// They all work out the same, and keep their states in different ways.
typedef enum { ONE_BUFFER, VIEWS, SWAPPED, ASSIGNED } Keeping;

static void launch(SdModule *module, const char *name, SdView from, SdView to, int t) {
    static const float rate = 0.01F; // on the device, where the tape must copy it at each launch
    SdArgument arguments[] = {{.view = from},
                              {.view = to},
                              {.view = sd_host_view(&t, sizeof t)},
                              {.view = sd_cuda_view((uintptr_t)&rate, sizeof rate)}};
    ck_assert_msg(sd_launch(sd_module_kernel(module, name), (uint32_t[]){COUNT, 1, 1}, arguments), "%s", sd_messages());
}

static SdView row_of(SdView rows, int row) { return sd_subview(rows, (uint64_t)row * ROW_BYTES, ROW_BYTES); }

// Returns the new state.
static SdView advance(SdModule *module, Keeping keeping, SdView rows, int t) {
    int from = keeping == SWAPPED ? t % 2 : keeping == ASSIGNED ? 0 : t, to = keeping == SWAPPED ? !from : from + 1;
    if (keeping == ONE_BUFFER)
        launch(module, "advanceRow", rows, (SdView){0}, t);
    else
        launch(module, "advance", row_of(rows, from), row_of(rows, to), t);
    if (keeping == ASSIGNED)
        ck_assert(sd_copy(module->device, row_of(rows, from), row_of(rows, to)));
    return row_of(rows, to);
}

// Returns the operations on the device.
static int differentiate_loop(SdModule *module, Keeping keeping, bool checks, int steps, float gradient[COUNT]) {
    float *states = NEW_ARRAY(float, (steps + 1) * COUNT), ones[COUNT];
    for (int i = 0; i < COUNT; i++) {
        states[i] = (float)i / 3;
        ones[i] = 1;
    }
    SdView rows = sd_cuda_view((uintptr_t)states, (uint64_t)(steps + 1) * ROW_BYTES), last = {0};
    counted.operations = 0;
    SdTape *tape = sd_tape_create(module->device, &(SdTapeInput){row_of(rows, 0), SD_FLOAT32}, 1,
                                  &(SdTapeOptions){.trusts_host = !checks});
    ck_assert(tape && sd_tape_begin(tape));
    for (int t = 0; t < steps; t++)
        last = advance(module, keeping, rows, t);
    sd_tape_end(tape);
    SdSeed seed = {last, sd_host_view(ones, sizeof ones), SD_FLOAT32};
    SdView result = sd_host_view(gradient, ROW_BYTES);
    ck_assert_msg(sd_tape_gradient(tape, &seed, 1, &result), "%s", sd_messages());
    sd_tape_destroy(tape);
    return counted.operations;
}

UNIT_TEST(a_step_of_a_loop_takes_few_operations_on_a_gpu) {
    // A check takes a launch after each step, and one before if it overwrites. The gradient checks six rows at once.
    static const struct {
        Keeping keeping;
        bool checks;
        int operations; // for six steps
    } loops[] = {{ONE_BUFFER, false, 12}, {VIEWS, false, 12}, {SWAPPED, false, 12}, {ASSIGNED, false, 24},
                 {ONE_BUFFER, true, 19},  {VIEWS, true, 19},  {SWAPPED, true, 24},  {ASSIGNED, true, 48}};
    SdModule *module = load_on_gpu();
    float expected[COUNT], found[COUNT];
    differentiate_loop(module, VIEWS, true, 12, expected);
    for (size_t i = 0; i < COUNT_OF(loops); i++) {
        int fewer = differentiate_loop(module, loops[i].keeping, loops[i].checks, 6, found);
        int more = differentiate_loop(module, loops[i].keeping, loops[i].checks, 12, found);
        ck_assert_msg(more - fewer == loops[i].operations, "loop %zu takes %d", i, more - fewer);
        for (int k = 0; k < COUNT; k++)
            ck_assert_float_eq_tol(found[k], expected[k], 1e-5);
    }
    sd_module_release(module);
}

UNIT_TEST(the_slopes_of_a_loss_are_cleared_once_and_scaled_once) {
    SdModule *module = load_on_gpu();
    _Alignas(16) float x[COUNT] = {0}, gradient[COUNT], loss = 0, seed = 3;
    memset(gradient, -1, sizeof gradient);
    SdView input = sd_cuda_view((uintptr_t)x, sizeof x), output = sd_cuda_view((uintptr_t)&loss, sizeof loss);
    SdView result = sd_cuda_view((uintptr_t)gradient, sizeof gradient);
    counted.operations = counted.clears = 0;
    SdTape *tape =
        sd_tape_create(module->device, &(SdTapeInput){input, SD_FLOAT32}, 1, &(SdTapeOptions){.trusts_host = true});
    ck_assert(tape && sd_tape_begin(tape));
    SdArgument arguments[4] = {{.view = input}, {.view = output}};
    ck_assert(sd_launch(sd_module_kernel(module, "score"), (uint32_t[]){COUNT, 1, 1}, arguments));
    sd_tape_end(tape);
    ck_assert(sd_tape_gradient(tape, &(SdSeed){output, sd_host_view(&seed, sizeof seed), SD_FLOAT32}, 1, &result));
    ck_assert_int_eq(counted.clears, 1);
    ck_assert_int_eq(counted.operations, 3);
    double slope = 0;
    for (int n = 0; n < 50000; n++)
        slope += cos(n);
    for (int i = 0; i < COUNT; i++)
        ck_assert_float_eq_tol(gradient[i], (float)(seed * slope), 1e-2);
    sd_tape_destroy(tape);
    sd_module_release(module);
}
