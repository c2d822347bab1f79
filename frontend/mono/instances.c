// One IR function for each use of a function with different generic arguments or address spaces.
#include "frontend/mono/mono.h"

enum { MAX_INSTANCES = 200000 };

Instance *find_instance(Term *reference, uint64_t spaces, uint32_t flags, bool *is_new) {
    Instance *instance = reference->instances;
    while (instance && (instance->spaces != spaces || instance->flags != flags))
        instance = instance->next;
    *is_new = !instance;
    if (instance)
        return instance;
    instance = NEW(Instance);
    *instance = (Instance){reference, spaces, flags, .next = reference->instances};
    return reference->instances = instance;
}

static const char *member_name(const Decl *decl) {
    return decl->kind == DECL_ACCESSOR ? format("%s.%s", decl->parent->name, decl->name) : decl->name;
}

static const char *function_name(Mono *m, Term *reference) {
    Decl *decl = reference->decl, *owner = enclosing_type_body(decl->parent);
    Term *model = info(decl)->function.stands_for;
    if (model)
        return format("%s.%s", function_name(m, model), is_requirement(model->decl) ? "witness" : "rule");
    if (info(decl)->derivative.derived_from) {
        Term *primal = term_decl(m->c, info(decl)->derivative.derived_from, reference->args);
        return format("%s.%s_diff", function_name(m, primal), mode_name(info(decl)->derivative.mode));
    }
    if (!owner || owner->kind == DECL_STRUCT)
        return term_name(reference);
    Term *extended = substitute(m->c, this_type(m->c, owner), reference);
    return format("%s.%s", term_name(extended), member_name(decl));
}

// `part` is a parameter, or the function itself for its result.
static bool carries_derivative(const Decl *function, const Decl *part, Type *lowered) {
    if (!type_diff_kind(lowered))
        return false;
    if (is_core(function) && type_is_reference(lowered)) // a buffer's own methods know nothing of its differential
        return false;
    if (takes_derivatives_by_type(function))
        return !(part->modifiers & MOD_NO_DIFF);
    return info(part)->derivative.diff != DIFF_NONE;
}

static uint32_t function_flags(const Decl *decl) {
    static const struct {
        char annotation[28];
        uint32_t flag;
    } marks[] = {{"ForceInline", FUNCTION_INLINE},
                 {"__unsafeForceInlineEarly", FUNCTION_INLINE},
                 {"noinline", FUNCTION_NO_INLINE},
                 {"PreferRecompute", FUNCTION_PREFER_RECOMPUTE},
                 {"PreferCheckpoint", FUNCTION_PREFER_STORE}};
    uint32_t flags = 0;
    if (info(decl)->derivative.modes & (1 << MODE_FWD))
        flags |= FUNCTION_FWD;
    if (info(decl)->derivative.modes & (1 << MODE_BWD))
        flags |= FUNCTION_BWD;
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (has_annotation(decl, marks[i].annotation))
            flags |= marks[i].flag;
    FOR_EACH (param, decl->params)
        if (param->modifiers & MOD_CONSTEXPR) // so that the argument's value is known in the body
            flags |= FUNCTION_INLINE;
    if (info(decl)->is_synthesised)
        flags |= FUNCTION_INLINE;
    return flags;
}

static Term *known_argument(const Instance *instance, uint32_t index) {
    return instance->known && !is_void(instance->known->args[index]) ? instance->known->args[index] : NULL;
}

static Space parameter_space(const Instance *instance, uint32_t index) {
    if (index >= MAX_SPECIALISED_PARAMS)
        return SPACE_LOCAL;
    return (instance->spaces >> (index * SPACE_BITS)) & ((1 << SPACE_BITS) - 1);
}

static Type *parameter_type(Mono *m, const Instance *instance, uint32_t index, Term *type) {
    Term *known = known_argument(instance, index);
    if (known && type->builtin == BUILTIN_POINTER)
        return m->special_pointers[known->bits];
    return lower_member(m, known && is_interface(type) ? known : type);
}

