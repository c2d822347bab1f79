// sd-run: runs a kernel of a Slang program, or of IR at any stage.
#include <fnmatch.h>
#include <stdlib.h>

#include "tools/cli/kernel_inputs.h"
#include "tools/workbench/profile.h"

enum { DEFAULT_TIMED_RUNS = 10, MAX_TIMED_RUNS = 1000000 };

typedef struct {
    FrontendOptions frontend;
    KernelInputs inputs;
    const char **loads, **plugin_paths, **pass_options;
    const char *device, *entry, *level, *timed_runs, *seed, *profile;
    const char **saves, **prints;
    bool hex, list_devices;
    Trace trace;
} Settings;

static const char **read_settings(Settings *s, int argc, char **argv) {
    Command command = {.operands = "[FILE]...", .most_operands = UINT32_MAX};
    command.summary = "Runs a kernel of a Slang program, or of IR at any stage, and prints its `out` buffers.";
    ADD_OPTIONS(&command,
                {"device", 'd', "NAME", "interp (the default), cpu, vulkan, cuda or webgpu", .value = &s->device},
                {"list-devices", 0, NULL, "say which devices are there, and end", .flag = &s->list_devices},
                {"entry", 'e', "NAME", "the kernel; by default computeMain, or the only one", .value = &s->entry},
                {NULL, 'O', "[LEVEL]", "0 to optimise nothing, as on interp without --profile", .value = &s->level});
    add_input_options(&command, &s->inputs);
    ADD_OPTIONS(&command,
                {"load", 0, "NAME=FILE", "fill a parameter from a .npy file; or with FILE.so, add a plug-in",
                 .list = &s->loads},
                {"option", 0, "PASS.NAME[=VALUE]", "set an option in every run of a pass", .list = &s->pass_options},
                {"random", 0, "[=SEED]", "fill the other inputs with random numbers", .value = &s->seed},
                {"save", 0, "NAME=FILE", "write it to a .npy file after the run", .list = &s->saves},
                {"print", 0, "NAME", "print this buffer too", .list = &s->prints},
                {"hex", 0, NULL, "print buffers as 32-bit words", .flag = &s->hex},
                {"time", 0, "[=RUNS]", "time the kernel over this many further runs (10)", .value = &s->timed_runs},
                {"trace", 0, NULL, "interp: print values by source line", .flag = &s->trace.show_values},
                {"stop-at-nan", 0, NULL, "interp: fail where a NaN first appears", .flag = &s->trace.stop_at_nan},
                {"profile", 0, "[=json]", "interp: count what each source line costs", .value = &s->profile});
    add_frontend_options(&command, &s->frontend);
    const char **operands = parse_command_line(&command, argc, argv);
    FOR_EACH (load, s->loads)
        if (fnmatch("*.so", load, 0) == 0)
            arrput(s->plugin_paths, load);
        else
            arrput(s->inputs.loads, load);
    check_pairs(s->saves);
    check_report_format("--profile", s->profile);
    return operands;
}

static void print_processors(void *device) {
    FOR_EACH_OF (line, ((const Device *)device)->list())
        printf("%-8s%s\n", ((const Device *)device)->name, line);
}

static void list_devices(void) {
    for (const Device *const *device = devices; *device; device++) {
        Context *context = context_create();
        const char *reason = attempt_in(context, print_processors, (void *)*device);
        if (reason)
            printf("%-8smissing: %s\n", (*device)->name, reason);
        context_destroy(context);
    }
}

static void write_trace(const char *line) { fputs(line, stderr); }

static Dispatch describe_dispatch(Settings *s, const Device *device) {
    Dispatch dispatch = dispatch_for(&s->inputs);
    if (s->timed_runs)
        dispatch.timed_runs =
            *s->timed_runs ? option_number("--time", s->timed_runs, 1, MAX_TIMED_RUNS) : DEFAULT_TIMED_RUNS;
    if (s->profile && (device != &interp_device || s->timed_runs))
        usage_error("--profile needs the interpreter, and no --time");
    dispatch.interp.count = s->profile != NULL;
    if (s->trace.show_values || s->trace.stop_at_nan) {
        if (device != &interp_device)
            usage_error("--trace and --stop-at-nan need the interpreter");
        s->trace.write = write_trace;
        s->trace.colour = wants_colour(stderr);
        dispatch.interp.observe = trace_value;
        dispatch.interp.observer_data = &s->trace;
    }
    return dispatch;
}

