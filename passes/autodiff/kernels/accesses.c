// Each scalar or vector in memory gets a load or a store of its own, so that one that is not used costs no adjoint.
#include "passes/autodiff/kernels/kernels.h"

enum { MAX_UNROLLED_ELEMENTS = 16 };

static bool needs_splitting(Type *type) {
    return type_is_aggregate(type) && type->kind != TYPE_VECTOR && holds_floats(type);
}

static bool is_long_array(const Type *type) { return type->kind == TYPE_ARRAY && type->count > MAX_UNROLLED_ELEMENTS; }

static Value *load_in_pieces(Builder *b, Value *pointer) {
    Type *type = pointer->type->element;
    if (!needs_splitting(type))
        return build_load(b, pointer);
    if (is_long_array(type)) {
        Value *copy = build_var(b, type, NULL);
        CountedLoop loop = counted_loop_begin(b, constant_index(type->count));
        Value *element = load_in_pieces(&loop.body, build2(&loop.body, OP_ADDRESS, pointer, loop.index));
        build_store(&loop.body, build2(&loop.body, OP_ADDRESS, copy, loop.index), element);
        counted_loop_end(&loop);
        return build_load(b, copy);
    }
    Value **members = NULL;
    for (uint32_t i = 0; i < type_member_count(type); i++) {
        Value *member = load_in_pieces(b, build_address(b, pointer, i));
        arrput(members, member);
    }
    Value *whole = build_construct(b, type, members);
    arrfree(members);
    return whole;
}

static void store_in_pieces(Builder *b, Value *pointer, Value *value) {
    Type *type = value->type;
    if (!needs_splitting(type))
        return build_store(b, pointer, value);
    if (is_long_array(type)) {
        CountedLoop loop = counted_loop_begin(b, constant_index(type->count));
        Value *element = build2(&loop.body, OP_EXTRACT, value, loop.index);
        store_in_pieces(&loop.body, build2(&loop.body, OP_ADDRESS, pointer, loop.index), element);
        return counted_loop_end(&loop);
    }
    for (uint32_t i = 0; i < type_member_count(type); i++) {
        Value *member = build_extract(b, value, i);
        if (type->kind == TYPE_STRUCT && has_attribute(type->fields[i].attributes, ATTR_NO_DIFF))
            member = build1(b, OP_DETACH, member);
        store_in_pieces(b, build_address(b, pointer, i), member);
    }
}

void split_accesses(Function *kernel) {
    Value **accesses = NULL;
    FOR_INSTS_DEEP (inst, kernel->body)
        if ((inst->op == OP_LOAD || inst->op == OP_STORE) && is_outside_access(inst) &&
            needs_splitting(inst->operands[0]->type->element))
            arrput(accesses, inst);
    FOR_EACH (inst, accesses) {
        resolve_operands(inst);
        Builder b = builder_before(inst);
        if (inst->op == OP_LOAD) {
            value_replace(inst, load_in_pieces(&b, inst->operands[0]));
        } else {
            store_in_pieces(&b, inst->operands[0], inst->operands[1]);
            inst_remove(inst);
        }
    }
    arrfree(accesses);
    function_resolve(kernel);
}
