// The back ends. Each appends to `out`, and fails on what its target cannot express.
#ifndef SD_EMIT_EMIT_H
#define SD_EMIT_EMIT_H

#include "ir/target/target.h"

// All zero is what sdc does by default.
typedef struct {
    bool omit_line_directives;   // source targets: -line-directive-mode none
    bool locate_every_statement; // with a #line in any language, even where counting on would give the same
    bool keep_entry_names;       // SPIR-V: -fvk-use-entrypoint-name; otherwise a lone entry point is named `main`
    bool debug_lines;            // SPIR-V: -g
    bool scalar;                 // C: do not run threads across SIMD lanes
    bool passes_uniforms;        // CUDA: the struct of global parameters is each kernel's first parameter
    uint32_t spirv_version;      // as in the header, 0x00010600 for 1.6; 0 for 1.5
} EmitOptions;

// These three take a module legalised for their target: passes/legalize/legalize.h says what that may hold.
void emit_spirv(Text *out, Module *module, const EmitOptions *options); // binary words
// C, CUDA, HLSL, Metal or WGSL, as module_target() says.
void emit_source(Text *out, Module *module, const EmitOptions *options);
void emit_torch_binding(Text *out, Module *module, const EmitOptions *options);

// The host interface, as JSON with slangc's field names. Takes the module before it is legalised.
void emit_reflection(Text *out, Module *module, Target target);

#endif
