// The functions that GPUs lack, or leave undefined, agree with C's.
// RUN: env SKIP=webgpu %S/Inputs/on-devices.sh %s -DWIDE --set x=-2,3,0,0.5,-0.75
// RUN: %S/Inputs/on-devices.sh %s --set x=-2,3,0,0.5,-0.75
// CHECK: pow -8.000 4.000 1.000 inf nan
// CHECK: angles 0.000 0.5236 2.4189
// CHECK: bits -3.0 -2 2
// CHECK-NEXT: done
StructuredBuffer<float> x;

void expect(double actual, double expected)
{
    if (!(abs(actual - expected) <= 1e-13l * abs(expected)))
        printf("wrong: %.17g is not %.17g\n", actual, expected);
}

[numthreads(1, 1, 1)]
void computeMain()
{
    printf("pow %.3f %.3f %.3f %f %f\n", pow(x[0], x[1]), pow(x[0], -x[0]), pow(x[2], x[2]), pow(x[2], x[0]),
           abs(pow(x[0], x[3])));
    printf("angles %.3f %.4f %.4f\n", atan2(x[2], x[2]), asin(x[3]), acos(x[4]));
    printf("bits %.1f %d %d\n", copysign(x[1], x[0]), int(x[0]) % int(x[1]), 1 << (int(x[1]) + 30));
#ifdef WIDE
    double a = x[1], b = x[4];
    expect(exp(a), 20.085536923187668l);
    expect(exp(b * 400), 5.148200222412013e-131l);
    expect(log(a), 1.0986122886681098l);
    expect(log2(-b), -0.4150374992788438l);
    expect(sin(a * 100), -0.9997558399011495l);
    expect(cos(b), 0.7316888688738209l);
    expect(tan(a), -0.1425465430742778l);
    expect(asin(b), -0.848062078981481l);
    expect(acos(b), 2.4188584057763776l);
    expect(atan(a), 1.2490457723982544l);
    expect(atan2(b, -a), -2.896613990462929l);
    expect(sinh(b), -0.82231673193583l);
    expect(cosh(a), 10.067661995777765l);
    expect(tanh(b), -0.6351489523872873l);
    expect(asinh(b), -0.6931471805599453l);
    expect(acosh(a), 1.762747174039086l);
    expect(atanh(b), -0.9729550745276566l);
    expect(pow(b, a), -0.421875l);
#endif
    printf("done\n");
}
