// The lanes that lavapipe adds to a small group would read a step of zero, and never leave the first loop.
// RUN: %S/../legalize/Inputs/on-devices.sh %s
// CHECK:      type: int32_t
// CHECK-NEXT: 18
// CHECK-NEXT: 5
//TEST_INPUT: set result = out ubuffer(data=[9 3], stride=4)
RWStructuredBuffer<int> result;

[numthreads(1, 1, 1)]
void computeMain()
{
    int end = result[0], step = result[1], sum = 0, count = 0;
    for (int i = 0; i <= end; i += step)
        sum += i;
    for (int i = end; i > 0; i -= 2)
        count++;
    result[0] = sum;
    result[1] = count;
}
