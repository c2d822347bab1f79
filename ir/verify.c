// Checks that a module is well formed, so that no pass has to.
#include "ir/builder.h"
#include "ir/derivative.h"
#include "ir/forms/syntax.h"
#include "ir/wide.h"

typedef enum { UNDEFINED, VISIBLE, OUT_OF_SCOPE } Visibility;

typedef struct {
    TextPosition *positions;
    Loc fallback;
    Module *module;
    Function *function;
    Value *inst;
    Value **values; // by id
    uint8_t *visibility;
    uint32_t value_count;
} Verifier;

PRINTF_LIKE(2, 3) _Noreturn static void reject(const Verifier *v, const char *pattern, ...) {
    Loc loc = v->inst && v->inst->loc.line ? v->inst->loc : v->function->loc.line ? v->function->loc : v->fallback;
    FOR_EACH (position, v->positions)
        if (position.key == v->inst || position.key == v->function)
            loc = position.value; // functions come first
    Text message = NULL;
    va_list arguments;
    va_start(arguments, pattern);
    text_vprintf(&message, pattern, arguments);
    va_end(arguments);
    if (v->inst)
        fail(loc, "invalid '%s' in @%s: %s", op_info[v->inst->op].name, v->function->name, message);
    fail(loc, "invalid function @%s: %s", v->function->name, message);
}

static void require(const Verifier *v, bool holds, const char *rule) {
    if (!holds)
        reject(v, "%s", rule);
}

static void require_type(const Verifier *v, const Value *value, Type *type) {
    if (value->type != type)
        reject(v, "expected %s but found %s", type_name(type), type_name(value->type));
}

static void require_in_module(const Verifier *v, const Function *function) {
    Function **functions = v->module->functions;
    require(v, function && function->id < LEN(functions) && functions[function->id] == function,
            "it names a function that is not in the module");
}

static bool is_storable(const Type *type) { return type->kind != TYPE_VOID && !type_is_local_pointer(type); }
static bool is_index(const Type *type) { return type->kind == TYPE_I32 || type->kind == TYPE_U32; }
static bool is_lanes(Type *type) { return type_is_scalar(type_lane(type)); }
static bool is_writable(const Type *pointer) {
    return pointer->space != SPACE_UNIFORM && pointer->space != SPACE_READONLY;
}
static bool is_raw_pointer(const Type *type) {
    return type->kind == TYPE_POINTER && (type->space == SPACE_DEVICE || type->space == SPACE_SHARED);
}

static void verify_elements(const Verifier *v, Type *type) {
    bool is_int = type_is_int(type), is_float = type_is_float(type);
    const bool allowed[] = {[ELEMENTS_ANY] = is_lanes(type),
                            [ELEMENTS_NUMBER] = is_int || is_float,
                            [ELEMENTS_FLOAT] = is_float,
                            [ELEMENTS_INT] = is_int,
                            [ELEMENTS_BITS] = is_int || type_is_bool(type)};
    if (!allowed[op_info[v->inst->op].elements])
        reject(v, "it does not apply to %s", type_name(type));
}

static void verify_cast(const Verifier *v, Type *to, Type *from) {
    if (v->inst->op == OP_BITCAST && (is_raw_pointer(to) || is_raw_pointer(from))) {
        require(v, (is_raw_pointer(to) || to->kind == TYPE_U64) && (is_raw_pointer(from) || from->kind == TYPE_U64),
                "a pointer casts only to a pointer or to u64");
        return;
    }
    require(v, is_lanes(to) && is_lanes(from) && type_lane_count(to) == type_lane_count(from),
            "it takes scalars, or vectors of one length");
    require(v, v->inst->op == OP_CONVERT || kind_bits(type_lane(to)->kind) == kind_bits(type_lane(from)->kind),
            "the lanes differ in width");
}

static void verify_index(const Verifier *v, Type *aggregate, const Value *index) {
    require(v, is_index(index->type), "an index is i32 or u32");
    if (!type_is_aggregate(aggregate))
        reject(v, "%s has no members", type_name(aggregate));
    require(v, aggregate->kind != TYPE_STRUCT || (is_constant(index) && index->bits < LEN(aggregate->fields)),
            "a struct's index is the constant number of a field");
}

