// Sums whose addresses the lanes of a wave share. A whole wave reduces up to 32 terms together: at each of five steps
// a lane keeps half of its terms and hands the others to a partner, so that lane k ends with the total of term k.
// Any other set of lanes reduces the terms one by one.
#include "passes/simt/sums/sums.h"

enum { MAX_SEPARATE_TERMS = 2 }; // so few gain nothing from being reduced together

// One index of the term with the index `slot`, among terms of one shape.
static Value *build_slot_index(Builder *b, const Term *terms, uint32_t count, uint32_t level, const Key *keys,
                               Value *slot) {
    Value *index = build_index(b, &terms[0].steps[level], keys);
    int32_t constants[TILE_LANES];
    bool has_one_form = true;
    for (uint32_t i = 0; i < count; i++) {
        constants[i] = terms[i].steps[level].constant;
        has_one_form &= terms[i].steps[level].form == terms[0].steps[level].form;
    }
    if (has_one_form) {
        Value *constant = build_convert(b, T_I32, build_lookup(b, constants, count, slot));
        Value *distance = build2(b, OP_SUB, constant, constant_index(constants[0]));
        return build2(b, OP_ADD, index, build_convert(b, index->type, distance));
    }
    for (uint32_t i = 1; i < count; i++) {
        Value *is_it = build2(b, OP_EQ, slot, constant_u32(i));
        index = build3(b, OP_SELECT, is_it, build_index(b, &terms[i].steps[level], keys), index);
    }
    return index;
}

void add_to_slot(Site *s, const Term *terms, uint32_t count, const Key *keys, Value *slot, Value *total) {
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && same_shape(&terms[first], &terms[end]))
            end++;
        Value *own_slot = build2(&s->b, OP_SUB, slot, constant_u32(first));
        Builder b = build_arms(&s->b, build2(&s->b, OP_LT, own_slot, constant_u32(end - first))).then;
        Value *pointer = terms[first].root;
        for (uint32_t level = 0; level < terms[first].depth; level++) {
            Value *index = build_slot_index(&b, terms + first, end - first, level, keys, own_slot);
            pointer = build_step_into(&b, &terms[first].steps[level], pointer, index);
        }
        add_term(&b, &terms[first], pointer, total);
    }
}

static Value *reduce_together(Site *s, const Term *terms, uint32_t count) {
    Builder *b = &s->b;
    Value *values[TILE_LANES] = {0};
    for (uint32_t i = 0; i < count; i++)
        values[i] = terms[i].value;
    for (uint32_t bit = 1; bit < TILE_LANES; bit *= 2, count = (count + 1) / 2) {
        Value *is_upper = build_is_nonzero(b, build2(b, OP_AND, build_lane(s), constant_u32(bit)));
        Value *partner = build2(b, OP_XOR, build_lane(s), constant_u32(bit));
        for (uint32_t i = 0; i < count; i += 2) {
            Value *low = values[i], *high = values[MIN(i + 1, count - 1)];
            Value *kept = build3(b, OP_SELECT, is_upper, high, low), *given = build3(b, OP_SELECT, is_upper, low, high);
            values[i / 2] = build2(b, OP_ADD, kept, build_exchange(s, given, partner));
        }
    }
    return values[0];
}

// If the lanes agree on the address, the sum of `value` in the leader and zero in the others. Otherwise `value`.
static Value *reduce_alone(Site *s, Value *value, Value *agree, Value *is_leader) {
    Arms arms = build_arms(&s->b, agree);
    Value *total = build1(&arms.then, OP_WAVE_SUM, value);
    total = build3(&arms.then, OP_SELECT, is_leader, total, constant_zero(value->type));
    return add_branch_result(arms.branch, total, value);
}

CountedLoop begin_loop_over_terms(Site *s, const Term *terms, uint32_t count, Value **value) {
    Value *list = build_var(&s->b, type_array(terms->value->type, count), "terms");
    for (uint32_t i = 0; i < count; i++)
        build_store(&s->b, build_address(&s->b, list, i), terms[i].value);
    CountedLoop loop = counted_loop_begin(&s->b, constant_u32(count));
    loop.loop->flags |= VALUE_KEEP_LOOP;
    *value = build_load(&loop.body, build2(&loop.body, OP_ADDRESS, list, loop.index));
    return loop;
}

// A loop keeps this rare path short.
static void add_one_by_one(Site *s, const Term *terms, uint32_t count, const Key *keys, Value *agree,
                           Value *is_leader) {
    Value *value = NULL;
    CountedLoop loop = begin_loop_over_terms(s, terms, count, &value);
    Site body = site_at(s, loop.body);
    add_to_slot(&body, terms, count, keys, loop.index, reduce_alone(&body, value, agree, is_leader));
    counted_loop_end(&loop);
}

void add_at_common_addresses(Site *s, const Term *terms, uint32_t count) {
    // A lane whose terms are all zero may have any address.
    Key *keys = find_keys(s->uniformity, terms, count);
    Value *is_live = keys ? build_is_live(s, terms, count) : constant_bool(true);
    Site live = keys ? site_at(s, build_arms(&s->b, build1(&s->b, OP_WAVE_OR, is_live)).then) : *s;
    Builder *b = &live.b;
    Value *leader = build_leader(&live, is_live), *is_leader = build2(b, OP_EQ, build_lane(&live), leader);
    Key *leaders_keys = read_keys(&live, keys, leader);
    Value *agree = build2(b, OP_OR, build1(b, OP_NOT, is_live), build_keys_match(&live, keys, leaders_keys, 0));
    if (keys)
        agree = build1(b, OP_WAVE_AND, agree);

    if (count <= MAX_SEPARATE_TERMS) {
        for (const Term *term = terms; term < terms + count; term++) {
            Value *total = reduce_alone(&live, term->value, agree, is_leader);
            add_term(b, term, build_term_address(b, term), total);
        }
    } else {
        Arms arms = build_arms(b, build2(b, OP_AND, agree, build_is_whole(&live)));
        Site whole = site_at(s, arms.then), partial = site_at(s, arms.otherwise);
        Value *total = reduce_together(&whole, terms, count);
        add_to_slot(&whole, terms, count, leaders_keys, build_lane_in_tile(&whole), total);
        add_one_by_one(&partial, terms, count, keys, agree, is_leader);
    }
    arrfree(keys);
    arrfree(leaders_keys);
}
