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

static const char *function_name(Mono *m, Term *reference) {
    Decl *decl = reference->decl, *owner = enclosing_type_body(decl->parent);
    if (info(decl)->stands_for)
        return format("%s.%s", function_name(m, info(decl)->stands_for),
                      is_requirement(info(decl)->stands_for->decl) ? "witness" : "rule");
    if (info(decl)->derived_from)
        return format("%s.%s_diff", function_name(m, term_decl(m->c, info(decl)->derived_from, reference->args)),
                      mode_name(info(decl)->mode));
    Text name = NULL;
    if (owner && owner->kind != DECL_STRUCT)
        text_printf(&name, "%s.%s%s%s", term_name(substitute(m->c, this_type(m->c, owner), reference)),
                    decl->kind == DECL_ACCESSOR ? decl->parent->name : "", decl->kind == DECL_ACCESSOR ? "." : "",
                    decl->name);
    return name ? intern(name) : term_name(reference);
}

static bool carries_derivative(const Decl *function, const Decl *part, Type *lowered) {
    if (is_core(function) && type_is_reference(lowered)) // a buffer's own methods know nothing of its differential
        return false;
    return type_diff_kind(lowered) &&
           (takes_derivatives_by_type(function) ? !(part->modifiers & MOD_NO_DIFF) : info(part)->diff != DIFF_NONE);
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
    uint32_t flags =
        (info(decl)->modes >> MODE_FWD & 1 ? FUNCTION_FWD : 0) | (info(decl)->modes >> MODE_BWD & 1 ? FUNCTION_BWD : 0);
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        flags |= has_annotation(decl, marks[i].annotation) ? marks[i].flag : 0;
    FOR_EACH (param, decl->params) // so that the argument's value is known in the body
        flags |= param->modifiers & MOD_CONSTEXPR ? FUNCTION_INLINE : 0;
    return flags | (info(decl)->is_synthesised ? FUNCTION_INLINE : 0);
}

static Term *known_argument(const Instance *instance, uint32_t index) {
    return instance->known && !is_void(instance->known->args[index]) ? instance->known->args[index] : NULL;
}

static void declare_function(Mono *m, Instance *instance) {
    Checker *c = m->c;
    Term *reference = instance->reference;
    Decl *decl = reference->decl;
    if (!is_core(decl) || info(decl)->is_synthesised)
        find_parameter_diffs(c, decl);
    refuse_unsupported_words(decl);
    const char *name = function_name(m, reference);
    Function *function = instance->function = module_add_function(m->module, name, T_VOID);
    if (function->name != name)
        set_attribute_text(&function->attributes, ATTR_NAME, name);
    function->result = lower_type(m, type_of(c, decl, reference));
    function->loc = is_core(decl) ? NO_LOC : decl->loc;
    bool is_entry = instance->flags & INSTANCE_ENTRY;
    function->flags = is_entry ? FUNCTION_ENTRY : function_flags(decl);
    if (carries_derivative(decl, decl, function->result))
        function->flags |= FUNCTION_DIFF_RESULT;
    if (!(instance->flags & INSTANCE_DIRECT) && needs_tag(m, reference))
        block_add_param(function->body, T_U32, "tag");
    FOR_EACH (param, info(decl)->params) {
        Term *type = type_of(c, param, reference);
        refuse_unsupported_words(param);
        if (is_entry && is_system_value(m, param, type)) {
            record_system_value(m, function, param_index, param->name, param, type);
            continue;
        }
        Term *known = known_argument(instance, param_index);
        Type *lowered = is_entry ? lower_stored(m, type) : lower_member(m, known && is_interface(type) ? known : type);
        if (known && type->builtin == BUILTIN_POINTER)
            lowered = m->special_pointers[known->bits];
        Space space = param_index < MAX_SPECIALISED_PARAMS
                          ? instance->spaces >> (param_index * SPACE_BITS) & ((1 << SPACE_BITS) - 1)
                          : SPACE_LOCAL;
        bool by_reference = is_by_reference(param) && !is_entry;
        Value *value =
            block_add_param(function->body, by_reference ? type_pointer(space, lowered) : lowered, param->name);
        if (is_entry) {
            arrput(function->param_attributes, NULL);
            describe_parameter(m, &arrlast(function->param_attributes), param, type);
        }
        if (space == SPACE_LOCAL && !is_entry && carries_derivative(decl, param, lowered))
            value->flags |= VALUE_DIFF;
        if (by_reference && (param->modifiers & (MOD_IN | MOD_OUT)) == MOD_OUT)
            value->flags |= VALUE_OUT;
    }
    if (info(decl)->thrown) {
        Term *error = builtin_type(c, BUILTIN_OPTIONAL, substitute(c, info(decl)->thrown, reference), NULL, NULL);
        block_add_param(function->body, type_pointer(SPACE_LOCAL, lower_type(m, error)), "error");
    }
}

