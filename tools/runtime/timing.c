#include "tools/runtime/device.h"

#include <time.h>

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void time_host_runs(Dispatch *dispatch, double (*time_once)(Dispatch *dispatch)) {
    if (!dispatch->timed_runs)
        return;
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
