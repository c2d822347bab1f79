// A function for PyTorch's host, which launches a kernel, is no part of a shader.
// RUN: sd-parse %s | sd-legalize --target spirv | sd-cat | FileCheck %s --implicit-check-not=@launch
// CHECK: func @fill()
[CudaKernel] void fill(TensorView<float> target, float value) { target[0] = value; }

[TorchEntryPoint]
void launch(TorchTensor<float> target) { __dispatch_kernel(fill, uint3(1), uint3(1))(target, 2.0); }
