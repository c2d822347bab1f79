// Turns variables into SSA values.
//
// The uses of a variable divide it into a tree of parts. Each leaf is either a cell, whose current value is tracked
// through the regions, or stays in memory as a variable of its own.
#include "passes/rewrite.h"

enum {
    MAX_SPLIT_MEMBERS = 4096,
    // Splitting a part makes each load or store of the whole cost an instruction for each member. This many are
    // allowed outright, and that many more for each use of a single member.
    FREE_SPLIT_COST = 1024,
    SPLIT_COST_PER_MEMBER_USE = 16,
    // Every level of branches hands on each cell that is written within it, and each level has tapes of its own.
    MAX_TAPE_DEPTH = 8,
};

typedef enum {
    PART_CELL,   // a value; its members are reached by `extract` and `insert`
    PART_SPLIT,  // nothing but its members
    PART_MEMORY, // a variable; its members are reached by `address`
    PART_INSIDE, // within a cell or a variable
} PartKind;

typedef struct Part Part;
struct Part {
    Type *type;
    Value *variable; // that it is a part of
    Part *parent;
    const char *name; // of a field, once it is needed
    Part **members;   // NULL until one is addressed
    Part *leaf;       // the cell or variable that it is or lies in
    Value *value;     // of a cell, its current value; in memory, its address
    PartKind kind;
    uint32_t index; // in its parent
    uint32_t whole_uses, member_uses;
    uint32_t seen_at;  // the control op that last listed it as written
    bool needs_memory; // a pointer to it escapes, or it is an array indexed at run time
    bool holds_memory; // that is so of it or of a member
};

typedef struct {
    uint32_t id;
    Part *part;
} Write;

// A cell that a control op writes, and its value on another path.
typedef struct {
    Part *cell;
    Value *value;
} Merge;

typedef struct {
    Part **part_at; // by the id of a pointer
    Part **parts;
    Write *writes; // in program order
    uint32_t next_write;
    Merge *merges; // a stack
} Promotion;

static Part *part_of(const Promotion *p, const Value *pointer) { return p->part_at[pointer->id]; }

static Part *new_part(Promotion *p, Type *type, Value *variable, Part *parent) {
    Part *part = NEW_SCRATCH(Part, 1);
    *part = (Part){.type = type, .variable = variable, .parent = parent, .kind = PART_INSIDE};
    arrput(p->parts, part);
    return part;
}

static Part *member_part(Promotion *p, Part *part, uint32_t index) {
    if (!part->members)
        part->members = NEW_SCRATCH(Part *, type_member_count(part->type));
    if (!part->members[index]) {
        part->members[index] = new_part(p, type_member(part->type, index), part->variable, part);
        part->members[index]->index = index;
    }
    return part->members[index];
}

// ---- Deciding what becomes of each part ----

static void keep_in_memory(Part *part) {
    part->needs_memory = true;
    for (; part; part = part->parent)
        part->holds_memory = true;
}

static Part *addressed_part(Promotion *p, Part *part, Value *index) {
    uint32_t count = type_member_count(part->type);
    part->member_uses++;
    if (part->type->kind == TYPE_VECTOR)
        return member_part(p, part, 0); // a vector is never split, so one part stands for all lanes
    if (is_constant(index) && index->bits < count && count <= MAX_SPLIT_MEMBERS)
        return member_part(p, part, (uint32_t)index->bits);
    keep_in_memory(part);
    return NULL;
}

static bool is_deep_tape_write(const Value *store, const Value *variable) {
    const Block *block = store->block;
    for (uint32_t depth = 0; (variable->flags & VALUE_TAPE) && block != variable->block; block = block_parent(block))
        if (++depth > MAX_TAPE_DEPTH)
            return true;
    return false;
}

static void record_uses(Promotion *p, Value *inst) {
    if (inst->op == OP_VAR)
        p->part_at[inst->id] = new_part(p, inst->type->element, inst, NULL);
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Part *part = part_of(p, inst->operands[i]);
        if (!part)
            continue;
        if (inst->op == OP_ADDRESS)
            p->part_at[inst->id] = addressed_part(p, part, inst->operands[1]);
        else if (inst->op == OP_LOAD || inst->op == OP_STORE)
            part->whole_uses++;
        else
            keep_in_memory(part);
        if (inst->op == OP_STORE && is_deep_tape_write(inst, part->variable))
            keep_in_memory(part);
        if (inst->op == OP_STORE)
            arrput(p->writes, ((Write){inst->id, part}));
    }
}

