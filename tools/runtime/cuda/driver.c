// Opening an NVIDIA GPU, and compiling for it.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT: for dladdr
#endif
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/runtime/cache.h"
#include "tools/runtime/cuda/cuda.h"

void cuda_check(const Cuda *cuda, int error, const char *doing) {
    const char *reason = NULL;
    if (!error)
        return;
    cuda->cuGetErrorString(error, &reason);
    fail(NO_LOC, "CUDA could not %s: %s", doing, reason ? reason : "unknown error");
}

bool cuda_enter(const Cuda *cuda) {
    Handle current = NULL;
    cuda->cuCtxGetCurrent(&current);
    return current != cuda->context && cuda->cuCtxPushCurrent(cuda->context) == 0;
}

void cuda_leave(const Cuda *cuda, bool entered) {
    if (entered)
        cuda->cuCtxPopCurrent(&(Handle){NULL});
}

// ---- Opening ----

// Neither library is ever closed: they leave threads and exit handlers behind. One that the process has loaded already
// comes first, since PyTorch and CuPy bring their own.
static void *open_library(const char *const *names, size_t count, const char *advice) {
    for (int mode = RTLD_NOLOAD; mode >= 0; mode -= RTLD_NOLOAD)
        for (size_t i = 0; i < count; i++) {
            void *library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL | mode);
            if (library)
                return library;
        }
    fail(NO_LOC, "the cuda device needs %s: %s", names[0], advice);
}

static void *find_symbol(void *library, const char *name) {
    void *symbol = dlsym(library, name);
    if (!symbol)
        fail(NO_LOC, "this CUDA has no %s; install version 11.7 or later", name);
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
    cuda_check(cuda, cuda->cuInit(0), "start");
    return cuda;
}

static const char *choose_gpu(Cuda *cuda, uint32_t index) {
    char name[256];
    cuda_check(cuda, cuda->cuDeviceGet(&cuda->device, (int)index), format("find GPU %u", index));
    cuda_check(cuda, cuda->cuDeviceGetName(name, sizeof name, cuda->device), "name a device");
    return intern(name);
}

const char **cuda_list(void) {
    Cuda *cuda = load_cuda();
    const char **lines = NULL;
    int count = 0;
    cuda_check(cuda, cuda->cuDeviceGetCount(&count), "count its devices");
    for (int i = 0; i < count; i++) {
        const char *name = choose_gpu(cuda, (uint32_t)i);
        arrput(lines, name);
    }
    return lines;
}

static void close_gpu(void *data) {
    Cuda *cuda = data;
    bool entered = cuda_enter(cuda);
    cuda_forget_graphs(cuda);
    if (cuda->start)
        cuda->cuEventDestroy(cuda->start);
    if (cuda->stop)
        cuda->cuEventDestroy(cuda->stop);
    if (cuda->pool)
        cuda->cuMemPoolDestroy(cuda->pool);
    cuda_leave(cuda, entered);
    cuda->cuDevicePrimaryCtxRelease(cuda->device);
}

static int create_objects(Cuda *cuda) {
    // The pool holds on to this much that is free, so that a loop of allocations does not go to the system.
    uint64_t kept_bytes = 1ULL << 30;
    PoolProperties pool = {ALLOCATION_PINNED, .location_type = LOCATION_DEVICE, .device = cuda->device};
    int error = cuda->cuMemPoolCreate(&cuda->pool, &pool);
    if (!error)
        error = cuda->cuMemPoolSetAttribute(cuda->pool, POOL_RELEASE_THRESHOLD, &kept_bytes);
    if (!error)
        error = cuda->cuEventCreate(&cuda->start, 0);
    return error ? error : cuda->cuEventCreate(&cuda->stop, 0);
}

// The primary context is the one that PyTorch and every other user of CUDA's runtime library share.
Processor *cuda_open(uint32_t index) {
    Cuda *cuda = load_cuda();
    cuda->processor = (Processor){&cuda_backend, choose_gpu(cuda, index), .is_gpu = true};
    cuda_check(cuda, cuda->cuDeviceTotalMem(&cuda->processor.memory_bytes, cuda->device), "measure its memory");
    cuda_check(cuda, cuda->cuDevicePrimaryCtxRetain(&cuda->context, cuda->device), "open the device");
    context_defer(close_gpu, cuda);
    bool entered = cuda_enter(cuda);
    int error = create_objects(cuda);
    cuda_leave(cuda, entered);
    cuda_check(cuda, error, "open the device");
    return &cuda->processor;
}

// ---- Compiling ----

static const char *compiler_path(const Cuda *cuda) {
    Dl_info library = {0};
    dladdr((void *)cuda->nvrtcVersion, &library);
    return library.dli_fname ? library.dli_fname : "";
}

// Kernels with `half` include one of CUDA's headers, which lie beside NVRTC in the toolkit and in its wheels.
static void add_header_folders(const Cuda *cuda, const char ***options) {
    static const char *const folders[] = {"../include", "../../cuda_runtime/include"};
    const char *path = compiler_path(cuda), *slash = strrchr(path, '/');
    for (size_t i = 0; slash && i < COUNT_OF(folders); i++)
        arrput(*options, format("-I%.*s/%s", (int)(slash - path), path, folders[i]));
    arrput(*options, "-I/usr/local/cuda/include");
}

static const char **choose_options(const Cuda *cuda) {
    int major = 0, minor = 0;
    cuda_check(cuda, cuda->cuDeviceGetAttribute(&major, ATTRIBUTE_MAJOR, cuda->device), "describe the device");
    cuda_check(cuda, cuda->cuDeviceGetAttribute(&minor, ATTRIBUTE_MINOR, cuda->device), "describe the device");
    const char **options = NULL;
    arrput(options, format("-arch=sm_%d%d", major, minor));
    arrput(options, "-std=c++17");
    arrput(options, "-w");
    add_header_folders(cuda, &options);
    return options;
}

static Text write_recipe(const Cuda *cuda, const char **options, Text source) {
    int major = 0, minor = 0;
    struct stat library = {0};
    cuda->nvrtcVersion(&major, &minor);
    stat(compiler_path(cuda), &library);
    Text recipe = NULL;
    text_printf(&recipe, "NVRTC %d.%d of %lld bytes\n", major, minor, (long long)library.st_size);
    FOR_EACH (option, options)
        text_printf(&recipe, "%s\n", option);
    text_append_span(&recipe, source, LEN(source));
    return recipe;
}

static Text run_compiler(const Cuda *cuda, const char **options, Text source) {
    Handle program = NULL;
    if (cuda->nvrtcCreateProgram(&program, source, "kernel.cu", 0, NULL, NULL))
        fail(NO_LOC, "NVRTC could not start");
    bool failed = cuda->nvrtcCompileProgram(program, (int)LEN(options), options) != 0;
    size_t size = 0;
    (failed ? cuda->nvrtcGetProgramLogSize : cuda->nvrtcGetCUBINSize)(program, &size);
    Text output = NULL;
    arrsetlen(output, size);
    (failed ? cuda->nvrtcGetProgramLog : cuda->nvrtcGetCUBIN)(program, output);
    cuda->nvrtcDestroyProgram(&program);
    if (failed)
        fail(NO_LOC, "NVRTC failed:\n%s", size ? output : "");
    return output;
}

Text cuda_compile(const Cuda *cuda, Text source) {
    const char **options = choose_options(cuda);
    Text recipe = write_recipe(cuda, options, source), code = NULL;
    if (!cache_find(recipe, &code)) {
        code = run_compiler(cuda, options, source);
        cache_store(recipe, code);
    }
    arrfree(recipe);
    return code;
}
