// Colour for terminals. The library writes plain text, which is coloured on its way out.
#include "tools/cli/cli.h"
#include "tools/workbench/ir_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#define BOLD "1"
#define FAINT "2"
#define RED "31"
#define GREEN "32"
#define YELLOW "33"
#define BLUE "34"
#define MAGENTA "35"
#define CYAN "36"

bool wants_colour(FILE *stream) {
    const char *refusal = getenv("NO_COLOR");
    return !(refusal && *refusal) && isatty(fileno(stream));
}

void print_coloured(FILE *stream, const char *text, Text (*colour)(const char *text)) {
    if (text && *text)
        fputs(wants_colour(stream) ? colour(text) : text, stream);
}

static void paint(Text *out, const char *colour, const char *start, size_t length) {
    if (colour)
        text_printf(out, "\033[%sm%.*s\033[0m", colour, (int)length, start);
    else
        text_append_span(out, start, length);
}

static Text colour_lines(const char *text, void (*colour_line)(Text *out, const char *line)) {
    Text out = NULL;
    const char **lines = split_text(text, '\n');
    FOR_EACH (line, lines) {
        colour_line(&out, line);
        text_append(&out, "\n");
    }
    return out;
}

static void colour_diagnostic_line(Text *out, const char *line) {
    static const struct {
        const char *word, *colour;
    } severities[] = {{"error:", BOLD ";" RED}, {"warning:", BOLD ";" MAGENTA}, {"note:", BOLD ";" CYAN}};
    for (size_t i = 0; i < COUNT_OF(severities); i++) {
        const char *word = strstr(line, severities[i].word);
        if (word && !isspace((unsigned char)line[0])) {
            paint(out, BOLD, line, (size_t)(word - line));
            paint(out, severities[i].colour, word, strlen(severities[i].word));
            text_append(out, word + strlen(severities[i].word));
            return;
        }
    }
    bool is_caret = !line[strspn(line, " \t|^~")];
    paint(out, is_caret ? BOLD ";" GREEN : NULL, line, strlen(line));
}

Text colour_diagnostics(const char *text) { return colour_lines(text, colour_diagnostic_line); }

static void colour_diff_line(Text *out, const char *line) {
    bool is_heading = strncmp(line, "--- ", 4) == 0 || strncmp(line, "+++ ", 4) == 0;
    const char *colour = line[0] == '-' ? RED : line[0] == '+' ? GREEN : line[0] == '@' ? CYAN : NULL;
    paint(out, is_heading ? BOLD : colour, line, strlen(line));
}

Text colour_diff(const char *text) { return colour_lines(text, colour_diff_line); }

static const char *token_colour(const char *token, size_t length) {
    switch (token[0]) {
    case '%':
    case '^': return CYAN;
    case '@': return BOLD ";" YELLOW;
    case '$': return BLUE;
    case '"': return GREEN;
    case '!': return FAINT;
    default:
        if (isdigit((unsigned char)token[0]))
            return MAGENTA;
        return islower((unsigned char)token[0]) && op_named(intern_span(token, length)) != OP_COUNT ? BOLD : NULL;
    }
}

Text colour_ir(const char *text) {
    Text out = NULL;
    for (size_t length; (length = ir_token_length(text)) > 0; text += length)
        paint(&out, token_colour(text, length), text, length);
    return out;
}
