// Random differentiable Slang programs, and what must hold for each.
#ifndef SD_TOOLS_FUZZ_PROGRAM_H
#define SD_TOOLS_FUZZ_PROGRAM_H

#include "tools/runtime/device.h"

// The kernel runs THREADS threads. Each writes RESULTS floats, which begin with the two sides of <Jv, w> = <v, J'w>.
// The second is off if the side effects of the three calls differ.
enum { THREADS = 4, RESULTS = 25 };

// generate.c. The function to check is called `subject`.
const char *generate_program(uint64_t seed);

// generate_kernel.c. The kernel is called `step`; the comments at its top say how to launch it.
const char *generate_kernel(uint64_t seed);

// An exit status, so that a check can run in a process of its own.
typedef enum {
    OUTCOME_AGREES,
    OUTCOME_AGREES_LOOSELY = 10, // rounding moves the results so much that a comparison was left out
    OUTCOME_RIGHTLY_REFUSED,     // some path in it loses a derivative, and the compiler says so
    OUTCOME_FALSE_ALARM,         // it says so, but none does
    OUTCOME_INVALID,             // the front end refuses it, or it does not end
    OUTCOME_REFUSED,             // a pass or a device does, or leaves invalid IR
    OUTCOME_WRONG_SLOPE,         // against central differences
    OUTCOME_MODES_DIFFER,
    OUTCOME_STAGES_DIFFER,
    OUTCOME_DECISIONS_DIFFER, // under uneven rounding
    OUTCOME_DEVICE_DIFFERS,
    OUTCOME_CRASH,
} Outcome;
static inline bool is_good_outcome(Outcome outcome) {
    return outcome == OUTCOME_AGREES || outcome == OUTCOME_AGREES_LOOSELY || outcome == OUTCOME_RIGHTLY_REFUSED;
}

// check.c. `seed` picks the inputs and the pass to try alone. `message` says what went wrong.
Outcome judge_program(const char *source, uint64_t seed, const Device **devices_to_try, const char **message);
Module *compile_random(const char *source, const char *define); // which may be NULL
bool suits_device(const char *source, const Device *device);
// The diagnostics from the first error on.
const char *describe_failure(const char *stage, const char *diagnostics);

// check_kernel.c. The same for a random kernel.
Outcome judge_kernel(const char *source, uint64_t seed, const Device **devices_to_try, const char **message);

// reduce_source.c. Shrinks a program for as long as `still_fails` holds.
const char *reduce_program(const char *source, bool (*still_fails)(const char *source, void *data), void *data);

#endif
