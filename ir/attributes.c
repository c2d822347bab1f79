#include "ir/attributes.h"

#include <stdlib.h>

const AttributeInfo attribute_info[ATTR_COUNT] = {
#define ATTRIBUTE(id, key, type, holders, description) {key, ATTRIBUTE_##type, holders, description},
#include "ir/attributes.def"
#undef ATTRIBUTE
};

const char *attribute_get(Attribute *attributes, const char *key) {
    FOR_EACH (attribute, attributes)
        if (equal(attribute.key, key))
            return attribute.value;
    return NULL;
}

void attribute_set(Attribute **attributes, const char *key, const char *value) {
    Attribute *updated = NULL;
    FOR_EACH (attribute, *attributes)
        if (!equal(attribute.key, key))
            arrput(updated, attribute);
    if (value)
        arrput(updated, ((Attribute){intern(key), intern(value)}));
    *attributes = updated;
}

bool has_attribute(Attribute *attributes, AttributeKey key) { return attribute_text(attributes, key) != NULL; }

const char *attribute_text(Attribute *attributes, AttributeKey key) {
    return attribute_get(attributes, attribute_info[key].key);
}

uint64_t attribute_number(Attribute *attributes, AttributeKey key, uint64_t if_absent) {
    const char *text = attribute_text(attributes, key);
    return text ? strtoull(text, NULL, 10) : if_absent;
}

void set_attribute_flag(Attribute **attributes, AttributeKey key) { set_attribute_text(attributes, key, ""); }

void set_attribute_text(Attribute **attributes, AttributeKey key, const char *text) {
    attribute_set(attributes, attribute_info[key].key, text);
}

void set_attribute_number(Attribute **attributes, AttributeKey key, uint64_t number) {
    set_attribute_text(attributes, key, format("%llu", (unsigned long long)number));
}

const char *attribute_type_description(AttributeType type) {
    static const char *const descriptions[] = {[ATTRIBUTE_FLAG] = "no value",
                                               [ATTRIBUTE_NUMBER] = "a number",
                                               [ATTRIBUTE_EXTENT] = "one to three numbers",
                                               [ATTRIBUTE_ORIENTATION] = "`row` or `column`",
                                               [ATTRIBUTE_TEXT] = "text"};
    return descriptions[type];
}

static bool is_list_of_numbers(const char *text, int most) {
    int count = 0;
    for (char *end; *text; text = end, count++) {
        (void)strtoull(text, &end, 10);
        if (end == text)
            return false;
    }
    return count >= 1 && count <= most;
}

static bool is_of_type(const char *value, AttributeType type) {
    switch (type) {
    case ATTRIBUTE_FLAG: return !value[0];
    case ATTRIBUTE_NUMBER: return is_list_of_numbers(value, 1);
    case ATTRIBUTE_EXTENT: return is_list_of_numbers(value, 3);
    case ATTRIBUTE_ORIENTATION: return equal(value, "row") || equal(value, "column");
    case ATTRIBUTE_TEXT: break;
    }
    return true;
}

void verify_attributes(Attribute *attributes, AttributeHolder holder, const char *name, Loc loc) {
    for (AttributeKey key = 0; attributes && key < ATTR_COUNT; key++) {
        const AttributeInfo *info = &attribute_info[key];
        const char *value = attribute_text(attributes, key);
        if (value && (info->holders & holder) && !is_of_type(value, info->type))
            fail(loc, "the attribute '%s' of %s takes %s", info->key, name, attribute_type_description(info->type));
    }
}
