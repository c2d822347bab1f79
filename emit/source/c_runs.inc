// Runs: up to four floats that lie side by side in each lane, such as a float3. A lane moves its run at once.
#if SD_LANES > 1
typedef float sd_quad __attribute__((vector_size(16)));

SD_INLINE sd_quad sd_load_quad(const void *from, int count) {
    sd_quad quad = {0};
    if (count == 4) {
        memcpy(&quad, from, 16);
    } else if (count > 1) {
        double pair __attribute__((vector_size(16))) = {0};
        double low;
        memcpy(&low, from, 8);
        pair[0] = low;
        quad = (sd_quad)pair;
    }
    if (count & 1) {
        float last;
        memcpy(&last, (const float *)from + count - 1, 4);
        quad[count - 1] = last;
    }
    return quad;
}

SD_INLINE void sd_store_quad(void *to, sd_quad quad, int count) {
    typedef double sd_pairs __attribute__((vector_size(16)));
    double low = ((sd_pairs)quad)[0];
    float last = quad[count - 1];
    if (count == 4)
        memcpy(to, &quad, 16);
    else if (count > 1)
        memcpy(to, &low, 8);
    if (count & 1)
        memcpy((float *)to + count - 1, &last, 4);
}

// The runs of all lanes, in the order that transposing four vectors leaves them in.
typedef union {
    sd_f32s rows[4];
    sd_quad quads[SD_LANES];
} sd_records;

