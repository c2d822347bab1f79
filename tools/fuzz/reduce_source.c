// Shrinks a random program's text. A candidate that is not valid Slang does not fail in the same way, so is dropped.
#include <ctype.h>

#include "tools/fuzz/random_program.h"

typedef struct {
    const char *source;
    bool (*still_fails)(const char *source, void *data);
    void *data;
} Reducer;

static bool try_replacing(Reducer *r, size_t start, size_t end, const char *text, size_t length) {
    if (length >= end - start)
        return false;
    Text candidate = NULL;
    text_printf(&candidate, "%.*s%.*s%s", (int)start, r->source, (int)length, text, r->source + end);
    if (!r->still_fails(candidate, r->data)) {
        arrfree(candidate);
        return false;
    }
    r->source = candidate;
    return true;
}

// Just after the bracket that closes the one at `start`.
static size_t closing(const char *source, size_t start) {
    int depth = 0;
    do
        depth += (strchr("([{", source[start]) != NULL) - (strchr(")]}", source[start]) != NULL);
    while (source[++start] && depth);
    return start;
}

static size_t next_line(const char *source, size_t position) {
    position += strcspn(source + position, "\n");
    return position + (source[position] != 0);
}

// A kernel that only calls the random function stays as it is.
static size_t limit_of(const Reducer *r) {
    const char *caller = strstr(r->source, "void computeMain(");
    while (caller && caller[-1] != '\n')
        caller--;
    return caller ? (size_t)(caller - r->source) : strlen(r->source);
}

// Without its last `return` a function would give garbage, and without a barrier threads would race: other faults.
static bool is_needed(const char *line) {
    const char *text = intern_span(line, strcspn(line, "\n"));
    bool is_barrier = strstr(text, "BarrierWithGroupSync();") && *text == ' ';
    return is_barrier || strstr(text, "    return") == text || strstr(text, "    tile[lane] = ") == text;
}

// Tries each line alone, with the block after it, and replaced by that block.
static void remove_lines(Reducer *r) {
    for (size_t start = strstr(r->source, "struct Pack") - r->source; start < limit_of(r);) {
        size_t end = next_line(r->source, start), brace = end + strspn(r->source + end, " ");
        bool has_block = r->source[brace] == '{', is_block = r->source[start + strspn(r->source + start, " ")] == '{';
        size_t block = has_block ? brace : start + strspn(r->source + start, " ");
        size_t block_end = has_block || is_block ? next_line(r->source, closing(r->source, block)) : end;
        if (!is_needed(r->source + start) &&
            (try_replacing(r, start, block_end, "", 0) || (has_block && try_replacing(r, start, end, "", 0))))
            continue;
        start = end;
    }
}

// A tie must stay one of its two outcomes, and one that is not noted must give the same either way. The rest of its
// line sees to that.
static bool follows_tie(const char *source, size_t position) {
    size_t line = position;
    while (source[line - 1] != '\n')
        line--;
    const char *tie = strstr(source + line, "noted");
    return tie && tie <= source + position;
}

// Tries a constant in the place of a call or a bracketed expression, then each of its own bracketed parts.
static void simplify_expression(Reducer *r, size_t open) {
    static const char *const constants[] = {"0.5", "1", "true", "false"};
    const char *source = r->source;
    size_t start = open, end = closing(source, open);
    while (isalnum((unsigned char)source[start - 1]))
        start--;
    if (strncmp(source + start, "MaxIters", strlen("MaxIters")) == 0 ||
        strncmp(source + start, "numthreads", strlen("numthreads")) == 0)
        return;
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (try_replacing(r, start, end, constants[i], strlen(constants[i])))
            return;
    for (size_t part = open + 1; part < end - 1;) {
        size_t after = part;
        while (after < end - 1 && !strchr(" ,", source[after]))
            after = strchr("([", source[after]) ? closing(source, after) : after + 1;
        if (after > part && (isalnum((unsigned char)source[part]) || source[part] == '(') &&
            try_replacing(r, start, end, source + part, after - part))
            return;
        part = after + 1;
    }
}

// The fixed declarations hold custom rules, which must stay right; the random functions come after them.
static size_t first_random_function(const Reducer *r) {
    const char *first = strstr(r->source, "int n)\n{\n");
    if (!first)
        first = strstr(r->source, "float3 v = points[me];");
    return first ? (size_t)(first - r->source) : limit_of(r);
}

const char *reduce_program(const char *source, bool (*still_fails)(const char *source, void *data), void *data) {
    Reducer r = {source, still_fails, data};
    for (const char *before = NULL; before != r.source;) {
        before = r.source;
        remove_lines(&r);
        if (before != r.source)
            continue;
        for (size_t i = first_random_function(&r); i < limit_of(&r); i++)
            if (r.source[i] == '(' && !follows_tie(r.source, i))
                simplify_expression(&r, i);
    }
    return r.source;
}
