// The device that is always there. It is apart from the list, so that `sdc` links no other.
#include "tools/runtime/device.h"

static const char **list_interpreter(void) {
    const char **lines = NULL;
    arrput(lines, "built-in interpreter");
    return lines;
}

static double time_once(Dispatch *dispatch) {
    double start = seconds_now();
    interp_dispatch(dispatch->compiled, dispatch->entry, dispatch->groups);
    double seconds = seconds_now() - start;
    Text dropped = interp_take_output(dispatch->compiled);
    arrfree(dropped);
    return seconds;
}

// The interpreter writes into the bindings themselves, so the timed runs work on copies.
static void time_runs(Dispatch *dispatch) {
    Text *results = NULL;
    FOR_EACH (binding, dispatch->bindings) {
        arrput(results, binding->bytes);
        binding->bytes = NULL;
        text_append_span(&binding->bytes, results[binding_index], LEN(results[binding_index]));
    }
    for (uint32_t i = 0; i < dispatch->timed_runs; i++)
        arrput(dispatch->seconds, time_once(dispatch));
    FOR_EACH (binding, dispatch->bindings) {
        arrfree(binding->bytes);
        binding->bytes = results[binding_index];
    }
    arrfree(results);
}

static void run_interpreter(Dispatch *dispatch) {
    if (!dispatch->compiled)
        dispatch->compiled = interp_create(dispatch->module, dispatch->interp);
    Interpreter *interp = dispatch->compiled;
    interp_bind(interp, dispatch->bindings);
    interp_dispatch(interp, dispatch->entry, dispatch->groups);
    dispatch->printed = interp_take_output(interp);
    if (dispatch->timed_runs)
        time_runs(dispatch);
}

const Device interp_device = {"interp", INTERP_BINDING_RULES, list_interpreter, run_interpreter};
