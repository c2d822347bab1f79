// Aligns the printed lines of each function with their labels blanked out, then checks that the values in aligned
// lines correspond. So a new instruction shows as one line, although it renumbers all that follow.
#include "tools/workbench/diff.h"

#include "ir/formats.h"
#include "tools/driver.h"
#include "tools/workbench/ir_text.h"

#include <stdlib.h>

typedef struct Label Label;
struct Label {
    const char *text;
    uint32_t line;    // where it first appears, which is its definition
    uint64_t history; // a hash of how the value is computed
    Label *partner;   // the same value on the other side
};

typedef struct {
    const char *text;
    const char *shape; // interned, with the labels blanked out
    uint64_t history;  // a hash of the shape and of the operands' histories
    Label **labels;
    uint32_t number; // in the whole text
    int32_t partner; // the aligned line of the other side, or -1
} Line;

// A function, a struct, or all the globals, whose order matters.
typedef struct {
    const char *key;
    Line *lines;
    struct {
        const char *key;
        Label *value;
    } * labels;
} Section;

typedef struct {
    uint32_t start, end;
} Range;

Snapshot snapshot_module(const char *title, Module *module) {
    Snapshot snapshot = {title, NULL};
    print_module(&snapshot.text, module, (PrintOptions){.omit_locations = true});
    return snapshot;
}

// ---- Reading ----

static bool is_label(const char *token) { return *token == '%' || *token == '^'; }

static uint64_t mix(uint64_t hash, uint64_t word) { return ((hash << 23 | hash >> 41) ^ word) * 0x9e3779b97f4a7c15; }

static void add_line(Section *section, const char *text, uint32_t number) {
    Line line = {.text = text, .number = number, .partner = -1};
    Text shape = NULL;
    for (size_t length; (length = ir_token_length(text)) > 0; text += length) {
        text_append_span(&shape, text, is_label(text) ? 1 : length);
        if (!is_label(text))
            continue;
        const char *name = intern_span(text, length);
        Label *label = hmget(section->labels, name);
        if (!label) {
            label = NEW(Label);
            *label = (Label){.text = name, .line = LEN(section->lines)};
            hmput(section->labels, name, label);
        }
        arrput(line.labels, label);
        line.history = mix(line.history, label->history);
    }
    line.shape = intern(shape);
    line.history = mix(line.history, stbds_hash_string(shape, 0));
    arrfree(shape);
    FOR_EACH (label, line.labels)
        if (label->line == LEN(section->lines))
            label->history = mix(line.history, label_index);
    arrput(section->lines, line);
}

static const char *section_key(const char *line) {
    size_t keyword = ir_token_length(line);
    bool is_named = strncmp(line, "func ", keyword + 1) == 0 || strncmp(line, "struct ", keyword + 1) == 0;
    return intern_span(line, is_named ? keyword + 1 + ir_token_length(line + keyword + 1) : keyword);
}

// Returns an stb_ds map, in the order of the text.
static Section *read_sections(const char *text) {
    Section *sections = NULL, *section = NULL;
    const char **lines = split_text(text, '\n');
    FOR_EACH (line, lines) {
        if (!*line)
            continue;
        if (!section || (*line != ' ' && *line != '}')) {
            const char *key = section_key(line);
            if (hmgeti(sections, key) < 0)
                hmputs(sections, (Section){.key = key});
            section = hmgetp(sections, key);
        }
        add_line(section, line, line_index + 1);
    }
    return sections;
}

// ---- Aligning ----

enum { MAX_TABLE_CELLS = 1 << 20 };

static void pair_lines(Line *a, uint32_t i, Line *b, uint32_t j) {
    a[i].partner = (int32_t)j;
    b[j].partner = (int32_t)i;
}

static uint32_t likeness(const Line *a, const Line *b) {
    return a->shape != b->shape ? 0 : a->history == b->history ? 3 : 2;
}

// The common subsequence with the most likeness.
static void align_exactly(Line *a, Range in_a, Line *b, Range in_b) {
    size_t rows = in_a.end - in_a.start, columns = in_b.end - in_b.start;
    uint32_t(*best)[columns + 1] = scratch_zeroed(sizeof(*best) * (rows + 1));
    for (size_t i = rows; i-- > 0;)
        for (size_t j = columns; j-- > 0;) {
            uint32_t paired = best[i + 1][j + 1] + likeness(&a[in_a.start + i], &b[in_b.start + j]);
            best[i][j] = MAX(paired, MAX(best[i + 1][j], best[i][j + 1]));
        }
    for (uint32_t i = 0, j = 0; i < rows && j < columns;) {
        uint32_t gain = likeness(&a[in_a.start + i], &b[in_b.start + j]);
        if (gain && best[i][j] == best[i + 1][j + 1] + gain)
            pair_lines(a, in_a.start + i++, b, in_b.start + j++);
        else if (best[i][j] == best[i + 1][j])
            i++;
        else
            j++;
    }
    scratch_free(best);
}

