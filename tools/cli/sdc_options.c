#include "tools/cli/sdc_options.h"

#include "frontend/vocabulary.h"

#include <ctype.h>
#include <stdlib.h>

// The arguments that need a second look.
typedef struct {
    const char **targets, **entries, **outputs, **stages, **capabilities;
    const char *optimization, *debug, *line_mode, *language, *warnings_as_errors;
    const char **denormal_modes;
    bool print_version, no_codegen;
    const char *grad, **wrt;
    bool grad_forward;
} Words;

static void add_slangc_options(Command *command, SdcOptions *options, Words *words) {
    ADD_OPTIONS(command,
                {"target", 0, "TARGET", "spirv, spirv-asm, c, cpp, cuda, hlsl, metal, wgsl or torch-binding",
                 .list = &words->targets},
                {"entry", 0, "NAME", "compile this kernel rather than all", .list = &words->entries},
                {"specialize", 0, "TYPE", "a generic argument of the last -entry", .value = NULL},
                {"stage", 0, "compute", "the only stage", .list = &words->stages},
                {NULL, 'o', "FILE", "write the code there, or to standard output for -", .list = &words->outputs});
    add_frontend_options(command, &options->frontend);
    add_host_options(command, &options->frontend.host);
    ADD_OPTIONS(command,
                {NULL, 'O', "[LEVEL]", "0 skips the clean-up; 1 to 3 are alike", .value = &words->optimization},
                {NULL, 'g', "[LEVEL]", "record source lines in SPIR-V, unless LEVEL is 0", .value = &words->debug},
                {"reflection-json", 0, "FILE", "describe the host interface", .value = &options->reflection},
                {"depfile", 0, "FILE", "list the files read, as a rule for make", .value = &options->depfile},
                {"capability", 0, "NAME", "spirv_1_N or spvCooperativeVectorNV; others have no effect",
                 .list = &words->capabilities},
                {"line-directive-mode", 0, "MODE", "`none` leaves out #line", .value = &words->line_mode},
                {"fvk-use-entrypoint-name", 0, NULL, "do not name a lone SPIR-V kernel `main`",
                 .flag = &options->emit.keep_entry_names},
                {"no-codegen", 0, NULL, "only check the source", .flag = &words->no_codegen},
                {"warnings-as-errors", 0, "all", "fail on any warning", .value = &words->warnings_as_errors},
                {"report-checkpoint-intermediates", 0, NULL, "as --report", .value = &options->inspector.report},
                {"floating-point-mode", 0, "MODE", "as -fp-mode", .value = &options->frontend.fp_mode},
                {"denorm-mode-fp16", 0, "any", "the only mode: the device decides", .list = &words->denormal_modes},
                {"denorm-mode-fp32", 0, "any", "likewise", .list = &words->denormal_modes},
                {"denorm-mode-fp64", 0, "any", "likewise", .list = &words->denormal_modes},
                {"lang", 0, "slang", "the only language, with hlsl as its subset", .value = &words->language},
                {NULL, 'v', NULL, "print the version on standard error", .flag = &words->print_version},
                {"report-perf-benchmark", 0, NULL, "as --time-passes", .value = &options->inspector.time_passes});
}

static void add_idle_options(Command *command) {
    ADD_OPTIONS(command, {NULL, 'W', "ID", "no effect, nor has -Wno-ID: sd's warnings have no numbers", .value = NULL});
    for (const Word *word = vocabulary; word->name; word++) {
        if (word->kind != WORD_OPTION)
            continue;
        const char *help = "likewise";
        if (word->reason)
            help = format("no effect: %c%s", tolower((unsigned char)word->reason[0]), word->reason + 1);
        ADD_OPTIONS(command, {word->name, 0, word->argument, help, .value = NULL});
    }
}

// `choices` has a space before and after each.
static bool is_one_of(const char *word, const char *choices) { return strstr(choices, format(" %s ", word)) != NULL; }

