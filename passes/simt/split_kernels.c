// Copies a kernel into one function of scalars. Each variable becomes arrays of one kind of leaf, which are reached by
// a single `address`.
#include "passes/simt/simt.h"
#include "passes/simt/split_memory.h"

enum {
    // Instructions after inlining. Past the first, the C compiler would take too long over vector code.
    MAX_VECTOR_INSTRUCTIONS = 100000,
    MAX_LOCKSTEP_INSTRUCTIONS = 2000000,
    MAX_NESTING = MAX_REGION_DEPTH - 8, // leaves room for the regions that lock step adds
    // Inlining the gradient of a deeper nest would undo its cutting into functions.
    MAX_VECTOR_LOOP_DEPTH = 16,
    WIDE_STRUCT_FIELDS = 64,
    MAX_WIDE_COPIES = 64,
};

static const char too_large[] = "it is too large once inlined", too_deep[] = "it nests too deeply";

// What stands for a value of the kernel: its leaves, or memory that holds it and does not change. For a pointer to
// the thread's own memory, what it addresses.
typedef struct {
    Type *type;
    Value **leaves;
    SplitPointer at;
} Item;

typedef struct {
    Builder b;
    ColumnCache *columns;
    Item **items;        // by id
    uint32_t *uses;      // likewise
    bool has_choice;     // whether the kernel could run a thread at a time instead
    const char *refusal; // why it gave up
    int64_t budget;
    uint32_t nesting, loop_depth, wide_copies;
} Splitter;

// ---- Items ----

static Item *item_of_leaves(Type *type, Value **leaves) {
    Item *item = NEW(Item);
    *item = (Item){.type = type, .leaves = leaves};
    return item;
}

static Item *item_at(Type *type, SplitPointer at) {
    Item *item = NEW(Item);
    *item = (Item){.type = type, .at = at};
    return item;
}

// A large value stays where it is.
static Item *read_item(Splitter *s, SplitPointer at) {
    if (is_large(at.type))
        return item_at(at.type, at);
    Value **leaves = NULL;
    load_leaves(&s->b, at, &leaves);
    return item_of_leaves(at.type, leaves);
}

static void write_item(Builder *b, SplitPointer at, Item *item) {
    Value **leaves = item->leaves;
    if (is_large(item->type))
        copy_leaves(b, at, item->at);
    else
        store_leaves(b, at, &leaves);
}

static SplitPointer copy_to_new_variable(Splitter *s, Item *item) {
    SplitPointer at = new_split_variable(s->columns, &s->b, item->type, NULL);
    write_item(&s->b, at, item);
    return at;
}

static Item *item_of_value(Splitter *s, Value *value) {
    if (is_large(value->type) && is_constant(value))
        return item_at(value->type, split_table(s->columns, value));
    Value **leaves = NULL;
    split_value(&s->b, value, &leaves);
    if (!is_large(value->type))
        return item_of_leaves(value->type, leaves);
    SplitPointer at = new_split_variable(s->columns, &s->b, value->type, NULL);
    store_leaves(&s->b, at, &leaves);
    return item_at(value->type, at);
}

static Item *item_of(Splitter *s, Value *value) {
    return is_local_value(value) ? s->items[value->id] : item_of_value(s, value);
}

static Value *whole_value(Builder *b, Item *item) {
    Value **leaves = item->leaves;
    return is_large(item->type) ? load_whole(b, item->at) : join_leaves(b, item->type, &leaves);
}

static Value *leaf_of(Splitter *s, Value *value) { return item_of(s, value)->leaves[0]; }

static SplitPointer pointee(Splitter *s, Value *pointer) {
    if (type_is_local_pointer(pointer->type))
        return item_of(s, pointer)->at;
    return (SplitPointer){.type = pointer->type->element, .pointer = leaf_of(s, pointer)};
}

// ---- Aggregates ----

