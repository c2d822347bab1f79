#include "tools/fuzz/grammar.h"

// clang-format off
const Template templates[] = {
    {'f', "$t", 0},
    {'f', "($f + $f)", 0},
    {'f', "($f - $f)", 0},
    {'f', "($t * $f)", 0},
    {'f', "($x * $y)", 0},
    {'f', "($c * $f)", 0},
    {'f', "($f / (1.0 + $x * $y))", 0},
    {'f', "exp(0.5 * $t)", 0},
    {'f', "log(1.5 + sin($f))", 0},
    {'f', "sqrt(0.5 + $x * $y)", 0},
    {'f', "pow(1.25 + cos($f), $t)", 0},
    {'f', "pow($t, 2.0)", 0},
    {'f', "atan2($f, 1.5 + sin($f))", 0},
    {'f', "lerp($t, $t, $t)", 0},
    {'f', "(0.25 * float($i) * $t)", 0},
    {'f', "dot($3, $3)", USES_VECTORS},
    {'f', "length(float3($2, 1.0))", USES_VECTORS},
    {'f', "determinant($m)", USES_VECTORS},
    {'f', "($x * detach($f))", USES_DETACH},
    {'f', "($x * no_diff plain($t))", USES_DETACH},
    {'f', "blend($t, $t)", USES_DETACH},

    {'t', "sin($f)", 0},
    {'t', "cos($f)", 0},
    {'t', "tanh($f)", 0},
    {'t', "(0.5 * ($t + $t))", 0},
    {'t', "(0.5 * ($t - $t))", 0},
    {'t', "($t * cos($f))", 0},
    {'t', "(-$t)", 0},
    {'t', "($b ? $t : $t)", 0},
    {'t', "($t / 2.0)", 0},
    {'t', "($t / $k.0)", 0},
    {'t', "(0.25 * ($t * $k.0))", 0},
    {'t', "mad($t, 0.5, 0.5 * $t)", 0},
    {'t', "(0.5 * atan($f))", 0},
    {'t', "exp2($t - 1.0)", 0},
    {'t', "(0.25 * round(3.0 * $t) * $t)", USES_KINKS},
    {'t', "(0.25 * ceil(3.0 * $t) * $t)", USES_KINKS},
    {'t', "(0.25 * trunc(3.0 * $t) * $t)", USES_KINKS},
    {'t', "fmod($f, 0.875)", USES_KINKS},
    {'t', "min($t, $t)", USES_KINKS},
    {'t', "max($t, $t)", USES_KINKS},
    {'t', "abs($t)", USES_KINKS},
    {'t', "clamp($f, -0.875, 0.875)", USES_KINKS},
    {'t', "frac($f)", USES_KINKS},
    {'t', "smoothstep(-1.0, 1.0, $f)", USES_KINKS},
    {'t', "($x > 0.25 ? 0.5 * log($y) : $t)", USES_UNTAKEN_PATHS},
    {'t', "select($x > 0.25, sqrt($y), $t)", USES_UNTAKEN_PATHS},
    {'t', "select(n % 2 == 1, $t / float(n % 2), $t)", USES_UNTAKEN_PATHS},
    {'t', "select(float2($x, -$y) > 0.25, sqrt(float2($y, -$y)), $2).y", USES_UNTAKEN_PATHS},
    {'t', "choose($x > 0.25, sqrt($y), $t)", USES_UNTAKEN_PATHS},
    {'t', "min(1.0 / float(n % 2) + $x * $y / float(n % 2), $t)", USES_UNTAKEN_PATHS | USES_KINKS},
    {'t', "float2(sqrt(-1.0 - $x * $y), $t).y", USES_UNTAKEN_PATHS},
    {'t', "select($x > 0.25, root($y), $t)", USES_UNTAKEN_PATHS},
    {'t', "select($x > 0.25, ripple(sqrt($y), log($y)), $t)", USES_UNTAKEN_PATHS | USES_CUSTOM_RULES},
    {'t', "makeArray(log($x), $2)[$y > 0.25 ? 0 : 1]", USES_UNTAKEN_PATHS | USES_AGGREGATES},
    {'t', "makeScaled($t, $i).mixed(makeScaled($t, n))", USES_CUSTOM_RULES},
    {'t', "ripple($t, $t)", USES_CUSTOM_RULES},
    {'t', "forwardOnly($t)", USES_CUSTOM_RULES},
    {'t', "reverseOnly($2)", USES_CUSTOM_RULES},
    {'t', "makeShape($i, $t, $t).at($t, n)", USES_INTERFACES},
    {'t', "twice(makeRound($t), $t, n)", USES_INTERFACES},
    {'t', "$p.total()", USES_AGGREGATES},
    {'t', "(table[$i % 8] * $t)", USES_BUFFERS},
    {'t', "(cells[me + $i % 2] * $t)", USES_EFFECTS},
    {'t', "(remembered * $t)", USES_EFFECTS},
    {'t', "counted($t)", USES_EFFECTS},
    {'t', "float(sin(double($t) * double($t)))", USES_SUGAR},
    {'t', "mean($2, $2).y", USES_SUGAR},
    {'t', "mean($p, $p).s", USES_SUGAR | USES_AGGREGATES},
    {'t', "both($t, $t)._1", USES_SUGAR},

    {'2', "float2($t, $t)", 0},
    {'2', "$3.zx", 0},
    {'2', "($2 * cos($2))", USES_VECTORS},
    {'2', "sin(mul($m, $2))", USES_VECTORS},
    {'2', "sin(mul($2, $m))", USES_VECTORS},
    {'2', "(0.5 * ($2 + $t))", USES_VECTORS},
    {'2', "max($2, $2)", USES_VECTORS | USES_KINKS},
    {'2', "($b ? $2 : $2)", 0},
    {'3', "float3($t, $t, $t)", 0},
    {'3', "float3($2, $t)", 0},
    {'3', "$2.yxy", 0},
    {'3', "sin($3 * $f)", USES_VECTORS},
    {'3', "tanh(cross($3, $3))", USES_VECTORS},
    {'3', "normalize(float3($2, 1.0))", USES_VECTORS},
    {'3', "select($3 < $3, $3, $3)", USES_VECTORS},
    {'m', "float2x2($2, $2)", 0},
    {'m', "transpose($m)", 0},
    {'m', "sin(mul($m, $m))", 0},
    {'a', "makeArray($t, $2)", 0},
    {'w', "makeRow($t, $t)", 0},
    {'p', "makePack($t, $2, $i % 4)", 0},

    {'i', "($i + $k)", 0},
    {'i', "(($i + $i) % 5)", 0},
    {'i', "(($i * $k) % 7)", 0},
    {'i', "($i / 2)", 0},
    {'i', "(($i - 5) / 4 + 1)", 0},
    {'i', "(($i - 4) % 4 + 3)", 0},
    {'i', "((($i - 4) >> 1) + 2)", 0},
    {'i', "(($i << 1) & 7)", 0},
    {'i', "(($i ^ $i) & 7)", 0},
    {'i', "(($i | $k) % 8)", 0},
    {'i', "int(uint($i - 3) >> 30)", 0},
    {'i', "min($i, $i)", 0},
    {'i', "max($i - 2, 0)", 0},
    {'i', "($b ? $i : $i)", 0},
    {'i', "int(2.25 + 1.5 * sin($f))", 0},
    {'b', "($t < $t)", 0},
    {'b', "($x > $c)", 0},
    {'b', "($x < $c)", 0},
    {'b', "($i % 2 == 0)", 0},
    {'b', "($i > $k)", 0},
    {'b', "($i == $i)", 0},
    {'b', "($i <= $i)", 0},
    {'b', "($i != $i)", 0},
    {'b', "($i >= $k)", 0},
    {'b', "(uint($i - 2) < 3u)", 0},
    {'b', "($b && $b)", 0},
    {'b', "($b || $b)", 0},
    {'b', "(!$b)", 0},

    {'s', "@f = $t;", 0},
    {'s', "@f = $t;", 0},
    {'s', "@f += 0.25 * sin($f);", 0},
    {'s', "@f += 0.125 * $t;", 0},
    {'s', "@f -= 0.25 * sin($x * $y);", 0},
    {'s', "@f *= cos($t);", 0},
    {'s', "@f /= 1.0 + $x * $y;", 0},
    {'s', "@i = $i % 6;", 0},
    {'s', "@2 = $2;", USES_VECTORS},
    {'s', "@3 = $3;", USES_VECTORS},
    {'s', "@3 += 0.125 * sin($3);", USES_VECTORS},
    {'s', "@2 *= cos($2);", USES_VECTORS},
    {'s', "@m = $m;", USES_VECTORS},
    {'s', "@a[$i % 4] = $t;", USES_AGGREGATES},
    {'s', "@a[$i % 4] *= sin($a[$i % 4]);", USES_AGGREGATES},
    {'s', "@w[($i * 5 + $i) % 24] = $t;", USES_AGGREGATES},
    {'s', "@w[$i % 24] += 0.25 * sin($x * $y);", USES_AGGREGATES},
    {'s', "@w = $w;", USES_AGGREGATES},
    {'s', "cells[me + $i % 2] = detach($t);", USES_EFFECTS},
    {'s', "remembered = detach($t);", USES_EFFECTS},
    {'s', "{ Optional<float> $u = positive($t); if ($v.hasValue) @f = $v.value; }", USES_SUGAR},
    {'s', "{ defer @f = $t; @f = $t; }", USES_SUGAR},
    {'s', "@a = $a;", USES_AGGREGATES},
    {'s', "@p = $p;", USES_AGGREGATES},
    {'s', "@p.stir($t, n);", USES_AGGREGATES},
    {'s', "{ float $u = log($x); if ($y > 0.25) @f = 0.5 * $v; }", USES_UNTAKEN_PATHS},
    {'s', "{ float $u = $t / float(n % 2); if (n % 2 == 1) @f += 0.125 * $v; }", USES_UNTAKEN_PATHS},
    {'s', "{ float $u = $t; [MaxIters(3)] for (int j = 0; j < 3; j++) { @f = sin($v); $v = log($v); if (!($v > -1.5)) break; } }",
     USES_UNTAKEN_PATHS},
    {'s', "{ float $u[2] = { $t, sqrt($x) }; @f = $v[$y > 0.25 ? n % 2 : 0]; }", USES_UNTAKEN_PATHS},
    {'s', "{ float $u = $x; [MaxIters(2)] for (int j = 0; j <= n % 2; j++) $v = sqrt($v); if ($y > 0.25) @f = $v; }",
     USES_UNTAKEN_PATHS},
    {'s', "@f = @f = $t;", 0},
    {'s', "@f = ($b && (@f *= 0.5) > $c) ? $t : $t;", 0},
    {'s', "{ int $u = $i; @a[$v++ % 4] = $t; @a[$v % 4] = $t; }", USES_AGGREGATES},
    {'s', "sincos($f, @f, @f);", 0},
    {'s', "[MaxIters(4)] for (float $u = 0.125 * sin($f); $v < 0.875; $v += 0.375 + 0.125 * sin($f)) @f += 0.125 * $v;", 0},
    {'s', "spin(@2, $t);", USES_CUSTOM_RULES},
    {'s', "{ IShape $u = makeShape($i, $t, $t); if ($b) $v = makeRound($t); @f = $v.at($t, n); }", USES_INTERFACES},
    {0, 0, 0},
};

