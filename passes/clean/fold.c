// Folding and value numbering: one walk that applies the identities of ir/eval/fold.c, replaces an instruction by an
// equal one that dominates it, and uses what the enclosing `if`s say about their conditions.
#include "passes/rewrite.h"

enum { FIRST_BUCKET_COUNT = 256, MAX_ASSUMPTION_DEPTH = 4 };

typedef struct {
    Value *inst;
    uint32_t hash;
    uint32_t next; // in its bucket, counted from 1
} Entry;

typedef struct {
    Simplifier *simplifier;
    ControlRewrite *rewrite;
    // The instructions that dominate the current one: a stack, chained into a hash table.
    Entry *entries;
    uint32_t *buckets;
    uint32_t entry_count, bucket_count;
    Value **assumed; // a stack of conditions that are replaced by constants while an arm is visited
} Folder;

// ---- Value numbering ----

static uint32_t hash_instruction(const Value *inst) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t hash = inst->op + (uintptr_t)inst->type + inst->bits;
    uint64_t order = op_has(inst->op, TRAIT_COMMUTES) ? 1 : 31;
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        uint64_t operand = (uintptr_t)inst->operands[i] * golden_ratio;
        hash = hash * order + (operand ^ operand >> 32);
    }
    return (uint32_t)(hash * golden_ratio >> 32);
}

// `bits` stands for the callee or the text too.
static bool same_instruction(const Value *a, const Value *b) {
    if (a->op != b->op || a->type != b->type || a->bits != b->bits || a->operand_count != b->operand_count ||
        (a->flags ^ b->flags) & (VALUE_NO_DIFF | VALUE_PLAIN))
        return false;
    if (op_has(a->op, TRAIT_COMMUTES) && a->operands[0] == b->operands[1] && a->operands[1] == b->operands[0])
        return true;
    for (uint32_t i = 0; i < a->operand_count; i++)
        if (a->operands[i] != b->operands[i])
            return false;
    return true;
}

static uint32_t *bucket_of(Folder *f, uint32_t hash) { return &f->buckets[hash & (f->bucket_count - 1)]; }

static void link_entry(Folder *f, uint32_t index) {
    uint32_t *bucket = bucket_of(f, f->entries[index].hash);
    f->entries[index].next = *bucket;
    *bucket = index + 1;
}

static void resize_table(Folder *f, uint32_t bucket_count) {
    scratch_free(f->buckets);
    f->bucket_count = bucket_count;
    f->buckets = NEW_SCRATCH(uint32_t, bucket_count);
    f->entries = scratch_resize(f->entries, bucket_count / 2 * sizeof(Entry));
    for (uint32_t i = 0; i < f->entry_count; i++)
        link_entry(f, i);
}

static Value *find_or_add(Folder *f, Value *inst) {
    uint32_t hash = hash_instruction(inst);
    for (uint32_t i = *bucket_of(f, hash); i; i = f->entries[i - 1].next)
        if (f->entries[i - 1].hash == hash && same_instruction(f->entries[i - 1].inst, inst))
            return f->entries[i - 1].inst;
    if (f->entry_count == f->bucket_count / 2)
        resize_table(f, f->bucket_count * 4);
    f->entries[f->entry_count] = (Entry){inst, hash, 0};
    link_entry(f, f->entry_count++);
    return inst;
}

static void forget_entries(Folder *f, uint32_t keep) {
    while (f->entry_count > keep) {
        Entry entry = f->entries[--f->entry_count];
        *bucket_of(f, entry.hash) = entry.next;
    }
}

// ---- The walk ----

static void number_value(Folder *f, Value *inst) {
    Value *earlier = find_or_add(f, inst);
    if (earlier == inst || !may_rewrite(inst, "reuse an equal value for"))
        return;
    earlier->flags |= inst->flags & VALUE_PRECISE;
    earlier->flags &= inst->flags | ~(uint32_t)VALUE_APPROXIMATE;
    replace_keeping_name(inst, earlier);
}

static void fold_instruction(Folder *f, Value *inst) {
    if (!depends_only_on_operands(inst))
        return;
    Value *previous = inst->previous;
    Builder b = {inst->block, inst, inst->loc, inst->flags};
    Value *simpler = inst->op == OP_CALL ? NULL : fold(&b, inst->op, inst->type, inst->operand_count, inst->operands);
    if (simpler && !may_rewrite(inst, "fold")) {
        simpler = NULL;
        while (inst->previous != previous)
            inst_remove(inst->previous);
    }
    for (Value *built = instruction_after(inst->block, previous), *next; built != inst; built = next) {
        next = built->next;
        resolve_operands(built);
        number_value(f, built);
    }
    if (simpler)
        replace_keeping_name(inst, simpler);
    else
        number_value(f, inst);
}

static void assume(Folder *f, Value *condition, bool truth, uint32_t depth) {
    if (!is_local_value(condition) || condition->replacement)
        return;
    condition->replacement = constant_bool(truth);
    arrput(f->assumed, condition);
    if (depth == MAX_ASSUMPTION_DEPTH)
        return;
    if (condition->op == OP_NOT || condition->op == (truth ? OP_AND : OP_OR))
        for (uint32_t i = 0; i < condition->operand_count; i++)
            assume(f, condition->operands[i], truth != (condition->op == OP_NOT), depth + 1);
}

static void fold_region(Folder *f, Block *region);

static void fold_control(Folder *f, Value *control) {
    FOR_REGIONS (region, control) {
        uint32_t entry_count = f->entry_count, assumed_count = LEN(f->assumed);
        if (control->op == OP_IF && may_rewrite(control, "assume the condition in an arm of"))
            assume(f, control->operands[0], region == control->control->regions[0], 0);
        fold_region(f, region);
        forget_entries(f, entry_count);
        while (LEN(f->assumed) > assumed_count)
            arrpop(f->assumed)->replacement = NULL;
    }
    if (!f->rewrite)
        return;
    Block *block = control->block;
    Value *previous = control->previous, *end = control->next;
    f->rewrite(f->simplifier, control);
    for (Value *inst = instruction_after(block, previous), *next; inst != end; inst = next) {
        next = inst->next;
        resolve_operands(inst);
        fold_instruction(f, inst);
    }
}

static void fold_region(Folder *f, Block *region) {
    for (Value *inst = region->first, *next; inst; inst = next) {
        next = inst->next;
        prefetch_ahead(inst, 1);
        resolve_operands(inst);
        if (is_branch(inst) && is_constant(inst->operands[0]) && may_rewrite(inst, "take one arm of")) {
            Value *previous = inst->previous;
            replace_with_arm(inst, taken_region(inst, inst->operands[0]));
            next = instruction_after(region, previous);
        } else if (is_control(inst)) {
            fold_control(f, inst);
        } else {
            fold_instruction(f, inst);
        }
    }
}

void fold_function(Simplifier *simplifier, ControlRewrite *rewrite) {
    Folder f = {.simplifier = simplifier, .rewrite = rewrite};
    resize_table(&f, FIRST_BUCKET_COUNT);
    fold_region(&f, simplifier->function->body);
    scratch_free(f.entries);
    scratch_free(f.buckets);
    arrfree(f.assumed);
}
