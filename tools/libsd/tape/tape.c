// The interface of tapes.
#include "tools/libsd/tape/sweep.h"

#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_SHARE_OF_MEMORY = 4, STEPS_BEFORE_BATCHES = 8 };
static const uint64_t MEMORY_OF_A_SMALL_GPU = 4ULL << 30;

void require(bool succeeded) {
    if (succeeded)
        return;
    const char *said = sd_messages(), *label = "error: ";
    if (strncmp(said, label, strlen(label)) == 0)
        said += strlen(label);
    said = intern_span(said, strlen(said) - (*said != 0)); // without its last line break
    forget_messages();
    fail(NO_LOC, "%s", said);
}

void take_note_of(SdTape *tape, SdView view, uint32_t alignment) {
    if (add_region(&tape->regions, view, alignment, view.start) || !view.buffer)
        return;
    arrput(tape->buffers, view.buffer);
    sd_buffer_retain(view.buffer);
}

void pad_arguments(SdTape *tape, const SdKernel *kernel) {
    while (LEN(tape->arguments) < kernel->parameter_count)
        arrput(tape->arguments, (SdArgument){0});
}

static void use_device(SdTape *tape, SdDevice *device) {
    bool is_on_host = tape->device && uses_host_memory(tape->device);
    if (tape->device == device || (is_on_host && uses_host_memory(device)))
        return;
    if (tape->device && (!is_on_host || tape->modules)) // copies on the host commit it to nothing
        fail(NO_LOC, "a tape records the work of one device, and this one has begun on %s:%u",
             sd_device_name(tape->device), sd_device_number(tape->device));
    sd_device_retain(device);
    sd_device_release(tape->device);
    hmfree(tape->spare_rooms);
    tape->slab = (SdView){0};
    tape->device = device;
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    if (device->processor->is_gpu)
        memory = device->processor->memory_bytes ? device->processor->memory_bytes : MEMORY_OF_A_SMALL_GPU;
    tape->history.budget = tape->options.budget ? tape->options.budget : memory / DEFAULT_SHARE_OF_MEMORY;
}

static void check_view(const SdTape *tape, SdView view, const char *what, uint32_t index) {
    const char *problem = tape->device || view.place != SD_ON_DEVICE
                              ? view_problem(tape->device, view)
                              : "is on a device, so the tape needs to know which";
    if (problem)
        fail(NO_LOC, "%s %u %s", what, index + 1, problem);
}

// The arguments of any call.
typedef struct {
    SdTape *tape;
    SdDevice *device;
    const SdTapeInput *inputs;
    uint32_t count;
    Derivatives ends;
    Mode mode;
    SdKernel *kernel;
    const uint32_t *groups;
    const SdArgument *arguments;
    SdView to, from;
} Call;

// The GPU whose buffers the tape may guard, or NULL.
static SdDevice *guarded_device(const Call *call) {
    SdDevice *device = call->kernel ? call->kernel->module->device : call->device;
    if (call->tape->device && !uses_host_memory(call->tape->device))
        device = call->tape->device;
    return device && !uses_host_memory(device) && !call->tape->options.trusts_host ? device : NULL;
}

// Through its guards, another thread may use the tape too.
static bool run_call(void (*body)(void *call), Call call) {
    SdDevice *device = guarded_device(&call);
    if (device)
        pthread_mutex_lock(&device->tape_lock);
    call.tape->locked = device;
    bool succeeded = run_reporting(call.tape->context, body, &call);
    call.tape->is_broken |= call.tape->statistics.steps != LEN(call.tape->steps);
    if (device)
        pthread_mutex_unlock(&device->tape_lock);
    return succeeded;
}

// ---- Recording ----

static void launch(void *data) {
    const Call *call = data;
    use_device(call->tape, call->kernel->module->device);
    if (call->groups[0] && call->groups[1] && call->groups[2] && !call->tape->options.skips_launches)
        record_launch(call->tape, call->kernel, call->groups, call->arguments);
}

static void copy(void *data) {
    const Call *call = data;
    SdTape *tape = call->tape;
    // A copy to memory that the tape does not know is a way to look at a result, and that memory may soon be gone.
    bool is_download = (call->from.buffer || call->from.place == SD_ON_DEVICE) && !call->to.buffer &&
                       call->to.place == SD_ON_HOST && !find_region(&tape->regions, call->to);
    if (is_download) {
        require(copy_view(call->device, call->to, call->from));
        return;
    }
    if (!tape->device || call->to.place == SD_ON_DEVICE || call->from.place == SD_ON_DEVICE)
        use_device(tape, call->device);
    record_copy(tape, call->to, call->from);
}

