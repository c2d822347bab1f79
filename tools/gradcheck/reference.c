// The function whose differences a derivative must match.
//
// Differences stop only where the user has asked derivatives to: at `detach`, at a `no_diff` call and in a `no_diff`
// field. The reference has a `detach` at each such place, which a check holds at its first value. What the compiler
// drops of its own accord stays free to move, and so shows as a wrong slope.
#include "ir/derivative.h"
#include "tools/driver/driver.h"
#include "tools/gradcheck/subject.h"

typedef enum {
    COPY_DIFFERENTIATED,
    COPY_PLAIN, // no substitute stands in for what it calls
    COPY_KINDS
} CopyKind;

typedef struct {
    Function **copies[COPY_KINDS]; // by the original's id
    bool is_kernel;                // so that plain functions are differentiated too
} Reference;

static Function *held_copy(Reference *reference, Function *function, CopyKind kind);

// To the interpreter, `gradient` is the identity.
static void let_move(Value *detach) { detach->op = OP_GRADIENT; }

static Value *held(Builder *b, Value *value) {
    bool may_vary = is_local_value(value) && value->type->kind != TYPE_POINTER && !type_is_resource(value->type);
    return may_vary ? build_exact(b, OP_DETACH, value->type, 1, &value) : value;
}

static void hold_operand(Value *inst, uint32_t index) {
    Builder b = builder_before(inst);
    inst->operands[index] = held(&b, inst->operands[index]);
}

// The callee gets a held copy of a variable, which goes back if it may have been written.
static void hold_variable(Value *call, Value *param) {
    Builder before = builder_before(call), after = builder_after(call);
    Value *original = call->operands[param->index];
    Value *copy = call->operands[param->index] = build_var(&before, original->type->element, NULL);
    build_store(&before, copy, held(&before, build_load(&before, original)));
    if (function_effects(call->callee) & EFFECT_WRITES_LOCAL)
        build_store(&after, original, held(&after, build_load(&after, copy)));
}

static void hold_call(Value *call) {
    FOR_EACH (param, function_params(call->callee)) {
        if (is_local_pointer(param))
            hold_variable(call, param);
        else
            hold_operand(call, param_index);
    }
    if (call->type == T_VOID)
        return;
    Builder b = builder_before(call);
    Value *same_call = build_exact(&b, OP_CALL, call->type, call->operand_count, call->operands);
    same_call->callee = call->callee;
    value_replace(call, held(&b, same_call));
}

static bool is_no_diff_field(const Type *type, uint64_t index) {
    return type->kind == TYPE_STRUCT && has_attribute(type->fields[index].attributes, ATTR_NO_DIFF);
}

static void hold_fields(Value *inst) {
    for (uint32_t i = 0; inst->op == OP_CONSTRUCT && i < inst->operand_count; i++)
        if (is_no_diff_field(inst->type, i))
            hold_operand(inst, i);
    if (inst->op == OP_INSERT && is_no_diff_field(inst->type, inst->operands[1]->bits))
        hold_operand(inst, 2);
}

// Whether a `detach` stands for `no_diff` on a parameter or on the result.
static bool is_in_signature(Function *function, Value *detach) {
    Value *source = detach->operands[0];
    if (source->op == OP_LOAD)
        source = pointer_root(source->operands[0]);
    if (source->op == OP_PARAM && !source->block->owner && !(source->flags & VALUE_DIFF))
        return true;
    return detach->next->op == OP_RETURN && !(function->flags & FUNCTION_DIFF_RESULT);
}

// A rule must match what the body computes, with all that it calls.
static void free_body(Function *copy) {
    FOR_INSTS_DEEP (inst, copy->body)
        if (inst->op == OP_DETACH && !is_in_signature(copy, inst))
            let_move(inst);
}

static void hold_body(Reference *reference, Function *copy, CopyKind kind) {
    Value **insts = NULL;
    FOR_INSTS_DEEP (inst, copy->body)
        arrput(insts, inst);
    FOR_EACH (inst, insts) {
        if (inst->op != OP_CALL) {
            hold_fields(inst);
        } else if (inst->flags & VALUE_NO_DIFF) {
            hold_call(inst);
        } else {
            bool is_plain = !reference->is_kernel && !call_is_differentiable(inst);
            inst->callee = held_copy(reference, inst->callee, is_plain ? COPY_PLAIN : kind);
        }
    }
    arrfree(insts);
    function_resolve(copy);
}

static bool has_rule(const Function *function) { return function->rules[MODE_FWD] || function->rules[MODE_BWD]; }

static Function *held_copy(Reference *reference, Function *function, CopyKind kind) {
    while (kind == COPY_DIFFERENTIATED && function->substitute && !has_rule(function))
        function = function->substitute;
    Function **copy = &reference->copies[kind][function->id];
    if (*copy)
        return *copy;
    *copy = clone_function(function, function->name);
    if (has_rule(function))
        free_body(*copy);
    else
        hold_body(reference, *copy, kind);
    return *copy;
}

Function *make_reference(Function *function) {
    Module *module = function->module;
    if (module_features(module) & FEATURE_REQUESTS)
        run_passes(NULL, module, "fwd,bwd");
    housekeep(NULL, module, FEATURE_EARLY_EXITS);
    module_number(module);
    uint32_t count = LEN(module->functions);
    Reference reference = {{NEW_ARRAY(Function *, count), NEW_ARRAY(Function *, count)},
                           .is_kernel = function->flags & FUNCTION_ENTRY};
    Function *copy = held_copy(&reference, function, COPY_DIFFERENTIATED);
    for (uint32_t i = 0; i < count; i++)
        FOR_INSTS_DEEP (inst, module->functions[i]->body)
            if (inst->op == OP_DETACH)
                let_move(inst);
    return copy;
}

void hold_detached(Type *type, Slot *slots, void *data) {
    Holder *holder = data;
    uint32_t size = host_leaf_count(type);
    if (!size)
        return;
    // Each value follows its type, so that a call that strays from the first one's path never gets another's.
    if (!holder->is_holding) {
        arrput(holder->values, type->id);
        memcpy(arraddnptr(holder->values, size), slots, size * sizeof(Slot));
    } else if (holder->next < LEN(holder->values) && holder->values[holder->next] == type->id) {
        memcpy(slots, holder->values + holder->next + 1, size * sizeof(Slot));
        holder->next += size + 1;
    }
}

void holder_begin_run(Holder *holder, bool is_moved) {
    holder->is_holding = is_moved;
    holder->next = 0;
    if (!is_moved)
        arrfree(holder->values);
}
