// Uses of declarations, members, swizzles and elements; and which of them can be assigned to.
#include "frontend/check/check.h"

static Decl *this_variable(Checker *c) {
    for (Decl *decl = c->scope.container; decl; decl = decl->parent) {
        if (is_callable(decl) && !info(decl->parent)->structure.is_lambda)
            return info(decl)->function.this_var;
        if (is_type_body(decl) && !info(decl)->structure.is_lambda) {
            if (!c->scope.initialised_field)
                return NULL;
            if (!info(decl)->function.this_var)
                info(decl)->function.this_var =
                    new_variable(DECL_VARIABLE, "this", decl, this_type(c, decl), MOD_CONST);
            return info(decl)->function.this_var;
        }
    }
    return NULL;
}

Expr *implicit_this(Checker *c, Loc loc) {
    Decl *variable = this_variable(c);
    return variable ? captured_expr(c, loc, variable) : NULL;
}

Expr *this_expr(Checker *c, Loc loc) {
    Expr *self = implicit_this(c, loc);
    return self ? self : error_expr(c, loc, "there is no 'this' outside a method, or in a static one");
}

Expr *overloads_expr(Loc loc, Expr *base, Member *members) {
    Expr *expr = new_expr(EXPR_OVERLOADS, loc, NULL);
    expr->base = base;
    expr->members = members;
    return expr;
}

Expr *field_expr(Checker *c, Loc loc, Expr *base, Decl *field) {
    Term *structure = normalise(c, base->type);
    fields_of(c, field->parent);
    Expr *expr = new_expr(EXPR_FIELD, loc, type_of(c, field, structure));
    expr->base = base;
    expr->decl = field;
    return expr;
}

Expr *dereference(Expr *base) { return wrap_expr(EXPR_DEREF, base, base->type->args[0]); }

Expr *open_descriptor(Checker *c, Expr *handle) {
    Expr **arguments = NULL;
    arrput(arguments, handle);
    return construct(c, handle->loc, handle->type->args[0], arguments);
}

Expr *as_base_struct(Checker *c, Expr *object, Decl *structure) {
    for (Term *type = normalise(c, object->type); type->decl != structure; type = normalise(c, object->type)) {
        if (!is_decl_kind(type, DECL_STRUCT))
            return NULL;
        fields_of(c, type->decl);
        if (!info(type->decl)->structure.base_field)
            return NULL;
        object = field_expr(c, object->loc, object, info(type->decl)->structure.base_field);
    }
    return object;
}

static Expr *instance_member_expr(Checker *c, Loc loc, Expr *base, Member member) {
    Decl *decl = member.decl;
    Expr *object = base && base->type ? base : implicit_this(c, loc);
    if (object && decl->parent->kind == DECL_STRUCT)
        object = as_base_struct(c, object, decl->parent);
    if (!object)
        return error_expr(c, loc, "'%s' is not static, so it needs an object", qualified_name(decl));
    if (decl->kind == DECL_VARIABLE && decl->parent->kind != DECL_STRUCT)
        return error_expr(c, loc, "only a struct can hold a field such as '%s'", decl->name);
    if (decl->kind == DECL_VARIABLE)
        return field_expr(c, loc, object, decl);
    Expr *property = new_expr(EXPR_STORAGE, loc, NULL);
    property->term = term_member(c, decl, member.owner);
    property->type = type_of(c, decl, property->term);
    arrput(property->arguments, object);
    return property;
}