// Where the lines from `a[middle]` on are most like those of `b`, as near to the middle of the range as may be.
static uint32_t find_split(const Line *a, Range after_middle, const Line *b, Range in_b) {
    enum { WINDOW = 32 };
    uint32_t centre = (in_b.start + in_b.end) / 2, split = centre, best = 0;
    for (uint32_t j = in_b.start; j < in_b.end; j++) {
        uint32_t score = 0;
        for (uint32_t k = 0; k < WINDOW && after_middle.start + k < after_middle.end && j + k < in_b.end; k++)
            score += likeness(&a[after_middle.start + k], &b[j + k]);
        if (score > best || (score == best && abs((int)(j - centre)) < abs((int)(split - centre)))) {
            best = score;
            split = j;
        }
    }
    return split;
}

static void align(Line *a, Range in_a, Line *b, Range in_b) {
    while (in_a.start < in_a.end && in_b.start < in_b.end && likeness(&a[in_a.start], &b[in_b.start]) == 3)
        pair_lines(a, in_a.start++, b, in_b.start++);
    uint64_t rows = in_a.end - in_a.start, columns = in_b.end - in_b.start;
    if (rows < 2 || rows * columns <= MAX_TABLE_CELLS) {
        align_exactly(a, in_a, b, in_b);
        return;
    }
    Range upper = {(in_a.start + in_a.end) / 2, in_a.end};
    uint32_t split = find_split(a, upper, b, in_b);
    align(a, (Range){in_a.start, upper.start}, b, (Range){in_b.start, split});
    align(a, upper, b, (Range){split, in_b.end});
}

// Takes the values that two lines define to be the same ones.
static void pair_definitions(const Section *a, uint32_t i, const Section *b, uint32_t j) {
    Label **left = a->lines[i].labels, **right = b->lines[j].labels;
    for (uint32_t k = 0; k < MIN(LEN(left), LEN(right)); k++)
        if (left[k]->line == i && right[k]->line == j && !left[k]->partner && !right[k]->partner) {
            left[k]->partner = right[k];
            right[k]->partner = left[k];
        }
}

// Unpairs the lines whose operands differ. A value whose definition has changed is still the same value to its
// users, so that one change shows once.
static void check_operands(Section *a, Section *b) {
    FOR_EACH (line, a->lines) {
        if (line.partner < 0)
            continue;
        Line *other = &b->lines[line.partner];
        pair_definitions(a, line_index, b, (uint32_t)line.partner);
        FOR_EACH (label, line.labels) {
            Label *counterpart = other->labels[label_index];
            if (a->lines[label->line].partner < 0 && b->lines[counterpart->line].partner < 0)
                pair_definitions(a, label->line, b, counterpart->line);
            if (label->partner != counterpart)
                a->lines[line_index].partner = other->partner = -1;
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
        if (i < LEN(a->lines) && a->lines[i].partner < 0)
            arrput(edits, ((Edit){'-', i++, j}));
        else if (b->lines[j].partner < 0)
            arrput(edits, ((Edit){'+', i, j++}));
        else
            arrput(edits, ((Edit){' ', i++, j++}));
    }
    return edits;
}

static void write_removed_line(Text *out, const Line *line, Section *other) {
    Label **next = line->labels;
    const char *text = line->text;
    for (size_t length; (length = ir_token_length(text)) > 0; text += length) {
        const Label *label = is_label(text) ? *next++ : NULL;
        if (!label)
            text_append_span(out, text, length);
        else if (label->partner)
            text_append(out, label->partner->text);
        else
            text_printf(out, "%s%s", label->text, hmget(other->labels, label->text) ? "'" : "");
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
            write_removed_line(out, &a->lines[edits[k].i], b);
        else
            text_append(out, b->lines[edits[k].j].text);
        text_append(out, "\n");
    }
}

static void diff_sections(Text *out, Section *a, Section *b, uint32_t context) {
    align(a->lines, (Range){0, LEN(a->lines)}, b->lines, (Range){0, LEN(b->lines)});
    check_operands(a, b);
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
}

Text diff_snapshots(Snapshot before, Snapshot after, uint32_t context) {
    Section *a = read_sections(before.text), *b = read_sections(after.text);
    Text hunks = NULL, diff = NULL;
    for (size_t i = 0; i < hmlenu(a); i++) {
        Section *other = hmgetp_null(b, a[i].key);
        diff_sections(&hunks, &a[i], other ? other : &(Section){.key = a[i].key}, context);
    }
    for (size_t j = 0; j < hmlenu(b); j++)
        if (hmgeti(a, b[j].key) < 0)
            diff_sections(&hunks, &(Section){.key = b[j].key}, &b[j], context);
    if (hunks)
        text_printf(&diff, "--- %s\n+++ %s\n%s", before.title, after.title, hunks);
    return diff;
}
