// Compares the Jacobians that two modes give with central differences, and tells a fault from a kink and from rounding.
#ifndef SD_TOOLS_GRADCHECK_COMPARE_H
#define SD_TOOLS_GRADCHECK_COMPARE_H

#include "tools/gradcheck/gradcheck.h"

enum { MAX_SIDE = 128, STEP_COUNT = 7 };

// Numbers that depend on other numbers. Each function gets `data`, and gives a number for every output or input.
typedef struct {
    void *data;
    uint32_t input_count, output_count;
    bool has_mode[MODE_COUNT];
    bool has_baseline;      // a seed of zero may not give zeros
    bool lacks_differences; // its values are too rough for them
    double (*input)(void *data, uint32_t input);
    // Moves one input by `step`; a step of 0 comes first. Returns interp_decisions().
    uint64_t (*call)(void *data, uint32_t input, double step, double *outputs);
    void (*forward)(void *data, uint32_t input, double tangent, double *outputs, double *tangents);
    void (*reverse)(void *data, uint32_t output, double seed, double *gradient);
} Subject;

typedef struct {
    double slope, error;
    double bend; // half the difference between the slopes on the two sides
} Estimate;

// Central differences of every output along one input.
typedef struct {
    Estimate *estimates;
    bool crossed; // a branch or a piecewise op went another way
} Differences;

typedef struct {
    Subject subject;
    double tolerance, floor;
    double *values;           // of each output, from take_values()
    uint32_t *rows, *columns; // the caller's choice of up to MAX_SIDE outputs and inputs

    // What compare_jacobians() finds. The disagreement has no names yet.
    bool disagrees;
    Disagreement disagreement;
    uint32_t wrong_output, wrong_input;
    Tally tallies[MAX_SIDE]; // by column

    uint64_t decisions;
    double *slopes[MODE_COUNT]; // by row, then column
    double *ahead, *behind, *baseline;
    double cancelled; // the most rounding that taking a baseline away may have left in a slope
    Differences quick, ladder[STEP_COUNT], best, retry;
} Comparison;

Comparison *comparison_create(Subject subject, double tolerance, double floor);
void take_values(Comparison *c);
// Stops at the first disagreement.
void compare_jacobians(Comparison *c);

#endif
