// The extension's start, its exceptions, and its functions.
#include "tools/python/native.h"

#include "tools/driver/driver.h"

PyObject *sd_error, *compile_error, *argument_error, *kernel_warning;
PyTypeObject *device_type, *array_type, *module_type;

static PyObject *diagnostics_as_text(const char *diagnostics) {
    size_t size = strlen(diagnostics), label = strlen("error: ");
    while (size && diagnostics[size - 1] == '\n')
        size--;
    size_t skipped = strncmp(diagnostics, "error: ", label) == 0 ? MIN(label, size) : 0;
    return PyUnicode_DecodeUTF8(diagnostics + skipped, (Py_ssize_t)(size - skipped), "replace");
}

PyObject *raise_diagnostics(PyObject *type, const char *diagnostics) {
    PyObject *text = diagnostics_as_text(diagnostics);
    if (text)
        PyErr_SetObject(type, text);
    Py_XDECREF(text);
    return NULL;
}

bool warn_of(const char *diagnostics) {
    if (!*diagnostics)
        return true;
    PyObject *text = diagnostics_as_text(diagnostics);
    bool warned = text && PyErr_WarnFormat(kernel_warning, 1, "%U", text) == 0;
    Py_XDECREF(text);
    return warned;
}

void free_object(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

// ---- Programs ----

// Takes a tuple of bytes, whose texts it borrows.
static int read_strings(PyObject *tuple, void *result) {
    Py_ssize_t count = PyTuple_Size(tuple);
    const char **list = count < 0 ? NULL : PyMem_Calloc((size_t)count + 1, sizeof *list);
    *(const char ***)result = list;
    for (Py_ssize_t i = 0; list && i < count; i++)
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(tuple, i), (char **)&list[i], NULL))
            return false;
    return list || (count >= 0 && PyErr_NoMemory());
}

typedef struct {
    SdSource source;
    const char *passes, *target;
    int as_text;
} Translation;

// Each step replaces the program's diagnostics, so they are passed on one by one.
static bool report_step(SdProgram *program, bool succeeded) {
    if (succeeded)
        return warn_of(sd_diagnostics(program));
    return raise_diagnostics(compile_error, sd_diagnostics(program)) != NULL;
}

static PyObject *run_translation(SdProgram *program, const Translation *job) {
    bool done = true;
    SdBytes output;
    WITHOUT_GIL(done = sd_load(program, &job->source));
    if (!report_step(program, done))
        return NULL;
    if (*job->passes) {
        WITHOUT_GIL(done = sd_transform(program, job->passes));
        if (!report_step(program, done))
            return NULL;
    }
    if (*job->target)
        WITHOUT_GIL(done = sd_emit(program, job->target, &output, NULL));
    else
        WITHOUT_GIL(done = sd_write_ir(program, job->as_text ? SD_IR_TEXT : SD_IR_BINARY, &output));
    return report_step(program, done) ? PyBytes_FromStringAndSize(output.data, (Py_ssize_t)output.size) : NULL;
}

static PyObject *translate(PyObject *self, PyObject *arguments, PyObject *keywords) {
    (void)self;
    static char *names[] = {"path",         "text",   "entries", "defines", "include_paths",
                            "conformances", "passes", "target",  "as_text", NULL};
    Translation job = {.source.row_major = true, .passes = "", .target = ""};
    SdSource *source = &job.source;
    Py_ssize_t size = 0;
    PyObject *result = NULL;
    if (PyArg_ParseTupleAndKeywords(arguments, keywords, "yz#|$O&O&O&O&ssp", names, &source->path, &source->text, &size,
                                    read_strings, &source->entries, read_strings, &source->defines, read_strings,
                                    &source->include_paths, read_strings, &source->conformances, &job.passes,
                                    &job.target, &job.as_text)) {
        source->size = (size_t)size;
        SdProgram *program = sd_create();
        result = program ? run_translation(program, &job) : PyErr_NoMemory();
        sd_destroy(program);
    }
    PyMem_Free((void *)source->entries);
    PyMem_Free((void *)source->defines);
    PyMem_Free((void *)source->include_paths);
    PyMem_Free((void *)source->conformances);
    return result;
}

