// What the files of libsd share.
#ifndef SD_TOOLS_LIBSD_INTERNAL_H
#define SD_TOOLS_LIBSD_INTERNAL_H

#include "tools/libsd/sd.h"
#include "tools/runtime/backend.h"
#include "tools/runtime/parameters.h"

#include <pthread.h>
#include <stdatomic.h>

// ---- program.c ----

// From malloc, and followed by a NUL.
typedef struct {
    char *data;
    size_t size;
} Kept;

struct SdProgram {
    Kept ir, diagnostics, output, reflection;
};

bool try_to_keep(Kept *kept, const char *bytes, size_t size);
// Runs `body`, and gives the program what it reports. A NULL context is one that there was no memory for.
bool run_for_program(Context *context, SdProgram *program, void (*body)(void *data), void *data);

// ---- messages.c ----

// Each call of the interface begins with this.
void forget_messages(void);
// Adds an error to sd_messages(), and returns false.
bool refuse(const char *pattern, ...) PRINTF_LIKE(1, 2);
void add_messages(const char *messages);
// Runs `body`, and adds what it reports to sd_messages().
bool run_reporting(Context *context, void (*body)(void *data), void *data);
void forget_printed(void);
void add_printed(Text printed);

// ---- devices.c ----

struct SdDevice {
    atomic_uint users;
    pthread_mutex_t lock;      // of the context
    pthread_mutex_t tape_lock; // of the guards of its buffers, and of their tapes. It is taken before any other
    Context *context;
    Processor *processor;
    uint32_t number;
    Allocation **spares; // released, and kept for their next use
    uint64_t spare_bytes;
    SdModule *_Atomic utilities; // the kernels of tapes. It is no user of the device, or neither would ever go
};

static inline const Backend *backend_of(const SdDevice *device) { return device->processor->backend; }
static inline bool uses_host_memory(const SdDevice *device) { return backend_of(device)->memory == MEMORY_OF_HOST; }
// run_reporting() in the device's context.
bool run_on_device(SdDevice *device, void (*body)(void *data), void *data);
bool wait_for_device(SdDevice *device);
bool flush_device(SdDevice *device);
// Releases the module if another thread has come first.
void adopt_utilities(SdDevice *device, SdModule *module);
// run_on_device() for a clean-up, which has nobody to report to.
void clean_up_on_device(SdDevice *device, void (*body)(void *data), void *data);

// ---- buffers.c ----

struct SdBuffer {
    atomic_uint users;
    SdDevice *device;
    Allocation *allocation;
    uint64_t size;
    bool has_address;       // or else the starts of its views count from its own
    atomic_bool is_private; // its maker has promised that only calls of libsd change it
    struct Guard *_Atomic guards;
};

// Equal for the views whose starts count from the same place.
static inline uintptr_t view_origin(SdView view) {
    return view.buffer && !view.buffer->has_address ? (uintptr_t)view.buffer : (uintptr_t)view.place;
}
static inline bool views_overlap(SdView a, SdView b) {
    return a.start < b.start + b.size && b.start < a.start + a.size && a.size && b.size &&
           view_origin(a) == view_origin(b);
}

// These three run in the device's context.
Allocation *device_allocate(SdDevice *device, uint64_t size);
void device_release(SdDevice *device, Allocation *allocation);
void device_release_spares(SdDevice *device);
// Why the device cannot use the view, to follow its name; or NULL.
const char *view_problem(const SdDevice *device, SdView view);
// These two take checked views, and pass no recorder.
bool zero_view(SdDevice *device, SdView view);
bool copy_view(SdDevice *device, SdView to, SdView from);
static inline void *host_address(SdView view) { return (void *)(uintptr_t)view.start; }
static inline Span span_of_view(SdView view) {
    return (Span){view.buffer ? view.buffer->allocation : NULL, view.start, view.size};
}

// ---- modules.c ----

