// The TEST_INPUT comments of Slang's tests:
//
//   line   = "set" NAME "=" value | value (":" | ",") option...      option = "out" | "name" ["="] NAME | ...
//   value  = ["out"] KIND "(" (KEY "=" (WORD | "[" WORD... "]"))... ")" | ["new" TYPE] "{" value... "}" | NUMBER
#include <ctype.h>
#include <stdlib.h>

#include "ir/eval/eval.h"
#include "tools/driver/support.h"
#include "tools/run/run.h"

enum { MAX_NESTING = 64 };

typedef struct Input Input;
struct Input {
    enum { INPUT_DATA, INPUT_LIST, INPUT_NUMBER } kind;
    Text bytes;
    uint64_t size; // at least
    Input *members;
    const char *number;
    bool out;
};

typedef struct {
    const char *line, *cursor;
    Kernel *kernel;
    struct {
        const char *key;
        Binding *value;
    } * by_name;
    const Binding *laid_out; // the last binding that was given a number
    Leaf *leaves;            // of that
} Reader;

static _Noreturn void fail_at(const Reader *reader, const char *problem) {
    fail(NO_LOC, "%s in the line 'TEST_INPUT:%s'", problem, reader->line);
}

static bool accept(Reader *reader, char c) {
    reader->cursor += strspn(reader->cursor, " \t\r");
    bool found = *reader->cursor == c;
    reader->cursor += found;
    return found;
}

// The next run of letters, digits and the characters in `also`; "" if there is none.
static const char *read_word(Reader *reader, const char *also) {
    const char *start = reader->cursor += strspn(reader->cursor, " \t\r");
    while (isalnum((unsigned char)*reader->cursor) || *reader->cursor & 0x80 ||
           (*reader->cursor && strchr(also, *reader->cursor)))
        reader->cursor++;
    return intern_span(start, reader->cursor - start);
}

static const char *read_name(Reader *reader) { return read_word(reader, "_.[]"); }
static const char *read_number(Reader *reader) { return read_word(reader, "_.+-"); }

static uint64_t parse_as(const Reader *reader, const char *word, TypeKind kind) {
    uint64_t bits = 0;
    if (!parse_scalar(word, kind, &bits))
        fail_at(reader, *word ? format("'%s' is not a number", word) : "a number is missing");
    return bits;
}

static void read_data(Reader *reader, Text *bytes) {
    while (!accept(reader, ']')) {
        if (accept(reader, ','))
            continue;
        const char *word = read_number(reader);
        // A point, `inf`, `nan` or an exponent; but an `e` may also be a hexadecimal digit, or end `true` or `false`.
        bool is_float = !strpbrk(word, "xX") && strpbrk(word, ".nN") != NULL;
        is_float |= !strpbrk(word, "xXtl") && strpbrk(word, "eE");
        uint32_t bits = (uint32_t)parse_as(reader, word, is_float ? TYPE_F32 : TYPE_I64);
        text_append_span(bytes, &bits, sizeof bits);
    }
}

static void read_arguments(Reader *reader, Input *input) {
    uint64_t count = 0, stride = 4;
    while (!accept(reader, ')')) {
        if (accept(reader, ','))
            continue;
        const char *key = read_word(reader, "_");
        if (!*key)
            fail_at(reader, "')' is missing");
        if (!accept(reader, '='))
            continue;
        if (accept(reader, '[')) {
            read_data(reader, &input->bytes);
            continue;
        }
        const char *word = read_number(reader);
        if (equal(key, "count") || equal(key, "stride"))
            *(equal(key, "count") ? &count : &stride) = MIN(parse_as(reader, word, TYPE_U64), UINT32_MAX);
    }
    input->size = count * (stride ? stride : 4);
}

static Input read_value(Reader *reader, uint32_t depth) {
    if (depth > MAX_NESTING)
        fail_at(reader, "values are nested too deeply");
    const char *word = read_number(reader);
    if (equal(word, "out")) {
        Input input = read_value(reader, depth + 1);
        input.out = true;
        return input;
    }
    if (equal(word, "new"))
        reader->cursor += strcspn(reader->cursor, "{");
    Input input = {.kind = INPUT_NUMBER, .number = word};
    char closing = accept(reader, '{') ? '}' : accept(reader, '[') ? ']' : 0;
    if (closing) {
        input.kind = INPUT_LIST;
        while (!accept(reader, closing)) {
            if (accept(reader, ','))
                continue;
            Input member = read_value(reader, depth + 1);
            arrput(input.members, member);
        }
    } else if (accept(reader, '(')) {
        input.kind = INPUT_DATA;
        read_arguments(reader, &input);
    } else if (!*word) {
        fail_at(reader, "a value is missing");
    }
    return input;
}

