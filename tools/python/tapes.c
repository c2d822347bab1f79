// The base of sd.Tape, which keeps alive the arrays whose memory libsd's tape knows.
#include "tools/python/native.h"

typedef struct {
    PyObject ob_base;
    SdTape *tape;
    PyObject *kept; // by address: what owns the memory there
    Py_ssize_t input_count;
    bool is_busy; // it is recording, or working out a gradient
} TapeObject;

static _Thread_local TapeObject *recording;

static bool keep(TapeObject *self, const Loan *loan, SdView view) {
    if (!loan->owner || view.buffer || !view.size)
        return true;
    PyObject *address = PyLong_FromUnsignedLongLong(view.start), *owner = NULL;
    int is_kept = address ? PyDict_Contains(self->kept, address) : -1;
    if (!is_kept) {
        owner = loan->buffer.obj ? PyMemoryView_FromObject(loan->owner)
                                 : PyObject_CallMethod((PyObject *)self, "_owner_of", "(O)", loan->owner);
        is_kept = owner ? PyDict_SetItem(self->kept, address, owner) : -1;
    }
    Py_XDECREF(owner);
    Py_XDECREF(address);
    return is_kept >= 0;
}

bool keep_for_tape(const Loan *loan, SdView view) { return !recording || keep(recording, loan, view); }

PyObject *is_on_tape(PyObject *module, PyObject *address) {
    (void)module;
    int is_kept = recording ? PyDict_Contains(recording->kept, address) : 0;
    return is_kept < 0 ? NULL : PyBool_FromLong(is_kept);
}

// ---- Arrays ----

typedef struct {
    Py_ssize_t count;
    Loan *loans;
    SdTapeInput *memory;
    StreamChoice stream;
} Borrowed;

// Takes a list of pairs: an array, and the name of the type of its floats. Return them whether or not this succeeds.
static bool borrow_all(Borrowed *all, PyObject *pairs) {
    Py_ssize_t count = PyList_Size(pairs);
    *all = (Borrowed){.loans = PyMem_Calloc(count + 1, sizeof(Loan)),
                      .memory = PyMem_Calloc(count + 1, sizeof(SdTapeInput))};
    if (!all->loans || !all->memory)
        return PyErr_NoMemory() != NULL;
    while (all->count < count) {
        Py_ssize_t i = all->count++;
        PyObject *array = NULL;
        const char *floats = NULL;
        Lent lent;
        if (!PyArg_ParseTuple(PyList_GetItem(pairs, i), "Os", &array, &floats) ||
            !borrow(array, &all->loans[i], &lent, &all->stream))
            return false;
        all->memory[i].view = lent.view;
        for (SdScalar scalar = SD_FLOAT16; scalar <= SD_FLOAT64; scalar++)
            if (equal(scalar_info[scalar].name, floats))
                all->memory[i].scalar = scalar;
    }
    return true;
}

static void return_all(Borrowed *all) {
    for (Py_ssize_t i = 0; i < all->count; i++)
        give_back(&all->loans[i]);
    PyMem_Free(all->loans);
    PyMem_Free(all->memory);
}

static SdDevice *device_or_null(PyObject *device) {
    return PyObject_TypeCheck(device, device_type) ? ((DeviceObject *)device)->device : NULL;
}

// ---- Tapes ----

static bool open_tape(TapeObject *self, SdDevice *device, const Borrowed *inputs, const SdTapeOptions *options) {
    for (Py_ssize_t i = 0; i < inputs->count; i++)
        if (!keep(self, &inputs->loans[i], inputs->memory[i].view))
            return false;
    PyThreadState *released = PyEval_SaveThread();
    if (!device || enter_stream(device, &inputs->stream))
        self->tape = sd_tape_create(device, inputs->memory, (uint32_t)inputs->count, options);
    bool done = (!device || leave_stream(device, &inputs->stream)) && self->tape;
    PyEval_RestoreThread(released);
    self->input_count = inputs->count;
    return done || raise_diagnostics(sd_error, sd_messages());
}

static PyObject *tape_open(PyObject *object, PyObject *arguments) {
    TapeObject *self = (TapeObject *)object;
    PyObject *device = NULL, *pairs = NULL;
    unsigned long long budget = 0;
    int trusts_host = false, gives_tangents = false, skips_launches = false;
    if (self->kept)
        return PyErr_Format(sd_error, "the tape has its inputs already");
    if (!PyArg_ParseTuple(arguments, "OO!Kppp", &device, &PyList_Type, &pairs, &budget, &trusts_host, &gives_tangents,
                          &skips_launches) ||
        !(self->kept = PyDict_New()))
        return NULL;
    Borrowed inputs;
    SdTapeOptions options = {budget, trusts_host, gives_tangents, skips_launches};
    bool done = borrow_all(&inputs, pairs) && open_tape(self, device_or_null(device), &inputs, &options);
    return_all(&inputs);
    return done ? Py_NewRef(Py_None) : NULL;
}

static void tape_dealloc(PyObject *object) {
    TapeObject *self = (TapeObject *)object;
    WITHOUT_GIL(sd_tape_destroy(self->tape));
    Py_XDECREF(self->kept);
    free_object(object);
}

