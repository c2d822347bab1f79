// A group's threads take turns: each runs until it has to wait, at a barrier or a wave op. It also yields after an
// atomic, so that atomics interleave as they do in a GPU's lock step, and a thread that spins on one lets others go on.
//
// Lanes that have branched apart meet again as early as structured control flow allows. Of the lanes of a wave that
// wait at wave ops, those that are earliest in the program go first, together: they are the active lanes.
#include "ir/interp/machine.h"

enum { INITIAL_HISTORY = 16 };

static Thread *thread_create(Interpreter *interp) {
    // Decoding has reserved the registers of the first.
    if (interp->thread_count++)
        reserve_slots(interp, interp->register_count, NO_LOC);
    Thread *thread = NEW_SCRATCH(Thread, 1);
    thread->registers = NEW_SCRATCH(Slot, interp->register_count + 1);
    FOR_EACH (preset, interp->presets)
        thread->registers[preset.to] = preset.value;
    FOR_EACH (preset, interp->private_addresses)
        thread->registers[preset.to] = pointer_to(thread->registers + preset.value);
    reserve_slots(interp, INITIAL_HISTORY, NO_LOC);
    arrsetcap(thread->history, INITIAL_HISTORY);
    arrput(thread->history, 0); // no row has index 0
    return thread;
}

Thread *thread_start(Interpreter *interp, const Routine *routine, uint32_t index) {
    Thread *thread = LEN(interp->idle) ? arrpop(interp->idle) : thread_create(interp);
    memset(thread->registers, 0, interp->private_count * sizeof(Slot));
    if (interp->options.poison)
        poison_globals(interp, SPACE_PRIVATE, thread->registers);
    thread->registers[routine->return_position] = 0;
    thread->position = routine->start;
    thread->state = THREAD_READY;
    thread->index = index;
    for (int axis = 0; axis < 3; axis++) {
        thread->id[axis] = index % interp->group_size[axis];
        index /= interp->group_size[axis];
    }
    return thread;
}

void thread_release(Interpreter *interp, Thread *thread) { arrput(interp->idle, thread); }

void free_idle_threads(Interpreter *interp) {
    FOR_EACH (thread, interp->idle) {
        interp->slots_in_use -= arrcap(thread->history) + (--interp->thread_count ? interp->register_count : 0);
        scratch_free(thread->registers);
        arrfree(thread->history);
        arrfree(thread->order);
        scratch_free(thread);
    }
    arrfree(interp->idle);
}

// ---- Waves ----

static const Code *waiting_at(const Interpreter *interp, const Thread *thread) {
    return &interp->code[thread->position - 1];
}

// Lists, from the inside out, the position and iteration of each loop, and the position of each call, that a thread
// is in. Compared from the outside in, these lists put threads in the order of the program.
static void find_order(const Interpreter *interp, Thread *thread) {
    arrsetlen(thread->order, 1);
    thread->order[0] = thread->position;
    for (uint32_t index = waiting_at(interp, thread)->site;;) {
        const Site *site = &interp->sites[index];
        Slot counter = thread->registers[site->counter];
        if (site->is_function && !counter)
            return;
        arrput(thread->order, counter);
        if (site->is_function) {
            index = interp->code[counter - 1].site;
        } else {
            arrput(thread->order, site->position);
            index = site->parent;
        }
    }
}

static int compare_order(const Thread *a, const Thread *b) {
    for (uint32_t i = LEN(a->order), j = LEN(b->order); i && j; i--, j--)
        if (a->order[i - 1] != b->order[j - 1])
            return a->order[i - 1] < b->order[j - 1] ? -1 : 1;
    return 0;
}

static Slot identity(Op op, TypeKind kind) {
    switch (op) {
    case OP_MUL: return scalar_from_double(kind, 1);
    case OP_AND: return eval_op(OP_NOT, kind, 0, 0, 0);
    case OP_MIN: return eval_convert(kind, TYPE_F64, scalar_from_double(TYPE_F64, __builtin_inf()));
    case OP_MAX: return eval_convert(kind, TYPE_F64, scalar_from_double(TYPE_F64, -__builtin_inf()));
    default: return 0;
    }
}

