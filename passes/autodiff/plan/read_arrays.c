// An array that loops read many times over, and that only a later iteration of a loop around them overwrites, is loaded
// whole before them. The sweep can then have it from one entry of the outer loop's tape, and not from an entry for each
// read.
#include "ir/analysis/accesses.h"
#include "passes/autodiff/plan/planner.h"

static bool is_written_in(const Memory *memory, Value *variable, Value *loop) {
    Value *write = first_after(memory->writes[variable->id], loop->id);
    return variable->id > loop->id || (write && write->id < loop_body(loop)->last->id);
}

// The outermost loop around a load that leaves the variable alone, if it reads the elements often enough.
static Value *reading_loop(const Memory *memory, Value *load, Value *variable) {
    Value *outermost = NULL;
    uint64_t reads = 1;
    for (Value *loop = enclosing_loop(load); loop && !is_written_in(memory, variable, loop);
         loop = enclosing_loop(loop)) {
        outermost = loop;
        reads = MIN(reads * MAX(loop_trip_count(loop).most, 1), UINT32_MAX);
    }
    uint64_t elements = type_leaf_count(variable->type->element) / MAX(type_leaf_count(load->type), 1);
    return reads >= MIN_READS_PER_ELEMENT * elements ? outermost : NULL;
}

static Value *whole_before(Value *loop, Value *variable) {
    Builder b = {loop->block, loop, loop->loc, 0};
    Value *whole = find_snapshot(loop, variable);
    if (!whole) {
        whole = build_load(&b, variable);
        whole->name = variable->name;
    }
    return whole;
}

static Value *member_of(Builder *b, Value *whole, Value *pointer) {
    if (pointer->op != OP_ADDRESS)
        return whole;
    Value *holder = member_of(b, whole, pointer->operands[0]);
    return build2(b, OP_EXTRACT, holder, pointer->operands[1]);
}

void read_from_whole(Value *load, Value *whole) {
    Builder b = builder_before(load);
    value_replace(load, member_of(&b, whole, load->operands[0]));
}

void load_read_arrays_whole(Function *function) {
    Memory memory = find_memory(function);
    Value **loads = NULL, **loops = NULL;
    FOR_INSTS_DEEP (inst, function->body) {
        if (inst->op != OP_LOAD || inst->operands[0]->op != OP_ADDRESS || !is_local_pointer(inst->operands[0]))
            continue;
        Value *variable = pointer_root(inst->operands[0]);
        if ((inst->flags & VALUE_ADJOINT) || outlasts(&memory, variable, inst))
            continue;
        Value *loop = reading_loop(&memory, inst, variable);
        if (loop) {
            arrput(loads, inst);
            arrput(loops, loop);
        }
    }
    FOR_EACH (load, loads)
        read_from_whole(load, whole_before(loops[load_index], pointer_root(load->operands[0])));
    if (loads)
        function_resolve(function);
    arrfree(loads);
    arrfree(loops);
    free_memory(&memory);
}
