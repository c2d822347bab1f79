// Makes one thread of a kernel run its whole group: the kernel's body goes into loops over the threads.
#include "passes/simt/simt.h"

enum { MAX_GROUP_THREADS = 1 << 16 };

typedef struct {
    uint32_t size[3], threads; // of a group
    Value *thread;             // its number, along x first
    bool spans;                // the numbers run on into the following groups along x
} Numbering;

// ---- A thread's position, from its number ----

static Value *build_by_constant(Builder *b, Op op, Value *x, uint32_t number) {
    if (number == 1)
        return op == OP_DIV ? x : constant_zero(T_U32);
    return build2(b, op, x, constant_int(T_U32, number));
}

static Value *build_thread_id(const Numbering *n, Builder *b) {
    Value *in_group = n->spans ? build_by_constant(b, OP_REM, n->thread, n->threads) : n->thread, *axes[3];
    for (uint32_t axis = 0, below = 1; axis < 3; below *= n->size[axis++]) {
        if (n->size[axis] == 1) {
            axes[axis] = constant_zero(T_U32);
            continue;
        }
        axes[axis] = build_by_constant(b, OP_DIV, in_group, below);
        // The outermost axis needs no remainder, which would hide that its lanes are neighbours.
        if (below * n->size[axis] < n->threads)
            axes[axis] = build_by_constant(b, OP_REM, axes[axis], n->size[axis]);
    }
    return build_construct(b, type_vector(T_U32, 3), axes);
}

static Value *build_spanned_group_id(const Numbering *n, Builder *b, Type *type) {
    Value *first = build_exact(b, OP_GROUP_ID, type, 0, NULL), *axes[3];
    for (uint32_t axis = 0; axis < 3; axis++)
        axes[axis] = build_extract(b, first, axis);
    axes[0] = build2(b, OP_ADD, axes[0], build_by_constant(b, OP_DIV, n->thread, n->threads));
    return build_construct(b, type, axes);
}

static Value *build_group_size(const Numbering *n, Type *type) {
    Value *axes[3];
    for (uint32_t axis = 0; axis < 3; axis++)
        axes[axis] = constant_int(T_U32, n->size[axis]);
    return constant_aggregate(type, axes);
}

static Value *build_ballot(const Numbering *n, Builder *b, Value *ballot) {
    Value *lane = build_by_constant(b, OP_REM, n->thread, WAVE_SIZE);
    Value *bit = build2(b, OP_SHL, build_convert(b, T_U32, ballot->operands[0]), lane);
    return build_insert(b, constant_zero(ballot->type), 0, build1(b, OP_WAVE_OR, bit));
}

// What takes the place of an instruction, or NULL.
static Value *by_number(const Numbering *n, Value *inst) {
    Builder b = builder_before(inst);
    switch (inst->op) {
    case OP_THREAD_ID: return build_thread_id(n, &b);
    case OP_GROUP_ID: return n->spans ? build_spanned_group_id(n, &b, inst->type) : NULL;
    case OP_GROUP_SIZE: return build_group_size(n, inst->type);
    case OP_LANE_INDEX: return inst == n->thread ? NULL : build_by_constant(&b, OP_REM, n->thread, WAVE_SIZE);
    case OP_LANE_COUNT: return constant_int(T_U32, WAVE_SIZE);
    case OP_WAVE_BALLOT: return build_ballot(n, &b, inst);
    case OP_EXTRACT: return fold(&b, inst->op, inst->type, inst->operand_count, inst->operands);
    default: return NULL;
    }
}

static void number_threads(const Numbering *n, Block *region) {
    FOR_INSTS (inst, region) {
        resolve_operands(inst);
        FOR_REGIONS (inner, inst)
            number_threads(n, inner);
        Value *replacement = by_number(n, inst);
        if (replacement)
            value_replace(inst, replacement);
    }
}

// ---- Kernels ----

CountedLoop thread_loop_begin(Builder *b, Value *count) {
    CountedLoop threads = counted_loop_begin(b, count);
    threads.loop->flags |= VALUE_THREADS;
    threads.index->name = intern("thread");
    return threads;
}

static bool uses_shared_memory(Function *kernel) {
    FOR_INSTS_DEEP (inst, kernel->body)
        for (uint32_t i = 0; i < inst->operand_count; i++)
            if (inst->operands[i]->op == OP_GLOBAL && inst->operands[i]->type->space == SPACE_SHARED)
                return true;
    return false;
}

static void loop_over_threads(Function *kernel, Numbering n) {
    Value *first = kernel->body->first, *end = kernel->body->last;
    Builder b = {kernel->body, first, kernel->loc, 0};
    // A group that would leave lanes empty fills them from the next groups, if nothing ties a thread to its own.
    n.spans = n.threads % WIDE_LANES && !uses_shared_memory(kernel);
    Value *count = constant_int(T_U32, n.threads);
    if (n.spans)
        count = build2(&b, OP_MUL, build_exact(&b, OP_GROUP_SPAN, T_U32, 0, NULL), count);
    CountedLoop threads = thread_loop_begin(&b, count);
    while (threads.loop->next != end)
        inst_move(threads.loop->next, threads.body.block, NULL);
    counted_loop_end(&threads);
    n.thread = threads.index;
    number_threads(&n, threads.body.block);
    remove_dead_code(kernel);
}

static void run_in_lockstep(Function *kernel, bool cooperates) {
    Numbering n = {0};
    entry_group_size(kernel, n.size);
    n.threads = n.size[0] * n.size[1] * n.size[2];
    if (cooperates) {
        Builder top = {kernel->body, kernel->body->first, kernel->loc, 0};
        n.thread = build_exact(&top, OP_LANE_INDEX, T_U32, 0, NULL); // any op would do that differs in each thread
        number_threads(&n, kernel->body);
        remove_dead_code(kernel);
        if (!n.thread->block)
            inst_insert(kernel->body, kernel->body->first, n.thread);
        cut_into_stages(kernel, n.thread, n.threads);
    } else {
        loop_over_threads(kernel, n);
    }
    set_attribute_text(&kernel->attributes, ATTR_SPLIT, NULL);
    set_attribute_flag(&kernel->attributes, ATTR_LOCKSTEP);
}

static void check_group_size(Function *kernel) {
    uint32_t size[3];
    entry_group_size(kernel, size);
    if ((double)size[0] * size[1] * size[2] > MAX_GROUP_THREADS)
        fail(kernel->loc, "a group may have at most %d threads in C", MAX_GROUP_THREADS);
}

void run_kernels_in_lockstep(Module *module, const PassOptions *options, bool all) {
    KernelSummary *summaries = prepare_kernels(module, options);
    uint32_t summarised = LEN(module->functions);
    bool changed = split_kernels(module, summaries, all);
    for (uint32_t i = 0; i < summarised; i++) {
        Function *function = module->functions[i];
        if (function->flags & FUNCTION_ENTRY)
            check_group_size(function);
        bool is_split = has_attribute(function->attributes, ATTR_SPLIT);
        if (is_open_kernel(function) && is_split && (all || summaries[i].cooperates))
            run_in_lockstep(function, summaries[i].cooperates);
    }
    scratch_free(summaries);
    if (changed)
        module_remove_unused(module);
}

void pass_lockstep(Module *module, const PassOptions *options) {
    run_kernels_in_lockstep(module, options, !pass_flag(options, "cooperating"));
}
