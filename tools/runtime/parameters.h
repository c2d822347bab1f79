// A kernel's parameters as a host names them, and where each lies among the bindings that a device fills.
#ifndef SD_TOOLS_RUNTIME_PARAMETERS_H
#define SD_TOOLS_RUNTIME_PARAMETERS_H

#include "ir/interp/bindings.h"

typedef struct {
    Value *inst;
    bool reads, writes;
} ParameterAccess;

// A resource, or a scalar, vector, matrix or array of those. Structs and constant buffers are taken apart, and
// samplers are left out.
typedef struct {
    const char *name; // "scene.lights[2].colour"
    Type *type;
    uint32_t root;  // counts the uniform globals, then the entry point's parameters
    uint32_t *path; // the members that lead to it from there; a constant buffer takes no step
    bool is_tensor; // a whole TensorView
    bool has_default;
    // What the kernel does: whether it mentions the parameter at all, and with the contents of a resource.
    bool used, read, written;
    ParameterAccess *accesses; // all that make a resource read or written
} HostParameter;

// ---- parameters.c ----

// In the order of their roots. The module must be core IR with no derivative request.
HostParameter *find_host_parameters(Function *entry, bool whole_tensors);

// ---- sites.c ----

// Scalars in the bytes of a binding.
typedef struct {
    Binding *binding;
    uint64_t *offsets;
    uint32_t size; // of each as the host holds it, without padding and with a `bool` in one byte
} Scalars;

enum { TENSOR_MAX_RANK = 5, TENSOR_WORDS = 2 * TENSOR_MAX_RANK + 1 };

typedef struct {
    int32_t resource; // the index of its binding; -1 for a value
    // A value itself; a texture's three extents; a tensor's strides, sizes and rank.
    Scalars scalars;
    Scalars range; // if its buffer has become a view: the first element and the count
} Site;

// The bindings are those of the parameter's module, which the passes of passes/host may have changed since.
Site find_site(Binding **bindings, const HostParameter *parameter);
void scalars_write(const Scalars *scalars, const void *from);
void scalars_read(const Scalars *scalars, void *to);

#endif
