// Threads run in the SD_LANES lanes of a vector: by default a register's worth. 1 selects the scalar code.
#if !defined(__GNUC__) || (!defined(__clang__) && __GNUC__ < 9)
#define SD_NATIVE_LANES 1
#elif defined(__AVX512F__)
#define SD_NATIVE_LANES 16
#elif defined(__AVX2__)
#define SD_NATIVE_LANES 8
#else
#define SD_NATIVE_LANES 4
#endif
#ifndef SD_LANES
#define SD_LANES SD_NATIVE_LANES
#endif
#if SD_LANES > 16 || (SD_LANES & (SD_LANES - 1))
#error "SD_LANES must be 1, 2, 4, 8 or 16"
#endif

#if SD_LANES > 1
#if SD_LANES == SD_NATIVE_LANES && defined(__SSE2__)
#define SD_X86 SD_LANES
// GCC takes longer to read <immintrin.h> than to compile a small kernel, so it gets the built-ins behind that.
#ifdef __clang__
#include <immintrin.h>
#define SD_X86_CALL(intrinsic, builtin) intrinsic
#else
#define SD_X86_CALL(intrinsic, builtin) builtin
#endif
#else
#define SD_X86 0
#endif
#if SD_LANES == 4 && defined(__aarch64__)
#define SD_NEON 1
#include <arm_neon.h>
#else
#define SD_NEON 0
#endif

#pragma GCC diagnostic ignored "-Wpsabi"
#pragma GCC diagnostic ignored "-Wuninitialized" // a masked store keeps the other lanes, set or not
#ifdef __clang__
#pragma clang fp contract(fast) // as GCC does: a product and a sum may fuse although they are separate statements
#else
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#define SD_INLINE static inline __attribute__((always_inline, unused))
#define SD_OUTLINE static __attribute__((noinline, unused))
#define SD_FOR_LANES for (int lane = 0; lane < SD_LANES; lane++)
#define SD_FOR_ACTIVE(mask) SD_FOR_LANES if ((mask)[lane])

// A `bool` in each lane, as 0 or -1.
typedef int32_t sd_mask __attribute__((vector_size(4 * SD_LANES)));

#define SD_VECTOR(name, T, Bits)                                                                       \
    typedef T sd_##name##s __attribute__((vector_size(sizeof(T) * SD_LANES)));                         \
    SD_INLINE sd_##name##s sd_splat_##name(T x) {                                                      \
        sd_##name##s zero = {0};                                                                       \
        return x - zero;                                                                               \
    }                                                                                                  \
    SD_INLINE sd_##name##s sd_select_##name(sd_mask mask, sd_##name##s a, sd_##name##s b) {            \
        Bits picks = __builtin_convertvector(mask, Bits);                                              \
        return (sd_##name##s)(((Bits)a & picks) | ((Bits)b & ~picks));                                 \
    }                                                                                                  \
    SD_INLINE sd_##name##s sd_load_##name(const void *from) {                                          \
        sd_##name##s x;                                                                                \
        memcpy(&x, from, sizeof x);                                                                    \
        return x;                                                                                      \
    }                                                                                                  \
    SD_INLINE void sd_store_##name(void *to, sd_##name##s x) { memcpy(to, &x, sizeof x); }
SD_VECTOR(i8, int8_t, sd_i8s)
SD_VECTOR(u8, uint8_t, sd_i8s)
SD_VECTOR(i16, int16_t, sd_i16s)
SD_VECTOR(u16, uint16_t, sd_i16s)
SD_VECTOR(i32, int32_t, sd_i32s)
SD_VECTOR(u32, uint32_t, sd_i32s)
SD_VECTOR(i64, int64_t, sd_i64s)
SD_VECTOR(u64, uint64_t, sd_i64s)
SD_VECTOR(f32, float, sd_i32s)
SD_VECTOR(f64, double, sd_i64s)

typedef struct { sd_f32s at[2]; } sd_run2;
typedef struct { sd_f32s at[3]; } sd_run3;
typedef struct { sd_f32s at[4]; } sd_run4;

