#include "tools/workbench/json_text.h"

#include <stdlib.h>

json_t *json_from_text(const char *text) {
    json_t *string = json_string(text);
    if (string)
        return string;
    Text converted = NULL;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (*at < 0x80)
            text_append_span(&converted, at, 1);
        else
            text_printf(&converted, "%c%c", 0xC0 | *at >> 6, 0x80 | (*at & 0x3F));
    return json_string(converted);
}

json_t *json_with_location(json_t *object, Loc loc) {
    json_object_update_new(object,
                           json_pack("{so si si}", "file", json_from_text(loc.line ? source_path(loc.file) : ""),
                                     "line", loc.line, "column", loc.column));
    return object;
}

Text json_to_text(json_t *value, size_t flags) {
    char *dump = json_dumps(value, flags);
    json_decref(value);
    Text text = NULL;
    text_append(&text, dump);
    text_append(&text, "\n");
    free(dump);
    return text;
}
