// The JSON form: the tree of ir/forms/codec.c, in which a key whose value is 0 or an empty list may be left out.
#include "ir/forms/codec.h"
#include <jansson.h>

typedef struct {
    json_t *node; // NULL for a list that is absent
    size_t next;
} Open;

typedef struct {
    Stream stream;
    Open *open;
    uint32_t deepest;
} Json;

static void release(void *root) { json_decref(root); }

static void add(Json *json, const char *key, json_t *node) {
    json_t *parent = arrlast(json->open).node;
    if ((key ? json_object_set_new(parent, key, node) : json_array_append_new(parent, node)) != 0)
        fail(NO_LOC, "a name or a path in the module is not UTF-8, which JSON needs");
}

static json_t *take(Json *json, const char *key) {
    Open *parent = &arrlast(json->open);
    return key ? json_object_get(parent->node, key) : json_array_get(parent->node, parent->next++);
}

static void transfer_atom(Stream *stream, const char *key, Atom *atom) {
    Json *json = (Json *)stream;
    if (!stream->reading) {
        if (atom->text || atom->number || !key)
            add(json, key, atom->text ? json_string(atom->text) : json_integer((json_int_t)atom->number));
        return;
    }
    json_t *node = take(json, key);
    if (node && !json_is_null(node) && !json_is_string(node) && !json_is_integer(node))
        fail(stream->loc, "'%s' must be a whole number or a string", key ? key : "each item");
    *atom = (Atom){(uint64_t)json_integer_value(node), json_is_string(node) ? intern(json_string_value(node)) : NULL};
}

static void enter_list(Stream *stream, const char *key, uint32_t *count) {
    Json *json = (Json *)stream;
    json_t *list = NULL;
    if (stream->reading) {
        list = take(json, key);
        if (list && !json_is_array(list) && !json_is_null(list))
            fail(stream->loc, "'%s' must be a list", key);
        *count = (uint32_t)json_array_size(list);
    } else if (*count) {
        add(json, key, list = json_array());
    }
    arrput(json->open, ((Open){list, 0}));
}

static void enter_object(Stream *stream) {
    Json *json = (Json *)stream;
    json_t *object = stream->reading ? take(json, NULL) : json_object();
    if (!stream->reading)
        add(json, NULL, object);
    else if (!json_is_object(object))
        fail(stream->loc, "expected a JSON object in a list");
    arrput(json->open, ((Open){object, 0}));
}

static void leave(Stream *stream) {
    Json *json = (Json *)stream;
    json->deepest = MAX(json->deepest, LEN(json->open));
    (void)arrpop(json->open);
}

// Returns how deep the tree is.
static uint32_t transfer(json_t *root, Module *module, bool reading, Loc loc) {
    Json json = {{reading, loc, transfer_atom, enter_list, enter_object, leave}, NULL, 0};
    context_defer(release, root);
    arrput(json.open, ((Open){root, 0}));
    transfer_module(&json.stream, module);
    return json.deepest;
}

static int append_piece(const char *piece, size_t size, void *out) {
    text_append_span(out, piece, size);
    return 0;
}

void write_json(Text *out, Module *module) {
    json_t *root = json_object();
    enum { LEVELS_A_REGION = 4 };
    bool is_deep = transfer(root, module, false, NO_LOC) > MAX_INDENTATION * LEVELS_A_REGION;
    json_dump_callback(root, append_piece, out, is_deep ? JSON_COMPACT : JSON_INDENT(1));
    text_append(out, "\n");
    json_object_clear(root);
}

Module *read_json(const char *path, const char *text, size_t size) {
    json_error_t error;
    json_t *root = json_loadb(text, size, JSON_REJECT_DUPLICATES, &error);
    if (!root)
        fail((Loc){(uint32_t)MAX(error.line, 1), (uint16_t)MAX(error.column, 1), source_register(path, text, size)},
             "bad JSON: %s", error.text);
    Module *module = module_new();
    transfer(root, module, true, (Loc){1, 1, source_register(path, NULL, 0)});
    json_object_clear(root);
    return module;
}
