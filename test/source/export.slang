// Hand-written CUDA calls an exported function under slangc's names.
// REQUIRES: nvcc
// RUN: sdc %s -target cuda -o %t.cuh
// RUN: nvcc -arch=sm_80 -ptx -include %t.cuh %S/Inputs/caller.cu -o %t.ptx

namespace scene {
struct Point {
    float3 position;
    float3x3 turn;
}
}

[CudaDeviceExport]
float project(scene::Point point, float weights[2], inout float3 sum) {
    sum += mul(point.turn, point.position) * weights[1];
    return sum.z;
}
