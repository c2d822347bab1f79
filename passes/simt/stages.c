// Lock step for a kernel whose threads cooperate.
//
// Barriers, wave operations and the control flow around them are "collective": they happen once for the group. Each
// run of other instructions is a stage, a loop over the threads. A value that a later stage needs waits in an array
// with an element for each thread, and a mask says which threads are in a branch or still in a loop, so threads
// reconverge at the end of each.
#include "passes/simt/simt.h"

typedef struct {
    CountedLoop threads;
    Value *guard; // the `if` on the mask, or NULL
    Block *block; // where the threads' work goes
} Stage;

typedef struct {
    Stage *stage;      // that computes it; NULL for what a collective instruction gives
    Value *copy;       // in that stage, or valid in all if there is no `stage` or `home`
    Value *home;       // where it waits: one element if it is uniform
    Stage *seen_in;    // the stage in which the cloner's mapping of it holds
    bool used_whole;   // of a variable: not only through `address`
    uint32_t last_use; // of a variable: the id of that instruction
    uint8_t cost;      // if not 0, it is simpler to compute it again, which also keeps its variation in sight
    bool collective;
} Facts;

typedef struct {
    uint32_t threads;
    bool has_sums; // outside shared memory, which a barrier must make visible
    Uniformity uniformity;
    Facts *facts; // by id in the kernel
    Value *thread;
    Cloner cloner;
    Builder top;   // before all else in the new body
    Builder group; // where the next stage goes
    Value *mask;   // NULL if all threads are here
    Stage *stage;  // NULL between stages
    Builder b;     // in it
} Lockstep;

enum { MAX_RECOMPUTED_DEPTH = 8 };

static Facts *facts_of(Lockstep *l, Value *value) { return &l->facts[value->id]; }

static bool is_uniform(Lockstep *l, Value *value) { return is_same_in(&l->uniformity, value, SAME_IN_GROUP); }

static Value *new_array(Lockstep *l, Type *element, uint32_t count, const char *name) {
    return build_var(&l->top, type_array(element, count), name);
}

static Value *load_at(Builder *b, Value *array, Value *index) {
    return build_load(b, build2(b, OP_ADDRESS, array, index));
}

static void store_at(Builder *b, Value *array, Value *index, Value *value) {
    build_store(b, build2(b, OP_ADDRESS, array, index), value);
}

static void fill(Builder *b, Value *array, Value *value) {
    CountedLoop loop = counted_loop_begin(b, constant_index(array->type->element->count));
    store_at(&loop.body, array, loop.index, value);
    counted_loop_end(&loop);
}

// ---- Stages ----

static void open_stage(Lockstep *l) {
    if (l->stage)
        return;
    Stage *stage = l->stage = NEW(Stage);
    stage->threads = thread_loop_begin(&l->group, constant_int(T_U32, l->threads));
    l->b = stage->threads.body;
    if (l->mask) {
        stage->guard = build_if(&l->b, load_at(&l->b, l->mask, stage->threads.index));
        l->b = builder_in(&l->b, stage->guard, 0);
    }
    stage->block = l->b.block;
    cloner_map(&l->cloner, l->thread, stage->threads.index);
}

static void close_stage(Lockstep *l) {
    Stage *stage = l->stage;
    if (!stage)
        return;
    for (int i = 0; stage->guard && i < 2; i++) {
        Builder b = builder_in(&l->group, stage->guard, i);
        build_yield(&b, 0, NULL);
    }
    counted_loop_end(&stage->threads);
    l->stage = NULL;
}

static Value *new_home(Lockstep *l, Value *value) {
    return new_array(l, value->type, is_uniform(l, value) ? 1 : l->threads, value->name);
}

static Value *slot_in(Value *home, Stage *stage) {
    return home->type->element->count == 1 ? constant_index(0) : stage->threads.index;
}

// What stands for a value of the kernel in the current stage.
static Value *import(Lockstep *l, Value *value) {
    open_stage(l);
    Facts *facts = facts_of(l, value);
    if (!is_local_value(value) || facts->seen_in == l->stage || (!facts->stage && !facts->home))
        return cloner_lookup(&l->cloner, value);
    facts->seen_in = l->stage;
    if (facts->cost || op_has(value->op, TRAIT_ADDRESSES)) {
        for (uint32_t i = 0; i < value->operand_count; i++)
            import(l, value->operands[i]);
        return clone_inst(&l->cloner, &l->b, value);
    }
    if (!facts->home) {
        Builder b = builder_before(facts->stage->block->last);
        facts->home = new_home(l, value);
        store_at(&b, facts->home, slot_in(facts->home, facts->stage), facts->copy);
    }
    Value *copy = load_at(&l->b, facts->home, slot_in(facts->home, l->stage));
    cloner_map(&l->cloner, value, copy);
    return copy;
}

