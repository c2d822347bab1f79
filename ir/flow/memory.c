// Reads and writes of marks: in a function's variables, and in the memory outside it.
#include "ir/analysis/accesses.h"
#include "ir/analysis/origins.h"
#include "ir/flow/frame.h"

// A root's marks have two members, for what was written at a known place in it and for the rest.
enum { AT_KNOWN_PLACES, ANYWHERE };

bool path_is_within(const char *path, const char *whole) {
    size_t length = strlen(whole);
    return strncmp(path, whole, length) == 0 && (!path[length] || path[length] == '.');
}

// ---- Roots ----

static const Marks *input_leaf(Flow *flow, const char *path) {
    FOR_EACH (name, flow->wrt)
        if (path_is_within(path, name))
            return marks_leaf(&flow->trees, MARK_LIVE, memory_source(flow, name), NULL);
    return NULL;
}

static const Marks *pointer_to_root(Flow *flow, const char *key, Root root) {
    if (hmgeti(flow->roots_by_path, key) < 0) {
        hmput(flow->roots_by_path, key, LEN(flow->roots));
        arrput(flow->roots, root);
    }
    const Marks *target = marks_leaf(&flow->trees, MARK_TARGET, NULL, NULL);
    return marks_with_member(&flow->trees, NULL, hmget(flow->roots_by_path, key), target);
}

static bool leads_elsewhere(const Type *type) { return type_is_resource(type) || type->kind == TYPE_POINTER; }

static const Marks *describe_part(Flow *flow, Type *type, const char *path, bool is_many) {
    if (leads_elsewhere(type)) {
        bool has_elements = type->kind == TYPE_BUFFER && type->element != T_VOID;
        Space space = type->kind == TYPE_HANDLE ? SPACE_STORAGE : type->space;
        Root root = {path, space, has_elements ? type_array(type->element, 0) : NULL, .is_many = is_many};
        return pointer_to_root(flow, format("*%s", path), root);
    }
    if (!holds_resources(type))
        return marks_spread(&flow->trees, type, input_leaf(flow, path), true);
    const Marks **members = NEW_ARRAY(const Marks *, tracked_members(type));
    for (uint32_t i = 0; i < tracked_members(type); i++) {
        if (type->kind == TYPE_STRUCT)
            members[i] =
                describe_part(flow, type->fields[i].type, format("%s.%s", path, type->fields[i].name), is_many);
        else
            members[i] = i ? members[0] : describe_part(flow, type->element, path, true);
    }
    return marks_of_members(&flow->trees, tracked_members(type), members);
}

const Marks *describe_input(Flow *flow, Type *type, const char *path) { return describe_part(flow, type, path, false); }

const Marks *global_marks(Flow *flow, Global *global) {
    Type *pointer = global->address->type;
    return pointer_to_root(flow, global->name, (Root){global->name, pointer->space, pointer->element, .initial = NULL});
}

// Only when it is read, since memory may hold pointers to more of its own kind.
static const Marks *initial_contents(Flow *flow, uint32_t index) {
    Root root = flow->roots[index];
    if (!root.has_initial) {
        root.initial =
            root.contents ? describe_part(flow, root.contents, root.path, root.is_many) : input_leaf(flow, root.path);
        root.has_initial = true;
        flow->roots[index] = root;
    }
    return root.initial;
}

// ---- Addresses ----

typedef struct {
    Value *base; // a variable, a global, a buffer, or a pointer from elsewhere
    Step *steps;
    bool is_known; // the steps lead from the start of the variable or the root
} Address;

// Variables are leaves of a tree by the digits of their ids, so that a write copies little of it.
static void add_digits(Address *address, uint32_t id, uint32_t size) {
    if (size > TRACKED_ELEMENTS)
        add_digits(address, id / TRACKED_ELEMENTS, size / TRACKED_ELEMENTS + 1);
    arrput(address->steps, ((Step){id % TRACKED_ELEMENTS, id % TRACKED_ELEMENTS, true}));
}

static void find_address(Frame *f, Value *pointer, Address *address) {
    if (pointer->op == OP_ADDRESS) {
        find_address(f, pointer->operands[0], address);
        arrput(address->steps, step_into(pointer->operands[0]->type->element, as_known(f, pointer->operands[1])));
        return;
    }
    address->base = pointer;
    address->is_known = is_local_pointer(pointer) || pointer->op == OP_GLOBAL || pointer->op == OP_ELEMENT;
    if (is_local_pointer(pointer))
        add_digits(address, pointer->id, f->size);
    else if (pointer->op == OP_ELEMENT)
        arrput(address->steps, step_into(type_array(pointer->type->element, 0), as_known(f, pointer->operands[1])));
}

static const Marks *targets_of(Frame *f, Value *base) {
    const Marks *targets = marks_of(f, base);
    if (has_mark(targets, MARK_TARGET))
        return targets;
    return marks_with_member(f->trees, NULL, ROOT_UNKNOWN, marks_leaf(f->trees, MARK_TARGET, NULL, NULL));
}

// ---- Reading ----

