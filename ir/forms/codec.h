// The binary and JSON forms are two spellings of one tree. ir/forms/codec.c walks that tree, in either direction,
// through a Stream. Ops, flags and types go by name, so adding one leaves stored modules as they are.
#ifndef SD_IR_FORMS_CODEC_H
#define SD_IR_FORMS_CODEC_H

#include "ir/forms/syntax.h"

// A number or, if `text` is not NULL, a string. A key that is absent reads as the number 0.
typedef struct {
    uint64_t number;
    const char *text;
} Atom;

// `key` is NULL inside a list. When reading, the pointers receive what is read.
typedef struct Stream Stream;
struct Stream {
    bool reading;
    Loc loc; // for errors
    void (*atom)(Stream *stream, const char *key, Atom *atom);
    void (*enter_list)(Stream *stream, const char *key, uint32_t *count);
    void (*enter_object)(Stream *stream);
    void (*leave)(Stream *stream);
};

// When reading, fills an empty module.
void transfer_module(Stream *stream, Module *module);

#endif