static Expr *variable_use(Checker *c, Loc loc, Expr *base, Member member) {
    Decl *decl = member.decl;
    if (is_instance_member(decl) && info(decl)->variable.cbuffer && !base)
        return field_expr(c, loc, dereference(variable_expr(c, loc, info(decl)->variable.cbuffer)), decl);
    if (is_instance_member(decl))
        return instance_member_expr(c, loc, base, member);
    if (decl->kind == DECL_PROPERTY) {
        Expr *property = new_expr(EXPR_STORAGE, loc, NULL);
        property->term = term_member(c, decl, member.owner);
        property->type = type_of(c, decl, property->term);
        return property;
    }
    if (is_requirement(decl) || decl->kind == DECL_ENUM_CASE) {
        Term *reference = term_member(c, decl, member.owner);
        Expr *value = term_expr(loc, member_term(c, member), type_of(c, decl, reference));
        value->base = base && !base->type ? base->base : base;
        return value;
    }
    if (!is_type_body(decl->parent))
        return captured_expr(c, loc, linked_definition(c, decl));
    Expr *variable = variable_expr(c, loc, decl);
    variable->term = term_member(c, decl, member.owner);
    variable->type = substitute(c, variable->type, variable->term);
    return variable;
}

static bool is_inside(const Decl *inner, const Decl *outer) {
    while (inner && inner != outer)
        inner = inner->parent;
    return inner;
}

static bool is_ambiguous(Checker *c, Member a, Member b) {
    if (a.rank != b.rank || a.decl == b.decl || a.decl->kind == DECL_NAMESPACE || is_requirement(a.decl))
        return false;
    if (linked_definition(c, a.decl) == linked_definition(c, b.decl))
        return false;
    return a.decl->kind != DECL_ALIAS || b.decl->kind != DECL_ALIAS || member_term(c, a) != member_term(c, b);
}

static Expr *single_member_expr(Checker *c, Loc loc, Expr *base, Member member, Member *members) {
    Decl *decl = member.decl;
    switch (decl->kind) {
    case DECL_NAMESPACE: {
        Expr *space = new_expr(EXPR_NAMESPACE, loc, NULL);
        space->name = info(decl)->file.path;
        return space;
    }
    case DECL_VALUE_PARAMETER: return term_expr(loc, term_param(c, decl), type_of(c, decl, NULL));
    case DECL_VARIABLE:
    case DECL_PARAMETER:
    case DECL_PROPERTY:
    case DECL_ENUM_CASE: return variable_use(c, loc, base, member);
    default: {
        member.decl = linked_definition(c, decl);
        Expr *type = type_expr(loc, member_term(c, member));
        type->base = base && !base->type ? base->base : base;
        type->members = LEN(decl->generics) ? members : NULL;
        type->flags = decl->modifiers & MOD_NO_DIFF ? EXPR_IS_UNDIFFERENTIATED : 0;
        if (decl->kind == DECL_ALIAS)
            c->scope.alias_modifiers |= decl->modifiers & MOD_OF_TYPES;
        return type;
    }
    }
}

Expr *members_expr(Checker *c, Loc loc, Expr *base, Member *members) {
    uint32_t kept = 0, nearest = 0;
    Decl *first = members[0].decl;
    FOR_EACH (member, members)
        if (is_accessible(c, member.decl))
            members[kept++] = member;
    if (!kept) {
        Expr *error = error_expr(c, loc, "'%s' is not accessible here", qualified_name(first));
        check_note(c, first->loc, "mark it 'public' where it is declared");
        return error;
    }
    arrsetlen(members, kept);
    FOR_EACH (member, members)
        if (member.rank < members[nearest].rank)
            nearest = member_index;
    Member best = members[nearest];
    bool is_generic =
        LEN(best.decl->generics) && (base || !is_type_body(best.decl) || !is_inside(c->scope.container, best.decl));
    if (is_callable(best.decl) || is_generic) {
        kept = 0;
        FOR_EACH (member, members)
            if (is_callable(member.decl) == is_callable(best.decl))
                members[kept++] = member;
        arrsetlen(members, kept);
        return overloads_expr(loc, base, members);
    }
    FOR_EACH (member, members) {
        if (!is_ambiguous(c, best, member))
            continue;
        Expr *error = error_expr(c, loc, "'%s' is ambiguous", best.decl->name);
        check_note(c, best.decl->loc, "it may be this");
        check_note(c, member.decl->loc, "or this");
        return error;
    }
    return single_member_expr(c, loc, base, best, members);
}

// ---- Elements and swizzles ----

