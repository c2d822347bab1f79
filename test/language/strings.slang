// RUN: sd-run %s | FileCheck %s --match-full-lines
void say<each T>(String pattern, expand each T values) { printf(pattern, expand each values); }

[shader("compute")]
[numthreads(1, 1, 1)]
void computeMain(uint3 id : SV_DispatchThreadID) {
    // CHECK: 100% of 2
    say("%s of %d\n", "100%", 2);
    // CHECK-NEXT: 1 first 3
    String chosen = id.x == 0 ? "first" : "other";
    printf("%d %s %d\n", 1, chosen, 3);
    // CHECK-NEXT: 1
    printf("%d\n", getStringHash(chosen) == getStringHash("first"));
}
