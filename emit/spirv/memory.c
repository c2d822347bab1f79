// Variables, and access to memory. A logical pointer is not computed where the IR defines it: each use walks the
// path from its root in one access chain.
#include "emit/spirv/writer.h"

#include <stdlib.h>

// ---- Variables ----

// Notes that the current function uses the variable. Its id is 0 the first time.
static Variable *use_variable(Writer *w, const void *subject, uintptr_t detail) {
    VariableKey key = {subject, detail};
    Variable *variable = hmget(w->variables, key);
    if (!variable) {
        variable = NEW(Variable);
        hmput(w->variables, key, variable);
    }
    if (variable->used_by != w->function->id + 1)
        arrput(w->functions[w->function->id].variables, variable);
    variable->used_by = w->function->id + 1;
    return variable;
}

static Id new_variable(Writer *w, SpvStorageClass storage, Id type, Id initial) {
    Id pointer = spv_pointer_type_id(w, storage, type), id = new_id(w);
    spv_put(w, SECTION_DECLARATIONS, SpvOpVariable, initial ? 4 : 3, (Id[]){pointer, id, storage, initial});
    return id;
}

Id spv_built_in_variable(Writer *w, SpvBuiltIn built_in, Type *type) {
    Variable *variable = use_variable(w, NULL, built_in);
    if (!variable->id) {
        variable->id = new_variable(w, SpvStorageClassInput, type_id(w, type), 0);
        variable->is_input = true;
        spv_put(w, SECTION_DECORATIONS, SpvOpDecorate, WORDS(variable->id, SpvDecorationBuiltIn, built_in));
    }
    return variable->id;
}

static Type *resource_of(const Global *global) {
    Type *type = global->address->type->element;
    return type->kind == TYPE_ARRAY ? type->element : type;
}

static SpvStorageClass storage_class(const Global *global) {
    Space space = global->address->type->space;
    if (space != SPACE_UNIFORM)
        return space == SPACE_SHARED ? SpvStorageClassWorkgroup : SpvStorageClassPrivate;
    Type *resource = resource_of(global);
    if (resource->kind == TYPE_HANDLE)
        return SpvStorageClassUniformConstant;
    if (resource->space != SPACE_UNIFORM)
        return SpvStorageClassStorageBuffer;
    return has_attribute(global->attributes, ATTR_PUSH_CONSTANT) ? SpvStorageClassPushConstant : SpvStorageClassUniform;
}

// A byte buffer has a variable for each scalar that is read from it: its `view`.
static Id resource_type_id(Writer *w, const Global *global, Type *view) {
    Type *resource = resource_of(global);
    if (resource->kind == TYPE_HANDLE)
        return spv_handle_type_id(w, resource, attribute_text(global->attributes, ATTR_FORMAT));
    return type_id(w, view ? type_buffer(resource->space, view) : resource);
}

static Id new_resource_variable(Writer *w, const Global *global, Type *view) {
    Type *declared = global->address->type->element, *resource = resource_of(global);
    SpvStorageClass storage = storage_class(global);
    Id type = resource_type_id(w, global, view);
    if (declared->kind == TYPE_ARRAY && declared->count) {
        type = spv_declare(w, SpvOpTypeArray, 0, WORDS(type, spv_word_id(w, declared->count)));
    } else if (declared->kind == TYPE_ARRAY) {
        spv_need_promoted_extension(w, "SPV_EXT_descriptor_indexing");
        spv_need_capability(w, SpvCapabilityRuntimeDescriptorArray);
        type = spv_declare(w, SpvOpTypeRuntimeArray, 0, WORDS(type));
    }
    Id id = new_variable(w, storage, type, 0);
    if (storage != SpvStorageClassPushConstant) {
        spv_put(w, SECTION_DECORATIONS, SpvOpDecorate,
                WORDS(id, SpvDecorationDescriptorSet, attribute_number(global->attributes, ATTR_SET, 0)));
        spv_put(w, SECTION_DECORATIONS, SpvOpDecorate,
                WORDS(id, SpvDecorationBinding, attribute_number(global->attributes, ATTR_BINDING, 0)));
    }
    if (resource->kind != TYPE_BUFFER)
        return id;
    spv_need_narrow_storage(w, view ? view : resource->element, storage);
    if (resource->space == SPACE_READONLY || view)
        spv_put(w, SECTION_DECORATIONS, SpvOpDecorate,
                WORDS(id, resource->space == SPACE_READONLY ? SpvDecorationNonWritable : SpvDecorationAliased));
    return id;
}

