// EXPECT(value, wanted) prints the line of a check that fails. Each test defines `void checks()`.
static int checkCount = 0;

void expect(int line, float value, float wanted) {
    checkCount++;
    if (!(abs(value - wanted) <= 1e-4))
        printf("line %d gives %f, not %f\n", line, value, wanted);
}

#define EXPECT(value, wanted) expect(__LINE__, float(value), float(wanted))

// A zero that is not known at compile time.
static int zero;

[shader("compute")][numthreads(1, 1, 1)] void computeMain(uint3 id
                                                          : SV_DispatchThreadID) {
    zero = id.x;
    checks();
    printf("%d checks\n", checkCount);
}
