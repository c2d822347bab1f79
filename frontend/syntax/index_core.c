// A build-time program: splits the core library into top-level declarations, and writes them as one C string sorted
// by name, with a table of offsets. Neither holds a pointer, so a process pays only for the pages that it reads.
//
// usage: index_core FILE.slang... > core_index.inc
#include <ctype.h>
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STB_DS_IMPLEMENTATION
#include <stb/stb_ds.h>

enum { MAX_NAME = 128 };

typedef struct {
    char name[MAX_NAME];
    const char *start, *end;
    ptrdiff_t order;
} Entry;

static bool is_word_byte(char c) { return isalnum((unsigned char)c) || c == '_'; }

// A token here is a word, a string or one other character.
static const char *token_end(const char *at) {
    if (*at == '"') {
        for (at++; *at && *at != '"'; at++)
            at += *at == '\\';
        return at + (*at != 0);
    }
    if (!is_word_byte(*at))
        return at + (*at != 0);
    while (is_word_byte(*at))
        at++;
    return at;
}

static const char *next_token(const char *at) {
    at = token_end(at);
    return at + (*at == ' ');
}

static bool is_token(const char *at, const char *word) {
    return (size_t)(token_end(at) - at) == strlen(word) && strncmp(at, word, strlen(word)) == 0;
}

// Returns the file's text without comments, and with one space for each run of white space.
static char *read_compacted(const char *path) {
    FILE *file = fopen(path, "r");
    char *source = NULL, *compact = NULL;
    size_t capacity = 0;
    if (!file || getdelim(&source, &capacity, 0, file) < 0)
        err(1, "%s", path);
    (void)fclose(file);
    for (const char *at = source, *end; *at; at = end) {
        bool is_comment = at[0] == '/' && at[1] == '/';
        end = is_comment ? at + strcspn(at, "\n") : token_end(at);
        if (!is_comment && !isspace((unsigned char)*at))
            memcpy(arraddnptr(compact, end - at), at, (size_t)(end - at));
        else if (compact && arrlast(compact) != ' ')
            arrput(compact, ' ');
    }
    arrput(compact, 0);
    free(source);
    return compact;
}

// Steps over a token or, from an opening bracket, the whole group.
static const char *next_group(const char *at) {
    const char *pair = *at ? strchr("(){}[]<>", *at) : NULL;
    if (!pair || !strchr("({[<", *at))
        return next_token(at);
    for (int depth = 0; *at; at = next_token(at))
        if ((depth += (*at == pair[0]) - (*at == pair[1])) == 0)
            break;
    return next_token(at);
}

static const char *declaration_end(const char *at) {
    while (*at && *at != ';' && *at != '{')
        at = *at == '<' ? next_token(at) : next_group(at);
    at = *at == '{' ? next_group(at) : at;
    return *at == ';' ? next_token(at) : at;
}

// What `extension` at `at` extends, or the constraint of the generic parameter that it extends.
static const char *extended_word(const char *start, const char *at) {
    at = next_token(at);
    const char *subject = *at == '<' ? next_group(at) : at;
    size_t length = (size_t)(token_end(subject) - subject);
    for (at = start; at < subject; at = next_token(at))
        if (token_end(at) == at + length && strncmp(at, subject, length) == 0 && *next_token(at) == ':')
            return next_token(next_token(at));
    return subject;
}

static const char *operator_end(const char *at) {
    at = next_token(at);
    if (*at == '(')
        return at + 2;
    at += strcspn(at, " (ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
    return is_word_byte(*at) ? at - 1 : at; // the `<` of generic parameters
}

// The name is the last word outside brackets before the parameters, the bases, the value or the body.
static void name_entry(Entry *entry, const char *prefix) {
    const char *word = NULL, *word_end = NULL;
    for (const char *at = entry->start; at < entry->end && !is_token(at, "where"); at = next_group(at)) {
        if (is_token(at, "__op") || is_token(at, "__buffer") || is_token(at, "__implicit_conversion")) {
            at = next_token(at);
        } else if (is_token(at, "extension")) {
            prefix = "extension ";
            word_end = token_end(word = extended_word(entry->start, at));
            break;
        } else if (is_token(at, "operator")) {
            word_end = operator_end(word = at);
            break;
        } else if (is_word_byte(*at)) {
            word_end = token_end(word = at);
        } else if (strchr("(:={;", *at)) {
            break;
        }
    }
    if (!word)
        errx(1, "cannot find the name of '%.60s'", entry->start);
    (void)snprintf(entry->name, MAX_NAME, "%s%.*s", prefix, (int)(word_end - word), word);
}

static int compare_entries(const void *first, const void *second) {
    const Entry *a = first, *b = second;
    int order = strcmp(a->name, b->name);
    return order ? order : (int)(a->order - b->order);
}

// Writes a C string literal, and returns how many bytes it holds.
static size_t write_literal(const char *start, const char *end) {
    putchar('"');
    for (const char *at = start; at < end; at++)
        printf("%s%c", strchr("\"\\?", *at) ? "\\" : "", *at);
    puts("\"");
    return (size_t)(end - start);
}

static size_t write_terminator(void) {
    puts("\"\\0\"");
    return 1;
}

int main(int argc, char **argv) {
    Entry *entries = NULL;
    char **texts = NULL;
    for (int i = 1; i < argc; i++) {
        char *text = read_compacted(argv[i]);
        arrput(texts, text);
        // The names of the module `glsl` are filed apart, as only those who import it see them.
        const char *prefix = strstr(argv[i], "/glsl.slang") ? "glsl " : "";
        for (const char *at = text; *at; at = arrlast(entries).end) {
            Entry entry = {.start = at, .end = declaration_end(at), .order = arrlen(entries)};
            name_entry(&entry, prefix);
            arrput(entries, entry);
        }
    }
    if (!entries)
        errx(1, "the core library is empty");
    qsort(entries, arrlenu(entries), sizeof(Entry), compare_entries);

    size_t *offsets = NULL, size = 0;
    puts("static const char core_text[] =");
    for (Entry *entry = entries; entry < entries + arrlen(entries); entry++) {
        if (entry == entries || strcmp(entry->name, entry[-1].name) != 0) {
            size += write_terminator();
            arrput(offsets, size);
            size += write_literal(entry->name, entry->name + strlen(entry->name));
            size += write_terminator();
        }
        size += write_literal(entry->start, entry->end);
    }
    printf(";\nenum { CORE_NAME_COUNT = %zu };\nstatic const uint32_t core_offsets[] = {\n", arrlenu(offsets));
    for (size_t i = 0; i < arrlenu(offsets); i++)
        printf("%zu,\n", offsets[i]);
    puts("};");

    for (size_t i = 0; i < arrlenu(texts); i++)
        arrfree(texts[i]);
    arrfree(texts);
    arrfree(entries);
    arrfree(offsets);
    return fflush(stdout) != 0;
}
