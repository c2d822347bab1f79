// The kernels of kinds.py: one for each less common kind of parameter.
struct Loose { float a; float4 b; float2 c; }
struct Empty {}
struct Frame { column_major float2x3 basis; float gains[3]; bool2 flips; }

RWStructuredBuffer<float> seen;
ConstantBuffer<Frame> frame;
StructuredBuffer<float> tables[2];
RWTexture3D<int2> volume;
Texture1D<float3> ramp;
RWTexture2D<uint> tallies;
SamplerState smooth;
groupshared float tile[64];

[shader("compute")] [numthreads(4, 1, 1)]
void halves(uint id: SV_DispatchThreadID, uniform RWStructuredBuffer<half> x, uniform half scale) { x[id] *= scale; }

[shader("compute")] [numthreads(4, 1, 1)]
void narrow(uint id: SV_DispatchThreadID, uniform RWStructuredBuffer<bool> mask, uniform RWStructuredBuffer<uint8_t3> rgb,
            uniform RWStructuredBuffer<int64_t> wide, uniform uint64_t big) {
    mask[id] = !mask[id];
    rgb[id] = rgb[id].zyx;
    wide[id] -= int64_t(big);
}

[shader("compute")] [numthreads(1, 1, 1)]
void loose(uint id: SV_DispatchThreadID, uniform RWStructuredBuffer<Loose> items, uniform Empty nothing, uniform float4 add) {
    items[id].b += add + items[id].c.y;
}

[shader("compute")] [numthreads(1, 1, 1)]
void constants(uint id: SV_DispatchThreadID, uniform ConstantBuffer<Frame> own, uniform column_major float2x3 direct) {
    seen[id] = frame.basis[0][id] + 10 * own.basis[1][id] + 100 * own.gains[id] + 1000 * direct[1][id] + (frame.flips.y ? 0.5 : 0);
}

[shader("compute")] [numthreads(1, 1, 1)]
void lookup(uint id: SV_DispatchThreadID) {
    uint count, stride;
    tables[1].GetDimensions(count, stride);
    seen[id] = tables[0][id] + tables[1][id] + 100 * count;
}

[shader("compute")] [numthreads(1, 1, 1)]
void pointed(uint id: SV_DispatchThreadID, uniform float3 *points) { points[id] = points[id].zxy; }

[shader("compute")] [numthreads(1, 1, 1)]
void fill(uint3 id: SV_DispatchThreadID) { volume[id] = int2(id.x + 10 * id.y + 100 * id.z, int(ramp.SampleLevel(smooth, 0.5, 0).z)); }

[shader("compute")] [numthreads(64, 1, 1)]
void mirror(uint id: SV_DispatchThreadID, uint lane: SV_GroupIndex) {
    tile[lane] = seen[id];
    GroupMemoryBarrierWithGroupSync();
    seen[id] = tile[63 - lane];
}

[shader("compute")] [numthreads(4, 1, 1)]
void tally(uint id: SV_DispatchThreadID) { InterlockedAdd(tallies[uint2(id % 3, 1)], id); }

[AutoPyBindCUDA] [CUDAKernel] [Differentiable]
void square(DiffTensorView input, DiffTensorView output) {
    uint i = cudaBlockIdx().x * cudaBlockDim().x + cudaThreadIdx().x;
    if (i < input.size(0))
        output[i] = input[i] * input[i];
}
