#include "ir/forms/scanner.h"
#include "ir/eval/eval.h"
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

Loc scan_loc(Scanner *s) {
    if (s->fixed_loc.line)
        return s->fixed_loc;
    scan_peek(s);
    return (Loc){s->cursor.line, (uint16_t)MIN(s->cursor.at - s->cursor.line_start + 1, UINT16_MAX), s->file};
}

void scan_expected(Scanner *s, const char *what) { fail(scan_loc(s), "expected %s", what); }

char scan_peek(Scanner *s) {
    const char *at = s->cursor.at;
    while (*at == ' ' || *at == '\t' || *at == '\r')
        at++;
    if (*at == ';')
        at += strcspn(at, "\n");
    s->cursor.at = at;
    return *at;
}

void scan_blank_lines(Scanner *s) {
    while (scan_peek(s) == '\n') {
        s->cursor.line_start = ++s->cursor.at;
        s->cursor.line++;
    }
}

bool scan_accept(Scanner *s, const char *token) {
    if (scan_peek(s) != *token)
        return false;
    size_t length = strlen(token);
    if (strncmp(s->cursor.at, token, length) != 0 ||
        (is_name_character(*token) && is_name_character(s->cursor.at[length])))
        return false;
    s->cursor.at += length;
    return true;
}

void scan_expect(Scanner *s, const char *token) {
    if (!scan_accept(s, token))
        scan_expected(s, format("'%s'", token));
}

const char *scan_string(Scanner *s) {
    if (!scan_accept(s, "\""))
        scan_expected(s, "a string");
    Text text = NULL;
    for (const char **at = &s->cursor.at; **at != '"';) {
        if (!**at || **at == '\n')
            scan_expected(s, "a closing '\"'");
        char c = *(*at)++;
        if (c == '\\' && **at == 'x' && isxdigit((unsigned char)(*at)[1]) && isxdigit((unsigned char)(*at)[2])) {
            c = (char)strtol((char[]){(*at)[1], (*at)[2], 0}, NULL, 16);
            *at += 3;
        } else if (c == '\\') {
            c = *(*at)++;
            c = (char)(c == 'n' ? '\n' : c == '"' || c == '\\' ? c : 0);
        }
        if (!c) {
            --*at;
            scan_expected(s, "an escape: \\n, \\\", \\\\ or \\x with two digits, not 00");
        }
        arrput(text, c);
    }
    s->cursor.at++;
    const char *result = intern_span(text, LEN(text));
    arrfree(text);
    return result;
}

const char *scan_name(Scanner *s) {
    if (scan_peek(s) == '"')
        return scan_string(s);
    const char *start = s->cursor.at;
    while (is_name_character(*s->cursor.at))
        s->cursor.at++;
    if (s->cursor.at == start)
        scan_expected(s, "a name");
    return intern_span(start, (size_t)(s->cursor.at - start));
}

uint32_t scan_count(Scanner *s, uint32_t most) {
    char *end = NULL;
    uint64_t count = isdigit((unsigned char)scan_peek(s)) ? strtoull(s->cursor.at, &end, 10) : UINT64_MAX;
    if (count > most)
        scan_expected(s, format("a number from 0 to %u", most));
    s->cursor.at = end;
    return (uint32_t)count;
}

// ---- Types ----

static Type *struct_named(Scanner *s, const char *name) {
    Type *type = hmget(s->structs, name);
    if (!type) {
        type = type_new_struct(name);
        hmput(s->structs, name, type);
        hmput(s->undefined_structs, name, type);
    }
    return type;
}

Type *scanner_define_struct(Scanner *s, const char *name) {
    Type *type = struct_named(s, name);
    if (!hmdel(s->undefined_structs, name))
        fail(scan_loc(s), "struct '%s' is defined twice", name);
    return type;
}

