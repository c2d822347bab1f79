// A float that an integer cannot hold gives the nearest one, and a NaN gives 0.
// RUN: %S/Inputs/on-devices.sh %s --set x=3e9,-5,nan,-3e9,5e9,-0.5,2147483520,inf
// RUN: env SKIP=webgpu %S/Inputs/on-devices.sh %s -DWIDE --set x=3e9,-5,nan,-3e9,5e9,-0.5,2147483520,inf
StructuredBuffer<float> x;

[shader("compute")] [numthreads(1, 1, 1)]
void computeMain() {
    // CHECK: 2147483647 -5 0 -2147483648 2147483520
    int4 lanes = int4(float4(x[0], x[1], x[2], x[3]));
    printf("%d %d %d %d %d\n", lanes.x, lanes.y, lanes.z, lanes.w, int(x[6]));
    // CHECK-NEXT: 3000000000 0 0 4294967295 0
    printf("%u %u %u %u %u\n", uint(x[0]), uint(x[1]), uint(x[2]), uint(x[4]), uint(x[5]));
    bool is_right = true;
#ifdef WIDE
    is_right = int8_t(x[0]) == 127 && uint16_t(x[1]) == 0 && int64_t(x[7]) == 0x7fffffffffffffffll &&
               int(double(x[3])) == -2147483647 - 1 && int(half(x[7])) == 2147483647;
#endif
    // CHECK-NEXT: 1
    printf("%d\n", int(is_right));
}