static void declare_parameter(Mono *m, Instance *instance, uint32_t index, Decl *param, Term *type) {
    Type *lowered = parameter_type(m, instance, index, type);
    Space space = parameter_space(instance, index);
    Type *passed = is_by_reference(param) ? type_pointer(space, lowered) : lowered;
    Value *value = block_add_param(instance->function->body, passed, param->name);
    if (space == SPACE_LOCAL && carries_derivative(instance->reference->decl, param, lowered))
        value->flags |= VALUE_DIFF;
    if ((param->modifiers & (MOD_IN | MOD_OUT)) == MOD_OUT)
        value->flags |= VALUE_OUT;
}

static void declare_entry_parameter(Mono *m, Function *entry, uint32_t index, Decl *param, Term *type) {
    if (is_system_value(m, param, type)) {
        record_system_value(m, entry, index, param->name, param, type);
        return;
    }
    block_add_param(entry->body, lower_stored(m, type), param->name);
    arrput(entry->param_attributes, NULL);
    describe_parameter(m, &arrlast(entry->param_attributes), param, type);
}

static void declare_parameter_list(Mono *m, Instance *instance) {
    Term *reference = instance->reference, *thrown = info(reference->decl)->function.thrown;
    Function *function = instance->function;
    if (!(instance->flags & INSTANCE_DIRECT) && needs_tag(m, reference))
        block_add_param(function->body, T_U32, "tag");
    FOR_EACH (param, info(reference->decl)->function.params) {
        Term *type = type_of(m->c, param, reference);
        refuse_unsupported_words(m, param);
        if (instance->flags & INSTANCE_ENTRY)
            declare_entry_parameter(m, function, param_index, param, type);
        else
            declare_parameter(m, instance, param_index, param, type);
    }
    if (thrown) {
        Term *error = builtin_type(m->c, BUILTIN_OPTIONAL, substitute(m->c, thrown, reference), NULL, NULL);
        block_add_param(function->body, type_pointer(SPACE_LOCAL, lower_type(m, error)), "error");
    }
}

static void declare_function(Mono *m, Instance *instance) {
    Term *reference = instance->reference;
    Decl *decl = reference->decl;
    if (!is_core(decl) || info(decl)->is_synthesised)
        find_parameter_diffs(m->c, decl);
    refuse_unsupported_words(m, decl);
    const char *name = function_name(m, reference);
    Function *function = instance->function = module_add_function(m->module, name, T_VOID);
    if (function->name != name)
        set_attribute_text(&function->attributes, ATTR_NAME, name);
    function->result = lower_type(m, type_of(m->c, decl, reference));
    function->loc = is_core(decl) ? NO_LOC : decl->loc;
    function->flags = instance->flags & INSTANCE_ENTRY ? FUNCTION_ENTRY : function_flags(decl);
    if (carries_derivative(decl, decl, function->result))
        function->flags |= FUNCTION_DIFF_RESULT;
    declare_parameter_list(m, instance);
}

static Decl *definition_of(Mono *m, Decl *decl) {
    if (!decl->parent || is_type_body(decl->parent) || info(decl)->is_synthesised)
        return decl;
    return linked_definition(m->c, decl);
}

Instance *instance_of(Mono *m, Term *reference, uint64_t spaces, uint32_t flags) {
    return specialised_instance(m, reference, spaces, flags, NULL);
}

static Term *witness_of(Mono *m, Term *requirement) {
    Decl *witness = find_witness(m->c, requirement);
    if (!witness)
        mono_fail(m, "'%s' has no '%s'", term_name(required_this(requirement)),
                  describe_signature(m->c, requirement->decl, requirement));
    return self_term(m->c, witness);
}

static void describe_derivatives(Mono *m, Instance *instance) {
    Decl *decl = instance->reference->decl;
    Function *function = instance->function;
    bool is_witness = info(decl)->function.stands_for && is_requirement(info(decl)->function.stands_for->decl);
    if (is_witness && drops_derivative(m->c, decl)) {
        function->flags &= ~(uint32_t)(FUNCTION_FWD | FUNCTION_BWD);
        function->flags |= FUNCTION_NO_DERIVATIVE;
    }
    if (info(decl)->derivative.modes && decl->body && !is_core(decl) && !is_differential_method(decl))
        arrput(m->declared_differentiable, function);
}

