// A sweep's own versions of the caller's memory, which it only reads: a working copy of each region that must differ
// from it, and a shadow of each that has derivatives.
#include "tools/libsd/tape/sweep.h"

enum { COPY_ALIGNMENT = 64, WIDEST_LOAD = 16 };

struct Mirror {
    SdView work;
    // Contents that belong in the working copy. A kernel can often read them where they are, and the next saved value
    // then takes their place. At first they are the caller's memory.
    Saved pending;
    SdView shadow; // from when it first gets a derivative
    SdView offer;  // the caller's memory for the result, if that can be the shadow
};

static Mirror *mirror_of(const Sweep *sweep, SdView view) { return &sweep->mirrors[find_region(sweep->regions, view)]; }
static SdView home_of(const Sweep *sweep, const Mirror *mirror) { return sweep->regions[mirror - sweep->mirrors].view; }
static bool is_callers(Saved saved) { return view_contains(saved.copy, saved.home); }

static SdView room_for_region(Sweep *sweep, const Mirror *mirror) {
    const Region *region = &sweep->regions[mirror - sweep->mirrors];
    uint64_t lead = (region->view.start - region->aligned) % COPY_ALIGNMENT;
    SdView room = take_room(sweep->tape, lead + region->view.size);
    arrput(sweep->rooms, room);
    return sd_subview(room, lead, region->view.size);
}

static void settle(Sweep *sweep, Mirror *mirror) {
    if (!mirror->work.size)
        mirror->work = room_for_region(sweep, mirror);
    Saved pending = mirror->pending;
    if (pending.home.size)
        copy_bytes(sweep->tape, view_in_copy(pending.home, home_of(sweep, mirror), mirror->work), pending.copy);
    mirror->pending = (Saved){0};
}

static void restore(Sweep *sweep, Saved saved) {
    Mirror *mirror = mirror_of(sweep, saved.home);
    if (mirror->pending.home.size && !view_contains(saved.home, mirror->pending.home))
        settle(sweep, mirror);
    mirror->pending = saved;
}

void undo_epoch(Sweep *sweep, const History *history, uint32_t index) {
    for (uint32_t i = end_of_saved(history, index); i > history->epochs[index].first_saved;)
        restore(sweep, history->saved[--i]);
}

void release_saved(Sweep *sweep, History *history, uint32_t first) {
    for (uint32_t i = first; i < LEN(history->saved); i++) {
        Mirror *mirror = mirror_of(sweep, history->saved[i].home);
        if (view_contains(mirror->pending.copy, history->saved[i].copy))
            settle(sweep, mirror);
    }
    forget_saved(sweep->tape, history, first);
}

void prepare_view(Sweep *sweep, SdView view, Treatment treatment) {
    if (!view.size)
        return;
    Mirror *mirror = mirror_of(sweep, view);
    Saved pending = mirror->pending;
    if (!sd_views_overlap(view, pending.home))
        return;
    bool can_stay = false;
    if (is_callers(pending))
        can_stay = treatment == ONLY_READS && (view.place == SD_ON_DEVICE || uses_host_memory(sweep->tape->device));
    else
        can_stay = treatment != WRITES && view.start == pending.home.start && view.size == pending.home.size;
    if (!can_stay)
        settle(sweep, mirror);
}

SdView locate_view(const Sweep *sweep, SdView view) {
    if (!view.size)
        return view;
    const Mirror *mirror = mirror_of(sweep, view);
    if (sd_views_overlap(view, mirror->pending.home))
        return view_in_copy(view, mirror->pending.home, mirror->pending.copy);
    return view_in_copy(view, home_of(sweep, mirror), mirror->work);
}

bool has_shadow(const Sweep *sweep, SdView view) { return view.size && mirror_of(sweep, view)->shadow.size; }

SdView shadow_view(Sweep *sweep, SdView view) {
    if (!view.size)
        return view;
    Mirror *mirror = mirror_of(sweep, view);
    if (!mirror->shadow.size) {
        mirror->shadow = mirror->offer.size ? mirror->offer : room_for_region(sweep, mirror);
        clear_bytes(sweep->tape, mirror->shadow);
    }
    return view_in_copy(view, home_of(sweep, mirror), mirror->shadow);
}

// ---- Shadows as arguments ----

// If not, the derivative of a value goes through a buffer of its own.
static bool can_share_shadow(const Sweep *sweep, const Step *step, const Derivative *derivative, uint32_t index) {
    SdView home = step->uses[index].footprint.reads;
    if (!home.size || home.size != derivative->kernel->parameters[derivative->roles[index].shadow].size ||
        home.start != sweep->regions[find_region(sweep->regions, home)].aligned)
        return false;
    for (uint32_t i = 0; i < step->use_count; i++) {
        const Use *other = &step->uses[i];
        if (i != index && sd_views_overlap(home, is_value(step, i) ? other->footprint.reads : other->argument.view))
            return false;
    }
    return true;
}

// Where a value's derivative lies in its own buffer; nowhere if it needs none.
static SdView place_apart(const Sweep *sweep, const Step *step, const Derivative *derivative, uint32_t index) {
    Role role = derivative->roles[index];
    SdView home = step->uses[index].footprint.reads;
    if (role.shadow < 0 || !is_value(step, index) || can_share_shadow(sweep, step, derivative, index))
        return (SdView){0};
    return sd_subview(sweep->tape->arguments[role.shadow].view, role.shadow_offset, home.size);
}

