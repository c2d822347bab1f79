// The modules that a check runs: one with the function as it was written, and those with its derivatives.
#include "ir/derivative.h"
#include "tools/driver/driver.h"
#include "tools/gradcheck/gradcheck.h"

bool is_differentiable(const Function *function) {
    return !is_request(function) && (function->flags & (FUNCTION_FWD | FUNCTION_BWD) || has_custom_rule(function));
}

// The IR has no mark for these, but all are `inline` and have one of a few suffixes.
bool is_wrapper(const Function *function) {
    static const char *const suffixes[] = {".fwd_diff", ".bwd_diff", ".custom_fwd", ".custom_bwd", ".witness", ".rule"};
    for (size_t i = 0; i < COUNT_OF(suffixes) && function->flags & FUNCTION_INLINE; i++) {
        const char *found = strstr(function->name, suffixes[i]);
        if (found && strchr(".", found[strlen(suffixes[i])]))
            return true;
    }
    return false;
}

Function *isolate_function(Function *function) {
    Module *module = module_copy(function->module);
    FOR_EACH (other, module->functions)
        other->flags &= ~(FUNCTION_ENTRY | FUNCTION_EXPORT);
    Function *copy = module_find_function(module, function->name);
    copy->flags |= FUNCTION_EXPORT;
    module_remove_unused(module);
    return copy;
}

// ---- The reference ----
//
// Autodiff stops at `detach`, at calls and parameters that are not differentiable, and at memory outside the
// function; differences must stop there too. So the reference has a `detach` at each such place, which the check
// holds at its first value. It has none inside a function with a custom rule: the rule must match that body.

static Function *held_copy(Function **copies, Function *function);

static Value *detached(Value *user, Value *value) {
    Builder b = builder_before(user);
    bool may_vary = is_local_value(value) && value->type->kind != TYPE_POINTER && !type_is_resource(value->type);
    return may_vary ? build_exact(&b, OP_DETACH, value->type, 1, &value) : value;
}

static void hold_call(Function **copies, Value *call) {
    bool differentiable = call_is_differentiable(call);
    FOR_EACH (param, function_params(call->callee)) {
        Value **argument = &call->operands[param_index];
        if (differentiable && param->flags & VALUE_DIFF)
            continue;
        *argument = detached(call, *argument);
        Type *type = (*argument)->type;
        if (type->kind == TYPE_POINTER && type->space == SPACE_LOCAL && !(param->flags & VALUE_OUT)) {
            // The callee gets a held copy, which goes back if it may have been written.
            Builder before = builder_before(call), after = builder_after(call);
            Value *original = *argument;
            *argument = build_var(&before, type->element, NULL);
            build_store(&before, *argument, detached(call, build_load(&before, original)));
            if (function_effects(call->callee) & EFFECT_WRITES_LOCAL)
                build_store(&after, original, build_load(&after, *argument));
        }
        if (differentiable && type->kind == TYPE_POINTER && type->space == SPACE_LOCAL) {
            Builder after = builder_after(call);
            Value *written = build_load(&after, *argument);
            build_store(&after, *argument, build_exact(&after, OP_DETACH, written->type, 1, &written));
        }
    }
    if (differentiable)
        call->callee = held_copy(copies, call->callee);
}

// Holds what a call gives, if its callee's result has no derivative.
static void hold_result(Function *function) {
    FOR_INSTS_DEEP (inst, function->body)
        if (inst->op == OP_RETURN && inst->operand_count && !(function->flags & FUNCTION_DIFF_RESULT))
            inst->operands[0] = detached(inst, inst->operands[0]);
}

// Holds a value that goes into a field with no derivative.
static void hold_fields(Value *inst) {
    for (uint32_t i = 0; inst->op == OP_CONSTRUCT && i < LEN(inst->type->fields); i++)
        if (inst->type->fields[i].differential < 0)
            inst->operands[i] = detached(inst, inst->operands[i]);
    if (inst->op == OP_INSERT && inst->type->kind == TYPE_STRUCT &&
        inst->type->fields[inst->operands[1]->bits].differential < 0)
        inst->operands[2] = detached(inst, inst->operands[2]);
}

static Function *held_copy(Function **copies, Function *function) {
    while (function->substitute && !function->rules[MODE_FWD] && !function->rules[MODE_BWD])
        function = function->substitute;
    if (has_custom_rule(function))
        return function;
    if (copies[function->id])
        return copies[function->id];
    Function *copy = copies[function->id] = clone_function(function, function->name);
    Value **insts = NULL;
    FOR_INSTS_DEEP (inst, copy->body)
        arrput(insts, inst);
    FOR_EACH (inst, insts) {
        if (inst->op == OP_CALL)
            hold_call(copies, inst);
        else if (inst->op == OP_STORE && inst->operands[0]->type->space != SPACE_LOCAL)
            inst->operands[1] = detached(inst, inst->operands[1]);
        else
            hold_fields(inst);
    }
    arrfree(insts);
    hold_result(copy);
    return copy;
}

Function *make_reference(Function *function) {
    Module *module = function->module;
    if (module_features(module) & FEATURE_REQUESTS)
        run_passes(NULL, module, "fwd,bwd");
    housekeep(NULL, module, FEATURE_EARLY_EXITS);
    module_number(module);
    uint32_t count = LEN(module->functions);
    Function *reference = held_copy(NEW_ARRAY(Function *, count), function);
    for (uint32_t i = 0; i < count; i++)
        FOR_INSTS_DEEP (inst, module->functions[i]->body)
            if (inst->op == OP_DETACH)
                inst->op = OP_GRADIENT; // the identity, to the interpreter
    return reference;
}

// ---- The derivatives ----

typedef struct {
    Function *function;
    bool optimize, wanted[MODE_COUNT];
    Function **derivatives;
} Derivation;

static void derive(void *data) {
    Derivation *derivation = data;
    Function *primal = isolate_function(derivation->function);
    Module *module = primal->module;
    const char *names[MODE_COUNT] = {0};
    primal->flags &= ~FUNCTION_EXPORT;
    for (Mode mode = 0; mode < MODE_COUNT; mode++) {
        if (!derivation->wanted[mode])
            continue;
        Function *request = request_derivative(primal, mode);
        request->flags |= FUNCTION_EXPORT;
        names[mode] = request->name;
    }
    if (derivation->optimize)
        run_standard_pipeline(NULL, module);
    else
        run_passes(NULL, module, "fwd,bwd");
    for (Mode mode = 0; mode < MODE_COUNT; mode++)
        if (names[mode])
            derivation->derivatives[mode] = module_find_function(module, names[mode]);
}

void make_derivatives(Function *function, bool optimize, Function *derivatives[MODE_COUNT],
                      const char *unavailable[MODE_COUNT]) {
    Derivation both = {function, optimize, {0}, derivatives};
    for (Mode mode = 0; mode < MODE_COUNT; mode++) {
        uint32_t flag = mode == MODE_FWD ? FUNCTION_FWD : FUNCTION_BWD;
        both.wanted[mode] = function->flags & flag || function->rules[mode] || function->substitute;
        unavailable[mode] = both.wanted[mode] ? NULL : "it is not differentiable in this mode";
        derivatives[mode] = NULL;
    }
    if (!attempt(derive, &both))
        return;
    for (Mode mode = 0; mode < MODE_COUNT; mode++) {
        Derivation one = {function, optimize, {mode == MODE_FWD, mode == MODE_BWD}, derivatives};
        derivatives[mode] = NULL;
        if (both.wanted[mode])
            unavailable[mode] = attempt(derive, &one);
    }
}
