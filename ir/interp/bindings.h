// What a host gives a kernel: the bytes of each uniform, constant buffer, buffer and texture, by name.
#ifndef SD_IR_INTERP_BINDINGS_H
#define SD_IR_INTERP_BINDINGS_H

#include "ir/ir.h"
#include "ir/target/layout.h"

typedef enum {
    BINDING_VALUE,     // a loose uniform or an entry point's parameter that is not itself a resource
    BINDING_CONSTANTS, // a constant buffer or a parameter block
    BINDING_BUFFER,    // a structured or byte-address buffer; it may be empty
    BINDING_POINTER,   // what a `device` pointer addresses
    BINDING_TEXTURE,   // one mip level, row by row; also any handle without contents, such as a sampler
} BindingKind;

typedef struct Binding Binding;
struct Binding {
    BindingKind kind;
    const char *name;   // the path to it in the source: "output", "scene.lights", "layers[2].bias"
    Type *type;         // as declared: the buffer, pointer or handle, or a value's own type
    Type *element;      // what the bytes hold, once or repeatedly; void for a byte-address buffer
    Layout layout;      // of the bytes
    Text bytes;         // LEN() is the size. A run leaves the new contents of what is writable here
    uint32_t extent[3]; // of a texture
    // Unless NULL, a buffer or a pointer has no `bytes`: the interpreter works on these, which others may overlap.
    char *borrowed;
    uint64_t borrowed_size;
    // Unless NULL, has a place for every two bytes, where a run in doubles keeps the floats that the bytes round.
    double *unrounded;

    Global *global; // that it is, or is in; NULL for an entry point's parameter
    uint32_t param; // which parameter, if so
    // A resource inside a value or a constant buffer has that as its parent. Where a resource takes room in the
    // layout, the device writes its handle at `offset` in the parent's bytes.
    Binding *parent;
    uint64_t offset;
};

typedef struct {
    LayoutRules buffers, constants, pointers; // `constants` is also for loose uniforms
} BindingRules;

// An array of resources that the host sizes gets this many.
enum { HOST_ARRAY_COUNT = 16 };

// A binding for each uniform global, then each parameter of `entry` (which may be NULL), in order; each is followed
// by those of the resources in it. Values and constant buffers are zero; the rest are empty.
Binding **bindings_create(Module *module, Function *entry, BindingRules rules);
// The same, but a layout that a buffer declares takes the place of `rules`.
Binding **bindings_create_as_declared(Module *module, Function *entry, BindingRules rules);
// Adds the same for one more value, whose matrices lie as `layout` says unless they declare otherwise.
void bindings_add(Binding ***bindings, const char *name, Type *type, Layout layout, BindingRules rules);
// Ignores punctuation if no name is equal, so "scene_lights" finds "scene.lights". NULL if there is none.
Binding *binding_find(Binding **bindings, const char *name);
bool binding_is_writable(const Binding *binding);
static inline uint64_t binding_size(const Binding *binding) {
    return binding->borrowed ? binding->borrowed_size : LEN(binding->bytes);
}
static inline char *binding_memory(const Binding *binding) {
    return binding->borrowed ? binding->borrowed : binding->bytes;
}
uint64_t binding_stride(const Binding *binding);      // 1 for a byte-address buffer
uint64_t binding_count(const Binding *binding);       // whole elements
void binding_resize(Binding *binding, uint64_t size); // new bytes are zero

// One scalar, pointer or resource of a value, and where it lies.
typedef struct {
    Type *type;
    uint64_t offset;
    Attribute *attributes; // of the innermost field that it is in
    bool column_major;     // what holds for the matrices in a resource here
} Leaf;
// In the order of members, so a matrix goes row by row whatever its layout.
Leaf *layout_leaves(Layout layout, Type *type);
// As type_member_count() and type_leaf_count(), but an array that the host sizes has HOST_ARRAY_COUNT elements.
uint32_t host_member_count(const Type *type);
uint64_t host_leaf_count(const Type *type);
// From one row of a matrix to the next, and from one column to the next.
void layout_matrix_strides(Layout layout, Type *matrix, uint64_t *row_stride, uint64_t *column_stride);
// What follows a value's name to name one of its leaves, such as ".lights[2].x".
const char *leaf_path(Type *type, uint32_t leaf);
// These two move a scalar in the form of ir/eval/eval.h, or a pointer.
uint64_t leaf_read(Layout layout, Type *type, const char *bytes);
void leaf_write(Layout layout, Type *type, char *bytes, uint64_t bits);
// These two move a float at an offset in a binding's memory, with all the precision that `unrounded` keeps.
double binding_read_float(const Binding *binding, Type *type, uint64_t offset);
void binding_write_float(Binding *binding, Type *type, uint64_t offset, double number);

#endif
