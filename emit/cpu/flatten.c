// Copies a kernel into one function of scalars, so that each can have a variation of its own.
#include "emit/cpu/cpu.h"
#include "emit/cpu/places.h"

enum {
    MAX_NESTING = 2 * MAX_REGION_DEPTH, // of regions and calls together
    WIDE_STRUCT_FIELDS = 64,
    MAX_WIDE_COPIES = 64,
};

// What stands for a value of the kernel: its leaves, or a place that holds it and does not change. For a pointer to
// the thread's own memory, the place that it addresses.
typedef struct {
    Type *type;
    Value **leaves;
    Place place;
} Item;

typedef struct {
    GroupCode *code;
    Builder b;
    PlaceCache *places;
    Item **items;   // by id, for the function being copied
    uint32_t *uses; // likewise
    int64_t budget;
    uint32_t nesting, loop_depth, wide_copies;
} Flattener;

// ---- Items ----

static Item *item_of_leaves(Type *type, Value **leaves) {
    Item *item = NEW(Item);
    *item = (Item){.type = type, .leaves = leaves};
    return item;
}

static Item *item_at(Type *type, Place place) {
    Item *item = NEW(Item);
    *item = (Item){.type = type, .place = place};
    return item;
}

// A large value stays where it is.
static Item *read_item(Flattener *f, Place place) {
    if (is_large(place.type))
        return item_at(place.type, place);
    Value **leaves = NULL;
    load_leaves(&f->b, place, &leaves);
    return item_of_leaves(place.type, leaves);
}

static void write_item(Builder *b, Place place, Item *item) {
    Value **leaves = item->leaves;
    if (is_large(item->type))
        copy_place(b, place, item->place);
    else
        store_leaves(b, place, &leaves);
}

static Place copy_to_new_place(Flattener *f, Item *item) {
    Place place = new_place(f->places, &f->b, item->type, NULL);
    write_item(&f->b, place, item);
    return place;
}

static Item *item_of_value(Flattener *f, Value *value) {
    if (is_large(value->type) && is_constant(value))
        return item_at(value->type, table_place(f->places, value));
    Value **leaves = NULL;
    split_value(&f->b, value, &leaves);
    if (!is_large(value->type))
        return item_of_leaves(value->type, leaves);
    Place place = new_place(f->places, &f->b, value->type, NULL);
    store_leaves(&f->b, place, &leaves);
    return item_at(value->type, place);
}

static Item *item_of(Flattener *f, Value *value) {
    return is_local_value(value) ? f->items[value->id] : item_of_value(f, value);
}

static Value *leaf_of(Flattener *f, Value *value) { return item_of(f, value)->leaves[0]; }

static Place pointee(Flattener *f, Value *pointer) {
    if (type_is_local_pointer(pointer->type))
        return item_of(f, pointer)->place;
    return (Place){.type = pointer->type->element, .pointer = leaf_of(f, pointer)};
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
static Item *flatten_extract(Flattener *f, Value *inst) {
    Value *aggregate = inst->operands[0], *index = leaf_of(f, inst->operands[1]), **leaves = NULL;
    if (is_constant(aggregate))
        return read_item(f, place_member(&f->b, table_place(f->places, aggregate), index));
    Item *whole = item_of(f, aggregate);
    if (is_large(whole->type))
        return read_item(f, place_member(&f->b, whole->place, index));
    for (uint32_t i = 0, start = leaves_before(inst); i < type_leaf_count(inst->type); i++)
        arrput(leaves, whole->leaves[start + i]);
    return item_of_leaves(inst->type, leaves);
}

static Item *flatten_insert(Flattener *f, Value *inst) {
    Item *whole = item_of(f, inst->operands[0]), *part = item_of(f, inst->operands[2]);
    Value *index = leaf_of(f, inst->operands[1]), **leaves = NULL;
    if (is_large(whole->type)) {
        Place place = copy_to_new_place(f, whole);
        write_item(&f->b, place_member(&f->b, place, index), part);
        return item_at(inst->type, place);
    }
    FOR_EACH (leaf, whole->leaves)
        arrput(leaves, leaf);
    FOR_EACH (leaf, part->leaves)
        leaves[leaves_before(inst) + leaf_index] = leaf;
    return item_of_leaves(inst->type, leaves);
}

static Item *flatten_construct(Flattener *f, Value *inst) {
    Place place = is_large(inst->type) ? new_place(f->places, &f->b, inst->type, inst->name) : (Place){0};
    Value **leaves = NULL;
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Item *member = item_of(f, inst->operands[i]);
        if (place.type)
            write_item(&f->b, place_member(&f->b, place, constant_index(i)), member);
        else
            FOR_EACH (leaf, member->leaves)
                arrput(leaves, leaf);
    }
    return place.type ? item_at(inst->type, place) : item_of_leaves(inst->type, leaves);
}

