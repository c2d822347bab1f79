// RUN: sd-run %s | FileCheck %s --implicit-check-not=line
// RUN: sd-run -O %s | FileCheck %s --implicit-check-not=line
// CHECK: 14 checks
#include "Inputs/expect.h"

enum Fault { Low, High }

int fallsThrough(int x) {
    int sum = 0;
    switch (x) {
    case 0: sum += 1;
    case 1: sum += 10; break;
    default: sum += 100;
    case 5: sum += 1000;
    }
    return sum;
}

int firstPair(int product) {
    int found = -1;
outer:
    for (int i = 1; i < 9; i++)
        for (int j = 1; j < 5; j++)
            if (i * j == product) {
                found = i * 10 + j;
                break outer;
            }
    return found;
}

int returnsBeforeDefer() {
    int x = 1;
    defer x = 5;
    return x;
}

void defersInLoop(inout int x) {
    defer x *= 2;
    defer defer x += 1;
    for (int i = 0; i < 3; i++) {
        defer x += 10;
        if (i == 1)
            continue;
        if (i == 2)
            break;
        x += 100;
    }
}

int checked(int x) throws Fault {
    if (x > 9)
        throw Fault.High;
    return x;
}

int passesOn(int x, inout int cleaned) throws Fault {
    defer cleaned++;
    return try checked(x) + 1;
}

int counter() {
    static int next = 5;
    return next++;
}

#define ARM(n) if (x == n) return n + 1; else
#define TEN(n) ARM(n##0) ARM(n##1) ARM(n##2) ARM(n##3) ARM(n##4) ARM(n##5) ARM(n##6) ARM(n##7) ARM(n##8) ARM(n##9)
int longChain(int x) { TEN(1) TEN(2) TEN(3) TEN(4) return -1; }

int byTarget() {
    __target_switch {
    case hlsl: return 1;
    default: return 2;
    }
}

void checks() {
    EXPECT(fallsThrough(zero), 11);
    EXPECT(fallsThrough(zero + 2), 1100);
    EXPECT(fallsThrough(zero + 5), 1000);
    EXPECT(firstPair(12 + zero), 34);
    EXPECT(returnsBeforeDefer(), 1);
    int x = 1, cleaned = 0, result = 0;
    defersInLoop(x);
    EXPECT(x, 264);
    do {
        result = try passesOn(3 + zero, cleaned);
        result = try passesOn(10 + zero, cleaned);
    } catch (fault : Fault) {
        result += 100 * int(fault);
    }
    EXPECT(result, 104);
    EXPECT(cleaned, 2);
    EXPECT(counter(), 5);
    EXPECT(counter(), 6);
    EXPECT(longChain(47 + zero), 48);
    EXPECT(longChain(zero), -1);
    EXPECT(byTarget(), 2);
    $for (i in Range(1, 4)) result += i;
    EXPECT(result, 110);
}
