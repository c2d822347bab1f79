// Gives each access to memory with a derivative the address of that derivative. A pointer's twin is worked out as the
// pointer is, starting from the shadow in place of the parameter.
#include "passes/autodiff/kernels/kernels.h"

// ---- Which accesses have shadows ----

static bool is_varied(KernelGradient *g, Origin origin) {
    Value *parameter = origin.parameter;
    if (parameter->op == OP_PARAM || parameter->type->space == SPACE_UNIFORM) {
        Part *part = part_at(g, origin.path);
        return part && part->is_varied;
    }
    FOR_EACH (path, g->varied)
        if (path == origin.path)
            return true;
    return false;
}

// The values that a handle or a pointer is chosen from or made of; none if that cannot be seen.
static Value **alternatives(Value *value) {
    Value **found = NULL, *owner = value->op == OP_PARAM ? value->block->owner : NULL;
    if (value->op == OP_RESULT || owner) {
        owner = owner ? owner : value->owner;
        if (owner->op == OP_LOOP)
            arrput(found, owner->operands[value->index]);
        FOR_REGIONS (region, owner)
            arrput(found, *region_yield(region, value->index));
    } else if (value->op == OP_SELECT || (value->op == OP_CONSTRUCT && value->type->kind == TYPE_ARRAY)) {
        for (uint32_t i = value->op == OP_SELECT; i < value->operand_count; i++)
            arrput(found, value->operands[i]);
    } else if (op_has(value->op, TRAIT_ADDRESSES) || stops_derivative(value) ||
               (value->op == OP_EXTRACT && value->operands[0]->type->kind == TYPE_ARRAY) ||
               (value->op == OP_BITCAST && value->operands[0]->type->kind == TYPE_POINTER)) {
        arrput(found, value->operands[0]);
    }
    return found;
}

static bool has_varied_memory_like(KernelGradient *g, Type *accessed) {
    if (accessed->kind == TYPE_POINTER && accessed->space == SPACE_SHARED)
        return LEN(g->varied) != 0;
    bool is_raw = accessed->kind == TYPE_POINTER && accessed->space == SPACE_DEVICE;
    FOR_EACH (part, g->parts)
        if (part.is_varied && is_raw == type_contains(part.shadow_type, TYPE_POINTER))
            return true;
    return false;
}

bool leads_to_varied(KernelGradient *g, Value *access) {
    Value **reached = NULL;
    bool is_any_varied = false;
    uint32_t stamp = context_next_stamp();
    arrput(reached, access->operands[0]);
    FOR_EACH (value, reached) {
        Origin origin = origin_of(g->kernel, value);
        if (origin.parameter || is_constant(value)) {
            is_any_varied |= origin.parameter && is_varied(g, origin);
            continue;
        }
        if (value->copy_stamp == stamp)
            continue;
        value->copy_stamp = stamp;
        Value **sources = alternatives(value);
        bool is_write = effects_of(access) & EFFECT_WRITES_OUTSIDE;
        if (!sources && (is_write || has_varied_memory_like(g, access->operands[0]->type)))
            fail(access->loc, "it is not known which parameter this memory belongs to, so neither is where its "
                              "derivative lies; reach it directly from a parameter of the kernel");
        FOR_EACH (source, sources)
            arrput(reached, source);
        arrfree(sources);
    }
    arrfree(reached);
    return is_any_varied;
}

// ---- Twins ----

static Value *twin_of(KernelGradient *g, Value *value);

static Builder builder_after_value(KernelGradient *g, Value *value) {
    if (value->op == OP_PARAM)
        return builder_before(value->block->first);
    return value->op == OP_GLOBAL ? builder_before(g->kernel->body->first) : builder_after(value_definer(value));
}

// The type that a pointer into parameters addresses, or the value's own.
static Type *parameter_data(Value *value) {
    bool is_address = value->type->kind == TYPE_POINTER && value->type->space == SPACE_UNIFORM;
    return is_address ? value->type->element : value->type;
}

