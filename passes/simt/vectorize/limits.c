// What has no vector form. Such a kernel runs as scalar code.
#include "passes/simt/vectorize/vectorizer.h"

enum {
    MAX_VECTOR_STACK_BYTES = 1 << 22,            // half of a usual stack
    MAX_VECTOR_DEPTH = MAX_REGION_DEPTH / 2 - 4, // a loop can become two
};

static const char other_type[] = "a half, a pointer or a resource differs among threads";

static bool fits_lanes(const Vectorizer *v, const Value *value) {
    return same_in_lanes(v, value) || type_can_be_wide(value->type);
}

// Whether a path of 32-bit indices can lead through a step that differs among lanes.
static bool fits_path(const Vectorizer *v, const Value *step) {
    Value *base = step->operands[0], *index = step->operands[1];
    if (!same_in_lanes(v, base) && (step->op != OP_ADDRESS || (!is_pointer_step(base) && base->op != OP_VAR)))
        return false;
    return (index->type == T_I32 || index->type == T_U32) &&
           (step->op != OP_BYTE_ELEMENT || kind_bits(step->type->element->kind) <= 32);
}

static bool fits_access(const Vectorizer *v, const Value *access) {
    Value *pointer = access->operands[0];
    if (pointer->type->kind != TYPE_POINTER)
        return false;
    if (access->op == OP_ACCUMULATE && pointer->type->element != T_F32)
        return false;
    bool has_path =
        is_pointer_step(pointer) || (same_in_lanes(v, pointer) && first_step_from(pointer->type) == OP_OFFSET);
    return has_path && type_can_be_wide(pointer->type->element);
}

// For an instruction that varies.
static bool has_vector_form(const Vectorizer *v, const Value *inst) {
    Shape shape = op_info[inst->op].shape;
    if (inst->op == OP_VAR)
        return inst->type->element->kind == TYPE_ARRAY && type_can_be_wide(inst->type->element->element);
    if (is_pointer_step(inst))
        return fits_path(v, inst);
    if (op_has(inst->op, TRAIT_ACCESSES))
        return fits_access(v, inst);
    if (inst->op == OP_CONSTRUCT) // for the terms of a sum; no other use of it has a vector form
        return inst->type->kind == TYPE_VECTOR && inst->type->element == T_F32;
    if (inst->op == OP_EXTRACT)
        return is_constant(inst->operands[0]) && inst->operands[0]->type->kind == TYPE_ARRAY && fits_lanes(v, inst);
    if (shape != SHAPE_SAME && shape != SHAPE_COMPARE && shape != SHAPE_CAST && inst->op != OP_SELECT)
        return inst->op == OP_TRAP || inst->op == OP_FENCE;
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (!type_can_be_wide(inst->operands[i]->type))
            return false;
    return type_can_be_wide(inst->type) && !op_info[inst->op].effects;
}

typedef struct {
    const Vectorizer *v;
    uint64_t stack_bytes;
} Search;

static const char *obstacle_in(Search *search, Block *region, uint32_t depth, bool in_threads);

static const char *control_obstacle(Search *search, Value *control, uint32_t depth, bool in_threads) {
    bool of_threads = thread_loop_count(control) != NULL;
    if (depth == MAX_VECTOR_DEPTH || (of_threads && in_threads))
        return "it nests too deeply";
    FOR_EACH (result, control->control->results)
        if (!fits_lanes(search->v, result))
            return other_type;
    const char *obstacle = NULL;
    FOR_REGIONS (region, control)
        obstacle = obstacle ? obstacle : obstacle_in(search, region, depth + 1, in_threads || of_threads);
    return obstacle;
}

static const char *inst_obstacle(Search *search, Value *inst) {
    if (why_in_order(inst))
        return why_in_order(inst);
    if (inst->op == OP_CALL)
        return "it has calls";
    if (!varies(search->v, inst))
        return NULL;
    if (!has_vector_form(search->v, inst))
        return other_type;
    if (inst->op == OP_VAR)
        search->stack_bytes += WIDE_LANES * layout_extent((Layout){LAYOUT_NATURAL, false}, inst->type->element).size;
    return search->stack_bytes > MAX_VECTOR_STACK_BYTES ? "its variables are too large" : NULL;
}

static const char *obstacle_in(Search *search, Block *region, uint32_t depth, bool in_threads) {
    const char *obstacle = NULL;
    for (Value *inst = region->first; inst != region->last && !obstacle; inst = inst->next)
        obstacle = is_control(inst) ? control_obstacle(search, inst, depth, in_threads) : inst_obstacle(search, inst);
    return obstacle;
}

const char *obstacle_to_vectors(const Vectorizer *v, Function *kernel) {
    return obstacle_in(&(Search){v, 0}, kernel->body, 0, false);
}
