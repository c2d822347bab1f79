// Parses what stands in front of a declaration: attributes and modifiers.
#include "frontend/syntax/declarations.h"

void parse_annotation(Parser *parser, Annotation **annotations) {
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

// The modifiers that cannot stand beside these, themselves included.
static uint32_t rivals_of(uint32_t modifiers) {
    static const uint32_t groups[] = {
        VISIBILITY,      MATRIX_LAYOUT, MOD_STATIC | MOD_UNIFORM, MOD_OUT | MOD_REF | MOD_CONSTREF,
        MOD_GROUPSHARED, MOD_EXPORT};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if (modifiers & groups[i])
            return groups[i];
    return 0;
}

void parse_modifiers(Parser *parser, Decl *head) {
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
        if (head->modifiers & rivals_of(bits)) {
            report_error(word->loc, "'%s' repeats or contradicts an earlier modifier", word->text);
            report_note(NO_LOC, "keep only one of them");
        }
        head->modifiers |= bits;
    }
}
