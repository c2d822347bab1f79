// Reads the words of IR text: names, types and literals. The other two forms spell types and literals so too.
#ifndef SD_IR_FORMS_SCANNER_H
#define SD_IR_FORMS_SCANNER_H

#include "ir/forms/syntax.h"

typedef struct {
    const char *at, *line_start;
    uint32_t line;
} Cursor;

typedef struct {
    Cursor cursor;
    uint16_t file;
    Loc fixed_loc; // if set, every error is reported here
    Module *module;
    bool structs_closed;
    struct {
        const char *key;
        Type *value;
    } * undefined_structs, *structs;
    struct {
        const char *key;
        Function *value;
    } * functions;
    struct {
        const char *key;
        Global *value;
    } * globals;
} Scanner;

Loc scan_loc(Scanner *s);
_Noreturn void scan_expected(Scanner *s, const char *what);
// The next character of this line that is not a space or a comment; '\n' or 0 at its end.
char scan_peek(Scanner *s);
void scan_blank_lines(Scanner *s);
bool scan_accept(Scanner *s, const char *token);
void scan_expect(Scanner *s, const char *token);
const char *scan_name(Scanner *s); // bare or quoted
const char *scan_string(Scanner *s);
uint32_t scan_count(Scanner *s, uint32_t most);
Type *scan_type(Scanner *s);
// A literal or a global.
Value *scan_module_value(Scanner *s);

// These fail on a name that is taken, or unknown.
Type *scanner_define_struct(Scanner *s, const char *name);
Function *scanner_define_function(Scanner *s, const char *name);
Global *scanner_define_global(Scanner *s, const char *name, Type *pointer);
Function *scanner_function(Scanner *s, Loc loc, const char *name);
// Call once all structs are read, and before any literal.
void scanner_close_structs(Scanner *s);

#endif