void scanner_close_structs(Scanner *s) {
    if (hmlen(s->undefined_structs))
        fail(scan_loc(s), "struct '%s' is not defined", s->undefined_structs[0].key);
    Type **structs = NULL;
    for (ptrdiff_t i = 0; i < hmlen(s->structs); i++)
        arrput(structs, s->structs[i].value);
    verify_structs(structs, scan_loc(s));
    s->structs_closed = true;
    arrfree(structs);
}

static Space scan_space(Scanner *s) {
    for (Space space = 0; space < SPACE_COUNT; space++)
        if (scan_accept(s, space_name(space)))
            return space;
    scan_expected(s, "an address space");
}

static Type *scalar_or_vector(const char *name) {
    for (TypeKind kind = TYPE_VOID; kind <= TYPE_F64; kind++) {
        const char *lane = type_name(type_scalar(kind));
        size_t length = strlen(lane);
        if (strncmp(name, lane, length) != 0)
            continue;
        const char *rest = name + length;
        if (!*rest)
            return type_scalar(kind);
        if (type_can_be_wide(type_scalar(kind)) && equal(rest, "xN"))
            return type_wide(type_scalar(kind));
        if (kind != TYPE_VOID && rest[0] == 'x' && rest[1] >= '2' && rest[1] <= '4' && !rest[2])
            return type_vector(type_scalar(kind), (uint32_t)(rest[1] - '0'));
    }
    return NULL;
}

static Type *scan_nested_type(Scanner *s, uint32_t depth) {
    Loc loc = scan_loc(s);
    if (depth > MAX_TYPE_DEPTH)
        fail(loc, "types nest deeper than the limit of %d", MAX_TYPE_DEPTH);
    if (scan_accept(s, "$"))
        return struct_named(s, scan_name(s));
    const char *name = scan_name(s), *handle = NULL;
    Type *type = scalar_or_vector(name);
    if (type)
        return type;
    bool is_matrix = equal(name, "matrix"), is_array = equal(name, "array"), is_pointer = equal(name, "ptr");
    if (!is_matrix && !is_array && !is_pointer && !equal(name, "buffer") && !equal(name, "handle"))
        fail(loc, "unknown type '%s'", name);
    scan_expect(s, "<");
    uint32_t first = 0;
    if (equal(name, "handle"))
        handle = scan_string(s);
    else
        first = is_matrix || is_array ? scan_count(s, is_matrix ? 4 : MAX_ARRAY_COUNT) : scan_space(s);
    scan_expect(s, ",");
    Type *element = scan_nested_type(s, depth + 1);
    scan_expect(s, ">");
    if (is_matrix && (!first || !type_is_scalar(type_lane(element))))
        fail(loc, "a matrix has 1 to 4 rows, each a vector or a scalar");
    if (is_array && element->kind == TYPE_VOID)
        fail(loc, "an array cannot hold void");
    return handle       ? type_handle(handle, element)
           : is_matrix  ? type_matrix(element, first)
           : is_array   ? type_array(element, first)
           : is_pointer ? type_pointer(first, element)
                        : type_buffer(first, element);
}

Type *scan_type(Scanner *s) {
    Loc loc = scan_loc(s);
    Type *type = scan_nested_type(s, 0);
    if (s->structs_closed && hmlen(s->undefined_structs))
        fail(loc, "struct '%s' is not defined", s->undefined_structs[0].key);
    return type;
}

// ---- Literals ----

static Value *scan_scalar(Scanner *s, Type *type) {
    TypeKind kind = type->kind;
    if (kind == TYPE_BOOL) {
        bool truth = scan_accept(s, "true");
        if (!truth && !scan_accept(s, "false"))
            scan_expected(s, "true or false");
        return constant_bool(truth);
    }
    bool is_nan = kind_is_float(kind) && scan_accept(s, "nan");
    if (is_nan)
        scan_expect(s, "(");
    char first = scan_peek(s), *end = NULL;
    errno = 0;
    uint64_t bits;
    if (kind_is_float(kind) && !is_nan) {
        bits = scalar_from_double(kind, strtod(s->cursor.at, &end));
        errno = 0; // a subnormal is not an error
    } else if (kind_is_signed(kind)) {
        bits = (uint64_t)strtoll(s->cursor.at, &end, 0);
    } else {
        bits = strtoull(s->cursor.at, &end, 0);
        errno |= first == '-';
    }
    if (first == '\n' || end == s->cursor.at || errno || bits != scalar_normalise(kind, bits))
        scan_expected(s, format("a value of type %s", type_name(type)));
    s->cursor.at = end;
    if (is_nan)
        scan_expect(s, ")");
    return constant_bits(type, bits);
}

