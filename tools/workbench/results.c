#include "tools/workbench/results.h"

#include "tools/driver/driver.h"
#include "tools/driver/parts.h"
#include "tools/run/run.h"

#include <math.h>
#include <stdlib.h>

// Passes may reorder sums, and floats are printed with six decimals.
static const double RELATIVE_TOLERANCE = 1e-4, ABSOLUTE_TOLERANCE = 1e-5;

typedef struct {
    Module *module;
    const PassOptions *legalization;
    Text printed;
} Trial;

static void run_kernel(Module *part, Function *kernel, void *data) {
    Trial *trial = data;
    const PassOptions *legal = trial->legalization;
    Module *module = module_copy(part);
    Text printed = legal ? run_legalized_in_interpreter(module, kernel->name, legal->target, legal->legalize)
                         : run_in_interpreter(module, kernel->name);
    text_append(&trial->printed, printed);
}

static void run_kernels(void *data) {
    Trial *trial = data;
    Module *module = module_copy(trial->module);
    if (module_features(module) & FEATURE_REQUESTS)
        run_passes(NULL, module, "lower,fwd,bwd");
    Function **kernels = NULL;
    FOR_EACH (function, module->functions)
        if (function->flags & FUNCTION_ENTRY)
            arrput(kernels, function);
    visit_each_alone(kernels, FUNCTION_ENTRY, run_kernel, trial);
}

Results program_results(Module *module, const PassOptions *legalization) {
    Context *context = context_current();
    Trial trial = {module, legalization, NULL};
    bool ran = context_run(context, run_kernels, &trial);
    const char *messages = context_take_diagnostics(context);
    return (Results){ran, !ran ? messages : trial.printed ? trial.printed : ""};
}

// Reads a number with a decimal point, or one that is not finite, and steps over it.
static bool read_float(const char **text, double *number) {
    char *end;
    *number = strtod(*text, &end);
    if (end == *text || (isfinite(*number) && !memchr(*text, '.', (size_t)(end - *text))))
        return false;
    *text = end;
    return true;
}

static bool floats_agree(double x, double y) {
    if (!isfinite(x) || !isfinite(y))
        return x == y || (isnan(x) && isnan(y));
    return fabs(x - y) <= ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * fmax(fabs(x), fabs(y));
}

static bool lines_agree(const char *before, const char *after) {
    while (*before && *after) {
        const char *left = before, *right = after;
        double x, y;
        if (read_float(&left, &x) && read_float(&right, &y)) {
            if (!floats_agree(x, y))
                return false;
            before = left;
            after = right;
        } else if (*before++ != *after++) {
            return false;
        }
    }
    return *before == *after;
}

const char *results_difference(const char *before, const char *after) {
    const char **old_lines = split_text(before, '\n'), **new_lines = split_text(after, '\n');
    for (uint32_t i = 0; i < MIN(LEN(old_lines), LEN(new_lines)); i++)
        if (!lines_agree(old_lines[i], new_lines[i]))
            return format("line %u was '%s' and is now '%s'", i + 1, old_lines[i], new_lines[i]);
    if (LEN(old_lines) != LEN(new_lines))
        return format("there were %u lines and there are now %u", LEN(old_lines), LEN(new_lines));
    return NULL;
}
