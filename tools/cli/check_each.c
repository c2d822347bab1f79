// --check-each and --verify-each: the options, and what is said when a pass fails them.
#include "tools/cli/inspector.h"
#include "tools/driver/support.h"

#include <stdlib.h>

void add_check_options(Command *command, Checks *checks) {
    ADD_OPTIONS(command, {"verify-each", 0, NULL, "verify the IR after each pass", .flag = &checks->verify_each},
                {"check-each", 0, NULL, "name the first pass that changes the program's results, on random inputs or:",
                 .flag = &checks->check_each});
    add_input_options(command, &checks->inputs);
    ADD_OPTIONS(command, {"seed", 0, "N", "of the random inputs (1)", .value = &checks->seed},
                {"tolerance", 0, "X", "by what fraction a float may change (1e-4)", .value = &checks->tolerance});
}

static void give_user_inputs(Kernel *kernel, Function **kernels, void *inputs) {
    give_own_inputs(kernel, inputs, kernels);
}

void read_check_options(Checks *checks) {
    KernelInputs *inputs = &checks->inputs;
    bool has_inputs = inputs->assignments || inputs->zeros || inputs->loads || inputs->groups || inputs->max_steps;
    if (!checks->check_each && (has_inputs || checks->seed || checks->tolerance))
        usage_error("a kernel's inputs, --seed and --tolerance need --check-each");
    CheckOptions *options = &checks->options;
    *options = DEFAULT_CHECK_OPTIONS;
    Dispatch given = dispatch_for(inputs);
    if (!inputs->max_steps)
        given.interp.max_steps = options->dispatch.interp.max_steps;
    options->dispatch = given;
    options->give_inputs = give_user_inputs;
    options->data = inputs;
    if (checks->seed)
        options->seed = option_number("--seed", checks->seed, 0, INT64_MAX);
    char *end = "";
    if (checks->tolerance)
        options->tolerance = strtod(checks->tolerance, &end);
    if (*end || end == checks->tolerance || !(options->tolerance >= 0 && options->tolerance < 1))
        usage_error("--tolerance takes a number from 0 up to 1, not '%s'", checks->tolerance);
}

static void verify(void *module) {
    module_forget_effects(module);
    module_verify(module);
}

_Noreturn static void blame(const Checks *checks, const Pass *pass, const PassOptions *options, Fault fault) {
    flush_diagnostics();
    if (checks->checker && (pass->is_optimization || pass->is_plugin))
        print_coloured(stderr, find_guilty_rewrite(checks->checker, pass, options), colour_diff);
    if (checks->checker && fault.kind)
        print_coloured(stderr, find_first_changed_value(checks->checker, pass, options, fault.trial),
                       colour_diagnostics);
    tool_exit(EXIT_BAD_INPUT);
}

static void report_fault(const Pass *pass, Fault fault) {
    report_error(NO_LOC, "the pass '%s' changed the program's results: %s", pass->name, fault.description);
}

static bool depends_on_target(Module *module) {
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            if (inst->op == OP_TARGET_IS)
                return true;
    return false;
}

// The inputs describe the parameters as they were before, so the check starts from there.
static void check_legalization(const Checks *checks, const Pass *pass, const PassOptions *options) {
    Module *module = checker_module(checks->checker);
    Fault fault = checker_compare(checks->checker, module, options);
    if (fault.kind == FAULT_STOPS)
        report_warning(NO_LOC, "--check-each cannot check the legalised program: %s", fault.description);
    else if (fault.kind && depends_on_target(module))
        report_warning(NO_LOC, "the results change in legalisation, as `__target_switch` may intend");
    else if (fault.kind)
        report_fault(pass, fault);
    stop_if_errors();
}

typedef struct {
    Checks *checks;
    Module *module;
} Restart;

static void start_checker(void *data) {
    Restart *restart = data;
    restart->checks->checker = checker_start(restart->module, restart->checks->options);
}

// Makes a module that is legal for C the one that later passes are compared with. No pass follows for other targets.
static void check_on_from(Checks *checks, Module *module) {
    checks->checker = NULL;
    flush_diagnostics();
    const char *refusal = module_target(module) == TARGET_C ? attempt(start_checker, &(Restart){checks, module}) : NULL;
    if (refusal)
        report_warning(NO_LOC, "--check-each goes no further than this: %s", refusal);
}

// The threads of such a kernel take their turns in another order than the interpreter's own.
static bool has_lockstep_kernel(Module *module) {
    FOR_EACH (function, module->functions)
        if (has_attribute(function->attributes, ATTR_LOCKSTEP))
            return true;
    return false;
}

void check_input(Checks *checks, Module *module) {
    checks->checker = NULL;
    if (checks->verify_each || checks->check_each)
        verify(module);
    checks->target = module_target(module);
    if (!checks->check_each || (checks->target != TARGET_COUNT && checks->target != TARGET_C))
        return;
    flush_diagnostics();
    checks->checker = checker_start(module, checks->options);
}

void check_pass(Checks *checks, const Pass *pass, Module *module, const PassOptions *options) {
    if (!checks->verify_each && !checks->check_each && !pass->is_plugin)
        return;
    if (!context_run(context_current(), verify, module)) {
        report_error(NO_LOC, "the pass '%s' left invalid IR", pass->name);
        report_note(NO_LOC, "--print-after %s shows it", pass->name);
        blame(checks, pass, options, (Fault){.kind = FAULT_NONE});
    }
    if (!checks->checker)
        return;
    flush_diagnostics();
    if (module_target(module) != checks->target) {
        checks->target = module_target(module);
        bool is_legalization = equal(pass->name, "legalize") && !pass->is_plugin;
        if (is_legalization)
            check_legalization(checks, pass, options);
        if (is_legalization || pass->is_plugin) {
            check_on_from(checks, module);
            return;
        }
    }
    Fault fault = checker_advance(checks->checker, module);
    if (fault.kind && !pass->is_optimization && !pass->is_plugin && has_lockstep_kernel(module)) {
        report_warning(NO_LOC, "the results change in '%s', as they may if threads race or use atomics: %s", pass->name,
                       fault.description);
        check_on_from(checks, module);
    } else if (fault.kind) {
        report_fault(pass, fault);
        blame(checks, pass, options, fault);
    }
}
