#include "test/unit/unit.h"
#include "tools/libsd/sd.h"

#include <malloc.h>
#include <pthread.h>

static const char source[] = "RWStructuredBuffer<float2> values;\n"
                             "uniform float scale;\n"
                             "[Differentiable] float square(float x) { return x * x * FACTOR; }\n"
                             "[shader(\"compute\")] [numthreads(1, 1, 1)]\n"
                             "void slope(uint3 id : SV_DispatchThreadID) {\n"
                             "    var x = diffPair(values[id.x].x);\n"
                             "    bwd_diff(square)(x, scale);\n"
                             "    values[id.x].y = x.d;\n"
                             "    printf(\"%d;\", id.x);\n"
                             "}\n";

static SdProgram *load_source(void) {
    SdProgram *program = sd_create();
    bool loaded = sd_load(program, &(SdSource){.text = source, .defines = (const char *[]){"FACTOR=3", NULL}});
    ck_assert_msg(loaded, "%s", sd_diagnostics(program));
    return program;
}

UNIT_TEST(a_failed_call_explains_itself_and_changes_nothing) {
    SdProgram *program = load_source();
    SdBytes ir;
    ck_assert(sd_write_ir(program, SD_IR_TEXT, &ir));
    const char *before = intern(ir.data);

    ck_assert(!sd_load(program, &(SdSource){.path = "bad.slang", .text = "float f() { return y; }"}));
    ck_assert_ptr_nonnull(strstr(sd_diagnostics(program), "bad.slang:1:"));
    ck_assert(!sd_transform(program, "bwd,nonsense"));
    ck_assert_ptr_nonnull(strstr(sd_diagnostics(program), "nonsense"));
    ck_assert(!sd_emit(program, "dxil", &ir, NULL));
    ck_assert_ptr_null(sd_kernel_create(program, "absent", "interp"));
    ck_assert_ptr_null(sd_kernel_create(program, "slope", "abacus"));

    ck_assert(sd_write_ir(program, SD_IR_TEXT, &ir));
    ck_assert_str_eq(sd_diagnostics(program), "");
    ck_assert_str_eq(ir.data, before);
    sd_destroy(program);
}

UNIT_TEST(transformed_ir_loads_again) {
    SdProgram *program = load_source(), *copy = sd_create();
    SdBytes binary, text;
    ck_assert(sd_transform(program, "lower,bwd") && sd_write_ir(program, SD_IR_BINARY, &binary));
    ck_assert(sd_load(copy, &(SdSource){.text = binary.data, .size = binary.size}));
    ck_assert(sd_write_ir(copy, SD_IR_TEXT, &text));
    ck_assert_ptr_nonnull(strstr(text.data, "adjoint"));
    sd_destroy(program);
    sd_destroy(copy);
}

UNIT_TEST(a_kernel_runs_again_with_new_data_in_the_same_memory) {
    SdProgram *program = load_source();
    SdKernel *kernel = sd_kernel_create(program, "slope", "interp");
    float one[] = {1, 0}, two[] = {2, 0, 3, 0}, scale = 1;
    ck_assert(!sd_kernel_bind(kernel, "values", one, sizeof(float)));
    ck_assert(!sd_kernel_bind(kernel, "absent", one, sizeof one));
    ck_assert(sd_kernel_bind(kernel, "values", one, sizeof one) && sd_kernel_bind(kernel, "scale", &scale, 4));
    ck_assert(sd_kernel_run(kernel, 1, 1, 1));
    ck_assert_float_eq(one[1], 6);

    scale = 10;
    ck_assert(sd_kernel_bind(kernel, "values", two, sizeof two) && sd_kernel_run(kernel, 2, 1, 1));
    ck_assert(one[1] == 6 && two[1] == 120 && two[3] == 180);
    ck_assert_str_eq(sd_kernel_printed(kernel), "0;1;");

    struct mallinfo2 before = mallinfo2();
    for (int i = 0; i < 20000; i++)
        sd_kernel_run(kernel, 2, 1, 1);
    struct mallinfo2 after = mallinfo2();
    ck_assert_uint_le(after.uordblks + after.hblkhd, before.uordblks + before.hblkhd + (256 << 10));
    sd_kernel_destroy(kernel);
    sd_destroy(program);
}

