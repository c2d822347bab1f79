#include "ir/target/host_options.h"

#include "ir/target/bindings.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

// A uniform global, a parameter of a kernel, or a field that holds a buffer.
typedef struct {
    const char *name;
    Type *type;
    Attribute **attributes;
    Loc loc;
} Declaration;

static Declaration *list_parameters(Module *module) {
    Declaration *found = NULL;
    FOR_EACH (global, module->globals) {
        Type *pointer = global->address->type;
        if (pointer->space == SPACE_UNIFORM)
            arrput(found, ((Declaration){global->name, pointer->element, &global->attributes, global->loc}));
    }
    FOR_EACH (function, module->functions) {
        Value **params = function->flags & FUNCTION_ENTRY ? function_params(function) : NULL;
        while (LEN(function->param_attributes) < LEN(params))
            arrput(function->param_attributes, NULL);
        FOR_EACH (param, params)
            arrput(found,
                   ((Declaration){param->name, param->type, &function->param_attributes[param_index], function->loc}));
    }
    return found;
}

static Declaration *list_parameters_and_fields(Module *module) {
    Declaration *found = list_parameters(module);
    FOR_EACH_OF (type, module_structs(module))
        FOR_EACH (field, type->fields)
            if (type_contains(field.type, TYPE_BUFFER))
                arrput(found, ((Declaration){field.name, field.type, &type->fields[field_index].attributes, NO_LOC}));
    return found;
}

static Type *without_arrays(Type *type) { return type->kind == TYPE_ARRAY ? without_arrays(type->element) : type; }

// ---- Layouts ----

static const char *layout_for(const HostOptions *options, Type *type) {
    if (options->c_layout)
        return "CDataLayout";
    type = without_arrays(type);
    bool is_structured = type->kind == TYPE_BUFFER && !type_is_constant_buffer(type);
    return options->dx_layout && !is_structured ? "D3DConstantDataLayout" : "ScalarDataLayout";
}

static void apply_layout(Module *module, const HostOptions *options) {
    if (options->scalar_layout + options->c_layout + options->dx_layout > 1)
        fail(NO_LOC, "give only one of -fvk-use-scalar-layout, -fvk-use-c-layout and -fvk-use-dx-layout");
    FOR_EACH_OF (declaration, list_parameters_and_fields(module))
        if (!has_attribute(*declaration.attributes, ATTR_DATA_LAYOUT))
            set_attribute_text(declaration.attributes, ATTR_DATA_LAYOUT, layout_for(options, declaration.type));
    if (options->c_layout)
        set_attribute_text(&module->attributes, ATTR_DATA_LAYOUT, "CDataLayout");
}

// ---- Bindings ----

typedef struct {
    uint32_t binding, set;
} Slot;

enum { EVERY_SET = UINT32_MAX, NO_SHIFT = -1 };

// Reads "N SET", or "N all" if that is allowed.
static Slot read_pair(const char *text, bool allows_all) {
    char *end = NULL;
    uint64_t number = strtoull(text, &end, 10), set = EVERY_SET;
    bool is_valid = isdigit((unsigned char)text[0]) && *end == ' ' && number <= INT32_MAX;
    if (is_valid && !(allows_all && equal(end + 1, "all"))) {
        is_valid = isdigit((unsigned char)end[1]);
        set = strtoull(end + 1, &end, 10);
        is_valid &= !*end && set <= INT32_MAX;
    }
    if (!is_valid)
        fail(NO_LOC, "expected a binding and a set%s, not '%s'", allows_all ? " or 'all'" : "", text);
    return (Slot){(uint32_t)number, (uint32_t)set};
}

// One for the set itself comes before one for all, and a later one before an earlier.
static int64_t shift_for(const char **shifts, uint32_t set) {
    int64_t own = NO_SHIFT, common = NO_SHIFT;
    FOR_EACH (text, shifts) {
        Slot shift = read_pair(text, true);
        if (shift.set == set)
            own = shift.binding;
        else if (shift.set == EVERY_SET)
            common = shift.binding;
    }
    return own != NO_SHIFT ? own : common;
}

static RegisterClass class_of_table(BindKind kind) {
    static const RegisterClass classes[BIND_KIND_COUNT] = {[BIND_CONSTANT_BUFFER] = CLASS_B,
                                                           [BIND_SHADER_RESOURCE] = CLASS_T,
                                                           [BIND_UNORDERED_ACCESS] = CLASS_U,
                                                           [BIND_SAMPLER] = CLASS_S};
    return classes[kind];
}

// The shift of the registers that a parameter takes in HLSL.
static int64_t shift_of(const HostOptions *options, const Declaration *parameter, uint32_t set) {
    Slots registers = type_slots(TARGET_HLSL, parameter->type, *parameter->attributes);
    int64_t found = NO_SHIFT;
    uint32_t class_count = 0;
    for (BindKind kind = BIND_CONSTANT_BUFFER; kind <= BIND_SAMPLER; kind++) {
        int64_t shift = registers.of[kind] ? shift_for(options->shifts[class_of_table(kind)], set) : NO_SHIFT;
        class_count += registers.of[kind] > 0;
        found = MAX(found, shift);
    }
    if (found != NO_SHIFT && class_count > 1)
        fail(parameter->loc,
             "'%s' holds resources of several register classes, which cannot be shifted apart; give it [vk::binding]",
             parameter->name);
    return found;
}

