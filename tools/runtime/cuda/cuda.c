// The `cuda` device: NVRTC compiles the kernel and the driver runs it. Both are loaded at run time, and the little of
// their interfaces that is used is declared here, so that sd builds and starts without CUDA.
#include <dlfcn.h>
#include <stdlib.h>

#include "emit/emit.h"
#include "passes/legalize/legalize.h"
#include "tools/runtime/device.h"
#include "tools/runtime/parameter_block.h"
#include "tools/runtime/shader.h"

typedef void *Handle;
typedef uint64_t Address;
enum { ATTRIBUTE_MAJOR = 75, ATTRIBUTE_MINOR = 76 };

// X(name, suffix of the current symbol, parameters). All return an error number.
#define DRIVER_FUNCTIONS(X)                                                  \
    X(cuInit, "", (unsigned))                                                \
    X(cuGetErrorString, "", (int, const char **))                            \
    X(cuDeviceGetCount, "", (int *))                                         \
    X(cuDeviceGet, "", (int *, int))                                         \
    X(cuDeviceGetName, "", (char *, int, int))                               \
    X(cuDeviceGetAttribute, "", (int *, int, int))                           \
    X(cuDevicePrimaryCtxRetain, "", (Handle *, int))                         \
    X(cuDevicePrimaryCtxRelease, "_v2", (int))                               \
    X(cuCtxSetCurrent, "", (Handle))                                         \
    X(cuCtxSynchronize, "", (void))                                          \
    X(cuModuleLoadData, "", (Handle *, const void *))                        \
    X(cuModuleUnload, "", (Handle))                                          \
    X(cuModuleGetFunction, "", (Handle *, Handle, const char *))             \
    X(cuModuleGetGlobal, "_v2", (Address *, size_t *, Handle, const char *)) \
    X(cuMemAlloc, "_v2", (Address *, size_t))                                \
    X(cuMemFree, "_v2", (Address))                                           \
    X(cuMemcpyHtoD, "_v2", (Address, const void *, size_t))                  \
    X(cuMemcpyDtoH, "_v2", (void *, Address, size_t))                        \
    X(cuEventCreate, "", (Handle *, unsigned))                               \
    X(cuEventDestroy, "_v2", (Handle))                                       \
    X(cuEventRecord, "", (Handle, Handle))                                   \
    X(cuEventElapsedTime, "", (float *, Handle, Handle))                     \
    X(cuLaunchKernel, "",                                                    \
      (Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void **, void **))
#define COMPILER_FUNCTIONS(X)                                                                            \
    X(nvrtcCreateProgram, "", (Handle *, const char *, const char *, int, const char **, const char **)) \
    X(nvrtcDestroyProgram, "", (Handle *))                                                               \
    X(nvrtcCompileProgram, "", (Handle, int, const char **))                                             \
    X(nvrtcGetProgramLogSize, "", (Handle, size_t *))                                                    \
    X(nvrtcGetProgramLog, "", (Handle, char *))                                                          \
    X(nvrtcGetCUBINSize, "", (Handle, size_t *))                                                         \
    X(nvrtcGetCUBIN, "", (Handle, char *))

typedef struct {
#define X(name, suffix, parameters) int(*name) parameters; // NOLINT(bugprone-macro-parentheses)
    DRIVER_FUNCTIONS(X)
    COMPILER_FUNCTIONS(X)
#undef X
    int device;
    Handle context, module, kernel, start, stop;
    Address *addresses; // for each binding
    size_t *capacities;
    Binding **bindings; // the dispatch's, with the log
    Shader messages;
} Cuda;

static void check(const Cuda *cuda, int error, const char *doing) {
    const char *reason = "unknown error";
    if (!error)
        return;
    cuda->cuGetErrorString(error, &reason);
    fail(NO_LOC, "CUDA could not %s: %s", doing, reason ? reason : "unknown error");
}

// Neither library is ever closed: they leave threads and exit handlers behind.
static void *open_library(const char *const *names, size_t count, const char *advice) {
    for (size_t i = 0; i < count; i++) {
        void *library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
        if (library)
            return library;
    }
    fail(NO_LOC, "the cuda device needs %s: %s", names[0], advice);
}

static void *find_symbol(void *library, const char *name) {
    void *symbol = dlsym(library, name);
    if (!symbol)
        fail(NO_LOC, "this CUDA has no %s; install version 11.1 or later", name);
    return symbol;
}

