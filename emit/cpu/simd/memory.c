// Loads, stores and atomics whose address or value differs among lanes, by the cheapest access that the address allows.
#include "emit/cpu/simd/simd.h"

// Where the lanes' leaves lie.
typedef struct {
    Type *stored;      // a `bool` is a byte, but a word in a variable of vectors
    const char *base;  // a pointer to a leaf
    const char *index; // an `sd_i32s` of leaves from there; NULL if they follow each other
    bool unknown;      // whether they might yet turn out to
} Access;

static bool is_vector_variable(Writer *w, Value *pointer) {
    return pointer->op == OP_ADDRESS && pointer->operands[0]->op == OP_VAR && varies(w, pointer->operands[0]);
}

static Access find_access(Writer *w, Value *pointer) {
    Type *leaf = pointer->type->element;
    if (is_vector_variable(w, pointer)) {
        Type *stored = leaf == T_BOOL ? T_I32 : leaf;
        return (Access){
            stored, JOIN("(", type_text(w->e, stored), " *)", scalar_form(w, pointer->operands[0])),
            JOIN("(sd_i32s)((sd_u32s)", vector_form(w, pointer->operands[1]), " * SD_LANES + sd_lane_numbers())"),
            true};
    }
    Access access = {.stored = leaf == T_BOOL ? type_scalar(TYPE_U8) : leaf, .base = scalar_form(w, pointer)};
    const char *sum = NULL;
    for (Value *step = pointer; is_pointer_step(step); step = step->operands[0]) {
        Value *index = step->operands[1];
        if (same_in_lanes(w, index))
            continue;
        uint32_t size = (uint32_t)type_layout(&w->layouts, leaf).stride;
        uint32_t leaves = (uint32_t)(type_layout(&w->layouts, step->type->element).stride / size);
        int64_t stride = lane_variation(w->variations, index).stride;
        bool in_bytes = step->op == OP_BYTE_ELEMENT;
        if (!sum && !in_bytes && stride * leaves == 1 && same_in_lanes(w, step->operands[0])) {
            // Signed, since an inactive lane 0 may be just before the start.
            access.base = JOIN("(", access.base, ") + (int32_t)", scalar_form(w, index));
            return access;
        }
        const char *term =
            format("(sd_u32s)%s %c %uu", vector_form(w, index), in_bytes ? '/' : '*', in_bytes ? size : leaves);
        sum = sum ? JOIN(sum, " + ", term) : term;
        access.unknown |= in_bytes || (!stride && leaves == 1);
    }
    access.index = sum ? JOIN("(sd_i32s)(", sum, ")") : "sd_splat_i32(0)";
    return access;
}

// A pointer in terms of `lane`.
static const char *lane_pointer(Writer *w, Access access) {
    const char *index = access.index ? JOIN(new_vector(w, T_I32, "index", access.index), "[lane]") : "lane";
    return JOIN("&(", access.base, ")[", index, "]");
}

void write_vector_load(Writer *w, Value *inst) {
    Value *pointer = inst->operands[0];
    if (is_vector_variable(w, pointer) && same_in_lanes(w, pointer->operands[1])) {
        define_value(w, inst, place_of(scalar_form(w, pointer)));
        return;
    }
    Access access = find_access(w, pointer);
    if (!access.index && !w->mask) {
        const char *loaded = JOIN("sd_load_", helper_suffix(access.stored), "(", access.base, ")");
        define_value(w, inst, inst->type == T_BOOL ? JOIN("SD_MASK(", loaded, " != 0)") : loaded);
    } else if (!takes_a_word(access.stored)) {
        write_by_lane(w, inst, (const char *[]){lane_pointer(w, access)});
    } else if (!access.index) {
        define_value(w, inst, format("(%s)sd_load_active(%s, %s)", lanes_type(inst->type), access.base, w->mask));
    } else {
        define_value(w, inst,
                     format("(%s)%s(%s, %s, %s)", lanes_type(inst->type), access.unknown ? "sd_read" : "sd_gather",
                            access.base, access.index, active_mask(w)));
    }
}

