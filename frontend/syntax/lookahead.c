// Settles the grammar's ambiguities without a symbol table: by the shape of the tokens ahead, and by what the
// declarations seen so far say about a name.
#include "frontend/syntax/parser.h"

// ---- Names ----

void note_name(Parser *parser, const char *name, NameKind kind) {
    if (!name)
        return;
    KnownName hidden = {name, hmget(parser->names, name)};
    if (hidden.value == kind)
        return;
    arrput(parser->hidden_names, hidden);
    hmput(parser->names, name, kind);
}

void close_name_scope(Parser *parser, uint32_t scope) {
    while (LEN(parser->hidden_names) > scope) {
        KnownName hidden = arrpop(parser->hidden_names);
        hmputs(parser->names, hidden);
    }
}

// A type may be used before its declaration.
void note_type_names(Parser *parser) {
    for (const Token *at = parser->first; at < parser->end; at++) {
        Keyword word = (Keyword)at->keyword;
        bool declares = word == KEYWORD_STRUCT || word == KEYWORD_ENUM || word == KEYWORD_CLASS ||
                        word == KEYWORD_INTERFACE || word == KEYWORD_TYPEALIAS || word == KEYWORD_ASSOCIATED_TYPE;
        if (declares && at[1].kind == TOKEN_NAME && at[1].keyword != KEYWORD_CLASS)
            note_name(parser, at[1].text, NAME_TYPE);
    }
}

// `float`, `uint3`, `half4x4`, `int64_t2` and the like.
static bool names_builtin_type(const char *name) {
    static const char scalars[][8] = {"bool", "double", "float", "half", "intptr", "int", "size", "uintptr", "uint"};
    for (size_t i = 0; i < COUNT_OF(scalars); i++) {
        if (name[0] != scalars[i][0] || strncmp(name, scalars[i], strlen(scalars[i])) != 0)
            continue;
        const char *rest = name + strlen(scalars[i]);
        rest += strspn(rest, "0123456789");
        if (strncmp(rest, "_t", 2) == 0)
            rest += 2;
        else if (name[0] == 's')
            return false;
        return rest[strspn(rest, "1234x")] == 0;
    }
    return equal(name, "This") || equal(name, "vector") || equal(name, "matrix");
}

static NameKind kind_of_spelling(Parser *parser, const char *name) {
    NameKind kind = hmget(parser->names, name);
    return kind == NAME_UNKNOWN && names_builtin_type(name) ? NAME_TYPE : kind;
}

NameKind kind_of_name(Parser *parser, const Token *token) {
    return token->kind == TOKEN_NAME ? kind_of_spelling(parser, token->text) : NAME_UNKNOWN;
}

bool starts_expr(const Token *token) {
    switch (token->kind) {
    case TOKEN_NAME: return token->keyword != KEYWORD_IS && token->keyword != KEYWORD_AS;
    case TOKEN_NUMBER:
    case TOKEN_STRING:
    case TOKEN_CHARACTER:
    case TOKEN_SCOPE:
    case TOKEN_INCREMENT:
    case TOKEN_DECREMENT: return true;
    default: return token->kind > ' ' && strchr("(+-*&!~", token->kind);
    }
}

bool is_modifier_word(Parser *parser, const Token *token) {
    KeywordRole role = role_of(token);
    if (role != ROLE_MODIFIER && role != ROLE_ANNOTATION && role != ROLE_PREFIX)
        return false;
    if (token->text[0] == '_')
        return true;
    const Token *next = token + 1;
    NameKind kind = kind_of_name(parser, token);
    if (role == ROLE_ANNOTATION)
        return next->kind == '(' && kind == NAME_UNKNOWN;
    if (next->kind == TOKEN_NAME)
        return kind != NAME_TYPE && starts_expr(next);
    bool may_be_name = !keyword_table[token->keyword].modifiers || kind != NAME_UNKNOWN;
    return (next->kind == '[' || next->kind == TOKEN_SCOPE) && !may_be_name;
}

bool is_declaring_word(Parser *parser, const Token *token) {
    if (token->keyword == KEYWORD_STRUCT || token->keyword == KEYWORD_ENUM)
        return true;
    if (role_of(token) != ROLE_DECLARES && token->keyword != KEYWORD_CLASS)
        return false;
    const Token *next = token + 1;
    NameKind kind = kind_of_name(parser, token);
    if (next->kind == TOKEN_NAME || next->kind == TOKEN_STRING)
        return kind != NAME_TYPE;
    bool is_extension = token->keyword == KEYWORD_EXTENSION || token->keyword == KEYWORD_OLD_EXTENSION ||
                        token->keyword == KEYWORD_FUNC_EXTENSION;
    return kind == NAME_UNKNOWN &&
           (next->kind == TOKEN_SCOPE || next->kind == '{' || (is_extension && next->kind == '<'));
}

// ---- Scans. Each returns the token after what it skipped, or NULL if that is not there. ----

static const Token *skip_brackets(const Token *at) {
    for (uint32_t depth = 0; at->kind != TOKEN_END && at->kind != ';' && depth <= MAX_SYNTAX_NESTING; at++) {
        if (at->kind == '(' || at->kind == '[')
            depth++;
        else if ((at->kind == ')' || at->kind == ']') && --depth == 0)
            return at + 1;
    }
    return NULL;
}

// Whether generic arguments may follow this token. A member may share its name with a variable.
static bool may_be_generic(Parser *parser, const Token *name) {
    return name->kind == TOKEN_NAME &&
           (kind_of_name(parser, name) != NAME_VALUE || name[-1].kind == '.' || name[-1].kind == TOKEN_SCOPE);
}