// Whether the value is a whole part of a parameter, or its address; and not a place within one.
static bool is_part(KernelGradient *g, Value *value) {
    if (value->op == OP_GLOBAL || value->op == OP_PARAM)
        return origin_of(g->kernel, value).parameter != NULL;
    bool is_step =
        value->op == OP_ADDRESS || value->op == OP_EXTRACT || value->op == OP_LOAD || value->op == OP_ELEMENT;
    if (!is_step || !origin_of(g->kernel, value).parameter)
        return false;
    Value *whole = value->operands[0];
    bool is_in_parameters = value->op == OP_EXTRACT || whole->type->space == SPACE_UNIFORM;
    return is_in_parameters && holds_resources(parameter_data(whole));
}

// The shadow of a part that lies in arrays of resources is an array too.
static Value *index_like(Builder *b, Value *shadow, Value *value) {
    if (value->op == OP_GLOBAL || value->op == OP_PARAM)
        return shadow;
    Value *whole = value->operands[0];
    shadow = index_like(b, shadow, whole);
    bool is_member = value->op == OP_ADDRESS || value->op == OP_EXTRACT;
    if (is_member && parameter_data(whole)->kind == TYPE_ARRAY)
        return build2(b, OP_EXTRACT, shadow, value->operands[1]);
    return shadow;
}

static Value *twin_of_part(KernelGradient *g, Value *value) {
    Part *part = part_at(g, origin_of(g->kernel, value).path);
    if (!part)
        fail(value->loc, "a resource with derivatives is chosen together with one that can have none");
    Builder b = builder_after_value(g, value);
    Value *shadow = index_like(&b, shadow_parameter(g, part), value);
    if (type_is_tensor_view(shadow->type)) // whose strides are the primal's
        return build_extract(&b, shadow, 0);
    return holds_resources(parameter_data(value)) ? shadow : build2(&b, OP_ELEMENT, shadow, constant_index(0));
}

static void clear_shared(Builder *b, Value *shadow) {
    Type *type = shadow->type->element;
    Value *size = build_exact(b, OP_GROUP_SIZE, type_vector(T_U32, 3), 0, NULL);
    Value *id = build_exact(b, OP_THREAD_ID, size->type, 0, NULL);
    Value *thread = constant_zero(T_U32), *threads = constant_bits(T_U32, 1);
    for (uint32_t axis = 3; axis--;) {
        thread = build2(b, OP_MUL, thread, build_extract(b, size, axis));
        thread = build2(b, OP_ADD, thread, build_extract(b, id, axis));
        threads = build2(b, OP_MUL, threads, build_extract(b, size, axis));
    }
    uint32_t element_count = 1;
    for (; type->kind == TYPE_ARRAY; type = type->element)
        element_count *= type->count;
    Value *count = constant_bits(T_U32, element_count), *branch = build_if(b, build2(b, OP_LT, thread, count));
    Builder then = builder_in(b, branch, 0), otherwise = builder_in(b, branch, 1);
    Value *loop = build_control(&then, OP_LOOP, 0, NULL), *index = loop_add_carried(loop, thread), *place = shadow;
    Builder body = builder_in(&then, loop, 0);
    for (uint32_t stride = element_count; place->type->element != type;) {
        uint32_t length = place->type->element->count;
        stride /= length;
        Value *row = build2(&body, OP_DIV, index, constant_bits(T_U32, stride));
        place = build2(&body, OP_ADDRESS, place, build2(&body, OP_REM, row, constant_bits(T_U32, length)));
    }
    build_store(&body, place, constant_zero(type));
    Value *following = build2(&body, OP_ADD, index, threads);
    build_next(&body, build2(&body, OP_LT, following, count), 1, &following);
    build_yield(&then, 0, NULL);
    build_yield(&otherwise, 0, NULL);
}

static Value *twin_of_shared(KernelGradient *g, Global *global) {
    Type *type = global->address->type->element;
    Global *shadow = module_add_global(g->kernel->module, format("d_%s", global->name), SPACE_SHARED, type);
    shadow->loc = global->loc;
    arrput(g->shared_shadows, shadow->address);
    return shadow->address;
}

static Value *twin_of_carried(KernelGradient *g, Value *loop, uint32_t index) {
    Block *body = loop_body(loop);
    Value *twin = loop_add_carried(loop, twin_of(g, loop->operands[index]));
    hmput(g->twins, body->params[index], twin);
    hmput(g->twins, loop->control->results[index], arrlast(loop->control->results));
    value_add_operand(body->last, twin);
    Value *handed = twin_of(g, *region_yield(body, index));
    *region_yield(body, twin->index) = handed;
    return twin;
}

