// What the attributes that sd reads may stand on, and take; and the user's own attributes. Others are ignored.
#include "frontend/check/check.h"
#include <ctype.h>
#include <strings.h>

enum {
    ON_FUNCTION = 1 << 0, // also constructors, properties, subscripts and their accessors
    ON_VARIABLE = 1 << 1,
    ON_PARAMETER = 1 << 2,
    ON_STRUCT = 1 << 3,
    ON_INTERFACE = 1 << 4,
    ON_ENUM = 1 << 5,
    ON_LOOP = 1 << 6,
    ON_FIELD = 1 << 7,
};

static const struct {
    char name[24];
    uint8_t places, least, most; // arguments
} attributes[] = {
    {"AutoPyBindCUDA", ON_FUNCTION, 0, 0},
    {"BackwardDerivative", ON_FUNCTION, 1, 1},
    {"BackwardDerivativeOf", ON_FUNCTION, 1, 1},
    {"BackwardDifferentiable", ON_FUNCTION, 0, 1},
    {"CudaDeviceExport", ON_FUNCTION, 0, 0},
    {"CudaKernel", ON_FUNCTION, 0, 0},
    {"DerivativeMember", ON_FIELD, 1, 1},
    {"Differentiable", ON_FUNCTION, 0, 1},
    {"Flags", ON_ENUM, 0, 0},
    {"ForceInline", ON_FUNCTION, 0, 0},
    {"ForceUnroll", ON_LOOP, 0, 1},
    {"ForwardDerivative", ON_FUNCTION, 1, 1},
    {"ForwardDerivativeOf", ON_FUNCTION, 1, 1},
    {"ForwardDifferentiable", ON_FUNCTION, 0, 0},
    {"MaxIters", ON_LOOP, 1, 1},
    {"NoDiffThis", ON_FUNCTION, 0, 0},
    {"PreferCheckpoint", ON_FUNCTION, 0, 0},
    {"PreferRecompute", ON_FUNCTION, 0, 1},
    {"PrimalSubstitute", ON_FUNCTION, 1, 1},
    {"PrimalSubstituteOf", ON_FUNCTION, 1, 1},
    {"TorchEntryPoint", ON_FUNCTION, 0, 0},
    {"TreatAsDifferentiable", ON_FUNCTION | ON_INTERFACE, 0, 0},
    {"UnscopedEnum", ON_ENUM, 0, 0},
    {"WaveSize", ON_FUNCTION, 1, 3},
    {"anyValueSize", ON_INTERFACE, 1, 1},
    {"loop", ON_LOOP, 0, 0},
    {"mutating", ON_FUNCTION, 0, 0},
    {"nonmutating", ON_FUNCTION, 0, 0},
    {"numthreads", ON_FUNCTION, 1, 3},
    {"shader", ON_FUNCTION, 1, 1},
    {"unroll", ON_LOOP, 0, 1},
};

