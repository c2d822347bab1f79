// -target torch-binding: a Python extension that launches the kernels of -target cuda, as slangtorch expects it.
// The host's own code, in [TorchEntryPoint] functions, is written in the C dialect with CUDA's layouts.
#include "emit/source/source.h"

typedef struct {
    Emitter *e;
    Text methods; // the rows of the module's table
    struct {
        const char *key; // see derivative_key()
        Function *value;
    } * derivatives;
} Binder;

static bool is_kernel(Function *function) { return function->flags & FUNCTION_ENTRY && !runs_on_host(function); }

// ---- The host's dialect ----

static const char *spell(Emitter *e, Type *type) {
    if (type->kind == TYPE_HANDLE)
        return cuda_handle_type(e, type);
    return type->kind == TYPE_VECTOR ? aligned_vector_type(e, type) : c_dialect.spell(e, type);
}

static const char *launch_text(Emitter *e, Function *kernel, const char *const *arguments) {
    const char *symbol = public_name(e, kernel), *name = JOIN("sd_kernel_", symbol);
    uint32_t count = LEN(function_params(kernel));
    if (first_definition(e, name)) // hidden, so that a library's function of the same name cannot take its place
        text_append(&e->globals, JOIN("__attribute__((visibility(\"hidden\"))) void ", name, "() __asm__(\"", symbol,
                                      "\");\n__asm__(\".hidden ", symbol, "\");\n"));
    return JOIN("sd_launch(", name, count ? ", " : "", comma_list(arguments, count), ")");
}

static const char *special(Emitter *e, Value *inst, const char *const *operands) {
    if (inst->op == OP_TARGET_CODE && equal(inst->text, "dispatch") && inst->operand_count == 2)
        return fill_all(e, "sd_set_launch($0, $1)", operands, 2);
    if (inst->op == OP_CALL && is_kernel(inst->callee))
        return launch_text(e, inst->callee, operands);
    return c_dialect.special(e, inst, operands);
}

static void write_runtime(Emitter *e) {
    use_snippet(e, "sd_python");
    use_snippet(e, "sd_tensors");
    use_snippet(e, "sd_launch");
}

static void write_host_function(Emitter *e, Function *function) {
    if (!first_definition(e, JOIN("function ", function->name)))
        return;
    if (e->needs[function->id])
        fail(function->loc, "'%s' runs on the host, which has no threads and no shader parameters", function->name);
    FOR_INSTS_DEEP (inst, function->body)
        if (inst->op == OP_CALL && !is_kernel(inst->callee))
            write_host_function(e, inst->callee);
    write_definition(e, function, "static ", NULL);
}

// ---- Python values ----

// A struct's name in the source, without namespaces and generic arguments.
static const char *plain_name(Type *type) {
    const char *name = source_name(type->attributes, type->name);
    name = intern_span(name, strcspn(name, "<"));
    return strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
}

static bool is_struct_named(Type *type, const char *name) {
    return type->kind == TYPE_STRUCT && equal(plain_name(type), name);
}

// The scalar type in a name such as `TensorView<float>` or `TensorView<vector<int,2>>`.
static Type *view_scalar(Emitter *e, Type *view) {
    const char *name = source_name(view->attributes, view->name);
    const char *argument = strrchr(name, '<') ? strrchr(name, '<') + 1 : "float";
    Type *found = NULL;
    for (TypeKind kind = TYPE_BOOL; kind <= TYPE_F64; kind++) { // the longest: `int64` rather than `int`
        const char *word = type_word(e, type_scalar(kind));
        if (strncmp(argument, word, strlen(word)) == 0 && (!found || strlen(word) > strlen(type_word(e, found))))
            found = type_scalar(kind);
    }
    if (!found)
        unsupported(e, NO_LOC, name);
    return found;
}

static const char *from_python(Emitter *e, Type *type, const char *object, const char *name);