static void bind_shadow(Sweep *sweep, const Step *step, const Derivative *derivative, uint32_t index, SdView **rooms) {
    const Use *use = &step->uses[index];
    uint32_t place = (uint32_t)derivative->roles[index].shadow;
    SdArgument *shadow = &sweep->tape->arguments[place];
    if (!is_value(step, index)) {
        *shadow = use->argument;
        shadow->view = shadow_view(sweep, use->argument.view);
    } else if (can_share_shadow(sweep, step, derivative, index)) {
        shadow->view = shadow_view(sweep, use->footprint.reads);
    } else if (!shadow->view.size) { // the members of a struct share one
        shadow->view = take_room(sweep->tape, derivative->kernel->parameters[place].size);
        arrput(*rooms, shadow->view);
        clear_bytes(sweep->tape, shadow->view);
    }
}

void launch_derivative(Sweep *sweep, const Step *step, const Derivative *derivative) {
    SdTape *tape = sweep->tape;
    SdView *rooms = NULL;
    while (LEN(tape->arguments) < derivative->kernel->parameter_count)
        arrput(tape->arguments, (SdArgument){0});
    for (uint32_t i = 0; i < step->use_count; i++) {
        // Otherwise it is left over from code that no result depends on.
        bool is_for_rule = step->kernel->study->has_rules && derivative->kernel->parameters[i].required;
        if (is_for_rule && tape->arguments[i].view.place == SD_NOWHERE)
            fail(NO_LOC, "the derivative of %s() uses '%s', which its launch was not given", step->kernel->name,
                 step->kernel->parameters[i].name);
        if (derivative->roles[i].shadow >= 0)
            bind_shadow(sweep, step, derivative, i, &rooms);
    }
    for (uint32_t i = 0; rooms && derivative->kind == FORWARD && i < step->use_count; i++) {
        SdView apart = place_apart(sweep, step, derivative, i);
        if (apart.size)
            copy_bytes(tape, apart, shadow_view(sweep, step->uses[i].footprint.reads));
    }
    require(launch_groups(derivative->kernel, step->groups, tape->arguments));
    for (uint32_t i = 0; rooms && derivative->kind == BACKWARD && i < step->use_count; i++) {
        SdView apart = place_apart(sweep, step, derivative, i);
        if (apart.size)
            add_floats(tape, shadow_view(sweep, step->uses[i].footprint.reads), apart, step->kernel->study->floats[i]);
    }
    FOR_EACH (room, rooms)
        give_room_back(tape, room);
    arrfree(rooms);
}

// ---- Beginning and ending ----

void plant(Sweep *sweep, SdView memory, SdView derivative, SdScalar scalar) {
    SdTape *tape = sweep->tape;
    if (!has_shadow(sweep, memory)) {
        copy_bytes(tape, shadow_view(sweep, memory), derivative);
        return;
    }
    SdView on_device = take_room(tape, derivative.size);
    copy_bytes(tape, on_device, derivative);
    add_floats(tape, shadow_view(sweep, memory), on_device, scalar);
    give_room_back(tape, on_device);
}

void offer_as_shadow(Sweep *sweep, SdView memory, SdView result) {
    const SdDevice *device = sweep->tape->device;
    if (!memory.size || (result.place == SD_ON_HOST) != uses_host_memory(device) ||
        find_region(sweep->regions, result) >= 0)
        return;
    for (uint32_t i = 0; i < sweep->ends.output_count; i++)
        if (sd_views_overlap(result, sweep->ends.of_outputs[i].seed))
            return;
    const Region *region = &sweep->regions[find_region(sweep->regions, memory)];
    uint64_t alignment =
        backend_of(device)->memory == MEMORY_IN_BUFFERS ? device->processor->binding_alignment : WIDEST_LOAD;
    if (memory.size == region->view.size && region->aligned == memory.start && result.start % alignment == 0)
        mirror_of(sweep, memory)->offer = result;
}

void harvest(Sweep *sweep, SdView memory, SdView derivative) {
    if (!has_shadow(sweep, memory))
        clear_bytes(sweep->tape, derivative);
    else if (!view_contains(derivative, shadow_view(sweep, memory)))
        copy_bytes(sweep->tape, derivative, shadow_view(sweep, memory));
}

void run_sweep(SdTape *tape, void (*body)(void *sweep), Derivatives ends) {
    Sweep sweep = {tape, .ends = ends};
    FOR_EACH (region, tape->regions)
        arrput(sweep.regions, region);
    for (uint32_t i = 0; i < ends.output_count; i++)
        add_region(&sweep.regions, ends.of_outputs[i].output, 1);
    FOR_EACH (region, sweep.regions)
        arrput(sweep.mirrors, ((Mirror){.pending = {region.view, region.view}}));
    context_run(tape->context, body, &sweep);
    FOR_EACH (history, sweep.replays) {
        forget_history(tape, history);
        scratch_free(history);
    }
    FOR_EACH (room, sweep.rooms)
        give_room_back(tape, room);
    arrfree(sweep.replays);
    arrfree(sweep.rooms);
    arrfree(sweep.mirrors);
    arrfree(sweep.regions);
}