// With `allows_logic`, the arguments may hold operators that otherwise show the `<` to be a comparison.
static const Token *skip_generic_arguments(Parser *parser, const Token *at, bool allows_logic) {
    for (int depth = 0; at && depth <= MAX_SYNTAX_NESTING;) {
        switch (at->kind) {
        case '<': depth += depth == 0 || may_be_generic(parser, at - 1); break;
        case '>':
        case TOKEN_SHIFT_RIGHT:
            depth -= (int)at->length;
            if (depth <= 0)
                return depth == 0 ? at + 1 : NULL;
            break;
        case '(':
        case '[': at = skip_brackets(at); continue;
        case TOKEN_AND:
        case TOKEN_OR:
        case '?':
        case ':':
            if (!allows_logic)
                return NULL;
            break;
        case TOKEN_END:
        case TOKEN_COMPOUND_ASSIGN:
        case '=':
        case ';':
        case ')':
        case ']':
        case '{':
        case '}': return NULL;
        default: break;
        }
        at++;
    }
    return NULL;
}

// What a run of tokens that could be a type shows about itself.
typedef struct {
    const Token *end; // NULL if it could not be one
    const Token *first_name, *last_name;
    bool has_arguments;
} TypeShape;

static TypeShape scan_type(Parser *parser, const Token *at, bool allows_logic) {
    at += at->kind == TOKEN_SCOPE;
    TypeShape shape = {.first_name = at};
    for (;; at++) {
        if (!is_plain_name(at))
            return shape;
        shape.last_name = at++;
        shape.has_arguments = at->kind == '<';
        if (shape.has_arguments && !(at = skip_generic_arguments(parser, at, allows_logic)))
            return shape;
        if (at->kind != '.' && at->kind != TOKEN_SCOPE)
            break;
    }
    while (at && (at->kind == '[' || at->kind == '*'))
        at = at->kind == '*' ? at + 1 : skip_brackets(at);
    shape.end = at;
    return shape;
}

// ---- Decisions ----

// `a < b > c` compares, as an operand follows; `a < b > (c)` and `a < b > ;` do not.
bool at_generic_arguments(Parser *parser, const Expr *base) {
    if (!at_token(parser, '<') || (base->kind != EXPR_NAME && base->kind != EXPR_MEMBER))
        return false;
    NameKind kind = base->kind == EXPR_NAME ? kind_of_spelling(parser, base->name) : NAME_UNKNOWN;
    if (kind == NAME_VALUE)
        return false;
    if (parser->in_angle_brackets)
        return true;
    const Token *after = skip_generic_arguments(parser, parser->at, kind != NAME_UNKNOWN);
    if (!after)
        return false;
    return kind == NAME_TYPE || after->kind == '(' || after->kind == TOKEN_SCOPE || !starts_expr(after) ||
           (after->kind == '*' && !starts_expr(after + 1));
}

// `(T) x` can only be a cast. Before `(`, `-` or `*` it could be a call or arithmetic, and what T names decides.
bool at_cast(Parser *parser) {
    const Token *start = parser->at + 1;
    while (is_modifier_word(parser, start) && start->keyword != KEYWORD_NO_DIFF)
        start++;
    TypeShape type = scan_type(parser, start, false);
    if (!type.end || type.end->kind != ')')
        return false;
    const Token *next = type.end + 1;
    if (!starts_expr(next) && next->kind != '{')
        return false;
    bool only_an_operand = next->kind <= TOKEN_CHARACTER || next->kind == '!' || next->kind == '~' || next->kind == '{';
    if (only_an_operand || type.end[-1].kind == '*')
        return true;
    NameKind last = kind_of_name(parser, type.last_name);
    if (next->kind == '(')
        return last != NAME_FUNCTION && (last != NAME_VALUE || type.last_name != type.first_name);
    if (kind_of_name(parser, type.first_name) == NAME_VALUE)
        return false;
    return last == NAME_TYPE || type.has_arguments || equal(type.last_name->text, "Differential");
}

// The first parameter is checked before the `=>` is sought, so that nested brackets are not scanned once for each
// level.
bool at_lambda(Parser *parser) {
    const Token *first = parser->at + 1;
    if (first->kind != ')' && !is_modifier_word(parser, first) && token_after(first)->kind != ':') {
        const Token *name = scan_type(parser, first, true).end;
        if (!name || name->kind != TOKEN_NAME)
            return false;
    }
    const Token *after = skip_brackets(parser->at);
    return after && after->kind == TOKEN_FAT_ARROW;
}

// A type and then a name. The traps are `a * b;` and `a & b c`, where `a` may be a variable.
bool at_local_declaration(Parser *parser) {
    const Token *start = parser->at;
    if (start->keyword == KEYWORD_NO_DIFF) // also starts an expression
        start++;
    if (is_modifier_word(parser, start) || is_declaring_word(parser, start))
        return true;
    if (start->keyword == KEYWORD_TRY || start->keyword == KEYWORD_EXPAND || start->keyword == KEYWORD_EACH)
        return false;
    TypeShape type = scan_type(parser, start, true);
    while (type.end && type.end->kind == '&' && kind_of_name(parser, type.first_name) != NAME_VALUE)
        type = scan_type(parser, type.end + 1, true);
    if (!type.end || !is_plain_name(type.end))
        return false;
    const Token *after = type.end + 1;
    bool ends_declarator = after->kind == ';' || after->kind == '=' || after->kind == ',' || after->kind == '[';
    if (type.end[-1].kind == '*')
        return ends_declarator && kind_of_name(parser, type.first_name) != NAME_VALUE;
    if (type.end->starts_line && !ends_declarator) // more likely a missing `;`
        return kind_of_name(parser, type.first_name) != NAME_VALUE;
    return ends_declarator || starts_expr(type.end);
}
