// Parses declarations, with their modifiers, generic parameters and constraints.
#include "frontend/syntax/parser.h"

enum { VISIBILITY = MOD_PUBLIC | MOD_INTERNAL | MOD_PRIVATE, MATRIX_LAYOUT = MOD_ROW_MAJOR | MOD_COLUMN_MAJOR };

// One declaration statement, which may declare several things.
typedef struct {
    Decl *parent;
    Decl ***decls;
    uint32_t scope; // of the names that only it sees
    Decl head;      // the modifiers, annotations and `__generic` parameters in front
} Declaration;

Decl *new_syntax_decl(DeclKind kind, Loc loc, const char *name) {
    Decl *decl = NEW(Decl);
    decl->kind = kind;
    decl->loc = loc;
    decl->name = name;
    return decl;
}

static void add_child(Decl *parent, Decl ***list, Decl *child) {
    child->parent = parent;
    arrput(*list, child);
}

// A declaration that takes what was written in front of it. Its location is the cursor's.
static Decl *begin_decl(const Parser *parser, const Decl *head, DeclKind kind) {
    Decl *decl = new_syntax_decl(kind, parser->at->loc, NULL);
    decl->modifiers = head->modifiers;
    FOR_EACH (annotation, head->annotations) {
        arrput(decl->annotations, annotation);
    }
    FOR_EACH (generic, head->generics) {
        add_child(decl, &decl->generics, generic);
    }
    FOR_EACH (constraint, head->constraints) {
        arrput(decl->constraints, constraint);
    }
    return decl;
}

static Decl *begin_named_decl(Parser *parser, const Decl *head, DeclKind kind, const char *what) {
    Decl *decl = begin_decl(parser, head, kind);
    decl->name = expect_name(parser, what);
    return decl;
}

// Lists a finished declaration, and trades the names inside it for its own.
static void finish_decl(Parser *parser, Declaration *declaration, Decl *decl, NameKind kind) {
    if ((decl->kind == DECL_VARIABLE || decl->kind == DECL_ALIAS) && !(decl->modifiers & MATRIX_LAYOUT))
        decl->modifiers |= parser->type_modifiers & MATRIX_LAYOUT;
    add_child(declaration->parent, declaration->decls, decl);
    close_name_scope(parser, declaration->scope);
    if (kind != NAME_UNKNOWN)
        note_name(parser, decl->name, kind);
    declaration->scope = open_name_scope(parser);
}

// ---- Generics ----

static void add_constraint(Decl *owner, ConstraintKind kind, Expr *subject, Expr *bound, bool optional) {
    Loc loc = bound ? bound->loc : subject->loc;
    arrput(owner->constraints,
           ((Constraint){.kind = kind, .loc = loc, .optional = optional, .subject = subject, .bound = bound}));
}

static Decl *parse_generic_parameter(Parser *parser, Decl *owner) {
    bool is_value = accept_keyword(parser, KEYWORD_LET);
    bool is_pack = at_keyword(parser, KEYWORD_EACH) && parser->at[1].kind == TOKEN_NAME && advance(parser);
    accept_keyword(parser, KEYWORD_TYPENAME);
    const Token *next = token_after(parser->at);
    bool type_first = next->kind == TOKEN_NAME || next->kind == '.' || next->kind == TOKEN_SCOPE; // `int N`
    Expr *type = type_first ? parse_type_expr(parser) : NULL;
    Decl head = {.modifiers = is_pack ? MOD_EACH : 0};
    is_value |= type_first;
    Decl *parameter =
        begin_named_decl(parser, &head, is_value ? DECL_VALUE_PARAMETER : DECL_TYPE_PARAMETER, "a generic parameter");
    note_name(parser, parameter->name, is_value ? NAME_VALUE : NAME_TYPE);
    if (accept_token(parser, ':'))
        type = parse_type_expr(parser);
    if (is_value)
        parameter->type_expr = type;
    else if (type)
        add_constraint(owner, CONSTRAINT_CONFORMS, new_name_expr(parameter->name, parameter->loc), type, false);
    if (accept_token(parser, '='))
        parameter->init = parse_generic_argument(parser);
    return parameter;
}

