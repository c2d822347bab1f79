// sd-run: runs a kernel of a Slang program, or of IR at any stage.
#include <errno.h>
#include <stdlib.h>

#include "tools/cli/cli.h"
#include "tools/run/run.h"

enum { DEFAULT_TIMED_RUNS = 10, MAX_TIMED_RUNS = 1000000, MAX_GROUPS = INT32_MAX };

typedef struct {
    FrontendOptions frontend;
    const char *device, *entry, *groups, *level, *timed_runs, *max_steps;
    const char **assignments, **zeros, **loads, **saves, **prints;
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
                {"groups", 'g', "X,Y,Z", "how many thread groups; by default 1,1,1", .value = &s->groups},
                {NULL, 'O', "[LEVEL]", "0 to optimise nothing, which is the interpreter's default", .value = &s->level},
                {"set", 0, "NAME=NUMBERS", "set a uniform, a member of one, or a buffer", .list = &s->assignments},
                {"zeros", 0, "NAME=COUNT", "give a buffer this many elements, all zero", .list = &s->zeros},
                {"load", 0, "NAME=FILE", "fill a buffer, texture or uniform from a .npy file", .list = &s->loads},
                {"save", 0, "NAME=FILE", "write it to a .npy file after the run", .list = &s->saves},
                {"print", 0, "NAME", "print this buffer too", .list = &s->prints},
                {"hex", 0, NULL, "print buffers as 32-bit words", .flag = &s->hex},
                {"time", 0, "[=RUNS]", "time the kernel over this many further runs (10)", .value = &s->timed_runs},
                {"trace", 0, NULL, "interp: print values by source line", .flag = &s->trace.show_values},
                {"stop-at-nan", 0, NULL, "interp: fail where a NaN first appears", .flag = &s->trace.stop_at_nan},
                {"max-steps", 0, "N", "interp: the limit on the work of one group", .value = &s->max_steps});
    add_frontend_options(&command, &s->frontend);
    const char **operands = parse_command_line(&command, argc, argv);
    const char **pairs[] = {s->assignments, s->zeros, s->loads, s->saves};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        FOR_EACH (pair, pairs[i])
            if (!strchr(pair, '='))
                usage_error("'%s' must have the form NAME=...", pair);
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
    Dispatch dispatch = {.groups = {1, 1, 1}};
    const char **counts = split_numbers(s->groups ? s->groups : "1");
    if (!LEN(counts) || LEN(counts) > COUNT_OF(dispatch.groups))
        usage_error("--groups takes one to three numbers");
    FOR_EACH (count, counts)
        dispatch.groups[count_index] = option_number("--groups", count, 1, MAX_GROUPS);
    if (s->timed_runs)
        dispatch.timed_runs =
            *s->timed_runs ? option_number("--time", s->timed_runs, 1, MAX_TIMED_RUNS) : DEFAULT_TIMED_RUNS;
    if (s->max_steps)
        dispatch.interp.max_steps = option_number("--max-steps", s->max_steps, 1, INT64_MAX);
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

static Binding *binding_in(const Kernel *kernel, const char *pair) {
    return kernel_binding(kernel, intern_span(pair, strcspn(pair, "=")));
}
static const char *argument_in(const char *pair) { return strchr(pair, '=') + 1; }

static void fill_bindings(const Settings *s, Kernel *kernel) {
    FOR_EACH (pair, s->zeros) {
        Binding *binding = binding_in(kernel, pair);
        uint64_t count = option_number("--zeros", argument_in(pair), 0, UINT32_MAX);
        binding_fit(binding, count * LEN(binding_scalars(binding)), format("'%s'", pair));
        memset(binding->bytes, 0, LEN(binding->bytes));
    }
    FOR_EACH (pair, s->loads) {
        Text bytes = NULL;
        if (!read_file(argument_in(pair), &bytes))
            fail(NO_LOC, "cannot read '%s': %s", argument_in(pair), strerror(errno));
        read_npy(binding_in(kernel, pair), argument_in(pair), bytes, arrlenu(bytes));
        arrfree(bytes);
    }
    FOR_EACH (pair, s->assignments)
        assign_from_text(kernel, pair);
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
    bool optimize = s.level ? !*s.level || option_number("-O", s.level, 0, 3) : device != &interp_device;
    Dispatch dispatch = describe_dispatch(&s, device);

    if (s.entry)
        arrput(s.frontend.entries, s.entry);
    Module *module = load_operands(paths, &s.frontend);
    prepare_module(module, s.entry, device, optimize);
    Kernel kernel = kernel_create(module, s.entry);
    fill_bindings(&s, &kernel);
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
    return 0;
}

int main(int argc, char **argv) { return tool_main(argc, argv, run); }
