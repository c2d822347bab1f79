// Interface values. Each is a struct of a tag and one field for each type that the program ever puts in it, so
// autodiff and the optimiser need know nothing of them, and arms that a value cannot hold fold away.
// Since instances keep adding arms, the functions that branch on a tag are written last.
#include "frontend/mono/mono.h"
#include <stdlib.h>

static Term *root_interface(Term *type) {
    return type->kind == TERM_ASSOCIATED ? root_interface(associated_base(type)) : type;
}

// What a dynamic type is when the interface value that it comes from holds `arm`.
static Term *type_for_arm(Checker *c, Term *type, Term *arm) {
    if (type->kind != TERM_ASSOCIATED)
        return arm;
    Term **args = memcpy(NEW_ARRAY(Term *, type->count), type->args, type->count * sizeof(Term *));
    args[type->count - 1] = type_for_arm(c, associated_base(type), arm);
    return resolve_associated(c, term_decl(c, type->decl, args));
}

static bool contains_type(const Type *type, const Type *part) {
    if (type == part)
        return true;
    FOR_EACH (field, type->fields)
        if (contains_type(field.type, part))
            return true;
    return type->kind == TYPE_ARRAY && contains_type(type->element, part);
}

static void map_arms(Union *u) {
    Type *lowered = u->lowered, *differential = lowered->differential;
    for (uint32_t i = 1; differential && i < MIN(LEN(lowered->fields), LEN(differential->fields)); i++)
        if (type_differential(lowered->fields[i].type) == differential->fields[i].type)
            lowered->fields[i].differential = (int32_t)i;
}

static void catch_up(Mono *m, Union *u) {
    while (LEN(u->arms) < LEN(u->root->arms)) {
        Term *arm = type_for_arm(m->c, u->type, u->root->arms[LEN(u->arms)]);
        arrput(u->arms, arm);
    }
    for (uint32_t next; (next = LEN(u->lowered->fields)) <= LEN(u->arms);) {
        Term *arm = u->arms[next - 1];
        Type *field = lower_member(m, arm);
        if (contains_type(field, u->lowered))
            mono_fail(m, "'%s' holds a '%s', so it cannot be put in one; hold a pointer, or make it generic",
                      term_name(arm), term_name(u->type));
        if (next == LEN(u->lowered->fields)) // lowering may have added it
            type_add_field(u->lowered, format("as%u", next - 1), field);
    }
}

static void update_followers(Mono *m, Union *root) {
    FOR_EACH (follower, root->followers)
        catch_up(m, follower);
    FOR_EACH (follower, root->followers)
        map_arms(follower);
}

static Union *union_of(Mono *m, Term *type) {
    lower_type(m, type);
    return type->as_union;
}

Type *lower_union(Mono *m, Term *type) {
    Union *u = type->as_union = NEW(Union);
    u->type = type;
    u->lowered = type->lowered = module_add_struct(m->module, term_name(type));
    attribute_set(&u->lowered->attributes, "interface", "");
    type_add_field(u->lowered, "tag", T_U32);
    u->root = union_of(m, root_interface(type));
    arrput(u->root->followers, u);
    u->lowered->diff_kind = diff_kind_of(m->c, type);
    if (u->lowered->diff_kind)
        u->lowered->differential = lower_type(m, differential_of(m->c, type));
    arrput(m->unfilled, u);
    return u->lowered;
}

void fill_unions(Mono *m) {
    while (LEN(m->unfilled))
        update_followers(m, arrpop(m->unfilled)->root);
}

// The tag of a type in a union, which gains an arm for it if it is the interface's own; otherwise -1 if it has none.
static int tag_of(Mono *m, Union *u, Term *type) {
    FOR_EACH (arm, u->arms)
        if (arm == type)
            return (int)arm_index;
    if (u != u->root)
        return -1;
    arrput(u->arms, type);
    m->arm_count++;
    int index = (int)LEN(u->arms) - 1;
    update_followers(m, u);
    return index;
}

// Without folding, which would fix the number of fields.
static Value *inject(Mono *m, Union *u, uint32_t index, Value *value) {
    Value *tagged = build_exact(builder(m), OP_INSERT, u->lowered, 3,
                                (Value *[]){constant_zero(u->lowered), constant_index(0), constant_bits(T_U32, index)});
    return value ? build_exact(builder(m), OP_INSERT, u->lowered, 3,
                               (Value *[]){tagged, constant_index(index + 1), value})
                 : tagged;
}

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

typedef void EmitArm(Mono *m, Deferred *self, uint32_t index);

