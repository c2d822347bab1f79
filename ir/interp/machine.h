// The interpreter's insides. The decoder turns functions into flat code on registers, and execute.c runs it.
//
// The IR has no recursion, so each value has its own registers, one for each leaf, and a thread needs no stack.
// Variables and buffers hold leaves in the same way: only `device` memory and byte-address buffers have a layout.
#ifndef SD_IR_INTERP_MACHINE_H
#define SD_IR_INTERP_MACHINE_H

#include "ir/eval/eval.h"
#include "ir/interp/interp.h"

typedef uint32_t Register;

// In steps, so that the limit on those is one on time too.
enum {
    LEAVES_PER_STEP = 8,
    EVAL_COST = 2,
    SLOW_EVAL_COST = 6,
    WAIT_COST = 12,
    MEMORY_OP_COST = 16,
    SAMPLE_COST = 256,
    PRINT_COST = 128,
    PRINTED_DIGIT_COST = 16,
};

// In the comments, `to`, `a`, `b` and `c` are a Code's registers unless they are said to be something else.
typedef enum {
    DO_EVAL,    // to = eval_op(a, b, c)
    DO_CONVERT, // from `from` to `kind`
    DO_BITCAST,
    DO_REM_FLOAT, // DO_EVAL, at a cost that depends on the operands
    DO_UNEVENLY,  // DO_EVAL or DO_CONVERT, under uneven rounding
    // The commonest cases of DO_EVAL.
    DO_ADD_F32,
    DO_SUB_F32,
    DO_MUL_F32,
    DO_DIV_F32,
    DO_LT_F32,
    DO_ADD_F64,
    DO_SUB_F64,
    DO_MUL_F64,
    DO_DIV_F64,
    DO_LT_F64,
    DO_ADD_I32,
    DO_SUB_I32,
    DO_MUL_I32,
    DO_LT_I32,
    DO_LE_I32,
    DO_EQ_I32,
    DO_AND,
    DO_OR,

    DO_MOVE,
    DO_COPY,    // `size` leaves, as with all that follow
    DO_SELECT,  // to = a ? b : c
    DO_EXTRACT, // to = a[b], of the number c members
    DO_INSERT,  // to[b] = a, likewise
    DO_VAR,     // clears a; to = its address
    DO_MEMBER,  // to = the pointer a, moved by the number b leaves
    DO_INDEX,   // to = the address of (*a)[b], of the number c members
    DO_ELEMENT, // to = the address of element b of buffer a
    DO_LOAD,    // to = *a
    DO_STORE,   // *a = b
    DO_MEMORY,  // any other op on memory or resources: see memory.c

    DO_JUMP,        // to the position `to`
    DO_JUMP_UNLESS, // a
    DO_REPEAT_IF,   // a; a jump backwards
    DO_CALL,        // of the position `to`; a gets the position to return to
    DO_RETURN,      // to the position in a

    // A loop's history is a chain of rows, one for each iteration; a row starts with the index of the one before.
    DO_NEW_ROW, // of `size` slots, at the head of chain a
    DO_RECORD,  // row a, from the number b on = c
    DO_RECALL,  // to = row a, from the number b on
    DO_MARK,    // to = the size of the history
    DO_FORGET,  // back to the size in a

    DO_THREAD_INFO,
    DO_PRINT, // the operands' registers are in `lists`, from the number a on
    DO_TRAP,
    DO_WAIT,    // for a barrier, for the wave op on a and b, or for the others' turns after an atomic
    DO_DETACH,  // shows `to` to the host
    DO_OBSERVE, // a
    DO_COUNT,   // adds one to the count with the number a
    DO_DECIDE,  // adds the outcome of an op on a, b and c to the hash of decisions
} Opcode;

typedef struct {
    Opcode opcode : 8;
    Op op : 8;
    TypeKind kind : 8, from : 8;
    uint32_t cost; // in steps
    uint32_t size;
    Register to, a, b, c;
    uint32_t site; // of a call or a wave op
    Value *inst;
} Code;

// A loop or a function that code lies in. Which iterations and calls a thread is in orders it among its wave.
typedef struct {
    bool is_function;
    uint32_t parent;   // of a loop
    uint32_t position; // of a loop
    Register counter;  // the iteration, or the position to return to
} Site;

typedef struct {
    bool declared;
    uint32_t start;
    Register *params;
    Register result, return_position;
} Routine;

// Registers that are the same in all threads, and never written.
typedef struct {
    Register to;
    Slot value;
} Preset;

// What a handle refers to. It is its index in Interpreter.resources; 0 is the null handle.
typedef struct {
    Binding *binding;
    Slot *slots;         // NULL if the binding's bytes are used as they are
    uint64_t slot_count; // in all
    uint64_t count;      // of elements
} Resource;

typedef enum { THREAD_READY, THREAD_YIELDED, THREAD_AT_WAVE_OP, THREAD_AT_BARRIER, THREAD_DONE } ThreadState;

typedef struct {
    Slot *registers;
    Slot *history;
    uint32_t position;
    ThreadState state;
    uint32_t id[3], index;
    Slot *order; // while at a wave op: see threads.c
} Thread;

struct Interpreter {
    Module *module;
    InterpOptions options;
    Layout device_layout;
    uint32_t *sizes; // leaves, plus 1, by type id
    struct {
        Type *key;
        uint32_t *value;
    } * field_offsets; // in leaves

