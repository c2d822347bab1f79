// The ways in which sd-reduce makes a module smaller. None need keep its meaning, nor even its validity.
#include "tools/workbench/check/reduce.h"

#include "tools/driver/driver.h"

static bool take(Selection *selection) {
    uint32_t number = selection->met++;
    return number >= selection->start && number < selection->end;
}

// The instructions in program order, but for terminators.
static Value **instructions_of(Function *function) {
    Value **insts = NULL;
    FOR_INSTS_DEEP (inst, function->body)
        if (!is_terminator(inst))
            arrput(insts, inst);
    return insts;
}

// ---- Whole functions ----

static void remove_unreached(Module *module, Selection *selection) {
    if (take(selection))
        module_remove_unused(module);
}

static void forget_roots_and_rules(Module *module, Selection *selection) {
    FOR_EACH (function, module->functions) {
        if (function->flags & (FUNCTION_ENTRY | FUNCTION_EXPORT) && take(selection))
            function->flags &= ~(FUNCTION_ENTRY | FUNCTION_EXPORT);
        for (int mode = 0; mode < MODE_COUNT; mode++)
            if (function->rules[mode] && take(selection))
                function->rules[mode] = NULL;
        if (function->substitute && take(selection))
            function->substitute = NULL;
    }
    module_remove_unused(module);
}

// For modules without entry points, in which nothing counts as reached.
static void remove_functions(Module *module, Selection *selection) {
    Function **kept = NULL;
    FOR_EACH (function, module->functions)
        if (!take(selection))
            arrput(kept, function);
    module->functions = kept;
}

// Removes what a step has cut off, unless there are no roots to judge that by.
static void tidy(Module *module) {
    bool has_roots = false;
    FOR_EACH (function, module->functions) {
        function_resolve(function);
        has_roots |= (function->flags & (FUNCTION_ENTRY | FUNCTION_EXPORT)) != 0;
    }
    if (has_roots)
        module_remove_unused(module);
}

static bool picks_call(Value *call, void *selection) { return !is_request(call->callee) && take(selection); }

static void inline_some_calls(Module *module, Selection *selection) {
    if (module_features(module) & ~FEATURE_REQUESTS)
        return;
    FOR_EACH (function, module->functions)
        if (!is_request(function))
            inline_calls(function, picks_call, selection);
    tidy(module);
}

// Few faults need variables, or the derivative requests that keep whole functions alive.
static void run_whole_passes(Module *module, Selection *selection) {
    static const char *const pipelines[] = {"lower", "inline,promote,dce", "fwd,bwd,inline,promote,dce", "fwd,bwd,opt"};
    const char *chosen = NULL;
    for (size_t i = 0; i < COUNT_OF(pipelines); i++)
        if (take(selection) && !chosen)
            chosen = pipelines[i];
    if (chosen)
        run_passes(NULL, module, chosen);
    tidy(module);
}

// ---- Instructions ----

static bool has_constants(Type *type) {
    return !type_contains(type, TYPE_POINTER) && !type_contains(type, TYPE_BUFFER) && !type_contains(type, TYPE_HANDLE);
}

// A value that no constant can stand for is marked as lost, and takes its users with it.
static void replace_by_constant(Value *value, int number, bool *is_lost) {
    Type *type = value->type;
    if (!has_constants(type))
        is_lost[value->id] = true;
    else if (type != T_VOID)
        value->replacement = type_is_scalar(type_lane(type)) ? constant_int(type, number) : constant_zero(type);
}

static void remove_instructions(Module *module, Selection *selection, int number, bool calls_only) {
    FOR_EACH (function, module->functions) {
        bool *is_lost = NEW_ARRAY(bool, function_number(function));
        Value **insts = instructions_of(function);
        FOR_EACH (inst, insts) {
            bool goes = (!calls_only || inst->op == OP_CALL) && take(selection);
            for (uint32_t i = 0; i < inst->operand_count; i++)
                goes |= is_lost[inst->operands[i]->id];
            if (!goes)
                continue;
            replace_by_constant(inst, number, is_lost);
            FOR_EACH (result, is_control(inst) ? inst->control->results : NULL)
                replace_by_constant(result, number, is_lost);
            inst_remove(inst);
        }
    }
    tidy(module);
}

static void remove_calls(Module *module, Selection *selection) { remove_instructions(module, selection, 1, true); }
static void replace_by_zero(Module *module, Selection *selection) { remove_instructions(module, selection, 0, false); }
// Three, because zero and one hide many faults of arithmetic.
static void replace_by_three(Module *module, Selection *selection) { remove_instructions(module, selection, 3, false); }

// Unlike the pass `dce`, it takes IR of any stage, and may keep the dead instruction that a fault needs.
static void remove_unused_values(Module *module, Selection *selection) {
    FOR_EACH (function, module->functions) {
        uint32_t *uses = count_uses(function, function_number(function));
        Value **insts = instructions_of(function);
        for (uint32_t k = LEN(insts); k-- > 0;) {
            Value *inst = insts[k];
            if (inst->type == T_VOID || uses[inst->id] ||
                effects_of(inst) & (EFFECT_WRITES_LOCAL | EFFECT_WRITES_OUTSIDE))
                continue;
            for (uint32_t i = 0; i < inst->operand_count; i++)
                uses[inst->operands[i]->id]--;
            if (take(selection))
                inst_remove(inst);
        }
    }
    tidy(module);
}

