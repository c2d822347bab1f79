// The core library's types that the compiler itself knows.
#include "frontend/check/check.h"

static const char scalar_names[TYPE_F64 + 1][9] = {"void",    "bool",    "int8_t",   "int16_t", "int",
                                                   "int64_t", "uint8_t", "uint16_t", "uint",    "uint64_t",
                                                   "half",    "float",   "double"};

#define X(id, name) name,
static const char builtin_names[BUILTIN_COUNT][28] = {"", "", BUILTIN_TYPE_LIST(X)};
#undef X

void recognise_builtin(Decl *core_decl) {
    if (core_decl->kind != DECL_STRUCT && core_decl->kind != DECL_INTERFACE)
        return;
    for (Builtin builtin = BUILTIN_SCALAR + 1; builtin < BUILTIN_COUNT; builtin++)
        if (equal(core_decl->name, builtin_names[builtin]))
            info(core_decl)->builtin = builtin;
    for (TypeKind kind = TYPE_VOID; kind <= TYPE_F64; kind++) {
        if (equal(core_decl->name, scalar_names[kind])) {
            info(core_decl)->builtin = BUILTIN_SCALAR;
            info(core_decl)->scalar = kind;
        }
    }
}

Decl *builtin_decl(Checker *c, Builtin builtin) {
    if (!c->builtin_decls[builtin])
        c->builtin_decls[builtin] = core_declarations(c, intern(builtin_names[builtin]))[0];
    return c->builtin_decls[builtin];
}

Term *builtin_type(Checker *c, Builtin builtin, Term *first, Term *second, Term *third) {
    Decl *decl = builtin_decl(c, builtin);
    Term *args[] = {first, second, third, NULL};
    check_generics(c, decl);
    FOR_EACH (param, decl->generics)
        if (!args[param_index])
            args[param_index] = info(param)->value;
    return term_decl(c, decl, args);
}

Term *scalar_type(Checker *c, TypeKind kind) {
    if (!c->scalar_types[kind])
        c->scalar_types[kind] = term_decl(c, core_declarations(c, intern(scalar_names[kind]))[0], NULL);
    return c->scalar_types[kind];
}

static bool is_dimension(char digit) { return digit >= '1' && digit <= '4'; }

static Term *with_dimensions(Checker *c, TypeKind kind, const char *suffix) {
    if (!*suffix)
        return scalar_type(c, kind);
    if (!is_dimension(suffix[0]) || kind == TYPE_VOID)
        return NULL;
    Term *rows = term_int(c, suffix[0] - '0');
    if (!suffix[1])
        return builtin_type(c, BUILTIN_VECTOR, scalar_type(c, kind), rows, NULL);
    if (suffix[1] != 'x' || !is_dimension(suffix[2]) || suffix[3])
        return NULL;
    return builtin_type(c, BUILTIN_MATRIX, scalar_type(c, kind), rows, term_int(c, suffix[2] - '0'));
}

Term *shorthand_type(Checker *c, const char *name) {
    static const struct {
        char name[12];
        TypeKind kind;
    } aliases[] = {{"int32_t", TYPE_I32},   {"uint32_t", TYPE_U32},   {"float16_t", TYPE_F16}, {"float32_t", TYPE_F32},
                   {"float64_t", TYPE_F64}, {"min16float", TYPE_F16}, {"min16int", TYPE_I16},  {"min16uint", TYPE_U16},
                   {"intptr_t", TYPE_I64},  {"uintptr_t", TYPE_U64},  {"size_t", TYPE_U64},    {"usize_t", TYPE_U64},
                   {"ssize_t", TYPE_I64},   {"dword", TYPE_U32}};
    for (uint32_t i = 0; i < COUNT_OF(scalar_names) + COUNT_OF(aliases); i++) {
        bool is_alias = i >= COUNT_OF(scalar_names);
        const char *lane = is_alias ? aliases[i - COUNT_OF(scalar_names)].name : scalar_names[i];
        if (*name != *lane || strncmp(name, lane, strlen(lane)) != 0)
            continue;
        Term *type = with_dimensions(c, is_alias ? aliases[i - COUNT_OF(scalar_names)].kind : i, name + strlen(lane));
        if (type)
            return type;
    }
    return NULL;
}

Term *tuple_type(Checker *c, Term *const *members, uint32_t count) {
    return builtin_type(c, BUILTIN_TUPLE, term_pack(c, members, count), NULL, NULL);
}

Term *with_lane(Checker *c, Term *shape, Term *lane) {
    if (!is_shaped(shape))
        return lane;
    return builtin_type(c, shape->builtin, lane, shape->args[1], shape->count > 2 ? shape->args[2] : NULL);
}

Term *tuple_members(Term *type) { return type->builtin == BUILTIN_TUPLE ? type->args[0] : is_pack(type) ? type : NULL; }

bool is_dynamic(const Term *type) {
    return type->kind == TERM_ASSOCIATED ? is_dynamic(associated_base(type)) : is_interface(type);
}
