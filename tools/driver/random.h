// Seeded random numbers (SplitMix64): the same on every machine.
#ifndef SD_TOOLS_DRIVER_RANDOM_H
#define SD_TOOLS_DRIVER_RANDOM_H

#include <stdint.h>

typedef struct {
    uint64_t state;
} Random;

static inline uint64_t random_bits(Random *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15ULL;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
    return bits ^ bits >> 31;
}
static inline uint32_t random_below(Random *random, uint32_t limit) { return random_bits(random) % limit; }
static inline double random_between(Random *random, double low, double high) {
    return low + (high - low) * (double)(random_bits(random) >> 11) * 0x1p-53;
}

#endif