// Any aggregate is a sequence of its members.
static const char *aggregate_reader(Emitter *e, Type *type) {
    const char *reader = JOIN("sd_read_", type_word(e, type));
    if (!first_definition(e, reader))
        return reader;
    const char *count = decimal(type_member_count(type));
    Text body = NULL;
    if (type->kind == TYPE_ARRAY || type->kind == TYPE_MATRIX)
        text_append(&body, JOIN("    for (int i = 0; i < ", count, "; i++)\n        value.at[i] = ",
                                from_python(e, type->element, "items[i]", "name"), ";\n"));
    else
        for (uint32_t i = 0; i < type_member_count(type); i++)
            text_append(&body,
                        JOIN("    ", member_text(e, type, "value", NULL, i), " = ",
                             from_python(e, type_member(type, i), JOIN("items[", decimal(i), "]"), "name"), ";\n"));
    text_append(&e->helpers,
                FILL(e,
                     "\nstatic $0 $1(PyObject* object, const char* name) {\n"
                     "    PyObject** items = sd_items(object, $2, name);\n    $0 value;\n$3    return value;\n}\n",
                     type_text(e, type), reader, count, keep_text(body)));
    return reader;
}

// `name` is the C string that says in an error which argument is wrong.
static const char *from_python(Emitter *e, Type *type, const char *object, const char *name) {
    const char *arguments = JOIN("(", object, ", ", name, ")");
    if (type->kind == TYPE_BOOL || kind_is_float(type->kind))
        return convert_text(e, type, type_scalar(TYPE_F64), JOIN("sd_real", arguments));
    if (kind_is_int(type->kind))
        return JOIN("sd_integer<", type_text(e, type), ">", arguments);
    if (type->kind == TYPE_POINTER || type->kind == TYPE_HANDLE)
        return JOIN("(", type_text(e, type), ")sd_integer<uint64_t>", arguments);
    if (type->kind == TYPE_BUFFER)
        unsupported(e, NO_LOC, "a buffer as an argument from Python");
    if (is_struct_named(type, "TorchTensor"))
        return JOIN(type_text(e, type), "{sd_tensor", arguments, "}");
    if (is_struct_named(type, "TensorView"))
        return JOIN("sd_tensor_view<", type_text(e, type), ", ", type_text(e, view_scalar(e, type)), ">(sd_tensor",
                    arguments, ", ", name, ")");
    return JOIN(aggregate_reader(e, type), arguments);
}

static const char *to_python(Emitter *e, Type *type, const char *value) {
    if (type->kind == TYPE_BOOL)
        return JOIN("(", value, " ? Py_True : Py_False)");
    if (kind_is_float(type->kind))
        return JOIN("sd_keep(PyFloat_FromDouble(", convert_text(e, type_scalar(TYPE_F64), type, value), "))");
    if (kind_is_signed(type->kind))
        return JOIN("sd_keep(PyLong_FromLongLong(", value, "))");
    if (kind_is_int(type->kind) || type->kind == TYPE_POINTER)
        return JOIN("sd_keep(PyLong_FromUnsignedLongLong((uint64_t)", value, "))");
    if (is_struct_named(type, "TorchTensor"))
        return JOIN("sd_object(", member_text(e, type, value, NULL, 0), ")");
    if (!type_is_aggregate(type) || is_struct_named(type, "TensorView"))
        unsupported(e, NO_LOC, JOIN("returning ", type_name(type), " to Python"));
    uint32_t count = type_member_count(type);
    const char **members = NEW_ARRAY(const char *, count);
    for (uint32_t i = 0; i < count; i++)
        members[i] = to_python(e, type_member(type, i), member_text(e, type, value, NULL, i));
    return JOIN("sd_keep(PyTuple_Pack(", decimal(count), ", ", comma_list(members, count), "))");
}

// ---- The module's functions ----

