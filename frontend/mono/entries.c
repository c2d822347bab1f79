// The roots of the program, and what a kernel's parameters stand for.
#include "frontend/mono/mono.h"
#include "ir/flow/flow.h"
#include <strings.h>

typedef enum { DISPATCH_THREAD_ID, GROUP_THREAD_ID, GROUP_ID, GROUP_INDEX, SYSTEM_VALUE_COUNT } SystemValue;

static SystemValue system_value_named(const char *semantic) {
    const Word *word = find_word(WORD_SEMANTIC, semantic);
    return word ? (SystemValue)(word - find_word(WORD_SEMANTIC, "SV_DispatchThreadID")) : SYSTEM_VALUE_COUNT;
}

bool is_system_semantic(const char *semantic) { return strncasecmp(semantic, "SV_", 3) == 0; }

bool is_system_value(Mono *m, const Decl *param, Term *type) {
    if (param->semantic)
        return is_system_semantic(param->semantic);
    if (is_decl_kind(type, DECL_STRUCT) && !is_core(type->decl) && !(param->modifiers & MOD_UNIFORM))
        FOR_EACH_OF (field, fields_of(m->c, type->decl))
            if (is_system_value(m, field, type_of(m->c, field, type)))
                return true;
    return false;
}

void record_system_value(Mono *m, Function *entry, uint32_t position, const char *path, const Decl *param, Term *type) {
    const char *earlier = attribute_text(entry->attributes, ATTR_SYSTEM_VALUES);
    set_attribute_text(&entry->attributes, ATTR_SYSTEM_VALUES,
                       format("%s%s%u %s %s %s", earlier ? earlier : "", earlier ? "\n" : "", position, path,
                              param->semantic ? param->semantic : "-",
                              param->semantic ? type_name(lower_type(m, type)) : term_name(type)));
    if (!param->semantic)
        FOR_EACH_OF (field, fields_of(m->c, type->decl)) {
            Term *inner = type_of(m->c, field, type);
            if (is_system_value(m, field, inner))
                record_system_value(m, entry, field_index, format("%s.%s", path, field->name), field, inner);
        }
}

static Value *thread_query(Mono *m, Op op) { return build_exact(builder(m), op, type_vector(T_U32, 3), 0, NULL); }

static Value *group_size(Mono *m) {
    if (!m->f.instance || !has_attribute(m->f.instance->function->attributes, ATTR_NUMTHREADS))
        return thread_query(m, OP_GROUP_SIZE);
    return declared_group_size(m, m->f.instance->reference);
}

static Value *read_system_value(Mono *m, SystemValue which) {
    Builder *b = builder(m);
    Value *id = thread_query(m, which == GROUP_ID ? OP_GROUP_ID : OP_THREAD_ID);
    if (which == DISPATCH_THREAD_ID)
        return build2(b, OP_ADD, build2(b, OP_MUL, thread_query(m, OP_GROUP_ID), group_size(m)), id);
    if (which != GROUP_INDEX)
        return id;
    Value *index = build_extract(b, id, 2), *size = group_size(m);
    for (uint32_t axis = 2; axis--;) {
        index = build2(b, OP_MUL, index, build_extract(b, size, axis));
        index = build2(b, OP_ADD, index, build_extract(b, id, axis));
    }
    return index;
}

