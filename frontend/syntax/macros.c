// Defines and expands macros, as C does.
#include "frontend/syntax/preprocessor.h"

struct Macro {
    enum { MACRO_OBJECT, MACRO_FUNCTION, MACRO_LINE, MACRO_FILE } kind;
    const char *name;
    Loc loc;
    const char **parameters;
    bool is_variadic, is_expanding;
    Token *body;
};

typedef struct {
    Token *written, *expanded;
    bool is_expanded;
} Argument;

// ---- Defining ----

Macro *find_macro(Preprocessor *preprocessor, const char *name) {
    return preprocessor->starts_macro[(uint8_t)name[0]] ? hmget(preprocessor->macros, name) : NULL;
}

static void add_macro(Preprocessor *preprocessor, Macro definition) {
    Macro *macro = NEW(Macro);
    *macro = definition;
    preprocessor->starts_macro[(uint8_t)macro->name[0]] = true;
    hmput(preprocessor->macros, macro->name, macro);
}

void undefine_macro(Preprocessor *preprocessor, const char *name) { hmput(preprocessor->macros, name, NULL); }

void push_macro(Preprocessor *preprocessor, const char *name) {
    arrput(preprocessor->pushed_macros, ((PushedMacro){name, find_macro(preprocessor, name)}));
}

void pop_macro(Preprocessor *preprocessor, const char *name) {
    for (uint32_t i = LEN(preprocessor->pushed_macros); i--;) {
        if (preprocessor->pushed_macros[i].name != name)
            continue;
        hmput(preprocessor->macros, name, preprocessor->pushed_macros[i].macro);
        arrdel(preprocessor->pushed_macros, i);
        return;
    }
}

void define_builtin_macros(Preprocessor *preprocessor) {
    add_macro(preprocessor, (Macro){.kind = MACRO_LINE, .name = intern("__LINE__")});
    add_macro(preprocessor, (Macro){.kind = MACRO_FILE, .name = intern("__FILE__")});
    define_macro(preprocessor, lex_all("__SLANG__ 1", NO_LOC));
    define_macro(preprocessor, lex_all("__SLANG_COMPILER__ 1", NO_LOC));
    define_macro(preprocessor, lex_all("__HLSL__ 0", NO_LOC));
}

// -1 if the token names no parameter.
static int parameter_index(const Macro *macro, const Token *token) {
    for (uint32_t i = 0; token->kind == TOKEN_NAME && i < LEN(macro->parameters); i++)
        if (macro->parameters[i] == token->text)
            return (int)i;
    return -1;
}

// Returns the token after the `)`, or NULL.
static const Token *read_parameters(Macro *macro, const Token *at) {
    while (at->kind == TOKEN_NAME || at->kind == TOKEN_ELLIPSIS) {
        if (LEN(macro->parameters) == MAX_MACRO_PARAMETERS)
            fail(macro->loc, "this macro has more than the limit of %d parameters", MAX_MACRO_PARAMETERS);
        if (parameter_index(macro, at) >= 0)
            report_error(at->loc, "the macro '%s' already has a parameter '%s'", macro->name, at->text);
        arrput(macro->parameters, at->kind == TOKEN_NAME ? at->text : intern("__VA_ARGS__"));
        at += at->kind == TOKEN_NAME;
        macro->is_variadic = at->kind == TOKEN_ELLIPSIS;
        at += macro->is_variadic;
        if (macro->is_variadic || at->kind != ',')
            break;
        at++;
    }
    if (at->kind == ')')
        return at + 1;
    report_error(at->loc, "expected a parameter's name or ')' in the definition of '%s'", macro->name);
    return NULL;
}

const char *spell_tokens(const Token *tokens, uint32_t count) {
    Text text = NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (i > 0 && tokens[i].after_space)
            text_append(&text, " ");
        text_append_span(&text, tokens[i].text, tokens[i].length);
    }
    const char *spelling = intern(text ? text : "");
    arrfree(text);
    return spelling;
}

void define_macro(Preprocessor *preprocessor, const Token *line) {
    Macro macro = {.name = line->text, .loc = line->loc};
    const Token *at = line + 1;
    if (at->kind == '(' && !at->after_space) {
        macro.kind = MACRO_FUNCTION;
        at = read_parameters(&macro, at + 1);
        if (!at)
            return;
    }
    for (; at->kind != TOKEN_END; at++) {
        if (at->kind == '#' && macro.kind == MACRO_FUNCTION && parameter_index(&macro, at + 1) < 0)
            report_error(at->loc, "expected a parameter of the macro '%s' after '#'", macro.name);
        arrput(macro.body, *at);
    }
    if (macro.body && (macro.body[0].kind == TOKEN_PASTE || arrlast(macro.body).kind == TOKEN_PASTE)) {
        report_error(macro.loc, "'##' needs a token on each side");
        return;
    }
    Macro *old = find_macro(preprocessor, macro.name);
    if (old && macro.loc.line && spell_tokens(old->body, LEN(old->body)) != spell_tokens(macro.body, LEN(macro.body))) {
        report_warning(macro.loc, "the macro '%s' is redefined", macro.name);
        report_note(NO_LOC, "put '#undef %s' before this line", macro.name);
    }
    add_macro(preprocessor, macro);
}

