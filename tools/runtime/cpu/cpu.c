// The `cpu` device: compiles the C target's output with the system's compiler, and shares the groups among all cores.
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "emit/emit.h"
#include "passes/registry.h"
#include "tools/runtime/cpu/cpu.h"
#include "tools/runtime/parameter_block.h"

enum {
    PARTS_PER_THREAD = 8,
    FEW_THREADS = 256, // up to here, optimising a single run takes longer than it saves
    SHORT_PART_THREADS = 256,
    SUM_TABLE_BYTES = 1 << 17, // see emit/source/c_sums.inc
};

// Returns the message of a trap, or NULL.
typedef const char *RunPart(FILE *output, uint32_t range[6], const uint32_t groups[3], void *globals, bool is_alone);

static const char before_kernel[] =
    "#define SD_PART_ONLY\n"
    "static _Atomic _Bool sd_alone;\n"
    "#ifndef SD_ALONE\n#define SD_ALONE sd_alone\n#endif\n"
    "#include <setjmp.h>\n"
    "#include <stdio.h>\n"
    "static __thread FILE *sd_output;\n"
    "static __thread jmp_buf *sd_escape;\n"
    "static __thread const char *sd_trapped;\n"
    "#define SD_PRINT(...) (fprintf(sd_output, __VA_ARGS__), ftell(sd_output) > 1 << 28 \\\n"
    "    ? SD_TRAP(\"the kernel has printed more than 256 MiB\") : (void)0)\n"
    "#define SD_TRAP(message) (sd_trapped = (message), longjmp(*sd_escape, 1))\n";
static const char after_kernel[] =
    "const char *sd_run_part(FILE *output, uint32_t *range, const uint32_t *groups, void *globals, bool alone) {\n"
    "    jmp_buf escape;\n"
    "    if (sd_alone != alone)\n"
    "        sd_alone = alone;\n"
    "    sd_output = output;\n"
    "    sd_escape = &escape;\n"
    "    if (setjmp(escape))\n"
    "        return sd_trapped;\n"
    "    ComputeVaryingInput input = {{range[0], range[1], range[2]}, {range[3], range[4], range[5]}};\n"
    "    kernel_Part(&input, groups, 0, globals);\n"
    "    return 0;\n"
    "}\n";

typedef struct {
    Processor processor;
    uint32_t cores;
} Cpu;

typedef struct {
    Program program;
    ParameterBlock block;
    RunPart *run;
    bool prints, has_atomics;
    uint32_t group_threads;
    uint64_t stack_bytes;
    double seconds_per_group; // of work in the last launch; negative before the first
} CpuKernel;

static Processor *open_cpu(uint32_t index) {
    if (index)
        fail(NO_LOC, "there is only one cpu device");
    require_c_compiler();
    Cpu *cpu = NEW(Cpu);
    cpu->cores = core_count();
    cpu->processor = (Processor){&cpu_backend, .name = format("%u cores, through `%s`", cpu->cores, c_compiler_name())};
    return &cpu->processor;
}

// ---- Compiling ----

static bool has_op_where(Module *module, bool (*holds)(const Value *inst)) {
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            if (holds(inst))
                return true;
    return false;
}

static bool is_print(const Value *inst) { return inst->op == OP_PRINT; }
static bool is_atomic(const Value *inst) { return op_info[inst->op].shape == SHAPE_ATOMIC; }
static bool is_atomic_or_sum(const Value *inst) { return is_atomic(inst) || inst->op == OP_ACCUMULATE; }

static const char *choose_flags(const Dispatch *dispatch, uint32_t group_threads) {
    double threads = (double)group_threads * dispatch->groups[0] * dispatch->groups[1] * dispatch->groups[2];
    if (dispatch->runs_often || dispatch->timed_runs || threads > FEW_THREADS)
        return "-O2 -march=native";
    // Scalar code compiles soonest, but a program can tell from its atomics whether neighbours keep in step.
    return has_op_where(dispatch->module, is_atomic) ? "-O0" : "-O0 -DSD_LANES=1";
}

static Program *compile(Processor *processor, Dispatch *dispatch) {
    (void)processor;
    CpuKernel *kernel = program_new(sizeof(CpuKernel), dispatch);
    parameters_to_uniforms(dispatch->entry);
    kernel->block = parameter_block_create(dispatch->bindings, LAYOUT_C);
    kernel->seconds_per_group = -1;
    uint32_t size[3];
    entry_group_size(dispatch->entry, size);
    kernel->group_threads = MAX(size[0] * size[1] * size[2], 1);
    rename_entry(dispatch->entry, "kernel");
    legalize(dispatch->module, TARGET_C, (LegalizeOptions){.checked = true, .buffer_rules = dispatch->buffer_rules});
    kernel->prints = has_op_where(dispatch->module, is_print);
    kernel->has_atomics = has_op_where(dispatch->module, is_atomic_or_sum);
    kernel->stack_bytes = bound_stack(dispatch->entry, kernel->group_threads);
    const char *flags = choose_flags(dispatch, kernel->group_threads);
    pass_vectorize(dispatch->module, &(PassOptions){0});

    Text source = NULL;
    text_append(&source, before_kernel);
    emit_source(&source, dispatch->module, &(EmitOptions){.omit_line_directives = true});
    text_append(&source, after_kernel);
    stop_if_errors();
    kernel->run = (RunPart *)load_c_code(source, flags, "sd_run_part");
    arrfree(source);
    return &kernel->program;
}