Value *system_value(Mono *m, const Decl *param, Term *type) {
    Type *lowered = lower_type(m, type);
    m->f.b.loc = param->loc;
    if (!param->semantic && lowered->kind == TYPE_STRUCT) {
        Value **members = NULL;
        FOR_EACH_OF (field, fields_of(m->c, type->decl))
            arrput(members, system_value(m, field, type_of(m->c, field, type)));
        return gather(m, lowered, members);
    }
    if (!is_system_value(m, param, type))
        mono_fail(m, "'%s' stands beside system values, so nothing can set it; make it a parameter", param->name);
    SystemValue which = system_value_named(param->semantic);
    if (which == SYSTEM_VALUE_COUNT && is_shader_parameter(param)) // a library may serve other stages
        stop_if_only_checking(m);
    if (which == SYSTEM_VALUE_COUNT)
        mono_fail(m, "'%s' is not a system value of compute kernels, the only stage that sd compiles", param->semantic);
    if (!type_is_int(lowered) || type_lane_count(lowered) > (which == GROUP_INDEX ? 1 : 3))
        mono_fail(m, "%s needs %s, not '%s'", param->semantic,
                  which == GROUP_INDEX ? "an integer" : "an integer or a vector of up to three", term_name(type));
    return convert_lanes(m, read_system_value(m, which), lowered);
}

static bool is_cuda_kernel(const Decl *function) { return has_annotation(function, "CudaKernel"); }

// The row of the stage that [shader] gives it, or NULL.
static const Word *stage_of(const Decl *function) {
    const Annotation *shader = find_annotation(function->annotations, "shader");
    return shader ? find_word(WORD_STAGE, shader->arguments[0]->name) : NULL;
}

static bool is_kernel(const Decl *function) {
    if (stage_of(function))
        return stage_of(function)->treatment == HONOURED;
    return has_annotation(function, "numthreads") || is_cuda_kernel(function) ||
           (equal(function->name, "computeMain") && !function->generics && function->parent->kind == DECL_MODULE &&
            is_void(info(function)->type));
}

static bool is_exported(const Decl *function) {
    return has_annotation(function, "CudaDeviceExport") || has_annotation(function, "TorchEntryPoint") ||
           has_annotation(function, "DllExport") ||
           (function->modifiers & (MOD_EXPORT | MOD_EXTERN_CPP)) == (MOD_EXPORT | MOD_EXTERN_CPP) ||
           (function->modifiers & (MOD_PUBLIC | MOD_EXTERN_CPP)) == (MOD_PUBLIC | MOD_EXTERN_CPP);
}

static void add_marks(Function *function, const Decl *decl) {
    static const struct {
        const char *annotation;
        AttributeKey key;
    } marks[] = {{"CudaKernel", ATTR_CUDA_KERNEL},
                 {"CudaDeviceExport", ATTR_CUDA_EXPORT},
                 {"AutoPyBindCUDA", ATTR_AUTO_PYBIND},
                 {"TorchEntryPoint", ATTR_TORCH_ENTRY}};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (has_annotation(decl, marks[i].annotation))
            set_attribute_flag(&function->attributes, marks[i].key);
    if (decl->modifiers & MOD_EXTERN_CPP)
        set_attribute_flag(&function->attributes, ATTR_EXTERN_CPP);
}

// PyTorch launches a differentiable kernel's derivatives as kernels with the same parameters.
static void add_derivative_kernel(Mono *m, Instance *entry, Mode mode) {
    Function *kernel = entry->function;
    Instance *primal = instance_of(m, entry->reference, 0, 0);
    Function *derived = module_add_function(m->module, format("%s_%s_diff", kernel->name, mode_name(mode)), T_VOID);
    derived->flags = FUNCTION_ENTRY;
    derived->loc = kernel->loc;
    set_attribute_flag(&derived->attributes, ATTR_CUDA_KERNEL);
    set_attribute_text(&derived->attributes, ATTR_DERIVATIVE_OF, kernel->name);
    set_attribute_text(&derived->attributes, ATTR_MODE, mode_name(mode));
    FOR_EACH (param, function_params(kernel))
        block_add_param(derived->body, param->type, param->name);
    FOR_EACH (attributes, kernel->param_attributes)
        arrput(derived->param_attributes, attributes);
    Function *request = request_for(primal, mode);
    if (LEN(function_params(request)) != LEN(function_params(kernel)))
        mono_fail(m, "the derivatives of kernel '%s' would need other parameters than it has", kernel->name);
    if (mode == MODE_FWD) // nobody has asked for it, so it must not fail the build
        set_attribute_flag(&request->attributes, ATTR_OPTIONAL);
    Builder b = builder_at_end(derived->body, kernel->loc);
    build_call(&b, request, function_params(derived));
    build_return(&b, NULL);
}

