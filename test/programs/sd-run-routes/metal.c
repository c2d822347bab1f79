// Metal, compiled as C++ by clang against the stand-in header beside this file, and run on one core.
#include <dlfcn.h>

#include "emit/emit.h"
#include "test/programs/sd-run-routes/routes.h"
#include "tools/runtime/shader.h"

__asm__(
    ".pushsection .rodata\nmetal_stdlib: .incbin \"test/programs/sd-run-routes/metal_stdlib\"\n.byte 0\n.popsection");
extern const char metal_stdlib[];

enum { WIDEST_VECTOR = 32 };

typedef void Launch(char **buffers, const uint32_t *groups, const uint32_t *size);

// The kernel's arguments are named as the attributes of its parameters are.
static const char launcher[] =
    "static char **sd_buffers;\n"
    "static uint3 threadgroup_position_in_grid, threads_per_threadgroup, threadgroups_per_grid;\n"
    "static void sd_thread() {\n"
    "    uint i = host::current, thread_index_in_simdgroup = i %% host::WAVE, threads_per_simdgroup = host::WAVE;\n"
    "    uint3 size = threads_per_threadgroup;\n"
    "    uint3 thread_position_in_threadgroup(i %% size.x, i / size.x %% size.y, i / size.x / size.y);\n"
    "    auto buffer = [](int index) { return host::Buffer{sd_buffers[index]}; };\n"
    "    sd_kernel(%s);\n"
    "}\n"
    "extern \"C\" void sd_launch(char **buffers, const uint *groups, const uint *size) {\n"
    "    sd_buffers = buffers;\n"
    "    threads_per_threadgroup = uint3(size[0], size[1], size[2]);\n"
    "    threadgroups_per_grid = uint3(groups[0], groups[1], groups[2]);\n"
    "    for (uint i = 0; i < groups[0] * groups[1] * groups[2]; i++) {\n"
    "        threadgroup_position_in_grid = uint3(i %% groups[0], i / groups[0] %% groups[1], i / groups[0] / "
    "groups[1]);\n"
    "        host::run_group(size[0] * size[1] * size[2], sd_thread);\n"
    "    }\n"
    "}\n";

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

static Text as_cpp(const char *metal) {
    Text source = NULL;
    Text arguments = NULL;
    text_append(&source, metal_stdlib);
    for (const char *rest = metal; *rest;) {
        const char *line = intern_span(rest, strcspn(rest, "\n") + 1);
        rest += strlen(line);
        const char *attribute = starts_with(line, "    ") && !strchr(line, ';') ? strstr(line, " [[") : NULL;
        if (attribute)
            text_printf(&arguments, "%s%.*s", arguments ? ", " : "", (int)strcspn(attribute + 3, "]"), attribute + 3);
        text_append(&source, starts_with(line, "    threadgroup ") ? "static" : "");
        text_append(&source, starts_with(line, "#include") ? "" : line);
    }
    text_printf(&source, launcher, arguments ? arguments : "");
    return source;
}

static void run(Dispatch *dispatch) {
    FOR_EACH (binding, dispatch->bindings)
        if (binding->kind == BINDING_TEXTURE)
            fail(NO_LOC, "the stand-in for Metal's library has no textures");
    uint32_t size[3];
    entry_group_size(dispatch->entry, size);
    set_attribute_text(&dispatch->entry->attributes, ATTR_NAME, "sd_kernel");
    Shader shader = shader_prepare(dispatch, TARGET_METAL, (LegalizeOptions){.checked = true});
    fill_in_lengths(dispatch->module, &shader);
    Text metal = NULL;
    emit_source(&metal, dispatch->module, &(EmitOptions){.omit_line_directives = true});
    const char *path =
        compile_to_file("clang++ -x c++ -std=c++14 -march=native -fsigned-char -Wno-unknown-attributes -fPIC -shared "
                        "-fsanitize=undefined -fsanitize-trap=all -fno-sanitize=float-divide-by-zero -o \"$OUT\" -",
                        as_cpp(metal));
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        fail(NO_LOC, "%s", dlerror());

    FOR_EACH (binding, dispatch->bindings)
        if (binding->kind == BINDING_POINTER)
            shader_set_address(&shader, binding, (uintptr_t)binding->bytes);
    shader_gather_inputs(&shader);
    char **buffers = NULL;
    FOR_EACH (slot, shader.slots) {
        char *room = allocate(LEN(slot[0]->bytes) + WIDEST_VECTOR);
        arrput(buffers, room + (-(uintptr_t)room % WIDEST_VECTOR));
        if (slot[0]->bytes)
            memcpy(arrlast(buffers), slot[0]->bytes, LEN(slot[0]->bytes));
    }
    ((Launch *)dlsym(library, "sd_launch"))(buffers, dispatch->groups, size);
    FOR_EACH (slot, shader.slots)
        if (slot[0]->bytes)
            memcpy(slot[0]->bytes, buffers[slot_index], LEN(slot[0]->bytes));
    shader_read_log(&shader, &dispatch->printed);
}

static const char **list(void) {
    const char **lines = NULL;
    arrput(lines, "one core, through clang++");
    return lines;
}

const Device metal_device = {"metal", {LAYOUT_C, LAYOUT_METAL, LAYOUT_C}, list, run};
