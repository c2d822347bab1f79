// sd-run with two more devices, which run the HLSL and the Metal output where neither platform is at hand.
#ifndef SD_TEST_ROUTES_H
#define SD_TEST_ROUTES_H

#include "tools/runtime/shader.h"

extern const Device hlsl_device, metal_device;

// Runs a shell command that reads `source` and writes the file "$OUT", which lasts as long as the context.
const char *compile_to_file(const char *command, Text source);

// Makes the buffers' lengths, which the bounds checks need, constants: Metal cannot ask for one, and glslang counts
// a byte-address buffer in words.
void fill_in_lengths(Module *module, const Shader *shader);

#endif
