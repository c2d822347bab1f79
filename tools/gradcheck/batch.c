// Checks many functions, each at the cost of what it calls rather than of the whole module.
#include "ir/formats.h"
#include "tools/gradcheck/gradcheck.h"

typedef struct {
    const GradcheckOptions *options;
    GradcheckReport *report;
    void *data;
} Batch;

typedef struct {
    Text module; // binary IR
    const char *name;
    const GradcheckOptions *options;
    Gradcheck check;
} Job;

static void run_job(void *data) {
    Job *job = data;
    Module *module = module_read("<copy>", job->module, arrlenu(job->module));
    job->check = check_gradient(module_find_function(module, job->name), job->options);
}

static void adopt_text(const char **text) { *text = *text ? intern(*text) : NULL; }

// Copies what the result points at into the current context.
static void adopt_result(Gradcheck *check, Function *function) {
    Disagreement *found = &check->disagreement;
    const char **arguments = NULL;
    FOR_EACH (argument, found->arguments)
        arrput(arguments, intern(argument));
    found->arguments = arguments;
    adopt_text(&found->input);
    adopt_text(&found->output);
    adopt_text(&check->reason);
    for (Mode mode = 0; mode < MODE_COUNT; mode++)
        adopt_text(&check->unavailable[mode]);
    check->function = function;
}

// In a context of its own, so that its memory goes back.
static void check_apart(const Batch *batch, Module *module, Function *function) {
    Job job = {.name = function->name, .options = batch->options};
    module_write(&job.module, module, FORMAT_BINARY);
    Context *context = context_create();
    const char *failure = context ? attempt_in(context, run_job, &job) : "out of memory";
    adopt_result(&job.check, function);
    context_destroy(context);
    arrfree(job.module);
    if (failure)
        fail(NO_LOC, "%s", failure);
    batch->report(&job.check, batch->data);
}

// A module that shares with `whole` the functions and globals that `roots` reach.
static Module part_reached(const Module *whole, Function **roots, uint32_t count) {
    Module part = {.attributes = whole->attributes};
    FOR_EACH (function, whole->functions) {
        function->flags &= ~(FUNCTION_ENTRY | FUNCTION_EXPORT);
        arrput(part.functions, function);
    }
    FOR_EACH (global, whole->globals)
        arrput(part.globals, global);
    for (uint32_t i = 0; i < count; i++)
        roots[i]->flags |= FUNCTION_EXPORT;
    module_remove_unused(&part);
    return part;
}

// By halves, so that no function's share is cut from the whole module.
static void check_range(const Batch *batch, const Module *whole, Function **functions, uint32_t count) {
    Module part = part_reached(whole, functions, count);
    if (count == 1) {
        check_apart(batch, &part, *functions);
    } else {
        check_range(batch, &part, functions, count / 2);
        check_range(batch, &part, functions + count / 2, count - count / 2);
    }
    arrfree(part.functions);
    arrfree(part.globals);
}

void check_gradients(Function **functions, const GradcheckOptions *options, GradcheckReport *report, void *data) {
    check_range(&(Batch){options, report, data}, functions[0]->module, functions, LEN(functions));
}
