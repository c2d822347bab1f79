// From a name to the declarations that it may mean.
#include "frontend/check/check.h"

// Strings outlive a compilation, and so the entry says whose it is.
NameEntry *name_entry(Checker *c, const char *name) {
    NameEntry **entry = (NameEntry **)interned_note(name);
    if (!*entry || (*entry)->checker != c) {
        *entry = NEW(NameEntry);
        (*entry)->checker = c;
    }
    return *entry;
}

Decl **core_declarations(Checker *c, const char *name) {
    NameEntry *entry = name_entry(c, name);
    if (entry->core_loaded)
        return entry->core;
    entry->core_loaded = true;
    entry->core = parse_core_declarations(name);
    FOR_EACH (decl, entry->core) {
        adopt(decl, c->core_module, NULL);
        recognise_builtin(decl);
        if (decl->kind == DECL_NAMESPACE)
            info(decl)->file.path = format(".%s", decl->name);
    }
    return entry->core;
}

bool is_unscoped_enum(const Decl *decl) {
    if (decl->kind != DECL_ENUM || (decl->modifiers & MOD_ENUM_CLASS))
        return false;
    return !decl->name || has_annotation(decl, "UnscopedEnum") || (!is_core(decl) && info(decl)->unit->unscoped_enums);
}

// The declaration in whose scope a name stands.
static Decl *home_of(Decl *decl) {
    if (info(decl)->variable.cbuffer)
        return info(decl)->variable.cbuffer->parent;
    return decl->kind == DECL_ENUM_CASE ? decl->parent->parent : decl->parent;
}

Decl **declared_in(Checker *c, const char *path, const char *name) {
    NameEntry *entry = name_entry(c, name);
    return *path && entry->globals ? hmget(c->in_namespaces, ((PairKey){path, name})) : entry->top_level;
}

static bool reopens_namespace(Checker *c, Decl *decl) {
    Decl **namesakes = decl->kind == DECL_NAMESPACE ? declared_in(c, info(decl->parent)->file.path, decl->name) : NULL;
    return namesakes && arrlast(namesakes)->kind == DECL_NAMESPACE &&
           info(arrlast(namesakes))->unit == info(decl)->unit;
}

void declare_global(Checker *c, Decl *decl) {
    if (decl->name && decl->kind != DECL_CBUFFER && !reopens_namespace(c, decl)) {
        NameEntry *entry = name_entry(c, decl->name);
        const char *path = info(home_of(decl))->file.path;
        Decl **namesakes = declared_in(c, path, decl->name);
        arrput(namesakes, decl);
        if (*path)
            hmput(c->in_namespaces, ((PairKey){path, decl->name}), namesakes);
        else
            entry->top_level = namesakes;
        arrput(entry->globals, decl);
        c->has_user_operators |= strncmp(decl->name, "operator", strlen("operator")) == 0;
    }
    if (is_unscoped_enum(decl))
        FOR_EACH (member, decl->members)
            if (member->kind == DECL_ENUM_CASE)
                declare_global(c, member);
}

void declare_local(Checker *c, Decl *decl) {
    if (is_unscoped_enum(decl))
        FOR_EACH (member, decl->members)
            declare_local(c, member);
    if (!decl->name)
        return;
    NameEntry *entry = name_entry(c, decl->name);
    Decl *earlier = entry->local;
    uint32_t position = earlier ? info(earlier)->index : 0;
    if (earlier && position >= c->scope.block_start && position < LEN(c->scope.locals) &&
        c->scope.locals[position] == earlier && decl->kind != DECL_FUNCTION && !equal(decl->name, "struct")) {
        check_error(c, decl->loc, "'%s' is already declared in this scope", decl->name);
        check_note(c, earlier->loc, "the earlier declaration is here");
    }
    info(decl)->variable.shadowed = earlier;
    info(decl)->index = LEN(c->scope.locals);
    entry->local = decl;
    arrput(c->scope.locals, decl);
}

uint32_t begin_block(Checker *c) {
    uint32_t outer_start = c->scope.block_start;
    c->scope.block_start = LEN(c->scope.locals);
    return outer_start;
}

void end_block(Checker *c, uint32_t outer_start) {
    while (LEN(c->scope.locals) > c->scope.block_start) {
        Decl *local = arrpop(c->scope.locals);
        name_entry(c, local->name)->local = info(local)->variable.shadowed;
    }
    c->scope.block_start = outer_start;
}

void check_using(Checker *c, Decl *directive, Decl *container) {
    Expr *target = check_any(c, directive->type_expr);
    NameEntry *home = container->kind == DECL_NAMESPACE ? name_entry(c, info(container)->file.path) : NULL;
    if (target->kind == EXPR_NAMESPACE)
        arrput(*(home ? &home->used : &info(container)->file.used), target->name);
    else if (!has_failed(target))
        check_error(c, directive->type_expr->loc, "'using' takes a namespace");
}

