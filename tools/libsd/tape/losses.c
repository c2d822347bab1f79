// A launch that only adds to one float, a loss, is differentiated as it is recorded: one kernel gives the loss and its
// slopes, for a seed of one, and the sweep only scales them. That saves the forward pass that a backward kernel
// repeats.
#include "tools/libsd/tape/sweep.h"

#include "ir/analysis/loops.h"

enum {
    GUESSED_TRIPS = 16,
    LEAST_WORK = 10000000, // instructions, in all threads: less would not pay for the launches that scale the slopes
    WORK_FOR_A_BYTE = 8,   // of slopes, which are cleared, written and read once more than a shadow is
    SHARE_OF_BUDGET = 16,
};

// ---- Kernels ----

static double work_in(Block *region) {
    double work = 0;
    FOR_INSTS (inst, region) {
        work += inst->op == OP_CALL ? block_size(inst->callee->body) : 1;
        uint32_t trips = inst->op == OP_LOOP ? loop_trip_count(inst).most : 1;
        FOR_REGIONS (inner, inst)
            work += work_in(inner) * (trips ? trips : GUESSED_TRIPS);
    }
    return work;
}

double work_of_thread(Function *entry) { return work_in(entry->body); }

// ---- Launches ----

static bool reaches_first_float(const Value *access) {
    if (!op_has(access->op, TRAIT_ACCESSES) || access->operands[0]->type->element->kind != TYPE_F32)
        return false;
    const Value *pointer = access->operands[0];
    while (pointer->op == OP_ADDRESS || pointer->op == OP_BITCAST)
        pointer = pointer->operands[0];
    if (pointer->op == OP_ELEMENT || pointer->op == OP_BYTE_ELEMENT)
        return is_zero(pointer->operands[1]);
    return pointer->op != OP_OFFSET && pointer->type->space == SPACE_DEVICE;
}

// A sum outside the loss is dropped, but its slopes would count.
static bool stays_within_loss(const HostParameter *loss) {
    FOR_EACH (access, loss->accesses)
        if (!reaches_first_float(access.inst))
            return false;
    return true;
}

// The only parameter that the launch writes, if that is one float; or -1.
static int32_t find_loss(const Step *step) {
    int32_t loss = -1;
    for (uint32_t i = 0; i < step->use_count; i++) {
        if (!step->kernel->study->parameters[i].written)
            continue;
        if (loss >= 0 || step->uses[i].argument.view.size != sizeof(float))
            return -1;
        loss = (int32_t)i;
    }
    return loss;
}

static bool has_slopes(const Step *step, const Binds *binds, uint32_t index) {
    return binds[index].is_varied && !step->kernel->study->parameters[index].written;
}

// The bytes that the launch's slopes would take; 0 if it cannot have them early.
static uint64_t size_of_slopes(const Step *step, const Binds *binds) {
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < step->use_count; i++) {
        if (binds[i].overlap_group != i)
            return 0;
        if (!has_slopes(step, binds, i))
            continue;
        if (is_value(step, i) || step->kernel->study->floats[i] != SD_FLOAT32)
            return 0;
        bytes += step->uses[i].argument.view.size;
    }
    return bytes;
}

static bool is_worth_early_slopes(const SdTape *tape, const Step *step, uint64_t bytes) {
    double work = step->kernel->study->work * threads_in(step->kernel, step->groups);
    uint64_t whole_budget = tape->history.budget + tape->slope_bytes;
    return work >= MAX(LEAST_WORK, (double)bytes * WORK_FOR_A_BYTE) &&
           tape->slope_bytes + bytes <= whole_budget / SHARE_OF_BUDGET;
}

const Derivative *choose_early_slopes(SdTape *tape, Step *step) {
    int32_t loss = find_loss(step);
    uint64_t bytes = loss < 0 || tape->options.gives_tangents ? 0 : size_of_slopes(step, tape->binds);
    if (!bytes || !is_worth_early_slopes(tape, step, bytes) ||
        !stays_within_loss(&step->kernel->study->parameters[loss]))
        return NULL;
    const Derivative *derivative = find_derivative(step->kernel, tape->binds, BACKWARD_WITH_SUMS);
    if (derivative->failure || derivative->may_overflow || missing_argument(step, derivative))
        return NULL;
    tape->slope_bytes += bytes;
    tape->history.budget -= bytes;
    return derivative;
}

void launch_with_slopes(SdTape *tape, Step *step) {
    const Derivative *derivative = step->derivative;
    pad_arguments(tape, derivative->kernel);
    step->slopes = NEW_ARRAY(SdView, step->use_count);
    for (uint32_t i = 0; i < step->use_count; i++) {
        Use *use = &step->uses[i];
        if (!has_slopes(step, step->binds, i) || derivative->roles[i].shadow < 0)
            continue;
        step->slopes[i] = take_room(tape, use->argument.view.size);
        clear_bytes(tape, step->slopes[i]);
        SdArgument *shadow = &tape->arguments[derivative->roles[i].shadow];
        *shadow = use->argument;
        shadow->view = step->slopes[i];
    }
    require(launch_groups(derivative->kernel, step->groups, tape->arguments));
}

void add_scaled_slopes(Sweep *sweep, const Step *step) {
    SdView seed = shadow_view(sweep, step->uses[find_loss(step)].argument.view);
    for (uint32_t i = 0; i < step->use_count; i++) {
        if (!step->slopes[i].size)
            continue;
        SdView memory = step->uses[i].argument.view;
        bool assigns = memory.size % sizeof(float) == 0 && begin_shadow_unset(sweep, memory);
        scale_floats(sweep->tape, shadow_view(sweep, memory), step->slopes[i], seed, assigns);
    }
}
