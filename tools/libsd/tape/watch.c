// Notices when the host changes memory behind the tape's back, without keeping a copy of it.
//
// A fingerprint is the sum of the bytes, each with a weight that depends on its address. So that of a whole is the sum
// of those of its parts, and cutting a row from a large array reads only the row.
#include "tools/libsd/tape/tape.h"

enum { WORD = 4, BLOCK_WORDS = 256, SLOTS = 1 << 14, LARGEST_JOINT_COPY = 4 << 20 };

// ---- On the host ----

static uint32_t word_weights[BLOCK_WORDS];

static uint64_t scramble(uint64_t x) {
    x = (x + 1) * 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 29) * 0xd6e8feb86659fd93U;
    return x ^ x >> 32;
}

static void choose_word_weights(void) {
    for (uint32_t i = 0; i < BLOCK_WORDS; i++)
        word_weights[i] = (uint32_t)scramble(~(uint64_t)i << 8) | 1;
}

// The count is a constant so that the compiler makes vector code of the loop.
static inline uint64_t sum_words(const uint32_t *words, const uint32_t *weights, int count) {
    uint64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += (uint64_t)words[i] * weights[i];
    return sum;
}

// The bytes lie in one block.
#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
static uint64_t
sum_in_block(uint64_t at, uint64_t end) {
    enum { FEW_WORDS = 16 };
    if (end - at == BLOCK_WORDS * WORD)
        return sum_words((const uint32_t *)(uintptr_t)at, word_weights, BLOCK_WORDS);
    uint64_t sum = 0;
    while (at < end) {
        const void *bytes = (const void *)(uintptr_t)at;
        const uint32_t *weights = &word_weights[at / WORD % BLOCK_WORDS];
        if (at % WORD || end - at < WORD) {
            sum += ((uint64_t) * (const uint8_t *)bytes << 8 * (at % WORD)) * *weights;
            at++;
        } else if (end - at < FEW_WORDS * WORD) {
            sum += sum_words(bytes, weights, 1);
            at += WORD;
        } else {
            sum += sum_words(bytes, weights, FEW_WORDS);
            at += FEW_WORDS * WORD;
        }
    }
    return sum;
}

static Fingerprint measure_on_host(SdView view) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_word_weights);
    uint64_t sum = 0;
    for (uint64_t at = view.start; at < view_end(view);) {
        uint64_t block = at / (BLOCK_WORDS * WORD), end = MIN((block + 1) * BLOCK_WORDS * WORD, view_end(view));
        sum += sum_in_block(at, end) * (scramble(block) | 1);
        at = end;
    }
    return sum;
}

// ---- On a device ----

// A fingerprint that the device works out, or the sum or the difference of two earlier ones.
typedef struct {
    uint32_t left, right; // with no sign, the first is a slot
    int32_t sign;
    uint32_t words[2]; // once it has been read back
} Sum;

typedef struct {
    uint32_t expected, found;
    uint32_t step, use;
} Check;

struct Watch {
    Sum *sums;
    uint32_t known_sums;
    Check *checks;
    SdView slots;
    uint32_t used_slots;
    SummedRange waiting[RANGES_IN_A_LAUNCH];
    uint32_t waiting_count;
};

static Fingerprint add_sum(Watch *watch, Sum sum) {
    arrput(watch->sums, sum);
    return LEN(watch->sums) - 1;
}

void finish_measuring(SdTape *tape) {
    Watch *watch = tape->watch;
    if (!watch || !watch->waiting_count)
        return;
    uint32_t count = watch->waiting_count;
    watch->waiting_count = 0;
    sum_ranges(tape, watch->slots, watch->waiting, count);
}

bool is_being_measured(const SdTape *tape, SdView view) {
    for (uint32_t i = 0; i < tape->watch->waiting_count; i++)
        if (views_overlap(view, tape->watch->waiting[i].words))
            return true;
    return false;
}

bool is_being_filled(const SdTape *tape, SdView room) {
    for (uint32_t i = 0; i < tape->watch->waiting_count; i++)
        if (views_overlap(room, tape->watch->waiting[i].copy))
            return true;
    return false;
}

static Watch *watch_of(SdTape *tape) {
    if (!tape->watch)
        tape->watch = NEW(Watch);
    return tape->watch;
}

bool has_device_fingerprints(const SdTape *tape) { return tape->watch && tape->watch->sums; }

static void add_waiting(SdTape *tape, SummedRange range) {
    Watch *watch = tape->watch;
    if (watch->waiting_count == RANGES_IN_A_LAUNCH)
        finish_measuring(tape);
    watch->waiting[watch->waiting_count++] = range;
}

static void ask_for_sum(SdTape *tape, SdView words, uint64_t address) {
    add_waiting(tape, (SummedRange){words, (uint32_t)(address / WORD), .slot = tape->watch->used_slots});
}