static Cuda *load_cuda(void) {
    static const char *const drivers[] = {"libcuda.so.1"};
    static const char *const compilers[] = {"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2",
                                            "/usr/local/cuda/lib64/libnvrtc.so"};
    Cuda *cuda = NEW(Cuda);
#define X(name, suffix, parameters) *(void **)&cuda->name = find_symbol(library, #name suffix);
    void *library = open_library(drivers, COUNT_OF(drivers), "install NVIDIA's driver");
    DRIVER_FUNCTIONS(X)
    library = open_library(compilers, COUNT_OF(compilers), "install the CUDA toolkit, or add it to LD_LIBRARY_PATH");
    COMPILER_FUNCTIONS(X)
#undef X
    check(cuda, cuda->cuInit(0), "start");
    return cuda;
}

static const char **list_gpus(void) {
    Cuda *cuda = load_cuda();
    const char **lines = NULL;
    int count = 0;
    check(cuda, cuda->cuDeviceGetCount(&count), "count its devices");
    for (int i = 0; i < count; i++) {
        char name[256];
        check(cuda, cuda->cuDeviceGet(&cuda->device, i), "find a device");
        check(cuda, cuda->cuDeviceGetName(name, sizeof name, cuda->device), "name a device");
        arrput(lines, intern(name));
    }
    return lines;
}

// ---- Compiling ----

static void release(void *data) {
    Cuda *cuda = data;
    cuda->cuCtxSetCurrent(cuda->context);
    FOR_EACH (address, cuda->addresses)
        if (address)
            cuda->cuMemFree(address);
    if (cuda->start)
        cuda->cuEventDestroy(cuda->start);
    if (cuda->stop)
        cuda->cuEventDestroy(cuda->stop);
    if (cuda->module)
        cuda->cuModuleUnload(cuda->module);
    cuda->cuDevicePrimaryCtxRelease(cuda->device);
}

static void compile(Cuda *cuda, const char *source) {
    int major = 0, minor = 0;
    check(cuda, cuda->cuDeviceGetAttribute(&major, ATTRIBUTE_MAJOR, cuda->device), "describe the device");
    check(cuda, cuda->cuDeviceGetAttribute(&minor, ATTRIBUTE_MINOR, cuda->device), "describe the device");
    const char *options[] = {format("-arch=sm_%d%d", major, minor), "-std=c++17", "-w"};
    Handle program = NULL;
    if (cuda->nvrtcCreateProgram(&program, source, "kernel.cu", 0, NULL, NULL))
        fail(NO_LOC, "NVRTC could not start");
    bool failed = cuda->nvrtcCompileProgram(program, COUNT_OF(options), options) != 0;
    size_t size = 0;
    (failed ? cuda->nvrtcGetProgramLogSize : cuda->nvrtcGetCUBINSize)(program, &size);
    char *output = scratch_zeroed(size + 1);
    (failed ? cuda->nvrtcGetProgramLog : cuda->nvrtcGetCUBIN)(program, output);
    cuda->nvrtcDestroyProgram(&program);
    if (failed)
        fail(NO_LOC, "NVRTC failed:\n%s", output);
    check(cuda, cuda->cuModuleLoadData(&cuda->module, output), "load the kernel");
    scratch_free(output);
    check(cuda, cuda->cuModuleGetFunction(&cuda->kernel, cuda->module, "sd_kernel"), "find the kernel");
}

static Cuda *prepare(Dispatch *dispatch) {
    Cuda *cuda = load_cuda();
    check(cuda, cuda->cuDeviceGet(&cuda->device, 0), "find a device");
    check(cuda, cuda->cuDevicePrimaryCtxRetain(&cuda->context, cuda->device), "open the device");
    context_defer(release, cuda);
    check(cuda, cuda->cuCtxSetCurrent(cuda->context), "open the device");
    check(cuda, cuda->cuEventCreate(&cuda->start, 0), "make a timer");
    check(cuda, cuda->cuEventCreate(&cuda->stop, 0), "make a timer");

    FOR_EACH (binding, dispatch->bindings) {
        if (binding->kind == BINDING_TEXTURE)
            fail(NO_LOC, "the cuda device cannot bind '%s': it has no textures", binding->name);
        arrput(cuda->bindings, binding);
    }
    cuda->messages = shader_add_log(dispatch->module);
    if (cuda->messages.log) {
        cuda->messages.log->layout.rules = LAYOUT_CUDA;
        arrput(cuda->bindings, cuda->messages.log);
    }
    FOR_EACH (binding, cuda->bindings) {
        (void)binding;
        arrput(cuda->addresses, 0);
        arrput(cuda->capacities, 0);
    }

    // Without the source's marks, which would change the kernel's name.
    Attribute *numthreads = NULL;
    const char *size = attribute_text(dispatch->entry->attributes, ATTR_NUMTHREADS);
    set_attribute_text(&numthreads, ATTR_NUMTHREADS, size ? size : "1 1 1");
    set_attribute_text(&numthreads, ATTR_NAME, "sd_kernel");
    dispatch->entry->attributes = numthreads;
    legalize(dispatch->module, TARGET_CUDA, (LegalizeOptions){.checked = true});
    Text source = NULL;
    emit_source(&source, dispatch->module, &(EmitOptions){0});
    compile(cuda, source);
    arrfree(source);
    return cuda;
}

