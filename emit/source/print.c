// The arguments of printf. C's checks nothing and reads by the format alone, so each operand is converted to what
// its conversion asks for, one that is missing is 0, and a `%` that starts no known conversion is text.
#include "emit/source/source.h"

typedef struct {
    Emitter *e;
    Value *print;
    const char *const *operands;
    uint32_t used;
    Text arguments;
} Printer;

// Returns whether it has 64 bits.
static bool add_argument(Printer *p, char conversion) {
    bool is_given = p->used < p->print->operand_count;
    Type *given = is_given ? p->print->operands[p->used]->type : T_I32;
    Type *type = T_I32;
    if (strchr("fFeEgGaA", conversion))
        type = given->kind == TYPE_F64 ? given : T_F32;
    else if (kind_is_int(given->kind) && kind_bits(given->kind) >= 32 && !strchr("c*", conversion))
        type = given;
    bool is_long = kind_is_int(type->kind) && kind_bits(type->kind) == 64 && p->e->target != TARGET_HLSL;
    text_append(&p->arguments, is_long ? ", (long long)" : ", ");
    append_operand(&p->arguments, convert_text(p->e, type, given, is_given ? p->operands[p->used++] : "0"), ",");
    return is_long;
}

static const char *skip_width(const char *text) { return text + (*text == '*' ? 1 : strspn(text, "0123456789")); }

// `start` is at a `%`. Returns the end of the conversion.
static const char *add_conversion(Printer *p, Text *pattern, const char *start) {
    const char *end = skip_width(start + 1 + strspn(start + 1, "-+ #0"));
    end = *end == '.' ? skip_width(end + 1) : end;
    const char *conversion = end + strspn(end, "hlLjzt");
    if (!*conversion || !strchr("diouxXcfFeEgGaA", *conversion)) {
        text_append(pattern, "%%");
        return *conversion == '%' ? conversion + 1 : start + 1;
    }
    for (const char *c = start; c < end; c++)
        if (*c == '*')
            add_argument(p, '*');
    text_append_span(pattern, start, (size_t)(end - start));
    text_append(pattern, add_argument(p, *conversion) ? "ll" : "");
    text_append_span(pattern, conversion, 1);
    return conversion + 1;
}

const char *print_arguments(Emitter *e, Value *print, const char *const *operands) {
    Printer p = {.e = e, .print = print, .operands = operands};
    Text pattern = NULL;
    for (const char *rest = print->text; *rest;) {
        size_t plain = strcspn(rest, "%");
        text_append_span(&pattern, rest, plain);
        rest = rest[plain] ? add_conversion(&p, &pattern, rest + plain) : rest + plain;
    }
    return JOIN(string_literal(keep_text(pattern)), keep_text(p.arguments));
}
