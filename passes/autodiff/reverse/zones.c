// Where each adjoint is worked out, so that a path not taken contributes nothing, even if its values are not finite.
//
// An adjoint is a plain number only if its value is sure to reach an output. Otherwise it may be a zero that stands
// for "not taken", and zero times infinity is NaN. So an instruction's rule moves into the branch that all its uses
// are in, and where that does not make it sure, it and all that only it uses run under `if (adjoint != 0)`.
#include "ir/analysis/accesses.h"
#include "passes/autodiff/plan/retrace.h"
#include "passes/rewrite.h"

typedef struct {
    Value *value;
    Zone *arm;
    uint64_t counts_arms; // the entry is for the whole branch, whose first arm that is
} ArmUse;

typedef struct {
    struct {
        ArmUse key;
        uint32_t value;
    } * sure_in_arms;
    const bool *active;
    Placement *placements;
    bool *is_doubted; // by the id of a loop's parameter: it does not always matter to the next iteration
    bool has_new_doubt;
    bool seeds_are_sure;
    Memory memory;
} Zoning;

static Zone *new_zone(Zone *parent, Value *root, bool is_loop) {
    Zone *zone = NEW(Zone);
    *zone = (Zone){parent, .root = root, .depth = parent ? parent->depth + 1 : 0, .is_loop = is_loop};
    return zone;
}

static Zone *home_zone(const Zoning *z, Value *value) { return z->placements[value_block(value)->last->id].region; }

// A load's adjoint must not be added across the adjoint of a store.
static bool is_movable(const Zoning *z, Value *value) {
    if (value->op != OP_LOAD || !type_is_scalar(value->type))
        return has_scalar_rule(value);
    if (!is_local_pointer(value->operands[0]))
        return !(effects_of(value) & EFFECT_READS_OUTSIDE);
    Value *write = first_after(z->memory.writes[pointer_root(value->operands[0])->id], value->id);
    return !write || write->id > value->block->last->id;
}

// Notes that a value is sure to be used in an arm. Returns whether that is now so of all the arms of its branch.
static bool completes_branch(Zoning *z, Value *value, Zone *arm) {
    ArmUse in_branch = {value, arm->first_arm, true}, in_arm = {value, arm, false};
    uint32_t count = hmget(z->sure_in_arms, in_branch);
    if (hmgeti(z->sure_in_arms, in_arm) < 0)
        count++;
    hmput(z->sure_in_arms, in_arm, 1);
    hmput(z->sure_in_arms, in_branch, count);
    return count == arm->arm_count;
}

// A value that is sure to be used in every arm of a branch is sure to be used around it.
static Zone *widest_sure_zone(Zoning *z, Value *value, Zone *zone, const Zone *home) {
    while (zone->depth > home->depth && (zone->is_loop || (zone->arm_count && completes_branch(z, value, zone))))
        zone = zone->parent;
    return zone;
}

// Notes that a rule in `zone` adds to the adjoint of `value`; `is_sure` if it always does when that zone runs.
static void note_use(Zoning *z, Value *value, Zone *zone, bool is_sure) {
    if (!is_local_value(value) || !z->active[value->id] || is_local_pointer(value))
        return;
    Placement *placement = &z->placements[value->id];
    Zone *home = home_zone(z, value);
    if (is_sure)
        zone = widest_sure_zone(z, value, zone, home);
    Zone *allowed = zone;
    bool is_sure_there = is_sure;
    // A rule stays out of loops, and some cannot move at all. A loop runs at least once.
    for (; zone->depth > home->depth; zone = zone->parent) {
        is_sure &= zone->is_loop;
        if (zone->is_loop || !is_movable(z, value)) {
            allowed = zone->parent;
            is_sure_there = is_sure;
        }
    }
    if (!placement->zone)
        placement->zone = allowed;
    while (placement->zone != allowed) {
        if (placement->zone->depth > allowed->depth) {
            placement->zone = placement->zone->parent;
            placement->is_sure = false;
        } else {
            allowed = allowed->parent;
            is_sure_there = false;
        }
    }
    placement->is_sure |= is_sure_there;
}

