// The three forms of a module. Each holds all of it, and reading what was written gives the same bytes again.
#ifndef SD_IR_FORMS_FORMATS_H
#define SD_IR_FORMS_FORMATS_H

#include "ir/ir.h"

enum { IR_FORMAT_VERSION = 1 };

typedef enum { FORMAT_TEXT, FORMAT_BINARY, FORMAT_JSON } Format;

// Whether the bytes begin as one of the forms does, rather than as Slang.
bool looks_like_ir(const char *bytes, size_t size);
// Reads and verifies any of the forms; `bytes` is followed by a NUL. `path` is for messages.
Module *module_read(const char *path, const char *bytes, size_t size);
void module_write(Text *out, Module *module, Format form);

// A line of IR text that has a location.
typedef struct {
    size_t offset;
    Loc loc;
} PrintedPlace;

typedef struct {
    bool omit_locations;
    bool omit_names;       // number every value
    PrintedPlace **places; // unless NULL, an stb_ds array that receives them
} PrintOptions;
void print_module(Text *out, Module *module, PrintOptions options);
// The name that IR text gives each value of a function, such as "%x.1", by id. Renumbers the function.
const char **value_labels(Function *function, PrintOptions options);
void print_constant(Text *out, Value *constant);

#endif
