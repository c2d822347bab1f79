// A loop fills an array, and later code reads it, as one layer of a network reads the one before. The sweep wants those
// numbers several times: as the loop made them, and as each reader loaded them. One load of the whole array stands for
// them all, so that a tape holds them once.
#include "ir/analysis/accesses.h"
#include "passes/autodiff/plan/planner.h"

// A store that writes another element of an array in each iteration of its loop.
typedef struct {
    Value *store;
    Value *end; // the loop, or the branch around it, after which the array is read
    Value **loads;
    uint64_t wanted; // the values of those loads that the sweep uses, over all iterations
} Filling;

typedef struct {
    Memory memory;
    bool *is_wanted; // by id: the sweep uses it
    Filling *fillings;
    uint32_t *filling_numbers; // by the id of a store, from 1
} Finder;

static bool writes_after(Value **writes, uint32_t id, Value *holder) {
    Value *next = first_after(writes, id);
    return next && next->id <= last_id_within(holder);
}

// The `end` of the filling whose elements a load reads, or NULL if the store is no such thing.
static Value *find_end(Value **writes, Value *store, Value *load) {
    Value *pointer = store->operands[0], *end = enclosing_loop(store);
    if (!end || !is_private_to_iteration(pointer, end, writes) || pointer->operands[0]->op != OP_VAR)
        return NULL;
    while (!block_contains(end->block, load->block)) {
        end = end->block->owner;
        if (!is_branch(end))
            return NULL;
    }
    Value *reader = ancestor_in(end->block, load);
    bool is_only_write = first_after(writes, end->id) == store && !writes_after(writes, store->id, reader);
    return is_only_write && reader != end ? end : NULL;
}

// How often an instruction may run for each time that a region around it does.
static uint64_t runs_within(Block *region, Value *inst) {
    uint64_t runs = 1;
    for (Value *loop = enclosing_loop(inst); loop && block_contains(region, loop->block); loop = enclosing_loop(loop))
        runs = MIN(runs * MAX(loop_trip_count(loop).most, 1), UINT32_MAX);
    return runs;
}

static void note_load(Finder *f, Value *load) {
    Value **writes = f->memory.writes[pointer_root(load->operands[0])->id], *store = last_before(writes, load->id);
    Value *end = store && store->op == OP_STORE ? find_end(writes, store, load) : NULL;
    if (!end)
        return;
    if (!f->filling_numbers[store->id]) {
        arrput(f->fillings, ((Filling){.store = store, .end = end}));
        f->filling_numbers[store->id] = LEN(f->fillings);
    }
    Filling *filling = &f->fillings[f->filling_numbers[store->id] - 1];
    if (filling->end != end)
        return;
    arrput(filling->loads, load);
    if (f->is_wanted[load->id])
        filling->wanted += runs_within(end->block, load) * type_leaf_count(load->type);
}

static bool stores_wanted_value(const Finder *f, const Value *store) {
    Value *value = store->operands[1];
    return f->is_wanted[value->id] && is_local_value(value) && value_block(value) == store->block;
}

static bool is_worth_sharing(const Finder *f, const Filling *filling) {
    Value *store = filling->store, *array = store->operands[0]->operands[0];
    uint64_t wanted = filling->wanted;
    if (wanted && stores_wanted_value(f, store))
        wanted += runs_within(filling->end->block, store) * type_leaf_count(store->operands[1]->type);
    return wanted >= MIN_READS_PER_ELEMENT * type_leaf_count(array->type->element);
}

static Value *load_whole(const Filling *filling) {
    Builder b = builder_after(filling->end);
    Value *array = filling->store->operands[0]->operands[0], *whole = build_load(&b, array);
    whole->name = array->name;
    FOR_EACH (load, filling->loads)
        read_from_whole(load, whole);
    return whole;
}

typedef struct {
    Value *whole, *index;
} Element;

static void recall_from_arrays(Function *function, const Element *elements) {
    for (Value *inst = function->body->first, *next; inst; inst = next) {
        next = inst_next_deep(inst, function->body);
        Element element = inst->op == OP_SAVED ? elements[inst->operands[0]->id] : (Element){0};
        if (!element.whole)
            continue;
        Builder b = {inst->block, inst, inst->loc, VALUE_ADJOINT};
        Value *whole = saved(&b, element.whole), *index = saved(&b, element.index);
        value_replace(inst, build2(&b, OP_EXTRACT, whole, index));
    }
}

void load_filled_arrays_whole(Function *function) {
    Finder f = {find_memory(function), .fillings = NULL};
    f.is_wanted = NEW_SCRATCH(bool, f.memory.size);
    f.filling_numbers = NEW_SCRATCH(uint32_t, f.memory.size);
    FOR_INSTS_DEEP (inst, function->body)
        for (uint32_t i = 0; (inst->flags & VALUE_ADJOINT) && i < inst->operand_count; i++)
            f.is_wanted[inst->operands[i]->id] = true;
    FOR_INSTS_DEEP (inst, function->body)
        if (inst->op == OP_LOAD && !(inst->flags & VALUE_ADJOINT) && is_local_pointer(inst->operands[0]))
            note_load(&f, inst);

    Element *elements = NEW_SCRATCH(Element, f.memory.size); // by the id of what a filling stores
    bool changed = false;
    FOR_EACH (filling, f.fillings) {
        if (is_worth_sharing(&f, &filling)) {
            Value *whole = load_whole(&filling), **operands = filling.store->operands;
            if (stores_wanted_value(&f, filling.store))
                elements[operands[1]->id] = (Element){whole, operands[0]->operands[1]};
            changed = true;
        }
        arrfree(filling.loads);
    }
    if (changed) {
        recall_from_arrays(function, elements);
        function_resolve(function);
    }
    scratch_free(elements);
    scratch_free(f.filling_numbers);
    scratch_free(f.is_wanted);
    arrfree(f.fillings);
    free_memory(&f.memory);
}
