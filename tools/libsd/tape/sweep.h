// One walk along a tape, for a gradient or for tangents.
#ifndef SD_TOOLS_LIBSD_TAPE_SWEEP_H
#define SD_TOOLS_LIBSD_TAPE_SWEEP_H

#include "tools/libsd/tape/tape.h"

// A sweep is given one kind, and works out the other.
typedef struct {
    const SdView *of_inputs;
    const SdSeed *of_outputs;
    uint32_t output_count;
} Derivatives;

typedef struct Mirror Mirror;

struct Sweep {
    SdTape *tape;
    Derivatives ends;
    Pieces regions;
    Mirror *mirrors;      // for each region
    SdView cleared;       // for the next small shadows
    uint64_t small_bytes; // that the small regions with no shadow yet would take of that
    // To give back at the end:
    SdView *rooms;
    History **replays;
    bool may_overflow;
};

// ---- mirrors.c ----

// Runs `body` on a new sweep. It returns even if that fails, with the errors reported.
void run_sweep(SdTape *tape, void (*body)(void *sweep), Derivatives ends);
// Puts memory back as it was at the start of the epoch, from how it was at the end.
void undo_epoch(Sweep *sweep, const History *history, uint32_t index);
// Forgets what the history has saved from this one on.
void release_saved(Sweep *sweep, History *history, uint32_t first);

typedef enum { ONLY_READS, PUTS_BACK, WRITES } Treatment;
// Call this for all of a launch's arguments before locating any, so that those that overlap end up together.
void prepare_view(Sweep *sweep, SdView view, Treatment treatment);

bool has_shadow(Sweep *sweep, SdView view);
SdView shadow_view(Sweep *sweep, SdView view);
// Spares a shadow its clearing, if there is none yet and the caller can assign all of it. If this says so, it must.
bool begin_shadow_unset(Sweep *sweep, SdView view);
// Spares harvest() a copy, where the result can serve as the shadow of a whole region.
void offer_as_shadow(Sweep *sweep, SdView memory, SdView result);
// Adds to the memory's shadow.
void plant(Sweep *sweep, SdView memory, SdView derivative, SdScalar scalar);
void harvest(Sweep *sweep, SdView memory, SdView derivative);
// Takes the step's own arguments from `tape->arguments`, and adds their shadows.
void launch_derivative(Sweep *sweep, const Step *step, const Derivative *derivative);

// ---- losses.c ----

void add_scaled_slopes(Sweep *sweep, const Step *step);

// ---- forward.c ----

// Runs a step again on the working copies, and gives `history` what it overwrites.
void repeat_step(Sweep *sweep, History *history, uint32_t index);
void sweep_forward(void *data);

// ---- backward.c ----

void sweep_backward(void *data);
// After a sweep that has failed, gives the loops that overflowed more room. Returns false if that is not the cause.
bool make_room_for_loops(SdTape *tape, const char *messages);

#endif
