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

static void run_interpreter(Dispatch *dispatch) {
    if (!dispatch->compiled)
        dispatch->compiled = interp_create(dispatch->module, dispatch->interp);
    Interpreter *interp = dispatch->compiled;
    interp_bind(interp, dispatch->bindings);
    interp_dispatch(interp, dispatch->entry, dispatch->groups);
    dispatch->printed = interp_take_output(interp);
    time_host_runs(dispatch, time_once);
}

const Device interp_device = {"interp", INTERP_BINDING_RULES, list_interpreter, run_interpreter};
