// A texture's shadow is a buffer of its texels, x fastest. A sample is differentiated as the loads that it blends.
#include "passes/autodiff/kernels/kernels.h"

#include <math.h>

static Value *lane_of(Builder *b, Value *x, uint32_t lane) {
    return x->type->kind == TYPE_VECTOR ? build_extract(b, x, lane) : x;
}

// Ends the dispatch where the target can; elsewhere the caller's NaN shows.
static void trap_if(Builder *b, Value *condition, const char *message) {
    Value *branch = build_if(b, condition);
    Builder then = builder_in(b, branch, 0), otherwise = builder_in(b, branch, 1);
    build_text(&then, OP_TRAP, T_VOID, message, 0, NULL);
    build_yield(&then, 0, NULL);
    build_yield(&otherwise, 0, NULL);
}

// The host chooses the sampler. If it gives something else than the loads do, their derivative is not the sample's.
void replace_sample_by_loads(Value *sample) {
    static const double FILTER_ERROR = 1.0 / 64; // a sampler has 8 bits for each weight
    Builder b = builder_before(sample);
    Type *type = sample->type;
    Value *previous = sample->previous, *blended = build_sample_from_loads(&b, sample), *largest = constant_zero(type);
    for (Value *inst = instruction_after(b.block, previous); inst != blended->next; inst = inst->next)
        if (inst->op == OP_TEXTURE_LOAD)
            largest = build2(&b, OP_MAX, largest, build1(&b, OP_ABS, inst));
    Value *sampled = build_exact(&b, sample->op, type, sample->operand_count, sample->operands);
    sampled->text = sample->text;
    Value *error = build1(&b, OP_ABS, build2(&b, OP_SUB, sampled, blended));
    Value *differences = build2(&b, OP_GT, error, build2(&b, OP_MUL, largest, constant_float(type, FILTER_ERROR)));
    Value *differs = constant_bool(false);
    for (uint32_t lane = 0; lane < type_lane_count(type); lane++)
        differs = build2(&b, OP_OR, differs, lane_of(&b, differences, lane));
    trap_if(&b, differs, "the gradient of a sample needs a sampler that is linear and clamps, and mip level 0");
    Value *poison = build3(&b, OP_SELECT, differs, constant_float(type, NAN), constant_float(type, 1));
    value_replace(sample, build2(&b, OP_MUL, blended, poison));
}

// A texture gives zeros outside its bounds, and ignores a store there. A buffer need not.
Value *guard_texel_access(Value *access, Value **index) {
    Builder b = builder_before(access);
    Value *texture = access->operands[0], *position = access->operands[1];
    if (access->op == OP_TEXTURE_LOAD && !is_zero(access->operands[2]))
        fail(access->loc, "only mip level 0 of a texture can have a derivative");
    uint32_t axes = type_lane_count(position->type);
    Type *lanes = type_vector(T_U32, axes);
    Value *size = build(&b, OP_TEXTURE_SIZE, lanes, 2, (Value *[]){texture, constant_index(0)});
    Value *at = build_convert(&b, lanes, position), *is_inside = constant_bool(true);
    *index = constant_zero(T_U32);
    for (uint32_t axis = axes; axis--;) {
        Value *extent = lane_of(&b, size, axis), *coordinate = lane_of(&b, at, axis);
        is_inside = build2(&b, OP_AND, is_inside, build2(&b, OP_LT, coordinate, extent));
        *index = build2(&b, OP_ADD, build2(&b, OP_MUL, *index, extent), coordinate);
    }
    Value *branch = build_if(&b, is_inside);
    Builder inside = builder_in(&b, branch, 0), outside = builder_in(&b, branch, 1);
    Value *moved = build_exact(&inside, access->op, access->type, access->operand_count, access->operands);
    bool is_load = access->op == OP_TEXTURE_LOAD;
    build_yield(&inside, is_load, &moved);
    build_yield(&outside, is_load, (Value *[]){is_load ? constant_zero(access->type) : NULL});
    if (is_load)
        value_replace(access, control_add_result(branch, access->type));
    else
        inst_remove(access);
    return moved;
}
