// A precise instruction gives the same bits in scalar and in vector code, whatever the compiler may fuse.
// RUN: env SD_CPU_FLAGS="-O2 -march=native -DSD_LANES=1" sd-run --device cpu --hex %s > %t
// RUN: env SD_CPU_FLAGS="-O2 -march=native" sd-run --device cpu --hex %s | diff %t -
// RUN: env SD_CPU_FLAGS="-O1" sd-run --device cpu --hex %s | diff %t -

//TEST_INPUT: set output = out ubuffer(data=[0], count=384, stride=4)
RWStructuredBuffer<float> output;

[numthreads(64, 1, 1)]
void computeMain(uint id : SV_DispatchThreadID)
{
    precise float x = id * 0.173 + 0.01;
    precise float results[6] = { x * x - 1.7 / x, exp(20 * x - 115), sin(x) * tanh(x) + log(x), pow(x, 1.3), fma(x, x, -3.1),
                                 rsqrt(x) + float(double(x) * x - 0.3l) };
    for (int i = 0; i < 6; i++)
        output[64 * i + id] = results[i];
}