static void verify_call(const Verifier *v, Value *call) {
    require_in_module(v, call->callee);
    Value **params = function_params(call->callee);
    if (call->operand_count != LEN(params))
        reject(v, "@%s takes %u arguments", call->callee->name, LEN(params));
    FOR_EACH (param, params)
        require_type(v, call->operands[param_index], param->type);
    require_type(v, call, call->callee->result);
}

static void verify_texture_op(const Verifier *v, Value *inst) {
    Value **operands = inst->operands;
    require(v, operands[0]->type->kind == TYPE_HANDLE && is_lanes(operands[0]->type->element), "it takes a texture");
    if (inst->op == OP_TEXTURE_SAMPLE)
        require(v,
                operands[1]->type->kind == TYPE_HANDLE && type_is_float(operands[2]->type) &&
                    type_is_float(operands[3]->type),
                "it takes a sampler, then float coordinates and a level");
    else
        require(v, type_is_int(operands[1]->type), "coordinates and levels are integers");
    if (inst->op == OP_TEXTURE_STORE)
        require_type(v, operands[2], operands[0]->type->element);
    if (inst->op == OP_TEXTURE_LOAD)
        require(v, is_index(operands[2]->type), "a level is i32 or u32");
    if (inst->op == OP_TEXTURE_SIZE)
        require(v, type_is_int(inst->type), "a size is integers");
}

static void verify_texture_filter(const Verifier *v, Value *inst) {
    Value **operands = inst->operands;
    require(v, strstr(" level gradients quad compare ", format(" %s ", inst->text)), "it has no such mode");
    require(v, operands[0]->type->kind == TYPE_HANDLE && is_lanes(operands[0]->type->element), "it takes a texture");
    require(v,
            operands[1]->type->kind == TYPE_HANDLE && type_is_float(operands[2]->type) &&
                type_is_int(operands[3]->type) && type_is_float(operands[4]->type) && type_is_float(operands[5]->type),
            "it takes a sampler, float coordinates, an integer offset and two floats");
    require(v, inst->type == (equal(inst->text, "compare") ? T_F32 : operands[0]->type->element),
            "it gives a texel, or an f32 when it compares");
}

static void verify_texture_atomic(const Verifier *v, Value *inst) {
    Value **operands = inst->operands;
    Op atomic = op_named(inst->text);
    require(v, atomic != OP_COUNT && op_info[atomic].shape == SHAPE_ATOMIC, "it must name an atomic op");
    require(v, (int)inst->operand_count == op_info[atomic].operand_count + 1,
            "it takes a texture and coordinates in place of that op's pointer");
    require(v, operands[0]->type->kind == TYPE_HANDLE && type_is_int(operands[1]->type),
            "it takes a texture and integer coordinates");
    bool is_number =
        kind_is_int(inst->type->kind) || (kind_is_float(inst->type->kind) && op_info[atomic].elements != ELEMENTS_INT);
    require(v, inst->type == operands[0]->type->element && is_number, "it gives a texel, a scalar that the op takes");
    for (uint32_t i = 2; i < inst->operand_count; i++)
        require_type(v, operands[i], inst->type);
}

