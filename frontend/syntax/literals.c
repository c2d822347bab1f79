// The values and types of number, character and string literals.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT: for strtod_l
#endif
#include "frontend/syntax/lexer.h"

#include <fenv.h>
#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

static uint32_t digit_value(char c) {
    char lower = (char)(c | 0x20);
    return c >= '0' && c <= '9'           ? (uint32_t)(c - '0')
           : lower >= 'a' && lower <= 'f' ? (uint32_t)(lower - 'a' + 10)
                                          : 99;
}

static bool spelled_as(const char *at, const char *end, const char *spellings) {
    size_t length = (size_t)(end - at);
    while (*spellings) {
        size_t size = strcspn(spellings, " ");
        if (size == length && memcmp(at, spellings, length) == 0)
            return true;
        spellings += size + (spellings[size] == ' ');
    }
    return false;
}

static double read_double(const char *text, char **end, int rounding) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); // a host's locale may use a decimal comma
    int saved = fegetround();
    fesetround(rounding);
    double value = strtod_l(text, end, plain);
    fesetround(saved);
    freelocale(plain);
    return value;
}

// A double that lands exactly halfway between two floats or halves would be rounded twice. Its neighbour on the side
// of the true value rounds as that does.
static void avoid_double_rounding(const Token *token, Expr *literal) {
    uint64_t bits, halfway = 1ULL << (DBL_MANT_DIG - FLT_MANT_DIG - 1);
    memcpy(&bits, &literal->real, sizeof(bits));
    if (token->length <= DBL_DIG || isinf(literal->real) || bits & (halfway - 1) ||
        !(literal->has_suffix || bits & halfway))
        return;
    double below = read_double(token->text, NULL, FE_DOWNWARD);
    literal->real = below < literal->real ? below : read_double(token->text, NULL, FE_UPWARD);
}

static void read_float(const Token *token, Expr *literal) {
    const char *end = token->text + token->length;
    char *suffix;
    literal->real = read_double(token->text, &suffix, FE_TONEAREST);
    if (strncmp(suffix, "#INF", 4) == 0) {
        literal->real = INFINITY;
        suffix += 4;
    }
    literal->kind = EXPR_FLOAT;
    literal->scalar = TYPE_F32;
    literal->has_suffix = suffix < end;
    if (suffix >= end || spelled_as(suffix, end, "f F")) {
        avoid_double_rounding(token, literal);
    } else if (spelled_as(suffix, end, "h H hf HF fh FH")) {
        avoid_double_rounding(token, literal);
        literal->scalar = TYPE_F16;
    } else if (spelled_as(suffix, end, "l L lf LF fl FL")) {
        literal->scalar = TYPE_F64;
    } else if (strchr("eEpP", *suffix)) {
        report_error(token->loc, "the exponent of '%.*s' has no digits", (int)token->length, token->text);
    } else {
        report_error(token->loc, "invalid suffix '%.*s' on a floating-point literal", (int)(end - suffix), suffix);
        report_note(NO_LOC, "use 'f' for float, 'h' for half or 'l' for double");
    }
}

// The first of int, uint, int64_t and uint64_t that holds the value and that its spelling allows.
static TypeKind integer_type(uint64_t value, bool is_decimal, bool is_unsigned, bool is_wide) {
    if (!is_wide && !is_unsigned && value <= INT32_MAX)
        return TYPE_I32;
    if (!is_wide && (is_unsigned || !is_decimal) && value <= UINT32_MAX)
        return TYPE_U32;
    return !is_unsigned && value <= INT64_MAX ? TYPE_I64 : TYPE_U64;
}

static void read_integer(const Token *token, const char *digits, uint32_t base, Expr *literal) {
    const char *at = digits, *end = token->text + token->length;
    bool overflows = false;
    for (; at < end && (digit_value(*at) < base || *at == '_'); at++) {
        if (*at == '_')
            continue;
        overflows |= __builtin_mul_overflow(literal->integer, base, &literal->integer);
        overflows |= __builtin_add_overflow(literal->integer, digit_value(*at), &literal->integer);
    }
    literal->kind = EXPR_INT;
    literal->has_suffix = at < end;
    bool leading_u = at < end && (*at | 0x20) == 'u', trailing_u = !leading_u && (end[-1] | 0x20) == 'u';
    const char *width = at + leading_u, *width_end = end - trailing_u;
    bool is_wide = width < width_end && !spelled_as(width, width_end, "l L");
    literal->scalar = integer_type(literal->integer, base == 10, leading_u || trailing_u, is_wide);

    if (at == digits || (at < end && digit_value(*at) < 10)) {
        report_error(token->loc, "'%.*s' is not a number in base %u", (int)token->length, token->text, base);
    } else if (width < width_end && !spelled_as(width, width_end, "l L ll LL z Z")) {
        report_error(token->loc, "invalid suffix '%.*s' on an integer literal", (int)(end - at), at);
        report_note(NO_LOC, "use 'u' for uint, 'll' for int64_t or 'ull' for uint64_t");
    } else if (overflows) {
        report_error(token->loc, "this integer does not fit in 64 bits");
    }
}

