// Calls whose callee depends on the type that an interface value holds.
#include "frontend/mono/mono.h"

// Converts between a type and what it is for one arm of `root`, whose tag is known.
static Value *convert_for_arm(Mono *m, Value *value, Term *from, Term *to, Union *root, uint32_t index) {
    if (from == to || !value)
        return value;
    if (is_dynamic(from) && root_interface(from) == root->type && type_for_arm(m->c, from, root->arms[index]) == to)
        return build_extract(builder(m), value, index + 1);
    if (is_dynamic(to) && root_interface(to) == root->type && type_for_arm(m->c, to, root->arms[index]) == from)
        return inject(m, union_of(m, to), index, value);
    return convert(m, value, from, to);
}

// The parameter whose value tells what a generic parameter is, or -1.
static int telling_parameter(Checker *c, Term *reference, uint32_t generic) {
    Term *param = term_param(c, info(reference->decl)->generic.chain[generic]);
    FOR_EACH (candidate, info(reference->decl)->function.params)
        if (root_interface(info(candidate)->type) == param && (candidate->modifiers & (MOD_IN | MOD_OUT)) != MOD_OUT)
            return (int)candidate_index;
    return -1;
}

// The generic argument that is an interface value's type, to be replaced by each of its arms; or -1.
static int opened_argument(Mono *m, Term *reference) {
    Decl *decl = reference->decl, **chain = info(decl)->generic.chain;
    for (uint32_t i = reference->count; i--;) {
        if (!is_dynamic(reference->args[i]) || info(decl)->derivative.derived_from)
            continue;
        if (is_requirement(decl) && chain[i] == info(enclosing_type_body(decl))->generic.this_param)
            return (int)i;
        bool is_inferred = chain[i]->parent == decl || chain[i]->parent->kind == DECL_EXTENSION;
        if (is_inferred && LEN(term_param(m->c, chain[i])->bounds) && telling_parameter(m->c, reference, i) >= 0)
            return (int)i;
    }
    return -1;
}

bool needs_dispatch(Mono *m, Term *reference) { return opened_argument(m, reference) >= 0; }

bool needs_tag(Mono *m, Term *reference) {
    if (info(reference->decl)->derivative.derived_from)
        reference = term_decl(m->c, primal_of(reference->decl), reference->args);
    int opened = opened_argument(m, reference);
    return opened >= 0 && telling_parameter(m->c, reference, (uint32_t)opened) < 0;
}

static bool hold_same_type(const Expr *call, Lvalue **arguments, uint32_t i, uint32_t k) {
    const Expr *first = call->arguments[i], *second = call->arguments[k];
    int tag = known_tag(arguments[i]->value);
    return (tag >= 0 && tag == known_tag(arguments[k]->value)) ||
           (first && second && first->kind == EXPR_VARIABLE && second->kind == EXPR_VARIABLE &&
            first->decl == second->decl);
}

void require_one_type(Mono *m, Term *reference, const Expr *call, Lvalue **arguments) {
    int opened = opened_argument(m, reference);
    int telling = opened < 0 || !is_interface(reference->args[opened])
                      ? -1
                      : telling_parameter(m->c, reference, (uint32_t)opened);
    Decl **params = telling < 0 ? NULL : info(reference->decl)->function.params;
    FOR_EACH (param, params) {
        bool is_input = (param->modifiers & (MOD_IN | MOD_OUT)) != MOD_OUT;
        if ((int)param_index > telling && is_input && info(param)->type->kind == TERM_PARAM &&
            info(param)->type == info(params[telling])->type &&
            !hold_same_type(call, arguments, (uint32_t)telling, param_index))
            mono_fail(m, "'%s' needs two values of one type, but two '%s' may hold different types",
                      reference->decl->name, term_name(reference->args[opened]));
    }
}

static Value *call_for_arm(Mono *m, Term *reference, Lvalue **given, uint32_t index, const Expr *site) {
    Checker *c = m->c;
    Term **args = memcpy(NEW_ARRAY(Term *, reference->count), reference->args, reference->count * sizeof(Term *));
    int opened = opened_argument(m, reference);
    Union *u = union_of(m, reference->args[opened]);
    for (uint32_t i = 0; i < reference->count; i++) // what was found through it goes with it
        if (i == (uint32_t)opened || (args[i]->kind == TERM_ASSOCIATED && root_interface(args[i]) == u->root->type &&
                                      is_requirement(reference->decl)))
            args[i] = type_for_arm(c, args[i], u->root->arms[index]);
    Term *target = term_decl(c, reference->decl, args);
    Lvalue **passed = NULL;
    FOR_EACH (param, info(reference->decl)->function.params) {
        Lvalue *place = given[param_index];
        Term *type = type_of(c, param, target);
        Value *value =
            type == place->type ? NULL : convert_for_arm(m, load_place(m, place), place->type, type, u->root, index);
        arrput(passed, !value                   ? place
                       : is_by_reference(param) ? temporary_place(m, type, value, NULL)
                                                : value_place(type, value));
    }
    Value *result = emit_call(m, target, passed, site);
    FOR_EACH (param, info(reference->decl)->function.params)
        if (is_by_reference(param) && passed[param_index] != given[param_index])
            store_place(m, given[param_index],
                        convert_for_arm(m, load_place(m, passed[param_index]), passed[param_index]->type,
                                        given[param_index]->type, u->root, index));
    return convert_for_arm(m, result, type_of(c, reference->decl, target), type_of(c, reference->decl, reference),
                           u->root, index);
}

bool dispatch_at_once(Mono *m, Term *reference, Lvalue **arguments, const Expr *site, Value **result) {
    int opened = opened_argument(m, reference);
    int telling = opened < 0 ? -1 : telling_parameter(m->c, reference, (uint32_t)opened);
    int tag = telling >= 0 && arguments[telling]->kind == PLACE_VALUE ? known_tag(arguments[telling]->value) : -1;
    if (tag >= 0)
        *result = call_for_arm(m, reference, arguments, (uint32_t)tag, site);
    return tag >= 0;
}

static void dispatch_arm(Mono *m, Deferred *self, uint32_t index) {
    emit_return(m, call_for_arm(m, self->instance->reference, parameter_places(m, self->instance), index, NULL));
}

static void write_dispatch(Mono *m, Deferred *self) {
    Term *reference = self->instance->reference;
    int telling = telling_parameter(m->c, reference, (uint32_t)opened_argument(m, reference));
    Value *selector = function_params(self->function)[0]; // a tag, if no value tells
    if (telling >= 0)
        selector = load_place(m, parameter_places(m, self->instance)[telling]);
    dispatch_on(m, selector, dispatch_arm, self);
}

void defer_dispatch(Mono *m, Instance *instance) {
    Term *opened = instance->reference->args[opened_argument(m, instance->reference)];
    union_of(m, opened);
    if (LEN(info(instance->reference->decl)->derivative.rules)) // each arm has its own
        instance->function->flags |= FUNCTION_FWD | FUNCTION_BWD;
    arrput(m->deferred, ((Deferred){write_dispatch, instance->function, instance, opened, .loc = instance->origin}));
}
