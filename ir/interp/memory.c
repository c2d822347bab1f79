// The accesses that need more than a copy: to bytes, to shared memory, atomic, or out of bounds.
#include "ir/interp/machine.h"

// A pointer to bytes holds, from its low end: the offset; the resource; for a row of a column-major matrix, the
// bytes between its lanes; and whether the matrices there have the layout that the module's do not.
enum { OFFSET_BITS = 36, RESOURCE_BITS = 16, STRIDE_SHIFT = OFFSET_BITS + RESOURCE_BITS, STRIDE_BITS = 8 };
#define OFFSET_MASK ((1ULL << OFFSET_BITS) - 1)
#define OTHER_MAJOR (1ULL << (STRIDE_SHIFT + STRIDE_BITS))

Slot pointer_to_bytes(uint32_t resource, uint64_t offset) {
    return POINTER_TO_BYTES | (uint64_t)resource << OFFSET_BITS | (offset & OFFSET_MASK);
}

static uint64_t lane_stride(Slot pointer) { return pointer >> STRIDE_SHIFT & ((1 << STRIDE_BITS) - 1); }

static const Resource *resource_at(const Interpreter *interp, Slot pointer) {
    return resource_of(interp, pointer >> OFFSET_BITS & ((1 << RESOURCE_BITS) - 1));
}

static Layout layout_at(const Interpreter *interp, Slot pointer) {
    const Binding *binding = resource_at(interp, pointer)->binding;
    bool is_structured = binding && binding->kind == BINDING_BUFFER && binding->element->kind != TYPE_VOID;
    Layout layout = is_structured ? binding->layout : interp->device_layout;
    layout.column_major = layout.column_major != !!(pointer & OTHER_MAJOR);
    return layout;
}

static Slot moved(Slot pointer, uint64_t bytes) { return (pointer & ~OFFSET_MASK) | ((pointer + bytes) & OFFSET_MASK); }

// ---- Warnings ----

static const char *accessed_name(Value *inst) {
    Value *root = inst->operands[0]->type->kind == TYPE_POINTER ? pointer_root(inst->operands[0]) : inst->operands[0];
    while (root->op == OP_ELEMENT || root->op == OP_BYTE_ELEMENT || root->op == OP_LOAD)
        root = root->operands[0];
    const char *name = root->op == OP_GLOBAL ? root->global->name : root->name;
    return name ? format(" of '%s'", name) : "";
}

void warn_out_of_bounds(Interpreter *interp, Value *inst, Slot pointer) {
    Loc loc = inst->loc;
    bool reads =
        inst->op == OP_LOAD || inst->op == OP_EXTRACT || inst->op == OP_ATOMIC_LOAD || inst->op == OP_TEXTURE_LOAD;
    Overrun overrun = {inst, reads, 0, 0};
    if (pointer & POINTER_OUT_OF_BOUNDS) {
        overrun.index = (int32_t)pointer;
        overrun.size = (uint32_t)(pointer >> 32) & INT32_MAX;
    }
    if (interp->options.on_overrun)
        interp->options.on_overrun(&overrun, interp->options.observer_data);
    // Once for each place in the source, however often it runs or was copied.
    uint64_t place = loc.line ? (uint64_t)loc.file << 48 | (uint64_t)loc.column << 32 | loc.line : (uintptr_t)inst;
    place = place * 2 + reads;
    if (interp->options.quiet || hmgeti(interp->warned, place) >= 0)
        return;
    hmput(interp->warned, place, true);
    const char *detail = pointer ? "" : ": a null pointer";
    if (pointer & POINTER_OUT_OF_BOUNDS)
        detail = format(": index %d, but the size is %u", overrun.index, overrun.size);
    report_warning(loc, "%s out of bounds%s%s; %s", reads ? "read" : "write", accessed_name(inst), detail,
                   reads ? "it gives 0" : "it is dropped");
}

// ---- Reading and writing ----

static void transfer_leaf(const Interpreter *interp, Binding *binding, Type *type, uint64_t offset, Slot *slot,
                          bool write) {
    if (write)
        write_slot(interp, binding, type, offset, *slot);
    else
        *slot = read_slot(interp, binding, type, offset);
}

