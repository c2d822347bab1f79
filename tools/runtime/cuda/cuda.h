// The CUDA driver and NVRTC. Both are loaded at run time, and the little of their interfaces that is used is declared
// here, so that sd builds and starts without CUDA.
#ifndef SD_TOOLS_RUNTIME_CUDA_CUDA_H
#define SD_TOOLS_RUNTIME_CUDA_CUDA_H

#include "tools/runtime/backend.h"

typedef void *Handle;
typedef uint64_t Address;

typedef struct {
    int allocation_type, handle_types, location_type, device;
    uint64_t defaults[9];
} PoolProperties;

typedef struct {
    Handle function;
    unsigned groups[3], group_size[3], shared_bytes;
    void **parameters, **extra;
} KernelNode;

enum { ATTRIBUTE_MAJOR = 75, ATTRIBUTE_MINOR = 76 };
enum { ALLOCATION_PINNED = 1, LOCATION_DEVICE = 1, POOL_RELEASE_THRESHOLD = 4, HOST_MEMORY_MAPPED = 2 };
enum { EVENT_WITHOUT_TIMING = 2, CAPTURE_MODE_RELAXED = 2 };

// X(name, suffix of the current symbol, parameters). All return an error number.
#define DRIVER_FUNCTIONS(X)                                                                     \
    X(cuInit, "", (unsigned))                                                                   \
    X(cuGetErrorString, "", (int, const char **))                                               \
    X(cuDeviceGetCount, "", (int *))                                                            \
    X(cuDeviceGet, "", (int *, int))                                                            \
    X(cuDeviceGetName, "", (char *, int, int))                                                  \
    X(cuDeviceTotalMem, "_v2", (uint64_t *, int))                                               \
    X(cuDeviceGetAttribute, "", (int *, int, int))                                              \
    X(cuDevicePrimaryCtxRetain, "", (Handle *, int))                                            \
    X(cuDevicePrimaryCtxRelease, "_v2", (int))                                                  \
    X(cuCtxGetCurrent, "", (Handle *))                                                          \
    X(cuCtxPushCurrent, "_v2", (Handle))                                                        \
    X(cuCtxPopCurrent, "_v2", (Handle *))                                                       \
    X(cuCtxSynchronize, "", (void))                                                             \
    X(cuStreamSynchronize, "", (Handle))                                                        \
    X(cuStreamIsCapturing, "", (Handle, int *))                                                 \
    X(cuStreamWaitEvent, "", (Handle, Handle, unsigned))                                        \
    X(cuThreadExchangeStreamCaptureMode, "", (int *))                                           \
    X(cuModuleLoadData, "", (Handle *, const void *))                                           \
    X(cuModuleUnload, "", (Handle))                                                             \
    X(cuModuleGetFunction, "", (Handle *, Handle, const char *))                                \
    X(cuMemPoolCreate, "", (Handle *, const PoolProperties *))                                  \
    X(cuMemPoolDestroy, "", (Handle))                                                           \
    X(cuMemPoolSetAttribute, "", (Handle, int, void *))                                         \
    X(cuMemAllocFromPoolAsync, "", (Address *, size_t, Handle, Handle))                         \
    X(cuMemFreeAsync, "", (Address, Handle))                                                    \
    X(cuMemHostAlloc, "", (void **, size_t, unsigned))                                          \
    X(cuMemFreeHost, "", (void *))                                                              \
    X(cuMemcpyHtoDAsync, "_v2", (Address, const void *, size_t, Handle))                        \
    X(cuMemcpyDtoHAsync, "_v2", (void *, Address, size_t, Handle))                              \
    X(cuMemcpyDtoDAsync, "_v2", (Address, Address, size_t, Handle))                             \
    X(cuMemsetD32Async, "", (Address, unsigned, size_t, Handle))                                \
    X(cuMemsetD8Async, "", (Address, unsigned char, size_t, Handle))                            \
    X(cuEventCreate, "", (Handle *, unsigned))                                                  \
    X(cuEventDestroy, "_v2", (Handle))                                                          \
    X(cuEventRecord, "", (Handle, Handle))                                                      \
    X(cuEventSynchronize, "", (Handle))                                                         \
    X(cuEventElapsedTime, "", (float *, Handle, Handle))                                        \
    X(cuGraphCreate, "", (Handle *, unsigned))                                                  \
    X(cuGraphDestroy, "", (Handle))                                                             \
    X(cuGraphAddKernelNode, "", (Handle *, Handle, const Handle *, size_t, const KernelNode *)) \
    X(cuGraphInstantiateWithFlags, "", (Handle *, Handle, unsigned long long))                  \
    X(cuGraphLaunch, "", (Handle, Handle))                                                      \
    X(cuGraphExecDestroy, "", (Handle))                                                         \
    X(cuLaunchKernel, "",                                                                       \
      (Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void **, void **))
