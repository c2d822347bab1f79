// What the files of the extension `sd._native` share. sd/_native.pyi describes it as Python sees it.
//
// A function that fails sets a Python exception, and returns false or NULL.
#ifndef SD_TOOLS_PYTHON_NATIVE_H
#define SD_TOOLS_PYTHON_NATIVE_H

#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/libsd/internal.h"
#include "tools/python/dlpack.h"

// Runs a statement that touches no Python object, while other threads run.
#define WITHOUT_GIL(statement)                         \
    do {                                               \
        PyThreadState *released = PyEval_SaveThread(); \
        statement;                                     \
        PyEval_RestoreThread(released);                \
    } while (0)

// ---- native.c ----

extern PyObject *sd_error, *compile_error, *argument_error, *kernel_warning;
extern PyTypeObject *device_type, *array_type, *module_type;

// Raises the text of diagnostics; returns NULL.
PyObject *raise_diagnostics(PyObject *type, const char *diagnostics);
// Turns diagnostics, if there are any, into a Python warning.
bool warn_of(const char *diagnostics);
// For the end of a tp_dealloc.
void free_object(PyObject *self);

// ---- devices.c ----

typedef struct {
    PyObject ob_base;
    SdDevice *device;
} DeviceObject;

extern PyType_Spec device_spec;

// ---- arrays.c ----

enum { MAX_AXES = 16 };

// The base of sd.Array, which is contiguous.
typedef struct {
    PyObject ob_base;
    SdView view; // its buffer is retained
    SdScalar scalar;
    uint64_t item_size;
    uint32_t rank;
    int64_t shape[MAX_AXES];
} ArrayObject;

extern PyType_Spec array_spec;

// ---- loans.c ----

typedef struct {
    const char *name; // NumPy's
    uint8_t code, size;
} ScalarInfo;
extern const ScalarInfo scalar_info[SD_FLOAT64 + 1];

// Keeps an array's memory where it is. All zero holds nothing.
typedef struct {
    PyObject *owner;
    Py_buffer buffer;
    DlManaged *managed;
    DlVersioned *versioned;
} Loan;

// What has been lent.
typedef struct {
    SdView view; // from the first element to the last
    SdScalar scalar;
    bool is_record; // a NumPy struct; otherwise SD_MIXED is a type that kernels do not have
    uint64_t item_size;
    uint32_t rank;
    int64_t shape[MAX_AXES], strides[MAX_AXES]; // the strides are in bytes
    bool is_contiguous, runs_backwards, is_read_only;
    int32_t gpu; // the number of the CUDA device that has it, for another library's array; or -1
} Lent;

// The CUDA stream for work on some arrays: the one that their library is using.
typedef struct {
    void *stream;
    bool is_chosen;
    bool must_wait; // some array's own stream is another or is not known, so the work must stand alone
} StreamChoice;

// A dict from each type to how its arrays are borrowed; see sd/_lenders.py.
extern PyObject *lenders;
// 1 if it is an array of any library, 0 if not, and -1 for an exception.
int is_array(PyObject *object);
// Takes what is_array() accepts. Give the loan back whether or not this succeeds.
bool borrow(PyObject *array, Loan *loan, Lent *lent, StreamChoice *stream);
void give_back(Loan *loan);
// NULL if the device can use the memory; otherwise a new string that says where it is.
PyObject *misplacement(const Lent *lent, const SdDevice *device);
// These go around work on the chosen stream, without the GIL. The second leaves sd_messages() as they are.
bool enter_stream(SdDevice *device, const StreamChoice *stream);
bool leave_stream(SdDevice *device, const StreamChoice *stream);

// ---- kernels.c ----

typedef struct {
    PyObject ob_base;
    SdModule *module;
} ModuleObject;

// The base of sd.Kernel.
typedef struct {
    PyObject ob_base;
    SdModule *module;
    PyObject *name;
    // From its first use on:
    SdKernel *kernel;
    PyObject *names;         // see Kernel._name_tree()
    PyObject **known_dtypes; // for each parameter, the last struct dtype that fitted it
    uint64_t *value_offsets; // for each parameter, and then their size in all
} KernelObject;

extern PyType_Spec module_spec, kernel_spec;

// ---- arguments.c ----

// The arguments of one launch.
typedef struct {
    KernelObject *kernel;
    SdArgument *arguments;
    Loan *loans;
    char *values; // of the parameters that are given as numbers
    StreamChoice stream;
} Call;

// Release the call whether or not this succeeds. `keywords` may be NULL.
bool gather_arguments(Call *call, KernelObject *kernel, PyObject *keywords);
void release_arguments(Call *call);
// Raises an ArgumentError that names the kernel and the parameter. The pattern is PyUnicode_FromFormat()'s.
bool reject(const Call *call, const SdParameter *parameter, const char *pattern, ...);

// ---- tapes.c ----

extern PyType_Spec tape_spec;
// Has the tape that this thread is recording on, if any, keep the memory allocated.
bool keep_for_tape(const Loan *loan, SdView view);
PyObject *is_on_tape(PyObject *module, PyObject *address);

// ---- numbers.c ----

// Writes a number, or nested sequences of numbers, as the parameter's value.
bool write_numbers(const Call *call, const SdParameter *parameter, PyObject *numbers, char *to);

#endif