// Nothing is fused or reordered across these two.
SD_INLINE sd_f32s sd_pin_f32s(sd_f32s x) {
#if SD_X86
    __asm__("" : "+v"(x));
#elif SD_NEON
    __asm__("" : "+w"(x));
#else
    __asm__("" : "+m"(x));
#endif
    return x;
}

SD_INLINE sd_f64s sd_pin_f64s(sd_f64s x) {
    __asm__("" : "+m"(x));
    return x;
}

SD_INLINE sd_u32s sd_lane_numbers(void) {
    static const uint32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return sd_load_u32(numbers);
}

SD_INLINE sd_u32s sd_steps(uint32_t first, int32_t stride) { return first + sd_lane_numbers() * (uint32_t)stride; }

// ---- Masks ----

#define SD_MASK(comparison) __builtin_convertvector(comparison, sd_mask)
#define SD_ALL sd_splat_i32(-1)

SD_INLINE uint32_t sd_bits(sd_mask mask) {
#if SD_X86 == 16
    return SD_X86_CALL(_mm512_test_epi32_mask((__m512i)mask, (__m512i)mask),
        __builtin_ia32_ptestmd512(mask, mask, 0xffff));
#elif SD_X86 == 8
    return (uint32_t)SD_X86_CALL(_mm256_movemask_ps((__m256)mask), __builtin_ia32_movmskps256((sd_f32s)mask));
#elif SD_X86 == 4
    return (uint32_t)SD_X86_CALL(_mm_movemask_ps((__m128)mask), __builtin_ia32_movmskps((sd_f32s)mask));
#elif SD_NEON
    return vaddvq_u32((uint32x4_t)((sd_u32s)mask & (1u << sd_lane_numbers())));
#else
    uint32_t bits = 0;
    SD_FOR_ACTIVE(mask) bits |= 1u << lane;
    return bits;
#endif
}

SD_INLINE int sd_any(sd_mask mask) { return sd_bits(mask) != 0; }
SD_INLINE int sd_all(sd_mask mask) { return sd_bits(mask) == (1u << SD_LANES) - 1; }

// The lowest active lane, or the last if there is none.
SD_INLINE int32_t sd_first(sd_i32s x, sd_mask mask) { return x[__builtin_ctz(sd_bits(mask) | 1u << (SD_LANES - 1))]; }

SD_INLINE int32_t sd_max_lane(sd_i32s x) {
    int32_t best = INT32_MIN;
    SD_FOR_LANES best = x[lane] > best ? x[lane] : best;
    return best;
}

// ---- Scalars of other sizes than 32 bits in memory. Inactive lanes touch none. ----

#define SD_MEMORY(name, T)                                                                       \
    SD_OUTLINE sd_##name##s sd_gather_##name(const void *base, sd_i32s index, sd_mask mask) {    \
        T parts[SD_LANES] = {0};                                                                 \
        SD_FOR_ACTIVE(mask) memcpy(&parts[lane], (const T *)base + index[lane], sizeof(T));      \
        return sd_load_##name(parts);                                                            \
    }                                                                                            \
    SD_OUTLINE void sd_scatter_##name(void *base, sd_i32s index, sd_##name##s x, sd_mask mask) { \
        T parts[SD_LANES];                                                                       \
        sd_store_##name(parts, x);                                                               \
        SD_FOR_ACTIVE(mask) memcpy((T *)base + index[lane], &parts[lane], sizeof(T));            \
    }                                                                                            \
    SD_INLINE sd_##name##s sd_load_active_##name(const void *from, sd_mask mask) {               \
        if (sd_all(mask))                                                                        \
            return sd_load_##name(from);                                                         \
        return sd_gather_##name(from, (sd_i32s)sd_lane_numbers(), mask);                         \
    }                                                                                            \
    SD_INLINE void sd_store_active_##name(void *to, sd_##name##s x, sd_mask mask) {              \
        if (sd_all(mask))                                                                        \
            sd_store_##name(to, x);                                                              \
        else                                                                                     \
            sd_scatter_##name(to, (sd_i32s)sd_lane_numbers(), x, mask);                          \
    }
