// The fixed parts of random programs and kernels.
#include "tools/fuzz/grammar.h"

// clang-format off
const Template declarations[] = {
    {'d',
     "struct Note\n{\n    float value, other;\n"
     "    __init(float x, float y) { value = x; other = sin(y); }\n"
     "    float total() { return 0.5 * (value + other); }\n"
     "    [mutating] void add(float x) { other = value; value = sin(value + x); }\n}\n", USES_DROPS},
    {'d',
     "RWStructuredBuffer<float> results, cells, diary, vault, vaultSlopes;\n"
     "StructuredBuffer<float> table;\n"
     "static int me;\n"
     "static float remembered;\n", USES_SUBJECT},
    {'d', "RWStructuredBuffer<float> mirror; // is `cells` from its second element on\n", USES_SUBJECT | USES_OVERLAP},
    {'d',
     "static float spare;\n"
     "static Note jotted;\n"
     "groupshared float board[12];\n"
     "float recall() { return spare; }\n"
     "[Differentiable] float passOn(float x) { spare = x; return sin(spare); }\n"
     "void jot(float x) { spare = sin(x); }\n", USES_DROPS | USES_EFFECTS},
    // Each of the kernel's three calls has 1,024 bits of the trail.
    {'d',
     "RWStructuredBuffer<uint> trail;\n"
     "static int decided, calls;\n"
     "#ifdef REPLAY\n"
     "[Differentiable] bool noted(bool c) { int k = decided++; return (trail[k / 32 % 384] >> k % 32 & 1) != 0; }\n"
     "[Differentiable] int notedIndex(int i) { return noted(false) ? 2 : 1; }\n"
     "[Differentiable] float notedStep(float x) { return noted(false) ? 2.0 : 1.0; }\n"
     "#define unnoted(c) false\n"
     "#elif defined(UNTIED)\n"
     "#define noted(c) (me > 4)\n#define unnoted(c) (me > 4)\n#define notedIndex(i) 1\n#define notedStep(x) 2.0\n"
     "#else\n"
     "[Differentiable] bool noted(bool c) { int k = decided++; trail[k / 32] |= uint(c || k % 1024 == 1023) << k % 32; return c; }\n"
     "[Differentiable] int notedIndex(int i) { noted(i == 2); return i; }\n"
     "[Differentiable] float notedStep(float x) { noted(x == 2.0); return x; }\n"
     "#define unnoted(c) (c)\n"
     "#endif\n", USES_SUBJECT | USES_TIES},
    {'d',
     "float takeEffects() { float sum = cells[me] + cells[me + 1] + cells[me + 2] + remembered;"
     " cells[me] = 0.5; cells[me + 1] = -0.75; cells[me + 2] = 0.0; remembered = 0.25;", USES_SUBJECT},
    {'d',
     " sum += spare + jotted.total() + board[me] + board[me + 1] + diary[me] + diary[me + 1];"
     " spare = diary[me] = board[me + 1] = 0.75; diary[me + 1] = board[me] = -0.25; jotted = Note(0.5, 1.0);",
     USES_DROPS | USES_EFFECTS},
    {'d', " sum += vault[me] + vault[me + 1]; vault[me] = vault[me + 1] = 0.5; vaultSlopes[me] = vaultSlopes[me + 1] = 0.0;",
     USES_RULED_MEMORY},
    {'d', " decided = 1024 * (me + calls++);", USES_SUBJECT | USES_TIES},
    {'d', " return sum; }\n", USES_SUBJECT},
    {'d',
     "[ForwardDerivative(putForward)] [BackwardDerivative(putBackward)] void put(int i, float x) { vault[me + i] = x; }\n"
     "void putForward(int i, DifferentialPair<float> x) { vault[me + i] = x.p; vaultSlopes[me + i] = x.d; }\n"
     "void putBackward(int i, inout DifferentialPair<float> x) { x = diffPair(x.p, vaultSlopes[me + i]); vaultSlopes[me + i] = 0.0; }\n"
     "[ForwardDerivative(getForward)] [BackwardDerivative(getBackward)] float get(int i) { return vault[me + i]; }\n"
     "DifferentialPair<float> getForward(int i) { return diffPair(vault[me + i], vaultSlopes[me + i]); }\n"
     "void getBackward(int i, float d) { vaultSlopes[me + i] += d; }\n"
     "float plainGet(int i) { return get(i); }\n", USES_RULED_MEMORY},

    {'d',
     "StructuredBuffer<float> source;\n"
     "StructuredBuffer<float3> points;\n"
     "StructuredBuffer<int> picks;\n"
     "RWStructuredBuffer<float> output;\n"
     "uniform int rounds;\n"
     "static int me, lane;\n", USES_KERNEL},
    {'d',
     "struct Settings { float2 weights; int unused; float bias; }\n"
     "ConstantBuffer<Settings> settings;\n"
     "uniform float gain;\n"
     "uniform float3 wind;\n", USES_UNIFORMS},
    {'d',
     "#ifdef UNTIED\n"
     "#define noted(c) (me > 4)\n#define notedIndex(i) 1\n#define notedStep(x) 2.0\n"
     "#else\n"
     "#define noted(c) (c)\n#define notedIndex(i) (i)\n#define notedStep(x) (x)\n"
     "#endif\n"
     "#define unnoted(c) noted(c)\n", USES_KERNEL | USES_TIES},
    {'d', "RWStructuredBuffer<float> state;\n", USES_UPDATES},
    {'d', "RWStructuredBuffer<float> view;\n", USES_UPDATES | USES_OVERLAP},
    {'d', "RWStructuredBuffer<float> sums;\n", USES_SUMS},
    {'d', "globallycoherent RWStructuredBuffer<float> relay;\n", USES_RELAY},
    {'d', "static float carry = 0.25;\nstatic float carried[3] = { 0.5, -0.5, 1.0 };\n", USES_STATICS},
    {'d',
     "struct Body\n{\n    float3 position;\n    int kind;\n    float mass[2];\n    float2 spin;\n"
     "    float weight() { return sin(mass[kind % 2] * position.y + spin.x); }\n"
     "    [mutating] void move(float x) { position = position.yzx * cos(x); spin.x = sin(spin.y * mass[1]); kind = (kind + 1) % 4; }\n}\n"
     "StructuredBuffer<Body> shapes;\n"
     "RWStructuredBuffer<Body> bodies;\n", USES_RECORDS},
    {'d',
     "groupshared float tile[GROUP], partial[GROUP];\n"
     "groupshared float2 pairs[GROUP];\n"
     "float groupSum(float x) { partial[lane] = x; GroupMemoryBarrierWithGroupSync();"
     " for (int step = 1; step < GROUP; step *= 2) { if (lane % (2 * step) == 0 && lane + step < GROUP)"
     " partial[lane] += sin(partial[lane + step]); GroupMemoryBarrierWithGroupSync(); }"
     " float sum = partial[0]; GroupMemoryBarrierWithGroupSync(); return sin(sum); }\n", USES_SHARED},

    {'d',
     "struct Pack : IDifferentiable\n{\n"
     "    float s;\n    float2 v;\n    int k;\n    float w[3];\n"
     "    [Differentiable] float total() { return 0.25 * (s + v.x + w[k % 3]); }\n"
     "    [mutating] [Differentiable] void stir(float x, int n) { w[n % 3] = s * cos(x); s = sin(v.y + x); v = v.yx; }\n"
     "    float plainTotal() { return sin(s + v.y); }\n"
     "    [mutating] void bump() { k = (k + 1) % 4; }\n"
     "    [mutating] void clear() { s = 0.25; w[k % 3] = -0.5; }\n"
     "    [mutating] void grow() { v.x = sin(v.x + s); }\n"
     "}\n"
     "[Differentiable] Pack makePack(float x, float2 v, int k) { Pack p = { x, v, k, { v.y, 0.5, -x } }; return p; }\n"
     "[Differentiable] float[4] makeArray(float x, float2 v) { float a[4] = { x, v.x, 0.25, v.y }; return a; }\n"
     "[Differentiable] float[24] makeRow(float x, float y)"
     " { float a[24]; [MaxIters(24)] for (int i = 0; i < 24; i++) a[i] = i % 2 == 0 ? x : y * (i / 32.0); return a; }\n", 0},
    {'d',
     "void count() { cells[me + 2] += 0.125; }\n"
     "[Differentiable] [PreferRecompute] float counted(float x) { count(); return sin(x + cells[me + 2]); }\n", USES_EFFECTS},
    {'d',
     "[Differentiable] float2 mean(float2 x, float2 y) { return 0.5 * (x + y); }\n"
     "[Differentiable] T either<T : IDifferentiable>(bool c, T x, T y) { if (c) return x; return y; }\n"
     "[Differentiable] Pack mean(Pack x, Pack y) { x.s = 0.5 * (x.s + either(x.k > y.k, x, y).v.x); return x; }\n"
     "[Differentiable] Tuple<float, float> both(float x, float y) { return makeTuple(y, x * cos(y)); }\n"
     "[Differentiable] Optional<float> positive(float x) { if (x > 0.125) return sqrt(x); return none; }\n", USES_SUGAR},
    {'d',
     "float plain(float x) { return cos(x); }\n"
     "[Differentiable] float blend(float x, no_diff float y) { return x * y + y; }\n", USES_DETACH},
    {'d', "[Differentiable] float choose(bool c, float x, float y) { if (c) return x; return y; }\n"
     "[Differentiable] [noinline] float root(float x) { return x * rsqrt(x); }\n", USES_UNTAKEN_PATHS},
    {'d',
     "struct Slope : IDifferentiable { float2 both; }\n"
     "struct Scaled : IDifferentiable\n{\n"
     "    typealias Differential = Slope;\n    int k;\n    [DerivativeMember(Slope.both)] float2 v;\n"
     "    [Differentiable] static Slope dzero() { Slope s = { float2(0.0) }; return s; }\n"
     "    [Differentiable] static Slope dadd(Slope a, Slope b) { Slope s = { a.both + b.both }; return s; }\n"
     "    [Differentiable] float mixed(Scaled other) { Scaled s = k > other.k ? this : other; return s.v[k % 2] * v.y; }\n"
     "}\n"
     "[Differentiable] Scaled makeScaled(float x, int k) { Scaled s = { k, float2(x, cos(x)) }; return s; }\n"
     "[ForwardDerivative(rippleForward)] [BackwardDerivative(rippleBackward)]\n"
     "float ripple(float x, float y) { return x * sin(y); }\n"
     "[Differentiable] DifferentialPair<float> rippleForward(DifferentialPair<float> x, DifferentialPair<float> y)\n"
     "{ return diffPair(x.p * sin(y.p), x.d * sin(y.p) + x.p * cos(y.p) * y.d); }\n"
     "[Differentiable] void rippleBackward(inout DifferentialPair<float> x, inout DifferentialPair<float> y, float d)\n"
     "{ float s = sin(y.p); y = diffPair(0.0, y.d + d * x.p * cos(y.p)); x = diffPair(0.0, x.d + d * s); }\n"
     "[Differentiable] [ForwardDerivative(forwardOnlyRule)] float forwardOnly(float x) { return cos(2.0 * x); }\n"
     "[Differentiable] DifferentialPair<float> forwardOnlyRule(DifferentialPair<float> x)\n"
     "{ return diffPair(cos(2.0 * x.p), -2.0 * sin(2.0 * x.p) * x.d); }\n"
     "[Differentiable] [BackwardDerivative(reverseOnlyRule)] float reverseOnly(float2 v) { return sin(v.x * v.y); }\n"
     "[Differentiable] void reverseOnlyRule(inout DifferentialPair<float2> v, float d)\n"
     "{ v = diffPair(v.p, d * cos(v.p.x * v.p.y) * v.p.yx); }\n"
     "[Differentiable] [BackwardDerivative(spinRule)] void spin(inout float2 v, float x) { v = v.yx * cos(x); }\n"
     "[Differentiable] void spinRule(inout DifferentialPair<float2> v, inout DifferentialPair<float> x)\n"
     "{ x = diffPair(x.p, -sin(x.p) * dot(v.d, v.p.yx)); v = diffPair(v.p, v.d.yx * cos(x.p)); }\n", USES_CUSTOM_RULES},
    {'d',
     "interface IShape : IDifferentiable\n{\n    [Differentiable] float at(float x, int n);\n}\n"
     "struct Round : IShape\n{\n    float r;\n    [Differentiable] float at(float x, int n) { return sin(r * x + $r); }\n}\n"
     "struct Flat : IShape\n{\n    float2 e;\n    [Differentiable] float at(float x, int n) { return e[n % 2] * cos(e.x + $r); }\n}\n"
     "[Differentiable] Round makeRound(float r) { Round s = { r }; return s; }\n"
     "[Differentiable] IShape makeShape(int k, float x, float y)\n"
     "{ if (k % 2 == 0) return makeRound(x); Flat s = { float2(x, y) }; return s; }\n"
     "[Differentiable] float twice<T : IShape>(T s, float x, int n) { return s.at(s.at(x, n), n + 1); }\n", USES_INTERFACES},
    {'d',
     "float square(float x) { return sin(x * x); }\n"
     "void twist(inout float x, float y) { x = sin(x + y); }\n"
     "Note makeNote(float x) { return Note(x, x * x); }\n"
     "[Differentiable] float wave(float x) { return sin(2.0 * x); }\n"
     "float throughPlain(float x) { return wave(x); }\n"
     "[Differentiable] T same<T>(T x) { return x; }\n"
     "struct Box<T> : IDifferentiable { T item; float size; }\n"
     "[Differentiable] Box<T> boxed<T>(T x) { Box<T> box = { x, 1.0 }; return box; }\n"
     "struct Loose : IDifferentiable { float x; __init(float y) { x = cos(y); } }\n"
     "struct Firm : IDifferentiable\n{\n    float x, y;\n"
     "    [Differentiable] __init(float a, float b) { x = a * cos(b); y = b; }\n"
     "    [Differentiable] float total() { return 0.5 * (x - y); }\n"
     "    [mutating] [Differentiable] void scale(float by) { x *= cos(by); }\n}\n", USES_DROPS},
    {'d',
     "struct Tagged : IDifferentiable { float x; no_diff float tag; [Differentiable] float total() { return x * cos(tag); } }\n"
     "[Differentiable] Tagged makeTagged(float x, float tag) { Tagged t = { x, tag }; return t; }\n", USES_DROPS | USES_DETACH},
    {'d',
     "struct Kept<T : IDifferentiable> : IDifferentiable { T item; }\n"
     "[Differentiable] Kept<T> kept<T : IDifferentiable>(T x) { Kept<T> box = { x }; return box; }\n", USES_DROPS | USES_SUGAR},
    {0, 0, 0},
};

