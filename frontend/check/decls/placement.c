// Where each kind of declaration may stand, and which modifiers it may have there.
#include "frontend/check/check.h"

static bool is_global_scope(const Decl *decl) { return decl->kind == DECL_MODULE || decl->kind == DECL_NAMESPACE; }

static const char *why_not_a_requirement(const Decl *decl) {
    if (decl->kind == DECL_VARIABLE && (decl->modifiers & (MOD_STATIC | MOD_CONST)) != (MOD_STATIC | MOD_CONST))
        return "an interface can require a 'static const' or a property, but no other variable";
    if (is_type_body(decl) || decl->kind == DECL_ALIAS)
        return "an interface cannot define a type; require one with 'associatedtype'";
    return decl->kind == DECL_CONSTRUCTOR && decl->body ? "an interface's '__init' cannot have a body" : NULL;
}

static const char *why_misplaced(const Decl *decl) {
    const Decl *parent = decl->parent;
    if (parent->kind == DECL_INTERFACE)
        return why_not_a_requirement(decl);
    if (decl->kind == DECL_ASSOCIATED_TYPE)
        return "'associatedtype' belongs in an interface; here write 'typealias'";
    if (decl->kind == DECL_SUBSCRIPT && !is_type_body(parent))
        return "'__subscript' belongs in a struct, an interface or an extension";
    if (decl->kind == DECL_VARIABLE && parent->kind == DECL_EXTENSION && is_instance_member(decl) &&
        !(decl->modifiers & MOD_EXTERN))
        return "an extension cannot add a field; add a property";
    return decl->kind == DECL_EXTENSION && !is_global_scope(parent) ? "an extension belongs at the top of a file"
                                                                    : NULL;
}

static const char *why_modifiers_are_wrong(const Decl *decl) {
    uint32_t modifiers = decl->modifiers;
    bool is_parameter = decl->kind == DECL_PARAMETER;
    if ((modifiers & (MOD_OUT | MOD_REF)) && !is_parameter && decl->parent->kind != DECL_MODULE)
        return "'out', 'inout' and '__ref' are for parameters";
    if ((modifiers & (MOD_GROUPSHARED | MOD_UNIFORM)) && !is_parameter && decl->kind != DECL_VARIABLE)
        return "'groupshared' and 'uniform' are for variables";
    if ((modifiers & MOD_GROUPSHARED) && is_instance_member(decl))
        return "a field cannot be 'groupshared'; make it 'static groupshared'";
    if ((modifiers & MOD_UNIFORM) && !is_parameter && is_callable(decl->parent))
        return "a local variable cannot be 'uniform'";
    if ((modifiers & MOD_OUT) && decl->semantic && has_annotation(decl->parent, "numthreads"))
        return "a compute kernel's system value cannot be an output";
    if ((modifiers & MOD_CONST) && (modifiers & MOD_OUT))
        return "a parameter cannot be both 'const' and an output";
    if (__builtin_popcount(modifiers & (MOD_PUBLIC | MOD_INTERNAL | MOD_PRIVATE)) > 1)
        return "a declaration can have only one of 'public', 'internal' and 'private'";
    if ((modifiers & MOD_PRIVATE) && (is_global_scope(decl->parent) || decl->parent->kind == DECL_INTERFACE))
        return "'private' is for the members of a struct or an extension";
    if ((modifiers & MOD_OUT) && decl->init)
        return "an 'out' or 'inout' parameter cannot have a default value";
    if ((modifiers & MOD_GROUPSHARED) && decl->init)
        return "a 'groupshared' variable cannot have an initial value; let a thread write it";
    if ((modifiers & MOD_STATIC) && decl->bit_width)
        return "a bit field cannot be 'static'";
    if ((modifiers & MOD_STATIC) && is_specialisation_constant(decl))
        return "the host sets a specialisation constant, so it cannot be 'static'";
    bool lacks_value =
        decl->kind == DECL_VARIABLE && !decl->init && !is_requirement(decl) && !is_callable(decl->parent);
    if (lacks_value && (modifiers & (MOD_STATIC | MOD_CONST | MOD_EXTERN)) == (MOD_STATIC | MOD_CONST))
        return "a 'static const' needs a value, or 'extern' to take one from another module";
    return NULL;
}

