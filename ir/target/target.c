#include "ir/target/target.h"

#include <stdlib.h>

enum {
    HAS_ALL_NUMBERS = HAS_INT8 | HAS_INT16 | HAS_INT64 | HAS_DOUBLE,
    LIKE_C = HAS_RESOURCE_VALUES | HAS_RESOURCE_ARRAYS | HAS_DEVICE_POINTERS | HAS_SHARED_POINTERS | HAS_TYPED_BYTES |
             HAS_ALL_NUMBERS | HAS_GROUP_COUNT | HAS_BUFFER_LENGTH | HAS_PRINT | HAS_TRAP,
};

const TargetInfo target_info[TARGET_COUNT] = {
    [TARGET_SPIRV] = {"spirv", "spirv", "SPIR-V",
                      HAS_RESOURCE_ARRAYS | HAS_PRIVATE_GLOBALS | HAS_DEVICE_POINTERS | HAS_TYPED_BYTES |
                          HAS_ALL_NUMBERS | HAS_TEXTURES | HAS_GROUP_COUNT | HAS_BUFFER_LENGTH | HAS_PRINT |
                          HAS_SPECIALIZATION,
                      LAYOUT_STD430, LAYOUT_STD140, LAYOUT_STD430},
    [TARGET_C] = {"c", "cpp", "C", LIKE_C, LAYOUT_C, LAYOUT_C, LAYOUT_C},
    [TARGET_CUDA] = {"cuda", "cuda", "CUDA", LIKE_C | HAS_TEXTURES, LAYOUT_CUDA, LAYOUT_CUDA, LAYOUT_CUDA},
    [TARGET_HLSL] = {"hlsl", "hlsl", "HLSL",
                     HAS_RESOURCE_ARRAYS | HAS_PRIVATE_GLOBALS | HAS_INT16 | HAS_INT64 | HAS_DOUBLE | HAS_TEXTURES |
                         HAS_BUFFER_LENGTH | HAS_PRINT,
                     LAYOUT_NATURAL, LAYOUT_D3D_CONSTANT, LAYOUT_STD430},
    [TARGET_METAL] = {"metal", "metal", "Metal",
                      HAS_RESOURCE_ARRAYS | HAS_DEVICE_POINTERS | HAS_SHARED_POINTERS | HAS_TYPED_BYTES | HAS_INT8 |
                          HAS_INT16 | HAS_INT64 | HAS_TEXTURES | HAS_GROUP_COUNT | HAS_SPECIALIZATION,
                      LAYOUT_C, LAYOUT_METAL, LAYOUT_METAL},
    [TARGET_WGSL] = {"wgsl", "wgsl", "WGSL",
                     HAS_PRIVATE_GLOBALS | HAS_TEXTURES | HAS_GROUP_COUNT | HAS_BUFFER_LENGTH | HAS_SPECIALIZATION,
                     LAYOUT_STD430, LAYOUT_STD140, LAYOUT_STD430},
    [TARGET_TORCH] = {"torch-binding", "cuda", "the PyTorch binding", LIKE_C | HAS_TEXTURES, LAYOUT_CUDA, LAYOUT_CUDA,
                      LAYOUT_CUDA},
};

Target target_named(const char *name) {
    if (equal(name, "spv"))
        return TARGET_SPIRV;
    if (equal(name, "cu"))
        return TARGET_CUDA;
    for (Target target = 0; target < TARGET_COUNT; target++)
        if (equal(name, target_info[target].name) || equal(name, target_info[target].switch_name))
            return target;
    return TARGET_COUNT;
}

Target module_target(Module *module) {
    const char *name = attribute_text(module->attributes, ATTR_TARGET);
    return name ? target_named(name) : TARGET_COUNT;
}

void entry_group_size(const Function *entry, uint32_t size[3]) {
    const char *text = attribute_text(entry->attributes, ATTR_NUMTHREADS);
    for (int axis = 0; axis < 3; axis++) {
        char *end = NULL;
        uint32_t count = text ? (uint32_t)strtoul(text, &end, 10) : 1;
        size[axis] = MAX(count, 1);
        text = end;
    }
}

void entry_started_threads(const Function *entry, uint32_t size[3]) {
    if (has_attribute(entry->attributes, ATTR_LOCKSTEP))
        size[0] = size[1] = size[2] = 1;
    else
        entry_group_size(entry, size);
}
