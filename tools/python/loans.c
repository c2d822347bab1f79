// Borrows the memory of an array of any library, through the buffer protocol or DLPack.
#include "tools/python/native.h"

PyObject *lenders;

// The fields of a Lender in sd/_lenders.py.
enum { LENDER_EXPORT, LENDER_EXCHANGE, LENDER_STREAM, LENDER_IS_IMMUTABLE };

const ScalarInfo scalar_info[] = {
    [SD_MIXED] = {"", 0, 0},
    [SD_BOOL] = {"bool", DL_BOOL, 1},
    [SD_INT8] = {"int8", DL_INT, 1},
    [SD_INT16] = {"int16", DL_INT, 2},
    [SD_INT32] = {"int32", DL_INT, 4},
    [SD_INT64] = {"int64", DL_INT, 8},
    [SD_UINT8] = {"uint8", DL_UINT, 1},
    [SD_UINT16] = {"uint16", DL_UINT, 2},
    [SD_UINT32] = {"uint32", DL_UINT, 4},
    [SD_UINT64] = {"uint64", DL_UINT, 8},
    [SD_FLOAT16] = {"float16", DL_FLOAT, 2},
    [SD_FLOAT32] = {"float32", DL_FLOAT, 4},
    [SD_FLOAT64] = {"float64", DL_FLOAT, 8},
};

static SdScalar scalar_with(uint8_t code, uint64_t size) {
    for (SdScalar scalar = SD_FLOAT64; scalar > SD_MIXED; scalar--)
        if (scalar_info[scalar].code == code && scalar_info[scalar].size == size)
            return scalar;
    return SD_MIXED;
}

// A borrowed reference: a Lender, or None for a type that is no array.
static PyObject *lender_of(PyObject *object) {
    PyObject *type = (PyObject *)Py_TYPE(object), *lender = PyDict_GetItem(lenders, type);
    if (lender)
        return lender;
    lender = PyObject_GetItem(lenders, type); // which works it out, and keeps it
    Py_XDECREF(lender);
    return lender;
}

int is_array(PyObject *object) {
    if (PyObject_TypeCheck(object, array_type))
        return true;
    PyObject *lender = lender_of(object);
    return lender ? lender != Py_None || PyObject_CheckBuffer(object) : -1;
}

// ---- Shapes ----

static bool set_shape(Lent *lent, int rank, const int64_t *shape) {
    if (rank < 0 || rank > MAX_AXES)
        return PyErr_Format(PyExc_BufferError, "it has more than %d axes", MAX_AXES) != NULL;
    lent->rank = (uint32_t)rank;
    int64_t stride = (int64_t)lent->item_size;
    for (int axis = rank; axis--; stride *= shape[axis]) {
        lent->shape[axis] = shape[axis];
        lent->strides[axis] = stride;
    }
    return true;
}

// Works out the rest from the shape and the strides.
static void measure(Lent *lent) {
    int64_t dense = (int64_t)lent->item_size, span = dense;
    lent->is_contiguous = true;
    for (uint32_t axis = lent->rank; axis--;) {
        if (lent->shape[axis] == 1) // then any stride will do
            lent->strides[axis] = dense;
        lent->is_contiguous &= lent->strides[axis] == dense;
        lent->runs_backwards |= lent->strides[axis] < 0;
        span += (lent->shape[axis] - 1) * lent->strides[axis];
        dense *= lent->shape[axis];
    }
    lent->is_contiguous |= !dense;
    lent->runs_backwards &= dense != 0;
    lent->view.size = dense && !lent->runs_backwards ? (uint64_t)span : 0;
}

// ---- The buffer protocol ----

static SdScalar scalar_in_format(const char *format, uint64_t size) {
    format += *format == '@' || *format == '=' || *format == '<';
    if (!format[0] || format[1])
        return SD_MIXED;
    if (strchr("efd", *format))
        return scalar_with(DL_FLOAT, size);
    if (strchr("bhilqn", *format))
        return scalar_with(DL_INT, size);
    if (strchr("BHILQN", *format))
        return scalar_with(DL_UINT, size);
    return *format == '?' ? SD_BOOL : SD_MIXED;
}