static Value *twin_of_result(KernelGradient *g, Value *result) {
    Value *owner = result->owner, **handed = NULL;
    if (owner->op == OP_LOOP)
        return owner->control->results[twin_of(g, loop_body(owner)->params[result->index])->index];
    FOR_REGIONS (region, owner) {
        Value *twin = twin_of(g, *region_yield(region, result->index));
        arrput(handed, twin);
    }
    FOR_EACH (twin, handed)
        value_add_operand(owner->control->regions[twin_index]->last, twin);
    Value *twin = control_add_result(owner, handed[0]->type);
    arrfree(handed);
    return twin;
}

static Value *twin_of_inst(KernelGradient *g, Value *inst) {
    Value **operands =
        memcpy(NEW_ARRAY(Value *, inst->operand_count), inst->operands, inst->operand_count * sizeof(Value *));
    bool twins_all = inst->op == OP_SELECT || inst->op == OP_CONSTRUCT;
    for (uint32_t i = inst->op == OP_SELECT; i < (twins_all ? inst->operand_count : 1); i++)
        operands[i] = twin_of(g, operands[i]);
    Builder b = builder_after(inst);
    if (inst->op == OP_EXTRACT && operands[0]->type->kind == TYPE_POINTER) // into the data of an entry parameter
        return build2(&b, OP_ADDRESS, operands[0], operands[1]);
    Type *type = implied_type(inst->op, inst->operand_count, operands);
    if (inst->op == OP_CONSTRUCT)
        type = type_array(operands[0]->type, inst->operand_count);
    else if (inst->op == OP_BYTE_ELEMENT)
        type = type_pointer(SPACE_STORAGE, inst->type->element);
    return build_exact(&b, inst->op, type ? type : inst->type, inst->operand_count, operands);
}

static Value *make_twin(KernelGradient *g, Value *value) {
    if (is_constant(value))
        return value;
    if (value->op == OP_GLOBAL && value->type->space == SPACE_SHARED)
        return twin_of_shared(g, value->global);
    if (is_part(g, value))
        return twin_of_part(g, value);
    if (value->op == OP_PARAM)
        return twin_of_carried(g, value->block->owner, value->index);
    return value->op == OP_RESULT ? twin_of_result(g, value) : twin_of_inst(g, value);
}

static Value *twin_of(KernelGradient *g, Value *value) {
    value = value_resolve(value);
    if (hmgeti(g->twins, value) < 0) {
        Value *twin = make_twin(g, value);
        hmput(g->twins, value, twin);
    }
    return hmget(g->twins, value);
}

// ---- Accesses ----

static AccessKind kind_of_access(const Value *inst) {
    switch (inst->op) {
    case OP_LOAD:
    case OP_ATOMIC_LOAD:
    case OP_TEXTURE_LOAD: return ACCESS_READ;
    case OP_STORE:
    case OP_ATOMIC_EXCHANGE:
    case OP_TEXTURE_STORE: return ACCESS_WRITE;
    case OP_ATOMIC_ADD:
    case OP_ACCUMULATE: return ACCESS_SUM;
    default: fail_no_derivative(inst);
    }
}

static bool accesses_floats(const Value *inst) {
    return is_outside_access(inst) && type_is_float(inst->operands[0]->type->element);
}

static void attach_to_access(KernelGradient *g, Value *inst) {
    AccessKind kind = kind_of_access(inst);
    Value *shadow = twin_of(g, inst->operands[0]);
    if (op_has(inst->op, TRAIT_TEXTURE)) {
        Value *index = NULL;
        inst = guard_texel_access(inst, &index);
        Builder b = builder_before(inst);
        shadow = build2(&b, OP_ELEMENT, shadow, index);
    }
    hmput(g->d->shadowed, inst, ((ShadowedAccess){kind, shadow, .overwritten = NULL}));
}

