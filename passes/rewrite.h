// What the clean-up passes share.
#ifndef SD_PASSES_REWRITE_H
#define SD_PASSES_REWRITE_H

#include "passes/passes.h"

// Passes that nest regions of their own accord stop at this depth: targets limit nesting.
enum { COMFORTABLE_DEPTH = 24 };

// Whether a function has a body that the clean-up passes can take.
static inline bool is_transformable(const Function *function) {
    return !is_request(function) && !(function->flags & (FUNCTION_UNPLANNED | FUNCTION_PLANNED));
}
static inline bool may_be_differentiated(const Function *function) {
    return function->flags & (FUNCTION_FWD | FUNCTION_BWD);
}
// Whether values of an aggregate type may be taken apart and put together again without changing a derivative.
static inline bool may_split(Type *type) {
    return type->kind != TYPE_STRUCT || (type->diff_kind != DIFF_POINTER && !type_has_custom_differential(type));
}
// The first instruction of `block` if `previous` is NULL.
static inline Value *instruction_after(Block *block, Value *previous) {
    return previous ? previous->next : block->first;
}
// value_replace(), but a replacement with no name of its own keeps the one from the source.
static inline void replace_keeping_name(Value *old, Value *replacement) {
    if (is_local_value(replacement) && !replacement->name && replacement->op != OP_PARAM)
        replacement->name = old->name;
    value_replace(old, replacement);
}
// Moves all of a region but its terminator in front of an instruction.
void move_contents_before(Block *region, Value *inst);
// Replaces an `if` by one of its arms.
void replace_with_arm(Value *branch, Block *arm);

// Runs both arms of an `if`, and chooses among what they yield, which is scalars and vectors.
void replace_with_selects(Value *branch);

// Runs `step` on each function that is_transformable(), callees first.
void transform_functions(Module *module, void (*step)(Function *function));
// promote_variables(), then remove_dead_code().
void promote_and_sweep(Function *function);
// pass_inline() without the promotion that follows.
void inline_worthwhile_calls(Module *module);
static inline bool asks_to_be_unrolled(const Value *loop) {
    return loop->flags & (VALUE_UNROLL | VALUE_FORCE_UNROLL) && !(loop->flags & VALUE_KEEP_LOOP);
}
// Gives those loops the flag `unroll`. Returns whether any loop now asks to be unrolled.
bool mark_loops_worth_unrolling(Function *function, uint32_t budget);

// What a linear sampler that clamps gives for a `texture_sample`, from loads of texels.
Value *build_sample_from_loads(Builder *b, Value *inst);

// ---- The steps of simplify_function ----

typedef struct {
    Function *function;
    bool again;         // a change has been made that instructions already visited could gain from
    Value **exit_loops; // for simplify_loop_exits()
} Simplifier;

// Called for an `if` or a `loop` whose regions have been folded. What it puts around the op is folded in turn.
typedef void ControlRewrite(Simplifier *simplifier, Value *control);
// Folds and numbers values in one walk. `rewrite` may be NULL. Replacements may be left pending.
void fold_function(Simplifier *simplifier, ControlRewrite *rewrite);
void flatten_branch(Simplifier *simplifier, Value *branch);
void hoist_invariants(Value *loop);
void simplify_loop(Simplifier *simplifier, Value *loop);
// Lets a loop whose result is unused carry the value that holds when it goes on.
void simplify_loop_exits(Simplifier *simplifier);

#endif
