// libsd: compiles, transforms and runs Slang programs.
//
// The library never exits or prints. A call that fails returns false or NULL.
//
// A program belongs to one thread at a time, and sd_diagnostics() says why a call on it failed. Devices, buffers,
// modules and their kernels may be used on many threads at once, and sd_messages() says why a call on them failed.
#ifndef SD_H
#define SD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct SdProgram SdProgram;
typedef struct SdDevice SdDevice;
typedef struct SdBuffer SdBuffer;
typedef struct SdModule SdModule;
typedef struct SdKernel SdKernel;
typedef struct SdTape SdTape;

// ---- Programs ----

// The lists end with NULL, and may be NULL.
typedef struct {
    const char *path; // read unless `text` is given; names the source in messages
    const char *text; // Slang, or IR in any form
    size_t size;      // of `text`; 0 for a C string
    const char *const *entries;
    const char *const *defines; // "NAME" or "NAME=VALUE"
    const char *const *include_paths;
    const char *const *conformances; // "Type:Interface=ID"
    bool row_major;                  // the layout in buffers of matrices that declare none
} SdSource;

// Followed by a NUL. Valid until the next call that takes the same program or one of its kernels.
typedef struct {
    const char *data;
    size_t size;
} SdBytes;

typedef enum { SD_IR_TEXT, SD_IR_BINARY, SD_IR_JSON } SdForm;

const char *sd_version(void);

SdProgram *sd_create(void);
// Destroy a program's kernels first.
void sd_destroy(SdProgram *program);
// The errors and warnings of the last call on the program or one of its kernels; "" if there were none.
const char *sd_diagnostics(const SdProgram *program);

// Replaces the program's contents.
bool sd_load(SdProgram *program, const SdSource *source);
// Runs passes by name, such as "fwd,bwd,opt", with the housekeeping that they need.
bool sd_transform(SdProgram *program, const char *passes);
bool sd_write_ir(SdProgram *program, SdForm form, SdBytes *ir);
// Gives what `sdc -target TARGET` would write. `reflection`, unless NULL, receives the JSON.
bool sd_emit(SdProgram *program, const char *target, SdBytes *code, SdBytes *reflection);

// ---- Devices ----
//
// Work on a device runs in the order in which it was given, and may still be under way when a call returns; but a call
// that is given the host's memory is done with it.
//
// Devices, buffers and modules count their users. Each starts with one, and keeps what it was made from alive.

// The errors and warnings of this thread's last call below that returns `bool` or a new object; "" if there were none.
const char *sd_messages(void);

// "interp", "cpu", "vulkan", "cuda" or "webgpu"; "cuda:1" is the second GPU. NULL opens the best one that is there.
SdDevice *sd_device_open(const char *name);
void sd_device_retain(SdDevice *device);
void sd_device_release(SdDevice *device);
const char *sd_device_name(const SdDevice *device); // such as "cuda", without the number
uint32_t sd_device_number(const SdDevice *device);
const char *sd_device_description(const SdDevice *device);
// Waits for all work so far. Like any later call on the device, it fails if one of those kernels has.
bool sd_device_wait(SdDevice *device);
// On "cuda", gives this thread's later work on the device to a CUstream or a cudaStream_t; NULL is the default stream.
void sd_device_use_stream(SdDevice *device, void *stream);

// ---- Memory ----

typedef enum { SD_NOWHERE, SD_ON_HOST, SD_ON_DEVICE } SdPlace;

// Some bytes, which it does not own. Make one with the functions below.
typedef struct {
    SdPlace place;    // the buffers of "cpu" and "interp" are on the host
    SdBuffer *buffer; // NULL for the caller's memory
    uint64_t start;   // an address; on "vulkan" and "webgpu", an offset in the buffer
    uint64_t size;
} SdView;

// Its contents are unspecified. It may be released while work that uses it is under way.
SdBuffer *sd_buffer_create(SdDevice *device, uint64_t size);
void sd_buffer_retain(SdBuffer *buffer);
void sd_buffer_release(SdBuffer *buffer);
SdDevice *sd_buffer_device(const SdBuffer *buffer);

SdView sd_buffer_view(SdBuffer *buffer);
SdView sd_host_view(const void *data, size_t size);
SdView sd_cuda_view(uint64_t device_pointer, size_t size);
// Is SD_NOWHERE unless the range lies inside the view.
SdView sd_subview(SdView view, uint64_t offset, uint64_t size);
bool sd_views_overlap(SdView a, SdView b);

bool sd_zero(SdDevice *device, SdView view);
// The views have one size, and may overlap. Each is on the host or on the device.
bool sd_copy(SdDevice *device, SdView to, SdView from);

// ---- Modules and their kernels ----

// Takes a copy of the program as it is now.
SdModule *sd_module_create(const SdProgram *program, SdDevice *device);
void sd_module_retain(SdModule *module);
void sd_module_release(SdModule *module);
// NULL past the last.
const char *sd_module_kernel_name(const SdModule *module, uint32_t index);
// The kernel belongs to the module. Its first launch compiles it, unless the cache on disk has its code.
SdKernel *sd_module_kernel(SdModule *module, const char *name);

typedef enum { SD_VALUE, SD_BUFFER, SD_POINTER, SD_TENSOR, SD_TEXTURE } SdParameterKind;

