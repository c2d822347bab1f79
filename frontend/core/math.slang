// Functions of scalars, which also apply to each element of a vector or a matrix. Those with a body get their
// derivatives from it.

// ---- Signs and order ----

[__elementwise] __op(abs) T abs<T : __BuiltinArithmeticType>(T x);
[__elementwise] __op(min) T min<T : __BuiltinArithmeticType>(T x, T y);
[__elementwise] __op(max) T max<T : __BuiltinArithmeticType>(T x, T y);
[__elementwise] __op(clamp) T clamp<T : __BuiltinArithmeticType>(T x, T low, T high);
[__elementwise] __op(abs) T fabs<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(min) T fmin<T : __BuiltinFloatingPointType>(T x, T y);
[__elementwise] __op(max) T fmax<T : __BuiltinFloatingPointType>(T x, T y);
[__elementwise] __op(copysign) T copysign<T : __BuiltinFloatingPointType>(T x, T y);
[__elementwise] int sign<T : __BuiltinArithmeticType>(no_diff T x) { return int(x > T(0)) - int(x < T(0)); }
[__elementwise] T saturate<T : __BuiltinFloatingPointType>(T x) { return clamp(x, T(0), T(1)); }
[__elementwise] T min3<T : __BuiltinArithmeticType>(T x, T y, T z) { return min(x, min(y, z)); }
[__elementwise] T max3<T : __BuiltinArithmeticType>(T x, T y, T z) { return max(x, max(y, z)); }
[__elementwise] T median3<T : __BuiltinArithmeticType>(T x, T y, T z) { return max(min(x, y), min(max(x, y), z)); }
[__elementwise] T fmin3<T : __BuiltinFloatingPointType>(T x, T y, T z) { return min(x, min(y, z)); }
[__elementwise] T fmax3<T : __BuiltinFloatingPointType>(T x, T y, T z) { return max(x, max(y, z)); }
[__elementwise] T fmedian3<T : __BuiltinFloatingPointType>(T x, T y, T z) { return max(min(x, y), min(max(x, y), z)); }
[__elementwise] T fdim<T : __BuiltinFloatingPointType>(T x, T y) { return max(x - y, T(0)); }

// In generic code too, vectors and matrices are compared by element.
__op(min) T min<T : __Operable>(T x, T y);
__op(max) T max<T : __Operable>(T x, T y);

T min<T : IComparable>(T x, T y) where optional T : __Operable {
    if (T is __Operable)
        return __least(x, y);
    else
        return y.lessThan(x) ? y : x;
}

T max<T : IComparable>(T x, T y) where optional T : __Operable {
    if (T is __Operable)
        return __greatest(x, y);
    else
        return x.lessThan(y) ? y : x;
}

__op(min) T __least<T>(T x, T y);
__op(max) T __greatest<T>(T x, T y);

// ---- Arithmetic and rounding ----

[__elementwise] __op(fma) T fma<T : __BuiltinFloatingPointType>(T x, T y, T z);
[__elementwise] __op(rem) T fmod<T : __BuiltinFloatingPointType>(T x, T y);
[__elementwise] __op(div) T divide<T : __BuiltinFloatingPointType>(T x, T y);
[__elementwise] T mad<T : __BuiltinArithmeticType>(T x, T y, T z) { return x * y + z; }
[__elementwise] T rcp<T : __BuiltinFloatingPointType>(T x) { return T(1) / x; }
[__elementwise] __op(floor) T floor<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(ceil) T ceil<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(trunc) T trunc<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(round) T round<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(round) T rint<T : __BuiltinFloatingPointType>(T x);
[__elementwise] T frac<T : __BuiltinFloatingPointType>(T x) { return x - floor(x); }
[__elementwise] T fract<T : __BuiltinFloatingPointType>(T x) { return frac(x); }

[__elementwise] T modf<T : __BuiltinFloatingPointType>(T x, out T whole) {
    whole = trunc(x);
    return isinf(x) ? T(0) : x - whole;
}

// ---- Interpolation ----

[__elementwise] T lerp<T : __BuiltinFloatingPointType>(T x, T y, T s) { return x + (y - x) * s; }
[__elementwise] T step<T : __BuiltinFloatingPointType>(T edge, T x) { return x < edge ? T(0) : T(1); }

[__elementwise] T smoothstep<T : __BuiltinFloatingPointType>(T low, T high, T x) {
    let t = saturate((x - low) / (high - low));
    return t * t * (T(3) - T(2) * t);
}

