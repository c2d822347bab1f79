// The context's life and its memory.
#include "ir/support/context_state.h"
#include <stdlib.h>
#include <sys/mman.h>

// Under AddressSanitizer each allocation is a chunk of its own, and unused scratch memory is poisoned.
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
enum { SANITIZED = true };
#else
#define ASAN_POISON_MEMORY_REGION(memory, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, size) ((void)0)
enum { SANITIZED = false };
#endif

enum { HUGE_PAGE_SIZE = 2 << 20, SECOND_CHUNK_SIZE = 2 * HUGE_PAGE_SIZE }; // so that it surely holds a whole one
enum { FIRST_CHUNK_SIZE = 256 << 10, LARGEST_CHUNK_SIZE = 16 << 20, ALIGNMENT = 8 };
enum { SCRATCH_STEP = 16, FINE_SCRATCH_SIZE = 256 };
static const size_t MEMORY_LIMIT = (size_t)1900 << 20;

typedef struct Chunk {
    struct Chunk *next;
} Chunk;

typedef union ScratchHeader {
    union ScratchHeader *next_free;
    size_t size_class; // while in use
} ScratchHeader;

// Set only during context_run(), so that no state outlives a call into the library.
static _Thread_local Context *current;

Context *context_create(void) { return calloc(1, sizeof(Context)); }

void context_destroy(Context *context) {
    if (!context)
        return;
    for (Cleanup *cleanup = context->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->release(cleanup->resource);
    for (Chunk *chunk = context->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    free(context);
}

bool context_run(Context *context, void (*body)(void *data), void *data) {
    Context *outer = current;
    jmp_buf *outer_handler = context->on_failure;
    uint32_t errors_before = context->errors;
    jmp_buf handler;
    current = context;
    context->on_failure = &handler;
    if (!setjmp(handler))
        body(data);
    context->on_failure = outer_handler;
    current = outer;
    return context->errors == errors_before;
}

void context_unwind(void) { longjmp(*current->on_failure, 1); }
Context *context_current(void) { return current; }
void **context_slot(ContextSlot slot) { return &current->slots[slot]; }
uint32_t context_next_stamp(void) { return ++current->stamp; }

void context_defer(void (*release)(void *resource), void *resource) {
    Cleanup *cleanup = NEW(Cleanup);
    *cleanup = (Cleanup){current->cleanups, release, resource};
    current->cleanups = cleanup;
}

static size_t bytes_before_huge_page(const char *memory) { return -(uintptr_t)memory % HUGE_PAGE_SIZE; }

// A small compile spends a quarter of its time in page faults, and a large one in address translation. Huge pages spare
// both.
static void prefer_huge_pages(char *memory, size_t size) {
    size_t skipped = bytes_before_huge_page(memory);
    if (size >= skipped + HUGE_PAGE_SIZE)
        madvise(memory + skipped, (size - skipped) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE, MADV_HUGEPAGE);
}

static char *add_chunk(size_t size) {
    Context *context = current;
    Chunk *chunk = size <= MEMORY_LIMIT - context->total_size ? calloc(1, sizeof(Chunk) + size) : NULL;
    if (!chunk) {
        context->out_of_memory = true; // reporting it the usual way would need memory
        context->errors++;
        context_unwind();
    }
    prefer_huge_pages((char *)chunk, size);
    context->total_size += size;
    chunk->next = context->chunks;
    context->chunks = chunk;
    return (char *)(chunk + 1);
}

void *allocate(size_t size) {
    Context *context = current;
    size = (MIN(MAX(size, 1), MEMORY_LIMIT + 1) + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (size > context->free_size) {
        size_t chunk_size = MIN(MAX(context->total_size, SECOND_CHUNK_SIZE), LARGEST_CHUNK_SIZE);
        if (!context->free_space)
            chunk_size = FIRST_CHUNK_SIZE;
        if (SANITIZED || size > chunk_size / 4)
            return add_chunk(size);
        char *chunk = add_chunk(chunk_size);
        size_t skipped = chunk_size == SECOND_CHUNK_SIZE ? bytes_before_huge_page(chunk) : 0;
        context->free_space = chunk + skipped;
        context->free_size = chunk_size - skipped;
    }
    void *memory = context->free_space;
    context->free_space += size;
    context->free_size -= size;
    return memory;
}

// Sizes, with the header, are multiples of SCRATCH_STEP up to FINE_SCRATCH_SIZE and powers of two after that.
static size_t scratch_class(size_t total) {
    return total <= FINE_SCRATCH_SIZE ? (total + SCRATCH_STEP - 1) / SCRATCH_STEP
                                      : FINE_SCRATCH_SIZE / SCRATCH_STEP + 64 - (size_t)__builtin_clzll(total - 1);
}

static size_t class_size(size_t size_class) {
    enum { FINE_CLASSES = FINE_SCRATCH_SIZE / SCRATCH_STEP };
    return size_class <= FINE_CLASSES ? size_class * SCRATCH_STEP : (size_t)1 << (size_class - FINE_CLASSES);
}

static size_t scratch_room(const void *memory) {
    return class_size(((const ScratchHeader *)memory - 1)->size_class) - sizeof(ScratchHeader);
}

static void *scratch_take(size_t size, bool zeroed) {
    size_t size_class = scratch_class(MIN(size, MEMORY_LIMIT) + sizeof(ScratchHeader));
    ScratchHeader *header = current->free_scratch[size_class];
    if (!header) {
        header = allocate(class_size(size_class));
        header->size_class = size_class;
        ASAN_POISON_MEMORY_REGION((char *)(header + 1) + size, scratch_room(header + 1) - size);
        return header + 1;
    }
    current->free_scratch[size_class] = header->next_free;
    header->size_class = size_class;
    ASAN_UNPOISON_MEMORY_REGION(header + 1, size);
    return zeroed ? memset(header + 1, 0, size) : header + 1;
}

void *scratch_zeroed(size_t size) { return scratch_take(size, true); }

void scratch_free(void *memory) {
    if (!memory)
        return;
    ScratchHeader *header = (ScratchHeader *)memory - 1;
    ASAN_POISON_MEMORY_REGION(memory, scratch_room(memory));
    ScratchHeader **list = &current->free_scratch[header->size_class];
    header->next_free = *list;
    *list = header;
}

void *scratch_resize(void *memory, size_t size) {
    if (!memory)
        return scratch_take(size, false);
    size_t room = scratch_room(memory);
    ASAN_UNPOISON_MEMORY_REGION(memory, MIN(size, room));
    if (size <= room)
        return memory;
    void *larger = memcpy(scratch_take(size, false), memory, room);
    scratch_free(memory);
    return larger;
}

void intern_set_grow(InternSet *set) {
    InternSet old = *set;
    set->capacity = MAX(old.capacity * 4, 256);
    set->entries = NEW_ARRAY(InternEntry, set->capacity);
    for (uint32_t i = 0; i < old.capacity; i++) {
        if (!old.entries[i].object)
            continue;
        uint64_t at = old.entries[i].hash;
        while (set->entries[at & (set->capacity - 1)].object)
            at++;
        set->entries[at & (set->capacity - 1)] = old.entries[i];
    }
}
