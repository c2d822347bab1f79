// The base of sd.Array: a shaped view of a buffer, which other libraries can borrow.
#include "tools/python/native.h"

// Returns the size in bytes, or -1.
static int64_t read_shape(ArrayObject *array, PyObject *shape) {
    if (PyTuple_Size(shape) > MAX_AXES) {
        PyErr_Format(PyExc_ValueError, "an array has at most %d axes", MAX_AXES);
        return -1;
    }
    int64_t size = (int64_t)array->item_size;
    array->rank = (uint32_t)PyTuple_Size(shape);
    for (uint32_t axis = 0; axis < array->rank; axis++) {
        array->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
        if (array->shape[axis] < 0 || __builtin_mul_overflow(size, array->shape[axis], &size)) {
            PyErr_Clear();
            PyErr_Format(PyExc_ValueError, "%R is not a possible shape", shape);
            return -1;
        }
    }
    return size;
}

static bool find_memory(ArrayObject *array, PyObject *home, uint64_t offset, uint64_t size) {
    if (PyObject_TypeCheck(home, array_type)) {
        array->view = sd_subview(((ArrayObject *)home)->view, offset, size);
        if (!array->view.buffer)
            return PyErr_Format(PyExc_ValueError, "the view lies outside its array") != NULL;
        sd_buffer_retain(array->view.buffer);
        return true;
    }
    if (!PyObject_TypeCheck(home, device_type))
        return PyErr_Format(PyExc_TypeError, "%R is no device", home) != NULL;
    SdBuffer *buffer = NULL;
    WITHOUT_GIL(buffer = sd_buffer_create(((DeviceObject *)home)->device, size));
    if (!buffer)
        return raise_diagnostics(sd_error, sd_messages()) != NULL;
    buffer->is_private = true;
    array->view = sd_buffer_view(buffer);
    return true;
}

static PyObject *array_create(PyObject *type, PyObject *arguments) {
    PyObject *home = NULL, *shape = NULL;
    const char *scalar = NULL;
    Py_ssize_t item_size = 0, offset = 0;
    if (!PyArg_ParseTuple(arguments, "OO!sn|n", &home, &PyTuple_Type, &shape, &scalar, &item_size, &offset))
        return NULL;
    ArrayObject *array = (ArrayObject *)PyType_GenericAlloc((PyTypeObject *)type, 0);
    if (!array)
        return NULL;
    for (SdScalar known = SD_BOOL; known <= SD_FLOAT64; known++)
        if (equal(scalar_info[known].name, scalar) && scalar_info[known].size == item_size)
            array->scalar = known;
    array->item_size = (uint64_t)MAX(item_size, 0);
    int64_t size = read_shape(array, shape);
    if (size >= 0 && find_memory(array, home, (uint64_t)offset, (uint64_t)size))
        return (PyObject *)array;
    Py_DECREF(array);
    return NULL;
}

static void array_dealloc(PyObject *self) {
    sd_buffer_release(((ArrayObject *)self)->view.buffer);
    free_object(self);
}

static PyObject *get_address(PyObject *self, void *unused) {
    (void)unused;
    WITHOUT_GIL(make_public(((ArrayObject *)self)->view.buffer));
    return PyLong_FromUnsignedLongLong(((ArrayObject *)self)->view.start);
}

// ---- DLPack ----

// One block for either form, which a consumer may delete on any thread.
typedef struct {
    DlManaged managed;
    DlVersioned versioned;
    SdBuffer *buffer;
    int64_t shape[MAX_AXES], strides[MAX_AXES];
} Export;

static void delete_export(Export *export) {
    sd_buffer_release(export->buffer);
    free(export);
}

static void delete_managed(DlManaged *tensor) { delete_export(tensor->context); }
static void delete_versioned(DlVersioned *tensor) { delete_export(tensor->context); }

static void delete_if_unused(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor"))
        delete_managed(PyCapsule_GetPointer(capsule, "dltensor"));
    else if (PyCapsule_IsValid(capsule, "dltensor_versioned"))
        delete_versioned(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
}

static PyObject *array_export(PyObject *self, PyObject *versioned) {
    const ArrayObject *array = (ArrayObject *)self;
    const SdDevice *device = sd_buffer_device(array->view.buffer);
    if (backend_of(device)->memory == MEMORY_IN_BUFFERS || array->scalar == SD_MIXED)
        return PyErr_Format(PyExc_BufferError, "DLPack cannot share this array; numpy() gives a copy");
    WITHOUT_GIL(make_public(array->view.buffer));
    Export *export = malloc(sizeof *export);
    if (!export)
        return PyErr_NoMemory();
    DlTensor tensor = {host_address(array->view),
                       uses_host_memory(device) ? DL_CPU : DL_CUDA,
                       (int32_t)sd_device_number(device),
                       (int32_t)array->rank,
                       scalar_info[array->scalar].code,
                       8 * scalar_info[array->scalar].size,
                       1,
                       export->shape,
                       export->strides,
                       0};
    *export = (Export){{tensor, export, delete_managed},
                       {DL_MAJOR_VERSION, 0, export, delete_versioned, 0, tensor},
                       .buffer = array->view.buffer};
    int64_t stride = 1;
    for (uint32_t axis = array->rank; axis--; stride *= array->shape[axis]) {
        export->shape[axis] = array->shape[axis];
        export->strides[axis] = stride;
    }
    sd_buffer_retain(export->buffer);
    PyObject *capsule = versioned == Py_True ? PyCapsule_New(&export->versioned, "dltensor_versioned", delete_if_unused)
                                             : PyCapsule_New(&export->managed, "dltensor", delete_if_unused);
    if (!capsule)
        delete_export(export);
    return capsule;
}

static PyMethodDef methods[] = {
    {"_create", array_create, METH_VARARGS | METH_CLASS, NULL},
    {"_export", array_export, METH_O, NULL},
    {0},
};
static PyGetSetDef properties[] = {{"_address", .get = get_address}, {0}};
static PyType_Slot slots[] = {
    {Py_tp_dealloc, array_dealloc}, {Py_tp_methods, methods}, {Py_tp_getset, properties}, {0}};

PyType_Spec array_spec = {"sd._native.Array", sizeof(ArrayObject), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