// An entry parameter is a value, not memory. Each scalar or vector in it is read by an op that changes nothing.
static Value *read_parameter_data(KernelGradient *g, Builder *b, Value *data, Value *shadow) {
    if (type_is_float(data->type)) {
        Value *read = build_exact(b, OP_CONVERT, data->type, 1, &data);
        hmput(g->d->shadowed, read, ((ShadowedAccess){ACCESS_READ, shadow, .overwritten = NULL}));
        return read;
    }
    if (!holds_floats(data->type))
        return data;
    Value **members = NEW_ARRAY(Value *, type_member_count(data->type));
    for (uint32_t i = 0; i < type_member_count(data->type); i++) {
        Value *member = build_extract(b, data, i);
        members[i] = read_parameter_data(g, b, member, build_address(b, shadow, i));
    }
    return build_exact(b, OP_CONSTRUCT, data->type, type_member_count(data->type), members);
}

static bool is_varied_parameter_data(KernelGradient *g, Value *value) {
    if ((value->op != OP_PARAM && value->op != OP_EXTRACT) || !holds_floats(value->type))
        return false;
    Origin origin = origin_of(g->kernel, value);
    if (!origin.parameter || origin.parameter->op != OP_PARAM)
        return false;
    FOR_EACH (part, holds_resources(value->type) ? g->parts : NULL)
        if (part.is_varied && path_is_within(part.path, origin.path) && !holds_resources(part.shadow_type->element))
            return true;
    return !holds_resources(value->type) && is_varied(g, origin);
}

static void attach_to_parameter_uses(KernelGradient *g, Value *user) {
    for (uint32_t i = user->op == OP_EXTRACT; i < user->operand_count; i++) {
        Value *data = user->operands[i];
        if (!is_varied_parameter_data(g, data))
            continue;
        if (holds_resources(data->type))
            fail(user->loc, "a parameter that holds both resources and floats with derivatives is used whole here; "
                            "pass its members one by one");
        if (hmgeti(g->parameter_reads, data) < 0) {
            Value *shadow = twin_of(g, data);
            Builder b = builder_after(shadow);
            Value *read = read_parameter_data(g, &b, data, shadow);
            hmput(g->parameter_reads, data, read);
        }
        user->operands[i] = hmget(g->parameter_reads, data);
    }
}

// ---- Threads that meet ----

// A thread that writes the memory too may read back a term that it has added to the shadow.
static void order_sums(KernelGradient *g) {
    Access *touched = NULL;
    for (ptrdiff_t i = 0; i < hmlen(g->d->shadowed); i++) {
        Value *inst = g->d->shadowed[i].key;
        AccessKind kind = g->d->shadowed[i].value.kind;
        if (is_outside_access(inst) && kind != (g->d->mode == MODE_BWD ? ACCESS_READ : ACCESS_SUM))
            arrput(touched, describe_access(g->kernel, inst));
    }
    for (ptrdiff_t i = 0; i < hmlen(g->d->shadowed); i++) {
        Value *inst = g->d->shadowed[i].key;
        if (!is_outside_access(inst))
            continue;
        Access access = describe_access(g->kernel, inst);
        FOR_EACH (other, touched)
            g->d->shadowed[i].value.is_ordered |= overlap_of(&access, &other) != OVERLAP_NEVER;
    }
    arrfree(touched);
}

static void clear_shared_shadows(KernelGradient *g) {
    Builder b = builder_before(g->kernel->body->first);
    FOR_EACH (shadow, g->shared_shadows)
        clear_shared(&b, shadow);
    build_exact(&b, OP_BARRIER, T_VOID, 0, NULL)->flags = VALUE_ADJOINT;
}

void attach_shadows(KernelGradient *g) {
    Value **insts = NULL;
    FOR_INSTS_DEEP (inst, g->kernel->body)
        arrput(insts, inst);
    FOR_EACH (inst, insts) {
        resolve_operands(inst);
        attach_to_parameter_uses(g, inst);
        if (inst->op == OP_STORE && inst->operands[0]->op == OP_BYTE_ELEMENT &&
            kind_is_int(inst->operands[1]->type->kind) && leads_to_varied(g, inst))
            store_bits_as_float(inst);
        // The samples that are left only check the sampler.
        bool is_sample = inst->op == OP_TEXTURE_SAMPLE || inst->op == OP_TEXTURE_FILTER;
        if (accesses_floats(inst) && !is_sample && leads_to_varied(g, inst))
            attach_to_access(g, inst);
    }
    arrfree(insts);
    function_resolve(g->kernel);
    order_sums(g);
    if (g->d->mode == MODE_FWD)
        return;
    find_contended_writes(g);
    if (g->shared_shadows)
        clear_shared_shadows(g);
}
