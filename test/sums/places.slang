// Sums into fields, matrices, bytes and raw pointers, and of doubles, in each way that an address can vary.
// RUN: sd-run %s > %t.wanted
// RUN: for target in cuda spirv wgsl c; do sd-opt %s -p opt,sums -t $target | sd-run | cmp - %t.wanted || exit 1; done
// RUN: for target in cuda spirv c; do sdc %s -target $target --check-each -o %t.code || exit 1; done

struct Material {
    float3 color;
    float gloss;
    row_major float2x2 warp;
}

//TEST_INPUT: set choices = ubuffer(data=[0 0 1 1 1 3 2 2], stride=4)
//TEST_INPUT: set materials = out ubuffer(data=[0], count=80, stride=32)
//TEST_INPUT: set bytes = out ubuffer(data=[0], count=320, stride=4)
//TEST_INPUT: set wide = out ubuffer(data=[0], count=160, stride=8)
//TEST_INPUT: set raw = out ubuffer(data=[0], count=320, stride=4)
StructuredBuffer<uint> choices;
RWStructuredBuffer<Material> materials;
RWByteAddressBuffer bytes;
RWStructuredBuffer<double> wide;
uniform float* raw;

void addEverywhere(uint i, float x) {
    float* row = raw + 4 * i;
    [ForceUnroll] for (uint k = 0; k < 4; k++) {
        if (k < 3)
            InterlockedAdd(materials[i].color[k], x + float(k));
        InterlockedAdd(materials[i].warp[k / 2][k % 2], x * float(k));
        bytes.InterlockedAddF32(16 * i + 4 * k, x - float(k));
        InterlockedAdd(row[k], x + 2.0 * float(k));
    }
    InterlockedAdd(materials[i].gloss, 1.0);
    InterlockedAdd(wide[i], double(x));
}

[shader("compute")] [numthreads(72, 1, 1)]
void computeMain(uint t : SV_GroupIndex) {
    addEverywhere(choices[5], float(t % 3));
    addEverywhere(choices[t % 8], float(t % 5));
    addEverywhere(t, 1.0);
    addEverywhere(t + 1, float(t % 7));
}
