// Stands in for NVIDIA's driver and compiler. It runs nothing, and counts what it is asked for.
#include <stdint.h>
#include <stdio.h>

typedef void *Handle;
typedef uint64_t Address;

Handle mock_capturing; // the stream on which a graph is being captured
int mock_launches, mock_graph_launches, mock_waits, mock_strays, mock_allocations;

static int enqueue(Handle stream) {
    mock_strays += mock_capturing && stream != mock_capturing;
    return 0;
}

static int wait_for_gpu(void) {
    mock_waits++;
    return 0;
}

// The driver's functions ignore most of their parameters, and keep the driver's names.
// NOLINTBEGIN
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define DOES(name, parameters, action) \
    int name parameters {              \
        action;                        \
        return 0;                      \
    }
#define SUCCEEDS(name) DOES(name, (void), (void)0)

DOES(cuDeviceGetCount, (int *count), *count = 1)
DOES(cuDeviceGetName, (char *name, int size), snprintf(name, size, "mock"))
DOES(cuDeviceTotalMem_v2, (uint64_t *bytes), *bytes = 1ULL << 36)
DOES(cuDeviceGetAttribute, (int *value), *value = 9)
DOES(cuModuleLoadData, (Handle * module), *module = module)
DOES(nvrtcGetCUBINSize, (Handle program, size_t *size), *size = 1)
DOES(nvrtcGetCUBIN, (Handle program, char *code), *code = 0)
DOES(cuStreamIsCapturing, (Handle stream, int *status), *status = stream == mock_capturing)
DOES(cuCtxSynchronize, (void), wait_for_gpu())
DOES(cuStreamSynchronize, (void), wait_for_gpu())
DOES(cuMemcpyDtoDAsync_v2, (Address to, Address from, size_t size, Handle stream), enqueue(stream))
DOES(cuMemsetD32Async, (Address to, unsigned word, size_t count, Handle stream), enqueue(stream))
DOES(cuMemsetD8Async, (Address to, unsigned char byte, size_t count, Handle stream), enqueue(stream))

int cuMemAllocFromPoolAsync(Address *address, size_t size, Handle pool, Handle stream) {
    static Address next;
    if (!mock_allocations) // as a pool does, it gives the same addresses again
        next = 1ULL << 60;
    *address = next;
    next += (size / 512 + 1) * 512;
    mock_allocations++;
    return enqueue(stream);
}

int cuMemFreeAsync(Address address, Handle stream) {
    mock_allocations--;
    return enqueue(stream);
}

int cuLaunchKernel(Handle function, unsigned groups_x, unsigned groups_y, unsigned groups_z, unsigned size_x,
                   unsigned size_y, unsigned size_z, unsigned shared_bytes, Handle stream) {
    mock_launches++;
    return enqueue(stream);
}

// A graph is the number of its kernels, and there is one in the making at a time.
static intptr_t nodes;
DOES(cuGraphCreate, (Handle * graph), *graph = graph; nodes = 0)
DOES(cuGraphAddKernelNode, (void), nodes++)
DOES(cuGraphInstantiateWithFlags, (intptr_t * executable), *executable = nodes)
DOES(cuGraphLaunch, (intptr_t executable), mock_launches += executable; mock_graph_launches++)

// clang-format off
SUCCEEDS(cuInit) SUCCEEDS(cuGetErrorString) SUCCEEDS(cuDeviceGet) SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2) SUCCEEDS(cuCtxGetCurrent) SUCCEEDS(cuCtxPushCurrent_v2)
SUCCEEDS(cuCtxPopCurrent_v2) SUCCEEDS(cuStreamWaitEvent) SUCCEEDS(cuThreadExchangeStreamCaptureMode)
SUCCEEDS(cuModuleUnload) SUCCEEDS(cuModuleGetFunction) SUCCEEDS(cuMemPoolCreate) SUCCEEDS(cuMemPoolDestroy)
SUCCEEDS(cuMemPoolSetAttribute) SUCCEEDS(cuMemHostAlloc) SUCCEEDS(cuMemFreeHost) SUCCEEDS(cuMemcpyHtoDAsync_v2)
SUCCEEDS(cuMemcpyDtoHAsync_v2) SUCCEEDS(cuEventCreate) SUCCEEDS(cuEventDestroy_v2) SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventSynchronize) SUCCEEDS(cuEventElapsedTime) SUCCEEDS(nvrtcVersion) SUCCEEDS(nvrtcCreateProgram)
SUCCEEDS(nvrtcDestroyProgram) SUCCEEDS(nvrtcCompileProgram) SUCCEEDS(nvrtcGetProgramLogSize)
SUCCEEDS(nvrtcGetProgramLog) SUCCEEDS(cuGraphDestroy) SUCCEEDS(cuGraphExecDestroy)
// NOLINTEND