static uint32_t place_of(const Decl *decl) {
    switch (decl->kind) {
    case DECL_VARIABLE: return is_instance_member(decl) ? ON_VARIABLE | ON_FIELD : ON_VARIABLE;
    case DECL_PARAMETER: return ON_PARAMETER;
    case DECL_STRUCT: return ON_STRUCT;
    case DECL_INTERFACE: return ON_INTERFACE;
    case DECL_ENUM: return ON_ENUM;
    case DECL_PROPERTY:
    case DECL_SUBSCRIPT: return ON_FUNCTION;
    default: return is_callable(decl) ? ON_FUNCTION : 0;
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

// Returns whether it is one of the table's, and is well formed.
static bool check_known(Checker *c, const Annotation *annotation, uint32_t place) {
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        if (strcasecmp(attributes[i].name, annotation->name) != 0)
            continue;
        uint32_t count = LEN(annotation->arguments), least = attributes[i].least, most = attributes[i].most;
        if (count >= least && count <= most)
            return check_place(c, annotation, attributes[i].places, place);
        check_error(c, annotation->loc, "[%s] takes %s%u argument%s, not %u", annotation->name,
                    least == most ? "" : format("%u to ", least), most, most == 1 ? "" : "s", count);
    }
    return false;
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

// `[__AttributeUsage(_AttributeTargets.Var)] struct RangeAttribute { ... }` defines [Range].
static void check_user_attribute(Checker *c, const Annotation *annotation, uint32_t place) {
    Decl **namesakes = name_entry(c, format("%sAttribute", annotation->name))->globals;
    uint32_t places =
        LEN(namesakes) == 1 && namesakes[0]->kind == DECL_STRUCT ? places_of_user_attribute(namesakes[0]) : 0;
    if (!places)
        return;
    check_place(c, annotation, places, place);
    Decl **fields = fields_of(c, namesakes[0]);
    if (LEN(annotation->arguments) > LEN(fields))
        return check_error(c, annotation->loc, "[%s] takes %u arguments", annotation->name, LEN(fields));
    FOR_EACH (argument, annotation->arguments)
        coerce(c, check_value(c, argument), type_of(c, fields[argument_index], NULL));
}

void read_group_size(Checker *c, Term *entry, uint32_t size[3]) {
    enum { MAX_GROUP_SIZE = 1 << 16 };
    const Annotation *annotation = find_annotation(entry->decl->annotations, "numthreads");
    size[0] = size[1] = size[2] = 1;
    if (!annotation)
        return;
    Scope saved = enter_scope(c, entry->decl);
    for (uint32_t i = 0; i < MIN(LEN(annotation->arguments), 3); i++) {
        Term *count = substitute(
            c, require_integer(c, check_value(c, annotation->arguments[i]), "a count in [numthreads]"), entry);
        if (count->kind == TERM_CONSTANT && (count->bits < 1 || count->bits > MAX_GROUP_SIZE))
            check_error(c, annotation->loc, "a count in [numthreads] must be from 1 to %d, not %s", MAX_GROUP_SIZE,
                        term_name(count));
        size[i] = (uint32_t)count->bits;
    }
    leave_scope(c, saved);
}

static void check_stage(Checker *c, const Annotation *annotation) {
    static const char stages[] = " compute vertex fragment pixel geometry hull domain mesh amplification task node "
                                 "raygeneration intersection anyhit closesthit miss callable dispatch ";
    const Expr *stage = annotation->arguments[0];
    if (stage->kind != EXPR_STRING || !strstr(stages, format(" %s ", stage->name)))
        check_error(c, annotation->loc, "[shader] takes the name of a stage, such as \"compute\"");
}

static void check_wave_size(Checker *c, const Annotation *annotation) {
    enum { NARROWEST = 4, WIDEST = 128 };
    Term *size = require_integer(c, check_value(c, annotation->arguments[0]), "a wave's size");
    if (size->kind == TERM_CONSTANT &&
        (size->bits < NARROWEST || size->bits > WIDEST || (size->bits & (size->bits - 1))))
        check_error(c, annotation->loc, "a wave's size is a power of two from %d to %d", NARROWEST, WIDEST);
}

static void check_values(Checker *c, Decl *decl, const Annotation *annotation) {
    const char *name = annotation->name;
    if (strcasecmp(name, "numthreads") == 0 && annotation != find_annotation(decl->annotations, name))
        check_error(c, annotation->loc, "'%s' already has [numthreads]", decl->name);
    else if (strcasecmp(name, "numthreads") == 0)
        read_group_size(c, self_term(c, decl), (uint32_t[3]){0});
    else if (strcasecmp(name, "shader") == 0)
        check_stage(c, annotation);
    else if (equal(name, "WaveSize"))
        check_wave_size(c, annotation);
    else if (equal(name, "TreatAsDifferentiable") && is_requirement(decl) && !decl->body)
        check_error(c, annotation->loc,
                    "[TreatAsDifferentiable] is for an implementation; mark a requirement [Differentiable]");
}

// `register(t3, space1)`, perhaps after a profile. A slip here would otherwise bind another slot.
static void check_register(Checker *c, const Annotation *annotation) {
    FOR_EACH (part, annotation->arguments) {
        const char *word = part->kind == EXPR_INDEX ? part->base->name : part->name;
        size_t letters = word && strncmp(word, "space", strlen("space")) == 0     ? strlen("space")
                         : word && strchr("btusc", tolower((unsigned char)*word)) ? 1
                                                                                  : 0;
        bool is_profile = word && !part_index && LEN(annotation->arguments) > 1 && strlen(word) > 1 && word[1] == 's';
        if (!is_profile && (!letters || !word[letters] || word[letters + strspn(word + letters, "0123456789")]))
            check_error(c, part->loc,
                        "a register is b, t, u or s and a number, such as 't3', and a space is such as 'space1'");
    }
}

void check_attributes(Checker *c, Decl *decl) {
    for (uint32_t i = 0; i < LEN(decl->annotations); i++) {
        const Annotation *annotation = &decl->annotations[i];
        if (check_known(c, annotation, place_of(decl)))
            check_values(c, decl, annotation);
        else if (equal(annotation->name, "register"))
            check_register(c, annotation);
        else
            check_user_attribute(c, annotation, place_of(decl));
    }
}

void check_statement_attributes(Checker *c, Stmt *stmt) {
    FOR_EACH (annotation, stmt->annotations)
        check_known(c, &annotation, stmt->kind == STMT_LOOP || stmt->kind == STMT_DO_WHILE ? ON_LOOP : 0);
}
