// Runs the system's C compiler, and loads what it makes.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT: for environ
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/driver/support.h"
#include "tools/runtime/cache.h"
#include "tools/runtime/cpu/cpu.h"

static const char *setting(const char *variable, const char *otherwise) {
    const char *value = getenv(variable);
    return value && value[strspn(value, " ")] ? value : otherwise;
}

static void add_words(const char ***words, const char *text) {
    FOR_EACH_OF (word, split_text(text, ' '))
        if (*word)
            arrput(*words, word);
}

const char *c_compiler_name(void) { return setting("CC", "cc"); }

// Looks for a program as the shell would.
static bool find_program(const char *name, struct stat *status) {
    if (strchr(name, '/'))
        return access(name, X_OK) == 0 && stat(name, status) == 0;
    FOR_EACH_OF (folder, split_text(setting("PATH", "/bin:/usr/bin"), ':'))
        if (find_program(format("%s/%s", *folder ? folder : ".", name), status) && S_ISREG(status->st_mode))
            return true;
    return false;
}

static const char *cannot_run(const char *program, int error) {
    return format("the cpu device cannot run `%s`: %s; install gcc or clang, or name a C compiler in CC", program,
                  strerror(error));
}

void require_c_compiler(void) {
    const char **words = NULL;
    add_words(&words, c_compiler_name());
    if (!find_program(words[0], &(struct stat){0}))
        fail(NO_LOC, "%s", cannot_run(words[0], ENOENT));
}

// ---- The recipe ----

// What `-march=native` stands for: the first processor's description, without what changes as it runs.
static void describe_processor(Text *recipe) {
    static const char *const keys[] = {"vendor_id", "cpu family", "model", "flags", "Features", "CPU ", "isa", "cpu\t"};
    FILE *file = fopen("/proc/cpuinfo", "re");
    char line[8192];
    while (file && fgets(line, sizeof line, file) && line[0] != '\n')
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            if (strncmp(line, keys[i], strlen(keys[i])) == 0)
                text_append(recipe, line);
    if (file)
        fclose(file);
}

static Text write_recipe(const char **command, Text source) {
    static const char *const variables[] = {"CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH",
                                            "GCC_EXEC_PREFIX"};
    Text recipe = NULL;
    FOR_EACH (word, command) {
        struct stat program;
        text_printf(&recipe, "%s\n", word);
        if (word[0] != '-' && find_program(word, &program))
            text_printf(&recipe, "%lld %lld.%ld\n", (long long)program.st_size, (long long)program.st_mtim.tv_sec,
                        program.st_mtim.tv_nsec);
    }
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        text_printf(&recipe, "%s\n", setting(variables[i], ""));
    text_printf(&recipe, "%s\n", gnu_get_libc_version());
    describe_processor(&recipe);
    text_append_span(&recipe, source, LEN(source));
    return recipe;
}

// ---- Building ----

// The functions below return what went wrong, or NULL.

typedef struct {
    const char *source, *library, *log;
} Files;

static const char *write_whole_file(const char *path, Text contents) {
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(contents, 1, LEN(contents), file) == LEN(contents);
    return file && fclose(file) == 0 && written ? NULL : format("cannot write %s: %s", path, strerror(errno));
}

static const char *run_compiler(const char **command, const Files *files) {
    const char *ending[] = {"-o", files->library, files->source, "-lm", NULL};
    for (size_t i = 0; i < COUNT_OF(ending); i++)
        arrput(command, ending[i]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, files->log, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child = 0;
    int status = 0, error = posix_spawnp(&child, command[0], &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        return cannot_run(command[0], error);
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (!status)
        return NULL;
    Text messages = NULL;
    return format("`%s` failed:\n%s", command[0], read_file(files->log, &messages) && messages ? messages : "");
}

// The library is loaded from a copy, which no other process can damage or remove.
static const char *build_library(const char **command, Text source, Text recipe, const Files *files) {
    Text code = NULL;
    const char *problem = NULL;
    if (cache_find(recipe, &code)) {
        problem = write_whole_file(files->library, code);
    } else {
        problem = write_whole_file(files->source, source);
        if (!problem)
            problem = run_compiler(command, files);
        if (!problem && read_file(files->library, &code))
            cache_store(recipe, code);
    }
    arrfree(code);
    return problem;
}

static void close_library(void *library) { dlclose(library); }

void *load_c_code(Text source, const char *flags, const char *symbol) {
    const char **command = NULL;
    add_words(&command, c_compiler_name());
    add_words(&command, setting("SD_CPU_FLAGS", flags));
    add_words(&command, "-w -pipe -fno-math-errno -fPIC -shared");
    Text recipe = write_recipe(command, source), folder = NULL;
    text_printf(&folder, "%s/sd-XXXXXX", setting("TMPDIR", "/tmp"));
    if (!mkdtemp(folder))
        fail(NO_LOC, "cannot make a folder in %s: %s", setting("TMPDIR", "/tmp"), strerror(errno));
    Files files = {format("%s/kernel.c", folder), format("%s/kernel.so", folder), format("%s/log", folder)};
    const char *problem = build_library(command, source, recipe, &files);
    void *library = problem ? NULL : dlopen(files.library, RTLD_NOW | RTLD_LOCAL);
    unlink(files.source);
    unlink(files.library);
    unlink(files.log);
    rmdir(folder);
    arrfree(recipe);
    if (!library)
        fail(NO_LOC, "%s", problem ? problem : dlerror());
    context_defer(close_library, library);
    void *address = dlsym(library, symbol);
    if (!address)
        fail(NO_LOC, "%s", dlerror());
    return address;
}
