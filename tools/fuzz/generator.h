// What the writers of random programs and of random kernels share.
//
// The generator knows which programs lose a derivative, without the compiler's help. A value that may have lost one has
// the kind 'l'. It goes only to places of that kind and to what carries no derivative, unless a template with LOSS_MARK
// lets it out.
#ifndef SD_TOOLS_FUZZ_GENERATOR_H
#define SD_TOOLS_FUZZ_GENERATOR_H

#include "ir/context.h"
#include "tools/driver/random.h"
#include "tools/fuzz/grammar.h"

// WORK_LIMIT bounds the product of the trip counts around a statement, through calls too.
enum { MAX_HELPERS = 3, MAX_NESTING = 4, WORK_LIMIT = 100 };

typedef struct {
    const char *name;
    char kind;
    bool writable;
} Variable;

typedef struct {
    const char *name;
    char result;        // 0 for none
    const char *params; // kinds
    int written;        // the `out` or `inout` parameter, or -1
    uint32_t work;
    bool may_store_by_rule;
} Helper;

typedef struct {
    Random random;
    Uses uses;
    Text out;
    Helper *helpers;
    uint32_t names;
    bool may_lose; // no output depends on the derivative of the expression at hand, or nothing drops it
    // Of the function at hand:
    Variable *variables;
    char result;
    bool is_plain;
    const char *kernel_exit; // in a kernel: what follows the store of its result, in the place of `return`
    int statements_left;
    uint32_t depth, work, most_work;
    const char **loops; // the label of each enclosing loop that may be left; NULL if it has none
} Generator;

static inline uint32_t below(Generator *g, uint32_t limit) { return random_below(&g->random, limit); }
static inline bool one_in(Generator *g, uint32_t count) { return below(g, count) == 0; }
static inline char one_of(Generator *g, const char *letters) { return letters[below(g, strlen(letters))]; }
static inline const char *new_name(Generator *g, char prefix) { return format("%c%u", prefix, g->names++); }
static inline void declare(Generator *g, const char *name, char kind, bool writable) {
    arrput(g->variables, ((Variable){name, kind, writable}));
}

// ---- expressions.c ----

const char *type_of_kind(char kind);
char random_kind(Generator *g);
const char *random_expression(Generator *g, char kind, int fuel);
// These four give NULL if they need a variable of which there is none, or too much work.
const char *random_place(Generator *g, char kind, bool writable, int fuel);
const char *from_template(Generator *g, char kind, int fuel);
const char *expand_template(Generator *g, const char *text, int fuel);
const char *call_text(Generator *g, const Helper *helper, int fuel);

// ---- statements.c ----

void add_line(Generator *g, const char *text);
void write_statement(Generator *g);
void write_return(Generator *g);

// ---- generate.c ----

void write_helper(Generator *g, bool is_plain);
// Those that the program needs, as one text.
const char *declarations_text(Generator *g, bool annotated);

#endif
