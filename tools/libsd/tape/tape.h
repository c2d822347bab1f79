// The tape of launches. docs/internals/tape.md describes how it works.
//
// Unless a comment says otherwise, these functions run in the tape's context and report faults with fail().
#ifndef SD_TOOLS_LIBSD_TAPE_TAPE_H
#define SD_TOOLS_LIBSD_TAPE_TAPE_H

#include "tools/libsd/internal.h"

// ---- Views ----

static inline uint64_t view_end(SdView view) { return view.start + view.size; }
static inline SdView view_between(SdView view, uint64_t start, uint64_t end) {
    return (SdView){view.place, view.buffer, start, end - start};
}
static inline bool view_contains(SdView outer, SdView inner) {
    return outer.start <= inner.start && view_end(inner) <= view_end(outer) && view_origin(outer) == view_origin(inner);
}
// The part of `copy` that stands for a part of `original`.
static inline SdView view_in_copy(SdView part, SdView original, SdView copy) {
    return (SdView){copy.place, copy.buffer, copy.start + (part.start - original.start), part.size};
}

static inline double threads_in(const SdKernel *kernel, const uint32_t groups[3]) {
    const uint32_t *size = kernel->group_size;
    return (double)groups[0] * groups[1] * groups[2] * size[0] * size[1] * size[2];
}

// ---- footprints.c ----

// Bounds on the elements of each buffer that a launch touches, in terms of its uniforms and its groups.
typedef struct Footprints Footprints;
typedef struct {
    SdView reads, writes;
} Footprint;

// Runs in the context that is to own the result.
Footprints *find_footprints(Function *entry, const HostParameter *parameters);
// Gives one footprint for each parameter. The integer values among the arguments must be on the host.
void measure_footprints(Footprints *bounds, const SdKernel *kernel, const uint32_t groups[3],
                        const SdArgument *arguments, Footprint *footprints);

// ---- study.c ----

// What tapes have found out about a kernel. It lasts as long as the kernel, and all tapes share it.
typedef struct Study {
    HostParameter *parameters; // as its source uses them, which may be more than its results depend on
    Footprints *footprints;
    SdScalar *floats;            // for each parameter, the type of its floats; SD_BOOL for none, SD_MIXED for several
    const char *obstacle;        // why no tape can follow the kernel, or NULL
    bool has_rules;              // which may read what the kernel does not
    bool has_substitutes;        // so its derivatives work out other results than it does
    bool depends_on_order;       // of its threads, so that another launch may give another result
    double work;                 // that early slopes would save each thread; 0 if it cannot have them
    SdKernel *_Atomic pinned[2]; // by whether it carries copies
    struct Derivative *_Atomic derivatives;
} Study;
static inline bool takes_floats(const Study *study, uint32_t parameter) { return study->floats[parameter] != SD_BOOL; }

const Study *study_kernel(SdKernel *kernel);
// run_reporting() in the kernel's context, under its lock.
bool run_for_kernel(SdKernel *kernel, void (*body)(void *data), void *data);
// The kernel as the front end gave it, alone in a module of the current context.
Function *fresh_entry(const SdKernel *kernel);

// ---- derivatives.c ----

// In the trap of a loop that has outrun its tapes, before the number of iterations that they hold.
#define OVERFLOW_WORDS "ran past its bound of "

// What a launch binds to a parameter, as far as its derivative depends on that.
typedef struct {
    uint32_t overlap_group;
    uint32_t is_varied;
} Binds;

// What a derived kernel does about one of the kernel's parameters.
typedef struct {
    int32_t shadow;         // its parameter for its derivatives, or -1
    uint64_t shadow_offset; // where a value lies in the shadow of the struct that holds it
    bool is_needed;         // it reads the contents
    bool is_rewritten;      // it writes them, and later puts them back
} Role;

// The last also makes the kernel's own sums, and takes their seeds to be one.
typedef enum { FORWARD, BACKWARD, BACKWARD_WITH_SUMS } DerivativeKind;

typedef struct Derivative {
    struct Derivative *next; // of the same kernel
    SdKernel *primal;
    Binds *binds;
    DerivativeKind kind;
    const char *failure; // why there is no kernel
    SdKernel *kernel;
    Role *roles;
    bool may_overflow; // a loop may outrun its tapes
    uint32_t max_iters;
    struct Derivative *_Atomic larger; // the same with longer tapes, once a launch has needed them
} Derivative;

