// Shader parameters, and static, groupshared and constant variables.
#include "frontend/mono/mono.h"

static Global *add_global(Mono *m, Term *reference, Space space, Type *type) {
    Decl *decl = reference->decl;
    Global *global =
        module_add_global(m->module, space == SPACE_UNIFORM ? decl->name : term_name(reference), space, type);
    global->loc = decl->loc;
    return global;
}

static bool is_built_in_input(const Decl *decl) { return decl->semantic && is_system_semantic(decl->semantic); }

// As in slangc, this makes a constant buffer of a plain value.
static bool is_bare_push_constant(const Decl *decl) {
    bool is_pushed = has_annotation(decl, "vk::push_constant") || has_annotation(decl, "push_constant") ||
                     has_annotation(decl, "layout(push_constant)");
    Builtin kind = info(decl)->type->builtin;
    return is_pushed && kind != BUILTIN_CONSTANT_BUFFER && kind != BUILTIN_PARAMETER_BLOCK;
}

static bool is_constant_id_taken(Module *module, uint32_t id) {
    FOR_EACH (global, module->globals)
        if (attribute_number(global->attributes, ATTR_CONSTANT_ID, UINT64_MAX) == id)
            return true;
    return false;
}

void declare_parameters(Mono *m) {
    Global **unnumbered = NULL;
    FOR_EACH_OF (decl, variables_in_binding_order(m->c)) {
        if (!is_shader_parameter(decl) || linked_definition(m->c, decl) != decl || is_built_in_input(decl))
            continue;
        bool is_new;
        m->f.b.loc = decl->loc;
        Instance *instance = find_instance(self_term(m->c, decl), 0, 0, &is_new);
        Type *type = lower_stored(m, info(decl)->type);
        if (is_bare_push_constant(decl))
            type = type_buffer(SPACE_UNIFORM, type);
        Global *global = instance->global = add_global(m, instance->reference, SPACE_UNIFORM, type);
        describe_parameter(m, &global->attributes, decl, info(decl)->type);
        if (is_specialisation_constant(decl) && !has_attribute(global->attributes, ATTR_CONSTANT_ID))
            arrput(unnumbered, global);
    }
    uint32_t id = 0;
    FOR_EACH (global, unnumbered) {
        while (is_constant_id_taken(m->module, id))
            id++;
        set_attribute_number(&global->attributes, ATTR_CONSTANT_ID, id++);
    }
}

// As in slangc, this is an error for a global that says `uniform`, and a warning for one that does not.
static void report_idle_initial_value(Decl *decl) {
    const char *problem = format("the host sets '%s', so its initial value would never be used", decl->name);
    if (decl->modifiers & MOD_UNIFORM)
        report_error(decl->loc, "%s", problem);
    else
        report_warning(decl->loc, "%s", problem);
    report_note(NO_LOC, "write 'static' or 'static const' for a variable of the kernel's own");
    info(decl)->was_reported = true;
    stop_if_errors();
}

static Lvalue *shader_parameter_place(Mono *m, Decl *decl, Term *type, Global *global) {
    if (decl->modifiers & (MOD_IN | MOD_OUT)) {
        stop_if_only_checking(m);
        fail(decl->loc, "a global 'in' or 'out' passes data between stages, and a compute kernel has none");
    }
    bool has_idle_value =
        decl->init && !is_specialisation_constant(decl) && type_leaf_count(global->address->type->element);
    if (has_idle_value && !info(decl)->was_reported)
        report_idle_initial_value(decl);
    if (info(decl)->gives_size)
        return value_place(type, sizing_constant(m, global));
    Value *pointer = global->address;
    if (is_bare_push_constant(decl))
        pointer = build2(builder(m), OP_ELEMENT, build_load(builder(m), pointer), constant_index(0));
    return pointer_place(type, pointer);
}

// A function that gives the variable's initial value.
static Function *initial_value(Mono *m, Instance *variable, Term *type) {
    Decl *decl = variable->reference->decl;
    Function *function =
        module_add_function(m->module, format("%s.init", term_name(variable->reference)), lower_type(m, type));
    function->loc = decl->loc;
    Frame outer = enter_function(m, function, NULL);
    m->f.reference = variable->reference;
    if (++m->global_depth > MAX_REGION_DEPTH)
        mono_fail(m, "initial values depend on each other deeper than the limit of %d", MAX_REGION_DEPTH);
    bool is_local = is_callable(decl->parent) && !(decl->modifiers & MOD_CONST);
    build_return(builder(m), info(decl)->init && !is_local ? emit(m, info(decl)->init) : default_value(m, type, true));
    m->global_depth--;
    m->f = outer;
    return function;
}

