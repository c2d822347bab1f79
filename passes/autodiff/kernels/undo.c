// A reverse kernel is given the buffers as they were before its primal, and leaves them so. A write that the kernel may
// read back is done, and undone when the sweep comes back to it. The others are left out.
#include "passes/autodiff/kernels/kernels.h"
#include "passes/autodiff/plan/retrace.h"

typedef struct {
    Access access;
    uint32_t last_id; // of the last instruction that reads so
} Reader;

static bool outlives_kernel(const Access *access) {
    bool is_about_order = access->inst->op == OP_BARRIER || access->inst->op == OP_FENCE;
    bool is_message = op_info[access->inst->op].shape == SHAPE_TEXT;
    return !is_about_order && !is_message && (access->spaces & 1U << SPACE_STORAGE);
}

// An atomic load has the effects of a write, so that it keeps its place.
static bool is_lasting_write(const Access *access) {
    return outlives_kernel(access) && access->inst->op != OP_ATOMIC_LOAD;
}

static bool is_atomic_update(const Value *inst) {
    return inst->op == OP_ACCUMULATE ||
           (op_info[inst->op].effects & EFFECT_READS_OUTSIDE && inst->op != OP_ATOMIC_LOAD &&
            op_info[inst->op].effects & EFFECT_WRITES_OUTSIDE && op_has(inst->op, TRAIT_ACCESSES));
}

static void add_reader(Reader **readers, Access access, uint32_t id) {
    for (uint32_t i = 0; i < LEN(*readers); i++) {
        if ((*readers)[i].access.origin.path == access.origin.path && (*readers)[i].access.field == access.field) {
            (*readers)[i].last_id = id;
            return;
        }
    }
    arrput(*readers, ((Reader){access, id}));
}

static Reader *find_readers(Function *kernel) {
    Reader *readers = NULL;
    FOR_INSTS_DEEP (inst, kernel->body) {
        Access *accesses = is_control(inst) ? NULL : find_accesses_outside(kernel, inst, EFFECT_READS_OUTSIDE);
        FOR_EACH (access, accesses)
            if (outlives_kernel(&access) && !is_atomic_update(access.inst))
                add_reader(&readers, access, inst->id);
        arrfree(accesses);
    }
    return readers;
}

// How surely something that may run after `inst` reads what it writes.
static Overlap overlap_with_later_reads(Reader *readers, Value *inst, const Access *write) {
    for (Value *loop; (loop = enclosing_loop(inst));)
        inst = loop;
    Overlap overlap = OVERLAP_NEVER;
    FOR_EACH (reader, readers)
        if (reader.last_id > inst->id)
            overlap = MAX(overlap, overlap_of(write, &reader.access));
    return overlap;
}

static void undo_store(KernelGradient *g, Value *store) {
    Builder b = builder_before(store);
    Value *place = store->operands[0];
    if (hmgeti(g->d->shadowed, store) < 0)
        hmput(g->d->shadowed, store, ((ShadowedAccess){ACCESS_WRITE, .shadow = NULL}));
    hmgetp(g->d->shadowed, store)->value.overwritten =
        store->op == OP_STORE ? build_load(&b, place)
                              : build3(&b, OP_TEXTURE_LOAD, place, store->operands[1], constant_index(0));
}

static const char *describe_writer(const Value *inst) {
    switch (inst->op) {
    case OP_CALL: return "this function with a rule";
    case OP_RAY_QUERY: return "this ray query";
    case OP_TARGET_CODE: return "this target code";
    default: return "this atomic";
    }
}

static void plan_write(KernelGradient *g, Reader *readers, Value *inst, const Access *write) {
    if (g->d->keeps_sums && inst->op != OP_ATOMIC_ADD && inst->op != OP_ACCUMULATE)
        fail(inst->loc, "--with-sums takes a kernel that writes buffers only by atomic sums, and this is none");
    Overlap overlap = overlap_with_later_reads(readers, inst, write);
    if (overlap != OVERLAP_NEVER && (inst->op == OP_STORE || inst->op == OP_TEXTURE_STORE))
        return undo_store(g, inst);
    if (overlap != OVERLAP_POSSIBLE)
        return;
    report_error(inst->loc, "the kernel may read back what %s writes here, which its gradient cannot undo",
                 describe_writer(inst));
    report_note(NO_LOC, "read it in a later launch");
    stop_if_errors();
}

