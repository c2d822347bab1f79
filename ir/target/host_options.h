// slangc's options that say how a host lays out and binds a kernel's parameters.
#ifndef SD_IR_TARGET_HOST_OPTIONS_H
#define SD_IR_TARGET_HOST_OPTIONS_H

#include "ir/ir.h"

// The letters of HLSL's registers.
typedef enum { CLASS_B, CLASS_T, CLASS_U, CLASS_S, REGISTER_CLASS_COUNT } RegisterClass;

// Each is as it was written on the command line; all zero is the default.
typedef struct {
    bool scalar_layout, c_layout, dx_layout;
    const char **shifts[REGISTER_CLASS_COUNT]; // stb_ds arrays of "N SPACE" or "N all"
    const char *globals_binding;               // "N SET"
    const char *heap_set;                      // "N"
    const char **profiles;                     // such as "cs_6_0" and "spirv_1_4+SPV_KHR_ray_query"
} HostOptions;

// Writes them into the module as attributes, as if the source had declared each layout and binding.
void apply_host_options(Module *module, const HostOptions *options);

#endif