static bool borrow_buffer(PyObject *array, Loan *loan, Lent *lent) {
    _Static_assert(sizeof(Py_ssize_t) == sizeof(int64_t), "shapes are read as they are");
    const Py_buffer *buffer = &loan->buffer;
    if (PyObject_GetBuffer(array, &loan->buffer, PyBUF_RECORDS_RO))
        return false;
    const char *format = buffer->format ? buffer->format : "B";
    lent->view = sd_host_view(buffer->buf, 0);
    lent->item_size = (uint64_t)buffer->itemsize;
    lent->scalar = scalar_in_format(format, lent->item_size);
    lent->is_record = format[0] == 'T';
    lent->is_read_only = buffer->readonly;
    if (!set_shape(lent, buffer->ndim, (const int64_t *)buffer->shape))
        return false;
    for (uint32_t axis = 0; buffer->strides && axis < lent->rank; axis++)
        lent->strides[axis] = buffer->strides[axis];
    return true;
}

// ---- DLPack ----

static bool take_capsule(PyObject *capsule, Loan *loan) {
    if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        loan->versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
        return PyCapsule_SetName(capsule, "used_dltensor_versioned") == 0;
    }
    loan->managed = PyCapsule_GetPointer(capsule, "dltensor");
    return loan->managed && PyCapsule_SetName(capsule, "used_dltensor") == 0;
}

static bool read_tensor(const DlTensor *tensor, Lent *lent) {
    uint64_t start = (uintptr_t)tensor->data + tensor->byte_offset;
    if (tensor->device_type == DL_CUDA || tensor->device_type == DL_CUDA_MANAGED) {
        lent->view = sd_cuda_view(start, 0);
        lent->gpu = tensor->device_number;
    } else if (tensor->device_type == DL_CPU || tensor->device_type == DL_CUDA_HOST) {
        lent->view = (SdView){SD_ON_HOST, NULL, start, 0};
    } else {
        return PyErr_Format(PyExc_BufferError, "it is on a device that is neither the host nor a CUDA GPU") != NULL;
    }
    lent->item_size = (uint64_t)tensor->bits * tensor->lanes / 8;
    lent->scalar = tensor->lanes == 1 ? scalar_with(tensor->code, lent->item_size) : SD_MIXED;
    if (!set_shape(lent, tensor->rank, tensor->shape))
        return false;
    for (uint32_t axis = 0; tensor->strides && axis < lent->rank; axis++)
        lent->strides[axis] = tensor->strides[axis] * (int64_t)lent->item_size;
    return true;
}

static bool choose_stream(StreamChoice *choice, PyObject *lender, const DlExchange *exchange, int32_t gpu) {
    PyObject *ask = PyTuple_GetItem(lender, LENDER_STREAM);
    void *stream = NULL;
    if (exchange) {
        if (exchange->current_stream(DL_CUDA, gpu, &stream))
            return false;
    } else if (ask != Py_None) {
        PyObject *number = PyObject_CallFunction(ask, "i", gpu);
        stream = number ? PyLong_AsVoidPtr(number) : NULL;
        Py_XDECREF(number);
        if (PyErr_Occurred())
            return false;
    } else {
        choice->must_wait = true;
        return true;
    }
    if (choice->is_chosen)
        choice->must_wait |= stream != choice->stream;
    else
        choice->stream = stream;
    choice->is_chosen = true;
    return true;
}

