// Aligns the printed lines of each function with their labels blanked out, then checks that the values in aligned
// lines correspond. So a new instruction shows as one line, although it renumbers all that follow.
#include "tools/workbench/diff/diff.h"

#include "ir/support/intern_set.h"
#include "tools/workbench/diff/alignment.h"
#include "tools/workbench/diff/renames.h"
#include "tools/workbench/ir_text.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct {
    const char *text; // where it first appears, which is its definition
    uint32_t line;    // of that
    uint32_t history; // a hash of how the value is computed
    uint32_t partner; // the same value among the other side's labels
} Label;

typedef struct {
    const char *text; // ends with a newline
    uint32_t number;  // in the whole text
    Range mentions;
} Line;

// A function, a struct, or all the globals, whose order matters.
typedef struct {
    const char *key;
    Line *lines;
    // The rest is read only if the two sides' texts differ.
    Fingerprint *prints; // by line
    Label *labels;       // index 0 stands for none
    uint32_t *mentions;  // the label of each mention, in the order of the text
    uint32_t *numbered;  // the label of %0, %1 and so on: most values, which thus need no hashing
    struct {
        const char *key;
        uint32_t value;
    } * named;
} Section;

Snapshot snapshot_module(const char *title, Module *module) { return snapshot_with_places(title, module, NULL); }

Snapshot snapshot_with_places(const char *title, Module *module, PrintedPlace **places) {
    Snapshot snapshot = {title, NULL};
    Module shown = *module;
    shown.attributes = NULL;
    FOR_EACH (attribute, module->attributes)
        if (!equal(attribute.key, attribute_info[ATTR_PARSED].key))
            arrput(shown.attributes, attribute);
    print_module(&snapshot.text, &shown, (PrintOptions){.omit_locations = true, .places = places});
    return snapshot;
}

// ---- Reading ----

#define FOR_TOKENS(token, length, line) \
    for (const char *token = (line)->text; *token != '\n' && ((length) = ir_token_length(token)); token += (length))

static bool is_label(const char *token) { return *token == '%' || *token == '^'; }
static size_t line_length(const char *text) { return strcspn(text, "\n"); }

static const char *section_key(const char *line) {
    size_t keyword = ir_token_length(line);
    bool is_named = strncmp(line, "func ", keyword + 1) == 0 || strncmp(line, "struct ", keyword + 1) == 0;
    return intern_span(line, is_named ? keyword + 1 + ir_token_length(line + keyword + 1) : keyword);
}

// Returns an stb_ds map, in the order of the text.
static Section *split_sections(const char *text) {
    Section *sections = NULL, *section = NULL;
    for (uint32_t number = 1; *text; text += line_length(text) + 1, number++) {
        if (*text == '\n')
            continue;
        if (!section || (*text != ' ' && *text != '}')) {
            const char *key = section_key(text);
            if (hmgeti(sections, key) < 0)
                hmputs(sections, (Section){.key = key});
            section = hmgetp(sections, key);
        }
        arrput(section->lines, ((Line){.text = text, .number = number}));
    }
    return sections;
}

// Where the section keeps the index of the label that starts at `token`, which is 0 if it has no such label.
static uint32_t *label_slot(Section *section, const char *token) {
    if (token[0] == '%' && isdigit((unsigned char)token[1])) { // the printer quotes a name that starts with a digit
        size_t number = strtoul(token + 1, NULL, 10);
        while (LEN(section->numbered) <= number)
            arrput(section->numbered, 0);
        return &section->numbered[number];
    }
    const char *name = intern_span(token, ir_token_length(token));
    if (hmgeti(section->named, name) < 0)
        hmput(section->named, name, 0);
    return &hmgetp(section->named, name)->value;
}

