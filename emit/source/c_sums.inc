// Sums that many threads add to. An atomic for each term would take most of a gradient's time, so a call adds its terms
// up in lines of its own, each for a stretch of memory. A line goes out, atomically, when it is the oldest and room is
// needed, at a fence, and when the call ends. A call that runs alone needs no atomics, and adds most terms in place.
#if SD_LANES > 1
enum {
    SD_LINE = 32,  // floats
    SD_SLACK = 16, // a vector that starts in a line may run on past its end
    SD_LINES = 512,
    SD_AHEAD = 8, // lines whose memory is fetched before they go out
    SD_SLOT_BITS = 11,
};

typedef struct SdSums {
    float lines[SD_LINES][SD_LINE + SD_SLACK] __attribute__((aligned(64))); // a ring
    uintptr_t starts[SD_LINES];                                             // the address that each is for
    uint32_t opened, flushed;                                               // counts of lines
    // A hash table without chains. A line that has lost its slot only waits to go out.
    uintptr_t keys[1 << SD_SLOT_BITS];
    uint16_t found[1 << SD_SLOT_BITS];
} SdSums;

SD_INLINE void sd_begin_sums(SdSums *sums) {
    memset(sums->keys, 0, sizeof sums->keys);
    sums->opened = sums->flushed = 0;
}

// Touches no float whose term is zero, unless it lies between two others.
SD_INLINE void sd_add_quad_atomically(float *totals, sd_quad terms) {
#ifdef __GCC_HAVE_SYNC_COMPARE_AND_SWAP_16
    if (terms[0] != 0 && terms[3] != 0 && (uintptr_t)totals % 16 == 0) {
        typedef int32_t sd_words __attribute__((vector_size(16)));
        __extension__ typedef unsigned __int128 __attribute__((may_alias)) sd_whole;
        sd_words changes = terms != 0;
        for (sd_whole old = *(volatile sd_whole *)totals, seen;; old = seen) {
            sd_words added = (sd_words)((sd_quad)old + terms), desired = (added & changes) | ((sd_words)old & ~changes);
            seen = __sync_val_compare_and_swap((sd_whole *)totals, old, (sd_whole)desired);
            if (seen == old)
                return;
        }
    }
#endif
    for (int i = 0; i < 4; i++)
        if (terms[i] != 0)
            sd_add_atomically(totals + i, terms[i]);
}

SD_INLINE void sd_add_in_place(float *totals, sd_f32s terms, sd_mask mask) {
    sd_store_active(totals, (sd_i32s)((sd_f32s)sd_load_active(totals, mask) + terms), mask);
}

SD_INLINE uint32_t sd_slot_of(uintptr_t start) {
    return (uint32_t)((uint64_t)start * (0x9e3779b97f4a7c15u / (4 * SD_LINE) | 1) >> (64 - SD_SLOT_BITS));
}

SD_OUTLINE void sd_flush_oldest(SdSums *sums) {
    uint32_t oldest = sums->flushed++ % SD_LINES;
    // An atomic that misses the cache holds up all that follows it.
    for (int i = 0; sums->opened - sums->flushed >= SD_AHEAD && i < 4 * SD_LINE; i += 64)
        __builtin_prefetch((const char *)sums->starts[(oldest + SD_AHEAD) % SD_LINES] + i, 1);
    float *line = sums->lines[oldest];
    uintptr_t start = sums->starts[oldest], following = start + 4 * SD_LINE;
    if (sums->found[sd_slot_of(start)] == oldest)
        sums->keys[sd_slot_of(start)] = 0;

    uint64_t nonzero = 0;
    for (int i = 0; i < SD_LINE + SD_SLACK; i += SD_LANES)
        nonzero |= (uint64_t)sd_bits(SD_MASK(sd_load_f32(line + i) != 0)) << i;
    if (nonzero >> SD_LINE && sums->keys[sd_slot_of(following)] == following) {
        float *next = sums->lines[sums->found[sd_slot_of(following)]];
        for (int i = 0; i < SD_SLACK; i += SD_LANES)
            sd_store_f32(next + i, sd_load_f32(next + i) + sd_load_f32(line + SD_LINE + i));
        nonzero &= ((uint64_t)1 << SD_LINE) - 1;
    }
    for (int i = 0; SD_ALONE && nonzero; i += SD_LANES, nonzero >>= SD_LANES) {
        sd_f32s terms = sd_load_f32(line + i);
        sd_add_in_place((float *)start + i, terms, SD_MASK(terms != 0));
    }
    while (nonzero) {
        int first = __builtin_ctzll(nonzero) & ~3;
        sd_add_quad_atomically((float *)start + first, sd_load_quad(line + first, 4));
        nonzero &= ~((uint64_t)15 << first);
    }
}

