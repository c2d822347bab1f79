// Modules, and the base of sd.Kernel, whose call is a launch.
#include "tools/python/native.h"

// ---- Modules ----

static PyObject *module_open(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    DeviceObject *device = NULL;
    const char *ir = NULL;
    Py_ssize_t size = 0;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O!y#", (char *[]){"device", "ir", NULL}, device_type,
                                     &device, &ir, &size))
        return NULL;
    ModuleObject *self = (ModuleObject *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    forget_messages();
    WITHOUT_GIL(self->module = module_from_ir(device->device, ir, (size_t)size));
    if (self->module)
        return (PyObject *)self;
    Py_DECREF(self);
    return raise_diagnostics(compile_error, sd_messages());
}

static void module_dealloc(PyObject *self) {
    sd_module_release(((ModuleObject *)self)->module);
    free_object(self);
}

static PyObject *list_kernels(PyObject *self, PyObject *unused) {
    (void)unused;
    const SdModule *module = ((ModuleObject *)self)->module;
    PyObject *names = PyTuple_New(module->kernel_count);
    for (uint32_t i = 0; names && i < module->kernel_count; i++)
        PyTuple_SetItem(names, i, PyUnicode_FromFormat("%s", sd_module_kernel_name(module, i)));
    return names;
}

static PyMethodDef module_methods[] = {{"kernel_names", list_kernels, METH_NOARGS, NULL}, {0}};
static PyType_Slot module_slots[] = {
    {Py_tp_new, module_open}, {Py_tp_dealloc, module_dealloc}, {Py_tp_methods, module_methods}, {0}};
PyType_Spec module_spec = {"sd._native.Module", sizeof(ModuleObject), 0, Py_TPFLAGS_DEFAULT, module_slots};

// ---- Kernels ----

static PyObject *kernel_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    ModuleObject *module = NULL;
    PyObject *name = NULL;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O!U", (char *[]){"module", "name", NULL}, module_type,
                                     &module, &name))
        return NULL;
    KernelObject *self = (KernelObject *)PyType_GenericAlloc(type, 0);
    if (self) {
        self->module = module->module;
        sd_module_retain(self->module);
        self->name = Py_NewRef(name);
    }
    return (PyObject *)self;
}

static void kernel_dealloc(PyObject *object) {
    KernelObject *self = (KernelObject *)object;
    for (uint32_t i = 0; self->kernel && i < self->kernel->parameter_count; i++)
        Py_XDECREF(self->known_dtypes[i]);
    PyMem_Free(self->known_dtypes);
    PyMem_Free(self->value_offsets);
    Py_XDECREF(self->names);
    Py_XDECREF(self->name);
    sd_module_release(self->module);
    free_object(object);
}

// Runs sd's own passes on the kernel, if they have not run.
static bool find_kernel(KernelObject *self) {
    const char *name = self->kernel ? NULL : PyUnicode_AsUTF8AndSize(self->name, NULL);
    if (!name)
        return self->kernel != NULL;
    SdKernel *kernel = NULL;
    WITHOUT_GIL(kernel = sd_module_kernel(self->module, name));
    if (!kernel)
        return raise_diagnostics(compile_error, sd_messages()) != NULL;
    if (self->kernel) // another thread was here meanwhile
        return true;
    uint32_t count = kernel->parameter_count;
    self->known_dtypes = PyMem_Calloc(count + 1, sizeof *self->known_dtypes);
    self->value_offsets = PyMem_Calloc(count + 1, sizeof *self->value_offsets);
    if (!self->known_dtypes || !self->value_offsets)
        return PyErr_NoMemory() != NULL;
    for (uint32_t i = 0; i < count; i++) {
        const SdParameter *parameter = &kernel->parameters[i];
        self->value_offsets[i + 1] = self->value_offsets[i] + (parameter->kind == SD_VALUE ? parameter->size : 0);
    }
    self->kernel = kernel;
    return warn_of(sd_messages());
}

static bool prepare(KernelObject *self) {
    if (self->names)
        return true;
    PyObject *names = find_kernel(self) ? PyObject_CallMethod((PyObject *)self, "_name_tree", NULL) : NULL;
    if (self->names)
        Py_XDECREF(names);
    else
        self->names = names;
    return names != NULL;
}

static PyObject *numbers_as_tuple(const uint32_t *numbers, uint32_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (uint32_t i = 0; tuple && i < count; i++)
        PyTuple_SetItem(tuple, i, PyLong_FromUnsignedLong(numbers[i]));
    return tuple;
}

static PyObject *describe_parameter(const SdParameter *parameter, bool used) {
    static const char *const kinds[] = {"value", "buffer", "pointer", "tensor", "texture"};
    PyObject *fields = PyTuple_New(parameter->field_count);
    for (uint32_t i = 0; fields && i < parameter->field_count; i++) {
        const SdField *field = &parameter->fields[i];
        PyTuple_SetItem(fields, i,
                        Py_BuildValue("ssIK", field->name, scalar_info[field->scalar].name, field->count,
                                      (unsigned long long)field->offset));
    }
    return Py_BuildValue("sssNNNNsNKN", parameter->name, parameter->type, kinds[parameter->kind], PyBool_FromLong(used),
                         PyBool_FromLong(parameter->required), PyBool_FromLong(parameter->read),
                         PyBool_FromLong(parameter->written), scalar_info[parameter->scalar].name,
                         numbers_as_tuple(parameter->shape, parameter->rank), (unsigned long long)parameter->size,
                         fields);
}

