// sd.Device.
#include "tools/python/native.h"

static SdDevice *device_of(PyObject *self) { return ((DeviceObject *)self)->device; }

static PyObject *device_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    const char *name = NULL;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "z", (char *[]){"name", NULL}, &name))
        return NULL;
    SdDevice *device = NULL;
    WITHOUT_GIL(device = sd_device_open(name));
    if (!device)
        return raise_diagnostics(sd_error, sd_messages());
    DeviceObject *self = (DeviceObject *)PyType_GenericAlloc(type, 0);
    if (self)
        self->device = device;
    else
        sd_device_release(device);
    return (PyObject *)self;
}

static void device_dealloc(PyObject *self) {
    sd_device_release(device_of(self));
    free_object(self);
}

static PyObject *get_name(PyObject *self, void *unused) {
    (void)unused;
    const SdDevice *device = device_of(self);
    if (!sd_device_number(device))
        return PyUnicode_FromString(sd_device_name(device));
    return PyUnicode_FromFormat("%s:%u", sd_device_name(device), sd_device_number(device));
}

static PyObject *get_description(PyObject *self, void *unused) {
    (void)unused;
    return PyUnicode_FromFormat("%s", sd_device_description(device_of(self)));
}

static PyObject *device_repr(PyObject *self) {
    const SdDevice *device = device_of(self);
    return PyUnicode_FromFormat("<sd.Device %s: %s>", sd_device_name(device), sd_device_description(device));
}

static PyObject *device_wait(PyObject *self, PyObject *unused) {
    (void)unused;
    bool done = false;
    WITHOUT_GIL(done = sd_device_wait(device_of(self)));
    return done ? Py_NewRef(Py_None) : raise_diagnostics(sd_error, sd_messages());
}

static bool borrow_whole(PyObject *array, Loan *loan, Lent *lent, StreamChoice *stream, const SdDevice *device) {
    int found = is_array(array);
    if (!found)
        PyErr_Format(argument_error, "expected an array, not a %R", (PyObject *)Py_TYPE(array));
    if (found <= 0 || !borrow(array, loan, lent, stream))
        return false;
    PyObject *place = misplacement(lent, device);
    if (place)
        PyErr_Format(argument_error, "the array is on %U, out of reach of %s", place, sd_device_name(device));
    else if (!lent->is_contiguous)
        PyErr_SetString(argument_error, "the array is not contiguous");
    Py_XDECREF(place);
    return !PyErr_Occurred();
}

// Copies bytes or, with no source, clears them.
static PyObject *device_fill(PyObject *self, PyObject *arguments) {
    SdDevice *device = device_of(self);
    PyObject *target = NULL, *source = NULL;
    Loan loans[2] = {0};
    Lent to, from;
    StreamChoice stream = {0};
    bool done = PyArg_ParseTuple(arguments, "O|O", &target, &source) &&
                borrow_whole(target, &loans[0], &to, &stream, device) &&
                (!source || borrow_whole(source, &loans[1], &from, &stream, device));
    if (done && to.is_read_only) {
        PyErr_SetString(argument_error, "the array is read-only");
        done = false;
    }
    // A tape does not record a download.
    bool is_download = done && source && (from.view.buffer || from.gpu >= 0) && !to.view.buffer && to.gpu < 0;
    if (done && !is_download)
        done = keep_for_tape(&loans[0], to.view);
    if (done) {
        PyThreadState *released = PyEval_SaveThread();
        done =
            enter_stream(device, &stream) && (source ? sd_copy(device, to.view, from.view) : sd_zero(device, to.view));
        done &= leave_stream(device, &stream);
        PyEval_RestoreThread(released);
        if (!done)
            raise_diagnostics(sd_error, sd_messages());
    }
    give_back(&loans[0]);
    give_back(&loans[1]);
    return done ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef methods[] = {
    {"wait", device_wait, METH_NOARGS, "Waits until all work on the device is done."},
    {"_fill", device_fill, METH_VARARGS, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {"name", get_name, .doc = "Such as 'cpu' or 'cuda:1'."},
    {"description", get_description, .doc = "The processor."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Where kernels run and arrays live. sd.device() gives one."},
    {Py_tp_new, device_new},
    {Py_tp_dealloc, device_dealloc},
    {Py_tp_repr, device_repr},
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {0},
};

PyType_Spec device_spec = {"sd.Device", sizeof(DeviceObject), 0, Py_TPFLAGS_DEFAULT, slots};
