// For targets that reach a byte buffer only as 32-bit words.
#include "passes/legalize/steps.h"

typedef struct {
    Legalizer *l;
    bool as_array; // the target has no byte buffers: they become buffers of `u32`
    bool changed;
} Words;

static Value *u32(uint32_t number) { return constant_int(T_U32, number); }

// The word that holds the byte `more` after an element's start.
static Value *word_pointer(const Words *words, Builder *b, Value *element, uint32_t more) {
    Value *offset = build2(b, OP_ADD, build_convert(b, T_U32, element->operands[1]), u32(more));
    if (words->as_array)
        offset = build2(b, OP_SHR, offset, u32(2));
    else if (kind_bits(element->type->element->kind) < 32)
        offset = build2(b, OP_AND, offset, u32(~3u));
    return build(b, words->as_array ? OP_ELEMENT : OP_BYTE_ELEMENT, type_pointer(element->type->space, T_U32), 2,
                 (Value *[]){element->operands[0], offset});
}

static Value *shift_in_word(Builder *b, Value *element) {
    return build2(b, OP_SHL, build2(b, OP_AND, build_convert(b, T_U32, element->operands[1]), u32(3)), u32(3));
}

static Value *load_scalar(const Words *words, Builder *b, Value *element) {
    Type *type = element->type->element;
    Value *bits = build_load(b, word_pointer(words, b, element, 0));
    if (type->kind == TYPE_BOOL)
        return build_convert(b, type, bits);
    if (kind_bits(type->kind) < 32)
        bits = build2(b, OP_SHR, bits, shift_in_word(b, element));
    bits = build_convert(b, unsigned_like(type), bits);
    if (kind_bits(type->kind) == 64) {
        Value *high = build_convert(b, T_U64, build_load(b, word_pointer(words, b, element, 4)));
        bits = build2(b, OP_OR, bits, build2(b, OP_SHL, high, constant_int(T_U64, 32)));
    }
    return build_bitcast(b, type, bits);
}

static void store_scalar(const Words *words, Builder *b, Value *element, Value *value) {
    if (value->type->kind == TYPE_BOOL)
        value = build_convert(b, T_U32, value);
    uint32_t width = kind_bits(value->type->kind);
    Value *bits = build_bitcast(b, unsigned_like(value->type), value);
    Value *word = word_pointer(words, b, element, 0), *low = build_convert(b, T_U32, bits);
    if (width < 32) { // other threads may be writing the rest of the word
        Value *shift = shift_in_word(b, element);
        words->l->has_atomics = true;
        build2(b, OP_ATOMIC_AND, word, build1(b, OP_NOT, build2(b, OP_SHL, u32((1u << width) - 1), shift)));
        build2(b, OP_ATOMIC_OR, word, build2(b, OP_SHL, low, shift));
        return;
    }
    build_store(b, word, low);
    if (width == 64) {
        Value *high = build_convert(b, T_U32, build2(b, OP_SHR, bits, constant_int(T_U64, 32)));
        build_store(b, word_pointer(words, b, element, 4), high);
    }
}

static Value *atomic_on_word(const Words *words, Builder *b, Value *inst) {
    if (kind_bits(inst->type->kind) != 32)
        fail_unsupported(words->l, inst->loc, format("atomics on %s in a byte-address buffer", type_name(inst->type)));
    bool ordered = inst->op == OP_ATOMIC_MIN || inst->op == OP_ATOMIC_MAX;
    Value *operands[3] = {word_pointer(words, b, inst->operands[0], 0)};
    if (ordered && inst->type->kind == TYPE_I32) // the word would compare as unsigned
        return build_exchange_loop(b, inst, operands[0]);
    for (uint32_t i = 1; i < inst->operand_count; i++)
        operands[i] = build_bitcast(b, T_U32, inst->operands[i]);
    return build_bitcast(b, inst->type, build(b, inst->op, T_U32, inst->operand_count, operands));
}

static bool is_byte_buffer(const Type *type) { return type->kind == TYPE_BUFFER && type->element->kind == TYPE_VOID; }

static Value *rewrite(void *data, Builder *b, Value *inst) {
    Words *words = data;
    if (inst->op == OP_LENGTH && words->as_array && is_byte_buffer(inst->operands[0]->type))
        return build2(b, OP_SHL, build_exact(b, OP_LENGTH, T_U32, 1, inst->operands), u32(2));
    if (!is_access(inst) || inst->operands[0]->op != OP_BYTE_ELEMENT)
        return NULL;
    words->changed = true;
    if (inst->op != OP_STORE)
        return inst->op == OP_LOAD ? load_scalar(words, b, inst->operands[0]) : atomic_on_word(words, b, inst);
    store_scalar(words, b, inst->operands[0], inst->operands[1]);
    inst_remove(inst);
    return NULL;
}

static Type *bytes_to_words(TypeMap *map, Type *type) {
    (void)map;
    if (type->kind == TYPE_STRUCT)
        return type;
    return is_byte_buffer(type) ? type_buffer(type->space, T_U32) : NULL;
}

void access_bytes_as_words(Legalizer *l) {
    bool any = false;
    FOR_EACH (global, l->module->globals)
        any |= is_byte_buffer(innermost(global_type(global)));
    if (!any)
        return;
    Words words = {l, l->target == TARGET_WGSL, false};
    FOR_EACH (function, l->module->functions) {
        words.changed = false;
        rewrite_function(function, rewrite, &words);
        if (words.changed)
            remove_dead_code(function);
    }
    if (!words.as_array)
        return;
    TypeMap map = {.module = l->module, .special = bytes_to_words};
    FOR_EACH (global, l->module->globals)
        set_global_type(global, map_type(&map, global_type(global)));
    map_function_types(&map, NULL);
}
