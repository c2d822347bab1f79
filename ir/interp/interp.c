// Creates an interpreter, moves data in and out of it, and starts its threads.
#include "ir/interp/machine.h"
#include "ir/target/target.h"

enum { MAX_SLOTS = 3 << 26, MAX_RESOURCES = 1 << 16 };

void reserve_slots(Interpreter *interp, uint64_t count, Loc loc) {
    interp->slots_in_use += count;
    if (interp->slots_in_use > MAX_SLOTS)
        fail(loc, "the interpreter would need more than %zu MiB of memory; try --device cpu",
             MAX_SLOTS * sizeof(Slot) >> 20);
}

uint32_t slot_count(Interpreter *interp, Type *type, Loc loc) {
    while (LEN(interp->sizes) <= type->id)
        arrput(interp->sizes, 0);
    if (!interp->sizes[type->id]) {
        uint64_t count = type->kind == TYPE_VOID ? 0 : type_leaf_count(type);
        if (count > MAX_SLOTS)
            reserve_slots(interp, count, loc);
        interp->sizes[type->id] = 1 + (type_is_aggregate(type) ? MIN(host_leaf_count(type), MAX_SLOTS + 1) : count);
    }
    return interp->sizes[type->id] - 1;
}

static void place_globals(Interpreter *interp) {
    uint32_t used[SPACE_COUNT] = {0};
    FOR_EACH (global, interp->module->globals) {
        Type *pointer = global->address->type;
        uint32_t size = slot_count(interp, pointer->element, global->loc);
        reserve_slots(interp, size, global->loc);
        hmput(interp->globals, global->name, used[pointer->space]);
        used[pointer->space] += size;
    }
    interp->register_count = interp->private_count = used[SPACE_PRIVATE];
    interp->shared_count = used[SPACE_SHARED];
    interp->shared = NEW_SCRATCH(Slot, used[SPACE_SHARED] + 1);
    interp->uniforms = NEW_SCRATCH(Slot, used[SPACE_UNIFORM] + 1);
}

static bool has_wave_ops(Module *module) {
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            if (op_info[inst->op].effects & EFFECT_CONVERGENT && inst->op != OP_BARRIER)
                return true;
    return false;
}

Interpreter *interp_create(Module *module, InterpOptions options) {
    Interpreter *interp = NEW_SCRATCH(Interpreter, 1);
    interp->module = module;
    interp->options = options;
    interp->options.max_steps = options.max_steps ? MIN(options.max_steps, INT64_MAX) : INTERP_DEFAULT_MAX_STEPS;
    interp->device_layout = layout_with_attributes((Layout){.rules = LAYOUT_NATURAL}, module->attributes);
    interp->has_wave_ops = has_wave_ops(module);
    module_number(module);
    interp->routine_count = LEN(module->functions);
    interp->routines = NEW_SCRATCH(Routine, interp->routine_count + 1);
    arrput(interp->resources, (Resource){0});
    arrput(interp->code, (Code){0}); // so that no code has position 0, where a thread ends
    place_globals(interp);
    return interp;
}

// ---- Bindings ----

static void unbind(Interpreter *interp) {
    FOR_EACH (resource, interp->resources) {
        interp->slots_in_use -= resource.slot_count;
        scratch_free(resource.slots);
    }
    arrsetlen(interp->resources, 1);
    for (ptrdiff_t i = 0; i < hmlen(interp->bound_values); i++)
        scratch_free(interp->bound_values[i].value);
    hmfree(interp->bound_values);
}

static bool holds_bytes(const Binding *binding) {
    return binding->borrowed || binding->kind == BINDING_POINTER || binding->element->kind == TYPE_VOID;
}

static Slot bind_resource(Interpreter *interp, uint32_t *cursor);

