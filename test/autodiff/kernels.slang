// sd-grad on small kernels whose gradients can be worked out by hand, through each of its interfaces.
// RUN: run() { sd-run -e $1_bwd --set x=1,2,3,4 --set y=5,6,7,8 --zeros d_x=4 --print d_x --print y "${@:2}" | xargs; }
// RUN: grad() { sd-grad %s --entry $1 --wrt x | sd-opt | run "$@"; }
// RUN: grad overwrite --set d_y=1,1,1,1 | FileCheck %s --check-prefix=OVERWRITE
// RUN: grad mirror --set d_y=1,2,3,4 | FileCheck %s --check-prefix=MIRROR
// RUN: grad product --set d_y=1,0,0,0 | FileCheck %s --check-prefix=PRODUCT
// RUN: grad prefix --set d_y=1,2,3,4 | FileCheck %s --check-prefix=PREFIX
// RUN: grad behind --set d_y=1,1,1,1 | FileCheck %s --check-prefix=BEHIND
// RUN: sd-grad %s --entry behind --wrt x --forward | sd-run -e behind_fwd --set x=1,2,3,4 --set d_x=1,1,1,1 \
// RUN:   --zeros y=4 --zeros d_y=4 --print d_y | xargs | FileCheck %s --check-prefix=BEHIND-FWD
// RUN: sd-grad %s --entry loaded --wrt sums | sd-run -e loaded_bwd --set sums=1,2,3,4 --zeros d_sums=4 --zeros y=4 \
// RUN:   --set d_y=1,1,1,1 --print d_sums | xargs | FileCheck %s --check-prefix=LOADED
// RUN: grad uneven --set d_y=1,2,3,4 | FileCheck %s --check-prefix=UNEVEN
// RUN: sd-grad %s --entry uneven --wrt x | run uneven --set d_y=1,2,3,4 | FileCheck %s --check-prefix=UNEVEN
// RUN: grad sameValue --set d_y=1,0,0,0 | FileCheck %s --check-prefix=SAME
// RUN: sd-grad %s --entry raw --wrt bytes | sd-run -e raw_bwd --set bytes=0,0,0,64 --zeros d_bytes=4 --zeros y=4 \
// RUN:   --set d_y=1,0,0,0 --print d_bytes | FileCheck %s --check-prefix=RAW
// RUN: raw() { sd-grad %s --entry $1 --wrt bytes,words | sd-run -e $1_bwd --zeros bytes=16 --zeros d_bytes=16 --zeros words=16 \
// RUN:   --set d_words=0,0,0,64,0,0,0,64,0,0,0,64,0,0,0,64 "${@:2}" | xargs; }
// RUN: raw copied --print d_bytes | FileCheck %s --check-prefix=COPIED
// RUN: raw cleared --print d_words | FileCheck %s --check-prefix=CLEARED
// RUN: sd-grad %s --entry multiplied --wrt bytes | sd-run -e multiplied_bwd --zeros bytes=8 --zeros d_bytes=8 --set x=1,2 \
// RUN:   --zeros y=4 --set d_y=1,1,0,0 --print d_bytes | xargs | FileCheck %s --check-prefix=MULTIPLIED
// RUN: grad listed --zeros counter=20 --set d_y=1,1,1,1 | FileCheck %s --check-prefix=LISTED
// RUN: %status 1 sd-grad %s --entry ruled --wrt y 2>&1 | FileCheck %s --check-prefix=RULED
// RUN: sd-grad %s --entry scaled --wrt scale | sd-run -e scaled_bwd --set x=1,2,3,4 --zeros y=4 --set d_y=1,1,1,1 \
// RUN:   --zeros d_Settings=1 --print d_Settings | FileCheck %s --check-prefix=SCALED
// RUN: sd-grad %s --entry summed --wrt x --with-sums | run summed --zeros d_y=4 | FileCheck %s --check-prefix=SUMS
// RUN: %status 1 sd-grad %s --entry mirror --wrt x --with-sums 2>&1 | grep 'only by atomic sums'
// RUN: %status 1 sd-grad %s --entry substituted --wrt x --with-sums 2>&1 | grep "the substitute of 'rounded'"
// RUN: sdc %s --grad mirror --wrt x -entry mirror_bwd -target cuda -o %t.cu
// RUN: sdc %s --grad mirror --wrt x -entry mirror_bwd -target cuda --print-pipeline | sh | diff - %t.cu
// RUN: %status 1 sd-grad %s --entry counted --wrt x 2>&1 | FileCheck %s --check-prefix=OLD
// RUN: %status 1 sd-grad %s --entry running --wrt x 2>&1 | FileCheck %s --check-prefix=RUNNING
// RUN: %status 1 sd-grad %s --entry running --wrt x --forward 2>&1 | FileCheck %s --check-prefix=RUNNING
// RUN: %status 1 sd-grad %s --entry peeked --wrt x 2>&1 | FileCheck %s --check-prefix=PEEKED
// RUN: %status 1 sd-grad %s --entry peeked --wrt x --forward 2>&1 | FileCheck %s --check-prefix=PEEKED
// RUN: %status 1 sd-grad %s --entry traced --wrt scene 2>&1 | grep "no parameter 'scene' that holds floats"
// RUN: %status 1 sd-grad %s --entry traced --wrt x 2>&1 | grep 'error: .* this ray query'
// RUN: %status 1 sd-grad %s --entry foreign --wrt x 2>&1 | grep 'code for one target has none'
// RUN: %status 1 sd-grad %s --entry mirror --wrt z 2>&1 | FileCheck %s --check-prefix=NAME
// RUN: sd-opt %s | %status 1 sd-grad --entry mirror --wrt x 2>&1 | FileCheck %s --check-prefix=LATE
StructuredBuffer<float> x;
RWStructuredBuffer<float> y;
RWStructuredBuffer<uint> counter;
RWStructuredBuffer<Atomic<float>> sums;
ByteAddressBuffer bytes;
RWByteAddressBuffer words;
cbuffer Settings { float scale; }
groupshared float tile[4];
#define KERNEL(name) [shader("compute")] [numthreads(4, 1, 1)] void name(uint i: SV_GroupIndex)

