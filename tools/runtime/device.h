// Something that sd-run can run a kernel on. Devices report faults with fail(), and neither print nor exit.
#ifndef SD_TOOLS_RUNTIME_DEVICE_H
#define SD_TOOLS_RUNTIME_DEVICE_H

#include "ir/interp/interp.h"

typedef struct {
    // For all but the interpreter: core IR as an emitter would get it from `sdc`, with `entry` as its only kernel.
    // The device legalises it, in place, with bounds checks: a read out of bounds gives 0, and a write is dropped.
    Module *module;
    Function *entry;
    uint32_t groups[3];
    // From bindings_create() under the device's rules, before legalisation; use binding_find() afterwards.
    // When the run ends, the writable ones hold what one dispatch makes of their first contents.
    Binding **bindings;
    uint32_t timed_runs;             // further dispatches to time, whose results and output are dropped
    InterpOptions interp;            // for the interpreter
    bool runs_often;                 // so that it is worth a long compile, however small this run is
    const LayoutRules *buffer_rules; // NULL for the device's own
    // NULL at first. A device keeps the compiled kernel here and frees it through context_defer(), so that a later
    // run of this Dispatch, with new bytes, sizes and groups, only uploads, launches and reads back.
    void *compiled;

    Text printed;    // set by the device: what the kernel printed
    double *seconds; // set by the device: an stb_ds array with the kernel's own time in each timed run
} Dispatch;

typedef struct {
    const char *name; // for --device
    BindingRules rules;
    // A line for each processor that it could use, the one that it does use first. Fails as `run` would.
    const char **(*list)(void);
    // Fails, saying what to install, if the device is missing; and with the message of a `trap` that is reached.
    void (*run)(Dispatch *dispatch);
} Device;

extern const Device interp_device, cpu_device, vulkan_device, cuda_device, webgpu_device;

extern const Device *const devices[];         // ends with NULL
const Device *device_named(const char *name); // NULL if there is none

// ---- timing.c ----

double seconds_now(void); // on a monotonic clock

#endif