static void check_accessor(Checker *c, Decl *accessor) {
    bool is_setter = equal(accessor->name, "set");
    Term *stored = info(accessor->parent)->type;
    if (LEN(accessor->params) > is_setter)
        check_error(c, accessor->params[is_setter]->loc, "'%s' takes %s", accessor->name,
                    is_setter ? "only the new value" : "no parameters");
    else if (is_setter && !types_agree(c, info(accessor->params[0])->type, stored))
        check_error(c, accessor->params[0]->loc, "the new value must have type '%s'", term_name(stored));
    FOR_EACH (other, accessor->parent->members)
        if (is_requirement(accessor) && accessor->body && !other->body)
            return check_error(c, accessor->loc, "'%s' has a default, so '%s' needs one too", accessor->name,
                               other->name);
}

// A struct, an enum or an interface in `type` that other modules cannot name; or NULL.
static Term *hidden_part(Term *type) {
    if (type->kind == TERM_DECL && visibility_of(type->decl) < VISIBILITY_PUBLIC)
        return type;
    Term *hidden = NULL;
    for (uint32_t i = 0; i < type->count && !hidden; i++)
        hidden = i && type->args[i] == type->args[i - 1] ? NULL : hidden_part(type->args[i]);
    return hidden;
}

static void check_public(Checker *c, Decl *decl) {
    Decl *parent = decl->parent;
    if (parent->kind == DECL_STRUCT && visibility_of(parent) < VISIBILITY_PUBLIC)
        return check_error(c, decl->loc, "'%s' cannot be public, since '%s' is not", decl->name, parent->name);
    for (uint32_t i = 0; i <= LEN(decl->params) && !is_type_body(decl) && parent->kind != DECL_EXTENSION; i++) {
        Decl *part = i ? decl->params[i - 1] : decl;
        Term *hidden = info(part)->type ? hidden_part(info(part)->type) : NULL;
        if (hidden)
            check_error(c, part->loc, "'%s' is public, so '%s' must be too", decl->name, term_name(hidden));
    }
}

static void check_override(Checker *c, Decl *decl) {
    if (is_type_body(decl->parent))
        FOR_EACH_OF (facet, facets_of(c, this_type(c, decl->parent)))
            if (facet.owner->decl != decl->parent && find_direct_member(facet.owner->decl, decl->name))
                return;
    check_error(c, decl->loc, "'%s' is marked 'override', but no interface of its type has such a member", decl->name);
}

static void check_stored_type(Checker *c, Decl *variable) {
    Term *type = info(variable)->type;
    bool needs_size = variable->kind == DECL_VARIABLE &&
                      (is_callable(variable->parent) || (variable->modifiers & (MOD_STATIC | MOD_GROUPSHARED)));
    if (needs_size && !variable->init && !(variable->modifiers & MOD_EXTERN) && is_unsized(c, type))
        check_error(c, variable->loc, "'%s' needs a size", variable->name);
    if (type->builtin == BUILTIN_ARRAY && type->args[0]->builtin == BUILTIN_ARRAY && is_unsized(c, type->args[0]))
        check_error(c, variable->loc, "only an array's first size can be left out");
    if (is_pack(type) && variable->kind == DECL_VARIABLE && variable->type_expr)
        check_error(c, variable->loc, "a variable cannot be a pack; make it a 'Tuple<%s>'", term_name(type));
    if (is_specialisation_constant(variable) && !is_error(type) && !scalar_kind_of(c, type))
        check_error(c, variable->loc, "a specialisation constant must be a scalar, not '%s'", term_name(type));
    if (is_void(type) && variable->name && variable->type_expr)
        check_error(c, variable->loc, "'%s' cannot have type void", variable->name);
    if (is_resource(type) && type->count && has_annotation(type->decl, "__buffer") && holds_resource(c, type->args[0]))
        check_error(c, variable->loc, "the elements of a buffer cannot hold resources");
}

void check_placement(Checker *c, Decl *decl) {
    const char *problem = why_misplaced(decl);
    problem = problem ? problem : why_modifiers_are_wrong(decl);
    if (problem)
        return check_error(c, decl->loc, "%s", problem);
    check_attributes(c, decl);
    if (decl->kind == DECL_ACCESSOR)
        check_accessor(c, decl);
    else if (decl->modifiers & MOD_OVERRIDE)
        check_override(c, decl);
    if ((decl->modifiers & MOD_PUBLIC) && decl->name)
        check_public(c, decl);
    if (decl->kind == DECL_VARIABLE || decl->kind == DECL_PARAMETER)
        check_stored_type(c, decl);
}