    Code *code;
    Register *lists;
    Site *sites;
    Routine *routines; // by function id
    uint32_t routine_count;
    bool has_wave_ops;
    uint32_t register_count;
    Preset *presets;
    struct {
        Value *key;
        Register value;
    } * constants;
    // By name: a private global's first register, or where any other lies in `shared` or `uniforms`.
    struct {
        const char *key;
        uint32_t value;
    } * globals;
    uint32_t private_count; // these are the first registers
    Preset *private_addresses;

    Slot *shared, *uniforms;
    uint32_t shared_count;
    Binding **bindings;
    Resource *resources;
    struct {
        const Binding *key;
        Slot *value;
    } * bound_values;

    Thread **idle; // with their presets in place
    uint32_t thread_count;
    uint64_t slots_in_use;
    uint32_t group[3], group_size[3], group_count[3];
    int64_t steps_left;
    uint64_t most_steps;
    uint64_t decisions;
    InstructionCount *counts;
    Text output;
    struct {
        uint64_t key;
        bool value;
    } * warned;
};

// A pointer is the host's address of a slot, null, or has one of these two bits.
#define POINTER_OUT_OF_BOUNDS (1ULL << 63) // with the count and the index in the two halves
#define POINTER_TO_BYTES (1ULL << 62)      // see memory.c
static inline bool is_slot_pointer(Slot pointer) { return pointer - 1 < POINTER_TO_BYTES - 1; }
static inline Slot *slots_at(Slot pointer) { return (Slot *)(uintptr_t)pointer; } // NOLINT(performance-no-int-to-ptr)
static inline Slot pointer_to(const Slot *slots) { return (uintptr_t)slots; }
static inline Slot out_of_bounds(uint64_t index, uint64_t count) {
    return POINTER_OUT_OF_BOUNDS | MIN(count, INT32_MAX) << 32 | (uint32_t)index;
}

// The kind that a scalar is computed as.
static inline TypeKind slot_kind(const Interpreter *interp, Type *type) {
    TypeKind kind = type_lane(type)->kind;
    if (kind == TYPE_POINTER)
        return TYPE_U64;
    return interp->options.wide && kind_is_float(kind) ? TYPE_F64 : kind;
}
// From a scalar's own bits to its slot, and back.
static inline Slot slot_from_bits(const Interpreter *interp, TypeKind kind, uint64_t bits) {
    return interp->options.wide && kind_is_float(kind) ? eval_convert(TYPE_F64, kind, bits) : bits;
}
static inline uint64_t slot_to_bits(const Interpreter *interp, TypeKind kind, Slot slot) {
    return interp->options.wide && kind_is_float(kind) ? eval_convert(kind, TYPE_F64, slot) : slot;
}
static inline bool is_kept_unrounded(const Interpreter *interp, const Binding *binding, const Type *type) {
    return binding->unrounded && interp->options.wide && kind_is_float(type->kind);
}
// Between a slot and the scalar or pointer at an offset in a binding's memory.
static inline Slot read_slot(const Interpreter *interp, const Binding *binding, Type *type, uint64_t offset) {
    if (is_kept_unrounded(interp, binding, type))
        return scalar_from_double(TYPE_F64, binding_read_float(binding, type, offset));
    return slot_from_bits(interp, type->kind, leaf_read(binding->layout, type, binding_memory(binding) + offset));
}
static inline void write_slot(const Interpreter *interp, Binding *binding, Type *type, uint64_t offset, Slot slot) {
    if (is_kept_unrounded(interp, binding, type))
        binding_write_float(binding, type, offset, scalar_to_double(TYPE_F64, slot));
    else
        leaf_write(binding->layout, type, binding_memory(binding) + offset, slot_to_bits(interp, type->kind, slot));
}
static inline const Resource *resource_of(const Interpreter *interp, Slot handle) {
    return &interp->resources[handle < LEN(interp->resources) ? handle : 0];
}

// interp.c
uint32_t slot_count(Interpreter *interp, Type *type, Loc loc);
void reserve_slots(Interpreter *interp, uint64_t count, Loc loc); // fails past the limit on memory

// decode.c: also decodes all that the function calls.
const Routine *decode_routine(Interpreter *interp, Function *function);

// execute.c: runs until the thread is done or has to wait.
void execute(Interpreter *interp, Thread *thread);

// memory.c
// Pointers into memory that has a layout.
Slot element_in_bytes(const Interpreter *interp, Slot handle, uint64_t index);
Slot member_in_bytes(const Interpreter *interp, Slot pointer, Type *type, uint64_t index);
void run_memory_op(Interpreter *interp, const Code *code, Slot *registers);
// What an atomic op leaves in memory. `values` are its operands after the pointer.
Slot atomic_update(Op atomic, TypeKind kind, Slot old, const Slot *registers, const Register *values);
void warn_out_of_bounds(Interpreter *interp, Value *inst, Slot pointer);
Slot *poison_slots(const Interpreter *interp, Slot *slots, Type *type); // returns their end
void poison_globals(Interpreter *interp, Space space, Slot *slots);
Slot pointer_to_bytes(uint32_t resource, uint64_t offset);

// rounding.c
Slot evaluate_unevenly(const Interpreter *interp, const Code *code, const Slot *registers);

// texture.c
void run_texture_op(Interpreter *interp, const Code *code, Slot *registers);

// print.c: returns the steps that its numbers took.
int64_t run_print(Interpreter *interp, const Code *code, const Slot *registers);

// threads.c
Thread *thread_start(Interpreter *interp, const Routine *routine, uint32_t index);
void thread_release(Interpreter *interp, Thread *thread);
void free_idle_threads(Interpreter *interp);
// Runs threads, each of which is waiting, to their ends.
void finish_threads(Interpreter *interp, Thread **threads, uint32_t count);

#endif