static void verify_own_rule(const Verifier *v, Value *inst) {
    Value **operands = inst->operands;
    Type *first = inst->operand_count ? operands[0]->type : T_VOID;
    switch (inst->op) {
    case OP_SELECT:
        require(v, first->kind == TYPE_BOOL || (type_is_bool(first) && first->count == type_lane_count(inst->type)),
                "the condition is a bool, or one for each lane");
        require(v, is_storable(inst->type), "local pointers cannot be selected");
        require_type(v, operands[2], operands[1]->type);
        break;
    case OP_CONSTRUCT:
        require(v, type_is_aggregate(inst->type) && type_member_count(inst->type) == inst->operand_count,
                "it takes one operand for each member of an aggregate");
        for (uint32_t i = 0; i < inst->operand_count; i++)
            require_type(v, operands[i], type_member(inst->type, i));
        break;
    case OP_EXTRACT: verify_index(v, first, operands[1]); break;
    case OP_INSERT:
        verify_index(v, first, operands[1]);
        require_type(v, operands[2], implied_type(OP_EXTRACT, 2, operands));
        break;
    case OP_VAR:
        require(v, type_is_local_pointer(inst->type) && is_storable(inst->type->element),
                "it gives a local pointer to data");
        break;
    case OP_ADDRESS:
        require(v, first->kind == TYPE_POINTER, "it takes a pointer");
        verify_index(v, first->element, operands[1]);
        break;
    case OP_OFFSET:
        require(v, is_raw_pointer(first) && kind_is_int(operands[1]->type->kind),
                "it takes a device or shared pointer and an integer");
        break;
    case OP_ELEMENT:
        require(v,
                first->kind == TYPE_BUFFER && is_storable(first->element) && first->space >= SPACE_UNIFORM &&
                    is_index(operands[1]->type),
                "it takes a buffer of data and an index");
        break;
    case OP_BYTE_ELEMENT:
        require(v,
                first->kind == TYPE_BUFFER && first->element->kind == TYPE_VOID && first->space >= SPACE_UNIFORM &&
                    is_index(operands[1]->type),
                "it takes a buffer of void and an offset");
        require(v,
                inst->type->kind == TYPE_POINTER && inst->type->space == first->space &&
                    type_is_scalar(inst->type->element),
                "it gives a pointer to a scalar in the buffer's space");
        break;
    case OP_LENGTH: require(v, first->kind == TYPE_BUFFER, "it takes a buffer"); break;
    case OP_LOAD:
        require(v, first->kind == TYPE_POINTER && is_storable(first->element), "it takes a pointer to data");
        break;
    case OP_STORE:
        require(v, first->kind == TYPE_POINTER && is_writable(first) && is_storable(first->element),
                "it takes a pointer to writable data");
        require_type(v, operands[1], first->element);
        break;
    case OP_ACCUMULATE:
        require(v, first->kind == TYPE_POINTER && is_writable(first) && first->space != SPACE_LOCAL,
                "it takes a pointer to writable data that is not local");
        require(v, is_lanes(first->element) && !type_is_bool(first->element), "it adds numbers or vectors of them");
        if (!(inst->flags & VALUE_MERGED) || type_lane(operands[1]->type) != first->element)
            require_type(v, operands[1], first->element);
        break;
    case OP_WAVE_READ:
        require(v, is_lanes(first) && is_index(operands[1]->type), "it takes a scalar or a vector, and a lane");
        break;
    case OP_WAVE_BALLOT: require_type(v, operands[0], T_BOOL); break;
    case OP_CALL: verify_call(v, inst); break;
    case OP_GROUP_SPAN:
        require(v, has_attribute(v->function->attributes, ATTR_LOCKSTEP), "it belongs to a lock-step kernel");
        break;
    case OP_BARRIER:
    case OP_WAVE_BARRIER:
    case OP_FENCE: break;
    case OP_RAY_QUERY: require(v, inst->type->kind == TYPE_HANDLE, "it gives a handle"); break;
    default: verify_texture_op(v, inst);
    }
}

static void verify_handed_values(const Verifier *v, Value *terminator, uint32_t first) {
    Value **results = terminator->block->owner->control->results;
    if (terminator->operand_count != first + LEN(results))
        reject(v, "it needs %u operands", first + LEN(results));
    FOR_EACH (result, results)
        require_type(v, terminator->operands[first + result_index], result->type);
}

static void verify_terminator(const Verifier *v, Value *inst) {
    Value *owner = inst->block->owner;
    require(v, !inst->next, "it must end its region");
    if (inst->op == OP_YIELD) {
        require(v, owner && owner->op != OP_LOOP, "it ends a region of a branch, a 'block' or a 'reverse'");
        verify_handed_values(v, inst, 0);
    } else if (inst->op == OP_NEXT) {
        require(v, owner && owner->op == OP_LOOP, "it ends the region of a 'loop'");
        verify_handed_values(v, inst, 1);
        require_type(v, inst->operands[0], T_BOOL);
    } else if (inst->op == OP_BREAK) {
        require(v, inst->target && inst->target->op == OP_BLOCK && block_contains(loop_body(inst->target), inst->block),
                "it must name an enclosing 'block'");
    } else {
        require(v, inst->operand_count == (v->function->result->kind != TYPE_VOID),
                "it must match the function's result");
        if (inst->operand_count)
            require_type(v, inst->operands[0], v->function->result);
    }
    bool exits_early = inst->op == OP_BREAK || (inst->op == OP_RETURN && owner);
    require(v, !exits_early || !(v->function->flags & (FUNCTION_UNPLANNED | FUNCTION_PLANNED)),
            "a function with a reverse sweep has no early exits");
}

