// What the passes on `accumulate` share. docs/internals/sums.md describes them.
//
// The analyses only choose among ways to add. Lanes hand terms to one another after they have compared their addresses
// and seen who is active, so a wrong guess costs time and never changes a sum.
#ifndef SD_PASSES_SIMT_SUMS_SUMS_H
#define SD_PASSES_SIMT_SUMS_SUMS_H

#include "ir/analysis/uniformity.h"
#include "ir/target/target.h"
#include "passes/registry.h"
#include "passes/rewrite.h"

// Lanes exchange terms within a tile: a run of this many lanes of a wave.
enum { TILE_LANES = 32 };
// The most floats that one instruction moves.
enum { QUAD = 4, QUAD_BYTES = QUAD * sizeof(float) };

static inline uint32_t divide_up(uint32_t a, uint32_t b) { return (a + b - 1) / b; }

// ---- The target (sums.c) ----

typedef struct {
    uint32_t shared_bytes; // for one group; 0 if its threads do not run at once, so that a barrier is dear
    bool is_processor;     // the target tests for zeros and joins runs itself: see processor.c
    bool has_waves;        // the passes may bring in wave ops
    bool wave_is_tile;     // a wave has TILE_LANES lanes, unless some are missing
    bool has_wide_atomics; // one instruction adds 2 or 4 aligned floats
} SumModel;

SumModel sum_model(Module *module, const PassOptions *options);
// Whether the module has an `accumulate`, or an atomic that may become one.
bool may_have_sums(Module *module);
typedef bool SumStep(Function *function, const SumModel *model);
// Calls `step` on each function that has an open sum, and simplifies those for which it returns true.
void transform_sums(Module *module, const PassOptions *options, SumStep *step);
// An `accumulate` that has yet to be merged with others.
static inline bool is_open_sum(const Value *inst) { return inst->op == OP_ACCUMULATE && !(inst->flags & VALUE_MERGED); }
// Whether sums of this type are worth combining, and all targets with waves can pass it among lanes.
static inline bool is_real(Type *type) { return type_lane(type) == T_F32 || type_lane(type)->kind == TYPE_F64; }
// An open sum that may wait until the next barrier.
static inline bool is_movable_sum(const Value *inst) {
    return is_open_sum(inst) && !(inst->flags & VALUE_ORDERED) && is_real(inst->operands[1]->type);
}
// Whether no sum may move past the instruction. Does not look into its regions.
bool ends_sums(Value *inst);
bool holds_end_of_sums(Block *region);
// Whether the region is for one lane of a wave, as under `if (WaveIsFirstLane())`.
bool is_for_one_lane(const Uniformity *uniformity, const Block *region);

// ---- Building (building.c) ----

// An `if` that is complete from the start; the builders stand before its `yield`s.
typedef struct {
    Value *branch;
    Builder then, otherwise;
} Arms;
Arms build_arms(Builder *b, Value *condition);
Value *add_branch_result(Value *branch, Value *when_true, Value *when_false);
static inline Value *constant_u32(uint32_t number) { return constant_int(T_U32, number); }
static inline Value *build_is_nonzero(Builder *b, Value *x) { return build2(b, OP_NE, x, constant_zero(x->type)); }

// `numbers[slot]`, as `u32`, for at most TILE_LANES numbers.
Value *build_lookup(Builder *b, const int32_t *numbers, uint32_t count, Value *slot);
// `start + count * stride`, as `u32`.
static inline Value *build_moved(Builder *b, Value *start, Value *count, int32_t stride) {
    return build2(b, OP_ADD, start, build2(b, OP_MUL, count, constant_u32((uint32_t)stride)));
}

static inline bool is_inside(const Block *region, Value *value) {
    return is_local_value(value) && block_contains(region, value_block(value));
}
// Gives a loop a new counter from 0, and ends it after that many iterations.
Value *count_iterations(Value *loop, uint32_t count);
// Whether a value of this type cannot be the result of a branch on every target.
bool holds_handle(Type *type);
// Whether it is inline target code, other than a function from numbers to a number such as `__expf`.
bool may_do_anything(const Value *inst);
// Whether an instruction may run again anywhere that its operands are known.
bool can_repeat(Value *inst);
// Whether a value can be worked out from what is defined outside `region`, and a copy at `b` that is. Both follow
// replacements, so that a value of the region may be given a stand-in.
bool can_rebuild_outside(const Block *region, Value *value);
Value *rebuild_outside(Builder *b, const Block *region, Value *value);