static const char copier[] = "StructuredBuffer<float3> from;\n"
                             "RWStructuredBuffer<float3> first, second;\n"
                             "[numthreads(1, 1, 1)] void computeMain(uniform float step) {\n"
                             "    first[0].x = from[0].x + step;\n"
                             "    second[0].y = from[0].x + step;\n"
                             "    second[1].z = 7;\n"
                             "}\n";

UNIT_TEST(bindings_that_overlap_lose_no_write) {
    SdProgram *program = sd_create();
    ck_assert(sd_load(program, &(SdSource){.text = copier}));
    SdKernel *kernel = sd_kernel_create(program, NULL, "interp");
    float both[8] = {1}, step = 10;
    ck_assert(sd_kernel_bind(kernel, "from", both, 16) && sd_kernel_bind(kernel, "first", both, 16) &&
              sd_kernel_bind(kernel, "second", both, 32) && sd_kernel_bind(kernel, "step", &step, 4));
    ck_assert(sd_kernel_run(kernel, 1, 1, 1));
    ck_assert(both[0] == 11 && both[1] == 21 && both[6] == 7);
    sd_kernel_destroy(kernel);
    sd_destroy(program);
}

// Under `make sanitize`, this also shows that each object lasts as long as what was made from it, and no longer.
UNIT_TEST(a_launch_checks_its_arguments_against_the_description) {
    SdProgram *program = sd_create();
    ck_assert(sd_load(program, &(SdSource){.text = copier}));
    SdDevice *device = sd_device_open("interp");
    SdModule *module = sd_module_create(program, device);
    SdBuffer *buffer = sd_buffer_create(device, 48);
    sd_destroy(program);
    sd_device_release(device);
    ck_assert_ptr_null(sd_module_kernel(module, "absent"));
    SdKernel *kernel = sd_module_kernel(module, sd_module_kernel_name(module, 0));
    uint32_t count = 0, threads[] = {1, 1, 1};
    const SdParameter *parameters = sd_kernel_parameters(kernel, &count);
    ck_assert(count == 4 && parameters[0].size == 12 && parameters[0].read && !parameters[0].written);
    ck_assert(parameters[2].written && !parameters[2].read && parameters[3].kind == SD_VALUE);

    float step = 3, result[12];
    SdView all = sd_buffer_view(buffer);
    SdArgument arguments[4] = {
        {.view = sd_subview(all, 0, 12)}, {.view = sd_subview(all, 12, 12)}, {.view = sd_subview(all, 24, 16)}};
    ck_assert(!sd_launch(kernel, threads, arguments) && strstr(sd_messages(), "16 bytes do not fit 'second'"));
    arguments[2].view = sd_cuda_view(4096, 24);
    ck_assert(!sd_launch(kernel, threads, arguments) && strstr(sd_messages(), "'second' is on another device"));
    arguments[2].view = sd_subview(all, 24, 24);
    ck_assert(!sd_launch(kernel, threads, arguments) && strstr(sd_messages(), "needs an argument for 'step'"));
    arguments[3].view = sd_host_view(&step, sizeof step);
    ck_assert(sd_zero(device, all) && sd_launch(kernel, threads, arguments) && !*sd_messages());
    ck_assert(!sd_copy(device, sd_host_view(result, sizeof result), sd_subview(all, 4, 48)));
    sd_module_release(module);
    ck_assert(sd_copy(device, sd_host_view(result, sizeof result), all));
    ck_assert(result[3] == 3 && result[7] == 3 && result[11] == 7);
    sd_buffer_release(buffer);
}

static void *compile_repeatedly(void *expected) {
    const SdBytes *wanted = expected;
    bool same = true;
    for (int i = 0; i < 20; i++) {
        SdProgram *program = sd_create();
        SdBytes code, reflection;
        same &= !sd_load(program, &(SdSource){.text = source}) &&
                sd_load(program, &(SdSource){.text = source, .defines = (const char *[]){"FACTOR=3", NULL}}) &&
                sd_emit(program, "spirv", &code, &reflection) && code.size == wanted->size &&
                memcmp(code.data, wanted->data, code.size) == 0;
        sd_destroy(program);
    }
    return same ? expected : NULL;
}

// Under `make sanitize`, a leak fails this test too.
UNIT_TEST(threads_compile_the_same_bytes) {
    SdProgram *program = load_source();
    SdBytes expected;
    ck_assert(sd_emit(program, "spirv", &expected, NULL));
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, compile_repeatedly, &expected);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        ck_assert_ptr_nonnull(result);
    }
    sd_destroy(program);
}
