// Tells one kind of declaration from another, and parses those of modules and namespaces.
#include "frontend/syntax/declarations.h"

Decl *new_syntax_decl(DeclKind kind, Loc loc, const char *name) {
    Decl *decl = NEW(Decl);
    decl->kind = kind;
    decl->loc = loc;
    decl->name = name;
    return decl;
}

void add_child(Decl *parent, Decl ***list, Decl *child) {
    child->parent = parent;
    arrput(*list, child);
}

Decl *begin_decl(const Parser *parser, const Decl *head, DeclKind kind) {
    Decl *decl = new_syntax_decl(kind, parser->at->loc, NULL);
    decl->modifiers = head->modifiers;
    FOR_EACH (annotation, head->annotations)
        arrput(decl->annotations, annotation);
    FOR_EACH (generic, head->generics)
        add_child(decl, &decl->generics, generic);
    FOR_EACH (constraint, head->constraints)
        arrput(decl->constraints, constraint);
    return decl;
}

Decl *begin_named_decl(Parser *parser, const Decl *head, DeclKind kind, const char *what) {
    Decl *decl = begin_decl(parser, head, kind);
    decl->name = expect_name(parser, what);
    return decl;
}

// This is what `__global` means to slangc on every target but C++ and CUDA.
static void make_thread_global(Decl *variable) {
    report_warning(variable->loc, "each thread has its own copy of the '__global' variable '%s'", variable->name);
    report_note(NO_LOC, "write 'static' for that, or use a buffer to share it with other threads or the host");
    variable->modifiers |= MOD_STATIC;
}

void finish_decl(Parser *parser, Declaration *declaration, Decl *decl, NameKind kind) {
    if (decl->kind == DECL_VARIABLE || decl->kind == DECL_ALIAS)
        take_type_modifiers(parser, decl);
    if (decl->kind == DECL_VARIABLE && (decl->modifiers & MOD_GLOBAL) && !(decl->modifiers & MOD_UNIFORM))
        make_thread_global(decl);
    add_child(declaration->parent, declaration->decls, decl);
    close_name_scope(parser, declaration->scope);
    if (kind != NAME_UNKNOWN)
        note_name(parser, decl->name, kind);
    declaration->scope = open_name_scope(parser);
}

// ---- Modules and namespaces ----

static const char *parse_module_path(Parser *parser) {
    Text path = NULL;
    if (at_token(parser, TOKEN_STRING)) {
        text_append(&path, parse_string_literal(parser)->name);
    } else {
        do
            text_printf(&path, "%s%s", path ? "/" : "", expect_name(parser, "a module's name"));
        while (accept_token(parser, '.'));
    }
    expect_semicolon(parser);
    return intern(path ? path : "");
}

static void parse_namespace(Parser *parser, Declaration *declaration) {
    Decl *outermost = begin_named_decl(parser, &declaration->head, DECL_NAMESPACE, "a namespace's name");
    Decl *innermost = outermost;
    uint32_t depth = parser->depth;
    while (accept_token(parser, '.') || accept_token(parser, TOKEN_SCOPE)) {
        enter_nesting(parser);
        Decl *inner = begin_named_decl(parser, &declaration->head, DECL_NAMESPACE, "a namespace's name");
        add_child(innermost, &innermost->members, inner);
        innermost = inner;
    }
    parse_braced_members(parser, innermost);
    parser->depth = depth;
    add_child(declaration->parent, declaration->decls, outermost); // `using` may bring its names into scope
}

static void parse_using(Parser *parser, Declaration *declaration) {
    if (token_after(parser->at)->kind == '=') {
        parse_alias(parser, declaration);
        return;
    }
    accept_keyword(parser, KEYWORD_NAMESPACE);
    Decl *decl = begin_decl(parser, &declaration->head, DECL_USING);
    decl->type_expr = parse_type_expr(parser);
    expect_semicolon(parser);
    finish_decl(parser, declaration, decl, NAME_UNKNOWN);
}

// The declarations that only a file or a namespace may hold.
static void parse_file_level(Parser *parser, Declaration *declaration, const Token *word) {
    Decl *parent = declaration->parent;
    bool names_file = word->keyword == KEYWORD_MODULE || word->keyword == KEYWORD_IMPLEMENTING;
    if (!parent || (parent->kind != DECL_MODULE && (parent->kind != DECL_NAMESPACE || names_file))) {
        syntax_error(parser, word->loc, "'%s' is not allowed here; move it to the top level of the file", word->text);
    } else if (word->keyword == KEYWORD_NAMESPACE) {
        parse_namespace(parser, declaration);
    } else if (word->keyword == KEYWORD_MODULE) {
        parent->loc = parser->at->loc;
        parent->annotations = declaration->head.annotations;
        parent->modifiers = declaration->head.modifiers;
        parent->name = parse_module_path(parser);
    } else if (word->keyword == KEYWORD_IMPLEMENTING) {
        parser->implementing = parse_module_path(parser);
    } else {
        Decl *decl =
            begin_decl(parser, &declaration->head, word->keyword == KEYWORD_INCLUDE ? DECL_INCLUDE : DECL_IMPORT);
        decl->name = parse_module_path(parser);
        finish_decl(parser, declaration, decl, NAME_UNKNOWN);
    }
}

