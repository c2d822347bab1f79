// The state of the SPIR-V writer, and what its files share.
#ifndef SD_EMIT_SPIRV_WRITER_H
#define SD_EMIT_SPIRV_WRITER_H

#include "emit/emit.h"
#include "emit/support.h"
#include "ir/analysis/uniformity.h"
#include "ir/target/bindings.h"

#include <spirv/unified1/GLSL.std.450.h>
#include <spirv/unified1/spirv.h>

typedef uint32_t Id;
typedef uint32_t *Words; // an stb_ds array

// In the order of a module.
typedef enum {
    SECTION_CAPABILITIES,
    SECTION_EXTENSIONS,
    SECTION_IMPORTS,
    SECTION_ENTRY_POINTS, // with the memory model
    SECTION_MODES,
    SECTION_STRINGS,
    SECTION_NAMES,
    SECTION_DECORATIONS,
    SECTION_DECLARATIONS,
    SECTION_CODE,
    SECTION_COUNT
} Section;

// An array or a struct is a type of its own in each of these.
typedef enum { FORM_PLAIN, FORM_LAID_OUT, FORM_BLOCK, FORM_COUNT } TypeForm;

// A variable at module scope.
typedef struct {
    Id id;
    bool is_input;
    const Global *push_constants; // if it is such a block
    uint32_t used_by, listed_by;  // stamps: the last function that used it, and the last entry point that listed it
} Variable;

// What a variable stands for: a global (with the scalar that a byte buffer is viewed as), a table, or a built-in.
typedef struct {
    const void *subject;
    uintptr_t detail;
} VariableKey;

typedef struct {
    Id id;
    Variable **variables; // that it uses itself
    Function **callees;
    bool uses_quads; // for differences between threads; of an entry point, once it is listed, through calls too
    uint32_t listed_by;
} FunctionRecord;

typedef struct {
    Id id;
    uint32_t start; // in SECTION_DECLARATIONS
} Declaration;

typedef struct {
    Module *module;
    const EmitOptions *options;
    uint32_t version;
    Words sections[SECTION_COUNT];
    Id next_id, glsl, debug_printf;
    bool uses_device_pointers;
    const char **extensions;
    Id (*types)[FORM_COUNT]; // an stb_ds array by type id
    struct {
        uint64_t key; // a hash of the words
        Declaration value;
    } * declarations;
    struct {
        Value *key;
        Id value;
    } * constants;
    struct {
        const char *key; // interned
        Id value;
    } * strings, *size_constants;
    struct {
        VariableKey key;
        Variable *value;
    } * variables;
    TypeLayouts device_layouts;
    FunctionRecord *functions; // by id
    struct {
        const char *key;
        bool value;
    } * entry_names;

    // The function being written:
    Function *function;
    Id *values;            // by id
    Uniformity uniformity; // found when it is first needed
    Id label;
    Loc loc;
} Writer;

// Gives a function that takes a count and an array the words listed.
#define WORDS(...) (uint32_t) COUNT_OF(((uint32_t[]){__VA_ARGS__})), ((uint32_t[]){__VA_ARGS__})

// ---- words.c ----

static inline Id new_id(Writer *w) { return w->next_id++; }
void spv_put(Writer *w, Section section, SpvOp op, uint32_t count, const uint32_t *operands);
// The same with a string after the operands, and then `tail`, which may be NULL.
void spv_put_string(Writer *w, Section section, SpvOp op, uint32_t count, const uint32_t *operands, const char *text,
                    Words tail);
void spv_append_string(Words *words, const char *text);
// Writes an instruction with a result into the current function.
Id spv_compute(Writer *w, SpvOp op, Id type, uint32_t count, const uint32_t *operands);
// A type (if `type` is 0) or a constant, written only once.
Id spv_declare(Writer *w, SpvOp op, Id type, uint32_t count, const uint32_t *operands);
void spv_need_capability(Writer *w, SpvCapability capability);
void spv_need_extension(Writer *w, const char *name);
// For an extension that SPIR-V 1.5 took in.
void spv_need_promoted_extension(Writer *w, const char *name);
void spv_give_name(Writer *w, Id id, const char *name); // which may be NULL
Id spv_string_id(Writer *w, const char *text);
Id spv_import_id(Writer *w, Id *cache, const char *name);

// ---- types.c ----

Id spv_type_in_form(Writer *w, Type *type, TypeForm form);
static inline Id type_id(Writer *w, Type *type) { return spv_type_in_form(w, type, FORM_PLAIN); }
Id spv_pointer_type_id(Writer *w, SpvStorageClass storage, Id pointee);
Id spv_constant_id(Writer *w, Value *constant);
Id spv_word_id(Writer *w, uint32_t number); // a `u32` constant
// Enables the 8- and 16-bit scalars in `type` in a kind of memory.
void spv_need_narrow_storage(Writer *w, Type *type, SpvStorageClass storage);

// ---- memory.c ----

Id spv_built_in_variable(Writer *w, SpvBuiltIn built_in, Type *type);
// A logical pointer for any pointer or resource in the IR. For a device pointer it is to a scalar or a vector.
Id spv_pointer_id(Writer *w, Value *pointer);
Id spv_load_handle(Writer *w, Value *handle);
// These take the instructions that they are named for, and return the result, if any.
Id spv_write_load(Writer *w, Value *inst);
Id spv_write_store(Writer *w, Value *inst);
Id spv_write_length(Writer *w, Value *inst);
Id spv_write_table_lookup(Writer *w, Value *inst);
Id spv_write_device_address(Writer *w, Value *inst);
Id spv_write_atomic(Writer *w, Value *inst);
// The values are the last operands of `inst`.
Id spv_write_atomic_on(Writer *w, Value *inst, Op op, Id pointer, SpvScope scope);

// ---- images.c ----

Id spv_ray_type_id(Writer *w, SpvOp type); // of acceleration structures, or of queries
Id spv_handle_type_id(Writer *w, Type *handle, const char *texel_format);
Id spv_load_sampled_image(Writer *w, Value *texture, Value *sampler);
Id spv_load_image(Writer *w, Value *texture); // without the sampler of a combined one
Id spv_write_texture_op(Writer *w, Value *inst);

// ---- instructions.c ----

Id spv_value_id(Writer *w, Value *value);
Id spv_convert_id(Writer *w, Type *to, Type *from, Id value);
Id spv_write_instruction(Writer *w, Value *inst); // but for control

// ---- functions.c ----

bool spv_differs_in_group(Writer *w, Value *value); // of the function being written
void spv_write_function(Writer *w, Function *function);

// ---- sizes.c ----

Id spv_variable_type_id(Writer *w, const Global *global); // of a private or shared one
void spv_write_group_size(Writer *w, Function *entry, const uint32_t size[3]);

// ---- cooperative.c ----

// Takes a `target_code` whose text is only the name of the product's or the outer product's instruction.
Id spv_write_cooperative_op(Writer *w, Value *inst);

// ---- assembly.c ----

Id spv_write_assembly(Writer *w, Value *inst);

#endif