// The atomics whose results are used: an stb_ds array.
static Value **find_old_values(Function *kernel) {
    Value **atomics = NULL;
    FOR_INSTS_DEEP (inst, kernel->body)
        for (uint32_t i = 0; i < inst->operand_count; i++)
            if (is_atomic_update(inst->operands[i]) && !(inst->operands[i]->flags & VALUE_ADJOINT))
                arrput(atomics, inst->operands[i]);
    return atomics;
}

static void refuse_old_value(Value *atomic) {
    report_error(atomic->loc, "the old value of an atomic cannot be differentiated through: it depends on the "
                              "order in which the threads come");
    report_note(NO_LOC, "work it out in a launch of its own, which needs no gradient, and read it from a buffer");
    stop_if_errors();
}

// The threads may come in another order the second time.
static void refuse_old_values(Function *kernel) {
    Value **atomics = find_old_values(kernel);
    if (atomics)
        refuse_old_value(atomics[0]);
}

void refuse_varied_old_values(KernelGradient *g) {
    Value **atomics = find_old_values(g->kernel);
    FOR_EACH (atomic, atomics)
        if (type_is_float(atomic->type) && leads_to_varied(g, atomic))
            refuse_old_value(atomic);
    arrfree(atomics);
}

static bool is_bookkeeping(KernelGradient *g, Reader *readers, Value *inst) {
    if (!is_outside_access(inst) || !(effects_of(inst) & EFFECT_WRITES_OUTSIDE))
        return false;
    Access write = describe_access(g->kernel, inst);
    return is_lasting_write(&write) && overlap_with_later_reads(readers, inst, &write) == OVERLAP_NEVER &&
           !leads_to_varied(g, inst);
}

void remove_bookkeeping(KernelGradient *g) {
    Value **old_values = g->d->keeps_sums ? NULL : find_old_values(g->kernel);
    if (!old_values)
        return;
    function_number(g->kernel);
    Reader *readers = find_readers(g->kernel);
    Value **removed = NULL;
    FOR_INSTS_DEEP (inst, g->kernel->body)
        if (is_bookkeeping(g, readers, inst))
            arrput(removed, inst);
    FOR_EACH (atomic, old_values)
        for (uint32_t i = 0; i < LEN(removed); i++)
            if (removed[i] == atomic)
                arrdelswap(removed, i);
    FOR_EACH (inst, removed)
        inst_remove(inst);
    tidy_function(g->kernel);
    arrfree(old_values);
    arrfree(readers);
    arrfree(removed);
}

void plan_undoing(KernelGradient *g) {
    Function *kernel = g->kernel;
    refuse_old_values(kernel);
    function_number(kernel);
    Reader *readers = find_readers(kernel);
    FOR_INSTS_DEEP (inst, kernel->body) {
        Access *writes = is_control(inst) ? NULL : find_accesses_outside(kernel, inst, EFFECT_WRITES_OUTSIDE);
        FOR_EACH (write, writes)
            if (is_lasting_write(&write))
                plan_write(g, readers, inst, &write);
        arrfree(writes);
    }
    arrfree(readers);
}

static bool writes_buffers(Function *kernel, Value *inst) {
    Access *writes = find_accesses_outside(kernel, inst, EFFECT_WRITES_OUTSIDE);
    bool does = false;
    FOR_EACH (write, writes)
        does |= is_lasting_write(&write);
    arrfree(writes);
    return does;
}

void remove_unread_writes(KernelGradient *g) {
    if (g->d->keeps_sums)
        return;
    Value **unread = NULL;
    FOR_INSTS_DEEP (inst, g->kernel->body) {
        const ShadowedAccess *access = shadowed_access(g->d, inst);
        if (is_control(inst) || (inst->flags & VALUE_ADJOINT) || (access && access->overwritten))
            continue;
        if (inst->op == OP_CALL && writes_buffers(g->kernel, inst))
            fail(inst->loc, "this call writes a buffer, which the gradient of the kernel cannot undo");
        if (inst->op == OP_PRINT || writes_buffers(g->kernel, inst))
            arrput(unread, inst);
    }
    FOR_EACH (inst, unread)
        inst_remove(inst);
    arrfree(unread);
    refuse_old_values(g->kernel);
}
