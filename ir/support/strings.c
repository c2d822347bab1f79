// Interned strings and growing text.
#include "ir/support/context_state.h"
#include <errno.h>
#include <stdio.h>

typedef struct {
    void *note;
    size_t length;
    char text[];
} Interned;

typedef struct {
    const char *text;
    size_t length;
} Span;

static bool spells(const void *object, const void *key) {
    const Interned *interned = object;
    const Span *span = key;
    return interned->length == span->length && memcmp(interned->text, span->text, span->length) == 0;
}

const char *intern_span(const char *text, size_t length) {
    Span span = {length ? text : "", length};
    uint64_t hash = length;
    for (size_t i = 0; i < length; i++)
        hash = hash * 131 + (unsigned char)text[i];
    void **slot = intern_set_slot(&context_current()->strings, hash_mix(0, hash), &span, spells);
    if (!*slot) {
        Interned *interned = allocate(sizeof(Interned) + length + 1);
        interned->length = length;
        memcpy(interned->text, span.text, length);
        *slot = interned;
    }
    return ((Interned *)*slot)->text;
}

const char *intern(const char *text) { return intern_span(text, strlen(text)); }
void **interned_note(const char *interned) { return &((Interned *)(interned - offsetof(Interned, text)))->note; }

const char *format(const char *pattern, ...) {
    Text text = NULL;
    va_list arguments;
    va_start(arguments, pattern);
    text_vprintf(&text, pattern, arguments);
    va_end(arguments);
    const char *result = intern_span(text, arrlenu(text));
    arrfree(text);
    return result;
}

// Makes room for `length` more bytes and a NUL, and returns where they go.
static char *reserve(Text *text, size_t length) {
    size_t used = arrlenu(*text);
    if (used + length + 1 > arrcap(*text))
        arrsetcap(*text, used + length + 1);
    return *text + used;
}

void text_append_span(Text *text, const void *bytes, size_t length) {
    char *end = reserve(text, length);
    if (length)
        memcpy(end, bytes, length);
    end[length] = 0;
    stbds_header(*text)->length += length;
}

void text_append(Text *text, const char *string) { text_append_span(text, string, strlen(string)); }

void text_vprintf(Text *text, const char *pattern, va_list arguments) {
    enum { USUAL_LENGTH = 80 };
    va_list again;
    va_copy(again, arguments);
    size_t length = (size_t)vsnprintf(reserve(text, USUAL_LENGTH), USUAL_LENGTH + 1, pattern, arguments);
    if (length > USUAL_LENGTH)
        (void)vsnprintf(reserve(text, length), length + 1, pattern, again);
    va_end(again);
    stbds_header(*text)->length += length;
}

void text_printf(Text *text, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    text_vprintf(text, pattern, arguments);
    va_end(arguments);
}

bool read_file(const char *path, Text *contents) {
    enum { READ_SIZE = 16000 };
    FILE *file = equal(path, "-") ? stdin : fopen(path, "rb");
    if (!file)
        return false;
    char piece[READ_SIZE];
    for (size_t count; (count = fread(piece, 1, READ_SIZE, file));)
        text_append_span(contents, piece, count);
    text_append(contents, "");
    int error = ferror(file) ? errno : 0;
    if (file != stdin)
        (void)fclose(file);
    errno = error;
    return !error;
}

const char **split_text(const char *text, char separator) {
    const char **pieces = NULL;
    while (*text) {
        size_t length = strcspn(text, (char[]){separator, 0});
        arrput(pieces, memcpy(allocate(length + 1), text, length));
        text += length + (text[length] != 0);
    }
    return pieces;
}
