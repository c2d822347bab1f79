// Walks the tape backwards: puts memory back as each step found it, and launches the step's backward kernel.
#include "tools/libsd/tape/sweep.h"

#include <stdlib.h>

enum { GROWTH_OF_LOOP_TAPES = 3, MOST_ITERATIONS = 1 << 20 };

// ---- Steps ----

// Whether the backward kernel must see the parameter's past. What only a rule writes is the caller's own.
static bool is_rewound(const Step *step, const Derivative *derivative, uint32_t index) {
    Role role = derivative->roles[index];
    bool is_for_rule = role.is_rewritten && !step->kernel->study->parameters[index].written;
    return !is_value(step, index) && !is_for_rule && (role.is_needed || role.is_rewritten);
}

static void launch_backward(Sweep *sweep, const Step *step) {
    SdTape *tape = sweep->tape;
    const Derivative *derivative = largest_derivative(step->derivative);
    sweep->may_overflow |= derivative->may_overflow;
    Treatment rewriting = derivative->may_overflow ? WRITES : PUTS_BACK;
    for (uint32_t i = 0; i < step->use_count; i++)
        if (is_rewound(step, derivative, i))
            prepare_view(sweep, step->uses[i].argument.view,
                         derivative->roles[i].is_rewritten ? rewriting : ONLY_READS);
    arrsetlen(tape->arguments, step->use_count);
    for (uint32_t i = 0; i < step->use_count; i++) {
        tape->arguments[i] = step->uses[i].argument;
        if (is_rewound(step, derivative, i))
            tape->arguments[i].view = locate_view(sweep, step->uses[i].argument.view);
    }
    launch_derivative(sweep, step, derivative);
}

static uint64_t float_size(SdScalar scalar) { return scalar == SD_FLOAT16 ? 2 : scalar == SD_FLOAT32 ? 4 : 8; }

static void copy_backward(Sweep *sweep, const Step *step) {
    SdTape *tape = sweep->tape;
    SdView to = shadow_view(sweep, step->uses[USE_TO].argument.view);
    if (step->kind == STEP_CLEAR) {
        clear_bytes(tape, to);
        return;
    }
    SdView from = shadow_view(sweep, step->uses[USE_FROM].argument.view);
    if (!views_overlap(to, from) && (to.start | to.size) % float_size(step->scalar) == 0) {
        move_floats(tape, from, to, step->scalar);
        return;
    }
    SdView taken = take_room(tape, to.size);
    copy_bytes(tape, taken, to);
    clear_bytes(tape, to);
    move_floats(tape, from, taken, step->scalar);
    give_room_back(tape, taken);
}

static bool is_reached(Sweep *sweep, const Step *step) {
    if (step->kind == STEP_LAUNCH && !step->derivative && !step->failure)
        return false;
    for (uint32_t i = 0; i < step->use_count; i++)
        if (has_shadow(sweep, step->uses[i].footprint.writes))
            return true;
    return false;
}

static void step_backward(Sweep *sweep, uint32_t index) {
    const Step *step = &sweep->tape->steps[index];
    if (!is_reached(sweep, step))
        return;
    if (step->failure)
        fail_without_derivative(sweep->tape, index, step->failure);
    if (has_early_slopes(step))
        add_scaled_slopes(sweep, step);
    else if (step->kind == STEP_LAUNCH)
        launch_backward(sweep, step);
    else
        copy_backward(sweep, step);
}

// ---- Histories ----

static void sweep_history(Sweep *sweep, History *history, uint32_t end);

// Memory is as the first step found it, and `state_bytes` were saved to make it so.
static void replay_and_sweep(Sweep *sweep, uint32_t first, uint32_t end, uint64_t state_bytes) {
    SdTape *tape = sweep->tape;
    History *history = NEW_SCRATCH(History, 1);
    arrput(sweep->replays, history);
    uint32_t last = end - 1; // which need not run
    for (uint32_t index = first; index < last;) {
        uint64_t room = tape->history.budget - MIN(tape->saved_bytes, tape->history.budget);
        uint64_t states = state_bytes ? room / state_bytes : end - index;
        history->can_replay |= states < last - index;
        begin_epoch(history, index);
        for (uint32_t left = epoch_length(end - index, states); left; left--)
            repeat_step(sweep, history, index++);
    }
    step_backward(sweep, last);
    sweep_history(sweep, history, last);
    release_saved(sweep, history, 0);
    forget_history(tape, arrpop(sweep->replays));
    scratch_free(history);
}

static uint64_t bytes_of_epoch(const History *history, uint32_t index) {
    uint64_t bytes = 0;
    for (uint32_t i = history->epochs[index].first_saved; i < end_of_saved(history, index); i++)
        bytes += history->saved[i].home.size;
    return bytes;
}

static void sweep_history(Sweep *sweep, History *history, uint32_t end) {
    for (uint32_t index = LEN(history->epochs); index--; end = history->epochs[index].first_step) {
        undo_epoch(sweep, history, index);
        if (history != &sweep->tape->history) // which serves the next gradient too
            release_saved(sweep, history, end_of_saved(history, index));
        uint32_t first = history->epochs[index].first_step;
        while (end > first && !is_reached(sweep, &sweep->tape->steps[end - 1]))
            end--;
        if (end == first + 1) {
            step_backward(sweep, first);
        } else if (end > first) {
            replay_and_sweep(sweep, first, end, bytes_of_epoch(history, index));
            undo_epoch(sweep, history, index);
        }
    }
}

void sweep_backward(void *data) {
    Sweep *sweep = data;
    SdTape *tape = sweep->tape;
    FOR_EACH (input, tape->inputs)
        offer_as_shadow(sweep, input.view, sweep->ends.of_inputs[input_index]);
    for (uint32_t i = 0; i < sweep->ends.output_count; i++) {
        SdSeed seed = sweep->ends.of_outputs[i];
        plant(sweep, seed.output, seed.seed, seed.scalar);
    }
    sweep_history(sweep, &tape->history, LEN(tape->steps));
    if (sweep->may_overflow)
        require(wait_for_device(tape->device));
    FOR_EACH (input, tape->inputs)
        harvest(sweep, input.view, sweep->ends.of_inputs[input_index]);
}

// A GPU does not say which launch it was, so every derivative that can overflow gets the room.
bool make_room_for_loops(SdTape *tape, const char *messages) {
    const char *found = strstr(messages, OVERFLOW_WORDS);
    unsigned long bound = found ? strtoul(found + strlen(OVERFLOW_WORDS), NULL, 10) : 0;
    if (!bound || bound * GROWTH_OF_LOOP_TAPES > MOST_ITERATIONS)
        return false;
    bool enlarged = false;
    FOR_EACH (step, tape->steps)
        if (step.derivative && step.derivative->may_overflow)
            enlarged |= enlarge_derivative(largest_derivative(step.derivative), bound * GROWTH_OF_LOOP_TAPES);
    return enlarged;
}
