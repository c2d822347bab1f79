// Memory in every address space. Its derivatives lie in a shadow: a tangent is written and read as the value is, and an
// adjoint goes the other way. A read adds to the shadow, a write takes from it, and a sum reads it.
#include "passes/autodiff/rules/rules.h"

static Value *no_tangent(const Forward *f, Builder *b, Value *inst) {
    (void)f, (void)b, (void)inst;
    return NULL;
}

// The sweep declares a variable's shadow, and finds addresses in it, where it needs them.
static void no_adjoint(Reverse *r, Value *inst, Value *adjoint) { (void)r, (void)inst, (void)adjoint; }

// ---- Variables ----

static Value *var_forward(const Forward *f, Builder *b, Value *inst) {
    (void)f;
    Type *type = inst->type->element;
    Value *shadow = build_var(b, type_differential(type), derivative_name(inst));
    if (!type_contains(type, TYPE_ARRAY) || type_has_custom_differential(type))
        build_store(b, shadow, build_zero_differential(b, type));
    return shadow;
}

const Rule var_rule = {var_forward, no_adjoint};

static Value *address_forward(const Forward *f, Builder *b, Value *inst) {
    Value *whole = inst->operands[0];
    return build2(b, OP_ADDRESS, tangent_of(f, whole), differential_index(whole->type->element, inst->operands[1]));
}

const Rule address_rule = {address_forward, no_adjoint};

static Value *load_forward(const Forward *f, Builder *b, Value *inst) {
    Value *shadow = tangent_of(f, inst->operands[0]);
    return shadow ? build_load(b, shadow) : NULL;
}

static void load_reverse(Reverse *r, Value *inst, Value *adjoint) {
    if (is_active(r, inst->operands[0]))
        add_to_shadow(r, inst->operands[0], adjoint);
}

const Rule load_rule = {load_forward, load_reverse};

static Value *store_forward(const Forward *f, Builder *b, Value *inst) {
    Value *shadow = tangent_of(f, inst->operands[0]);
    if (shadow)
        build_store(b, shadow, tangent_or_zero(f, b, inst->operands[1]));
    return NULL;
}

static void store_reverse(Reverse *r, Value *inst, Value *adjoint) {
    (void)adjoint;
    add_adjoint(r, inst->operands[1], take_from_memory(r, inst->operands[0]));
}

const Rule store_rule = {store_forward, store_reverse};

// ---- Buffers, uniforms, textures and shared memory ----

// The differential of a differentiable pointer moves with it, in both modes.
static Value *offset_forward(const Forward *f, Builder *b, Value *inst) {
    return build2(b, OP_OFFSET, tangent_or_zero(f, b, inst->operands[0]), inst->operands[1]);
}

const Rule offset_rule = {offset_forward, no_adjoint};

static Value *written_value(const Value *inst) { return inst->operands[inst->operand_count - 1]; }

static void accumulate(Builder *b, const ShadowedAccess *access, Value *shadow, Value *term) {
    Value *sum = build_exact(b, OP_ACCUMULATE, T_VOID, 2, (Value *[]){shadow, term});
    if (access->is_ordered)
        sum->flags |= VALUE_ORDERED;
}

static Value *read_forward(const Forward *f, Builder *b, Value *inst) {
    return build_load(b, shadowed_access(f->d, inst)->shadow);
}

static void read_reverse(Reverse *r, Value *inst, Value *adjoint) {
    const ShadowedAccess *access = shadowed_access(r->d, inst);
    Value *shadow = saved(&r->b, access->shadow), *term = build1(&r->b, OP_GRADIENT, adjoint);
    if (access->is_exclusive)
        build_store(&r->b, shadow, build2(&r->b, OP_ADD, build_load(&r->b, shadow), term));
    else
        accumulate(&r->b, access, shadow, term);
}

const Rule read_rule = {read_forward, read_reverse};

