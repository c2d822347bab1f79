// Modules: their names, and what reaches what.
#include "ir/ir.h"

typedef struct UsedName {
    const char *key;
    uint32_t value; // the last suffix tried for it
} UsedName;

Module *module_new(void) { return NEW(Module); }

static const char *unique_name(UsedName **used, const char *wanted) {
    const char *name = intern(wanted);
    ptrdiff_t first = hmgeti(*used, name);
    for (bool taken = first >= 0; taken; taken = hmgeti(*used, name) >= 0)
        name = format("%s.%u", wanted, ++(*used)[first].value);
    hmput(*used, name, 0);
    return name;
}

static const char *unique_symbol(Module *module, const char *wanted) {
    if (!module->used_names) {
        hmput(module->used_names, intern(""), 0);
        FOR_EACH (function, module->functions)
            hmput(module->used_names, function->name, 0);
        FOR_EACH (global, module->globals)
            hmput(module->used_names, global->name, 0);
    }
    return unique_name(&module->used_names, wanted);
}

void module_forget_names(Module *module) {
    hmfree(module->used_names);
    hmfree(module->used_struct_names);
}

Function *module_add_function(Module *module, const char *name, Type *result) {
    Function *function = NEW(Function);
    *function = (Function){.name = unique_symbol(module, name), .module = module, .result = result};
    function->body = NEW(Block);
    function->id = LEN(module->functions);
    arrput(module->functions, function);
    return function;
}

Global *module_add_global(Module *module, const char *name, Space space, Type *type) {
    Global *global = NEW(Global);
    global->name = unique_symbol(module, name);
    global->address = value_new(OP_GLOBAL, type_pointer(space, type), 0, NULL);
    global->address->global = global;
    arrput(module->globals, global);
    return global;
}

Type *module_add_struct(Module *module, const char *name) {
    Type **structs = module->used_struct_names ? NULL : module_structs(module);
    FOR_EACH (type, structs)
        hmput(module->used_struct_names, type->name, 0);
    arrfree(structs);
    return type_new_struct(unique_name(&module->used_struct_names, name));
}

Function *module_find_function(Module *module, const char *name) {
    FOR_EACH (function, module->functions)
        if (equal(function->name, name))
            return function;
    return NULL;
}

Attribute *function_param_attributes(const Function *function, uint32_t index) {
    return index < LEN(function->param_attributes) ? function->param_attributes[index] : NULL;
}

void module_number(Module *module) {
    FOR_EACH (function, module->functions)
        function->id = function_index;
}

typedef struct {
    bool *seen; // by type id
    Type **structs;
    Type **later; // what is only pointed at or named, and so need not come first
} StructSearch;

static void find_structs(StructSearch *search, Type *type) {
    if (type->kind <= TYPE_MATRIX || search->seen[type->id])
        return;
    search->seen[type->id] = true;
    if (type->kind == TYPE_POINTER && type->space == SPACE_DEVICE)
        arrput(search->later, type->element);
    else if (type->element)
        find_structs(search, type->element);
    FOR_EACH (field, type->fields)
        find_structs(search, field.type);
    if (type->differential)
        arrput(search->later, type->differential);
    if (type->kind == TYPE_STRUCT)
        arrput(search->structs, type);
}

static void find_function_structs(StructSearch *search, Function *function) {
    FOR_EACH (param, function_params(function))
        find_structs(search, param->type);
    find_structs(search, function->result);
    FOR_INSTS_DEEP (inst, function->body) {
        find_structs(search, inst->type);
        for (uint32_t i = 0; i < inst->operand_count; i++)
            find_structs(search, inst->operands[i]->type);
        if (is_control(inst))
            FOR_EACH (result, inst->control->results)
                find_structs(search, result->type);
    }
}

static void find_later_structs(StructSearch *search) {
    FOR_EACH (type, search->later)
        find_structs(search, type);
    arrfree(search->later);
}

Type **module_structs(Module *module) {

    StructSearch search = {.seen = NEW_SCRATCH(bool, type_id_limit())};
    FOR_EACH (global, module->globals)
        find_structs(&search, global->address->type);
    FOR_EACH (function, module->functions)
        find_function_structs(&search, function);
    find_later_structs(&search);
    scratch_free(search.seen);
    return search.structs;
}

