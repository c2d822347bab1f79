// Turns the keywords of a launch into libsd's arguments, or says which parameter one does not fit.
#include "tools/python/native.h"

bool reject(const Call *call, const SdParameter *parameter, const char *pattern, ...) {
    va_list values;
    va_start(values, pattern);
    PyObject *reason = PyUnicode_FromFormatV(pattern, values);
    va_end(values);
    if (reason)
        PyErr_Format(argument_error, "%U(): '%s' (%s) %U", call->kernel->name, parameter->name, parameter->type,
                     reason);
    Py_XDECREF(reason);
    return false;
}

// Puts the parameter's name on what another library has raised.
static bool reject_for_exception(const Call *call, const SdParameter *parameter, const char *what) {
    if (!PyErr_ExceptionMatches(PyExc_Exception))
        return false;
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    reject(call, parameter, "%s: %S", what, value);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return false;
}

// ---- Arrays ----

// One array on its way to one parameter.
typedef struct {
    Call *call;
    uint32_t index;
    const SdParameter *parameter;
    PyObject *array;
    Lent lent;
} Fitting;

static bool reject_dtype(const Fitting *f) {
    PyObject *dtype = PyObject_GetAttrString(f->array, "dtype");
    PyErr_Clear();
    const char *wanted = f->parameter->scalar ? scalar_info[f->parameter->scalar].name : "its struct's dtype";
    if (dtype)
        reject(f->call, f->parameter, "takes an array of %s, not of %S", wanted, dtype);
    else
        reject(f->call, f->parameter, "takes an array of %s, not a %R", wanted, (PyObject *)Py_TYPE(f->array));
    Py_XDECREF(dtype);
    return false;
}

static bool reject_shape(const Fitting *f) {
    static const char *const texture_axes[] = {"", "width", "height, width", "depth, height, width"};
    const SdParameter *parameter = f->parameter;
    char wanted[256] = "", given[512] = "";
    strcat(wanted, parameter->kind == SD_TEXTURE ? texture_axes[parameter->axes] : "");
    strcat(wanted, parameter->kind == SD_TEXTURE || parameter->kind == SD_VALUE ? "" : "...");
    for (uint32_t axis = 0; axis < parameter->rank && !f->lent.is_record; axis++)
        sprintf(strchr(wanted, 0), "%s%u", *wanted ? ", " : "", parameter->shape[axis]);
    for (uint32_t axis = 0; axis < f->lent.rank; axis++)
        sprintf(strchr(given, 0), "%s%lld", axis ? ", " : "", (long long)f->lent.shape[axis]);
    return reject(f->call, parameter, "takes an array of shape (%s), not (%s)", wanted, given);
}

// The number of axes before those that make up one element; -1 if the last ones do not. An element's axes may be given
// as one, so a `float3x4` takes (3, 4) and (12).
static int outer_axes(const Fitting *f) {
    const SdParameter *parameter = f->parameter;
    const Lent *lent = &f->lent;
    if (lent->is_record)
        return (int)lent->rank;
    bool is_alike = lent->rank >= parameter->rank;
    for (uint32_t i = 0; is_alike && i < parameter->rank; i++)
        is_alike = lent->shape[lent->rank - parameter->rank + i] == parameter->shape[i];
    if (is_alike)
        return (int)(lent->rank - parameter->rank);
    bool is_flat = lent->rank && (uint64_t)lent->shape[lent->rank - 1] * lent->item_size == parameter->size;
    return is_flat ? (int)lent->rank - 1 : -1;
}

// Python compares a struct dtype with the struct, once.
static bool check_record(const Fitting *f) {
    KernelObject *kernel = f->call->kernel;
    PyObject *dtype = PyObject_GetAttrString(f->array, "dtype"), *checked = NULL;
    if (dtype && dtype == kernel->known_dtypes[f->index]) {
        Py_DECREF(dtype);
        return true;
    }
    if (dtype)
        checked = PyObject_CallMethod((PyObject *)kernel, "_check_dtype", "IO", f->index, dtype);
    if (!checked) {
        Py_XDECREF(dtype);
        return reject_for_exception(f->call, f->parameter, "does not take this dtype");
    }
    Py_DECREF(checked);
    PyObject *old = kernel->known_dtypes[f->index];
    kernel->known_dtypes[f->index] = dtype;
    Py_XDECREF(old);
    return true;
}

