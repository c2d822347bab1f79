// What the planner knows of the processor that a gradient is for. Costs are in units of one addition.
#ifndef SD_PASSES_AUTODIFF_PLAN_MACHINE_H
#define SD_PASSES_AUTODIFF_PLAN_MACHINE_H

#include "passes/autodiff/checkpoint.h"

enum { FAR_WORD_COST = 48 }; // the default policy's cost of storing, which a machine's costs scale

struct Machine {
    uint32_t cached_bytes; // one thread's share of the caches
    // Of storing four bytes and loading them again amid other work, while a function's tapes fit that share and when
    // not.
    uint32_t cached_word_cost, far_word_cost;
    uint32_t streamed_word_cost; // the arithmetic that hides the traffic of one far word
    uint32_t index_word_cost;    // the least for a sum or a product of integers
    uint32_t registers;          // floats that a block of iterations may hold without spilling
    uint32_t block_size;         // instructions in a block, whose sweep must still fit the instruction cache
};

extern const Machine gpu_machine, cpu_machine;

#endif
