#include "ir/flow/marks.h"

// A tree before it is interned.
typedef struct {
    uint32_t own, count;
    const Source *source;
    const Drop *drop;
    const Marks *const *members;
} Draft;

static bool is_made_from(const void *object, const void *key) {
    const Marks *marks = object;
    const Draft *draft = key;
    if (marks->own != draft->own || marks->count != draft->count || marks->source != draft->source ||
        marks->drop != draft->drop)
        return false;
    return !draft->count || memcmp(marks->members, draft->members, draft->count * sizeof(Marks *)) == 0;
}

// The source of a dropped derivative is a better example than any other.
static void take_examples(Draft *draft, const Marks *other) {
    if (!draft->drop && other->drop) {
        draft->drop = other->drop;
        draft->source = other->source;
    } else if (!draft->drop && !draft->source) {
        draft->source = other->source;
    }
}

static const Marks *intern_draft(InternSet *trees, Draft draft) {
    while (draft.count && !draft.members[draft.count - 1])
        draft.count--;
    if (!draft.own && !draft.count)
        return NULL;
    if (!(draft.own & MARK_LOST))
        draft.drop = NULL;
    if (!(draft.own & DERIVATIVE_MARKS))
        draft.source = NULL;
    uint64_t hash = draft.own;
    uint32_t all = draft.own;
    for (uint32_t i = 0; i < draft.count; i++) {
        hash = hash_mix(hash + 1, (uintptr_t)draft.members[i]);
        if (!draft.members[i])
            continue;
        all |= draft.members[i]->all;
        take_examples(&draft, draft.members[i]);
    }
    hash = hash_mix(hash_mix(hash, (uintptr_t)draft.source), (uintptr_t)draft.drop);
    void **slot = intern_set_slot(trees, hash, &draft, is_made_from);
    if (*slot)
        return *slot;
    Marks *marks = *slot = allocate(sizeof(Marks) + draft.count * sizeof(Marks *));
    *marks = (Marks){(uint8_t)draft.own, (uint8_t)all, draft.count, draft.source, draft.drop};
    for (uint32_t i = 0; i < draft.count; i++)
        marks->members[i] = draft.members[i];
    return marks;
}

static Draft draft_like(const Marks *marks, uint32_t count, const Marks *const *members) {
    if (!marks)
        return (Draft){.count = count, .members = members};
    return (Draft){marks->own, count, marks->source, marks->drop, members};
}

static uint32_t count_of(const Marks *marks) { return marks ? marks->count : 0; }

// Room for the members of a new tree, on the stack if they are few.
typedef struct {
    const Marks *few[TRACKED_ELEMENTS + 1], **members;
} Room;

static const Marks **make_room(Room *room, uint32_t count) {
    room->members = count <= COUNT_OF(room->few) ? room->few : NEW_SCRATCH(const Marks *, count);
    return room->members;
}

static const Marks *finish(InternSet *trees, Room *room, Draft draft) {
    const Marks *marks = intern_draft(trees, draft);
    if (room->members != room->few)
        scratch_free((void *)room->members);
    return marks;
}

const Marks *marks_leaf(InternSet *trees, uint32_t own, const Source *source, const Drop *drop) {
    return intern_draft(trees, (Draft){own, 0, source, drop, NULL});
}

const Marks *marks_of_members(InternSet *trees, uint32_t count, const Marks *const *members) {
    return intern_draft(trees, draft_like(NULL, count, members));
}

const Marks *marks_with_member(InternSet *trees, const Marks *whole, uint32_t index, const Marks *member) {
    if (marks_member(whole, index) == member)
        return whole;
    Room room;
    uint32_t count = MAX(count_of(whole), index + 1);
    const Marks **members = make_room(&room, count);
    for (uint32_t i = 0; i < count; i++)
        members[i] = i == index ? member : marks_member(whole, i);
    return finish(trees, &room, draft_like(whole, count, members));
}

// It keeps the examples of `a` where it can, so that joining into a loop's state comes to rest.
const Marks *marks_join(InternSet *trees, const Marks *a, const Marks *b) {
    if (a == b || !b)
        return a;
    if (!a)
        return b;
    Room room;
    uint32_t count = MAX(a->count, b->count);
    const Marks **members = make_room(&room, count);
    for (uint32_t i = 0; i < count; i++)
        members[i] = marks_join(trees, marks_member(a, i), marks_member(b, i));
    Draft draft = draft_like(a, count, members);
    draft.own |= b->own;
    take_examples(&draft, b);
    return finish(trees, &room, draft);
}