// Words keep the mark only until they are used as numbers, so it matters where they are an interface value's payload.
static const Marks *lost_in_words(Frame *f, Type *type, const Marks *marks) {
    if (type == T_U32)
        return marks_summary(f->trees, marks, MARK_LOST);
    const Marks *whole = NULL;
    FOR_EACH (field, type->fields)
        whole = marks_with_member(f->trees, whole, field_index, lost_in_words(f, field.type, marks));
    return whole;
}

static const Marks *read_root(Frame *f, uint32_t root, const Address *address, Type *type) {
    const Marks *written = marks_member(f->state.memory, root), *initial = initial_contents(f->flow, root);
    const Marks *contents = marks_join(f->trees, marks_member(written, AT_KNOWN_PLACES), initial);
    const Marks *anywhere = marks_member(written, ANYWHERE), *read = NULL;
    if (address->is_known && f->flow->roots[root].contents)
        read = marks_at(f->trees, contents, address->steps, LEN(address->steps));
    else
        anywhere = marks_join(f->trees, anywhere, marks_summary(f->trees, contents, DERIVATIVE_MARKS));
    if (has_mark(anywhere, MARK_LOST))
        read = marks_join(f->trees, read, lost_in_words(f, type, anywhere));
    return marks_join(f->trees, read, marks_spread(f->trees, type, anywhere, true));
}

// A derivative in memory reaches only a reader of the kind that wrote it: a rule, or code without one.
static const Marks *as_seen_by_reader(Frame *f, Value *inst, uint32_t root, const Marks *read) {
    bool is_in_rule = is_ruled(f->use.setting);
    if (f->use.setting == IN_MEMORY_RULED) {
        uint32_t answered_for = f->flow->rules_miss_shadows ? MARK_RULED : MARK_LIVE | MARK_RULED;
        read = marks_change(f->trees, read, answered_for, 0, NULL);
    }
    uint32_t out_of_reach = is_in_rule ? MARK_LIVE | MARK_RULED : MARK_RULED;
    if (!has_mark(read, out_of_reach))
        return read;
    const Drop *drop = drop_by_reading(f->flow, inst, &f->flow->roots[root], is_in_rule);
    return marks_change(f->trees, read, out_of_reach, MARK_LOST, drop);
}

// A pointer that was read from memory, or made from bits, may lead wherever any pointer does.
static const Marks *read_through_aliases(Frame *f, Value *inst, const Marks *targets, Type *type) {
    const Marks *read = NULL;
    uint32_t end = marks_member(targets, ROOT_UNKNOWN) ? LEN(f->flow->roots) : ROOT_UNKNOWN + 1;
    for (uint32_t root = ROOT_UNKNOWN; root < end && !f->flow->memory_keeps_derivatives; root++) {
        if (f->flow->roots[root].space != SPACE_DEVICE)
            continue;
        const Marks *written = marks_summary(f->trees, marks_member(f->state.memory, root), MARK_LOST);
        read =
            marks_join(f->trees, read, as_seen_by_reader(f, inst, root, marks_spread(f->trees, type, written, true)));
    }
    return read;
}

// Only a kernel's gradient finds derivatives in memory that is never written. Giving each such parameter a root would
// take time quadratic in their number.
static bool is_plainly_constant(const Frame *f, const Value *pointer, const Type *type) {
    if (f->flow->memory_keeps_derivatives || pointer->type->kind != TYPE_POINTER || !is_immutable(pointer))
        return false;
    return !holds_resources(type->kind == TYPE_BUFFER && type->space == SPACE_READONLY ? type->element : type);
}

const Marks *read_memory(Frame *f, Value *inst, Value *pointer, Type *type) {
    if (is_plainly_constant(f, pointer, type))
        return NULL;
    Address address = {0};
    find_address(f, pointer, &address);
    const Marks *read = NULL, *targets = is_local_pointer(pointer) ? NULL : targets_of(f, address.base);
    if (targets && pointer->type->kind == TYPE_POINTER && pointer->type->space == SPACE_DEVICE)
        read = read_through_aliases(f, inst, targets, type);
    if (!targets)
        read = marks_at(f->trees, f->state.variables, address.steps, LEN(address.steps));
    for (uint32_t root = 0; targets && root < targets->count; root++)
        if (targets->members[root])
            read = marks_join(f->trees, read, as_seen_by_reader(f, inst, root, read_root(f, root, &address, type)));
    arrfree(address.steps);
    return read;
}

const Marks *read_all_behind(Frame *f, Value *inst, const Marks *value) {
    const Marks *read = NULL;
    for (uint32_t i = 0; has_mark(value, MARK_TARGET) && i < value->count; i++) {
        const Marks *member = value->members[i];
        if (member && !member->count && has_mark(member, MARK_TARGET))
            member = as_seen_by_reader(f, inst, i, read_root(f, i, &(Address){0}, T_F32));
        else
            member = read_all_behind(f, inst, member);
        read = marks_join(f->trees, read, member);
    }
    return read;
}

// ---- Writing ----

