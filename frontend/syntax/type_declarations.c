// Parses the declarations of structs, enums, aliases, interfaces, extensions and constant buffers.
#include "frontend/syntax/declarations.h"

static Decl *parse_struct(Parser *parser, const Decl *head) {
    Decl *decl = begin_decl(parser, head, DECL_STRUCT);
    parse_attributes(parser, &decl->annotations);
    decl->loc = parser->at->loc;
    decl->name = at_token(parser, '{') ? intern("struct") : expect_name(parser, "a struct's name");
    parse_generic_parameters(parser, decl);
    parse_bases(parser, decl);
    if (accept_token(parser, '=')) {
        decl->kind = DECL_ALIAS;
        decl->type_expr = parse_type_expr(parser);
    } else if (!at_token(parser, ';')) {
        parse_braced_members(parser, decl);
    }
    return decl;
}

static Decl *parse_enum(Parser *parser, const Decl *head) {
    Loc class_loc = parser->at->loc;
    bool is_class = accept_keyword(parser, KEYWORD_CLASS) || accept_keyword(parser, KEYWORD_STRUCT);
    Decl *decl = begin_decl(parser, head, DECL_ENUM);
    decl->modifiers |= is_class ? MOD_ENUM_CLASS : 0;
    if (at_token(parser, TOKEN_NAME))
        decl->name = expect_name(parser, "an enum's name");
    else if (is_class)
        syntax_error(parser, class_loc, "an 'enum class' needs a name, or its cases could not be used");
    parse_generic_parameters(parser, decl);
    parse_bases(parser, decl);
    const Token *opening = parser->at;
    expect_token(parser, '{');
    while (before_token(parser, '}')) {
        Decl case_head = {0};
        parse_attributes(parser, &case_head.annotations);
        Decl *member = begin_named_decl(parser, &case_head, DECL_ENUM_CASE, "the name of a case");
        if (accept_token(parser, '='))
            member->init = parse_expr(parser);
        add_child(decl, &decl->members, member);
        if (!accept_token(parser, ','))
            break;
    }
    expect_closing(parser, opening);
    return decl;
}

// Whether variables follow the `}` of a struct, which needs no `;`.
static bool at_trailing_declarator(const Parser *parser) {
    const Token *name = parser->at, *next = token_after(name);
    if (name->kind == '*')
        return true;
    if (!is_plain_name(name) || role_of(name) == ROLE_DECLARES)
        return false;
    return next->kind == ';' || next->kind == ',' || next->kind == '=' || next->kind == ':' ||
           (next->kind == '[' && !name->starts_line);
}

// A struct or an enum, and any variables of it. `declarator` is DECL_ALIAS after `typedef`.
static void parse_type_definition(Parser *parser, Declaration *declaration, DeclKind declarator) {
    enum { STORAGE = MOD_STATIC | MOD_CONST | MOD_UNIFORM | MOD_GROUPSHARED };
    const Decl *head = &declaration->head;
    Decl *decl = advance(parser)->keyword == KEYWORD_ENUM ? parse_enum(parser, head) : parse_struct(parser, head);
    bool has_body = parser->at[-1].kind == '}';
    if (!has_body)
        expect_semicolon(parser);
    if (!has_body && decl->kind == DECL_STRUCT && !(decl->modifiers & MOD_EXTERN) && !decl->bases) {
        close_name_scope(parser, declaration->scope); // nothing needs a forward declaration
        return;
    }
    finish_decl(parser, declaration, decl, NAME_TYPE);
    if (has_body && (declarator == DECL_ALIAS || at_trailing_declarator(parser))) {
        Expr *type = new_syntax_expr(EXPR_DECL_TYPE, decl->loc, NULL);
        type->decl = decl;
        decl->modifiers &= ~(uint32_t)STORAGE;
        declaration->head = (Decl){.modifiers = head->modifiers, .annotations = head->annotations};
        parse_declarators(parser, declaration, type, declarator);
    }
}

bool at_type_definition(Parser *parser) {
    const Token *word = parser->at;
    return word->keyword == KEYWORD_STRUCT || word->keyword == KEYWORD_ENUM ||
           (word->keyword == KEYWORD_CLASS && is_declaring_word(parser, word));
}

void parse_typed_declaration(Parser *parser, Declaration *declaration, DeclKind kind) {
    if (at_type_definition(parser))
        parse_type_definition(parser, declaration, kind);
    else
        parse_declarators(parser, declaration, parse_type_specifier(parser), kind);
}

void parse_alias(Parser *parser, Declaration *declaration) {
    Decl *alias = begin_named_decl(parser, &declaration->head, DECL_ALIAS, "the name of the alias");
    parse_generic_parameters(parser, alias);
    parse_where_clauses(parser, alias);
    expect_token(parser, '=');
    alias->type_expr = parse_type_expr(parser);
    parse_where_clauses(parser, alias);
    expect_semicolon(parser);
    finish_decl(parser, declaration, alias, NAME_TYPE);
}

void parse_conforming(Parser *parser, Declaration *declaration, DeclKind kind) {
    Decl *decl = begin_decl(parser, &declaration->head, kind);
    if (kind != DECL_EXTENSION)
        decl->name = expect_name(parser, "a name");
    parse_generic_parameters(parser, decl);
    if (kind == DECL_EXTENSION)
        decl->type_expr = parse_type_expr(parser);
    parse_bases(parser, decl);
    if (kind == DECL_ASSOCIATED_TYPE)
        expect_semicolon(parser);
    else
        parse_braced_members(parser, decl);
    finish_decl(parser, declaration, decl, NAME_TYPE);
}

// `type_param T : I;` leaves a type to the host, as `extern struct T : I;` leaves it to another module.
void parse_type_parameter(Parser *parser, Declaration *declaration) {
    Decl *decl = begin_named_decl(parser, &declaration->head, DECL_STRUCT, "the name of the type");
    decl->modifiers |= MOD_EXTERN;
    parse_bases(parser, decl);
    if (!decl->bases)
        syntax_error(parser, decl->loc, "a 'type_param' needs an interface that its type conforms to");
    expect_semicolon(parser);
    finish_decl(parser, declaration, decl, NAME_TYPE);
}

void parse_constant_buffer(Parser *parser, Declaration *declaration) {
    Decl *buffer = begin_named_decl(parser, &declaration->head, DECL_CBUFFER, "the buffer's name");
    parse_semantics(parser, buffer);
    parse_braced_members(parser, buffer);
    add_child(declaration->parent, declaration->decls, buffer); // its members stay in scope
}
