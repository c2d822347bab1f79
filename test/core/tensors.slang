// RUN: sd-run %s | FileCheck %s
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "Inputs/expect.slang"

//TEST_INPUT: set memory = ubuffer(data=[1.0 2.0 3.0 4.0], count=16, stride=4)
uniform float* memory;

// A 2 by 2 tensor that is stored by columns.
TensorView<float> viewAt(int offset) {
    TensorView<float> view;
    view.data = (uint8_t*)(memory + offset);
    view.strides = { 4, 8, 0, 0, 0 };
    view.sizes = { 2, 2, 0, 0, 0 };
    view.dimensionCount = 2;
    return view;
}

DiffTensorView diffViewAt(int offset) {
    AtomicAdd derivatives = { viewAt(offset + 4) };
    return DiffTensorView<float>(viewAt(offset), derivatives);
}

[Differentiable]
void products(DiffTensorView input, DiffTensorView output) {
    output[0, 1] = input[1, 0] * input.load(uint2(1, 0)) * input[0];
    output.storeOnce(1, 5 * input.loadOnce(uint2(1, 1)));
}

[numthreads(1, 1, 1)]
void computeMain() {
    let input = diffViewAt(0), output = diffViewAt(8);
    EXPECT(input.dims() == 2 && input.size(1) == 2 && input.primal[0, 1] == 3);

    input.diff.diff[1, 0] = 1;
    fwd_diff(products)(input, output);
    EXPECT(output.primal[0, 1] == 4 && output.primal[1] == 20 && output.diff.diff[0, 1] == 4);

    // `load` adds to a gradient and `store` uses its seed up; the `Once` forms overwrite and keep.
    input.diff.diff[1, 1] = 100;
    output.diff.diff.store(1, 2);
    bwd_diff(products)(input, output);
    EXPECT(input.diff.diff[0] == 16 && input.diff.diff[1, 0] == 17 && output.diff.diff[0, 1] == 0);
    EXPECT(input.diff.diff[1, 1] == 10 && output.diff.diff[1] == 2);

    // Hand-written backward kernels call the rules by these names.
    input.__load_backward(uint2(1, 1), 3);
    EXPECT(input.__load_forward(uint2(1, 1)).d == 13);
}