static bool check_elements(const Fitting *f) {
    const SdParameter *parameter = f->parameter;
    if (f->lent.is_record && parameter->field_count)
        return check_record(f);
    bool takes_any = parameter->scalar == SD_MIXED && !parameter->field_count;
    if (takes_any)
        return f->lent.scalar != SD_MIXED || f->lent.is_record || f->call->loans[f->index].buffer.obj == NULL ||
               reject(f->call, parameter, "takes an array of plain numbers");
    if (f->lent.scalar != parameter->scalar || parameter->scalar == SD_MIXED)
        return reject_dtype(f);
    return outer_axes(f) >= 0 || reject_shape(f);
}

static bool shape_texture(const Fitting *f, SdArgument *argument) {
    const SdParameter *parameter = f->parameter;
    int axes = outer_axes(f);
    bool has_lone_channel = !parameter->rank && axes == (int)parameter->axes + 1 && f->lent.shape[axes - 1] == 1;
    if (axes != (int)parameter->axes && !has_lone_channel)
        return reject_shape(f);
    argument->rank = parameter->axes;
    for (uint32_t axis = 0; axis < argument->rank; axis++)
        argument->shape[axis] = (uint32_t)MIN(f->lent.shape[axis], UINT32_MAX);
    return true;
}

static bool shape_tensor(const Fitting *f, SdArgument *argument) {
    const Lent *lent = &f->lent;
    if (lent->rank > SD_MAX_RANK)
        return reject(f->call, f->parameter, "takes at most %d axes, not %u", SD_MAX_RANK, lent->rank);
    if (lent->runs_backwards)
        return reject(f->call, f->parameter, "cannot take negative strides");
    if (f->parameter->rank && lent->strides[lent->rank - 1] != (int64_t)lent->item_size)
        return reject(f->call, f->parameter, "needs the numbers of each vector side by side");
    argument->rank = lent->rank;
    for (uint32_t axis = 0; axis < lent->rank; axis++) {
        if (lent->shape[axis] > UINT32_MAX || lent->strides[axis] > UINT32_MAX)
            return reject(f->call, f->parameter, "cannot span more than 4 GiB along an axis");
        if (f->parameter->written && !lent->strides[axis] && lent->view.size)
            return reject(f->call, f->parameter, "is written, so it cannot take a broadcast array");
        argument->shape[axis] = (uint32_t)lent->shape[axis];
        argument->strides[axis] = (uint32_t)lent->strides[axis];
    }
    return true;
}

static bool fit_resource(const Fitting *f, SdArgument *argument) {
    const SdParameter *parameter = f->parameter;
    if (!check_elements(f))
        return false;
    if (parameter->written && f->lent.is_read_only)
        return reject(f->call, parameter, "is written, but the array is read-only");
    if (parameter->kind != SD_TENSOR && !f->lent.is_contiguous)
        return reject(f->call, parameter, "takes a contiguous array, whose last axis varies fastest");
    argument->view = f->lent.view;
    if (parameter->kind == SD_TEXTURE)
        return shape_texture(f, argument);
    return parameter->kind != SD_TENSOR || shape_tensor(f, argument);
}

static bool take_numbers(Call *call, uint32_t index, PyObject *numbers) {
    const SdParameter *parameter = &call->kernel->kernel->parameters[index];
    char *value = call->values + call->kernel->value_offsets[index];
    call->arguments[index].view = sd_host_view(value, parameter->size);
    return write_numbers(call, parameter, numbers, value);
}

static bool fit_value(const Fitting *f, SdArgument *argument) {
    const Lent *lent = &f->lent;
    int axes = outer_axes(f);
    for (int axis = 0; axis < axes; axis++)
        axes = lent->shape[axis] == 1 ? axes : -1;
    if (lent->scalar == f->parameter->scalar && lent->is_contiguous) {
        argument->view = lent->view;
        return axes >= 0 || reject_shape(f);
    }
    // A recorder knows an array by its memory, so it must not be handed a copy. NumPy's scalars are only numbers.
    if (launch_recorder && (lent->rank || !lent->is_read_only))
        return lent->is_contiguous ? reject_dtype(f) : reject(f->call, f->parameter, "takes a contiguous array");
    bool is_one_number = !f->parameter->rank && axes >= 0;
    PyObject *numbers = PyObject_CallMethod(f->array, is_one_number ? "item" : "tolist", NULL);
    if (!numbers)
        return PyErr_Clear(), reject_dtype(f);
    bool taken = take_numbers(f->call, f->index, numbers);
    Py_DECREF(numbers);
    return taken;
}

