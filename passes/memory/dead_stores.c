// Removes stores to local memory that nothing can read.
#include "ir/analysis/accesses.h"
#include "passes/rewrite.h"

static bool is_never_read(const Accesses *accesses, Value *store) {
    if (accesses->root->op != OP_VAR)
        return false;
    uint32_t position = store->id;
    for (Block *block = store->block; block != accesses->root->block; block = block_parent(block))
        if (block->owner->op == OP_LOOP && !is_private_to_iteration(store->operands[0], block->owner, accesses->reads))
            position = block->owner->id;
    return !first_after(accesses->reads, position);
}

// Whether a loop's run of `store` writes each element of what `array` addresses.
static bool fills_array(Value *store, Value *array) {
    Value *element = store->operands[0], *loop = store->block->owner;
    if (element->op != OP_ADDRESS || element->operands[0] != array || loop->op != OP_LOOP)
        return false;
    Value *index = element->operands[1];
    Induction induction;
    if (index->op != OP_PARAM || index->block != store->block || !loop_induction(loop, index->index, &induction))
        return false;
    TripCount trips = loop_trip_count(loop);
    uint32_t count = array->type->element->count;
    bool goes_up = constant_equals(induction.step, induction.down ? -1 : 1);
    bool goes_down = constant_equals(induction.step, induction.down ? 1 : -1);
    return trips.exact && trips.most == count && (goes_up || goes_down) &&
           constant_equals(loop->operands[index->index], goes_up ? 0 : count - 1);
}

// Whether the accesses that follow a store of an array are stores of all its elements, in order or in reverse.
static bool stores_each_element(const Accesses *accesses, Value *store) {
    Value *array = store->operands[0], *next = store;
    uint32_t count = array->type->element->kind == TYPE_ARRAY ? array->type->element->count : 0;
    bool goes_up = true, goes_down = true;
    for (uint32_t i = 0; i < count; i++) {
        next = first_after(accesses->all, next->id);
        Value *element = next && next->op == OP_STORE && next->block == store->block ? next->operands[0] : NULL;
        if (!element || element->op != OP_ADDRESS || element->operands[0] != array)
            return false;
        goes_up = goes_up && constant_equals(element->operands[1], i);
        goes_down = goes_down && constant_equals(element->operands[1], count - 1 - i);
    }
    return count && (goes_up || goes_down);
}

static bool is_overwritten(const Accesses *accesses, Value *store) {
    Value *pointer = store->operands[0], *next = first_after(accesses->all, store->id);
    if (!next || next->op != OP_STORE)
        return false;
    if (next->block == store->block)
        return next->operands[0] == pointer || next->operands[0] == accesses->root ||
               stores_each_element(accesses, store);
    Value *read = first_after(accesses->reads, store->id);
    return block_parent(next->block) == store->block && (!read || read->id > next->block->last->id) &&
           fills_array(next, pointer);
}

bool remove_dead_stores(const AccessTable *table) {
    Value **dead = NULL;
    FOR_EACH (accesses, table->roots)
        FOR_EACH (write, accesses.writes)
            if (write->op == OP_STORE && (is_never_read(&accesses, write) || is_overwritten(&accesses, write)) &&
                may_rewrite(write, "remove"))
                arrput(dead, write);
    bool changed = dead != NULL;
    FOR_EACH (store, dead)
        inst_remove(store);
    arrfree(dead);
    return changed;
}
