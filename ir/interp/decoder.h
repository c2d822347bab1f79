// What the parts of the decoder share: decode.c walks functions, decode_data.c does the ops on values and memory, and
// decode_control.c those with regions.
#ifndef SD_IR_INTERP_DECODER_H
#define SD_IR_INTERP_DECODER_H

#include "ir/interp/machine.h"
#include "ir/wide.h"

// Something that a loop keeps for each iteration: a value, or the history of an inner loop.
typedef struct {
    Value *value;
    uint32_t column;
} Recorded;

// What is known of one value.
typedef struct {
    Register first;   // of a `loop`: the head of its history; of a `reverse`: the row that it is at
    Register storage; // of a pointer that is known to address these registers
    bool has_storage;
    // Of a `loop`:
    bool retraced;
    uint32_t row_size;
    Recorded *recorded;
    Value *open_reverse; // while planning inside a `reverse` of it
    // Of a recorded value: where it was last put.
    Value *recorder;
    uint32_t column;
    // Of a `saved` or a `reverse`: the `reverse` whose row has what it reads, if any.
    Value *source;
    uint32_t source_column;
    uint32_t *breaks; // of a `block`: jumps to its end
} Note;

typedef struct {
    uint32_t position;
    Function *callee;
} PendingCall;

typedef struct {
    Interpreter *interp;
    Function **pending; // declared, and not yet decoded
    PendingCall *calls; // whose callee may have no position yet
    // Of the function at hand:
    Routine *routine;
    Note *notes;                          // by value id
    uint32_t first_spare_note, stand_ins; // for the instructions that decode_wide.c makes up
    Value **retraced;                     // the loops that a `reverse` names
    Register history_mark;
    uint32_t site;
    Value *inst;
} Decoder;

// decode.c
Register registers_of(Decoder *d, Value *value); // the first of them
void decode_region(Decoder *d, Block *region);

// decode_data.c
void decode_data_op(Decoder *d, Value *inst);

// decode_wide.c
enum { SPARE_NOTES = 4 };
void decode_wide_op(Decoder *d, Value *inst);
// An `accumulate` that adds a vector through a pointer to the first of as many scalars.
void decode_run_of_sums(Decoder *d, Value *sum);

// decode_control.c
// Decides, before any code is made, what each loop records for the reverse sweeps in the region.
void plan_histories(Decoder *d, Block *region);
// Returns false if the op is not one of regions, of leaving them, or of their histories.
bool decode_control_op(Decoder *d, Value *inst);

// ---- Registers ----

static inline uint32_t size_of(Decoder *d, Type *type) {
    return slot_count(d->interp, type, d->inst ? d->inst->loc : NO_LOC);
}

static inline Register new_registers(Decoder *d, uint32_t count) {
    reserve_slots(d->interp, count, d->inst ? d->inst->loc : NO_LOC);
    Register first = d->interp->register_count;
    d->interp->register_count += count;
    return first;
}

static inline Register define(Decoder *d, Value *value) {
    return d->notes[value->id].first = new_registers(d, size_of(d, value->type));
}

static inline Register operand(Decoder *d, uint32_t index) {
    return index < d->inst->operand_count ? registers_of(d, d->inst->operands[index]) : 0;
}

// ---- Code ----

static inline uint32_t here(const Decoder *d) { return LEN(d->interp->code); }

static inline uint32_t emit(Decoder *d, Code code) {
    code.inst = code.inst ? code.inst : d->inst;
    code.site = d->site;
    code.cost = MAX(code.cost, 1) + code.size / LEAVES_PER_STEP;
    arrput(d->interp->code, code);
    return here(d) - 1;
}

static inline void jump_here(Decoder *d, uint32_t jump) { d->interp->code[jump].to = here(d); }

static inline void emit_copy(Decoder *d, Register to, Register from, uint32_t size) {
    if (size && to != from)
        emit(d, (Code){size == 1 ? DO_MOVE : DO_COPY, .to = to, .a = from, .size = size});
}

static inline void copy_value(Decoder *d, Register to, Value *value) {
    emit_copy(d, to, registers_of(d, value), size_of(d, value->type));
}

static inline void observe(Decoder *d, Value *value, Value *holder) {
    if (d->interp->options.observe && holder->type->kind != TYPE_VOID && holder->type->kind != TYPE_POINTER &&
        !type_involves_wide(holder->type))
        emit(d, (Code){DO_OBSERVE, .a = registers_of(d, holder), .inst = value});
}

#endif