// ---- Bringing threads together ----

// cutting.c: these take an arm of an `if` for which can_cut() holds.
bool can_cut(Block *arm);
// Moves an instruction, and all before it in its arm, into a branch of their own. Returns that branch.
Value *cut_after(Value *inst);
// Makes a loop go on until all lanes have left it, with a new carried value that says whether a lane enters. Returns
// the arm that holds the old body. `counter`, unless NULL, is where lanes start at different counts.
Block *run_for_whole_wave(Value *loop, Value *counter);
// Likewise for a loop with an exact count, whose counters then step in all threads.
void run_for_all_threads(Value *loop);
// Moves such a loop out of its arm. `entry` is the index of that carried value.
void lift_loop(Value *loop, uint32_t entry);
typedef struct {
    Value *key;     // such a loop
    uint32_t value; // its `entry`
} WholeLoop;
// Moves out the arm's own sums and whole loops. Returns whether it had any, and could be cut.
bool lift_sums(Block *arm, WholeLoop **whole_loops);

// converge.c: flags the sums whose addresses a wave will share once it runs its loops together, and says how values
// will vary then.
Uniformity mark_common_sums(Function *function);

// ---- Terms and their addresses (terms.c) ----

enum { MAX_SYMBOLS = 8, MAX_STEPS = 6 };

// The part of an index that is not constant: a sum of multiples of values. Equal forms are one pointer.
typedef struct {
    Type *type;
    Value *symbols[MAX_SYMBOLS]; // in program order; NULL after the last
    uint32_t factors[MAX_SYMBOLS];
} Form;

// One `element`, `byte_element`, `offset` or `address` on the way to a scalar.
typedef struct {
    Op op;
    Type *type;
    bool is_field;
    Value *index;
    const Form *form; // NULL if the index is a constant
    int32_t constant; // the index is the form plus this
} Step;

// One scalar of an `accumulate`.
typedef struct {
    Value *value;
    Value *root; // a buffer or a pointer
    Step steps[MAX_STEPS];
    uint32_t depth;
    uint32_t flags; // of the `accumulate`
    Loc loc;
    uint32_t shape, family; // for sort_terms()
} Term;

typedef struct {
    struct {
        Form key;
        const Form *value;
    } * forms;
} FormTable;

// Fills in the form and the constant from the step's index.
void read_index(FormTable *table, Step *step);
// Whether a value is the counter of a loop, and grows by a constant `step`.
bool is_counter(Value *value, int32_t *step);
// Appends the terms of an `accumulate` that are not a constant zero. The function has been numbered.
void add_terms(FormTable *table, Term **terms, Value *sum);
// Terms have one shape if only their indices differ, and are of one family if those differ only by constants.
bool same_shape(const Term *a, const Term *b);
bool same_family(const Term *a, const Term *b);
// Sorts by shape, family and address, and adds up the terms that have one address.
void sort_terms(Builder *b, Term *terms);
// How many terms, from the first, are for scalars that follow one another in memory.
uint32_t run_length(const Term *terms, uint32_t count);

// A value that decides addresses. Two lanes with equal keys have equal addresses for all the terms.
typedef struct {
    const Form *form; // NULL for a root
    int32_t constant;
    Value *value;
    int32_t stride; // what it is expected to grow by from a lane to the next
} Key;

// `uniformity` says which roots need no key.
Key *find_keys(const Uniformity *uniformity, const Term *terms, uint32_t count);
// The index of a step for the lane that has these keys.
Value *build_index(Builder *b, const Step *step, const Key *keys);
Value *build_term_address(Builder *b, const Term *term);
Value *build_step_into(Builder *b, const Step *step, Value *parent, Value *index);

