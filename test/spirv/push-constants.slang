// Each kernel may use one block of push constants.
// RUN: sdc %s -target spirv -entry declared -entry own -o %t.spv
// RUN: %status 1 sdc %s -target spirv -entry both -o %t.spv 2>&1 | FileCheck %s
// CHECK: error: 'both' uses two blocks of push constants
// CHECK: push-constants.slang:[[@LINE+3]]:{{.*}} note: merge this one

struct Frame { float time; }
[[vk::push_constant]] ConstantBuffer<Frame> frame;
RWStructuredBuffer<float> output;

[numthreads(1, 1, 1)] void declared() { output[0] = frame.time; }
[numthreads(1, 1, 1)] void own(uniform float scale) { output[0] = scale; }
[numthreads(1, 1, 1)] void both(uniform float scale) { output[0] = frame.time * scale; }