// A large value is copied, lest its place change, unless it cannot or is used at once.
static Item *flatten_load(Flattener *f, Value *inst) {
    Item *item = read_item(f, pointee(f, inst->operands[0]));
    bool stored_at_once = f->uses[inst->id] == 1 && inst->next->op == OP_STORE && inst->next->operands[1] == inst;
    if (is_large(inst->type) && !stored_at_once && effects_of(inst) != EFFECT_READS_CONSTANT)
        item->place = copy_to_new_place(f, item);
    return item;
}

// An operand with one leaf serves for all of the result's.
static Item *flatten_elementwise(Flattener *f, Value *inst) {
    Item *operands[3];
    for (uint32_t i = 0; i < inst->operand_count; i++)
        operands[i] = item_of(f, inst->operands[i]);
    Value **leaves = NULL, *lane[3];
    for (uint32_t leaf = 0; leaf < type_leaf_count(inst->type); leaf++) {
        for (uint32_t i = 0; i < inst->operand_count; i++)
            lane[i] = operands[i]->leaves[LEN(operands[i]->leaves) > 1 ? leaf : 0];
        Type *type = inst->op == OP_SELECT ? lane[1]->type : type_lane(inst->type);
        Value *result = build(&f->b, inst->op, type, inst->operand_count, lane);
        arrput(leaves, result);
    }
    return item_of_leaves(inst->type, leaves);
}

// Any other op gets its operands put together again; for a pointer to an aggregate, in a copy of the variable.
static Item *flatten_opaque(Flattener *f, Value *inst) {
    Builder *b = &f->b;
    Value **operands = NEW_ARRAY(Value *, inst->operand_count);
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Item *item = item_of(f, inst->operands[i]);
        Value **leaves = item->leaves;
        if (!type_is_local_pointer(item->type)) {
            operands[i] = is_large(item->type) ? load_whole(b, item->place) : join_leaves(b, item->type, &leaves);
        } else if (!type_is_aggregate(item->place.type)) {
            operands[i] = leaf_pointer(b, item->place);
        } else {
            operands[i] = build_var(b, item->place.type, NULL);
            build_store(b, operands[i], load_whole(b, item->place));
        }
    }
    Value *copy = op_info[inst->op].shape == SHAPE_TEXT
                      ? build_text(b, inst->op, inst->type, inst->text, inst->operand_count, operands)
                      : build(b, inst->op, inst->type, inst->operand_count, operands);
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (operands[i]->op == OP_VAR) {
            Place changed = {.type = operands[i]->type->element, .pointer = operands[i]};
            copy_place(b, pointee(f, inst->operands[i]), changed);
        }
    return inst->type == T_VOID ? NULL : item_of_value(f, copy);
}

// ---- Threads ----

static Item *flatten_id(Flattener *f, Value *inst) {
    Value **leaves = NULL;
    for (uint32_t axis = 0; axis < 3; axis++) {
        Value *id = build_id_along(f->code, &f->b, inst->op, axis);
        arrput(leaves, id);
    }
    return item_of_leaves(inst->type, leaves);
}

static Item *flatten_ballot(Flattener *f, Value *inst) {
    Value *bit = build2(&f->b, OP_SHL, build_convert(&f->b, T_U32, leaf_of(f, inst->operands[0])),
                        build_lane_index(f->code, &f->b));
    Item *ballot = item_of_value(f, constant_zero(inst->type));
    ballot->leaves[0] = build1(&f->b, OP_WAVE_OR, bit);
    return item_of_leaves(inst->type, ballot->leaves);
}

// ---- Control ----

static void flatten_contents(Flattener *f, Block *region);

// An interface value has a field for each type that conforms, and is copied in the case for each. Vector code for many
// types is quadratic in size and slower than scalar code, so a kernel that has the choice gives up.
static void pay_for_copy(Flattener *f, Type *type) {
    f->budget -= copying_cost(type);
    f->wide_copies += LEN(type->fields) > WIDE_STRUCT_FIELDS;
    if (f->wide_copies > MAX_WIDE_COPIES && !f->code->cooperates)
        f->budget = -1;
}