// ---- Waves (waves.c) ----

// A few rows of shared memory for each wave of a kernel, which all its batches use in turn.
typedef struct {
    Function *kernel;
    Value *quads; // NULL until a batch needs them
    uint32_t count, row_quads;
} SharedRows;

// Where a batch of terms is being added.
typedef struct {
    const SumModel *model;
    const Uniformity *uniformity;
    SharedRows *rows;
    Builder b;
} Site;
static inline Site site_at(const Site *outer, Builder b) {
    return (Site){outer->model, outer->uniformity, outer->rows, b};
}

Value *build_lane(Site *s);
Value *build_lane_in_tile(Site *s);
// A `u32` with a bit for each active lane of the tile where `condition` holds.
Value *build_tile_ballot(Site *s, Value *condition);
// Whether the wave consists of tiles whose lanes are all active. Where it does, build_exchange() may be used.
Value *build_is_whole(Site *s);
// The value in another lane of a whole wave.
Value *build_exchange(Site *s, Value *value, Value *lane);
// A step of a transposition: the lower of two partners exchanges its `high` for the upper one's `low`.
void build_swap(Site *s, Value **low, Value **high, Value *is_upper, Value *partner);
// Whether any of the terms is not zero.
Value *build_is_live(Site *s, const Term *terms, uint32_t count);
// The highest lane where `condition` holds; there must be one.
Value *build_leader(Site *s, Value *condition);
// The keys of another lane.
Key *read_keys(Site *s, const Key *keys, Value *lane);
// Whether `others` are what `keys` should be `distance` lanes further on.
Value *build_keys_match(Site *s, const Key *keys, const Key *others, int32_t distance);

// ---- Ways to add ----

// atomics.c: each lane adds its own sorted terms, if `adds` holds or is NULL.
void add_term(Builder *b, const Term *term, Value *address, Value *value);
void add_directly(Site *s, const Term *terms, uint32_t count, Value *adds);
// Whether each of those atomics would add four floats.
bool fills_wide_atomics(const Site *s, const Term *terms, uint32_t count);

// spread.c: likewise, but on a target with no wide atomics the lanes share out their runs of floats.
void add_in_teams(Site *s, const Term *terms, uint32_t count, Value *adds);

// processor.c: takes the place of add_directly() for C.
void add_on_processor(Site *s, const Term *terms, uint32_t count);

// common.c: for at most TILE_LANES sorted terms whose addresses the wave is expected to share.
void add_at_common_addresses(Site *s, const Term *terms, uint32_t count);
// Opens a loop that is never unrolled, in which `*value` is each of the terms in turn.
CountedLoop begin_loop_over_terms(Site *s, const Term *terms, uint32_t count, Value **value);
// Adds `total` at the address of the term with the index `slot`, if there is one.
void add_to_slot(Site *s, const Term *terms, uint32_t count, const Key *keys, Value *slot, Value *total);

// transposed.c: where it suits the sorted terms, has a whole wave add them through shared memory, and moves the site to
// where any other set of lanes goes on. `live` has the bits of the lanes with a term that is not zero, and `joined` of
// those whose addresses are the previous lane's.
bool add_transposed(Site *s, const Term *terms, Value *live, Value *joined);

// neighbours.c: for sorted terms whose addresses neighbouring lanes may share, or that step with the lane.
void add_with_equal_neighbours(Site *s, Term *terms);
void add_along_stencil(Site *s, Term *terms);

// ---- Groups (groups.c) ----

// The threads that a kernel's groups should have. A CUDA host may launch others, so code must hold for any number.
uint32_t expected_threads(const Function *kernel);
// The bytes of shared memory that the function may still take; 0 unless it is a kernel that may be given barriers.
uint32_t free_shared_bytes(Function *function, const SumModel *model);
typedef struct {
    Value *thread, *count;
} GroupPosition;
GroupPosition build_group_position(Builder *b);
static inline void build_barrier(Builder *b) { build_exact(b, OP_BARRIER, T_VOID, 0, NULL)->flags |= VALUE_SHARED; }

#endif