typedef enum {
    SD_MIXED, // scalars of several types, padding, or plain bytes
    SD_BOOL,
    SD_INT8,
    SD_INT16,
    SD_INT32,
    SD_INT64,
    SD_UINT8,
    SD_UINT16,
    SD_UINT32,
    SD_UINT64,
    SD_FLOAT16,
    SD_FLOAT32,
    SD_FLOAT64,
} SdScalar;

enum { SD_MAX_RANK = 5 };

// Scalars that lie side by side in a struct.
typedef struct {
    const char *name; // such as "lights[2].colour"
    SdScalar scalar;
    uint32_t count;
    uint64_t offset;
} SdField;

// Structs and constant buffers are taken apart, so that a parameter is one resource or some numbers of one type.
// Samplers are left out: each is linear, and clamps.
typedef struct {
    const char *name; // its path in the source, such as "scene.lights"
    const char *type; // for people to read
    SdParameterKind kind;
    bool required;      // false if the kernel does not use it, or it has a default
    bool read, written; // what the kernel may do with its contents
    // The value, or one element. It lies as in C on every device: a `float3` takes 12 bytes, and a `bool` one.
    SdScalar scalar;
    uint64_t size;                     // 0 for a tensor of structs
    uint32_t rank, shape[SD_MAX_RANK]; // (3) for a `float3`; a struct of one type of scalar has one axis
    const SdField *fields;             // of a struct
    uint32_t field_count;
    uint32_t axes; // of a texture, with the layers of an array
} SdParameter;

// They last as long as the module.
const SdParameter *sd_kernel_parameters(const SdKernel *kernel, uint32_t *count);
const uint32_t *sd_kernel_group_size(const SdKernel *kernel); // three numbers

typedef struct {
    // Zero for a parameter that is not given. The host's memory is copied to and from a GPU, and the launch waits.
    SdView view;
    // For a tensor or a texture, with the outermost axis first. A texture's rows lie side by side.
    uint32_t rank, shape[SD_MAX_RANK];
    uint32_t strides[SD_MAX_RANK]; // of a tensor, in bytes
} SdArgument;

// Runs as many whole groups as cover the threads, with one argument for each parameter. Arguments may overlap.
bool sd_launch(SdKernel *kernel, const uint32_t threads[3], const SdArgument *arguments);
// What this thread's last launch wrote with printf.
const char *sd_printed(void);

// ---- Tapes ----
//
// A tape records a thread's calls of sd_launch(), sd_copy() and sd_zero(), and gives the gradient of their results. It
// knows memory by its address, so the caller's must stay allocated until the tape's last gradient; buffers and modules
// it keeps alive by itself. A copy from a buffer or a GPU to host memory that is new to the tape is not recorded.
//
// A tape belongs to one thread at a time, and reports through sd_messages().

typedef struct {
    SdView view;
    SdScalar scalar; // of its floats; SD_MIXED if they are of several types
} SdTapeInput;

typedef struct {
    // The most bytes of overwritten values to keep; past that, launches run again. 0 is a quarter of the memory.
    uint64_t budget;
    bool trusts_host;    // do not check that only the recorded calls change the memory that they use
    bool gives_tangents; // save enough to run all launches again, for sd_tape_tangents()
    bool skips_launches; // a rehearsal, which has no gradient
} SdTapeOptions;

// Gradients will be with respect to the inputs as they are now. `options` may be NULL; so may `device`, unless an
// input is from sd_cuda_view().
SdTape *sd_tape_create(SdDevice *device, const SdTapeInput *inputs, uint32_t count, const SdTapeOptions *options);
void sd_tape_destroy(SdTape *tape);
// Call both on one thread. A tape may record again after that, and after a gradient.
bool sd_tape_begin(SdTape *tape);
void sd_tape_end(SdTape *tape);

typedef struct {
    SdView output, seed; // of one size
    SdScalar scalar;
} SdSeed;

// Writes, to one view for each input, the gradient of the sum of the seeds times the outputs as the tape left them.
// Changes no other memory, and may be called many times.
bool sd_tape_gradient(SdTape *tape, const SdSeed *seeds, uint32_t count, const SdView *gradients);
// Forward mode: takes a direction for each input, and writes the tangent of each output to its `seed`.
bool sd_tape_tangents(SdTape *tape, const SdView *directions, const SdSeed *outputs, uint32_t count);

typedef struct {
    uint64_t steps;            // launches and copies
    uint64_t repeated_steps;   // that gradients have run again
    uint64_t most_saved_bytes; // at any time
} SdTapeStatistics;
SdTapeStatistics sd_tape_statistics(const SdTape *tape);

// ---- Kernels that keep their arguments ----
//
// These belong to their program's thread, and report through sd_diagnostics(). Data lies as std430 in buffers, and as
// std140 in uniforms.

// Compiles an entry point, once, for "interp", "cpu", "vulkan", "cuda" or "webgpu".
SdKernel *sd_kernel_create(SdProgram *program, const char *entry, const char *device);
void sd_kernel_destroy(SdKernel *kernel);
// Gives a buffer or a uniform, by its name in the source, memory that stays the caller's. Each run reads it afresh,
// and leaves its results there. A name may be bound again between runs.
bool sd_kernel_bind(SdKernel *kernel, const char *name, void *data, size_t size);
// Dispatches x * y * z thread groups and waits for them.
bool sd_kernel_run(SdKernel *kernel, uint32_t x, uint32_t y, uint32_t z);
// What the last run wrote with printf.
const char *sd_kernel_printed(const SdKernel *kernel);

#ifdef __cplusplus
}
#endif

#endif
