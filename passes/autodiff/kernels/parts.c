// The parts of a kernel's parameters that can have derivatives, and the parameters that hold those.
#include "ir/target/bindings.h"
#include "passes/autodiff/kernels/kernels.h"

// NULL if the type has parts of its own, or none.
static Type *shadow_type_of(Type *type) {
    if (type->kind == TYPE_BUFFER && type->space == SPACE_UNIFORM)
        return shadow_type_of(type->element);
    if (type->kind == TYPE_BUFFER)
        return type->element == T_VOID || holds_floats(type->element) ? type_buffer(SPACE_STORAGE, type->element)
                                                                      : NULL;
    if (type_is_acceleration_structure(type))
        return NULL;
    if (type->kind == TYPE_HANDLE)
        return type_is_float(type->element) ? type_buffer(SPACE_STORAGE, type->element) : NULL;
    if (type->kind == TYPE_POINTER || type_is_tensor_view(type))
        return type;
    return holds_floats(type) && !holds_resources(type) ? type_buffer(SPACE_STORAGE, type) : NULL;
}

// The shadow's elements lie as the primal's do.
static Attribute *layout_attributes(Type *type, Attribute *given) {
    Attribute *attributes = NULL;
    set_attribute_text(&attributes, ATTR_MATRIX_LAYOUT, attribute_text(given, ATTR_MATRIX_LAYOUT));
    if (type->kind == TYPE_BUFFER && type->space != SPACE_UNIFORM)
        set_attribute_text(&attributes, ATTR_DATA_LAYOUT, attribute_text(given, ATTR_DATA_LAYOUT));
    return attributes;
}

static void add_parts(Part **parts, const char *path, Type *type, Attribute *attributes) {
    Type *shadow_type = shadow_type_of(type);
    if (shadow_type) {
        arrput(*parts, ((Part){path, shadow_type, layout_attributes(type, attributes), .shadow = NULL}));
    } else if (type->kind == TYPE_BUFFER && type->space == SPACE_UNIFORM) {
        add_parts(parts, path, type->element, attributes);
    } else if (type->kind == TYPE_ARRAY) {
        uint32_t first = LEN(*parts);
        add_parts(parts, path, type->element, attributes);
        for (uint32_t i = first; i < LEN(*parts); i++)
            (*parts)[i].shadow_type = type_array((*parts)[i].shadow_type, type->count);
    } else {
        FOR_EACH (field, type->fields)
            add_parts(parts, format("%s.%s", path, field.name), field.type, field.attributes);
    }
}

const char *path_of_name(Function *kernel, const char *name) {
    FOR_EACH (param, function_params(kernel))
        if (param->name && path_is_within(name, param->name))
            return name;
    FOR_EACH (global, kernel->module->globals) {
        Type *buffer = global->address->type->element;
        if (!has_attribute(global->attributes, ATTR_CBUFFER) || buffer->kind != TYPE_BUFFER)
            continue;
        FOR_EACH (field, buffer->element->fields)
            if (path_is_within(name, field.name))
                return holds_resources(buffer->element) ? format("%s.%s", global->name, name) : global->name;
    }
    return name;
}

static void check_name(Function *kernel, Part *parts, const char *name) {
    Text choices = NULL;
    FOR_EACH (part, parts) {
        if (path_is_within(part.path, name))
            return;
        text_printf(&choices, "%s%s", part_index ? ", " : "", part.path);
    }
    report_error(kernel->loc, "the kernel has no parameter '%s' that holds floats", name);
    if (choices)
        report_note(NO_LOC, "it can be differentiated with respect to: %s", choices);
    stop_if_errors();
}

Part *find_parts(Function *kernel, const char **wrt) {
    Part *parts = NULL;
    // A parameter hides a global of its name, so it comes first.
    FOR_EACH (param, function_params(kernel))
        if (param->name)
            add_parts(&parts, param->name, param->type, function_param_attributes(kernel, param_index));
    FOR_EACH (global, kernel->module->globals)
        if (global->address->type->space == SPACE_UNIFORM && !has_attribute(global->attributes, ATTR_CONSTANT_ID))
            add_parts(&parts, global->name, global->address->type->element, global->attributes);
    FOR_EACH (name, wrt)
        check_name(kernel, parts, name);
    return parts;
}

Part *part_at(KernelGradient *g, const char *path) {
    for (uint32_t i = 0; i < LEN(g->parts); i++)
        if (path_is_within(path, g->parts[i].path))
            return &g->parts[i];
    return NULL;
}

static bool is_name_taken(Function *kernel, const char *name) {
    FOR_EACH (param, function_params(kernel))
        if (param->name == name)
            return true;
    FOR_EACH (global, kernel->module->globals)
        if (global->name == name)
            return true;
    return false;
}

static const char *shadow_name(Function *kernel, const char *path) {
    Text name = NULL;
    text_printf(&name, "d_%s", path);
    for (char *dot = name; (dot = strchr(dot, '.'));)
        *dot = '_';
    while (is_name_taken(kernel, intern(name)))
        text_append(&name, "_");
    return intern(name);
}

Value *shadow_parameter(KernelGradient *g, Part *part) {
    if (part->shadow)
        return part->shadow;
    Function *kernel = g->kernel;
    while (LEN(kernel->param_attributes) < LEN(function_params(kernel)))
        arrput(kernel->param_attributes, NULL);
    set_attribute_text(&part->attributes, ATTR_SHADOW_OF, part->path);
    arrput(kernel->param_attributes, part->attributes);
    part->shadow = block_add_param(kernel->body, part->shadow_type, shadow_name(kernel, part->path));
    return part->shadow;
}
