// Checks attributes against frontend/vocabulary.def, and against those that the user defines.
#include "frontend/check/decls/attributes.h"
#include <ctype.h>

static uint32_t place_of(const Decl *decl) {
    switch (decl->kind) {
    case DECL_VARIABLE: return is_instance_member(decl) ? ON_VARIABLE | ON_FIELD : ON_VARIABLE;
    case DECL_PARAMETER: return ON_PARAMETER;
    case DECL_STRUCT: return ON_STRUCT;
    case DECL_INTERFACE: return ON_INTERFACE;
    case DECL_ENUM: return ON_ENUM;
    case DECL_PROPERTY:
    case DECL_SUBSCRIPT: return ON_FUNCTION;
    default: return is_callable(decl) ? ON_FUNCTION : ON_OTHER;
    }
}

static const char *describe_places(uint32_t places) {
    static const char names[][24] = {"a function",   "a variable", "a parameter", "a struct",
                                     "an interface", "an enum",    "a loop",      "a field of a struct"};
    Text text = NULL;
    for (uint32_t i = 0; i < COUNT_OF(names); i++)
        if (places >> i & 1)
            text_printf(&text, "%s%s", text ? " or " : "", names[i]);
    return text;
}

static bool check_place(Checker *c, const Annotation *annotation, uint32_t allowed, uint32_t place) {
    if (!(allowed & place))
        check_error(c, annotation->loc, "[%s] is for %s", annotation->name, describe_places(allowed));
    return allowed & place;
}

// Returns whether it is well formed.
static bool check_known(Checker *c, const Annotation *annotation, uint32_t place) {
    uint32_t count = LEN(annotation->arguments), least = annotation->word->least, most = annotation->word->most;
    if (count >= least && count <= most)
        return check_place(c, annotation, annotation->word->places, place);
    check_error(c, annotation->loc, "[%s] takes %s%u argument%s, not %u", annotation->name,
                least == most ? "" : format("%u to ", least), most, most == 1 ? "" : "s", count);
    return false;
}

static const char *without_namespace(const char *name) { return strrchr(name, ':') ? strrchr(name, ':') + 1 : name; }

// The attribute of the vocabulary that `name` is probably a slip for, or NULL.
static const Word *intended_attribute(const char *name) {
    enum { LETTERS_FOR_A_SLIP = 8, MOST_SLIPS = 3, LONGEST = 100 };
    const Word *nearest = NULL;
    size_t limit = MIN(1 + strlen(name) / LETTERS_FOR_A_SLIP, MOST_SLIPS) + 1;
    for (const Word *word = vocabulary; word->name && strlen(name) < LONGEST; word++) {
        if (word->kind != WORD_ATTRIBUTE)
            continue;
        size_t distance = is_same_word(name, without_namespace(word->name)) ? 1 : edit_distance(name, word->name);
        if (distance < limit) {
            nearest = word;
            limit = distance;
        }
    }
    return nearest;
}

static void report_unknown(Checker *c, const Annotation *annotation) {
    const Word *intended = intended_attribute(annotation->name);
    if (intended) {
        check_error(c, annotation->loc, "there is no attribute [%s]", annotation->name);
        check_note(c, NO_LOC, "did you mean [%s]?", intended->name);
    } else if (!c->scope.quiet) {
        report_warning(annotation->loc, "the attribute [%s] is not known, and has no effect", annotation->name);
    }
}

static uint32_t places_of_user_attribute(const Decl *definition) {
    uint32_t places = 0;
    FOR_EACH (usage, definition->annotations) {
        if (!equal(usage.name, "__AttributeUsage") || LEN(usage.arguments) != 1 || !usage.arguments[0]->name)
            continue;
        const char *target = usage.arguments[0]->name;
        places |= equal(target, "Struct")     ? ON_STRUCT | ON_ENUM
                  : equal(target, "Function") ? ON_FUNCTION
                  : equal(target, "Param")    ? ON_PARAMETER
                                              : ON_VARIABLE | ON_PARAMETER;
    }
    return places;
}

static Decl *attribute_struct(Checker *c, const char *stem) {
    FOR_EACH_OF (namesake, name_entry(c, format("%sAttribute", stem))->globals)
        if (namesake->kind == DECL_STRUCT && places_of_user_attribute(namesake))
            return namesake;
    return NULL;
}

Decl *user_attribute_named(Checker *c, const char *name) {
    Text joined = NULL;
    for (const char *letter = name; *letter; letter += *letter == ':' ? 2 : 1)
        text_append_span(&joined, *letter == ':' ? "_" : letter, 1);
    Decl *definition = joined ? attribute_struct(c, joined) : NULL;
    arrfree(joined);
    return definition ? definition : attribute_struct(c, without_namespace(name));
}

static void check_user_attribute(Checker *c, const Annotation *annotation, Decl *definition, uint32_t place) {
    check_place(c, annotation, places_of_user_attribute(definition), place);
    Decl **fields = fields_of(c, definition);
    if (LEN(annotation->arguments) > LEN(fields))
        return check_error(c, annotation->loc, "[%s] takes %u arguments", annotation->name, LEN(fields));
    FOR_EACH (argument, annotation->arguments)
        coerce(c, check_value(c, argument), type_of(c, fields[argument_index], NULL));
}