static void begin_instance(Mono *m, Instance *instance, bool dispatches) {
    if (LEN(m->module->functions) > MAX_INSTANCES)
        mono_fail(m, "the program needs more than the limit of %d function instances", MAX_INSTANCES);
    instance->origin = m->f.b.loc.line ? m->f.b.loc : m->c->last_loc;
    declare_function(m, instance);
    if (dispatches)
        defer_dispatch(m, instance);
    else
        arrput(m->pending, instance);
    describe_derivatives(m, instance);
    if (!dispatches && !(instance->flags & INSTANCE_ENTRY) && !instance->spaces)
        attach_rules(m, instance);
}

Instance *specialised_instance(Mono *m, Term *reference, uint64_t spaces, uint32_t flags, Term *known) {
    require_linked(m, reference);
    if (is_error(reference) || reference->is_open)
        mono_fail(m, "the arguments of '%s' are not known here", term_name(reference));
    check_header(m->c, reference->decl);
    Decl *definition = definition_of(m, reference->decl);
    if (definition != reference->decl)
        reference = term_decl(m->c, definition, reference->args);
    bool is_direct = flags & INSTANCE_DIRECT, dispatches = !is_direct && needs_dispatch(m, reference);
    if (is_requirement(reference->decl) && !is_direct && !dispatches)
        reference = witness_of(m, reference);
    Term *key = known ? term_pack(m->c, (Term *[]){reference, known}, 2) : reference;
    bool is_new;
    Instance *instance = find_instance(key, spaces, flags, &is_new);
    if (is_new) {
        instance->reference = reference;
        instance->known = known;
        begin_instance(m, instance, dispatches);
    }
    return instance;
}

Frame enter_function(Mono *m, Function *function, Instance *instance) {
    Frame outer = m->f;
    m->f = (Frame){instance, instance ? instance->reference : NULL, builder_at_end(function->body, function->loc),
                   .is_differentiable = function->flags & (FUNCTION_FWD | FUNCTION_BWD)};
    m->f.b.flags = m->is_all_precise ? VALUE_PRECISE : 0;
    if (instance)
        m->c->last_loc = instance->origin;
    return outer;
}

static Keeping parameter_keeping(const Decl *decl, const Value *param) {
    return param->flags & VALUE_DIFF ? KEPT : MAX(declared_keeping(decl), DROPPED);
}

static Value *parameter_value(Mono *m, Instance *instance, uint32_t index, Term *type, Value *param) {
    Term *known = known_argument(instance, index);
    if (known && type->builtin == BUILTIN_POINTER)
        return param;
    Value *value = kept_as(m, parameter_keeping(info(instance->reference->decl)->function.params[index], param), param);
    if (instance->flags & INSTANCE_ENTRY)
        return repack(m, value, lower_member(m, type));
    return !known ? value : is_interface(type) ? convert(m, value, known, type) : constant_bits(T_U32, known->bits);
}

Lvalue **parameter_places(Mono *m, Instance *instance) {
    Decl *decl = instance->reference->decl;
    Value **values = function_params(instance->function);
    uint32_t next = !(instance->flags & INSTANCE_DIRECT) && needs_tag(m, instance->reference);
    Lvalue **places = NULL;
    FOR_EACH (param, info(decl)->function.params) {
        Term *type = type_of(m->c, param, instance->reference);
        bool is_entry = instance->flags & INSTANCE_ENTRY;
        Value *value = is_entry && is_system_value(m, param, type) ? system_value(m, param, type) : values[next++];
        Lvalue *place = is_by_reference(param) && !is_entry
                            ? pointer_place(type, value)
                            : value_place(type, parameter_value(m, instance, param_index, type, value));
        if (place->kind == PLACE_POINTER) {
            place->reads = parameter_keeping(param, value);
            // Slang forbids writing a derivative to a local `no_diff` output, so it is the caller that detaches it.
            place->writes = is_local_pointer(value) ? MIN(place->reads, DROPPED) : place->reads;
        }
        arrput(places, place);
    }
    m->f.error_out = info(decl)->function.thrown ? values[next] : NULL;
    return places;
}

