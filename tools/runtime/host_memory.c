// The memory of the devices that run on the host.
#include "tools/runtime/backend.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

static void *address_of(Span span) { return (void *)(uintptr_t)span.start; }

Allocation *host_allocate(Processor *processor, uint64_t size, bool shared) {
    (void)processor, (void)shared;
    void *memory = NULL;
    bool is_large = size >= 2 * HUGE_PAGE;
    if (size > PTRDIFF_MAX / 2 || posix_memalign(&memory, is_large ? HUGE_PAGE : CACHE_LINE, CACHE_LINE + size))
        fail(NO_LOC, "out of memory: cannot allocate %llu bytes", (unsigned long long)size);
    if (is_large) // which spares page faults at its first use, and address translation later
        madvise(memory, size, MADV_HUGEPAGE);
    Allocation *allocation = memory;
    char *bytes = (char *)memory + CACHE_LINE;
    *allocation = (Allocation){(uintptr_t)bytes, size, bytes};
    return allocation;
}

void host_release(Processor *processor, Allocation *allocation) {
    (void)processor;
    free(allocation);
}

void host_write(Processor *processor, Span to, const void *from) {
    (void)processor;
    memmove(address_of(to), from, to.size);
}

void host_read(Processor *processor, void *to, Span from) {
    (void)processor;
    memmove(to, address_of(from), from.size);
}

void host_copy(Processor *processor, Span to, Span from) { host_write(processor, to, address_of(from)); }

void host_zero(Processor *processor, Span span) {
    (void)processor;
    memset(address_of(span), 0, span.size);
}

void host_wait(Processor *processor) { (void)processor; }
