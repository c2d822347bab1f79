// sd-gradcheck: checks the derivatives of a program's differentiable functions, or the gradient of a kernel.
#include <math.h>
#include <stdlib.h>

#include "tools/cli/kernel_inputs.h"
#include "tools/gradcheck/gradcheck.h"

enum { MAX_SAMPLES = 1000000, MAX_ELEMENTS = 1 << 22 };

typedef struct {
    FrontendOptions frontend;
    GradcheckOptions check;
    const char **functions, **paths;
    const char *entry, *backward;
    KernelOptions kernel;
    KernelInputs inputs;
    bool json;
    Text command;      // with the options that a reproduction needs too
    Gradcheck *checks; // done so far
} Settings;

static double option_real(const char *option, const char *argument) {
    char *end = NULL;
    double number = strtod(argument, &end);
    if (end == argument || *end || !isfinite(number) || number < 0)
        usage_error("%s takes a number that is not negative, not '%s'", option, argument);
    return number;
}

static void repeat_option(Settings *s, const char *option, const char *argument) {
    if (argument)
        text_printf(&s->command, " %s%s", option, shell_quote(argument));
}

static void repeat_options(Settings *s, const char *option, const char **arguments) {
    FOR_EACH (argument, arguments)
        repeat_option(s, option, argument);
}

typedef struct {
    const char **wrt, *device;
} KernelWords;

static void add_kernel_options(Command *command, Settings *s, KernelWords *words) {
    KernelOptions *kernel = &s->kernel;
    ADD_OPTIONS(
        command, {"entry", 'e', "NAME", "check this kernel, rather than functions", .value = &s->entry},
        {"wrt", 0, "NAME,...", "the kernel's parameters to differentiate with respect to", .list = &words->wrt},
        {"backward", 0, "NAME", "your own kernel for the gradient; it may be the same one", .value = &s->backward},
        {"gradient", 0, "NAME=BUFFER", "where your own code keeps a parameter's gradient", .list = &kernel->gradients},
        {"loss", 0, "BUFFER", "take the sum of this buffer as the kernel's only output", .value = &kernel->loss},
        {"overlap", 0, "VIEW=BUFFER[+N]", "bind VIEW to BUFFER, from element N on", .list = &kernel->overlaps},
        {"groups", 'g', "X,Y,Z", "how many thread groups; by default 1,1,1", .value = &s->inputs.groups},
        {"zeros", 0, "NAME=COUNT", "give a buffer this many elements, all zero", .list = &s->inputs.zeros},
        {"load", 0, "NAME=FILE.npy", "fill a buffer from a NumPy file", .list = &s->inputs.loads},
        {"device", 'd', "NAME", "run the kernel's derivatives there", .value = &words->device});
}

static void give_fixed_inputs(Kernel *kernel, void *inputs) { give_inputs(kernel, inputs); }

static void read_kernel_settings(Settings *s, const KernelWords *words) {
    KernelOptions *kernel = &s->kernel;
    bool is_for_kernel = s->entry || s->backward || kernel->gradients || kernel->loss || kernel->overlaps ||
                         s->inputs.groups || s->inputs.zeros || s->inputs.loads || words->device;
    kernel->wrt = split_lists(words->wrt);
    if (is_for_kernel && !kernel->wrt)
        usage_error("name the kernel's parameters to differentiate with respect to, with --wrt");
    if (kernel->wrt && s->functions)
        usage_error("--func is for functions, and --wrt for a kernel; give one of them");
    check_pairs(kernel->gradients);
    check_pairs(kernel->overlaps);
    s->inputs.assignments = s->check.assignments;
    memcpy(kernel->groups, dispatch_for(&s->inputs).groups, sizeof kernel->groups);
    kernel->device = words->device ? device_named(words->device) : &interp_device;
    if (!kernel->device)
        usage_error("there is no device '%s'", words->device);
    if (kernel->overlaps && kernel->device != &interp_device)
        usage_error("--overlap works only in the interpreter");
    kernel->give_inputs = give_fixed_inputs;
    kernel->data = &s->inputs;

    repeat_options(s, "--wrt ", words->wrt);
    repeat_option(s, "--backward ", s->backward);
    repeat_options(s, "--gradient ", kernel->gradients);
    repeat_option(s, "--loss ", kernel->loss);
    repeat_options(s, "--overlap ", kernel->overlaps);
    repeat_option(s, "--groups ", s->inputs.groups);
    repeat_options(s, "--zeros ", s->inputs.zeros);
    repeat_options(s, "--load ", s->inputs.loads);
    repeat_option(s, "--device ", words->device);
}

