// Geometry and linear algebra. The IR has no operation for any of it, so all derivatives come from these bodies.

// ---- Reductions ----

bool all<T : __BuiltinType>(no_diff T x) { return bool(x); }
bool any<T : __BuiltinType>(no_diff T x) { return bool(x); }

bool all<T : __BuiltinType, let N : int>(no_diff vector<T, N> x) {
    bool result = bool(x[0]);
    [ForceUnroll] for (int i = 1; i < N; i++)
        result = result & bool(x[i]);
    return result;
}

bool any<T : __BuiltinType, let N : int>(no_diff vector<T, N> x) {
    bool result = bool(x[0]);
    [ForceUnroll] for (int i = 1; i < N; i++)
        result = result | bool(x[i]);
    return result;
}

bool all<T : __BuiltinType, let R : int, let C : int>(no_diff matrix<T, R, C> x) {
    bool result = all(x[0]);
    [ForceUnroll] for (int row = 1; row < R; row++)
        result = result & all(x[row]);
    return result;
}

bool any<T : __BuiltinType, let R : int, let C : int>(no_diff matrix<T, R, C> x) {
    bool result = any(x[0]);
    [ForceUnroll] for (int row = 1; row < R; row++)
        result = result | any(x[row]);
    return result;
}

T dot<T : __BuiltinArithmeticType>(T x, T y) { return x * y; }

T dot<T : __BuiltinArithmeticType, let N : int>(vector<T, N> x, vector<T, N> y) {
    let products = x * y;
    T sum = products[0];
    [ForceUnroll] for (int i = 1; i < N; i++)
        sum = sum + products[i];
    return sum;
}

float dot2add(half2 x, half2 y, float sum) { return float(dot(x, y)) + sum; }
uint dot4add_u8packed(uint x, uint y, uint sum) { return dot(unpack_u8u32(x), unpack_u8u32(y)) + sum; }
int dot4add_i8packed(uint x, uint y, int sum) { return dot(unpack_s8s32(x), unpack_s8s32(y)) + sum; }

// Drops the last lanes, or adds zeros.
vector<T, N> __vectorReshape<let N : int, T : __BuiltinType, let M : int>(vector<T, M> x) {
    vector<T, N> reshaped = {};
    [ForceUnroll] for (int i = 0; i < min(N, M); i++)
        reshaped[i] = x[i];
    return reshaped;
}

// ---- Geometry ----

// The slope is 0 at the origin, where that of `sqrt` is finite.
T length<T : __BuiltinFloatingPointType, let N : int>(vector<T, N> x) { return sqrt(dot(x, x)); }
T length<T : __BuiltinFloatingPointType>(T x) { return abs(x); }

T distance<T : __BuiltinFloatingPointType, let N : int>(vector<T, N> x, vector<T, N> y) { return length(x - y); }
T distance<T : __BuiltinFloatingPointType>(T x, T y) { return abs(x - y); }

// The derivative of `rsqrt(dot(x, x))` would overflow for much longer vectors than this one does.
vector<T, N> normalize<T : __BuiltinFloatingPointType, let N : int>(vector<T, N> x) { return x * (T(1) / length(x)); }
T normalize<T : __BuiltinFloatingPointType>(T x) { return x / abs(x); }

vector<T, 3> cross<T : __BuiltinArithmeticType>(vector<T, 3> x, vector<T, 3> y) {
    return x.yzx * y.zxy - x.zxy * y.yzx;
}

vector<T, N> reflect<T : __BuiltinFloatingPointType, let N : int>(vector<T, N> incident, vector<T, N> normal) {
    return incident - normal * (T(2) * dot(normal, incident));
}

T reflect<T : __BuiltinFloatingPointType>(T incident, T normal) { return incident - T(2) * normal * incident * normal; }

vector<T, N> refract<T : __BuiltinFloatingPointType, let N : int>(vector<T, N> incident, vector<T, N> normal, T eta) {
    let cosine = dot(normal, incident);
    let discriminant = T(1) - eta * eta * (T(1) - cosine * cosine);
    if (discriminant < T(0))
        return vector<T, N>(T(0));
    return incident * eta - normal * (eta * cosine + sqrt(discriminant));
}

T refract<T : __BuiltinFloatingPointType>(T incident, T normal, T eta) {
    return refract(vector<T, 2>(incident, T(0)), vector<T, 2>(normal, T(0)), eta).x;
}