static void describe_waves(Mono *m, Function *kernel, Term *reference) {
    const Annotation *size = find_annotation(reference->decl->annotations, "WaveSize");
    if (has_annotation(reference->decl, "MaximallyReconverges"))
        set_attribute_flag(&kernel->attributes, ATTR_RECONVERGES);
    if (has_annotation(reference->decl, "DerivativeGroupLinear"))
        set_attribute_flag(&kernel->attributes, ATTR_LINEAR_QUADS);
    if (!size)
        return;
    Text sizes = NULL;
    Scope saved = enter_scope(m->c, reference->decl);
    FOR_EACH (argument, size->arguments) {
        Term *lanes = substitute(m->c, require_integer(m->c, check_value(m->c, argument), "a wave's size"), reference);
        text_printf(&sizes, "%s%u", sizes ? " " : "", (uint32_t)lanes->bits);
    }
    leave_scope(m->c, saved);
    set_attribute_text(&kernel->attributes, ATTR_WAVE_SIZE, sizes);
}

static void check_kernel_signature(Function *kernel, const Decl *decl) {
    if (kernel->result->kind != TYPE_VOID || info(decl)->function.thrown)
        fail(decl->loc, "the compute kernel '%s' must return void, and cannot throw", decl->name);
    FOR_EACH (param, decl->params)
        if (param->modifiers & MOD_OUT)
            fail(param->loc, "what a kernel writes to '%s' would be lost; write to a buffer", param->name);
}

Function *entry_point(Mono *m, Term *reference) {
    Decl *decl = reference->decl;
    refuse_if_unsupported(stage_of(decl), decl->loc);
    stop_if_errors();
    m->f.b.loc = m->f.b.loc.line ? m->f.b.loc : decl->loc;
    Instance *entry = instance_of(m, reference, 0, INSTANCE_ENTRY);
    Function *function = entry->function;
    if (LEN(function->attributes) && (attribute_text(function->attributes, ATTR_NUMTHREADS) ||
                                      has_attribute(function->attributes, ATTR_CUDA_KERNEL)))
        return function;
    check_kernel_signature(function, decl);
    describe_waves(m, function, reference);
    describe_user_attributes(m, &function->attributes, decl);
    if (!is_cuda_kernel(decl) || has_annotation(decl, "numthreads"))
        describe_group_size(m, function, reference);
    add_marks(function, decl);
    for (Mode mode = 0; mode < MODE_COUNT; mode++)
        if (has_annotation(decl, "AutoPyBindCUDA") && is_differentiable_in(decl, mode))
            add_derivative_kernel(m, entry, mode);
    return function;
}

static void add_export(Mono *m, Decl *decl) {
    m->f.b.loc = decl->loc;
    Function *function = instance_of(m, self_term(m->c, decl), 0, 0)->function;
    function->flags |= FUNCTION_EXPORT;
    add_marks(function, decl);
}

static void add_named_entry(Mono *m, const char *name) {
    Checker *c = m->c;
    Scope saved = enter_scope(c, NULL);
    begin_attempt(c);
    Expr *named = check_any(c, parse_expression_text("-entry", name));
    Term *reference = NULL;
    FOR_EACH_OF (member, named->kind == EXPR_OVERLOADS ? named->members : NULL) {
        Inference inference = begin_inference(c, member.decl, member.owner);
        if (member.decl->body && !is_core(member.decl) && (!reference || is_kernel(member.decl)) &&
            give_generic_arguments(&inference, named->arguments))
            reference = finish_inference(&inference);
    }
    leave_scope(c, saved);
    if (!reference)
        fail((Loc){1, 1, source_register(c->options->inputs[0].path, NULL, 0)},
             "there is no function '%s' to be the entry point", name);
    m->f.b.loc = reference->decl->loc;
    entry_point(m, reference);
}

