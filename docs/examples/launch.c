// Keeps a buffer on a device while a kernel runs on it three times.
#include <sd.h>
#include <stdio.h>

static const char source[] = "[shader(\"compute\")] [numthreads(64, 1, 1)]\n"
                             "void grow(uint id : SV_DispatchThreadID, uniform RWStructuredBuffer<float> x,\n"
                             "          uniform float rate) { x[id] *= rate; }\n";

int main(int argc, char **argv) {
    SdProgram *program = sd_create();
    if (!sd_load(program, &(SdSource){.text = source})) {
        fputs(sd_diagnostics(program), stderr);
        return 1;
    }
    float values[] = {1, 2, 3}, rate = 2;
    SdView on_host = sd_host_view(values, sizeof values);
    SdDevice *device = sd_device_open(argc > 1 ? argv[1] : NULL);
    SdModule *module = device ? sd_module_create(program, device) : NULL;
    SdKernel *grow = module ? sd_module_kernel(module, "grow") : NULL;
    SdBuffer *buffer = grow ? sd_buffer_create(device, sizeof values) : NULL;

    bool done = buffer && sd_copy(device, sd_buffer_view(buffer), on_host);
    for (int step = 0; done && step < 3; step++) {
        SdArgument arguments[] = {{.view = sd_buffer_view(buffer)}, {.view = sd_host_view(&rate, sizeof rate)}};
        done = sd_launch(grow, (uint32_t[]){3, 1, 1}, arguments);
    }
    done = done && sd_copy(device, on_host, sd_buffer_view(buffer));
    if (done)
        printf("%g %g %g\n", values[0], values[1], values[2]);
    else
        fputs(sd_messages(), stderr);

    sd_buffer_release(buffer);
    sd_module_release(module);
    sd_device_release(device);
    sd_destroy(program);
    return !done;
}