static PartKind choose_kind(const Part *part, uint64_t whole_uses) {
    Type *type = part->type;
    if (part->needs_memory)
        return PART_MEMORY;
    uint32_t count = type_member_count(type);
    uint64_t allowed = FREE_SPLIT_COST + (uint64_t)SPLIT_COST_PER_MEMBER_USE * part->member_uses;
    bool is_costly = part->members && count > SPLIT_COST_PER_MEMBER_USE && whole_uses * count > allowed;
    if (part->members && !is_costly && type->kind != TYPE_VECTOR && may_split(type))
        return PART_SPLIT;
    // As a value, a long array would be copied by each `insert`.
    return part->holds_memory || (is_costly && type->kind == TYPE_ARRAY) ? PART_MEMORY : PART_CELL;
}

static void decide(Promotion *p, Part *part, Part *leaf, uint64_t whole_uses) {
    whole_uses += part->whole_uses;
    if (!leaf)
        part->kind = choose_kind(part, whole_uses);
    part->leaf = leaf || part->kind == PART_SPLIT ? leaf : part;
    for (uint32_t i = 0; part->members && i < type_member_count(part->type); i++)
        if (part->members[i] || (part->kind == PART_SPLIT && whole_uses))
            decide(p, member_part(p, part, i), part->leaf, whole_uses);
}

// ---- Rewriting ----

// The field `velocity` of the variable `bob` is `bob_velocity`. Elements have the name of their array.
static const char *part_name(Part *part) {
    if (!part->parent || !part->variable->name)
        return part->variable->name;
    Type *holder = part->parent->type;
    if (!part->name && holder->kind == TYPE_STRUCT)
        part->name = format("%s_%s", part_name(part->parent), holder->fields[part->index].name);
    return part->name ? part->name : part_name(part->parent);
}

static void declare(Builder *b, Part *part) {
    if (part->kind == PART_CELL)
        part->value = constant_zero(part->type);
    else if (part->kind == PART_MEMORY)
        part->value = build_var(b, part->type, part_name(part));
    else
        for (uint32_t i = 0; i < type_member_count(part->type); i++)
            if (part->members[i])
                declare(b, part->members[i]);
}

static Value *read_part(Builder *b, Part *part) {
    if (part->kind != PART_SPLIT)
        return part->kind == PART_CELL ? part->value : build_load(b, part->value);
    Value **members = NEW_SCRATCH(Value *, type_member_count(part->type));
    for (uint32_t i = 0; i < type_member_count(part->type); i++)
        members[i] = read_part(b, part->members[i]);
    Value *whole = build_construct(b, part->type, members);
    scratch_free(members);
    return whole;
}

static void write_part(Builder *b, Part *part, Value *value) {
    if (part->kind == PART_CELL)
        part->value = value;
    else if (part->kind == PART_MEMORY)
        build_store(b, part->value, value);
    else
        for (uint32_t i = 0; i < type_member_count(part->type); i++)
            write_part(b, part->members[i], build_extract(b, value, i));
}

static Value *read_through(Promotion *p, Builder *b, Value *pointer) {
    Part *part = part_of(p, pointer);
    if (part->kind != PART_INSIDE)
        return read_part(b, part);
    return build2(b, OP_EXTRACT, read_through(p, b, pointer->operands[0]), pointer->operands[1]);
}

static void write_through(Promotion *p, Builder *b, Value *pointer, Value *value) {
    Part *part = part_of(p, pointer);
    if (is_local_value(value) && !value->name && value->op != OP_PARAM)
        value->name = part_name(part);
    if (part->kind != PART_INSIDE) {
        write_part(b, part, value);
        return;
    }
    Value *outer = pointer->operands[0];
    write_through(p, b, outer, build3(b, OP_INSERT, read_through(p, b, outer), pointer->operands[1], value));
}

static void list_cells(Promotion *p, Part *part, uint32_t control_id) {
    if (part->leaf)
        part = part->leaf;
    if (part->seen_at == control_id)
        return;
    part->seen_at = control_id;
    if (part->kind == PART_CELL)
        arrput(p->merges, ((Merge){part, part->value}));
    else if (part->kind == PART_SPLIT)
        for (uint32_t i = 0; i < type_member_count(part->type); i++)
            list_cells(p, part->members[i], control_id);
}

// Pushes the cells that a control op writes and that outlive it, with their values before it.
static void list_written_cells(Promotion *p, Value *control) {
    while (p->next_write < LEN(p->writes) && p->writes[p->next_write].id < control->id)
        p->next_write++;
    uint32_t last = last_id_within(control);
    for (uint32_t i = p->next_write; i < LEN(p->writes) && p->writes[i].id < last; i++)
        if (p->writes[i].part->variable->id < control->id)
            list_cells(p, p->writes[i].part, control->id);
}

static void promote_region(Promotion *p, Block *region);

