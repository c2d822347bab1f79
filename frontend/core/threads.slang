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
