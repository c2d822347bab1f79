// Reads the elements of an array value from memory, and gives a load of a local variable the value that it must see.
#include "ir/analysis/accesses.h"
#include "passes/rewrite.h"

typedef struct {
    const AccessTable *table;
    Value **latest; // by id: the last load or store through a pointer, or the variable that holds an array value
    bool changed;
} Forwarder;

// A pointer to memory that holds `value` when `user` runs, or NULL.
static Value *home_of(const Forwarder *f, Value *value, Value *user) {
    if (value->op != OP_LOAD)
        return NULL;
    Value *pointer = value->operands[0];
    bool is_spill = is_local_pointer(pointer) && !pointer->id;
    return is_spill || is_unchanged(f->table, pointer, value, user) ? pointer : NULL;
}

// Stores a value where it is defined, rather than leave each of its uses to do so.
static Value *spill(Forwarder *f, Value *value) {
    if (!f->latest[value->id]) {
        Builder b = value->op == OP_PARAM ? builder_before(value->block->first) : builder_after(value_definer(value));
        f->latest[value->id] = build_var(&b, value->type, value->name);
        build_store(&b, f->latest[value->id], value);
    }
    return f->latest[value->id];
}

static void forward_extract(Forwarder *f, Value *extract) {
    Value *whole = extract->operands[0], *index = extract->operands[1];
    bool needs_memory = !is_constant(index) && whole->type->kind != TYPE_VECTOR;
    if (!is_local_value(whole) || !(needs_memory || (whole->op == OP_LOAD && type_contains(whole->type, TYPE_ARRAY))))
        return;
    Value *home = home_of(f, whole, extract);
    if ((!home && !needs_memory) || !may_rewrite(extract, "read memory for"))
        return;
    home = home ? home : spill(f, whole);
    Builder b = {extract->block, extract, extract->loc, extract->flags};
    Value *address = build2(&b, OP_ADDRESS, home, index), *load = build_load(&b, address);
    // With these ids, the table answers for the new instructions too.
    address->id = home->id;
    load->id = extract->id;
    load->name = extract->name;
    value_replace(extract, load);
    f->changed = true;
}

static bool still_holds(const Forwarder *f, Value *access, Value *load) {
    return access && block_contains(access->block, load->block) &&
           is_unchanged(f->table, load->operands[0], access, load);
}

static Value *known_contents(const Forwarder *f, Value *load) {
    Value *pointer = load->operands[0], *latest = f->latest[pointer->id];
    // A whole array is better read again than kept as a value, which would be a copy.
    if (!type_contains(load->type, TYPE_ARRAY) && still_holds(f, latest, load))
        return latest->op == OP_LOAD ? latest : latest->operands[1];
    Accesses *accesses = accesses_of(f->table, pointer);
    Value *write = last_before(accesses->writes, load->id);
    bool is_cleared = write && write->op == OP_STORE && is_zero(write->operands[1]) &&
                      (write->operands[0] == accesses->root || write->operands[0] == pointer);
    if (!is_cleared || !block_contains(write->block, load->block))
        return NULL;
    // Only a loop around the load can have written since.
    for (Block *block = load->block; block != write->block; block = block_parent(block)) {
        Value *next = first_after(accesses->writes, load->id);
        if (block->owner->op == OP_LOOP && next && next->id < block->last->id &&
            !is_private_to_iteration(pointer, block->owner, accesses->writes))
            return NULL;
    }
    return constant_zero(load->type);
}

static void forward_region(Forwarder *f, Block *region) {
    FOR_INSTS (inst, region) {
        resolve_operands(inst);
        if (inst->op == OP_EXTRACT) {
            forward_extract(f, inst);
        } else if ((inst->op == OP_LOAD || inst->op == OP_STORE) && accesses_of(f->table, inst->operands[0])) {
            Value *contents = inst->op == OP_LOAD ? known_contents(f, inst) : NULL;
            if (contents && !may_rewrite(inst, "forward a value to"))
                contents = NULL;
            if (contents)
                replace_keeping_name(inst, contents);
            else
                f->latest[inst->operands[0]->id] = inst;
            f->changed |= contents != NULL;
        }
        FOR_REGIONS (inner, inst)
            forward_region(f, inner);
    }
}

bool forward_memory(Function *function, const AccessTable *table) {
    Forwarder f = {table, NEW_SCRATCH(Value *, table->size), false};
    forward_region(&f, function->body);
    scratch_free(f.latest);
    return f.changed;
}
