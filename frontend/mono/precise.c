// `precise` holds for everything in a function that the marked value is computed from. Writing a function flags only
// what the source marks; this file follows the flags back. A flagged call stands for all that its callee does.
#include "frontend/mono/mono.h"

void mark_precise(Mono *m, Value *value) {
    m->has_precise_values = true;
    if (value && is_local_value(value))
        value->flags |= VALUE_PRECISE;
}

Value *emit_precise_if(Mono *m, bool is_precise, Expr *expr) {
    if (!is_precise)
        return emit(m, expr);
    uint32_t outer = m->f.b.flags;
    m->f.b.flags |= VALUE_PRECISE; // so that the builder does not fold `x + 0`
    Value *value = emit(m, expr);
    m->f.b.flags = outer;
    mark_precise(m, value);
    return value;
}

typedef struct {
    bool changed;
    struct {
        Value *key;
    } * globals; // that a precise value is loaded from
} Spreader;

static bool is_reached(Spreader *s, Value *value) {
    return value->op == OP_GLOBAL ? hmgeti(s->globals, value) >= 0 : (value->flags & VALUE_PRECISE) != 0;
}

static void reach(Spreader *s, Value *value) {
    if (is_constant(value) || is_reached(s, value))
        return;
    s->changed = true;
    if (value->op == OP_GLOBAL)
        hmputs(s->globals, (__typeof__(*s->globals)){value});
    else
        value->flags |= VALUE_PRECISE;
}

static bool writes_reached_memory(Spreader *s, Value *inst) {
    if (inst->op != OP_STORE && inst->op != OP_CALL)
        return false;
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (inst->operands[i]->type->kind == TYPE_POINTER && is_reached(s, pointer_root(inst->operands[i])))
            return true;
    return false;
}

static void spread_in_region(Spreader *s, Block *region) {
    FOR_INSTS_REVERSED (inst, region) {
        FOR_REGIONS (inner, inst) {
            FOR_EACH (result, inst->control->results)
                if (is_reached(s, result) && inner->last->op == OP_YIELD)
                    reach(s, *region_yield(inner, result_index));
            spread_in_region(s, inner);
        }
        if (writes_reached_memory(s, inst))
            reach(s, inst);
        if (!is_reached(s, inst))
            continue;
        for (uint32_t i = 0; i < inst->operand_count; i++)
            reach(s, inst->operands[i]);
    }
}

static void clear_flags(Value **values) {
    FOR_EACH (value, values)
        value->flags &= ~(uint32_t)VALUE_PRECISE;
}

static void clear_idle_flags(Function *function) {
    clear_flags(function_params(function));
    FOR_INSTS_DEEP (inst, function->body) {
        if (!is_precise(inst) && inst->op != OP_CALL)
            inst->flags &= ~(uint32_t)VALUE_PRECISE;
        if (is_control(inst))
            clear_flags(inst->control->results);
    }
}

void spread_precise_flags(Module *module) {
    FOR_EACH (function, module->functions) {
        Spreader spreader = {.changed = true};
        while (spreader.changed) {
            spreader.changed = false;
            spread_in_region(&spreader, function->body);
        }
        hmfree(spreader.globals);
        clear_idle_flags(function);
    }
}
