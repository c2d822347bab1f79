// Differentiable pointer types: their differentials flow forward, in reverse mode too.
// RUN: sd-run %s | FileCheck %s
//TEST_INPUT: set values = ubuffer(data=[2.0 3.0 5.0])
//TEST_INPUT: set gradients = out ubuffer(data=[0], count=10, stride=4)
StructuredBuffer<float> values;
RWStructuredBuffer<float> gradients;

interface IReadable : IDifferentiablePtrType { [Differentiable] float read(); }

struct Slot : IReadable {
    typealias Differential = Slot;
    uint index;
    [Differentiable] [BackwardDerivative(readBack)] float read() { return values[index]; }
    static void readBack(DifferentialPtrPair<Slot> slot, float d) { gradients[slot.d.index] += d; }
}
DifferentialPtrPair<Slot> slots(uint value, uint gradient) { return DifferentialPtrPair<Slot>({ value }, { gradient }); }

[Differentiable] [ForwardDerivative(advanceBoth)] void advance(inout Slot slot) { slot.index++; }
void advanceBoth(inout DifferentialPtrPair<Slot> slot) { slot = slots(slot.p.index + 1, slot.d.index + 1); }

[Differentiable] float product(Slot slot, int count) {
    float result = 1;
    for (int i = 0; i < count; i++) {
        result *= slot.read();
        advance(slot);
    }
    return result;
}

[Differentiable] [ForwardDerivative(atBoth)] Slot at(uint index) { return { index }; }
DifferentialPtrPair<Slot> atBoth(uint index) { return slots(index, index + 3); }

[Differentiable] float throughInterface(uint index) {
    IReadable chosen = at(0);
    if (index > 0)
        chosen = at(index);
    return chosen.read() * chosen.read();
}

[Differentiable] T second<T : IDifferentiablePtrType>(T both[2]) { return both[1]; }
[Differentiable] float throughArray(Slot a, Slot b) { return second<Slot>({ a, b }).read() * a.read(); }

[Differentiable] [ForwardDerivative(pickBoth)] Slot pick(float x) { return { uint(x > 0) }; }
DifferentialPtrPair<Slot> pickBoth(DifferentialPair<float> x) { return slots(uint(x.p > 0), 9); }
[Differentiable] float pickedByValue(float x) { return pick(x).read() * x; }

[numthreads(1, 1, 1)]
void computeMain()
{
    // CHECK: type: float
    // CHECK-NEXT: {{^}}15.0
    // CHECK-NEXT: {{^}}10.0
    // CHECK-NEXT: {{^}}6.0
    bwd_diff(product)(slots(0, 0), int(values[1]), 1.0);
    // CHECK-COUNT-2: {{^}}0.0
    // CHECK-NEXT: {{^}}10.0
    bwd_diff(throughInterface)(uint(values[0]), 1.0);
    // CHECK-NEXT: {{^}}3.0
    // CHECK-NEXT: {{^}}2.0
    bwd_diff(throughArray)(slots(0, 6), slots(1, 7), 1.0);
    // CHECK-NEXT: {{^}}0.0
    // CHECK-NEXT: {{^}}7.0
    var x = diffPair(7.0);
    bwd_diff(pickedByValue)(x, 1.0);
}
