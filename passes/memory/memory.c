// Runs the steps that work on local memory until they find nothing more.
#include "ir/analysis/accesses.h"
#include "passes/rewrite.h"

// A round halves a chain of copies.
enum { MAX_ROUNDS = 16 };

void optimize_memory(Function *function) {
    AccessTable table;
    for (int round = 0; round < MAX_ROUNDS && find_accesses(function, &table); round++) {
        // Each step needs an exact table, so a round ends at the first that changes anything.
        bool changed = forward_memory(function, &table) || remove_dead_stores(&table) || merge_copies(function, &table);
        free_accesses(&table);
        if (!changed)
            return;
        remove_dead_code(function);
    }
}