// A binary search, so that many arms do not nest deeply. Each arm returns.
static void branch_on_tag(Mono *m, Value *tag, uint32_t first, uint32_t count, EmitArm *emit_arm, Deferred *self) {
    if (count == 1)
        emit_arm(m, self, first);
    if (count <= 1)
        return;
    Value *branch = build_if(builder(m), build2(builder(m), OP_LT, tag, constant_bits(T_U32, first + count / 2)));
    for (int region = 0; region < 2; region++) {
        Builder outer = enter_region(m, branch, region);
        branch_on_tag(m, tag, region ? first + count / 2 : first, region ? count - count / 2 : count / 2, emit_arm,
                      self);
        leave_region(m, outer, NULL);
    }
}

static Function *deferred_function(Mono *m, Deferred wanted, const char *verb, Type *param, Type *second) {
    FOR_EACH (known, m->deferred)
        if (known.write == wanted.write && known.from == wanted.from && known.to == wanted.to &&
            known.detail == wanted.detail)
            return known.function;
    Function *function = wanted.function =
        module_add_function(m->module, format("%s.%s", term_name(wanted.to), verb), lower_type(m, wanted.to));
    wanted.loc = m->f.b.loc;
    function->flags = FUNCTION_FWD | FUNCTION_BWD | (type_diff_kind(function->result) ? FUNCTION_DIFF_RESULT : 0);
    block_add_param(function->body, param, NULL)->flags = type_diff_kind(param) ? VALUE_DIFF : 0;
    if (second)
        block_add_param(function->body, second, NULL);
    arrput(m->deferred, wanted);
    return function;
}

// ---- Conversions ----

static void convert_arm(Mono *m, Deferred *self, uint32_t index) {
    Term *arm = self->from->as_union->arms[index];
    Value *value = build_extract(builder(m), function_params(self->function)[0], index + 1);
    bool fits = is_interface(self->to) ? conforms(m->c, arm, self->to)
                                       : is_dynamic(self->to) || is_dynamic(arm) || arm == self->to;
    build_return(builder(m), fits ? convert(m, value, arm, self->to) : constant_zero(self->function->result));
}

static void write_conversion(Mono *m, Deferred *self) {
    Value *tag = build_extract(builder(m), function_params(self->function)[0], 0);
    branch_on_tag(m, tag, 0, LEN(self->from->as_union->arms), convert_arm, self);
}

Value *convert_dynamic(Mono *m, Value *value, Term *from, Term *to) {
    if (is_dynamic(from))
        return build_call(
            builder(m),
            deferred_function(m, (Deferred){write_conversion, .from = from, .to = to}, "from", value->type, NULL),
            &value);
    Union *u = union_of(m, to);
    int index = tag_of(m, u, from);
    if (index < 0)
        mono_fail(m, "cannot tell which '%s' this '%s' is", term_name(to), term_name(from));
    return inject(m, u, (uint32_t)index, u->lowered->diff_kind ? value : detached(m, value));
}

static void test_arm(Mono *m, Deferred *self, uint32_t index) {
    Value *value = build_extract(builder(m), function_params(self->function)[0], index + 1);
    build_return(builder(m), emit_has_type(m, value, self->from->as_union->arms[index], self->detail));
}

static void write_type_test(Mono *m, Deferred *self) {
    branch_on_tag(m, build_extract(builder(m), function_params(self->function)[0], 0), 0,
                  LEN(self->from->as_union->arms), test_arm, self);
}

Value *emit_has_type(Mono *m, Value *value, Term *type, Term *wanted) {
    if (!is_dynamic(type) || !value || type == wanted)
        return constant_bool(conforms(m->c, type, wanted));
    Deferred test = {write_type_test, .from = type, .to = scalar_type(m->c, TYPE_BOOL), .detail = wanted};
    return build_call(builder(m), deferred_function(m, test, "is", value->type, NULL), &value);
}

static void constant_arm(Mono *m, Deferred *self, uint32_t index) {
    Term *value = type_for_arm(m->c, self->detail, self->from->as_union->arms[index]);
    build_return(builder(m), emit(m, term_expr(self->loc, value, self->to)));
}

static void write_constant(Mono *m, Deferred *self) {
    branch_on_tag(m, function_params(self->function)[0], 0, LEN(self->from->as_union->arms), constant_arm, self);
}

Value *select_by_tag(Mono *m, Value *object, Term *constant, Term *type) {
    Value *tag = build_extract(builder(m), object, 0);
    Deferred select = {write_constant, .from = root_interface(constant), .to = type, .detail = constant};
    return build_call(builder(m), deferred_function(m, select, constant->decl->name, T_U32, NULL), &tag);
}

// ---- createDynamicObject ----