void copy_soon(SdTape *tape, SdView to, SdView from) {
    bool can_wait =
        from.place == SD_ON_DEVICE && from.size <= LARGEST_JOINT_COPY && (from.start | from.size) % WORD == 0;
    Watch *watch = can_wait ? watch_of(tape) : NULL;
    SummedRange *same = NULL;
    for (uint32_t i = 0; can_wait && i < watch->waiting_count; i++) {
        SummedRange *range = &watch->waiting[i];
        can_wait = !range->copy.size || range->copy.buffer == to.buffer;
        if (!range->copy.size && range->words.size == from.size && view_contains(range->words, from))
            same = range;
    }
    if (!can_wait)
        copy_bytes(tape, to, from);
    else if (same)
        same->copy = to;
    else
        add_waiting(tape, (SummedRange){from, .slot = NO_SLOT, .copy = to});
}

static Fingerprint measure_on_device(SdTape *tape, SdView view) {
    Watch *watch = watch_of(tape);
    if (!watch->slots.size)
        watch->slots = take_buffer(tape, SLOTS * sizeof(uint32_t[2]));
    if (watch->used_slots == SLOTS)
        collect_checks(tape);
    if (!watch->used_slots)
        clear_bytes(tape, watch->slots);
    if (view.start % WORD || view.size % WORD) {
        uint64_t lead = view.start % WORD;
        SdView padded = take_room(tape, (lead + view.size + WORD - 1) / WORD * WORD);
        clear_bytes(tape, padded);
        copy_bytes(tape, sd_subview(padded, lead, view.size), view);
        ask_for_sum(tape, padded, view.start);
        finish_measuring(tape);
        give_room_back(tape, padded);
    } else {
        ask_for_sum(tape, view, view.start);
    }
    return add_sum(watch, (Sum){.left = watch->used_slots++});
}

static void note_change(SdTape *tape, uint32_t step, uint32_t use) {
    if (!tape->change)
        tape->change = describe_use(tape, step, use);
}

void collect_checks(SdTape *tape) {
    Watch *watch = tape->watch;
    if (!watch || !watch->used_slots)
        return;
    finish_measuring(tape);
    uint32_t(*slots)[2] = scratch_zeroed(watch->used_slots * sizeof *slots);
    SdView used = sd_subview(watch->slots, 0, watch->used_slots * sizeof *slots);
    copy_bytes(tape, sd_host_view(slots, used.size), used);
    for (; watch->known_sums < LEN(watch->sums); watch->known_sums++) {
        Sum *sum = &watch->sums[watch->known_sums];
        for (int i = 0; i < 2; i++)
            if (sum->sign)
                sum->words[i] =
                    watch->sums[sum->left].words[i] + (uint32_t)sum->sign * watch->sums[sum->right].words[i];
            else
                sum->words[i] = slots[sum->left][i];
    }
    FOR_EACH (check, watch->checks)
        if (memcmp(watch->sums[check.expected].words, watch->sums[check.found].words, sizeof *slots) != 0)
            note_change(tape, check.step, check.use);
    arrfree(watch->checks);
    watch->used_slots = 0;
    scratch_free(slots);
}

// ---- On either ----

static Fingerprint measure(SdTape *tape, SdView view) {
    return view.place == SD_ON_HOST ? measure_on_host(view) : measure_on_device(tape, view);
}

static Fingerprint combine(SdTape *tape, SdPlace place, Fingerprint left, int32_t sign, Fingerprint right) {
    if (place == SD_ON_HOST)
        return left + (uint64_t)(int64_t)sign * right;
    return add_sum(tape->watch, (Sum){(uint32_t)left, (uint32_t)right, .sign = sign});
}

void take_fingerprint(SdTape *tape, Segment *segment) {
    segment->fingerprint = measure(tape, segment->piece.view);
    segment->watched = WATCHED_BY_FINGERPRINT;
}

void start_watching(SdTape *tape, Segment *segment) {
    if (segment->watched != UNWATCHED || tape->options.trusts_host)
        return;
    if (try_to_guard(tape, segment->piece.view))
        segment->watched = WATCHED_BY_GUARD;
    else
        take_fingerprint(tape, segment);
}

void check_segment(SdTape *tape, Segment *segment) {
    if (segment->watched != WATCHED_BY_FINGERPRINT)
        return;
    Fingerprint found = measure(tape, segment->piece.view);
    segment->is_unproven = false;
    if (segment->piece.view.place == SD_ON_DEVICE)
        arrput(tape->watch->checks, ((Check){segment->fingerprint, found, segment->step, segment->use}));
    else if (found != segment->fingerprint)
        note_change(tape, segment->step, segment->use);
}

// If the smaller half has been changed, the larger one fails its next check.
void split_fingerprint(SdTape *tape, Segment *left, Segment *right) {
    Segment *smaller = left->piece.view.size < right->piece.view.size ? left : right,
            *larger = smaller == left ? right : left;
    smaller->fingerprint = measure(tape, smaller->piece.view);
    smaller->is_unproven = false;
    larger->fingerprint = combine(tape, larger->piece.view.place, larger->fingerprint, -1, smaller->fingerprint);
    larger->is_unproven = true;
}

void join_fingerprints(SdTape *tape, Segment *left, const Segment *right) {
    left->fingerprint = combine(tape, left->piece.view.place, left->fingerprint, 1, right->fingerprint);
}