static void read_settings(Settings *s, int argc, char **argv) {
    const char *seed = NULL, *samples = NULL, *tolerance = NULL, *least = NULL, *level = NULL, *max_steps = NULL;
    const char *elements = NULL;
    Command command = {.operands = "[FILE]...", .most_operands = UINT32_MAX};
    command.summary = "Checks forward and reverse derivatives against each other and against central differences.";
    command.statuses = "0 if all agree, 1 for a disagreement, bad input or nothing checked, 2 for a wrong call";
    ADD_OPTIONS(&command, {"func", 'f', "NAME", "check this function; by default all", .list = &s->functions},
                {"set", 0, "NAME=NUMBERS", "fix a parameter, a uniform or a buffer", .list = &s->check.assignments},
                {"samples", 'n', "N", "how many inputs to try (8)", .value = &samples},
                {"elements", 0, "N", "how many are in each random buffer", .value = &elements},
                {"seed", 0, "N", "of the first input (1)", .value = &seed},
                {"tolerance", 0, "X", "the relative difference that is allowed (1e-4)", .value = &tolerance},
                {"floor", 0, "X", "the absolute difference that is allowed too (1e-6)", .value = &least},
                {NULL, 'O', "LEVEL", "0 to check derivatives before they are planned and optimised", .value = &level},
                {"max-steps", 0, "N", "the limit on the work of one call", .value = &max_steps},
                {"json", 0, NULL, "report as JSON", .flag = &s->json});
    KernelWords kernel_words = {0};
    add_kernel_options(&command, s, &kernel_words);
    add_frontend_options(&command, &s->frontend);
    s->paths = parse_command_line(&command, argc, argv);

    GradcheckOptions *check = &s->check;
    check->seed = seed ? option_number("--seed", seed, 0, INT64_MAX / 2) : check->seed;
    check->samples = samples ? option_number("--samples", samples, 1, MAX_SAMPLES) : check->samples;
    check->tolerance = tolerance ? option_real("--tolerance", tolerance) : check->tolerance;
    check->floor = least ? option_real("--floor", least) : check->floor;
    check->elements = elements ? option_number("--elements", elements, 1, MAX_ELEMENTS) : 0;
    check->optimize = !level || option_number("-O", level, 0, 3);
    check->max_steps = max_steps ? option_number("--max-steps", max_steps, 1, INT64_MAX) : check->max_steps;
    FOR_EACH (assignment, check->assignments)
        if (!strchr(assignment, '='))
            usage_error("'%s' must have the form NAME=NUMBERS", assignment);

    text_append(&s->command, tool_name());
    repeat_options(s, "", s->paths);
    repeat_options(s, "-D", s->frontend.defines);
    repeat_options(s, "-I", s->frontend.include_paths);
    repeat_options(s, "--conformance ", s->frontend.conformances);
    repeat_options(s, "--set ", check->assignments);
    if (s->frontend.allow_lost_derivatives)
        text_append(&s->command, " --allow-lost-derivatives");
    repeat_option(s, "--tolerance ", tolerance);
    repeat_option(s, "--floor ", least);
    repeat_option(s, "--elements ", elements);
    repeat_option(s, "-O", level);
    repeat_option(s, "--max-steps ", max_steps);
    read_kernel_settings(s, &kernel_words);
    if (s->kernel.wrt && !max_steps) // it is for a whole group
        check->max_steps = INTERP_DEFAULT_MAX_STEPS;
    s->frontend.export_differentiable = !s->kernel.wrt;
}

