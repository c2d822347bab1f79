// Parses what stands in front of a declaration: attributes and modifiers.
#include "frontend/syntax/declarations.h"
#include "frontend/syntax/preprocessor.h"
#include "ir/target/bindings.h"

void parse_annotation(Parser *parser, WordKind kind, Annotation **annotations) {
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
    annotation.word = annotation.loc.line ? find_word(kind, annotation.name) : NULL;
    if (kind == WORD_QUALIFIER && annotation.loc.line && !annotation.word)
        report_error(annotation.loc, "'%s' is not a qualifier, such as 'register' or 'packoffset'", annotation.name);
    if (at_token(parser, '('))
        annotation.arguments = parse_expr_list(parser);
    arrput(*annotations, annotation);
}

void parse_attributes(Parser *parser, Annotation **annotations) {
    while (at_token(parser, '[')) {
        const Token *opening = advance(parser);
        bool doubled = accept_token(parser, '[');
        do
            parse_annotation(parser, WORD_ATTRIBUTE, annotations);
        while (accept_token(parser, ',') || at_token(parser, TOKEN_NAME));
        if (doubled)
            expect_closing(parser, opening);
        expect_closing(parser, opening);
    }
}

// The modifiers that cannot stand beside these, themselves included.
static uint32_t rivals_of(uint32_t modifiers) {
    static const uint32_t groups[] = {
        VISIBILITY,      MOD_MATRIX_ORDER, MOD_STATIC | MOD_UNIFORM, MOD_OUT | MOD_REF | MOD_CONSTREF,
        MOD_GROUPSHARED, MOD_EXPORT};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if (modifiers & groups[i])
            return groups[i];
    return 0;
}

// `NAME` or `NAME = VALUE`, from within `layout(...)`.
static void add_layout(Decl *head, Expr *part) {
    bool has_value = part->kind == EXPR_ASSIGN && !part->name;
    Expr *name = has_value ? part->arguments[0] : part;
    if (name->kind != EXPR_NAME)
        return report_error(part->loc, "a layout is a name, such as 'std430', or is such as 'binding = 2'");
    Annotation annotation = {format("layout(%s)", name->name), NULL, name->loc, find_word(WORD_LAYOUT, name->name)};
    if (has_value)
        arrput(annotation.arguments, part->arguments[1]);
    if (texel_format_number(name->name) >= 0) {
        annotation = (Annotation){intern("format"), NULL, name->loc, find_word(WORD_ATTRIBUTE, "format")};
        name->kind = EXPR_STRING;
        arrput(annotation.arguments, name);
    }
    if (!annotation.word)
        return report_error(name->loc, "the layout '%s' is not known", name->name);
    if (equal(annotation.word->name, "row_major"))
        head->modifiers |= MOD_ROW_MAJOR;
    if (equal(annotation.word->name, "column_major"))
        head->modifiers |= MOD_COLUMN_MAJOR;
    arrput(head->annotations, annotation);
}

void take_type_modifiers(const Parser *parser, Decl *decl) {
    uint32_t overridden = decl->modifiers & MOD_MATRIX_ORDER ? MOD_MATRIX_ORDER : 0;
    decl->modifiers |= parser->type_modifiers & MOD_OF_TYPES & ~overridden;
    uint32_t by_pragma = 0;
    FOR_EACH (pragma, parser->matrix_pragmas)
        if (parser->first + pragma.position < parser->at - 1)
            by_pragma = pragma.modifier;
    decl->modifiers |= by_pragma;
}

void parse_modifiers(Parser *parser, Decl *head) {
    for (parse_attributes(parser, &head->annotations); is_modifier_word(parser, parser->at);
         parse_attributes(parser, &head->annotations)) {
        const Token *word = parser->at;
        if (word->keyword == KEYWORD_LAYOUT) {
            advance(parser);
            FOR_EACH_OF (part, parse_expr_list(parser))
                add_layout(head, part);
            continue;
        }
        if (role_of(word) == ROLE_ANNOTATION) {
            parse_annotation(parser, WORD_QUALIFIER, &head->annotations);
            continue;
        }
        advance(parser);
        if (role_of(word) == ROLE_PREFIX)
            parse_generic_parameters(parser, head);
        uint32_t bits = keyword_table[word->keyword].modifiers;
        if (head->modifiers & rivals_of(bits)) {
            report_error(word->loc, "'%s' repeats or contradicts an earlier modifier", word->text);
            report_note(NO_LOC, "keep only one of them");
        }
        head->modifiers |= bits;
    }
}
