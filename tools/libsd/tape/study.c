// Finds out what a tape must know of a kernel before it launches it.
#include "tools/libsd/tape/tape.h"

#include "ir/analysis/origins.h"
#include "ir/builder.h"
#include "ir/derivative.h"
#include "ir/forms/formats.h"
#include "tools/driver/driver.h"
#include "tools/run/run.h"

bool run_for_kernel(SdKernel *kernel, void (*body)(void *data), void *data) {
    pthread_mutex_lock(&kernel->lock);
    bool succeeded = run_reporting(kernel->context, body, data);
    pthread_mutex_unlock(&kernel->lock);
    return succeeded;
}

Function *fresh_entry(const SdKernel *kernel) {
    Module *ir = module_read("<module>", kernel->module->ir.data, kernel->module->ir.size);
    Function *entry = find_entry(ir, kernel->name);
    FOR_EACH (function, ir->functions)
        if (function != entry)
            function->flags &= ~(uint32_t)(FUNCTION_ENTRY | FUNCTION_EXPORT);
    module_remove_unused(ir);
    return entry;
}

static SdScalar floats_in(const SdParameter *parameter) {
    if (parameter->scalar != SD_MIXED)
        return parameter->scalar >= SD_FLOAT16 ? parameter->scalar : SD_BOOL;
    if (!parameter->field_count) // plain bytes
        return SD_FLOAT32;
    SdScalar found = SD_BOOL;
    for (uint32_t i = 0; i < parameter->field_count; i++) {
        SdScalar scalar = parameter->fields[i].scalar;
        if (scalar >= SD_FLOAT16)
            found = found == SD_BOOL || found == scalar ? scalar : SD_MIXED;
    }
    return found;
}

static bool reads_memory(Function *rule) {
    return rule && function_effects(rule) & (EFFECT_READS_CONSTANT | EFFECT_READS_OUTSIDE | EFFECT_WRITES_OUTSIDE);
}

static bool has_rules_that_read(Module *module) {
    FOR_EACH (function, module->functions)
        if (reads_memory(function->rules[MODE_FWD]) || reads_memory(function->rules[MODE_BWD]) ||
            reads_memory(function->substitute))
            return true;
    return false;
}

static bool has_users_backward_rules(Module *module) {
    FOR_EACH (function, module->functions)
        if (is_users_rule(function->rules[MODE_BWD]))
            return true;
    return false;
}

static bool uses_halves(Module *module) {
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            if (type_contains(inst->type, TYPE_F16))
                return true;
    return false;
}

static bool gives_old_value(const Value *value) {
    return value->op == OP_TEXTURE_ATOMIC || (op_info[value->op].shape == SHAPE_ATOMIC && value->op != OP_ATOMIC_LOAD);
}

// Sums of floats do too, but only by their rounding.
static bool depends_on_order(Module *module) {
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body) {
            if (inst->op == OP_TARGET_CODE || inst->op == OP_TEXTURE_ATOMIC ||
                (op_info[inst->op].shape == SHAPE_ATOMIC && !op_has(inst->op, TRAIT_COMBINES)))
                return true;
            for (uint32_t i = 0; i < inst->operand_count; i++)
                if (gives_old_value(inst->operands[i]))
                    return true;
        }
    return false;
}

static bool reads_argument(const Value *inst) {
    if (inst->op != OP_LOAD)
        return op_has(inst->op, TRAIT_TEXTURE) && op_has(inst->op, TRAIT_ACCESSES) && inst->type != T_VOID;
    return !is_local_pointer(inst->operands[0]) && inst->operands[0]->type->space != SPACE_UNIFORM;
}

// An stb_ds array.
static Value **find_substituted_calls(Module *module) {
    Value **calls = NULL;
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            if (calls_users_substitute(inst))
                arrput(calls, inst);
    return calls;
}

// Calls the function or one of its substitutes, and no pass can tell which. Substitutes may go round in a circle.
static Value *build_call_of_any(Builder *b, Function *callee, Value *const *arguments, int most_substitutes) {
    if (!callee->substitute || !most_substitutes)
        return build_call(b, callee, arguments);
    Value *branch = build_if(b, build_text(b, OP_TARGET_CODE, T_BOOL, intern(""), 0, NULL));
    Builder then = builder_in(b, branch, 0), otherwise = builder_in(b, branch, 1);
    Value *own = build_call(&then, callee, arguments);
    Value *other = build_call_of_any(&otherwise, callee->substitute, arguments, most_substitutes - 1);
    bool has_result = callee->result != T_VOID;
    build_yield(&then, has_result, &own);
    build_yield(&otherwise, has_result, &other);
    return has_result ? control_add_result(branch, callee->result) : NULL;
}

// A substitute may touch memory that its function does not.
static void call_substitutes_too(Module *module) {
    Value **calls = find_substituted_calls(module);
    FOR_EACH (call, calls) {
        Builder b = builder_before(call);
        Value *result = build_call_of_any(&b, call->callee, call->operands, (int)LEN(module->functions));
        if (call->type == T_VOID)
            inst_remove(call);
        else
            value_replace(call, result);
    }
    FOR_EACH (function, calls ? module->functions : NULL)
        function_resolve(function);
    arrfree(calls);
}

// Rules and `detach` make a derivative depend on what the kernel's results do not: the second argument of a function
// that returns its first, or the mask in `select(mask, detach(x), x)`. So each load gets a use that no pass can remove.
static Function *entry_with_every_load(const SdKernel *kernel) {
    Function *entry = prepared_entry(kernel, false, false);
    call_substitutes_too(entry->module);
    FOR_EACH (function, entry->module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            if (reads_argument(inst)) {
                Builder after = builder_after(inst);
                build_text(&after, OP_TARGET_CODE, T_VOID, intern(""), 1, (Value *[]){inst});
            }
    module_forget_effects(entry->module);
    run_passes(NULL, entry->module, "opt");
    return entry;
}

static void make_study(void *data) {
    SdKernel *kernel = data;
    if (kernel->study)
        return;
    Study *study = NEW(Study);
    Function *entry = kernel->spare_entry ? kernel->spare_entry : prepared_entry(kernel, false, true);
    Function *as_written = entry_with_every_load(kernel);
    study->parameters = find_host_parameters(as_written, true);
    study->footprints = find_footprints(as_written, study->parameters);
    study->depends_on_order = depends_on_order(entry->module);
    Module *fresh = fresh_entry(kernel)->module;
    study->has_rules = has_rules_that_read(fresh);
    study->has_substitutes = find_substituted_calls(fresh) != NULL;
    // A user's rule may clip its seed, and a large seed is what keeps halves from underflowing.
    bool is_linear_in_seed = !has_users_backward_rules(fresh) && !uses_halves(fresh);
    study->work = is_linear_in_seed ? work_of_thread(entry) : 0;
    study->floats = NEW_ARRAY(SdScalar, kernel->parameter_count);
    FOR_EACH (parameter, kernel->host_parameters) {
        study->floats[parameter_index] = floats_in(&kernel->parameters[parameter_index]);
        if (parameter.read && parameter.type->element && type_contains(parameter.type->element, TYPE_POINTER))
            study->obstacle = format("'%s' holds pointers, which lead to memory that is no argument", parameter.name);
    }
    kernel->study = study;
}

const Study *study_kernel(SdKernel *kernel) {
    if (!kernel->study)
        require(run_for_kernel(kernel, make_study, kernel));
    return kernel->study;
}
