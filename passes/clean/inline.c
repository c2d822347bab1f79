// Replaces calls by copies of their callees.
#include "ir/derivative.h"
#include "passes/rewrite.h"

enum {
    // Sizes count instructions, with those of the calls that will be inlined.
    SMALL_SIZE = 48,
    MAX_COPIED_SIZE = 4000,       // for all copies of a function whose variables could then be promoted
    MAX_REQUESTED_SIZE = 1 << 18, // for all copies of a function that asks to be inlined
    PREFERENCES = VALUE_PREFER_RECOMPUTE | VALUE_PREFER_STORE,
    ORIGINS = VALUE_TANGENT | VALUE_ADJOINT | VALUE_TAPE,
};

// ---- Inlining one call ----

// How a call keeps derivatives out of its callee: a flag for the calls in the copy, or 0 if it does not.
static uint32_t cut_of(const Function *caller, const Value *call) {
    if (call->flags & VALUE_NO_DIFF)
        return VALUE_NO_DIFF;
    return may_be_differentiated(caller) && !call_is_differentiable(call) ? VALUE_PLAIN : 0;
}

static Value *cut_value(Builder *b, uint32_t cut, Value *value) {
    return cut ? build1(b, cut == VALUE_NO_DIFF ? OP_DETACH : OP_DROP, value) : value;
}

// What a plain function leaves alone in a variable keeps its derivative.
static Value *cut_argument(Builder *b, uint32_t cut, Function *callee, Value *param, Value *argument) {
    if (!is_local_pointer(argument))
        return cut_value(b, cut, argument);
    if (cut != VALUE_NO_DIFF || param->flags & VALUE_OUT)
        return argument;
    Value *contents = build1(b, OP_DETACH, build_load(b, argument));
    if (contents->op != OP_DETACH)
        return argument;
    // A variable that the callee only reads keeps its derivative.
    if (!(function_effects(callee) & EFFECT_WRITES_LOCAL))
        argument = build_var(b, contents->type, NULL);
    build_store(b, argument, contents);
    return argument;
}

static uint32_t preference_of(const Value *call) {
    if (call->callee->flags & FUNCTION_PREFER_RECOMPUTE)
        return VALUE_PREFER_RECOMPUTE;
    return call->callee->flags & FUNCTION_PREFER_STORE ? VALUE_PREFER_STORE : call->flags & PREFERENCES;
}

static void mark_copies(Value *first, Value *call, uint32_t cut) {
    uint32_t preference = preference_of(call);
    cut |= call->flags & VALUE_PLAIN; // also where nothing is differentiated any more: it keeps substitutes out
    if (!preference && !cut)
        return;
    for (Value *inst = first; inst != call; inst = inst_next_deep(inst, call->block)) {
        if (!(inst->flags & PREFERENCES) && !is_terminator(inst))
            inst->flags |= preference;
        if (inst->op == OP_CALL)
            inst->flags |= cut;
    }
}

// The callee may have read derivatives from memory.
static void detach_outputs(Builder *b, Value *call) {
    if (!(function_effects(call->callee) & (EFFECT_READS_CONSTANT | EFFECT_READS_OUTSIDE)) ||
        !(function_effects(call->callee) & EFFECT_WRITES_LOCAL))
        return;
    for (uint32_t i = 0; i < call->operand_count; i++)
        if (is_local_pointer(call->operands[i]))
            build_store(b, call->operands[i], build1(b, OP_DETACH, build_load(b, call->operands[i])));
}

// Returns the first instruction that stands where the call stood.
static Value *inline_call(Function *caller, Value *call) {
    Function *callee = call->callee;
    Block *block = call->block;
    Value *previous = call->previous;
    Builder b = {block, call, call->loc, call->flags & (ORIGINS | VALUE_PRECISE)};
    uint32_t cut = cut_of(caller, call);
    Cloner cloner = cloner_new();
    FOR_EACH (param, function_params(callee)) {
        Value *argument = call->operands[param->index];
        cloner_map(&cloner, param, cut_argument(&b, cut, callee, param, argument));
    }
    clone_contents(&cloner, &b, callee->body);
    mark_copies(instruction_after(block, previous), call, cut);
    if (cut == VALUE_NO_DIFF)
        detach_outputs(&b, call);
    Value *final = callee->body->last;
    if (final->operand_count) {
        Value *result = cut_value(&b, cut, cloner_lookup(&cloner, final->operands[0]));
        if (is_local_value(result) && !result->name && result->op != OP_PARAM)
            result->name = call->name;
        value_replace(call, result);
    } else {
        inst_remove(call);
    }
    return instruction_after(block, previous);
}