// Returns 0, or a pointer that says what was wrong.
static Slot transfer_bytes(Interpreter *interp, Slot pointer, Type *type, Slot *slots, bool write) {
    const Resource *resource = resource_at(interp, pointer);
    if (!resource->binding || resource->slots)
        return POINTER_TO_BYTES;
    Layout layout = layout_at(interp, pointer);
    uint64_t offset = pointer & OFFSET_MASK, stride = type->kind == TYPE_VECTOR ? lane_stride(pointer) : 0;
    uint64_t size = layout_extent(layout, type).size + (stride ? (type->count - 1) * stride : 0);
    size -= stride ? (type->count - 1) * layout_extent(layout, type->element).size : 0;
    if (offset + size > binding_size(resource->binding))
        return out_of_bounds(offset, binding_size(resource->binding));
    if (type_is_scalar(type)) {
        transfer_leaf(interp, resource->binding, type, offset, slots, write);
        return 0;
    }
    Leaf *leaves = layout_leaves(layout, type);
    FOR_EACH (leaf, leaves) {
        uint64_t place = offset + (stride ? leaf_index * stride : leaf.offset);
        if (!type_is_resource(leaf.type))
            transfer_leaf(interp, resource->binding, leaf.type, place, &slots[leaf_index], write);
    }
    arrfree(leaves);
    return 0;
}

static bool is_in_shared_memory(const Interpreter *interp, Slot pointer, uint32_t size) {
    uint64_t offset = pointer - pointer_to(interp->shared);
    return offset % sizeof(Slot) == 0 && offset / sizeof(Slot) + size <= interp->shared_count;
}

// Moves a value between `slots` and what operand 0 of `inst` addresses. Returns whether that exists.
static bool transfer(Interpreter *interp, Value *inst, Slot pointer, Slot *slots, bool write) {
    Type *type = inst->operands[0]->type;
    uint32_t size = slot_count(interp, type->element, inst->loc);
    Slot fault = pointer;
    if (pointer && !(pointer & POINTER_OUT_OF_BOUNDS)) {
        if (type->space == SPACE_SHARED && !is_in_shared_memory(interp, pointer, size)) {
            fault = POINTER_TO_BYTES;
        } else if (type->space == SPACE_DEVICE || !is_slot_pointer(pointer)) {
            fault = transfer_bytes(interp, pointer, type->element, slots, write);
        } else {
            memcpy(write ? slots_at(pointer) : slots, write ? slots : slots_at(pointer), size * sizeof(Slot));
            fault = 0;
        }
        if (!fault)
            return true;
    }
    warn_out_of_bounds(interp, inst, fault);
    if (!write)
        memset(slots, 0, size * sizeof(Slot));
    return false;
}

Slot atomic_update(Op atomic, TypeKind kind, Slot old, const Slot *registers, const Register *values) {
    static const Op combining[OP_COUNT] = {
        [OP_ATOMIC_ADD] = OP_ADD, [OP_ATOMIC_MIN] = OP_MIN, [OP_ATOMIC_MAX] = OP_MAX,
        [OP_ATOMIC_AND] = OP_AND, [OP_ATOMIC_OR] = OP_OR,   [OP_ATOMIC_XOR] = OP_XOR};
    if (atomic == OP_ATOMIC_LOAD)
        return old;
    Slot first = registers[values[0]];
    if (atomic == OP_ATOMIC_COMPARE_EXCHANGE)
        return old == first ? registers[values[1]] : old;
    return combining[atomic] ? eval_op(combining[atomic], kind, old, first, 0) : first;
}

static void run_atomic(Interpreter *interp, const Code *code, Slot *registers, const Register *operands) {
    Value *inst = code->inst;
    Slot pointer = registers[operands[0]], *old = registers + code->to;
    if (!transfer(interp, inst, pointer, old, false))
        return;
    Slot updated = atomic_update(inst->op, slot_kind(interp, inst->type), *old, registers, operands + 1);
    if (updated != *old)
        transfer(interp, inst, pointer, &updated, true);
}

// Terms that are all zero touch no memory.
static void run_accumulate(Interpreter *interp, Value *inst, Slot pointer, const Slot *terms) {
    Type *type = inst->operands[0]->type->element;
    TypeKind kind = slot_kind(interp, type);
    Slot sums[4], any = 0;
    for (uint32_t lane = 0; lane < type_lane_count(type); lane++)
        any |= eval_op(OP_NE, kind, terms[lane], 0, 0);
    if (!any || !transfer(interp, inst, pointer, sums, false))
        return;
    for (uint32_t lane = 0; lane < type_lane_count(type); lane++)
        sums[lane] = eval_op(OP_ADD, kind, sums[lane], terms[lane], 0);
    transfer(interp, inst, pointer, sums, true);
}

