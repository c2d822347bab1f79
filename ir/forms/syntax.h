// What the readers and writers of the IR's forms share.
#ifndef SD_IR_FORMS_SYNTAX_H
#define SD_IR_FORMS_SYNTAX_H

#include "ir/forms/formats.h"

enum { MAX_TYPE_DEPTH = 256 };

static inline bool is_name_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '.' ||
           (c & 0x80);
}
static inline const char *diff_kind_name(DiffKind kind) { return kind == DIFF_POINTER ? "pointer" : "value"; }
// No form keeps the location of a `yield` or a `next`.
static inline Loc recorded_location(const Value *inst) {
    return inst->op == OP_YIELD || inst->op == OP_NEXT ? NO_LOC : inst->loc;
}
const char *quoted(const char *text);
const char *quoted_if_needed(const char *name);

// Where an instruction stood in IR text, for messages about one that has no source location.
typedef struct {
    const void *key; // a Value or a Function
    Loc value;
} TextPosition;

// The readers do not verify. `positions` receives an stb_ds array.
Module *read_text(const char *path, const char *text, size_t size, TextPosition **positions);
Module *read_binary(const char *path, const char *bytes, size_t size);
Module *read_json(const char *path, const char *text, size_t size);
void write_binary(Text *out, Module *module);
void write_json(Text *out, Module *module);
#define BINARY_MAGIC "\x7FSDIR"
// Fails if this release cannot read the version.
void check_format_version(Loc loc, uint64_t version);

// Like module_verify(), but blames `positions` first and `fallback` last.
void verify_as_read(Module *module, TextPosition *positions, Loc fallback);
// Fails unless the structs are finite, within the limits, and agree with their differentials.
void verify_structs(Type **structs, Loc loc);

#endif