Expr *element_expr(Checker *c, Expr *base, Expr *index) {
    Term *type = normalise(c, base->type), *pack = tuple_members(type), *position = constant_term(c, index);
    Term *count = pack ? term_query(c, QUERY_COUNT, pack, NULL) : type->args[1],
         *element = type->count ? type->args[0] : NULL;
    bool is_known = position && position->kind == TERM_CONSTANT;
    // An index may be guarded by a test of the size, so it is an error only if the monomorphiser reaches it.
    if (is_known && count->kind == TERM_CONSTANT && (int64_t)count->bits != UNSIZED && position->bits >= count->bits &&
        (pack || (count->bits && !is_shaped(type)))) {
        const char *problem = format("index %s is out of bounds for '%s'", term_name(position), term_name(type));
        if (pack)
            return error_expr(c, index->loc, "%s", problem);
        index = new_expr(EXPR_FAULT, index->loc, index->type);
        index->name = problem;
    }
    if (pack &&
        (!is_known || pack->kind != TERM_PACK || position->bits >= pack->count || is_pack(pack->args[position->bits])))
        return error_expr(c, index->loc, "a member of '%s' must be chosen at compile time", term_name(type));
    if (pack)
        element = pack->args[position->bits];
    else if (type->builtin == BUILTIN_MATRIX)
        element = builtin_type(c, BUILTIN_VECTOR, type->args[0], type->args[2], NULL);
    Expr *expr = wrap_expr(EXPR_ELEMENT, base, element);
    arrput(expr->arguments, index);
    return expr;
}

static bool fits(const Term *count, int index) { return count->kind != TERM_CONSTANT || (uint64_t)index < count->bits; }

// Reads one component of a swizzle; a matrix's is row * 4 + column. Returns -1 if there is none.
static int read_component(const Term *type, const char **text) {
    const char *at = *text;
    if (type->builtin == BUILTIN_MATRIX) {
        bool from_zero = at[0] == '_' && at[1] == 'm';
        if (at[0] != '_' || !at[1 + from_zero])
            return -1;
        int row = at[1 + from_zero] - '1' + from_zero, column = at[2 + from_zero] - '1' + from_zero;
        if (row < 0 || row > 3 || column < 0 || column > 3 || !fits(type->args[1], row) || !fits(type->args[2], column))
            return -1;
        *text += 3 + from_zero;
        return row * 4 + column;
    }
    if (type->builtin == BUILTIN_TUPLE) {
        size_t digits = *at == '_' ? strspn(at + 1, "0123456789") : 0;
        *text += digits + 1;
        return digits == 1 ? at[1] - '0' : digits == 2 ? (at[1] - '0') * 10 + at[2] - '0' : -1;
    }
    static const char letters[] = "xyzwrgba";
    const char *letter = strchr(letters, *(*text)++);
    int index = letter ? (int)(letter - letters) % 4 : -1;
    return index >= 0 && (type->builtin == BUILTIN_VECTOR ? fits(type->args[1], index) : index == 0) ? index : -1;
}

static Expr *component_expr(Checker *c, Expr *base, int component) {
    if (base->type->builtin == BUILTIN_MATRIX)
        return element_expr(c, element_expr(c, base, int_expr(c, base->loc, component / 4)),
                            int_expr(c, base->loc, component % 4));
    return base->type->builtin == BUILTIN_TUPLE || is_shaped(base->type)
               ? element_expr(c, base, int_expr(c, base->loc, component))
               : base;
}