static void choose_outputs(const Settings *s, Kernel *kernel) {
    FOR_EACH (name, s->prints)
        arrput(kernel->printed, kernel_binding(kernel, name));
    FOR_EACH (pair, s->saves) // so that a wrong name costs no run
        binding_in(kernel, pair);
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report_times(const Device *device, double *seconds) {
    uint32_t count = LEN(seconds);
    qsort(seconds, count, sizeof *seconds, compare_doubles);
    fprintf(stderr, "%s: median %.4f ms, least %.4f ms, of %u runs\n", device->name, seconds[count / 2] * 1e3,
            seconds[0] * 1e3, count);
}

static void write_results(const Settings *s, const Kernel *kernel, Text printed) {
    Output *outputs = NULL;
    FOR_EACH (pair, s->saves) {
        Text bytes = NULL;
        write_npy(&bytes, binding_in(kernel, pair));
        add_output(&outputs, argument_in(pair), bytes);
    }
    write_outputs(outputs);
    if (LEN(printed) && arrlast(printed) != '\n' && kernel->printed)
        text_append(&printed, "\n");
    FOR_EACH (binding, kernel->printed)
        print_binding(&printed, binding, s->hex);
    write_output(NULL, printed);
}

static void run_custom_pipeline(const Settings *s, const Device *device, Module *module, bool optimize) {
    Driver driver = driver_for(device);
    load_plugins(&driver, s->plugin_paths);
    set_pass_options(&driver, s->pass_options);
    run_pass_list(&driver, module, standard_pipeline(&driver, optimize));
    module_forget_effects(module);
    module_verify(module);
}

static int run(int argc, char **argv) {
    Settings s = {.device = "interp", .frontend = {.row_major = true, .skips_other_stages = true}};
    const char **paths = read_settings(&s, argc, argv);
    if (s.list_devices) {
        list_devices();
        return 0;
    }
    const Device *device = device_named(s.device);
    if (!device)
        usage_error("there is no device '%s'; --list-devices names them", s.device);
    bool optimize = device != &interp_device || s.profile;
    if (s.level)
        optimize = !*s.level || option_number("-O", s.level, 0, 3);
    Dispatch dispatch = describe_dispatch(&s, device);

    if (s.entry)
        arrput(s.frontend.entries, s.entry);
    Module *module = load_operands(paths, &s.frontend);
    promise_no_overlap(find_entry(module, s.entry));
    bool is_custom = s.plugin_paths || s.pass_options;
    if (is_custom)
        run_custom_pipeline(&s, device, module, optimize);
    prepare_module(module, s.entry, device, optimize && !is_custom);
    if (s.profile) // so that there are tapes to count
        housekeep(NULL, module, TAKES_CORE | FEATURE_HIGH_IR);
    Kernel kernel = kernel_create(module, s.entry);
    if (s.seed)
        fill_at_random(&kernel, *s.seed ? option_number("--random", s.seed, 0, INT64_MAX) : 1, false);
    give_inputs(&kernel, &s.inputs);
    choose_outputs(&s, &kernel);
    uint32_t size[3];
    entry_group_size(kernel.entry, size);
    for (int axis = 0; axis < 3; axis++)
        s.trace.many_threads |= size[axis] > 1 || dispatch.groups[axis] > 1;
    flush_diagnostics();

    kernel_run(&kernel, device, &dispatch);
    flush_diagnostics();
    write_results(&s, &kernel, dispatch.printed);
    if (dispatch.seconds)
        report_times(device, dispatch.seconds);
    if (s.profile)
        fputs((*s.profile ? profile_json : profile_table)(profile_lines(interp_counts(dispatch.compiled))), stderr);
    return 0;
}

int main(int argc, char **argv) { return tool_main(argc, argv, run); }