SD_MEMORY(i8, int8_t)
SD_MEMORY(i16, int16_t)
SD_MEMORY(i64, int64_t)

// ---- 32-bit words in memory. Inactive lanes touch none. ----

SD_INLINE sd_i32s sd_gather(const void *base, sd_i32s index, sd_mask mask) {
#if SD_X86 == 16
    return (sd_i32s)SD_X86_CALL(_mm512_mask_i32gather_epi32(_mm512_setzero_si512(), sd_bits(mask), (__m512i)index, base, 4),
        __builtin_ia32_gathersiv16si(sd_splat_i32(0), base, index, sd_bits(mask), 4));
#elif SD_X86 == 8
    return (sd_i32s)SD_X86_CALL(_mm256_mask_i32gather_epi32(_mm256_setzero_si256(), (const int *)base, (__m256i)index,
                                                (__m256i)mask, 4),
        __builtin_ia32_gathersiv8si(sd_splat_i32(0), (const int *)base, index, mask, 4));
#else
    int32_t words[SD_LANES] = {0};
    SD_FOR_ACTIVE(mask) memcpy(&words[lane], (const int32_t *)base + index[lane], 4);
    return sd_load_i32(words);
#endif
}

SD_OUTLINE void sd_scatter(void *base, sd_i32s index, sd_i32s x, sd_mask mask) {
    for (uint32_t left = sd_bits(mask); left; left &= left - 1) {
        int lane = __builtin_ctz(left);
        int32_t word = x[lane];
        memcpy((int32_t *)base + index[lane], &word, 4);
    }
}

// Some processors do not fetch ahead of masked accesses, so these two avoid them where they can.
SD_INLINE sd_i32s sd_load_active(const void *from, sd_mask mask) {
    if (__builtin_expect(sd_all(mask), 1))
        return sd_load_i32(from);
#if SD_X86 == 16
    return (sd_i32s)SD_X86_CALL(_mm512_maskz_loadu_epi32(sd_bits(mask), from),
        __builtin_ia32_loaddqusi512_mask((const int *)from, sd_splat_i32(0), sd_bits(mask)));
#elif SD_X86 == 8
    return (sd_i32s)SD_X86_CALL(_mm256_maskload_epi32((const int *)from, (__m256i)mask),
        __builtin_ia32_maskloadd256((const sd_i32s *)from, mask));
#else
    return sd_gather(from, (sd_i32s)sd_lane_numbers(), mask);
#endif
}

SD_INLINE void sd_store_active(void *to, sd_i32s x, sd_mask mask) {
    if (__builtin_expect(sd_all(mask), 1)) {
        sd_store_i32(to, x);
        return;
    }
#if SD_X86 == 16
    SD_X86_CALL(_mm512_mask_storeu_epi32(to, sd_bits(mask), (__m512i)x),
        __builtin_ia32_storedqusi512_mask((int *)to, x, sd_bits(mask)));
#elif SD_X86 == 8
    SD_X86_CALL(_mm256_maskstore_epi32((int *)to, (__m256i)mask, (__m256i)x),
        __builtin_ia32_maskstored256((sd_i32s *)to, mask, x));
#else
    sd_scatter(to, (sd_i32s)sd_lane_numbers(), x, mask);
#endif
}

// Whether the active lanes' indices are `*start` plus their lane numbers.
SD_INLINE int sd_consecutive(sd_i32s index, sd_mask mask, int32_t *start) {
    sd_i32s starts = (sd_i32s)((sd_u32s)index - sd_lane_numbers());
    *start = sd_first(starts, mask);
    return !sd_any((sd_mask)(starts != *start) & mask);
}

// These two are for indices of which nothing is known.
SD_INLINE sd_i32s sd_read(const void *base, sd_i32s index, sd_mask mask) {
    int32_t start;
    if (sd_consecutive(index, mask, &start))
        return sd_load_active((const int32_t *)base + start, mask);
    return sd_gather(base, index, mask);
}

