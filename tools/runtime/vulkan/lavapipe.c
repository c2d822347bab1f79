// Works round the faults of Mesa's lavapipe. It lets a thread make 65535 loop iterations in all, and then goes wrong
// without a word.
#include "ir/builder.h"
#include "tools/runtime/shader.h"

enum { PROBE_ITERATIONS = 8, MOST_SIMD_LANES = 16 };

static bool has_loop(Module *module) {
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            if (inst->op == OP_LOOP)
                return true;
    return false;
}

static void close_branch(Builder *b, Value *branch) {
    for (int side = 0; side < 2; side++) {
        Builder end = builder_in(b, branch, side);
        build_yield(&end, 0, NULL);
    }
}

// Lavapipe fills a SIMD vector up with lanes that are no threads. They read zeros, but take part in loops, where a
// step of zero would spend the whole budget of iterations. An atomic operation gives them zero too.
static void exclude_filler_lanes(Function *entry) {
    Value *first = entry->body->first, *last = entry->body->last, *one = constant_int(T_U32, 1);
    Builder b = builder_before(first);
    Value *flag = module_add_global(entry->module, "sd_is_thread", SPACE_SHARED, T_U32)->address;
    build2(&b, OP_ATOMIC_OR, flag, one);
    Value *branch = build_if(&b, build2(&b, OP_NE, build2(&b, OP_ATOMIC_OR, flag, one), constant_zero(T_U32)));
    while (branch->next != last) {
        Value *inst = branch->next;
        inst_remove(inst);
        inst_insert(branch->control->regions[0], NULL, inst);
    }
    close_branch(&b, branch);
}

// Once a thread has spent lavapipe's budget of iterations, each later loop ends after its first. So the kernel ends
// with a short loop, which the driver cannot count ahead.
static void detect_cut_loops(Function *entry) {
    Builder b = builder_before(entry->body->last);
    b.loc = entry->loc;
    Value *group = build_extract(&b, build(&b, OP_GROUP_ID, type_vector(T_U32, 3), 0, NULL), 0);
    Value *opaque_zero = build2(&b, OP_SHR, group, constant_int(T_U32, 31));
    Value *count = build2(&b, OP_ADD, build_convert(&b, T_I32, opaque_zero), constant_index(PROBE_ITERATIONS));
    CountedLoop loop = counted_loop_begin(&b, count);
    counted_loop_end(&loop);
    Value *branch = build_if(&b, build2(&b, OP_LT, loop.loop->control->results[0], constant_index(PROBE_ITERATIONS)));
    Builder then = builder_in(&b, branch, 0);
    build_text(&then, OP_TRAP, T_VOID,
               intern("lavapipe stops a thread's loops after 65535 iterations in all; run this kernel on a GPU or with "
                      "--device cpu"),
               0, NULL);
    close_branch(&b, branch);
}

// Its compiler aborts the process when the first lane's value is a float, but it can read any lane by number.
static void read_first_lanes_by_number(Function *function) {
    FOR_INSTS_DEEP (inst, function->body) {
        if (inst->op != OP_WAVE_FIRST || !type_is_float(inst->type))
            continue;
        Builder b = builder_before(inst);
        value_add_operand(inst, build1(&b, OP_WAVE_FIRST, build(&b, OP_LANE_INDEX, T_U32, 0, NULL)));
        inst->op = OP_WAVE_READ;
    }
}

void shader_adapt_to_processor(Function *entry, const char *processor) {
    if (!strstr(processor, "llvmpipe"))
        return;
    FOR_EACH (function, entry->module->functions)
        read_first_lanes_by_number(function);
    if (!has_loop(entry->module))
        return;
    detect_cut_loops(entry);
    uint32_t size[3];
    entry_group_size(entry, size);
    if (size[0] % MOST_SIMD_LANES)
        exclude_filler_lanes(entry);
}
