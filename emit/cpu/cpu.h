// How the C target runs thread groups.
//
// A kernel is flattened to one function of scalars (flatten.c), which becomes a function for a whole group, with a
// loop over the threads between each barrier or wave operation and the next (lockstep.c). That is ordinary IR, which
// the source emitter can print. simd/ prints it again with those loops spread over vector lanes, keeping scalar what
// variation.c finds to be the same in all of them.
#ifndef SD_EMIT_CPU_CPU_H
#define SD_EMIT_CPU_CPU_H

#include "emit/source/source.h"
#include "ir/builder.h"

// As emit_source(), for a module that is legal for C.
void emit_c(Text *out, Module *module, const EmitOptions *options);

enum {
    WAVE_SIZE = 32,
    MAX_LANES = 16, // the vector width is a power of two that the C compiler picks, up to this
};

// The `u32` parameters of a flat kernel. A pointer to each of the kernel's own parameters follows them.
typedef enum {
    FLAT_THREAD, // the thread's number in its group; in a group function, how many threads to run
    FLAT_GROUP_ID,
    FLAT_GROUP_COUNT = FLAT_GROUP_ID + 3,
    FLAT_PARAM_COUNT = FLAT_GROUP_COUNT + 3,
} FlatParam;

typedef struct {
    Function *kernel;
    uint32_t size[3], threads; // of a group
    bool cooperates;           // has barriers or wave operations
    // Nothing ties a thread to its group, so thread numbers may run on into the following groups along x.
    bool spans_groups;
    Function *function; // the flat kernel, and later the group function
    // Those loops of the group function whose iterations are independent threads. Each body starts with its counting.
    Value **thread_loops;
} GroupCode;

// Sets `code->function` to the kernel with no calls and no aggregate values; each variable is an array of one kind of
// leaf, which is reached by a single `address`. Returns false if that takes more than `budget` instructions.
bool flatten_kernel(GroupCode *code, uint32_t budget);
// Replaces the flat kernel by the group function.
void run_in_lockstep(GroupCode *code);
// A scratch table by id: how often each value is an operand. The function has been numbered.
uint32_t *count_uses(Function *function, uint32_t id_count);
void drop_unused_values(Function *function);

// In a flat kernel: `lane_index`, and one axis of `thread_id`, `group_id`, `group_size` or `group_count`.
Value *build_lane_index(const GroupCode *code, Builder *b);
Value *build_id_along(const GroupCode *code, Builder *b, Op op, uint32_t axis);

// ---- How values differ among threads that run together ----

typedef struct {
    bool known;
    bool varying;   // of a variable: each thread needs its own
    int32_t stride; // if not varying: lane i has the value of lane 0 plus i times this
    bool aligned;   // lane 0 has a multiple of the lane count
} LaneVariation;

typedef struct {
    LaneVariation *values; // by id
    // By id, for a loop: 1 + the index of its counter if threads start that at different values and all stop at the
    // same one; else 0. Each thread then waits until a common counter reaches its start.
    uint32_t *staggered;
} Variations;

// With no `thread_loops`, compares all threads of a flat kernel; with them, the lanes of a group function. A value is
// compared only among the threads that compute it. Renumbers the function.
Variations find_variations(Function *function, Value **thread_loops);
LaneVariation lane_variation(const Variations *variations, Value *value);
static inline bool is_uniform(const Variations *variations, Value *value) {
    LaneVariation variation = lane_variation(variations, value);
    return !variation.varying && !variation.stride;
}
static inline bool is_pointer_step(const Value *value) {
    return value->op == OP_ADDRESS || value->op == OP_OFFSET || value->op == OP_ELEMENT || value->op == OP_BYTE_ELEMENT;
}
// What a counted loop adds to parameter `index`, if that is 1 or -1; else 0.
int counter_step(Value *loop, uint32_t index);

// ---- Vector code ----

// Whether write_vector_function() can express the group function.
bool can_vectorize(const GroupCode *code, const Variations *variations);
// Writes `static void name(SdContext *context, the group function's parameters)`, which needs lanes.inc before it.
void write_vector_function(Emitter *e, const GroupCode *code, const Variations *variations, const char *name);

#endif
