// Runs recorded steps again, on the working copies: as they were, or with tangents.
#include "tools/libsd/tape/sweep.h"

// Leaves the step's arguments in `tape->arguments`.
static void locate_arguments(Sweep *sweep, const Step *step) {
    SdTape *tape = sweep->tape;
    for (uint32_t i = 0; i < step->use_count; i++)
        if (!is_value(step, i))
            prepare_view(sweep, step->uses[i].argument.view, step->uses[i].footprint.writes.size ? WRITES : ONLY_READS);
    arrsetlen(tape->arguments, step->use_count);
    for (uint32_t i = 0; i < step->use_count; i++) {
        tape->arguments[i] = step->uses[i].argument;
        if (!is_value(step, i))
            tape->arguments[i].view = locate_view(sweep, step->uses[i].argument.view);
    }
}

static void run_again(Sweep *sweep, const Step *step) {
    SdTape *tape = sweep->tape;
    if (step->cannot_repeat) {
        for (uint32_t i = 0; i < step->use_count; i++)
            copy_bytes(tape, locate_view(sweep, step->uses[i].footprint.writes), step->results[i]);
    } else if (step->kind == STEP_LAUNCH) {
        require(launch_groups(step->forward, step->groups, tape->arguments));
    } else if (step->kind == STEP_COPY) {
        copy_bytes(tape, tape->arguments[USE_TO].view, tape->arguments[USE_FROM].view);
    } else {
        clear_bytes(tape, tape->arguments[USE_TO].view);
    }
}

void repeat_step(Sweep *sweep, History *history, uint32_t index) {
    const Step *step = &sweep->tape->steps[index];
    locate_arguments(sweep, step);
    remember_step(sweep->tape, history, index, sweep);
    run_again(sweep, step);
    sweep->tape->statistics.repeated_steps++;
}

// Later steps must find what the kernel itself wrote, and not what its substitutes would have.
static void launch_for_tangents_only(Sweep *sweep, const Step *step, const Derivative *derivative) {
    SdTape *tape = sweep->tape;
    Saved *before = NULL;
    for (uint32_t i = 0; i < step->use_count; i++) {
        SdView written = locate_view(sweep, step->uses[i].footprint.writes);
        if (!written.size)
            continue;
        arrput(before, ((Saved){written, take_room(tape, written.size)}));
        copy_bytes(tape, arrlast(before).copy, written);
    }
    launch_derivative(sweep, step, derivative);
    FOR_EACH (saved, before) {
        copy_bytes(tape, saved.home, saved.copy);
        give_room_back(tape, saved.copy);
    }
    arrfree(before);
    run_again(sweep, step);
}

static void step_forward(Sweep *sweep, uint32_t index) {
    SdTape *tape = sweep->tape;
    const Step *step = &tape->steps[index];
    const Derivative *derivative = step->binds ? find_derivative(step->kernel, step->binds, FORWARD) : NULL;
    const char *failure = derivative && derivative->failure ? derivative->failure : step->reinterprets;
    if (failure)
        fail_without_derivative(tape, index, failure);
    locate_arguments(sweep, step);
    if (derivative) {
        if (step->kernel->study->has_substitutes)
            launch_for_tangents_only(sweep, step, derivative);
        else
            launch_derivative(sweep, step, derivative);
        return;
    }
    run_again(sweep, step);
    SdView to = step->kind == STEP_LAUNCH ? (SdView){0} : step->uses[USE_TO].argument.view;
    if (step->kind == STEP_COPY)
        copy_bytes(tape, shadow_view(sweep, to), shadow_view(sweep, step->uses[USE_FROM].argument.view));
    else if (has_shadow(sweep, to))
        clear_bytes(tape, shadow_view(sweep, to));
}

void sweep_forward(void *data) {
    Sweep *sweep = data;
    const SdTape *tape = sweep->tape;
    for (uint32_t index = LEN(tape->history.epochs); index--;)
        undo_epoch(sweep, &tape->history, index);
    FOR_EACH (input, tape->inputs)
        plant(sweep, input.view, sweep->ends.of_inputs[input_index], input.scalar);
    for (uint32_t index = 0; index < LEN(tape->steps); index++)
        step_forward(sweep, index);
    for (uint32_t i = 0; i < sweep->ends.output_count; i++)
        harvest(sweep, sweep->ends.of_outputs[i].output, sweep->ends.of_outputs[i].seed);
}