static void read_line(Section *section, uint32_t index) {
    Line *line = &section->lines[index];
    uint64_t shape = 0, history = 0;
    uint32_t first_defined = LEN(section->labels);
    size_t length;
    line->mentions.start = LEN(section->mentions);
    FOR_TOKENS (token, length, line) {
        for (size_t i = 0; i < (is_label(token) ? 1 : length); i++)
            shape = hash_mix(shape, (unsigned char)token[i]);
        if (!is_label(token))
            continue;
        uint32_t *slot = label_slot(section, token);
        if (!*slot) {
            *slot = LEN(section->labels);
            arrput(section->labels, ((Label){.text = token, .line = index}));
        }
        arrput(section->mentions, *slot);
        history = hash_mix(history + 1, section->labels[*slot].history);
    }
    line->mentions.end = LEN(section->mentions);
    history = hash_mix(history, shape);
    for (uint32_t i = first_defined; i < LEN(section->labels); i++)
        section->labels[i].history = (uint32_t)hash_mix(history, i - first_defined);
    arrput(section->prints, ((Fingerprint){shape, (uint32_t)history, NO_PARTNER}));
}

static void read_section(Section *section) {
    arrput(section->labels, (Label){0});
    for (uint32_t i = 0; i < LEN(section->lines); i++)
        read_line(section, i);
}

static void free_section(Section *section) {
    arrfree(section->lines);
    arrfree(section->prints);
    arrfree(section->labels);
    arrfree(section->mentions);
    arrfree(section->numbered);
    hmfree(section->named);
}

static bool have_same_text(const Section *a, const Section *b) {
    if (LEN(a->lines) != LEN(b->lines))
        return false;
    FOR_EACH (line, a->lines)
        if (strncmp(line.text, b->lines[line_index].text, line_length(line.text) + 1) != 0)
            return false;
    return true;
}

// ---- Matching values ----

static uint32_t mention_count(const Section *section, uint32_t line) {
    return section->lines[line].mentions.end - section->lines[line].mentions.start;
}

static uint32_t mentioned(const Section *section, uint32_t line, uint32_t position) {
    return section->mentions[section->lines[line].mentions.start + position];
}

// Takes the values that two lines define to be the same ones.
static void pair_definitions(Section *a, uint32_t i, Section *b, uint32_t j) {
    for (uint32_t k = 0; k < MIN(mention_count(a, i), mention_count(b, j)); k++) {
        Label *left = &a->labels[mentioned(a, i, k)], *right = &b->labels[mentioned(b, j, k)];
        if (left->line == i && right->line == j && !left->partner && !right->partner) {
            left->partner = mentioned(b, j, k);
            right->partner = mentioned(a, i, k);
        }
    }
}

// Unpairs the lines whose operands differ. A value whose definition has changed is still the same value to its
// users, so that one change shows once.
static void check_operands(Section *a, Section *b) {
    for (uint32_t i = 0; i < LEN(a->lines); i++) {
        uint32_t j = a->prints[i].partner;
        if (j == NO_PARTNER)
            continue;
        pair_definitions(a, i, b, j);
        for (uint32_t k = 0; k < MIN(mention_count(a, i), mention_count(b, j)); k++) {
            const Label *left = &a->labels[mentioned(a, i, k)], *right = &b->labels[mentioned(b, j, k)];
            if (a->prints[left->line].partner == NO_PARTNER && b->prints[right->line].partner == NO_PARTNER)
                pair_definitions(a, left->line, b, right->line);
            if (left->partner != mentioned(b, j, k))
                a->prints[i].partner = b->prints[j].partner = NO_PARTNER;
        }
    }
}

// ---- Writing ----

// A line of the output, at lines `i` and `j` of the two sides.
typedef struct {
    char mark;
    uint32_t i, j;
} Edit;

static Edit *list_edits(const Section *a, const Section *b) {
    Edit *edits = NULL;
    for (uint32_t i = 0, j = 0; i < LEN(a->lines) || j < LEN(b->lines);) {
        if (i < LEN(a->lines) && a->prints[i].partner == NO_PARTNER)
            arrput(edits, ((Edit){'-', i++, j}));
        else if (b->prints[j].partner == NO_PARTNER)
            arrput(edits, ((Edit){'+', i, j++}));
        else
            arrput(edits, ((Edit){' ', i++, j++}));
    }
    return edits;
}

