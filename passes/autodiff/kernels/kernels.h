// sd-grad: the derivative of a whole kernel, by its buffers, uniforms and textures.
//
// grad.c has the steps. The kernel is copied and flattened; flowing.c lets derivatives through all that Slang's rules
// would drop; accesses.c and textures.c reduce its memory traffic to scalars and vectors; shadows.c gives each of those
// the address of its derivative; and undo.c sees that a reverse kernel leaves the buffers as it found them. The
// transforms themselves are those of sd-fwd and sd-bwd.
#ifndef SD_PASSES_AUTODIFF_KERNELS_KERNELS_H
#define SD_PASSES_AUTODIFF_KERNELS_KERNELS_H

#include "ir/analysis/origins.h"
#include "ir/flow/flow.h"
#include "passes/autodiff/autodiff.h"
#include "passes/host/host.h"

// A piece of a kernel's parameters that can have a shadow: a buffer, a texture, a tensor, a pointer, or plain data.
typedef struct {
    const char *path;
    Type *shadow_type;
    Attribute *attributes;
    Value *shadow; // the kernel's parameter for it, once it has one
    bool is_varied;
} Part;

typedef struct {
    Derivation *d;
    Function *kernel;
    Part *parts;
    const char **varied; // paths
    bool rules_scatter;
    struct {
        Value *key, *value;
    } * twins; // of a handle or a pointer: the one that leads to the same place in the shadow
    struct {
        Value *key, *value;
    } * parameter_reads; // of data in an entry parameter: the same value, with a derivative
    Value **shared_shadows;
} KernelGradient;

bool holds_floats(const Type *type);
static inline bool is_outside_access(const Value *inst) {
    return op_has(inst->op, TRAIT_ACCESSES) && !is_local_pointer(inst->operands[0]);
}

// ---- flowing.c ----

void let_derivatives_through(Function *kernel);
// Where no call is left that uses them.
void make_statics_local(Function *kernel);

// ---- raw_bytes.c, accesses.c ----

void access_raw_bytes_as_floats(Function *kernel);
// In a buffer of bytes, an integer may overwrite a float that has a derivative, and must then clear it.
void store_bits_as_float(Value *store);
// Splits the loads and stores of structs, arrays and matrices with floats in them, outside the function.
void split_accesses(Function *kernel);

// ---- textures.c ----

void replace_sample_by_loads(Value *sample);
// Gives the access, which may have moved under a test of its position, and the index of its texel in a shadow.
Value *guard_texel_access(Value *access, Value **index);

// ---- parts.c ----

// The members of a `cbuffer` are named without it, and share its shadow.
const char *path_of_name(Function *kernel, const char *name);
// Fails if a name in `wrt` is not that of a part, or of a parameter that has some.
Part *find_parts(Function *kernel, const char **wrt);
Part *part_at(KernelGradient *g, const char *path); // NULL if there is none
Value *shadow_parameter(KernelGradient *g, Part *part);

// ---- shadows.c ----

// Whether an access may reach memory that has derivatives.
bool leads_to_varied(KernelGradient *g, Value *access);
// Fills in the derivation's shadowed accesses.
void attach_shadows(KernelGradient *g);

// ---- owners.c ----

// Says of each shadowed store whether other threads may make it too.
void find_contended_writes(KernelGradient *g);

// ---- undo.c ----

// An atomic's old value holds the terms of other threads, and with them derivatives that no mode can follow.
void refuse_varied_old_values(KernelGradient *g);
// The old value of an atomic does no harm if it only steers writes that have no derivative. Removes those.
void remove_bookkeeping(KernelGradient *g);
// Before the sweep is made: has it undo the writes that the kernel may read back. Fails on what cannot be undone.
void plan_undoing(KernelGradient *g);
// After it: removes the others.
void remove_unread_writes(KernelGradient *g);

#endif
