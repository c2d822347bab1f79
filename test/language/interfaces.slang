// RUN: sd-run %s | FileCheck %s --implicit-check-not=line
// RUN: sd-run -O %s | FileCheck %s --implicit-check-not=line
// CHECK: 12 checks
#include "Inputs/expect.h"

//TEST_INPUT: type_conformance Square:IShape = 3
//TEST_INPUT: type_conformance Strip:IShape = 7
//TEST_INPUT: set shapes = ubuffer(data=[0 0 7 0 2.0 5.0  0 0 3 0 4.0 0  0 0 0 0 0 0], stride=4)
RWStructuredBuffer<IShape> shapes;

interface IMeasure { float value(); }

interface IShape {
    associatedtype Measure : IMeasure;
    Measure measure();
    float area();
    [mutating] void grow();
    static int corners() { return 4; }
    float doubled() { return 2 * area(); }
}

struct Length : IMeasure { float x; float value() { return x; } }
struct Count : IMeasure { int n; float value() { return n; } }

struct Square : IShape {
    typealias Measure = Length;
    float side;
    Length measure() { return {side}; }
    float area() { return side * side; }
    [mutating] void grow() { side++; }
}

struct Strip : IShape {
    typealias Measure = Count;
    float width, height;
    Count measure() { return {2}; }
    float area() { return width * height; }
    [mutating] void grow() { height++; }
    override static int corners() { return 0; }
    override float doubled() { return -1; }
}

IShape pick(int which) {
    if (which == 0)
        return Square(3);
    return Strip(2, 4);
}

void grow(inout IShape shape) { shape.grow(); }
float viaGeneric<T : IShape>(T shape) { return shape.doubled() + T.corners(); }

// Not a recursion, since each call knows what its argument holds.
struct Plus<T : IMeasure> : IMeasure { T inner; float value() { return valueOf(inner) + 1; } }
float valueOf(IMeasure measure) { return measure.value(); }

struct Scene { int id; IShape shape; }

void checks() {
    IShape a = pick(zero), b = pick(zero + 1), copy = a;
    grow(a);
    EXPECT(a.area() + copy.area(), 25);
    EXPECT(viaGeneric(a), 36);
    EXPECT(viaGeneric(b), -1);
    EXPECT(a.measure().value() * 10 + b.measure().value(), 42);
    EXPECT(b is Strip && !(a is Strip), true);
    if (let strip = b as Strip)
        EXPECT(strip.height, 4);
    IShape both[2] = {a, b};
    both[zero + 1].grow();
    EXPECT(both[1].area(), 10);
    EXPECT(valueOf(Plus<Plus<Count>>({{5}})), 7);

    EXPECT(createDynamicObject<IShape>(7 + zero, float2(3, 5)).area(), 15);
    EXPECT(shapes[0].area() + shapes[1].area(), 26);
    shapes[2] = b;
    shapes[2].grow();
    EXPECT(shapes[2].area(), 10);
    Scene scene = {1, b};
    EXPECT(reinterpret<uint[8]>(scene)[3], 7);
}
