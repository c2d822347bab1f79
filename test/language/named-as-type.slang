// A field, a parameter, a method or a property may have the name of its type.
// RUN: sd-run %s | FileCheck %s
//TEST_INPUT: set output = out ubuffer(data=[0], stride=4)
RWStructuredBuffer<int> output;

struct Ray { int length; }
struct Field { Ray Ray; Ray others[2]; }
struct Boxed { Optional<Ray> Ray; }
struct Method { Ray kept; Ray Ray() { return kept; } }
struct Property { Ray kept; property Ray Ray { get { return kept; } } }
int parameter(Ray Ray, Ray other) { return Ray.length + other.length; }

[numthreads(1, 1, 1)]
void computeMain()
{
    Field field = { { 1 }, { { 0 }, { 20 } } };
    output[0] = parameter(field.Ray, field.others[1]) + Method(Ray(300)).Ray().length + Property(Ray(4000)).Ray.length;
}
// CHECK: {{^4321$}}
