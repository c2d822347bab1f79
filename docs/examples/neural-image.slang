// One training step of a neural image: a pyramid of feature grids feeds a 32-64-64-3 perceptron of CoopVecs.
// Run `narrow` over the weights, `train` over the samples, and `merge` over the weights. -DREAL=float -DLEVELS=4 gives a
// version for sd-gradcheck.
#ifndef REAL
#define REAL half
#endif
#ifndef LEVELS
#define LEVELS 8
#endif
typealias Vector<let N : int> = CoopVec<REAL, N>;

static const int COARSEST = 8; // level l has (COARSEST << l)^2 texels of four features
static const int INPUTS = 4 * LEVELS, HIDDEN = 64, OUTPUTS = 3;

// Each layer is its matrix, row by row, and then its biases.
static const int LAYER1 = 0;
static const int LAYER2 = LAYER1 + HIDDEN * (INPUTS + 1);
static const int LAYER3 = LAYER2 + HIDDEN * (HIDDEN + 1);
static const int WEIGHTS = LAYER3 + OUTPUTS * (HIDDEN + 1);

// Atomics on one address take turns, so each group adds the busiest gradients to one of several copies.
static const int COPIES = 32, COPY_STRIDE = (WEIGHTS + 63) / 64 * 64;
static const int COARSE_LEVELS = 4, COARSE_TEXELS = COARSEST * COARSEST * (1 + 4 + 16 + 64);

static const CoopVecComponentType FLOAT = CoopVecComponentType.Float32;
static const CoopVecComponentType NARROW = sizeof(REAL) == 2 ? CoopVecComponentType.Float16 : FLOAT;
static const CoopVecMatrixLayout BY_ROWS = CoopVecMatrixLayout.RowMajor;

StructuredBuffer<float4> grid;
StructuredBuffer<float> weights;
StructuredBuffer<float2> uv;
StructuredBuffer<float3> target;
RWStructuredBuffer<REAL> narrowWeights;
RWStructuredBuffer<float4> dGrid;
RWStructuredBuffer<float> dWeights;
RWStructuredBuffer<float> loss;
RWStructuredBuffer<float4> dCoarseCopies;
RWStructuredBuffer<float> dWeightCopies;

[shader("compute")] [numthreads(128, 1, 1)]
void narrow(uint i : SV_DispatchThreadID) {
    if (i < WEIGHTS)
        narrowWeights[i] = REAL(weights[i]);
}

[BackwardDerivative(addToTexel)] [PreferRecompute]
float4 loadTexel(int copy, int level, int i) { return grid[i]; }

void addToTexel(int copy, int level, int i, float4 d) {
    if (level < COARSE_LEVELS)
        InterlockedAdd(dCoarseCopies[copy * COARSE_TEXELS + i], d);
    else
        InterlockedAdd(dGrid[i], d);
}

[Differentiable]
Vector<INPUTS> encode(int copy, no_diff float2 position) {
    Vector<INPUTS> features;
    int first = 0;
    [ForceUnroll] for (int level = 0; level < LEVELS; level++) {
        let side = COARSEST << level;
        let scaled = position * float(side - 1);
        let cell = int2(scaled);
        let f = scaled - float2(cell);
        let i = first + cell.y * side + cell.x;
        let upper = lerp(loadTexel(copy, level, i), loadTexel(copy, level, i + 1), f.x);
        let lower = lerp(loadTexel(copy, level, i + side), loadTexel(copy, level, i + side + 1), f.x);
        let value = lerp(upper, lower, f.y);
        [ForceUnroll] for (int k = 0; k < 4; k++)
            features[4 * level + k] = REAL(value[k]);
        first += side * side;
    }
    return features;
}

[BackwardDerivative(denseBackward)]
Vector<M> dense<let M : int, let N : int>(int copy, int layer, Vector<N> x) {
    return coopVecMatMulAdd<REAL, M>(x, NARROW, narrowWeights, layer * sizeof(REAL), NARROW, narrowWeights,
                                     (layer + M * N) * sizeof(REAL), NARROW, BY_ROWS, false, N * sizeof(REAL));
}

void denseBackward<let M : int, let N : int>(int copy, int layer, inout DifferentialPair<Vector<N>> x, Vector<M> dy) {
    let first = copy * COPY_STRIDE + layer;
    coopVecOuterProductAccumulate(dy, x.p, dWeightCopies, first * 4, N * 4, BY_ROWS, FLOAT);
    // The biases are a row whose input is 1. So their sums run on the tensor cores, and in float.
    coopVecOuterProductAccumulate(Vector<1>(1), dy, dWeightCopies, (first + M * N) * 4, M * 4, BY_ROWS, FLOAT);
    x = diffPair(x.p, coopVecMatMul<REAL, N>(dy, NARROW, narrowWeights, layer * sizeof(REAL), NARROW, BY_ROWS, true, N * sizeof(REAL)));
}

[Differentiable]
float3 perceptron(int copy, Vector<INPUTS> features) {
    let first = max(dense<HIDDEN>(copy, LAYER1, features), Vector<HIDDEN>(0));
    let second = max(dense<HIDDEN>(copy, LAYER2, first), Vector<HIDDEN>(0));
    let y = dense<OUTPUTS>(copy, LAYER3, second);
    return float3(y[0], y[1], y[2]);
}

[Differentiable]
void score(int copy, no_diff float2 position, no_diff float3 wanted) {
    let error = perceptron(copy, encode(copy, position)) - wanted;
    addToLoss(dot(error, error));
}

// Side effects run once, in the forward sweep of bwd_diff.
[BackwardDerivative(seedLoss)]
void addToLoss(float squared) {
    let sum = WaveActiveSum(squared);
    if (WaveIsFirstLane())
        InterlockedAdd(loss[0], sum);
}
void seedLoss(inout DifferentialPair<float> squared) { squared = diffPair(squared.p, 1); }

[shader("compute")] [numthreads(128, 1, 1)]
void train(uint i : SV_DispatchThreadID, uint group : SV_GroupID) {
    bwd_diff(score)(group % COPIES, uv[i], target[i]);
}

[shader("compute")] [numthreads(128, 1, 1)]
void merge(uint i : SV_DispatchThreadID) {
    float4 texel = 0;
    float weight = 0;
    for (int copy = 0; copy < COPIES; copy++) {
        if (i < COARSE_TEXELS)
            texel += dCoarseCopies[copy * COARSE_TEXELS + i];
        if (i < WEIGHTS)
            weight += dWeightCopies[copy * COPY_STRIDE + i];
    }
    if (i < COARSE_TEXELS)
        dGrid[i] = texel;
    if (i < WEIGHTS)
        dWeights[i] = weight;
}
