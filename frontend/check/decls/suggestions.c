// "Did you mean": the nearest name to one that was not found.
#include "frontend/check/decls/attributes.h"
#include <ctype.h>

typedef struct {
    const char *wanted, *best;
    size_t distance;
} Suggestion;

size_t edit_distance(const char *a, const char *b) {
    size_t length = strlen(b), *row = NEW_SCRATCH(size_t, length + 1);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t changed = diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
        }
    }
    size_t distance = row[length];
    scratch_free(row);
    return distance;
}

static void consider(Suggestion *suggestion, const char *name) {
    enum { LONGEST = 100 };
    if (!name || equal(name, suggestion->wanted) || strlen(name) > LONGEST || strlen(suggestion->wanted) > LONGEST)
        return;
    size_t distance = edit_distance(suggestion->wanted, name);
    if (distance < suggestion->distance)
        *suggestion = (Suggestion){suggestion->wanted, name, distance};
}

static void consider_all(Suggestion *suggestion, Decl **decls) {
    FOR_EACH (decl, decls)
        consider(suggestion, decl->name);
}

void suggest_name(Checker *c, Term *type, const char *name) {
    enum { MAX_SUGGESTIONS = 20 }; // each reads every name
    if (c->scope.quiet || error_count() > MAX_SUGGESTIONS)
        return;
    if (!type && core_declarations(c, intern(format("glsl %s", name))))
        return check_note(c, NO_LOC, "that is a name from GLSL, which 'import glsl;' declares");
    Suggestion suggestion = {name, NULL, (strlen(name) + 1) / 3 + 1};
    if (type) {
        FOR_EACH_OF (facet, facets_of(c, type))
            consider_all(&suggestion, facet.owner->decl->members);
    } else {
        consider_all(&suggestion, c->scope.locals);
        for (Decl *container = c->scope.container; container; container = container->parent) {
            consider_all(&suggestion, container->params);
            consider_all(&suggestion, container->members);
        }
        for (uint32_t i = 0; core_declaration_name(i); i++)
            if (!strchr(core_declaration_name(i), ' ')) // extensions and the module `glsl` are filed under two words
                consider(&suggestion, core_declaration_name(i));
    }
    if (suggestion.best)
        check_note(c, NO_LOC, "did you mean '%s'?", suggestion.best);
}