// Gives the cell a result of the branch, unless all arms leave it the same value. `ends` has that of each arm.
static void merge_cell(Value *branch, Part *cell, Value *const *ends) {
    uint32_t arm_count = branch->control->region_count, same = 1;
    while (same < arm_count && ends[same] == ends[0])
        same++;
    cell->value = ends[0];
    if (same == arm_count && arm_count > 1) // what two arms share comes from before them
        return;
    for (uint32_t arm = 0; arm < arm_count; arm++)
        value_add_operand(branch->control->regions[arm]->last, ends[arm]);
    cell->value = control_add_result(branch, cell->type);
    cell->value->name = part_name(cell);
}

static void promote_branch(Promotion *p, Value *branch, uint32_t first_merge) {
    size_t arm_count = branch->control->region_count, cell_count = LEN(p->merges) - first_merge;
    Value **ends = NEW_SCRATCH(Value *, arm_count * cell_count + 1);
    for (size_t arm = 0; arm < arm_count; arm++) {
        promote_region(p, branch->control->regions[arm]);
        for (size_t i = 0; i < cell_count; i++) {
            Merge before = p->merges[first_merge + i];
            ends[i * arm_count + arm] = before.cell->value;
            before.cell->value = before.value;
        }
    }
    for (size_t i = 0; i < cell_count; i++)
        merge_cell(branch, p->merges[first_merge + i].cell, ends + i * arm_count);
    scratch_free(ends);
}

static void promote_loop(Promotion *p, Value *loop, uint32_t first_merge) {
    for (uint32_t i = first_merge; i < LEN(p->merges); i++) {
        Merge *merge = &p->merges[i];
        merge->value = merge->cell->value = loop_add_carried(loop, merge->value);
        merge->value->name = part_name(merge->cell);
    }
    promote_region(p, loop_body(loop));
    for (uint32_t i = first_merge; i < LEN(p->merges); i++) {
        Merge merge = p->merges[i];
        value_add_operand(loop_body(loop)->last, merge.cell->value);
        merge.cell->value = loop->control->results[merge.value->index];
        merge.cell->value->name = merge.value->name;
    }
}

// Handles a `var` or an `address` that points at `part`.
static void promote_pointer(Value *inst, Part *part) {
    if (part->leaf && part->leaf->kind == PART_MEMORY && (part->kind == PART_INSIDE || !part->parent))
        return;
    Builder b = builder_before(inst);
    if (inst->op == OP_VAR)
        declare(&b, part);
    if (part->kind == PART_MEMORY)
        value_replace(inst, part->value);
    else
        inst_remove(inst);
}

static void promote_access(Promotion *p, Value *inst, Part *part) {
    if (part->leaf && part->leaf->kind == PART_MEMORY)
        return;
    Builder b = builder_before(inst);
    b.flags = inst->flags;
    if (inst->op == OP_LOAD) {
        value_replace(inst, read_through(p, &b, inst->operands[0]));
    } else {
        write_through(p, &b, inst->operands[0], inst->operands[1]);
        inst_remove(inst);
    }
}

static void promote_region(Promotion *p, Block *region) {
    FOR_INSTS (inst, region) {
        resolve_operands(inst);
        if (inst->op == OP_LOAD || inst->op == OP_STORE) {
            if (part_of(p, inst->operands[0]))
                promote_access(p, inst, part_of(p, inst->operands[0]));
        } else if (is_control(inst)) {
            uint32_t first_merge = LEN(p->merges);
            list_written_cells(p, inst);
            (is_branch(inst) ? promote_branch : promote_loop)(p, inst, first_merge);
            arrsetlen(p->merges, first_merge);
        } else if (part_of(p, inst)) {
            promote_pointer(inst, part_of(p, inst));
        }
    }
}

void promote_variables(Function *function) {
    Promotion p = {.part_at = NEW_SCRATCH(Part *, function_number(function))};
    FOR_INSTS_DEEP (inst, function->body)
        record_uses(&p, inst);
    bool any = false;
    FOR_EACH (part, p.parts) {
        if (!part->parent) {
            if (!part->needs_memory && !may_rewrite(part->variable, "promote"))
                keep_in_memory(part);
            decide(&p, part, NULL, 0);
            any |= part->kind != PART_MEMORY;
        }
    }
    if (any)
        promote_region(&p, function->body);
    FOR_EACH (part, p.parts) {
        scratch_free(part->members);
        scratch_free(part);
    }
    arrfree(p.parts);
    arrfree(p.writes);
    arrfree(p.merges);
    scratch_free(p.part_at);
}

void promote_and_sweep(Function *function) {
    promote_variables(function);
    remove_dead_code(function);
}