// y = (x y)^2, and y is left as it was.
// OVERWRITE: 50.0{{.*}} 144.0{{.*}} 294.0{{.*}} 512.0{{.*}} 5.0{{.*}} 6.0{{.*}} 7.0{{.*}} 8.0
KERNEL(overwrite) { y[i] *= x[i]; y[i] *= y[i]; }

// MIRROR: 8.0{{.*}} 12.0{{.*}} 12.0{{.*}} 8.0
KERNEL(mirror) { tile[i] = x[i] * x[i]; GroupMemoryBarrierWithGroupSync(); y[i] = tile[3 - i]; }

// PRODUCT: 24.0{{.*}} 12.0{{.*}} 8.0{{.*}} 6.0
KERNEL(product) { y[i] = WaveActiveProduct(x[i]); }

// PREFIX: 9.0{{.*}} 7.0{{.*}} 4.0{{.*}} 0.0
KERNEL(prefix) { y[i] = WavePrefixSum(x[i]); }

// The factors are -1, 0, 1 and 2, so y = (1, a, a b, a b c) has a zero in its last two products.
// BEHIND: float 1.000000 -2.000000 0.000000 0.000000
// BEHIND-FWD: float 0.000000 1.000000 -1.000000 -1.000000
KERNEL(behind) { y[i] = WavePrefixProduct(x[i] - 2); }

// An atomic load is a read, and stays in the gradient.
// LOADED: float 2.000000 4.000000 6.000000 8.000000
KERNEL(loaded) { float sum = sums[i].load(); y[i] = sum * sum; }

// All threads write one value to one address, which counts once.
// SAME: 1.0{{.*}} 1.0{{.*}} 1.0{{.*}} 1.0
KERNEL(sameValue) { y[0] = WaveActiveSum(x[i]); }

