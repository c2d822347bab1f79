// Moves what only one arm of an `if` uses into that arm. Nothing moves into a loop.
#include "passes/rewrite.h"

typedef struct {
    Block **used_in; // by id: the innermost region that holds all the uses seen so far
    uint32_t *depth; // by the id of a control op: that of its regions
} Sinker;

static uint32_t depth_of(const Sinker *s, const Block *block) { return block->owner ? s->depth[block->owner->id] : 0; }

static Block *common_region(const Sinker *s, Block *a, Block *b) {
    while (a != b) {
        if (depth_of(s, a) > depth_of(s, b))
            a = block_parent(a);
        else
            b = block_parent(b);
    }
    return a;
}

static void note_uses(const Sinker *s, Value *inst) {
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *operand = inst->operands[i];
        Block **used_in = &s->used_in[operand->id];
        if (operand->id && *used_in != value_block(operand))
            *used_in = *used_in ? common_region(s, *used_in, inst->block) : inst->block;
    }
}

static void sink(const Sinker *s, Value *inst) {
    Block *target = s->used_in[inst->id];
    if (!target || target == inst->block || !depends_only_on_operands(inst))
        return;
    for (Block *block = target; block != inst->block; block = block_parent(block))
        if (block->owner->op == OP_LOOP)
            target = block_parent(block);
    if (target != inst->block && may_rewrite(inst, "sink"))
        inst_move(inst, target, target->first);
}

// Goes backwards, so that all of a value's uses have found their places when it is reached.
static void sink_region(const Sinker *s, Block *region) {
    FOR_INSTS_REVERSED (inst, region) {
        s->depth[inst->id] = depth_of(s, region) + 1;
        FOR_REGIONS (inner, inst)
            sink_region(s, inner);
        sink(s, inst);
        note_uses(s, inst);
    }
}

void sink_instructions(Function *function) {
    uint32_t size = function_number(function);
    Sinker s = {NEW_SCRATCH(Block *, size), NEW_SCRATCH(uint32_t, size)};
    sink_region(&s, function->body);
    scratch_free(s.used_in);
    scratch_free(s.depth);
}