static Expr *swizzle_expr(Checker *c, Loc loc, Expr *base, const char *name) {
    Term *type = base->type, **members = NULL;
    bool is_tuple = type->builtin == BUILTIN_TUPLE;
    if (!is_tuple && !is_numeric(c, type))
        return NULL;
    Text components = NULL;
    while (*name) {
        int component = read_component(type, &name);
        if (component < 0 || (!is_tuple && LEN(components) == MAX_SHAPE_SIZE))
            return NULL;
        arrput(components, (char)(component + 1));
        if (is_tuple)
            arrput(members, component_expr(c, base, component)->type);
    }
    if (LEN(components) == 1)
        return is_tuple && is_error(members[0]) ? failed_expr(c, loc) : component_expr(c, base, components[0] - 1);
    Expr *swizzle =
        new_expr(EXPR_SWIZZLE, loc,
                 is_tuple ? tuple_type(c, members, LEN(members))
                          : builtin_type(c, BUILTIN_VECTOR, lane_type(type), term_int(c, LEN(components)), NULL));
    swizzle->base = base;
    swizzle->name = intern_span(components, LEN(components));
    swizzle->integer = LEN(components);
    return swizzle;
}

static bool refers(const Term *type) { return type->builtin == BUILTIN_POINTER || is_constant_buffer(type); }

Expr *member_expr(Checker *c, Loc loc, Expr *base, const char *name) {
    if (has_failed(base))
        return failed_expr(c, loc);
    if (base->kind == EXPR_OVERLOADS && is_callable(base->members[0].decl) &&
        (equal(name, "fwd_diff") || equal(name, "bwd_diff")))
        return derivative_expr(c, loc, base, *name == 'f' ? MODE_FWD : MODE_BWD);
    if (base->kind == EXPR_OVERLOADS)
        base = type_expr(base->loc, require_type(c, base));
    if (has_failed(base))
        return base;
    Term *type = normalise(c, base->type ? base->type : base->term);
    if (base->type && type != base->type && is_shaped(type))
        base = wrap_expr(EXPR_CONVERT, base, type);
    Expr *swizzle = base->type ? swizzle_expr(c, loc, base, name) : NULL;
    if (swizzle)
        return swizzle;
    if (type->builtin == BUILTIN_SCALAR && kind_is_float(type->scalar) && equal(name, "Differential"))
        return type_expr(loc, type);
    Member *members = lookup_member(c, type, name);
    if (LEN(members))
        return members_expr(c, loc, base, members);
    if (base->type && refers(type))
        return member_expr(c, loc, dereference(base), name);
    if (base->type && base->type->builtin == BUILTIN_DESCRIPTOR)
        return member_expr(c, loc, open_descriptor(c, base), name);
    if (equal(name, "This"))
        return type_expr(loc, type);
    Expr *error = error_expr(c, loc, "'%s' has no member '%s'", term_name(type), name);
    suggest_name(c, type, name);
    return error;
}

static Expr *as_index(Checker *c, Expr *index) {
    TypeKind kind = scalar_kind_of(c, index->type);
    if (kind_is_int(kind) || has_failed(index))
        return index;
    Cost cost = 0;
    Expr *converted = try_conversion(c, index, scalar_type(c, TYPE_I32),
                                     !is_shaped(index->type) && is_numeric(c, index->type), &cost);
    return converted ? converted
                     : error_expr(c, index->loc, "an index must be an integer, not '%s'", term_name(index->type));
}

Expr *index_expr(Checker *c, Loc loc, Expr *base, Expr **indices) {
    Term *type = normalise(c, base->type);
    if (has_failed(base))
        return base;
    if (LEN(indices) == 1 && !is_shaped(indices[0]->type) &&
        (type->builtin == BUILTIN_ARRAY || type->builtin == BUILTIN_POINTER || is_shaped(type) ||
         tuple_members(type))) {
        Expr *index = as_index(c, indices[0]);
        if (has_failed(index))
            return index;
        Expr *element = type->builtin == BUILTIN_POINTER ? dereference(binary_expr(c, loc, intern("+"), base, index))
                                                         : element_expr(c, base, index);
        element->loc = loc;
        return element;
    }
    Member *subscripts = lookup_member(c, type, intern("__subscript"));
    if (!LEN(subscripts))
        subscripts = lookup_member(c, type, intern("operator[]"));
    if (LEN(subscripts))
        return call_expr(c, loc, overloads_expr(loc, base, subscripts), indices);
    if (is_constant_buffer(type))
        return index_expr(c, loc, dereference(base), indices);
    if (base->type->builtin == BUILTIN_DESCRIPTOR)
        return index_expr(c, loc, open_descriptor(c, base), indices);
    return error_expr(c, loc, "'%s' cannot be indexed like this", term_name(type));
}

