// What sd can generate code for, and what each target can do.
#ifndef SD_IR_TARGET_TARGET_H
#define SD_IR_TARGET_TARGET_H

#include "ir/ir.h"
#include "ir/target/layout.h"

typedef enum {
    TARGET_SPIRV,
    TARGET_C,
    TARGET_CUDA,
    TARGET_HLSL,
    TARGET_METAL,
    TARGET_WGSL,
    TARGET_TORCH, // the C++ that binds CUDA kernels to PyTorch
    TARGET_COUNT
} Target;

typedef enum {
    // Resources are plain values in one block of parameters. Without this, each is a global with a binding.
    HAS_RESOURCE_VALUES = 1 << 0,
    HAS_RESOURCE_ARRAYS = 1 << 1,
    HAS_PRIVATE_GLOBALS = 1 << 2,
    HAS_DEVICE_POINTERS = 1 << 3,
    HAS_SHARED_POINTERS = 1 << 4, // as values that can be stored, selected and passed
    HAS_TYPED_BYTES = 1 << 5,     // any scalar, not only `u32`, at a byte offset of a buffer
    HAS_INT8 = 1 << 6,
    HAS_INT16 = 1 << 7,
    HAS_INT64 = 1 << 8,
    HAS_DOUBLE = 1 << 9,
    HAS_TEXTURES = 1 << 10,
    HAS_GROUP_COUNT = 1 << 11,
    HAS_BUFFER_LENGTH = 1 << 12,
    HAS_PRINT = 1 << 13,
    HAS_TRAP = 1 << 14,
    HAS_SPECIALIZATION = 1 << 15, // constants that the host may set when it makes a pipeline
} Capability;

typedef struct {
    const char *name;        // for -target and --target
    const char *switch_name; // for `__target_switch` and `target_is`
    const char *title;       // for messages
    uint32_t capabilities;
    LayoutRules buffer_rules;   // where the host puts the elements of structured buffers
    LayoutRules constant_rules; // and those of constant buffers and loose uniforms
    LayoutRules native_rules;   // how the target's own compiler lays out a struct in a buffer
} TargetInfo;

extern const TargetInfo target_info[TARGET_COUNT];

// Takes slangc's spellings too ("cpp", "spv"). Returns TARGET_COUNT for an unknown name.
Target target_named(const char *name);
static inline bool target_has(Target target, Capability capability) {
    return (target_info[target].capabilities & capability) != 0;
}
// The target that a module has been legalised for, or TARGET_COUNT.
Target module_target(Module *module);
// An entry point's `numthreads`; ones if it has none.
void entry_group_size(const Function *entry, uint32_t size[3]);
// The threads that start for each group: those of the group, or one if the kernel is in lock step.
void entry_started_threads(const Function *entry, uint32_t size[3]);

#endif
