// Removes a copy, `store target, (load source)`, by letting the two share their memory where their lifetimes allow.
#include "ir/analysis/accesses.h"
#include "passes/rewrite.h"

// What this run has done to a root. Its lists are out of date once it is not free.
typedef enum { ROOT_FREE, ROOT_LENT /* gained readers */, ROOT_MERGED } RootState;

typedef struct {
    Value *load, *store;
    Value *source, *target;
    Accesses *from, *to; // `from` is NULL for immutable memory
} Copy;

// Whether one run of `access` can leave something in a variable that a later run, or what precedes that, can see.
static bool outlives_iteration(const Accesses *variable, Value *access) {
    Value *first = variable->all[0];
    bool starts_afresh =
        first->op == OP_STORE && first->operands[0] == variable->root && block_contains(first->block, access->block);
    return reach(starts_afresh ? first : variable->root, access) >= access->id;
}

static bool is_accessed_between(Value **list, uint32_t after, uint32_t last) {
    Value *next = first_after(list, after);
    return next && next->id <= last;
}

// The end of the target's life, if the copy begins it; otherwise 0.
static uint32_t target_lifetime(const Copy *c) {
    Value *last = arrlast(c->to->all);
    if (c->target->op != OP_VAR || c->to->all[0] != c->store || last->id > c->store->block->last->id)
        return 0;
    return last_id_within(ancestor_in(c->store->block, last));
}

// Neither changes while the target lives.
static bool can_borrow(const Copy *c, uint32_t end) {
    if (LEN(c->to->writes) > 1)
        return false;
    if (!c->from)
        return !c->to->escapes;
    return !(c->to->escapes && c->from->escapes) && !is_accessed_between(c->from->writes, c->store->id, end);
}

// Nothing reads what the source holds after the copy.
static bool can_take_over(const Copy *c, uint32_t end) {
    Value *next = first_after(c->from->all, c->store->id);
    if (!next)
        return c->from->root->op == OP_VAR && !outlives_iteration(c->from, c->store);
    return next->id > end && next->op == OP_STORE && next->block == c->store->block &&
           (next->operands[0] == c->source || next->operands[0] == c->from->root);
}

// The source is a temporary that could have been computed in the target.
static bool can_build_in_place(const Copy *c) {
    Value *first = c->from->all[0];
    if (c->source->op != OP_VAR || arrlast(c->from->all) != c->load || !block_contains(c->store->block, first->block))
        return false;
    uint32_t start = ancestor_in(c->store->block, first)->id;
    return !outlives_iteration(c->from, c->store) && !is_accessed_between(c->to->all, start - 1, c->store->id - 1);
}

// Makes `pointer` stand for a variable, if it can be defined early enough.
static bool replace_variable(const Accesses *variable, Value *pointer) {
    if (pointer->id > variable->first_use) {
        if (pointer->op != OP_VAR)
            return false;
        inst_move(pointer, variable->root->block, variable->root);
    }
    if (pointer->op == OP_VAR && !pointer->name)
        pointer->name = variable->root->name;
    value_replace(variable->root, pointer);
    return true;
}

static bool merge(const AccessTable *table, RootState *states, const Copy *c) {
    RootState *from = &states[table->index[c->source->id]], *to = &states[table->index[c->target->id]];
    if (*to != ROOT_FREE || (c->from && *from == ROOT_MERGED) || !is_unchanged(table, c->source, c->load, c->store))
        return false;
    if (c->from == c->to)
        return c->source == c->target;
    uint32_t end = target_lifetime(c);
    if (end && can_borrow(c, end) && replace_variable(c->to, c->source)) {
        bool has_moved = c->source->id > c->to->first_use;
        *from = c->to->escapes || has_moved ? ROOT_MERGED : ROOT_LENT;
        *to = ROOT_MERGED;
        return true;
    }
    if (!c->from || *from != ROOT_FREE)
        return false;
    if (!(end && can_take_over(c, end) && replace_variable(c->to, c->source)) &&
        !(can_build_in_place(c) && replace_variable(c->from, c->target)))
        return false;
    *from = *to = ROOT_MERGED;
    return true;
}

// A variable may have given way to immutable memory, which lies in another space.
static void update_addresses(Function *function) {
    FOR_INSTS_DEEP (inst, function->body) {
        resolve_operands(inst);
        if (inst->op == OP_ADDRESS && inst->type->space != inst->operands[0]->type->space)
            inst->type = type_pointer(inst->operands[0]->type->space, inst->type->element);
    }
}

bool merge_copies(Function *function, const AccessTable *table) {
    RootState *states = NEW_SCRATCH(RootState, LEN(table->roots));
    bool changed = false;
    for (uint32_t i = 1; i < LEN(table->roots); i++) {
        FOR_EACH (store, table->roots[i].writes) {
            if (store->op != OP_STORE || store->operands[1]->op != OP_LOAD)
                continue;
            Copy c = {.load = store->operands[1], .store = store, .target = store->operands[0], .to = &table->roots[i]};
            c.source = c.load->operands[0];
            c.from = accesses_of(table, c.source);
            if (may_rewrite(store, "try to merge the copy") && merge(table, states, &c)) {
                inst_remove(store);
                states[i] = ROOT_MERGED;
                changed = true;
            }
        }
    }
    scratch_free(states);
    if (changed)
        update_addresses(function);
    return changed;
}