// ---- Assignment ----

Decl *find_accessor(Decl *storage, const char *name) {
    FOR_EACH (accessor, storage->members)
        if (equal(accessor->name, name))
            return accessor;
    return NULL;
}

static const char *why_variable_is_fixed(Decl *variable) {
    if (info(variable->parent)->function.this_var == variable && (variable->modifiers & MOD_CONST))
        return "'this' can be changed only in a method marked [mutating]";
    if (variable->modifiers & (MOD_CONST | MOD_CONSTREF))
        return format("'%s' is a constant", variable->name);
    Term *type = info(variable)->type;
    if (variable->kind == DECL_PARAMETER && !is_by_reference(variable) && type->kind == TERM_DECL &&
        has_annotation(type->decl, "__NonCopyableType"))
        return format("'%s' cannot be copied; declare the parameter 'inout'", term_name(type));
    if (variable->kind == DECL_CBUFFER || is_shader_parameter(variable))
        return format("'%s' is a shader parameter; declare it 'static' to have a variable", variable->name);
    info(variable)->variable.is_assigned = true;
    return NULL;
}

// NULL if it can be assigned to.
static const char *why_fixed(Checker *c, Expr *expr) {
    switch (expr->kind) {
    case EXPR_ERROR: return NULL;
    case EXPR_VARIABLE: return why_variable_is_fixed(expr->decl);
    case EXPR_FIELD:
        if (info(expr->decl)->variable.captured)
            return "a lambda cannot change what it has captured";
        return expr->decl->modifiers & MOD_CONST && c->scope.function && c->scope.function->kind != DECL_CONSTRUCTOR
                   ? format("'%s' is a constant", expr->decl->name)
                   : why_fixed(c, expr->base);
    case EXPR_SWIZZLE:
        for (const char *at = expr->name; *at; at++)
            if (strchr(at + 1, *at))
                return "the swizzle names a component twice";
        return why_fixed(c, expr->base);
    case EXPR_ELEMENT:
    case EXPR_EACH:
    case EXPR_NO_DIFF: return why_fixed(c, expr->base);
    case EXPR_CONVERT:
        return expr->flags & EXPR_IS_REVERSIBLE ? why_fixed(c, expr->base) : "it is the result of a conversion";
    case EXPR_DEREF:
        return is_constant_buffer(expr->base->type)     ? "a constant buffer is read-only"
               : is_read_only_pointer(expr->base->type) ? "the pointer gives no access for writing"
                                                        : NULL;
    case EXPR_INVOKE: return info(expr->term->decl)->function.returns_place ? NULL : "it is the result of a call";
    case EXPR_STORAGE: {
        Decl *storage = expr->term->decl, *setter = find_accessor(storage, "set");
        bool has_object = is_instance_member(storage);
        const Annotation *buffer = is_core(storage) ? find_annotation(storage->parent->annotations, "__buffer") : NULL;
        if (buffer && equal(buffer->arguments[0]->name, "readonly"))
            return format("a %s is read-only; use an RW%s", storage->parent->name, storage->parent->name);
        if (find_accessor(storage, "ref")) {
            if (has_object && !is_core(storage))
                why_fixed(c, expr->arguments[0]); // it may refer into the object, or elsewhere
            return NULL;
        }
        if (!setter)
            return format("'%s' has no 'set' accessor", storage->kind == DECL_SUBSCRIPT ? "[]" : storage->name);
        check_header(c, setter);
        return has_object && is_by_reference(info(setter)->function.this_var) ? why_fixed(c, expr->arguments[0]) : NULL;
    }
    default: return "it is not a variable";
    }
}

bool require_lvalue(Checker *c, Expr *expr, const char *use) {
    const char *reason = why_fixed(c, expr);
    if (reason)
        check_error(c, expr->loc, "cannot %s: %s", use, reason);
    return !reason;
}
