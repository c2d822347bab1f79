// The binding, built as slangtorch builds it and called from Python, with stand-ins for PyTorch and CUDA.
// REQUIRES: python-dev
// RUN: sdc %s -target torch-binding -o %t.cpp
// RUN: c++ -std=c++17 -shared -fPIC $(python3-config --includes) -DTORCH_EXTENSION_NAME=bound %t.cpp %S/Inputs/fake_cuda.cpp -o %t.so
// RUN: python3 %S/Inputs/call_binding.py %t.so
// RUN: sdc %s -target cuda | FileCheck %s --implicit-check-not=sd_tensor

// CHECK-DAG: extern "C" __global__ void __kernel__scale(
// CHECK-DAG: extern "C" __global__ void __kernel__scale_fwd_diff(
// CHECK-DAG: extern "C" __global__ void __kernel__scale_bwd_diff(
// CHECK-DAG: extern "C" __global__ void fill(

struct Options {
    int count;
    float2x2 turn;
    float4 weights[2];
}

[AutoPyBindCUDA] [CudaKernel] [Differentiable]
void scale(DiffTensorView x, no_diff Options options) {
    uint i = cudaThreadIdx().x;
    x[i + options.count] = x[i] * options.turn[0][1] * options.weights[1].w;
}

[CudaKernel]
void fill(TensorView<int> target, half value) { target[cudaThreadIdx().xy] = int(value); }

struct Filled {
    TorchTensor<int> tensor;
    uint2 shape;
}

[TorchEntryPoint]
Filled filledLike(TorchTensor<int> model, half value) {
    let result = TorchTensor<int>.zerosLike(model);
    __dispatch_kernel(fill, uint3(7, 1, 1), uint3(model.size(0), model.size(1), 1))(result, value);
    return { result, uint2(model.size(0), model.size(1)) };
}