static void check_stage(Checker *c, const Annotation *annotation) {
    const Expr *stage = annotation->arguments[0];
    if (stage->kind != EXPR_STRING || !find_word(WORD_STAGE, stage->name))
        check_error(c, annotation->loc, "[shader] takes the name of a stage, such as \"compute\"");
}

static void check_wave_size(Checker *c, const Annotation *annotation) {
    enum { NARROWEST = 4, WIDEST = 128 };
    Term *size = require_integer(c, check_value(c, annotation->arguments[0]), "a wave's size");
    if (size->kind == TERM_CONSTANT &&
        (size->bits < NARROWEST || size->bits > WIDEST || (size->bits & (size->bits - 1))))
        check_error(c, annotation->loc, "a wave's size is a power of two from %d to %d", NARROWEST, WIDEST);
}

// `register(t3, space1)`, perhaps after a profile. A slip here would otherwise bind another slot.
static void check_register(Checker *c, const Annotation *annotation) {
    FOR_EACH (part, annotation->arguments) {
        const char *word = part->kind == EXPR_INDEX ? part->base->name : part->name;
        size_t letters = word && strncmp(word, "space", strlen("space")) == 0    ? strlen("space")
                         : word && strchr("btus", tolower((unsigned char)*word)) ? 1
                                                                                 : 0;
        bool is_profile = word && !part_index && LEN(annotation->arguments) > 1 && strlen(word) > 1 && word[1] == 's';
        if (!is_profile && (!letters || !word[letters] || word[letters + strspn(word + letters, "0123456789")]))
            check_error(c, part->loc,
                        "a register is b, t, u or s and a number, such as 't3', and a space is such as 'space1'");
    }
}

static bool places_a_resource(const Word *word) {
    static const char names[][24] = {"vk::binding", "gl::binding", "vk::counter_binding", "binding", "set", "register"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (equal(word->name, names[i]))
            return true;
    return false;
}

// slangc takes these and hands out the slots as if they were not there, so hosts expect that.
static const char *why_binding_is_idle(const Decl *decl, const Annotation *annotation) {
    if (decl->kind == DECL_VARIABLE && is_instance_member(decl))
        return "a field's resources take the slots after those of the fields before it";
    if (decl->kind == DECL_PARAMETER && equal(annotation->word->name, "register"))
        return "only a global takes a register";
    if (equal(annotation->word->name, "vk::counter_binding"))
        return "a buffer's counter takes the binding after the buffer's";
    return NULL;
}

static void check_values(Checker *c, Decl *decl, const Annotation *annotation) {
    const char *name = annotation->word->name;
    const char *why_idle = places_a_resource(annotation->word) ? why_binding_is_idle(decl, annotation) : NULL;
    if (why_idle)
        report_warning(annotation->loc, "'%s' has no effect here: %s", annotation->name, why_idle);
    if (equal(name, "numthreads") && annotation != find_annotation(decl->annotations, name))
        check_error(c, annotation->loc, "'%s' already has [numthreads]", decl->name);
    else if (equal(name, "numthreads"))
        read_group_size(c, self_term(c, decl));
    else if (equal(name, "shader"))
        check_stage(c, annotation);
    else if (equal(name, "WaveSize"))
        check_wave_size(c, annotation);
    else if (equal(name, "register"))
        check_register(c, annotation);
    else if ((equal(name, "packoffset") || equal(name, "offset")) && place_of(decl) != (ON_VARIABLE | ON_FIELD))
        check_error(c, annotation->loc, "'%s' is for a member of a cbuffer or a struct", annotation->name);
    else if (equal(name, "TreatAsDifferentiable") && is_requirement(decl) && !decl->body)
        check_error(c, annotation->loc,
                    "[TreatAsDifferentiable] is for an implementation; mark a requirement [Differentiable]");
}

// `decl` is NULL for a statement.
static void check_annotation(Checker *c, Annotation *annotation, Decl *decl, uint32_t place) {
    if (!annotation->loc.line) // the core library has words of its own
        return;
    bool is_exact = annotation->word && equal(annotation->name, annotation->word->name);
    Decl *definition = is_exact ? NULL : user_attribute_named(c, annotation->name);
    if (definition) {
        annotation->word = NULL;
        check_user_attribute(c, annotation, definition, place);
    } else if (!annotation->word) {
        report_unknown(c, annotation);
    } else if (check_known(c, annotation, place) && decl) {
        check_values(c, decl, annotation);
    }
}

void check_attributes(Checker *c, Decl *decl) {
    for (uint32_t i = 0; i < LEN(decl->annotations); i++)
        check_annotation(c, &decl->annotations[i], decl, place_of(decl));
    Term *type = decl->kind == DECL_VARIABLE || decl->kind == DECL_PARAMETER ? info(decl)->type : NULL;
    if (type && type->builtin == BUILTIN_POINTER && (decl->modifiers & (MOD_VOLATILE | MOD_COHERENT))) {
        check_error(c, decl->loc, "a pointer cannot be volatile or coherent");
        check_note(c, NO_LOC, "point to an Atomic<T>, or mark the buffer or the groupshared variable");
    }
}

void check_statement_attributes(Checker *c, Stmt *stmt) {
    uint32_t place = stmt->kind == STMT_LOOP || stmt->kind == STMT_DO_WHILE ? ON_LOOP : ON_OTHER;
    for (uint32_t i = 0; i < LEN(stmt->annotations); i++)
        check_annotation(c, &stmt->annotations[i], NULL, place);
}
