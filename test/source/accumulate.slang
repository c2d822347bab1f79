// Float sums into one address, from any subset of a warp's lanes.
// RUN: %S/Inputs/on-dialects.sh %s

//TEST_INPUT: set choices = ubuffer(data=[0 1 2 3], stride=4)
//TEST_INPUT: set sums = out ubuffer(data=[0], count=112, stride=4)
StructuredBuffer<uint> choices;
RWStructuredBuffer<Atomic<float>> sums;

[shader("compute")] [numthreads(48, 1, 1)]
void computeMain(uint3 id : SV_GroupThreadID) {
    for (uint i = 0; i < 60; i++)
        if ((id.x * id.x * 7 + id.x * i + i) % (i / 3 + 1) == 0)
            sums[i].add(float(id.x + 1));
    sums[60 + choices[id.x % 4]].add(float(id.x));
    sums[64 + id.x].add(1.0);
}