// Frees the tape's memory on the stream of these arrays, which matters while a graph is captured there.
static PyObject *tape_close(PyObject *object, PyObject *arguments) {
    TapeObject *self = (TapeObject *)object;
    PyObject *gpu = NULL, *pairs = NULL;
    if (!PyArg_ParseTuple(arguments, "O!O!", device_type, &gpu, &PyList_Type, &pairs))
        return NULL;
    Borrowed arrays;
    bool done = borrow_all(&arrays, pairs);
    if (done && arrays.stream.is_chosen) {
        sd_device_use_stream(device_or_null(gpu), arrays.stream.stream);
        WITHOUT_GIL(sd_tape_destroy(self->tape));
        sd_device_use_stream(device_or_null(gpu), NULL);
        self->tape = NULL;
    }
    return_all(&arrays);
    return done ? Py_NewRef(Py_None) : NULL;
}

static bool is_free(const TapeObject *self) {
    if (!self->tape)
        return PyErr_Format(sd_error, "the tape has no inputs yet") != NULL;
    return !self->is_busy || self == recording || PyErr_Format(sd_error, "another thread is using the tape");
}

static PyObject *tape_enter(PyObject *object, PyObject *unused) {
    (void)unused;
    TapeObject *self = (TapeObject *)object;
    if (!is_free(self))
        return NULL;
    if (!sd_tape_begin(self->tape))
        return raise_diagnostics(sd_error, sd_messages());
    self->is_busy = true;
    recording = (TapeObject *)Py_NewRef(object);
    return Py_NewRef(object);
}

static PyObject *tape_exit(PyObject *object, PyObject *unused) {
    (void)unused;
    TapeObject *self = (TapeObject *)object;
    if (self != recording)
        return PyErr_Format(sd_error, "the tape is not recording on this thread");
    sd_tape_end(self->tape);
    self->is_busy = false;
    recording = NULL;
    Py_DECREF(object);
    return Py_NewRef(Py_None);
}

// The arrays are each output followed by its derivative, and then the derivative of each input.
static bool find_derivatives(TapeObject *self, SdDevice *device, const Borrowed *arrays, bool is_forward) {
    Py_ssize_t seed_count = (arrays->count - self->input_count) / 2;
    SdSeed *seeds = PyMem_Calloc(arrays->count + 1, sizeof *seeds);
    SdView *of_inputs = PyMem_Calloc(arrays->count + 1, sizeof *of_inputs);
    bool done = seeds && of_inputs, was_busy = self->is_busy;
    if (done) {
        for (Py_ssize_t i = 0; i < seed_count; i++)
            seeds[i] =
                (SdSeed){arrays->memory[2 * i].view, arrays->memory[2 * i + 1].view, arrays->memory[2 * i].scalar};
        for (Py_ssize_t i = 0; i < self->input_count; i++)
            of_inputs[i] = arrays->memory[2 * seed_count + i].view;
        self->is_busy = true;
        PyThreadState *released = PyEval_SaveThread();
        done = !device || enter_stream(device, &arrays->stream);
        if (done && is_forward)
            done = sd_tape_tangents(self->tape, of_inputs, seeds, (uint32_t)seed_count);
        else if (done)
            done = sd_tape_gradient(self->tape, seeds, (uint32_t)seed_count, of_inputs);
        done &= !device || leave_stream(device, &arrays->stream);
        PyEval_RestoreThread(released);
        self->is_busy = was_busy;
        if (!done)
            raise_diagnostics(sd_error, sd_messages());
    } else {
        PyErr_NoMemory();
    }
    PyMem_Free(seeds);
    PyMem_Free(of_inputs);
    return done;
}

static PyObject *tape_sweep(PyObject *object, PyObject *arguments) {
    TapeObject *self = (TapeObject *)object;
    PyObject *device = NULL, *pairs = NULL;
    int is_forward = false;
    if (!PyArg_ParseTuple(arguments, "OO!p", &device, &PyList_Type, &pairs, &is_forward))
        return NULL;
    if (PyList_Size(pairs) < self->input_count)
        return PyErr_Format(PyExc_ValueError, "each input needs an array for its derivative");
    Borrowed arrays;
    bool done = borrow_all(&arrays, pairs) && is_free(self) &&
                find_derivatives(self, device_or_null(device), &arrays, is_forward);
    PyObject *warnings = done ? PyUnicode_FromFormat("%s", sd_messages()) : NULL;
    return_all(&arrays);
    return warnings;
}

static PyObject *tape_statistics(PyObject *object, PyObject *unused) {
    (void)unused;
    const TapeObject *self = (TapeObject *)object;
    if (!is_free(self))
        return NULL;
    SdTapeStatistics counts = sd_tape_statistics(self->tape);
    return Py_BuildValue("KKK", (unsigned long long)counts.steps, (unsigned long long)counts.repeated_steps,
                         (unsigned long long)counts.most_saved_bytes);
}

static PyMethodDef methods[] = {
    {"_close", tape_close, METH_VARARGS, NULL},
    {"_open", tape_open, METH_VARARGS, NULL},
    {"__enter__", tape_enter, METH_NOARGS, NULL},
    {"__exit__", tape_exit, METH_VARARGS, NULL},
    {"_sweep", tape_sweep, METH_VARARGS, NULL},
    {"_statistics", tape_statistics, METH_NOARGS, NULL},
    {0},
};
static PyType_Slot slots[] = {{Py_tp_dealloc, tape_dealloc}, {Py_tp_methods, methods}, {0}};
PyType_Spec tape_spec = {"sd._native.Tape", sizeof(TapeObject), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
