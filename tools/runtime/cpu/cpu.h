// What the parts of the cpu device share.
#ifndef SD_TOOLS_RUNTIME_CPU_CPU_H
#define SD_TOOLS_RUNTIME_CPU_CPU_H

#include "ir/ir.h"

enum {
    MOST_LANES = 16,
    WORKER_STACK_BYTES = 1 << 28, // variables live there; pages that are not touched cost nothing
};

// ---- stack.c ----

// More bytes of stack than the legalised kernel can need. Fails if its variables alone would not fit a worker's.
uint64_t bound_stack(Function *entry, uint32_t group_threads);

// ---- compiler.c ----

const char *c_compiler_name(void);
// Fails, saying what to install, if there is no C compiler.
void require_c_compiler(void);
// Compiles C, unless the cache has the code, and returns the address of a symbol. It lasts as long as the context.
void *load_c_code(Text source, const char *flags, const char *symbol);

// ---- pool.c ----

// About what it takes to wake a thread.
#define WORTH_SHARING_SECONDS 20e-6

// Parts of some work, which any thread may run in any order.
typedef struct Job {
    // Returns false to stop the job.
    bool (*run_part)(struct Job *job, uint64_t part);
    uint64_t parts;
    uint32_t most_threads;
    uint64_t stack_bytes; // what a part may need
    bool is_long;         // so that it is worth waking other threads before the first part
    bool has_atomics;
    bool is_alone;  // set by run_job(): no other thread of the process runs a job with atomics meanwhile
    double seconds; // set by run_job(): about what one thread would have taken
} Job;

uint32_t core_count(void);
// Runs the job on this thread and on the process's pool. Returns an error number.
int run_job(Job *job);

#endif