static void add_declared_in(Checker *c, Member **found, const char *path, const char *name, uint32_t rank) {
    Decl **all = declared_in(c, path, name),
         **fitting = c->scope.call_types ? overloads_for(c, all, c->scope.call_types) : NULL;
    FOR_EACH (decl, fitting ? fitting : all) {
        if (!is_visible(c, decl))
            continue;
        bool is_foreign = c->scope.container && info(decl)->unit != info(c->scope.container)->unit;
        arrput(*found, ((Member){decl, NULL, rank + is_foreign, false}));
    }
    arrfree(fitting);
}

static void add_path(const char ***paths, const char *path) {
    FOR_EACH (known, *paths)
        if (known == path)
            return;
    arrput(*paths, path);
}

// A namespace also offers what its own `using`s bring in.
static void add_globals(Checker *c, Member **found, const char *path, const char *name, uint32_t rank) {
    if (!*path || !name_entry(c, path)->used)
        return add_declared_in(c, found, path, name, rank);
    const char **paths = NULL;
    arrput(paths, path);
    FOR_EACH (reached, paths) {
        add_declared_in(c, found, reached, name, rank + (reached_index ? 2 : 0));
        FOR_EACH_OF (used, name_entry(c, reached)->used)
            add_path(&paths, used);
    }
    arrfree(paths);
}

static void add_core(Checker *c, Member **found, const char *name, uint32_t rank) {
    FOR_EACH_OF (decl, core_declarations(c, name))
        arrput(*found, ((Member){decl, NULL, rank, false}));
    FOR_EACH_OF (decl, sees_glsl(c) ? core_declarations(c, intern(format("glsl %s", name))) : NULL)
        arrput(*found, ((Member){decl, NULL, rank, false}));
}

Member *lookup_in_namespace(Checker *c, const char *path, const char *name) {
    Member *found = NULL;
    add_globals(c, &found, path, name, 0);
    if (!*path || equal(path, ".linalg"))
        add_core(c, &found, name, 2);
    return found;
}

// By name, the positions of a large container's members. The cases of its unscoped enums count as members.
typedef struct MemberIndex {
    struct {
        const char *key;
        uint32_t *value;
    } * positions;
    uint32_t count; // members may be added later
} MemberIndex;

static void index_member(MemberIndex *index, const char *name) {
    if (hmgeti(index->positions, name) < 0)
        hmput(index->positions, name, NULL);
    uint32_t **positions = &hmgetp(index->positions, name)->value;
    arrput(*positions, index->count);
}

static MemberIndex *member_index(Decl *container) {
    enum { FEW_MEMBERS = 48 };
    if (LEN(container->members) <= FEW_MEMBERS)
        return NULL;
    if (!info(container)->structure.member_index)
        info(container)->structure.member_index = NEW(MemberIndex);
    MemberIndex *index = info(container)->structure.member_index;
    for (; index->count < LEN(container->members); index->count++) {
        Decl *member = container->members[index->count];
        index_member(index, member->name);
        FOR_EACH_OF (enum_case, is_unscoped_enum(member) ? member->members : NULL)
            index_member(index, enum_case->name);
    }
    return index;
}

Decl **direct_members(Decl *container, const char *name) {
    MemberIndex *index = member_index(container);
    uint32_t *positions = index ? hmget(index->positions, name) : NULL;
    uint32_t count = index ? LEN(positions) : LEN(container->members);
    Decl **found = NULL;
    for (uint32_t i = 0; i < count; i++) {
        Decl *member = container->members[positions ? positions[i] : i];
        if (member->name != name)
            member = is_unscoped_enum(member) ? find_direct_member(member, name) : NULL;
        if (member)
            arrput(found, member);
    }
    return found;
}

Decl *find_direct_member(Decl *container, const char *name) {
    Decl **found = direct_members(container, name), *first = found ? found[0] : NULL;
    arrfree(found);
    return first;
}

static void add_facet_members(Member **found, const Facet *facets, uint32_t count, const char *name) {
    for (uint32_t rank = 0; rank < count; rank++) {
        Decl **members = direct_members(facets[rank].owner->decl, name);
        FOR_EACH (member, members)
            arrput(*found, ((Member){member, facets[rank].owner, rank, false}));
        arrfree(members);
    }
}

