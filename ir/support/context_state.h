// What a context holds. Private to context.c, strings.c and diagnostics.c.
#ifndef SD_IR_SUPPORT_CONTEXT_STATE_H
#define SD_IR_SUPPORT_CONTEXT_STATE_H

#include "ir/support/intern_set.h"
#include <setjmp.h>

typedef struct {
    const char *path, *text;
    size_t size;
    size_t *line_starts; // found for the first message that quotes it
} SourceFile;

typedef struct Cleanup {
    struct Cleanup *next;
    void (*release)(void *resource);
    void *resource;
} Cleanup;

struct Context {
    struct Chunk *chunks;
    char *free_space;
    size_t free_size, total_size;
    union ScratchHeader *free_scratch[64]; // by size class
    Cleanup *cleanups;
    jmp_buf *on_failure;
    void *slots[SLOT_COUNT];
    uint32_t stamp;
    InternSet strings;
    SourceFile *files;
    struct {
        const char *key;
        uint16_t value;
    } * file_numbers;
    Text diagnostics;
    uint32_t errors;
    bool out_of_memory;
};

// Leaves the innermost context_run().
_Noreturn void context_unwind(void);

#endif