const Marks *put_in_member(Frame *f, Value *inst, Type *aggregate, Value *index, const Marks *member) {
    if (aggregate->kind != TYPE_STRUCT || !has_mark(member, DERIVATIVE_MARKS))
        return member;
    const Field *field = &aggregate->fields[index->bits];
    if (has_attribute(field->attributes, ATTR_NO_DIFF))
        return marks_change(f->trees, member, DERIVATIVE_MARKS, 0, NULL);
    if (field->differential >= 0 || is_ruled(f->use.setting) || !has_mark(member, MARK_LIVE))
        return member;
    return marks_change(f->trees, member, MARK_LIVE, MARK_LOST,
                        drop_in_field(f->flow, inst, aggregate, (uint32_t)index->bits));
}

static void write_variable(Frame *f, Value *inst, Value *pointer, const Marks *written, bool overwrites) {
    Value *moved_pointer = NULL;
    for (Value *part = pointer; part->op == OP_ADDRESS; part = part->operands[0]) {
        Type *whole = part->operands[0]->type->element;
        written = put_in_member(f, inst, whole, part->operands[1], written);
        if (is_opaque_pointer(whole) && !has_attribute(whole->fields[part->operands[1]->bits].attributes, ATTR_NO_DIFF))
            moved_pointer = part->operands[0];
    }
    Address address = {0};
    find_address(f, pointer, &address);
    f->state.variables =
        marks_after_write(f->trees, f->state.variables, address.steps, LEN(address.steps), written, overwrites);
    arrfree(address.steps);
    if (moved_pointer && inst->op == OP_STORE && !is_ruled(f->use.setting)) {
        const Drop *drop = drop_in_pointer(f->flow, inst, moved_pointer->type->element);
        write_variable(f, inst, moved_pointer, marks_leaf(f->trees, MARK_LOST, NULL, drop), false);
    }
}

static const Marks *as_kept_in_root(Frame *f, Value *inst, Root *root, const Marks *written) {
    if (!has_mark(written, MARK_LIVE))
        return written;
    if (f->use.setting == IN_MEMORY_RULED)
        return marks_change(f->trees, written, MARK_LIVE, MARK_RULED, NULL);
    bool can_have_shadow = root->path[0] && root->space != SPACE_PRIVATE;
    if (f->flow->memory_keeps_derivatives && f->use.setting == IN_DIFFERENTIATED && can_have_shadow) {
        root->is_varied = true;
        return written;
    }
    return marks_change(f->trees, written, MARK_LIVE, MARK_LOST, drop_in_memory(f->flow, inst, root));
}

static void write_root(Frame *f, uint32_t root, const Address *address, const Marks *written, bool overwrites) {
    const Marks *before = marks_member(f->state.memory, root), *after;
    if (address->is_known && f->flow->roots[root].contents) {
        const Marks *contents = marks_member(before, AT_KNOWN_PLACES);
        contents = marks_after_write(f->trees, contents, address->steps, LEN(address->steps), written, overwrites);
        after = marks_with_member(f->trees, before, AT_KNOWN_PLACES, contents);
    } else {
        const Marks *summary = marks_summary(f->trees, written, DERIVATIVE_MARKS);
        after = marks_with_member(f->trees, before, ANYWHERE,
                                  marks_join(f->trees, marks_member(before, ANYWHERE), summary));
    }
    f->state.memory = marks_with_member(f->trees, f->state.memory, root, after);
}

// Then a store hides what any thread wrote before at the same known place, unless the threads race.
static bool is_one_memory(const Frame *f, const Marks *targets) {
    uint32_t count = 0;
    for (uint32_t root = 0; root < targets->count; root++)
        if (targets->members[root])
            count += f->flow->roots[root].is_many ? 2 : 1;
    return count == 1;
}

// A store clears the derivative of what it overwrites, and no rule can do that to a shadow.
static const Marks *lost_by_overwriting(Frame *f, Value *inst, uint32_t root, const Address *address) {
    bool is_store = inst->op == OP_STORE || inst->op == OP_TEXTURE_STORE || inst->op == OP_ATOMIC_EXCHANGE;
    if (!f->flow->memory_keeps_derivatives || !is_ruled(f->use.setting) || !is_store)
        return NULL;
    const Marks *old = read_root(f, root, address, inst->operands[inst->operand_count - 1]->type);
    if (!has_mark(old, MARK_LIVE))
        return NULL;
    return marks_change(f->trees, old, MARK_LIVE, MARK_LOST, drop_by_overwriting(f->flow, inst, &f->flow->roots[root]));
}

void write_memory(Frame *f, Value *inst, Value *pointer, const Marks *written, bool overwrites) {
    if (is_local_pointer(pointer))
        return write_variable(f, inst, pointer, written, overwrites);
    Address address = {0};
    find_address(f, pointer, &address);
    const Marks *targets = targets_of(f, address.base);
    overwrites &= is_one_memory(f, targets);
    for (uint32_t root = 0; root < targets->count; root++) {
        if (!targets->members[root])
            continue;
        const Marks *kept = as_kept_in_root(f, inst, &f->flow->roots[root], written);
        kept = marks_join(f->trees, kept, lost_by_overwriting(f, inst, root, &address));
        write_root(f, root, &address, kept, overwrites);
    }
    arrfree(address.steps);
}
