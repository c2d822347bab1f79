// One training step of a neural image: a pyramid of feature grids feeds a 32-64-64-3 perceptron of CoopVecs.
// Run `narrow` over the weights, then `train` over the samples. -DREAL=float gives a version for sd-gradcheck.
#ifndef REAL
#define REAL half
#endif
typealias Vector<let N : int> = CoopVec<REAL, N>;

static const int LEVELS = 8; // level l has (COARSEST << l)^2 texels of four features
static const int COARSEST = 8;
static const int INPUTS = 4 * LEVELS, HIDDEN = 64, OUTPUTS = 3;

// Each layer is its matrix, row by row, and then its biases.
static const int LAYER1 = 0;
static const int LAYER2 = LAYER1 + HIDDEN * (INPUTS + 1);
static const int LAYER3 = LAYER2 + HIDDEN * (HIDDEN + 1);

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

[shader("compute")] [numthreads(128, 1, 1)]
void narrow(uint i : SV_DispatchThreadID) {
    if (i < weights.getCount())
        narrowWeights[i] = REAL(weights[i]);
}

[BackwardDerivative(addToTexel)] [PreferRecompute]
float4 loadTexel(int i) { return grid[i]; }
void addToTexel(int i, float4 d) { InterlockedAdd(dGrid[i], d); }

[Differentiable]
Vector<INPUTS> encode(no_diff float2 position) {
    Vector<INPUTS> features;
    int first = 0;
    [ForceUnroll] for (int level = 0; level < LEVELS; level++) {
        let side = COARSEST << level;
        let scaled = position * float(side - 1);
        let cell = int2(scaled);
        let f = scaled - float2(cell);
        let i = first + cell.y * side + cell.x;
        let value = lerp(lerp(loadTexel(i), loadTexel(i + 1), f.x), lerp(loadTexel(i + side), loadTexel(i + side + 1), f.x), f.y);
        [ForceUnroll] for (int k = 0; k < 4; k++)
            features[4 * level + k] = REAL(value[k]);
        first += side * side;
    }
    return features;
}

[BackwardDerivative(denseBackward)]
Vector<M> dense<let M : int, let N : int>(int layer, Vector<N> x) {
    return coopVecMatMulAdd<REAL, M>(x, NARROW, narrowWeights, layer * sizeof(REAL), NARROW, narrowWeights,
                                     (layer + M * N) * sizeof(REAL), NARROW, BY_ROWS, false, N * sizeof(REAL));
}

void denseBackward<let M : int, let N : int>(int layer, inout DifferentialPair<Vector<N>> x, Vector<M> dy) {
    coopVecOuterProductAccumulate(dy, x.p, dWeights, layer * 4, N * 4, BY_ROWS, FLOAT);
    coopVecReduceSumAccumulate(CoopVec<float, M>(dy), dWeights, (layer + M * N) * 4);
    x = diffPair(x.p, coopVecMatMul<REAL, N>(dy, NARROW, narrowWeights, layer * sizeof(REAL), NARROW, BY_ROWS, true, N * sizeof(REAL)));
}

[Differentiable]
float3 perceptron(Vector<INPUTS> features) {
    let first = max(dense<HIDDEN>(LAYER1, features), Vector<HIDDEN>(0));
    let second = max(dense<HIDDEN>(LAYER2, first), Vector<HIDDEN>(0));
    let y = dense<OUTPUTS>(LAYER3, second);
    return float3(y[0], y[1], y[2]);
}

[Differentiable]
float squaredError(no_diff float2 position, no_diff float3 wanted) {
    let error = perceptron(encode(position)) - wanted;
    let squared = dot(error, error);
    no_diff record(squared);
    return squared;
}

// Side effects run once, in the forward sweep of bwd_diff.
void record(float squared) {
    let sum = WaveActiveSum(squared);
    if (WaveIsFirstLane())
        InterlockedAdd(loss[0], sum);
}

[shader("compute")] [numthreads(128, 1, 1)]
void train(uint i : SV_DispatchThreadID) {
    bwd_diff(squaredError)(uv[i], target[i], 1);
}
