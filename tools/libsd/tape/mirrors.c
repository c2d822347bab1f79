// A sweep's own versions of the caller's memory, which it only reads: a working copy of each region that must differ
// from it, and a shadow of each that has derivatives.
#include "tools/libsd/tape/sweep.h"

enum { COPY_ALIGNMENT = 64, WIDEST_LOAD = 16 };
// A GPU clears megabytes in the time that it takes to ask it, so small shadows are cleared together.
enum { LARGEST_SMALL_SHADOW = 2 << 20, MOST_CLEARED_AHEAD = 16 << 20 };

struct Mirror {
    const Region *region;
    SdView work;
    // Contents that belong in the working copy. A kernel can often read them where they are, and the next saved value
    // then takes their place. At first they are the caller's memory.
    Saved pending;
    SdView shadow; // from when it first gets a derivative
    SdView offer;  // the caller's memory for the result, if that can be the shadow
};

static Mirror *mirror_of(Sweep *sweep, SdView view) { return find_region(&sweep->regions, view)->mirror; }
static SdView home_of(const Mirror *mirror) { return mirror->region->piece.view; }
static bool is_callers(Saved saved) { return view_contains(saved.copy, saved.home); }

// The bytes before a copy of the region that keep its alignment.
static uint64_t lead_of(const Region *region) { return (region->piece.view.start - region->aligned) % COPY_ALIGNMENT; }

static SdView room_for_sweep(Sweep *sweep, uint64_t size) {
    SdView room = take_room(sweep->tape, size);
    arrput(sweep->rooms, room);
    return room;
}

static SdView room_for_region(Sweep *sweep, const Region *region) {
    uint64_t lead = lead_of(region), size = region->piece.view.size;
    return sd_subview(room_for_sweep(sweep, lead + size), lead, size);
}

static void settle(Sweep *sweep, Mirror *mirror) {
    if (!mirror->work.size)
        mirror->work = room_for_region(sweep, mirror->region);
    Saved pending = mirror->pending;
    if (pending.home.size)
        copy_bytes(sweep->tape, view_in_copy(pending.home, home_of(mirror), mirror->work), pending.copy);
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
    if (!views_overlap(view, pending.home))
        return;
    bool can_stay = false;
    if (is_callers(pending))
        can_stay = treatment == ONLY_READS && (view.place == SD_ON_DEVICE || uses_host_memory(sweep->tape->device));
    else
        can_stay = treatment != WRITES && view.start == pending.home.start && view.size == pending.home.size;
    if (!can_stay)
        settle(sweep, mirror);
}

SdView locate_view(Sweep *sweep, SdView view) {
    if (!view.size)
        return view;
    const Mirror *mirror = mirror_of(sweep, view);
    if (views_overlap(view, mirror->pending.home))
        return view_in_copy(view, mirror->pending.home, mirror->pending.copy);
    return view_in_copy(view, home_of(mirror), mirror->work);
}

bool has_shadow(Sweep *sweep, SdView view) { return view.size && mirror_of(sweep, view)->shadow.size; }

// What its shadow takes of the memory that is cleared ahead; 0 if it is cleared alone.
static uint64_t size_among_small(const SdTape *tape, const Region *region) {
    uint64_t size = region->piece.view.size;
    return size > LARGEST_SMALL_SHADOW || uses_host_memory(tape->device) ? 0 : room_size(tape, lead_of(region) + size);
}

static SdView take_cleared(Sweep *sweep, const Region *region, uint64_t size) {
    if (sweep->cleared.size < size) {
        sweep->cleared = room_for_sweep(sweep, MIN(sweep->small_bytes, MOST_CLEARED_AHEAD));
        clear_bytes(sweep->tape, sweep->cleared);
    }
    SdView shadow = sd_subview(sweep->cleared, lead_of(region), region->piece.view.size);
    sweep->cleared = sd_subview(sweep->cleared, size, sweep->cleared.size - size);
    return shadow;
}

static void begin_shadow(Sweep *sweep, Mirror *mirror, bool clears) {
    uint64_t small_size = size_among_small(sweep->tape, mirror->region);
    if (clears && small_size && !mirror->offer.size) {
        mirror->shadow = take_cleared(sweep, mirror->region, small_size);
    } else {
        mirror->shadow = mirror->offer.size ? mirror->offer : room_for_region(sweep, mirror->region);
        if (clears)
            clear_bytes(sweep->tape, mirror->shadow);
    }
    sweep->small_bytes -= small_size;
}

bool begin_shadow_unset(Sweep *sweep, SdView view) {
    Mirror *mirror = view.size ? mirror_of(sweep, view) : NULL;
    if (!mirror || mirror->shadow.size || view.size != home_of(mirror).size)
        return false;
    begin_shadow(sweep, mirror, false);
    return true;
}

SdView shadow_view(Sweep *sweep, SdView view) {
    if (!view.size)
        return view;
    Mirror *mirror = mirror_of(sweep, view);
    if (!mirror->shadow.size)
        begin_shadow(sweep, mirror, true);
    return view_in_copy(view, home_of(mirror), mirror->shadow);
}

