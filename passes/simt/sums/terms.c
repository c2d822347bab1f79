// Takes sums apart into scalar terms, and their addresses into symbols and constants.
#include "passes/simt/sums/sums.h"

#include <stdlib.h>

enum { MAX_VISITS = 48 }; // of instructions, for one index

// ---- Indices ----

typedef struct {
    Form form;
    uint32_t constant, visits;
} Expansion;

static bool is_word(const Type *type) { return type->kind == TYPE_I32 || type->kind == TYPE_U32; }

static bool add_symbol(Form *form, Value *symbol, uint32_t factor) {
    uint32_t count = 0, at = 0;
    while (count < MAX_SYMBOLS && form->symbols[count])
        count++;
    while (at < count && form->symbols[at]->id < symbol->id)
        at++;
    if (at < count && form->symbols[at] == symbol) {
        form->factors[at] += factor;
        return true;
    }
    if (count == MAX_SYMBOLS)
        return false;
    for (; count > at; count--) {
        form->symbols[count] = form->symbols[count - 1];
        form->factors[count] = form->factors[count - 1];
    }
    form->symbols[at] = symbol;
    form->factors[at] = factor;
    return true;
}

// Adds `factor` times a 32-bit value, modulo 2^32. Returns false if that takes too many symbols.
static bool expand(Expansion *e, Value *value, uint32_t factor) {
    if (is_constant(value)) {
        e->constant += factor * (uint32_t)value->bits;
        return true;
    }
    if (++e->visits > MAX_VISITS)
        return false;
    Value **operands = value->operands;
    if (value->op == OP_ADD || value->op == OP_SUB)
        return expand(e, operands[0], factor) && expand(e, operands[1], value->op == OP_ADD ? factor : -factor);
    if (value->op == OP_NEG)
        return expand(e, operands[0], -factor);
    if (value->op == OP_MUL && is_constant(operands[0]))
        return expand(e, operands[1], factor * (uint32_t)operands[0]->bits);
    if (value->op == OP_MUL && is_constant(operands[1]))
        return expand(e, operands[0], factor * (uint32_t)operands[1]->bits);
    if (value->op == OP_SHL && is_constant(operands[1]))
        return expand(e, operands[0], factor << (operands[1]->bits & 31));
    if (value->op == OP_CONVERT && is_word(operands[0]->type))
        return expand(e, operands[0], factor);
    return add_symbol(&e->form, value, factor);
}

bool is_counter(Value *value, int32_t *step) {
    Value *loop = value->op == OP_PARAM ? value->block->owner : NULL;
    Induction induction;
    if (!loop || !is_word(value->type) || !loop_induction(loop, value->index, &induction) ||
        !is_constant(induction.step))
        return false;
    *step = (int32_t)(induction.down ? -induction.step->bits : induction.step->bits);
    return true;
}

void read_index(FormTable *table, Step *step) {
    Value *index = step->index;
    if (is_constant(index) && (index->bits <= INT32_MAX || index->type == T_I32)) {
        step->constant = (int32_t)index->bits;
        return;
    }
    Expansion e = {.form.type = index->type};
    if (!is_word(index->type) || !expand(&e, index, 1))
        e = (Expansion){.form = {index->type, {index}, {1}}};
    if (hmgeti(table->forms, e.form) < 0) {
        Form *kept = NEW(Form);
        *kept = e.form;
        hmput(table->forms, e.form, kept);
    }
    step->form = hmget(table->forms, e.form);
    step->constant = (int32_t)e.constant;
}

// ---- Terms ----

static void add_step(FormTable *table, Term *term, Op op, Type *parent, Type *type, Value *index) {
    Step *step = &term->steps[term->depth++];
    *step = (Step){op, type, op == OP_ADDRESS && parent->element->kind == TYPE_STRUCT, .index = index};
    read_index(table, step);
}

static void read_address(FormTable *table, Term *term, Value *pointer, uint32_t room) {
    if (room && op_has(pointer->op, TRAIT_ADDRESSES)) {
        Value *parent = pointer->operands[0];
        if (pointer->op == OP_ADDRESS)
            read_address(table, term, parent, room - 1);
        else
            term->root = parent;
        add_step(table, term, pointer->op, parent->type, pointer->type, pointer->operands[1]);
        return;
    }
    term->root = pointer;
    // An offset of zero has been folded away, but belongs with the others.
    if (room && pointer->type->space == SPACE_DEVICE)
        add_step(table, term, OP_OFFSET, pointer->type, pointer->type, constant_index(0));
}

