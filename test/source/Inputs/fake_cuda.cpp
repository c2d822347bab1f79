// The CUDA functions and the kernels that torch.slang's binding needs. A launch goes to a Python callback.
#include <stddef.h>

struct Size {
    unsigned x, y, z;
};

extern "C" {
int (*on_launch)(const char *kernel, Size *grid, Size *block, void **arguments, void *stream);

const char *__kernel__scale() { return "scale"; }
const char *__kernel__scale_fwd_diff() { return "scale.fwd"; }
const char *__kernel__scale_bwd_diff() { return "scale.bwd"; }
const char *fill() { return "fill"; }

int last_error;
int cudaGetLastError() {
    int error = last_error;
    last_error = 0;
    return error;
}
int cudaGetDevice(int *device) { return *device = 0; }
const char *cudaGetErrorString(int) { return "no room"; }
int cudaLaunchKernel(const char *(*kernel)(), Size grid, Size block, void **arguments, size_t, void *stream) {
    return last_error = on_launch(kernel(), &grid, &block, arguments, stream);
}
}
