// The one copy of stb_ds's implementation, allocating from the current context.

// stb_ds changes a static seed whenever it makes a table, which would be a race between threads. These macros put
// `_Thread_local` before the first mention of its name, which is the declaration, and nothing before the others.
#define SECOND(first, second, ...) second
#define SECOND_OF(...) SECOND(__VA_ARGS__)
#define STORAGE_0 , _Thread_local
#define STORAGE_AT(mention) SECOND_OF(STORAGE_##mention, )
#define STORAGE(mention) STORAGE_AT(mention)
#define stbds_hash_seed STORAGE(__COUNTER__) stbds_hash_seed

#define STB_DS_IMPLEMENTATION
#include "ir/context.h"
