// Lets a debugger count, print and hold back the single rewrites of an optimisation.
#ifndef SD_PASSES_REWRITE_GATE_H
#define SD_PASSES_REWRITE_GATE_H

#include "ir/ir.h"

// A pass asks this before each change that it could leave out. `what` is a verb, such as "hoist".
bool may_rewrite(Value *inst, const char *what);
bool rewrites_are_gated(void);

typedef struct {
    uint64_t count; // of those asked for so far
    uint64_t limit; // those with higher numbers are refused
    // Unless NULL, sees each that is allowed, just before it is made.
    void (*watch)(Value *inst, const char *what, uint64_t number, void *data);
    void *data;
} RewriteGate;
// Holds for this thread until it is set to NULL, which allows all.
void set_rewrite_gate(RewriteGate *gate);

#endif
