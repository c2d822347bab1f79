// The rows of frontend/vocabulary.def: what sd does about each attribute, qualifier, layout, stage, pragma and option.
#ifndef SD_FRONTEND_VOCABULARY_H
#define SD_FRONTEND_VOCABULARY_H

#include "ir/context.h"

typedef enum {
    WORD_ATTRIBUTE,
    WORD_QUALIFIER,
    WORD_LAYOUT,
    WORD_SEMANTIC,
    WORD_STAGE,
    WORD_PRAGMA,
    WORD_OPTION,
    WORD_KIND_COUNT
} WordKind;

typedef enum { HONOURED, IGNORED, REFUSED } Treatment;

// What an attribute may stand on.
enum {
    ON_FUNCTION = 1 << 0, // also constructors, properties, subscripts and their accessors
    ON_VARIABLE = 1 << 1,
    ON_PARAMETER = 1 << 2,
    ON_STRUCT = 1 << 3,
    ON_INTERFACE = 1 << 4,
    ON_ENUM = 1 << 5,
    ON_LOOP = 1 << 6,
    ON_FIELD = 1 << 7,
    ON_OTHER = 1 << 8,
    ANYWHERE = (1 << 9) - 1,
};

typedef struct {
    WordKind kind;
    const char *name;
    Treatment treatment;
    uint16_t places;
    uint8_t least, most;  // arguments
    const char *reason;   // NULL if it is that of the row before; see word_reason()
    const char *argument; // of an option: its name in the help, or NULL if it takes none
} Word;

extern const Word vocabulary[]; // ends with a row that has no name

// Whether two spellings name one attribute. Case does not matter, and `::` is `_`.
bool is_same_word(const char *a, const char *b);
const Word *find_word(WordKind kind, const char *name); // NULL if there is none
// What it does, or why it is ignored or refused: a sentence without its full stop.
const char *word_reason(const Word *word);
// Reports an error if the word is refused.
void refuse_if_unsupported(const Word *word, Loc loc);

#endif
