// Checks many functions, each at the cost of what it calls rather than of the whole module.
#include "ir/forms/formats.h"
#include "tools/driver/parts.h"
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
    adopt_text(&check->messages);
    for (Mode mode = 0; mode < MODE_COUNT; mode++)
        adopt_text(&check->unavailable[mode]);
    check->function = function;
}

// In a context of its own, so that its memory goes back.
static void check_apart(Module *module, Function *function, void *data) {
    const Batch *batch = data;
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

void check_gradients(Function **functions, const GradcheckOptions *options, GradcheckReport *report, void *data) {
    visit_each_alone(functions, FUNCTION_EXPORT, check_apart, &(Batch){options, report, data});
}
