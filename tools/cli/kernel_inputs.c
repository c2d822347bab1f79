#include "tools/cli/kernel_inputs.h"

#include <errno.h>
#include <fnmatch.h>

void add_input_options(Command *command, KernelInputs *inputs) {
    // In sdc, -g is slangc's.
    char letter = command->single_dash ? 0 : 'g';
    ADD_OPTIONS(command,
                {"groups", letter, "X,Y,Z", "how many thread groups; by default 1,1,1", .value = &inputs->groups},
                {"max-steps", 0, "N", "the interpreter's limit on the work of one group", .value = &inputs->max_steps},
                {"set", 0, "NAME=NUMBERS", "set a uniform, a member of one, or a buffer", .list = &inputs->assignments},
                {"zeros", 0, "NAME=COUNT", "give a buffer this many elements, all zero", .list = &inputs->zeros});
}

const char **take_input_files(const char **loads, KernelInputs *inputs) {
    const char **others = NULL;
    FOR_EACH (load, loads)
        if (fnmatch("*=*.npy", load, 0) == 0)
            arrput(inputs->loads, load);
        else
            arrput(others, load);
    return others;
}

void check_pairs(const char **pairs) {
    FOR_EACH (pair, pairs)
        if (!strchr(pair, '='))
            usage_error("'%s' must have the form NAME=...", pair);
}

Dispatch dispatch_for(const KernelInputs *inputs) {
    check_pairs(inputs->assignments);
    check_pairs(inputs->zeros);
    check_pairs(inputs->loads);
    Dispatch dispatch = {.groups = {1, 1, 1}};
    const char **counts = split_numbers(inputs->groups ? inputs->groups : "1");
    if (!LEN(counts) || LEN(counts) > COUNT_OF(dispatch.groups))
        usage_error("--groups takes one to three numbers");
    FOR_EACH (count, counts)
        dispatch.groups[count_index] = option_number("--groups", count, 1, INT32_MAX);
    if (inputs->max_steps)
        dispatch.interp.max_steps = option_number("--max-steps", inputs->max_steps, 1, INT64_MAX);
    return dispatch;
}

Binding *binding_in(const Kernel *kernel, const char *pair) {
    return kernel_binding(kernel, intern_span(pair, strcspn(pair, "=")));
}

void give_inputs(Kernel *kernel, const KernelInputs *inputs) {
    FOR_EACH (pair, inputs->zeros) {
        Binding *binding = binding_in(kernel, pair);
        uint64_t count = option_number("--zeros", argument_in(pair), 0, UINT32_MAX);
        binding_fit(binding, count * LEN(binding_scalars(binding)), format("'%s'", pair));
        memset(binding->bytes, 0, LEN(binding->bytes));
    }
    FOR_EACH (pair, inputs->loads) {
        Text bytes = NULL;
        if (!read_file(argument_in(pair), &bytes))
            fail(NO_LOC, "cannot read '%s': %s", argument_in(pair), strerror(errno));
        read_npy(binding_in(kernel, pair), argument_in(pair), bytes, arrlenu(bytes));
        arrfree(bytes);
    }
    FOR_EACH (pair, inputs->assignments)
        assign_from_text(kernel, pair);
}

static bool has_parameter(const Function *kernel, const char *name) {
    FOR_EACH (param, function_params(kernel))
        if (param->name && equal(param->name, name))
            return true;
    return false;
}

static const char **own_pairs(const Kernel *kernel, const char **pairs, Function **kernels) {
    const char **own = NULL;
    FOR_EACH (pair, pairs) {
        const char *name = intern_span(pair, strcspn(pair, ".[="));
        bool is_of_a_kernel = false;
        FOR_EACH (other, kernels)
            is_of_a_kernel |= has_parameter(other, name);
        if (!is_of_a_kernel || has_parameter(kernel->entry, name))
            arrput(own, pair);
    }
    return own;
}

void give_own_inputs(Kernel *kernel, const KernelInputs *inputs, Function **kernels) {
    give_inputs(kernel, &(KernelInputs){.assignments = own_pairs(kernel, inputs->assignments, kernels),
                                        .zeros = own_pairs(kernel, inputs->zeros, kernels),
                                        .loads = own_pairs(kernel, inputs->loads, kernels)});
}
