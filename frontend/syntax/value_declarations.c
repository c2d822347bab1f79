// Parses the declarations of variables, functions, properties and subscripts.
#include "frontend/syntax/declarations.h"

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
void parse_semantics(Parser *parser, Decl *decl) {
    while (accept_token(parser, ':')) {
        if (!at_token(parser, TOKEN_NAME))
            decl->bit_width = parse_generic_argument(parser);
        else if (parser->at[1].kind == '(')
            parse_annotation(parser, WORD_QUALIFIER, &decl->annotations);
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
    uint32_t type_modifiers = parser->type_modifiers;
    if (accept_token(parser, '='))
        variable->init = parse_expr(parser);
    parser->type_modifiers = type_modifiers;
}

// `name : T` may have modifiers on either side of the colon.
static Expr *parse_type_after_colon(Parser *parser, Decl *decl) {
    parse_modifiers(parser, decl);
    return parse_type_expr(parser);
}

// `triangle`, `vertices` and their kin say what a geometry or mesh shader's parameter holds, and are names elsewhere.
static bool at_primitive_word(const Parser *parser) {
    static const char words[] = " point line triangle lineadj triangleadj vertices indices primitives payload ";
    const Token *at = parser->at;
    bool precedes_declarator =
        at->kind == TOKEN_NAME && at[1].kind == TOKEN_NAME && (at[2].kind == TOKEN_NAME || at[2].kind == '<');
    return precedes_declarator && strstr(words, format(" %s ", at->text));
}

static Decl *parse_parameter(Parser *parser) {
    Decl head = {0};
    uint32_t outer_modifiers = parser->type_modifiers;
    parser->type_modifiers = 0;
    for (parse_modifiers(parser, &head); at_primitive_word(parser); parse_modifiers(parser, &head))
        advance(parser);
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
    take_type_modifiers(parser, parameter);
    parser->type_modifiers = outer_modifiers;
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

void parse_function_tail(Parser *parser, Declaration *declaration, Decl *function) {
    parse_signature(parser, function);
    parse_optional_body(parser, function);
    apply_intrinsics(declaration->parent, function);
    finish_decl(parser, declaration, function, NAME_FUNCTION);
}

// `__func_extension fwd_diff(f)(...) {...}` is a nameless function with [ForwardDerivativeOf(f)].
void parse_function_extension(Parser *parser, Declaration *declaration) {
    Decl *rule = begin_decl(parser, &declaration->head, DECL_FUNCTION);
    parse_generic_parameters(parser, rule);
    Annotation of = {.loc = parser->at->loc};
    if (accept_word(parser, "fwd_diff") || accept_word(parser, "__fwd_diff"))
        of.name = intern("ForwardDerivativeOf");
    else if (accept_word(parser, "bwd_diff") || accept_word(parser, "__bwd_diff"))
        of.name = intern("BackwardDerivativeOf");
    if (!of.name || !at_token(parser, '('))
        return report_expected(parser, "'fwd_diff(FUNCTION)' or 'bwd_diff(FUNCTION)'");
    of.word = find_word(WORD_ATTRIBUTE, of.name);
    of.arguments = parse_expr_list(parser);
    arrput(rule->annotations, of);
    rule->name = format("rule.%u.%u", of.loc.file, (uint32_t)(parser->at - parser->first));
    parse_function_tail(parser, declaration, rule);
}

void parse_declarators(Parser *parser, Declaration *declaration, Expr *specifier, DeclKind kind) {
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

void parse_inferred_variables(Parser *parser, Declaration *declaration) {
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

void parse_property(Parser *parser, Declaration *declaration) {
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

void parse_subscript(Parser *parser, Declaration *declaration) {
    Decl *subscript = begin_named_decl(parser, &declaration->head, DECL_SUBSCRIPT, "'__subscript'");
    parse_signature(parser, subscript);
    if (!subscript->type_expr)
        syntax_error(parser, subscript->loc, "a subscript needs a result type: add '-> TYPE' after its parameters");
    parse_accessors(parser, subscript);
    finish_decl(parser, declaration, subscript, NAME_UNKNOWN);
}
