// Interface values. Each is a union of the types that the program ever puts in it: a tag, and a field for each.
// Since instances keep adding arms, the functions that dispatch on one are written last.
#include "frontend/mono/mono.h"

Term *root_interface(Term *type) {
    return type->kind == TERM_ASSOCIATED ? root_interface(associated_base(type)) : type;
}

Term *type_for_arm(Checker *c, Term *type, Term *arm) {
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

// An arm's differential may be known only later than the arm, so the end of the work does them all again.
static void map_arms(Union *u, uint32_t first) {
    Type *lowered = u->lowered, *differential = lowered->differential;
    u->mapped = differential ? MIN(LEN(lowered->fields), LEN(differential->fields)) : 0;
    for (uint32_t i = MAX(first, 1); i < u->mapped; i++)
        if (type_differential(lowered->fields[i].type) == differential->fields[i].type)
            lowered->fields[i].differential = (int32_t)i;
}

static void add_arm(Union *u, Term *arm) {
    if (hmgeti(u->tags, arm) < 0)
        hmput(u->tags, arm, LEN(u->arms));
    arrput(u->arms, arm);
}

static void catch_up(Mono *m, Union *u) {
    while (LEN(u->arms) < LEN(u->root->arms)) {
        Term *arm = type_for_arm(m->c, u->type, u->root->arms[LEN(u->arms)]);
        add_arm(u, arm);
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
        map_arms(follower, follower->mapped);
}

Union *union_of(Mono *m, Term *type) {
    lower_type(m, type);
    return type->as_union;
}

Type *lower_union(Mono *m, Term *type) {
    Union *u = type->as_union = NEW(Union);
    u->type = type;
    u->lowered = type->lowered = module_add_struct(m->module, term_name(type));
    set_attribute_flag(&u->lowered->attributes, ATTR_INTERFACE);
    set_attribute_flag(&u->lowered->attributes, ATTR_UNION);
    type_add_field(u->lowered, "tag", T_U32);
    hmput(m->unions, u->lowered, u);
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
    if (hmgeti(u->tags, type) >= 0)
        return (int)hmget(u->tags, type);
    if (u != u->root)
        return -1;
    add_arm(u, type);
    m->arm_count++;
    int index = (int)LEN(u->arms) - 1;
    update_followers(m, u);
    return index;
}

// Without folding, which would fix the number of fields.
Value *inject(Mono *m, Union *u, uint32_t index, Value *value) {
    Value *tagged = build_exact(builder(m), OP_INSERT, u->lowered, 3,
                                (Value *[]){constant_zero(u->lowered), constant_index(0), constant_bits(T_U32, index)});
    return value ? build_exact(builder(m), OP_INSERT, u->lowered, 3,
                               (Value *[]){tagged, constant_index(index + 1), value})
                 : tagged;
}

static void emit_arms(Mono *m, Value *branch, EmitArm *emit_arm, Deferred *self) {
    for (uint32_t arm = 0; arm < branch->control->region_count; arm++) {
        Builder outer = enter_region(m, branch, arm);
        emit_arm(m, self, arm);
        leave_region(m, outer, NULL);
    }
}

// Each arm returns.
void dispatch_on(Mono *m, Value *selector, EmitArm *emit_arm, Deferred *self) {
    uint32_t count = LEN(self->from->as_union->arms);
    if (count == 1)
        emit_arm(m, self, 0);
    if (count <= 1)
        return;
    bool is_tag = selector->type == T_U32;
    Value *branch = build_control(builder(m), is_tag ? OP_SWITCH : OP_DISPATCH, 1, &selector);
    for (uint32_t tag = 0; tag + 1 < count; tag++) {
        if (is_tag)
            switch_add_case(branch, 1, (Value *[]){constant_bits(T_U32, tag)});
        else
            control_add_region(branch);
    }
    emit_arms(m, branch, emit_arm, self);
}

Function *deferred_function(Mono *m, Deferred wanted, const char *verb, Type *result, Type *param, Type *second) {
    DeferredKey key = {wanted.write, wanted.from, wanted.to, wanted.detail};
    Function *function = hmget(m->deferred_functions, key);
    if (function)
        return function;
    function = wanted.function = module_add_function(m->module, format("%s.%s", term_name(wanted.to), verb), result);
    hmput(m->deferred_functions, key, function);
    wanted.loc = m->f.b.loc;
    function->flags = FUNCTION_FWD | FUNCTION_BWD | (type_diff_kind(result) ? FUNCTION_DIFF_RESULT : 0);
    block_add_param(function->body, param, NULL)->flags = type_diff_kind(param) ? VALUE_DIFF : 0;
    if (second)
        block_add_param(function->body, second, NULL);
    arrput(m->deferred, wanted);
    return function;
}

int known_tag(const Value *value) {
    if (!value || value->op != OP_INSERT || value->operands[0]->op != OP_INSERT)
        return -1;
    const Value *tagged = value->operands[0], *tag = tagged->operands[2];
    return is_zero(tagged->operands[0]) && is_zero(tagged->operands[1]) && is_constant(tag) ? (int)tag->bits : -1;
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
    dispatch_on(m, function_params(self->function)[0], convert_arm, self);
}

Value *convert_dynamic(Mono *m, Value *value, Term *from, Term *to) {
    if (is_interface(from) && is_interface(to) && known_tag(value) >= 0 &&
        conforms(m->c, from->as_union->arms[known_tag(value)], to))
        return convert(m, value->operands[2], from->as_union->arms[known_tag(value)], to);
    if (is_dynamic(from)) {
        Deferred conversion = {write_conversion, .from = from, .to = to};
        return build_call(builder(m), deferred_function(m, conversion, "from", lower_type(m, to), value->type, NULL),
                          &value);
    }
    Union *u = union_of(m, to);
    int index = tag_of(m, u, from);
    if (index < 0)
        mono_fail(m, "cannot tell which '%s' this '%s' is", term_name(to), term_name(from));
    return inject(m, u, (uint32_t)index, value);
}

static void test_arm(Mono *m, Deferred *self, uint32_t index) {
    Value *value = build_extract(builder(m), function_params(self->function)[0], index + 1);
    build_return(builder(m), emit_has_type(m, value, self->from->as_union->arms[index], self->detail));
}

static void write_type_test(Mono *m, Deferred *self) {
    dispatch_on(m, function_params(self->function)[0], test_arm, self);
}

Value *emit_has_type(Mono *m, Value *value, Term *type, Term *wanted) {
    if (!is_dynamic(type) || !value || type == wanted)
        return constant_bool(conforms(m->c, type, wanted));
    Deferred test = {write_type_test, .from = type, .to = scalar_type(m->c, TYPE_BOOL), .detail = wanted};
    return build_call(builder(m), deferred_function(m, test, "is", T_BOOL, value->type, NULL), &value);
}

static void constant_arm(Mono *m, Deferred *self, uint32_t index) {
    Term *value = type_for_arm(m->c, self->detail, self->from->as_union->arms[index]);
    build_return(builder(m), emit(m, term_expr(self->loc, value, self->to)));
}

static void write_constant(Mono *m, Deferred *self) {
    dispatch_on(m, function_params(self->function)[0], constant_arm, self);
}

Value *select_by_tag(Mono *m, Value *object, Term *constant, Term *type) {
    Value *tag = build_extract(builder(m), object, 0);
    Deferred select = {write_constant, .from = root_interface(constant), .to = type, .detail = constant};
    return build_call(builder(m), deferred_function(m, select, constant->decl->name, lower_type(m, type), T_U32, NULL),
                      &tag);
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
                build_return(builder(m), function->result == T_VOID ? NULL : constant_zero(function->result));
            m->f = outer;
        }
        emit_pending(m);
    }
    for (ptrdiff_t i = 0; i < hmlen(m->unions); i++)
        map_arms(m->unions[i].value, 0);
}
