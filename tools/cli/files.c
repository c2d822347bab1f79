// A tool's input and output.
#include "tools/cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

Module *load_operands(const char **paths, FrontendOptions *options) {
    const char *mode = options->fp_mode;
    if (mode && !equal(mode, "precise") && !equal(mode, "fast") && !equal(mode, "default"))
        usage_error("'-fp-mode %s' is not supported; the choices are: precise fast default", mode);
    FOR_EACH (path, paths)
        arrput(options->inputs, (SourceInput){.path = path});
    if (!paths)
        arrput(options->inputs, (SourceInput){.path = "-"});
    Module *module = load_module(options);
    apply_host_options(module, &options->host);
    if (is_precise_mode(options)) // which IR from a file may lack
        set_attribute_flag(&module->attributes, ATTR_PRECISE);
    return module;
}

bool is_standard_output(const char *path) { return !path || equal(path, "-"); }

// Closes the file. Returns false with errno set.
static bool write_and_close(int file, const char *bytes, size_t size) {
    while (size > 0) {
        ssize_t written = write(file, bytes, size);
        if (written < 0) {
            int cause = errno;
            close(file);
            errno = cause;
            return false;
        }
        bytes += written;
        size -= (size_t)written;
    }
    return close(file) == 0;
}

static bool names_open_file(const char *path) {
    return fnmatch("/dev/std*", path, 0) == 0 || fnmatch("/dev/fd/*", path, 0) == 0 || fnmatch("/proc/*", path, 0) == 0;
}

// A regular file is written under another name and then renamed. Anything else cannot be replaced.
typedef struct {
    const char *temporary, *destination;
} Staged;

static bool stage(const Output *output, Staged **staged) {
    size_t size = arrlenu(output->bytes);
    if (is_standard_output(output->path))
        return (!size || fwrite(output->bytes, size, 1, stdout) == 1) && fflush(stdout) == 0;
    struct stat status;
    bool exists = stat(output->path, &status) == 0;
    if (exists && (!S_ISREG(status.st_mode) || names_open_file(output->path))) {
        int file = open(output->path, O_WRONLY | O_TRUNC);
        return file >= 0 && write_and_close(file, output->bytes, size);
    }
    char resolved[PATH_MAX];
    const char *destination = exists && realpath(output->path, resolved) ? intern(resolved) : output->path;
    const char *slash = strrchr(destination, '/');
    const char *temporary =
        format("%.*s.sd-%d-%u", slash ? (int)(slash + 1 - destination) : 0, destination, getpid(), LEN(*staged));
    int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL, exists ? status.st_mode & 0777 : 0666);
    if (file < 0)
        return false;
    arrput(*staged, ((Staged){temporary, destination}));
    return write_and_close(file, output->bytes, size);
}

static Staged *staged_files;

static void remove_staged_files(void) {
    FOR_EACH (file, staged_files)
        unlink(file.temporary);
}

static void remove_staged_files_and_die(int signal_number) {
    remove_staged_files();
    raise(signal_number);
}

static _Noreturn void fail_to_write(const char *path) {
    int cause = errno;
    remove_staged_files();
    clearerr(stdout);
    if (cause == EPIPE) // the reader has all that it wanted
        _exit(EXIT_BAD_INPUT);
    fail(NO_LOC, "cannot write %s: %s", is_standard_output(path) ? "standard output" : format("'%s'", path),
         strerror(cause));
}

void add_output(Output **outputs, const char *path, Text bytes) { arrput(*outputs, ((Output){path, bytes})); }

void write_outputs(const Output *outputs) {
    stop_if_errors();
    staged_files = NULL;
    arrsetcap(staged_files, LEN(outputs)); // so that it does not move under the signal handler
    struct sigaction clean_up = {.sa_handler = remove_staged_files_and_die, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &clean_up, NULL);
    sigaction(SIGTERM, &clean_up, NULL);

    for (uint32_t i = 0; i < LEN(outputs); i++)
        if (!stage(&outputs[i], &staged_files))
            fail_to_write(outputs[i].path);
    FOR_EACH (file, staged_files)
        if (rename(file.temporary, file.destination) != 0)
            fail_to_write(file.destination);
    staged_files = NULL;
}

void write_output(const char *path, Text bytes) {
    Output *outputs = NULL;
    add_output(&outputs, path, bytes);
    write_outputs(outputs);
    arrfree(outputs);
}

const char *temporary_directory(void) {
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

void add_output_option(Command *command, const char **path) {
    ADD_OPTIONS(command, {"output", 'o', "FILE", "write to FILE rather than standard output", .value = path});
}

void add_strip_option(Command *command, IrOutput *output) {
    ADD_OPTIONS(command,
                {"strip-locations", 0, NULL, "leave source locations out of IR", .flag = &output->strip_locations});
}

void add_ir_output_options(Command *command, IrOutput *output) {
    add_output_option(command, &output->path);
    ADD_OPTIONS(command, {"binary", 'b', NULL, "write binary IR", .flag = &output->binary},
                {"json", 0, NULL, "write IR as JSON", .flag = &output->json});
    add_strip_option(command, output);
}

void write_ir(const IrOutput *output, Module *module) {
    if (output->binary && output->json)
        usage_error("--binary and --json exclude each other");
    if (output->strip_locations)
        strip_locations(module);
    Format form = output->binary ? FORMAT_BINARY : output->json ? FORMAT_JSON : FORMAT_TEXT;
    Text bytes = NULL;
    module_write(&bytes, module, form);
    if (form == FORMAT_TEXT && is_standard_output(output->path) && wants_colour(stdout))
        bytes = colour_ir(bytes);
    write_output(output->path, bytes);
}
