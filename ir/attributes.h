// What a pass need not understand: bindings, semantics, export names. ir/attributes.def lists them.
#ifndef SD_IR_ATTRIBUTES_H
#define SD_IR_ATTRIBUTES_H

#include "ir/context.h"

// A list of these is an stb_ds array. Lists are shared by plain assignment, so setting a key makes a new one.
typedef struct {
    const char *key, *value;
} Attribute;

typedef enum {
#define ATTRIBUTE(id, ...) ATTR_##id,
#include "ir/attributes.def"
#undef ATTRIBUTE
    ATTR_COUNT
} AttributeKey;

typedef enum {
    ATTRIBUTE_FLAG, // has no value
    ATTRIBUTE_NUMBER,
    ATTRIBUTE_EXTENT,      // three numbers
    ATTRIBUTE_ORIENTATION, // "row" or "column"
    ATTRIBUTE_TEXT,
} AttributeType;

typedef enum { OF_MODULE = 1 << 0, OF_FUNCTION = 1 << 1, OF_STRUCT = 1 << 2, OF_DATA = 1 << 3 } AttributeHolder;

typedef struct {
    const char *key;
    AttributeType type;
    uint32_t holders;
    const char *description;
} AttributeInfo;
extern const AttributeInfo attribute_info[ATTR_COUNT];
const char *attribute_type_description(AttributeType type);

bool has_attribute(Attribute *attributes, AttributeKey key);
const char *attribute_text(Attribute *attributes, AttributeKey key); // NULL if absent
uint64_t attribute_number(Attribute *attributes, AttributeKey key, uint64_t if_absent);
void set_attribute_flag(Attribute **attributes, AttributeKey key);
void set_attribute_text(Attribute **attributes, AttributeKey key, const char *text); // NULL removes it
void set_attribute_number(Attribute **attributes, AttributeKey key, uint64_t number);
// Fails if an attribute of the table has a value of the wrong type. `name` says what holds them.
void verify_attributes(Attribute *attributes, AttributeHolder holder, const char *name, Loc loc);

// Any key, so that an experiment can keep notes of its own in the IR. Every form and every pass keeps them.
const char *attribute_get(Attribute *attributes, const char *key); // NULL if absent
void attribute_set(Attribute **attributes, const char *key, const char *value);

#endif