const Path paths[] = {
    {'f', 'f', ""}, {'i', 'i', ""}, {'2', '2', ""}, {'3', '3', ""}, {'m', 'm', ""}, {'a', 'a', ""}, {'p', 'p', ""},
    {'2', 'f', ".x"}, {'2', 'f', ".y"}, {'2', 'f', "[$i % 2]"}, {'2', '2', ".yx"},
    {'3', 'f', ".x"}, {'3', 'f', ".z"}, {'3', 'f', "[$i % 3]"}, {'3', '2', ".zy"}, {'3', '2', ".xz"}, {'3', '3', ".yzx"},
    {'4', 'f', ".x"}, {'4', 'f', ".y"}, {'4', 'f', ".z"}, {'4', 'f', ".w"}, {'4', '2', ".wy"}, {'4', '3', ".zxw"},
    {'m', 'f', "[1][0]"}, {'m', 'f', "[$i % 2][$i % 2]"}, {'m', '2', "[$i % 2]"},
    {'a', 'f', "[$i % 4]"}, {'a', 'f', "[$i % 4]"}, {'a', 'f', "[$k - 1]"},
    {'w', 'w', ""}, {'w', 'f', "[$i % 24]"}, {'w', 'f', "[($i * 5) % 24]"},
    {'p', 'f', ".s"}, {'p', 'f', ".v.y"}, {'p', 'f', ".w[$i % 3]"}, {'p', '2', ".v"}, {'p', 'i', ".k"},
    {'q', 'p', "[$i % 2]"}, {'q', 'f', "[$i % 2].w[$i % 3]"}, {'q', 'f', "[1].s"}, {'q', '2', "[$i % 2].v"},
    {0, 0, 0},
};

const Template declarations[] = {
    {'d',
     "RWStructuredBuffer<float> results;\n"
     "StructuredBuffer<float> table;\n"
     "RWStructuredBuffer<float> cells;\n"
     "static int me;\n"
     "static float remembered;\n"
     "float takeEffects() { float sum = cells[me] + cells[me + 1] + cells[me + 2] + remembered;"
     " cells[me] = 0.5; cells[me + 1] = -0.75; cells[me + 2] = 0.0; remembered = 0.25; return sum; }\n"
     "struct Pack : IDifferentiable\n{\n"
     "    float s;\n    float2 v;\n    int k;\n    float w[3];\n"
     "    [Differentiable] float total() { return 0.25 * (s + v.x + w[k % 3]); }\n"
     "    [mutating] [Differentiable] void stir(float x, int n) { w[n % 3] = s * cos(x); s = sin(v.y + x); v = v.yx; }\n"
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
