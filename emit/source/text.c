// Building text: joining, patterns, parentheses, lines and #line.
#include "emit/source/source.h"

const char *join_all(const char *const *parts) {
    size_t size = 1;
    for (const char *const *part = parts; *part; part++)
        size += strlen(*part);
    char *text = allocate(size), *end = text;
    for (const char *const *part = parts; *part; part++)
        end = stpcpy(end, *part);
    return text;
}

const char *keep_text(Text text) {
    const char *kept = JOIN(LEN(text) ? text : "");
    arrfree(text);
    return kept;
}

const char *decimal(uint64_t number) {
    char digits[24] = {0};
    char *start = digits + sizeof digits - 1;
    do
        *--start = (char)('0' + number % 10);
    while (number /= 10);
    return JOIN(start);
}

const char *string_literal(const char *text) {
    Text out = NULL;
    text_append(&out, "\"");
    for (const char *c = text; *c; c++) {
        if (*c == '\n')
            text_append(&out, "\\n");
        else if (*c == '"' || *c == '\\' || (*c == '?' && c > text && c[-1] == '?')) // no trigraphs
            text_printf(&out, "\\%c", *c);
        else if ((unsigned char)*c < ' ')
            text_printf(&out, "\\%03o", *c);
        else
            text_append_span(&out, c, 1);
    }
    text_append(&out, "\"");
    return keep_text(out);
}

// ---- Parentheses ----

// Bit operators, shifts, && and || are all loosest: WGSL, like most readers, wants parentheses where they mix.
typedef enum { LOOSEST, COMPARISON, SUM, PRODUCT, UNARY, PRIMARY } Binding;

// A binary operator always stands between spaces, and `text` is at the first.
static Binding operator_binding(const char *text) {
    size_t length = text[0] == ' ' ? strspn(text + 1, "+-*/%<>=!&|^?:") : 0;
    if (length == 0 || text[length + 1] != ' ' || (length == 1 && text[1] == '='))
        return PRIMARY;
    if (strchr("*/%", text[1]))
        return PRODUCT;
    if (strchr("+-", text[1]))
        return SUM;
    return strchr("<>", text[1]) ? (text[2] == text[1] ? LOOSEST : COMPARISON) : text[2] == '=' ? COMPARISON : LOOSEST;
}

// That of the loosest operator outside all brackets. A cast is a parenthesis that an operand follows.
static Binding binding_of(const char *text) {
    Binding binding = strchr("-!~*&", text[0]) ? UNARY : PRIMARY;
    bool may_be_cast = text[0] == '(';
    int depth = 0;
    for (const char *c = text; *c; c++) {
        if (*c == '(' || *c == '[' || *c == '{') {
            depth++;
        } else if ((*c == ')' || *c == ']' || *c == '}') && --depth == 0) {
            if (may_be_cast && c[1] && c[1] != '.' && c[1] != '[' && c[2] != '>')
                binding = MIN(binding, UNARY);
            may_be_cast = false;
        } else if (*c == ' ' && depth == 0) {
            Binding here = operator_binding(c);
            binding = MIN(binding, here);
        }
    }
    return binding;
}

// How tightly an operand of the binary operator at `text` must bind.
static Binding needed_beside(const char *text, bool on_left) {
    Binding binding = operator_binding(text);
    if (binding == PRIMARY)
        return LOOSEST;
    if (binding == LOOSEST)
        return strchr("?:", text[1]) || (text[2] == text[1] && strchr("&|", text[1])) ? COMPARISON : UNARY;
    return on_left && binding != COMPARISON ? binding : binding + 1;
}

// How tightly an operand must bind to follow the text so far, which may end in a cast or an operator.
static Binding needed_after(Text out) {
    uint32_t end = LEN(out);
    if (end == 0)
        return LOOSEST;
    if (out[end - 1] != ' ')
        return out[end - 1] == ')' ? UNARY : strchr("-!~*&", out[end - 1]) ? PRIMARY : LOOSEST;
    for (uint32_t back = 3; back <= 4 && back <= end; back++)
        if (out[end - back] == ' ')
            return needed_beside(out + end - back, false);
    return LOOSEST;
}

