// One table of options gives a tool its parser and its help, and through the help its man page and completion.
#include "tools/cli/cli.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>

// What getopt_long returns for a long option, less its index in the table.
enum { FIRST_LONG_OPTION = 256 };
enum { HELP_COLUMN = 32 };

void add_options(Command *command, const Option *options, size_t count) {
    memcpy(arraddnptr(command->options, count), options, count * sizeof(Option));
}

void add_frontend_options(Command *command, FrontendOptions *options) {
    ADD_OPTIONS(
        command, {NULL, 'D', "NAME[=VALUE]", "define a preprocessor macro", .list = &options->defines},
        {NULL, 'I', "DIR", "search DIR for imports and includes", .list = &options->include_paths},
        {"conformance", 0, "T:I[=N]", "let values of interface I hold a T, with tag N", .list = &options->conformances},
        {"matrix-layout-row-major", 0, NULL, "store matrices by rows unless they say otherwise",
         .flag = &options->row_major},
        {"matrix-layout-column-major", 0, NULL, "store them by columns", .cleared = &options->row_major},
        {"fp-mode", 0, "MODE", "`precise` rounds each float operation as written; `fast` is the default",
         .value = &options->fp_mode},
        {"allow-lost-derivatives", 0, NULL, "give zeros, as slangc does, where a derivative is dropped",
         .flag = &options->allow_lost_derivatives},
        {"std", 0, "VERSION", "as if each file began with `#language VERSION`", .value = &options->version},
        {"unscoped-enum", 0, NULL, "treat each plain enum as [UnscopedEnum]", .flag = &options->unscoped_enums},
        {"allow-glsl", 0, NULL, "as if each file began with `import glsl;`", .flag = &options->allow_glsl},
        {"zero-initialize", 0, NULL, "give zeros to local variables with no initial value",
         .flag = &options->zero_initialize});
}

static int argument_kind(const Option *option) {
    return !option->argument ? no_argument : option->argument[0] == '[' ? optional_argument : required_argument;
}

static const char *synopsis(const Option *option) {
    Text text = NULL;
    if (option->letter)
        text_printf(&text, "-%c%s", option->letter, option->name ? ", " : "");
    if (option->name)
        text_printf(&text, "%s%s", option->single_dash ? "-" : "--", option->name);
    if (option->argument)
        text_printf(&text, "%s%s", argument_kind(option) == required_argument ? " " : "", option->argument);
    return text;
}

static void print_help(const Command *command) {
    printf("Usage: %s [OPTION]... %s\n%s\n\nOptions:\n", tool_name(), command->operands, command->summary);
    FOR_EACH (option, command->options) {
        const char *left = synopsis(&option);
        if (strlen(left) + 4 > HELP_COLUMN)
            printf("  %s\n%*s%s\n", left, HELP_COLUMN, "", option.help);
        else
            printf("  %-*s%s\n", HELP_COLUMN - 2, left, option.help);
    }
    printf("\nExit status is %s.\n",
           command->statuses ? command->statuses : "0 on success, 1 for bad input and 2 for a wrong call");
}

static const Option *option_for(const Command *command, int code) {
    if (code >= FIRST_LONG_OPTION)
        return &command->options[code - FIRST_LONG_OPTION];
    for (uint32_t i = 0; i < LEN(command->options); i++)
        if (command->options[i].letter == code)
            return &command->options[i];
    return NULL;
}

// With one dash, getopt would take an unknown word for an abbreviation, or `-obfuscate` for `-o bfuscate`.
static bool is_spelled_out(const Option *option, int code, const char *word) {
    word += strspn(word, "-");
    if (code >= FIRST_LONG_OPTION)
        return strcspn(word, "=") == strlen(option->name);
    return !word[1] || (option->argument && code != 'o');
}

static void apply(const Option *option, const char *argument) {
    if (option->flag)
        *option->flag = true;
    if (option->cleared)
        *option->cleared = false;
    if (option->value)
        *option->value = argument;
    if (option->list)
        arrput(*option->list, argument);
}

static void make_getopt_tables(const Command *command, Text *letters, struct option **words) {
    text_append(letters, "-:"); // operands come in their place, and a missing argument is told apart
    FOR_EACH (option, command->options) {
        int kind = argument_kind(&option);
        if (option.letter)
            text_printf(letters, "%c%.*s", option.letter, kind, "::");
        if (option.name)
            arrput(*words, ((struct option){option.name, kind, NULL, FIRST_LONG_OPTION + (int)option_index}));
    }
    arrput(*words, (struct option){0});
}

static bool takes_two_words(const Option *option) { return option->argument && strchr(option->argument, ' '); }

