#include "passes/simt/split_memory.h"

enum { MAX_LOOSE_LEAVES = 64 };

typedef struct {
    Type *structure, *leaf;
} FieldStartsKey;

struct ColumnCache {
    struct {
        FieldStartsKey key;
        uint32_t *value;
    } * field_starts;
    struct {
        Value *key;
        SplitPointer value;
    } * tables;
};

ColumnCache *column_cache_new(void) { return NEW(ColumnCache); }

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

static uint32_t count_leaves(ColumnCache *cache, Type *type, Type *leaf);

// How many leaves of one type come before each field, and then how many there are.
static uint32_t *field_starts(ColumnCache *cache, Type *structure, Type *leaf) {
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

static uint32_t count_leaves(ColumnCache *cache, Type *type, Type *leaf) {
    if (type->kind == TYPE_STRUCT)
        return field_starts(cache, type, leaf)[LEN(type->fields)];
    return type_is_aggregate(type) ? type->count * count_leaves(cache, type->element, leaf) : type == leaf;
}

static void add_columns(SplitPointer *at, Type *type) {
    if (type_is_aggregate(type)) {
        for (uint32_t i = 0; i < (type->kind == TYPE_STRUCT ? LEN(type->fields) : 1); i++)
            add_columns(at, type_member(type, i));
        return;
    }
    FOR_EACH (column, at->columns)
        if (column.leaf == type)
            return;
    arrput(at->columns, ((Column){.leaf = type, .offset = constant_index(0)}));
}

static Type *column_type(SplitPointer at, uint32_t column) {
    Type *leaf = at.columns[column].leaf;
    return type_array(leaf, MAX(1, count_leaves(at.cache, at.type, leaf)));
}

SplitPointer new_split_variable(ColumnCache *cache, Builder *b, Type *type, const char *name) {
    SplitPointer at = {.type = type, .cache = cache};
    add_columns(&at, type);
    for (uint32_t i = 0; i < LEN(at.columns); i++)
        at.columns[i].array = build_var(b, column_type(at, i), name);
    return at;
}

void split_value(Builder *b, Value *value, Value ***leaves) {
    if (!type_is_aggregate(value->type))
        arrput(*leaves, value);
    else
        for (uint32_t i = 0; i < type_member_count(value->type); i++)
            split_value(b, is_constant(value) ? constant_member(value, i) : build_extract(b, value, i), leaves);
}

SplitPointer split_table(ColumnCache *cache, Value *constant) {
    if (hmgeti(cache->tables, constant) >= 0)
        return hmget(cache->tables, constant);
    SplitPointer at = {.type = constant->type, .cache = cache};
    add_columns(&at, at.type);
    Value **leaves = NULL;
    if (!is_zero(constant))
        split_value(NULL, constant, &leaves);
    for (uint32_t i = 0; i < LEN(at.columns); i++) {
        Value **members = NULL;
        FOR_EACH (leaf, leaves)
            if (leaf->type == at.columns[i].leaf)
                arrput(members, leaf);
        Type *type = column_type(at, i);
        at.columns[i].array = members ? constant_aggregate(type, members) : constant_zero(type);
        arrfree(members);
    }
    arrfree(leaves);
    hmput(cache->tables, constant, at);
    return at;
}

SplitPointer split_member(Builder *b, SplitPointer at, Value *index) {
    bool is_struct = at.type->kind == TYPE_STRUCT;
    SplitPointer member = {.type = type_member(at.type, is_struct ? (uint32_t)index->bits : 0), .cache = at.cache};
    if (at.pointer)
        member.pointer = build2(b, OP_ADDRESS, at.pointer, index);
    if (at.value)
        member.value = build2(b, OP_EXTRACT, at.value, index);
    FOR_EACH (column, at.columns) {
        uint32_t count = count_leaves(at.cache, member.type, column.leaf);
        if (!count)
            continue;
        Value *skipped = is_struct ? constant_index(field_starts(at.cache, at.type, column.leaf)[index->bits])
                                   : build2(b, OP_MUL, build_convert(b, T_I32, index), constant_index(count));
        column.offset = build2(b, OP_ADD, column.offset, skipped);
        arrput(member.columns, column);
    }
    return member;
}

// ---- Moving values ----

Value *leaf_pointer(Builder *b, SplitPointer at) {
    return at.pointer ? at.pointer : build2(b, OP_ADDRESS, at.columns[0].array, at.columns[0].offset);
}

static Value *load_leaf(Builder *b, SplitPointer at) {
    if (at.value)
        return at.value;
    if (at.pointer || !is_constant(at.columns[0].array))
        return build_load(b, leaf_pointer(b, at));
    Column table = at.columns[0];
    return is_zero(table.array) ? constant_zero(at.type) : build2(b, OP_EXTRACT, table.array, table.offset);
}

void load_leaves(Builder *b, SplitPointer at, Value ***leaves) {
    if (!type_is_aggregate(at.type))
        arrput(*leaves, load_leaf(b, at));
    else
        for (uint32_t i = 0; i < type_member_count(at.type); i++)
            load_leaves(b, split_member(b, at, constant_index(i)), leaves);
}

void store_leaves(Builder *b, SplitPointer at, Value ***next) {
    if (!type_is_aggregate(at.type))
        build_store(b, leaf_pointer(b, at), *(*next)++);
    else
        for (uint32_t i = 0; i < type_member_count(at.type); i++)
            store_leaves(b, split_member(b, at, constant_index(i)), next);
}

void copy_leaves(Builder *b, SplitPointer to, SplitPointer from) {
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
        SplitPointer member = split_member(b, from, index);
        copy_leaves(b, split_member(b, to, index), member);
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

Value *load_whole(Builder *b, SplitPointer at) {
    Value **leaves = NULL;
    load_leaves(b, at, &leaves);
    return join_leaves(b, at.type, &leaves);
}