static bool is_defined(const Verifier *v, const Value *value) {
    return value->id < v->value_count && v->values[value->id] == value;
}

// Every loop around the value must enclose this instruction too, or be retraced by a `reverse` that does.
static void verify_retraced(const Verifier *v, Value *value) {
    require(v, is_defined(v, value), "it refers to a value that does not come before it");
    for (Block *block = value_block(value); block->owner; block = block_parent(block))
        require(v, block->owner->op != OP_REVERSE, "it refers to a value of a 'reverse', not to a primal one");
    for (Block *block = value_block(value); block->owner; block = block_parent(block)) {
        if (is_branch(block->owner))
            continue;
        if (block_contains(block, v->inst->block))
            return;
        Block *around = v->inst->block;
        while (around->owner && around->owner->control->loop != block->owner)
            around = block_parent(around);
        require(v, around->owner != NULL, "it refers to a value in a loop that no enclosing 'reverse' retraces");
    }
}

static void verify_labels(const Verifier *v, Value *inst) {
    require(v, inst->operand_count && is_index(inst->operands[0]->type), "the selector is i32 or u32");
    uint64_t label_count = 0, default_count = 0;
    FOR_REGIONS (region, inst) {
        label_count += region->label_count;
        default_count += region->label_count == 0;
    }
    require(v, label_count == inst->operand_count - 1 && default_count == 1,
            "one region is the default, and the others have labels");
    struct {
        Value *key;
        bool value;
    } *seen = NULL;
    for (uint32_t i = 1; i < inst->operand_count; i++) {
        Value *label = inst->operands[i];
        require(v, is_constant(label) && hmgeti(seen, label) < 0, "its labels are different constants");
        require_type(v, label, inst->operands[0]->type);
        hmput(seen, label, true);
    }
    hmfree(seen);
}

static void verify_control(const Verifier *v, Value *inst) {
    Control *control = inst->control;
    bool carries = inst->op == OP_LOOP || inst->op == OP_REVERSE;
    FOR_EACH (result, control->results)
        require(v, is_storable(result->type) && inst->op != OP_BLOCK, "it cannot give such a result");
    FOR_REGIONS (region, inst)
        require(v, region->owner == inst && LEN(region->params) == (carries ? inst->operand_count : 0),
                "its region has the wrong number of parameters");
    if (inst->op == OP_IF)
        require_type(v, inst->operands[0], T_BOOL);
    if (inst->op == OP_SWITCH)
        verify_labels(v, inst);
    if (inst->op == OP_DISPATCH)
        require(v,
                type_is_union(inst->operands[0]->type) &&
                    control->region_count + 1 == LEN(inst->operands[0]->type->fields),
                "it takes a union, and has a region for each type in it");
    if (!carries)
        return;
    require(v, LEN(control->results) == inst->operand_count, "it needs a result for each operand");
    FOR_EACH (result, control->results) {
        require_type(v, inst->operands[result_index], result->type);
        require_type(v, loop_body(inst)->params[result_index], result->type);
    }
    if (inst->op == OP_LOOP)
        return;
    require(v, control->loop && control->loop->op == OP_LOOP, "it must name a 'loop'");
    verify_retraced(v, control->loop);
    require(v, !block_contains(loop_body(control->loop), inst->block), "it cannot be inside the loop that it retraces");
}

static void verify_shape(const Verifier *v, Value *inst) {
    Value **operands = inst->operands;
    Type *first = inst->operand_count ? operands[0]->type : T_VOID;
    switch (op_info[inst->op].shape) {
    case SHAPE_SAME:
    case SHAPE_COMPARE:
        for (uint32_t i = 1; i < inst->operand_count; i++)
            require_type(v, operands[i], first);
        if (!is_raw_pointer(first) || (inst->op != OP_EQ && inst->op != OP_NE))
            verify_elements(v, first);
        break;
    case SHAPE_CAST: verify_cast(v, inst->type, first); break;
    case SHAPE_ATOMIC:
        require(v,
                first->kind == TYPE_POINTER && is_writable(first) && first->space != SPACE_LOCAL &&
                    type_is_scalar(first->element),
                "it takes a pointer to a writable scalar that is not local");
        verify_elements(v, first->element);
        for (uint32_t i = 1; i < inst->operand_count; i++)
            require_type(v, operands[i], first->element);
        break;
    case SHAPE_TEXT:
        require(v, inst->text && !type_is_local_pointer(inst->type), "it needs text, and cannot give a local pointer");
        for (uint32_t i = 0; inst->op == OP_PRINT && i < inst->operand_count; i++)
            require(v, type_is_scalar(operands[i]->type), "it prints scalars");
        if (inst->op == OP_TEXTURE_FILTER)
            verify_texture_filter(v, inst);
        if (inst->op == OP_TEXTURE_ATOMIC)
            verify_texture_atomic(v, inst);
        break;
    case SHAPE_IDENTITY:
        require(v, inst->op == OP_SAVED || is_storable(first), "it does not apply to a local pointer");
        break;
    case SHAPE_CONTROL: verify_control(v, inst); break;
    case SHAPE_TERMINATOR: verify_terminator(v, inst); break;
    case SHAPE_OWN: verify_own_rule(v, inst); break;
    case SHAPE_LEAF: reject(v, "it is not an instruction");
    default: break;
    }
}

