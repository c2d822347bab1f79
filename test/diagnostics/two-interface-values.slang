// One dispatch cannot serve two interface values, unless they are known to hold one type.
// RUN: sd-run -DCALL='a.equals(a) && known.equals(other)' %s | FileCheck %s --check-prefix=SAME
// RUN: %status 1 sd-parse -DCALL='a.equals(b)' %s 2>&1 | FileCheck %s
// RUN: %status 1 sd-parse -DCALL='both(a, b)' %s 2>&1 | FileCheck %s
//TEST_INPUT: set output = out ubuffer(data=[0], stride=4)
RWStructuredBuffer<int> output;

interface IEqual { bool equals(This other); }
struct A : IEqual { int n; bool equals(A other) { return n == other.n; } }
struct B : IEqual { int n; bool equals(B other) { return n == other.n; } }
IEqual make(int n) { if (n > 0) return A(n); return B(n); }
bool both<T : IEqual>(T a, T b) { return a.equals(b); }

[numthreads(1, 1, 1)]
void computeMain()
{
    IEqual a = make(output[0]), b = make(1), known = A(2), other = A(2);
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: '{{equals|both}}' needs two values of one type, but two 'IEqual' may hold
    output[0] = int(CALL);
}
// SAME: {{^1$}}
