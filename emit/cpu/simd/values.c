// The text of a value as a scalar, as a vector and in one lane, and variables of those forms.
#include "emit/cpu/simd/simd.h"

const char *helper_suffix(Type *type) { return type_name(type == T_BOOL ? T_I32 : type); }
const char *lanes_type(Type *type) { return type == T_BOOL ? "sd_mask" : JOIN("sd_", helper_suffix(type), "s"); }

const char *scalar_form(Writer *w, Value *value) {
    if (is_local_value(value))
        return w->texts[value->id];
    if (value->op == OP_GLOBAL)
        return global_address(w->e, value->global);
    return value->type->kind == TYPE_ARRAY ? table_text(w->e, value) : constant_text(w->e, value);
}

const char *vector_form(Writer *w, Value *value) {
    LaneVariation variation = lane_variation(w->variations, value);
    const char *text = scalar_form(w, value);
    if (variation.varying)
        return text;
    if (variation.stride)
        return format("(%s)sd_steps(%s, %d)", lanes_type(value->type), text, variation.stride);
    if (value->type == T_BOOL)
        return JOIN("sd_splat_i32(-(int32_t)", text, ")");
    return JOIN("sd_splat_", helper_suffix(value->type), "(", text, ")");
}

const char *form_for(Writer *w, Value *holder, Value *value) {
    return varies(w, holder) ? vector_form(w, value) : scalar_form(w, value);
}

const char *blend_text(Type *type, const char *mask, const char *inside, const char *outside) {
    return mask ? JOIN("sd_select_", helper_suffix(type), "(", mask, ", ", inside, ", ", outside, ")") : inside;
}

const char *new_vector(Writer *w, Type *type, const char *wanted, const char *initial) {
    const char *name = claim_local_name(w->e, wanted);
    write_line(w->e, JOIN(lanes_type(type), " ", name, " = ", initial, ";"));
    return name;
}

const char *new_variable_like(Writer *w, Value *like, const char *initial) {
    if (varies(w, like))
        return new_vector(w, like->type, like->name, initial ? initial : "{0}");
    const char *name = claim_local_name(w->e, like->name);
    initial = initial ? initial : constant_text(w->e, constant_zero(like->type));
    write_line(w->e, JOIN(declaration(w->e, like->type, name), " = ", initial, ";"));
    return name;
}

void define_value(Writer *w, Value *value, const char *initial) {
    w->texts[value->id] = new_variable_like(w, value, initial);
}

const char *lane_of(Writer *w, Value *value) {
    if (same_in_lanes(w, value))
        return scalar_form(w, value);
    const char *lanes =
        varies(w, value) ? vector_form(w, value) : new_vector(w, value->type, NULL, vector_form(w, value));
    return value->type == T_BOOL ? JOIN("(", lanes, "[lane] != 0)") : JOIN(lanes, "[lane]");
}

static void for_active_lanes(Writer *w, const char *statement) {
    write_line(w->e, JOIN(w->mask ? JOIN("SD_FOR_ACTIVE(", w->mask, ") ") : "SD_FOR_LANES ", statement, ";"));
}

void write_by_lane(Writer *w, Value *inst, const char *const *operands) {
    const char *text = instruction_text(w->e, inst, operands);
    if (inst->type != T_VOID) {
        define_value(w, inst, NULL);
        text = JOIN(w->texts[inst->id], "[lane] = ", inst->type == T_BOOL ? JOIN("-(int32_t)(", text, ")") : text);
    }
    for_active_lanes(w, text);
}