static bool take_array(Call *call, uint32_t index, PyObject *array) {
    const SdKernel *kernel = call->kernel->kernel;
    Fitting f;
    f.call = call;
    f.index = index;
    f.parameter = &kernel->parameters[index];
    f.array = array;
    if (!borrow(array, &call->loans[index], &f.lent, &call->stream))
        return reject_for_exception(call, f.parameter, "cannot borrow the array");
    PyObject *place = misplacement(&f.lent, kernel->module->device);
    if (place) {
        reject(call, f.parameter, "is on %U, but the module was loaded for %s:%u", place,
               sd_device_name(kernel->module->device), sd_device_number(kernel->module->device));
        Py_DECREF(place);
        return false;
    }
    if (!keep_for_tape(&call->loans[index], f.lent.view))
        return false;
    return (f.parameter->kind == SD_VALUE ? fit_value : fit_resource)(&f, &call->arguments[index]);
}

// ---- Names ----

static bool take_parameter(Call *call, uint32_t index, PyObject *value) {
    const SdParameter *parameter = &call->kernel->kernel->parameters[index];
    if (call->arguments[index].view.place != SD_NOWHERE)
        return reject(call, parameter, "is given twice");
    int found = PyFloat_CheckExact(value) || PyLong_CheckExact(value) ? false : is_array(value);
    if (found)
        return found > 0 && take_array(call, index, value);
    if (parameter->kind == SD_VALUE)
        return take_numbers(call, index, value);
    return reject(call, parameter, "takes an array, not a %R", (PyObject *)Py_TYPE(value));
}

static bool take(Call *call, PyObject *node, PyObject *value);

static bool take_members(Call *call, PyObject *node, PyObject *members) {
    PyObject *key = NULL, *value = NULL;
    for (Py_ssize_t position = 0; PyDict_Next(members, &position, &key, &value);) {
        PyObject *member = PyDict_GetItemWithError(node, key);
        if (!member) {
            if (!PyErr_Occurred())
                Py_XDECREF(PyObject_CallMethod((PyObject *)call->kernel, "_refuse_name", "OO", node, key));
            return false;
        }
        Py_INCREF(value);
        bool taken = take(call, member, value);
        Py_DECREF(value);
        if (!taken)
            return false;
    }
    return true;
}

static bool take(Call *call, PyObject *node, PyObject *value) {
    if (value == Py_None)
        return true;
    if (PyLong_CheckExact(node))
        return take_parameter(call, (uint32_t)PyLong_AsLong(node), value);
    if (PyTuple_CheckExact(node))
        return take(call, PyTuple_GetItem(node, 0), value) && take(call, PyTuple_GetItem(node, 1), value);
    if (PyDict_Check(value))
        return take_members(call, node, value);
    PyObject *members = PyObject_CallMethod((PyObject *)call->kernel, "_as_members", "OO", node, value);
    bool taken = members && take_members(call, node, members);
    Py_XDECREF(members);
    return taken;
}

bool gather_arguments(Call *call, KernelObject *kernel, PyObject *keywords) {
    uint32_t count = kernel->kernel->parameter_count;
    char *room = PyMem_Calloc(1, count * (sizeof(SdArgument) + sizeof(Loan)) + kernel->value_offsets[count]);
    *call = (Call){kernel, .arguments = (SdArgument *)room};
    if (!room)
        return PyErr_NoMemory() != NULL;
    call->loans = (Loan *)(call->arguments + count);
    call->values = (char *)(call->loans + count);
    return !keywords || take_members(call, kernel->names, keywords);
}

void release_arguments(Call *call) {
    for (uint32_t i = 0; call->loans && i < call->kernel->kernel->parameter_count; i++)
        give_back(&call->loans[i]);
    PyMem_Free(call->arguments);
}