// Reads the binding at `cursor` into slots, and moves past it and the resources in it.
static void read_binding(Interpreter *interp, uint32_t *cursor, Slot *slots) {
    Binding *binding = interp->bindings[(*cursor)++];
    Leaf *leaves = layout_leaves(binding->layout, binding->element);
    uint64_t stride = binding_stride(binding), count = binding_count(binding);
    for (uint64_t i = 0; i < count; i++) {
        FOR_EACH (leaf, leaves) {
            bool has_child = *cursor < LEN(interp->bindings) && interp->bindings[*cursor]->parent == binding &&
                             interp->bindings[*cursor]->type == leaf.type;
            if (has_child)
                *slots = bind_resource(interp, cursor);
            else if (!type_is_resource(leaf.type))
                *slots = read_slot(interp, binding, leaf.type, i * stride + leaf.offset);
            slots++;
        }
    }
    arrfree(leaves);
}

static Slot bind_resource(Interpreter *interp, uint32_t *cursor) {
    Binding *binding = interp->bindings[*cursor];
    uint32_t handle = LEN(interp->resources);
    if (handle == MAX_RESOURCES)
        fail(NO_LOC, "the interpreter takes at most %d resources", MAX_RESOURCES - 1);
    Resource resource = {.binding = binding, .count = binding_count(binding)};
    if (!holds_bytes(binding)) {
        resource.slot_count = resource.count * slot_count(interp, binding->element, NO_LOC);
        reserve_slots(interp, resource.slot_count, NO_LOC);
        resource.slots = NEW_SCRATCH(Slot, resource.slot_count + 1);
    }
    arrput(interp->resources, resource);
    if (resource.slots)
        read_binding(interp, cursor, resource.slots);
    else
        ++*cursor;
    return binding->kind == BINDING_POINTER ? pointer_to_bytes(handle, 0) : handle;
}

void interp_bind(Interpreter *interp, Binding **bindings) {
    unbind(interp);
    interp->bindings = bindings;
    for (uint32_t cursor = 0; cursor < LEN(bindings);) {
        Binding *binding = bindings[cursor];
        uint32_t size = slot_count(interp, binding->type, NO_LOC);
        Slot *value = NEW_SCRATCH(Slot, size + 1);
        hmput(interp->bound_values, binding, value);
        if (binding->kind == BINDING_VALUE)
            read_binding(interp, &cursor, value);
        else
            *value = bind_resource(interp, &cursor);
        if (binding->global && hmgeti(interp->globals, binding->global->name) >= 0)
            memcpy(interp->uniforms + hmget(interp->globals, binding->global->name), value, size * sizeof(Slot));
    }
}

Slot *interp_binding_value(Interpreter *interp, const Binding *binding) { return hmget(interp->bound_values, binding); }

static void write_binding(const Interpreter *interp, Binding *binding, const Slot *slots) {
    Leaf *leaves = layout_leaves(binding->layout, binding->element);
    uint64_t stride = binding_stride(binding), count = binding_count(binding);
    for (uint64_t i = 0; i < count; i++) {
        FOR_EACH (leaf, leaves) {
            if (!type_is_resource(leaf.type))
                write_slot(interp, binding, leaf.type, i * stride + leaf.offset, *slots);
            slots++;
        }
    }
    arrfree(leaves);
}

// ---- Running ----

static void start_group(Interpreter *interp) {
    memset(interp->shared, 0, interp->shared_count * sizeof(Slot));
    if (interp->options.poison)
        poison_globals(interp, SPACE_SHARED, interp->shared);
    interp->steps_left = (int64_t)interp->options.max_steps;
}

// A thread that never waits hands its registers on to the next.
static void run_group(Interpreter *interp, const Routine *routine, uint32_t thread_count) {
    Thread *waiting[INTERP_MAX_GROUP_THREADS];
    uint32_t waiting_count = 0;
    start_group(interp);
    for (uint32_t index = 0; index < thread_count; index++) {
        Thread *thread = thread_start(interp, routine, index);
        FOR_EACH (binding, interp->bindings)
            if (!binding->global && !binding->parent)
                memcpy(thread->registers + routine->params[binding->param], interp_binding_value(interp, binding),
                       slot_count(interp, binding->type, NO_LOC) * sizeof(Slot));
        execute(interp, thread);
        if (thread->state == THREAD_DONE)
            thread_release(interp, thread);
        else
            waiting[waiting_count++] = thread;
    }
    finish_threads(interp, waiting, waiting_count);
    for (uint32_t i = 0; i < waiting_count; i++)
        thread_release(interp, waiting[i]);
    interp->most_steps = MAX(interp->most_steps, interp->options.max_steps - (uint64_t)interp->steps_left);
}

