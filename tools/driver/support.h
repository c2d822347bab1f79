// Small things that several tools need and no other layer does.
#ifndef SD_TOOLS_DRIVER_SUPPORT_H
#define SD_TOOLS_DRIVER_SUPPORT_H

#include "ir/context.h"

// As one word for a shell.
const char *shell_quote(const char *text);
// The message of the first error among diagnostics, without its place.
const char *first_error(const char *diagnostics);
// Runs `body` in `context`. Returns NULL or, if it fails, its first error's message, interned in the caller's context.
const char *attempt_in(Context *context, void (*body)(void *data), void *data);
static inline const char *attempt(void (*body)(void *data), void *data) {
    return attempt_in(context_current(), body, data);
}

#endif
