#include "frontend/vocabulary.h"

#include <ctype.h>

#define LIKEWISE NULL
#define UNCHECKED ANYWHERE, 0, UINT8_MAX
#define ATTRIBUTE(...) {WORD_ATTRIBUTE, __VA_ARGS__, NULL},
#define QUALIFIER(name, treatment, reason) {WORD_QUALIFIER, name, treatment, UNCHECKED, reason, NULL},
#define LAYOUT(name, treatment, reason) {WORD_LAYOUT, name, treatment, UNCHECKED, reason, NULL},
#define SEMANTIC(name, treatment, reason) {WORD_SEMANTIC, name, treatment, UNCHECKED, reason, NULL},
#define STAGE(name, treatment, reason) {WORD_STAGE, name, treatment, UNCHECKED, reason, NULL},
#define PRAGMA(name, treatment, reason) {WORD_PRAGMA, name, treatment, UNCHECKED, reason, NULL},
#define OPTION(name, argument, reason) {WORD_OPTION, name, IGNORED, UNCHECKED, reason, argument},

const Word vocabulary[] = {
#include "frontend/vocabulary.def"
    {0},
};

static int next_letter(const char **cursor) {
    if ((*cursor)[0] == ':' && (*cursor)[1] == ':') {
        *cursor += 2;
        return '_';
    }
    unsigned char letter = (unsigned char)*(*cursor)++;
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool is_same_word(const char *a, const char *b) {
    while (*a && *b)
        if (next_letter(&a) != next_letter(&b))
            return false;
    return *a == *b;
}

const Word *find_word(WordKind kind, const char *name) {
    for (const Word *word = vocabulary; word->name; word++)
        if (word->kind == kind && is_same_word(word->name, name))
            return word;
    return NULL;
}

const char *word_reason(const Word *word) {
    while (!word->reason)
        word--;
    return word->reason;
}

void refuse_if_unsupported(const Word *word, Loc loc) {
    static const char *const kinds[WORD_KIND_COUNT] = {"attribute", "qualifier", "layout", "semantic",
                                                       "stage",     "pragma",    "option"};
    if (!word || word->treatment != REFUSED)
        return;
    const char *reason = word_reason(word);
    report_error(loc, "the %s '%s' is not supported", kinds[word->kind], word->name);
    report_note(NO_LOC, "%c%s", tolower((unsigned char)reason[0]), reason + 1);
}
