// SPIRV-Tools' validator and disassembler. They need the C++ library, so sdc does not link them.
#ifndef SD_TOOLS_DRIVER_SPIRV_TOOLS_H
#define SD_TOOLS_DRIVER_SPIRV_TOOLS_H

#include "ir/context.h"

// Fails unless the words are valid for Vulkan.
void spirv_validate(Text words);
Text spirv_disassemble(Text words, bool colour);

#endif