void interp_dispatch(Interpreter *interp, Function *entry, const uint32_t groups[3]) {
    uint32_t *size = interp->group_size, *group = interp->group;
    entry_started_threads(entry, size);
    if ((double)size[0] * size[1] * size[2] > INTERP_MAX_GROUP_THREADS)
        fail(entry->loc, "a group of %u x %u x %u threads is too large: the limit is %d", size[0], size[1], size[2],
             INTERP_MAX_GROUP_THREADS);
    const Routine *routine = decode_routine(interp, entry);
    interp->decisions = 0;
    memcpy(interp->group_count, groups, sizeof interp->group_count);
    for (group[2] = 0; group[2] < groups[2]; group[2]++)
        for (group[1] = 0; group[1] < groups[1]; group[1]++)
            for (group[0] = 0; group[0] < groups[0]; group[0]++)
                run_group(interp, routine, size[0] * size[1] * size[2]);
    FOR_EACH (resource, interp->resources)
        if (resource.slots && binding_is_writable(resource.binding))
            write_binding(interp, resource.binding, resource.slots);
}

void interp_call(Interpreter *interp, Function *function, Slot *const *arguments, Slot *result) {
    const Routine *routine = decode_routine(interp, function);
    for (int axis = 0; axis < 3; axis++) {
        interp->group[axis] = 0;
        interp->group_size[axis] = interp->group_count[axis] = 1;
    }
    interp->decisions = 0;
    start_group(interp);
    Thread *thread = thread_start(interp, routine, 0);
    FOR_EACH (param, function_params(function)) {
        Slot *to = thread->registers + routine->params[param_index];
        if (param->type->kind == TYPE_POINTER && param->type->space == SPACE_LOCAL)
            *to = pointer_to(arguments[param_index]);
        else
            memcpy(to, arguments[param_index], slot_count(interp, param->type, param->loc) * sizeof(Slot));
    }
    finish_threads(interp, &thread, 1);
    if (result)
        memcpy(result, thread->registers + routine->result,
               slot_count(interp, function->result, function->loc) * sizeof(Slot));
    thread_release(interp, thread);
}

Text interp_take_output(Interpreter *interp) {
    Text output = interp->output;
    interp->output = NULL;
    return output;
}

uint64_t interp_decisions(const Interpreter *interp) { return interp->decisions; }

uint64_t interp_steps(const Interpreter *interp) { return interp->most_steps; }
const InstructionCount *interp_counts(const Interpreter *interp) { return interp->counts; }

void interp_destroy(Interpreter *interp) {
    unbind(interp);
    free_idle_threads(interp);
    for (uint32_t i = 0; i < interp->routine_count; i++)
        arrfree(interp->routines[i].params);
    scratch_free(interp->routines);
    scratch_free(interp->shared);
    scratch_free(interp->uniforms);
    for (ptrdiff_t i = 0; i < hmlen(interp->field_offsets); i++)
        arrfree(interp->field_offsets[i].value);
    hmfree(interp->field_offsets);
    arrfree(interp->sizes);
    arrfree(interp->code);
    arrfree(interp->counts);
    arrfree(interp->lists);
    arrfree(interp->sites);
    arrfree(interp->presets);
    arrfree(interp->private_addresses);
    arrfree(interp->resources);
    arrfree(interp->output);
    hmfree(interp->constants);
    hmfree(interp->globals);
    hmfree(interp->warned);
    scratch_free(interp);
}