const char *const second_order_bodies[2] = {
    "    Pack.Differential dp = Pack.dzero();\n"
    "    dp.s = 0.5;\n"
    "    float dx[4] = { 0.25, a.y, -0.5, 1.0 };\n"
    "    return fwd_diff(inner)(diffPair(a, float4(1.0, -0.5, p.s, 0.75)), diffPair(x, dx), diffPair(p, dp), n).d;\n",

    "    var da = diffPair(a);\n"
    "    var dx = diffPair(x);\n"
    "    var dp = diffPair(p);\n"
    "    bwd_diff(inner)(da, dx, dp, n, float3(1.0, a.x, -0.5));\n"
    "    return da.d.xyz + float3(da.d.w, dx.d[n % 4], dp.d.s) + float3(dp.d.v, dx.d[0] + dp.d.w[1]);\n",
};

const char kernel_text[] =
    "[shader(\"compute\")] [numthreads(4, 1, 1)] void computeMain(uint3 id : SV_DispatchThreadID)\n{\n"
    "    int n = int(id.x), o = n * 25; float t[28]; for (int k = 0; k < 28; k++) t[k] = table[n * 7 + k];"
    " float4 a = float4(t[0], t[1], t[2], t[3]), va = float4(t[14], t[15], t[16], t[17]);"
    " float x[4] = { t[4], t[5], t[6], t[7] }, vx[4] = { t[18], t[19], t[20], t[21] };"
    " Pack p = { t[8], float2(t[9], t[10]), 3 - n, { t[11], t[12], t[13] } }; Pack.Differential vp = Pack.dzero();"
    " vp.s = t[22]; vp.v = float2(t[23], t[24]); vp.w = { t[25], t[26], t[27] }; float3 w = float3(1.0, t[20], -0.5);\n"
    "    me = 3 * n; takeEffects(); float3 y = subject(a, x, p, n); float e0 = takeEffects(); let dy = fwd_diff(subject)(diffPair(a, va), diffPair(x, vx), diffPair(p, vp), n);"
    " float e1 = takeEffects(); var da = diffPair(a, va); var dx = diffPair(x, vx); var dp = diffPair(p, vp); bwd_diff(subject)(da, dx, dp, n, w);\n"
    "    float g[14] = { da.d.x, da.d.y, da.d.z, da.d.w, dx.d[0], dx.d[1], dx.d[2], dx.d[3],"
    " dp.d.s, dp.d.v.x, dp.d.v.y, dp.d.w[0], dp.d.w[1], dp.d.w[2] }; float sum = 0.0;"
    " for (int k = 0; k < 14; k++) { results[o + 11 + k] = g[k]; sum += g[k] * t[14 + k]; }"
    " for (int k = 0; k < 3; k++) { results[o + 2 + k] = y[k]; results[o + 5 + k] = dy.p[k]; results[o + 8 + k] = dy.d[k]; }"
    " results[o] = dot(dy.d, w); results[o + 1] = sum + abs(e1 - e0) + abs(takeEffects() - e0);\n"
    "}\n";
// clang-format on
