// RUN: sd-parse %s | %golden %S/Inputs/struct.parse.sdir
// RUN: sd-lower %s | sd-fwd | %golden %S/Inputs/struct.fwd.sdir
// RUN: sd-lower %s | sd-fwd | sd-opt | %golden %S/Inputs/struct.opt.sdir
// RUN: for stage in parse fwd opt; do sd-run %S/Inputs/struct.$stage.sdir | FileCheck %s || exit 1; done

// Along the width, the area of two boxes of height 5 grows by 10.
// CHECK: 10.000000
struct Boxes : IDifferentiable
{
    float2 size;
    int count;
}

[Differentiable]
float area(Boxes boxes)
{
    return boxes.size.x * boxes.size.y * float(boxes.count);
}

//TEST_INPUT: set values = out ubuffer(data=[3.0 5.0], stride=4)
RWStructuredBuffer<float> values;

[numthreads(1, 1, 1)]
void computeMain()
{
    Boxes boxes = { float2(values[0], values[1]), 2 };
    Boxes.Differential wider = { float2(1.0, 0.0) };
    values[0] = fwd_diff(area)(diffPair(boxes, wider)).d;
}