// Of the member that `extract` or `insert` picks.
static uint32_t leaves_before(Value *inst) {
    Type *type = inst->operands[0]->type;
    Value *index = inst->operands[1];
    if (!is_constant(index))
        fail(inst->loc, "the module is not legal for C: this index varies");
    uint32_t member = (uint32_t)MIN(index->bits, type_member_count(type) - 1);
    if (type->kind != TYPE_STRUCT)
        return member * type_leaf_count(type->element);
    uint32_t count = 0;
    for (uint32_t i = 0; i < member; i++)
        count += type_leaf_count(type_member(type, i));
    return count;
}

// Legalised IR has an index that varies only into a constant.
static Item *split_extract(Splitter *s, Value *inst) {
    Value *aggregate = inst->operands[0], *index = leaf_of(s, inst->operands[1]), **leaves = NULL;
    if (is_constant(aggregate))
        return read_item(s, split_member(&s->b, split_table(s->columns, aggregate), index));
    Item *whole = item_of(s, aggregate);
    if (is_large(whole->type))
        return read_item(s, split_member(&s->b, whole->at, index));
    for (uint32_t i = 0, start = leaves_before(inst); i < type_leaf_count(inst->type); i++)
        arrput(leaves, whole->leaves[start + i]);
    return item_of_leaves(inst->type, leaves);
}

static Item *split_insert(Splitter *s, Value *inst) {
    Item *whole = item_of(s, inst->operands[0]), *part = item_of(s, inst->operands[2]);
    Value *index = leaf_of(s, inst->operands[1]), **leaves = NULL;
    if (is_large(whole->type)) {
        SplitPointer at = copy_to_new_variable(s, whole);
        write_item(&s->b, split_member(&s->b, at, index), part);
        return item_at(inst->type, at);
    }
    FOR_EACH (leaf, whole->leaves)
        arrput(leaves, leaf);
    FOR_EACH (leaf, part->leaves)
        leaves[leaves_before(inst) + leaf_index] = leaf;
    return item_of_leaves(inst->type, leaves);
}

static Item *split_construct(Splitter *s, Value *inst) {
    SplitPointer at =
        is_large(inst->type) ? new_split_variable(s->columns, &s->b, inst->type, inst->name) : (SplitPointer){0};
    Value **leaves = NULL;
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Item *member = item_of(s, inst->operands[i]);
        if (at.type)
            write_item(&s->b, split_member(&s->b, at, constant_index(i)), member);
        else
            FOR_EACH (leaf, member->leaves)
                arrput(leaves, leaf);
    }
    return at.type ? item_at(inst->type, at) : item_of_leaves(inst->type, leaves);
}

// A large value is copied, lest its memory change, unless it cannot or is used at once.
static Item *split_load(Splitter *s, Value *inst) {
    Item *item = read_item(s, pointee(s, inst->operands[0]));
    bool stored_at_once = s->uses[inst->id] == 1 && inst->next->op == OP_STORE && inst->next->operands[1] == inst;
    if (is_large(inst->type) && !stored_at_once && effects_of(inst) != EFFECT_READS_CONSTANT)
        item->at = copy_to_new_variable(s, item);
    return item;
}

// An operand with one leaf serves for all of the result's.
static Item *split_elementwise(Splitter *s, Value *inst) {
    Item *operands[3];
    for (uint32_t i = 0; i < inst->operand_count; i++)
        operands[i] = item_of(s, inst->operands[i]);
    Value **leaves = NULL, *lane[3];
    for (uint32_t leaf = 0; leaf < type_leaf_count(inst->type); leaf++) {
        for (uint32_t i = 0; i < inst->operand_count; i++)
            lane[i] = operands[i]->leaves[LEN(operands[i]->leaves) > 1 ? leaf : 0];
        Type *type = inst->op == OP_SELECT ? lane[1]->type : type_lane(inst->type);
        Value *result = build(&s->b, inst->op, type, inst->operand_count, lane);
        arrput(leaves, result);
    }
    return item_of_leaves(inst->type, leaves);
}

