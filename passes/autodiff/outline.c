// Cuts a very deep nest of loops into functions. The sweep of each loop runs the loops in it again, so the code for a
// nest would grow with the square of its depth; of a call, it only copies the call.
#include "passes/autodiff/autodiff.h"

enum {
    MAX_NEST_DEPTH = 8,
    PIECE_DEPTH = 4, // what a deeper nest keeps
};

static uint32_t nest_depth(Block *region) {
    uint32_t depth = 0;
    FOR_INSTS (inst, region) {
        FOR_REGIONS (inner, inst) {
            uint32_t within = nest_depth(inner) + (inst->op == OP_LOOP);
            depth = MAX(depth, within);
        }
    }
    return depth;
}

typedef struct {
    const bool *active;
    Value *loop;
    Builder call, body; // before the loop, and in its function
    Cloner cloner;
    Value **arguments;
} Outliner;

static Value *add_parameter(Outliner *o, Value *argument, bool is_active) {
    Value *param = block_add_param(o->body.block, argument->type, argument->name);
    param->flags = is_active && type_diff_kind(carried_type(param)) ? VALUE_DIFF : 0;
    arrput(o->arguments, argument);
    return param;
}

static void pass_value(Outliner *o, Value *value) {
    value = value_resolve(value);
    if (!is_local_value(value) || value->id > o->loop->id || cloner_lookup(&o->cloner, value) != value)
        return;
    if (value->op != OP_ADDRESS)
        return cloner_map(&o->cloner, value, add_parameter(o, value, o->active[value->id]));
    // Only whole variables are passed, since pointer arguments must not alias.
    pass_value(o, value->operands[0]);
    pass_value(o, value->operands[1]);
    clone_inst(&o->cloner, &o->body, value);
}

static void pass_operands(Outliner *o, Value *inst) {
    for (uint32_t i = 0; i < inst->operand_count; i++)
        pass_value(o, inst->operands[i]);
}

static bool has_pointer_differential(Value *inst) {
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (type_diff_kind(carried_type(inst->operands[i])) == DIFF_POINTER)
            return true;
    return false;
}

// The derivative of a call runs the callee a second time.
static bool can_outline(Value *loop) {
    FOR_INSTS_DEEP (inst, loop_body(loop))
        if (has_pointer_differential(inst))
            return false;
    return !has_pointer_differential(loop) && !(effects_of(loop) & WORLD_EFFECTS);
}

static void outline_loop(Derivation *d, const bool *active, Value *loop) {
    Function *piece = module_add_function(d->function->module, format("%s.nest", d->primal->name), T_VOID);
    piece->flags = FUNCTION_FWD | FUNCTION_BWD | FUNCTION_NO_INLINE;
    piece->loc = d->primal->loc;
    Outliner o = {active, loop, builder_before(loop), builder_at_end(piece->body, loop->loc), cloner_new(), NULL};
    pass_operands(&o, loop);
    FOR_INSTS_DEEP (inst, loop_body(loop))
        pass_operands(&o, inst);
    Value *copy = clone_inst(&o.cloner, &o.body, loop);
    Builder after = builder_after(loop);
    FOR_EACH (result, loop->control->results) {
        Value *variable = build_var(&o.call, result->type, result->name);
        Value *output = add_parameter(&o, variable, active[result->id]), *loaded = build_load(&after, variable);
        output->flags |= VALUE_OUT;
        build_store(&o.body, output, copy->control->results[result_index]);
        variable->id = loaded->id = result->id; // for the loops around it and after it
        value_replace(result, loaded);
    }
    build_return(&o.body, NULL);
    build_call(&o.call, piece, o.arguments);
    inst_remove(loop);
    arrfree(o.arguments);
    FunctionFacts *facts = function_facts(d->autodiff, piece);
    facts->stays_a_call = true;
    facts->is_differentiated_again = function_facts(d->autodiff, d->function)->is_differentiated_again;
}

// Inner pieces first, so that each loop is copied once. `depth` counts the loops around the region in its piece.
static void outline_in_region(Derivation *d, const bool *active, Block *region, uint32_t depth) {
    FOR_INSTS (inst, region) {
        bool is_loop = inst->op == OP_LOOP;
        bool is_cut = is_loop && depth == PIECE_DEPTH && depth + 1 + nest_depth(loop_body(inst)) > MAX_NEST_DEPTH &&
                      can_outline(inst);
        FOR_REGIONS (inner, inst)
            outline_in_region(d, active, inner, is_cut ? 1 : MIN(depth + is_loop, PIECE_DEPTH));
        if (is_cut)
            outline_loop(d, active, inst);
    }
}

void outline_deep_loops(Derivation *d) {
    if (nest_depth(d->function->body) <= MAX_NEST_DEPTH)
        return;
    bool *active = find_active(d, 1 << DIFF_VALUE);
    outline_in_region(d, active, d->function->body, 0);
    scratch_free(active);
    function_resolve(d->function);
}
