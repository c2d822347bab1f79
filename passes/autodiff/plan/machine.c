#include "passes/autodiff/plan/machine.h"

// An H100 keeps up to 2,048 threads on each of 132 processors. They share 256 KiB of first-level cache on each, and
// 50 MB of second-level cache in all. In the time that DRAM stores and loads a word, a thread could do 88 operations;
// it takes half as many again to hide that well. Of its 255 registers, the sweep itself needs some.
const Machine gpu_machine = {
    .cached_bytes = 192,
    .cached_word_cost = 8,
    .far_word_cost = FAR_WORD_COST,
    .streamed_word_cost = 128,
    .registers = 200,
    .block_size = 1200,
};

// Sixteen threads, in the lanes of one vector, share a second-level cache of 256 KiB or more. An index from a tape
// no longer shows that it steps with the lane, so its accesses go lane by lane.
const Machine cpu_machine = {
    .cached_bytes = 16384,
    .cached_word_cost = 6,
    .far_word_cost = 24,
    .index_word_cost = 24,
    .streamed_word_cost = 24,
    .registers = 200,
    .block_size = 1200,
};