static Decl *definition_of(Mono *m, Decl *decl) {
    if (!decl->parent || is_type_body(decl->parent) || info(decl)->is_synthesised)
        return decl;
    return linked_definition(m->c, decl);
}

Instance *instance_of(Mono *m, Term *reference, uint64_t spaces, uint32_t flags) {
    return specialised_instance(m, reference, spaces, flags, NULL);
}

Instance *specialised_instance(Mono *m, Term *reference, uint64_t spaces, uint32_t flags, Term *known) {
    Checker *c = m->c;
    require_linked(m, reference);
    if (is_error(reference) || reference->is_open)
        mono_fail(m, "the arguments of '%s' are not known here", term_name(reference));
    check_header(c, reference->decl);
    if (definition_of(m, reference->decl) != reference->decl)
        reference = term_decl(c, definition_of(m, reference->decl), reference->args);
    bool dispatches = !(flags & INSTANCE_DIRECT) && needs_dispatch(m, reference), is_new;
    if (is_requirement(reference->decl) && !(flags & INSTANCE_DIRECT) && !dispatches) {
        Decl *witness = find_witness(c, reference);
        if (!witness)
            mono_fail(m, "'%s' has no '%s'", term_name(required_this(reference)),
                      describe_signature(c, reference->decl, reference));
        reference = self_term(c, witness);
    }
    Instance *instance =
        find_instance(known ? term_pack(c, (Term *[]){reference, known}, 2) : reference, spaces, flags, &is_new);
    if (!is_new)
        return instance;
    instance->reference = reference;
    instance->known = known;
    if (LEN(m->module->functions) > MAX_INSTANCES)
        mono_fail(m, "the program needs more than the limit of %d function instances", MAX_INSTANCES);
    instance->origin = m->f.b.loc.line ? m->f.b.loc : c->last_loc;
    declare_function(m, instance);
    if (dispatches)
        defer_dispatch(m, instance);
    else
        arrput(m->pending, instance);
    if (info(reference->decl)->stands_for && is_requirement(info(reference->decl)->stands_for->decl) &&
        drops_derivative(c, reference->decl))
        instance->function->flags =
            (instance->function->flags & ~(uint32_t)(FUNCTION_FWD | FUNCTION_BWD)) | FUNCTION_NO_DERIVATIVE;
    if (info(reference->decl)->modes && reference->decl->body && !is_core(reference->decl) &&
        !is_differential_method(reference->decl))
        arrput(m->declared_differentiable, instance->function);
    if (!dispatches && !(flags & INSTANCE_ENTRY) && !spaces)
        attach_rules(m, instance);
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
    Value *value = kept_as(m, parameter_keeping(info(instance->reference->decl)->params[index], param), param);
    if (instance->flags & INSTANCE_ENTRY)
        return repack(m, value, lower_member(m, type));
    return !known ? value : is_interface(type) ? convert(m, value, known, type) : constant_bits(T_U32, known->bits);
}

