#include "passes/rewrite_gate.h"

static _Thread_local RewriteGate *current;

void set_rewrite_gate(RewriteGate *gate) { current = gate; }
bool rewrites_are_gated(void) { return current != NULL; }

bool may_rewrite(Value *inst, const char *what) {
    if (!current)
        return true;
    if (++current->count > current->limit)
        return false;
    if (current->watch)
        current->watch(inst, what, current->count, current->data);
    return true;
}