// Any other op gets its operands put together again; for a pointer to an aggregate, in a copy of the variable.
static Item *split_opaque(Splitter *s, Value *inst) {
    Builder *b = &s->b;
    Value **operands = NEW_ARRAY(Value *, inst->operand_count);
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Item *item = item_of(s, inst->operands[i]);
        if (!type_is_local_pointer(item->type)) {
            operands[i] = whole_value(b, item);
        } else if (!type_is_aggregate(item->at.type)) {
            operands[i] = leaf_pointer(b, item->at);
        } else {
            operands[i] = build_var(b, item->at.type, NULL);
            build_store(b, operands[i], load_whole(b, item->at));
        }
    }
    Value *copy = op_info[inst->op].shape == SHAPE_TEXT
                      ? build_text(b, inst->op, inst->type, inst->text, inst->operand_count, operands)
                      : build(b, inst->op, inst->type, inst->operand_count, operands);
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (operands[i]->op == OP_VAR) {
            SplitPointer changed = {.type = operands[i]->type->element, .pointer = operands[i]};
            copy_leaves(b, pointee(s, inst->operands[i]), changed);
        }
    return inst->type == T_VOID ? NULL : item_of_value(s, copy);
}

// ---- Control ----

static void split_contents(Splitter *s, Block *region);

// An interface value has a field for each type that conforms, and is copied in the case for each. Vector code for many
// types is quadratic in size and slower than scalar code, so a kernel that has the choice gives up.
static void pay_for_copy(Splitter *s, Type *type) {
    s->budget -= copying_cost(type);
    s->wide_copies += LEN(type->fields) > WIDE_STRUCT_FIELDS;
    if (s->wide_copies > MAX_WIDE_COPIES && s->has_choice)
        s->refusal = "it copies large structs in too many places";
    if (s->budget < 0)
        s->refusal = too_large;
}

// Hands what `region` yields to `results`: the large ones by writing their variables, the rest as the leaves returned.
static Value **pass_on(Splitter *s, Block *region, Value **results) {
    Value **leaves = NULL;
    FOR_EACH (result, results) {
        Item *item = item_of(s, *region_yield(region, result_index));
        if (is_large(result->type))
            write_item(&s->b, s->items[result->id]->at, item);
        else
            FOR_EACH (leaf, item->leaves)
                arrput(leaves, leaf);
    }
    return leaves;
}

// Shares out the parameters or results of a copy among the small ones of the original.
static void bind_leaves(Splitter *s, Value **originals, Value **leaves) {
    FOR_EACH (original, originals) {
        if (is_large(original->type))
            continue;
        Value **own = NULL;
        for (uint32_t i = 0; i < type_leaf_count(original->type); i++) {
            (*leaves)->name = original->name;
            arrput(own, *leaves++);
        }
        s->items[original->id] = item_of_leaves(original->type, own);
    }
}

static void make_room_for_large_values(Splitter *s, Value **values) {
    FOR_EACH (value, values)
        if (is_large(value->type))
            s->items[value->id] = item_at(value->type, new_split_variable(s->columns, &s->b, value->type, value->name));
}

static void split_if(Splitter *s, Value *inst) {
    Value **results = inst->control->results;
    make_room_for_large_values(s, results);
    Builder outer = s->b;
    Value *copy = build_if(&outer, leaf_of(s, inst->operands[0]));
    for (int i = 0; i < 2; i++) {
        s->b = builder_in(&outer, copy, i);
        split_contents(s, inst->control->regions[i]);
        FOR_EACH (result, results)
            pay_for_copy(s, result->type);
        if (s->refusal)
            return;
        Value **leaves = pass_on(s, inst->control->regions[i], results);
        build_yield(&s->b, LEN(leaves), leaves);
        for (uint32_t leaf = 0; i == 0 && leaf < LEN(leaves); leaf++)
            control_add_result(copy, leaves[leaf]->type);
    }
    s->b = outer;
    bind_leaves(s, results, copy->control->results);
}

