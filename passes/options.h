// The options of passes and of checkpoint policies.
//
// A pass declares its options in its row. A user gives them as `sd-unroll --budget 64`, `sd-opt -p 'unroll(budget=64)'`
// or, to any tool that runs passes, `--option unroll.budget=64`.
#ifndef SD_PASSES_OPTIONS_H
#define SD_PASSES_OPTIONS_H

#include "ir/context.h"

typedef struct PassOptions PassOptions;

typedef struct {
    const char *name;
    // The value's name in the help. "N" takes a whole number, "X" any number and "a|b" one of those words. With
    // NULL the option is a flag, which takes no value, or `yes` or `no`.
    const char *argument;
    const char *help;
} PassOption;
// .options = PASS_OPTIONS({"budget", "N", "the most instructions"}, {"eager", NULL, "do not wait"})
#define PASS_OPTIONS(...) ((const PassOption[]){__VA_ARGS__, {0}})

typedef struct {
    const char *pass, *name, *value;
} PassArgument;

// ---- For a pass: reading its own options. The last value given counts ----

const char *pass_option(const PassOptions *options, const char *name); // NULL if it was not given
bool pass_flag(const PassOptions *options, const char *name);
uint32_t pass_number(const PassOptions *options, const char *name, uint32_t otherwise);
double pass_real(const PassOptions *options, const char *name, double otherwise);
// The items of all the values given, which are lists with commas, as an stb_ds array.
const char **pass_list(const PassOptions *options, const char *name);

// ---- For a tool ----

// Gives a value, "" for a flag, to an option in every run of the pass.
void set_pass_option(PassOptions *options, const char *pass, const char *name, const char *value);
// Returns NULL if `declared`, which may be NULL, has the option and it takes the value; otherwise what is wrong.
const char *pass_argument_fault(const PassOption *declared, PassArgument argument);
// Splits at the separators that are outside round brackets, and leaves out empty pieces.
const char **split_outside_brackets(const char *text, char separator);

#endif
