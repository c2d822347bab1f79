// What the Vulkan and WebGPU devices share: a kernel legalised with all its resources in one set, and its messages.
#ifndef SD_TOOLS_RUNTIME_SHADER_H
#define SD_TOOLS_RUNTIME_SHADER_H

#include "passes/legalize/legalize.h"
#include "tools/runtime/device.h"

#define SHADER_BINDING_RULES \
    { LAYOUT_STD430, LAYOUT_STD140, LAYOUT_SCALAR }

// A parameter that lies among the loose uniforms.
typedef struct {
    Binding *binding;
    uint64_t offset;
} LooseUniform;

typedef struct {
    // For each binding number of set 0, what fills it: several for an array.
    Binding ***slots;
    Binding *loose;    // the constant buffer of loose uniforms, or NULL
    bool pushes_loose; // they are push constants, and have no slot
    LooseUniform *loose_parts;
    Binding *log; // NULL if the kernel neither prints nor traps
    LogMessage *messages;
    const char **places; // of the messages, in words: a location means nothing in another context
    Context *context;
} Shader;

// A shader with only its log, which is the module's last uniform if it has one.
Shader shader_add_log(Module *module);
// On a processor that cuts long loops short without a word, makes the kernel trap if that has happened.
void shader_adapt_to_processor(Function *entry, const char *processor);
// Legalises the dispatch's module.
Shader shader_prepare(Dispatch *dispatch, Target target, LegalizeOptions options);
Shader shader_prepare_without_log(Dispatch *dispatch, Target target, LegalizeOptions options);
// Tells the kernel where the memory of a BINDING_POINTER is.
void shader_set_address(Shader *shader, const Binding *pointer, uint64_t address);
// Call before each upload.
void shader_gather_inputs(Shader *shader);
// Call once the log's bytes are back: appends what the kernel printed, or fails if it trapped.
void shader_read_log(const Shader *shader, Text *printed);
// Takes the log's word for traps, and fails unless that is 0.
void shader_report_trap(const Shader *shader, uint32_t trap);
// A device's buffer is never empty, and is a whole number of words.
uint64_t shader_buffer_size(const Binding *binding);
// Fails unless these devices can bind it.
void shader_check_texture(const Binding *texture, const char *device);

// The vulkan device, with the SPIR-V that `translate` makes of the module once it is legalised for `target`.
typedef void Translator(Text *spirv, Module *module, const Shader *shader);
void run_on_vulkan(Dispatch *dispatch, Target target, Translator *translate);

#endif
