// The one copy of stb_ds's implementation, allocating from the current context.
#define STB_DS_IMPLEMENTATION
#include "ir/context.h"
