// The options that give a kernel its inputs: shared by sd-run, sd-view and --check-each.
#ifndef SD_TOOLS_CLI_KERNEL_INPUTS_H
#define SD_TOOLS_CLI_KERNEL_INPUTS_H

#include "tools/cli/cli.h"
#include "tools/run/run.h"

typedef struct {
    const char *groups, *max_steps;
    const char **assignments, **zeros, **loads; // each NAME=...
} KernelInputs;

// All but --load, which some tools also use for plug-ins.
void add_input_options(Command *command, KernelInputs *inputs);
// Moves the arguments of --load that are NAME=FILE.npy to `inputs`, and returns the others.
const char **take_input_files(const char **loads, KernelInputs *inputs);
// Checks the options, and gives the groups and the limit on steps.
Dispatch dispatch_for(const KernelInputs *inputs);
// Fails on a name that the kernel does not have.
void give_inputs(Kernel *kernel, const KernelInputs *inputs);
// For a module with several kernels: leaves out what names a parameter of another of `kernels` only.
void give_own_inputs(Kernel *kernel, const KernelInputs *inputs, Function **kernels);

// For any option whose arguments are NAME=...
void check_pairs(const char **pairs);
Binding *binding_in(const Kernel *kernel, const char *pair);
static inline const char *argument_in(const char *pair) { return strchr(pair, '=') + 1; }

#endif