SD_INLINE void sd_write(void *base, sd_i32s index, sd_i32s x, sd_mask mask) {
    int32_t start;
    if (sd_consecutive(index, mask, &start))
        sd_store_active((int32_t *)base + start, x, mask);
    else
        sd_scatter(base, index, x, mask);
}

// ---- Arithmetic on `float` ----

SD_INLINE sd_f32s sd_abs_lanes(sd_f32s x) { return (sd_f32s)((sd_i32s)x & INT32_MAX); }

SD_INLINE sd_f32s sd_copysign_lanes(sd_f32s x, sd_f32s sign) {
    return (sd_f32s)(((sd_i32s)x & INT32_MAX) | ((sd_i32s)sign & INT32_MIN));
}

SD_INLINE sd_f32s sd_sqrt_lanes(sd_f32s x) {
#if SD_X86 == 16
    return (sd_f32s)SD_X86_CALL(_mm512_sqrt_ps((__m512)x), __builtin_ia32_sqrtps512_mask(x, x, -1, 4));
#elif SD_X86 == 8
    return (sd_f32s)SD_X86_CALL(_mm256_sqrt_ps((__m256)x), __builtin_ia32_sqrtps256(x));
#elif SD_X86 == 4
    return (sd_f32s)SD_X86_CALL(_mm_sqrt_ps((__m128)x), __builtin_ia32_sqrtps(x));
#elif SD_NEON
    return (sd_f32s)vsqrtq_f32((float32x4_t)x);
#else
    SD_FOR_LANES x[lane] = sqrtf(x[lane]);
    return x;
#endif
}

// Clears the other factor and not the product, which can then still fuse with a sum.
SD_INLINE sd_f32s sd_mulz_lanes(sd_f32s x, sd_f32s y) {
#if SD_X86 == 16
    sd_i32s table = sd_splat_i32(0x800); // for a zero, 0; for any other class of float, no change
    return x * (sd_f32s)SD_X86_CALL(_mm512_fixupimm_ps((__m512)y, (__m512)x, (__m512i)table, 0),
                                    __builtin_ia32_fixupimmps512_mask(y, x, table, 0, -1, 4));
#else
    return x * (sd_f32s)((sd_i32s)y & SD_MASK(x != 0));
#endif
}

// Rounds once, on every processor.
SD_INLINE sd_f32s sd_fused_lanes(sd_f32s a, sd_f32s b, sd_f32s c) {
#if SD_X86 == 16 || (SD_X86 && defined(__FMA__))
    __asm__("vfmadd231ps {%2, %1, %0|%0, %1, %2}" : "+v"(c) : "v"(a), "v"(b));
#elif SD_NEON
    c = (sd_f32s)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
#else
    SD_FOR_LANES c[lane] = fmaf(a[lane], b[lane], c[lane]);
#endif
    return c;
}

// Saturates, and a NaN gives 0.
SD_INLINE sd_i32s sd_to_i32_lanes(sd_f32s x) {
    sd_mask fits = (sd_mask)(sd_abs_lanes(x) < 2147483648.0f);
    sd_i32s limit = ((sd_mask)(x > 0.0f) & INT32_MAX) | ((sd_mask)(x < 0.0f) & INT32_MIN);
    return sd_select_i32(fits, __builtin_convertvector((sd_f32s)((sd_i32s)x & fits), sd_i32s), limit);
}

SD_INLINE sd_u32s sd_to_u32_lanes(sd_f32s x) {
    sd_mask over = (sd_mask)(x >= 4294967296.0f), fits = (sd_mask)(x > 0.0f) & ~over;
    return __builtin_convertvector((sd_f32s)((sd_i32s)x & fits), sd_u32s) | (sd_u32s)over;
}

SD_INLINE sd_f32s sd_trunc_lanes(sd_f32s x) {
    sd_mask small = (sd_mask)(sd_abs_lanes(x) < 8388608.0f);
    sd_i32s whole = __builtin_convertvector((sd_f32s)((sd_i32s)x & small), sd_i32s);
    return sd_select_f32(small, sd_copysign_lanes(__builtin_convertvector(whole, sd_f32s), x), x);
}