static void decorate_sharing(Writer *w, const Global *global, Id id) {
    SpvStorageClass storage = storage_class(global);
    bool is_image = storage == SpvStorageClassUniformConstant && handle_shape(resource_of(global)).writable;
    bool is_volatile = has_attribute(global->attributes, ATTR_VOLATILE);
    if (storage != SpvStorageClassStorageBuffer && !is_image)
        return;
    if (is_volatile || has_attribute(global->attributes, ATTR_COHERENT))
        spv_put(w, SECTION_DECORATIONS, SpvOpDecorate, WORDS(id, SpvDecorationCoherent));
    if (is_volatile)
        spv_put(w, SECTION_DECORATIONS, SpvOpDecorate, WORDS(id, SpvDecorationVolatile));
}

static Id global_variable(Writer *w, const Global *global, Type *view) {
    Variable *variable = use_variable(w, global, (uintptr_t)view);
    if (!variable->id) {
        Type *pointer = global->address->type;
        variable->id = pointer->space == SPACE_UNIFORM
                           ? new_resource_variable(w, global, view)
                           : new_variable(w, storage_class(global), spv_variable_type_id(w, global), 0);
        decorate_sharing(w, global, variable->id);
        if (storage_class(global) == SpvStorageClassPushConstant)
            variable->push_constants = global;
        spv_give_name(w, variable->id, global->name);
    }
    return variable->id;
}

static Id specialization_constant(Writer *w, Value *address) {
    Id id = hmget(w->constants, address);
    if (id)
        return id;
    Type *scalar = address->type->element;
    uint64_t bits = attribute_number(address->global->attributes, ATTR_DEFAULT, 0);
    Id type = type_id(w, scalar);
    id = new_id(w);
    if (scalar == T_BOOL)
        spv_put(w, SECTION_DECLARATIONS, bits ? SpvOpSpecConstantTrue : SpvOpSpecConstantFalse, WORDS(type, id));
    else
        spv_put(w, SECTION_DECLARATIONS, SpvOpSpecConstant, kind_bits(scalar->kind) == 64 ? 4 : 3,
                (uint32_t[]){type, id, (uint32_t)bits, (uint32_t)(bits >> 32)});
    spv_put(w, SECTION_DECORATIONS, SpvOpDecorate,
            WORDS(id, SpvDecorationSpecId, attribute_number(address->global->attributes, ATTR_CONSTANT_ID, 0)));
    spv_give_name(w, id, address->global->name);
    hmput(w->constants, address, id);
    return id;
}

// ---- Access chains ----

typedef struct {
    Words words; // the base, then the indices
    const Global *global;
    Type *view;
    bool diverges; // threads may choose different resources
} Chain;