// Opens the C++ function behind a Python one.
static void open_method(Binder *b, const char *python_name) {
    const char *name = claim_global_name(b->e, JOIN("python_", python_name));
    text_append(&b->methods,
                JOIN("    {", string_literal(python_name), ", sd_call<", name, ">, METH_VARARGS, nullptr},\n"));
    write_line(b->e, "");
    open_scope(b->e, JOIN("static PyObject* ", name, "(PyObject* arguments)"));
}

static const char *parameter_name(Value *param) {
    return param->name ? param->name : JOIN("arg", decimal(param->index));
}

// A kernel takes its block size and its grid size first.
static void write_wrapper(Binder *b, Function *function, const char *python_name) {
    Emitter *e = b->e;
    uint32_t first = is_kernel(function) ? 2 : 0;
    e->place = function->loc;
    open_method(b, python_name);
    write_line(e, FILL(e, "PyObject** items = sd_items(arguments, $0, $1);",
                       decimal(first + LEN(function_params(function))), string_literal(python_name)));
    const char **arguments = NULL;
    FOR_EACH (param, function_params(function)) {
        arrput(arguments, JOIN("_", decimal(param->index)));
        const char *object = JOIN("items[", decimal(first + param->index), "]");
        write_line(e, JOIN(declaration(e, param->type, arrlast(arguments)), " = ",
                           from_python(e, param->type, object, string_literal(parameter_name(param))), ";"));
    }
    const char *result = "Py_None";
    if (is_kernel(function)) {
        Type *size = type_vector(T_U32, 3);
        write_line(e, FILL(e, "sd_set_launch($0, $1);\n$2;", from_python(e, size, "items[1]", "\"gridSize\""),
                           from_python(e, size, "items[0]", "\"blockSize\""), launch_text(e, function, arguments)));
    } else {
        bool has_result = function->result != T_VOID;
        write_line(e, JOIN(has_result ? "auto result = " : "", function_text(e, function), "(",
                           comma_list(arguments, LEN(arguments)), ");"));
        result = has_result ? to_python(e, function->result, "result") : result;
    }
    write_line(e, JOIN("return ", result, ";"));
    close_scope(e);
}

// A method that returns a tuple of two tuples of strings, and then the strings in `rest`.
static void write_description(Binder *b, const char *python_name, const char **names, const char **types,
                              const char **rest) {
    const char **lists[] = {names, types, rest};
    Text shape = NULL;
    Text strings = NULL;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        text_append(&shape, i < 2 ? "(" : "");
        FOR_EACH (text, lists[i]) {
            text_append(&shape, "s");
            text_append(&strings, JOIN(", ", string_literal(text)));
        }
        text_append(&shape, i < 2 ? ")" : "");
    }
    open_method(b, python_name);
    write_line(b->e, JOIN("return sd_keep(Py_BuildValue(\"", keep_text(shape), "\"", keep_text(strings), "));"));
    close_scope(b->e);
}

// The name under which slangtorch finds the type's description; empty for a type that it passes on as it is.
static const char *describe_type(Binder *b, Type *type) {
    enum { PYTHON_NAME = UINT32_MAX };
    bool is_struct =
        type->kind == TYPE_STRUCT && !is_struct_named(type, "TensorView") && !is_struct_named(type, "TorchTensor");
    if (!is_struct && type->kind != TYPE_ARRAY)
        return "";
    if (*spelling(b->e, type, PYTHON_NAME))
        return *spelling(b->e, type, PYTHON_NAME);
    const char **names = NULL;
    const char **types = NULL;
    const char *name = NULL;
    if (is_struct) {
        FOR_EACH (field, type->fields) {
            const char *field_type = describe_type(b, field.type);
            arrput(names, field.name);
            arrput(types, field_type);
        }
        name = attribute_text(type->attributes, ATTR_PY_EXPORT);
        name = name && *name ? name : plain_name(type);
    } else {
        const char *element = describe_type(b, type->element);
        arrput(names, "type");
        arrput(types, element);
        arrput(names, "size");
        arrput(types, decimal(type->count));
        name = JOIN("Array_", element, "_", decimal(type->count));
    }
    if (!first_definition(b->e, JOIN("__typeinfo__", name)))
        name = JOIN(name, "_", type_word(b->e, type));
    write_description(b, JOIN("__typeinfo__", name), names, types, NULL);
    *spelling(b->e, type, PYTHON_NAME) = name;
    return name;
}