#define COMPILER_FUNCTIONS(X)                                                                            \
    X(nvrtcVersion, "", (int *, int *))                                                                  \
    X(nvrtcCreateProgram, "", (Handle *, const char *, const char *, int, const char **, const char **)) \
    X(nvrtcDestroyProgram, "", (Handle *))                                                               \
    X(nvrtcCompileProgram, "", (Handle, int, const char **))                                             \
    X(nvrtcGetProgramLogSize, "", (Handle, size_t *))                                                    \
    X(nvrtcGetProgramLog, "", (Handle, char *))                                                          \
    X(nvrtcGetCUBINSize, "", (Handle, size_t *))                                                         \
    X(nvrtcGetCUBIN, "", (Handle, char *))

typedef struct Batches Batches;

typedef struct {
    Processor processor;
#define X(name, suffix, parameters) int(*name) parameters; // NOLINT(bugprone-macro-parentheses)
    DRIVER_FUNCTIONS(X)
    COMPILER_FUNCTIONS(X)
#undef X
    int device;
    Handle context, pool, start, stop;
    uint64_t kernel_count;
    Batches *batches; // NULL until a launch is held back
} Cuda;

// ---- driver.c ----

Processor *cuda_open(uint32_t index);
const char **cuda_list(void);
// Fails, saying what could not be done, unless `error` is 0.
void cuda_check(const Cuda *cuda, int error, const char *doing);
// The device's context is current between these two, and the caller's again afterwards. Nothing may fail in between.
bool cuda_enter(const Cuda *cuda);
void cuda_leave(const Cuda *cuda, bool entered);
// Compiles, unless the cache has the code.
Text cuda_compile(const Cuda *cuda, Text source);

// ---- batches.c ----

int cuda_launch_now(const Cuda *cuda, const KernelNode *node, Handle stream);
bool cuda_can_hold(const Cuda *cuda, size_t parameter_bytes);
// The number tells the kernel from all that have had the same handle.
void cuda_hold(Cuda *cuda, const KernelNode *node, size_t parameter_bytes, uint64_t kernel_number);
// Launches what is held. It goes before any other work.
void cuda_flush(const Cuda *cuda);
void cuda_forget_graphs(const Cuda *cuda);

// ---- memory.c ----

Handle cuda_stream(const Cuda *cuda);
// These two go around work on the stream, in the device's context. They order it after other streams' use of our own
// memory. The caller's memory is the caller's to order.
void cuda_before_use(const Cuda *cuda, Allocation *allocation);
void cuda_after_use(const Cuda *cuda, Allocation *allocation);
// Goes before a wait, which would spoil a graph that is being captured on the stream.
void cuda_refuse_in_graph(const Cuda *cuda);

Allocation *cuda_allocate(Processor *processor, uint64_t size, bool shared);
void cuda_release(Processor *processor, Allocation *allocation);
void cuda_write(Processor *processor, Span to, const void *from);
void cuda_read(Processor *processor, void *to, Span from);
void cuda_copy(Processor *processor, Span to, Span from);
void cuda_zero(Processor *processor, Span span);

#endif
