// The structs of the DLPack protocol, version 1, by which array libraries lend each other memory.
#ifndef SD_TOOLS_PYTHON_DLPACK_H
#define SD_TOOLS_PYTHON_DLPACK_H

#include <stdint.h>

enum { DL_MAJOR_VERSION = 1 };
enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_HOST = 3, DL_CUDA_MANAGED = 13 };
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BFLOAT = 4, DL_COMPLEX = 5, DL_BOOL = 6 };
enum { DL_READ_ONLY = 1 << 0, DL_IS_COPY = 1 << 1 };

typedef struct {
    void *data;
    int32_t device_type, device_number;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; // in elements; no strides if it is contiguous
    uint64_t byte_offset;
} DlTensor;

// In a capsule named "dltensor". Whoever takes it renames the capsule, and calls the deleter in the end.
typedef struct DlManaged {
    DlTensor tensor;
    void *context;
    void (*deleter)(struct DlManaged *self);
} DlManaged;

// The same in one named "dltensor_versioned".
typedef struct DlVersioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct DlVersioned *self);
    uint64_t flags;
    DlTensor tensor;
} DlVersioned;

// What a type's `__dlpack_c_exchange_api__` holds: a way to its arrays that runs no Python. The functions return 0, or
// set a Python exception.
typedef struct {
    uint32_t major, minor;
    void *older, *allocate;
    int (*lend)(void *array, DlVersioned **tensor);
    void *adopt, *peek;
    int (*current_stream)(int32_t device_type, int32_t device_number, void **stream);
} DlExchange;

#endif
