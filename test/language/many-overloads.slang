// Long lists of overloads are searched by the structs that they take. Conversions, bases and defaults still count.
// RUN: sd-run %s | FileCheck %s
// RUN: %status 1 sd-parse -DWRONG %s 2>&1 | FileCheck %s --check-prefix=WRONG
//TEST_INPUT: set output = out ubuffer(data=[0], count=10, stride=4)
RWStructuredBuffer<int> output;

#define TYPE(n) struct S##n { int k; } int pick(S##n s) { return n; } int operator*(int k, S##n s) { return k * n; }
TYPE(1) TYPE(2) TYPE(3) TYPE(4) TYPE(5) TYPE(6) TYPE(7) TYPE(8) TYPE(9) TYPE(10) TYPE(11)

struct Derived : S10 {}
struct Converted { int k; }
extension Converted { __implicit_conversion(400) __init(uint2 v) { k = 12; } }
struct Box<T> { T t; }
struct Lone { int k; }
int pick(Converted c) { return c.k; }
int pick<T>(Box<T> b) { return 13; }
int pick(int a, int b, S11 s = S11(14)) { return s.k; }
int pick(bool first, Lone l);
int pick(bool first, Lone l) { return 15; }
namespace N { int pick(S1 a, S1 b) { return 16; } }
namespace N { int again() { return pick(S1(0), S1(0)) + pick(S11(0)); } }

#ifdef WRONG
// WRONG: [[@LINE+1]]:5: error: 'pick' is already defined with these parameters
int pick(S11 other) { return 0; }
// WRONG: error: no overload of 'pick' takes (Lone)
int unmet() { return pick(Lone(0)); }
#endif

[numthreads(1, 1, 1)]
void computeMain()
{
    Derived derived = {};
    Box<int> box = { 1 };
    int results[] = { pick(S1(0)), pick(S11(0)), pick(derived), pick(uint2(0)), pick(box), pick(0, 0),
                      pick(true, Lone(0)), N::again(), 3 * S9(0), 2 * derived };
    for (int i = 0; i < 10; i++)
        output[i] = results[i];
}
// CHECK: type: int32_t
// CHECK-NEXT: {{^1$}}
// CHECK-NEXT: {{^11$}}
// CHECK-NEXT: {{^10$}}
// CHECK-NEXT: {{^12$}}
// CHECK-NEXT: {{^13$}}
// CHECK-NEXT: {{^14$}}
// CHECK-NEXT: {{^15$}}
// CHECK-NEXT: {{^27$}}
// CHECK-NEXT: {{^27$}}
// CHECK-NEXT: {{^20$}}
