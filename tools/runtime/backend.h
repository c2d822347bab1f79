// What libsd and sd-run need of a kind of device: memory that stays on it, compiled kernels, and a queue of work.
//
// Work runs in the order in which it is given, and may still be under way when a call returns. Faults are reported
// with fail(). compile() runs in the context that is to own the kernel. The rest run in the context that opened the
// processor, one at a time; but where memory is the host's, launch() runs in the kernel's.
#ifndef SD_TOOLS_RUNTIME_BACKEND_H
#define SD_TOOLS_RUNTIME_BACKEND_H

#include "tools/runtime/shader.h"

typedef struct Backend Backend;

// A backend's own struct begins with this one, as with the next two.
typedef struct {
    uint64_t start; // its address, or 0 on a backend without addresses
    uint64_t size;
    char *mapped; // where the host sees it, if it does
} Allocation;

typedef struct {
    Allocation *allocation; // NULL for memory that is not ours
    uint64_t start, size;   // as in an Allocation
} Span;

typedef struct {
    Context *context;
    Binding **bindings;
    Shader shader;
    Span log; // of the shader's messages, from the first launch on
} Program;

typedef struct {
    const Backend *backend;
    const char *name;
    bool is_gpu;
    uint32_t binding_alignment; // of the start of a span, on a backend without addresses
    Program **unchecked;        // those whose logs may hold a trap that has not been reported
    GroupLimits group;          // on a backend without addresses
    uint64_t memory_bytes;      // of a GPU, or 0 if that is not known
} Processor;

typedef enum {
    MEMORY_OF_HOST,    // and work is done when a call returns
    MEMORY_ADDRESSED,  // the device's own, with addresses that other libraries share
    MEMORY_IN_BUFFERS, // known only by allocation and offset
} MemoryKind;

struct Backend {
    const char *name;
    BindingRules rules;
    MemoryKind memory;
    Target target; // that its kernels are written in, if its memory is in buffers
    bool has_textures;
    bool lacks_constant_buffers;
    bool needs_writable_buffers; // since it refuses an allocation that is bound both read-only and read-write

    // All that is made on a processor must be released before its context is destroyed.
    Processor *(*open)(uint32_t index);
    // The contents are unspecified. A backend that can sets `mapped` if `shared` asks for it.
    Allocation *(*allocate)(Processor *processor, uint64_t size, bool shared);
    Allocation *(*allocate_texture)(Processor *processor, const Binding *texture); // is only ever moved whole
    void (*release)(Processor *processor, Allocation *allocation);                 // earlier work may still use it
    // Both are done with the host's bytes when they return.
    void (*write)(Processor *processor, Span to, const void *from);
    void (*read)(Processor *processor, void *to, Span from);
    void (*copy)(Processor *processor, Span to, Span from); // which do not overlap
    void (*zero)(Processor *processor, Span span);
    void (*wait)(Processor *processor);
    void (*flush)(Processor *processor); // unless NULL, starts the launches that it was allowed to hold back

    // Legalises the dispatch's module in place, and uses nothing of the dispatch later but its bindings.
    Program *(*compile)(Processor *processor, Dispatch *dispatch);
    // `spans` has the memory of each binding that is a resource; the others have their bytes. A backend whose kernels
    // keep no log appends what they print to `printed`.
    void (*launch)(Processor *processor, Program *program, const uint32_t groups[3], const Span *spans, Text *printed);
    // Unless NULL, the device's own clock: the seconds that the work between the two calls takes, or -1.
    void (*start_timer)(Processor *processor);
    double (*stop_timer)(Processor *processor);
};

extern const Backend interp_backend, cpu_backend, vulkan_backend, cuda_backend, webgpu_backend;

static inline Span span_of(Allocation *allocation) { return (Span){allocation, allocation->start, allocation->size}; }

// ---- programs.c ----

// For a backend's compile(): a zeroed struct of `size` bytes that begins with a Program.
void *program_new(size_t size, const Dispatch *dispatch);
// Gives a kernel this name in the generated source.
void rename_entry(Function *entry, const char *name);
// What fills one descriptor of a shader.
typedef struct {
    Binding *binding;
    uint32_t slot, element;
    int32_t span; // its index among a launch's spans; -1 for the log, and for bytes that go with the launch
} Descriptor;
Descriptor *program_descriptors(const Program *program);
// NULL for bytes that go with the launch.
const Span *descriptor_span(const Program *program, const Descriptor *descriptor, const Span *spans);
// Launches, and waits if the kernel prints. A trap is reported here or by a later call.
void program_launch(Processor *processor, Program *program, const uint32_t groups[3], const Span *spans, Text *printed);
// Fails if a kernel has trapped so far.
void processor_report_traps(Processor *processor);
// Waits, and then does that.
void processor_wait(Processor *processor);
// Call before the program's context is destroyed.
void program_retire(Processor *processor, Program *program);

// ---- host_memory.c ----

Allocation *host_allocate(Processor *processor, uint64_t size, bool shared);
void host_release(Processor *processor, Allocation *allocation);
void host_write(Processor *processor, Span to, const void *from);
void host_read(Processor *processor, void *to, Span from);
void host_copy(Processor *processor, Span to, Span from);
void host_zero(Processor *processor, Span span);
void host_wait(Processor *processor);
#define HOST_MEMORY_FUNCTIONS                                                                          \
    .memory = MEMORY_OF_HOST, .allocate = host_allocate, .release = host_release, .write = host_write, \
    .read = host_read, .copy = host_copy, .zero = host_zero, .wait = host_wait

// ---- dispatch.c ----

// Device.run() for a backend: uploads the bindings, launches, waits and downloads.
void run_on_backend(const Backend *backend, Dispatch *dispatch);
// What the first run begins with, for a processor that is open already.
void compile_on_processor(Processor *processor, Dispatch *dispatch);

// ---- cuda/cuda.c ----

// The stream for this thread's later work on the processor; NULL for the default one.
void cuda_use_stream(Processor *processor, void *stream);
// Whether this thread's launches on the default stream may be held back until any other work, or a flush.
void cuda_allow_holding(bool is_allowed);

#endif