Function **module_call_order(Module *module) {
    typedef struct {
        Function *function;
        Value *next;
    } Frame;
    enum { UNSEEN, OPEN, DONE };
    module_number(module);
    uint8_t *states = NEW_SCRATCH(uint8_t, LEN(module->functions));
    Function **order = NULL;
    Frame *stack = NULL;
    FOR_EACH (root, module->functions) {
        if (states[root->id] != UNSEEN)
            continue;
        states[root->id] = OPEN;
        arrput(stack, ((Frame){root, root->body->first}));
        while (LEN(stack)) {
            Frame *frame = &arrlast(stack);
            Value *inst = frame->next;
            while (inst && inst->op != OP_CALL && prefetch_ahead(inst, 1))
                inst = inst_next_deep(inst, frame->function->body);
            if (!inst) {
                states[frame->function->id] = DONE;
                arrput(order, arrpop(stack).function);
                continue;
            }
            frame->next = inst_next_deep(inst, frame->function->body);
            if (inst->op != OP_CALL || states[inst->callee->id] == DONE)
                continue;
            if (states[inst->callee->id] == OPEN)
                fail(inst->loc.line ? inst->loc : inst->callee->loc, "'%s' calls itself; recursion is not supported",
                     inst->callee->name);
            states[inst->callee->id] = OPEN;
            arrput(stack, ((Frame){inst->callee, inst->callee->body->first}));
        }
    }
    arrfree(stack);
    scratch_free(states);
    return order;
}

typedef struct {
    bool *reached; // by function id
    Function **pending;
} Reach;

static void reach(Reach *state, Function *function) {
    if (!function || state->reached[function->id])
        return;
    state->reached[function->id] = true;
    arrput(state->pending, function);
}

Function **module_scalar_forms(Module *module) {
    struct {
        const char *key;
        Function *value;
    } *by_kernel = NULL;
    module_number(module);
    FOR_EACH (function, module->functions)
        if (function->attributes && attribute_text(function->attributes, ATTR_SCALAR_FORM_OF))
            hmput(by_kernel, intern(attribute_text(function->attributes, ATTR_SCALAR_FORM_OF)), function);
    Function **forms = NEW_SCRATCH(Function *, LEN(module->functions) + 1);
    FOR_EACH (function, module->functions)
        if (by_kernel && function->flags & FUNCTION_ENTRY)
            forms[function->id] = hmget(by_kernel, function->name);
    hmfree(by_kernel);
    return forms;
}

void module_remove_unused(Module *module) {
    Function **scalar_forms = module_scalar_forms(module);
    Reach state = {.reached = NEW_SCRATCH(bool, LEN(module->functions))};
    StructSearch search = {.seen = NEW_SCRATCH(bool, type_id_limit())};
    FOR_EACH (global, module->globals) {
        global->address->index = global->address->type->space == SPACE_UNIFORM; // serves as the mark
        find_structs(&search, global->address->type);
    }
    FOR_EACH (function, module->functions)
        if (function->flags & (FUNCTION_ENTRY | FUNCTION_EXPORT))
            reach(&state, function);
    bool has_private_globals = false, structs_have_functions = any_struct_has_functions();
    FOR_EACH (global, module->globals)
        has_private_globals |= !global->address->index;
    FOR_EACH (function, state.pending) {
        reach(&state, scalar_forms[function->id]);
        reach(&state, function->primal);
        reach(&state, function->substitute);
        for (Mode mode = 0; mode < MODE_COUNT; mode++)
            reach(&state, function->rules[mode]);
        FOR_INSTS_DEEP (inst, function->body) {
            if (inst->op == OP_CALL)
                reach(&state, inst->callee);
            for (uint32_t i = 0; has_private_globals && i < inst->operand_count; i++)
                if (inst->operands[i]->op == OP_GLOBAL)
                    inst->operands[i]->index = true;
        }
        if (!structs_have_functions)
            continue;
        find_function_structs(&search, function);
        find_later_structs(&search);
        while (LEN(search.structs)) {
            reach(&state, arrlast(search.structs)->zero);
            reach(&state, arrpop(search.structs)->add);
        }
    }
    uint32_t functions = 0, globals = 0;
    FOR_EACH (function, module->functions)
        if (state.reached[function->id])
            module->functions[functions++] = function;
    FOR_EACH (global, module->globals)
        if (global->address->index)
            module->globals[globals++] = global;
    arrsetlen(module->functions, functions);
    arrsetlen(module->globals, globals);
    module_number(module);
    arrfree(state.pending);
    scratch_free(scalar_forms);
    scratch_free(state.reached);
    scratch_free(search.seen);
}

uint32_t module_features(Module *module) {
    uint32_t features = 0;
    FOR_EACH (function, module->functions) {
        if (is_request(function))
            features |= function->mode == MODE_FWD ? FEATURE_FWD_REQUESTS : FEATURE_BWD_REQUESTS;
        if (function->flags & FUNCTION_UNPLANNED)
            features |= FEATURE_UNPLANNED;
        if (function->flags & FUNCTION_PLANNED)
            features |= FEATURE_PLANNED;
        if (module->is_lowered)
            continue;
        FOR_INSTS_DEEP (inst, function->body) {
            if (inst->op == OP_BLOCK || (inst->op == OP_RETURN && inst->block != function->body))
                features |= FEATURE_EARLY_EXITS;
            if (inst->op == OP_DISPATCH)
                features |= FEATURE_DISPATCH;
        }
    }
    module->is_lowered = !(features & FEATURE_HIGH_IR);
    return features;
}

const char *function_source_name(const Function *function) {
    const char *name = attribute_text(function->attributes, ATTR_NAME);
    return name ? name : function->name;
}