// A large value goes to its result first and to its parameter then, since one parameter may be another's next value.
static void split_loop(Splitter *s, Value *inst) {
    Block *body = loop_body(inst);
    Value **results = inst->control->results, **initial = NULL;
    make_room_for_large_values(s, results);
    make_room_for_large_values(s, body->params);
    FOR_EACH (param, body->params) {
        Item *item = item_of(s, inst->operands[param_index]);
        if (is_large(param->type))
            write_item(&s->b, s->items[param->id]->at, item);
        else
            FOR_EACH (leaf, item->leaves)
                arrput(initial, leaf);
    }
    Builder outer = s->b;
    Value *copy = build_control(&outer, OP_LOOP, 0, NULL);
    FOR_EACH (leaf, initial)
        loop_add_carried(copy, leaf);
    s->b = builder_in(&outer, copy, 0);
    bind_leaves(s, body->params, loop_body(copy)->params);
    split_contents(s, body);
    if (s->refusal)
        return;
    Value **leaves = pass_on(s, body, results);
    FOR_EACH (param, body->params)
        if (is_large(param->type))
            write_item(&s->b, s->items[param->id]->at, s->items[results[param_index]->id]);
    build_next(&s->b, leaf_of(s, body->last->operands[0]), LEN(leaves), leaves);
    s->b = outer;
    bind_leaves(s, results, copy->control->results);
}

static Item *split_inst(Splitter *s, Value *inst) {
    Value **operands = inst->operands;
    switch (inst->op) {
    case OP_IF: split_if(s, inst); return NULL;
    case OP_LOOP: split_loop(s, inst); return NULL;
    case OP_CALL: s->refusal = too_deep; return NULL; // for the inliner
    case OP_CONSTRUCT: return split_construct(s, inst);
    case OP_EXTRACT: return split_extract(s, inst);
    case OP_INSERT: return split_insert(s, inst);
    case OP_VAR: return item_at(inst->type, new_split_variable(s->columns, &s->b, inst->type->element, inst->name));
    case OP_ADDRESS:
        if (!type_is_local_pointer(inst->type))
            return split_opaque(s, inst);
        return item_at(inst->type, split_member(&s->b, pointee(s, operands[0]), leaf_of(s, operands[1])));
    case OP_LOAD: return split_load(s, inst);
    case OP_STORE: write_item(&s->b, pointee(s, operands[0]), item_of(s, operands[1])); return NULL;
    case OP_SELECT:
    case OP_WAVE_READ: return split_elementwise(s, inst);
    default: break;
    }
    switch (op_info[inst->op].shape) {
    case SHAPE_SAME:
    case SHAPE_COMPARE:
    case SHAPE_CAST: return split_elementwise(s, inst);
    case SHAPE_IDENTITY: return item_of(s, operands[0]);
    default: return split_opaque(s, inst);
    }
}

static void split_contents(Splitter *s, Block *region) {
    bool is_loop = region->owner && region->owner->op == OP_LOOP;
    s->loop_depth += is_loop;
    if (++s->nesting > MAX_NESTING || (s->loop_depth > MAX_VECTOR_LOOP_DEPTH && s->has_choice))
        s->refusal = too_deep;
    for (Value *inst = region->first; inst != region->last && !s->refusal; inst = inst->next) {
        s->b.loc = inst->loc;
        s->b.flags = inst->flags & (VALUE_PREFIX | VALUE_PRECISE | VALUE_MERGED | VALUE_ORDERED);
        Item *item = s->items[inst->id] = split_inst(s, inst);
        s->budget--;
        pay_for_copy(s, inst->type);
        for (uint32_t i = 0; item && inst->name && i < LEN(item->leaves); i++)
            if (is_local_value(item->leaves[i]) && !item->leaves[i]->name)
                item->leaves[i]->name = inst->name;
    }
    s->nesting--;
    s->loop_depth -= is_loop;
}

// ---- Kernels ----

