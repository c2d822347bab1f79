#include "tools/driver/support.h"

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
