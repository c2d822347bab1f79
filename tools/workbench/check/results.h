// What one run of a kernel on the interpreter leaves, and how two such runs differ.
#ifndef SD_TOOLS_WORKBENCH_CHECK_RESULTS_H
#define SD_TOOLS_WORKBENCH_CHECK_RESULTS_H

#include "passes/registry.h"
#include "tools/run/run.h"

typedef struct {
    uint64_t bits; // as in ir/eval/eval.h
    TypeKind kind; // TYPE_VOID for the pattern of a `print`, whose hash is in `bits`
} Number;

enum { MAX_OVERRUNS = 1 << 16 };

// The scalars of one writable buffer, or those that the kernel prints.
typedef struct {
    const char *name; // NULL for what is printed
    Type *element;
    Number *numbers;
} Series;

typedef struct {
    const char *failure; // NULL if it ran to its end
    Series *series;      // the first is what it printed
    const char *printed;
    uint64_t steps;
    Overrun *overruns; // one for each index and size
} Results;

// Unless `legalization` is NULL, the kernel is legalised as that says.
Results run_for_results(Kernel *kernel, Dispatch dispatch, const PassOptions *legalization);
void free_results(Results *results);
static inline uint64_t overrun_key(const Overrun *overrun) {
    return (uint64_t)overrun->size << 33 | (uint64_t)overrun->is_read << 32 | (uint32_t)overrun->index;
}

typedef struct {
    uint32_t series, index;
} ResultPlace;
// NULL if the results have no such number.
const Number *number_at(const Results *results, ResultPlace place);
double number_value(Number number);
// `tolerance` is relative, and holds for floats.
bool numbers_agree(Number a, Number b, double tolerance);
// The numbers of `before` that are different or missing in `after`, and the first extra one of each series.
ResultPlace *differing_places(const Results *before, const Results *after, double tolerance);
const char *describe_difference(const Results *before, const Results *after, ResultPlace place);

#endif