Lvalue *global_place(Mono *m, Term *reference) {
    Decl *decl = reference->decl;
    check_body(m->c, decl);
    stop_if_errors();
    refuse_unsupported_words(m, decl);
    Term *type = type_of(m->c, decl, reference);
    if (is_shader_parameter(decl) && is_built_in_input(decl))
        return value_place(type, system_value(m, decl, type));
    bool is_new;
    Instance *instance = find_instance(reference, 0, 0, &is_new);
    if (is_new && (decl->modifiers & MOD_CONST)) {
        if (!decl->init) {
            stop_if_only_checking(m);
            fail(decl->loc, "the constant '%s' has no value%s", decl->name,
                 decl->modifiers & MOD_EXTERN ? "; export one from another module" : "");
        }
        instance->function = initial_value(m, instance, type);
    } else if (is_new) {
        bool is_shared = decl->modifiers & MOD_GROUPSHARED;
        instance->global = add_global(m, reference, is_shared ? SPACE_SHARED : SPACE_PRIVATE, lower_type(m, type));
        describe_variable(m, &instance->global->attributes, decl, type);
        describe_array_size(m, instance->global, decl);
        if (info(decl)->size_formula && has_defaults(m, type))
            fail(decl->loc, "the host may change the size of '%s', so its elements cannot have default values",
                 decl->name);
        if (!is_shared && !info(decl)->size_formula) {
            instance->function = initial_value(m, instance, type);
            arrput(m->statics, instance);
        }
    }
    if (instance->global && instance->global->address->type->space == SPACE_UNIFORM)
        return shader_parameter_place(m, decl, type, instance->global);
    if (instance->global) {
        Lvalue *place = pointer_place(type, instance->global->address);
        place->reads = place->writes = declared_keeping(decl);
        return place;
    }
    if (!instance->function)
        mono_fail(m, "the value of '%s' depends on itself", decl->name);
    Value *result = instance->function->body->last->operands[0];
    return value_place(type, is_constant(result) ? result : build_call(builder(m), instance->function, NULL));
}

// A static local is initialised the first time that its declaration is reached.
void emit_static_local(Mono *m, Decl *variable) {
    Term *reference = concrete(m, self_term(m->c, variable));
    Lvalue *place = info(variable)->variable.place = global_place(m, reference);
    if (!info(variable)->init)
        return;
    bool is_new;
    Instance *flag = find_instance(reference, 0, INSTANCE_DIRECT, &is_new);
    if (is_new) {
        flag->global =
            module_add_global(m->module, format("%s.is_set", place->value->global->name), SPACE_PRIVATE, T_BOOL);
        arrput(m->statics, flag);
    }
    Value *first_time = build_if(builder(m), build1(builder(m), OP_NOT, build_load(builder(m), flag->global->address)));
    Builder outer = enter_region(m, first_time, 0);
    build_store(builder(m), flag->global->address, constant_bool(true));
    store_place(m, place, emit(m, info(variable)->init));
    end_then(m, first_time, outer);
}

static void initialise(Builder *b, Instance *variable) {
    Value *address = variable->global->address;
    build_store(b, address,
                variable->function ? build_call(b, variable->function, NULL) : constant_zero(address->type->element));
}

void initialise_statics(Mono *m) {
    FOR_EACH_OF (function, m->statics ? m->module->functions : NULL) {
        if (!(function->flags & FUNCTION_ENTRY))
            continue;
        Builder b = builder_before(function->body->first);
        FOR_EACH (variable, m->statics)
            if (variable->reference->decl->parent->kind != DECL_MODULE &&
                variable->reference->decl->parent->kind != DECL_NAMESPACE)
                initialise(&b, variable);
        FOR_EACH (decl, m->c->variables) {
            Instance *variable = self_term(m->c, decl)->instances;
            if (variable && variable->function && variable->global)
                initialise(&b, variable);
        }
    }
}