static void reduce(const Code *code, Thread **lanes, uint32_t count) {
    static const Op combining[OP_COUNT] = {
        [OP_WAVE_SUM] = OP_ADD, [OP_WAVE_PRODUCT] = OP_MUL, [OP_WAVE_MIN] = OP_MIN, [OP_WAVE_MAX] = OP_MAX,
        [OP_WAVE_AND] = OP_AND, [OP_WAVE_OR] = OP_OR,       [OP_WAVE_XOR] = OP_XOR};
    Op op = combining[code->op];
    for (uint32_t leaf = 0; leaf < code->size; leaf++) {
        Slot total = identity(op, code->kind);
        for (uint32_t i = 0; i < count; i++) {
            Slot *registers = lanes[i]->registers + leaf;
            registers[code->to] = total;
            total = i ? eval_op(op, code->kind, total, registers[code->a], 0) : registers[code->a];
        }
        for (uint32_t i = 0; i < count && !(code->inst->flags & VALUE_PREFIX); i++)
            lanes[i]->registers[code->to + leaf] = total;
    }
}

static void run_wave_op(const Code *code, Thread **lanes, uint32_t count) {
    if (code->op == OP_WAVE_BARRIER)
        return;
    if (code->op != OP_WAVE_FIRST && code->op != OP_WAVE_READ && code->op != OP_WAVE_BALLOT) {
        reduce(code, lanes, count);
        return;
    }
    const Thread *active[INTERP_WAVE_SIZE] = {0};
    Slot ballot = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t lane = lanes[i]->index % INTERP_WAVE_SIZE;
        active[lane] = lanes[i];
        ballot |= (Slot)(lanes[i]->registers[code->a] != 0) << lane;
    }
    for (uint32_t i = 0; i < count; i++) {
        Slot *registers = lanes[i]->registers;
        const Thread *source = code->op == OP_WAVE_READ ? active[registers[code->b] % INTERP_WAVE_SIZE] : lanes[0];
        memset(registers + code->to, 0, code->size * sizeof(Slot));
        if (code->op == OP_WAVE_BALLOT)
            registers[code->to] = ballot;
        else if (source)
            memcpy(registers + code->to, source->registers + code->a, code->size * sizeof(Slot));
    }
}

// Runs one wave until each of its lanes is done or at a barrier, or one has yielded.
static void advance_wave(Interpreter *interp, Thread **wave, uint32_t count) {
    for (;;) {
        Thread *lanes[INTERP_WAVE_SIZE];
        uint32_t active = 0;
        bool yielded = false;
        for (uint32_t i = 0; i < count; i++) {
            Thread *thread = wave[i];
            if (thread->state == THREAD_READY)
                execute(interp, thread);
            yielded |= thread->state == THREAD_YIELDED;
            if (thread->state != THREAD_AT_WAVE_OP)
                continue;
            find_order(interp, thread);
            interp->steps_left -= 2 * (int64_t)LEN(thread->order);
            int order = active ? compare_order(thread, lanes[0]) : 0;
            active = order < 0 ? 0 : active;
            if (order <= 0)
                lanes[active++] = thread;
        }
        if (!active || yielded)
            return;
        run_wave_op(waiting_at(interp, lanes[0]), lanes, active);
        for (uint32_t i = 0; i < active; i++)
            lanes[i]->state = THREAD_READY;
    }
}

static bool wake(Thread **threads, uint32_t count, ThreadState state) {
    bool any = false;
    for (uint32_t i = 0; i < count; i++) {
        any |= threads[i]->state == state;
        threads[i]->state = threads[i]->state == state ? THREAD_READY : threads[i]->state;
    }
    return any;
}

void finish_threads(Interpreter *interp, Thread **threads, uint32_t count) {
    do {
        for (uint32_t first = 0, end = 0; first < count; first = end) {
            while (end < count && threads[end]->index / INTERP_WAVE_SIZE == threads[first]->index / INTERP_WAVE_SIZE)
                end++;
            advance_wave(interp, threads + first, end - first);
        }
        interp->steps_left -= 4 * (int64_t)count;
    } while (wake(threads, count, THREAD_YIELDED) || wake(threads, count, THREAD_AT_BARRIER));
}