static void verify_inst(Verifier *v, Value *inst) {
    const OpInfo *info = &op_info[inst->op];
    v->inst = inst;
    if (info->operand_count != ANY_OPERAND_COUNT && inst->operand_count != (uint32_t)info->operand_count)
        reject(v, "it takes %d operands", info->operand_count);
    if (inst->op == OP_SAVED || inst->op == OP_REVERSE || inst->op == OP_GRADIENT)
        require(v, v->function->flags & (FUNCTION_UNPLANNED | FUNCTION_PLANNED),
                "the function must be marked unplanned or planned");
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *operand = inst->operands[i];
        require(v, operand && !operand->replacement, "an operand has been replaced or removed");
        require(v, operand->type->kind != TYPE_VOID, "an operand has no value");
        if (is_local_value(operand) && inst->op == OP_SAVED)
            verify_retraced(v, operand);
        else if (is_local_value(operand) && (!is_defined(v, operand) || v->visibility[operand->id] != VISIBLE))
            reject(v, "operand %u is not defined here", i + 1);
    }
    const char *fault = wide_fault(v->function, inst);
    require(v, !fault, fault);
    verify_shape(v, inst);
    Type *implied = implied_type(inst->op, inst->operand_count, inst->operands);
    if (implied)
        require_type(v, inst, implied);
}

static void set_visibility(Verifier *v, Value *value, Visibility visibility) {
    v->values[value->id] = value;
    v->visibility[value->id] = (uint8_t)visibility;
}

static void set_results_visibility(Verifier *v, Value *inst, Visibility visibility) {
    set_visibility(v, inst, visibility);
    if (is_control(inst))
        FOR_EACH (result, inst->control->results)
            set_visibility(v, result, visibility);
}

static void verify_block(Verifier *v, Block *block, uint32_t depth) {
    v->inst = block->owner;
    if (depth > MAX_REGION_DEPTH)
        reject(v, "regions nest deeper than the limit of %d", MAX_REGION_DEPTH);
    require(v, block->last && is_terminator(block->last), "a region does not end with a terminator");
    FOR_EACH (param, block->params) {
        require(v, param->block == block && param->index == param_index, "a parameter is out of place");
        set_visibility(v, param, VISIBLE);
    }
    FOR_INSTS (inst, block) {
        require(v, inst->block == block, "an instruction is out of place");
        verify_inst(v, inst);
        FOR_REGIONS (region, inst)
            verify_block(v, region, depth + 1);
        set_results_visibility(v, inst, VISIBLE);
    }
    FOR_EACH (param, block->params)
        set_visibility(v, param, OUT_OF_SCOPE);
    FOR_INSTS (inst, block)
        set_results_visibility(v, inst, OUT_OF_SCOPE);
}

