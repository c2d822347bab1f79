// How each value, and the execution of each region, varies over threads.
//
// A value is compared only among the threads that compute it, in the same iteration of the loops around it. Threads
// that read one address are taken to see one value, as they do unless they race. The analysis does not look into
// calls, and takes a function that is no entry point to be called by any threads with any arguments.
#ifndef SD_IR_ANALYSIS_UNIFORMITY_H
#define SD_IR_ANALYSIS_UNIFORMITY_H

#include "ir/ir.h"

// Each says less than the one before it.
typedef enum {
    SAME_IN_DISPATCH,
    SAME_IN_GROUP,
    SAME_IN_WAVE,
    STEPS_IN_WAVE, // a 32-bit integer: lane i has the value of lane 0 plus i times a stride
    VARIES,
} Spread;

typedef struct {
    Spread spread : 8;       // of a `var`: that of its contents, so that threads with the same ones could share it
    bool aligned : 1;        // lane 0 has a multiple of the wave size
    bool follows_thread : 1; // it is computed from the thread's position, and not only through memory or a loop
    bool visited : 1;
    int32_t stride; // 0 unless it steps; 1 if threads have consecutive values
} Variation;

typedef struct {
    // A wave is a run of this many threads of a group, or of any smaller power of two. With 0, nothing is assumed
    // about which threads share one.
    uint32_t wave_size;
    // Whether the threads of a wave will wait for one another at a loop that they start at different counts and end
    // at the same one, as in a reverse sweep. Its counter is then the same in all of them.
    bool shares_counters;
} WaveModel;

typedef struct {
    Variation *values;         // by id
    uint32_t *shared_counters; // by the id of a loop: the id of such a counter, or 0
    uint32_t id_count;
    uint32_t wave_size;
    Spread body; // of the function
} Uniformity;

// Takes core IR, and numbers the function. The answers hold for the values that were in it then.
Uniformity find_uniformity(Function *function, WaveModel model);
void free_uniformity(Uniformity *uniformity);

Variation variation_of(const Uniformity *uniformity, const Value *value);
static inline bool is_same_in(const Uniformity *uniformity, const Value *value, Spread threads) {
    return variation_of(uniformity, value).spread <= threads;
}
// The widest set of threads that all run a region equally often: SAME_IN_WAVE if whole waves do, and so on.
Spread region_spread(const Uniformity *uniformity, const Block *region);
// With WaveModel.shares_counters: the parameter of the loop that is such a counter, or NULL.
Value *shared_counter(const Uniformity *uniformity, const Value *loop);
// What a loop adds to a parameter in each iteration, if that is 1 or -1; else 0.
int unit_step(Value *param);

// A loop with the flag `threads` counts from 0, and its iterations are threads: they may run in any order or together.
// Gives how many there are, or NULL for any other loop, and for one that a pass has given another shape.
Value *thread_loop_count(Value *loop);

#endif