void add_terms(FormTable *table, Term **terms, Value *sum) {
    Builder b = builder_before(sum);
    Value *pointer = sum->operands[0], *values = sum->operands[1];
    Term whole = {values, .flags = sum->flags, .loc = sum->loc};
    read_address(table, &whole, pointer, MAX_STEPS - 1);
    for (uint32_t lane = 0; lane < type_lane_count(values->type); lane++) {
        Term term = whole;
        if (values->type->kind == TYPE_VECTOR) {
            term.value = build_extract(&b, values, lane);
            Type *type = type_pointer(pointer->type->space, term.value->type);
            add_step(table, &term, OP_ADDRESS, pointer->type, type, constant_index(lane));
        }
        if (!is_zero(term.value))
            arrput(*terms, term);
    }
}

bool same_shape(const Term *a, const Term *b) {
    if (a->root != b->root || a->depth != b->depth)
        return false;
    for (uint32_t i = 0; i < a->depth; i++) {
        const Step *x = &a->steps[i], *y = &b->steps[i];
        Type *x_type = x->form ? x->form->type : T_I32, *y_type = y->form ? y->form->type : T_I32;
        if (x->op != y->op || x->type != y->type || x_type != y_type || (x->is_field && x->constant != y->constant))
            return false;
    }
    return true;
}

bool same_family(const Term *a, const Term *b) {
    for (uint32_t i = 0; i < MIN(a->depth, b->depth); i++)
        if (a->steps[i].form != b->steps[i].form)
            return false;
    return same_shape(a, b);
}

static int compare_addresses(const Term *a, const Term *b) {
    if (a->shape != b->shape)
        return a->shape < b->shape ? -1 : 1;
    if (a->family != b->family)
        return a->family < b->family ? -1 : 1;
    for (uint32_t i = 0; i < a->depth; i++)
        if (a->steps[i].constant != b->steps[i].constant)
            return a->steps[i].constant < b->steps[i].constant ? -1 : 1;
    return 0;
}

static int compare_terms(const void *a, const void *b) { return compare_addresses(a, b); }

void sort_terms(Builder *b, Term *terms) {
    uint32_t count = 0;
    FOR_EACH (term, terms) {
        term.shape = term.family = count;
        for (uint32_t i = count; i--;) {
            term.shape = same_shape(&terms[i], &term) ? i : term.shape;
            term.family = same_family(&terms[i], &term) ? i : term.family;
        }
        uint32_t twin = 0;
        while (twin < count && compare_addresses(&terms[twin], &term))
            twin++;
        if (twin == count) {
            terms[count++] = term;
        } else {
            terms[twin].value = build2(b, OP_ADD, terms[twin].value, term.value);
            terms[twin].flags |= term.flags & VALUE_ORDERED;
        }
    }
    if (!count)
        return;
    stbds_header(terms)->length = count;
    qsort(terms, count, sizeof *terms, compare_terms);
}

// What the last index grows by from one scalar to the next.
static uint32_t scalar_step(const Term *term) {
    return term->steps[term->depth - 1].op == OP_BYTE_ELEMENT ? kind_bits(term->value->type->kind) / 8 : 1;
}

uint32_t run_length(const Term *terms, uint32_t count) {
    uint32_t length = 1;
    for (Term expected = terms[0]; length < count && expected.depth; length++) {
        Step *last = &expected.steps[expected.depth - 1];
        last->constant = (int32_t)((uint32_t)last->constant + scalar_step(terms));
        if (compare_addresses(&expected, &terms[length]))
            break;
    }
    return length;
}

// ---- Keys ----

static void add_key(Key **keys, Key key) {
    FOR_EACH (known, *keys)
        if (known.form == key.form && (key.form || known.value == key.value))
            return;
    arrput(*keys, key);
}

Key *find_keys(const Uniformity *uniformity, const Term *terms, uint32_t count) {
    Key *keys = NULL;
    for (const Term *term = terms; term < terms + count; term++) {
        if (!is_same_in(uniformity, term->root, SAME_IN_GROUP))
            add_key(&keys, (Key){.value = term->root});
        for (const Step *step = term->steps; step < term->steps + term->depth; step++)
            if (step->form)
                add_key(&keys, (Key){step->form, step->constant, .value = step->index});
    }
    return keys;
}

Value *build_index(Builder *b, const Step *step, const Key *keys) {
    if (!step->form)
        return constant_int(T_I32, step->constant);
    FOR_EACH (key, keys)
        if (key.form == step->form)
            return build2(b, OP_ADD, key.value, constant_int(key.value->type, (int64_t)step->constant - key.constant));
    return step->index;
}

Value *build_step_into(Builder *b, const Step *step, Value *parent, Value *index) {
    return build(b, step->op, step->type, 2, (Value *[]){parent, index});
}

Value *build_term_address(Builder *b, const Term *term) {
    Value *pointer = term->root;
    for (const Step *step = term->steps; step < term->steps + term->depth; step++)
        pointer = build_step_into(b, step, pointer, step->index);
    return pointer;
}