// Nobody can see whether such a launch has started without asking libsd.
static bool touches_only_private_memory(const SdKernel *kernel, const SdArgument *arguments) {
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        SdView view = arguments[i].view;
        if (view.place == SD_ON_DEVICE && !(view.buffer && view.buffer->is_private))
            return false;
    }
    return true;
}

static bool is_long(const SdTape *tape) { return LEN(tape->steps) >= STEPS_BEFORE_BATCHES; }

static bool on_launch(Recorder *recorder, SdKernel *kernel, const uint32_t groups[3], const SdArgument *arguments) {
    SdTape *tape = (SdTape *)recorder;
    cuda_allow_holding(is_long(tape) && touches_only_private_memory(kernel, arguments));
    bool succeeded = run_call(launch, (Call){tape, .kernel = kernel, .groups = groups, .arguments = arguments});
    cuda_allow_holding(false);
    return succeeded;
}

static bool on_copy(Recorder *recorder, SdDevice *device, SdView to, SdView from) {
    return run_call(copy, (Call){(SdTape *)recorder, device, .to = to, .from = from});
}

bool sd_tape_begin(SdTape *tape) {
    forget_messages();
    if (launch_recorder)
        return refuse("this thread is recording already, and tapes do not nest");
    launch_recorder = &tape->recorder;
    return true;
}

void sd_tape_end(SdTape *tape) {
    if (launch_recorder != &tape->recorder)
        return;
    launch_recorder = NULL;
    if (is_long(tape) && !flush_device(tape->device))
        tape->is_broken = true;
}

// ---- Creating ----

static void take_inputs(void *data) {
    const Call *call = data;
    SdTape *tape = call->tape;
    if (call->device)
        use_device(tape, call->device);
    for (uint32_t i = 0; i < call->count; i++) {
        SdTapeInput input = call->inputs[i];
        if (input.view.place == SD_ON_DEVICE && input.view.buffer)
            use_device(tape, input.view.buffer->device);
        check_view(tape, input.view, "the tape's input", i);
        if (input.scalar != SD_MIXED && input.scalar < SD_FLOAT16)
            fail(NO_LOC, "the tape's input %u holds no floats, so it has no derivative", i + 1);
        arrput(tape->inputs, input);
        take_note_of(tape, input.view, 1);
        FOR_SEGMENTS (segment, segments_covering(tape, &tape->history.segments, input.view)) {
            segment->is_varied = true;
            segment->scalar = input.scalar;
            segment->use = i;
            start_watching(tape, segment);
        }
    }
    finish_measuring(tape);
}

SdTape *sd_tape_create(SdDevice *device, const SdTapeInput *inputs, uint32_t count, const SdTapeOptions *options) {
    forget_messages();
    SdTape *tape = malloc(sizeof *tape);
    if (!tape) {
        refuse("out of memory");
        return NULL;
    }
    *tape = (SdTape){{on_launch, on_copy}, .context = context_create()};
    if (options)
        tape->options = *options;
    if (run_call(take_inputs, (Call){tape, device, .inputs = inputs, .count = count}))
        return tape;
    sd_tape_destroy(tape);
    return NULL;
}

void sd_tape_destroy(SdTape *tape) {
    if (!tape)
        return;
    sd_tape_end(tape);
    remove_guards(tape);
    FOR_EACH (buffer, tape->buffers)
        sd_buffer_release(buffer);
    FOR_EACH (module, tape->modules)
        sd_module_release(module);
    sd_device_release(tape->device);
    context_destroy(tape->context);
    free(tape);
}

SdTapeStatistics sd_tape_statistics(const SdTape *tape) { return tape->statistics; }

// ---- Derivatives ----

