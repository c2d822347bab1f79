#include "tools/driver/support.h"

const char **split_text(const char *text, char separator) {
    const char **pieces = NULL;
    while (*text) {
        size_t length = strcspn(text, (char[]){separator, 0});
        arrput(pieces, memcpy(allocate(length + 1), text, length));
        text += length + (text[length] != 0);
    }
    return pieces;
}

const char *shell_quote(const char *text) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=,./:@%";
    if (*text && !text[strspn(text, plain)])
        return text;
    Text quoted = NULL;
    for (; *text; text++)
        text_append_span(&quoted, *text == '\'' ? "'\\''" : text, *text == '\'' ? 4 : 1);
    return format("'%s'", quoted ? quoted : "");
}

const char *first_error(const char *diagnostics) {
    const char *error = strstr(diagnostics, "error: ");
    error = error ? error + strlen("error: ") : diagnostics;
    return intern_span(error, strcspn(error, "\n"));
}

const char *attempt_in(Context *context, void (*body)(void *data), void *data) {
    return context_run(context, body, data) ? NULL : first_error(context_take_diagnostics(context));
}