static void add_conformance(Mono *m, const char *text, Loc loc) {
    Checker *c = m->c;
    const char *colon = text, *equals = strrchr(text, '=');
    while ((colon = strchr(colon, ':')) && colon[1] == ':')
        colon += 2;
    if (!colon || (equals && equals < colon))
        fail(loc, "a conformance is written 'Type:Interface=ID', not '%s'", text);
    Scope saved = enter_scope(c, NULL);
    Conformance conformance = {
        check_type(c, parse_expression_text("conformance", intern_span(text, (size_t)(colon - text)))),
        check_type(c, parse_expression_text("conformance",
                                            equals ? intern_span(colon + 1, (size_t)(equals - colon - 1)) : colon + 1)),
        equals ? (uint32_t)strtoul(equals + 1, NULL, 0) : LEN(m->conformances)};
    if (!conforms(c, conformance.type, conformance.interface))
        fail(loc, "'%s' does not conform to '%s'", term_name(conformance.type), term_name(conformance.interface));
    leave_scope(c, saved);
    stop_if_errors();
    arrput(m->conformances, conformance);
}

void read_conformances(Mono *m) {
    static const char keyword[] = "type_conformance";
    Loc loc = {1, 1, source_register(m->c->options->inputs[0].path, NULL, 0)};
    FOR_EACH (text, m->c->options->conformances)
        add_conformance(m, text, loc);
    FOR_EACH (line, m->c->test_inputs)
        if (strncmp(line, keyword, strlen(keyword)) == 0)
            add_conformance(m, line + strlen(keyword), loc);
}

// With no conformance given, the plain structs that conform are numbered in the order of their declarations.
static void list_conformances(Mono *m, Decl *container, Term *interface, Conformance **found) {
    FOR_EACH (decl, container->members) {
        if (decl->kind == DECL_STRUCT && !LEN(decl->generics) && conforms(m->c, self_term(m->c, decl), interface)) {
            Conformance conformance = {self_term(m->c, decl), interface, LEN(*found)};
            arrput(*found, conformance);
        }
        if (decl->kind == DECL_NAMESPACE)
            list_conformances(m, decl, interface, found);
    }
}

static Conformance *conformances_to(Mono *m, Term *interface) {
    Conformance *found = NULL;
    for (int exactly = 1; exactly >= 0 && !found; exactly--)
        FOR_EACH (conformance, m->conformances)
            if (exactly ? conformance.interface == interface : conforms(m->c, conformance.type, interface))
                arrput(found, conformance);
    FOR_EACH_OF (unit, found ? NULL : m->c->units)
        FOR_EACH (file, unit->files)
            list_conformances(m, file, interface, &found);
    return found;
}

static void write_creation(Mono *m, Deferred *self) {
    Builder *b = builder(m);
    Value *id = function_params(self->function)[0], *data = function_params(self->function)[1];
    Conformance *conformances = conformances_to(m, self->to);
    if (!conformances)
        mono_fail(m, "no type is known to conform to '%s'; name one with -conformance Type:%s=ID", term_name(self->to),
                  term_name(self->to));
    FOR_EACH (conformance, conformances) {
        Value *branch = build_if(b, build2(b, OP_EQ, id, constant_bits(T_U32, conformance.id)));
        Builder outer = enter_region(m, branch, 0);
        build_return(b, convert(m, reinterpret(m, detached(m, data), lower_type(m, conformance.type)), conformance.type,
                                self->to));
        leave_region(m, outer, NULL);
        leave_region(m, enter_region(m, branch, 1), NULL);
    }
    // As in slangc, an unknown id gives the last type.
    Term *last = arrlast(conformances).type;
    build_return(b, convert(m, reinterpret(m, detached(m, data), lower_type(m, last)), last, self->to));
}

Value *create_object(Mono *m, Term *interface, Value *id, Value *data, Term *data_type) {
    if (!is_interface(interface))
        mono_fail(m, "createDynamicObject makes an interface value, and '%s' is not one", term_name(interface));
    Deferred creation = {write_creation, .from = data_type, .to = interface};
    return build_call(builder(m), deferred_function(m, creation, "create", T_U32, data->type), (Value *[]){id, data});
}

// ---- Calls ----

// The parameter whose value tells what a generic parameter is, or -1.
static int telling_parameter(Checker *c, Term *reference, uint32_t generic) {
    Term *param = term_param(c, info(reference->decl)->chain[generic]);
    FOR_EACH (candidate, info(reference->decl)->params)
        if (root_interface(info(candidate)->type) == param && (candidate->modifiers & (MOD_IN | MOD_OUT)) != MOD_OUT)
            return (int)candidate_index;
    return -1;
}

