// sd-view: compiles as sdc does, and writes a page that shows every stage.
#include "tools/cli/kernel_inputs.h"
#include "tools/driver/parts.h"
#include "tools/driver/spirv_tools.h"
#include "tools/workbench/view/view.h"

#include <unistd.h>

enum { DEFAULT_PROFILE_STEPS = 50000000 };

typedef struct {
    View view;
    Driver driver;
    const Pass **passes;
    const char *group; // `opt`, while its steps run
    Module *module;

    KernelInputs inputs;
    Dispatch dispatch;
    uint64_t seed;
    bool no_profile;
    Function **kernels;
} Viewer;

static void before_pass(const Pass *pass, Module *module, void *data) {
    (void)module;
    if (pass->steps)
        ((Viewer *)data)->group = pass->name;
}

static void after_pass(const Pass *pass, Module *module, void *data) {
    Viewer *viewer = data;
    if (pass->steps)
        viewer->group = NULL;
    else
        view_add_ir(&viewer->view, pass->name, viewer->group, module);
    if (pass->is_plugin)
        module_verify(module);
}

// ---- Profiles ----

typedef struct {
    Kernel kernel;
    Dispatch dispatch;
} ProfiledRun;

static void run_profiled(void *data) {
    ProfiledRun *run = data;
    kernel_run(&run->kernel, &interp_device, &run->dispatch);
}

static void profile_kernel(Module *part, Function *entry, void *data) {
    Viewer *viewer = data;
    ProfiledRun run = {kernel_create(module_copy(part), entry->name), viewer->dispatch};
    fill_at_random(&run.kernel, viewer->seed, false);
    give_own_inputs(&run.kernel, &viewer->inputs, viewer->kernels);
    ViewProfile profile = {entry->name, attempt(run_profiled, &run), NULL};
    if (!profile.failure) {
        profile.lines = profile_lines(interp_counts(run.dispatch.compiled));
        interp_destroy(run.dispatch.compiled);
    }
    arrput(viewer->view.profiles, profile);
}

static void profile_kernels(Viewer *viewer, Module *module) {
    FOR_EACH (function, module->functions)
        if (function->flags & FUNCTION_ENTRY)
            arrput(viewer->kernels, function);
    visit_each_alone(viewer->kernels, FUNCTION_ENTRY, profile_kernel, viewer);
}

// ---- Compiling ----

static void run_pipeline(void *data) {
    Viewer *viewer = data;
    run_pass_list(&viewer->driver, viewer->module, viewer->passes);
}

static void emit(void *data) {
    Viewer *viewer = data;
    Target target = viewer->driver.options.target;
    Text code = NULL;
    run_passes(&viewer->driver, viewer->module, "sums");
    emit_module(&viewer->driver, &code, viewer->module,
                &(EmitOptions){.debug_lines = true, .locate_every_statement = true});
    view_add_code(&viewer->view, target, target == TARGET_SPIRV ? spirv_disassemble(code, false) : code);
}

// A pass that fails is what the user wants to look into, so the page is still written, with the message in it.
static bool run_step(Viewer *viewer, void (*step)(void *data)) {
    bool succeeded = context_run(context_current(), step, viewer);
    const char *messages = context_take_diagnostics(context_current());
    print_coloured(stderr, messages, colour_diagnostics);
    if (!succeeded)
        viewer->view.failure = messages;
    return succeeded;
}

typedef struct {
    FrontendOptions frontend;
    const char *output, *target, *seed, **loads, **pass_options, **lists;
} Words;

static const char **read_command_line(Viewer *viewer, Words *words, int argc, char **argv) {
    Command command = {"[FILE]...", "Writes a web page with the source, the IR after each pass and the emitted code.",
                       .most_operands = UINT32_MAX};
    add_output_option(&command, &words->output);
    ADD_OPTIONS(
        &command,
        {"target", 't', "TARGET", "spirv, c, cuda (the default), hlsl, metal or wgsl", .value = &words->target},
        {"entry", 'e', "NAME", "show this kernel rather than all", .list = &words->frontend.entries},
        {"load", 0, "FILE.so", "add a plug-in; or with NAME=FILE.npy, an input for the profile", .list = &words->loads},
        {"option", 0, "PASS.NAME[=VALUE]", "set an option in every run of a pass", .list = &words->pass_options},
        {"passes", 'p', "PASS,...", "run these rather than sdc's pipeline, and emit only for --target",
         .list = &words->lists},
        {"no-profile", 0, NULL, "do not run the kernels", .flag = &viewer->no_profile},
        {"seed", 0, "N", "of the profile's random inputs (1)", .value = &words->seed});
    add_input_options(&command, &viewer->inputs);
    add_frontend_options(&command, &words->frontend);
    const char **paths = parse_command_line(&command, argc, argv);
    if (is_standard_output(words->output) && isatty(STDOUT_FILENO))
        usage_error("name the page with -o, and open it in a browser");

    Driver *driver = &viewer->driver;
    load_plugins(driver, take_input_files(words->loads, &viewer->inputs));
    set_pass_options(driver, words->pass_options);
    driver->options.target = option_target(words->target ? words->target : "cuda");
    viewer->passes = words->lists ? option_passes(driver, words->lists) : standard_pipeline(driver, true);
    viewer->seed = option_number("--seed", words->seed, 0, INT64_MAX);
    viewer->dispatch = dispatch_for(&viewer->inputs);
    InterpOptions *interp = &viewer->dispatch.interp;
    *interp =
        (InterpOptions){interp->max_steps ? interp->max_steps : DEFAULT_PROFILE_STEPS, .quiet = true, .count = true};
    return paths;
}

static int view(int argc, char **argv) {
    Viewer viewer = {.driver = {.before = before_pass, .after = after_pass, .data = &viewer}};
    Words words = {.seed = "1", .frontend.skips_test_types = true};
    const char **paths = read_command_line(&viewer, &words, argc, argv);
    viewer.driver.options.checkpoint_report = &viewer.view.plan;
    const char *path = paths ? paths[0] : "standard input", *slash = strrchr(path, '/');
    viewer.view.title = slash ? slash + 1 : path;

    viewer.module = load_operands(paths, &words.frontend);
    Target legalized_for = module_target(viewer.module);
    if (legalized_for != TARGET_COUNT && !words.target)
        viewer.driver.options.target = legalized_for;
    view_add_ir(&viewer.view, "parse", NULL, viewer.module);
    bool succeeded = run_step(&viewer, run_pipeline);
    if (succeeded && !viewer.no_profile && module_target(viewer.module) == TARGET_COUNT)
        profile_kernels(&viewer, module_copy(viewer.module));
    if (succeeded && (words.target || !words.lists))
        succeeded = run_step(&viewer, emit);
    write_output(words.output, view_page(&viewer.view));
    return succeeded ? 0 : EXIT_BAD_INPUT;
}

int main(int argc, char **argv) { return tool_main(argc, argv, view); }
