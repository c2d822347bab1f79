// Strings, which at run time are their hashes, and printf.
#include "frontend/mono/mono.h"

Value *emit_string(Mono *m, const char *text) {
    enum { MULTIPLIER = 65599 }; // as hosts that look strings up by hash compute it
    uint32_t hash = 0;
    for (const char *at = text; *at; at++)
        hash = hash * MULTIPLIER + (unsigned char)*at;
    const char *known = hmget(m->strings, hash);
    if (known && known != text)
        mono_fail(m, "this string has the same hash as \"%s\"; change one of them", known);
    m->arm_count += !known; // what branches on a string gains an arm
    hmput(m->strings, hash, text);
    return constant_bits(T_U32, hash);
}

const char *string_of(Mono *m, Value *string) {
    if (!is_constant(string))
        mono_fail(m, "this string must be known at compile time");
    uint32_t hash = (uint32_t)string->bits;
    const char *text = hmget(m->strings, hash);
    return text ? text : "";
}

static void append_escaped(Text *pattern, const char *text) {
    for (; *text; text++)
        text_printf(pattern, *text == '%' ? "%%%c" : "%c", *text);
}

static void write_string_printer(Mono *m, Deferred *self) {
    Builder *b = builder(m);
    for (ptrdiff_t i = 0; i < hmlen(m->strings); i++) {
        Value *hash = constant_bits(T_U32, m->strings[i].key);
        Value *branch = build_if(b, build2(b, OP_EQ, function_params(self->function)[0], hash));
        Builder outer = enter_region(m, branch, 0);
        Text pattern = NULL;
        append_escaped(&pattern, m->strings[i].value);
        build_text(b, OP_PRINT, T_VOID, pattern ? pattern : "", 0, NULL);
        end_then(m, branch, outer);
    }
}

typedef struct {
    Text pattern;
    Value **operands;
} Message;

static void flush(Mono *m, Message *message) {
    if (message->pattern)
        build_text(builder(m), OP_PRINT, T_VOID, message->pattern, LEN(message->operands), message->operands);
    *message = (Message){0};
}

// The IR prints only numbers, so a string goes into the format or, if it is not known yet, is printed on its own.
static void add_string(Mono *m, Message *message, Value *string, Term *type) {
    if (is_constant(string))
        return append_escaped(&message->pattern, string_of(m, string));
    flush(m, message);
    Deferred printer = {write_string_printer, .to = type};
    build_call(builder(m), deferred_function(m, printer, "print", T_VOID, T_U32, NULL), &string);
}

// `%v3f` prints three lanes by `%f`, with commas between them.
static void add_vector(Mono *m, Message *message, const char *conversion, Value *vector) {
    const char *mark = strchr(conversion, 'v');
    if (vector->type->kind != TYPE_VECTOR || vector->type->count != (uint32_t)(mark[1] - '0'))
        mono_fail(m, "'%s' needs a vector of that many elements", conversion);
    for (uint32_t lane = 0; lane < vector->type->count; lane++) {
        text_printf(&message->pattern, "%s%.*s%s", lane ? ", " : "", (int)(mark - conversion), conversion, mark + 2);
        Value *element = build_extract(builder(m), vector, lane);
        arrput(message->operands, element);
    }
}

void emit_print(Mono *m, const char *pattern, Value *arguments, Term *types) {
    Message message = {0};
    uint32_t next = 0;
    for (const char *at = pattern; *at;) {
        size_t length = *at != '%' ? strcspn(at, "%") : at[1] == '%' ? 2 : 1 + strspn(at + 1, "-+ #0123456789.hlzjtv");
        bool takes_argument = *at == '%' && at[1] != '%';
        length += takes_argument && at[length];
        if (takes_argument && next == types->count)
            mono_fail(m, "the format has more conversions than there are arguments");
        Value *argument = takes_argument ? build_extract(builder(m), arguments, next++) : NULL;
        if (argument && types->args[next - 1]->builtin == BUILTIN_STRING) {
            add_string(m, &message, argument, types->args[next - 1]);
        } else if (argument && memchr(at, 'v', length)) {
            add_vector(m, &message, intern_span(at, length), argument);
        } else {
            if (argument && !type_is_scalar(argument->type))
                mono_fail(m, "printf prints scalars and strings, not '%s'", term_name(types->args[next - 1]));
            text_append_span(&message.pattern, at, length);
            if (argument)
                arrput(message.operands, argument);
        }
        at += length;
    }
    flush(m, &message);
}
