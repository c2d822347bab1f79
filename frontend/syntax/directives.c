// Reads source files and obeys their preprocessor directives.
#include "frontend/syntax/parser.h"
#include "frontend/syntax/preprocessor.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

// ---- Files ----

SourceInput load_source(const FrontendOptions *options, SourceInput input, Loc wanted_at) {
    if (!input.text) {
        Text contents = NULL;
        if (!read_file(input.path, &contents))
            fail(wanted_at, "cannot read '%s': %s", input.path, strerror(errno));
        input.text = contents ? contents : "";
        input.size = LEN(contents);
        if (options->files_read)
            arrput(*options->files_read, intern(input.path));
    }
    const char *text = input.text;
    bool is_utf16 = input.size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0 ||
                                        (text[0] == 0) != (text[1] == 0));
    if (is_utf16)
        fail((Loc){1, 1, source_register(input.path, NULL, 0)}, "this file is encoded as UTF-16; save it as UTF-8");
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0) {
        input.text += 3;
        input.size -= 3;
    }
    return input;
}

static const char *existing_file(const char *directory, size_t length, const char *name) {
    const char *separator = length == 0 || directory[length - 1] == '/' ? "" : "/";
    const char *path = format("%.*s%s%s", (int)length, directory, separator, name);
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? path : NULL;
}

const char *find_source_file(const FrontendOptions *options, Loc from, const char *name) {
    char *portable = strcpy(allocate(strlen(name) + 1), name); // NOLINT: sized just here
    for (char *backslash = portable; (backslash = strchr(backslash, '\\'));)
        *backslash = '/';
    if (portable[0] == '/')
        return existing_file("", 0, portable);
    const char *neighbour = from.line ? source_path(from.file) : "", *slash = strrchr(neighbour, '/');
    const char *path = existing_file(neighbour, slash ? (size_t)(slash + 1 - neighbour) : 0, portable);
    for (uint32_t i = 0; !path && i < LEN(options->include_paths); i++)
        path = existing_file(options->include_paths[i], strlen(options->include_paths[i]), portable);
    return path;
}

static void open_file(Preprocessor *preprocessor, SourceInput input) {
    OpenFile file = {.file = source_register(input.path, input.text, input.size),
                     .outer_condition = LEN(preprocessor->conditions)};
    file.lexer = lexer_open(input.text, input.size, (Loc){1, 1, file.file});
    lexer_next(&file.lexer, &file.ahead);
    arrput(preprocessor->files, file);
}

static const char *canonical_path(const char *path) {
    char resolved[PATH_MAX];
    return intern(realpath(path, resolved) ? resolved : path);
}

// A directive's tokens after its name. `words[count]` is TOKEN_END.
typedef struct {
    Token name;
    Token *words;
    uint32_t count;
} Directive;

static bool is_word(const Token *token, const char *word) {
    return token->kind == TOKEN_NAME && equal(token->text, word);
}

// The name in "name" or <name>, or NULL.
static const char *included_name(const Token *words, uint32_t count) {
    if (count == 1 && words[0].kind == TOKEN_STRING)
        return intern_span(words[0].text + 1, words[0].length - 2);
    return count > 2 && words[0].kind == '<' && words[count - 1].kind == '>' ? spell_tokens(words + 1, count - 2)
                                                                             : NULL;
}

static void obey_include(Preprocessor *preprocessor, const Directive *directive) {
    Loc loc = directive->words[0].loc;
    const char *name = included_name(directive->words, directive->words[0].kind == TOKEN_STRING ? 1 : directive->count);
    if (!name) {
        Token *expanded = expand_tokens(preprocessor, directive->words, directive->count);
        name = included_name(expanded, LEN(expanded));
    }
    if (!name)
        fail(loc, "expected a file's name in quotes after '#include'");
    const char *path = find_source_file(preprocessor->options, (Loc){1, 1, arrlast(preprocessor->files).file}, name);
    if (!path) {
        report_error(loc, "cannot find the included file '%s'", name);
        report_note(NO_LOC, "add its directory with -I");
        stop_if_errors();
        return;
    }
    if (++preprocessor->include_count > MAX_INCLUDES)
        fail(loc, "more than the limit of %d includes", MAX_INCLUDES);
    const char *canonical = preprocessor->included_once ? canonical_path(path) : NULL;
    FOR_EACH (once, preprocessor->included_once) {
        if (once == canonical)
            return;
    }
    if (LEN(preprocessor->files) > MAX_INCLUDE_DEPTH)
        fail(loc, "includes are nested deeper than the limit of %d; does a header lack '#pragma once'?",
             MAX_INCLUDE_DEPTH);
    SourceInput input = load_source(preprocessor->options, (SourceInput){.path = path}, loc);
    count_expanded_tokens(preprocessor, input.size / 16); // comments take time too
    open_file(preprocessor, input);
}