static void parse_generic_parameters(Parser *parser, Decl *owner) {
    if (!accept_token(parser, '<'))
        return;
    do {
        if (at_token(parser, '>'))
            break;
        add_child(owner, &owner->generics, parse_generic_parameter(parser, owner));
    } while (accept_token(parser, ','));
    expect_closing_angle(parser);
}

static bool accept_word(Parser *parser, const char *word) {
    return at_token(parser, TOKEN_NAME) && equal(parser->at->text, word) && advance(parser);
}

// The cursor is on the `(` of `To(From)`, `nonempty(T)` or `countof(T) == N`.
static void parse_applied_constraint(Parser *parser, Decl *owner, Expr *head, bool optional) {
    Expr *call = head;
    if (head->kind != EXPR_CALL) {
        call = new_syntax_expr(EXPR_CALL, parser->at->loc, head);
        call->arguments = parse_expr_list(parser);
    }
    const char *name = call->base->kind == EXPR_NAME ? call->base->name : "";
    bool is_predicate = equal(name, "nonempty") || equal(name, "countof") || strncmp(name, "__", 2) == 0;
    if (at_token(parser, TOKEN_EQUAL)) {
        Loc loc = advance(parser)->loc;
        call = new_operator_expr(EXPR_BINARY, intern("=="), loc, call, parse_expr(parser));
        is_predicate = true;
    }
    if (is_predicate || LEN(call->arguments) != 1) {
        add_constraint(owner, CONSTRAINT_HOLDS, call, NULL, optional);
        return;
    }
    ConstraintKind kind = accept_word(parser, "implicit") ? CONSTRAINT_CONVERTS_IMPLICITLY : CONSTRAINT_CONVERTS;
    add_constraint(owner, kind, call->arguments[0], call->base, optional);
}

static void parse_constraint(Parser *parser, Decl *owner) {
    bool optional = token_after(parser->at)->kind == TOKEN_NAME && accept_word(parser, "optional");
    Expr *subject = parse_type_expr(parser);
    if (accept_token(parser, ':')) {
        do
            add_constraint(owner, CONSTRAINT_CONFORMS, copy_type_expr(subject), parse_type_expr(parser), optional);
        while (accept_token(parser, ','));
    } else if (accept_token(parser, TOKEN_EQUAL)) {
        add_constraint(owner, CONSTRAINT_EQUALS, subject, parse_generic_argument(parser), optional);
    } else if (at_token(parser, '(') || subject->kind == EXPR_CALL) {
        parse_applied_constraint(parser, owner, subject, optional);
    } else {
        report_expected(parser, "':' or '==' in the constraint");
    }
}

static void parse_where_clauses(Parser *parser, Decl *owner) {
    while (accept_keyword(parser, KEYWORD_WHERE))
        parse_constraint(parser, owner);
}

static void parse_bases(Parser *parser, Decl *decl) {
    parse_where_clauses(parser, decl);
    if (accept_token(parser, ':')) {
        do {
            Expr *base = parse_type_expr(parser);
            arrput(decl->bases, base);
        } while (accept_token(parser, ','));
    }
    parse_where_clauses(parser, decl);
}

// ---- Modifiers ----

static void parse_annotation(Parser *parser, Annotation **annotations) {
    Annotation annotation = {.loc = parser->at->loc};
    accept_token(parser, TOKEN_SCOPE);
    Text name = NULL;
    do {
        if (!at_token(parser, TOKEN_NAME))
            report_expected(parser, "an attribute's name");
        text_append(&name, name ? "::" : "");
        text_append(&name, spelling_of(advance(parser)));
    } while (accept_token(parser, TOKEN_SCOPE) || accept_token(parser, '.'));
    annotation.name = intern(name ? name : "");
    arrfree(name);
    if (at_token(parser, '('))
        annotation.arguments = parse_expr_list(parser);
    arrput(*annotations, annotation);
}

void parse_attributes(Parser *parser, Annotation **annotations) {
    while (at_token(parser, '[')) {
        const Token *opening = advance(parser);
        bool doubled = accept_token(parser, '[');
        do
            parse_annotation(parser, annotations);
        while (accept_token(parser, ',') || at_token(parser, TOKEN_NAME));
        if (doubled)
            expect_closing(parser, opening);
        expect_closing(parser, opening);
    }
}