static bool borrow_tensor(PyObject *array, PyObject *lender, Loan *loan, Lent *lent, StreamChoice *stream) {
    PyObject *table = PyTuple_GetItem(lender, LENDER_EXCHANGE);
    const DlExchange *exchange = table == Py_None ? NULL : PyCapsule_GetPointer(table, "dlpack_exchange_api");
    if (table != Py_None && !exchange)
        return false;
    if (exchange && exchange->major != DL_MAJOR_VERSION)
        exchange = NULL;
    if (exchange) {
        if (exchange->lend(array, &loan->versioned))
            return false;
    } else {
        PyObject *capsule = PyObject_CallFunctionObjArgs(PyTuple_GetItem(lender, LENDER_EXPORT), array, NULL);
        bool taken = capsule && take_capsule(capsule, loan);
        Py_XDECREF(capsule);
        if (!taken)
            return false;
    }
    if (loan->versioned && loan->versioned->major != DL_MAJOR_VERSION)
        return PyErr_Format(PyExc_BufferError, "it comes in version %u of DLPack", loan->versioned->major) != NULL;
    // What is written to a copy would be lost.
    lent->is_read_only = PyTuple_GetItem(lender, LENDER_IS_IMMUTABLE) == Py_True ||
                         (loan->versioned && loan->versioned->flags & (DL_READ_ONLY | DL_IS_COPY));
    return read_tensor(loan->versioned ? &loan->versioned->tensor : &loan->managed->tensor, lent) &&
           (lent->gpu < 0 || choose_stream(stream, lender, exchange, lent->gpu));
}

// ---- Loans ----

static bool borrow_own(const ArrayObject *array, Lent *lent) {
    lent->view = array->view;
    lent->scalar = array->scalar;
    lent->is_record = array->scalar == SD_MIXED;
    lent->item_size = array->item_size;
    return set_shape(lent, (int)array->rank, array->shape);
}

bool borrow(PyObject *array, Loan *loan, Lent *lent, StreamChoice *stream) {
    loan->owner = Py_NewRef(array);
    lent->is_record = lent->runs_backwards = lent->is_read_only = false;
    lent->gpu = -1;
    bool borrowed = false;
    if (PyObject_TypeCheck(array, array_type)) {
        borrowed = borrow_own((ArrayObject *)array, lent);
    } else {
        PyObject *lender = lender_of(array);
        if (lender)
            borrowed =
                lender == Py_None ? borrow_buffer(array, loan, lent) : borrow_tensor(array, lender, loan, lent, stream);
    }
    if (borrowed)
        measure(lent);
    return borrowed;
}

void give_back(Loan *loan) {
    if (!loan->owner)
        return;
    // A lender may run Python code, which must not see an exception that is on its way.
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyBuffer_Release(&loan->buffer);
    if (loan->managed && loan->managed->deleter)
        loan->managed->deleter(loan->managed);
    if (loan->versioned && loan->versioned->deleter)
        loan->versioned->deleter(loan->versioned);
    Py_DECREF(loan->owner);
    *loan = (Loan){0};
    PyErr_Restore(type, value, traceback);
}

PyObject *misplacement(const Lent *lent, const SdDevice *device) {
    if (lent->view.place == SD_ON_HOST)
        return NULL;
    const SdDevice *home = lent->view.buffer ? sd_buffer_device(lent->view.buffer) : NULL;
    if (home)
        return home == device ? NULL : PyUnicode_FromFormat("%s:%u", sd_device_name(home), sd_device_number(home));
    bool is_here = backend_of(device) == &cuda_backend && (uint32_t)lent->gpu == sd_device_number(device);
    return is_here ? NULL : PyUnicode_FromFormat("cuda:%d", lent->gpu);
}

bool enter_stream(SdDevice *device, const StreamChoice *stream) {
    if (stream->is_chosen)
        sd_device_use_stream(device, stream->stream);
    return !stream->must_wait || sd_device_wait(device);
}

bool leave_stream(SdDevice *device, const StreamChoice *stream) {
    if (stream->is_chosen)
        sd_device_use_stream(device, NULL);
    return !stream->must_wait || wait_for_device(device);
}
