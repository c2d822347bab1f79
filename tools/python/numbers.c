// Python's numbers as the values of uniforms.
#include "tools/python/native.h"

#include "ir/eval/eval.h"

typedef struct {
    const Call *call;
    const SdParameter *parameter;
    char *to;
} Writer;

static bool fits(PyObject *integer, TypeKind kind, uint64_t *bits) {
    if (kind == TYPE_U64) {
        *bits = PyLong_AsUnsignedLongLong(integer);
        return !PyErr_Occurred();
    }
    long long number = PyLong_AsLongLong(integer);
    *bits = (uint64_t)number;
    if (kind == TYPE_BOOL)
        return number == 0 || number == 1;
    return !PyErr_Occurred() && scalar_normalise(kind, *bits) == *bits;
}

static bool write_number(Writer *w, PyObject *number) {
    TypeKind kind = (TypeKind)w->parameter->scalar;
    uint64_t bits = 0;
    bool is_valid = false;
    if (kind_is_float(kind)) {
        bits = scalar_from_double(kind, PyFloat_AsDouble(number));
        is_valid = !PyErr_Occurred();
    } else {
        PyObject *integer = PyNumber_Index(number);
        is_valid = integer && fits(integer, kind, &bits);
        Py_XDECREF(integer);
    }
    if (!is_valid) {
        PyErr_Clear();
        return reject(w->call, w->parameter, "cannot take %.100R", number);
    }
    memcpy(w->to, &bits, scalar_info[kind].size);
    w->to += scalar_info[kind].size;
    return true;
}

static Py_ssize_t count_from(const SdParameter *parameter, uint32_t axis) {
    Py_ssize_t count = 1;
    for (; axis < parameter->rank; axis++)
        count *= parameter->shape[axis];
    return count;
}

// The axes from `axis` on may also be given as one.
static bool write_axis(Writer *w, PyObject *numbers, uint32_t axis) {
    const SdParameter *parameter = w->parameter;
    if (axis == parameter->rank)
        return write_number(w, numbers);
    PyObject *items = PySequence_Check(numbers) ? PySequence_Tuple(numbers) : NULL;
    Py_ssize_t count = items ? PyTuple_Size(items) : -1;
    PyErr_Clear();
    bool is_nested = count == parameter->shape[axis], written = is_nested || count == count_from(parameter, axis);
    if (!written)
        reject(w->call, parameter, "needs %u items where it is given %.100R", parameter->shape[axis], numbers);
    for (Py_ssize_t i = 0; written && i < count; i++)
        written = write_axis(w, PyTuple_GetItem(items, i), is_nested ? axis + 1 : parameter->rank);
    Py_XDECREF(items);
    return written;
}

bool write_numbers(const Call *call, const SdParameter *parameter, PyObject *numbers, char *to) {
    return write_axis(&(Writer){call, parameter, to}, numbers, 0);
}