// The kernel with its decisions pinned to those of its derivatives. It may also carry copies.
SdKernel *pinned_kernel(SdKernel *kernel, bool carries);
const Derivative *find_derivative(SdKernel *kernel, const Binds *binds, DerivativeKind kind);
const Derivative *largest_derivative(const Derivative *derivative);
// Returns false if its tapes are that long already.
bool enlarge_derivative(const Derivative *derivative, uint32_t max_iters);

// ---- pieces.c ----

// The first member of what a list holds, which is scratch memory. While it is in the list, only its end may move.
typedef struct Piece {
    SdView view; // never empty
    uintptr_t origin;
    struct Piece *previous, *next, *children[2];
} Piece;

enum { RECENT_PIECE_BITS = 5 };
typedef struct {
    Piece *first, *root;
    Piece *recent[1 << RECENT_PIECE_BITS]; // by a hash of their starts
} Pieces;

// The first that does not end before the view, or NULL.
void *first_piece_from(Pieces *list, SdView view);
void insert_piece(Pieces *list, Piece *piece);
void delete_piece(Pieces *list, Piece *piece);
void delete_pieces(Pieces *list);

// Some neighbours in a list, until it next changes.
typedef struct {
    Piece *begin, *end;
} Run;
static inline Run all_pieces(const Pieces *list) { return (Run){list->first, NULL}; }
// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_PIECES(Type, item, run)                                                                             \
    for (Run item##_run = (run); item##_run.begin != item##_run.end; item##_run.begin = item##_run.begin->next) \
        for (Type *item = (Type *)item##_run.begin; item; item = NULL)
// NOLINTEND(bugprone-macro-parentheses)

// ---- segments.c ----

// On the host, a sum over the bytes; on a device, the number of such a sum, which is read back later.
typedef uint64_t Fingerprint;

// Bytes of which the same things are true.
typedef struct {
    Piece piece;
    bool is_varied; // they depend on the tape's inputs
    SdScalar scalar;
    // For a history:
    bool is_needed; // a recorded launch has read them, and nothing has overwritten them since
    bool was_saved;
    uint32_t saved_in; // the stamp of the last epoch that saved them
    // For the watch:
    enum { UNWATCHED, WATCHED_BY_GUARD, WATCHED_BY_FINGERPRINT } watched;
    bool is_unproven; // the fingerprint is what was left of a larger one
    Fingerprint fingerprint;
    uint32_t checked_at;
    uint32_t step, use; // the last that touched them; the step is 0 for an input, and counts from 1
} Segment;

#define FOR_SEGMENTS(segment, run) FOR_PIECES (Segment, segment, run)

// These two take a view that is not empty. Most of those in a step are, so call the next two.
Run find_overlapping(Pieces *list, SdView view);
Run cover_with_segments(SdTape *tape, Pieces *list, SdView view);
static inline Run segments_overlapping(Pieces *list, SdView view) {
    return view.size ? find_overlapping(list, view) : (Run){0};
}
// Cuts and adds segments until some cover exactly the view.
static inline Run segments_covering(SdTape *tape, Pieces *list, SdView view) {
    return view.size ? cover_with_segments(tape, list, view) : (Run){0};
}
// Takes the tape's own segments that cover a view, and joins the neighbours that are alike, if there are many. The run
// stays valid.
void join_segments(SdTape *tape, Run run);

// Memory that arguments have covered without a gap between them.
typedef struct {
    Piece piece;
    uint32_t alignment;    // the strictest that a kernel has asked for
    uint64_t aligned;      // an address that must keep it in a copy
    struct Mirror *mirror; // in a sweep's list
} Region;
// Returns whether one had the view and its buffer already.
bool add_region(Pieces *regions, SdView view, uint32_t alignment, uint64_t aligned);
// The first that the view overlaps, or NULL.
Region *find_region(Pieces *regions, SdView view);

// ---- watch.c ----

typedef struct Watch Watch;

// A device takes its fingerprints at the next finish_measuring(), which must come before the memory changes.
void take_fingerprint(SdTape *tape, Segment *segment);
void start_watching(SdTape *tape, Segment *segment); // by a guard, if it can
void check_segment(SdTape *tape, Segment *segment);
// Likewise. Small copies on a device go with its fingerprints, in one launch.
void copy_soon(SdTape *tape, SdView to, SdView from);
void finish_measuring(SdTape *tape);
// Whether that is still to read the view, or to write the room. The tape must have a watch.
bool is_being_measured(const SdTape *tape, SdView view);
bool is_being_filled(const SdTape *tape, SdView room);
// Both halves come with the fingerprint of the whole.
void split_fingerprint(SdTape *tape, Segment *left, Segment *right);
void join_fingerprints(SdTape *tape, Segment *left, const Segment *right);
// Waits for the device's checks so far. What they or the host's have found is then in `tape->change`.
void collect_checks(SdTape *tape);
bool has_device_fingerprints(const SdTape *tape);

// ---- guards.c ----

// Whether announce_change() will now tell the tape of any change to the view.
bool try_to_guard(SdTape *tape, SdView view);
void remove_guards(SdTape *tape);

// ---- storage.c ----

// Memory on the tape's device, which goes with the tape.
SdView take_room(SdTape *tape, uint64_t size);
void give_room_back(SdTape *tape, SdView room);
// Likewise, but it shares its buffer with nothing, and is not given back.
SdView take_buffer(SdTape *tape, uint64_t size);
// What a room takes. It is a multiple of the alignment of rooms.
uint64_t room_size(const SdTape *tape, uint64_t size);
void copy_bytes(SdTape *tape, SdView to, SdView from);
void clear_bytes(SdTape *tape, SdView view);

// ---- utilities.c ----

enum { RANGES_IN_A_LAUNCH = 6, NO_SLOT = INT32_MAX };
typedef struct {
    SdView words;
    uint32_t first_word; // its address, in words
    uint32_t slot;       // of two words among the sums, or NO_SLOT
    SdView copy;         // where to copy them as well, if anywhere; a launch's copies all go to one buffer
} SummedRange;

// These take views on the device. The first adds `from` to `to`, and clears it.
void move_floats(SdTape *tape, SdView to, SdView from, SdScalar scalar);
// Adds or assigns `from` times the one float in `factor`. A factor of zero gives zero, even with an infinity.
void scale_floats(SdTape *tape, SdView to, SdView from, SdView factor, bool assigns);
void sum_ranges(SdTape *tape, SdView sums, const SummedRange *ranges, uint32_t count);

// ---- record.c ----

// What a step does with one argument.
typedef struct {
    SdArgument argument; // a value's is a copy that the tape holds
    Footprint footprint; // a value reads the caller's memory only if that is varied
} Use;

typedef enum { STEP_LAUNCH, STEP_COPY, STEP_CLEAR } StepKind;
enum { USE_TO, USE_FROM }; // of a copy; a clearing, or a copy of constants, has only the first

typedef struct {
    StepKind kind;
    SdKernel *kernel;             // as the caller gave it
    SdKernel *forward;            // as it was launched
    const Binds *binds;           // NULL if nothing is varied
    const Derivative *derivative; // the backward one
    const char *failure;          // why no gradient can pass it
    const char *reinterprets;     // the same, if that is that it writes integers over varied floats
    SdScalar scalar;              // of what a copy copies
    bool cannot_repeat;
    uint32_t groups[3];
    uint32_t use_count;
    Use *uses;
    // For each use, or NULL:
    SdView *results; // a copy of what was written, if the step cannot be run again
    SdView *slopes;  // of the step's loss by the argument, if they were worked out early
} Step;

static inline bool is_value(const Step *step, uint32_t use) {
    return step->kind == STEP_LAUNCH && step->kernel->parameters[use].kind == SD_VALUE;
}
static inline bool has_early_slopes(const Step *step) {
    return step->derivative && step->derivative->kind == BACKWARD_WITH_SUMS;
}
void record_launch(SdTape *tape, SdKernel *kernel, const uint32_t groups[3], const SdArgument *arguments);
// With no source, it clears.
void record_copy(SdTape *tape, SdView to, SdView from);
_Noreturn void fail_without_derivative(const SdTape *tape, uint32_t index, const char *why);
// The name of a parameter that the derivative uses and the launch was not given, or NULL.
const char *missing_argument(const Step *step, const Derivative *derivative);
// "'x' of step() at launch 12"
const char *describe_use(const SdTape *tape, uint32_t step, uint32_t use);

// ---- losses.c; sweep.h has the rest ----

double work_of_thread(Function *entry); // in instructions
// The derivative to launch in the step's place, or NULL. It takes the binds and the arguments from the tape.
const Derivative *choose_early_slopes(SdTape *tape, Step *step);
void launch_with_slopes(SdTape *tape, Step *step);

// ---- history.c ----

typedef struct {
    SdView home, copy;
} Saved;

// Steps that are undone together.
typedef struct {
    uint32_t first_step, first_saved;
} Epoch;

// What it takes to put memory back as it was at the start of each epoch.
typedef struct {
    Pieces segments;
    Epoch *epochs;
    Saved *saved;
    uint32_t stamp;                 // of the last epoch
    bool can_replay;                // it saves what steps need to run again, and not only what their derivatives need
    uint64_t bytes, distinct_bytes; // saved in all, and without counting an address twice
    // For the tape's own history:
    uint64_t budget;
    uint32_t fixed_epochs; // those from before it could replay, which it cannot join
    uint64_t fixed_bytes;
    uint32_t stride; // the steps in a new epoch
} History;

static inline uint32_t end_of_saved(const History *history, uint32_t epoch) {
    return epoch + 1 < LEN(history->epochs) ? history->epochs[epoch + 1].first_saved : LEN(history->saved);
}

typedef struct Sweep Sweep;

void begin_epoch(History *history, uint32_t index);
// Begins one in the tape's own history if it is time, and keeps that within its budget.
void make_way_for_step(SdTape *tape, uint32_t index);
// How many of two or more steps to put in the next epoch, with room for so many copies of what they overwrite.
uint32_t epoch_length(uint32_t steps, uint64_t states);
// Call before the step runs: on the caller's memory or, unless `sweep` is NULL, on its working copies.
void remember_step(SdTape *tape, History *history, uint32_t index, Sweep *sweep);
void forget_saved(SdTape *tape, History *history, uint32_t first);
void forget_history(SdTape *tape, History *history);

// ---- carrying.c ----

// Gives a kernel pairs of buffers as its last parameters, and has it copy the second of each to the first.
void add_carried_copies(Function *entry);
// Has the step's launch copy a value that it does not overwrite. Returns false if it cannot.
bool carry_value(SdTape *tape, const Step *step, SdView copy, SdView value);
// Launches the step with `tape->arguments`. It also copies what it only reads, if that will probably have to be saved.
void launch_carrying(SdTape *tape, const Step *step);
// The room with such a copy of exactly this memory, which becomes the caller's; or nothing.
SdView take_carried_copy(SdTape *tape, SdView home);
void forget_carried_copies(SdTape *tape, SdView written);

// ---- mirrors.c; sweep.h has the rest ----

// Where some of the caller's memory is, as the sweep has it now.
SdView locate_view(Sweep *sweep, SdView view);

// ---- tape.c ----

struct SdTape {
    Recorder recorder;
    Context *context;
    SdDevice *device; // NULL until something says which
    SdTapeOptions options;
    SdTapeInput *inputs;
    Step *steps;
    Pieces regions;
    History history; // its segments also say what is varied and what is watched
    Saved *carried;  // copies of memory that nothing has overwritten yet
    Watch *watch;
    struct {
        SdBuffer *key;
        struct Guard *value;
    } * guards;
    SdDevice *locked;   // whose `tape_lock` the call under way holds, or NULL
    const char *change; // the first that the host has made behind the tape's back
    bool is_broken;     // a step has failed
    // Retained:
    SdBuffer **buffers;
    SdModule **modules;
    // Of storage.c:
    SdView slab;
    uint64_t slab_bytes;
    struct {
        uint64_t key;
        SdView *value;
    } * spare_rooms;
    uint64_t saved_bytes;
    uint64_t slope_bytes; // which the history's budget has been cut by
    SdTapeStatistics statistics;
    // Tables by parameter, which last for one step:
    SdArgument *arguments;
    Footprint *footprints;
    Binds *binds;
};

// Unless a call of libsd has succeeded, fails with what it has said.
void require(bool succeeded);
// Gives the parameters that a derived kernel adds empty places in `tape->arguments`.
void pad_arguments(SdTape *tape, const SdKernel *kernel);
// Adds the memory to the regions, and keeps its buffer alive.
void take_note_of(SdTape *tape, SdView view, uint32_t alignment);

#endif