void read_number_literal(const Token *token, Expr *literal) {
    const char *text = token->text, *end = text + token->length;
    int prefix = token->length > 1 && text[0] == '0' ? text[1] | 0x20 : 0;
    uint32_t base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : 10;
    const char *digits = base == 10 ? text : text + 2, *rest = digits;
    while (rest < end && digit_value(*rest) < MAX(base, 10))
        rest++;
    if (rest < end && base != 2 && strchr(base == 16 ? ".pP" : ".eE#fFhH", *rest))
        read_float(token, literal);
    else
        read_integer(token, digits, base == 10 && text[0] == '0' && rest > text + 1 ? 8 : base, literal);
}

static uint32_t read_digits(const char **at, uint32_t base, uint32_t most) {
    bool braced = **at == '{';
    *at += braced;
    uint32_t value = 0;
    for (uint32_t count = 0; (braced || count < most) && digit_value(**at) < base; count++)
        value = value * base + digit_value(*(*at)++);
    *at += braced && **at == '}';
    return value;
}

// `*at` is just past the backslash.
static uint32_t read_escape(const char **at) {
    static const char letters[] = "abfnrtv", meanings[] = "\a\b\f\n\r\t\v";
    if (digit_value(**at) < 8)
        return read_digits(at, 8, 3);
    char letter = *(*at)++;
    if (letter == 'x' || letter == 'u' || letter == 'U')
        return read_digits(at, 16, letter == 'u' ? 4 : 8);
    const char *known = strchr(letters, letter);
    return (uint8_t)(known ? meanings[known - letters] : letter);
}

// `at` is just past the backslash.
static bool is_valid_escape(const char *at) {
    if (*at != 'x' && *at != 'u' && *at != 'U')
        return *at && strchr("abfnrtv01234567'\"?\\\r\n", *at);
    bool braced = at[1] == '{';
    size_t digits = strspn(at + 1 + braced, "0123456789abcdefABCDEF");
    return braced ? digits && at[2 + digits] == '}' : digits >= (*at == 'x' ? 1 : *at == 'u' ? 4 : 8);
}

void check_escapes(const Token *token) {
    for (const char *at = token->text; token->text[0] != 'R' && at < token->text + token->length; at++) {
        if (*at != '\\' || is_valid_escape(++at))
            continue;
        report_error(token->loc, "'\\%c' does not start a valid escape here", *at > ' ' && *at <= '~' ? *at : '?');
        report_note(NO_LOC, "write a backslash as '\\\\'");
        return;
    }
}

static void append_code_point(Text *contents, uint32_t code) {
    uint32_t trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    uint8_t bytes[4];
    for (uint32_t i = trailing; i > 0; i--, code >>= 6)
        bytes[i] = (uint8_t)(0x80 | (code & 0x3f));
    bytes[0] = (uint8_t)(trailing ? (0xff80U >> trailing) | code : code);
    text_append_span(contents, bytes, trailing + 1);
}

void append_string_literal(const Token *token, Text *contents) {
    const char *at = token->text + 1, *end = token->text + token->length - 1;
    if (token->text[0] == 'R') {
        size_t delimiter = strcspn(at + 1, "(");
        for (at += delimiter + 2, end -= delimiter + 1; at < end; at++)
            if (at[0] != '\r' || at[1] != '\n')
                text_append_span(contents, at, 1);
        return;
    }
    while (at < end) {
        if (*at++ != '\\') {
            text_append_span(contents, at - 1, 1);
        } else if (*at == '\r' || *at == '\n') {
            at += at[0] == '\r' && at[1] == '\n' ? 2 : 1;
        } else {
            bool is_unicode = (*at | 0x20) == 'u';
            uint32_t code = read_escape(&at);
            if (is_unicode || code > UINT8_MAX)
                append_code_point(contents, code);
            else
                text_append_span(contents, &(uint8_t){(uint8_t)code}, 1);
        }
    }
}

void read_character_literal(const Token *token, Expr *literal) {
    check_escapes(token);
    const char *at = token->text + 1;
    uint32_t code = (uint8_t)*at++;
    if (code == '\\') {
        code = read_escape(&at);
    } else if (code >= 0xc0) {
        code &= code >= 0xf0 ? 0x07 : code >= 0xe0 ? 0x0f : 0x1f;
        while ((*at & 0xc0) == 0x80)
            code = code << 6 | (*at++ & 0x3f);
    }
    literal->kind = EXPR_INT;
    literal->scalar = TYPE_U32;
    literal->integer = code;
    if (at != token->text + token->length - 1) {
        report_error(token->loc, "a character literal holds exactly one character");
        report_note(NO_LOC, "use double quotes for a string");
    }
}