// "scale" also names `Shape.scale`, its overloads and the instances of `scale<T>`.
static bool has_name(const Function *function, const char *wanted) {
    if (has_source_name(function, wanted))
        return true;
    size_t length = strlen(wanted);
    for (const char *name = function->name; length && (name = strstr(name, wanted)); name++)
        if ((name == function->name || name[-1] == '.') &&
            (!name[length] || name[length] == '<' || (name[length] == '.' && strspn(name + length + 1, "0123456789"))))
            return true;
    return false;
}

// Those of the core library have no location.
static bool is_users_function(const Function *function) {
    return function->flags & FUNCTION_EXPORT || (function->loc.line && !is_wrapper(function));
}

static Function **choose_functions(const Settings *s, Module *module) {
    Function **chosen = NULL;
    FOR_EACH (wanted, s->functions) {
        uint32_t before = LEN(chosen);
        FOR_EACH (function, module->functions)
            if (is_differentiable(function) && has_name(function, wanted))
                arrput(chosen, function);
        if (LEN(chosen) == before)
            fail(NO_LOC, "there is no differentiable function '%s'; a generic one needs a use in the program", wanted);
    }
    FOR_EACH (function, module->functions)
        if (!s->functions && is_differentiable(function) && is_users_function(function))
            arrput(chosen, function);
    if (!chosen)
        fail(NO_LOC, "the program has no differentiable function");
    FOR_EACH (assignment, s->check.assignments) {
        bool applies = false;
        FOR_EACH (function, chosen)
            applies |= assignment_applies(function, assignment);
        if (!applies)
            fail(NO_LOC, "'%s' names no parameter, uniform or buffer", assignment);
    }
    return chosen;
}

static void report_check(const Gradcheck *check, void *data) {
    Settings *s = data;
    arrput(s->checks, *check);
    if (s->json)
        return;
    Text text = NULL;
    print_gradcheck(&text, check, s->command, wants_colour(stdout));
    write_output(NULL, text);
}

static void check_kernel(Settings *s, Module *module) {
    s->kernel.backward = s->backward ? find_entry(module, s->backward) : NULL;
    Gradcheck check = check_kernel_gradient(find_entry(module, s->entry), &s->kernel, &s->check);
    flush_diagnostics();
    report_check(&check, s);
}

static int run(int argc, char **argv) {
    Settings s = {.frontend = {.row_major = true, .skips_other_stages = true}, .check = DEFAULT_GRADCHECK_OPTIONS};
    read_settings(&s, argc, argv);
    Module *module = load_operands(s.paths, &s.frontend);
    flush_diagnostics();
    // IR does not say whether it was made with --allow-lost-derivatives.
    const SourceInput *first = &s.frontend.inputs[0];
    s.check.refuses_lost = !s.frontend.allow_lost_derivatives && !looks_like_ir(first->text, first->size);

    if (s.kernel.wrt)
        check_kernel(&s, module);
    else
        check_gradients(choose_functions(&s, module), &s.check, report_check, &s);
    if (s.json) {
        Text text = NULL;
        print_gradchecks_json(&text, s.checks, s.command);
        write_output(NULL, text);
    }
    uint32_t counts[VERDICT_COUNT] = {0};
    FOR_EACH (check, s.checks)
        counts[check.verdict]++;
    if (!counts[VERDICT_OK] && !counts[VERDICT_WRONG] && !counts[VERDICT_ERROR])
        fail(NO_LOC, "no slope could be checked");
    return counts[VERDICT_WRONG] || counts[VERDICT_ERROR] ? EXIT_BAD_INPUT : 0;
}

int main(int argc, char **argv) { return tool_main(argc, argv, run); }