void emit_return(Mono *m, Value *result) {
    Function *function = m->f.instance->function;
    Decl *decl = m->f.instance->reference->decl;
    Decl *built = decl->kind == DECL_CONSTRUCTOR ? info(decl)->function.this_var : info(decl)->function.result_var;
    if (function->result->kind == TYPE_VOID)
        result = NULL;
    else if (!result)
        result = built && info(built)->variable.place ? load_place(m, info(built)->variable.place)
                                                      : constant_zero(function->result);
    if (result && result->type != function->result && info(decl)->type->builtin == BUILTIN_POINTER)
        fail_escaping_address(m);
    if (result && result->type != function->result)
        mono_fail(m, "'%s' must return %s, not %s", function->name, type_name(function->result),
                  type_name(result->type));
    Keeping keeping = function->flags & FUNCTION_DIFF_RESULT ? KEPT : MAX(declared_keeping(decl), DROPPED);
    build_return(builder(m), kept_as(m, keeping, result));
}

void fail_undefined(Mono *m, const Decl *function, Loc use) {
    if (function->modifiers & MOD_EXTERN)
        stop_if_only_checking(m);
    report_error(function->loc.line ? function->loc : use, "'%s' is declared but has no definition",
                 qualified_name(function));
    report_note(use, "it is needed here");
    stop_if_errors();
}

// A value that the body assigns to gets a variable.
static void bind_parameters(Mono *m, Decl *function, Lvalue **places) {
    FOR_EACH (param, info(function)->function.params) {
        Lvalue *place = places[param_index];
        if (place->kind == PLACE_VALUE && info(param)->variable.is_assigned) {
            place = temporary_place(m, place->type, place->value, param->name);
            place->reads = place->writes = declared_keeping(param);
        }
        info(param)->variable.place = place;
    }
}

// A constructor's `this`, and `__return_val`.
static void declare_implicit_results(Mono *m, Decl *function, Term *result) {
    Decl *constructed = info(function)->function.this_var, *returned = info(function)->function.result_var;
    if (function->kind == DECL_CONSTRUCTOR)
        info(constructed)->variable.place = temporary_place(m, result, default_value(m, result, false), "this");
    if (returned)
        info(returned)->variable.place =
            temporary_place(m, result, constant_zero(m->f.instance->function->result), NULL);
}

static bool never_gives_result(Decl *function) {
    const DeclInfo *state = info(function);
    bool has_implicit_result = function->kind == DECL_CONSTRUCTOR || state->function.result_var;
    return !has_implicit_result && !state->function.gives_value && !state->is_synthesised &&
           may_run_past(state->function.body);
}

static void emit_body(Mono *m, Instance *instance) {
    Decl *decl = instance->reference->decl;
    Lvalue **places = parameter_places(m, instance);
    if (is_intrinsic(decl)) {
        emit_return(m, emit_intrinsic(m, instance->reference, places, instance->function->result));
        return;
    }
    check_body(m->c, decl);
    stop_if_errors();
    if (!info(decl)->function.body && LEN(info(decl)->derivative.rules)) { // only its derivatives are used
        build_text(builder(m), OP_TRAP, T_VOID, format("'%s' has no definition", qualified_name(decl)), 0, NULL);
        return emit_return(m, NULL);
    }
    if (!info(decl)->function.body)
        fail_undefined(m, decl, instance->origin);
    Term *result = type_of(m->c, decl, instance->reference);
    bind_parameters(m, decl, places);
    declare_implicit_results(m, decl, result);
    emit_statement(m, info(decl)->function.body);
    if (has_ended(m))
        return;
    if (!is_void(result) && never_gives_result(decl))
        fail(decl->loc, "'%s' must return a value of type '%s'", decl->name, term_name(result));
    emit_return(m, NULL);
}

void emit_pending(Mono *m) {
    FOR_EACH (instance, m->pending) {
        Frame outer = enter_function(m, instance->function, instance);
        if (instance->flags & INSTANCE_RULE)
            emit_rule_adaptor(m, instance);
        else if (info(instance->reference->decl)->derivative.derived_from)
            emit_derivative_call(m, instance);
        else
            emit_body(m, instance);
        m->f = outer;
    }
    arrfree(m->pending);
}
