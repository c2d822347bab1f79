// Memory, interned strings, source files and diagnostics: what one compilation owns.
//
// All code runs inside context_run(). Every allocation, stb_ds containers included, belongs to that context and
// is released with it, so fail() may unwind from anywhere without a leak.
#ifndef SD_IR_CONTEXT_H
#define SD_IR_CONTEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define SD_VERSION "0.3.0"
#define PRINTF_LIKE(format_index, first) __attribute__((format(printf, format_index, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

typedef struct Context Context;

Context *context_create(void);
void context_destroy(Context *context);
// Calls `body` with `context` current on this thread. Returns false if it failed or reported an error. May nest.
bool context_run(Context *context, void (*body)(void *data), void *data);
Context *context_current(void);
// Runs `release` when the context is destroyed: for what a library allocated.
void context_defer(void (*release)(void *resource), void *resource);

// Tables that a layer keeps for the life of the context. The slot starts as NULL.
typedef enum { SLOT_TYPES, SLOT_CONSTANTS, SLOT_COUNT } ContextSlot;
void **context_slot(ContextSlot slot);
// A number that this context has not given out before; never 0.
uint32_t context_next_stamp(void);

// ---- Memory ----

// Zeroed memory that lives as long as the context.
void *allocate(size_t size);
#define NEW(type) ((type *)allocate(sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)allocate(sizeof(type) * (size_t)(count)))
// Memory that is worth giving back early: a pass's side tables.
void *scratch_resize(void *memory, size_t size);
void *scratch_zeroed(size_t size);
void scratch_free(void *memory);
#define NEW_SCRATCH(type, count) ((type *)scratch_zeroed(sizeof(type) * (size_t)(count)))

#define STBDS_REALLOC(unused, memory, size) scratch_resize(memory, size)
#define STBDS_FREE(unused, memory) scratch_free(memory)
#include <stb/stb_ds.h>

// The length of an stb_ds array.
static inline uint32_t array_length(const void *array) { return array ? (uint32_t)stbds_header(array)->length : 0; }
#define LEN(array) array_length(array)
// Binds `item` to a copy of each element of an stb_ds array, which may grow meanwhile.
#define FOR_EACH(item, array)                                                              \
    for (uint32_t item##_index = 0, item##_go = 1; item##_go && item##_index < LEN(array); \
         item##_go = !item##_go, item##_index++)                                           \
        for (__typeof__(*(array)) item = (array)[item##_index]; item##_go; item##_go = 0)

// The same for an array that is worked out once, such as what a call returns.
#define FOR_EACH_OF(item, expression)                                                     \
    for (__typeof__(expression) item##_all = (expression); item##_all; item##_all = NULL) \
        FOR_EACH (item, item##_all)

// ---- Strings ----

// Equal texts give the same pointer. Every name in the IR is interned.
const char *intern(const char *text);
const char *intern_span(const char *text, size_t length);
// A pointer-sized note on an interned string, NULL at first: the front end's index by name.
void **interned_note(const char *interned);
const char *format(const char *pattern, ...) PRINTF_LIKE(1, 2); // interned
// The pieces between separators, as an stb_ds array. An empty last piece is left out.
const char **split_text(const char *text, char separator);
static inline bool equal(const char *a, const char *b) { return strcmp(a, b) == 0; }

// A growing run of bytes: an stb_ds array, always followed by a NUL once it is not empty.
typedef char *Text;
void text_append(Text *text, const char *string);
void text_append_span(Text *text, const void *bytes, size_t length);
void text_printf(Text *text, const char *pattern, ...) PRINTF_LIKE(2, 3);
void text_vprintf(Text *text, const char *pattern, va_list arguments) PRINTF_LIKE(2, 0);

// ---- Source files ----

// Line 0 means no location.
typedef struct {
    uint32_t line;
    uint16_t column, file;
} Loc;
#define NO_LOC ((Loc){0, 0, 0})

// Returns the index for Loc.file. `text`, if not NULL, is what diagnostics quote.
uint16_t source_register(const char *path, const char *text, size_t size);
const char *source_path(uint16_t file);
const char *source_text(uint16_t file, size_t *size); // NULL if only its path is known
// Reads a whole file, or standard input for "-". Returns false with errno set.
bool read_file(const char *path, Text *contents);

// ---- Diagnostics ----

void report_error(Loc loc, const char *pattern, ...) PRINTF_LIKE(2, 3);
void report_warning(Loc loc, const char *pattern, ...) PRINTF_LIKE(2, 3);
// Adds to the last error or warning: a related place or, with NO_LOC, the fix.
void report_note(Loc loc, const char *pattern, ...) PRINTF_LIKE(2, 3);
// Reports an error and leaves the innermost context_run().
_Noreturn void fail(Loc loc, const char *pattern, ...) PRINTF_LIKE(2, 3);
void stop_if_errors(void);
uint32_t error_count(void);
// Returns the messages reported so far, ready to print, and forgets them and their count.
const char *context_take_diagnostics(Context *context);

#endif
