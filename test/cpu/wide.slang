// Programs that are wide in one direction: a struct of many fields, and a long chain of loop-carried values.
// RUN: bash %S/Inputs/agree.sh --groups 2,1,1 %s

//TEST_INPUT: set output = out ubuffer(data=[0], count=64, stride=4)
RWStructuredBuffer<float> output;

#define EIGHT(T, p) T p##0, p##1, p##2, p##3, p##4, p##5, p##6, p##7;
struct Wide
{
    EIGHT(float, a) EIGHT(int, b) EIGHT(float, c) EIGHT(float2, d) EIGHT(float, e)
    EIGHT(bool, f) EIGHT(float, g) EIGHT(int, h) EIGHT(float, i)
}

// It is copied from and to the middle of a variable.
float copies(uint id)
{
    Wide pair[2] = {};
    Wide one = {};
    one.a0 = id, one.d7.y = 2, one.f3 = true, one.h7 = 3, one.i7 = 4;
    pair[id % 2] = one;
    Wide other = pair[id / 2 % 2];
    if (id % 3 == 0)
        other = one;
    return other.a0 + other.d7.y * 100 + (other.f3 ? 1000 : 0) + other.h7 * 10000 + other.i7 / 8;
}

// What differs among threads takes more rounds to reach the first of these than the analysis makes.
float shifts(uint id)
{
    float v[40] = {};
    for (int round = 0; round < 41 + int(output[63]); round++)
    {
        [ForceUnroll] for (int k = 0; k < 39; k++)
            v[k] = v[k + 1] + 1;
        v[39] = id;
    }
    return v[0];
}

[numthreads(8, 1, 1)]
void computeMain(uint id : SV_DispatchThreadID)
{
    output[id] = copies(id);
    output[16 + id] = shifts(id);
}
