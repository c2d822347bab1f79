#include "tools/run/run.h"

#include "ir/analysis/origins.h"
#include "tools/driver/driver.h"

Function *find_entry(Module *module, const char *name) {
    Function *only = NULL;
    Text names = NULL;
    uint32_t count = 0;
    FOR_EACH (function, module->functions) {
        if (!(function->flags & FUNCTION_ENTRY))
            continue;
        if (has_source_name(function, name ? name : "computeMain"))
            return function;
        only = function;
        text_printf(&names, "%s'%s'", count++ ? ", " : "", function->name);
    }
    if (!count)
        fail(NO_LOC, "there is no kernel to run; mark a function [shader(\"compute\")] and [numthreads]");
    if (name)
        fail(NO_LOC, "there is no kernel '%s', only %s", name, names);
    if (count > 1)
        fail(NO_LOC, "choose a kernel with --entry: there are %s", names);
    return only;
}

Kernel kernel_create(Module *module, const char *entry) {
    Kernel kernel = {.entry = find_entry(module, entry)};
    kernel.bindings = bindings_create_as_declared(module, kernel.entry, INTERP_BINDING_RULES);
    const char *lines = attribute_text(module->attributes, ATTR_TEST_INPUT);
    if (lines)
        apply_test_input(&kernel, lines);
    return kernel;
}

Binding *kernel_binding(const Kernel *kernel, const char *name) {
    Binding *found = binding_find(kernel->bindings, name);
    if (found)
        return found;
    Text names = NULL;
    FOR_EACH (binding, kernel->bindings)
        text_printf(&names, "%s'%s'", names ? ", " : "; it has ", binding->name);
    fail(NO_LOC, "the kernel has no parameter '%s'%s", name, names ? names : "");
}

static void give_own_group(Attribute **attributes, Type *type, uint32_t *group) {
    if (holds_resources(type) && !has_attribute(*attributes, ATTR_OVERLAP_GROUP))
        set_attribute_number(attributes, ATTR_OVERLAP_GROUP, --*group);
}

void promise_no_overlap(Function *entry) {
    uint32_t group = INT32_MAX; // far from any that the module has
    FOR_EACH (global, entry->module->globals)
        if (global->address->type->space == SPACE_UNIFORM)
            give_own_group(&global->attributes, global->address->type->element, &group);
    FOR_EACH (param, function_params(entry)) {
        if (param_index == LEN(entry->param_attributes))
            arrput(entry->param_attributes, NULL);
        give_own_group(&entry->param_attributes[param_index], param->type, &group);
    }
}

Driver driver_for(const Device *device) {
    return (Driver){.options.target = device == &cpu_device ? TARGET_C : TARGET_SPIRV};
}

void prepare_module(Module *module, const char *entry, const Device *device, bool optimize) {
    Function *kept = find_entry(module, entry);
    FOR_EACH (function, module->functions)
        if (function != kept)
            function->flags &= ~(FUNCTION_ENTRY | FUNCTION_EXPORT);
    module_remove_unused(module);
    if (attribute_text(module->attributes, ATTR_TARGET))
        return;
    trap_on_wrong_wave_size(kept);
    if (optimize || device != &interp_device) {
        Driver driver = driver_for(device);
        FOR_EACH_OF (pass, standard_pipeline(&driver, optimize))
            run_pass(&driver, module, pass);
    } else if (module_features(module) & FEATURE_REQUESTS) {
        run_passes(NULL, module, "fwd,bwd");
    }
}

// Copies the scalars of one binding to another that differs only in its layout.
static void copy_contents(Binding *to, const Binding *from) {
    memcpy(to->extent, from->extent, sizeof to->extent);
    uint64_t to_stride = binding_stride(to), from_stride = binding_stride(from), count = binding_count(from);
    Leaf *to_leaves = binding_scalars(to), *from_leaves = binding_scalars(from);
    bool alike = to_stride == from_stride && to->kind != BINDING_VALUE && to->kind != BINDING_CONSTANTS &&
                 !type_contains(to->element, TYPE_BOOL);
    FOR_EACH (leaf, to_leaves)
        alike &= leaf.offset == from_leaves[leaf_index].offset;
    if (binding_count(to) != count || alike)
        binding_resize(to, alike ? LEN(from->bytes) : count * to_stride);
    if (alike && LEN(from->bytes))
        memcpy(to->bytes, from->bytes, LEN(from->bytes));
    for (uint64_t i = 0; i < count && !alike; i++) {
        FOR_EACH (leaf, to_leaves) {
            const char *bytes = from->bytes + i * from_stride + from_leaves[leaf_index].offset;
            leaf_write(to->layout, leaf.type, to->bytes + i * to_stride + leaf.offset,
                       leaf_read(from->layout, leaf.type, bytes));
        }
    }
    arrfree(to_leaves);
    arrfree(from_leaves);
}

void kernel_run(Kernel *kernel, const Device *device, Dispatch *dispatch) {
    bool own_layout = device != &interp_device;
    if (!dispatch->compiled) {
        dispatch->module = kernel->entry->module;
        dispatch->entry = kernel->entry;
        dispatch->bindings = kernel->bindings;
        if (own_layout) {
            // A device changes the types that it legalises, and the kernel's bindings still need the first ones.
            dispatch->module = module_copy(dispatch->module);
            dispatch->entry = module_find_function(dispatch->module, kernel->entry->name);
            dispatch->bindings = bindings_create(kernel->entry->module, kernel->entry, device->rules);
            Binding **of_copy = bindings_create(dispatch->module, dispatch->entry, device->rules);
            FOR_EACH (binding, dispatch->bindings)
                binding->global = of_copy[binding_index]->global;
        }
    }
    FOR_EACH (binding, dispatch->bindings)
        if (own_layout)
            copy_contents(binding, kernel->bindings[binding_index]);
    device->run(dispatch);
    FOR_EACH (binding, dispatch->bindings)
        if (own_layout && binding_is_writable(binding))
            copy_contents(kernel->bindings[binding_index], binding);
}
