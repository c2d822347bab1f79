// RUN: sd-run %s | FileCheck %s
// RUN: sdc %s -target spirv -O0 -o %t.spv && spirv-val --target-env vulkan1.2 %t.spv
// RUN: sed '/^import/d' %s > %t.slang && sdc %t.slang -allow-glsl -no-codegen
// RUN: not sdc %t.slang -no-codegen 2>&1 | grep -A3 "'mat2' is not declared" | grep "which 'import glsl;' declares"
// RUN: not sdc %s -DLACKING -no-codegen 2>&1 | grep "'imageLoad' is not declared"
// REQUIRES: spirv-val
import glsl;

//TEST_INPUT:ubuffer(data=[0], count=24, stride=4):out,name=results
RWStructuredBuffer<int> results;
groupshared uint total;

// The program's own function is nearer than the module's.
float inversesqrt(float x) { return 77; }

[Differentiable] float blend(float s) { return mix(vec2(1), vec2(4, 9), s).y; }

[shader("compute")] [numthreads(4, 1, 1)] void computeMain() {
    if (gl_LocalInvocationIndex == 0)
        total = 0;
    barrier();
    atomicAdd(total, gl_GlobalInvocationID.x);
    barrier();
    let sum = subgroupAdd(gl_SubgroupInvocationID + 1), running = subgroupInclusiveAdd(2);
    let neighbour = subgroupShuffleXor(gl_LocalInvocationID.x, 1);
    let highest = subgroupBallotFindMSB(subgroupBallot(gl_LocalInvocationID.x < 3));
    if (gl_LocalInvocationID.x != gl_WorkGroupSize.x - 1)
        return;
    // CHECK: type: int32_t
    // CHECK-NEXT: {{^6$}}
    results[0] = total;
    // CHECK-NEXT: {{^10$}}
    results[1] = sum;
    // CHECK-NEXT: {{^8$}}
    results[2] = running;
    // CHECK-NEXT: {{^22$}}
    results[3] = neighbour * 10 + highest;

    // The constructors take columns.
    mat2 a = mat2(1, 2, 3, 4), b = mat2(5, 6, 7, 8);
    // CHECK-NEXT: {{^34$}}
    results[4] = int((a * b)[0][1]);
    // CHECK-NEXT: {{^31$}}
    results[5] = int((a * vec2(1, 10)).x);
    // CHECK-NEXT: {{^21$}}
    results[6] = int((vec2(1, 10) * a).x);
    // CHECK-NEXT: {{^12$}}
    results[7] = int(matrixCompMult(a, b)[0][1]);
    // CHECK-NEXT: {{^15$}}
    results[8] = int(inverse(a)[1][0] * 10);
    // CHECK-NEXT: {{^30$}}
    results[9] = int(outerProduct(vec3(1, 2, 3), vec2(1, 10))[1][2]);
    a *= b;
    // CHECK-NEXT: {{^34$}}
    results[10] = int(a[0][1]);
    // CHECK-NEXT: {{^9$}}
    results[11] = int((mat3x2(1, 2, 3, 4, 5, 6) * vec3(1)).x);

    bool same = vec2(1, 2) == vec2(1, 3), different = ivec2(1, 2) != ivec2(1, 3);
    // CHECK-NEXT: {{^1$}}
    results[12] = int(same) * 10 + int(different);
    // CHECK-NEXT: {{^2$}}
    results[13] = int(mod(vec2(-1), 3.0).x);
    // CHECK-NEXT: {{^5$}}
    results[14] = int(mix(vec2(1, 2), vec2(4, 5), not(lessThan(vec2(0, 2), vec2(1)))).y);
    // CHECK-NEXT: {{^135$}}
    results[15] = int(round(degrees(atan(1.0, -1.0))));
    // CHECK-NEXT: {{^127$}}
    results[16] = floatBitsToUint(vec2(1)).x >> 23;
    // CHECK-NEXT: {{^3$}}
    results[17] = int(unpackHalf2x16(packHalf2x16(vec2(2, 3))).y);
    // CHECK-NEXT: {{^-1$}}
    results[18] = findMSB(0u);
    // CHECK-NEXT: {{^77$}}
    results[19] = int(inversesqrt(4.0));
    // CHECK-NEXT: {{^8$}}
    results[20] = int(fwd_diff(blend)(diffPair(0.5, 1.0)).d);
    // CHECK-NEXT: {{^6$}}
    results[21] = atomicCompSwap(total, 6, 1);
    // CHECK-NEXT: {{^3$}}
    results[22] = int(mix(2.0, 4, 0.5));
    uint carry;
    uaddCarry(~0u, 2u, carry);
    // CHECK-NEXT: {{^1$}}
    results[23] = carry;
#ifdef LACKING
    imageLoad(results, 0);
#endif
}
