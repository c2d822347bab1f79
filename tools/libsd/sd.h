// libsd: compiles, transforms and runs Slang programs.
//
// The library never exits or prints and has no global state. A program and its kernels belong to one thread at a
// time; different programs may be used on different threads at once. A call that fails returns false or NULL and
// leaves the program as it was; sd_diagnostics() says why.
#ifndef SD_H
#define SD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct SdProgram SdProgram;
typedef struct SdKernel SdKernel;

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

// Compiles an entry point, once, for "interp", "cpu", "vulkan", "cuda" or "webgpu".
SdKernel *sd_kernel_create(SdProgram *program, const char *entry, const char *device);
void sd_kernel_destroy(SdKernel *kernel);
// Gives a buffer or a uniform, by its name in the source, memory that stays the caller's. Each run reads it afresh
// and writes read-write buffers back. A name may be bound again between runs.
bool sd_kernel_bind(SdKernel *kernel, const char *name, void *data, size_t size);
// Dispatches x * y * z thread groups and waits for them.
bool sd_kernel_run(SdKernel *kernel, uint32_t x, uint32_t y, uint32_t z);
// What the last run wrote with printf.
const char *sd_kernel_printed(const SdKernel *kernel);

#ifdef __cplusplus
}
#endif

#endif