static void verify_signature(Verifier *v, Function *function) {
    v->function = function;
    v->inst = NULL;
    Loc loc = function->loc.line ? function->loc : v->fallback;
    verify_attributes(function->attributes, OF_FUNCTION, function->name, loc);
    FOR_EACH (param, function_params(function)) {
        verify_attributes(function_param_attributes(function, param_index), OF_DATA, function->name, loc);
        require(v, !type_involves_wide(param->type), "it cannot take a wide vector");
        require(v, is_storable(carried_type(param)), "a parameter is data or a pointer to data");
        if (param->flags & VALUE_DIFF)
            type_allow_differential(carried_type(param));
        require(v, !(param->flags & VALUE_DIFF) || type_diff_kind(carried_type(param)),
                "a [diff] parameter needs a differentiable type");
        require(v, !(function->flags & FUNCTION_ENTRY) || !type_is_local_pointer(param->type),
                "an entry point takes no local pointers");
    }
    require(v, !type_involves_wide(function->result), "it cannot return a wide vector");
    require(v, !type_is_local_pointer(function->result), "it cannot return a local pointer");
    if (function->flags & FUNCTION_DIFF_RESULT)
        type_allow_differential(function->result);
    require(v, !(function->flags & FUNCTION_DIFF_RESULT) || type_diff_kind(function->result),
            "diff_result needs a differentiable type");
}

static bool same_signature(Function *a, Function *b) {
    bool same = a->result == b->result && LEN(function_params(a)) == LEN(function_params(b));
    for (uint32_t i = 0; same && i < LEN(function_params(a)); i++)
        same = function_params(a)[i]->type == function_params(b)[i]->type;
    return same;
}

static void verify_function(Verifier *v, Function *function) {
    v->function = function;
    v->inst = NULL;
    for (Mode mode = 0; mode < MODE_COUNT; mode++) {
        if (!function->rules[mode])
            continue;
        require_in_module(v, function->rules[mode]);
        require(v, has_derivative_signature(function->rules[mode], function, mode), "a rule has the wrong signature");
    }
    if (function->substitute) {
        require_in_module(v, function->substitute);
        require(v, same_signature(function, function->substitute), "its substitute has another signature");
    }
    if (is_request(function)) {
        require_in_module(v, function->primal);
        require(v, !function->body->first, "a request has no body");
        require(v, has_derivative_signature(function, function->primal, function->mode),
                "the request has the wrong signature");
        return;
    }
    v->value_count = function_number(function);
    v->values = NEW_SCRATCH(Value *, v->value_count);
    v->visibility = NEW_SCRATCH(uint8_t, v->value_count);
    verify_block(v, function->body, 0);
    scratch_free(v->values);
    scratch_free(v->visibility);
}

static void verify_differential_method(Verifier *v, Type *type, Function *method, uint32_t param_count) {
    if (!method)
        return;
    v->function = method;
    v->inst = NULL;
    require_in_module(v, method);
    bool fits = method->result == type->differential && LEN(function_params(method)) == param_count;
    FOR_EACH (param, function_params(method))
        fits &= param->type == type->differential;
    if (!fits)
        reject(v, "it must take %u of the differential of %s and return one", param_count, type_name(type));
}

void verify_as_read(Module *module, TextPosition *positions, Loc fallback) {
    Verifier verifier = {.positions = positions, .fallback = fallback, .module = module};
    module_number(module);
    FOR_EACH (global, module->globals) {
        Type *pointer = global->address->type;
        if (pointer->space < SPACE_PRIVATE || pointer->space > SPACE_UNIFORM || !is_storable(pointer->element) ||
            type_involves_wide(pointer))
            fail(global->loc.line ? global->loc : fallback, "global @%s must be private, shared or uniform data",
                 global->name);
        verify_attributes(global->attributes, OF_DATA, global->name, global->loc.line ? global->loc : fallback);
    }
    verify_attributes(module->attributes, OF_MODULE, "the module", fallback);
    FOR_EACH (function, module->functions)
        verify_signature(&verifier, function);
    FOR_EACH (function, module->functions)
        verify_function(&verifier, function);
    Type **structs = module_structs(module);
    verify_structs(structs, fallback);
    FOR_EACH (type, structs) {
        if (type_is_union(type) && (!LEN(type->fields) || type->fields[0].type != T_U32))
            fail(fallback, "the union %s must begin with a tag of type u32", type_name(type));
        verify_attributes(type->attributes, OF_STRUCT, type_name(type), fallback);
        FOR_EACH (field, type->fields)
            verify_attributes(field.attributes, OF_DATA, field.name, fallback);
        verify_differential_method(&verifier, type, type->zero, 0);
        verify_differential_method(&verifier, type, type->add, 2);
    }
    arrfree(structs);
    Function **order = module_call_order(module); // which refuses recursion
    arrfree(order);
}

void module_verify(Module *module) { verify_as_read(module, NULL, NO_LOC); }
