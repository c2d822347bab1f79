// Replaces each number in an array by the slope of x^3 there, through libsd.
#include <sd.h>
#include <stdio.h>

static const char source[] = "RWStructuredBuffer<float> values;\n"
                             "[Differentiable] float cube(float x) { return x * x * x; }\n"
                             "[shader(\"compute\")] [numthreads(3, 1, 1)]\n"
                             "void slopes(uint3 id : SV_DispatchThreadID) {\n"
                             "    values[id.x] = fwd_diff(cube)(diffPair(values[id.x], 1.0)).d;\n"
                             "}\n";

int main(int argc, char **argv) {
    float values[] = {1, 2, 3};
    SdProgram *program = sd_create();
    SdKernel *kernel = NULL;
    if (sd_load(program, &(SdSource){.text = source}))
        kernel = sd_kernel_create(program, "slopes", argc > 1 ? argv[1] : "interp");
    bool ran = kernel && sd_kernel_bind(kernel, "values", values, sizeof values) && sd_kernel_run(kernel, 1, 1, 1);
    if (ran)
        printf("%g %g %g\n", values[0], values[1], values[2]);
    else
        fputs(sd_diagnostics(program), stderr);
    sd_kernel_destroy(kernel);
    sd_destroy(program);
    return !ran;
}