static void extend_chain(Writer *w, Chain *chain, Value *value) {
    Id index;
    switch (value->op) {
    case OP_GLOBAL:
        chain->global = value->global;
        index = global_variable(w, value->global, chain->view);
        break;
    case OP_LOAD: // of a resource
        if (value->type->kind == TYPE_BUFFER && value->type->element == T_VOID && !chain->view)
            chain->view = T_U32;
        extend_chain(w, chain, value->operands[0]);
        chain->diverges =
            value->operands[0]->op == OP_ADDRESS && spv_differs_in_group(w, value->operands[0]->operands[1]);
        return;
    case OP_BYTE_ELEMENT:
    case OP_ELEMENT:
        chain->view = value->op == OP_BYTE_ELEMENT ? value->type->element : NULL;
        extend_chain(w, chain, value->operands[0]);
        if (value->type->space == SPACE_UNIFORM)
            return;
        index = spv_word_id(w, 0);
        arrput(chain->words, index);
        index = spv_value_id(w, value->operands[1]);
        if (chain->view && kind_bits(chain->view->kind) > 8) {
            Id shift = spv_word_id(w, (uint32_t)__builtin_ctz(kind_bits(chain->view->kind) / 8));
            index = spv_compute(w, SpvOpShiftRightLogical, type_id(w, T_U32), WORDS(index, shift));
        }
        break;
    case OP_ADDRESS:
        extend_chain(w, chain, value->operands[0]);
        index = spv_value_id(w, value->operands[1]);
        break;
    default: index = w->values[value->id]; break;
    }
    arrput(chain->words, index);
}

static void mark_divergent(Writer *w, const Global *global, Id id) {
    SpvStorageClass storage = storage_class(global);
    SpvCapability capability = SpvCapabilitySampledImageArrayNonUniformIndexing;
    if (storage == SpvStorageClassStorageBuffer)
        capability = SpvCapabilityStorageBufferArrayNonUniformIndexing;
    else if (storage == SpvStorageClassUniform)
        capability = SpvCapabilityUniformBufferArrayNonUniformIndexing;
    else if (handle_shape(resource_of(global)).writable)
        capability = SpvCapabilityStorageImageArrayNonUniformIndexing;
    spv_need_promoted_extension(w, "SPV_EXT_descriptor_indexing");
    spv_need_capability(w, SpvCapabilityShaderNonUniform);
    spv_need_capability(w, capability);
    spv_put(w, SECTION_DECORATIONS, SpvOpDecorate, WORDS(id, SpvDecorationNonUniform));
}

static Id write_chain(Writer *w, Chain *chain, Value *value) {
    extend_chain(w, chain, value);
    Id id = chain->words[0];
    if (LEN(chain->words) > 1) {
        Id pointee = type_is_resource(value->type)
                         ? resource_type_id(w, chain->global, chain->view)
                         : spv_type_in_form(w, value->type->element,
                                            value->type->space >= SPACE_UNIFORM ? FORM_LAID_OUT : FORM_PLAIN);
        Id type =
            spv_pointer_type_id(w, chain->global ? storage_class(chain->global) : SpvStorageClassFunction, pointee);
        id = spv_compute(w, SpvOpAccessChain, type, LEN(chain->words), chain->words);
    }
    if (chain->diverges)
        mark_divergent(w, chain->global, id);
    arrfree(chain->words);
    return id;
}

static bool is_device_pointer(const Value *value) {
    return value->type->kind == TYPE_POINTER && value->type->space == SPACE_DEVICE;
}

Id spv_pointer_id(Writer *w, Value *pointer) {
    if (!is_device_pointer(pointer))
        return write_chain(w, &(Chain){0}, pointer);
    w->uses_device_pointers = true;
    spv_need_narrow_storage(w, pointer->type->element, SpvStorageClassPhysicalStorageBuffer);
    Id pointee = spv_type_in_form(w, pointer->type->element, FORM_LAID_OUT);
    Id type = spv_pointer_type_id(w, SpvStorageClassPhysicalStorageBuffer, pointee);
    return spv_compute(w, SpvOpConvertUToPtr, type, WORDS(spv_value_id(w, pointer)));
}

Id spv_load_handle(Writer *w, Value *handle) {
    Chain chain = {0};
    Id pointer = write_chain(w, &chain, handle);
    Id id = spv_compute(w, SpvOpLoad, resource_type_id(w, chain.global, NULL), WORDS(pointer));
    if (chain.diverges)
        mark_divergent(w, chain.global, id);
    return id;
}

