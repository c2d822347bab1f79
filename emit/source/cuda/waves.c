// Wave operations in CUDA, which asks each to name the lanes that take part.
#include "emit/source/source.h"

// clang-format off
const Snippet cuda_wave_snippets[] = {
    {"sd_lane",
     "static __device__ inline uint sd_lane() {\n"
     "    uint lane;\n"
     "    asm(\"mov.u32 %0, %%laneid;\" : \"=r\"(lane));\n"
     "    return lane;\n}\n"},
    {"sd_shuffle",
     "template <typename T> static __device__ inline T sd_shuffle(uint mask, T value, uint lane) {\n"
     "    uint words[(sizeof(T) + 3) / 4] = {};\n"
     "    memcpy(words, &value, sizeof value);\n"
     "    for (uint& word : words)\n"
     "        word = __shfl_sync(mask, word, lane);\n"
     "    memcpy(&value, words, sizeof value);\n"
     "    return value;\n}\n"},
    {0},
};

// Lanes that are not all active pair up by their rank among those that are, and the lowest ends with the total.
#define WAVE_REDUCE(op)                                                                     \
    "uint mask = __activemask(), lane = ${sd_lane}();\n"                                    \
    "if (mask == 0xffffffffu) {\n"                                                          \
    "    for (uint step = 16; step; step /= 2) {\n"                                         \
    "        $T other = ${sd_shuffle}(0xffffffffu, a, lane ^ step);\n"                      \
    "        a = $(" op " a other);\n"                                                      \
    "    }\n"                                                                               \
    "    return a;\n"                                                                       \
    "}\n"                                                                                   \
    "uint rank = __popc(mask & ((1u << lane) - 1)), above = mask & (~1u << lane);\n"        \
    "#pragma unroll 1\n"                                                                    \
    "for (uint step = 1; step < __popc(mask); step *= 2) {\n"                               \
    "    $T other = sd_shuffle(mask, a, __ffs(above) - 1);\n"                               \
    "    if (above)\n"                                                                      \
    "        a = $(" op " a other);\n"                                                      \
    "    above &= __ballot_sync(mask, !(rank & step));\n"                                   \
    "}\n"                                                                                   \
    "return sd_shuffle(mask, a, __ffs(mask) - 1);"
#define WAVE_SCAN(op)                                                                       \
    "uint mask = __activemask();\n"                                                         \
    "$T total = $I;\n"                                                                      \
    "for (uint rest = mask; rest; rest &= rest - 1) {\n"                                    \
    "    uint lane = __ffs(rest) - 1;\n"                                                    \
    "    $T other = ${sd_shuffle}(mask, a, lane);\n"                                        \
    "    if (lane < ${sd_lane}())\n"                                                        \
    "        total = $(" op " total other);\n"                                              \
    "}\n"                                                                                   \
    "return total;"
#define WAVE(wave_op, op) \
    {wave_op, SCALARS | BODY, WAVE_REDUCE(op)}, {wave_op, SCALARS | BODY | PREFIX, WAVE_SCAN(op)}

const Rule cuda_wave_rules[] = {
    {OP_LANE_INDEX,  ALL, "${sd_lane}()"},
    {OP_LANE_COUNT,  ALL, "32u"},
    WAVE(OP_WAVE_SUM, "add"), WAVE(OP_WAVE_PRODUCT, "mul"), WAVE(OP_WAVE_MIN, "min"), WAVE(OP_WAVE_MAX, "max"),
    WAVE(OP_WAVE_AND, "and"), WAVE(OP_WAVE_OR, "or"),       WAVE(OP_WAVE_XOR, "xor"),
    {OP_WAVE_FIRST,  ALL | VECTORS | BODY, "uint mask = __activemask();\nreturn ${sd_shuffle}(mask, $0, __ffs(mask) - 1);"},
    {OP_WAVE_READ,   ALL | VECTORS,        "${sd_shuffle}(__activemask(), $0, $1)"},
    {0},
};
// clang-format on

// The active lanes. They change only at a branch, a loop or a call, and nvcc tests each new mask for lanes that have
// parted; so the wave ops of straight-line code share one.
static const char *active_lanes(Emitter *e, Value *inst) {
    Value *earlier = inst->previous;
    while (earlier && earlier != e->last_wave_op && !is_control(earlier) && earlier->op != OP_CALL &&
           earlier->op != OP_TARGET_CODE && earlier->op != OP_BARRIER)
        earlier = earlier->previous;
    if (!earlier || earlier != e->last_wave_op) {
        e->active_lanes = claim_local_name(e, "lanes");
        write_line(e, JOIN("uint ", e->active_lanes, " = __activemask();"));
    }
    e->last_wave_op = inst;
    return e->active_lanes;
}

const char *cuda_wave_text(Emitter *e, Value *inst, const char *const *operands) {
    if (inst->op == OP_WAVE_BALLOT)
        return FILL(e, "uint4{__ballot_sync($0, $1), 0, 0, 0}", active_lanes(e, inst), operands[0]);
    if ((inst->op == OP_WAVE_OR || inst->op == OP_WAVE_AND) && inst->type == T_BOOL && !(inst->flags & VALUE_PREFIX)) {
        const char *vote = inst->op == OP_WAVE_OR ? "__any_sync" : "__all_sync";
        return FILL(e, "(bool)$0($1, $2)", vote, active_lanes(e, inst), operands[0]);
    }
    if (inst->op != OP_WAVE_READ || !(1U << inst->type->kind & (INT32S | REALS)))
        return NULL;
    const char *lanes = inst->flags & VALUE_WHOLE_WAVE ? "0xffffffffu" : active_lanes(e, inst);
    return FILL(e, "__shfl_sync($0, $1, $2)", lanes, operands[0], operands[1]);
}
