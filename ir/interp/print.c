// The `print` op. An operand is converted to what its format asks for, so no format can misread one.
#include <stdlib.h>

#include "ir/interp/machine.h"

enum { MAX_FIELD_WIDTH = 1024, MAX_OUTPUT_BYTES = 1 << 28 };

typedef struct {
    const TypeKind *kinds;
    const Slot *values;
    uint32_t count, used;
} Operands;

// Gives 0 once the operands run out.
static Slot next_operand(Operands *operands, TypeKind *kind) {
    *kind = TYPE_I32;
    if (operands->used == operands->count)
        return 0;
    *kind = operands->kinds[operands->used];
    return operands->values[operands->used++];
}

static int read_field_width(const char **cursor, Operands *operands) {
    long width = 0;
    if (**cursor == '*') {
        TypeKind kind = TYPE_VOID;
        Slot slot = next_operand(operands, &kind);
        width = (int32_t)eval_convert(TYPE_I32, kind, slot);
        ++*cursor;
    } else if (strspn(*cursor, "0123456789")) {
        char *end = NULL;
        width = strtol(*cursor, &end, 10);
        *cursor = end;
    }
    return (int)MAX(MIN(width, MAX_FIELD_WIDTH), -MAX_FIELD_WIDTH);
}

// `cursor` is just after a '%'. Returns the end of the conversion.
static const char *print_conversion(Text *out, const char *cursor, Operands *operands) {
    const char *flags = cursor;
    cursor += strspn(cursor, "-+ #0");
    int flag_count = (int)(cursor - flags), width = read_field_width(&cursor, operands), precision = -1;
    if (*cursor == '.') {
        cursor++;
        precision = read_field_width(&cursor, operands);
    }
    cursor += strspn(cursor, "hlLjzt");
    char conversion = *cursor;
    if (!conversion || !strchr("diuoxXcfFeEgGaA", conversion)) {
        text_append(out, "%");
        return conversion == '%' ? cursor + 1 : flags;
    }
    TypeKind kind = TYPE_VOID;
    Slot slot = next_operand(operands, &kind);
    if (strchr("fFeEgGaA", conversion)) {
        const char *pattern = format("%%%.*s*.*%c", flag_count, flags, conversion);
        text_printf(out, pattern, width, precision, scalar_to_double(kind, slot));
        return cursor + 1;
    }
    // As in C, a narrow integer is promoted to 32 bits, and the conversion decides its sign.
    bool is_signed = conversion == 'd' || conversion == 'i';
    slot = kind_is_float(kind) ? eval_convert(TYPE_I64, kind, slot) : slot;
    if (kind_bits(kind) <= 32)
        slot = scalar_normalise(is_signed ? TYPE_I32 : TYPE_U32, slot);
    if (conversion == 'c')
        text_printf(out, memchr(flags, '-', flag_count) ? "%-*c" : "%*c", width, (int)slot);
    else
        text_printf(out, format("%%%.*s*.*ll%c", flag_count, flags, conversion), width, precision, (long long)slot);
    return cursor + 1;
}

void format_print(Text *out, const char *pattern, uint32_t count, const TypeKind *kinds, const Slot *values) {
    Operands operands = {kinds, values, count, 0};
    for (const char *cursor = pattern; *cursor;) {
        size_t plain = strcspn(cursor, "%");
        text_append_span(out, cursor, plain);
        cursor += plain;
        if (*cursor)
            cursor = print_conversion(out, cursor + 1, &operands);
    }
}

int64_t run_print(Interpreter *interp, const Code *code, const Slot *registers) {
    uint32_t count = code->inst->operand_count;
    TypeKind *kinds = NEW_SCRATCH(TypeKind, count + 1);
    Slot *values = NEW_SCRATCH(Slot, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        kinds[i] = slot_kind(interp, code->inst->operands[i]->type);
        values[i] = registers[interp->lists[code->a + i]];
    }
    if (interp->options.on_print)
        interp->options.on_print(code->inst->text, count, kinds, values, interp->options.observer_data);
    int64_t plain_end = (int64_t)(LEN(interp->output) + strlen(code->inst->text));
    format_print(&interp->output, code->inst->text, count, kinds, values);
    scratch_free(kinds);
    scratch_free(values);
    if (LEN(interp->output) > MAX_OUTPUT_BYTES)
        fail(code->inst->loc, "the kernel has printed more than %d MiB", MAX_OUTPUT_BYTES >> 20);
    return PRINTED_DIGIT_COST * MAX(LEN(interp->output) - plain_end, 0);
}