// ---- Running ----

static void upload(Cuda *cuda) {
    FOR_EACH (binding, cuda->bindings) {
        Address *address = &cuda->addresses[binding_index];
        size_t size = MAX(arrlenu(binding->bytes), 1);
        if (binding->kind == BINDING_VALUE || size <= cuda->capacities[binding_index])
            continue;
        if (*address)
            cuda->cuMemFree(*address);
        *address = 0;
        cuda->capacities[binding_index] = 0;
        check(cuda, cuda->cuMemAlloc(address, size), format("allocate '%s'", binding->name));
        cuda->capacities[binding_index] = size;
    }
    shader_gather_inputs(&cuda->messages);
    write_inner_handles(cuda->bindings, cuda->addresses);
    FOR_EACH (binding, cuda->bindings)
        if (cuda->addresses[binding_index] && LEN(binding->bytes))
            check(cuda, cuda->cuMemcpyHtoD(cuda->addresses[binding_index], binding->bytes, arrlenu(binding->bytes)),
                  "upload");

    Text globals = pack_parameter_block(cuda->bindings, cuda->addresses, true);
    Address block = 0;
    size_t size = 0;
    if (LEN(globals)) {
        check(cuda, cuda->cuModuleGetGlobal(&block, &size, cuda->module, "SLANG_globalParams"), "find the parameters");
        check(cuda, cuda->cuMemcpyHtoD(block, globals, MIN(size, LEN(globals))), "upload");
    }
    arrfree(globals);
}

// Returns the seconds that the kernel took.
static double launch(Cuda *cuda, const Dispatch *dispatch) {
    Text block = pack_parameter_block(cuda->bindings, cuda->addresses, false);
    size_t block_size = LEN(block);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's keys for a block of parameters and for its size
    void *parameters[] = {(void *)1, block, (void *)2, &block_size, NULL};
    const uint32_t *groups = dispatch->groups;
    uint32_t size[3];
    entry_group_size(dispatch->entry, size);
    check(cuda, cuda->cuEventRecord(cuda->start, NULL), "start its timer");
    check(cuda,
          cuda->cuLaunchKernel(cuda->kernel, groups[0], groups[1], groups[2], size[0], size[1], size[2], 0, NULL, NULL,
                               block_size ? parameters : NULL),
          "launch the kernel");
    check(cuda, cuda->cuEventRecord(cuda->stop, NULL), "run the kernel");
    check(cuda, cuda->cuCtxSynchronize(), "run the kernel");
    arrfree(block);
    float milliseconds = 0;
    check(cuda, cuda->cuEventElapsedTime(&milliseconds, cuda->start, cuda->stop), "read its timer");
    return milliseconds * 1e-3;
}

static void run_on_gpu(Dispatch *dispatch) {
    if (!dispatch->compiled)
        dispatch->compiled = prepare(dispatch);
    Cuda *cuda = dispatch->compiled;
    check(cuda, cuda->cuCtxSetCurrent(cuda->context), "open the device");
    upload(cuda);
    launch(cuda, dispatch);
    FOR_EACH (binding, cuda->bindings)
        if (binding_is_writable(binding) && cuda->addresses[binding_index] && LEN(binding->bytes))
            check(cuda, cuda->cuMemcpyDtoH(binding->bytes, cuda->addresses[binding_index], arrlenu(binding->bytes)),
                  "read back");
    shader_read_log(&cuda->messages, dispatch);
    for (uint32_t i = 0; i < dispatch->timed_runs; i++)
        arrput(dispatch->seconds, launch(cuda, dispatch));
}

const Device cuda_device = {"cuda", {LAYOUT_CUDA, LAYOUT_CUDA, LAYOUT_CUDA}, list_gpus, run_on_gpu};
