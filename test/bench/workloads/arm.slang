// How near the tip of an arm of 12 joints, some turning and some sliding, comes to a goal; gradients of the joints.
// Shape: a chain of matrix products with a branch that differs among threads, on records that lie one after another.
static const int JOINTS = 12;

StructuredBuffer<float> links; // JOINTS x 3
StructuredBuffer<float> kinds; // JOINTS for each thread: a joint slides if this is negative
StructuredBuffer<float> poses; // JOINTS for each thread
StructuredBuffer<float> dMiss;
RWStructuredBuffer<float> miss;
RWStructuredBuffer<float> dPoses;

struct Frame : IDifferentiable
{
    float3x3 axes;
    float3 origin;
}

float[JOINTS] loadPose(uint t)
{
    float pose[JOINTS];
    for (int j = 0; j < JOINTS; j++)
        pose[j] = poses[t * JOINTS + j];
    return pose;
}

float3 link(int j) { return float3(links[3 * j], links[3 * j + 1], links[3 * j + 2]); }

// Also cycles the axes, so that successive joints act along different ones.
[Differentiable]
float3x3 turn(float angle)
{
    float c = cos(angle);
    float s = sin(angle);
    return float3x3(0.0, c, -s, 0.0, s, c, 1.0, 0.0, 0.0);
}

[Differentiable]
float distanceToGoal(uint t, float pose[JOINTS])
{
    Frame frame = { float3x3(1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0), float3(0.0) };
    [MaxIters(JOINTS)]
    for (int j = 0; j < JOINTS; j++)
    {
        float3 reach = no_diff link(j);
        if (kinds[t * JOINTS + j] < 0.0)
            reach *= 1.0 + 0.5 * pose[j];
        else
            frame.axes = mul(frame.axes, turn(pose[j]));
        frame.origin += mul(frame.axes, reach);
    }
    return length(frame.origin - float3(1.0, 2.0, 3.0));
}

[shader("compute")]
[numthreads(64, 1, 1)]
void forward(uint3 id : SV_DispatchThreadID)
{
    miss[id.x] = distanceToGoal(id.x, loadPose(id.x));
}

[shader("compute")]
[numthreads(64, 1, 1)]
void backward(uint3 id : SV_DispatchThreadID)
{
    var pose = diffPair(loadPose(id.x));
    bwd_diff(distanceToGoal)(id.x, pose, dMiss[id.x]);
    for (int j = 0; j < JOINTS; j++)
        dPoses[id.x * JOINTS + j] = pose.d[j];
}