// ---- Conditions ----

static int64_t evaluate_condition(const Expr *expr);

static int64_t evaluate_binary(const Expr *expr) {
    const char *op = expr->name;
    int64_t a = evaluate_condition(expr->arguments[0]);
    if (equal(op, "&&") || equal(op, "||"))
        return (a != 0) == (op[0] == '|') ? a != 0 : evaluate_condition(expr->arguments[1]) != 0;
    int64_t b = evaluate_condition(expr->arguments[1]);
    if ((op[0] == '/' || op[0] == '%') && b == 0) {
        report_error(expr->loc, "division by zero in a preprocessor condition");
        return 0;
    }
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    switch (op[0]) {
    // clang-format off
    case '+': return (int64_t)(x + y);
    case '-': return (int64_t)(x - y);
    case '*': return (int64_t)(x * y);
    case '/': return b == -1 ? (int64_t)-x : a / b;
    case '%': return b == -1 ? 0 : a % b;
    case '&': return a & b;
    case '|': return a | b;
    case '^': return a ^ b;
    case '=': return a == b;
    case '!': return a != b;
    case '<': return op[1] == '<' ? (int64_t)(x << (y & 63)) : op[1] ? a <= b : a < b;
    case '>': return op[1] == '>' ? a >> (y & 63) : op[1] ? a >= b : a > b;
    default: return b;
        // clang-format on
    }
}

static int64_t evaluate_condition(const Expr *expr) {
    if (expr->kind == EXPR_INT || expr->kind == EXPR_BOOL)
        return (int64_t)expr->integer;
    if (expr->kind == EXPR_BINARY)
        return evaluate_binary(expr);
    if (expr->kind == EXPR_CONDITIONAL)
        return evaluate_condition(expr->arguments[evaluate_condition(expr->arguments[0]) ? 1 : 2]);
    if (expr->kind == EXPR_UNARY && !expr->name[1] && strchr("+-!~", expr->name[0])) {
        uint64_t x = (uint64_t)evaluate_condition(expr->arguments[0]);
        return (int64_t)(expr->name[0] == '-' ? -x : expr->name[0] == '!' ? !x : expr->name[0] == '~' ? ~x : x);
    }
    report_error(expr->loc, "a preprocessor condition must be an integer expression");
    return 0;
}

static Token truth_token(bool truth, Loc loc) {
    return (Token){.kind = TOKEN_NUMBER, .text = truth ? "1" : "0", .length = 1, .loc = loc};
}

static const char *macro_operand(const Token *operand, const char *after) {
    if (operand->kind == TOKEN_NAME)
        return operand->text;
    report_error(operand->loc, "expected a macro's name after '%s'", after);
    return NULL;
}

static bool is_defined(Preprocessor *preprocessor, const Token *operand, const char *after) {
    const char *name = macro_operand(operand, after);
    return name && find_macro(preprocessor, name);
}

static bool condition_holds(Preprocessor *preprocessor, const Directive *directive) {
    const char *name = directive->name.text;
    if (strstr(name, "def"))
        return is_defined(preprocessor, directive->words, name) != (strstr(name, "ndef") != NULL);
    uint32_t errors = error_count();
    Token *resolved = NULL;
    for (const Token *at = directive->words; at->kind != TOKEN_END; at++) {
        if (!is_word(at, "defined")) {
            arrput(resolved, *at);
            continue;
        }
        bool parenthesised = at[1].kind == '(' && at[2].kind == TOKEN_NAME && at[3].kind == ')';
        Token truth = truth_token(is_defined(preprocessor, at + 1 + parenthesised, "defined"), at->loc);
        if (error_count() > errors)
            return false;
        arrput(resolved, truth);
        at += parenthesised ? 3 : 1;
    }
    Token *tokens = expand_tokens(preprocessor, resolved, LEN(resolved));
    for (uint32_t i = 0; i < LEN(tokens); i++)
        if (tokens[i].kind == TOKEN_NAME)
            tokens[i] = truth_token(tokens[i].keyword == KEYWORD_TRUE, tokens[i].loc);
    arrput(tokens, directive->words[directive->count]);
    Expr *condition = parse_whole_expr(tokens, "the end of the line");
    arrfree(resolved);
    arrfree(tokens);
    return error_count() == errors && evaluate_condition(condition) != 0;
}

