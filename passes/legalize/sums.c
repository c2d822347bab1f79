// Runs the passes on sums if they have not run, and turns each `accumulate` that they leave into atomics. CUDA keeps
// those of a vector of floats, and C all those of floats.
#include "passes/simt/sums/sums.h"
#include "passes/legalize/steps.h"

static Value *build_lane_address(Builder *b, Value *pointer, uint32_t lane) {
    if (pointer->type->element->kind == TYPE_VECTOR)
        return build_address(b, pointer, lane);
    if (!op_has(pointer->op, TRAIT_ADDRESSES))
        return build2(b, OP_OFFSET, pointer, constant_index(lane));
    Value *index = pointer->operands[1];
    index = build2(b, OP_ADD, index, constant_int(index->type, lane));
    return build(b, pointer->op, pointer->type, 2, (Value *[]){pointer->operands[0], index});
}

static void add_by_lane(const Legalizer *l, Builder *b, Value *pointer, Value *terms) {
    for (uint32_t lane = 0; lane < terms->type->count; lane++) {
        Value *term = build_extract(b, terms, lane);
        if (l->target == TARGET_C && term->type == T_F32) {
            build2(b, OP_ACCUMULATE, build_lane_address(b, pointer, lane), term);
            continue;
        }
        Builder then = build_arms(b, build_is_nonzero(b, term)).then;
        build2(&then, OP_ATOMIC_ADD, build_lane_address(&then, pointer, lane), term);
    }
}

// The bounds checks that come later look at sums of one scalar only.
static void check_wide_sum(const Legalizer *l, Builder *b, Value *sum) {
    Value *pointer = sum->operands[0], *element = pointer_root(pointer);
    if (element->op != OP_ELEMENT)
        return;
    Value *index = build_convert(b, T_U32, element->operands[1]), *length = build1(b, OP_LENGTH, element->operands[0]);
    Value *needed = constant_u32(element == pointer ? sum->operands[1]->type->count : 1);
    Value *has_room = build2(b, OP_LE, needed, build2(b, OP_SUB, length, index));
    Arms arms = build_arms(b, build2(b, OP_AND, build2(b, OP_LT, index, length), has_room));
    inst_move(sum, arms.then.block, arms.then.before);
    arms.otherwise.flags = sum->flags & VALUE_ORDERED;
    if (element == pointer)
        add_by_lane(l, &arms.otherwise, pointer, sum->operands[1]);
}

static Value *lower(void *data, Builder *b, Value *inst) {
    const Legalizer *l = data;
    if (inst->op != OP_ACCUMULATE)
        return NULL;
    Value *pointer = inst->operands[0], *terms = inst->operands[1];
    Builder at = {b->block, inst, inst->loc, inst->flags & VALUE_ADJOINT};
    bool is_wide = pointer->type->element == T_F32 && terms->type != T_F32;
    if (l->target == TARGET_C ? pointer->type->element == T_F32 : is_wide && l->target == TARGET_CUDA) {
        if (l->options.checked && terms->type != T_F32)
            check_wide_sum(l, &at, inst);
        return NULL;
    }
    if (type_is_scalar(terms->type))
        build2(&at, OP_ATOMIC_ADD, pointer, terms);
    else
        add_by_lane(l, &at, pointer, terms);
    inst_remove(inst);
    return NULL;
}

void lower_sums(Legalizer *l) {
    PassOptions options = {.target = l->target, .legalize = l->options};
    (l->options.is_summed ? pass_merge_sums : pass_sums)(l->module, &options);
    if (may_have_sums(l->module))
        rewrite_module(l->module, lower, l);
}
