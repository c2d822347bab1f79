// A thread keeps what it computed in its last iteration while others go on.
// RUN: %S/../legalize/Inputs/on-devices.sh %s
// CHECK:      type: int32_t
// CHECK-NEXT: 1
// CHECK-NEXT: 702
// CHECK-NEXT: 1403
// CHECK-NEXT: 2104
//TEST_INPUT: set result = out ubuffer(data=[0 0 0 0], stride=4)
//TEST_INPUT: set data = ubuffer(data=[1 2 3 4 5 6], stride=4)
RWStructuredBuffer<int> result, data;

[numthreads(4, 1, 1)]
void computeMain(uint3 id: SV_DispatchThreadID)
{
    int x, i = 0, seen[4];
    do
    {
        seen[i & 3] = i * 7;
        x = data[i] + 100 * seen[(i * 5) & 3];
        i++;
    } while (i <= id.x);
    result[id.x] = x;
}