// ---- Expanding ----

void count_expanded_tokens(Preprocessor *preprocessor, uint64_t count) {
    preprocessor->expanded_tokens += count;
    if (preprocessor->expanded_tokens > MAX_EXPANDED_TOKENS)
        fail(preprocessor->reading, "macros and includes expand to more than the limit of %d tokens",
             MAX_EXPANDED_TOKENS);
}

// The innermost expansion that has a token left or is sealed; NULL if the file comes next.
static Expansion *current_expansion(Preprocessor *preprocessor) {
    while (LEN(preprocessor->expansions)) {
        Expansion *top = &arrlast(preprocessor->expansions);
        if (top->next < LEN(top->tokens) || top->is_sealed)
            return top;
        top->macro->is_expanding = false;
        arrfree(top->tokens);
        (void)arrpop(preprocessor->expansions);
    }
    return NULL;
}

static Token next_unexpanded_token(Preprocessor *preprocessor) {
    Expansion *top = current_expansion(preprocessor);
    if (!top)
        return next_file_token(preprocessor);
    return top->next < LEN(top->tokens) ? top->tokens[top->next++] : (Token){.text = ""};
}

static bool parenthesis_follows(Preprocessor *preprocessor) {
    Expansion *top = current_expansion(preprocessor);
    if (!top)
        return file_continues_with_parenthesis(preprocessor);
    return top->next < LEN(top->tokens) && top->tokens[top->next].kind == '(';
}

// Copies `NAME` or `(NAME` without expanding it, now or later.
static void copy_operand(Preprocessor *preprocessor, Token **result) {
    if (parenthesis_follows(preprocessor))
        arrput(*result, next_unexpanded_token(preprocessor));
    Token name = next_unexpanded_token(preprocessor);
    name.never_expands = true;
    if (name.kind != TOKEN_END)
        arrput(*result, name);
}

Token *expand_tokens(Preprocessor *preprocessor, const Token *tokens, uint32_t count) {
    if (++preprocessor->argument_depth > MAX_MACRO_NESTING)
        fail(preprocessor->reading, "macro calls are nested deeper than the limit of %d", MAX_MACRO_NESTING);
    Expansion sealed = {.is_sealed = true};
    for (uint32_t i = 0; i < count; i++)
        arrput(sealed.tokens, tokens[i]);
    arrput(preprocessor->expansions, sealed);
    Token *result = NULL;
    for (Token token; (token = next_expanded_token(preprocessor)).kind != TOKEN_END;) {
        arrput(result, token);
        if (preprocessor->in_condition && is_word(&token, "defined"))
            copy_operand(preprocessor, &result);
    }
    (void)arrpop(preprocessor->expansions);
    arrfree(sealed.tokens);
    preprocessor->argument_depth--;
    return result;
}

// Reads from the `(` to its `)`. Gives one argument for each parameter, or reports an error.
static bool read_arguments(Preprocessor *preprocessor, Macro *macro, Argument **arguments) {
    Loc opening = next_unexpanded_token(preprocessor).loc;
    uint32_t wanted = LEN(macro->parameters), depth = 0;
    arrput(*arguments, (Argument){0});
    for (Token token; (token = next_unexpanded_token(preprocessor)).kind != ')' || depth > 0;) {
        if (token.kind == TOKEN_END) {
            report_error(opening, "the call of the macro '%s' has no closing ')'", macro->name);
            return false;
        }
        count_expanded_tokens(preprocessor, 1);
        depth += (uint32_t)((token.kind == '(') - (token.kind == ')'));
        if (token.kind == ',' && depth == 0 && !(macro->is_variadic && LEN(*arguments) == wanted))
            arrput(*arguments, (Argument){0});
        else
            arrput(arrlast(*arguments).written, token);
    }
    if (macro->is_variadic && LEN(*arguments) + 1 == wanted)
        arrput(*arguments, (Argument){0});
    uint32_t given = wanted == 0 && LEN(*arguments) == 1 && !(*arguments)->written ? 0 : LEN(*arguments);
    if (given == wanted)
        return true;
    wanted -= macro->is_variadic;
    report_error(opening, "the macro '%s' takes %s%u argument%s, not %u", macro->name,
                 macro->is_variadic ? "at least " : "", wanted, wanted == 1 ? "" : "s", given);
    if (macro->loc.line)
        report_note(macro->loc, "it is defined here");
    return false;
}

static Argument *argument_named(const Macro *macro, Argument *arguments, const Token *token) {
    int index = parameter_index(macro, token);
    return index < 0 ? NULL : &arguments[index];
}