// ---- Any declaration ----

static void skip_block(Parser *parser) {
    const Token *opening = parser->at;
    expect_token(parser, '{');
    for (uint32_t depth = 0; before_token(parser, '}') || (depth && at_token(parser, '}')); advance(parser))
        depth += at_token(parser, '{') - at_token(parser, '}');
    expect_closing(parser, opening);
}

// The cursor is just past `word`.
static void parse_keyword_declaration(Parser *parser, Declaration *declaration, const Token *word) {
    switch (word->keyword) {
    case KEYWORD_LET:
    case KEYWORD_VAR:
        declaration->head.modifiers |= word->keyword == KEYWORD_LET ? MOD_CONST : 0;
        parse_inferred_variables(parser, declaration);
        break;
    case KEYWORD_FUNC: {
        Decl *function = begin_decl(parser, &declaration->head, DECL_FUNCTION);
        function->name = parse_declared_name(parser, "a function's name");
        parse_function_tail(parser, declaration, function);
        break;
    }
    case KEYWORD_FUNC_EXTENSION: parse_function_extension(parser, declaration); break;
    case KEYWORD_TYPEDEF: parse_typed_declaration(parser, declaration, DECL_ALIAS); break;
    case KEYWORD_TYPEALIAS: parse_alias(parser, declaration); break;
    case KEYWORD_INTERFACE: parse_conforming(parser, declaration, DECL_INTERFACE); break;
    case KEYWORD_EXTENSION:
    case KEYWORD_OLD_EXTENSION: parse_conforming(parser, declaration, DECL_EXTENSION); break;
    case KEYWORD_ASSOCIATED_TYPE: parse_conforming(parser, declaration, DECL_ASSOCIATED_TYPE); break;
    case KEYWORD_PROPERTY: parse_property(parser, declaration); break;
    case KEYWORD_TBUFFER:
        arrput(declaration->head.annotations,
               ((Annotation){word->text, NULL, word->loc, find_word(WORD_QUALIFIER, word->text)}));
        parse_constant_buffer(parser, declaration);
        break;
    case KEYWORD_CBUFFER: parse_constant_buffer(parser, declaration); break;
    case KEYWORD_USING: parse_using(parser, declaration); break;
    case KEYWORD_CONSTRAINT:
        if (declaration->parent && declaration->parent->kind == DECL_INTERFACE)
            parse_constraint(parser, declaration->parent);
        else
            syntax_error(parser, word->loc, "'__constraint' belongs in an interface; use a 'where' clause here");
        expect_semicolon(parser);
        break;
    case KEYWORD_MODULE_CAPABILITY: // a target's limits are found from what the code uses
        parse_comma_expr(parser);
        expect_semicolon(parser);
        break;
    case KEYWORD_FILE_DECL:
    case KEYWORD_TRANSPARENT_BLOCK:
        if (declaration->parent)
            parse_braced_members(parser, declaration->parent);
        else
            syntax_error(parser, word->loc, "'%s' is not allowed in a function", word->text);
        break;
    case KEYWORD_IGNORED_BLOCK: skip_block(parser); break;
    case KEYWORD_TYPE_PARAM: parse_type_parameter(parser, declaration); break;
    default: parse_file_level(parser, declaration, word);
    }
}

void parse_declaration(Parser *parser, Decl *parent, Annotation *annotations, Decl ***decls) {
    enter_nesting(parser);
    Declaration declaration = {parent, decls, open_name_scope(parser), {.annotations = annotations}};
    parser->type_modifiers = 0;
    parse_modifiers(parser, &declaration.head);
    if (at_keyword(parser, KEYWORD_INIT))
        parse_function_tail(parser, &declaration,
                            begin_named_decl(parser, &declaration.head, DECL_CONSTRUCTOR, "'__init'"));
    else if (at_keyword(parser, KEYWORD_SUBSCRIPT))
        parse_subscript(parser, &declaration);
    else if (is_declaring_word(parser, parser->at) && !at_type_definition(parser))
        parse_keyword_declaration(parser, &declaration, advance(parser));
    else if (is_plain_name(parser->at) || at_token(parser, TOKEN_SCOPE) || at_type_definition(parser))
        parse_typed_declaration(parser, &declaration, DECL_VARIABLE);
    else if (!accept_token(parser, ';'))
        report_expected(parser, "a declaration");
    leave_nesting(parser);
}

void parse_members(Parser *parser, Decl *parent) {
    while (before_token(parser, '}')) {
        Token *start = parser->at;
        uint32_t count = LEN(parent->members);
        parse_declaration(parser, parent, NULL, &parent->members);
        if (recover_from_error(parser, start) && parent->members)
            arrsetlen(parent->members, count);
    }
}

void parse_braced_members(Parser *parser, Decl *owner) {
    const Token *opening = parser->at;
    expect_token(parser, '{');
    parse_members(parser, owner);
    expect_closing(parser, opening);
}