static bool is_skipping(const Preprocessor *preprocessor) {
    return LEN(preprocessor->conditions) && !arrlast(preprocessor->conditions).is_active;
}

// Returns false if the directive is not of the `#if` family.
static bool obey_conditional(Preprocessor *preprocessor, const Directive *directive) {
    const char *name = directive->name.text;
    if (equal(name, "if") || equal(name, "ifdef") || equal(name, "ifndef")) {
        bool skipping = is_skipping(preprocessor), holds = !skipping && condition_holds(preprocessor, directive);
        arrput(preprocessor->conditions, ((Condition){directive->name.loc, holds, holds || skipping, false}));
        return true;
    }
    bool is_else = equal(name, "else"), is_end = equal(name, "endif");
    if (!is_else && !is_end && !equal(name, "elif") && !equal(name, "elifdef") && !equal(name, "elifndef"))
        return false;
    if (LEN(preprocessor->conditions) == arrlast(preprocessor->files).outer_condition) {
        report_error(directive->name.loc, "'#%s' has no '#if'", name);
    } else if (is_end) {
        (void)arrpop(preprocessor->conditions);
    } else {
        Condition *open = &arrlast(preprocessor->conditions);
        if (open->has_else)
            report_error(directive->name.loc, "'#%s' comes after '#else'", name);
        open->has_else = is_else;
        open->is_active = !open->was_taken && (is_else || condition_holds(preprocessor, directive));
        open->was_taken |= open->is_active;
    }
    return true;
}

// ---- Other directives ----

static void obey_line(Preprocessor *preprocessor, const Directive *directive) {
    OpenFile *file = &arrlast(preprocessor->files);
    Token *words = expand_tokens(preprocessor, directive->words, directive->count);
    Expr number = {0};
    uint16_t named = file->lexer.file;
    uint32_t shift = 0;
    if (!words || words[0].keyword == KEYWORD_DEFAULT) {
        named = file->file;
        shift = -file->line_shift;
    } else {
        if (words[0].kind == TOKEN_NUMBER)
            read_number_literal(words, &number);
        if (number.integer == 0 || number.integer > INT32_MAX / 2) {
            report_error(words[0].loc, "expected a line number after '#line'");
            return;
        }
        shift = (uint32_t)number.integer - (directive->words[directive->count].loc.line + 1);
        Text path = NULL;
        if (LEN(words) > 1 && words[1].kind == TOKEN_STRING)
            append_string_literal(&words[1], &path);
        // The text is not registered: its lines no longer have their own numbers.
        named = source_register(intern(path ? path : source_path(named)), NULL, 0);
    }
    file->line_shift += shift;
    file->lexer.line += shift;
    file->ahead.loc.line += shift;
    file->lexer.file = file->ahead.loc.file = named;
}

static void obey_language(Preprocessor *preprocessor, const Directive *directive) {
    const Token *word = directive->words + is_word(directive->words, "slang");
    const char *version = intern_span(word->text, word->length);
    bool is_legacy = equal(version, "legacy") || equal(version, "default") || equal(version, "2018");
    if (is_legacy || equal(version, "2025") || equal(version, "202a"))
        preprocessor->has_tuples = false;
    else if (equal(version, "latest") || equal(version, "next") || strncmp(version, "202", 3) == 0)
        preprocessor->has_tuples = true;
    else
        report_error(word->loc, "unknown language version '%s'; use 'legacy', '2025', '2026' or 'latest'", version);
}