// ---- Pointer arithmetic ----

Slot element_in_bytes(const Interpreter *interp, Slot handle, uint64_t index) {
    const Resource *buffer = resource_of(interp, handle);
    if (index >= buffer->count)
        return out_of_bounds(index, buffer->count);
    return pointer_to_bytes((uint16_t)handle, index * binding_stride(buffer->binding));
}

Slot member_in_bytes(const Interpreter *interp, Slot pointer, Type *type, uint64_t index) {
    if (pointer & POINTER_OUT_OF_BOUNDS)
        return pointer;
    if (index >= type_member_count(type))
        return out_of_bounds(index, type_member_count(type));
    Layout layout = layout_at(interp, pointer);
    uint64_t stride = lane_stride(pointer);
    if (type->kind == TYPE_STRUCT) {
        bool column_major = layout_with_attributes(layout, type->fields[index].attributes).column_major;
        pointer ^= column_major != layout.column_major ? OTHER_MAJOR : 0;
        return moved(pointer, layout_field_offset(layout, type, index));
    }
    if (type->kind == TYPE_MATRIX) {
        uint64_t column_stride = 0;
        layout_matrix_strides(layout, type, &stride, &column_stride);
        bool strided = layout.column_major && type->element->kind == TYPE_VECTOR;
        return moved(pointer | (strided ? column_stride << STRIDE_SHIFT : 0), index * stride);
    }
    return moved(pointer - (stride << STRIDE_SHIFT), index * (stride ? stride : layout_stride(layout, type->element)));
}

static Slot offset_pointer(Interpreter *interp, Value *inst, Slot pointer, uint64_t count) {
    Type *element = inst->type->element;
    if (pointer & POINTER_OUT_OF_BOUNDS)
        return pointer;
    if (inst->type->space == SPACE_SHARED)
        return pointer + count * slot_count(interp, element, inst->loc) * sizeof(Slot);
    return moved(pointer,
                 count * (element->kind == TYPE_VOID ? 1 : layout_stride(layout_at(interp, pointer), element)));
}

void run_memory_op(Interpreter *interp, const Code *code, Slot *registers) {
    Value *inst = code->inst;
    const Register *operands = code->opcode == DO_MEMORY ? interp->lists + code->a : (Register[]){code->a, code->b};
    Slot first = registers[operands[0]], *to = registers + code->to;
    switch (inst->op) {
    case OP_LOAD: transfer(interp, inst, first, to, false); break;
    case OP_STORE: transfer(interp, inst, first, registers + operands[1], true); break;
    case OP_ACCUMULATE: run_accumulate(interp, inst, first, registers + operands[1]); break;
    case OP_ADDRESS:
        *to = member_in_bytes(interp, first, inst->operands[0]->type->element, registers[operands[1]]);
        break;
    case OP_OFFSET: *to = offset_pointer(interp, inst, first, registers[operands[1]]); break;
    case OP_BYTE_ELEMENT: *to = pointer_to_bytes((uint16_t)first, registers[operands[1]]); break;
    case OP_LENGTH: *to = resource_of(interp, first)->count; break;
    default:
        if (op_info[inst->op].shape == SHAPE_ATOMIC)
            run_atomic(interp, code, registers, operands);
        else
            run_texture_op(interp, code, registers);
    }
}

Slot *poison_slots(const Interpreter *interp, Slot *slots, Type *type) {
    if (type_is_aggregate(type) || type->kind == TYPE_WIDE) {
        for (uint32_t i = 0; i < host_member_count(type); i++)
            slots = poison_slots(interp, slots, type_member(type, i));
        return slots;
    }
    if (kind_is_float(type->kind))
        *slots = scalar_from_double(slot_kind(interp, type), __builtin_nan(""));
    else if (type_is_scalar(type))
        *slots = type->kind == TYPE_BOOL ? 1 : scalar_normalise(type->kind, 0x5a5a5a5a5a5a5a5aULL);
    return slots + (type->kind != TYPE_VOID);
}

void poison_globals(Interpreter *interp, Space space, Slot *slots) {
    FOR_EACH (global, interp->module->globals)
        if (global->address->type->space == space)
            poison_slots(interp, slots + hmget(interp->globals, global->name), global->address->type->element);
}
