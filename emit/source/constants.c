// Literals, and tables for the aggregates that a language cannot write in place.
#include "emit/source/source.h"
#include "ir/eval/eval.h"

#include <math.h>

static const char *float_text(Emitter *e, Type *type, uint64_t bits) {
    const char *pattern = e->dialect->literals[type->kind];
    if (type->kind == TYPE_F16 && strstr(pattern, "$1")) // stored as its bits
        return FILL(e, pattern, "", format("0x%04x", (unsigned)bits));
    double number = scalar_to_double(type->kind, bits);
    if (isfinite(number)) {
        // A language may read a literal as a double first, and refuse one that lies just past the type's range.
        bool extreme = fabs(number) > (type->kind == TYPE_F16 ? 65000.0 : 3.4e38);
        const char *digits =
            extreme ? float_to_text(TYPE_F64, scalar_from_double(TYPE_F64, number)) : float_to_text(type->kind, bits);
        return FILL(e, pattern, digits);
    }
    uint64_t single = type->kind == TYPE_F32 ? bits : scalar_from_double(TYPE_F32, number);
    if (e->dialect->nonfinite)
        return convert_text(e, type, T_F32, FILL(e, e->dialect->nonfinite, format("0x%08xu", (unsigned)single)));
    enum { QUIET_BIT = 1 << 22 };
    const char *size = isinf(number) ? "INFINITY"
                                     : format("__builtin_nan%sf(\"0x%x\")", single & QUIET_BIT ? "" : "s",
                                              (unsigned)single % QUIET_BIT);
    return convert_text(e, type, T_F32, JOIN(signbit(number) ? "-" : "", size));
}

static const char *scalar_text(Emitter *e, Type *type, uint64_t bits) {
    type_text(e, type); // defines the type, or refuses it
    if (type->kind == TYPE_BOOL)
        return bits ? "true" : "false";
    if (kind_is_float(type->kind))
        return float_text(e, type, bits);
    const char *pattern = e->dialect->literals[type->kind];
    if (!kind_is_signed(type->kind) || (int64_t)bits >= 0)
        return FILL(e, pattern, decimal(bits));
    if (kind_bits(type->kind) >= 32 && -bits == UINT64_C(1) << (kind_bits(type->kind) - 1)) // has no literal
        return JOIN("(", FILL(e, pattern, JOIN("-", decimal(-bits - 1))), " - 1)");
    return FILL(e, pattern, JOIN("-", decimal(-bits)));
}

const char *initializer_text(Emitter *e, Type *type, const char *const *members) {
    const char *list = comma_list(members, type_member_count(type));
    if (!e->dialect->array_initializer)
        return FILL(e, e->dialect->vector, type_text(e, type), list);
    bool is_array = type->kind == TYPE_ARRAY || type->kind == TYPE_MATRIX;
    return is_array ? FILL(e, e->dialect->array_initializer, list) : JOIN("{", list, "}");
}

static const char **member_texts(Emitter *e, Value *constant, const char *(*text_of)(Emitter *, Value *)) {
    uint32_t count = type_member_count(constant->type);
    const char **members = NEW_ARRAY(const char *, count);
    for (uint32_t i = 0; i < count; i++)
        members[i] = text_of(e, constant_member(constant, i));
    return members;
}

static const char *constant_initializer(Emitter *e, Value *constant) {
    if (constant->type->kind == TYPE_F16 && e->dialect->half_initializer)
        return FILL(e, e->dialect->half_initializer, format("0x%04x", (unsigned)constant->bits));
    if (!type_is_aggregate(constant->type))
        return constant_text(e, constant);
    return initializer_text(e, constant->type, member_texts(e, constant, constant_initializer));
}

static bool is_finite(Value *constant) {
    if (kind_is_float(constant->type->kind))
        return isfinite(scalar_to_double(constant->type->kind, constant->bits));
    for (uint32_t i = 0; i < constant->operand_count; i++)
        if (!is_finite(constant->operands[i]))
            return false;
    return true;
}

const char *table_text(Emitter *e, Value *constant) {
    if (!*spelling(e, constant, 0)) {
        const char *name = JOIN("sd_table", decimal(e->tables++));
        if (e->dialect->nonfinite && e->dialect->braces && !is_finite(constant)) { // no constant expression
            define_helper(e, name, constant->type, NULL, 0, JOIN("return ", constant_text(e, constant), ";"));
            name = JOIN(name, "()");
        } else {
            const char *type = type_text(e, constant->type);
            text_append(&e->globals, FILL(e, e->dialect->table, type, name, constant_initializer(e, constant)));
        }
        *spelling(e, constant, 0) = name;
    }
    return *spelling(e, constant, 0);
}

static const char *zero_array_text(Emitter *e, Type *type) {
    const char *name = JOIN("sd_zero_", type_word(e, type));
    if (first_definition(e, name))
        define_helper(e, name, type, NULL, 0,
                      FILL(e, e->dialect->zero_array, type_text(e, type), decimal(type->count),
                           constant_text(e, constant_zero(type->element))));
    return JOIN(name, "()");
}

const char *constant_text(Emitter *e, Value *constant) {
    Type *type = constant->type;
    if (type_is_scalar(type))
        return scalar_text(e, type, constant->bits);
    if (type->kind == TYPE_WIDE)
        return wide_constant_text(e, constant);
    if (type->kind == TYPE_POINTER || (type->kind == TYPE_BUFFER && type->space == SPACE_UNIFORM))
        return JOIN("(", type_text(e, type), ")0");
    if ((type->kind == TYPE_ARRAY || type->kind == TYPE_MATRIX) && is_zero(constant) && e->dialect->zero_array)
        return zero_array_text(e, type);
    if (type->kind != TYPE_VECTOR && is_zero(constant))
        return FILL(e, e->dialect->zero, type_text(e, type));
    if (type->kind != TYPE_VECTOR && !e->dialect->braces)
        return table_text(e, constant);
    return construct_text(e, type, member_texts(e, constant, constant_text));
}
