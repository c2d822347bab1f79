// Shader parameters, and static, groupshared and constant variables.
#include "frontend/mono/mono.h"

static Global *add_global(Mono *m, Term *reference, Space space, Type *type) {
    Decl *decl = reference->decl;
    Global *global =
        module_add_global(m->module, space == SPACE_UNIFORM ? decl->name : term_name(reference), space, type);
    global->loc = decl->loc;
    add_matrix_layout(&global->attributes, decl);
    if (holds_atomics(m, type_of(m->c, decl, reference)))
        set_attribute_flag(&global->attributes, ATTR_ATOMIC);
    return global;
}

static void set_number(Mono *m, Attribute **attributes, const char *key, const Annotation *annotation, uint32_t index) {
    if (!annotation || index >= LEN(annotation->arguments))
        return;
    Term *number = require_integer(m->c, check_value(m->c, annotation->arguments[index]), "a binding");
    attribute_set(attributes, key, term_name(number));
}

static void read_layout_qualifiers(Mono *m, Attribute **attributes, const Annotation *layout) {
    FOR_EACH (qualifier, layout->arguments) {
        if (qualifier->kind == EXPR_ASSIGN && qualifier->arguments[0]->name)
            set_number(m, attributes, qualifier->arguments[0]->name, &(Annotation){.arguments = qualifier->arguments},
                       1);
        else if (qualifier->kind == EXPR_NAME && equal(qualifier->name, "push_constant"))
            set_attribute_flag(attributes, ATTR_PUSH_CONSTANT);
    }
}

void describe_parameter(Mono *m, Attribute **attributes, Decl *decl, Term *type) {
    Scope saved = enter_scope(m->c, decl->parent);
    FOR_EACH (annotation, decl->annotations) {
        const char *name = strncmp(annotation.name, "vk::", 4) == 0 ? annotation.name + 4 : annotation.name;
        if (equal(name, "binding")) {
            set_number(m, attributes, "binding", &annotation, 0);
            set_number(m, attributes, "set", &annotation, 1);
        } else if (equal(name, "push_constant")) {
            set_attribute_flag(attributes, ATTR_PUSH_CONSTANT);
        } else if (equal(name, "constant_id")) {
            set_number(m, attributes, "constant_id", &annotation, 0);
        } else if (equal(name, "SpecializationConstant") || equal(name, "specialization_constant")) {
            set_attribute_text(attributes, ATTR_CONSTANT_ID, format("%u", m->specialisation_count++));
        } else if ((equal(name, "format") || equal(name, "image_format")) && LEN(annotation.arguments)) {
            set_attribute_text(attributes, ATTR_FORMAT, annotation.arguments[0]->name);
        } else if (equal(name, "layout")) {
            read_layout_qualifiers(m, attributes, &annotation);
        } else if (equal(name, "register") && decl->kind != DECL_PARAMETER) {
            FOR_EACH (part, annotation.arguments)
                if (part->name)
                    attribute_set(attributes, strncmp(part->name, "space", 5) ? "register" : "space",
                                  part->name + (strncmp(part->name, "space", 5) ? 0 : 5));
        }
    }
    leave_scope(m->c, saved);
    if (decl->kind == DECL_CBUFFER)
        set_attribute_flag(attributes, ATTR_CBUFFER);
    describe_buffer(attributes, type);
    Term *value = attribute_text(*attributes, ATTR_CONSTANT_ID) && info(decl)->init
                      ? constant_term(m->c, info(decl)->init)
                      : NULL;
    if (value && value->kind == TERM_CONSTANT)
        set_attribute_text(attributes, ATTR_DEFAULT,
                           format("%llu", (unsigned long long)term_bits(value, scalar_kind_of(m->c, type))));
}

void declare_parameters(Mono *m) {
    FOR_EACH_OF (decl, variables_in_binding_order(m->c)) {
        if (!is_shader_parameter(decl) || linked_definition(m->c, decl) != decl)
            continue;
        bool is_new;
        m->f.b.loc = decl->loc;
        Instance *instance = find_instance(self_term(m->c, decl), 0, 0, &is_new);
        instance->global = add_global(m, instance->reference, SPACE_UNIFORM, lower_stored(m, info(decl)->type));
        describe_parameter(m, &instance->global->attributes, decl, info(decl)->type);
    }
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

Place *global_place(Mono *m, Term *reference) {
    Decl *decl = reference->decl;
    check_body(m->c, decl);
    stop_if_errors();
    Term *type = type_of(m->c, decl, reference);
    bool is_new;
    Instance *instance = find_instance(reference, 0, 0, &is_new);
    if (is_new && (decl->modifiers & MOD_CONST)) {
        if (!decl->init)
            fail(decl->loc, "the constant '%s' has no value%s", decl->name,
                 decl->modifiers & MOD_EXTERN ? "; export one from another module" : "");
        instance->function = initial_value(m, instance, type);
    } else if (is_new) {
        bool is_shared = decl->modifiers & MOD_GROUPSHARED;
        instance->global = add_global(m, reference, is_shared ? SPACE_SHARED : SPACE_PRIVATE, lower_type(m, type));
        if (!is_shared) {
            instance->function = initial_value(m, instance, type);
            arrput(m->statics, instance);
        }
    }
    if (instance->global)
        return pointer_place(type, instance->global->address);
    if (!instance->function)
        mono_fail(m, "the value of '%s' depends on itself", decl->name);
    Value *result = instance->function->body->last->operands[0];
    return value_place(type, is_constant(result) ? result : build_call(builder(m), instance->function, NULL));
}

// A static local is initialised the first time that its declaration is reached.
void emit_static_local(Mono *m, Decl *variable) {
    Term *reference = concrete(m, self_term(m->c, variable));
    Place *place = info(variable)->place = global_place(m, reference);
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
            if (variable && variable->global && variable->global->address->type->space == SPACE_PRIVATE)
                initialise(&b, variable);
        }
    }
}