// The one token that `text` spells, in the place of `original`.
static Token respell(Preprocessor *preprocessor, const char *text, const Token *original) {
    size_t length = strlen(text);
    count_expanded_tokens(preprocessor, length);
    Lexer lexer = lexer_open(text, length, NO_LOC);
    Token token;
    lexer_next(&lexer, &token);
    if (token.length != length) {
        report_error(original->loc, "'##' makes '%s', which is not one token", text);
        return *original;
    }
    token.loc = original->loc;
    token.after_space = original->after_space;
    token.starts_line = false;
    return token;
}

static Token string_token(Preprocessor *preprocessor, const char *contents, const Token *original) {
    Text quoted = NULL;
    text_append(&quoted, "\"");
    for (const char *at = contents; *at; at++) {
        if (*at == '"' || *at == '\\' || *at == '\n')
            text_append(&quoted, "\\");
        text_append_span(&quoted, *at == '\n' ? "n" : at, 1);
    }
    text_append(&quoted, "\"");
    return respell(preprocessor, quoted, original);
}

static void append_or_paste(Preprocessor *preprocessor, Token **result, Token token, bool pastes) {
    count_expanded_tokens(preprocessor, 1);
    if (!pastes) {
        arrput(*result, token);
        return;
    }
    Token *left = &arrlast(*result);
    *left =
        respell(preprocessor, format("%.*s%.*s", (int)left->length, left->text, (int)token.length, token.text), left);
}

static Token *expanded_argument(Preprocessor *preprocessor, Argument *argument) {
    if (!argument->is_expanded)
        argument->expanded = expand_tokens(preprocessor, argument->written, LEN(argument->written));
    argument->is_expanded = true;
    return argument->expanded;
}

// The macro's body with the arguments in place. An operand of `#` or `##` is taken as written; any other is expanded.
static Token *substitute(Preprocessor *preprocessor, Macro *macro, Argument *arguments, const Token *name) {
    Token *result = NULL;
    bool has_left_operand = false; // an empty argument gives `##` nothing to paste to
    uint32_t count = LEN(macro->body);
    count_expanded_tokens(preprocessor, count);
    for (uint32_t i = 0; i < count; i++) {
        Token token = macro->body[i];
        if (token.kind == TOKEN_PASTE)
            continue;
        if (!token.loc.line)
            token.loc = name->loc;
        if (i == 0)
            token.after_space = name->after_space;
        bool after_paste = i > 0 && macro->body[i - 1].kind == TOKEN_PASTE;
        bool pastes = after_paste && has_left_operand;
        Argument *argument = argument_named(macro, arguments, &token);
        Argument *quoted =
            token.kind == '#' && i + 1 < count ? argument_named(macro, arguments, &macro->body[i + 1]) : NULL;
        if (quoted) {
            token = string_token(preprocessor, spell_tokens(quoted->written, LEN(quoted->written)), &token);
            i++;
        }
        if (!argument) {
            append_or_paste(preprocessor, &result, token, pastes);
            has_left_operand = true;
            continue;
        }
        bool before_paste = i + 1 < count && macro->body[i + 1].kind == TOKEN_PASTE;
        Token *pieces = after_paste || before_paste ? argument->written : expanded_argument(preprocessor, argument);
        if (pastes && result && arrlast(result).kind == ',') { // `, ## __VA_ARGS__` drops a comma that nothing follows
            pastes = false;
            if (!pieces)
                (void)arrpop(result);
        }
        FOR_EACH (piece, pieces) {
            if (piece_index == 0)
                piece.after_space = token.after_space;
            append_or_paste(preprocessor, &result, piece, pastes && piece_index == 0);
        }
        has_left_operand = pastes || pieces;
    }
    return result;
}

static void begin_expansion(Preprocessor *preprocessor, Macro *macro, const Token *name) {
    Argument *arguments = NULL;
    if (macro->kind == MACRO_OBJECT || read_arguments(preprocessor, macro, &arguments)) {
        Expansion expansion = {.tokens = substitute(preprocessor, macro, arguments, name), .macro = macro};
        macro->is_expanding = true;
        arrput(preprocessor->expansions, expansion);
    }
    FOR_EACH (argument, arguments) {
        arrfree(argument.written);
        arrfree(argument.expanded);
    }
    arrfree(arguments);
}

Token next_expanded_token(Preprocessor *preprocessor) {
    for (;;) {
        Token token = next_unexpanded_token(preprocessor);
        Macro *macro = token.kind == TOKEN_NAME && !token.never_expands ? find_macro(preprocessor, token.text) : NULL;
        if (!macro)
            return token;
        if (macro->kind == MACRO_LINE)
            return respell(preprocessor, format("%u", preprocessor->reading.line), &token);
        if (macro->kind == MACRO_FILE)
            return string_token(preprocessor, source_path(preprocessor->reading.file), &token);
        token.never_expands = macro->is_expanding;
        if (token.never_expands || (macro->kind == MACRO_FUNCTION && !parenthesis_follows(preprocessor)))
            return token;
        begin_expansion(preprocessor, macro, &token);
    }
}
