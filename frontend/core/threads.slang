// Barriers, fences and the position of a thread.

__op(barrier) void GroupMemoryBarrierWithGroupSync();
__op(barrier) void DeviceMemoryBarrierWithGroupSync();
__op(barrier) void AllMemoryBarrierWithGroupSync();
__op(fence) void GroupMemoryBarrier();
__op(fence) void DeviceMemoryBarrier();
__op(fence) void AllMemoryBarrier();

__op(thread_id) uint3 cudaThreadIdx();
__op(group_id) uint3 cudaBlockIdx();
__op(group_size) uint3 cudaBlockDim();
__op(group_count) uint3 WorkgroupCount();
int3 WorkgroupSize() { return int3(cudaBlockDim()); }

// Reads a shared variable that all threads of the group agree on.
T workgroupUniformLoad<T>(__ref T variable) {
    GroupMemoryBarrierWithGroupSync();
    T value = variable;
    GroupMemoryBarrierWithGroupSync();
    return value;
}

__op(trap, "abort() was called") void abort();
void debugBreak() {}

// Differences between neighbouring threads, which only Direct3D gives every compute shader.
__op(trap, "ddx and ddy are available only in HLSL") void __refuseNeighbours();
float __noNeighbours() {
    __refuseNeighbours();
    return asfloat(0x7fc00000); // a NaN, for targets that cannot trap
}
[__elementwise] T ddx<T : __BuiltinFloatingPointType>(no_diff T x) {
    __target_switch {
    case hlsl: __intrinsic_asm "ddx($0)";
    default: return T(__noNeighbours());
    }
}
[__elementwise] T ddy<T : __BuiltinFloatingPointType>(no_diff T x) {
    __target_switch {
    case hlsl: __intrinsic_asm "ddy($0)";
    default: return T(__noNeighbours());
    }
}
[__elementwise] T fwidth<T : __BuiltinFloatingPointType>(no_diff T x) { return abs(ddx(x)) + abs(ddy(x)); }