// SUMS: 2.0{{.*}} 4.0{{.*}} 6.0{{.*}} 8.0{{.*}} 35.0{{.*}} 6.0
KERNEL(summed) { InterlockedAdd(y[0], x[i] * x[i]); }
float unrounded(float v) { return v; }
[PrimalSubstitute(unrounded)] float rounded(float v) { return round(v); }
KERNEL(substituted) { InterlockedAdd(y[0], rounded(x[i])); }

// The slope of v^2 at 2, as bits.
// RAW: 40800000
KERNEL(raw) { float v = asfloat(bytes.Load(0)); y[i] = v * v; }

// COPIED: {{^}}0 0 40000000 40000000
KERNEL(copied) { if (i == 0) words.Store2(0, bytes.Load2(8)); }

// CLEARED: {{^}}0 0 0 40000000
KERNEL(cleared) { if (i == 0) { words.Store<uint64_t>(0, 1); words.Store<int>(8, -1); } }

// The slopes by a matrix of one row are twice the input.
// MULTIPLIED: 40000000 40800000
KERNEL(multiplied)
{
    let type = CoopVecComponentType.Float32;
    let input = CoopVec<float, 2>(x[0], x[1]);
    y[i] = coopVecMatMul<float, 1, 2>(input, type, bytes, 0, type, CoopVecMatrixLayout.RowMajor, false, 8)[0];
}

// The bits of 10.
// SCALED: 41200000
KERNEL(scaled) { y[i] = scale * x[i] + detach(scale); }

// OLD: :[[@LINE+1]]:{{[0-9]+}}: error: the old value of an atomic
KERNEL(counted) { uint slot; InterlockedAdd(counter[0], 1, slot); y[slot] = x[i]; }

// These old values hold the terms of other threads, although the thread has added none before.
// RUNNING: :[[@LINE+1]]:{{[0-9]+}}: error: the old value of an atomic
KERNEL(running) { y[i] = sums[0].add(x[i]); }
// PEEKED: :[[@LINE+1]]:{{[0-9]+}}: error: the old value of an atomic
KERNEL(peeked) { float old; InterlockedAdd(tile[0], 1.0, old); y[i] = old; InterlockedAdd(tile[0], x[i]); }

// Here the old value only says where integers go.
// LISTED: float 2.000000 4.000000 6.000000 8.000000
KERNEL(listed)
{
    y[i] = x[i] * x[i];
    uint slot, count = uint(x[i]);
    InterlockedAdd(counter[0], count, slot);
    for (uint k = 0; k < count && slot + k < 16; k++)
        counter[1 + slot + k] = i;
}

// RULED: :[[@LINE+1]]:{{[0-9]+}}: error: a derivative is lost here: the rule of this function cannot clear what it overwrites
[BackwardDerivative(resetBack)] void reset(uint i) { y[i] = 0; }
void resetBack(uint i) {}
KERNEL(ruled) { reset(i); }

[shader("compute")] [numthreads(4, 1, 1)]
void traced(uint i: SV_GroupIndex, uniform RaytracingAccelerationStructure scene)
{
    RayQuery<RAY_FLAG_NONE> query;
    RayDesc ray = { float3(0), 0, float3(1), 9 };
    query.TraceRayInline(scene, 0, 255, ray);
    query.Proceed();
    y[i] = x[i] * query.CommittedRayT();
}

// NAME: error: the kernel has no parameter 'z' that holds floats
// LATE: error: this module has lost its rules and its `detach`

// Lanes leave the loop at different times, and each sum is over those that are left.
// UNEVEN: 0.000000 1.000000 3.000000 6.000000
KERNEL(uneven)
{
    for (uint k = 0; k < i; k++)
    {
        float sum = WaveActiveSum(x[i]);
        if (WaveIsFirstLane()) y[k] = sum;
    }
}

float first(StructuredBuffer<float> buffer) { __intrinsic_asm "$0[0]"; }
KERNEL(foreign) { y[i] = first(x); }
