// Which functions can be checked, and the modules that hold their derivatives.
#include "tools/gradcheck/subject.h"
#include "ir/derivative.h"
#include "ir/flow/flow.h"
#include "tools/driver/driver.h"

bool is_differentiable(const Function *function) {
    return !is_request(function) && (function->flags & (FUNCTION_FWD | FUNCTION_BWD) || has_custom_rule(function));
}

// The IR has no mark for these, but all are `inline` and have one of a few suffixes.
bool is_wrapper(const Function *function) {
    static const char *const suffixes[] = {".fwd_diff", ".bwd_diff", ".custom_fwd", ".custom_bwd", ".witness", ".rule"};
    for (size_t i = 0; i < COUNT_OF(suffixes) && function->flags & FUNCTION_INLINE; i++) {
        const char *found = strstr(function->name, suffixes[i]);
        if (found && strchr(".", found[strlen(suffixes[i])]))
            return true;
    }
    return false;
}

Function *isolate_function(Function *function, uint32_t role) {
    Module *module = module_copy(function->module);
    FOR_EACH (other, module->functions)
        other->flags &= ~(FUNCTION_ENTRY | FUNCTION_EXPORT);
    Function *copy = module_find_function(module, function->name);
    copy->flags |= role;
    module_remove_unused(module);
    return copy;
}

// ---- The derivatives ----

typedef struct {
    Function *function;
    bool optimize, wanted[MODE_COUNT];
    Function **derivatives;
} Derivation;

static void derive(void *data) {
    Derivation *derivation = data;
    Function *primal = isolate_function(derivation->function, FUNCTION_EXPORT);
    Module *module = primal->module;
    const char *names[MODE_COUNT] = {0};
    primal->flags &= ~FUNCTION_EXPORT;
    for (Mode mode = 0; mode < MODE_COUNT; mode++) {
        if (!derivation->wanted[mode])
            continue;
        Function *request = request_derivative(primal, mode);
        request->flags |= FUNCTION_EXPORT;
        names[mode] = request->name;
    }
    if (derivation->optimize)
        run_standard_pipeline(NULL, module);
    else
        run_passes(NULL, module, "fwd,bwd");
    for (Mode mode = 0; mode < MODE_COUNT; mode++)
        if (names[mode])
            derivation->derivatives[mode] = module_find_function(module, names[mode]);
}

void make_derivatives(Function *function, bool optimize, Function *derivatives[MODE_COUNT],
                      const char *unavailable[MODE_COUNT]) {
    Derivation both = {function, optimize, {0}, derivatives};
    for (Mode mode = 0; mode < MODE_COUNT; mode++) {
        if (!has_derivative_in(function, mode))
            unavailable[mode] = "it is not differentiable in this mode";
        both.wanted[mode] = !unavailable[mode];
        derivatives[mode] = NULL;
    }
    if (!attempt(derive, &both))
        return;
    for (Mode mode = 0; mode < MODE_COUNT; mode++) {
        Derivation one = {function, optimize, {mode == MODE_FWD, mode == MODE_BWD}, derivatives};
        derivatives[mode] = NULL;
        if (both.wanted[mode])
            unavailable[mode] = attempt(derive, &one);
    }
}

// ---- Lost derivatives ----

static void check_requests(void *module) { check_for_lost_derivatives(module, NULL); }

const char *find_lost_derivatives(Function *function, Mode mode) {
    Module *module = function->module;
    request_derivative(function, mode);
    bool is_sound = context_run(context_current(), check_requests, module);
    (void)arrpop(module->functions);
    module_forget_names(module);
    const char *messages = context_take_diagnostics(context_current());
    return is_sound ? NULL : messages;
}

// ---- Tolerances ----

double precision_factor(Module *module) {
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            if (type_lane(inst->type)->kind == TYPE_F16)
                return 100;
    return 1;
}