static void check_ends(const Call *call) {
    SdTape *tape = call->tape;
    for (uint32_t i = 0; i < call->ends.output_count; i++) {
        SdSeed seed = call->ends.of_outputs[i];
        check_view(tape, seed.output, "output", i);
        check_view(tape, seed.seed, "the derivative of output", i);
        if (seed.seed.size != seed.output.size)
            fail(NO_LOC, "output %u and its derivative differ in size", i + 1);
        if (seed.scalar != SD_MIXED && seed.scalar < SD_FLOAT16)
            fail(NO_LOC, "output %u holds no floats, so it has no derivative", i + 1);
        if (seed.output.size && !find_region(&tape->regions, seed.output)) {
            report_error(NO_LOC, "output %u is not an input of the tape, and no launch on the tape was given it",
                         i + 1);
            report_note(NO_LOC, "a tape follows kernels, and not what the host computes from their results");
        }
    }
    FOR_EACH (input, tape->inputs) {
        check_view(tape, call->ends.of_inputs[input_index], "the derivative of input", input_index);
        if (call->ends.of_inputs[input_index].size != input.view.size)
            fail(NO_LOC, "input %u and its derivative differ in size", input_index + 1);
    }
    stop_if_errors();
}

static bool is_seeded(const Call *call, SdView view) {
    for (uint32_t i = 0; i < call->ends.output_count; i++)
        if (views_overlap(view, call->ends.of_outputs[i].output))
            return true;
    return false;
}

static void refuse_if_changed(const Call *call) {
    SdTape *tape = call->tape;
    if (tape->options.trusts_host)
        return;
    FOR_SEGMENTS (segment, all_pieces(&tape->history.segments)) {
        if (segment->is_needed || segment->is_unproven || (segment->is_varied && is_seeded(call, segment->piece.view)))
            check_segment(tape, segment);
    }
    collect_checks(tape);
    if (!tape->change)
        return;
    report_error(NO_LOC, "the array that was %s has been changed since, and not by a launch on the tape", tape->change);
    report_note(NO_LOC,
                "change it with a kernel or with sd's own assignment, which the tape records, or use a new array");
    stop_if_errors();
}

static void warn_of_unused_inputs(const Call *call) {
    FOR_EACH (input, call->tape->inputs) {
        bool is_used = !input.view.size || is_seeded(call, input.view);
        FOR_SEGMENTS (segment, segments_overlapping(&call->tape->history.segments, input.view))
            is_used |= segment->step != 0;
        if (!is_used)
            report_warning(
                NO_LOC,
                "no launch has used the tape's input %u; a copy of it, or a number taken from it, has no derivative",
                input_index + 1);
    }
}

static void differentiate(void *data) {
    const Call *call = data;
    SdTape *tape = call->tape;
    if (tape->is_broken || tape->options.skips_launches)
        fail(NO_LOC, "a launch on the tape has failed or was skipped, so there is no gradient");
    if (call->mode == MODE_FWD && !tape->options.gives_tangents)
        fail(NO_LOC, "the tape was not made to give tangents");
    if (!tape->device) { // nothing was launched
        SdDevice *host = sd_device_open("interp");
        require(host);
        use_device(tape, host);
        sd_device_release(host);
    }
    check_ends(call);
    refuse_if_changed(call);
    for (;;) {
        run_sweep(tape, call->mode == MODE_FWD ? sweep_forward : sweep_backward, call->ends);
        if (!error_count())
            break;
        const char *messages = intern(context_take_diagnostics(tape->context));
        // Later launches may have overflowed as well.
        while (!wait_for_device(tape->device) && strstr(sd_messages(), OVERFLOW_WORDS))
            forget_messages();
        if (!make_room_for_loops(tape, messages)) {
            add_messages(messages);
            require(false);
        }
    }
    warn_of_unused_inputs(call);
}

static bool find_derivatives(SdTape *tape, Derivatives ends, Mode mode) {
    forget_messages();
    cuda_allow_holding(is_long(tape));
    bool succeeded = run_call(differentiate, (Call){tape, .ends = ends, .mode = mode});
    cuda_allow_holding(false);
    if (is_long(tape))
        succeeded &= flush_device(tape->device);
    forget_printed(); // by launches that were repeated
    return succeeded;
}

bool sd_tape_gradient(SdTape *tape, const SdSeed *seeds, uint32_t count, const SdView *gradients) {
    return find_derivatives(tape, (Derivatives){gradients, seeds, count}, MODE_BWD);
}

bool sd_tape_tangents(SdTape *tape, const SdView *directions, const SdSeed *outputs, uint32_t count) {
    return find_derivatives(tape, (Derivatives){directions, outputs, count}, MODE_FWD);
}
