// Turns each sample of a texture into loads of texels and arithmetic. The sampler is taken to be linear and to clamp,
// and the texture to have one mip level.
#include "passes/legalize/steps.h"
#include "passes/rewrite.h"

enum { MAX_AXES = 3 };

// The two texels on either side of a coordinate.
typedef struct {
    Value *lower, *upper; // `upper` is NULL where there is nothing to blend
    Value *fraction;      // of the way from one to the other
} Neighbours;

typedef struct {
    Value *sample;
    uint32_t axes;
    Neighbours along[MAX_AXES];
    Value *corner[MAX_AXES];
} Sampler;

static Value *lane_of(Builder *b, Value *x, uint32_t lane) {
    return x->type->kind == TYPE_VECTOR ? build_extract(b, x, lane) : x;
}

static Neighbours find_neighbours(Builder *b, Value *coordinate, Value *extent, Value *offset, bool is_layer,
                                  bool blends) {
    Type *type = coordinate->type;
    Value *size = build_convert(b, type, extent), *last = build2(b, OP_SUB, size, constant_float(type, 1));
    Value *x = coordinate;
    if (!is_layer)
        x = build2(b, OP_SUB, build2(b, OP_MUL, coordinate, size), constant_float(type, 0.5));
    if (offset)
        x = build2(b, OP_ADD, x, build_convert(b, type, offset));
    x = build2(b, OP_MIN, build2(b, OP_MAX, x, constant_zero(type)), last);
    if (is_layer || !blends)
        return (Neighbours){build_convert(b, T_I32, build1(b, OP_ROUND, x)), NULL, NULL};
    Value *lower = build1(b, OP_FLOOR, x);
    Value *upper = build2(b, OP_MIN, build2(b, OP_ADD, lower, constant_float(type, 1)), last);
    return (Neighbours){build_convert(b, T_I32, lower), build_convert(b, T_I32, upper), build2(b, OP_SUB, x, lower)};
}

// Blends along the first `axes` axes, at the corner that has been chosen on the others.
static Value *blend(Builder *b, Sampler *s, uint32_t axes) {
    Type *type = s->sample->type;
    if (!axes) {
        Value *position = s->axes == 1 ? s->corner[0] : build_construct(b, type_vector(T_I32, s->axes), s->corner);
        return build(b, OP_TEXTURE_LOAD, type, 3, (Value *[]){s->sample->operands[0], position, constant_index(0)});
    }
    Neighbours neighbours = s->along[axes - 1];
    s->corner[axes - 1] = neighbours.lower;
    Value *lower = blend(b, s, axes - 1);
    if (!neighbours.upper)
        return lower;
    s->corner[axes - 1] = neighbours.upper;
    Value *upper = blend(b, s, axes - 1);
    Value *weight = build_splat(b, type, build_convert(b, type_lane(type), neighbours.fraction));
    Value *rest = build2(b, OP_SUB, constant_float(type, 1), weight);
    return build2(b, OP_ADD, build2(b, OP_MUL, lower, rest), build2(b, OP_MUL, upper, weight));
}

Value *build_sample_from_loads(Builder *b, Value *inst) {
    Value *texture = inst->operands[0], *position = inst->operands[2];
    HandleShape shape = handle_shape(texture->type);
    if (shape.cube)
        fail(inst->loc, "sampling a %s needs a GPU's own sampler, which is not in use here", texture->type->name);
    // However a `texture_filter` chooses its level, it gets the only one.
    Value *offsets = inst->op == OP_TEXTURE_FILTER ? inst->operands[3] : NULL;
    if (offsets && equal(inst->text, "compare"))
        fail(inst->loc, "comparison sampling needs a GPU's own sampler, which is not in use here");
    Sampler s = {.sample = inst, .axes = MIN(type_lane_count(position->type), MAX_AXES)};
    Value *size = build(b, OP_TEXTURE_SIZE, type_vector(T_U32, s.axes), 2, (Value *[]){texture, constant_index(0)});
    for (uint32_t axis = 0; axis < s.axes; axis++) {
        bool is_layer = shape.array && axis == s.axes - 1;
        Value *offset = offsets && axis < type_lane_count(offsets->type) ? lane_of(b, offsets, axis) : NULL;
        s.along[axis] = find_neighbours(b, lane_of(b, position, axis), lane_of(b, size, axis), offset, is_layer,
                                        type_is_float(inst->type));
    }
    return blend(b, &s, s.axes);
}

static Value *lower_sample(void *data, Builder *b, Value *inst) {
    (void)data;
    return inst->op == OP_TEXTURE_SAMPLE || inst->op == OP_TEXTURE_FILTER ? build_sample_from_loads(b, inst) : NULL;
}

void pass_lower_samples(Module *module) { rewrite_module(module, lower_sample, NULL); }