static void define(Lockstep *l, Value *value, Value *copy) {
    Facts *facts = facts_of(l, value);
    facts->stage = facts->seen_in = l->stage;
    facts->copy = copy;
    cloner_map(&l->cloner, value, copy);
}

static void import_operands(Lockstep *l, Value *inst) {
    for (uint32_t i = 0; i < inst->operand_count; i++)
        import(l, inst->operands[i]);
}

static void copy_to_stage(Lockstep *l, Value *inst) {
    open_stage(l);
    import_operands(l, inst);
    FOR_REGIONS (region, inst)
        FOR_INSTS_DEEP (inner, region)
            import_operands(l, inner);
    Value *copy = clone_inst(&l->cloner, &l->b, inst);
    if (!is_control(inst))
        define(l, inst, copy);
    else
        FOR_EACH (result, inst->control->results)
            define(l, result, cloner_lookup(&l->cloner, result));
}

// Sends `values` to the `homes`, all at once.
static void send(Lockstep *l, Value **values, Value **homes) {
    Value **copies = NEW_ARRAY(Value *, LEN(homes));
    for (uint32_t i = 0; i < LEN(homes); i++)
        copies[i] = import(l, values[i]);
    FOR_EACH (home, homes)
        store_at(&l->b, home, slot_in(home, l->stage), copies[home_index]);
}

// ---- Collective instructions ----

static void copy_contents(Lockstep *l, Block *region);

static Value **give_homes(Lockstep *l, Value **values) {
    Value **homes = NULL;
    FOR_EACH (value, values)
        arrput(homes, facts_of(l, value)->home = new_home(l, value));
    return homes;
}

// A flag that says, after the current stage, whether `condition` held for any thread.
static Value *vote(Lockstep *l, Value *condition) {
    Value *flag = new_array(l, T_BOOL, 1, intern("any"));
    Builder before = builder_before(l->stage->threads.loop);
    store_at(&before, flag, constant_index(0), constant_bool(false));
    Value *branch = build_if(&l->b, condition);
    for (int i = 0; i < 2; i++) {
        Builder b = builder_in(&l->b, branch, i);
        if (i == 0)
            store_at(&b, flag, constant_index(0), constant_bool(true));
        build_yield(&b, 0, NULL);
    }
    return flag;
}

// The threads of the current stage for which `condition` holds.
static Value *new_mask(Lockstep *l, Value *condition) {
    Value *mask = new_array(l, T_BOOL, l->threads, intern("active"));
    Builder before = builder_before(l->stage->threads.loop);
    if (l->mask)
        fill(&before, mask, constant_bool(false));
    store_at(&l->b, mask, l->stage->threads.index, condition);
    return mask;
}

static void copy_collective_if(Lockstep *l, Value *inst) {
    Value *condition = import(l, inst->operands[0]), *outer_mask = l->mask, *masks[2], *entered[2];
    for (int i = 0; i < 2; i++) {
        Value *enters = i == 0 ? condition : build1(&l->b, OP_NOT, condition);
        masks[i] = is_uniform(l, inst->operands[0]) ? outer_mask : new_mask(l, enters);
        entered[i] = vote(l, enters);
    }
    close_stage(l);
    Value **homes = give_homes(l, inst->control->results);
    Builder outer = l->group;
    for (int i = 0; i < 2; i++) {
        Value *branch = build_if(&outer, load_at(&outer, entered[i], constant_index(0)));
        l->group = builder_in(&outer, branch, 0);
        l->mask = masks[i];
        copy_contents(l, inst->control->regions[i]);
        send(l, inst->control->regions[i]->last->operands, homes);
        close_stage(l);
        build_yield(&l->group, 0, NULL);
        l->group = builder_in(&outer, branch, 1);
        build_yield(&l->group, 0, NULL);
    }
    l->group = outer;
    l->mask = outer_mask;
}

static void copy_collective_loop(Lockstep *l, Value *inst) {
    Block *body = loop_body(inst);
    Value *outer_mask = l->mask, **carried = give_homes(l, body->params);
    Value **results = give_homes(l, inst->control->results);
    open_stage(l);
    send(l, inst->operands, carried);
    if (!is_uniform(l, body->last->operands[0]))
        l->mask = new_mask(l, constant_bool(true));
    close_stage(l);

    Builder outer = l->group;
    l->group = builder_in(&outer, build_control(&outer, OP_LOOP, 0, NULL), 0);
    // Read before any thread can overwrite it with the next iteration's.
    FOR_EACH (param, body->params)
        if (carried[param_index]->type->element->count == 1) {
            cloner_map(&l->cloner, param, load_at(&l->group, carried[param_index], constant_index(0)));
            facts_of(l, param)->home = NULL;
        }
    copy_contents(l, body);
    Value *again = import(l, body->last->operands[0]);
    send(l, body->last->operands + 1, results);
    send(l, body->last->operands + 1, carried);
    if (l->mask != outer_mask)
        store_at(&l->b, l->mask, l->stage->threads.index, again);
    Value *anyone_left = vote(l, again);
    close_stage(l);
    build_next(&l->group, load_at(&l->group, anyone_left, constant_index(0)), 0, NULL);
    l->group = outer;
    l->mask = outer_mask;
}