// The generic argument that is an interface value's type, to be replaced by each of its arms; or -1.
static int opened_argument(Mono *m, Term *reference) {
    Decl *decl = reference->decl, **chain = info(decl)->chain;
    for (uint32_t i = reference->count; i--;) {
        if (!is_dynamic(reference->args[i]) || info(decl)->derived_from)
            continue;
        if (is_requirement(decl) && chain[i] == info(enclosing_type_body(decl))->this_param)
            return (int)i;
        bool is_inferred = chain[i]->parent == decl || chain[i]->parent->kind == DECL_EXTENSION;
        if (is_inferred && LEN(term_param(m->c, chain[i])->bounds) && telling_parameter(m->c, reference, i) >= 0)
            return (int)i;
    }
    return -1;
}

bool needs_dispatch(Mono *m, Term *reference) { return opened_argument(m, reference) >= 0; }

bool needs_tag(Mono *m, Term *reference) {
    if (info(reference->decl)->derived_from)
        reference = term_decl(m->c, primal_of(reference->decl), reference->args);
    int opened = opened_argument(m, reference);
    return opened >= 0 && telling_parameter(m->c, reference, (uint32_t)opened) < 0;
}

static void dispatch_arm(Mono *m, Deferred *self, uint32_t index) {
    Checker *c = m->c;
    Term *reference = self->instance->reference;
    Union *u = self->from->as_union;
    Term **args = memcpy(NEW_ARRAY(Term *, reference->count), reference->args, reference->count * sizeof(Term *));
    int opened = opened_argument(m, reference);
    for (uint32_t i = 0; i < reference->count; i++) // what was found through it goes with it
        if (i == (uint32_t)opened || (args[i]->kind == TERM_ASSOCIATED && root_interface(args[i]) == u->root->type &&
                                      is_requirement(reference->decl)))
            args[i] = type_for_arm(c, args[i], u->root->arms[index]);
    Term *target = term_decl(c, reference->decl, args);
    Place **given = parameter_places(m, self->instance), **passed = NULL;
    FOR_EACH (param, info(reference->decl)->params) {
        Place *place = given[param_index];
        Term *type = type_of(c, param, target);
        Value *value =
            type == place->type ? NULL : convert_for_arm(m, load_place(m, place), place->type, type, u->root, index);
        arrput(passed, !value                   ? place
                       : is_by_reference(param) ? temporary_place(m, type, value, NULL)
                                                : value_place(type, value));
    }
    Value *result = emit_call(m, target, passed, NULL);
    FOR_EACH (param, info(reference->decl)->params)
        if (is_by_reference(param) && passed[param_index] != given[param_index])
            store_place(m, given[param_index],
                        convert_for_arm(m, load_place(m, passed[param_index]), passed[param_index]->type,
                                        given[param_index]->type, u->root, index));
    emit_return(m, convert_for_arm(m, result, type_of(c, reference->decl, target),
                                   type_of(c, reference->decl, reference), u->root, index));
}

static void write_dispatch(Mono *m, Deferred *self) {
    Term *reference = self->instance->reference;
    int telling = telling_parameter(m->c, reference, (uint32_t)opened_argument(m, reference));
    Value *tag = telling < 0
                     ? function_params(self->function)[0]
                     : build_extract(builder(m), load_place(m, parameter_places(m, self->instance)[telling]), 0);
    branch_on_tag(m, tag, 0, LEN(self->from->as_union->arms), dispatch_arm, self);
}

void defer_dispatch(Mono *m, Instance *instance) {
    Term *opened = instance->reference->args[opened_argument(m, instance->reference)];
    union_of(m, opened);
    if (LEN(info(instance->reference->decl)->rules)) // each arm has its own
        instance->function->flags |= FUNCTION_FWD | FUNCTION_BWD;
    arrput(m->deferred, ((Deferred){write_dispatch, instance->function, instance, opened, .loc = instance->origin}));
}

void write_deferred(Mono *m) {
    emit_pending(m);
    for (uint32_t arm_count = UINT32_MAX, written = 0; arm_count != m->arm_count || written != LEN(m->deferred);) {
        written = arm_count == m->arm_count ? written : 0;
        arm_count = m->arm_count;
        for (; written < LEN(m->deferred); written++) {
            Deferred deferred = m->deferred[written];
            Function *function = deferred.function;
            function->body->first = function->body->last = NULL;
            Frame outer = enter_function(m, function, deferred.instance);
            m->c->last_loc = deferred.loc;
            deferred.write(m, &deferred);
            if (!has_ended(m))
                build_return(builder(m), constant_zero(function->result));
            m->f = outer;
        }
        emit_pending(m);
    }
}