static void name_stages(void *result) {
    Text names = NULL;
    FOR_EACH_OF (pass, standard_pipeline(NULL, true))
        text_printf(&names, "%s%s", names ? "," : "", pass->name);
    *(PyObject **)result = PyUnicode_FromString(names);
}

static PyObject *stages(PyObject *self, PyObject *unused) {
    (void)self, (void)unused;
    PyObject *names = NULL;
    Context *context = context_create();
    bool named = run_reporting(context, name_stages, &names);
    context_destroy(context);
    return named ? names : PyErr_NoMemory();
}

// ---- Arrays of any library ----

static PyObject *inspect(PyObject *self, PyObject *array) {
    (void)self;
    int found = is_array(array);
    if (found <= 0)
        return found < 0 ? NULL : Py_NewRef(Py_None);
    Loan loan = {0};
    Lent lent;
    PyObject *shape = borrow(array, &loan, &lent, &(StreamChoice){0}) ? PyTuple_New(lent.rank) : NULL;
    give_back(&loan);
    for (uint32_t axis = 0; shape && axis < lent.rank; axis++)
        PyTuple_SetItem(shape, axis, PyLong_FromLongLong(lent.shape[axis]));
    return shape ? Py_BuildValue("Nsi", shape, scalar_info[lent.scalar].name, lent.gpu) : NULL;
}

// ---- Starting ----

static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

static PyObject *add_exception(PyObject *module, const char *name, const char *doc, PyObject *bases) {
    PyObject *type = bases ? PyErr_NewExceptionWithDoc(name, doc, bases, NULL) : NULL;
    Py_XDECREF(bases);
    return type && PyModule_AddObjectRef(module, strchr(name, '.') + 1, type) == 0 ? type : NULL;
}

static bool add_exceptions(PyObject *module) {
    sd_error = add_exception(module, "sd.Error", "A device or a kernel has failed.", Py_NewRef(PyExc_RuntimeError));
    if (!sd_error)
        return false;
    compile_error = add_exception(module, "sd.CompileError", "The program has errors.", Py_NewRef(sd_error));
    argument_error = add_exception(module, "sd.ArgumentError", "An argument does not fit its parameter.",
                                   PyTuple_Pack(3, sd_error, PyExc_TypeError, PyExc_ValueError));
    kernel_warning = add_exception(module, "sd.KernelWarning", "A warning from the compiler or the interpreter.",
                                   Py_NewRef(PyExc_UserWarning));
    return compile_error && argument_error && kernel_warning;
}

PyMODINIT_FUNC PyInit__native(void) { // NOLINT(bugprone-reserved-identifier): Python chooses the name
    static PyMethodDef functions[] = {
        {"translate", (PyCFunction)(void (*)(void))translate, METH_VARARGS | METH_KEYWORDS, NULL},
        {"stages", stages, METH_NOARGS, NULL},
        {"inspect", inspect, METH_O, NULL},
        {"is_on_tape", is_on_tape, METH_O, NULL},
        {0},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "sd._native", .m_size = -1, .m_methods = functions};
    PyObject *module = PyModule_Create(&definition), *table = PyImport_ImportModule("sd._lenders");
    lenders = table ? PyObject_GetAttrString(table, "lenders") : NULL;
    Py_XDECREF(table);
    if (module && lenders && add_exceptions(module) && (device_type = add_type(module, &device_spec)) &&
        (array_type = add_type(module, &array_spec)) && (module_type = add_type(module, &module_spec)) &&
        add_type(module, &kernel_spec) && add_type(module, &tape_spec) &&
        PyModule_AddStringConstant(module, "version", sd_version()) == 0)
        return module;
    Py_XDECREF(module);
    return NULL;
}
