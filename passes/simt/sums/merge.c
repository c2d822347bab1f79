// Collects the sums of a block into batches, and adds each batch in the way that suits how its addresses vary.
#include "passes/simt/layers/layers.h"

enum {
    BATCH_SCALARS = TILE_LANES,         // each waits in a register
    MAX_BATCH_SCALARS = 2 * TILE_LANES, // for terms that belong together
    LEAST_WAVE = 4,                     // for guessing strides, which hold over fewer lanes in a narrow group
};

typedef enum { WAY_ALONE, WAY_COMMON, WAY_STENCIL, WAY_NEIGHBOURS } Way;

// Terms that are added together.
typedef struct {
    Way way;
    Term *terms;
    Value *last; // the last `accumulate`, which stays as the place to build at
} Batch;

typedef struct {
    const SumModel *model;
    Uniformity uniformity, strides;
    FormTable forms;
    SharedRows rows;
} Merger;

static bool can_compare_roots(const Merger *m, const Term *term) {
    Type *type = term->root->type;
    return is_same_in(&m->uniformity, term->root, SAME_IN_GROUP) ||
           (type->kind == TYPE_POINTER && type->space == SPACE_DEVICE);
}

static Way choose_way(const Merger *m, Value *sum, const Term *term) {
    Space space = sum->operands[0]->type->space;
    bool can_meet = m->model->has_waves && is_real(term->value->type) && space != SPACE_PRIVATE;
    if (!can_meet || !can_compare_roots(m, term) || is_for_one_lane(&m->uniformity, sum->block))
        return WAY_ALONE;
    if (!is_same_in(&m->uniformity, term->root, SAME_IN_GROUP))
        return WAY_NEIGHBOURS;
    if (sum->flags & VALUE_COMMON || is_same_in(&m->uniformity, sum->operands[0], SAME_IN_WAVE))
        return WAY_COMMON;
    for (uint32_t i = 0; i < term->depth; i++)
        if (variation_of(&m->strides, term->steps[i].index).stride)
            return WAY_STENCIL;
    return WAY_NEIGHBOURS;
}

static bool has_symbol(const Term *term, Value *symbol) {
    for (const Step *step = term->steps; step < term->steps + term->depth; step++)
        for (uint32_t i = 0; step->form && i < MAX_SYMBOLS; i++)
            if (step->form->symbols[i] == symbol)
                return true;
    return false;
}

// Whether lanes that agree on the address of `b` are likely to agree on that of `a`.
static bool varies_only_with(const Merger *m, const Term *a, const Term *b) {
    for (const Step *step = a->steps; step < a->steps + a->depth; step++)
        for (uint32_t i = 0; step->form && i < MAX_SYMBOLS && step->form->symbols[i]; i++) {
            Value *symbol = step->form->symbols[i];
            if (!is_same_in(&m->uniformity, symbol, SAME_IN_WAVE) && !has_symbol(b, symbol))
                return false;
        }
    return a->root == b->root || is_same_in(&m->uniformity, a->root, SAME_IN_GROUP);
}

static bool belongs_to(const Merger *m, const Batch *batch, Way way, const Term *term) {
    const Term *first = batch->terms;
    if (batch->way != way || first->value->type != term->value->type)
        return false;
    return way == WAY_COMMON || (varies_only_with(m, term, first) && varies_only_with(m, first, term));
}

static void add_batch(Merger *m, Batch batch) {
    Site s = {m->model, batch.way == WAY_STENCIL ? &m->strides : &m->uniformity, &m->rows, builder_before(batch.last)};
    sort_terms(&s.b, batch.terms);
    switch (batch.way) {
    case WAY_ALONE:
        if (m->model->is_processor)
            add_on_processor(&s, batch.terms, LEN(batch.terms));
        else
            add_directly(&s, batch.terms, LEN(batch.terms), NULL);
        break;
    case WAY_COMMON: add_at_common_addresses(&s, batch.terms, LEN(batch.terms)); break;
    case WAY_STENCIL: add_along_stencil(&s, batch.terms); break;
    case WAY_NEIGHBOURS: add_with_equal_neighbours(&s, batch.terms); break;
    }
    arrfree(batch.terms);
}

static void add_batches(Merger *m, Batch **batches) {
    FOR_EACH (batch, *batches)
        add_batch(m, batch);
    arrfree(*batches);
}

