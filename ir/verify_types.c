// Checks struct definitions.
#include "ir/forms/syntax.h"
#include "ir/wide.h"

// Walks over a type visit each field once for each way to reach it, so that count has a limit.
enum { MAX_EXPANDED_FIELDS = 1 << 20 };

typedef struct {
    uint32_t depth, fields; // 0 until measured
} Measure;

static Measure measure(Measure *known, Type *type, uint32_t depth, Loc loc) {
    if (known[type->id].depth)
        return known[type->id];
    if (depth > MAX_TYPE_DEPTH)
        fail(loc, "type %s holds itself, or nests deeper than the limit of %d", type_name(type), MAX_TYPE_DEPTH);
    bool is_opaque = type->kind == TYPE_POINTER && type->space == SPACE_DEVICE;
    Measure total = {1, 1};
    for (uint32_t i = 0; i < (type->element && !is_opaque ? 1 : LEN(type->fields)); i++) {
        Type *member = type_member(type, i);
        if (type_is_aggregate(type) &&
            (member->kind == TYPE_VOID || type_is_local_pointer(member) || type_involves_wide(member)))
            fail(loc, "type %s cannot hold %s", type_name(type), type_name(member));
        Measure part = measure(known, member, depth + 1, loc);
        total = (Measure){MAX(total.depth, part.depth + 1), total.fields + part.fields};
        if (total.fields > MAX_EXPANDED_FIELDS || total.depth > MAX_TYPE_DEPTH)
            fail(loc, "type %s is past the limit of %d nested fields or %d levels", type_name(type),
                 MAX_EXPANDED_FIELDS, MAX_TYPE_DEPTH);
    }
    return known[type->id] = total;
}

static void verify_differential(Type *type, Loc loc) {
    Type *differential = type->differential;
    if (!type->diff_kind != !differential || (differential && differential->kind == TYPE_VOID))
        fail(loc, "struct %s needs both a differential kind and type, or neither", type_name(type));
    FOR_EACH (field, type->fields) {
        if (field.differential < 0)
            continue;
        type_allow_differential(field.type);
        if (!differential || (uint32_t)field.differential >= LEN(differential->fields) ||
            differential->fields[field.differential].type != type_differential(field.type))
            fail(loc, "field '%s' of %s does not map to a field of its differential type", field.name, type_name(type));
    }
}

void verify_structs(Type **structs, Loc loc) {
    Measure *known = NEW_SCRATCH(Measure, type_id_limit());
    FOR_EACH (type, structs)
        measure(known, type, 0, loc);
    scratch_free(known);
    FOR_EACH (type, structs)
        verify_differential(type, loc);
}