// ---- Shadows as arguments ----

// If not, the derivative of a value goes through a buffer of its own.
static bool can_share_shadow(Sweep *sweep, const Step *step, const Derivative *derivative, uint32_t index) {
    SdView home = step->uses[index].footprint.reads;
    if (!home.size || home.size != derivative->kernel->parameters[derivative->roles[index].shadow].size ||
        home.start != find_region(&sweep->regions, home)->aligned)
        return false;
    for (uint32_t i = 0; i < step->use_count; i++) {
        const Use *other = &step->uses[i];
        if (i != index && views_overlap(home, is_value(step, i) ? other->footprint.reads : other->argument.view))
            return false;
    }
    return true;
}

// Where a value's derivative lies in its own buffer; nowhere if it needs none.
static SdView place_apart(Sweep *sweep, const Step *step, const Derivative *derivative, uint32_t index) {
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
    const char *missing = missing_argument(step, derivative);
    if (missing)
        fail(NO_LOC, "the derivative of %s() uses '%s', which its launch was not given", step->kernel->name, missing);
    pad_arguments(tape, derivative->kernel);
    for (uint32_t i = 0; i < step->use_count; i++)
        if (derivative->roles[i].shadow >= 0)
            bind_shadow(sweep, step, derivative, i, &rooms);
    for (uint32_t i = 0; rooms && derivative->kind == FORWARD && i < step->use_count; i++) {
        SdView apart = place_apart(sweep, step, derivative, i);
        if (apart.size)
            copy_bytes(tape, apart, shadow_view(sweep, step->uses[i].footprint.reads));
    }
    require(launch_groups(derivative->kernel, step->groups, tape->arguments));
    for (uint32_t i = 0; rooms && derivative->kind == BACKWARD && i < step->use_count; i++) {
        SdView apart = place_apart(sweep, step, derivative, i);
        if (apart.size)
            move_floats(tape, shadow_view(sweep, step->uses[i].footprint.reads), apart, step->kernel->study->floats[i]);
    }
    FOR_EACH (room, rooms)
        give_room_back(tape, room);
    arrfree(rooms);
}

// ---- Beginning and ending ----

void plant(Sweep *sweep, SdView memory, SdView derivative, SdScalar scalar) {
    SdTape *tape = sweep->tape;
    if (!has_shadow(sweep, memory)) {
        begin_shadow_unset(sweep, memory);
        copy_bytes(tape, shadow_view(sweep, memory), derivative);
        return;
    }
    SdView on_device = take_room(tape, derivative.size);
    copy_bytes(tape, on_device, derivative);
    move_floats(tape, shadow_view(sweep, memory), on_device, scalar);
    give_room_back(tape, on_device);
}

void offer_as_shadow(Sweep *sweep, SdView memory, SdView result) {
    const SdDevice *device = sweep->tape->device;
    if (!memory.size || (result.place == SD_ON_HOST) != uses_host_memory(device) ||
        find_region(&sweep->regions, result))
        return;
    for (uint32_t i = 0; i < sweep->ends.output_count; i++)
        if (views_overlap(result, sweep->ends.of_outputs[i].seed))
            return;
    const Region *region = find_region(&sweep->regions, memory);
    uint64_t alignment =
        backend_of(device)->memory == MEMORY_IN_BUFFERS ? device->processor->binding_alignment : WIDEST_LOAD;
    if (memory.size == region->piece.view.size && region->aligned == memory.start && result.start % alignment == 0)
        region->mirror->offer = result;
}

void harvest(Sweep *sweep, SdView memory, SdView derivative) {
    if (!has_shadow(sweep, memory))
        clear_bytes(sweep->tape, derivative);
    else if (!view_contains(derivative, shadow_view(sweep, memory)))
        copy_bytes(sweep->tape, derivative, shadow_view(sweep, memory));
}

void run_sweep(SdTape *tape, void (*body)(void *sweep), Derivatives ends) {
    Sweep sweep = {tape, .ends = ends};
    size_t count = ends.output_count; // or fewer, where they join
    FOR_PIECES (Region, region, all_pieces(&tape->regions)) {
        add_region(&sweep.regions, region->piece.view, region->alignment, region->aligned);
        count++;
    }
    for (uint32_t i = 0; i < ends.output_count; i++)
        add_region(&sweep.regions, ends.of_outputs[i].output, 1, ends.of_outputs[i].output.start);
    Mirror *mirror = sweep.mirrors = NEW_SCRATCH(Mirror, count);
    FOR_PIECES (Region, region, all_pieces(&sweep.regions)) {
        *mirror = (Mirror){region, .pending = {region->piece.view, region->piece.view}};
        region->mirror = mirror++;
        sweep.small_bytes += size_among_small(tape, region);
    }
    context_run(tape->context, body, &sweep);
    FOR_EACH (history, sweep.replays) {
        forget_history(tape, history);
        scratch_free(history);
    }
    FOR_EACH (room, sweep.rooms)
        give_room_back(tape, room);
    arrfree(sweep.replays);
    arrfree(sweep.rooms);
    scratch_free(sweep.mirrors);
    delete_pieces(&sweep.regions);
}