static void copy_barrier(Lockstep *l) {
    close_stage(l);
    if (l->has_sums)
        build_exact(&l->group, OP_FENCE, T_VOID, 0, NULL);
}

static uint32_t wave_count(Lockstep *l) { return (l->threads + WAVE_SIZE - 1) / WAVE_SIZE; }

static Value *current_wave(Lockstep *l) {
    open_stage(l);
    return build2(&l->b, OP_DIV, l->stage->threads.index, constant_int(T_U32, WAVE_SIZE));
}

static void copy_wave_read(Lockstep *l, Value *inst) {
    Value *value = import(l, inst->operands[0]), *size = constant_int(T_U32, WAVE_SIZE);
    Value *offered = new_array(l, inst->type, wave_count(l) * WAVE_SIZE, intern("offered"));
    Builder before = builder_before(l->stage->threads.loop);
    fill(&before, offered, constant_zero(inst->type));
    store_at(&l->b, offered, l->stage->threads.index, value);
    close_stage(l);
    Value *lane = import(l, inst->operands[1]), *wave = current_wave(l);
    lane = build2(&l->b, OP_REM, lane, size);
    define(l, inst, load_at(&l->b, offered, build2(&l->b, OP_ADD, build2(&l->b, OP_MUL, wave, size), lane)));
}

// The threads take turns to combine their values with their wave's total.
static void copy_wave_reduction(Lockstep *l, Value *inst) {
    static const Op combiners[OP_COUNT] = {
        [OP_WAVE_SUM] = OP_ADD, [OP_WAVE_PRODUCT] = OP_MUL, [OP_WAVE_MIN] = OP_MIN, [OP_WAVE_MAX] = OP_MAX,
        [OP_WAVE_AND] = OP_AND, [OP_WAVE_OR] = OP_OR,       [OP_WAVE_XOR] = OP_XOR, [OP_WAVE_FIRST] = OP_SELECT};
    Op op = combiners[inst->op];
    close_stage(l);
    Value *totals = new_array(l, inst->type, wave_count(l), intern("totals")), *found = NULL;
    fill(&l->group, totals, wave_identity(inst->op, inst->type));
    if (op == OP_SELECT)
        fill(&l->group, found = new_array(l, T_BOOL, wave_count(l), intern("found")), constant_bool(false));
    Value *wave = current_wave(l), *value = import(l, inst->operands[0]), *before = load_at(&l->b, totals, wave);
    l->stage->threads.loop->flags &= ~(uint32_t)VALUE_THREADS; // its iterations depend on each other
    Value *after =
        found ? build3(&l->b, op, load_at(&l->b, found, wave), before, value) : build2(&l->b, op, before, value);
    store_at(&l->b, totals, wave, after);
    if (found)
        store_at(&l->b, found, wave, constant_bool(true));
    define(l, inst, before);
    close_stage(l);
    if (!(inst->flags & VALUE_PREFIX)) {
        wave = current_wave(l);
        define(l, inst, load_at(&l->b, totals, wave));
    }
}

static void copy_contents(Lockstep *l, Block *region) {
    for (Value *inst = region->first; inst != region->last; inst = inst->next) {
        l->group.loc = l->b.loc = inst->loc;
        if (inst == l->thread)
            continue;
        if (!facts_of(l, inst)->collective)
            copy_to_stage(l, inst);
        else if (inst->op == OP_VAR)
            cloner_map(&l->cloner, inst, build_var(&l->top, inst->type->element, inst->name));
        else if (inst->op == OP_IF)
            copy_collective_if(l, inst);
        else if (inst->op == OP_LOOP)
            copy_collective_loop(l, inst);
        else if (inst->op == OP_BARRIER)
            copy_barrier(l);
        else if (inst->op == OP_WAVE_READ)
            copy_wave_read(l, inst);
        else
            copy_wave_reduction(l, inst);
    }
}

// ---- Preparation ----

