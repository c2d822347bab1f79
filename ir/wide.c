#include "ir/wide.h"

bool type_involves_wide(const Type *type) {
    while (type && type->kind != TYPE_WIDE)
        type = type->element;
    return type != NULL;
}

// ---- Paths ----

Op first_step_from(const Type *root) {
    if (root->kind == TYPE_ARRAY)
        return OP_EXTRACT;
    if (root->kind == TYPE_BUFFER)
        return root->element->kind == TYPE_VOID ? OP_BYTE_ELEMENT : OP_ELEMENT;
    return root->space == SPACE_DEVICE || root->space == SPACE_SHARED ? OP_OFFSET : OP_ADDRESS;
}

static Type *member_at(Type *aggregate, const Value *index) {
    if (aggregate->kind != TYPE_STRUCT)
        return type_is_aggregate(aggregate) || aggregate->kind == TYPE_WIDE ? aggregate->element : NULL;
    bool is_field = is_constant(index) && !is_wide(index) && index->bits < LEN(aggregate->fields);
    return is_field ? aggregate->fields[index->bits].type : NULL;
}

PathStep path_step(const Value *access, uint32_t operand, Type *from) {
    Type *root = access->operands[ACCESS_ROOT]->type;
    PathStep step = {from ? OP_ADDRESS : first_step_from(root), access->operands[operand], from ? from : root->element,
                     NULL};
    if (step.op == OP_ADDRESS)
        step.to = member_at(step.from, step.index);
    else
        step.to = step.op == OP_BYTE_ELEMENT ? accessed_scalar(access) : step.from;
    return step;
}

// ---- Checking ----

static bool is_word(const Type *type) { return type->kind == TYPE_I32 || type->kind == TYPE_U32; }

static bool holds_run(PathStep last, uint32_t count) {
    for (uint64_t i = 1; last.op == OP_ADDRESS && last.from->kind == TYPE_STRUCT && i < count; i++)
        if (last.index->bits + i >= LEN(last.from->fields) || last.from->fields[last.index->bits + i].type != T_F32)
            return false;
    return true;
}

static const char *access_fault(Value *access) {
    if (access->operand_count <= path_start(access))
        return "it needs a path";
    Type *root = access->operands[ACCESS_ROOT]->type, *accessed = accessed_type(access), *reached = NULL;
    bool is_buffer = root->kind == TYPE_BUFFER && root->space >= SPACE_UNIFORM;
    bool is_table =
        root->kind == TYPE_ARRAY && is_constant(access->operands[ACCESS_ROOT]) && type_is_scalar(root->element);
    if (!is_buffer && !is_table && root->kind != TYPE_POINTER)
        return "its root is a buffer, a pointer or a constant array of scalars";
    if (access->op != OP_GATHER && (is_table || root->space == SPACE_UNIFORM || root->space == SPACE_READONLY))
        return "its root must be writable";
    if (access->operands[ACCESS_MASK]->type != type_wide(T_BOOL) ||
        (accessed->kind != TYPE_WIDE && !type_is_run(accessed)))
        return "its mask and its value are wide vectors";
    if (type_is_run(accessed) && root->space == SPACE_LOCAL)
        return "a run cannot be in a variable or a table";
    if (access->op == OP_SCATTER_ADD && (accessed_scalar(access) != T_F32 || root->space == SPACE_LOCAL))
        return "it adds f32 to memory that is not local";
    for (uint32_t i = path_start(access); i < access->operand_count; i++) {
        PathStep step = path_step(access, i, reached);
        if (!step.to || step.to->kind == TYPE_VOID ||
            !is_word(is_wide(step.index) ? step.index->type->element : step.index->type))
            return "an index of its path does not fit";
        reached = step.to;
        if (i + 1 == access->operand_count && !holds_run(step, accessed_count(access)))
            return "a run must lie in fields that are floats";
    }
    return reached == accessed_scalar(access) ? NULL : "its path must lead to a scalar of its type";
}

// The result types that follow from the operands are checked as those of all ops are.
static const char *own_fault(Value *inst) {
    if (op_has(inst->op, TRAIT_ACCESSES))
        return access_fault(inst);
    if (!inst->operand_count)
        return NULL;
    Type *first = inst->operands[0]->type, *last = inst->operands[inst->operand_count - 1]->type;
    bool fits = first->kind == TYPE_WIDE;
    if (inst->op == OP_SPLAT)
        fits = type_can_be_wide(first);
    else if (inst->op == OP_STEPS)
        fits = is_word(first) && last == first;
    else if (inst->op == OP_GET_LANE)
        fits &= is_word(last);
    else if (inst->op == OP_ANY_LANE)
        fits &= first->element == T_BOOL;
    else
        fits &= first->element == T_I32;
    return fits ? NULL : "it does not apply to these operands";
}

// A wide vector is a value, part of a run, a variable or an element of one.
static bool is_allowed(const Value *inst, const Type *type) {
    if (type_is_run(type))
        return inst->op == OP_CONSTRUCT || inst->op == OP_EXTRACT || op_info[inst->op].shape == SHAPE_WIDE;
    if (type_is_local_pointer(type))
        type = type->element->kind == TYPE_ARRAY ? type->element->element : type->element;
    return type->kind == TYPE_WIDE;
}

static bool takes_wide_values(const Value *inst) {
    switch (op_info[inst->op].shape) {
    case SHAPE_SAME:
    case SHAPE_COMPARE:
    case SHAPE_CAST: return !op_info[inst->op].effects;
    case SHAPE_CONTROL:
    case SHAPE_TERMINATOR:
    case SHAPE_WIDE: return true;
    default:
        return inst->op == OP_CONSTRUCT || inst->op == OP_EXTRACT || inst->op == OP_SELECT || inst->op == OP_VAR ||
               inst->op == OP_ADDRESS || inst->op == OP_LOAD || inst->op == OP_STORE;
    }
}

const char *wide_fault(Function *function, Value *inst) {
    bool is_own = op_info[inst->op].shape == SHAPE_WIDE, involved = is_own;
    for (uint32_t i = 0; i <= inst->operand_count; i++) {
        Type *type = i < inst->operand_count ? inst->operands[i]->type : inst->type;
        if (!type_involves_wide(type))
            continue;
        if (!is_allowed(inst, type) || !takes_wide_values(inst))
            return "it cannot have a wide vector there";
        involved = true;
    }
    if (!involved)
        return NULL;
    const char *target = attribute_text(function->module->attributes, ATTR_TARGET);
    if (!has_attribute(function->attributes, ATTR_VECTORIZED) || !target || !equal(target, "c"))
        return "wide vectors belong to a kernel that has been vectorised for C";
    return is_own ? own_fault(inst) : NULL;
}
