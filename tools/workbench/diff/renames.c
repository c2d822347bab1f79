#include "tools/workbench/diff/renames.h"

#include "ir/support/intern_set.h"
#include "tools/workbench/ir_text.h"

#include <stdlib.h>

// Beyond this many pairs, only definitions that are the same but for their names are paired.
enum { MAX_COMPARED_PAIRS = 1 << 14 };

typedef struct {
    const char *key; // the symbol, with its sigil
    const char *start, *end;
    uint64_t *shapes; // of its lines, sorted
    uint64_t whole;
    bool is_paired;
} Definition;

typedef struct {
    const char *key, *value; // the old symbol and the new
} Rename;

// ---- Pairing ----

static const char *next_line(const char *line) { return line + strcspn(line, "\n") + 1; }

// Returns an stb_ds map.
static Definition *find_definitions(const char *text) {
    Definition *definitions = NULL;
    for (const char *line = text, *end; *line; line = end) {
        for (end = next_line(line); *end == ' ' || *end == '}';)
            end = next_line(end);
        const char *symbol = line + ir_token_length(line) + 1;
        if (*line != '\n' && symbol < end && (*symbol == '@' || *symbol == '$'))
            hmputs(definitions, ((Definition){intern_span(symbol, ir_token_length(symbol)), line, .end = end}));
    }
    return definitions;
}

static int compare_shapes(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void read_shapes(Definition *definition) {
    uint64_t shape = 0;
    for (const char *token = definition->start; token < definition->end; token += ir_token_length(token)) {
        size_t length = strchr("%^@$\"", *token) ? 1 : ir_token_length(token);
        for (size_t i = 0; i < length; i++)
            shape = hash_mix(shape, (unsigned char)token[i]);
        if (*token != '\n')
            continue;
        arrput(definition->shapes, shape);
        definition->whole = hash_mix(definition->whole, shape);
        shape = 0;
    }
    qsort(definition->shapes, LEN(definition->shapes), sizeof(uint64_t), compare_shapes);
}

static Definition **missing_from(Definition *own, Definition *other) {
    Definition **missing = NULL;
    for (size_t i = 0; i < hmlenu(own); i++)
        if (!other || hmgeti(other, own[i].key) < 0)
            arrput(missing, &own[i]);
    return missing;
}

// The share of their lines that they have in common.
static double likeness(const Definition *a, const Definition *b) {
    uint32_t i = 0, j = 0, common = 0;
    while (i < LEN(a->shapes) && j < LEN(b->shapes)) {
        uint64_t left = a->shapes[i], right = b->shapes[j];
        common += left == right;
        i += left <= right;
        j += right <= left;
    }
    return 2.0 * common / (LEN(a->shapes) + LEN(b->shapes));
}

static void pair(Rename **renames, Definition *old, Definition *new) {
    old->is_paired = new->is_paired = true;
    hmput(*renames, old->key, new->key);
}

static void pair_identical(Rename **renames, Definition **gone, Definition **added) {
    struct {
        uint64_t key;
        Definition **value;
    } *by_shape = NULL;
    for (uint32_t i = LEN(added); i-- > 0;) {
        Definition **alike = hmget(by_shape, added[i]->whole);
        arrput(alike, added[i]);
        hmput(by_shape, added[i]->whole, alike);
    }
    FOR_EACH (old, gone) {
        Definition **alike = hmget(by_shape, old->whole);
        if (LEN(alike))
            pair(renames, old, arrpop(alike));
    }
    hmfree(by_shape);
}

static void pair_similar(Rename **renames, Definition **gone, Definition **added) {
    FOR_EACH (old, gone) {
        Definition *best = NULL;
        double best_likeness = 0.6;
        FOR_EACH (new, old->is_paired ? NULL : added) {
            double own = new->is_paired ? 0 : likeness(old, new);
            if (own > best_likeness) {
                best = new;
                best_likeness = own;
            }
        }
        if (best)
            pair(renames, old, best);
    }
}

static Rename *find_renames(const char *before, const char *after) {
    Definition *old = find_definitions(before), *new = find_definitions(after);
    Definition **gone = missing_from(old, new), **added = missing_from(new, old);
    Rename *renames = NULL;
    if (gone && added) {
        FOR_EACH (definition, gone)
            read_shapes(definition);
        FOR_EACH (definition, added)
            read_shapes(definition);
        pair_identical(&renames, gone, added);
        if ((uint64_t)LEN(gone) * LEN(added) <= MAX_COMPARED_PAIRS)
            pair_similar(&renames, gone, added);
    }
    hmfree(old);
    hmfree(new);
    return renames;
}

// ---- Renaming ----

// The name in the source that a symbol was made from: `dense` for `@"dense<8, 32>.bwd"`.
static const char *stem_of(const char *symbol) {
    symbol += strspn(symbol, "@$\"");
    return intern_span(symbol, strcspn(symbol, ".<\""));
}

static const char *with_stems_replaced(const char *text, Rename *stems) {
    static const char separators[] = "@$\".<>, ";
    Text out = NULL;
    while (*text) {
        size_t length = MAX(strcspn(text, separators), 1);
        const char *word = intern_span(text, length), *renamed = stems ? hmget(stems, word) : NULL;
        text_append(&out, renamed ? renamed : word);
        text += length;
    }
    return intern(out);
}

static int compare_lengths(const void *a, const void *b) {
    const char *left = ((const Rename *)a)->key, *right = ((const Rename *)b)->key;
    return strlen(left) == strlen(right) ? strcmp(left, right) : (int)strlen(left) - (int)strlen(right);
}

// Returns the stems that change. Short names come first, since long ones are made from them.
static Rename *report_renames(const Rename *renames, Text *report) {
    Rename *sorted = memcpy(NEW_ARRAY(Rename, hmlenu(renames)), renames, hmlenu(renames) * sizeof(Rename)),
           *stems = NULL;
    qsort(sorted, hmlenu(renames), sizeof(Rename), compare_lengths);
    for (const Rename *rename = sorted; rename < sorted + hmlenu(renames); rename++) {
        if (equal(with_stems_replaced(rename->key, stems), rename->value))
            continue;
        text_printf(report, "renamed %s to %s\n", rename->key, rename->value);
        const char *old = stem_of(rename->key), *new = stem_of(rename->value);
        hmput(stems, old, new);
    }
    return stems;
}

Text apply_renames(const char *before, const char *after, Text *report) {
    Rename *renames = find_renames(before, after);
    if (!renames)
        return NULL;
    Rename *stems = report_renames(renames, report);
    Text renamed = NULL;
    bool is_in_renamed_heading = false;
    for (const char *token = before; *token; token += ir_token_length(token)) {
        const char *text = strchr("@$\"", *token) ? intern_span(token, ir_token_length(token)) : NULL;
        const char *new = text ? hmget(renames, text) : NULL;
        is_in_renamed_heading = *token != '\n' && (is_in_renamed_heading || new);
        bool is_source_name = *token == '"' && strncmp(token - strlen("name="), "name=", strlen("name=")) == 0;
        if (is_in_renamed_heading && is_source_name)
            new = with_stems_replaced(text, stems);
        text_append_span(&renamed, new ? new : token, new ? strlen(new) : ir_token_length(token));
    }
    return renamed;
}
