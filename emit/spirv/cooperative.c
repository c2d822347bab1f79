// SPV_NV_cooperative_vector. The IR has arrays, which become cooperative vectors only around each instruction.
#include "emit/spirv/writer.h"

// The system's SPIR-V headers may be older than the extension.
enum { OP_TYPE_VECTOR = 5288, OP_MATRIX_MUL = 5289, OP_OUTER_PRODUCT = 5290 };
enum { CAPABILITY_VECTORS = 5394, CAPABILITY_TRAINING = 5435 };

static Id vector_type(Writer *w, Type *array) {
    spv_need_extension(w, "SPV_NV_cooperative_vector");
    spv_need_capability(w, (SpvCapability)CAPABILITY_VECTORS);
    Id element = type_id(w, array->element);
    return spv_declare(w, (SpvOp)OP_TYPE_VECTOR, 0, WORDS(element, spv_word_id(w, array->count)));
}

// From an array to a vector, or back.
static Id rebuild(Writer *w, Type *array, Id composite, Id to) {
    Id *elements = NEW_SCRATCH(Id, array->count);
    for (uint32_t i = 0; i < array->count; i++)
        elements[i] = spv_compute(w, SpvOpCompositeExtract, type_id(w, array->element), WORDS(composite, i));
    Id rebuilt = spv_compute(w, SpvOpCompositeConstruct, to, array->count, elements);
    scratch_free(elements);
    return rebuilt;
}

// A pointer to the array that a buffer is, or that starts at a device pointer.
static Id array_pointer(Writer *w, Value *memory) {
    bool is_buffer = memory->type->kind == TYPE_BUFFER;
    Type *element = is_buffer && memory->type->element != T_VOID ? memory->type->element : T_U32;
    Id array = spv_type_in_form(w, type_array(element, 0), FORM_LAID_OUT);
    Id type =
        spv_pointer_type_id(w, is_buffer ? SpvStorageClassStorageBuffer : SpvStorageClassPhysicalStorageBuffer, array);
    if (is_buffer)
        return spv_compute(w, SpvOpAccessChain, type, WORDS(spv_pointer_id(w, memory), spv_word_id(w, 0)));
    w->uses_device_pointers = true;
    return spv_compute(w, SpvOpConvertUToPtr, type, WORDS(spv_value_id(w, memory)));
}

// `kinds` has a letter for each operand: a vector, memory, a constant, or any number.
static Words operand_ids(Writer *w, Value *inst, const char *kinds) {
    if (inst->operand_count != strlen(kinds))
        fail(inst->loc, "%s takes %zu operands", inst->text, strlen(kinds));
    Words ids = NULL;
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *operand = inst->operands[i];
        if (kinds[i] == 'c' && !is_constant(operand))
            fail(inst->loc, "a cooperative matrix's layout, types and transposition must be known at compile time");
        Id id = kinds[i] == 'm' ? array_pointer(w, operand) : spv_value_id(w, operand);
        if (kinds[i] == 'v')
            id = rebuild(w, operand->type, id, vector_type(w, operand->type));
        arrput(ids, id);
    }
    return ids;
}

Id spv_write_cooperative_op(Writer *w, Value *inst) {
    if (equal(inst->text, "OpCooperativeVectorOuterProductAccumulateNV")) {
        Words ids = operand_ids(w, inst, "mnvvcc");
        spv_need_capability(w, (SpvCapability)CAPABILITY_TRAINING);
        spv_put(w, SECTION_CODE, (SpvOp)OP_OUTER_PRODUCT, LEN(ids), ids);
        return 0;
    }
    Words ids = operand_ids(w, inst, "vcmncccccn");
    Id product = spv_compute(w, (SpvOp)OP_MATRIX_MUL, vector_type(w, inst->type), LEN(ids), ids);
    return rebuild(w, inst->type, product, type_id(w, inst->type));
}
