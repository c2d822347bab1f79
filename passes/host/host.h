// Passes that change what a kernel takes from its host, so that a runtime can give it arrays as they lie.
#ifndef SD_PASSES_HOST_HOST_H
#define SD_PASSES_HOST_HOST_H

#include "passes/passes.h"

// The fields of what `textures` makes of a texture: one mip level, whose texels lie row by row, and a `u32x3`. A
// sampler becomes an unused `u32`.
enum { TEXTURE_TEXELS, TEXTURE_SIZE };

// The fields of what `views` makes of a buffer, for devices that bind buffers only at round offsets. It stands for
// `count` elements from `first` on.
enum { VIEW_BUFFER, VIEW_FIRST, VIEW_COUNT };

// Whether it is the core library's TensorView.
bool type_is_tensor_view(const Type *type);

// These two make a uniform the one element of a read-only buffer, which takes its place.
void move_global_to_buffer(Module *module, Global *global);
void move_parameter_to_buffer(Function *entry, uint32_t index);

#endif
