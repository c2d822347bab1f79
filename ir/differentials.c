// Arithmetic on differentials of any type.
#include "ir/derivative.h"

enum { MAX_UNROLLED_ELEMENTS = 4 };

static Function *custom_zero(Type *primal) {
    return primal->zero ? primal->zero : primal->differential ? primal->differential->zero : NULL;
}

static Function *custom_add(Type *primal) {
    return primal->add ? primal->add : primal->differential ? primal->differential->add : NULL;
}

// The type whose differential a field of a struct's differential is.
static Type *primal_of_field(Type *primal, uint32_t index) {
    if (index < LEN(primal->fields) && primal->fields[index].differential == (int32_t)index)
        return primal->fields[index].type;
    FOR_EACH (field, primal->fields)
        if (field.differential == (int32_t)index)
            return field.type;
    Type *own = primal->differential->fields[index].type;
    return type_differential(own) == own && primal->differential != primal ? own : NULL;
}

static Type *primal_of_member(Type *primal, uint32_t index) {
    if (primal->kind != TYPE_STRUCT)
        return primal->element;
    return primal->differential->kind == TYPE_STRUCT ? primal_of_field(primal, index) : primal->differential->element;
}

bool has_plain_arithmetic(Type *primal) {
    if (primal->kind != TYPE_STRUCT)
        return primal->kind != TYPE_ARRAY || has_plain_arithmetic(primal->element);
    if (custom_zero(primal) || custom_add(primal))
        return false;
    for (uint32_t i = 0; i < type_member_count(primal->differential); i++) {
        Type *member = primal_of_member(primal, i);
        if (member && !has_plain_arithmetic(member))
            return false;
    }
    return true;
}

Value *build_zero_differential(Builder *b, Type *primal) {
    Type *differential = type_differential(primal);
    if (custom_zero(primal))
        return build_call(b, custom_zero(primal), NULL);
    if (has_plain_arithmetic(primal))
        return constant_zero(differential);
    Value **members = NULL;
    for (uint32_t i = 0; i < type_member_count(differential); i++) {
        Type *member = primal_of_member(primal, i);
        Value *zero = differential->kind == TYPE_ARRAY && i ? members[0]
                      : member                              ? build_zero_differential(b, member)
                                                            : constant_zero(type_member(differential, i));
        if (differential->kind == TYPE_ARRAY && is_zero(zero))
            return constant_zero(differential);
        arrput(members, zero);
    }
    Value *zero = build_construct(b, differential, members);
    arrfree(members);
    return zero;
}

static bool is_summed_whole(Type *primal) { return custom_add(primal) || type_is_float(type_differential(primal)); }

Value *build_differential_sum(Builder *b, Type *primal, Value *x, Value *y) {
    if (custom_add(primal))
        return build_call(b, custom_add(primal), (Value *[]){x, y});
    if (is_zero(x) || is_zero(y))
        return is_zero(x) ? y : x;
    if (type_is_float(x->type))
        return build2(b, OP_ADD, x, y);
    if (x->type->kind == TYPE_ARRAY && x->type->count > MAX_UNROLLED_ELEMENTS) {
        Value *sum = build_var(b, x->type, NULL);
        build_store(b, sum, x);
        build_accumulate(b, primal, sum, y);
        return build_load(b, sum);
    }
    Value **members = NULL;
    for (uint32_t i = 0; i < type_member_count(x->type); i++) {
        Type *member = primal_of_member(primal, i);
        Value *left = build_extract(b, x, i), *right = build_extract(b, y, i);
        // What is not a number, such as whether an Optional has a value, is set if either side's is.
        arrput(members, member                          ? build_differential_sum(b, member, left, right)
                        : left->type->kind == TYPE_BOOL ? build2(b, OP_OR, left, right)
                                                        : left);
    }
    Value *sum = type_is_aggregate(x->type) ? build_construct(b, x->type, members) : x;
    arrfree(members);
    return sum;
}

void build_accumulate(Builder *b, Type *primal, Value *sum, Value *addend) {
    Type *type = addend->type;
    if (is_zero(addend) && !custom_add(primal))
        return;
    if (is_summed_whole(primal) || !type_contains(type, TYPE_ARRAY)) {
        build_store(b, sum, build_differential_sum(b, primal, build_load(b, sum), addend));
    } else if (type->kind == TYPE_ARRAY && type->count > MAX_UNROLLED_ELEMENTS) {
        CountedLoop loop = counted_loop_begin(b, constant_index(type->count));
        Value *element = build2(&loop.body, OP_ADDRESS, sum, loop.index);
        build_accumulate(&loop.body, primal_of_member(primal, 0), element,
                         build2(&loop.body, OP_EXTRACT, addend, loop.index));
        counted_loop_end(&loop);
    } else {
        for (uint32_t i = 0; i < type_member_count(type); i++) {
            Type *member = primal_of_member(primal, i);
            Value *part = member ? build_address(b, sum, i) : NULL;
            if (member)
                build_accumulate(b, member, part, build_extract(b, addend, i));
        }
    }
}