Place **parameter_places(Mono *m, Instance *instance) {
    Decl *decl = instance->reference->decl;
    Value **values = function_params(instance->function);
    uint32_t next = !(instance->flags & INSTANCE_DIRECT) && needs_tag(m, instance->reference);
    Place **places = NULL;
    FOR_EACH (param, info(decl)->params) {
        Term *type = type_of(m->c, param, instance->reference);
        bool is_entry = instance->flags & INSTANCE_ENTRY;
        Value *value = is_entry && is_system_value(m, param, type) ? system_value(m, param, type) : values[next++];
        Place *place = is_by_reference(param) && !is_entry
                           ? pointer_place(type, value)
                           : value_place(type, parameter_value(m, instance, param_index, type, value));
        if (place->kind == PLACE_POINTER) {
            place->reads = parameter_keeping(param, value);
            // Slang forbids writing a derivative to a local `no_diff` output, so it is the caller that detaches it.
            place->writes = is_local_pointer(value) ? MIN(place->reads, DROPPED) : place->reads;
        }
        arrput(places, place);
    }
    m->f.error_out = info(decl)->thrown ? values[next] : NULL;
    return places;
}

void emit_return(Mono *m, Value *result) {
    Function *function = m->f.instance->function;
    Decl *decl = m->f.instance->reference->decl;
    Decl *built = decl->kind == DECL_CONSTRUCTOR ? info(decl)->this_var : info(decl)->result_var;
    if (function->result->kind == TYPE_VOID)
        result = NULL;
    else if (!result)
        result = built && info(built)->place ? load_place(m, info(built)->place) : constant_zero(function->result);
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

static void emit_body(Mono *m, Instance *instance) {
    Decl *decl = instance->reference->decl;
    Place **places = parameter_places(m, instance);
    if (is_intrinsic(decl)) {
        emit_return(m, emit_intrinsic(m, instance->reference, places, instance->function->result));
        return;
    }
    check_body(m->c, decl);
    stop_if_errors();
    if (!info(decl)->body && LEN(info(decl)->rules)) { // only its derivatives are used
        build_text(builder(m), OP_TRAP, T_VOID, format("'%s' has no definition", qualified_name(decl)), 0, NULL);
        return emit_return(m, NULL);
    }
    if (!info(decl)->body)
        fail_undefined(m, decl, instance->origin);
    FOR_EACH (param, info(decl)->params) {
        Place *place = info(param)->place = places[param_index];
        if (place->kind == PLACE_VALUE && info(param)->is_assigned) {
            info(param)->place = temporary_place(m, place->type, place->value, param->name);
            info(param)->place->reads = info(param)->place->writes = declared_keeping(param);
        }
    }
    Term *result = type_of(m->c, decl, instance->reference);
    if (decl->kind == DECL_CONSTRUCTOR)
        info(info(decl)->this_var)->place = temporary_place(m, result, default_value(m, result, false), "this");
    if (info(decl)->result_var)
        info(info(decl)->result_var)->place =
            temporary_place(m, result, constant_zero(instance->function->result), NULL);
    emit_statement(m, info(decl)->body);
    if (has_ended(m))
        return;
    if (decl->kind != DECL_CONSTRUCTOR && !is_void(result) && !info(decl)->gives_value && !info(decl)->result_var &&
        !info(decl)->is_synthesised && may_run_past(info(decl)->body))
        fail(decl->loc, "'%s' must return a value of type '%s'", decl->name, term_name(result));
    emit_return(m, NULL);
}

void emit_pending(Mono *m) {
    FOR_EACH (instance, m->pending) {
        Frame outer = enter_function(m, instance->function, instance);
        if (instance->flags & INSTANCE_RULE)
            emit_rule_adaptor(m, instance);
        else if (info(instance->reference->decl)->derived_from)
            emit_derivative_call(m, instance);
        else
            emit_body(m, instance);
        m->f = outer;
    }
    arrfree(m->pending);
}
