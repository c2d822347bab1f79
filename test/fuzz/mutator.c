// Nearly every change of a byte is a syntax error. Changes of whole words and lines get past the readers far more
// often.
#include "tools/workbench/ir_text.h"

#include <ctype.h>
#include <stdlib.h>

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

typedef struct {
    size_t start, length;
} Span;

static Span random_line(const char *text, size_t size, unsigned *seed) {
    size_t start = rand_r(seed) % size;
    while (start && text[start - 1] != '\n')
        start--;
    return (Span){start, MIN(strcspn(text + start, "\n") + 1, size - start)};
}

static int kind_of_word(char first) {
    return isdigit((unsigned char)first)   ? '0'
           : islower((unsigned char)first) ? 'a'
           : isupper((unsigned char)first) ? 'A'
                                           : first;
}

// A word of the given kind, or of any for 0. Half the time it is near `place`, where it is more likely to be in scope.
static Span random_word(const char *text, size_t size, int kind, size_t place, unsigned *seed) {
    enum { NEAR = 200 };
    size_t back = rand_r(seed) % NEAR;
    size_t from = rand_r(seed) % 2 ? rand_r(seed) % size : place - MIN(place, back);
    for (size_t at = 0, length; (length = ir_token_length(text + at)) > 0; at += length) {
        bool is_word = length > 1 || isalnum((unsigned char)text[at]);
        if (at >= from && is_word && (!kind || kind_of_word(text[at]) == kind))
            return (Span){at, length};
    }
    return (Span){0, 0};
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    if (!size || rand_r(&seed) % 3 == 0 || memchr(bytes, 0, size))
        return LLVMFuzzerMutate(bytes, size, room);
    char *text = strndup((char *)bytes, size);
    Span old = random_line(text, size, &seed), new = random_line(text, size, &seed);
    switch (rand_r(&seed) % 6) {
    case 0: old.length = 0; break;
    case 1: new.length = 0; break;
    case 2: break;
    default:
        old = random_word(text, size, 0, old.start, &seed);
        new = random_word(text, size, kind_of_word(text[old.start]), old.start, &seed);
    }
    if (size - old.length + new.length <= room) {
        memcpy(bytes + old.start, text + new.start, new.length);
        memcpy(bytes + old.start + new.length, text + old.start + old.length, size - old.start - old.length);
        size += new.length - old.length;
    }
    free(text);
    return size;
}