static Item *flatten_call(Flattener *f, Function *callee, Item **arguments) {
    Item **caller_items = f->items;
    uint32_t *caller_uses = f->uses;
    uint32_t id_count = function_number(callee);
    f->uses = count_uses(callee, id_count);
    f->items = NEW_SCRATCH(Item *, id_count);
    FOR_EACH (param, function_params(callee))
        f->items[param->id] = arguments[param_index];
    flatten_contents(f, callee->body);
    Value *end = callee->body->last;
    Item *result = end->operand_count && f->budget >= 0 ? item_of(f, end->operands[0]) : NULL;
    scratch_free(f->items);
    scratch_free(f->uses);
    f->items = caller_items;
    f->uses = caller_uses;
    return result;
}

// Hands what `region` yields to `results`: the large ones by writing their places, the rest as the leaves returned.
static Value **pass_on(Flattener *f, Block *region, Value **results) {
    Value **leaves = NULL;
    FOR_EACH (result, results) {
        Item *item = item_of(f, *region_yield(region, result_index));
        if (is_large(result->type))
            write_item(&f->b, f->items[result->id]->place, item);
        else
            FOR_EACH (leaf, item->leaves)
                arrput(leaves, leaf);
    }
    return leaves;
}

// Shares out the parameters or results of a copy among the small ones of the original.
static void bind_leaves(Flattener *f, Value **originals, Value **leaves) {
    FOR_EACH (original, originals) {
        if (is_large(original->type))
            continue;
        Value **own = NULL;
        for (uint32_t i = 0; i < type_leaf_count(original->type); i++) {
            (*leaves)->name = original->name;
            arrput(own, *leaves++);
        }
        f->items[original->id] = item_of_leaves(original->type, own);
    }
}

static void place_large_values(Flattener *f, Value **values) {
    FOR_EACH (value, values)
        if (is_large(value->type))
            f->items[value->id] = item_at(value->type, new_place(f->places, &f->b, value->type, value->name));
}

static void flatten_if(Flattener *f, Value *inst) {
    Value **results = inst->control->results;
    place_large_values(f, results);
    Builder outer = f->b;
    Value *copy = build_if(&outer, leaf_of(f, inst->operands[0]));
    for (int i = 0; i < 2; i++) {
        f->b = builder_in(&outer, copy, i);
        flatten_contents(f, inst->control->regions[i]);
        FOR_EACH (result, results)
            pay_for_copy(f, result->type);
        if (f->budget < 0)
            return;
        Value **leaves = pass_on(f, inst->control->regions[i], results);
        build_yield(&f->b, LEN(leaves), leaves);
        for (uint32_t leaf = 0; i == 0 && leaf < LEN(leaves); leaf++)
            control_add_result(copy, leaves[leaf]->type);
    }
    f->b = outer;
    bind_leaves(f, results, copy->control->results);
}

// A large value goes to its result first and to its parameter then, since one parameter may be another's next value.
static void flatten_loop(Flattener *f, Value *inst) {
    Block *body = loop_body(inst);
    Value **results = inst->control->results, **initial = NULL;
    place_large_values(f, results);
    place_large_values(f, body->params);
    FOR_EACH (param, body->params) {
        Item *item = item_of(f, inst->operands[param_index]);
        if (is_large(param->type))
            write_item(&f->b, f->items[param->id]->place, item);
        else
            FOR_EACH (leaf, item->leaves)
                arrput(initial, leaf);
    }
    Builder outer = f->b;
    Value *copy = build_control(&outer, OP_LOOP, 0, NULL);
    FOR_EACH (leaf, initial)
        loop_add_carried(copy, leaf);
    f->b = builder_in(&outer, copy, 0);
    bind_leaves(f, body->params, loop_body(copy)->params);
    flatten_contents(f, body);
    if (f->budget < 0)
        return;
    Value **leaves = pass_on(f, body, results);
    FOR_EACH (param, body->params)
        if (is_large(param->type))
            write_item(&f->b, f->items[param->id]->place, f->items[results[param_index]->id]);
    build_next(&f->b, leaf_of(f, body->last->operands[0]), LEN(leaves), leaves);
    f->b = outer;
    bind_leaves(f, results, copy->control->results);
}