static void replace_by_operand(Module *module, Selection *selection, bool last) {
    FOR_EACH (function, module->functions) {
        Value **insts = instructions_of(function);
        FOR_EACH (inst, insts) {
            Value *operand = NULL;
            for (uint32_t i = 0; i < inst->operand_count; i++)
                if (inst->operands[i]->type == inst->type && (last || !operand))
                    operand = inst->operands[i];
            if (operand && take(selection))
                value_replace(inst, operand);
        }
    }
    tidy(module);
}

static void keep_first_operand(Module *module, Selection *selection) { replace_by_operand(module, selection, false); }
static void keep_last_operand(Module *module, Selection *selection) { replace_by_operand(module, selection, true); }

// Moves a store up its chain of operands, past casts and aggregates that keep_first_operand() cannot skip.
static void store_earlier_value(Module *module, Selection *selection) {
    FOR_EACH (function, module->functions) {
        Value **insts = instructions_of(function);
        FOR_EACH (inst, insts) {
            if (inst->op != OP_STORE || !is_local_value(inst->operands[1]))
                continue;
            Value *stored = inst->operands[1], *earlier = value_definer(stored)->previous;
            while (earlier && earlier->type != stored->type)
                earlier = earlier->previous;
            if (earlier && take(selection))
                inst->operands[1] = earlier;
        }
    }
    remove_unused_values(module, &(Selection){.end = UINT32_MAX});
}

// ---- Control flow ----

// Replaces a control op by one run of one of its regions.
static void flatten(Value *control, Block *region) {
    FOR_EACH (param, region->params)
        param->replacement = control->operands[param_index];
    FOR_EACH (result, control->control->results)
        result->replacement = *region_yield(region, result_index);
    FOR_INSTS (inst, region)
        if (!is_terminator(inst)) {
            inst_remove(inst);
            inst_insert(control->block, control, inst);
        }
    inst_remove(control);
}

static void keep_region(Module *module, Selection *selection, int which) {
    FOR_EACH (function, module->functions) {
        Value **insts = instructions_of(function);
        FOR_EACH (inst, insts) {
            Block *region = is_control(inst) ? inst->control->regions[which] : NULL;
            if (region && (region->last->op == OP_YIELD || region->last->op == OP_NEXT) && take(selection))
                flatten(inst, region);
        }
    }
    tidy(module);
}

static void keep_first_region(Module *module, Selection *selection) { keep_region(module, selection, 0); }
static void keep_else_region(Module *module, Selection *selection) { keep_region(module, selection, 1); }

static void remove_operand(Value *inst, uint32_t index) {
    memmove(&inst->operands[index], &inst->operands[index + 1], (--inst->operand_count - index) * sizeof(Value *));
}

static void remove_sibling(Value **siblings, uint32_t index) {
    arrdel(siblings, index);
    FOR_EACH (sibling, siblings)
        sibling->index = sibling_index;
}

// A carried value keeps its first value throughout; the result of an `if` becomes zero.
static void remove_result(Value *control, uint32_t index) {
    Value *result = control->control->results[index];
    bool carries = !is_branch(control);
    result->replacement = carries ? control->operands[index] : constant_zero(result->type);
    remove_sibling(control->control->results, index);
    FOR_REGIONS (region, control) {
        if (region->last->op == OP_YIELD || region->last->op == OP_NEXT)
            remove_operand(region->last, index + (region->last->op == OP_NEXT));
        if (carries) {
            region->params[index]->replacement = result->replacement;
            remove_sibling(region->params, index);
        }
    }
    if (carries)
        remove_operand(control, index);
}

static void remove_results(Module *module, Selection *selection) {
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            for (uint32_t i = is_control(inst) ? LEN(inst->control->results) : 0; i-- > 0;)
                if (take(selection))
                    remove_result(inst, i);
}

// ---- Declarations ----

static void remove_globals(Module *module, Selection *selection) {
    Global **kept = NULL;
    FOR_EACH (global, module->globals)
        if (!take(selection))
            arrput(kept, global);
    module->globals = kept;
}

static void remove_test_inputs(Module *module, Selection *selection) {
    const char *inputs = attribute_text(module->attributes, ATTR_TEST_INPUT);
    const char **lines = inputs ? split_text(inputs, '\n') : NULL;
    Text kept = NULL;
    FOR_EACH (line, lines)
        if (!take(selection))
            text_printf(&kept, "%s%s", kept ? "\n" : "", line);
    if (inputs)
        set_attribute_text(&module->attributes, ATTR_TEST_INPUT, intern(kept ? kept : ""));
}

static void remove_locations(Module *module, Selection *selection) {
    FOR_EACH (global, module->globals)
        if (global->loc.line && take(selection))
            global->loc = NO_LOC;
    FOR_EACH (function, module->functions)
        if (take(selection))
            strip_function_locations(function);
}

const ShrinkStep shrink_steps[] = {
    {"remove unreached functions", remove_unreached},
    {"remove locations", remove_locations},
    {"forget kernels and custom rules", forget_roots_and_rules},
    {"remove calls", remove_calls},
    {"replace instructions by 3", replace_by_three},
    {"remove unused values", remove_unused_values},
    {"keep first operands", keep_first_operand},
    {"keep last operands", keep_last_operand},
    {"keep first regions", keep_first_region},
    {"keep else regions", keep_else_region},
    {"replace instructions by 0", replace_by_zero},
    {"remove results", remove_results},
    {"store earlier values", store_earlier_value},
    {"inline calls", inline_some_calls},
    {"run passes", run_whole_passes},
    {"remove functions", remove_functions},
    {"remove globals", remove_globals},
    {"remove test inputs", remove_test_inputs},
    {0},
};
