// Vector math is within 4 ULP of double precision, and rounding and conversion are exact.
// RUN: env SD_CPU_FLAGS="-O2 -march=native" sd-run --device cpu --groups 256,1,1 %s | FileCheck %s
// RUN: env SD_CPU_FLAGS=-O1 sd-run --device cpu --groups 256,1,1 %s | FileCheck %s
// RUN: bash %S/Inputs/agree.sh --hex --entry exact %s
// CHECK: type: uint32_t
// CHECK-COUNT-22: {{^[1-4]$}}

//TEST_INPUT: set worst = out ubuffer(data=[0], count=22, stride=4)
//TEST_INPUT: set output = out ubuffer(data=[0], count=512, stride=4)
RWStructuredBuffer<Atomic<uint>> worst;
RWStructuredBuffer<float> output;

void measure(int which, float value, double truth)
{
    double ulp = max(double(asfloat(asuint(float(truth)) & 0x7f800000)) / 8388608.0, 1.4e-45l);
    worst[which].max(uint(ceil(abs(double(value) - truth) / ulp)));
}

#define MEASURE(which, f, x) measure(which, f(x), f(double(x)))

[numthreads(64, 1, 1)]
void computeMain(uint3 id : SV_DispatchThreadID)
{
    float unit = (id.x + 0.5) / 8192.0 - 1.0;
    float wide = 60.0 * unit;
    float positive = abs(wide * wide * wide) + 1.0;
    float low = wide - 70.0; // reaches where exp gives 0
    MEASURE(0, exp, wide);
    MEASURE(1, exp, low);
    precise float pinned = exp(1.4 * wide), pinnedLow = exp(low);
    measure(20, pinned, exp(double(1.4 * wide)));
    measure(21, pinnedLow, exp(double(low)));
    MEASURE(2, exp2, wide);
    MEASURE(3, log, positive);
    MEASURE(4, log2, positive);
    MEASURE(5, sin, wide);
    MEASURE(6, cos, wide);
    MEASURE(7, tan, wide);
    MEASURE(8, asin, unit);
    MEASURE(9, acos, unit);
    MEASURE(10, atan, wide);
    MEASURE(11, sinh, wide);
    MEASURE(12, cosh, wide);
    MEASURE(13, tanh, unit);
    MEASURE(14, asinh, wide);
    MEASURE(15, acosh, positive);
    MEASURE(16, atanh, unit);
    MEASURE(17, rsqrt, positive);
    measure(18, pow(positive, unit), pow(double(positive), double(unit)));
    measure(19, atan2(unit, low), atan2(double(unit), double(low)));
}

static const float EDGES[16] = { 0.0, 0.3, 0.5, 0.49999997, 1.0, 1.5, 2.5, 7.75, 8388607.5, 8388609.0, 2147483520.0,
                                 2147483648.0, 4294967040.0, 5e9, 1e30, 1.0 / 0.0 };

[numthreads(32, 1, 1)]
void exact(uint t : SV_GroupIndex)
{
    float x = t < 16 ? EDGES[t] : -EDGES[t - 16];
    float gap = t % 3 == 0 ? asfloat(0x7fc00000) : 2.0;
    float results[10] = { floor(x), ceil(x), trunc(x), round(x), sqrt(abs(x)), asfloat(int(x)), asfloat(uint(x)),
                          min(x, gap), max(gap, x), copysign(3.0, x) };
    for (int i = 0; i < 10; i++)
        output[i * 32 + t] = results[i];
}
