// Which rule each op has. The switch has no default, so a new op that it does not list fails the build.
#include "passes/autodiff/rules/rules.h"

static const Rule *rule_of_op(Op op) {
    switch (op) {
#define OP(...)
#define LANEWISE(id, ...) case OP_##id:
#include "ir/ops.def"
        return &lanewise_rule; // by its slope in partials.c
    case OP_CONVERT: return &convert_rule;

    case OP_SELECT: return &select_rule;
    case OP_CONSTRUCT: return &construct_rule;
    case OP_EXTRACT: return &extract_rule;
    case OP_INSERT: return &insert_rule;

    case OP_VAR: return &var_rule;
    case OP_ADDRESS: return &address_rule;
    case OP_OFFSET: return &offset_rule;
    case OP_LOAD: return &load_rule;
    case OP_STORE: return &store_rule;
    case OP_BARRIER:
    case OP_WAVE_BARRIER:
    case OP_FENCE: return &barrier_rule;

    case OP_WAVE_SUM: return &wave_sum_rule;
    case OP_WAVE_FIRST: return &wave_first_rule;
    case OP_WAVE_READ: return &wave_read_rule;
    case OP_WAVE_MIN:
    case OP_WAVE_MAX: return &wave_extreme_rule;
    case OP_WAVE_PRODUCT: return &wave_product_rule;

    // These have a derivative only where their memory has a shadow; see rule_of_access().
    case OP_ACCUMULATE:
    case OP_ATOMIC_LOAD:
    case OP_ATOMIC_EXCHANGE:
    case OP_ATOMIC_ADD:
    case OP_TEXTURE_LOAD:
    case OP_TEXTURE_STORE:
    // Each mode's own walk does these.
    case OP_CONSTANT:
    case OP_GLOBAL:
    case OP_PARAM:
    case OP_RESULT:
    case OP_CALL:
    case OP_IF:
    case OP_SWITCH:
    case OP_LOOP:
    case OP_YIELD:
    case OP_NEXT:
    case OP_RETURN:
    // These are gone before a function is differentiated, or come only after.
    case OP_DISPATCH:
    case OP_BLOCK:
    case OP_BREAK:
    case OP_REVERSE:
    case OP_SAVED:
    case OP_GRADIENT:
    case OP_GROUP_SPAN:
    case OP_VECTOR_WIDTH:
    case OP_SPLAT:
    case OP_STEPS:
    case OP_GET_LANE:
    case OP_ANY_LANE:
    case OP_MAX_LANE:
    case OP_GATHER:
    case OP_SCATTER:
    case OP_SCATTER_ADD:
    // These give no float that has a derivative.
    case OP_DETACH:
    case OP_DROP:
    case OP_BITCAST:
    case OP_ELEMENT:
    case OP_BYTE_ELEMENT:
    case OP_LENGTH:
    case OP_TEXTURE_SIZE:
    case OP_THREAD_ID:
    case OP_GROUP_ID:
    case OP_GROUP_SIZE:
    case OP_GROUP_COUNT:
    case OP_LANE_INDEX:
    case OP_LANE_COUNT:
    case OP_WAVE_AND:
    case OP_WAVE_OR:
    case OP_WAVE_XOR:
    case OP_WAVE_BALLOT:
    case OP_ATOMIC_AND:
    case OP_ATOMIC_OR:
    case OP_ATOMIC_XOR:
    case OP_PRINT:
    case OP_TRAP:
    case OP_UNSUPPORTED:
    case OP_TARGET_IS:
    // And these have none that sd knows.
    case OP_ATOMIC_COMPARE_EXCHANGE:
    case OP_ATOMIC_MIN:
    case OP_ATOMIC_MAX:
    case OP_TEXTURE_SAMPLE:
    case OP_TEXTURE_FILTER:
    case OP_TEXTURE_ATOMIC:
    case OP_RAY_QUERY:
    case OP_TARGET_CODE:
    case OP_COUNT: break;
    }
    return NULL;
}

static const Rule *rule_of_access(AccessKind kind) {
    switch (kind) {
    case ACCESS_READ: return &read_rule;
    case ACCESS_WRITE: return &write_rule;
    case ACCESS_SUM: return &sum_rule;
    }
    return NULL;
}

const Rule *rule_for(Derivation *d, Value *inst) {
    const ShadowedAccess *access = shadowed_access(d, inst);
    const Rule *rule = access ? rule_of_access(access->kind) : rule_of_op(inst->op);
    if (!rule)
        fail_no_derivative(inst);
    return rule;
}