static Value *scan_literal(Scanner *s, Type *type) {
    if (type->kind != TYPE_VOID && scan_accept(s, "zero"))
        return constant_zero(type);
    if (type_is_scalar(type))
        return scan_scalar(s, type);
    if (type->kind == TYPE_WIDE)
        return constant_splat(type, scan_scalar(s, type->element));
    if (!type_is_aggregate(type))
        scan_expected(s, "a literal that fits its type");
    Value **members = NULL;
    scan_expect(s, "{");
    for (uint32_t i = 0; i < type_member_count(type); i++) {
        if (i)
            scan_expect(s, ",");
        Value *member = scan_literal(s, type_member(type, i));
        arrput(members, member);
    }
    scan_expect(s, "}");
    Value *constant = constant_aggregate(type, members);
    arrfree(members);
    return constant;
}

Value *scan_module_value(Scanner *s) {
    Loc loc = scan_loc(s);
    if (scan_accept(s, "@")) {
        const char *name = scan_name(s);
        Global *global = hmget(s->globals, name);
        if (!global)
            fail(loc, "unknown global '@%s'", name);
        return global->address;
    }
    // The type follows the literal, but decides how to read it.
    char first = scan_peek(s);
    const char *start = s->cursor.at, *end = start;
    for (int depth = 0; *end && *end != '\n' &&
                        (depth > 0 || *end == '{' || (end == start + 3 && *end == '(') || is_name_character(*end) ||
                         *end == '-' || *end == '+');
         end++)
        depth += (*end == '{' || *end == '(') - (*end == '}' || *end == ')');
    if (end == start)
        scan_expected(s, "a value");
    bool is_hex = memchr(start, 'x', (size_t)(end - start)) && first != 'n';
    Type *type = first == 't' || first == 'f'                                       ? T_BOOL
                 : is_hex || strspn(start, "+-0123456789") == (size_t)(end - start) ? T_I32
                                                                                    : T_F32;
    s->cursor.at = end;
    if (*end == ':') {
        s->cursor.at++;
        type = scan_type(s);
    } else if (first == '{' || first == 'z') {
        scan_expected(s, "':' and the literal's type");
    }
    const char *after = s->cursor.at;
    s->cursor.at = start;
    Value *constant = scan_literal(s, type);
    if (s->cursor.at != end)
        scan_expected(s, "the end of the literal");
    s->cursor.at = after;
    return constant;
}

// ---- Symbols ----

static void check_unused(Scanner *s, const char *name) {
    if (hmget(s->functions, name) || hmget(s->globals, name))
        fail(scan_loc(s), "'@%s' is defined twice", name);
}

Function *scanner_define_function(Scanner *s, const char *name) {
    check_unused(s, name);
    Function *function = module_add_function(s->module, name, T_VOID);
    hmput(s->functions, name, function);
    return function;
}

Global *scanner_define_global(Scanner *s, const char *name, Type *pointer) {
    check_unused(s, name);
    if (pointer->kind != TYPE_POINTER)
        fail(scan_loc(s), "a global's type is that of its address, such as ptr<uniform, %s>", type_name(pointer));
    Global *global = module_add_global(s->module, name, pointer->space, pointer->element);
    hmput(s->globals, name, global);
    return global;
}

Function *scanner_function(Scanner *s, Loc loc, const char *name) {
    Function *function = hmget(s->functions, name);
    if (!function)
        fail(loc, "unknown function '@%s'", name);
    return function;
}
