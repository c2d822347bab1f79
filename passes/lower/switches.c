// Turns each `switch` into a tree of `if`s, for passes that run both sides of a branch under masks.
#include "passes/rewrite.h"

static Value *index_of_taken_region(Builder *b, Value *branch) {
    Value *index = NULL, **label = branch->operands + 1;
    uint32_t region_count = branch->control->region_count;
    for (uint32_t i = 0; i < region_count; i++)
        if (!branch->control->regions[i]->label_count)
            index = constant_index(i);
    for (uint32_t i = 0; i < region_count; i++)
        for (uint32_t k = 0; k < branch->control->regions[i]->label_count; k++)
            index = build3(b, OP_SELECT, build2(b, OP_EQ, branch->operands[0], *label++), constant_index(i), index);
    return index;
}

// A binary search among `count` regions, so that many do not nest deeply. Gives what stands for the switch's results.
static Value **build_search(Builder *b, Value *branch, Value *index, uint32_t first, uint32_t count) {
    Value **results = branch->control->results;
    if (count == 1) {
        Block *region = branch->control->regions[first];
        while (region->first != region->last)
            inst_move(region->first, b->block, b->before);
        return region->last->operands;
    }
    uint32_t half = count / 2;
    Value *test = build_if(b, build2(b, OP_LT, index, constant_index(first + half)));
    Builder lower = builder_in(b, test, 0), upper = builder_in(b, test, 1);
    build_yield(&lower, LEN(results), build_search(&lower, branch, index, first, half));
    build_yield(&upper, LEN(results), build_search(&upper, branch, index, first + half, count - half));
    FOR_EACH (result, results)
        control_add_result(test, result->type)->name = result->name;
    return test->control->results;
}

void lower_switches(Function *function) {
    Value **switches = NULL;
    FOR_INSTS_DEEP (inst, function->body)
        if (inst->op == OP_SWITCH)
            arrput(switches, inst);
    FOR_EACH (branch, switches) {
        resolve_operands(branch);
        Builder b = builder_before(branch);
        Value **found = build_search(&b, branch, index_of_taken_region(&b, branch), 0, branch->control->region_count);
        FOR_EACH (result, branch->control->results)
            value_replace(result, found[result_index]);
        inst_remove(branch);
    }
    if (switches)
        function_resolve(function);
    arrfree(switches);
}