#if SD_LANES >= 4 && (defined(__clang__) || __GNUC__ >= 12)
#define SD_SHUFFLES 1
#define SD_RECORD(lane) ((lane) % 4 * (SD_LANES / 4) + (lane) / 4)
#define SD_PICK(quad, i) (4 * (quad) + (i) % 4 + (i) / 4 * SD_LANES)
#define SD_QUAD(quad, i, j, k, l) SD_PICK(quad, i), SD_PICK(quad, j), SD_PICK(quad, k), SD_PICK(quad, l)
#define SD_JOIN2(a, b) __builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7)
#if SD_LANES == 16
#define SD_QUADS(...) SD_QUAD(0, __VA_ARGS__), SD_QUAD(1, __VA_ARGS__), SD_QUAD(2, __VA_ARGS__), SD_QUAD(3, __VA_ARGS__)
#define SD_JOIN(quad, i)                                                                                        \
    __builtin_shufflevector(SD_JOIN2(quad(i), quad(i + 4)), SD_JOIN2(quad(i + 8), quad(i + 12)), 0, 1, 2, 3, 4, \
                            5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#elif SD_LANES == 8
#define SD_QUADS(...) SD_QUAD(0, __VA_ARGS__), SD_QUAD(1, __VA_ARGS__)
#define SD_JOIN(quad, i) SD_JOIN2(quad(i), quad(i + 4))
#else
#define SD_QUADS(...) SD_QUAD(0, __VA_ARGS__)
#define SD_JOIN(quad, i) quad(i)
#endif
#define SD_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, SD_QUADS(__VA_ARGS__))

// Transposes each 4 x 4 block.
SD_INLINE void sd_transpose(sd_f32s *to, sd_f32s a, sd_f32s b, sd_f32s c, sd_f32s d) {
    sd_f32s ab_low = SD_SHUFFLE(a, b, 0, 4, 1, 5), ab_high = SD_SHUFFLE(a, b, 2, 6, 3, 7);
    sd_f32s cd_low = SD_SHUFFLE(c, d, 0, 4, 1, 5), cd_high = SD_SHUFFLE(c, d, 2, 6, 3, 7);
    to[0] = SD_SHUFFLE(ab_low, cd_low, 0, 1, 4, 5);
    to[1] = SD_SHUFFLE(ab_low, cd_low, 2, 3, 6, 7);
    to[2] = SD_SHUFFLE(ab_high, cd_high, 0, 1, 4, 5);
    to[3] = SD_SHUFFLE(ab_high, cd_high, 2, 3, 6, 7);
}
#else
#define SD_SHUFFLES 0
#define SD_RECORD(lane) (lane)
#endif

SD_INLINE void sd_to_records(sd_records *records, const sd_f32s *parts, int count) {
    sd_f32s zero = {0}, y = count > 1 ? parts[1] : zero, z = count > 2 ? parts[2] : zero, w = count > 3 ? parts[3] : zero;
#if SD_SHUFFLES
    sd_transpose(records->rows, parts[0], y, z, w);
#else
    SD_FOR_LANES {
        sd_quad quad = {parts[0][lane], y[lane], z[lane], w[lane]};
        records->quads[lane] = quad;
    }
#endif
}

// Leaves the indices in the array `at`: loading one is quicker than taking it from a register.
#define SD_SPILL(at, index)  \
    int32_t at[SD_LANES];    \
    sd_store_i32(at, index); \
    __asm__("" : "+m"(at))
#define SD_FOR_BITS(bits) _Pragma("GCC unroll 16") SD_FOR_LANES if ((bits) >> lane & 1)
#define SD_FOR_PARTS(i, count) _Pragma("GCC unroll 4") for (int i = 0; i < (count); i++)

// ---- Runs at a stride of at most 4, which together lie in that many vectors ----

#define SD_PERMUTES (SD_X86 >= 8)

SD_INLINE sd_i32s sd_permute(sd_i32s x, sd_u32s from) {
#if SD_X86 == 16
    return (sd_i32s)SD_X86_CALL(_mm512_permutexvar_epi32((__m512i)from, (__m512i)x), __builtin_shuffle(x, from));
#elif SD_X86 == 8
    return (sd_i32s)SD_X86_CALL(_mm256_permutevar8x32_epi32((__m256i)x, (__m256i)from), __builtin_shuffle(x, from));
#else
    return x;
#endif
}

// Which floats of one of those vectors belong to the run of an active lane.
SD_INLINE sd_mask sd_mask_in_memory(int vector, int count, int stride, sd_mask mask) {
    sd_u32s at = sd_steps(vector * SD_LANES, 1);
    return sd_permute(mask, at / (uint32_t)stride) & SD_MASK(at % (uint32_t)stride < (uint32_t)count);
}

SD_INLINE sd_i32s sd_interleave(int vector, const sd_f32s *parts, int count, int stride) {
    sd_u32s at = sd_steps(vector * SD_LANES, 1);
    sd_i32s words = {0};
    SD_FOR_PARTS(i, count)
        words |= sd_permute((sd_i32s)parts[i], at / (uint32_t)stride) & SD_MASK(at % (uint32_t)stride == (uint32_t)i);
    return words;
}

SD_INLINE void sd_load_interleaved(sd_f32s *parts, int count, int stride, const float *base, sd_mask mask) {
    sd_i32s words[4] = {{0}};
    SD_FOR_PARTS(vector, stride) {
        sd_i32s loaded = sd_load_active(base + vector * SD_LANES, sd_mask_in_memory(vector, count, stride, mask));
        SD_FOR_PARTS(i, count) {
            sd_u32s at = sd_steps(i, stride);
            words[i] |= sd_permute(loaded, at % SD_LANES) & SD_MASK(at / SD_LANES == (uint32_t)vector);
        }
    }
    SD_FOR_PARTS(i, count) parts[i] = (sd_f32s)words[i];
}

// ---- Any runs. `stride` is what the index steps by, if that is such a stride; else 0 ----

SD_INLINE void sd_gather_run(sd_f32s *parts, int count, int stride, const float *base, sd_i32s index, sd_mask mask) {
    if (SD_PERMUTES && stride) {
        sd_load_interleaved(parts, count, stride, base, mask);
        return;
    }
#if SD_SHUFFLES
    if (count > 1 && sd_any(mask)) {
        sd_f32s all[4];
        SD_SPILL(at, sd_all(mask) ? index : sd_select_i32(mask, index, sd_splat_i32(sd_first(index, mask))));
#define SD_RUN_OF(lane) sd_load_quad(base + at[lane], count)
        sd_transpose(all, SD_JOIN(SD_RUN_OF, 0), SD_JOIN(SD_RUN_OF, 1), SD_JOIN(SD_RUN_OF, 2), SD_JOIN(SD_RUN_OF, 3));
        SD_FOR_PARTS(i, count) parts[i] = (sd_f32s)((sd_i32s)all[i] & mask);
        return;
    }
#endif
    SD_FOR_PARTS(i, count) parts[i] = (sd_f32s)sd_gather(base + i, index, mask);
}

SD_INLINE void sd_scatter_run(const sd_f32s *parts, int count, int stride, float *base, sd_i32s index, sd_mask mask) {
    if (SD_PERMUTES && stride) {
        SD_FOR_PARTS(vector, stride)
            sd_store_active(base + vector * SD_LANES, sd_interleave(vector, parts, count, stride),
                            sd_mask_in_memory(vector, count, stride, mask));
        return;
    }
    sd_records records;
    sd_to_records(&records, parts, count);
    uint32_t active = sd_bits(mask);
    SD_SPILL(at, index);
    SD_FOR_BITS(active) sd_store_quad(base + at[lane], records.quads[SD_RECORD(lane)], count);
}
#endif
