#include "emit/cpu/places.h"

enum { MAX_LOOSE_LEAVES = 64 };

typedef struct {
    Type *structure, *leaf;
} FieldStartsKey;

struct PlaceCache {
    struct {
        FieldStartsKey key;
        uint32_t *value;
    } * field_starts;
    struct {
        Value *key;
        Place value;
    } * tables;
};

PlaceCache *place_cache_new(void) { return NEW(PlaceCache); }

// As type_leaf_count(), but it stops counting once the type is large.
static uint64_t count_loose_leaves(Type *type) {
    if (!type_is_aggregate(type))
        return 1;
    uint64_t count = type->kind == TYPE_STRUCT ? 0 : type->count * count_loose_leaves(type->element);
    for (uint32_t i = 0; i < LEN(type->fields) && count <= MAX_LOOSE_LEAVES; i++)
        count += count_loose_leaves(type->fields[i].type);
    return MIN(count, MAX_LOOSE_LEAVES + 1);
}

bool is_large(Type *type) { return count_loose_leaves(type) > MAX_LOOSE_LEAVES; }

// ---- Columns ----

static uint32_t count_leaves(PlaceCache *cache, Type *type, Type *leaf);

// How many leaves of one type come before each field, and then how many there are.
static uint32_t *field_starts(PlaceCache *cache, Type *structure, Type *leaf) {
    FieldStartsKey key = {structure, leaf};
    uint32_t *starts = hmget(cache->field_starts, key);
    if (!starts) {
        starts = NEW_ARRAY(uint32_t, LEN(structure->fields) + 1);
        FOR_EACH (field, structure->fields)
            starts[field_index + 1] = starts[field_index] + count_leaves(cache, field.type, leaf);
        hmput(cache->field_starts, key, starts);
    }
    return starts;
}

static uint32_t count_leaves(PlaceCache *cache, Type *type, Type *leaf) {
    if (type->kind == TYPE_STRUCT)
        return field_starts(cache, type, leaf)[LEN(type->fields)];
    return type_is_aggregate(type) ? type->count * count_leaves(cache, type->element, leaf) : type == leaf;
}

static void add_columns(Place *place, Type *type) {
    if (type_is_aggregate(type)) {
        for (uint32_t i = 0; i < (type->kind == TYPE_STRUCT ? LEN(type->fields) : 1); i++)
            add_columns(place, type_member(type, i));
        return;
    }
    FOR_EACH (column, place->columns)
        if (column.leaf == type)
            return;
    arrput(place->columns, ((Column){.leaf = type, .offset = constant_index(0)}));
}

static Type *column_type(Place place, uint32_t column) {
    Type *leaf = place.columns[column].leaf;
    return type_array(leaf, MAX(1, count_leaves(place.cache, place.type, leaf)));
}

Place new_place(PlaceCache *cache, Builder *b, Type *type, const char *name) {
    Place place = {.type = type, .cache = cache};
    add_columns(&place, type);
    for (uint32_t i = 0; i < LEN(place.columns); i++)
        place.columns[i].array = build_var(b, column_type(place, i), name);
    return place;
}

void split_value(Builder *b, Value *value, Value ***leaves) {
    if (!type_is_aggregate(value->type))
        arrput(*leaves, value);
    else
        for (uint32_t i = 0; i < type_member_count(value->type); i++)
            split_value(b, is_constant(value) ? constant_member(value, i) : build_extract(b, value, i), leaves);
}

Place table_place(PlaceCache *cache, Value *constant) {
    if (hmgeti(cache->tables, constant) >= 0)
        return hmget(cache->tables, constant);
    Place place = {.type = constant->type, .cache = cache};
    add_columns(&place, place.type);
    Value **leaves = NULL;
    if (!is_zero(constant))
        split_value(NULL, constant, &leaves);
    for (uint32_t i = 0; i < LEN(place.columns); i++) {
        Value **members = NULL;
        FOR_EACH (leaf, leaves)
            if (leaf->type == place.columns[i].leaf)
                arrput(members, leaf);
        Type *type = column_type(place, i);
        place.columns[i].array = members ? constant_aggregate(type, members) : constant_zero(type);
        arrfree(members);
    }
    arrfree(leaves);
    hmput(cache->tables, constant, place);
    return place;
}