SD_INLINE void sd_flush_sums(SdSums *sums) {
    while (sums->flushed != sums->opened)
        sd_flush_oldest(sums);
}

SD_OUTLINE void sd_open_line(SdSums *sums, uintptr_t start) {
    if (sums->opened - sums->flushed == SD_LINES)
        sd_flush_oldest(sums);
    uint32_t newest = sums->opened++ % SD_LINES;
    sums->starts[newest] = sums->keys[sd_slot_of(start)] = start;
    sums->found[sd_slot_of(start)] = (uint16_t)newest;
    for (int i = 0; i < SD_LINE + SD_SLACK; i += SD_LANES)
        sd_store_f32(sums->lines[newest] + i, sd_splat_f32(0));
}

// Where the terms for `total` and the 15 floats after it go.
SD_INLINE float *sd_place_of_sum(SdSums *sums, float *total) {
    uintptr_t offset = (uintptr_t)total % (4 * SD_LINE), start = (uintptr_t)total - offset;
    if (__builtin_expect(sums->keys[sd_slot_of(start)] != start, 0))
        sd_open_line(sums, start);
    return (float *)((char *)sums->lines[sums->found[sd_slot_of(start)]] + offset);
}

// How the terms of a `scatter_add` reach memory.
enum { SD_THROUGH_TABLE, SD_ATOMICALLY, SD_PLAINLY };

SD_INLINE void sd_add_quad(SdSums *sums, int way, float *totals, sd_quad terms, int count) {
    if (way == SD_ATOMICALLY) {
        sd_add_quad_atomically(totals, terms);
        return;
    }
    float *place = way == SD_THROUGH_TABLE ? sd_place_of_sum(sums, totals) : totals;
    sd_store_quad(place, sd_load_quad(place, count) + terms, count);
}

SD_INLINE void sd_add_vector(SdSums *sums, int way, float *totals, sd_i32s terms, sd_mask mask) {
    float *place = way == SD_THROUGH_TABLE ? sd_place_of_sum(sums, totals) : totals;
    if (way == SD_THROUGH_TABLE)
        sd_store_f32(place, sd_load_f32(place) + (sd_f32s)(terms & mask));
    else
        sd_add_in_place(place, (sd_f32s)terms, mask);
}

// All lanes have one address.
SD_INLINE void sd_add_common(const sd_f32s *parts, int count, float *base, sd_mask mask, SdSums *sums, int way) {
    sd_f32s active[4];
    sd_records records;
    SD_FOR_PARTS(i, count) active[i] = (sd_f32s)((sd_i32s)parts[i] & mask);
    sd_to_records(&records, active, count);
#if SD_SHUFFLES
    records.rows[0] = (records.rows[0] + records.rows[1]) + (records.rows[2] + records.rows[3]);
#endif
    sd_quad terms = records.quads[0];
    SD_FOR_PARTS(i, (SD_SHUFFLES ? SD_LANES / 4 : SD_LANES) - 1) terms += records.quads[i + 1];
    sd_add_quad(sums, way, base, terms, count);
}

SD_INLINE void sd_scatter_add_run(const sd_f32s *parts, int count, int stride, float *base, sd_i32s index, sd_mask mask,
                                  SdSums *sums, int way) {
    sd_i32s bits = {0};
    SD_FOR_PARTS(i, count) bits |= (sd_i32s)parts[i];
    mask &= SD_MASK((bits & INT32_MAX) != 0);
    uint32_t active = sd_bits(mask);
    int32_t start;
    if (!active)
        return;
    if (SD_ALONE)
        way = SD_PLAINLY;
    if (way != SD_ATOMICALLY && SD_PERMUTES && stride > 1) {
        SD_FOR_PARTS(vector, stride)
            sd_add_vector(sums, way, base + vector * SD_LANES, sd_interleave(vector, parts, count, stride),
                          sd_mask_in_memory(vector, count, stride, mask));
    } else if (way != SD_ATOMICALLY && count == 1 && sd_consecutive(index, mask, &start)) {
        sd_add_vector(sums, way, base + start, (sd_i32s)parts[0], mask);
    } else if (!stride && !sd_any(SD_MASK(index != sd_first(index, mask)) & mask)) {
        sd_add_common(parts, count, base + sd_first(index, mask), mask, sums, way);
    } else {
        sd_records records;
        sd_to_records(&records, parts, count);
        SD_SPILL(at, index);
        SD_FOR_BITS(active) sd_add_quad(sums, way, base + at[lane], records.quads[SD_RECORD(lane)], count);
    }
}
#endif
