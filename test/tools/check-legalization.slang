// --check-each runs the legalised module on the bytes that each target's host would bind.
// RUN: for target in spirv c cuda hlsl metal wgsl; do \
// RUN:   sdc %s -target $target -o /dev/null --check-each 2>&1 | count 0 || exit 1; \
// RUN: done
// RUN: for target in spirv c cuda metal; do \
// RUN:   sdc %s -DPOINTER -target $target -o /dev/null --check-each 2>&1 | count 0 || exit 1; \
// RUN: done

// It sees a change: bounds checks clamp an index, where the interpreter reads 0.
// RUN: %status 1 sdc %s -DSTRAY -target spirv -o /dev/null --checked --check-each 2>&1 | FileCheck %s
// CHECK: error: the pass 'legalize' changed the program's results: result[0] was 0.0 and is now 7.0

//TEST_INPUT: set scale = 2.0
//TEST_INPUT: set scene = { true, { 1.0, 2.0, 3.0 }, ubuffer(data=[4.0]), ubuffer(data=[5.0]) }
//TEST_INPUT: set turn = ubuffer(data=[1.0 2.0 3.0 4.0])
//TEST_INPUT: set extra = ubuffer(data=[0.5])
//TEST_INPUT: set result = out ubuffer(data=[0], count=3, stride=4)
struct Scene { bool lit; float3 light; StructuredBuffer<float> near, far; }
ParameterBlock<Scene> scene;
StructuredBuffer<float2x2> turn;
RWStructuredBuffer<float> result;
#ifdef POINTER
uniform float *extra;
#endif

[numthreads(1, 1, 1)]
void computeMain(uniform float scale)
{
    result[1] = scene.lit ? scale * scene.light.z + scene.far[0] + turn[0][0][1] : 0;
#ifdef POINTER
    result[2] = extra[0];
#endif
#ifdef STRAY
    float pair[2] = { scale, 7 };
    result[0] = pair[int(scale)];
#endif
}
