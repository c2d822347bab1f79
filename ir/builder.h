// Makes instructions at a position, folding constants and simple identities on the way (ir/eval/fold.c).
// A build function may therefore return an existing value.
#ifndef SD_IR_BUILDER_H
#define SD_IR_BUILDER_H

#include "ir/ir.h"

// Whether the flag `precise` is there, and limits how this instruction itself is computed.
static inline bool is_precise(const Value *inst) {
    return (inst->flags & VALUE_PRECISE) && op_has(inst->op, TRAIT_ROUNDS) && type_is_float(inst->type);
}

typedef struct {
    Block *block;
    Value *before;  // NULL to append
    Loc loc;        // given to each new instruction
    uint32_t flags; // likewise
} Builder;

static inline Builder builder_at_end(Block *block, Loc loc) { return (Builder){block, NULL, loc, 0}; }
static inline Builder builder_before(Value *inst) {
    bool has_no_location = inst->op == OP_YIELD || inst->op == OP_NEXT;
    return (Builder){inst->block, inst, has_no_location ? inst->block->owner->loc : inst->loc, 0};
}
static inline Builder builder_after(Value *inst) { return (Builder){inst->block, inst->next, inst->loc, 0}; }
// Appends to a region of a control op, with the location and flags of `outer`.
static inline Builder builder_in(const Builder *outer, Value *control, uint32_t region) {
    return (Builder){control->control->regions[region], NULL, outer->loc, outer->flags};
}

// Never folds.
Value *build_exact(Builder *b, Op op, Type *type, uint32_t count, Value *const *operands);
Value *build(Builder *b, Op op, Type *type, uint32_t count, Value *const *operands);
// For ops whose result type follows from their operands.
Value *build1(Builder *b, Op op, Value *x);
Value *build2(Builder *b, Op op, Value *x, Value *y);
Value *build3(Builder *b, Op op, Value *x, Value *y, Value *z);
// That type, or NULL if it must be given or the operands do not fit.
Type *implied_type(Op op, uint32_t count, Value *const *operands);
// Returns a simpler value equal to the op, built at `b` if need be, or NULL.
Value *fold(Builder *b, Op op, Type *type, uint32_t count, Value *const *operands);

Value *build_convert(Builder *b, Type *type, Value *x);
Value *build_construct(Builder *b, Type *type, Value *const *members);
Value *build_splat(Builder *b, Type *type, Value *scalar); // `type` is a scalar or a vector
Value *build_extract(Builder *b, Value *aggregate, uint32_t index);
Value *build_insert(Builder *b, Value *aggregate, uint32_t index, Value *member);
Value *build_var(Builder *b, Type *type, const char *name);
Value *build_address(Builder *b, Value *pointer, uint32_t index);
Value *build_load(Builder *b, Value *pointer);
void build_store(Builder *b, Value *pointer, Value *value);
Value *build_call(Builder *b, Function *callee, Value *const *arguments);
Value *build_text(Builder *b, Op op, Type *type, const char *text, uint32_t count, Value *const *operands);
void build_return(Builder *b, Value *value); // NULL for none

// A control op with empty regions, to be filled through builder_in() and closed with a terminator.
Value *build_control(Builder *b, Op op, uint32_t count, Value *const *operands);
Value *build_if(Builder *b, Value *condition);
// A `switch` that has only its default region. switch_add_case() gives it another, for these labels.
Value *build_switch(Builder *b, Value *selector);
Block *switch_add_case(Value *branch, uint32_t label_count, Value *const *labels);
// A branch of the same kind as `model`, with the same labels, on another selector.
Value *build_branch_like(Builder *b, const Value *model, Value *selector);
void build_yield(Builder *b, uint32_t count, Value *const *values);
// Adds a carried value to a `loop` or `reverse`: operand, parameter and result. Returns the parameter.
Value *loop_add_carried(Value *loop, Value *initial);
void build_next(Builder *b, Value *again, uint32_t count, Value *const *values);

// A loop that counts from 0 to `count` - 1 >= 0. Fill `body`, then call counted_loop_end().
typedef struct {
    Builder body;
    Value *loop, *index, *count;
} CountedLoop;
CountedLoop counted_loop_begin(Builder *b, Value *count);
void counted_loop_end(CountedLoop *loop);

// ---- Copying ----

// Maps originals to copies; what it has not met maps to itself. Two live cloners must not share originals.
typedef struct {
    uint32_t stamp;
} Cloner;

Cloner cloner_new(void);
void cloner_map(const Cloner *cloner, Value *original, Value *copy);
Value *cloner_lookup(const Cloner *cloner, Value *original);
// Copies one instruction with its regions, folding where it can; an `if` on a constant leaves only the region
// taken. An instruction with no location gets the builder's, and all get the builder's flags.
// Returns what the instruction maps to, or NULL for a control op that folded away.
Value *clone_inst(const Cloner *cloner, Builder *b, Value *inst);
// Copies all of a core-IR region but its terminator.
void clone_contents(const Cloner *cloner, Builder *b, Block *region);
// A new function with the same signature, flags and body, but neither entry point nor export.
Function *clone_function(Function *function, const char *name);

#endif