void append_operand(Text *out, const char *operand, const char *after) {
    bool postfix = after[0] == '.' || after[0] == '[' || (after[0] == '-' && after[1] == '>');
    Binding left = needed_after(*out);
    Binding right = postfix ? PRIMARY : needed_beside(after, true);
    if (after[0] == ',' && strstr(operand, " < ")) // WGSL would take `a < b, c > d` for a template
        right = SUM;
    bool wrap = MAX(left, right) != LOOSEST && binding_of(operand) < MAX(left, right);
    if (wrap)
        text_append(out, "(");
    text_append(out, operand);
    if (wrap)
        text_append(out, ")");
}

const char *comma_list(const char *const *items, uint32_t count) {
    Text out = NULL;
    for (uint32_t i = 0; i < count; i++) {
        const char *after = i + 1 < count ? ", " : "";
        append_operand(&out, items[i], after);
        text_append(&out, after);
    }
    return keep_text(out);
}

const char *place_of(const char *pointer) {
    if (pointer[0] == '&' && binding_of(pointer) == UNARY)
        return pointer + 1;
    return binding_of(pointer) >= UNARY ? JOIN("*", pointer) : JOIN("*(", pointer, ")");
}

// ---- Patterns ----

const char *fill_all(Emitter *e, const char *pattern, const char *const *arguments, uint32_t count) {
    Text out = NULL;
    const char *rest = pattern;
    for (const char *mark; (mark = strchr(rest, '$'));) {
        text_append_span(&out, rest, (size_t)(mark - rest));
        if (mark[1] == '{') {
            rest = strchr(mark, '}') + 1;
            text_append(&out, use_snippet(e, intern_span(mark + 2, (size_t)(rest - mark - 3))));
        } else {
            rest = mark + 2;
            uint32_t index = (uint32_t)(mark[1] - '0');
            if (index >= count)
                fail(NO_LOC, "internal error: the pattern '%s' lacks an argument", pattern);
            append_operand(&out, arguments[index], rest);
        }
    }
    text_append(&out, rest);
    return keep_text(out);
}

struct Definition {
    const char *key;
    bool value;
};

bool first_definition(Emitter *e, const char *name) {
    const char *key = intern(name);
    if (hmgeti(e->defined, key) >= 0)
        return false;
    hmput(e->defined, key, true);
    return true;
}

const char *use_snippet(Emitter *e, const char *name) {
    bool is_directive = name[0] == '<';
    if (!first_definition(e, name))
        return is_directive ? "" : name;
    for (size_t list = 0; list < COUNT_OF(e->dialect->snippets); list++)
        for (const Snippet *snippet = e->dialect->snippets[list]; snippet && snippet->name; snippet++)
            if (equal(snippet->name, name)) {
                const char *code = fill_all(e, snippet->code, NULL, 0); // first adds those that it names
                text_append(is_directive ? &e->directives : &e->prelude, JOIN(is_directive ? "" : "\n", code));
                return is_directive ? "" : name;
            }
    fail(NO_LOC, "internal error: no snippet is named '%s'", name);
}

// ---- Lines ----

void write_line(Emitter *e, const char *text) {
    for (const char *rest = text; rest;) {
        size_t length = strcspn(rest, "\n");
        for (int i = 0; length && i < MIN(e->depth, MAX_INDENTATION); i++)
            text_append_span(&e->code, "    ", 4);
        text_append_span(&e->code, rest, length);
        text_append_span(&e->code, "\n", 1);
        e->line.line += e->line.line && !e->dialect->line_comment;
        rest = rest[length] ? rest + length + 1 : NULL;
    }
}

void write_formatted(Emitter *e, const char *pattern, ...) {
    Text text = NULL;
    va_list arguments;
    va_start(arguments, pattern);
    text_vprintf(&text, pattern, arguments);
    va_end(arguments);
    write_line(e, text);
    arrfree(text);
}

void write_location(Emitter *e, Loc loc) {
    bool same_file = e->line.line && e->line.file == loc.file;
    bool is_implied = same_file && e->line.line == loc.line && !e->options->locate_every_statement;
    if (e->options->omit_line_directives || !loc.line || is_implied)
        return;
    const char *file = same_file ? "" : JOIN(" ", string_literal(source_path(loc.file)));
    if (e->dialect->line_comment && !e->options->locate_every_statement)
        write_line(e, FILL(e, e->dialect->line_comment, file, decimal(loc.line)));
    else
        text_append(&e->code, JOIN("#line ", decimal(loc.line), file, "\n"));
    e->line = loc;
}

void open_scope(Emitter *e, const char *header) {
    write_line(e, JOIN(header, " {"));
    e->depth++;
}

void close_scope(Emitter *e) {
    e->depth--;
    write_line(e, "}");
}
