// The device that is always there. It is apart from the list, so that `sdc` links no other.
#include <time.h>

#include "tools/run/device.h"

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static const char **list_interpreter(void) {
    const char **lines = NULL;
    arrput(lines, "built-in interpreter");
    return lines;
}

static void time_interpreter(Dispatch *dispatch) {
    Interpreter *interp = dispatch->compiled;
    Text *results = NULL;
    FOR_EACH (binding, dispatch->bindings) {
        Text bytes = NULL;
        text_append_span(&bytes, binding->bytes, LEN(binding->bytes));
        arrput(results, bytes);
    }
    for (uint32_t i = 0; i < dispatch->timed_runs; i++) {
        double start = seconds_now();
        interp_dispatch(interp, dispatch->entry, dispatch->groups);
        arrput(dispatch->seconds, seconds_now() - start);
        Text dropped = interp_take_output(interp);
        arrfree(dropped);
    }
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
        time_interpreter(dispatch);
}

const Device interp_device = {"interp", INTERP_BINDING_RULES, list_interpreter, run_interpreter};