// ---- Running ----

// A part is a run of groups along x, or some whole rows of them.
typedef struct {
    Job job;
    const CpuKernel *kernel;
    const uint32_t *groups;
    FILE *output;
    uint64_t width, height, parts_along_x, parts_along_y;
    const char *_Atomic trap;
} Launch;

static bool run_part(Job *job, uint64_t part) {
    Launch *launch = (Launch *)job;
    const uint32_t *groups = launch->groups;
    uint64_t band = part / launch->parts_along_x;
    uint64_t x = part % launch->parts_along_x * launch->width, y = band % launch->parts_along_y * launch->height;
    uint32_t z = band / launch->parts_along_y;
    uint32_t range[6] = {x, y, z, MIN(x + launch->width, groups[0]), MIN(y + launch->height, groups[1]), z + 1};
    const char *trap = launch->kernel->run(launch->output, range, groups, launch->kernel->block.bytes, job->is_alone);
    if (trap)
        launch->trap = trap;
    return !trap;
}

static void cut_into_parts(Launch *launch, double group_count) {
    const uint32_t *groups = launch->groups;
    double part_groups = group_count / (launch->job.most_threads * PARTS_PER_THREAD);
    if (!launch->job.is_long)
        part_groups = MAX(part_groups, (double)SHORT_PART_THREADS / launch->kernel->group_threads);
    launch->width = MAX(1, MIN(groups[0], part_groups));
    if (launch->width > MOST_LANES && launch->width < groups[0]) // so that no vector is left half full
        launch->width -= launch->width % MOST_LANES;
    launch->height = MAX(1, MIN(groups[1], part_groups / groups[0]));
    launch->parts_along_x = (groups[0] + launch->width - 1) / launch->width;
    launch->parts_along_y = (groups[1] + launch->height - 1) / launch->height;
    launch->job.parts = launch->parts_along_x * launch->parts_along_y * groups[2];
}

static void launch(Processor *processor, Program *program, const uint32_t groups[3], const Span *spans, Text *printed) {
    CpuKernel *kernel = (CpuKernel *)program;
    parameter_block_fill(&kernel->block, spans);
    double group_count = (double)groups[0] * groups[1] * groups[2];
    Launch launch = {.job = {run_part, .stack_bytes = kernel->stack_bytes}, .kernel = kernel, .groups = groups};
    launch.job.has_atomics = kernel->has_atomics;
    // One thread keeps what is printed in the order of the groups.
    launch.job.most_threads = kernel->prints ? 1 : ((Cpu *)processor)->cores;
    launch.job.is_long = kernel->seconds_per_group < 0
                             ? group_count * kernel->group_threads > SHORT_PART_THREADS
                             : group_count * kernel->seconds_per_group > WORTH_SHARING_SECONDS;
    cut_into_parts(&launch, group_count);
    char *output = NULL;
    size_t output_size = 0;
    if (kernel->prints && !(launch.output = open_memstream(&output, &output_size)))
        fail(NO_LOC, "out of memory");

    int error = run_job(&launch.job);
    kernel->seconds_per_group = launch.job.seconds / group_count;

    if (launch.output) {
        fclose(launch.output);
        text_append_span(printed, output, output_size);
        free(output);
    }
    if (error)
        fail(NO_LOC, "cannot start a thread: %s", strerror(error));
    if (launch.trap)
        fail(NO_LOC, "%s", launch.trap);
}

const Backend cpu_backend = {
    .name = "cpu",
    .rules = {LAYOUT_C, LAYOUT_C, LAYOUT_C},
    HOST_MEMORY_FUNCTIONS,
    .open = open_cpu,
    .compile = compile,
    .launch = launch,
};

static const char **list_processors(void) {
    const char **lines = NULL, *name = open_cpu(0)->name;
    arrput(lines, name);
    return lines;
}

static void run_on_cpu(Dispatch *dispatch) { run_on_backend(&cpu_backend, dispatch); }

const Device cpu_device = {"cpu", {LAYOUT_C, LAYOUT_C, LAYOUT_C}, list_processors, run_on_cpu};
