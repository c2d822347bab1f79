// The caller's own operator stands beside those that sd's output has.
static __device__ float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }

extern "C" __global__ void caller(const scene_Point_0 *point, const Matrix<float, 3, 3> *turn, float3 *sum) {
    FixedArray<float, 2> weights = {{1, turn->rows[0].y}};
    float depth = project(*point, weights, sum);
    *sum = *sum * make_float3(depth) - -(*turn)[1];
}
