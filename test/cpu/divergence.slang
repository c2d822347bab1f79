// Branches and loops that only some lanes take.
// RUN: bash %S/Inputs/agree.sh --groups 3,1,1 %s
// RUN: sdc %s -target c -o - | FileCheck %s
// CHECK: sd_mask
// CHECK-DAG: if (sd_any(
// CHECK-DAG: sd_max_lane(

//TEST_INPUT: set input = ubuffer(data=[5 1 9 2 7 3 0 8 6 4], stride=4)
//TEST_INPUT: set output = out ubuffer(data=[0], count=576, stride=4)
StructuredBuffer<int> input;
RWStructuredBuffer<int> output;

int collatzSteps(int n)
{
    int steps = 0;
    while (n != 1)
    {
        if (steps == 40)
            return -n;
        n = n % 2 == 0 ? n / 2 : 3 * n + 1;
        steps++;
    }
    return steps;
}

// Lanes start at different places and end at the same one. Some start past the end, and run once.
int countDown(int start, int history[10])
{
    int sum = 0;
    int i = start;
    do
    {
        sum = sum * 3 + history[abs(i)];
        i--;
    } while (i >= 0);
    return sum + 1000 * i;
}

[numthreads(32, 1, 1)]
void computeMain(uint3 id : SV_DispatchThreadID)
{
    int t = id.x;
    int history[10];
    for (int i = 0; i < 10; i++)
        history[i] = input[i] + t;
    if (t % 3 == 0)
        history[t % 10] = -1;
    output[t] = collatzSteps(t + 1);
    output[96 + t] = countDown(t % 13 - 3, history);

    int i = 0, a = 1, b = 2;
    for (; i < 10; i++)
    {
        if (input[i] == t % 11)
            break;
        if (input[i] > t % 7)
            continue;
        int kept = a;
        a = b;
        b = kept;
    }
    output[192 + t] = 100 * i + 10 * a + b;

    int rising = 0;
    for (uint k = t % 5; k < 7; k++)
        rising = 2 * rising + input[k];
    output[288 + t] = rising;

    if (t % 4 != 0)
        output[384 + t] = 1000 / (t % 4) + 1000 % (t % 4 + 6);
    switch (t % 5)
    {
    case 0: output[480 + t] = 7; break;
    case 1:
    case 2: output[480 + t] = history[input[t % 10]]; break;
    }
}