static void give_data(Reader *reader, Binding *binding, const Input *input) {
    uint64_t size = MAX(input->size, LEN(input->bytes));
    if (binding->kind == BINDING_VALUE || binding->kind == BINDING_CONSTANTS)
        size = LEN(binding->bytes);
    binding_resize(binding, 0);
    binding_resize(binding, size);
    if (input->bytes)
        memcpy(binding->bytes, input->bytes, MIN(size, LEN(input->bytes)));
    binding->extent[0] = binding_count(binding);
    binding->extent[1] = binding->extent[2] = 1;
    if (input->out)
        arrput(reader->kernel->printed, binding);
}

static void give_number(Reader *reader, Binding *binding, uint32_t leaf, uint64_t bits) {
    if (reader->laid_out != binding) {
        arrfree(reader->leaves);
        reader->leaves = layout_leaves(binding->layout, binding->element);
        reader->laid_out = binding;
    }
    leaf_write(binding->layout, reader->leaves[leaf].type, binding->bytes + reader->leaves[leaf].offset, bits);
}

// Gives `input` to the member of `binding` that has this type and starts at this leaf.
static void give(Reader *reader, Binding *binding, Type *type, uint32_t leaf, const Input *input) {
    bool whole = type == binding->type;
    if (input->kind != INPUT_DATA && has_attribute(type->attributes, ATTR_INTERFACE))
        fail_at(reader, "an interface value cannot be given by its members");
    if (input->kind == INPUT_DATA && whole) {
        give_data(reader, binding, input);
    } else if (whole && binding->kind == BINDING_CONSTANTS) {
        give(reader, binding, binding->element, 0, input);
    } else if (!whole && (type_is_resource(type) || type->kind == TYPE_POINTER)) {
        const char *name = format("%s%s", binding->name, leaf_path(binding->element, leaf));
        give(reader, kernel_binding(reader->kernel, name), type, 0, input);
    } else if (input->kind == INPUT_LIST && type_is_aggregate(type) && LEN(input->members) <= host_member_count(type)) {
        FOR_EACH (member, input->members) {
            give(reader, binding, type_member(type, member_index), leaf, &member);
            leaf += host_leaf_count(type_member(type, member_index));
        }
    } else if (input->kind == INPUT_LIST && LEN(input->members) == 1) {
        give(reader, binding, type, leaf, input->members);
    } else if (input->kind == INPUT_NUMBER && type_is_scalar(type)) {
        give_number(reader, binding, leaf, parse_as(reader, input->number, type->kind));
    } else {
        fail_at(reader, format("the value does not fit a %s", type_name(type)));
    }
}

static void apply_line(Reader *reader) {
    const char *first = read_word(reader, "_"), *name = "";
    if (equal(first, "set")) {
        name = read_name(reader);
        if (!accept(reader, '='))
            fail_at(reader, "'=' is missing");
    } else if (equal(first, "out") || accept(reader, '(')) {
        reader->cursor = reader->line;
    } else {
        return; // for the front end, as type_conformance is
    }
    Input input = read_value(reader, 0);
    for (const char *option = NULL; !option || *option;) {
        reader->cursor += strspn(reader->cursor, ":,; \t");
        option = read_word(reader, "_");
        input.out |= equal(option, "out");
        if (accept(reader, '(')) { // as in `dxbinding(0)`, which says nothing here
            reader->cursor += strcspn(reader->cursor, ")");
            accept(reader, ')');
        }
        if (accept(reader, '=') || equal(option, "name")) {
            const char *argument = read_name(reader);
            name = equal(option, "name") ? argument : name;
        }
    }
    // A file may have lines for other kernels, and for what #if has left out.
    Binding *binding = hmget(reader->by_name, name);
    binding = binding ? binding : binding_find(reader->kernel->bindings, name);
    if (binding)
        give(reader, binding, binding->type, 0, &input);
    else if (input.out)
        report_warning(NO_LOC, "TEST_INPUT names '%s', which is not a parameter of the kernel", name);
}

void apply_test_input(Kernel *kernel, const char *lines) {
    Reader reader = {.kernel = kernel};
    for (uint32_t i = LEN(kernel->bindings); i-- > 0;) // the first of a name counts
        hmput(reader.by_name, intern(kernel->bindings[i]->name), kernel->bindings[i]);
    FOR_EACH_OF (line, split_text(lines, '\n')) {
        const char *mark = strstr(line, "TEST_INPUT");
        if (mark)
            line = mark + strlen("TEST_INPUT");
        reader.line = reader.cursor = line + (*line == ':');
        apply_line(&reader);
    }
    hmfree(reader.by_name);
    arrfree(reader.leaves);
}