static void obey(Preprocessor *preprocessor, const Directive *directive) {
    const char *name = directive->name.text;
    Loc loc = directive->name.loc;
    if (obey_conditional(preprocessor, directive) || is_skipping(preprocessor))
        return;
    if (equal(name, "define")) {
        if (macro_operand(directive->words, name))
            define_macro(preprocessor, directive->words);
    } else if (equal(name, "undef")) {
        if (macro_operand(directive->words, name))
            undefine_macro(preprocessor, directive->words->text);
    } else if (equal(name, "include")) {
        obey_include(preprocessor, directive);
    } else if (equal(name, "pragma")) {
        if (is_word(directive->words, "once"))
            arrput(preprocessor->included_once, canonical_path(source_path(arrlast(preprocessor->files).file)));
    } else if (equal(name, "error")) {
        report_error(loc, "#error %s", spell_tokens(directive->words, directive->count));
    } else if (equal(name, "warning")) {
        report_warning(loc, "#warning %s", spell_tokens(directive->words, directive->count));
    } else if (equal(name, "line")) {
        obey_line(preprocessor, directive);
    } else if (equal(name, "language") || equal(name, "lang")) {
        obey_language(preprocessor, directive);
    } else if (equal(name, "version") || equal(name, "extension")) {
        fail(loc, "'#%s' belongs to GLSL, which is not supported", name);
    } else {
        report_error(loc, "unknown preprocessor directive '#%s'", name);
    }
}

static inline Token take_token(Preprocessor *preprocessor) {
    OpenFile *file = &arrlast(preprocessor->files);
    Token token = file->ahead;
    lexer_next(&file->lexer, &file->ahead);
    preprocessor->reading = token.loc;
    if (file != preprocessor->files)
        count_expanded_tokens(preprocessor, 1);
    return token;
}

// Reads what follows a `#`.
static void read_directive(Preprocessor *preprocessor) {
    if (arrlast(preprocessor->files).ahead.starts_line)
        return;
    Directive directive = {.name = take_token(preprocessor)};
    directive.name.text = intern_span(directive.name.text, directive.name.length);
    while (!arrlast(preprocessor->files).ahead.starts_line) {
        Token word = take_token(preprocessor);
        arrput(directive.words, word);
    }
    directive.count = LEN(directive.words);
    arrput(directive.words, ((Token){.text = "", .loc = preprocessor->reading}));
    obey(preprocessor, &directive);
    arrfree(directive.words);
}

Token next_file_token(Preprocessor *preprocessor) {
    for (;;) {
        Token token = take_token(preprocessor);
        if (token.kind == '#' && token.starts_line) {
            read_directive(preprocessor);
        } else if (token.kind == TOKEN_END) {
            while (LEN(preprocessor->conditions) > arrlast(preprocessor->files).outer_condition)
                report_error(arrpop(preprocessor->conditions).loc, "this '#if' has no '#endif'");
            if (LEN(preprocessor->files) == 1)
                return token;
            (void)arrpop(preprocessor->files);
        } else if (!is_skipping(preprocessor)) {
            return token;
        }
    }
}

bool file_continues_with_parenthesis(Preprocessor *preprocessor) {
    return arrlast(preprocessor->files).ahead.kind == '(';
}

// As in slangc, `-DNAME` alone defines it as nothing.
static void define_from_option(Preprocessor *preprocessor, const char *option) {
    int length = (int)strcspn(option, "=");
    Token *line = lex_all(format("%.*s %s", length, option, option[length] ? option + length + 1 : ""), NO_LOC);
    if (line->kind != TOKEN_NAME)
        fail(NO_LOC, "'-D%s' does not start with a macro's name", option);
    define_macro(preprocessor, line);
}

Preprocessed preprocess(const FrontendOptions *options, SourceInput input) {
    Preprocessor preprocessor = {.options = options};
    define_builtin_macros(&preprocessor);
    FOR_EACH (option, options->defines) {
        define_from_option(&preprocessor, option);
    }
    open_file(&preprocessor, input);
    Token *tokens = NULL, token;
    arrsetcap(tokens, input.size / 3);
    do {
        token = next_expanded_token(&preprocessor);
        arrput(tokens, token);
    } while (token.kind != TOKEN_END);
    hmfree(preprocessor.macros);
    return (Preprocessed){tokens, preprocessor.has_tuples};
}