static void check_choice(const char *option, const char *word, const char *choices) {
    if (word && *word && !is_one_of(word, choices))
        usage_error("'%s%s' is not supported; the choices are:%.*s", option, word, (int)strlen(choices) - 1, choices);
}

static void choose_spirv_version(EmitOptions *emit, const char **names) {
    FOR_EACH (name, names)
        FOR_EACH_OF (part, split_text(name, '+')) {
            if (strncmp(part, "spirv_1_", strlen("spirv_1_")) != 0)
                continue;
            uint32_t version = spirv_version_named(part + strlen("spirv_"));
            emit->spirv_version = MAX(emit->spirv_version, version ? version : spirv_version_named("1.3"));
        }
}

static void read_settings(SdcOptions *options, const Words *words) {
    FOR_EACH (stage, words->stages)
        check_choice("-stage ", stage, " compute ");
    FOR_EACH (mode, words->denormal_modes)
        check_choice("-denorm-mode ", mode, " any ");
    check_choice("-O", words->optimization, " 0 1 2 3 none default high maximal ");
    check_choice("-g", words->debug, " 0 1 2 3 none minimal standard maximal dwarf c7 ");
    check_choice("-line-directive-mode ", words->line_mode, " none default standard ");
    check_choice("-lang ", words->language, " slang hlsl ");
    options->optimize = words->optimization ? !is_one_of(words->optimization, " 0 none ") : !words->no_codegen;
    options->emit.debug_lines = words->debug && !is_one_of(words->debug, " 0 none ");
    options->emit.omit_line_directives = words->line_mode && equal(words->line_mode, "none");
    options->warnings_are_errors = words->warnings_as_errors && equal(words->warnings_as_errors, "all");
    choose_spirv_version(&options->emit, options->frontend.host.profiles);
    choose_spirv_version(&options->emit, words->capabilities);
    FOR_EACH (capability, words->capabilities)
        FOR_EACH_OF (part, split_text(capability, '+'))
            if (strncmp(part, "spv", strlen("spv")) == 0) // the core library may ask for it
                arrput(options->frontend.host.profiles, part);
}

// `-entry k -specialize A -specialize 3` is `-entry k<A,3>`, so the order of the words matters.
static void specialize_entries(const char **entries, int argc, char **argv) {
    uint32_t entry_count = 0;
    for (int i = 1; i < argc; i++) {
        const char *option = argv[i] + strspn(argv[i], "-");
        if (option == argv[i])
            continue;
        entry_count += equal(option, "entry") || strncmp(option, "entry=", strlen("entry=")) == 0;
        bool is_joined = strncmp(option, "specialize=", strlen("specialize=")) == 0;
        if (!equal(option, "specialize") && !is_joined)
            continue;
        if (!entry_count || entry_count > LEN(entries))
            usage_error("-specialize must follow the -entry that it is for");
        const char *entry = entries[entry_count - 1], *type = is_joined ? strchr(option, '=') + 1 : argv[i + 1];
        size_t length = strlen(entry);
        bool has_arguments = length && entry[length - 1] == '>';
        entries[entry_count - 1] =
            format("%.*s%c%s>", (int)(length - has_arguments), entry, has_arguments ? ',' : '<', type);
    }
}

static Job make_job(const char **entries, const char *target, const char *output, bool no_codegen) {
    const char *extension = output ? strrchr(output, '.') : NULL;
    if (!target && output && !extension)
        usage_error("the name '%s' does not tell the target: give -target", output);
    if (!target && output)
        target = extension + 1;
    Job job = {entries, TARGET_COUNT, target && is_one_of(target, " spirv-asm spirv-assembly spv-asm "), output};
    if (target)
        job.target = job.assembly ? TARGET_SPIRV : option_target(target);
    if (no_codegen)
        job.target = TARGET_COUNT;
    return job;
}