static Value *write_forward(const Forward *f, Builder *b, Value *inst) {
    build_store(b, shadowed_access(f->d, inst)->shadow, tangent_or_zero(f, b, written_value(inst)));
    return NULL;
}

// If many threads have written the same value to one address, only one of them may get its adjoint.
static Value *take_atomically(Builder *b, Value *shadow) {
    Type *type = shadow->type->element;
    if (type_is_scalar(type))
        return build2(b, OP_ATOMIC_EXCHANGE, shadow, constant_zero(type));
    Value *lanes[4];
    for (uint32_t lane = 0; lane < type->count; lane++)
        lanes[lane] = take_atomically(b, build_address(b, shadow, lane));
    return build_construct(b, type, lanes);
}

static Value *is_first_group_along(Builder *b, uint32_t axes) {
    Value *group = build_exact(b, OP_GROUP_ID, type_vector(T_U32, 3), 0, NULL), *bits = constant_zero(T_U32);
    for (uint32_t axis = 0; axis < 3; axis++)
        if (axes & 1U << axis)
            bits = build2(b, OP_OR, bits, build_extract(b, group, axis));
    return build2(b, OP_EQ, bits, constant_zero(T_U32));
}

static Value *take_from_shadow(Builder *b, const ShadowedAccess *access) {
    Value *shadow = saved(b, access->shadow);
    if (access->may_be_contended)
        return take_atomically(b, shadow);
    Value *adjoint = build_load(b, shadow), *zero = constant_zero(adjoint->type);
    if (!access->unused_axes) {
        build_store(b, shadow, zero);
        return adjoint;
    }
    Value *is_first = is_first_group_along(b, access->unused_axes), *branch = build_if(b, is_first);
    Builder then = builder_in(b, branch, 0), otherwise = builder_in(b, branch, 1);
    build_store(&then, shadow, zero);
    build_yield(&then, 0, NULL);
    build_yield(&otherwise, 0, NULL);
    return build3(b, OP_SELECT, is_first, adjoint, zero);
}

static void undo_write(Builder *b, Value *inst, Value *overwritten) {
    Value *place = saved(b, inst->operands[0]);
    if (inst->op != OP_TEXTURE_STORE)
        return build_store(b, place, saved(b, overwritten));
    Value *position = saved(b, inst->operands[1]);
    build3(b, OP_TEXTURE_STORE, place, position, saved(b, overwritten));
}

static void write_reverse(Reverse *r, Value *inst, Value *adjoint) {
    (void)adjoint;
    const ShadowedAccess *access = shadowed_access(r->d, inst);
    if (access->shadow)
        add_adjoint(r, written_value(inst), take_from_shadow(&r->b, access));
    if (access->overwritten)
        undo_write(&r->b, inst, access->overwritten);
}

const Rule write_rule = {write_forward, write_reverse};

static Value *sum_forward(const Forward *f, Builder *b, Value *inst) {
    const ShadowedAccess *access = shadowed_access(f->d, inst);
    if (tangent_of(f, written_value(inst)))
        accumulate(b, access, access->shadow, tangent_of(f, written_value(inst)));
    return NULL;
}

static void sum_reverse(Reverse *r, Value *inst, Value *adjoint) {
    (void)adjoint;
    Value *term = written_value(inst), *shadow = shadowed_access(r->d, inst)->shadow;
    if (!is_active(r, term))
        return;
    if (r->d->keeps_sums && shadow->type->space != SPACE_SHARED)
        add_adjoint(r, term, constant_float(term->type, 1));
    else
        add_adjoint(r, term, build_load(&r->b, saved(&r->b, shadow)));
}

const Rule sum_rule = {sum_forward, sum_reverse};

// What orders a write before a read in the primal orders their adjoints the other way round.
static void barrier_reverse(Reverse *r, Value *inst, Value *adjoint) {
    (void)adjoint;
    build_exact(&r->b, inst->op, T_VOID, 0, NULL);
}

const Rule barrier_rule = {no_tangent, barrier_reverse};
