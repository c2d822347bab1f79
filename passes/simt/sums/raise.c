// Turns atomic float sums into `accumulate` where nothing can tell: the old value is unused, and no fence or other
// atomic comes between the sum and the next barrier. Any two buffers are taken to overlap. A sum that the thread may
// read back is marked `ordered`, and any other loses that mark.
#include "ir/analysis/origins.h"
#include "passes/simt/sums/sums.h"

enum { MAX_INLINED_SIZE = 1 << 16 }; // instructions that one function may grow by

// What may run later, for shared memory and for all other memory.
typedef enum {
    ACCESSES_SHARED = 1 << 0,
    ACCESSES_GLOBAL = 1 << 1,
    WATCHES_SHARED = 1 << 2, // a fence, or an atomic that does not commute with a sum
    WATCHES_GLOBAL = 1 << 3,
    ACCESSES_SHADOW = 1 << 4, // the derivatives of sd-grad's kernels, which overlap only one another
    ACCESSES_ANY = ACCESSES_SHARED | ACCESSES_GLOBAL | ACCESSES_SHADOW,
    WATCHES_ANY = WATCHES_SHARED | WATCHES_GLOBAL,
} Observer;
typedef uint32_t Observers;

typedef struct {
    Function *function;
    Observers *of_function; // by id
    bool *has_sums;         // likewise, with its callees
    bool *is_used;          // by the id of a value
    uint32_t growth;
} Raiser;

static bool is_outside_access(const Value *inst) {
    if (!op_has(inst->op, TRAIT_ACCESSES) || inst->operands[0]->type->kind != TYPE_POINTER)
        return false;
    Space space = inst->operands[0]->type->space;
    return space == SPACE_SHARED || space == SPACE_STORAGE || space == SPACE_DEVICE;
}

static bool is_shared(const Value *access) { return access->operands[0]->type->space == SPACE_SHARED; }
static Observer watch_like(const Value *access) { return is_shared(access) ? WATCHES_SHARED : WATCHES_GLOBAL; }

static Observers access_like(const Raiser *r, const Value *access) {
    if (is_shared(access))
        return ACCESSES_SHARED;
    Origin origin = origin_of(r->function, access->operands[0]);
    if (!origin.parameter)
        return ACCESSES_GLOBAL | ACCESSES_SHADOW;
    return has_attribute(origin.attributes, ATTR_SHADOW_OF) ? ACCESSES_SHADOW : ACCESSES_GLOBAL;
}

static bool is_candidate(const Raiser *r, const Value *inst) {
    return inst->op == OP_ATOMIC_ADD && !r->is_used[inst->id] && is_real(inst->type) && is_outside_access(inst);
}

static Observers own_observers(const Raiser *r, const Value *inst) {
    if (inst->op == OP_CALL)
        return r->of_function[inst->callee->id];
    if (inst->op == OP_FENCE || may_do_anything(inst))
        return ACCESSES_ANY | WATCHES_ANY;
    if (inst->op == OP_TARGET_CODE)
        return ACCESSES_ANY;
    bool only_adds = inst->op == OP_ACCUMULATE || (inst->op == OP_ATOMIC_ADD && !r->is_used[inst->id]);
    if (only_adds || !is_outside_access(inst))
        return 0;
    return op_info[inst->op].shape == SHAPE_ATOMIC ? watch_like(inst) : access_like(r, inst);
}

static Observers observers_in(const Raiser *r, Block *region) {
    Observers observers = 0;
    FOR_INSTS_DEEP (inst, region)
        observers |= own_observers(r, inst);
    return observers;
}

static void raise_sum(const Raiser *r, Value *atomic, Observers later) {
    if (later & watch_like(atomic))
        return;
    Builder b = builder_before(atomic);
    b.flags = atomic->flags | (later & access_like(r, atomic) ? VALUE_ORDERED : 0);
    build_exact(&b, OP_ACCUMULATE, T_VOID, 2, atomic->operands);
    inst_remove(atomic);
}

// Takes what may follow the region, and returns what may follow its start.
static Observers raise_in_region(const Raiser *r, Block *region, Observers later) {
    FOR_INSTS_REVERSED (inst, region) {
        Observers after = later;
        if (inst->op == OP_LOOP)
            after |= observers_in(r, loop_body(inst));
        FOR_REGIONS (inner, inst)
            later |= raise_in_region(r, inner, after);
        // A barrier orders the group's memory. A fence after it may still publish the sum to other groups.
        if (inst->op == OP_BARRIER)
            later &= WATCHES_GLOBAL;
        if (is_open_sum(inst) && is_outside_access(inst) && !(later & (access_like(r, inst) | watch_like(inst))))
            inst->flags &= ~(uint32_t)VALUE_ORDERED;
        if (is_candidate(r, inst))
            raise_sum(r, inst, later);
        else
            later |= own_observers(r, inst);
    }
    return later;
}

static void find_uses(Raiser *r, Function *function) {
    r->function = function;
    scratch_free(r->is_used);
    r->is_used = NEW_SCRATCH(bool, function_number(function));
    FOR_INSTS_DEEP (inst, function->body)
        for (uint32_t i = 0; i < inst->operand_count; i++)
            r->is_used[inst->operands[i]->id] = true;
}

// Sums are combined within one function, and only a kernel says how its values vary.
static bool brings_sums(Value *call, void *data) {
    Raiser *r = data;
    if (!r->has_sums[call->callee->id] || call->callee->flags & FUNCTION_NO_INLINE || r->growth > MAX_INLINED_SIZE)
        return false;
    r->growth += block_size(call->callee->body);
    return true;
}

static void gather_sums(Raiser *r, Function *function) {
    r->growth = 0;
    if (function->flags & FUNCTION_ENTRY && r->has_sums[function->id])
        inline_calls(function, brings_sums, r);
    if (r->growth)
        tidy_function(function);
}

bool may_have_sums(Module *module) {
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            if (inst->op == OP_ACCUMULATE || (inst->op == OP_ATOMIC_ADD && is_real(inst->type)))
                return true;
    return false;
}

void pass_raise_sums(Module *module) {
    if (!may_have_sums(module))
        return;
    strip_derivatives(module);
    module_number(module);
    Raiser r = {.of_function = NEW_SCRATCH(Observers, LEN(module->functions)),
                .has_sums = NEW_SCRATCH(bool, LEN(module->functions))};
    Observers anywhere = 0;
    bool *is_called = NEW_SCRATCH(bool, LEN(module->functions));
    FOR_EACH_OF (function, module_call_order(module)) {
        find_uses(&r, function);
        anywhere |= r.of_function[function->id] = observers_in(&r, function->body);
        FOR_INSTS_DEEP (inst, function->body) {
            bool calls_sums = inst->op == OP_CALL && r.has_sums[inst->callee->id];
            r.has_sums[function->id] |= calls_sums || is_open_sum(inst) || is_candidate(&r, inst);
            if (inst->op == OP_CALL)
                is_called[inst->callee->id] = true;
        }
    }
    FOR_EACH (function, module->functions)
        gather_sums(&r, function);
    FOR_EACH (function, module->functions) {
        if (!r.has_sums[function->id])
            continue;
        bool ends_thread = function->flags & FUNCTION_ENTRY && !is_called[function->id];
        find_uses(&r, function);
        raise_in_region(&r, function->body, ends_thread ? 0 : anywhere | ACCESSES_ANY);
    }
    scratch_free(is_called);
    scratch_free(r.is_used);
    scratch_free(r.has_sums);
    scratch_free(r.of_function);
    module_remove_unused(module);
}
