// Identifiers. What the user has named ends in `_0`, `_1` and so on, as in slangc's output. No keyword of any target
// has that form, and no name in its library does.
//
// Hosts rely on the plain names of entry points, exports and fields. Those avoid the language's keywords, which are a
// closed set, and the words of sd's own code. A header may take any name, so the output takes each of these back.
#include "emit/source/source.h"

#include <ctype.h>

enum { EVERY_SCOPE = UINT32_MAX, LONGEST_NAME = 96 };

struct NameUse {
    const char *key;
    uint32_t taken_in;               // a scope
    uint32_t suffix, suffix_counted; // the next number to try after this name, and the scope that this holds for
};

typedef struct {
    const void *owner;
    uintptr_t index;
} SpellingKey;

struct Spelling {
    SpellingKey key;
    const char *value;
};

static const char common_words[] =
    "context thread_id group_id group_size group_count lane_index lane_count GlobalParams SdContext SdShared bool "
    "break case const continue default do else enum extern false for goto if inline return sizeof static struct switch "
    "template this true typedef union void volatile while class namespace new operator private protected public using "
    "virtual auto catch const_cast delete dynamic_cast explicit export friend mutable register reinterpret_cast signed "
    "defined unsigned static_cast throw try typename asm char double float half int long short uint ushort uchar ulong";

static struct NameUse *name_use(Emitter *e, const char *name) {
    if (hmgeti(e->names, name) < 0)
        hmputs(e->names, ((struct NameUse){.key = name}));
    return hmgetp(e->names, name);
}

static bool take(Emitter *e, const char *name, uint32_t scope) {
    struct NameUse *use = name_use(e, name);
    if (use->taken_in == EVERY_SCOPE || use->taken_in == e->scope)
        return false;
    use->taken_in = scope;
    return true;
}

static bool has_small_letter(const char *name) { return strpbrk(name, "abcdefghijklmnopqrstuvwxyz") != NULL; }

// Macros such as M_PI_2 are why a name in capitals does not end in just any number.
static const char *numbered(const char *stem, uint32_t number, uint32_t first) {
    bool may_be_macro = number > first && strchr(stem, '_') && !has_small_letter(stem);
    return intern(JOIN(stem, "_", decimal(number), may_be_macro ? "_0" : ""));
}

static const char *take_numbered(Emitter *e, const char *stem, uint32_t first, uint32_t scope) {
    struct NameUse *use = name_use(e, stem);
    uint32_t number = use->suffix_counted == scope ? use->suffix : first;
    const char *name = NULL;
    do
        name = numbered(stem, number++, first);
    while (!take(e, name, scope));
    use = name_use(e, stem);
    use->suffix = number;
    use->suffix_counted = scope;
    return name;
}

static bool is_word_character(char c) { return (c > 0 && isalnum(c)) || c == '_'; }

// Letters and digits with single underscores between them, without any generic arguments.
static const char *legal_stem(const char *wanted) {
    char stem[LONGEST_NAME + 4];
    size_t length = 0;
    int generic_depth = 0;
    for (const char *c = wanted; *c && length < LONGEST_NAME; c++) {
        generic_depth += (*c == '<') - (*c == '>' && generic_depth > 0);
        if (generic_depth == 0 && *c != '_' && is_word_character(*c)) {
            if (length == 0 && (isdigit(*c) || strncmp(c, "sd_", 3) == 0)) // `sd_` is for helpers
                stem[length++] = 'v';
            stem[length++] = *c;
        } else if (length && stem[length - 1] != '_') {
            stem[length++] = '_';
        }
    }
    length -= length && stem[length - 1] == '_';
    return length ? intern_span(stem, length) : intern("v");
}

// Capitals may be a macro of the target's headers, and `float3x3` or `size_t` a type.
static bool looks_reserved(const char *name) {
    static const char *const scalars[] = {"bool", "char",  "uchar", "short", "ushort", "int", "uint",
                                          "long", "ulong", "half",  "float", "double", "dim", "vec"};
    size_t length = strlen(name);
    size_t letters = strcspn(name, "0123456789");
    if ((length > 2 && !has_small_letter(name)) || (length > 4 && equal(name + length - 2, "_t") && letters < length))
        return true;
    for (size_t i = 0; letters < length && i < COUNT_OF(scalars); i++)
        if (strlen(scalars[i]) == letters && strncmp(name, scalars[i], letters) == 0)
            return true;
    return false;
}

const char *claim_global_name(Emitter *e, const char *wanted) {
    return take_numbered(e, legal_stem(wanted), 0, EVERY_SCOPE);
}

void begin_local_names(Emitter *e) {
    e->scope++;
    e->temporaries = 0;
}

const char *claim_local_name(Emitter *e, const char *wanted) {
    if (!wanted)
        return JOIN("_", decimal(++e->temporaries));
    return take_numbered(e, legal_stem(wanted), 0, e->scope);
}

static void take_back_from_headers(Emitter *e, const char *name) {
    if (e->dialect->has_headers && first_definition(e, JOIN("#undef ", name)))
        text_append(&e->after_headers, JOIN("#undef ", name, "\n"));
}

static const char *claim_field_name(Emitter *e, const char *wanted) {
    const char *stem = legal_stem(wanted);
    const char *name = !looks_reserved(stem) && take(e, stem, e->scope) ? stem : take_numbered(e, stem, 1, e->scope);
    take_back_from_headers(e, name);
    return name;
}

