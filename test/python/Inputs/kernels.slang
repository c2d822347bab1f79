// The kernels of launches.py.
struct Particle { float3 position; int tag; float4 colour; double mass; }
struct Light { float3 colour; float power; }
struct Scene { float scale; Light lights[2]; StructuredBuffer<float> weights; float2x3 turn; }

ParameterBlock<Scene> scene;
cbuffer Settings { float offset; bool negate; }
[vk::constant_id(0)] const int repeats = 3;
uniform float2 bias;
RWStructuredBuffer<float> result;
Texture2D<float4> image;
RWTexture2D<float> heights;
SamplerState linearClamp;

[shader("compute")] [numthreads(4, 1, 1)]
void move(uint3 id: SV_DispatchThreadID, uniform RWStructuredBuffer<float3> x, uniform StructuredBuffer<float3> v,
          uniform float dt, uniform float3 wind) {
    x[id.x] += (v[id.x] + wind) * dt;
}

// Reads its input again after the write, so it shows whether the two are one.
[shader("compute")] [numthreads(4, 1, 1)]
void twice(uint3 id: SV_DispatchThreadID, uniform StructuredBuffer<float> a, uniform RWStructuredBuffer<float> b,
           uniform RWStructuredBuffer<float> c) {
    b[id.x] = a[id.x] + 1;
    c[id.x] = c[id.x] + 10 * a[id.x];
}

[noinline] float shade(uint i) { return scene.lights[i % 2].colour.y * scene.lights[i % 2].power; }

[shader("compute")] [numthreads(1, 1, 1)]
void light(uint3 id: SV_DispatchThreadID) {
    float value = shade(id.x) * scene.scale * scene.weights[id.x] + offset + scene.turn[1][0] + repeats + bias.y;
    result[id.x] = negate ? -value : value;
}

[shader("compute")] [numthreads(2, 1, 1)]
void weigh(uint3 id: SV_DispatchThreadID, uniform RWStructuredBuffer<Particle> particles) {
    particles[id.x].colour.w = particles[id.x].position.z + particles[id.x].tag;
}

[shader("compute")] [numthreads(1, 1, 1)]
void turn(uint3 id: SV_DispatchThreadID, uniform RWStructuredBuffer<float2x3> matrices, uniform float2x3 added) {
    matrices[id.x][0][2] = matrices[id.x][1][0] + added[0][1];
}

[shader("compute")] [numthreads(2, 2, 1)]
void resample(uint3 id: SV_DispatchThreadID) {
    uint width, height;
    heights.GetDimensions(width, height);
    heights[id.xy] = image.SampleLevel(linearClamp, (id.xy + 0.5) / float2(width, height), 0).g + image.Load(int3(1, 0, 0)).r;
}

[shader("compute")] [numthreads(1, 1, 1)]
void transpose(uint3 id: SV_DispatchThreadID, uniform DiffTensorView<float> source, uniform TensorView<float> target) {
    target[id.y, id.x] = source[id.xy] + source.size(1);
}

[shader("compute")] [numthreads(8, 1, 1)]
void count(uint3 id: SV_DispatchThreadID, uniform RWStructuredBuffer<Atomic<uint>> total, uniform RWByteAddressBuffer bytes) {
    total[0].add(1);
    bytes.Store(id.x * 4, id.x);
}

[shader("compute")] [numthreads(1, 1, 1)]
void say(uniform int number) { printf("got %d\n", number); }
