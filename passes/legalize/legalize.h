// sd-legalize: rewrites a module until one target's emitter can translate it an instruction at a time.
//
// ---- What legalised IR holds, on every target ----
//
// - The module has the attribute `target`, and only what entry points and exports reach. No entry point is called, but
//   from a `torch_entry` function.
// - No `nonzero`, `clamp`, `detach` or `target_is`, and `mulz` only in C. Each `target_code` is for this target.
// - No type or op that the target has no Capability for: those are errors here. `trap` is dropped instead.
// - No empty struct.
// - Only SPIR-V and HLSL need heed `coherent` and `volatile`, and only on globals. Elsewhere the accesses are atomic.
// - An instruction is precise only by its own flag, not by that of a call. For WGSL and Metal none has the flag.
// - A shift count is less than the width.
// - `select` is on scalars and vectors (with HAS_RESOURCE_VALUES or HAS_SHARED_POINTERS, on pointers too), and its
//   condition has as many lanes as its result.
// - The index of `extract` and `insert` is a constant, but for `extract` from a constant array: a table. The index
//   of `address` may vary, into a vector too.
// - Pointer parameters and results are `local`, `device` or, with HAS_SHARED_POINTERS, `shared`.
// - Without HAS_PRIVATE_GLOBALS there are none: they are fields of a variable that each kernel hands down.
// - A matrix is an array of rows everywhere, and no emitter thinks about layout: what the host can see has been given
//   types that lie right under the target's `native_rules`, with arrays for column-major matrices, `u32` for a
//   four-byte `bool`, and fields for padding. The types in HLSL's constant buffers lie right under its own packing.
// - These ops are expanded (passes/legalize/expand_ops.c has the table); an emitter writes the others as the target's
//   plain operator or built-in:
//     all but C, CUDA   `copysign`, `asin`, `acos`; the cases of `pow` and `atan2` that GPUs leave undefined; exp, log
//                       and trigonometry on `f64`; `popcount`, `clz` and `bit_reverse` on other widths than 32;
//                       `div` and `rem` of floats by a constant zero
//     SPIR-V, HLSL, WGSL  `convert` from a float to an integer, so that what is out of range saturates
//     HLSL              rounding, roots and `rem` on `f64`; `asinh`, `acosh`, `atanh`, `clz`, `fma` of less than `f64`,
//                       every atomic on a float
//     WGSL              `is_nan`, every atomic on a float
//     Metal             `is_nan`; a sum of floats in shared memory
//     CUDA, Metal       `atomic_min` and `atomic_max` on floats, to `atomic_compare_exchange` on the float
//
// ---- With HAS_RESOURCE_VALUES: C, CUDA, the PyTorch binding ----
//
// - Resources stay ordinary values. A structured or byte buffer is a pointer and a count; a constant buffer is a
//   pointer. The uniform globals, in order, are the fields of the block of global parameters.
// - Entry points keep their parameters.
//
// ---- Without it: SPIR-V, HLSL, Metal, WGSL ----
//
// - Entry points have no parameters. `group_size` is gone.
// - Unused uniforms are gone. Each of the others is one of:
//     a resource, or an array of one kind of resource, with `binding` and `set` (SPIR-V, WGSL), `register` and
//       `space` (HLSL), or `binding` (Metal: the index among buffers, textures or samplers, as its type says);
//     a `buffer<uniform, T>` with `push_constant` (SPIR-V);
//     a scalar with `constant_id` and `default` (HAS_SPECIALIZATION), which is only loaded.
//   Loose uniforms and entry-point parameters have moved to constant buffers. The element of a constant buffer is a
//   struct, and that of a structured buffer is never an array. A global made from part of a parameter
//   has that part's `path`, such as `scene.lights[4].map`.
// - A resource value is `load @g` or `load (address @g, i)`, and is an operand only of `element`, `byte_element`,
//   `length`, the texture ops and `target_code`. No other type holds a resource.
// - Metal: a global with `parameter_block` is the exception. Its type holds its resources, which are loaded from it.
// - A pointer into a buffer or a global is an operand only of `address`, `load`, `store`, the atomics and
//   `target_code`, so it can be written out as a path from its root at each use.
// - A local pointer that is passed to a call is a whole `var` or a parameter.
// - SPIR-V: memory that the host sees is loaded and stored only as scalars, vectors and device pointers.
// - HLSL: `byte_element` points to `u32`. WGSL: a byte buffer has become a buffer of `u32`.
// - WGSL: in a global or a struct with the attribute `atomic`, every `i32` and `u32` is to be declared atomic. They
//   are in no vector, and only atomic ops touch them. No other memory is touched by an atomic op.
#ifndef SD_PASSES_LEGALIZE_LEGALIZE_H
#define SD_PASSES_LEGALIZE_LEGALIZE_H

#include "ir/target/target.h"

// What a device is known to give a group. With 0, the passes on sums assume what is usual for the target.
typedef struct {
    uint32_t shared_bytes;
    uint32_t wave_size; // at most
} GroupLimits;

typedef struct {
    // Reads past a buffer's end give 0 and such writes are dropped; other indices are clamped; integer division
    // by zero gives 0.
    bool checked;
    // The device does that for accesses to buffers, by whole words.
    bool device_checks_bounds;
    // SPIR-V: compare-exchange loops in place of the extensions for float atomics.
    bool portable_atomics;
    // The passes on sums have run, as far as the user wants them to.
    bool is_summed;
    GroupLimits group;
    // Unless NULL, where the host puts the elements of structured buffers, whatever the target's own rules are.
    const LayoutRules *buffer_rules;
} LegalizeOptions;

// Takes core IR with no derivative request or reverse sweep. Does nothing if the module is already legal for
// `target`, and fails if it is for another.
void legalize(Module *module, Target target, LegalizeOptions options);

// ---- For a host that runs the code itself; call these before legalize() ----

// Replaces the parameters of an entry point by new last uniforms.
void parameters_to_uniforms(Function *entry);

// Makes a kernel with [WaveSize] trap on a device whose waves have another size, and removes the attribute.
void trap_on_wrong_wave_size(Function *entry);

typedef struct {
    Op op; // OP_PRINT or OP_TRAP
    const char *text;
    Loc loc;
    Type **arguments; // scalars
} LogMessage;

// Makes `print` and `trap` append to a new last uniform, a `buffer<storage, u32>`, which it
// returns; returns NULL if the module has neither op. Word 0 of the buffer counts the words that records have asked
// for, and a record that does not fit is dropped. Word 1 is one more than the index in `messages` of a trap that
// ran, or 0; the thread goes on after it. Records start at word 2: the index of a `print`, then two words for each
// argument, the low one first.
enum { LOG_USED_WORD, LOG_TRAP_WORD, LOG_HEADER_WORDS };
Global *redirect_messages_to_log(Module *module, LogMessage **messages);

#endif