// ---- Powers and logarithms ----

[__elementwise] __op(sqrt) T sqrt<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(rsqrt) T rsqrt<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(exp) T exp<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(exp2) T exp2<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(log) T log<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(log2) T log2<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(pow) T pow<T : __BuiltinFloatingPointType>(T x, T y);
[__elementwise] __op(pow) T powr<T : __BuiltinFloatingPointType>(T x, T y);
[__elementwise] T exp10<T : __BuiltinFloatingPointType>(T x) { return pow(T(10), x); }
[__elementwise] T log10<T : __BuiltinFloatingPointType>(T x) { return log2(x) * T(0.30102999566398120l); }
[__elementwise] T ldexp<T : __BuiltinFloatingPointType>(T x, T exponent) { return x * exp2(exponent); }

// In two steps, as the power alone may be out of range.
[__elementwise] T ldexp<T : __BuiltinFloatingPointType, E : __BuiltinIntegerType>(T x, E exponent) {
    let part = exponent / E(2);
    return x * exp2(T(int(part))) * exp2(T(int(exponent - part)));
}

[__elementwise] T frexp<T : __BuiltinFloatingPointType>(T x, out int exponent) {
    exponent = 0;
    if (x == T(0) || !isfinite(x))
        return x;
    exponent = int(floor(log2(abs(x)))) + 1;
    let magnitude = abs(ldexp(x, -exponent)); // the logarithm may have rounded across a power of two
    exponent += int(magnitude >= T(1)) - int(magnitude < T(0.5));
    return ldexp(x, -exponent);
}

// ---- Angles ----

[__elementwise] __op(sin) T sin<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(cos) T cos<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(tan) T tan<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(asin) T asin<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(acos) T acos<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(atan) T atan<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(sinh) T sinh<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(cosh) T cosh<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(tanh) T tanh<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(asinh) T asinh<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(acosh) T acosh<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(atanh) T atanh<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(atan2) T atan2<T : __BuiltinFloatingPointType>(T y, T x);
[__elementwise] T radians<T : __BuiltinFloatingPointType>(T x) { return x * T(0.017453292519943296l); }
[__elementwise] T degrees<T : __BuiltinFloatingPointType>(T x) { return x * T(57.295779513082321l); }

[__elementwise] void sincos<T : __BuiltinFloatingPointType>(T x, out T sine, out T cosine) {
    sine = sin(x);
    cosine = cos(x);
}

// Whole turns are removed first, which is exact.
T __halfTurnsToRadians<T : __BuiltinFloatingPointType>(T x) {
    return (x - T(2) * round(x * T(0.5))) * T(3.1415926535897932l);
}
[__elementwise] T sinpi<T : __BuiltinFloatingPointType>(T x) { return sin(__halfTurnsToRadians(x)); }
[__elementwise] T cospi<T : __BuiltinFloatingPointType>(T x) { return cos(__halfTurnsToRadians(x)); }
[__elementwise] T tanpi<T : __BuiltinFloatingPointType>(T x) { return tan(__halfTurnsToRadians(x)); }

// ---- Classes of numbers ----

[__elementwise] __op(is_nan) bool isnan<T : __BuiltinFloatingPointType>(no_diff T x);
[__elementwise] bool isinf<T : __BuiltinFloatingPointType>(no_diff T x) { return abs(x) == T(1.#INF); }
[__elementwise] bool isfinite<T : __BuiltinFloatingPointType>(no_diff T x) { return abs(x) < T(1.#INF); }

[__elementwise] T nextafter<T : __BuiltinFloatingPointType>(no_diff T x, no_diff T toward) {
    if (isnan(x) || isnan(toward) || x == toward)
        return x == toward ? toward : x + toward;
    let from = x == T(0) ? copysign(x, toward) : x;
    let change = x == T(0) || (toward > x) == (x > T(0)) ? 1 : -1;
    if (sizeof(T) == 2)
        return reinterpret<T>(reinterpret<int16_t>(from) + int16_t(change));
    else if (sizeof(T) == 4)
        return reinterpret<T>(reinterpret<int>(from) + change);
    else
        return reinterpret<T>(reinterpret<int64_t>(from) + int64_t(change));
}

T floatCast<T : __BuiltinFloatingPointType, U : __BuiltinFloatingPointType>(U x) { return __realCast<T>(x); }

// ---- Logic, with both sides evaluated ----

[__elementwise] __op(and) bool and(bool x, bool y);
[__elementwise] __op(or) bool or(bool x, bool y);
