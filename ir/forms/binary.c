// The binary form: BINARY_MAGIC, then the tree of ir/forms/codec.c in LEB128 numbers, without keys.
// A list is its length and its items. An atom is 2n for the number n, 4n + 1 for the nth string met so far, and
// 4n + 3 for a new string of n bytes, which follow.
#include "ir/forms/codec.h"

typedef struct {
    Stream stream;
    Text *out;
    struct {
        const char *key;
        bool value;
    } * indices;
    const uint8_t *at, *end;
    const char **strings;
} Binary;

static void put_number(Binary *binary, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        arrput(*binary->out, (char)(number | 0x80));
    arrput(*binary->out, (char)number);
}

_Noreturn static void fail_damaged(const Binary *binary) {
    fail(binary->stream.loc, "the binary IR is cut short or damaged");
}

static uint64_t get_number(Binary *binary) {
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && binary->at < binary->end; shift += 7) {
        number |= (uint64_t)(*binary->at & 0x7F) << shift;
        if (*binary->at++ < 0x80)
            return number;
    }
    fail_damaged(binary);
}

static void write_atom(Stream *stream, const char *key, Atom *atom) {
    (void)key;
    Binary *binary = (Binary *)stream;
    if (!atom->text) {
        put_number(binary, atom->number * 2);
        return;
    }
    // Most texts are interned already, and a large constant may have many uses.
    const char *text = hmgeti(binary->indices, atom->text) >= 0 ? atom->text : intern(atom->text);
    ptrdiff_t known = hmgeti(binary->indices, text);
    put_number(binary, known >= 0 ? (uint64_t)known * 4 + 1 : strlen(text) * 4 + 3);
    if (known >= 0)
        return;
    text_append(binary->out, text);
    hmput(binary->indices, text, 0);
}

static void read_atom(Stream *stream, const char *key, Atom *atom) {
    (void)key;
    Binary *binary = (Binary *)stream;
    uint64_t code = get_number(binary), n = code / 4;
    *atom = (Atom){code % 2 ? 0 : code / 2, NULL};
    if (code % 4 == 3) {
        if (n > (uint64_t)(binary->end - binary->at) || memchr(binary->at, 0, n))
            fail_damaged(binary);
        atom->text = intern_span((const char *)binary->at, n);
        arrput(binary->strings, atom->text);
        binary->at += n;
    } else if (code % 4 == 1) {
        if (n >= LEN(binary->strings))
            fail_damaged(binary);
        atom->text = binary->strings[n];
    }
}

static void enter_list(Stream *stream, const char *key, uint32_t *count) {
    (void)key;
    Binary *binary = (Binary *)stream;
    if (!stream->reading) {
        put_number(binary, *count);
        return;
    }
    uint64_t length = get_number(binary);
    if (length > (uint64_t)(binary->end - binary->at))
        fail_damaged(binary);
    *count = (uint32_t)length;
}

static void unmarked(Stream *stream) { (void)stream; }

void write_binary(Text *out, Module *module) {
    Binary binary = {{false, NO_LOC, write_atom, enter_list, unmarked, unmarked}, .out = out};
    text_append(out, BINARY_MAGIC);
    transfer_module(&binary.stream, module);
    text_append(out, "");
    hmfree(binary.indices);
}

Module *read_binary(const char *path, const char *bytes, size_t size) {
    Loc loc = {1, 1, source_register(path, NULL, 0)};
    Binary binary = {{true, loc, read_atom, enter_list, unmarked, unmarked},
                     .at = (const uint8_t *)bytes + strlen(BINARY_MAGIC),
                     .end = (const uint8_t *)bytes + size};
    Module *module = module_new();
    transfer_module(&binary.stream, module);
    if (binary.at != binary.end)
        fail_damaged(&binary);
    return module;
}
