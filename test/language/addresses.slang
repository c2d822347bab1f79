// RUN: sd-run %s | FileCheck %s
// RUN: sd-run %s --device cpu | FileCheck %s
// RUN: sdc %s -target spirv -o %t.spv && spirv-val --target-env vulkan1.2 %t.spv
// RUN: %status 1 sdc %s -DKEPT -target c -o - 2>&1 | grep "the address of a variable or of a buffer's element can only be"
// RUN: %status 1 sdc %s -DTWICE -target c -o - 2>&1 | grep "cannot also be given the variable"
// REQUIRES: spirv-val
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "../core/Inputs/expect.slang"
//TEST_INPUT: set items = ubuffer(data=[1 2 3 4], stride=4)
//TEST_INPUT: set pairs = ubuffer(data=[5 6], stride=8)

struct Pair { int first, second; }
RWStructuredBuffer<int> items;
RWStructuredBuffer<Pair> pairs;

int sum(int* start, int count) {
    int total = 0;
    for (int i = 0; i < count; i++)
        total += start[i];
    return total;
}

void exchange(int* a, int* b) {
    let kept = *a;
    *a = *b;
    b[0] = kept;
}

[numthreads(1, 1, 1)]
void computeMain() {
    int* second = &items[1];
    EXPECT(sum(second, 3) == 9 && sum(second + 1, 2) == 7 && second[-1] == 1);
    InterlockedAdd(*second, 10);
    int local = 7, row[3] = { 1, 2, 3 };
    exchange(&local, second);
    exchange(&pairs[0].second, &row[1]);
    let start = &row[0];
    start[items[0] + 1] *= 2;
    EXPECT(local == 12 && items[1] == 7 && pairs[0].second == 2 && row[1] == 6 && row[2] == 6);
    let pair = &pairs[0];
    pair->first++;
    EXPECT(pairs[0].first == 6);
#ifdef KEPT
    int* moving = &local;
    moving = second;
#endif
#ifdef TWICE
    exchange(&row[0], &row[1]);
#endif
}