static Job *make_jobs(const Words *words) {
    uint32_t count = MAX(LEN(words->outputs), 1);
    bool by_target = LEN(words->targets) > 1 || (count > 1 && !words->targets && LEN(words->entries) != count);
    if (by_target ? words->targets && LEN(words->targets) != count : count > 1 && LEN(words->entries) != count)
        usage_error("give -o once, or once for each -target, or once for each -entry");
    Job *jobs = NULL;
    for (uint32_t i = 0; i < count; i++) {
        const char **entries = count > 1 && !by_target ? NULL : words->entries;
        if (count > 1 && !by_target)
            arrput(entries, words->entries[i]);
        arrput(jobs, make_job(entries, words->targets ? words->targets[by_target ? i : 0] : NULL,
                              words->outputs ? words->outputs[i] : NULL, words->no_codegen));
    }
    return jobs;
}

// `-entry` may name the kernel's derivative, which the front end knows only as the kernel.
static void select_gradient_entries(PassOptions *options, Words *words) {
    const char *derived = format("%s_%s", words->grad, words->grad_forward ? "fwd" : "bwd"), **entries = NULL;
    bool wants_primal = false;
    arrput(entries, words->grad);
    FOR_EACH (entry, words->entries) {
        wants_primal |= equal(entry, words->grad);
        if (!equal(entry, words->grad) && !equal(entry, derived))
            arrput(entries, entry);
    }
    if (!wants_primal)
        set_pass_option(options, "grad", "alone", "");
    words->entries = entries;
}

static void read_gradient(PassOptions *options, Words *words) {
    if (!words->grad && (words->wrt || words->grad_forward))
        usage_error("--wrt and --forward need --grad");
    if (!words->grad)
        return;
    if (!words->wrt)
        usage_error("--grad needs --wrt");
    if (LEN(words->outputs) > MAX(LEN(words->targets), 1))
        usage_error("--grad takes -o once, or once for each -target");
    set_pass_option(options, "grad", "entry", words->grad);
    FOR_EACH (names, words->wrt)
        set_pass_option(options, "grad", "wrt", names);
    if (words->grad_forward)
        set_pass_option(options, "grad", "forward", "");
    if (words->entries)
        select_gradient_entries(options, words);
}

void parse_sdc_options(SdcOptions *options, int argc, char **argv) {
    Command command = {"FILE...", "Compiles Slang for one target, with slangc's command line.",
                       .most_operands = UINT32_MAX, .single_dash = true};
    Words words = {0};
    add_slangc_options(&command, options, &words);
    add_idle_options(&command);
    for (uint32_t i = 0; i < LEN(command.options); i++)
        command.options[i].single_dash = true;
    ADD_OPTIONS(
        &command, {"grad", 0, "KERNEL", "add KERNEL_bwd, its gradient, as sd-grad does", .value = &words.grad},
        {"wrt", 0, "NAME,...", "with --grad: the parameters to differentiate with respect to", .list = &words.wrt},
        {"forward", 0, NULL, "with --grad: add KERNEL_fwd, for tangents, instead", .flag = &words.grad_forward});
    add_legalize_options(&command, &options->inspector.driver.options.legalize);
    ADD_OPTIONS(
        &command, {"scalar", 0, NULL, "C: do not run threads across SIMD lanes", .flag = &options->emit.scalar},
        {"print-pipeline", 0, NULL, "print the shell pipeline that does the same", .flag = &options->print_pipeline});
    add_strip_option(&command, &options->inspector.output);
    add_inspector_options(&command, &options->inspector);
    options->paths = parse_command_line(&command, argc, argv);
    inspector_start(&options->inspector);

    if (words.print_version)
        fputs(SD_VERSION "\n", stderr);
    if (!options->paths && words.print_version)
        tool_exit(EXIT_SUCCESS);
    if (!options->paths)
        usage_error("no input file");
    read_settings(options, &words);
    read_gradient(&options->inspector.driver.options, &words);
    specialize_entries(words.entries, argc, argv);
    options->jobs = make_jobs(&words);
    if (options->reflection && (LEN(options->jobs) > 1 || options->jobs[0].target == TARGET_COUNT))
        usage_error("-reflection-json needs one target and one output");
}
