// RUN: sd-run %s | FileCheck %s --implicit-check-not=line
// RUN: sd-run -O %s | FileCheck %s --implicit-check-not=line
// CHECK: 33 checks
#include "Inputs/expect.h"

int kind(int x) { return 1; }
int kind(uint x) { return 2; }
int kind(float x) { return 3; }
int wide(int64_t x) { return 1; }
int wide(float x) { return 2; }
int general<T>(T x) { return 1; }
int general(float x) { return 2; }
int packed<each T>(expand each T x) { return 1; }
int packed<T>(T x) { return 2; }
int ranked(int x) { return 1; }
[OverloadRank(1)] int ranked(int x, int y = 0) { return 2; }
int bump(inout int x) { return ++x; }
int digits(int a, int b) { return a * 10 + b; }
int defaulted(int x = 4);
int defaulted(int x) { return x; }

void overloads() {
    EXPECT(kind(int16_t(1)), 1);
    EXPECT(kind(uint8_t(1)), 2);
    EXPECT(kind(true), 1);
    EXPECT(kind(half(1)), 3);
    EXPECT(wide(1), 1);
    EXPECT(general(1), 1);
    EXPECT(general(1.0), 2);
    EXPECT(packed(1), 2);
    EXPECT(packed(1, 2), 1);
    EXPECT(ranked(1, 2), 2);
    EXPECT(defaulted(), 4);
    EXPECT(max(int3(1, 5, 2), int3(3, 4, 9)).y, 5);
}

void arithmetic() {
    uint8_t small = 200;
    EXPECT(small + small, 144);
    EXPECT(small + 100, 300);
    EXPECT(-7 / (2 + zero), -3);
    EXPECT(-7 % (3 + zero), -1);
    EXPECT(-1 < 1u, false);
    EXPECT(1 << 32, 0);
    EXPECT(-8 >> 40, -1);
    EXPECT((1ull << 40) >> (38 + zero), 4);
    int count = 5;
    count *= 0.5;
    EXPECT(count, 0);
    EXPECT(sizeof(half(1) * 2), 2);
    EXPECT(double(0.1) == 0.1l, false);
}

void order() {
    int x = 1;
    EXPECT(digits(x++, x++), 12);
    x = 1;
    x += bump(x);
    EXPECT(x, 4);
    int slots[2] = {}, i = 0;
    slots[i++] += 5;
    EXPECT(slots[0] + i, 6);
    x = 0;
    bool skipped = zero > 0 && bump(x) > 0;
    int chosen = zero > 0 ? bump(x) : 2;
    EXPECT(x, 0);
    chosen = select(zero > 0, bump(x), 2);
    EXPECT(x, 1);
}

void shapes() {
    int2 p = int2(1, 2);
    p.xy = p.yx;
    p.yx += int2(10, 20);
    EXPECT(p.x, 22);
    float2x2 m = {1, 2, 3, 4};
    m._m00_m11 = float2(5, 6);
    EXPECT(m[0][0] + m._12 + m[1].y, 13);
    EXPECT(float4(p, 1.0.xx).w, 1);
    EXPECT((bool2(true, false) ? 1 : 2).y, 2);
    matrix<float, 6, 2> tall = 1;
    tall[5 + zero][1] = 3;
    EXPECT((tall * tall + 1)[5].y, 10);
}

void checks() {
    overloads();
    arithmetic();
    order();
    shapes();
}