static void parse_modifiers(Parser *parser, Decl *head) {
    for (parse_attributes(parser, &head->annotations); is_modifier_word(parser, parser->at);
         parse_attributes(parser, &head->annotations)) {
        const Token *word = parser->at;
        if (role_of(word) == ROLE_ANNOTATION) {
            parse_annotation(parser, &head->annotations);
            continue;
        }
        advance(parser);
        if (role_of(word) == ROLE_PREFIX)
            parse_generic_parameters(parser, head);
        uint32_t bits = keyword_table[word->keyword].modifiers;
        uint32_t rivals = bits & VISIBILITY ? VISIBILITY : bits & MATRIX_LAYOUT ? MATRIX_LAYOUT : 0;
        if (head->modifiers & rivals) {
            report_error(word->loc, "'%s' repeats or contradicts an earlier modifier", word->text);
            report_note(NO_LOC, "keep only one of them");
        }
        head->modifiers |= bits;
    }
}

// ---- Variables and functions ----

// `int a[2][3]` is two arrays of three, so the last brackets wrap the element type first.
static Expr *parse_array_suffixes(Parser *parser, Expr *element) {
    if (!at_token(parser, '['))
        return element;
    if (!element)
        syntax_error(parser, parser->at->loc, "an array needs the type of its elements");
    enter_nesting(parser);
    Expr *array = new_syntax_expr(EXPR_INDEX, parser->at->loc, NULL);
    array->arguments = parse_expr_list(parser);
    array->base = parse_array_suffixes(parser, element);
    leave_nesting(parser);
    return array;
}

static Expr *parse_pointer_prefixes(Parser *parser, Expr *type) {
    uint32_t outer = begin_chain(parser);
    for (; at_token(parser, '*'); lengthen_chain(parser))
        type = new_syntax_expr(EXPR_POINTER_TYPE, advance(parser)->loc, type);
    end_chain(parser, outer);
    return type;
}

// `: SV_Name`, `: register(t0)` and the `: 4` of a bit field.
static void parse_semantics(Parser *parser, Decl *decl) {
    while (accept_token(parser, ':')) {
        if (!at_token(parser, TOKEN_NAME))
            decl->bit_width = parse_generic_argument(parser);
        else if (parser->at[1].kind == '(')
            parse_annotation(parser, &decl->annotations);
        else
            decl->semantic = advance(parser)->text;
    }
}

static void refuse_operator_name(Parser *parser, const Decl *decl) {
    if (!parser->failed_at && strncmp(decl->name, "operator", 8) == 0 && strpbrk(decl->name, "+-*/%&|^~!<>=,([?"))
        report_error(decl->loc, "only a function can be named '%s'", decl->name);
}

// What follows the name of a variable or a parameter.
static void parse_variable_tail(Parser *parser, Decl *variable, Expr *type) {
    variable->type_expr = parse_array_suffixes(parser, type);
    parse_semantics(parser, variable);
    if (accept_token(parser, '='))
        variable->init = parse_expr(parser);
}

// `name : T` may have modifiers on either side of the colon.
static Expr *parse_type_after_colon(Parser *parser, Decl *decl) {
    parse_modifiers(parser, decl);
    return parse_type_expr(parser);
}

static Decl *parse_parameter(Parser *parser) {
    Decl head = {0};
    parse_modifiers(parser, &head);
    bool name_first = is_plain_name(parser->at) && parser->at[1].kind == ':';
    Expr *type = name_first ? NULL : parse_type_expr(parser);
    Decl *parameter = begin_decl(parser, &head, DECL_PARAMETER);
    if (at_token(parser, TOKEN_NAME)) {
        parameter->name = parse_declared_name(parser, "a parameter's name");
        refuse_operator_name(parser, parameter);
    }
    if (name_first) {
        advance(parser);
        type = parse_type_after_colon(parser, parameter);
    }
    parse_variable_tail(parser, parameter, type);
    note_name(parser, parameter->name, NAME_VALUE);
    return parameter;
}

