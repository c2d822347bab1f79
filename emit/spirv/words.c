// Instructions as words, and the declarations that a module has only once.
#include "emit/spirv/writer.h"

enum { MAX_INSTRUCTION_WORDS = 0xffff };

static uint32_t first_word(const Writer *w, SpvOp op, size_t size) {
    if (size > MAX_INSTRUCTION_WORDS)
        fail(w->loc, "this needs a SPIR-V instruction of more than %d words", MAX_INSTRUCTION_WORDS);
    return (uint32_t)size << SpvWordCountShift | op;
}

// Makes room for an instruction. Returns where its operands go.
static uint32_t *begin(Writer *w, Section section, SpvOp op, uint32_t count) {
    uint32_t *words = arraddnptr(w->sections[section], count + 1);
    words[0] = first_word(w, op, (size_t)count + 1);
    return words + 1;
}

static void copy_words(uint32_t *to, const uint32_t *from, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        to[i] = from[i];
}

void spv_put(Writer *w, Section section, SpvOp op, uint32_t count, const uint32_t *operands) {
    copy_words(begin(w, section, op, count), operands, count);
}

void spv_append_string(Words *words, const char *text) {
    size_t length = strlen(text), count = length / 4 + 1;
    uint32_t *start = arraddnptr(*words, count);
    start[count - 1] = 0;
    memcpy(start, text, length + 1);
}

void spv_put_string(Writer *w, Section section, SpvOp op, uint32_t count, const uint32_t *operands, const char *text,
                    Words tail) {
    Words *words = &w->sections[section];
    uint32_t start = LEN(*words);
    spv_put(w, section, op, count, operands);
    spv_append_string(words, text);
    FOR_EACH (word, tail)
        arrput(*words, word);
    (*words)[start] = first_word(w, op, LEN(*words) - start);
}

static Id put_result(Writer *w, Section section, SpvOp op, Id type, uint32_t count, const uint32_t *operands) {
    uint32_t *words = begin(w, section, op, count + 1 + (type != 0));
    if (type)
        *words++ = type;
    copy_words(words + 1, operands, count);
    return words[0] = new_id(w);
}

Id spv_compute(Writer *w, SpvOp op, Id type, uint32_t count, const uint32_t *operands) {
    return put_result(w, SECTION_CODE, op, type, count, operands);
}

static bool is_declared_as(const uint32_t *words, SpvOp op, Id type, uint32_t count, const uint32_t *operands) {
    uint32_t header = type ? 3 : 2;
    return words[0] == ((count + header) << SpvWordCountShift | op) && (!type || words[1] == type) &&
           (!count || memcmp(words + header, operands, count * sizeof(uint32_t)) == 0);
}

Id spv_declare(Writer *w, SpvOp op, Id type, uint32_t count, const uint32_t *operands) {
    uint64_t hash = (uint64_t)type << 32 | op;
    for (uint32_t i = 0; i < count; i++)
        hash = hash * 0x9e3779b97f4a7c15u + operands[i];
    for (ptrdiff_t at; (at = hmgeti(w->declarations, hash)) >= 0; hash++) {
        Declaration known = w->declarations[at].value;
        if (is_declared_as(w->sections[SECTION_DECLARATIONS] + known.start, op, type, count, operands))
            return known.id;
    }
    Declaration made = {0, LEN(w->sections[SECTION_DECLARATIONS])};
    made.id = put_result(w, SECTION_DECLARATIONS, op, type, count, operands);
    hmput(w->declarations, hash, made);
    return made.id;
}

void spv_need_capability(Writer *w, SpvCapability capability) {
    Words words = w->sections[SECTION_CAPABILITIES];
    for (uint32_t i = 1; i < LEN(words); i += 2)
        if (words[i] == capability)
            return;
    spv_put(w, SECTION_CAPABILITIES, SpvOpCapability, WORDS(capability));
}

void spv_need_extension(Writer *w, const char *name) {
    FOR_EACH (known, w->extensions)
        if (equal(known, name))
            return;
    arrput(w->extensions, name);
    spv_put_string(w, SECTION_EXTENSIONS, SpvOpExtension, 0, NULL, name, NULL);
}

void spv_need_promoted_extension(Writer *w, const char *name) {
    if (w->version < 0x00010500)
        spv_need_extension(w, name);
}

void spv_give_name(Writer *w, Id id, const char *name) {
    if (name)
        spv_put_string(w, SECTION_NAMES, SpvOpName, WORDS(id), name, NULL);
}

Id spv_string_id(Writer *w, const char *text) {
    text = intern(text);
    Id id = hmget(w->strings, text);
    if (!id) {
        id = new_id(w);
        hmput(w->strings, text, id);
        spv_put_string(w, SECTION_STRINGS, SpvOpString, WORDS(id), text, NULL);
    }
    return id;
}

Id spv_import_id(Writer *w, Id *cache, const char *name) {
    if (!*cache) {
        *cache = new_id(w);
        spv_put_string(w, SECTION_IMPORTS, SpvOpExtInstImport, WORDS(*cache), name, NULL);
    }
    return *cache;
}