static void place_rule(Zoning *z, Value *inst, Zone *home) {
    enum { MAX_ZONE_DEPTH = 2 * COMFORTABLE_DEPTH };
    Placement *placement = &z->placements[inst->id];
    Zone *zone = placement->zone;
    if (!zone)
        return;
    if (zone->depth >= MAX_ZONE_DEPTH && zone != home) {
        zone = placement->zone = home;
        placement->is_sure = false;
    }
    placement->is_adopted = zone != home;
    if (placement->is_adopted)
        arrput(zone->adopted, inst);
    if (!placement->is_sure)
        zone = placement->guard = new_zone(zone, inst, false);
    bool chooses = inst->op == OP_EXTRACT || inst->op == OP_SELECT || inst->op == OP_MIN || inst->op == OP_MAX ||
                   inst->op == OP_CLAMP;
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *operand = inst->operands[i];
        zone->is_risky |= is_local_value(operand) && z->active[operand->id] && has_unbounded_partial(inst, i);
        note_use(z, operand, zone, !chooses && !(inst->op == OP_MULZ && i == 1));
    }
}

static void place_block(Zoning *z, Block *block, Zone *zone);

static void place_control(Zoning *z, Value *inst, Zone *outer) {
    bool is_loop = inst->op == OP_LOOP;
    Zone *first = NULL;
    FOR_REGIONS (region, inst) {
        Zone *zone = z->placements[region->last->id].region = new_zone(outer, NULL, is_loop);
        zone->first_arm = first = first ? first : zone;
        zone->arm_count = is_loop ? 0 : inst->control->region_count;
        FOR_EACH (result, inst->control->results) {
            Value *param = is_loop ? region->params[result_index] : NULL;
            if (z->active[result->id] || (param && z->active[param->id]))
                note_use(z, *region_yield(region, result_index), zone,
                         z->placements[result->id].is_sure && !(param && z->is_doubted[param->id]));
        }
        place_block(z, region, zone);
        FOR_EACH (param, region->params) {
            bool is_sure = z->placements[param->id].is_sure;
            if (!z->active[param->id] && !z->active[inst->control->results[param_index]->id])
                continue;
            z->has_new_doubt |=
                !is_sure && !z->is_doubted[param->id] && z->placements[inst->control->results[param_index]->id].is_sure;
            z->is_doubted[param->id] |= !is_sure;
            note_use(z, inst->operands[param_index], outer, is_sure);
        }
    }
}

// What goes into memory, a member or a call may be overwritten or ignored, unless all of it is an output.
static void place_structural(Zoning *z, Value *inst, Zone *zone) {
    bool is_output = inst->op == OP_RETURN || (inst->op == OP_STORE && is_local_pointer(inst->operands[0]) &&
                                               inst->operands[0]->op == OP_PARAM && !inst->block->owner);
    bool is_sure = is_output ? z->seeds_are_sure : inst->op == OP_CONSTRUCT && z->placements[inst->id].is_sure;
    if (inst->op == OP_RETURN || z->active[inst->id])
        for (uint32_t i = 0; i < inst->operand_count; i++)
            note_use(z, inst->operands[i], zone, is_sure);
}

static void place_block(Zoning *z, Block *block, Zone *zone) {
    FOR_INSTS_REVERSED (inst, block) {
        if (is_control(inst))
            place_control(z, inst, zone);
        else if (z->active[inst->id] && is_movable(z, inst))
            place_rule(z, inst, zone);
        else
            place_structural(z, inst, zone);
    }
}

Placement *find_zones(Derivation *d, const bool *active, uint32_t size) {
    Zoning z = {NULL,
                active,
                NEW_SCRATCH(Placement, size),
                NEW_SCRATCH(bool, size),
                true,
                !function_facts(d->autodiff, d->function)->has_doubtful_seeds,
                find_memory(d->function)};
    while (z.has_new_doubt) {
        z.has_new_doubt = false;
        memset(z.placements, 0, size * sizeof(Placement));
        Block *body = d->function->body;
        place_block(&z, body, z.placements[body->last->id].region = new_zone(NULL, NULL, false));
        hmfree(z.sure_in_arms);
    }
    scratch_free(z.is_doubted);
    free_memory(&z.memory);
    return z.placements;
}