static Item *flatten_inst(Flattener *f, Value *inst) {
    Value **operands = inst->operands;
    switch (inst->op) {
    case OP_IF: flatten_if(f, inst); return NULL;
    case OP_LOOP: flatten_loop(f, inst); return NULL;
    case OP_CALL: {
        Item **arguments = NEW_ARRAY(Item *, inst->operand_count);
        for (uint32_t i = 0; i < inst->operand_count; i++)
            arguments[i] = item_of(f, operands[i]);
        return flatten_call(f, inst->callee, arguments);
    }
    case OP_CONSTRUCT: return flatten_construct(f, inst);
    case OP_EXTRACT: return flatten_extract(f, inst);
    case OP_INSERT: return flatten_insert(f, inst);
    case OP_VAR: return item_at(inst->type, new_place(f->places, &f->b, inst->type->element, inst->name));
    case OP_ADDRESS:
        if (!type_is_local_pointer(inst->type))
            return flatten_opaque(f, inst);
        return item_at(inst->type, place_member(&f->b, pointee(f, operands[0]), leaf_of(f, operands[1])));
    case OP_LOAD: return flatten_load(f, inst);
    case OP_STORE: write_item(&f->b, pointee(f, operands[0]), item_of(f, operands[1])); return NULL;
    case OP_LANE_INDEX: return item_of_value(f, build_lane_index(f->code, &f->b));
    case OP_LANE_COUNT: return item_of_value(f, constant_int(T_U32, WAVE_SIZE));
    case OP_WAVE_BALLOT: return flatten_ballot(f, inst);
    case OP_SELECT:
    case OP_WAVE_READ: return flatten_elementwise(f, inst);
    default: break;
    }
    switch (op_info[inst->op].shape) {
    case SHAPE_SAME:
    case SHAPE_COMPARE:
    case SHAPE_CAST: return flatten_elementwise(f, inst);
    case SHAPE_IDENTITY: return item_of(f, operands[0]);
    case SHAPE_ID: return flatten_id(f, inst);
    default: return flatten_opaque(f, inst);
    }
}

static void flatten_contents(Flattener *f, Block *region) {
    // Inlining the gradient of a deeper nest would undo its cutting into functions.
    enum { MAX_VECTOR_LOOP_DEPTH = 16 };
    bool is_loop = region->owner && region->owner->op == OP_LOOP;
    f->loop_depth += is_loop;
    if (++f->nesting > MAX_NESTING || (f->loop_depth > MAX_VECTOR_LOOP_DEPTH && !f->code->cooperates))
        f->budget = -1;
    for (Value *inst = region->first; inst != region->last && --f->budget >= 0; inst = inst->next) {
        f->b.loc = inst->loc;
        f->b.flags = inst->flags & (VALUE_PREFIX | VALUE_PRECISE);
        Item *item = f->items[inst->id] = flatten_inst(f, inst);
        pay_for_copy(f, inst->type);
        for (uint32_t i = 0; item && inst->name && i < LEN(item->leaves); i++)
            if (is_local_value(item->leaves[i]) && !item->leaves[i]->name)
                item->leaves[i]->name = inst->name;
    }
    f->nesting--;
    f->loop_depth -= is_loop;
}

bool flatten_kernel(GroupCode *code, uint32_t budget) {
    static const char *const names[FLAT_PARAM_COUNT] = {"thread",   "group_x",  "group_y", "group_z",
                                                        "groups_x", "groups_y", "groups_z"};
    Function *flat = code->function = NEW(Function);
    *flat = (Function){.module = code->kernel->module, .result = T_VOID, .body = NEW(Block), .loc = code->kernel->loc};
    Flattener f = {
        .code = code, .b = builder_at_end(flat->body, flat->loc), .places = place_cache_new(), .budget = budget};
    for (uint32_t i = 0; i < FLAT_PARAM_COUNT; i++)
        block_add_param(flat->body, T_U32, intern(names[i]));
    Item **arguments = NULL;
    FOR_EACH (param, function_params(code->kernel)) {
        Value *pointer = block_add_param(flat->body, type_pointer(SPACE_UNIFORM, param->type), param->name);
        Item *argument = read_item(&f, (Place){.type = param->type, .pointer = pointer});
        arrput(arguments, argument);
    }
    flatten_call(&f, code->kernel, arguments);
    if (f.budget < 0)
        return false;
    build_return(&f.b, NULL);
    drop_unused_values(flat); // splitting makes every leaf of a value, of which the kernel may want few
    return true;
}