// In a type that is known, what implements a requirement hides it, unless it has a default of another signature.
static void drop_abstract(Member **found, bool is_known) {
    uint32_t kept = 0;
    bool has_concrete = false;
    FOR_EACH (member, *found)
        has_concrete |= !is_requirement(member.decl);
    if (!has_concrete)
        return;
    FOR_EACH (member, *found) {
        bool overloads = member.decl->kind == DECL_FUNCTION || member.decl->kind == DECL_SUBSCRIPT;
        member.rank += is_requirement(member.decl) ? 1000 : 0;
        if (!is_requirement(member.decl) || (overloads && (!is_known || has_default(member.decl))))
            (*found)[kept++] = member;
    }
    arrsetlen(*found, kept);
}

Member *lookup_member(Checker *c, Term *type, const char *name) {
    Member *found = NULL;
    bool is_core_struct = is_decl_kind(type, DECL_STRUCT) && is_core(type->decl);
    Facet *facets =
        is_core_struct && find_direct_member(type->decl, name) ? near_facets_of(c, type) : facets_of(c, type);
    add_facet_members(&found, facets, LEN(facets), name);
    drop_abstract(&found, type->kind == TERM_DECL && !is_interface(type));
    // Bare lookups pass through here too, so the requirement is the sign that `Differential` is wanted.
    if (LEN(found) && is_decl_kind(type, DECL_STRUCT) && lacks_differential(c, type, found[0].decl)) {
        found[0] = (Member){synthesise_differential(c, type->decl), type, 0, false};
        arrsetlen(found, 1);
    }
    return found;
}

static void add_named(Member **found, Decl **decls, const char *name, uint32_t rank) {
    FOR_EACH (decl, decls)
        if (decl->name == name)
            arrput(*found, ((Member){decl, NULL, rank, false}));
}

static void add_type_members(Checker *c, Member **found, Decl *body, const char *name, uint32_t rank) {
    DeclInfo *state = info(body);
    Member *members = NULL;
    if (state->progress[STEP_GENERICS] == IN_PROGRESS || (body->kind == DECL_EXTENSION && !state->type))
        return;
    // Its bases cannot be searched while they are being found, and the core library names only its own members.
    Decl *own = find_direct_member(body, name);
    if (state->progress[STEP_HEADER] == IN_PROGRESS ||
        (is_core(body) && body->kind == DECL_STRUCT && !own && name[0] != 'D')) {
        if (own)
            arrput(members, ((Member){own, NULL, 0, false}));
    } else {
        members = lookup_member(c, this_type(c, body), name);
    }
    FOR_EACH (member, members)
        arrput(*found, ((Member){member.decl, member.owner, rank + member.rank, false}));
    arrfree(members);
}

static void add_from_container(Checker *c, Member **found, Decl *container, const char *name, uint32_t rank) {
    for (Decl *local = name_entry(c, name)->local; local && !LEN(*found); local = info(local)->variable.shadowed)
        if (home_of(local) == container)
            arrput(*found, ((Member){local, NULL, rank, false}));
    if (!LEN(*found))
        add_named(found, container->params, name, rank);
    if (!LEN(*found))
        add_named(found, container->generics, name, rank);
    if (is_type_body(container))
        add_type_members(c, found, container, name, rank);
    if (container == c->core_module)
        return;
    if (info(container)->file.path)
        add_globals(c, found, info(container)->file.path, name, rank);
    if (container->kind != DECL_MODULE) {
        FOR_EACH (path, info(container)->file.used)
            add_globals(c, found, path, name, rank);
        return;
    }
    FOR_EACH (file, info(container)->unit->files)
        FOR_EACH (path, info(file)->file.used)
            add_globals(c, found, path, name, rank);
}

Member *lookup_name(Checker *c, const char *name) {
    enum { RANKS_A_SCOPE = 10000 };
    Member *found = NULL;
    uint32_t rank = 0;
    // Functions overload those further out; anything else hides them.
    for (Decl *container = c->scope.container; container; container = container->parent, rank += RANKS_A_SCOPE) {
        add_from_container(c, &found, container, name, rank);
        if (LEN(found) && found[0].decl->kind != DECL_FUNCTION)
            return found;
    }
    if (!c->scope.container)
        add_globals(c, &found, intern(""), name, rank);
    add_core(c, &found, name, rank);
    return found;
}

static bool is_value_or_function(const Decl *decl) {
    return decl->kind == DECL_VARIABLE || decl->kind == DECL_PARAMETER || decl->kind == DECL_PROPERTY ||
           decl->kind == DECL_FUNCTION;
}

Member *lookup_type_name(Checker *c, const char *name) {
    Member *found = lookup_name(c, name);
    Decl *from = c->scope.container;
    for (Member *outer = found; LEN(outer) && is_value_or_function(outer[0].decl) && c->scope.container->parent;) {
        c->scope.container = c->scope.container->parent;
        outer = lookup_name(c, name);
        found = LEN(outer) && !is_value_or_function(outer[0].decl) ? outer : found;
    }
    c->scope.container = from;
    return found;
}