static const char *derivative_key(const char *kernel, const char *mode) { return format("%s %s", mode, kernel); }

// Binds the kernel's derivative in one mode and gives its Python name, which is empty if there is none.
static const char *bind_derivative(Binder *b, Function *kernel, const char *mode) {
    const char *primal_name = source_name(kernel->attributes, kernel->name);
    Function *derivative = hmget(b->derivatives, derivative_key(kernel->name, mode));
    derivative = derivative ? derivative : hmget(b->derivatives, derivative_key(primal_name, mode));
    if (!derivative)
        return "";
    const char *name = JOIN(primal_name, "_", mode, "_diff");
    write_wrapper(b, derivative, name);
    return name;
}

static void bind_kernel(Binder *b, Function *kernel) {
    const char *name = source_name(kernel->attributes, kernel->name);
    write_wrapper(b, kernel, name);
    const char **names = NULL;
    const char **types = NULL;
    const char **derivatives = NULL;
    arrput(names, "__blockSize");
    arrput(names, "__gridSize");
    FOR_EACH (param, function_params(kernel)) {
        arrput(names, parameter_name(param));
        arrput(types, describe_type(b, param->type));
    }
    arrput(derivatives, bind_derivative(b, kernel, "fwd"));
    arrput(derivatives, bind_derivative(b, kernel, "bwd"));
    write_description(b, JOIN("__funcinfo__", name), names, types, derivatives);
}

static const char module_definition[] =
    "\nstatic PyMethodDef sd_methods[] = {\n$0    {},\n};\n"
    "\n#define SD_PASTE(a, b) a##b\n#define SD_QUOTE(a) #a\n"
    "#define SD_MODULE(name) \\\n"
    "    static PyModuleDef sd_module = {PyModuleDef_HEAD_INIT, SD_QUOTE(name), nullptr, -1, sd_methods}; \\\n"
    "    PyMODINIT_FUNC SD_PASTE(PyInit_, name)() { return PyModule_Create(&sd_module); }\n"
    "SD_MODULE(TORCH_EXTENSION_NAME)\n";

void emit_torch_binding(Text *out, Module *module, const EmitOptions *options) {
    Dialect dialect = c_dialect;
    dialect.preamble = JOIN("#include <Python.h>\n", c_dialect.preamble);
    dialect.snippets[2] = torch_snippets;
    dialect.spell = spell;
    dialect.special = special;
    dialect.write_globals = write_runtime;
    Binder b = {source_begin(module, &dialect, options), NULL, NULL};
    FOR_EACH (function, module->functions) {
        const char *primal = attribute_text(function->attributes, ATTR_DERIVATIVE_OF);
        const char *mode = attribute_text(function->attributes, ATTR_MODE);
        if (runs_on_host(function))
            write_host_function(b.e, function);
        else if (is_kernel(function) && primal && mode)
            hmput(b.derivatives, derivative_key(primal, mode), function);
    }
    FOR_EACH (function, module->functions) {
        if (runs_on_host(function))
            write_wrapper(&b, function, source_name(function->attributes, function->name));
        else if (is_kernel(function) && has_attribute(function->attributes, ATTR_AUTO_PYBIND) &&
                 !has_attribute(function->attributes, ATTR_DERIVATIVE_OF))
            bind_kernel(&b, function);
    }
    text_append(&b.e->code, FILL(b.e, module_definition, keep_text(b.methods)));
    source_finish(b.e, out);
}
