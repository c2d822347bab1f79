// Source files, and messages with the source line and a caret.
#include "ir/support/context_state.h"

enum { MAX_ERRORS = 50, MAX_QUOTED_LINE = 400 };

uint16_t source_register(const char *path, const char *text, size_t size) {
    Context *context = context_current();
    path = intern(path);
    ptrdiff_t known = hmgeti(context->file_numbers, path);
    size_t index = known < 0 ? LEN(context->files) : context->file_numbers[known].value;
    if (index > UINT16_MAX)
        fail(NO_LOC, "more than %d source files", UINT16_MAX);
    if (known < 0) {
        hmput(context->file_numbers, path, (uint16_t)index);
        arrput(context->files, ((SourceFile){.path = path}));
    }
    if (text)
        context->files[index] = (SourceFile){path, text, size, NULL};
    return (uint16_t)index;
}

const char *source_path(uint16_t file) {
    Context *context = context_current();
    return file < LEN(context->files) ? context->files[file].path : "";
}

const char *source_text(uint16_t file, size_t *size) {
    const SourceFile *source = &context_current()->files[file];
    *size = source->size;
    return source->text;
}

static void find_lines(SourceFile *file) {
    arrput(file->line_starts, file->size >= 3 && memcmp(file->text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    for (size_t i = 0; i < file->size; i++)
        if (file->text[i] == '\n')
            arrput(file->line_starts, i + 1);
}

static void quote_source(Text *out, SourceFile *file, Loc loc) {
    if (!file->line_starts)
        find_lines(file);
    if (loc.line > LEN(file->line_starts))
        return;
    const char *line = file->text + file->line_starts[loc.line - 1], *end = file->text + file->size;
    size_t length = 0;
    while (length <= MAX_QUOTED_LINE && line + length < end && line[length] && line[length] != '\n' &&
           line[length] != '\r')
        length++;
    if (length > MAX_QUOTED_LINE)
        return;
    text_printf(out, "%.*s\n", (int)length, line);
    for (size_t i = 0; i + 1 < loc.column && i < length; i++)
        if ((line[i] & 0xC0) != 0x80) // one space a character, not a byte
            text_append(out, line[i] == '\t' ? "\t" : " ");
    text_append(out, "^\n");
}

PRINTF_LIKE(3, 0) static void report(const char *severity, Loc loc, const char *pattern, va_list arguments) {
    Context *context = context_current();
    Text *out = &context->diagnostics;
    if (loc.line)
        text_printf(out, "%s:%u:%u: ", source_path(loc.file), loc.line, (unsigned)loc.column);
    text_printf(out, "%s: ", severity);
    text_vprintf(out, pattern, arguments);
    text_append(out, "\n");
    if (loc.line && loc.file < LEN(context->files) && context->files[loc.file].text)
        quote_source(out, &context->files[loc.file], loc);
}

#define REPORT(severity)                           \
    do {                                           \
        va_list arguments;                         \
        va_start(arguments, pattern);              \
        report(severity, loc, pattern, arguments); \
        va_end(arguments);                         \
    } while (0)

void report_warning(Loc loc, const char *pattern, ...) { REPORT("warning"); }
void report_note(Loc loc, const char *pattern, ...) { REPORT("note"); }

void report_error(Loc loc, const char *pattern, ...) {
    if (context_current()->errors >= MAX_ERRORS)
        fail(NO_LOC, "too many errors; stopping");
    REPORT("error");
    context_current()->errors++;
}

void fail(Loc loc, const char *pattern, ...) {
    REPORT("error");
    context_current()->errors++;
    context_unwind();
}

void stop_if_errors(void) {
    if (error_count())
        context_unwind();
}

uint32_t error_count(void) { return context_current()->errors; }

const char *context_take_diagnostics(Context *context) {
    const char *messages = context->diagnostics ? context->diagnostics : "";
    if (context->out_of_memory)
        messages = "error: out of memory: the input needs more than the limit of 1900 MiB, or than the system has\n";
    context->diagnostics = NULL;
    context->errors = 0;
    context->out_of_memory = false;
    return messages;
}