static void collect_functions(Checker *c, Decl *container, Decl ***functions) {
    FOR_EACH (decl, container->members) {
        if (decl->kind == DECL_FUNCTION && decl->body && !LEN(generic_chain(c, decl)))
            arrput(*functions, decl);
        else if (decl->kind == DECL_NAMESPACE || (decl->kind == DECL_STRUCT && !LEN(decl->generics)))
            collect_functions(c, decl, functions);
    }
}

static bool takes_interface(const Decl *function) {
    FOR_EACH (param, info(function)->function.params)
        if (is_dynamic(info(param)->type))
            return true;
    return false;
}

static void refuse_other_stages(Decl **functions) {
    FOR_EACH (function, functions) {
        if (!info(function)->unit->is_input || !stage_of(function) || is_kernel(function))
            continue;
        report_error(function->loc, "'%s' is a %s shader, and sd compiles only compute kernels", function->name,
                     stage_of(function)->name);
        report_note(NO_LOC, "to leave it out, name the kernels with -entry");
    }
    stop_if_errors();
}

void add_roots(Mono *m) {
    const FrontendOptions *options = m->c->options;
    Decl **functions = NULL;
    FOR_EACH (unit, m->c->units)
        FOR_EACH (file, unit->files)
            collect_functions(m->c, file, &functions);
    if (!options->entries && !options->skips_other_stages)
        refuse_other_stages(functions);
    FOR_EACH (name, options->entries)
        add_named_entry(m, name);
    FOR_EACH (function, functions) {
        m->f.b.loc = function->loc;
        if (is_exported(function))
            add_export(m, function);
        else if (!LEN(options->entries) && is_kernel(function) &&
                 (info(function)->unit->is_input || is_cuda_kernel(function)))
            entry_point(m, self_term(m->c, function));
    }
    bool has_roots = LEN(m->module->functions);
    FOR_EACH (function, functions)
        if (info(function)->unit->is_input && !is_kernel(function) && !stage_of(function) &&
            !takes_interface(function) && (!has_roots || (options->export_differentiable && has_derivative(function))))
            add_export(m, function);
}

static void write_module(Mono *m) {
    Module *module = m->module;
    declare_parameters(m);
    read_conformances(m);
    add_roots(m);
    write_deferred(m);
    initialise_statics(m);
    stop_if_errors();
    module_remove_unused(module);
    if (m->is_all_precise || m->has_precise_values)
        spread_precise_flags(module);
    Function **order = module_call_order(module); // which refuses recursion
    arrfree(order);
    if (!m->c->options->allow_lost_derivatives)
        check_for_lost_derivatives(module, m->declared_differentiable);
    stop_if_errors();
    module_forget_names(module);
}

Module *compile_slang(const FrontendOptions *options) {
    Mono *m = NEW(Mono);
    Checker *c = m->c = checker_new(options);
    Module *module = m->module = module_new();
    c->measure = measure_type;
    c->measure_data = m;
    set_attribute_text(&module->attributes, ATTR_MATRIX_LAYOUT, options->row_major ? "row" : "column");
    m->is_all_precise = is_precise_mode(options);
    if (m->is_all_precise)
        set_attribute_flag(&module->attributes, ATTR_PRECISE);
    load_inputs(c);
    check_program(c);
    Text inputs = NULL;
    FOR_EACH (line, c->test_inputs)
        text_printf(&inputs, "%s\n", line);
    set_attribute_text(&module->attributes, ATTR_TEST_INPUT, inputs);
    jmp_buf unlinked;
    m->unlinked = options->only_checks ? &unlinked : NULL;
    if (setjmp(unlinked))
        return module_new();
    write_module(m);
    return module;
}
