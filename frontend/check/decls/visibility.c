// Which declarations a module imports, and which of those it may use.
#include "frontend/check/check.h"

Visibility visibility_of(const Decl *decl) {
    if (decl->modifiers & (MOD_PRIVATE | MOD_INTERNAL))
        return decl->modifiers & MOD_PRIVATE ? VISIBILITY_PRIVATE : VISIBILITY_INTERNAL;
    if (is_core(decl) || !info(decl)->unit->hides_by_default || (decl->modifiers & MOD_PUBLIC) ||
        info(decl)->is_synthesised)
        return VISIBILITY_PUBLIC;
    DeclKind parent = decl->parent->kind;
    bool inherits = info(decl)->unit->members_inherit || (decl->kind != DECL_VARIABLE && decl->kind != DECL_FUNCTION);
    bool is_public = info(decl)->unit->is_public || decl->kind == DECL_NAMESPACE || parent == DECL_ENUM ||
                     parent == DECL_INTERFACE || info(decl)->variable.cbuffer ||
                     (parent == DECL_STRUCT && inherits && visibility_of(decl->parent) == VISIBILITY_PUBLIC);
    return is_public ? VISIBILITY_PUBLIC : VISIBILITY_INTERNAL;
}

bool is_accessible(Checker *c, Decl *decl) {
    Decl *from = c->scope.container;
    if (is_core(decl) || !from || is_core(from) || info(from)->is_synthesised)
        return true;
    if (!(decl->modifiers & MOD_PRIVATE))
        return info(decl)->unit == info(from)->unit || visibility_of(decl) == VISIBILITY_PUBLIC;
    Decl *owner = decl->parent->kind == DECL_EXTENSION ? info(decl->parent)->type->decl : decl->parent;
    for (; from; from = from->parent)
        if (from == owner || (from->kind == DECL_EXTENSION && info(from)->type && info(from)->type->decl == owner))
            return true;
    return !is_type_body(decl->parent);
}

static bool sees_unit(Checker *c, const Unit *wanted) {
    Unit *from = info(c->scope.container)->unit;
    FOR_EACH_OF (unit, from ? from->visible : NULL)
        if (unit == wanted)
            return true;
    return false;
}

bool is_visible(Checker *c, const Decl *decl) { return !c->scope.container || sees_unit(c, info(decl)->unit); }

bool sees_glsl(Checker *c) { return c->glsl && c->scope.container && sees_unit(c, c->glsl); }
