// What the planner knows of the processor that a gradient is for. Costs are in units of one addition.
#ifndef SD_PASSES_AUTODIFF_PLAN_MACHINE_H
#define SD_PASSES_AUTODIFF_PLAN_MACHINE_H

#include "passes/autodiff/checkpoint.h"

// A level of memory, as far as one thread has a share in it.
typedef struct {
    uint32_t bytes;
    uint32_t word_cost; // of storing four bytes there and loading them again, amid other work
} TapeLevel;

enum { TAPE_LEVELS = 3, FAR_WORD_COST = 48 }; // the default policy's cost of storing, which the levels scale

struct Machine {
    TapeLevel levels[TAPE_LEVELS]; // the nearest first; the last holds any tape
    uint32_t streamed_word_cost;   // the arithmetic that hides the traffic of one word at the last level
    uint32_t registers;            // floats that a block of iterations may hold without spilling
    uint32_t block_size;           // instructions in a block, whose sweep must still fit the instruction cache
};

extern const Machine gpu_machine, cpu_machine;

#endif
