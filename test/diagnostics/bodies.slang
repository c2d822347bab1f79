// RUN: %status 1 sd-parse %s 2>&1 | FileCheck %s --implicit-check-not=error:

enum Colour { Red, Green }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: cannot assign to this: 'this' can be changed only in a method marked [mutating]
struct Point { float x; void move() { x = 1; } }
void give(out float x) { x = 0; }
int risky() throws Colour { throw Colour.Red; }
[NoDiscard] int precious() { return 1; }
StructuredBuffer<int> readOnly;
uniform Ptr<int, Access.Read> source;
int either(int a, float b) { return 1; }
int either(float a, int b) { return 2; }

void expressions() {
    int length = 1;
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'lenght' is not declared
    lenght = 2;
    // CHECK: note: did you mean 'length'?
    double wide;
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: cannot pass this as the out parameter 'x': it is the result of a conversion
    give(wide);
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: expected 'Colour', but this is 'int'
    Colour colour = 1;
    // CHECK: note: convert it explicitly: Colour(...)
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: expected 'uint', but this is 'Colour'
    uint number = Colour.Red;
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: expected 'float2', but this is 'float3'
    float2 narrow = float3(1);
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: cannot assign to this: the swizzle names a component twice
    narrow.xx = 1;
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: too many values for 'int[2]'
    int few[2] = {1, 2, 3};
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: cannot assign to this: a StructuredBuffer is read-only
    readOnly[0] = 1;
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: cannot assign to this: the pointer gives no access for writing
    *source = 1;
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: the call of 'either' with (int, int) is ambiguous
    either(1, 1);
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: the result of 'precious' must be used
    precious();
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: cannot assign to this: a lambda cannot change what it has captured
    let change = (int a) => { length = a; };
}

void statements(Colour colour) {
    switch (colour) {
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: expected 'Colour', but this is 'int'
    case 0: break;
    case Colour.Green:
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: the switch already has a case for 1
    case Colour.Green: break;
    }
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'continue' belongs inside a loop
    continue;
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'return' cannot leave a 'defer'
    defer return;
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'risky' may throw, so the call needs 'try' before it
    risky();
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: nothing catches this 'Colour'
    try risky();
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: [unroll] is for a loop
    [unroll] if (true) {}
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'statements' returns void, but this is 'int'
    return 1;
}