vector<T, N> faceforward<T : __BuiltinFloatingPointType, let N : int>(
    vector<T, N> normal, vector<T, N> incident, vector<T, N> reference) {
    return dot(reference, incident) < T(0) ? normal : -normal;
}

vector<T, 4> dst<T : __BuiltinFloatingPointType>(vector<T, 4> x, vector<T, 4> y) {
    return vector<T, 4>(T(1), x.y * y.y, x.z, y.w);
}

float4 lit(float normalDotLight, float normalDotHalf, float shininess) {
    let specular = normalDotLight < 0 || normalDotHalf < 0 ? 0.0 : pow(normalDotHalf, shininess);
    return float4(1, max(normalDotLight, 0.0), specular, 1);
}

// ---- Matrices ----

T mul<T : __BuiltinArithmeticType>(T x, T y) { return x * y; }
vector<T, N> mul<T : __BuiltinArithmeticType, let N : int>(vector<T, N> x, T y) { return x * y; }
vector<T, N> mul<T : __BuiltinArithmeticType, let N : int>(T x, vector<T, N> y) { return x * y; }
matrix<T, R, C> mul<T : __BuiltinArithmeticType, let R : int, let C : int>(matrix<T, R, C> x, T y) { return x * y; }
matrix<T, R, C> mul<T : __BuiltinArithmeticType, let R : int, let C : int>(T x, matrix<T, R, C> y) { return x * y; }
T mul<T : __BuiltinArithmeticType, let N : int>(vector<T, N> x, vector<T, N> y) { return dot(x, y); }

vector<T, C> mul<T : __BuiltinArithmeticType, let R : int, let C : int>(vector<T, R> x, matrix<T, R, C> y) {
    vector<T, C> sum = x[0] * y[0];
    [ForceUnroll] for (int row = 1; row < R; row++)
        sum = sum + x[row] * y[row];
    return sum;
}

vector<T, R> mul<T : __BuiltinArithmeticType, let R : int, let C : int>(matrix<T, R, C> x, vector<T, C> y) {
    vector<T, R> product = {};
    [ForceUnroll] for (int row = 0; row < R; row++)
        product[row] = dot(x[row], y);
    return product;
}

matrix<T, R, C> mul<T : __BuiltinArithmeticType, let R : int, let N : int, let C : int>(
    matrix<T, R, N> x, matrix<T, N, C> y) {
    matrix<T, R, C> product = {};
    [ForceUnroll] for (int row = 0; row < R; row++)
        product[row] = mul(x[row], y);
    return product;
}

matrix<T, C, R> transpose<T : __BuiltinType, let R : int, let C : int>(matrix<T, R, C> x) {
    matrix<T, C, R> transposed = {};
    [ForceUnroll] for (int column = 0; column < C; column++) {
        vector<T, R> gathered = {};
        [ForceUnroll] for (int row = 0; row < R; row++)
            gathered[row] = x[row][column];
        transposed[column] = gathered;
    }
    return transposed;
}

// The determinant of the 2 by 2 block in rows `row` and `row + 1` and in two columns.
T __minor<T : __BuiltinArithmeticType, let N : int>(matrix<T, N, N> m, int row, int left, int right) {
    return m[row][left] * m[row + 1][right] - m[row][right] * m[row + 1][left];
}

// By minors, with no division, so the derivative is right for a singular matrix too.
T determinant<T : __BuiltinArithmeticType, let N : int>(matrix<T, N, N> m) {
    if (N == 1)
        return m[0][0];
    else if (N == 2)
        return __minor(m, 0, 0, 1);
    else if (N == 3)
        return m[0][0] * __minor(m, 1, 1, 2) - m[0][1] * __minor(m, 1, 0, 2) + m[0][2] * __minor(m, 1, 0, 1);
    else
        return __minor(m, 0, 0, 1) * __minor(m, 2, 2, 3) - __minor(m, 0, 0, 2) * __minor(m, 2, 1, 3) +
               __minor(m, 0, 0, 3) * __minor(m, 2, 1, 2) + __minor(m, 0, 1, 2) * __minor(m, 2, 0, 3) -
               __minor(m, 0, 1, 3) * __minor(m, 2, 0, 2) + __minor(m, 0, 2, 3) * __minor(m, 2, 0, 1);
}
