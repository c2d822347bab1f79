// What the command-line tools share: options, exit statuses and output. Only this folder and the mains print or exit.
#ifndef SD_TOOLS_CLI_CLI_H
#define SD_TOOLS_CLI_CLI_H

#include "ir/forms/formats.h"
#include "tools/driver/driver.h"

#include <stdio.h>

enum { EXIT_BAD_INPUT = 1, EXIT_WRONG_CALL = 2 };

// Runs a tool's body in a context of its own, prints the diagnostics, and gives the exit status: what the body
// returns, or EXIT_BAD_INPUT if it failed or standard output could not be written.
int tool_main(int argc, char **argv, int (*body)(int argc, char **argv));
// The name that the tool was called by, without a directory.
const char *tool_name(void);
// Ends the tool at once, as returning from its body would.
_Noreturn void tool_exit(int status);
_Noreturn void usage_error(const char *pattern, ...) PRINTF_LIKE(1, 2);
// Prints the warnings reported so far, which otherwise wait for the tool to end.
void flush_diagnostics(void);

// ---- Options (options.c) ----

// The pointers say where the option goes; with none, it is accepted and has no effect.
typedef struct {
    const char *name;     // the long form, or NULL
    char letter;          // the short form, or 0
    const char *argument; // its name in the help, or NULL if it takes none; in brackets if it may be left out.
                          // Two names stand for two words, which are given on with a space between them
    const char *help;
    bool *flag;         // set
    bool *cleared;      // unset
    const char **value; // the last argument given; "" where an optional one was left out
    const char ***list; // an stb_ds array of every argument given
    bool single_dash;   // the help spells it with one dash
} Option;

typedef struct {
    const char *operands; // for the usage line, such as "[FILE]"
    const char *summary;
    const char *statuses; // for the help, if they are not the usual ones
    uint32_t least_operands, most_operands;
    Option *options;  // see ADD_OPTIONS
    bool single_dash; // long options may have one dash, as slangc's do
} Command;

// ADD_OPTIONS(&command, {"hex", 0, NULL, "print words", .flag = &hex}, {"entry", 'e', "NAME", "...", .value = &entry});
#define ADD_OPTIONS(command, ...) add_options(command, (Option[]){__VA_ARGS__}, COUNT_OF(((Option[]){__VA_ARGS__})))
void add_options(Command *command, const Option *options, size_t count);
// Adds -D, -I, --conformance and the matrix layouts.
void add_frontend_options(Command *command, FrontendOptions *options);
// Adds the -fvk options that move bindings and change layouts, and -profile.
void add_host_options(Command *command, HostOptions *options);
// Adds what steers legalisation.
void add_legalize_options(Command *command, LegalizeOptions *options);
// Answers --help and --version, ends the tool on a wrong call, and otherwise returns the operands.
const char **parse_command_line(Command *command, int argc, char **argv);
// The argument of an option as a number in a range; a wrong call if it is not one.
uint64_t option_number(const char *option, const char *argument, uint64_t least, uint64_t most);
// For an option whose argument is "[=json]"; `form` is NULL if it was not given.
void check_report_format(const char *option, const char *form);
// The items in the arguments of an option that takes lists with commas.
const char **split_lists(const char **arguments);
// These two end the tool on a name that they do not know.
Target option_target(const char *name);
const Pass *option_pass(const Driver *driver, const char *name);
// For "1.3" to "1.6", with `_` for `.` too; 0 for anything else.
uint32_t spirv_version_named(const char *name);

// ---- Plug-ins and the options of passes (plugins.c) ----

void load_plugins(Driver *driver, const char **paths);
void list_passes(const Driver *driver);
// Adds the arguments of `--option`, then checks all that the driver has been given.
void set_pass_options(Driver *driver, const char **assignments);
// The passes in the arguments of `-p`; a wrong call if they cannot be read.
const Pass **option_passes(const Driver *driver, const char **lists);

// ---- The mains of the filters (filter.c) and the emitters (emitter.c) ----

// A tool that runs one built-in pass, whose options it takes as its own.
int filter_main(int argc, char **argv, const char *pass_name);
int emitter_main(int argc, char **argv, Target target);

// ---- Files (files.c) ----

// Reads Slang or IR from the operands, or from standard input if there are none.
Module *load_operands(const char **paths, FrontendOptions *options);

typedef struct {
    const char *path; // NULL or "-" for standard output
    Text bytes;
} Output;
bool is_standard_output(const char *path);
void add_output(Output **outputs, const char *path, Text bytes);
// The files, an stb_ds array, appear whole and together, or not at all.
void write_outputs(const Output *outputs);
void write_output(const char *path, Text bytes);
// $TMPDIR, or /tmp.
const char *temporary_directory(void);
void add_output_option(Command *command, const char **path);

typedef struct {
    const char *path;
    bool binary, json, strip_locations;
} IrOutput;
void add_ir_output_options(Command *command, IrOutput *output);
void add_strip_option(Command *command, IrOutput *output); // is among those
void write_ir(const IrOutput *output, Module *module);

// ---- Colour (colour.c) ----

// True on a terminal, unless NO_COLOR is set.
bool wants_colour(FILE *stream);
Text colour_diagnostics(const char *text);
Text colour_diff(const char *text);
Text colour_ir(const char *text);
// Colours the text, which may be NULL, with one of the three if the stream wants it.
void print_coloured(FILE *stream, const char *text, Text (*colour)(const char *text));

#endif
