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
