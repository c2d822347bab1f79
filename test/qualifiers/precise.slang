// `precise` keeps a compiler from fusing or reordering what a value is computed from, and leaves the rest alone.
// RUN: sd-run %s | FileCheck %s
// RUN: %S/../source/Inputs/on-dialects.sh %s
// RUN: env SD_CPU_FLAGS="-O2 -march=native -ffast-math" sd-run --device cpu %s | FileCheck %s
// RUN: env SD_CPU_FLAGS="-O2 -march=native -ffast-math -DSD_LANES=1" sd-run --device cpu %s | FileCheck %s
// RUN: sdc %s -target cuda | FileCheck %s --check-prefix=CUDA
// RUN: sdc %s -target hlsl | FileCheck %s --check-prefix=HLSL
// RUN: sd-emit-spirv --validate -S %s | FileCheck %s --check-prefix=SPIRV

//TEST_INPUT: set x = ubuffer(data=[1001.0 16777216.0 1.0 4097.0 16785408.0 0.0], stride=4)
//TEST_INPUT: set y = out ubuffer(data=[0], count=9, stride=4)
StructuredBuffer<float> x;
RWStructuredBuffer<float> y;

float compensatedSum(uint first) {
    precise float sum = 0;
    float lost = 0;
    for (int i = 0; i < int(x[first]); i++) {
        float term = x[i > 0 ? 2 : 1] - lost;
        float next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    return sum;
}

// 4097 * 4097 rounds to 16785408, so each of these gives 0, where a fused product would give 1.
[noinline] float residue(float a, float square) { return a * a - square; }
precise float markedResult(float a, float square) { return a * a - square; }
void markedOutput(float a, float square, out precise float result) { result = a * a - square; }
struct Marked { precise float field; }

[shader("compute")] [numthreads(16, 1, 1)]
void computeMain(uint id : SV_DispatchThreadID) {
    if (id > 0)
        return;
    float a = x[3 + id], square = x[4 + id];
    // CHECK: type: float
    // CHECK-NEXT: 1000.000000
    y[0] = compensatedSum(id) - x[1];
    // CHECK-COUNT-6: {{^}}0.000000
    precise float throughCall = residue(a, square);
    y[1] = throughCall;
    y[2] = markedResult(a, square);
    markedOutput(a, square, y[3]);
    Marked built = {a * a - square}, assigned;
    assigned.field = -a * -a - square;
    y[4] = built.field;
    y[5] = assigned.field;
    precise float2 lanes = float2(a, 1) * float2(a, 1) - float2(square, 1);
    y[6] = lanes.x + lanes.y;
    // CHECK-NEXT: 1.000000
    precise float growth = exp(x[5 + id]);
    y[7] = growth;
    // CHECK-NEXT: 12293.000000
    y[8] = a * 3 + 2;
}

// CUDA: __fsub_rn(__fmul_rn(a_0, a_0), square_0)
// CUDA: sd_pin_float(expf(sd_pin_float(
// CUDA: a_0 * 3.0f + 2.0f
// HLSL: precise float {{.*}} = a_0 * a_0;
// HLSL: a_0 * 3.0f + 2.0f
// SPIRV: OpDecorate %next NoContraction