static bool is_any_call(Value *call, void *data) {
    (void)call;
    (void)data;
    return true;
}

// Fills `body` from a kernel without calls. Returns NULL, or why it could not.
static const char *split_body(Block *body, Function *kernel, bool has_choice, int64_t budget) {
    uint32_t id_count = function_number(kernel);
    Splitter splitter = {.b = builder_at_end(body, kernel->loc),
                         .columns = column_cache_new(),
                         .items = NEW_SCRATCH(Item *, id_count),
                         .uses = count_uses(kernel, id_count),
                         .has_choice = has_choice,
                         .budget = budget};
    Splitter *s = &splitter;
    FOR_EACH (param, function_params(kernel))
        s->items[param->id] = read_item(s, (SplitPointer){.type = param->type, .value = body->params[param_index]});
    split_contents(s, kernel->body);
    Value *end = kernel->body->last, *result = NULL;
    if (end->operand_count && !s->refusal)
        result = whole_value(&s->b, item_of(s, end->operands[0]));
    build_return(&s->b, result);
    scratch_free(s->items);
    scratch_free(s->uses);
    return s->refusal;
}

static const char *try_splitting(Block *body, Function *kernel, KernelSummary summary) {
    uint32_t budget = summary.cooperates ? MAX_LOCKSTEP_INSTRUCTIONS : MAX_VECTOR_INSTRUCTIONS;
    if (summary.inlined_size > budget)
        return too_large;
    if (!summary.cooperates && summary.obstacle)
        return summary.obstacle;
    Function *inlined = kernel;
    if (summary.needs_flattening) {
        inlined = clone_function(kernel, format("%s.inlined", kernel->name));
        inlined->flags = 0;
        inline_calls(inlined, is_any_call, NULL);
        lower_switches(inlined);
    }
    return split_body(body, inlined, !summary.cooperates, budget);
}

static void split_kernel(Function *kernel, KernelSummary summary) {
    Block *body = new_kernel_body(kernel);
    const char *refusal = try_splitting(body, kernel, summary);
    if (refusal == too_deep && summary.cooperates)
        fail(kernel->loc,
             "in C, a kernel with barriers or wave operations may nest at most %d regions, and %d around a call",
             MAX_NESTING, MAX_REGION_DEPTH / 2);
    if (refusal && summary.cooperates)
        fail(kernel->loc, "in C, a kernel with barriers or wave operations may have at most %d instructions, inlined",
             MAX_LOCKSTEP_INSTRUCTIONS);
    if (refusal) {
        set_attribute_text(&kernel->attributes, ATTR_STAYS_SCALAR, refusal);
        set_attribute_text(&kernel->attributes, ATTR_SPLIT, NULL);
        return;
    }
    if (!summary.cooperates && !has_attribute(kernel->attributes, ATTR_SPLIT))
        keep_scalar_form(kernel, "thread");
    kernel->body = body;
    set_attribute_flag(&kernel->attributes, ATTR_SPLIT);
    remove_dead_code(kernel); // splitting makes every leaf of a value, of which the kernel may want few
}

bool split_kernels(Module *module, const KernelSummary *summaries, bool all) {
    bool has_inlined = false;
    for (uint32_t i = 0, count = LEN(module->functions); i < count; i++) {
        Function *function = module->functions[i];
        bool is_done = has_attribute(function->attributes, ATTR_LOCKSTEP) ||
                       (has_attribute(function->attributes, ATTR_SPLIT) && !summaries[i].needs_flattening);
        if (is_open_kernel(function) && !is_done && (all || summaries[i].cooperates)) {
            split_kernel(function, summaries[i]);
            has_inlined |= summaries[i].needs_flattening;
        }
    }
    return has_inlined;
}

void pass_split_kernels(Module *module, const PassOptions *options) {
    KernelSummary *summaries = prepare_kernels(module, options);
    if (split_kernels(module, summaries, true))
        module_remove_unused(module);
    scratch_free(summaries);
}
