// Fits 2D Gaussians to an image. `composite` is a plain loop; bwd_diff gives the gradient of every Gaussian.
static const int FIELDS = 9;

struct Color
{
    float r, g, b;
}

uniform uint width;
uniform uint height;
uniform uint count; // of Gaussians

StructuredBuffer<Color> target;
StructuredBuffer<float> gaussians;           // count x FIELDS
RWStructuredBuffer<Atomic<float>> gradients; // likewise
RWStructuredBuffer<Color> picture;

[BackwardDerivative(addGradient)]
float field(uint gaussian, uint index) { return gaussians[gaussian * FIELDS + index]; }

void addGradient(uint gaussian, uint index, float gradient)
{
    if (gradient != 0.0)
        gradients[gaussian * FIELDS + index].add(gradient);
}

[BackwardDifferentiable]
float3 composite(no_diff float2 point)
{
    float3 color = float3(0.0);
    float transmittance = 1.0;
    for (uint i = 0; i < count; i++)
    {
        float2 offset = point - float2(field(i, 0), field(i, 1));
        float2 local = mul(float2x2(field(i, 2), field(i, 3), 0.0, field(i, 4)), offset);
        float distance2 = dot(local, local);
        if (distance2 > 10.0)
            continue;
        float alpha = exp(-0.5 * distance2) / (1.0 + exp(-field(i, 5)));
        color += transmittance * alpha * float3(field(i, 6), field(i, 7), field(i, 8));
        transmittance *= 1.0 - alpha;
    }
    return color;
}

// Draws the picture, and adds the gradient of its squared error to `gradients`.
[shader("compute")]
[numthreads(16, 4, 1)]
void differentiate(uint3 id : SV_DispatchThreadID)
{
    if (id.x >= width || id.y >= height)
        return;
    uint pixel = id.y * width + id.x;
    float2 point = (float2(id.xy) + 0.5) / max(width, height);
    float3 color = composite(point);
    picture[pixel] = { color.r, color.g, color.b };
    Color wanted = target[pixel];
    bwd_diff(composite)(point, 2.0 * (color - float3(wanted.r, wanted.g, wanted.b)));
}