// A product that a branch yields only to be added waits in a register until then. It is cheaper made where it is
// needed.
static Value *multiply_late(Value *sum, Value *term) {
    if (term->op != OP_RESULT || term->owner->op != OP_IF || term->owner->block != sum->block)
        return term;
    Block **arms = term->owner->control->regions;
    Value *product = *region_yield(arms[0], term->index), *zero = *region_yield(arms[1], term->index);
    if (product->op != OP_MUL || !is_zero(zero) || is_inside(arms[0], product->operands[0]) ||
        is_inside(arms[0], product->operands[1]))
        return term;
    Builder b = {sum->block, sum, product->loc, product->flags};
    product = build2(&b, OP_MUL, product->operands[0], product->operands[1]);
    return build3(&b, OP_SELECT, term->owner->operands[0], product, zero);
}

static void collect(Merger *m, Batch **batches, Value *sum) {
    Term *terms = NULL;
    add_terms(&m->forms, &terms, sum);
    if (!terms)
        return;
    Way way = choose_way(m, sum, terms);
    uint32_t index = 0, waiting = LEN(terms);
    FOR_EACH (batch, *batches)
        waiting += LEN(batch.terms);
    while (index < LEN(*batches) && !belongs_to(m, &(*batches)[index], way, terms))
        index++;
    bool joins = index < LEN(*batches);
    bool overflows = joins && way == WAY_COMMON && LEN((*batches)[index].terms) + LEN(terms) > TILE_LANES;
    if (overflows || waiting > (joins ? MAX_BATCH_SCALARS : BATCH_SCALARS)) {
        add_batches(m, batches);
        index = 0;
    }
    if (index == LEN(*batches))
        arrput(*batches, (Batch){.way = way});
    FOR_EACH (term, terms) {
        term.value = multiply_late(sum, term.value);
        arrput((*batches)[index].terms, term);
    }
    (*batches)[index].last = sum;
    arrfree(terms);
}

static bool ends_batches(Value *inst, bool has_ordered) {
    // Terms that waited through a loop would hold their registers all that time.
    if (inst->op == OP_LOOP || ends_sums(inst))
        return true;
    FOR_REGIONS (region, inst)
        FOR_INSTS (inner, region)
            if (ends_batches(inner, has_ordered))
                return true;
    bool touches_memory = !is_control(inst) && effects_of(inst) & (EFFECT_READS_OUTSIDE | EFFECT_WRITES_OUTSIDE);
    return has_ordered && touches_memory && inst->op != OP_ACCUMULATE;
}

// Only builds, and leaves the old sums where they are.
static void merge_in_region(Merger *m, Block *region, Value ***sums) {
    Batch *batches = NULL;
    bool has_ordered = false;
    FOR_INSTS (inst, region) {
        if (is_open_sum(inst)) {
            collect(m, &batches, inst);
            arrput(*sums, inst);
            has_ordered |= (inst->flags & VALUE_ORDERED) != 0;
        } else if (batches && ends_batches(inst, has_ordered)) {
            add_batches(m, &batches);
            has_ordered = false;
        }
        if (inst->op == OP_LOOP && inst->id && m->model->has_waves)
            multiply_in_wave(&(Site){.model = m->model, .uniformity = &m->uniformity}, &m->forms, inst);
        FOR_REGIONS (inner, inst)
            merge_in_region(m, inner, sums);
    }
    add_batches(m, &batches);
}

static bool merge_sums(Function *function, const SumModel *model) {
    Merger m = {.model = model,
                .uniformity = find_uniformity(function, (WaveModel){.wave_size = TILE_LANES}),
                .strides = find_uniformity(function, (WaveModel){.wave_size = LEAST_WAVE}),
                .rows.kernel = function};
    Value **sums = NULL;
    merge_in_region(&m, function->body, &sums);
    FOR_EACH (sum, sums)
        inst_remove(sum);
    arrfree(sums);
    hmfree(m.forms.forms);
    free_uniformity(&m.uniformity);
    free_uniformity(&m.strides);
    return true;
}

void pass_merge_sums(Module *module, const PassOptions *options) {
    PassOptions known = options_of_pass(options, "merge-sums"); // legalisation calls this too
    known.legalize.group.wave_size = pass_number(&known, "wave-size", options->legalize.group.wave_size);
    transform_sums(module, &known, merge_sums);
}