struct SdModule {
    atomic_uint users;
    SdDevice *device;
    Kept ir; // binary, as it was before any kernel was picked from it
    // For the kernels of sd_kernel_create(): std430 in buffers, tensors as plain structs, and no default group size.
    bool is_for_binding;
    pthread_mutex_t lock; // of `kernels`
    uint32_t kernel_count;
    char **names;
    SdKernel **kernels; // NULL until they are asked for
};

// What a kernel's code takes for granted about a launch's arguments. Most launches have all zero.
typedef struct {
    bool overlaps;             // what is written is, in part, another argument too
    bool has_offsets;          // an argument is not a range that the device can bind as it is
    uint64_t values_on_device; // a bit for each parameter whose value the kernel reads from the device's memory
} Circumstances;

enum { MOST_VALUES_ON_DEVICE = 64 };
static inline bool is_read_from_device(Circumstances circumstances, uint32_t parameter) {
    return parameter < MOST_VALUES_ON_DEVICE && circumstances.values_on_device >> parameter & 1;
}

// A kernel as it is compiled for the device.
typedef struct Variant {
    struct Variant *next;
    Circumstances circumstances;
    Program *program;
    Site *sites;        // for each parameter
    uint64_t *defaults; // likewise
    Span *spans;        // for each binding
} Variant;

// What a launch checks, beyond what an SdParameter says.
typedef struct {
    uint32_t alignment;
    bool is_read_only;       // by its type, so that the compiler takes its contents to stay the same
    bool can_stay_on_device; // a value that the kernel can read from a buffer
} Demands;

struct SdKernel {
    SdModule *module;
    const char *name;
    pthread_mutex_t lock; // of the context and the variants
    Context *context;
    uint32_t group_size[3];
    uint32_t parameter_count;
    SdParameter *parameters;
    HostParameter *host_parameters;
    Demands *demands;
    Function *spare_entry;         // optimised, and not yet compiled
    Variant *variants;             // those that launches have needed
    atomic_bool failed_to_compile; // at the last try
    struct Binder *binder;         // see binder.c
    struct Study *_Atomic study;   // see tape/tape.h
};

const char *kernel_name(const Function *entry);
// A new copy of it in the current context, with its derivative requests resolved.
Function *prepared_entry(const SdKernel *kernel, bool overlaps, bool optimises);
// Takes IR in any form. Each of its entry points becomes a kernel.
SdModule *module_from_ir(SdDevice *device, const char *ir, size_t size);
// Compiles it if need be; NULL if that fails. The kernel is locked.
Variant *kernel_variant(SdKernel *kernel, Circumstances circumstances);

// ---- describe.c ----

// Fills in the kernel's parameters and demands from its host parameters.
void describe_parameters(SdKernel *kernel, Function *entry, BindingRules rules);

// ---- launch.c ----

// Takes the place of the launches and copies of the thread that has set it. Their arguments have been checked.
typedef struct Recorder {
    bool (*launch)(struct Recorder *recorder, SdKernel *kernel, const uint32_t groups[3], const SdArgument *arguments);
    bool (*copy)(struct Recorder *recorder, SdDevice *device, SdView to, SdView from); // from nowhere, it clears
} Recorder;
extern _Thread_local Recorder *launch_recorder;

bool check_launch_arguments(const SdKernel *kernel, const SdArgument *arguments);
// A value on the device stays there where it can, since fetching it would make the launch wait.
bool value_stays_on_device(const SdKernel *kernel, const SdArgument *arguments, uint32_t index);
// Takes checked arguments, and passes no recorder.
bool launch_groups(SdKernel *kernel, const uint32_t groups[3], const SdArgument *arguments);

// ---- tape/guards.c ----

// Goes before a write, which `recorder` sees unless it is NULL.
void announce_change(SdView view, const Recorder *recorder);
// Goes before anything but libsd gets the buffer's address.
void make_public(SdBuffer *buffer);

#endif