static uint8_t recomputing_cost(Lockstep *l, Value *inst) {
    if (inst->op == OP_LOAD ? !type_is_resource(inst->type) || effects_of(inst) != EFFECT_READS_CONSTANT
                            : !type_is_int(inst->type) || effects_of(inst))
        return 0;
    uint8_t cost = 0;
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *operand = inst->operands[i];
        if (is_local_value(operand) && !facts_of(l, operand)->cost)
            return 0;
        cost = MAX(cost, facts_of(l, operand)->cost);
    }
    return cost < MAX_RECOMPUTED_DEPTH ? cost + 1 : 0;
}

// Returns whether the block has a collective instruction. A variable counts as one if it outlives its stage.
static bool find_collectives(Lockstep *l, Block *block) {
    uint32_t next_collective = UINT32_MAX;
    FOR_INSTS_REVERSED (inst, block) {
        Facts *facts = facts_of(l, inst);
        for (uint32_t i = 0; i < inst->operand_count; i++)
            if (inst->operands[i]->type->kind == TYPE_POINTER) {
                Facts *root = facts_of(l, pointer_root(inst->operands[i]));
                root->last_use = MAX(root->last_use, inst->id);
                facts_of(l, inst->operands[i])->used_whole |= inst->op != OP_ADDRESS;
            }
        facts->collective = op_info[inst->op].effects & EFFECT_CONVERGENT;
        FOR_REGIONS (region, inst)
            facts->collective |= find_collectives(l, region);
        if (facts->collective)
            next_collective = inst->id;
        else if (inst->op == OP_VAR)
            facts->collective = facts->last_use > next_collective;
    }
    return next_collective != UINT32_MAX;
}

static void gather_facts(Lockstep *l, Function *kernel) {
    l->facts = NEW_SCRATCH(Facts, function_number(kernel));
    find_collectives(l, kernel->body);
    FOR_EACH (param, function_params(kernel))
        facts_of(l, param)->cost = 1;
    FOR_INSTS_DEEP (inst, kernel->body) {
        facts_of(l, inst)->cost = recomputing_cost(l, inst);
        l->has_sums |= inst->op == OP_ACCUMULATE && inst->operands[0]->type->space != SPACE_SHARED;
    }
}

static bool outlives_stage(Lockstep *l, Value *value) { return value->op == OP_VAR && facts_of(l, value)->collective; }

static Type *type_for_all_threads(Lockstep *l, Value *variable, Type *element, uint32_t count) {
    if (count > MAX_ARRAY_COUNT / l->threads)
        fail(variable->loc, "this variable is too large for each of %u threads to keep across a barrier", l->threads);
    return type_array(element, count * l->threads);
}

// Gives each thread a part of the variables that outlive a stage. Arrays are interleaved, so that lanes are neighbours.
static void share_out_variables(Lockstep *l, Block *region) {
    FOR_INSTS (inst, region) {
        resolve_operands(inst);
        FOR_REGIONS (inner, inst)
            share_out_variables(l, inner);
        if (inst->op == OP_ADDRESS && outlives_stage(l, inst->operands[0])) {
            Builder b = builder_before(inst);
            Value *row = build2(&b, OP_MUL, build_convert(&b, T_I32, inst->operands[1]), constant_index(l->threads));
            inst->operands[1] = build2(&b, OP_ADD, row, build_convert(&b, T_I32, l->thread));
        }
        if (!outlives_stage(l, inst))
            continue;
        Type *held = inst->type->element;
        if (held->kind == TYPE_ARRAY && !facts_of(l, inst)->used_whole) {
            inst->type = type_pointer(SPACE_LOCAL, type_for_all_threads(l, inst, held->element, held->count));
        } else {
            Builder b = builder_before(inst);
            Value *all = build_var(&b, type_for_all_threads(l, inst, held, 1), inst->name);
            value_replace(inst, build2(&b, OP_ADDRESS, all, l->thread));
        }
    }
}

void cut_into_stages(Function *kernel, Value *thread, uint32_t threads) {
    Lockstep l = {.threads = threads, .thread = thread, .cloner = cloner_new()};
    gather_facts(&l, kernel);
    share_out_variables(&l, kernel->body);
    scratch_free(l.facts);
    l.uniformity = find_uniformity(kernel, (WaveModel){0});
    gather_facts(&l, kernel);
    Block *body = new_kernel_body(kernel);
    FOR_EACH (param, function_params(kernel))
        cloner_map(&l.cloner, param, body->params[param_index]);

    // The variables go before a placeholder, since a stage may be open when one is made.
    l.group = builder_at_end(body, kernel->loc);
    Value *placeholder = build_var(&l.group, T_BOOL, NULL);
    l.top = builder_before(placeholder);
    copy_contents(&l, kernel->body);
    close_stage(&l);
    build_return(&l.group, NULL);
    inst_remove(placeholder);
    scratch_free(l.facts);
    free_uniformity(&l.uniformity);
    kernel->body = body;
}