SD_INLINE sd_f32s sd_floor_lanes(sd_f32s x) {
    sd_f32s whole = sd_trunc_lanes(x);
    return sd_select_f32((sd_mask)(whole > x), whole - 1.0f, whole);
}

SD_INLINE sd_f32s sd_ceil_lanes(sd_f32s x) { return -sd_floor_lanes(-x); }

SD_INLINE sd_f32s sd_round_lanes(sd_f32s x) {
    sd_f32s whole = sd_trunc_lanes(x), part = sd_abs_lanes(x - whole), half = whole * 0.5f;
    sd_mask away = (sd_mask)(part > 0.5f) | ((sd_mask)(part == 0.5f) & (sd_mask)(sd_trunc_lanes(half) != half));
    return sd_select_f32(away, whole + sd_copysign_lanes(sd_splat_f32(1.0f), x), whole);
}

// ---- Functions: from glibc's libmvec where it has them, which -lm links, and otherwise lane by lane ----

#if defined(__GLIBC__) && defined(__x86_64__) && SD_X86
#define SD_MVEC_LEVEL (__GLIBC_PREREQ(2, 22) + __GLIBC_PREREQ(2, 35))
#elif defined(__GLIBC__) && SD_NEON
#define SD_MVEC_LEVEL (__GLIBC_PREREQ(2, 38) + __GLIBC_PREREQ(2, 40))
#else
#define SD_MVEC_LEVEL 0
#endif
#if SD_X86 == 16
#define SD_MVEC_PREFIX "_ZGVeN16"
#elif SD_X86 == 8
#define SD_MVEC_PREFIX "_ZGVdN8"
#elif SD_X86 == 4
#define SD_MVEC_PREFIX "_ZGVbN4"
#else
#define SD_MVEC_PREFIX "_ZGVnN4"
#endif

#define SD_MVEC1(name) sd_f32s sd_##name##_lanes(sd_f32s) __asm__(SD_MVEC_PREFIX "v_" #name "f") __attribute__((const));
#define SD_MVEC2(name) \
    sd_f32s sd_##name##_lanes(sd_f32s, sd_f32s) __asm__(SD_MVEC_PREFIX "vv_" #name "f") __attribute__((const));
#define SD_LIBM1(name)                                \
    SD_OUTLINE sd_f32s sd_##name##_lanes(sd_f32s x) { \
        SD_FOR_LANES x[lane] = name##f(x[lane]);      \
        return x;                                     \
    }
#define SD_LIBM2(name)                                           \
    SD_OUTLINE sd_f32s sd_##name##_lanes(sd_f32s x, sd_f32s y) { \
        SD_FOR_LANES x[lane] = name##f(x[lane], y[lane]);        \
        return x;                                                \
    }
#define SD_FIRST_FUNCTIONS(ONE) ONE(exp) ONE(log) ONE(sin) ONE(cos)
#define SD_LATER_FUNCTIONS(ONE, TWO)                                                                     \
    ONE(exp2) ONE(log2) ONE(tan) ONE(asin) ONE(acos) ONE(atan) ONE(sinh) ONE(cosh) ONE(tanh) ONE(asinh) \
    ONE(acosh) ONE(atanh) TWO(pow) TWO(atan2)
#if SD_MVEC_LEVEL > 0
SD_FIRST_FUNCTIONS(SD_MVEC1)
#else
SD_FIRST_FUNCTIONS(SD_LIBM1)
#endif
#if SD_MVEC_LEVEL > 1
SD_LATER_FUNCTIONS(SD_MVEC1, SD_MVEC2)
#else
SD_LATER_FUNCTIONS(SD_LIBM1, SD_LIBM2)
#endif

// libmvec takes each lane that underflows through scalar code, and the tail of a Gaussian is full of them.
SD_INLINE sd_f32s sd_exp_or_zero(sd_f32s x) {
    sd_mask vanishes = (sd_mask)(x < -104.0f);
    return (sd_f32s)((sd_i32s)sd_exp_lanes((sd_f32s)((sd_i32s)x & ~vanishes)) & ~vanishes);
}
#endif
