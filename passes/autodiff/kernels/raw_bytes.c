// `asfloat(buffer.Load(at))` and `buffer.Store(at, asuint(x))` are how HLSL keeps floats in a buffer of bytes, and
// `to.Store(at, from.Load(at))` is how it copies them. They become accesses of floats, which have derivatives.
#include "passes/autodiff/kernels/kernels.h"

static Value *byte_element_as(Builder *b, Value *element, Type *scalar) {
    return build_exact(b, OP_BYTE_ELEMENT, type_pointer(element->type->space, scalar), 2, element->operands);
}

static bool is_raw_load(const Value *value) {
    return value->op == OP_LOAD && value->operands[0]->op == OP_BYTE_ELEMENT;
}

static bool has_raw_load(Value *bits) {
    for (uint32_t i = 0; bits->op == OP_CONSTRUCT && i < bits->operand_count; i++)
        if (is_raw_load(bits->operands[i]))
            return true;
    return is_raw_load(bits);
}

static Value *read_as_floats(Builder *b, Value *bits, Type *type) {
    if (is_raw_load(bits)) {
        Builder there = builder_before(bits); // since a store may come between
        return build_load(&there, byte_element_as(&there, bits->operands[0], type));
    }
    if (bits->op != OP_CONSTRUCT)
        return build(b, OP_BITCAST, type, 1, &bits);
    Value *lanes[4];
    for (uint32_t lane = 0; lane < type->count; lane++)
        lanes[lane] = read_as_floats(b, bits->operands[lane], type->element);
    return build_construct(b, type, lanes);
}

// The float that a scalar has the bits of, or NULL.
static Value *float_behind(Builder *b, Value *bits) {
    if (bits->op == OP_BITCAST && type_is_float(bits->operands[0]->type))
        return bits->operands[0];
    if (is_raw_load(bits) && bits->type == T_U32)
        return read_as_floats(b, bits, T_F32);
    Value *floats = bits->op == OP_EXTRACT ? float_behind(b, bits->operands[0]) : NULL;
    return floats ? build2(b, OP_EXTRACT, floats, bits->operands[1]) : NULL;
}

void store_bits_as_float(Value *store) {
    uint32_t bits = kind_bits(store->operands[1]->type->kind);
    if (bits < 16)
        return;
    Type *type = type_scalar(bits == 16 ? TYPE_F16 : bits == 32 ? TYPE_F32 : TYPE_F64);
    Builder b = builder_before(store);
    store->operands[0] = byte_element_as(&b, store->operands[0], type);
    store->operands[1] = build_exact(&b, OP_BITCAST, type, 1, &store->operands[1]);
}

void access_raw_bytes_as_floats(Function *kernel) {
    Value **casts = NULL;
    FOR_INSTS_DEEP (inst, kernel->body) {
        if (inst->op == OP_BITCAST && type_is_float(inst->type) && has_raw_load(inst->operands[0]))
            arrput(casts, inst);
        if (inst->op != OP_STORE || inst->operands[0]->op != OP_BYTE_ELEMENT)
            continue;
        Builder b = builder_before(inst);
        Value *stored = float_behind(&b, inst->operands[1]);
        if (stored) {
            inst->operands[0] = byte_element_as(&b, inst->operands[0], stored->type);
            inst->operands[1] = stored;
        }
    }
    FOR_EACH (cast, casts) {
        Builder b = builder_before(cast);
        value_replace(cast, read_as_floats(&b, cast->operands[0], cast->type));
    }
    arrfree(casts);
    function_resolve(kernel);
}
