// The `cpu` device: compiles the C target's output with the system's compiler, and shares the groups among all cores.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT: for sched_getaffinity
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "emit/emit.h"
#include "passes/registry.h"
#include "tools/driver/support.h"
#include "tools/runtime/device.h"
#include "tools/runtime/parameter_block.h"

enum {
    MAX_WORKERS = 256,
    PARTS_PER_WORKER = 8,
    WORKER_STACK_BYTES = 1 << 28, // variables live there; pages that are not touched cost nothing
    FEW_THREADS = 256,            // up to here, optimising takes longer than it saves
};

// Returns the message of a trap, or NULL.
typedef const char *RunPart(FILE *output, uint32_t range[6], const uint32_t groups[3], void *entry, void *globals);

static const char before_kernel[] =
    "#include <setjmp.h>\n"
    "#include <stdio.h>\n"
    "static __thread FILE *sd_output;\n"
    "static __thread jmp_buf sd_escape;\n"
    "static __thread const char *sd_trapped;\n"
    "#define SD_PRINT(...) (fprintf(sd_output, __VA_ARGS__), ftell(sd_output) > 1 << 28 \\\n"
    "    ? SD_TRAP(\"the kernel has printed more than 256 MiB\") : (void)0)\n"
    "#define SD_TRAP(message) (sd_trapped = (message), longjmp(sd_escape, 1))\n";
static const char after_kernel[] =
    "const char *sd_run_part(FILE *output, uint32_t *range, const uint32_t *groups, void *entry, void *globals) {\n"
    "    sd_output = output;\n"
    "    if (setjmp(sd_escape))\n"
    "        return sd_trapped;\n"
    "    ComputeVaryingInput input = {{range[0], range[1], range[2]}, {range[3], range[4], range[5]}};\n"
    "    kernel_Part(&input, groups, entry, globals);\n"
    "    return 0;\n"
    "}\n";

typedef struct {
    Text source;
    bool prints, has_atomics;
    RunPart *builds[2]; // quick to compile, and optimised
} Kernel;

// ---- Compiling ----

static void add_words(const char ***words, const char *text) {
    FOR_EACH_OF (word, split_text(text, ' '))
        if (*word)
            arrput(*words, word);
}

static const char *setting(const char *variable, const char *otherwise) {
    const char *value = getenv(variable);
    return value && value[strspn(value, " ")] ? value : otherwise;
}

