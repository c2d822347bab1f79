// RUN: sd-run %s --entry scale --groups 2 --set input=1,2,3,4,5,6 --zeros output=2 --set style.gain=10 \
// RUN:   --set 'style.bias=(0.5, 0.25, 0)' --set negate=true --save output=%t.npy --print output | FileCheck %s
// CHECK:      type: float
// CHECK-NEXT: -10.500000
// CHECK-NEXT: -20.250000
// CHECK-NEXT: -30.000000
// CHECK-NEXT: 0.000000
// CHECK-NEXT: -40.500000

// The file leaves out the padding of each float3, and reads back.
// RUN: grep -a "'descr': '<f4', 'fortran_order': False, 'shape': (2, 3, )" %t.npy
// RUN: sd-run %s -e count --load input=%t.npy | FileCheck %s --check-prefix=LOADED
// LOADED: 2 elements, the last ends in -60

// RUN: sd-run %s -e count --set input=1,2,3 --time=3 2>&1 | FileCheck %s --check-prefix=TIME
// TIME-COUNT-1: 1 elements
// TIME-NOT: elements
// TIME: interp: median {{[0-9.]+}} ms, least {{[0-9.]+}} ms, of 3 runs

// RUN: sd-run --list-devices | FileCheck %s --check-prefix=DEVICES
// DEVICES: interp built-in interpreter

// RUN: %status 1 sd-run %s 2>&1 | FileCheck %s --check-prefix=WHICH
// WHICH: error: choose a kernel with --entry: there are 'scale', 'count'
// RUN: %status 1 sd-run %s -e count --set inptu=1 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: error: the kernel has no parameter 'inptu'; it has 'input', 'output', 'style'
// RUN: %status 1 sd-run %s -e count --set input=1,2 2>&1 | FileCheck %s --check-prefix=SIZE
// SIZE: error: '1,2' has 2 numbers, but 'input' takes a multiple of 3
// RUN: %status 1 sd-run %s -e count --set style.gain=big 2>&1 | FileCheck %s --check-prefix=NUMBER
// NUMBER: error: 'big' is not a value of type float
// RUN: %status 2 sd-run %s --device abacus
// RUN: %status 2 sd-run %s --groups 1,1,1,1

struct Style { float gain; float3 bias; }
StructuredBuffer<float3> input;
RWStructuredBuffer<float3> output;
ConstantBuffer<Style> style;

[shader("compute")]
[numthreads(1, 1, 1)]
void scale(uint3 id : SV_DispatchThreadID, uniform bool negate)
{
    float3 v = input[id.x] * style.gain + style.bias;
    output[id.x] = negate ? -v : v;
}

[shader("compute")]
[numthreads(1, 1, 1)]
void count()
{
    uint elements, stride;
    input.GetDimensions(elements, stride);
    printf("%u elements, the last ends in %g\n", elements, input[elements - 1].z);
}
