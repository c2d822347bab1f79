#include "tools/workbench/diff/check_lines.h"

#include "tools/driver/support.h"
#include "tools/workbench/ir_text.h"

#include <ctype.h>

typedef struct {
    const char *key, *value; // a label and its FileCheck variable, or the reverse
} Variable;

typedef struct {
    Text out;
    CheckStyle style;
    Variable *by_label, *by_name;
} Writer;

static const char *new_variable(Writer *writer, const char *label) {
    Text name = NULL;
    text_append(&name, isdigit((unsigned char)label[1]) ? "v" : "");
    for (const char *at = label + 1; *at; at++)
        text_append_span(&name, isalnum((unsigned char)*at) ? at : "_", 1);
    const char *variable = intern(name);
    while (hmgeti(writer->by_name, variable) >= 0)
        variable = format("%s_", variable);
    hmput(writer->by_name, variable, label);
    hmput(writer->by_label, label, variable);
    return variable;
}

static void write_label(Writer *writer, const char *label) {
    const char *variable = hmget(writer->by_label, label);
    if (variable)
        text_printf(&writer->out, "[[%s]]", variable);
    else
        text_printf(&writer->out, "[[%s:%%[^ ,:)]+]]", new_variable(writer, label));
}

// A colon in a string is hidden too, or the user's text could read as a directive of FileCheck's or lit's.
static void write_literal(Writer *writer, const char *token, size_t length) {
    bool is_quoted = memchr(token, '"', length);
    for (const char *at = token; at < token + length; at++)
        if ((strchr("{[", *at) && (at[1] == *at || is_quoted)) || (is_quoted && *at == ':'))
            text_printf(&writer->out, "{{[%c]}}", *at);
        else
            text_append_span(&writer->out, at, 1);
}

static void write_directive(Writer *writer, const char *suffix, const char *text) {
    text_printf(&writer->out, "%s %s%s: ", writer->style.comment, writer->style.prefix, suffix);
    for (const char *token = text; *token; token += ir_token_length(token))
        if (token[0] == '%' && token[1] != '"')
            write_label(writer, intern_span(token, ir_token_length(token)));
        else
            write_literal(writer, token, ir_token_length(token));
    // Otherwise `1` would match `10`, and `%1` would match `%12`.
    text_append(&writer->out, strchr("({}", text[strlen(text) - 1]) ? "\n" : "{{$}}\n");
}

Text check_lines_for(const char *ir, CheckStyle style) {
    Writer writer = {.style = style};
    FOR_EACH_OF (line, split_text(ir, '\n')) {
        if (strncmp(line, "func ", strlen("func ")) == 0) {
            hmfree(writer.by_label);
            hmfree(writer.by_name);
            size_t heading = strlen("func ") + ir_token_length(line + strlen("func ")) + strlen("(");
            write_directive(&writer, "-LABEL", intern_span(line, heading));
            write_directive(&writer, "-SAME", line + heading);
        } else if (*line == ' ' || *line == '}') {
            write_directive(&writer, "-NEXT", line);
        }
    }
    text_append(&writer.out, "");
    return writer.out;
}

static bool is_check_line(const char *line, CheckStyle style) {
    static const char *const suffixes[] = {":", "-LABEL:", "-SAME:", "-NEXT:", "-NOT:", "-DAG:", "-EMPTY:", "-COUNT-"};
    line += strspn(line, " \t/;");
    if (strncmp(line, style.prefix, strlen(style.prefix)) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (strncmp(line + strlen(style.prefix), suffixes[i], strlen(suffixes[i])) == 0)
            return true;
    return false;
}

Text with_check_lines(const char *test, const char *lines, CheckStyle style) {
    Text out = NULL;
    const char *ending = strstr(test, "\r\n") ? "\r\n" : "\n";
    FOR_EACH_OF (line, split_text(test, '\n'))
        if (!is_check_line(line, style))
            text_printf(&out, "%s\n", line);
    FOR_EACH_OF (line, split_text(lines, '\n'))
        text_printf(&out, "%s%s", line, ending);
    text_append(&out, "");
    return out;
}
