// HLSL, compiled by glslang's HLSL front end and run on Vulkan.
#include "emit/emit.h"
#include "test/programs/sd-run-routes/routes.h"
#include "tools/runtime/shader.h"

static void translate(Text *spirv, Module *module, const Shader *shader) {
    fill_in_lengths(module, shader);
    // glslang makes a register's number the binding, whatever its letter.
    FOR_EACH (global, module->globals) {
        const char *slot = attribute_text(global->attributes, ATTR_REGISTER);
        if (!slot)
            continue;
        set_attribute_text(&global->attributes, ATTR_REGISTER,
                           format("%c%s", slot[0], attribute_text(global->attributes, ATTR_BINDING)));
        set_attribute_text(&global->attributes, ATTR_SPACE, "0");
    }
    FOR_EACH (function, module->functions)
        if (function->flags & FUNCTION_ENTRY)
            set_attribute_text(&function->attributes, ATTR_NAME, "main");
    Text source = NULL;
    emit_source(&source, module, &(EmitOptions){0});
    read_file(compile_to_file("glslangValidator --stdin --quiet -Od -D -S comp -e main --target-env vulkan1.1 "
                              "--hlsl-enable-16bit-types -o \"$OUT\" >&2",
                              source),
              spirv);
}

static void run(Dispatch *dispatch) { run_on_vulkan(dispatch, TARGET_HLSL, translate); }
static const char **list(void) { return vulkan_device.list(); }

const Device hlsl_device = {"hlsl", {LAYOUT_NATURAL, LAYOUT_D3D_CONSTANT, LAYOUT_NATURAL}, list, run};
