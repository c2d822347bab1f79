// Lets a launch on a GPU copy what the tape must keep: its uniforms, and what a later launch will overwrite. A loop
// that swaps two arrays would otherwise need another launch at each step, which costs more than the copy itself.
#include "tools/libsd/tape/tape.h"

#include "ir/builder.h"

enum { WORD = 4, COPIES_IN_A_LAUNCH = 3, MOST_WORDS_FOR_A_THREAD = 8, LARGEST_COPY = 4 << 20, MOST_KEPT = 8 };

// ---- Kernels ----

static Value *add_words(Function *entry, Space space, const char *name) {
    if (entry->param_attributes)
        arrput(entry->param_attributes, NULL);
    return block_add_param(entry->body, type_buffer(space, T_U32), name);
}

// Thread `first` of `threads` takes every such word.
static void build_copy(Builder *b, Value *to, Value *from, Value *first, Value *threads) {
    Value *count = build1(b, OP_LENGTH, from), *branch = build_if(b, build2(b, OP_LT, first, count));
    Builder then = builder_in(b, branch, 0), otherwise = builder_in(b, branch, 1);
    Value *loop = build_control(&then, OP_LOOP, 0, NULL), *index = loop_add_carried(loop, first);
    Builder body = builder_in(&then, loop, 0);
    Value *word = build_load(&body, build2(&body, OP_ELEMENT, from, index));
    build_store(&body, build2(&body, OP_ELEMENT, to, index), word);
    Value *following = build2(&body, OP_ADD, index, threads);
    build_next(&body, build2(&body, OP_LT, following, count), 1, &following);
    build_yield(&then, 0, NULL);
    build_yield(&otherwise, 0, NULL);
}

void add_carried_copies(Function *entry) {
    Builder b = {entry->body, entry->body->first, entry->loc, 0};
    Value *thread = constant_zero(T_U32), *threads = constant_int(T_U32, 1);
    static const Op numbers[][2] = {{OP_THREAD_ID, OP_GROUP_SIZE}, {OP_GROUP_ID, OP_GROUP_COUNT}};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        Value *id = build(&b, numbers[i][0], type_vector(T_U32, 3), 0, NULL);
        Value *count = build(&b, numbers[i][1], id->type, 0, NULL);
        for (uint32_t axis = 0; axis < 3; axis++) {
            thread = build2(&b, OP_ADD, thread, build2(&b, OP_MUL, build_extract(&b, id, axis), threads));
            threads = build2(&b, OP_MUL, threads, build_extract(&b, count, axis));
        }
    }
    for (int i = 0; i < COPIES_IN_A_LAUNCH; i++) {
        Value *to = add_words(entry, SPACE_STORAGE, format("sd_copy%d", i));
        build_copy(&b, to, add_words(entry, SPACE_READONLY, format("sd_original%d", i)), thread, threads);
    }
    module_forget_effects(entry->module);
}

// ---- Launches ----

static int32_t find_carried(const SdTape *tape, SdView home) {
    FOR_EACH (kept, tape->carried)
        if (kept.home.size == home.size && view_contains(kept.home, home))
            return (int32_t)kept_index;
    return -1;
}

SdView take_carried_copy(SdTape *tape, SdView home) {
    int32_t index = find_carried(tape, home);
    if (index < 0)
        return (SdView){0};
    SdView copy = tape->carried[index].copy;
    arrdel(tape->carried, index);
    return copy;
}

void forget_carried_copies(SdTape *tape, SdView written) {
    for (uint32_t i = LEN(tape->carried); i--;)
        if (views_overlap(tape->carried[i].home, written))
            give_room_back(tape, take_carried_copy(tape, tape->carried[i].home));
}

static uint32_t copies_so_far(const SdTape *tape, const Step *step) {
    return (LEN(tape->arguments) - step->use_count) / 2;
}

// A tape with fingerprints has other launches to take its copies, and WebGPU gives a kernel few buffers. A step that
// may run again must be the same kernel both times.
static bool may_carry(const SdTape *tape, const Step *step) {
    return !has_device_fingerprints(tape) && step->derivative && !has_early_slopes(step) &&
           !uses_host_memory(tape->device) && backend_of(tape->device) != &webgpu_backend && !tape->history.can_replay;
}

static bool has_room_for(const SdTape *tape, const Step *step, SdView view) {
    double threads = threads_in(step->kernel, step->groups);
    return view.place == SD_ON_DEVICE && view.size && (view.start | view.size) % WORD == 0 &&
           view.size <= LARGEST_COPY && (double)view.size <= threads * MOST_WORDS_FOR_A_THREAD * WORD &&
           threads <= INT32_MAX && copies_so_far(tape, step) < COPIES_IN_A_LAUNCH;
}

static void add_copy(SdTape *tape, SdView to, SdView from) {
    arrput(tape->arguments, (SdArgument){.view = to});
    arrput(tape->arguments, (SdArgument){.view = from});
}

bool carry_value(SdTape *tape, const Step *step, SdView copy, SdView value) {
    if (!may_carry(tape, step) || !has_room_for(tape, step, value))
        return false;
    add_copy(tape, copy, value);
    return true;
}

// What has been saved before will probably be saved again.
static bool is_worth_carrying(SdTape *tape, const Step *step, SdView view) {
    FOR_SEGMENTS (segment, segments_overlapping(&tape->history.segments, view))
        if (!segment->is_needed || !segment->saved_in)
            return false;
    for (uint32_t i = 0; i < step->use_count; i++)
        if (step->kernel->study->parameters[i].written && views_overlap(view, step->uses[i].argument.view))
            return false;
    return find_carried(tape, view) < 0;
}

void launch_carrying(SdTape *tape, const Step *step) {
    bool expects_saves = tape->history.saved && may_carry(tape, step);
    for (uint32_t i = 0; expects_saves && i < step->use_count; i++) {
        SdView home = step->uses[i].footprint.reads;
        if (is_value(step, i) || !has_room_for(tape, step, home) || !is_worth_carrying(tape, step, home))
            continue;
        if (LEN(tape->carried) == MOST_KEPT)
            forget_carried_copies(tape, tape->carried[0].home);
        Saved kept = {home, take_room(tape, home.size)};
        arrput(tape->carried, kept);
        add_copy(tape, kept.copy, home);
    }
    SdKernel *kernel = copies_so_far(tape, step) ? pinned_kernel(step->kernel, true) : step->forward;
    pad_arguments(tape, kernel);
    require(launch_groups(kernel, step->groups, tape->arguments));
}