const char **parse_command_line(Command *command, int argc, char **argv) {
    static bool help, version;
    ADD_OPTIONS(command, {"help", 'h', NULL, "print this help", .flag = &help},
                {"version", 0, NULL, "print the version", .flag = &version});
    Text letters = NULL;
    struct option *words = NULL;
    make_getopt_tables(command, &letters, &words);

    const char **operands = NULL;
    for (;;) {
        const char *word = argv[optind];
        int code = (command->single_dash ? getopt_long_only : getopt_long)(argc, argv, letters, words, NULL);
        if (code == -1)
            break;
        const Option *option = option_for(command, code);
        if (code == 1)
            arrput(operands, optarg);
        else if (code == ':')
            usage_error("option '%s' needs an argument", word);
        else if (!option || (command->single_dash && !is_spelled_out(option, code, word)))
            usage_error("unknown option '%s'", word);
        else if (takes_two_words(option) && optind == argc)
            usage_error("option '%s' needs two arguments", word);
        else if (takes_two_words(option))
            apply(option, format("%s %s", optarg, argv[optind++]));
        else
            apply(option, optarg ? optarg : "");
    }
    for (int i = optind; i < argc; i++)
        arrput(operands, argv[i]);

    if (help)
        print_help(command);
    else if (version)
        printf("%s (sd) " SD_VERSION "\n", tool_name());
    if (help || version)
        tool_exit(EXIT_SUCCESS);
    if (LEN(operands) < command->least_operands)
        usage_error("expected %s", command->operands);
    if (LEN(operands) > command->most_operands)
        usage_error("unexpected operand '%s'", operands[command->most_operands]);
    return operands;
}

uint64_t option_number(const char *option, const char *argument, uint64_t least, uint64_t most) {
    char *end;
    errno = 0;
    uint64_t number = strtoull(argument, &end, 10);
    if (argument[0] < '0' || argument[0] > '9' || *end || errno || number < least || number > most)
        usage_error("%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", option, least, most, argument);
    return number;
}

void add_host_options(Command *command, HostOptions *options) {
    ADD_OPTIONS(
        command,
        {"fvk-use-scalar-layout", 0, NULL, "SPIR-V: align what buffers hold only to its scalars",
         .flag = &options->scalar_layout},
        {"force-glsl-scalar-layout", 0, NULL, "likewise", .flag = &options->scalar_layout},
        {"fvk-use-c-layout", 0, NULL, "SPIR-V: lay buffers out as C does", .flag = &options->c_layout},
        {"fvk-use-dx-layout", 0, NULL, "SPIR-V: lay buffers out as Direct3D does", .flag = &options->dx_layout},
        {"fvk-b-shift", 0, "N SPACE", "add N to the bindings of `b` registers in SPACE, or in `all`",
         .list = &options->shifts[CLASS_B]},
        {"fvk-t-shift", 0, "N SPACE", "likewise for `t`", .list = &options->shifts[CLASS_T]},
        {"fvk-u-shift", 0, "N SPACE", "likewise for `u`", .list = &options->shifts[CLASS_U]},
        {"fvk-s-shift", 0, "N SPACE", "likewise for `s`", .list = &options->shifts[CLASS_S]},
        {"fvk-bind-globals", 0, "N SET", "the binding of the loose uniforms", .value = &options->globals_binding},
        {"bindless-space-index", 0, "N", "the descriptor heap takes the first free set from N on",
         .value = &options->heap_set},
        {"profile", 0, "NAME", "a shader model such as cs_5_0, or a version such as spirv_1_4",
         .list = &options->profiles});
}

void add_legalize_options(Command *command, LegalizeOptions *options) {
    ADD_OPTIONS(command, {"checked", 0, NULL, "keep every memory access in bounds", .flag = &options->checked},
                {"portable-atomics", 0, NULL, "SPIR-V: use no extension for atomics on floats",
                 .flag = &options->portable_atomics});
}

Target option_target(const char *name) {
    Target target = target_named(name);
    if (target != TARGET_COUNT)
        return target;
    Text known = NULL;
    for (int i = 0; i < TARGET_COUNT; i++)
        text_printf(&known, " %s", target_info[i].name);
    usage_error("unknown target '%s'; the targets are:%s", name, known);
}

const Pass *option_pass(const Driver *driver, const char *name) {
    const Pass *pass = find_pass(driver, name);
    if (!pass)
        usage_error("unknown pass '%s'; --list-passes shows them all", name);
    return pass;
}

uint32_t spirv_version_named(const char *name) {
    bool valid = strlen(name) == 3 && name[0] == '1' && strchr("._", name[1]) && strchr("3456", name[2]);
    return valid ? 1U << 16 | (uint32_t)(name[2] - '0') << 8 : 0;
}

const char **split_lists(const char **arguments) {
    const char **items = NULL;
    FOR_EACH (argument, arguments) {
        const char **pieces = split_text(argument, ',');
        FOR_EACH (piece, pieces)
            arrput(items, piece);
    }
    return items;
}

void check_report_format(const char *option, const char *form) {
    if (form && *form && !equal(form, "json"))
        usage_error("%s takes '=json' or nothing, not '%s'", option, form);
}
