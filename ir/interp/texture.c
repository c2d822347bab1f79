// Textures of one mip level. Every sampler is linear, and clamps to the edge.
#include <math.h>

#include "ir/interp/machine.h"

enum { MAX_AXES = 3 };

// NULL outside the texture.
static Slot *texel_at(const Resource *texture, const Slot *coordinates, uint32_t axes, uint32_t lanes) {
    uint64_t index = 0;
    for (uint32_t axis = MIN(axes, MAX_AXES); axis--;) {
        if (!texture->slots || coordinates[axis] >= texture->binding->extent[axis])
            return NULL;
        index = index * texture->binding->extent[axis] + coordinates[axis];
    }
    return (index + 1) * lanes <= texture->slot_count ? texture->slots + index * lanes : NULL;
}

static void sample(const Interpreter *interp, Value *inst, const Resource *texture, const Slot *position,
                   const Slot *offset, Slot *to) {
    const char *name = inst->operands[0]->type->name;
    if (strstr(name, "Cube"))
        fail(inst->loc, "the interpreter cannot sample a %s", name);
    Type *position_type = inst->operands[2]->type;
    uint32_t axes = MIN(type_lane_count(position_type), MAX_AXES), lanes = type_lane_count(inst->type);
    TypeKind kind = slot_kind(interp, inst->type);
    double sum[4] = {0};
    for (uint32_t corner = 0; texture->slot_count && corner < 1U << axes; corner++) {
        Slot coordinates[MAX_AXES] = {0};
        double weight = 1;
        for (uint32_t axis = 0; axis < axes; axis++) {
            double extent = texture->binding->extent[axis];
            double x = scalar_to_double(slot_kind(interp, position_type), position[axis]);
            bool is_layer = axis == axes - 1 && strstr(name, "Array"), upper = corner >> axis & 1;
            x = is_layer ? nearbyint(x) : x * extent - 0.5;
            if (offset && axis < type_lane_count(inst->operands[3]->type))
                x += (int32_t)offset[axis];
            x = fmin(fmax(x, 0), extent - 1);
            coordinates[axis] = (Slot)(upper ? ceil(x) : floor(x));
            weight *= upper ? x - floor(x) : 1 - (x - floor(x));
        }
        const Slot *texel = texel_at(texture, coordinates, axes, lanes);
        for (uint32_t lane = 0; texel && lane < lanes; lane++)
            sum[lane] += weight * scalar_to_double(kind, texel[lane]);
    }
    for (uint32_t lane = 0; lane < lanes; lane++)
        to[lane] = scalar_from_double(kind, sum[lane]);
}

void run_texture_op(Interpreter *interp, const Code *code, Slot *registers) {
    Value *inst = code->inst;
    const Register *operands = interp->lists + code->a;
    const Resource *texture = resource_of(interp, registers[operands[0]]);
    Slot *to = registers + code->to;
    if (inst->op == OP_TEXTURE_SAMPLE) {
        sample(interp, inst, texture, registers + operands[2], NULL, to);
        return;
    }
    if (inst->op == OP_TEXTURE_FILTER) { // every way to choose a level gives the only one
        if (equal(inst->text, "compare"))
            fail(inst->loc, "the interpreter does not support comparison sampling");
        sample(interp, inst, texture, registers + operands[2], registers + operands[3], to);
        return;
    }
    if (inst->op == OP_TEXTURE_ATOMIC) {
        Slot *texel = texel_at(texture, registers + operands[1], type_lane_count(inst->operands[1]->type), 1);
        *to = texel ? *texel : 0;
        if (texel)
            *texel = atomic_update(op_named(inst->text), slot_kind(interp, inst->type), *to, registers, operands + 2);
        else
            warn_out_of_bounds(interp, inst, POINTER_TO_BYTES);
        return;
    }
    if (inst->op == OP_TEXTURE_SIZE) {
        for (uint32_t axis = 0; axis < type_lane_count(inst->type); axis++)
            to[axis] =
                texture->binding && axis < MAX_AXES && !registers[operands[1]] ? texture->binding->extent[axis] : 0;
        return;
    }
    bool load = inst->op == OP_TEXTURE_LOAD;
    uint32_t lanes = slot_count(interp, load ? inst->type : inst->operands[2]->type, inst->loc);
    Slot *texel = texel_at(texture, registers + operands[1], type_lane_count(inst->operands[1]->type), lanes);
    if (!texel || (load && registers[operands[2]])) {
        warn_out_of_bounds(interp, inst, POINTER_TO_BYTES);
        memset(to, 0, load ? lanes * sizeof(Slot) : 0);
    } else {
        memcpy(load ? to : texel, load ? texel : registers + operands[2], lanes * sizeof(Slot));
    }
}