// Returns what went wrong, or NULL. The program's messages go to `log`.
static const char *run_compiler(const char **command, const char *log) {
    arrput(command, NULL);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child = 0;
    int status = 0, error = posix_spawnp(&child, command[0], &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        return format("the cpu device cannot run `%s`: %s; install gcc or clang, or name a C compiler in CC",
                      command[0], strerror(error));
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    Text messages = NULL;
    return status ? format("`%s` failed:\n%s", command[0], read_file(log, &messages) && messages ? messages : "")
                  : NULL;
}

static const char *write_source(const char *path, Text source) {
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(source, 1, LEN(source), file) == LEN(source);
    return file && fclose(file) == 0 && written ? NULL : format("cannot write %s: %s", path, strerror(errno));
}

static void close_library(void *library) { dlclose(library); }

static RunPart *compile(const Kernel *kernel, bool optimise) {
    // Scalar code compiles soonest, but a program can tell from its atomics whether neighbours keep in step.
    const char *flags = optimise ? "-O2 -march=native" : kernel->has_atomics ? "-O0" : "-O0 -DSD_LANES=1";
    Text folder = NULL;
    text_printf(&folder, "%s/sd-XXXXXX", setting("TMPDIR", "/tmp"));
    if (!mkdtemp(folder))
        fail(NO_LOC, "cannot make a folder in %s: %s", setting("TMPDIR", "/tmp"), strerror(errno));
    const char *files[] = {format("%s/kernel.c", folder), format("%s/kernel.so", folder), format("%s/log", folder)};
    const char **command = NULL;
    add_words(&command, setting("CC", "cc"));
    add_words(&command, setting("SD_CPU_FLAGS", flags));
    add_words(&command, "-w -pipe -fno-math-errno -fPIC -shared -o");
    arrput(command, files[1]);
    arrput(command, files[0]);
    arrput(command, "-lm");

    const char *problem = write_source(files[0], kernel->source);
    problem = problem ? problem : run_compiler(command, files[2]);
    void *library = problem ? NULL : dlopen(files[1], RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        unlink(files[i]);
    rmdir(folder);
    if (!library)
        fail(NO_LOC, "%s", problem ? problem : dlerror());
    context_defer(close_library, library);
    RunPart *run = (RunPart *)dlsym(library, "sd_run_part");
    if (!run)
        fail(NO_LOC, "%s", dlerror());
    return run;
}

static Kernel *generate(Dispatch *dispatch) {
    Kernel *kernel = NEW(Kernel);
    set_attribute_text(&dispatch->entry->attributes, ATTR_NAME, "kernel");
    legalize(dispatch->module, TARGET_C, (LegalizeOptions){.checked = true});
    FOR_EACH (function, dispatch->module->functions)
        FOR_INSTS_DEEP (inst, function->body) {
            kernel->prints |= inst->op == OP_PRINT;
            kernel->has_atomics |= op_info[inst->op].shape == SHAPE_ATOMIC;
        }
    pass_vectorize(dispatch->module, &(PassOptions){0});
    text_append(&kernel->source, before_kernel);
    emit_source(&kernel->source, dispatch->module, &(EmitOptions){0});
    text_append(&kernel->source, after_kernel);
    return kernel;
}

// ---- Running ----

typedef struct {
    RunPart *run;
    const uint32_t *groups;
    Text entry, globals;
    FILE *output;
    uint64_t part_width, parts_in_row, parts;
    atomic_uint_fast64_t next_part;
    const char *_Atomic trap;
} Job;

static uint32_t core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : MIN(CPU_COUNT(&cores), MAX_WORKERS);
}

static void *work(void *data) {
    Job *job = data;
    for (uint64_t part; !job->trap && (part = job->next_part++) < job->parts;) {
        uint64_t row = part / job->parts_in_row, x = part % job->parts_in_row * job->part_width;
        uint32_t y = row % job->groups[1], z = row / job->groups[1];
        uint32_t range[6] = {x, y, z, MIN(x + job->part_width, job->groups[0]), y + 1, z + 1};
        const char *trap = job->run(job->output, range, job->groups, job->entry, job->globals);
        if (trap)
            job->trap = trap;
    }
    return NULL;
}

// Returns an error number.
static int run_job(Job *job, uint32_t workers) {
    const uint32_t *groups = job->groups;
    uint64_t rows = (uint64_t)groups[1] * groups[2];
    job->part_width = MAX(1, MIN(groups[0], (double)groups[0] * (double)rows / (workers * PARTS_PER_WORKER)));
    job->parts_in_row = (groups[0] + job->part_width - 1) / job->part_width;
    job->parts = job->parts_in_row * rows;
    job->next_part = 0;

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    pthread_t threads[MAX_WORKERS];
    uint32_t started = 0;
    int error = 0;
    while (started < MIN(workers, job->parts) && !(error = pthread_create(&threads[started], &attributes, work, job)))
        started++;
    pthread_attr_destroy(&attributes);
    for (uint32_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    return started ? 0 : error;
}

// Returns the seconds that it took. What the kernel prints goes to `printed`, unless that is NULL.
static double launch(Dispatch *dispatch, RunPart *run, Text *printed) {
    uint64_t *addresses = NULL;
    FOR_EACH (binding, dispatch->bindings)
        arrput(addresses, (uintptr_t)binding->bytes);
    write_inner_handles(dispatch->bindings, addresses);
    char *output = NULL;
    size_t output_size = 0;
    Job job = {.run = run,
               .groups = dispatch->groups,
               .entry = pack_parameter_block(dispatch->bindings, addresses, false),
               .globals = pack_parameter_block(dispatch->bindings, addresses, true),
               .output = open_memstream(&output, &output_size)};
    if (!job.output)
        fail(NO_LOC, "out of memory");
    double start = seconds_now();
    // One worker keeps what is printed in the order of the groups.
    int error = run_job(&job, ((Kernel *)dispatch->compiled)->prints ? 1 : core_count());
    double seconds = seconds_now() - start;
    fclose(job.output);
    if (printed && output_size)
        text_append_span(printed, output, output_size);
    free(output);
    arrfree(addresses);
    arrfree(job.entry);
    arrfree(job.globals);
    if (error)
        fail(NO_LOC, "cannot start a thread: %s", strerror(error));
    if (job.trap)
        fail(NO_LOC, "%s", job.trap);
    return seconds;
}

static double time_once(Dispatch *dispatch) {
    return launch(dispatch, ((Kernel *)dispatch->compiled)->builds[true], NULL);
}

static void run_on_cpu(Dispatch *dispatch) {
    if (!dispatch->compiled)
        dispatch->compiled = generate(dispatch);
    Kernel *kernel = dispatch->compiled;
    uint32_t size[3];
    entry_group_size(dispatch->entry, size);
    double threads = 1;
    for (int axis = 0; axis < 3; axis++)
        threads *= (double)size[axis] * dispatch->groups[axis];
    // A kernel that runs a second time is likely to run many more.
    bool optimise = threads > FEW_THREADS || dispatch->timed_runs || kernel->builds[false] || kernel->builds[true];
    if (!kernel->builds[optimise])
        kernel->builds[optimise] = compile(kernel, optimise);
    dispatch->printed = NULL;
    launch(dispatch, kernel->builds[optimise], &dispatch->printed);
    time_host_runs(dispatch, time_once);
}

static const char **list_processors(void) {
    const char **command = NULL, **lines = NULL;
    add_words(&command, setting("CC", "cc"));
    arrput(command, "--version");
    const char *problem = run_compiler(command, "/dev/null");
    if (problem)
        fail(NO_LOC, "%s", problem);
    arrput(lines, format("%u cores, through `%s`", core_count(), setting("CC", "cc")));
    return lines;
}

const Device cpu_device = {"cpu", {LAYOUT_C, LAYOUT_C, LAYOUT_C}, list_processors, run_on_cpu};
