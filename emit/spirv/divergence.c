// Which values may differ among the threads that compute them together.
#include "emit/spirv/writer.h"

// Each round carries the marks once more round the loops; after these, all that loops carry is marked.
enum { MOST_ROUNDS = 4 };

typedef struct {
    bool *varies;
    bool changed, gave_up;
} Analysis;

static void mark(Analysis *a, const Value *value, bool varies) {
    a->changed |= varies && !a->varies[value->id] && value->op == OP_PARAM;
    a->varies[value->id] |= varies;
}

static bool varies_by_itself(const Value *inst) {
    switch (inst->op) {
    case OP_THREAD_ID:
    case OP_LANE_INDEX:
    case OP_CALL: return true;
    case OP_LOAD: return inst->operands[0]->type->space != SPACE_UNIFORM;
    default: return op_info[inst->op].effects != 0;
    }
}

static void visit(Analysis *a, Block *block) {
    const bool *varies = a->varies; // false for id 0, that of constants and globals
    FOR_INSTS (inst, block) {
        if (!is_control(inst)) {
            bool any = varies_by_itself(inst);
            for (uint32_t i = 0; i < inst->operand_count; i++)
                any |= varies[inst->operands[i]->id];
            mark(a, inst, any);
            continue;
        }
        Value **params = inst->control->regions[0]->params;
        FOR_EACH (param, params)
            a->varies[param->id] |= a->gave_up || varies[inst->operands[param_index]->id];
        FOR_REGIONS (region, inst) {
            visit(a, region);
            Value *condition = inst->op == OP_IF ? inst->operands[0] : region->last->operands[0];
            FOR_EACH (result, inst->control->results) {
                bool yielded = varies[(*region_yield(region, result_index))->id];
                mark(a, result, yielded || varies[condition->id]);
                if (params)
                    mark(a, params[result_index], yielded);
            }
        }
    }
}

bool *spv_find_varying_values(Function *function, uint32_t id_count) {
    Analysis analysis = {NEW_SCRATCH(bool, id_count), true, false};
    FOR_EACH (param, function_params(function))
        analysis.varies[param->id] = true;
    for (int round = 0; analysis.changed; round++) {
        analysis.changed = false;
        analysis.gave_up = round >= MOST_ROUNDS;
        visit(&analysis, function->body);
    }
    return analysis.varies;
}