void parse_parameters(Parser *parser, Decl *function) {
    const Token *opening = parser->at;
    expect_token(parser, '(');
    if (token_after(parser->at)->kind == ')')
        accept_word(parser, "void");
    while (before_token(parser, ')')) {
        add_child(function, &function->params, parse_parameter(parser));
        if (!accept_token(parser, ','))
            break;
    }
    expect_closing(parser, opening);
}

static void parse_result_type(Parser *parser, Decl *function) {
    if (at_keyword(parser, KEYWORD_NO_DIFF) && is_modifier_word(parser, parser->at) && advance(parser))
        function->modifiers |= MOD_NO_DIFF;
    function->type_expr = parse_type_expr(parser);
}

static void parse_signature(Parser *parser, Decl *function) {
    parse_generic_parameters(parser, function);
    parse_parameters(parser, function);
    for (const Token *before = NULL; before != parser->at;) {
        before = parser->at;
        if (accept_keyword(parser, KEYWORD_THROWS))
            function->throws = parse_type_expr(parser);
        if (!function->type_expr && accept_token(parser, TOKEN_ARROW))
            parse_result_type(parser, function);
        parse_semantics(parser, function);
        parse_where_clauses(parser, function);
    }
}

static void parse_optional_body(Parser *parser, Decl *function) {
    if (at_token(parser, '{'))
        function->body = parse_block(parser);
    else if (at_token(parser, '}') || parser->at->starts_line)
        expect_semicolon(parser);
    else if (!accept_token(parser, ';'))
        report_expected(parser, "'{' or ';'");
}

static void parse_function_tail(Parser *parser, Declaration *declaration, Decl *function) {
    parse_signature(parser, function);
    parse_optional_body(parser, function);
    finish_decl(parser, declaration, function, NAME_FUNCTION);
}

// `*a[2] = x, b;` or a function's name and what follows it. `kind` is DECL_VARIABLE, or DECL_ALIAS after `typedef`.
static void parse_declarators(Parser *parser, Declaration *declaration, Expr *specifier, DeclKind kind) {
    for (bool first = true; first || accept_token(parser, ','); first = false) {
        Expr *type = parse_pointer_prefixes(parser, first ? specifier : copy_type_expr(specifier));
        Decl *decl = begin_decl(parser, &declaration->head, kind);
        decl->name = parse_declared_name(parser, "a name");
        if (first && kind == DECL_VARIABLE && (at_token(parser, '(') || at_token(parser, '<'))) {
            decl->kind = DECL_FUNCTION;
            decl->type_expr = type;
            parse_function_tail(parser, declaration, decl);
            return;
        }
        refuse_operator_name(parser, decl);
        if (kind == DECL_ALIAS)
            decl->type_expr = parse_array_suffixes(parser, type);
        else
            parse_variable_tail(parser, decl, type);
        finish_decl(parser, declaration, decl, kind == DECL_ALIAS ? NAME_TYPE : NAME_VALUE);
    }
    if (kind != DECL_ALIAS || !parser->at->starts_line || at_token(parser, ';')) // slangc lets a typedef do without
        expect_semicolon(parser);
}

// `let` and `var`.
static void parse_inferred_variables(Parser *parser, Declaration *declaration) {
    do {
        Decl *variable = begin_named_decl(parser, &declaration->head, DECL_VARIABLE, "a variable's name");
        parse_variable_tail(parser, variable,
                            accept_token(parser, ':') ? parse_type_after_colon(parser, variable) : NULL);
        finish_decl(parser, declaration, variable, NAME_VALUE);
    } while (accept_token(parser, ','));
    expect_semicolon(parser);
}

// ---- Properties and subscripts ----

static void parse_accessors(Parser *parser, Decl *owner) {
    const Token *opening = parser->at;
    if (accept_token(parser, ';'))
        return;
    expect_token(parser, '{');
    while (before_token(parser, '}')) {
        if (accept_token(parser, ';'))
            continue;
        Decl head = {0};
        parse_modifiers(parser, &head);
        Decl *accessor = begin_decl(parser, &head, DECL_ACCESSOR);
        accessor->name = parser->at->text;
        if (!accept_word(parser, "get") && !accept_word(parser, "set") && !accept_word(parser, "ref"))
            report_expected(parser, "'get', 'set' or 'ref'");
        if (at_token(parser, '('))
            parse_parameters(parser, accessor);
        parse_optional_body(parser, accessor);
        add_child(owner, &owner->members, accessor);
    }
    expect_closing(parser, opening);
}

