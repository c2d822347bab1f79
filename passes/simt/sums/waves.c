// The wave ops that sums are built from, for waves of any size.
#include "passes/simt/sums/sums.h"

Value *build_lane(Site *s) { return build_exact(&s->b, OP_LANE_INDEX, T_U32, 0, NULL); }

Value *build_lane_in_tile(Site *s) {
    return s->model->wave_is_tile ? build_lane(s) : build2(&s->b, OP_AND, build_lane(s), constant_u32(TILE_LANES - 1));
}

Value *build_tile_ballot(Site *s, Value *condition) {
    Value *words = build1(&s->b, OP_WAVE_BALLOT, condition), *word = build_extract(&s->b, words, 0);
    for (uint32_t tile = 1; tile < words->type->count && !s->model->wave_is_tile; tile++) {
        Value *is_later = build2(&s->b, OP_GE, build_lane(s), constant_u32(tile * TILE_LANES));
        word = build3(&s->b, OP_SELECT, is_later, build_extract(&s->b, words, tile), word);
    }
    return word;
}

Value *build_is_whole(Site *s) {
    Value *is_full = build2(&s->b, OP_EQ, build_tile_ballot(s, constant_bool(true)), constant_u32(UINT32_MAX));
    return s->model->wave_is_tile ? is_full : build1(&s->b, OP_WAVE_AND, is_full);
}

Value *build_exchange(Site *s, Value *value, Value *lane) {
    if (is_constant(value))
        return value;
    return build2(&s->b, OP_WAVE_READ, value, lane);
}

void build_swap(Site *s, Value **low, Value **high, Value *is_upper, Value *partner) {
    Value *received = build_exchange(s, build3(&s->b, OP_SELECT, is_upper, *low, *high), partner);
    *low = build3(&s->b, OP_SELECT, is_upper, received, *low);
    *high = build3(&s->b, OP_SELECT, is_upper, *high, received);
}

Value *build_is_live(Site *s, const Term *terms, uint32_t count) {
    Value *is_live = constant_bool(false);
    for (uint32_t i = 0; i < count; i++)
        is_live = build2(&s->b, OP_OR, is_live, build_is_nonzero(&s->b, terms[i].value));
    return is_live;
}

Value *build_leader(Site *s, Value *condition) {
    Builder *b = &s->b;
    if (s->model->wave_is_tile)
        return build2(b, OP_SUB, constant_u32(TILE_LANES - 1), build1(b, OP_CLZ, build_tile_ballot(s, condition)));
    return build1(b, OP_WAVE_MAX, build3(b, OP_SELECT, condition, build_lane(s), constant_u32(0)));
}

// Wave ops take numbers, and only some targets take them wider than 32 bits.
static Value *read_lane(Builder *b, Value *value, Value *lane) {
    if (value->type->kind == TYPE_POINTER) {
        Value *bits = read_lane(b, build(b, OP_BITCAST, T_U64, 1, &value), lane);
        return build(b, OP_BITCAST, value->type, 1, &bits);
    }
    if (kind_bits(value->type->kind) == 32)
        return build2(b, OP_WAVE_READ, value, lane);
    Value *shift = constant_int(T_U64, 32), *wide = build_convert(b, T_U64, value);
    Value *low = read_lane(b, build_convert(b, T_U32, wide), lane);
    Value *high = read_lane(b, build_convert(b, T_U32, build2(b, OP_SHR, wide, shift)), lane);
    wide = build2(b, OP_OR, build2(b, OP_SHL, build_convert(b, T_U64, high), shift), build_convert(b, T_U64, low));
    return build_convert(b, value->type, wide);
}

Key *read_keys(Site *s, const Key *keys, Value *lane) {
    Key *others = NULL;
    FOR_EACH (key, keys) {
        arrput(others, key);
        arrlast(others).value = read_lane(&s->b, key.value, lane);
    }
    return others;
}

Value *build_keys_match(Site *s, const Key *keys, const Key *others, int32_t distance) {
    Builder *b = &s->b;
    Value *all = constant_bool(true);
    FOR_EACH (key, keys) {
        Value *expected = key.value;
        if (key.stride)
            expected = build2(b, OP_ADD, expected, constant_int(expected->type, (int64_t)key.stride * distance));
        all = build2(b, OP_AND, all, build2(b, OP_EQ, others[key_index].value, expected));
    }
    return all;
}
