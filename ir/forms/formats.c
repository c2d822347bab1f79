// Tells the forms apart.
#include "ir/forms/syntax.h"

static bool starts_with(const char *bytes, size_t size, const char *prefix) {
    return size >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

static size_t byte_order_mark(const char *bytes, size_t size) {
    return starts_with(bytes, size, "\xEF\xBB\xBF") ? 3 : 0;
}

static const char *first_word(const char *text, size_t size) {
    text += byte_order_mark(text, size);
    while (text += strspn(text, " \t\r\n"), *text == ';')
        text += strcspn(text, "\n");
    return text;
}

bool looks_like_ir(const char *bytes, size_t size) {
    const char *word = first_word(bytes, size);
    return starts_with(bytes, size, BINARY_MAGIC) || (*word == '{' && word[1]) ||
           (strncmp(word, "sdir ", 5) == 0 && word[5] >= '0' && word[5] <= '9');
}

void check_format_version(Loc loc, uint64_t version) {
    if (version == 0)
        fail(loc, "this is not sd's IR: it has no format version");
    if (version > IR_FORMAT_VERSION)
        fail(loc, "this IR has format version %llu; sd " SD_VERSION " reads up to version %d, so use a newer sd",
             (unsigned long long)version, IR_FORMAT_VERSION);
}

Module *module_read(const char *path, const char *bytes, size_t size) {
    Loc start = {1, 1, source_register(path, NULL, 0)};

    size_t skipped = byte_order_mark(bytes, size);
    TextPosition *positions = NULL;
    Module *module = starts_with(bytes, size, BINARY_MAGIC) ? read_binary(path, bytes, size)
                     : *first_word(bytes, size) == '{'      ? read_json(path, bytes + skipped, size - skipped)
                                                       : read_text(path, bytes + skipped, size - skipped, &positions);
    module_forget_names(module);
    verify_as_read(module, positions, start);
    arrfree(positions);
    return module;
}

void module_write(Text *out, Module *module, Format form) {
    if (form == FORMAT_TEXT)
        print_module(out, module, (PrintOptions){0});
    else
        (form == FORMAT_BINARY ? write_binary : write_json)(out, module);
}