static void parse_property(Parser *parser, Declaration *declaration) {
    bool name_first = token_after(parser->at)->kind == ':';
    if (!name_first)
        parse_modifiers(parser, &declaration->head);
    Expr *type = name_first ? NULL : parse_type_expr(parser);
    Decl *property = begin_decl(parser, &declaration->head, DECL_PROPERTY);
    property->name = parse_declared_name(parser, "a property's name");
    refuse_operator_name(parser, property);
    property->type_expr =
        name_first && advance(parser) ? parse_type_after_colon(parser, property) : parse_array_suffixes(parser, type);
    parse_accessors(parser, property);
    finish_decl(parser, declaration, property, NAME_VALUE);
}

static void parse_subscript(Parser *parser, Declaration *declaration) {
    Decl *subscript = begin_named_decl(parser, &declaration->head, DECL_SUBSCRIPT, "'__subscript'");
    parse_signature(parser, subscript);
    if (!subscript->type_expr)
        syntax_error(parser, subscript->loc, "a subscript needs a result type: add '-> TYPE' after its parameters");
    parse_accessors(parser, subscript);
    finish_decl(parser, declaration, subscript, NAME_UNKNOWN);
}

// ---- Types ----

static void parse_braced_members(Parser *parser, Decl *owner) {
    const Token *opening = parser->at;
    expect_token(parser, '{');
    parse_members(parser, owner);
    expect_closing(parser, opening);
}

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

static bool at_type_definition(Parser *parser) {
    const Token *word = parser->at;
    return word->keyword == KEYWORD_STRUCT || word->keyword == KEYWORD_ENUM ||
           (word->keyword == KEYWORD_CLASS && is_declaring_word(parser, word));
}

static void parse_typed_declaration(Parser *parser, Declaration *declaration, DeclKind kind) {
    if (at_type_definition(parser))
        parse_type_definition(parser, declaration, kind);
    else
        parse_declarators(parser, declaration, parse_type_specifier(parser), kind);
}

static void parse_alias(Parser *parser, Declaration *declaration) {
    Decl *alias = begin_named_decl(parser, &declaration->head, DECL_ALIAS, "the name of the alias");
    parse_generic_parameters(parser, alias);
    parse_where_clauses(parser, alias);
    expect_token(parser, '=');
    alias->type_expr = parse_type_expr(parser);
    parse_where_clauses(parser, alias);
    expect_semicolon(parser);
    finish_decl(parser, declaration, alias, NAME_TYPE);
}

// An interface, an extension or an associated type.
static void parse_conforming(Parser *parser, Declaration *declaration, DeclKind kind) {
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

static void parse_constant_buffer(Parser *parser, Declaration *declaration) {
    Decl *buffer = begin_named_decl(parser, &declaration->head, DECL_CBUFFER, "the buffer's name");
    parse_semantics(parser, buffer);
    parse_braced_members(parser, buffer);
    add_child(declaration->parent, declaration->decls, buffer); // its members stay in scope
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
    case KEYWORD_TYPEDEF: parse_typed_declaration(parser, declaration, DECL_ALIAS); break;
    case KEYWORD_TYPEALIAS: parse_alias(parser, declaration); break;
    case KEYWORD_INTERFACE: parse_conforming(parser, declaration, DECL_INTERFACE); break;
    case KEYWORD_EXTENSION:
    case KEYWORD_OLD_EXTENSION: parse_conforming(parser, declaration, DECL_EXTENSION); break;
    case KEYWORD_ASSOCIATED_TYPE: parse_conforming(parser, declaration, DECL_ASSOCIATED_TYPE); break;
    case KEYWORD_PROPERTY: parse_property(parser, declaration); break;
    case KEYWORD_CBUFFER:
    case KEYWORD_TBUFFER: parse_constant_buffer(parser, declaration); break;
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
    case KEYWORD_TYPE_PARAM:
        syntax_error(parser, word->loc,
                     "global type parameters are not supported; use 'extern struct' or a generic function");
        break;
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