// Spells the line with the other side's labels.
static void write_removed_line(Text *out, const Section *section, uint32_t index, Section *other) {
    uint32_t position = 0;
    size_t length;
    FOR_TOKENS (token, length, &section->lines[index]) {
        uint32_t partner = is_label(token) ? section->labels[mentioned(section, index, position++)].partner : 0;
        const char *spelling = partner ? other->labels[partner].text : token;
        text_append_span(out, spelling, ir_token_length(spelling));
        if (is_label(token) && !partner && *label_slot(other, token))
            text_append(out, "'");
    }
}

static uint32_t line_number(const Section *section, uint32_t index) {
    return section->lines ? section->lines[MIN(index, LEN(section->lines) - 1)].number : 0;
}

static void write_hunk(Text *out, const Edit *edits, Range hunk, Section *a, Section *b) {
    uint32_t in_a = 0, in_b = 0;
    for (uint32_t k = hunk.start; k < hunk.end; k++) {
        in_a += edits[k].mark != '+';
        in_b += edits[k].mark != '-';
    }
    text_printf(out, "@@ -%u,%u +%u,%u @@ %s\n", line_number(a, edits[hunk.start].i), in_a,
                line_number(b, edits[hunk.start].j), in_b, a->key);
    for (uint32_t k = hunk.start; k < hunk.end; k++) {
        text_append_span(out, &edits[k].mark, 1);
        if (edits[k].mark == '-')
            write_removed_line(out, a, edits[k].i, b);
        else
            text_append_span(out, b->lines[edits[k].j].text, line_length(b->lines[edits[k].j].text));
        text_append(out, "\n");
    }
}

static void write_hunks(Text *out, Section *a, Section *b, uint32_t context) {
    Edit *edits = list_edits(a, b);
    Range *hunks = NULL;
    FOR_EACH (edit, edits) {
        if (edit.mark == ' ')
            continue;
        Range around = {edit_index - MIN(edit_index, context), MIN(edit_index + 1 + context, LEN(edits))};
        if (hunks && around.start <= arrlast(hunks).end)
            arrlast(hunks).end = around.end;
        else
            arrput(hunks, around);
    }
    FOR_EACH (hunk, hunks)
        write_hunk(out, edits, hunk, a, b);
    arrfree(edits);
    arrfree(hunks);
}

// Frees both sections.
static void diff_sections(Text *out, Section *a, Section *b, uint32_t context) {
    if (!have_same_text(a, b)) {
        read_section(a);
        read_section(b);
        align_lines(a->prints, b->prints);
        check_operands(a, b);
        write_hunks(out, a, b, context);
    }
    free_section(a);
    free_section(b);
}

Text diff_snapshots(Snapshot before, Snapshot after, uint32_t context) {
    Text diff = NULL;
    text_printf(&diff, "--- %s\n+++ %s\n", before.title, after.title);
    size_t heading_length = arrlenu(diff);
    Text renamed = apply_renames(before.text, after.text, &diff);
    Section *a = split_sections(renamed ? renamed : before.text), *b = split_sections(after.text);
    for (size_t i = 0; i < hmlenu(a); i++) {
        Section *other = hmgetp_null(b, a[i].key);
        diff_sections(&diff, &a[i], other ? other : &(Section){.key = a[i].key}, context);
    }
    for (size_t j = 0; j < hmlenu(b); j++)
        if (hmgeti(a, b[j].key) < 0)
            diff_sections(&diff, &(Section){.key = b[j].key}, &b[j], context);
    hmfree(a);
    hmfree(b);
    arrfree(renamed);
    if (arrlenu(diff) == heading_length)
        arrfree(diff);
    return diff;
}