typedef struct {
    Function *caller;
    bool (*wanted)(Value *call, void *data);
    void *data;
} Inliner;

static void inline_in_region(const Inliner *inliner, Block *region, uint32_t depth) {
    for (Value *inst = region->first; inst && prefetch_ahead(inst, 1);) {
        resolve_operands(inst);
        if (inst->op == OP_CALL && is_transformable(inst->callee) && depth < MAX_REGION_DEPTH / 2 &&
            inliner->wanted(inst, inliner->data)) {
            inst = inline_call(inliner->caller, inst);
            continue;
        }
        FOR_REGIONS (inner, inst)
            inline_in_region(inliner, inner, depth + 1);
        inst = inst->next;
    }
}

void inline_calls(Function *function, bool (*wanted)(Value *call, void *data), void *data) {
    inline_in_region(&(Inliner){function, wanted, data}, function->body, 0);
}

// ---- Choosing the calls ----

typedef struct {
    uint64_t size;
    Value **calls;
    uint32_t use_count;
    bool chosen;
    bool remains; // after inlining
} Candidate;

static bool passes_memory(const Function *function) {
    FOR_EACH (param, function_params(function))
        if (is_local_pointer(param) || type_contains(param->type, TYPE_ARRAY))
            return true;
    return type_contains(function->result, TYPE_ARRAY);
}

static bool is_worth_inlining(Function *function, const Candidate *candidate) {
    if (!is_transformable(function) || function->flags & (FUNCTION_NO_INLINE | FUNCTION_NO_DERIVATIVE))
        return false;
    // A call to a CUDA kernel launches it.
    if (has_attribute(function->attributes, ATTR_CUDA_KERNEL))
        return false;
    uint64_t copied = candidate->size * candidate->use_count;
    bool is_core = !function->loc.line;
    if (candidate->use_count == 1 || candidate->size <= SMALL_SIZE || is_core)
        return true;
    if (function->flags & FUNCTION_INLINE)
        return copied <= MAX_REQUESTED_SIZE;
    return copied <= MAX_COPIED_SIZE && passes_memory(function);
}

static bool is_chosen(Value *call, const Candidate *candidates) {
    return candidates[call->callee->id].chosen && !(effects_of(call) & EFFECT_CUSTOM_RULE);
}

static bool is_wanted(Value *call, void *data) {
    Candidate *candidates = data;
    uint32_t depth = 0;
    for (Block *block = call->block; block->owner; block = block_parent(block))
        depth++;
    bool wanted = is_chosen(call, candidates) && (depth < 2 * COMFORTABLE_DEPTH || !call->callee->loc.line);
    wanted = wanted && may_rewrite(call, "inline");
    candidates[call->callee->id].remains |= !wanted;
    return wanted;
}

// Chooses from the leaves up, but copies from the roots down, so that a long chain of calls is copied only once.
void inline_worthwhile_calls(Module *module) {
    module_remove_unused(module);
    module_forget_effects(module);
    Function **order = module_call_order(module);
    Candidate *candidates = NEW_SCRATCH(Candidate, LEN(module->functions));
    FOR_EACH (function, order) {
        bool is_kept = function->flags & (FUNCTION_ENTRY | FUNCTION_EXPORT);
        candidates[function->id].use_count += is_kept;
        candidates[function->id].remains = is_kept;
        FOR_INSTS_DEEP (inst, function->body) {
            candidates[function->id].size++;
            if (inst->op != OP_CALL)
                continue;
            candidates[inst->callee->id].use_count++;
            arrput(candidates[function->id].calls, inst);
        }
    }
    FOR_EACH (function, order) {
        Candidate *candidate = &candidates[function->id];
        FOR_EACH (call, candidate->calls)
            if (is_chosen(call, candidates))
                candidate->size += candidates[call->callee->id].size - 1;
        candidate->chosen = is_worth_inlining(function, candidate) &&
                            (candidate->use_count == 1 || candidate->size <= MAX_REQUESTED_SIZE);
    }
    for (uint32_t i = LEN(order); i-- > 0;) {
        Candidate *candidate = &candidates[order[i]->id];
        if ((candidate->remains || !candidate->use_count) && candidate->calls && is_transformable(order[i]))
            inline_calls(order[i], is_wanted, candidates);
        arrfree(candidate->calls);
    }
    scratch_free(candidates);
    module_remove_unused(module);
}

void pass_inline(Module *module) {
    inline_worthwhile_calls(module);
    transform_functions(module, promote_and_sweep);
}
