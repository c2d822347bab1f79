// Finds and reads source files.
#include "frontend/syntax/preprocessor.h"

#include <errno.h>
#include <sys/stat.h>

SourceInput load_source(const FrontendOptions *options, SourceInput input, Loc wanted_at) {
    if (!input.text) {
        Text contents = NULL;
        if (!read_file(input.path, &contents))
            fail(wanted_at, "cannot read '%s': %s", input.path, strerror(errno));
        input.text = contents ? contents : "";
        input.size = LEN(contents);
        if (options->files_read)
            arrput(*options->files_read, intern(input.path));
    }
    const char *text = input.text;
    bool is_utf16 = input.size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0 ||
                                        (text[0] == 0) != (text[1] == 0));
    if (is_utf16)
        fail((Loc){1, 1, source_register(input.path, NULL, 0)}, "this file is encoded as UTF-16; save it as UTF-8");
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0) {
        input.text += 3;
        input.size -= 3;
    }
    return input;
}

// Text copied from a web page or a word processor may hold these, which read as part of a name.
void warn_of_lookalikes(const Token *name) {
    static const struct {
        char bytes[4], description[32];
    } lookalikes[] = {
        {"\u00a0", "a no-break space"},
        {"\u200b", "a zero-width space"},
        {"\u3000", "an ideographic space"},
        {"\ufeff", "a byte-order mark"},
        {"\u2018", "a curly quote"},
        {"\u201c", "a curly quote"},
        {"\u2013", "a dash"},
        {"\u2212", "a typographic minus sign"},
        {"\uff1b", "a full-width semicolon"},
    };
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++)
        if (strstr(name->text, lookalikes[i].bytes))
            report_warning(name->loc, "'%s' is read as one name, as it holds %s; retype that in ASCII", name->text,
                           lookalikes[i].description);
}

static const char *existing_file(const char *directory, size_t length, const char *name) {
    const char *separator = length == 0 || directory[length - 1] == '/' ? "" : "/";
    const char *path = format("%.*s%s%s", (int)length, directory, separator, name);
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? path : NULL;
}

const char *find_source_file(const FrontendOptions *options, Loc from, const char *name) {
    char *portable = strcpy(allocate(strlen(name) + 1), name); // NOLINT: sized just here
    for (char *backslash = portable; (backslash = strchr(backslash, '\\'));)
        *backslash = '/';
    if (portable[0] == '/')
        return existing_file("", 0, portable);
    const char *neighbour = from.line ? source_path(from.file) : "", *slash = strrchr(neighbour, '/');
    const char *path = existing_file(neighbour, slash ? (size_t)(slash + 1 - neighbour) : 0, portable);
    for (uint32_t i = 0; !path && i < LEN(options->include_paths); i++)
        path = existing_file(options->include_paths[i], strlen(options->include_paths[i]), portable);
    return path;
}
