// In the gradient of a kernel every float has a derivative, unless the user has detached it.
#include "passes/autodiff/kernels/kernels.h"

bool holds_floats(const Type *type) {
    return type_contains(type, TYPE_F32) || type_contains(type, TYPE_F16) || type_contains(type, TYPE_F64);
}

static void make_differentiable(Module *module, Type *type);

static void add_differential(Module *module, Type *structure) {
    Type *differential = module_add_struct(module, format("%s.Differential", structure->name));
    FOR_EACH (field, structure->fields) {
        if (type_diff_kind(field.type) != DIFF_VALUE || has_attribute(field.attributes, ATTR_NO_DIFF))
            continue;
        uint32_t index = type_add_field(differential, field.name, type_differential(field.type));
        structure->fields[field_index].differential = (int32_t)index;
        differential->fields[index].differential = (int32_t)index;
    }
    structure->diff_kind = differential->diff_kind = DIFF_VALUE;
    structure->differential = differential->differential = differential;
}

// A struct that is its own Differential already has room for the fields that Slang left out.
static void complete_differential(Type *structure) {
    FOR_EACH (field, structure->fields)
        if (field.differential < 0 && type_differential(field.type) == field.type &&
            !has_attribute(field.attributes, ATTR_NO_DIFF))
            structure->fields[field_index].differential = (int32_t)field_index;
}

static void make_differentiable(Module *module, Type *type) {
    while (type->kind == TYPE_ARRAY || type_is_local_pointer(type))
        type = type->element;
    if (type->kind != TYPE_STRUCT || type->diff_kind == DIFF_POINTER || !holds_floats(type))
        return;
    FOR_EACH (field, type->fields)
        if (field.differential < 0)
            make_differentiable(module, field.type);
    if (!type->diff_kind)
        add_differential(module, type);
    else if (type->differential == type)
        complete_differential(type);
}

void let_derivatives_through(Function *kernel) {
    Value **drops = NULL;
    FOR_EACH (param, function_params(kernel))
        make_differentiable(kernel->module, param->type);
    FOR_INSTS_DEEP (inst, kernel->body) {
        make_differentiable(kernel->module, inst->type);
        if (inst->op == OP_DROP)
            arrput(drops, inst);
    }
    FOR_EACH (drop, drops)
        value_replace(drop, drop->operands[0]);
    arrfree(drops);
    function_resolve(kernel);
}

// ---- Statics ----

typedef struct {
    Value *key, *value;
} Variable;

static void note_callee(Function ***callees, bool *is_seen, Function *callee) {
    if (callee && !is_seen[callee->id]) {
        is_seen[callee->id] = true;
        arrput(*callees, callee);
    }
}

// Gives the globals that the kernel's callees and their rules use, each with itself for a variable.
static Variable *find_globals_of_callees(Function *kernel) {
    module_number(kernel->module);
    bool *is_seen = NEW_SCRATCH(bool, LEN(kernel->module->functions));
    Function **callees = NULL;
    Variable *globals = NULL;
    note_callee(&callees, is_seen, kernel);
    FOR_EACH (function, callees) {
        Function *others[] = {function->rules[MODE_FWD], function->rules[MODE_BWD], function->substitute,
                              function->primal};
        for (size_t i = 0; i < COUNT_OF(others); i++)
            note_callee(&callees, is_seen, others[i]);
        FOR_INSTS_DEEP (inst, function->body) {
            note_callee(&callees, is_seen, inst->op == OP_CALL ? inst->callee : NULL);
            for (uint32_t i = 0; i < inst->operand_count; i++) {
                Value *root = pointer_root(inst->operands[i]);
                if (root->op == OP_GLOBAL && (function != kernel || inst->op == OP_CALL))
                    hmput(globals, root, root);
            }
        }
    }
    arrfree(callees);
    scratch_free(is_seen);
    return globals;
}

void make_statics_local(Function *kernel) {
    Variable *variables = find_globals_of_callees(kernel);
    FOR_INSTS_DEEP (inst, kernel->body) {
        Value *address = inst->operand_count ? inst->operands[0] : NULL;
        if (address && address->op == OP_GLOBAL && address->type->space == SPACE_PRIVATE) {
            Builder start = builder_before(kernel->body->first);
            if (hmgeti(variables, address) < 0)
                hmput(variables, address, build_var(&start, address->type->element, address->global->name));
            inst->operands[0] = hmget(variables, address);
        }
        if (inst->op == OP_ADDRESS)
            inst->type = implied_type(OP_ADDRESS, 2, inst->operands);
    }
    hmfree(variables);
}
