// Takes tokens from the open files, and obeys the directives among them.
#include "frontend/syntax/preprocessor.h"

#include <limits.h>
#include <stdlib.h>

// ---- Includes ----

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
    if (preprocessor->included_once && hmgeti(preprocessor->included_once, canonical_path(path)) >= 0)
        return;
    if (LEN(preprocessor->files) > MAX_INCLUDE_DEPTH)
        fail(loc, "includes are nested deeper than the limit of %d; does a header lack '#pragma once'?",
             MAX_INCLUDE_DEPTH);
    SourceInput input = load_source(preprocessor->options, (SourceInput){.path = path}, loc);
    count_expanded_tokens(preprocessor, input.size / 16); // comments take time too
    open_file(preprocessor, input);
}

// ---- Other directives ----

const char *macro_operand(const Token *operand, const char *after) {
    if (operand->kind == TOKEN_NAME)
        return operand->text;
    report_error(operand->loc, "expected a macro's name after '%s'", after);
    return NULL;
}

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

static void choose_version(Preprocessor *preprocessor, const char *version, Loc loc) {
    bool is_legacy = equal(version, "legacy") || equal(version, "default") || equal(version, "2018");
    if (is_legacy || equal(version, "2025") || equal(version, "202a"))
        preprocessor->has_tuples = false;
    else if (equal(version, "latest") || equal(version, "next") || strncmp(version, "202", 3) == 0)
        preprocessor->has_tuples = true;
    else
        report_error(loc, "unknown language version '%s'; use 'legacy', '2025', '2026' or 'latest'", version);
}

static void obey_language(Preprocessor *preprocessor, const Directive *directive) {
    const Token *word = directive->words + is_word(directive->words, "slang");
    choose_version(preprocessor, intern_span(word->text, word->length), word->loc);
}

static void obey_pack_matrix(Preprocessor *preprocessor, const Directive *directive) {
    const Token *order = directive->count == 4 ? &directive->words[2] : directive->words;
    if (!is_word(order, "row_major") && !is_word(order, "column_major"))
        return report_error(order->loc, "write 'pack_matrix(row_major)' or 'pack_matrix(column_major)'");
    uint32_t modifier = is_word(order, "row_major") ? MOD_PRAGMA_ROW_MAJOR : MOD_PRAGMA_COLUMN_MAJOR;
    arrput(preprocessor->matrix_pragmas, ((MatrixPragma){LEN(preprocessor->output), modifier}));
}

static void obey_macro_stack(Preprocessor *preprocessor, const Directive *directive, const char *pragma) {
    if (directive->count != 4 || directive->words[2].kind != TOKEN_STRING)
        return report_error(directive->words->loc, "write '%s(\"NAME\")'", pragma);
    const char *name = included_name(&directive->words[2], 1);
    if (equal(pragma, "push_macro"))
        push_macro(preprocessor, name);
    else
        pop_macro(preprocessor, name);
}

static void obey_pragma(Preprocessor *preprocessor, const Directive *directive) {
    const Token *name = directive->words;
    const Word *word = find_word(WORD_PRAGMA, intern_span(name->text, name->length));
    refuse_if_unsupported(word, name->loc);
    if (!word && directive->count)
        report_warning(name->loc, "the pragma '%.*s' is not known, and has no effect", (int)name->length, name->text);
    else if (word && equal(word->name, "once"))
        hmput(preprocessor->included_once, canonical_path(source_path(arrlast(preprocessor->files).file)), true);
    else if (word && equal(word->name, "pack_matrix"))
        obey_pack_matrix(preprocessor, directive);
    else if (word && (equal(word->name, "push_macro") || equal(word->name, "pop_macro")))
        obey_macro_stack(preprocessor, directive, word->name);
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
        obey_pragma(preprocessor, directive);
    } else if (equal(name, "error")) {
        report_error(loc, "#error %s", spell_tokens(directive->words, directive->count));
    } else if (equal(name, "warning")) {
        report_warning(loc, "#warning %s", spell_tokens(directive->words, directive->count));
    } else if (equal(name, "line")) {
        obey_line(preprocessor, directive);
    } else if (equal(name, "language") || equal(name, "lang")) {
        obey_language(preprocessor, directive);
    } else if (equal(name, "version")) {
        fail(loc, "'#version' belongs to GLSL, which is not supported");
    } else if (!equal(name, "extension")) { // left over in shaders ported from GLSL
        report_error(loc, "unknown preprocessor directive '#%s'", name);
    }
}

// ---- Reading ----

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
            if (token.beyond_ascii)
                warn_of_lookalikes(&token);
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
    if (options->version)
        choose_version(&preprocessor, options->version, NO_LOC);
    define_builtin_macros(&preprocessor);
    FOR_EACH (option, options->defines)
        define_from_option(&preprocessor, option);
    open_file(&preprocessor, input);
    Token token;
    arrsetcap(preprocessor.output, input.size / 3);
    do {
        token = next_expanded_token(&preprocessor);
        arrput(preprocessor.output, token);
    } while (token.kind != TOKEN_END);
    hmfree(preprocessor.macros);
    return (Preprocessed){preprocessor.output, preprocessor.has_tuples, preprocessor.matrix_pragmas};
}