static PyObject *kernel_describe(PyObject *object, PyObject *unused) {
    (void)unused;
    KernelObject *self = (KernelObject *)object;
    PyObject *rows = find_kernel(self) ? PyTuple_New(self->kernel->parameter_count) : NULL;
    for (uint32_t i = 0; rows && i < self->kernel->parameter_count; i++) {
        PyObject *row = describe_parameter(&self->kernel->parameters[i], self->kernel->host_parameters[i].used);
        if (!row || PyTuple_SetItem(rows, i, row))
            Py_CLEAR(rows);
    }
    return rows;
}

static PyObject *get_group_size(PyObject *object, void *unused) {
    (void)unused;
    KernelObject *self = (KernelObject *)object;
    return find_kernel(self) ? numbers_as_tuple(self->kernel->group_size, 3) : NULL;
}

static PyObject *get_name(PyObject *self, void *unused) {
    (void)unused;
    return Py_NewRef(((KernelObject *)self)->name);
}

// ---- Launching ----

static bool read_count(PyObject *number, uint32_t *count) {
    long long value = PyLong_AsLongLong(number);
    *count = (uint32_t)value;
    return value >= 0 && value <= UINT32_MAX;
}

static bool read_threads(const KernelObject *self, PyObject *arguments, uint32_t threads[3]) {
    if (PyTuple_Size(arguments) != 1)
        return PyErr_Format(argument_error, "%U() takes the number of threads, and then its parameters by name",
                            self->name) != NULL;
    PyObject *given = PyTuple_GetItem(arguments, 0);
    bool is_valid = false;
    if (PyTuple_Check(given) || PyList_Check(given)) {
        PyObject *counts = PySequence_Tuple(given);
        Py_ssize_t axes = counts ? PyTuple_Size(counts) : 0;
        is_valid = axes >= 1 && axes <= 3;
        for (Py_ssize_t axis = 0; is_valid && axis < axes; axis++)
            is_valid = read_count(PyTuple_GetItem(counts, axis), &threads[axis]);
        Py_XDECREF(counts);
    } else {
        is_valid = read_count(given, &threads[0]);
    }
    if (is_valid)
        return true;
    PyErr_Clear();
    PyErr_Format(argument_error, "%U(): the threads must be one to three whole numbers from 0 to %u, not %.100R",
                 self->name, UINT32_MAX, given);
    return false;
}

static PyObject *raise_failure(const Call *call) {
    SdKernel *kernel = call->kernel->kernel;
    char *messages = strdup(sd_messages());
    if (!messages)
        return PyErr_NoMemory();
    PyObject *type = sd_error;
    if (!check_launch_arguments(kernel, call->arguments))
        type = argument_error;
    else if (kernel->failed_to_compile)
        type = compile_error;
    raise_diagnostics(type, messages);
    free(messages);
    return NULL;
}

static PyObject *launch(const Call *call, const uint32_t threads[3]) {
    SdKernel *kernel = call->kernel->kernel;
    SdDevice *device = kernel->module->device;
    PyThreadState *released = PyEval_SaveThread();
    bool done = enter_stream(device, &call->stream) && sd_launch(kernel, threads, call->arguments);
    done &= leave_stream(device, &call->stream);
    PyEval_RestoreThread(released);
    if (!done)
        return raise_failure(call);
    // Writing may run Python code that launches again.
    PyObject *printed = *sd_printed() ? PyUnicode_FromFormat("%s", sd_printed()) : NULL;
    done = warn_of(sd_messages());
    if (printed && done)
        PySys_FormatStdout("%U", printed);
    Py_XDECREF(printed);
    return done ? Py_NewRef(Py_None) : NULL;
}

static PyObject *kernel_call(PyObject *object, PyObject *arguments, PyObject *keywords) {
    KernelObject *self = (KernelObject *)object;
    uint32_t threads[3] = {1, 1, 1};
    if (!prepare(self) || !read_threads(self, arguments, threads))
        return NULL;
    Call call;
    PyObject *result = gather_arguments(&call, self, keywords) ? launch(&call, threads) : NULL;
    release_arguments(&call);
    return result;
}

static PyMethodDef kernel_methods[] = {{"_describe", kernel_describe, METH_NOARGS, NULL}, {0}};
static PyGetSetDef kernel_properties[] = {
    {"name", get_name, .doc = "Its name in the source."},
    {"group_size", get_group_size, .doc = "The threads of one group along x, y and z."},
    {0},
};
static PyType_Slot kernel_slots[] = {
    {Py_tp_new, kernel_new},         {Py_tp_dealloc, kernel_dealloc},   {Py_tp_call, kernel_call},
    {Py_tp_methods, kernel_methods}, {Py_tp_getset, kernel_properties}, {0},
};
PyType_Spec kernel_spec = {"sd._native.Kernel", sizeof(KernelObject), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                           kernel_slots};
