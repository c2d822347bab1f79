// Narrows a long list of overloads, such as an `operator*` for each of many structs, to those that a call could mean.
#include "frontend/check/check.h"
#include <stdlib.h>

typedef struct {
    const Decl *structure;
    uintptr_t position;
} Requirement;

typedef struct OverloadIndex {
    uint32_t *general; // positions in the list
    struct {
        Requirement key;
        uint32_t *value;
    } * special;
} OverloadIndex;

// The struct of a type that is implicitly made from no other struct and from no number; or NULL.
static const Decl *exclusive_struct(Checker *c, const Term *type) {
    if (!type || !is_decl_kind(type, DECL_STRUCT) || is_core(type->decl) ||
        info(type->decl)->structure.has_conversions || (type->decl->modifiers & MOD_EXTERN))
        return NULL;
    check_header(c, type->decl);
    FOR_EACH (extension, info(type->decl)->structure.extensions)
        if (info(extension)->structure.has_conversions)
            return NULL;
    FOR_EACH (base, info(type->decl)->bases)
        if (!is_interface(base))
            return NULL;
    return info(type->decl)->progress[STEP_HEADER] == FINISHED ? type->decl : NULL;
}

// Its first parameter that takes only one struct; the struct is NULL if it has none.
static Requirement requirement_of(Checker *c, Decl *function) {
    if (!is_callable(function) || info(function)->derivative.derived_from)
        return (Requirement){0};
    check_header(c, function);
    FOR_EACH (param, function->params) {
        if (!info(param)->type || param->init || is_pack(info(param)->type))
            break;
        const Decl *structure = exclusive_struct(c, info(param)->type);
        if (structure)
            return (Requirement){structure, param_index};
    }
    return (Requirement){0};
}

static bool is_settled(Checker *c, const Term *type) {
    return type && !c->has_equalities &&
           (type->builtin == BUILTIN_SCALAR || is_shaped(type) || exclusive_struct(c, type));
}

bool may_take(Checker *c, Decl *function, Term **types) {
    Requirement wanted = requirement_of(c, function);
    Term *given = wanted.structure && wanted.position < LEN(types) ? types[wanted.position] : NULL;
    return !is_settled(c, given) || given->decl == wanted.structure;
}

// The first few are always tried, so that an error can list them.
static OverloadIndex *build_index(Checker *c, Decl **overloads) {
    OverloadIndex *index = NEW(OverloadIndex);
    FOR_EACH (function, overloads) {
        Requirement wanted = function_index < FEW_OVERLOADS ? (Requirement){0} : requirement_of(c, function);
        uint32_t *positions = wanted.structure ? hmget(index->special, wanted) : index->general;
        arrput(positions, function_index);
        if (wanted.structure)
            hmput(index->special, wanted, positions);
        else
            index->general = positions;
    }
    return index;
}

static int ascending(const void *a, const void *b) { return (int)(*(const uint32_t *)a - *(const uint32_t *)b); }

static uint32_t *positions_for(Checker *c, Decl **overloads, Term **types) {
    if (!info(overloads[0])->function.overload_index)
        info(overloads[0])->function.overload_index = build_index(c, overloads);
    OverloadIndex *index = info(overloads[0])->function.overload_index;
    uint32_t *positions = NULL;
    FOR_EACH (position, index->general)
        arrput(positions, position);
    FOR_EACH (type, types)
        FOR_EACH_OF (position, hmget(index->special, ((Requirement){type->decl, type_index})))
            arrput(positions, position);
    qsort(positions, LEN(positions), sizeof *positions, ascending);
    return positions;
}

Decl **overloads_for(Checker *c, Decl **overloads, Term **types) {
    // Until the extensions are filed, one of them may still add a conversion.
    bool narrows =
        types && LEN(overloads) > FEW_OVERLOADS && c->filed_extensions == LEN(c->extensions) && !c->filing_depth;
    FOR_EACH (type, types)
        narrows = narrows && is_settled(c, type);
    uint32_t *positions = narrows ? positions_for(c, overloads, types) : NULL;
    Decl **chosen = NULL;
    for (uint32_t i = 0; i < (narrows ? LEN(positions) : LEN(overloads)); i++)
        arrput(chosen, overloads[narrows ? positions[i] : i]);
    arrfree(positions);
    return chosen;
}

Term **types_of(Expr **arguments) {
    Term **types = NULL;
    FOR_EACH (argument, arguments)
        arrput(types, argument->type);
    return types;
}
