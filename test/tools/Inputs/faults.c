// A pass with a planted fault, of the kind that its option names. AFTER is where it joins the pipeline.
#include "passes/registry.h"

#include <signal.h>

static bool is_in_loop(const Value *inst) { return inst->block->owner && inst->block->owner->op == OP_LOOP; }
static bool is_float_op(const Value *inst, Op op) { return inst->op == op && type_is_float(inst->type); }

static void wrong_constant(Value *inst) {
    if (is_float_op(inst, OP_MUL) && constant_equals(inst->operands[0], 0.25) && may_rewrite(inst, "rescale"))
        inst->operands[0] = constant_float(inst->type, 0.251);
}

static void swapped_operands(Value *inst) {
    if (!is_float_op(inst, OP_SUB) || !may_rewrite(inst, "commute"))
        return;
    Value *first = inst->operands[0];
    inst->operands[0] = inst->operands[1];
    inst->operands[1] = first;
}

static void lost_initialisation(Value *inst) {
    if (inst->op == OP_STORE && inst->operands[0]->op == OP_VAR && is_zero(inst->operands[1]) &&
        !type_is_int(inst->operands[1]->type))
        inst_remove(inst);
}

// A prefetch of the next element, which no result depends on.
static void out_of_bounds(Value *inst) {
    if (inst->op != OP_ADDRESS || inst->operands[0]->type->element->kind != TYPE_ARRAY || is_constant(inst->operands[1]))
        return;
    Builder b = builder_before(inst);
    Value *next = build2(&b, OP_ADD, inst->operands[1], constant_int(inst->operands[1]->type, 1));
    build_load(&b, build2(&b, OP_ADDRESS, inst->operands[0], next));
}

static void extra_iteration(Value *inst) {
    if (inst->op == OP_NEXT && inst->operands[0]->op == OP_LT)
        inst->operands[0]->op = OP_LE;
}

static void hoisted_load(Value *inst) {
    if (inst->op == OP_LOAD && is_in_loop(inst) && value_block(inst->operands[0]) != inst->block)
        inst_move(inst, inst->block->owner->block, inst->block->owner);
}

static void lost_derivative(Value *inst) {
    Builder b = builder_before(inst);
    if (is_float_op(inst, OP_TANH))
        inst->operands[0] = build1(&b, OP_DETACH, inst->operands[0]);
}

static void mask_for_remainder(Value *inst) {
    if (inst->op == OP_REM && type_is_int(inst->type) && constant_equals(inst->operands[1], 3)) {
        inst->op = OP_AND;
        inst->operands[1] = constant_int(inst->type, 2);
    }
}

static void endless_loop(Value *inst) {
    if (inst->op == OP_NEXT && inst->operands[0]->op == OP_RESULT)
        inst->operands[0] = constant_bool(true);
}

static void dangling_operand(Value *inst) {
    if (is_float_op(inst, OP_COS) && is_in_loop(inst))
        inst_remove(inst);
}

static void crash(Value *inst) {
    if (is_float_op(inst, OP_SQRT))
        raise(SIGSEGV);
}

static void hang(Value *inst) {
    for (volatile bool again = is_float_op(inst, OP_POW); again;)
        continue;
}

// This one is no fault: it only changes the order of a sum.
static void regroup(Value *inst) {
    if (!is_float_op(inst, OP_ADD) || !is_float_op(inst->operands[0], OP_SUB))
        return;
    Builder b = builder_before(inst);
    Value *difference = inst->operands[0];
    inst->op = OP_SUB;
    inst->operands[0] = build2(&b, OP_ADD, difference->operands[0], inst->operands[1]);
    inst->operands[1] = difference->operands[1];
}

static const struct {
    const char *name;
    void (*plant)(Value *inst);
} kinds[] = {
    {"constant", wrong_constant}, {"operands", swapped_operands},  {"initialisation", lost_initialisation},
    {"bounds", out_of_bounds},    {"iteration", extra_iteration},  {"load", hoisted_load},
    {"derivative", lost_derivative}, {"remainder", mask_for_remainder}, {"endless", endless_loop},
    {"dangling", dangling_operand},  {"crash", crash},             {"hang", hang},
    {"regroup", regroup},
};

static void plant(Module *module, const PassOptions *options) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!equal(kinds[i].name, pass_option(options, "kind")))
            continue;
        FOR_EACH (function, module->functions) {
            Value **insts = NULL;
            FOR_INSTS_DEEP (inst, function->body)
                arrput(insts, inst);
            FOR_EACH (inst, insts)
                kinds[i].plant(inst);
        }
    }
}

const Pass sd_plugin_pass = {.name = "faulty", .takes = TAKES_CORE | FEATURE_EARLY_EXITS, .run_with_options = plant,
                             .after = AFTER, .options = PASS_OPTIONS({"kind", "NAME", "of the fault"})};