// ---- Instructions ----

static uint32_t alignment_of(Writer *w, Value *pointer) {
    return layout_extent(w->device_layouts.layout, pointer->type->element).alignment;
}

// A shared variable cannot be decorated, so each access to it says so.
static bool is_volatile_shared(Value *pointer) {
    Value *root = pointer_root(pointer);
    return root->op == OP_GLOBAL && root->type->space == SPACE_SHARED &&
           has_attribute(root->global->attributes, ATTR_VOLATILE);
}

Id spv_write_load(Writer *w, Value *inst) {
    Value *pointer = inst->operands[0];
    if (type_is_resource(inst->type))
        return 0;
    if (pointer->op == OP_GLOBAL && pointer->type->space == SPACE_UNIFORM)
        return specialization_constant(w, pointer);
    Id type = type_id(w, inst->type), from = spv_pointer_id(w, pointer);
    if (is_device_pointer(pointer))
        return spv_compute(w, SpvOpLoad, type, WORDS(from, SpvMemoryAccessAlignedMask, alignment_of(w, pointer)));
    if (is_volatile_shared(pointer))
        return spv_compute(w, SpvOpLoad, type, WORDS(from, SpvMemoryAccessVolatileMask));
    return spv_compute(w, SpvOpLoad, type, WORDS(from));
}

Id spv_write_store(Writer *w, Value *inst) {
    Value *pointer = inst->operands[0];
    Id to = spv_pointer_id(w, pointer), value = spv_value_id(w, inst->operands[1]);
    if (is_device_pointer(pointer))
        spv_put(w, SECTION_CODE, SpvOpStore, WORDS(to, value, SpvMemoryAccessAlignedMask, alignment_of(w, pointer)));
    else if (is_volatile_shared(pointer))
        spv_put(w, SECTION_CODE, SpvOpStore, WORDS(to, value, SpvMemoryAccessVolatileMask));
    else
        spv_put(w, SECTION_CODE, SpvOpStore, WORDS(to, value));
    return 0;
}

Id spv_write_length(Writer *w, Value *inst) {
    Id type = type_id(w, T_U32);
    Id count = spv_compute(w, SpvOpArrayLength, type, WORDS(spv_pointer_id(w, inst->operands[0]), 0));
    return inst->operands[0]->type->element == T_VOID ? spv_compute(w, SpvOpIMul, type, WORDS(count, spv_word_id(w, 4)))
                                                      : count;
}

Id spv_write_table_lookup(Writer *w, Value *inst) {
    Value *table = inst->operands[0];
    Id table_type = type_id(w, table->type), type = type_id(w, inst->type);
    Variable *variable = use_variable(w, table, 0);
    if (!variable->id)
        variable->id = new_variable(w, SpvStorageClassPrivate, table_type, spv_constant_id(w, table));
    Id pointer_type = spv_pointer_type_id(w, SpvStorageClassPrivate, type);
    Id pointer =
        spv_compute(w, SpvOpAccessChain, pointer_type, WORDS(variable->id, spv_value_id(w, inst->operands[1])));
    return spv_compute(w, SpvOpLoad, type, WORDS(pointer));
}

Id spv_write_device_address(Writer *w, Value *inst) {
    Value *index = inst->operands[1];
    Type *outer = inst->operands[0]->type->element;
    Id type = type_id(w, T_U64), base = spv_value_id(w, inst->operands[0]), distance;
    uint64_t stride = type_layout(&w->device_layouts, inst->type->element).stride;
    if (inst->op == OP_ADDRESS && outer->kind == TYPE_STRUCT) {
        distance =
            spv_constant_id(w, constant_bits(T_U64, type_layout(&w->device_layouts, outer).offsets[index->bits]));
    } else if (is_constant(index)) {
        distance = spv_constant_id(w, constant_bits(T_U64, index->bits * stride));
    } else {
        Id wide = spv_convert_id(w, T_U64, index->type, spv_value_id(w, index));
        distance = spv_compute(w, SpvOpIMul, type, WORDS(wide, spv_constant_id(w, constant_bits(T_U64, stride))));
    }
    return spv_compute(w, SpvOpIAdd, type, WORDS(base, distance));
}