// Reserves the words of a list or of code, but for members and placeholders.
static void reserve_words(Emitter *e, const char *text) {
    for (const char *c = text; *c;) {
        size_t length = 0;
        while (is_word_character(c[length]))
            length++;
        if (length > 1 && (c == text || !strchr(".$", c[-1])))
            take(e, intern_span(c, length), EVERY_SCOPE);
        if (length && strncmp(c + length, "$F", 2) == 0)
            take(e, intern(JOIN(intern_span(c, length), "f")), EVERY_SCOPE);
        c += MAX(length, 1);
    }
}

const char **spelling(Emitter *e, const void *owner, uint32_t index) {
    SpellingKey key = {owner, index};
    if (hmgeti(e->spellings, key) < 0)
        hmput(e->spellings, key, NULL);
    return &hmgetp(e->spellings, key)->value;
}

const char *function_text(Emitter *e, Function *function) { return *spelling(e, function, 0); }
const char *public_name(Emitter *e, Function *function) { return *spelling(e, function, 1); }
const char *global_text(Emitter *e, Global *global) { return *spelling(e, global, 0); }
const char *struct_text(Emitter *e, Type *structure) { return *spelling(e, structure, 0); }
const char *field_text(Emitter *e, Type *structure, uint32_t field) { return *spelling(e, structure, field + 1); }

// What the language keeps for itself, whatever its headers declare.
static bool has_reserved_form(const Emitter *e, const char *name) {
    if (e->target == TARGET_WGSL)
        return name[0] == '_' && (!name[1] || name[1] == '_');
    if (!e->dialect->has_headers || name[0] != '_')
        return false;
    size_t length = strlen(name);
    return isupper((unsigned char)name[1]) || (name[1] == '_' && equal(name + length - 2, "__"));
}

// C exports each kernel under several names.
static void claim_wrapper_names(Emitter *e, Function *kernel) {
    static const char suffixes[][8] = {"_Part", "_Group", "_Thread"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *name = intern(JOIN(public_name(e, kernel), suffixes[i]));
        if (!take(e, name, EVERY_SCOPE))
            fail(kernel->loc, "in C, this kernel also needs the name '%s'; rename it or its namesake", name);
    }
}

// The name in the source, if the language allows it.
static const char *claim_public_name(Emitter *e, Function *function) {
    const char *name = source_name(function->attributes, function->name);
    const char *primal = attribute_text(function->attributes, ATTR_DERIVATIVE_OF);
    const char *mode = attribute_text(function->attributes, ATTR_MODE);
    if (primal && mode)
        name = JOIN(primal, "_", mode, "_diff");
    if (primal || has_attribute(function->attributes, ATTR_AUTO_PYBIND))
        name = JOIN("__kernel__", name);
    size_t length = 0;
    while (is_word_character(name[length]))
        length++;
    name = length && !name[length] && !isdigit(name[0]) ? intern(name) : legal_stem(name);
    if (has_reserved_form(e, name) || !take(e, name, EVERY_SCOPE)) {
        const char *other = claim_global_name(e, name);
        if (function->flags & FUNCTION_ENTRY && e->target != TARGET_TORCH) // a host looks it up by name
            report_warning(function->loc, "the name '%s' is taken in %s, so this kernel is named '%s' there", name,
                           target_info[e->target].title, other);
        return other;
    }
    if (strncmp(name, "__kernel__", strlen("__kernel__")) == 0)
        return name;
    if (e->target == TARGET_C) // so that a header declares any function of this name under another
        text_append(&e->before_headers, JOIN("#define ", name, " sd_library_", name, "\n"));
    take_back_from_headers(e, name);
    return name;
}

static void set_spelling(Emitter *e, const void *owner, uint32_t index, const char *name) {
    *spelling(e, owner, index) = name;
}

void name_module(Emitter *e) {
    begin_local_names(e);
    reserve_words(e, common_words);
    reserve_words(e, e->dialect->reserved);
    for (Op op = 0; op < OP_COUNT; op++)
        FOR_EACH (rule, e->rules[op])
            if (!(rule->kinds & BODY))
                reserve_words(e, rule->code);

    FOR_EACH (function, e->module->functions)
        if (function->flags & (FUNCTION_ENTRY | FUNCTION_EXPORT))
            set_spelling(e, function, 1, claim_public_name(e, function));
    FOR_EACH_OF (function, e->target == TARGET_C ? e->module->functions : NULL)
        if (function->flags & FUNCTION_ENTRY)
            claim_wrapper_names(e, function);
    FOR_EACH (type, e->structs)
        set_spelling(e, type, 0, claim_global_name(e, source_name(type->attributes, type->name)));
    FOR_EACH (global, e->module->globals)
        set_spelling(e, global, 0, claim_global_name(e, global->name));
    FOR_EACH (function, e->module->functions) {
        bool is_public = function->flags & FUNCTION_ENTRY ? e->dialect->write_entry != NULL
                                                          : (function->flags & FUNCTION_EXPORT) != 0;
        is_public &= e->target != TARGET_TORCH; // Python reaches those through a table
        set_spelling(e, function, 0, is_public ? public_name(e, function) : claim_global_name(e, function->name));
    }
    FOR_EACH (type, e->structs) {
        begin_local_names(e);
        for (uint32_t i = 0; i < LEN(type->fields); i++)
            set_spelling(e, type, i + 1, claim_field_name(e, type->fields[i].name));
    }
}
