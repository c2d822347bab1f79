// How much stack a kernel takes, which decides whether the caller's own thread may run it.
#include "ir/target/layout.h"
#include "tools/runtime/cpu/cpu.h"

enum { SAFETY_FACTOR = 4, SPARE_BYTES = 1 << 24 };

// In bytes, for one thread, with what the function calls.
typedef struct {
    double variables; // along the deepest chain of calls
    double bound;     // if every call is inlined, and every value has a place of its own
} Frame;

static double size_of(Type *type) { return (double)layout_extent((Layout){LAYOUT_C, false}, type).size; }
static double room_for(Type *type) { return MAX(size_of(type), (double)type_leaf_count(type) * sizeof(double)); }

static Frame measure_frame(Function *function, const Frame *frames, bool *cooperates) {
    Frame frame = {0};
    double deepest_call = 0;
    FOR_INSTS_DEEP (inst, function->body) {
        frame.bound += room_for(inst->type);
        if (inst->op == OP_VAR) {
            frame.variables += size_of(inst->type->element);
            frame.bound += room_for(inst->type->element);
        } else if (inst->op == OP_CALL) {
            deepest_call = MAX(deepest_call, frames[inst->callee->id].variables);
            frame.bound += frames[inst->callee->id].bound;
        } else if (is_control(inst)) {
            FOR_EACH (result, inst->control->results)
                frame.bound += 2 * room_for(result->type);
        }
        *cooperates |= op_info[inst->op].effects & EFFECT_CONVERGENT || op_info[inst->op].shape == SHAPE_LANE;
    }
    frame.variables += deepest_call;
    return frame;
}

uint64_t bound_stack(Function *entry, uint32_t group_threads) {
    Module *module = entry->module;
    module_number(module);
    Frame *frames = NEW_ARRAY(Frame, LEN(module->functions));
    bool cooperates = false; // and so has all the threads of a group under way at once
    FOR_EACH_OF (function, module_call_order(module))
        frames[function->id] = measure_frame(function, frames, &cooperates);
    double shared = 0;
    FOR_EACH (global, module->globals)
        if (global->address->type->space == SPACE_SHARED)
            shared += size_of(global->address->type->element);

    Frame frame = frames[entry->id];
    double variables = frame.variables * (cooperates ? group_threads : 1) + shared;
    if (variables > WORKER_STACK_BYTES - SPARE_BYTES)
        fail(entry->loc, "the kernel's variables take %.0f MiB, and the cpu device has room for %d; use a buffer",
             variables / (1 << 20), (WORKER_STACK_BYTES - SPARE_BYTES) >> 20);
    uint32_t threads = cooperates ? MAX(group_threads, 2 * MOST_LANES) : MOST_LANES;
    return (uint64_t)MIN((frame.bound * threads + shared) * SAFETY_FACTOR, 1e18);
}
