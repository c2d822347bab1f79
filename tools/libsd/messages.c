// What the last call on this thread had to say.
#include "tools/libsd/internal.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Kept messages, printed;
} Said;

static _Thread_local Said said;
static pthread_key_t thread_end;

static void forget(Kept *kept) {
    if (!kept->data)
        return;
    free(kept->data);
    *kept = (Kept){0};
}

static void forget_all(void *data) {
    forget(&((Said *)data)->messages);
    forget(&((Said *)data)->printed);
}

static void create_key(void) { pthread_key_create(&thread_end, forget_all); }

static void append(Kept *kept, const char *text, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    char *larger = size ? realloc(kept->data, kept->size + size + 1) : NULL;
    if (!larger)
        return;
    memcpy(larger + kept->size, text, size);
    *kept = (Kept){larger, kept->size + size};
    larger[kept->size] = 0;
    pthread_once(&once, create_key);
    pthread_setspecific(thread_end, &said);
}

const char *sd_messages(void) { return said.messages.data ? said.messages.data : ""; }
const char *sd_printed(void) { return said.printed.data ? said.printed.data : ""; }
void add_messages(const char *messages) { append(&said.messages, messages, strlen(messages)); }
void forget_messages(void) { forget(&said.messages); }
void forget_printed(void) { forget(&said.printed); }
void add_printed(Text printed) { append(&said.printed, printed, LEN(printed)); }

bool refuse(const char *pattern, ...) {
    char line[1024] = "error: ";
    size_t start = strlen(line);
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(line + start, sizeof line - start, pattern, arguments);
    va_end(arguments);
    append(&said.messages, line, strlen(line));
    append(&said.messages, "\n", 1);
    return false;
}

bool run_reporting(Context *context, void (*body)(void *data), void *data) {
    if (!context)
        return refuse("out of memory");
    bool succeeded = context_run(context, body, data);
    const char *messages = context_take_diagnostics(context);
    if (*messages)
        add_messages(messages);
    return succeeded;
}
