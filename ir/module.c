// Modules: their names, and what reaches what.
#include "ir/ir.h"

typedef struct UsedName {
    const char *key;
    uint32_t value; // the last suffix tried for it
} UsedName;

Module *module_new(void) { return NEW(Module); }

// Structs have names of their own, told apart here by a prefix.
static const char *name_key(const char *name, bool is_struct) { return is_struct ? format("$%s", name) : intern(name); }

static void index_names(Module *module) {
    hmput(module->used_names, intern(""), 0);
    FOR_EACH (function, module->functions)
        hmput(module->used_names, function->name, 0);
    FOR_EACH (global, module->globals)
        hmput(module->used_names, global->name, 0);
    Type **structs = module_structs(module);
    FOR_EACH (type, structs)
        hmput(module->used_names, name_key(type->name, true), 0);
    arrfree(structs);
}

static const char *unique_name(Module *module, const char *wanted, bool is_struct) {
    if (!module->used_names)
        index_names(module);
    const char *name = wanted, *key = name_key(wanted, is_struct);
    ptrdiff_t first = hmgeti(module->used_names, key);
    for (bool taken = first >= 0; taken; taken = hmgeti(module->used_names, key) >= 0) {
        name = format("%s.%u", wanted, ++module->used_names[first].value);
        key = name_key(name, is_struct);
    }
    hmput(module->used_names, key, 0);
    return intern(name);
}

void module_forget_names(Module *module) { hmfree(module->used_names); }

Function *module_add_function(Module *module, const char *name, Type *result) {
    Function *function = NEW(Function);
    *function = (Function){.name = unique_name(module, name, false), .module = module, .result = result};
    function->body = NEW(Block);
    function->id = LEN(module->functions);
    arrput(module->functions, function);
    return function;
}

Global *module_add_global(Module *module, const char *name, Space space, Type *type) {
    Global *global = NEW(Global);
    global->name = unique_name(module, name, false);
    global->address = value_new(OP_GLOBAL, type_pointer(space, type), 0, NULL);
    global->address->global = global;
    arrput(module->globals, global);
    return global;
}

Type *module_add_struct(Module *module, const char *name) { return type_new_struct(unique_name(module, name, true)); }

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

void module_remove_unused(Module *module) {
    module_number(module);
    Reach state = {.reached = NEW_SCRATCH(bool, LEN(module->functions))};
    StructSearch search = {.seen = NEW_SCRATCH(bool, type_id_limit())};
    FOR_EACH (global, module->globals) {
        global->address->index = global->address->type->space == SPACE_UNIFORM; // serves as the mark
        find_structs(&search, global->address->type);
    }
    FOR_EACH (function, module->functions)
        if (function->flags & (FUNCTION_ENTRY | FUNCTION_EXPORT))
            reach(&state, function);
    FOR_EACH (function, state.pending) {
        reach(&state, function->primal);
        reach(&state, function->substitute);
        for (Mode mode = 0; mode < MODE_COUNT; mode++)
            reach(&state, function->rules[mode]);
        FOR_INSTS_DEEP (inst, function->body) {
            if (inst->op == OP_CALL)
                reach(&state, inst->callee);
            for (uint32_t i = 0; i < inst->operand_count; i++)
                if (inst->operands[i]->op == OP_GLOBAL)
                    inst->operands[i]->index = true;
        }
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
        if (features & FEATURE_EARLY_EXITS)
            continue;
        FOR_INSTS_DEEP (inst, function->body)
            if (inst->op == OP_BLOCK || (inst->op == OP_RETURN && inst->block != function->body))
                features |= FEATURE_EARLY_EXITS;
    }
    return features;
}