void write_vector_store(Writer *w, Value *inst) {
    Value *pointer = inst->operands[0], *value = inst->operands[1];
    const char *lanes = vector_form(w, value);
    if (is_vector_variable(w, pointer) && same_in_lanes(w, pointer->operands[1])) {
        const char *place = place_of(scalar_form(w, pointer));
        bool others_have_it = w->declared_under[pointer->operands[0]->id] != w->mask;
        write_formatted(w->e, "%s = %s;", place,
                        blend_text(value->type, others_have_it ? w->mask : NULL, lanes, place));
        return;
    }
    Access access = find_access(w, pointer);
    if (!access.index && !w->mask) {
        write_formatted(w->e, "sd_store_%s(%s, %s);", helper_suffix(access.stored), access.base,
                        value->type == T_BOOL ? JOIN("__builtin_convertvector(", lanes, " & 1, sd_u8s)") : lanes);
    } else if (!takes_a_word(access.stored)) {
        const char *to = lane_pointer(w, access);
        write_by_lane(w, inst, (const char *[]){to, lane_of(w, value)});
    } else if (!access.index) {
        write_formatted(w->e, "sd_store_active(%s, (sd_i32s)%s, %s);", access.base, lanes, w->mask);
    } else {
        write_formatted(w->e, "%s(%s, %s, (sd_i32s)%s, %s);", access.unknown ? "sd_write" : "sd_scatter", access.base,
                        access.index, lanes, active_mask(w));
    }
}

void write_vector_atomic(Writer *w, Value *inst) {
    Value *pointer = inst->operands[0];
    const char *operands[3] = {same_in_lanes(w, pointer) ? scalar_form(w, pointer)
                                                         : lane_pointer(w, find_access(w, pointer))};
    if (inst->op == OP_ATOMIC_ADD && inst->type == T_F32 && same_in_lanes(w, pointer) && !w->uses[inst->id]) {
        // How gradients of shared parameters are gathered: one update serves all lanes.
        operands[1] = JOIN("sd_sum_lanes(",
                           blend_text(T_F32, w->mask, vector_form(w, inst->operands[1]), "sd_splat_f32(0)"), ")");
        write_formatted(w->e, "%s;", instruction_text(w->e, inst, operands));
        return;
    }
    for (uint32_t i = 1; i < inst->operand_count; i++)
        operands[i] = lane_of(w, inst->operands[i]);
    write_by_lane(w, inst, operands);
}

void write_vector_variable(Writer *w, Value *inst) {
    Type *array = inst->type->element;
    const char *name = w->texts[inst->id] = claim_local_name(w->e, inst->name);
    w->declared_under[inst->id] = w->mask;
    if (varies(w, inst))
        write_formatted(w->e, "%s %s[%u];", lanes_type(array->element), name, array->count);
    else
        write_formatted(w->e, "%s[%u];", declaration(w->e, array->element, name), array->count);
}

const char *pointer_step_text(Writer *w, Value *step) {
    const char *operands[2] = {scalar_form(w, step->operands[0]),
                               same_in_lanes(w, step->operands[1]) ? scalar_form(w, step->operands[1]) : "0"};
    if (step->operands[0]->op == OP_VAR)
        return JOIN("&", operands[0], "[", operands[1], "]");
    return instruction_text(w->e, step, operands);
}

// Lanes index with signed 32 bits, which would wrap in a larger buffer.
void check_buffer_size(Writer *w, Value *buffer) {
    Type *element = buffer->type->element;
    uint64_t scalars = element == T_VOID ? 1 : type_layout(&w->layouts, element).leaf_count;
    write_formatted(w->e, "if (%s.count > INT32_MAX / %s) %s(\"a buffer of 2^31 scalars or more needs -DSD_LANES=1\");",
                    scalar_form(w, buffer), decimal(scalars ? scalars : 1), use_snippet(w->e, "SD_TRAP"));
}
