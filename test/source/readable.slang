// The user's names and lines, nested expressions, and no helper that is not used.
// RUN: sdc %s -target cuda | FileCheck %s --implicit-check-not=inline
// RUN: sdc %s -target cuda -line-directive-mode none | not grep '#line'
// RUN: sdc %s -target wgsl | FileCheck %s --check-prefix=WGSL
// RUN: sdc %s -target hlsl | FileCheck %s --check-prefix=HLSL
// RUN: sdc %s -target metal | FileCheck %s --check-prefix=METAL

uniform float gain;
StructuredBuffer<float> samples;
RWStructuredBuffer<float> results;

// CHECK:      __constant__ GlobalParams SLANG_globalParams;
// CHECK:      extern "C" __global__ void amplify(float bias_0) {
// CHECK-NEXT:     float const* __restrict__ samples_0 = SLANG_globalParams.samples_0.data;

// WGSL: @group(0) @binding(1) var<storage, read> samples_0: array<f32>;
// WGSL: @compute @workgroup_size(64, 1, 1)

// HLSL: StructuredBuffer<float> samples_0 : register(t0);
// HLSL: RWStructuredBuffer<float> results_0 : register(u0);

// METAL: float const device* samples_0 {{\[\[}}buffer(1)]],
// METAL: float device* results_0 {{\[\[}}buffer(2)]]
[shader("compute")] [numthreads(64, 1, 1)]
void amplify(uint3 id : SV_GroupThreadID, uniform float bias) {
    // CHECK:      #line [[@LINE+2]]
    // CHECK:      float level_0 = (__ldg(&samples_0[{{.*}}]) + bias_0) * SLANG_globalParams.gain_0;
    float level = (samples[id.x] + bias) * gain;
    results[id.x] = level * level;
}
