// A set for hash-consing, where the key is the object's own contents: strings, types, constants, terms.
#ifndef SD_IR_SUPPORT_INTERN_SET_H
#define SD_IR_SUPPORT_INTERN_SET_H

#include "ir/context.h"

typedef struct {
    uint64_t hash;
    void *object;
} InternEntry;

typedef struct {
    InternEntry *entries;
    uint32_t count, capacity;
} InternSet;

static inline uint64_t hash_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

void intern_set_grow(InternSet *set);

// Returns the slot of the object that matches `key`. If it holds NULL, the caller fills it before the next call.
static inline void **intern_set_slot(InternSet *set, uint64_t hash, const void *key,
                                     bool (*matches)(const void *object, const void *key)) {
    if (set->count * 2 >= set->capacity)
        intern_set_grow(set);
    for (uint64_t at = hash;; at++) {
        InternEntry *entry = &set->entries[at & (set->capacity - 1)];
        if (!entry->object) {
            entry->hash = hash;
            set->count++;
            return &entry->object;
        }
        if (entry->hash == hash && matches(entry->object, key))
            return &entry->object;
    }
}

#endif