const Marks *marks_summary(InternSet *trees, const Marks *marks, uint32_t wanted) {
    return has_mark(marks, wanted) ? marks_leaf(trees, marks->all & wanted, marks->source, marks->drop) : NULL;
}

const Marks *marks_change(InternSet *trees, const Marks *marks, uint32_t from, uint32_t to, const Drop *drop) {
    if (!has_mark(marks, from))
        return marks;
    Room room;
    const Marks **members = make_room(&room, marks->count);
    for (uint32_t i = 0; i < marks->count; i++) {
        bool repeats = i && marks->members[i] == marks->members[i - 1];
        members[i] = repeats ? members[i - 1] : marks_change(trees, marks->members[i], from, to, drop);
    }
    Draft draft = draft_like(marks, marks->count, members);
    if (draft.own & from) {
        bool was_lost_before = draft.own & ~from & MARK_LOST;
        bool has_place = was_lost_before || (draft.own & MARK_LOST && draft.drop->loc.line);
        draft.own = (draft.own & ~from) | to;
        if (drop && !has_place)
            draft.drop = drop;
    }
    return finish(trees, &room, draft);
}

bool is_opaque_pointer(Type *type) {
    if (type->diff_kind != DIFF_POINTER)
        return false;
    FOR_EACH (field, type->fields)
        if (field.differential >= 0)
            return false;
    return true;
}

uint32_t tracked_members(const Type *aggregate) {
    if (aggregate->kind == TYPE_STRUCT)
        return LEN(aggregate->fields);
    return aggregate->count && aggregate->count <= TRACKED_ELEMENTS ? aggregate->count : TRACKED_ELEMENTS + 1;
}

const Marks *marks_spread(InternSet *trees, Type *type, const Marks *leaf, bool on_all_floats) {
    if (!leaf || kind_is_float(type->kind) || (is_opaque_pointer(type) && !on_all_floats))
        return leaf;
    if (!type_is_aggregate(type))
        return NULL;
    Room room;
    uint32_t count = tracked_members(type);
    const Marks **members = make_room(&room, count);
    for (uint32_t i = 0; i < count; i++) {
        if (i && type_member(type, i) == type_member(type, i - 1) && type->kind != TYPE_STRUCT)
            members[i] = members[i - 1];
        else if (on_all_floats || type->kind != TYPE_STRUCT || type->fields[i].differential >= 0)
            members[i] = marks_spread(trees, type_member(type, i), leaf, on_all_floats);
        else
            members[i] = NULL;
    }
    return finish(trees, &room, draft_like(NULL, count, members));
}

Step step_into(const Type *aggregate, const Value *index) {
    uint32_t last = tracked_members(aggregate) - 1;
    if (!is_constant(index))
        return (Step){0, last, false};
    if (aggregate->kind == TYPE_STRUCT || index->bits < TRACKED_ELEMENTS)
        return (Step){(uint32_t)index->bits, (uint32_t)index->bits, true};
    return (Step){last, last, false};
}

const Marks *marks_at(InternSet *trees, const Marks *whole, const Step *steps, uint32_t step_count) {
    if (!whole || !step_count)
        return whole;
    const Marks *joined = NULL;
    for (uint32_t i = steps->first; i <= steps->last && i < whole->count; i++)
        if (i == steps->first || whole->members[i] != whole->members[i - 1])
            joined = marks_join(trees, joined, marks_at(trees, whole->members[i], steps + 1, step_count - 1));
    return joined;
}

const Marks *marks_after_write(InternSet *trees, const Marks *whole, const Step *steps, uint32_t step_count,
                               const Marks *written, bool overwrites) {
    if (!step_count)
        return overwrites ? written : marks_join(trees, whole, written);
    overwrites &= steps->is_exact;
    if (!written && (!whole || !overwrites))
        return whole;
    Room room;
    uint32_t count = MAX(count_of(whole), steps->last + 1);
    const Marks **members = make_room(&room, count);
    for (uint32_t i = 0; i < count; i++) {
        members[i] = marks_member(whole, i);
        if (i < steps->first || i > steps->last)
            continue;
        if (i > steps->first && members[i] == marks_member(whole, i - 1))
            members[i] = members[i - 1];
        else
            members[i] = marks_after_write(trees, members[i], steps + 1, step_count - 1, written, overwrites);
    }
    return finish(trees, &room, draft_like(whole, count, members));
}
