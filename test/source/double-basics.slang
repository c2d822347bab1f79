// HLSL works out these functions of a double in float, so sd writes its own. The interpreter runs them here.
// RUN: sd-parse %s | sd-legalize --target hlsl > %t.sdir
// RUN: not grep -E "= (sqrt|floor|ceil|trunc|round|rem) " %t.sdir
// RUN: python3 %S/Inputs/double_basics.py %s %t.sdir %t
StructuredBuffer<double2> x;
RWStructuredBuffer<double> y;

[shader("compute")] [numthreads(1, 1, 1)]
void computeMain(uint id : SV_DispatchThreadID) {
    double a = x[id].x, results[] = {sqrt(a), floor(a), ceil(a), trunc(a), round(a), a % x[id].y};
    for (int i = 0; i < 6; i++)
        y[id * 6 + i] = results[i];
}
