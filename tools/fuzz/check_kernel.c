// What must hold for a random kernel: both of sd-grad's kernels match differences, and so each other, and the reverse
// one leaves the buffers as they were.
#include <math.h>
#include <stdlib.h>

#include "tools/driver/driver.h"
#include "tools/fuzz/random_program.h"
#include "tools/gradcheck/gradcheck.h"

enum { BLOCKS = 2, SMALLEST_WAVE = 4 };
static const double STEEP = 1e3, MODES_APART = 1e-4;

typedef struct {
    const char *source;
    uint64_t seed;
    const Device **devices;
    Function *kernel;
    KernelOptions launch;
    bool loose;
    const char *stage;
    Outcome outcome; // if it fails now
} Trial;

// What follows "// NAME: " at the top of the source; NULL if there is no such line.
static const char *setting(const Trial *trial, const char *name) {
    const char *label = format("// %s: ", name), *line = strstr(trial->source, label);
    return line ? intern_span(line + strlen(label), strcspn(line + strlen(label), "\n")) : NULL;
}

static const char *rounds_of(const Trial *trial) { return format("rounds=%u", (uint32_t)(trial->seed / 4 % 4)); }
static void set_rounds(Kernel *kernel, void *trial) { assign_from_text(kernel, rounds_of(trial)); }

static void read_launch(Trial *trial) {
    if (!setting(trial, "threads") || !setting(trial, "elements") || !setting(trial, "wrt"))
        fail(NO_LOC, "the kernel must begin with the lines that `sd-fuzz --kernels --print` writes");
    uint32_t group_size[3];
    entry_group_size(trial->kernel, group_size);
    trial->launch = (KernelOptions){
        .wrt = split_text(setting(trial, "wrt"), ','),
        .groups = {strtoul(setting(trial, "threads"), NULL, 10) / group_size[0], 1, 1},
        .device = &interp_device,
        .blocks = BLOCKS,
        .give_inputs = set_rounds,
        .data = trial,
    };
    if (setting(trial, "overlap"))
        arrput(trial->launch.overlaps, setting(trial, "overlap"));
}

// As a host does that knows what it binds.
static void declare_overlaps(const Trial *trial) {
    FOR_EACH (global, trial->kernel->module->globals) {
        bool overlaps = equal(global->name, "view") || equal(global->name, "state");
        if (global->address->type->element->kind == TYPE_BUFFER)
            set_attribute_number(&global->attributes, ATTR_OVERLAP_GROUP, overlaps ? 0 : global_index + 1);
    }
}

static Gradcheck check_once(const Trial *trial, GradcheckOptions options, uint64_t seed) {
    options.seed = seed;
    return check_kernel_gradient(trial->kernel, &trial->launch, &options);
}

// Passes fold constants as floats, which a long loop may magnify past any tolerance.
static bool is_ill_conditioned(const Disagreement *found) {
    double forward = found->slopes[MODE_FWD], reverse = found->slopes[MODE_BWD];
    return found->kind == WRONG_SLOPE && fabs(forward) > STEEP && fabs(forward - reverse) < MODES_APART * fabs(forward);
}

// In floats, a decision may by chance fall the other way than in the differences. A fault shows at other inputs too.
static bool is_by_chance(const Trial *trial, GradcheckOptions options, const Disagreement *found) {
    enum { OTHER_INPUTS = 3 };
    bool is_in_floats = trial->launch.device != &interp_device || trial->launch.uneven_rounding;
    if (!is_in_floats || found->kind == WRONG_LEFTOVER)
        return false;
    for (uint64_t i = 1; i <= OTHER_INPUTS; i++)
        if (check_once(trial, options, trial->seed + 2 * i).verdict == VERDICT_WRONG)
            return false;
    return true;
}

static void check_stage(Trial *trial, const char *stage, GradcheckOptions options, Outcome if_wrong) {
    trial->stage = stage;
    trial->outcome = OUTCOME_REFUSED;
    Gradcheck check = check_once(trial, options, trial->seed);
    bool is_excused = check.verdict == VERDICT_INCONCLUSIVE;
    if (check.verdict == VERDICT_WRONG)
        is_excused = is_ill_conditioned(&check.disagreement) || is_by_chance(trial, options, &check.disagreement);
    trial->loose |= is_excused;
    if ((is_excused || check.verdict == VERDICT_OK) && !check.unavailable[MODE_FWD])
        return;
    Text text = NULL, command = NULL;
    text_printf(&command, "sd-gradcheck FILE -DUNTIED --wrt %s --groups %u --elements %s%s", setting(trial, "wrt"),
                trial->launch.groups[0], setting(trial, "elements"), options.optimize ? "" : " -O0");
    text_printf(&command, " --set %s", rounds_of(trial));
    FOR_EACH (overlap, trial->launch.overlaps)
        text_printf(&command, " --overlap %s", overlap);
    if (trial->launch.device != &interp_device)
        text_printf(&command, " --device %s", trial->launch.device->name);
    print_gradcheck(&text, &check, command, false);
    trial->outcome = check.verdict == VERDICT_WRONG ? if_wrong : OUTCOME_REFUSED;
    fail(NO_LOC, "%s", text);
}

static void check_devices(Trial *trial, GradcheckOptions options) {
    uint32_t group_size[3];
    entry_group_size(trial->kernel, group_size);
    if (strstr(trial->source, "Wave") && group_size[0] > SMALLEST_WAVE) // the results depend on the size of waves
        return;
    trial->launch.overlaps = NULL;
    FOR_EACH (device, trial->devices) {
        if (!suits_device(trial->source, device))
            continue;
        trial->launch.device = device;
        check_stage(trial, device->name, options, OUTCOME_DEVICE_DIFFERS);
    }
}

// The kernel and its derivatives must take the same decisions, although each rounds in its own way.
static void check_ties(Trial *trial, GradcheckOptions options) {
    trial->kernel = find_entry(compile_random(trial->source, NULL), "step");
    trial->launch.device = &interp_device;
    trial->launch.uneven_rounding = trial->seed + 1;
    check_stage(trial, "rounded unevenly", options, OUTCOME_DECISIONS_DIFFER);
}

static void check_all(void *data) {
    Trial *trial = data;
    trial->kernel = find_entry(compile_random(trial->source, "UNTIED"), "step");
    read_launch(trial);
    if (trial->seed / 2 % 2)
        declare_overlaps(trial);

    GradcheckOptions options = DEFAULT_GRADCHECK_OPTIONS;
    options.elements = strtoul(setting(trial, "elements"), NULL, 10);
    options.samples = 2;
    options.optimize = trial->seed % 4 != 0;
    if (options.optimize)
        check_stage(trial, "sdc's pipeline", options, OUTCOME_STAGES_DIFFER);
    else
        check_stage(trial, "grad", options, OUTCOME_WRONG_SLOPE);
    options.samples = 1;
    options.optimize = true;
    check_devices(trial, options);
    if (strstr(trial->source, "#ifdef UNTIED"))
        check_ties(trial, options);
}

Outcome judge_kernel(const char *source, uint64_t seed, const Device **devices_to_try, const char **message) {
    Trial trial = {
        .source = source, .seed = seed, .devices = devices_to_try, .stage = "parse", .outcome = OUTCOME_INVALID};
    if (context_run(context_current(), check_all, &trial))
        return trial.loose ? OUTCOME_AGREES_LOOSELY : OUTCOME_AGREES;
    *message = describe_failure(trial.stage, context_take_diagnostics(context_current()));
    return trial.outcome;
}
