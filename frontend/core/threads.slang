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
void abort<each A>(NativeString format, no_diff expand each A arguments) {
    printf(format, expand each arguments);
    abort();
}
void debugBreak() {}

// ---- Clocks ----

uint2 getRealtimeClock() {
    __target_switch {
    case spirv: return spirv_asm { OpExtension "SPV_KHR_shader_clock"; result:$$uint2 = OpReadClockKHR Device };
    case cuda: return reinterpret<uint2>(__cudaClock());
    default: __unsupported("clocks"); return 0;
    }
}

uint2 clock2x32ARB() {
    __target_switch {
    case spirv: return spirv_asm { OpExtension "SPV_KHR_shader_clock"; result:$$uint2 = OpReadClockKHR Subgroup };
    default: return getRealtimeClock();
    }
}

int64_t __cudaClock() { __intrinsic_asm "clock64()"; }
uint getRealtimeClockLow() { return getRealtimeClock().x; }
uint64_t clockARB() { return reinterpret<uint64_t>(clock2x32ARB()); }

// ---- Differences between the threads of a quad ----

__op(trap, "ddx and ddy are available only in HLSL and SPIR-V") void __refuseNeighbours();
float __noNeighbours() {
    __refuseNeighbours();
    return asfloat(0x7fc00000); // a NaN, for targets that cannot trap
}
[__elementwise] T ddx<T : __BuiltinFloatingPointType>(no_diff T x) {
    __target_switch {
    case hlsl: __intrinsic_asm "ddx($0)";
    case spirv: return T(__spirv_ddx(float(x)));
    default: return T(__noNeighbours());
    }
}
float __spirv_ddx(float x) { return spirv_asm { result:$$float = OpDPdx $x }; }
[__elementwise] T ddy<T : __BuiltinFloatingPointType>(no_diff T x) {
    __target_switch {
    case hlsl: __intrinsic_asm "ddy($0)";
    case spirv: return T(__spirv_ddy(float(x)));
    default: return T(__noNeighbours());
    }
}
float __spirv_ddy(float x) { return spirv_asm { result:$$float = OpDPdy $x }; }
[__elementwise] T ddx_coarse<T : __BuiltinFloatingPointType>(no_diff T x) {
    __target_switch {
    case hlsl: __intrinsic_asm "ddx_coarse($0)";
    case spirv: return T(__spirv_ddx_coarse(float(x)));
    default: return T(__noNeighbours());
    }
}
float __spirv_ddx_coarse(float x) { return spirv_asm { result:$$float = OpDPdxCoarse $x }; }
[__elementwise] T ddy_coarse<T : __BuiltinFloatingPointType>(no_diff T x) {
    __target_switch {
    case hlsl: __intrinsic_asm "ddy_coarse($0)";
    case spirv: return T(__spirv_ddy_coarse(float(x)));
    default: return T(__noNeighbours());
    }
}
float __spirv_ddy_coarse(float x) { return spirv_asm { result:$$float = OpDPdyCoarse $x }; }
[__elementwise] T ddx_fine<T : __BuiltinFloatingPointType>(no_diff T x) {
    __target_switch {
    case hlsl: __intrinsic_asm "ddx_fine($0)";
    case spirv: return T(__spirv_ddx_fine(float(x)));
    default: return T(__noNeighbours());
    }
}
float __spirv_ddx_fine(float x) { return spirv_asm { result:$$float = OpDPdxFine $x }; }
[__elementwise] T ddy_fine<T : __BuiltinFloatingPointType>(no_diff T x) {
    __target_switch {
    case hlsl: __intrinsic_asm "ddy_fine($0)";
    case spirv: return T(__spirv_ddy_fine(float(x)));
    default: return T(__noNeighbours());
    }
}
float __spirv_ddy_fine(float x) { return spirv_asm { result:$$float = OpDPdyFine $x }; }
[__elementwise] T fwidth<T : __BuiltinFloatingPointType>(no_diff T x) { return abs(ddx(x)) + abs(ddy(x)); }
[__elementwise] T fwidth_coarse<T : __BuiltinFloatingPointType>(no_diff T x) { return abs(ddx_coarse(x)) + abs(ddy_coarse(x)); }
[__elementwise] T fwidth_fine<T : __BuiltinFloatingPointType>(no_diff T x) { return abs(ddx_fine(x)) + abs(ddy_fine(x)); }
