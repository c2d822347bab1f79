// Squares some numbers in place three times, and prints the slope of each result.
#include <sd.h>
#include <stdio.h>

static const char source[] = "[shader(\"compute\")] [numthreads(64, 1, 1)]\n"
                             "void square(uint id : SV_DispatchThreadID, uniform RWStructuredBuffer<float> x) {\n"
                             "    x[id] *= x[id];\n"
                             "}\n";

int main(int argc, char **argv) {
    SdProgram *program = sd_create();
    if (!sd_load(program, &(SdSource){.text = source})) {
        fputs(sd_diagnostics(program), stderr);
        return 1;
    }
    float values[] = {0.5F, 1, 2}, ones[] = {1, 1, 1}, slopes[3];
    SdView x = sd_host_view(values, sizeof values), gradient = sd_host_view(slopes, sizeof slopes);
    SdDevice *device = sd_device_open(argc > 1 ? argv[1] : NULL);
    SdModule *module = device ? sd_module_create(program, device) : NULL;
    SdKernel *square = module ? sd_module_kernel(module, "square") : NULL;
    SdTape *tape = square ? sd_tape_create(device, &(SdTapeInput){x, SD_FLOAT32}, 1, NULL) : NULL;

    bool done = tape && sd_tape_begin(tape);
    for (int step = 0; done && step < 3; step++)
        done = sd_launch(square, (uint32_t[]){3, 1, 1}, &(SdArgument){.view = x});
    if (tape)
        sd_tape_end(tape);
    done = done && sd_tape_gradient(tape, &(SdSeed){x, sd_host_view(ones, sizeof ones), SD_FLOAT32}, 1, &gradient);
    if (done)
        printf("%g %g %g\n", slopes[0], slopes[1], slopes[2]);
    else
        fputs(sd_messages(), stderr);

    sd_tape_destroy(tape);
    sd_module_release(module);
    sd_device_release(device);
    sd_destroy(program);
    return !done;
}