static SpvOp float_atomic(Writer *w, Op op, uint32_t bits) {
    if (op != OP_ATOMIC_ADD) {
        spv_need_extension(w, "SPV_EXT_shader_atomic_float_min_max");
        spv_need_capability(w, bits == 16   ? SpvCapabilityAtomicFloat16MinMaxEXT
                               : bits == 32 ? SpvCapabilityAtomicFloat32MinMaxEXT
                                            : SpvCapabilityAtomicFloat64MinMaxEXT);
        return op == OP_ATOMIC_MIN ? SpvOpAtomicFMinEXT : SpvOpAtomicFMaxEXT;
    }
    spv_need_extension(w, "SPV_EXT_shader_atomic_float_add");
    if (bits == 16)
        spv_need_extension(w, "SPV_EXT_shader_atomic_float16_add");
    spv_need_capability(w, bits == 16   ? SpvCapabilityAtomicFloat16AddEXT
                           : bits == 32 ? SpvCapabilityAtomicFloat32AddEXT
                                        : SpvCapabilityAtomicFloat64AddEXT);
    return SpvOpAtomicFAddEXT;
}

static SpvOp atomic_op(Writer *w, Op op, TypeKind kind) {
    if (kind_is_float(kind) && op_has(op, TRAIT_COMBINES))
        return float_atomic(w, op, kind_bits(kind));
    switch (op) {
    case OP_ATOMIC_LOAD: return SpvOpAtomicLoad;
    case OP_ATOMIC_EXCHANGE: return SpvOpAtomicExchange;
    case OP_ATOMIC_COMPARE_EXCHANGE: return SpvOpAtomicCompareExchange;
    case OP_ATOMIC_ADD: return SpvOpAtomicIAdd;
    case OP_ATOMIC_MIN: return kind_is_signed(kind) ? SpvOpAtomicSMin : SpvOpAtomicUMin;
    case OP_ATOMIC_MAX: return kind_is_signed(kind) ? SpvOpAtomicSMax : SpvOpAtomicUMax;
    case OP_ATOMIC_AND: return SpvOpAtomicAnd;
    case OP_ATOMIC_OR: return SpvOpAtomicOr;
    default: return SpvOpAtomicXor;
    }
}

Id spv_write_atomic_on(Writer *w, Value *inst, Op op, Id pointer, SpvScope scope) {
    TypeKind kind = inst->type->kind;
    if (kind_is_int(kind) && kind_bits(kind) < 32)
        fail(w->loc, "the target 'spirv' does not support atomics on 8- and 16-bit integers");
    if (kind_is_int(kind) && kind_bits(kind) == 64)
        spv_need_capability(w, SpvCapabilityInt64Atomics);
    Id operands[6] = {pointer, spv_word_id(w, scope)};
    operands[2] = operands[3] = spv_word_id(w, SpvMemorySemanticsMaskNone);
    uint32_t count = op == OP_ATOMIC_COMPARE_EXCHANGE ? 4 : 3;
    for (int i = 1; i < op_info[op].operand_count; i++) // the new value comes before the expected one
        operands[count++] = spv_value_id(w, inst->operands[inst->operand_count - (uint32_t)i]);
    Id type = type_id(w, inst->type);
    return spv_compute(w, atomic_op(w, op, kind), type, count, operands);
}

Id spv_write_atomic(Writer *w, Value *inst) {
    SpvScope scope = inst->operands[0]->type->space == SPACE_SHARED ? SpvScopeWorkgroup : SpvScopeDevice;
    return spv_write_atomic_on(w, inst, inst->op, spv_pointer_id(w, inst->operands[0]), scope);
}