Place place_member(Builder *b, Place place, Value *index) {
    bool is_struct = place.type->kind == TYPE_STRUCT;
    Place member = {.type = type_member(place.type, is_struct ? (uint32_t)index->bits : 0), .cache = place.cache};
    if (place.pointer)
        member.pointer = build2(b, OP_ADDRESS, place.pointer, index);
    FOR_EACH (column, place.columns) {
        uint32_t count = count_leaves(place.cache, member.type, column.leaf);
        if (!count)
            continue;
        Value *skipped = is_struct ? constant_index(field_starts(place.cache, place.type, column.leaf)[index->bits])
                                   : build2(b, OP_MUL, build_convert(b, T_I32, index), constant_index(count));
        column.offset = build2(b, OP_ADD, column.offset, skipped);
        arrput(member.columns, column);
    }
    return member;
}

// ---- Moving values ----

Value *leaf_pointer(Builder *b, Place place) {
    return place.pointer ? place.pointer : build2(b, OP_ADDRESS, place.columns[0].array, place.columns[0].offset);
}

static Value *load_leaf(Builder *b, Place place) {
    if (place.pointer || !is_constant(place.columns[0].array))
        return build_load(b, leaf_pointer(b, place));
    Column table = place.columns[0];
    return is_zero(table.array) ? constant_zero(place.type) : build2(b, OP_EXTRACT, table.array, table.offset);
}

void load_leaves(Builder *b, Place place, Value ***leaves) {
    if (!type_is_aggregate(place.type))
        arrput(*leaves, load_leaf(b, place));
    else
        for (uint32_t i = 0; i < type_member_count(place.type); i++)
            load_leaves(b, place_member(b, place, constant_index(i)), leaves);
}

void store_leaves(Builder *b, Place place, Value ***next) {
    if (!type_is_aggregate(place.type))
        build_store(b, leaf_pointer(b, place), *(*next)++);
    else
        for (uint32_t i = 0; i < type_member_count(place.type); i++)
            store_leaves(b, place_member(b, place, constant_index(i)), next);
}

void copy_place(Builder *b, Place to, Place from) {
    if (!type_is_aggregate(to.type)) {
        Value *leaf = load_leaf(b, from);
        build_store(b, leaf_pointer(b, to), leaf);
        return;
    }
    bool in_loop = to.type->kind == TYPE_ARRAY && is_large(to.type);
    CountedLoop loop = {0};
    if (in_loop) {
        loop = counted_loop_begin(b, constant_index(to.type->count));
        b = &loop.body;
    }
    for (uint32_t i = 0; i < (in_loop ? 1 : type_member_count(to.type)); i++) {
        Value *index = in_loop ? loop.index : constant_index(i);
        Place member = place_member(b, from, index);
        copy_place(b, place_member(b, to, index), member);
    }
    if (in_loop)
        counted_loop_end(&loop);
}

uint32_t copying_cost(Type *type) {
    if (!is_large(type))
        return 0;
    uint32_t cost = 0;
    for (uint32_t i = 0; i < (type->kind == TYPE_STRUCT ? LEN(type->fields) : 1); i++) {
        Type *member = type_member(type, i);
        cost += is_large(member) ? copying_cost(member) : type_leaf_count(member);
    }
    return cost;
}

Value *join_leaves(Builder *b, Type *type, Value ***next) {
    if (!type_is_aggregate(type))
        return *(*next)++;
    Value **members = NULL;
    for (uint32_t i = 0; i < type_member_count(type); i++) {
        Value *member = join_leaves(b, type_member(type, i), next);
        arrput(members, member);
    }
    return build_construct(b, type, members);
}

Value *load_whole(Builder *b, Place place) {
    Value **leaves = NULL;
    load_leaves(b, place, &leaves);
    return join_leaves(b, place.type, &leaves);
}
