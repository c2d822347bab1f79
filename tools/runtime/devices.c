// The list of devices.
#include "tools/runtime/device.h"

const Device *const devices[] = {
    &interp_device, &cpu_device, &vulkan_device, &cuda_device, &webgpu_device, NULL,
};

const Device *device_named(const char *name) {
    for (const Device *const *device = devices; *device; device++)
        if (equal((*device)->name, name))
            return *device;
    return NULL;
}
