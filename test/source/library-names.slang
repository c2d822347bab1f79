// Names that a target or its headers have a use for.
// RUN: %S/Inputs/on-dialects.sh %s
// RUN: sdc %s -target c -o %t.c && %cc -D_GNU_SOURCE -Werror -c %t.c -o %t.o && nm %t.o | grep -w "T random"

//TEST_INPUT: set results = out ubuffer(data=[1.0], stride=4)
struct Record { float M_PIf, L_tmpnam, wchar_t, typeid; }
RWStructuredBuffer<float> results;

[noinline] float j0(Record M_SQRT1) {
    float M_PI = M_SQRT1.M_PIf;
    for (int errno = 0; errno < int(M_SQRT1.typeid); errno++) {
        float M_PI = results[errno];
        for (int typeof = 0; typeof < int(M_PI); typeof++)
            results[0] = M_PI *= 0.5;
    }
    return M_PI + M_SQRT1.L_tmpnam + M_SQRT1.wchar_t;
}

[shader("compute")] [numthreads(16, 1, 1)]
void random(uint3 cudaStreamDefault : SV_DispatchThreadID) {
    if (cudaStreamDefault.x == 0)
        results[0] = j0({results[0], 2, 3, 1});
}