static bool may_be_shifted(const Declaration *parameter) {
    Attribute *attributes = *parameter->attributes;
    Type *type = without_arrays(parameter->type);
    if (type_is_combined_sampler(type) && !has_attribute(attributes, ATTR_REGISTER))
        return false;
    return !has_attribute(attributes, ATTR_BINDING) && !is_view(attributes) &&
           type_slots(TARGET_SPIRV, parameter->type, attributes).of[BIND_DESCRIPTOR];
}

// The bindings of set 0 that are taken.
typedef struct {
    uint64_t key;
} TakenBinding;

static void take(TakenBinding **taken, uint64_t first, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        hmputs(*taken, (TakenBinding){first + i});
}

static uint64_t take_lowest(TakenBinding **taken, uint64_t first, uint32_t count) {
    for (uint64_t binding = first; binding < first + count; binding++)
        if (hmgeti(*taken, binding) >= 0)
            first = binding + 1;
    take(taken, first, count);
    return first;
}

static uint32_t binding_count_of(const Declaration *parameter) {
    return type_slots(TARGET_SPIRV, parameter->type, *parameter->attributes).of[BIND_DESCRIPTOR];
}

static void shift_declared_register(const HostOptions *options, const Declaration *parameter) {
    const char *slot = attribute_text(*parameter->attributes, ATTR_REGISTER);
    uint32_t set = (uint32_t)attribute_number(*parameter->attributes, ATTR_SPACE, 0);
    if (!slot || !*slot || !may_be_shifted(parameter))
        return;
    int64_t shift = shift_of(options, parameter, set);
    set_attribute_number(parameter->attributes, ATTR_BINDING, strtoull(slot + 1, NULL, 10) + (uint64_t)MAX(shift, 0));
    set_attribute_number(parameter->attributes, ATTR_SET, set);
}

static bool has_loose_uniforms(Module *module) { return assign_bindings(module, TARGET_SPIRV)[0].data != NULL; }

// What declares no register takes the lowest binding that is free, from its class's shift on.
static void shift_bindings(Module *module, const HostOptions *options) {
    Declaration *parameters = list_parameters(module);
    TakenBinding *taken = NULL;
    FOR_EACH (parameter, parameters) {
        shift_declared_register(options, &parameter);
        Attribute *attributes = *parameter.attributes;
        if (has_attribute(attributes, ATTR_BINDING) && !attribute_number(attributes, ATTR_SET, 0))
            take(&taken, attribute_number(attributes, ATTR_BINDING, 0), binding_count_of(&parameter));
    }
    int64_t buffer_shift = shift_for(options->shifts[CLASS_B], 0);
    if (has_attribute(module->attributes, ATTR_BINDING))
        take(&taken, attribute_number(module->attributes, ATTR_BINDING, 0),
             !attribute_number(module->attributes, ATTR_SET, 0));
    else if (buffer_shift != NO_SHIFT && has_loose_uniforms(module))
        set_attribute_number(&module->attributes, ATTR_BINDING, take_lowest(&taken, (uint64_t)buffer_shift, 1));
    FOR_EACH (parameter, parameters) {
        int64_t shift = may_be_shifted(&parameter) ? shift_of(options, &parameter, 0) : NO_SHIFT;
        if (shift != NO_SHIFT)
            set_attribute_number(parameter.attributes, ATTR_BINDING,
                                 take_lowest(&taken, (uint64_t)shift, binding_count_of(&parameter)));
    }
    hmfree(taken);
}

// ---- Profiles ----

// `name` is a whole profile, or a part of one that `+` has joined.
static void apply_profile(Module *module, const char *name) {
    enum { FIRST_MODEL_WITH_SPACES = 501 };
    char stage[4] = "", major[2] = "", minor[3] = "";
    if (sscanf(name, "%3[a-z]_%1[0-9]_%2[0-9]", stage, major, minor) != 3)
        return;
    if (!equal(stage, "cs") && !equal(stage, "sm") && !equal(stage, "lib"))
        fail(NO_LOC, "the profile '%s' is for a stage other than compute", name);
    uint64_t model = strtoull(major, NULL, 10) * 100 + strtoull(minor, NULL, 10);
    set_attribute_number(&module->attributes, ATTR_SHADER_MODEL, model);
    FOR_EACH_OF (declaration, list_parameters_and_fields(module))
        if (has_attribute(*declaration.attributes, ATTR_PARAMETER_BLOCK))
            set_attribute_text(declaration.attributes, ATTR_OWN_SPACE, model >= FIRST_MODEL_WITH_SPACES ? "" : NULL);
}

void apply_host_options(Module *module, const HostOptions *options) {
    if (options->scalar_layout || options->c_layout || options->dx_layout)
        apply_layout(module, options);
    if (options->globals_binding) {
        Slot slot = read_pair(options->globals_binding, false);
        set_attribute_number(&module->attributes, ATTR_BINDING, slot.binding);
        set_attribute_number(&module->attributes, ATTR_SET, slot.set);
    }
    if (options->heap_set)
        set_attribute_number(&module->attributes, ATTR_HEAP, read_pair(format("0 %s", options->heap_set), false).set);
    if (options->shifts[CLASS_B] || options->shifts[CLASS_T] || options->shifts[CLASS_U] || options->shifts[CLASS_S])
        shift_bindings(module, options);
    FOR_EACH (profile, options->profiles)
        for (const char *part = profile; part; part = strchr(part, '+') ? strchr(part, '+') + 1 : NULL)
            apply_profile(module, part);
}
