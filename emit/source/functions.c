// Functions and their statements: which values get a variable, and how regions become control flow.
#include "emit/source/source.h"

enum { DEEPEST_NESTING = 8 };

typedef enum {
    FORM_STATEMENT, // with a variable, if it has a result
    FORM_NESTED,    // written where its one use is
    FORM_PATH,      // a member or an address, written out at each use
    FORM_UNUSED,
} Form;

// Positions are the ids of the instructions that are statements.
typedef struct {
    const char *text;
    Value *user;     // the last one
    Value *variable; // the value whose variable it lies in, or a part of
    Value *carrier;  // the loop parameter that takes it at the end of the iteration
    uint32_t last_read;
    Form form;
    uint8_t depth;
    bool shared;  // it is read more than once, or in another region
    bool updated; // by an `insert`
} Plan;

typedef struct {
    Emitter *e;
    Plan *plans; // by id
} Writer;

// ---- What functions must be handed ----

const Op builtin_ops[BUILTIN_COUNT] = {OP_THREAD_ID,   OP_GROUP_ID,   OP_GROUP_SIZE,
                                       OP_GROUP_COUNT, OP_LANE_INDEX, OP_LANE_COUNT};

uint32_t builtin_bit(Op op) {
    for (uint32_t i = 0; i < BUILTIN_COUNT; i++)
        if (builtin_ops[i] == op)
            return 1U << i;
    fail(NO_LOC, "'%s' is not legal for this target; run sd-legalize", op_info[op].name);
}

static uint32_t needs_of(Emitter *e, Value *inst) {
    uint32_t needs = inst->op == OP_CALL && !(inst->callee->flags & FUNCTION_ENTRY) ? e->needs[inst->callee->id] : 0;
    if (is_builtin_op(inst->op))
        needs |= !LEN(e->rules[inst->op]) ? builtin_bit(inst->op) : 0;
    if (LEN(e->rules[inst->op]) && e->rules[inst->op][0]->kinds & CONTEXT)
        needs |= NEEDS_CONTEXT;
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (inst->operands[i]->op == OP_GLOBAL && e->dialect->context_spaces >> inst->operands[i]->type->space & 1)
            needs |= NEEDS_CONTEXT;
    return needs;
}

void find_needs(Emitter *e) {
    e->needs = NEW_ARRAY(uint32_t, LEN(e->module->functions));
    FOR_EACH (function, e->call_order) {
        if (function->flags & FUNCTION_ENTRY && e->target == TARGET_C)
            e->needs[function->id] = NEEDS_CONTEXT;
        FOR_INSTS_DEEP (inst, function->body)
            e->needs[function->id] |= needs_of(e, inst);
    }
}

// ---- Planning, from the last instruction to the first ----

static bool has_statement_rule(Emitter *e, Value *inst) {
    if (inst->op == OP_TEXTURE_ATOMIC)
        return true;
    const Rule *rule = op_info[inst->op].shape == SHAPE_ATOMIC || inst->op == OP_LENGTH ? find_rule(e, inst) : NULL;
    return rule && rule->kinds & STATEMENT;
}

static bool needs_precise_variable(const Emitter *e, const Value *inst) {
    return e->dialect->precise && is_precise(inst);
}

static bool is_path(const Emitter *e, Value *inst) {
    switch (inst->op) {
    case OP_ADDRESS:
    case OP_ELEMENT:
    case OP_BYTE_ELEMENT:
    case OP_STEPS: return true;
    case OP_EXTRACT: return !inst->name && is_constant(inst->operands[1]);
    case OP_LOAD: // vector code would read and check it again after each store
        return type_is_resource(inst->type) && inst->operands[0]->type->space == SPACE_UNIFORM &&
               !is_vectorized(e->function);
    default: return is_builtin_op(inst->op) && !inst->name;
    }
}

// Whether `user` can have the operand written out in its own text, which then evaluates it exactly once.
static bool takes_expression(Emitter *e, Value *user, Value *operand) {
    if (user->op == OP_NEXT)
        return user->operands[0] == operand;
    if (user->op == OP_SELECT &&
        user->operands[0]->type->kind != TYPE_WIDE) // an arm that does work would become a branch
        return user->operands[0] == operand;
    if (op_info[user->op].shape == SHAPE_WIDE && operand->type->kind == TYPE_BUFFER) // its size is checked too
        return false;
    return user->op != OP_TARGET_CODE && !is_texture_op(user->op) && !has_statement_rule(e, user);
}

static bool changes_nothing(Value *inst) {
    return !is_control(inst) && !is_terminator(inst) && inst->op != OP_CALL &&
           !(effects_of(inst) & (EFFECT_WRITES_LOCAL | EFFECT_WRITES_OUTSIDE | EFFECT_CONVERGENT));
}

// `next_change` is the position of the next instruction in the region that may write memory.
static Form choose_form(Writer *w, Value *inst, uint32_t next_change) {
    Plan *plan = &w->plans[inst->id];
    if (!changes_nothing(inst))
        return FORM_STATEMENT;
    if (!plan->user)
        return FORM_UNUSED;
    if (is_path(w->e, inst))
        return FORM_PATH;
    if (inst->name || plan->shared || plan->depth > DEEPEST_NESTING || inst->op == OP_VAR || inst->op == OP_INSERT)
        return FORM_STATEMENT;
    bool is_initializer = inst->op == OP_CONSTRUCT && inst->type->kind != TYPE_VECTOR && !w->e->dialect->braces;
    if (is_initializer || has_statement_rule(w->e, inst) || needs_precise_variable(w->e, inst))
        return FORM_STATEMENT;
    bool reads_what_changes = effects_of(inst) & (EFFECT_READS_LOCAL | EFFECT_READS_OUTSIDE);
    bool same_line =
        is_terminator(plan->user) || !inst->loc.line || !plan->user->loc.line || inst->loc.line == plan->user->loc.line;
    if ((reads_what_changes && plan->last_read > next_change) || !same_line)
        return FORM_STATEMENT;
    return takes_expression(w->e, plan->user, inst) ? FORM_NESTED : FORM_STATEMENT;
}

static void plan_operands(Writer *w, Value *inst) {
    Plan *plan = &w->plans[inst->id];
    bool is_statement = plan->form == FORM_STATEMENT;
    bool is_repeated = plan->form == FORM_PATH && (plan->shared || !takes_expression(w->e, plan->user, inst));
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *value = inst->operands[i];
        if (!is_local_value(value))
            continue;
        Plan *operand = &w->plans[value->id];
        operand->shared |= operand->user || value_block(value) != inst->block || is_repeated;
        operand->user = inst;
        operand->last_read = MAX(operand->last_read, is_statement ? inst->id : plan->last_read);
        operand->depth = is_statement ? 1 : MIN(plan->depth, DEEPEST_NESTING) + 1;
        operand->updated |= inst->op == OP_INSERT && i == 0;
        if (inst->op == OP_NEXT && i > 0 && value_block(value) == inst->block)
            operand->carrier = inst->block->params[i - 1];
    }
}

static void plan_region(Writer *w, Block *region) {
    uint32_t next_change = UINT32_MAX;
    FOR_INSTS_REVERSED (inst, region) {
        FOR_REGIONS (inner, inst)
            plan_region(w, inner);
        w->plans[inst->id].form = choose_form(w, inst, next_change);
        if (w->plans[inst->id].form != FORM_UNUSED)
            plan_operands(w, inst);
        if (!changes_nothing(inst))
            next_change = inst->id;
    }
}

// ---- Writing ----

static const char *value_text(Writer *w, Value *value) {
    if (is_local_value(value))
        return w->plans[value->id].text;
    return is_constant(value) ? constant_text(w->e, value) : global_address(w->e, value->global);
}

static const char **operand_texts(Writer *w, Value *inst) {
    const char **texts = NEW_ARRAY(const char *, inst->operand_count);
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *operand = is_stepping_index(inst, i) ? inst->operands[i]->operands[0] : inst->operands[i];
        bool is_table = (inst->op == OP_EXTRACT || inst->op == OP_GATHER) && i == 0 && is_constant(operand) &&
                        type_is_aggregate(operand->type);
        texts[i] = is_table ? "" : value_text(w, operand);
    }
    return texts;
}

// `initial` may be NULL.
static const char *declare(Emitter *e, Type *type, const char *wanted, bool changes, const char *initial) {
    const char *name = claim_local_name(e, wanted);
    const char *head = FILL(e, changes ? e->dialect->variable : e->dialect->immutable, type_text(e, type), name);
    write_line(e, initial ? JOIN(head, " = ", initial, ";") : JOIN(head, ";"));
    return name;
}

static void give_variable(Writer *w, Value *value, bool changes, const char *initial) {
    Plan *plan = &w->plans[value->id];
    plan->text = declare(w->e, value->type, value->name, changes || plan->updated, initial);
    plan->variable = value;
}

// Moves `value` into the variable of `owner` if nothing reads that any more.
static bool take_over_variable(Writer *w, Value *value, Value *owner) {
    if (!owner || !is_local_value(owner) || w->plans[owner->id].form != FORM_STATEMENT)
        return false;
    Value *variable = w->plans[owner->id].variable;
    if (!variable || value_block(variable) != value->block || w->plans[variable->id].last_read > value->id)
        return false;
    Plan *plan = &w->plans[value->id];
    plan->variable = variable;
    plan->text = w->plans[variable->id].text;
    w->plans[variable->id].last_read = plan->last_read;
    return true;
}

static void write_assignment(Emitter *e, const char *place, const char *value) {
    write_line(e, JOIN(place, " = ", value, ";"));
}

static void write_insert(Writer *w, Value *inst, const char **operands) {
    Value *index = inst->operands[1];
    if (!take_over_variable(w, inst, inst->operands[0]))
        give_variable(w, inst, true, operands[0]);
    if (is_constant(index) && index->bits >= type_member_count(inst->type))
        return;
    const char *member = member_text(w->e, inst->type, w->plans[inst->id].text, is_constant(index) ? NULL : operands[1],
                                     is_constant(index) ? (uint32_t)index->bits : 0);
    write_assignment(w->e, member, operands[2]);
}

static void write_region(Writer *w, Block *region);

static void declare_results(Writer *w, Value *branch) {
    FOR_EACH (result, branch->control->results)
        if (w->plans[result->id].user)
            give_variable(w, result, true, NULL);
}

static const char *labels_text(Emitter *e, Value *const *labels, uint32_t count) {
    Text text = NULL;
    text_append(&text, count ? "case " : "default");
    for (uint32_t i = 0; i < count; i++)
        text_printf(&text, "%s%s", !i ? "" : e->target == TARGET_WGSL ? ", " : ": case ", constant_text(e, labels[i]));
    text_append(&text, ":");
    return text;
}

static void write_switch(Writer *w, Value *inst) {
    Emitter *e = w->e;
    Value **labels = inst->operands + 1;
    declare_results(w, inst);
    write_location(e, inst->loc);
    open_scope(e, JOIN("switch (", value_text(w, inst->operands[0]), ")"));
    FOR_REGIONS (region, inst) {
        open_scope(e, labels_text(e, labels, region->label_count));
        labels += region->label_count;
        write_region(w, region);
        write_line(e, "break;");
        close_scope(e);
    }
    close_scope(e);
}

static void write_if(Writer *w, Value *inst) {
    Emitter *e = w->e;
    declare_results(w, inst);
    Block **regions = inst->control->regions;
    bool has_results = LEN(inst->control->results) > 0;
    bool has_else = has_results || regions[1]->first != regions[1]->last;
    bool only_else = has_else && !has_results && regions[0]->first == regions[0]->last;
    write_location(e, inst->loc);
    open_scope(e, FILL(e, only_else ? "if (!$0)" : "if ($0)", value_text(w, inst->operands[0])));
    write_region(w, regions[only_else]);
    if (has_else && !only_else) {
        e->depth--;
        open_scope(e, "} else");
        write_region(w, regions[1]);
    }
    close_scope(e);
}

static void write_loop(Writer *w, Value *loop) {
    Emitter *e = w->e;
    Block *body = loop_body(loop);
    for (uint32_t i = 0; i < loop->operand_count; i++) {
        Value *result = loop->control->results[i];
        give_variable(w, body->params[i], true, value_text(w, loop->operands[i]));
        w->plans[result->id].text = w->plans[body->params[i]->id].text;
        w->plans[result->id].variable = result;
    }
    const char *hint = loop->flags & VALUE_KEEP_LOOP                       ? e->dialect->keep_loop
                       : loop->flags & (VALUE_UNROLL | VALUE_FORCE_UNROLL) ? e->dialect->unroll_loop
                                                                           : NULL;
    write_location(e, loop->loc);
    if (hint)
        write_line(e, hint);
    open_scope(e, e->dialect->loop);
    write_region(w, body);
    close_scope(e);
}

// Whether the value's text may mean something else once the loop's parameters have been assigned.
static bool may_read_parameter(Writer *w, Value *value, Block *body) {
    if (!is_local_value(value))
        return false;
    Plan *plan = &w->plans[value->id];
    if (plan->form == FORM_PATH && value->op == OP_EXTRACT)
        return may_read_parameter(w, value->operands[0], body);
    return plan->form != FORM_STATEMENT ||
           (plan->variable && plan->variable->op == OP_PARAM && plan->variable->block == body);
}

// The parameters are assigned in order, so a value that reads an earlier one is copied first.
static void write_next(Writer *w, Value *next) {
    Emitter *e = w->e;
    Block *body = next->block;
    const char **texts = operand_texts(w, next);
    bool assigns = false;
    for (uint32_t i = next->operand_count; i-- > 0;) {
        if (i > 0 && texts[i] == w->plans[body->params[i - 1]->id].text)
            continue;
        assigns |= i > 0;
        if (assigns && may_read_parameter(w, next->operands[i], body))
            texts[i] = declare(e, next->operands[i]->type, NULL, false, texts[i]);
    }
    for (uint32_t i = 1; i < next->operand_count; i++)
        if (texts[i] != w->plans[body->params[i - 1]->id].text)
            write_assignment(e, w->plans[body->params[i - 1]->id].text, texts[i]);
    write_line(e, FILL(e, "if (!$0) { break; }", texts[0]));
}

static void write_yield(Writer *w, Value *yield) {
    for (uint32_t i = 0; i < yield->operand_count; i++) {
        Plan *result = &w->plans[yield->block->owner->control->results[i]->id];
        if (result->user)
            write_assignment(w->e, result->text, value_text(w, yield->operands[i]));
    }
}

static void write_operation(Writer *w, Value *inst) {
    Emitter *e = w->e;
    Plan *plan = &w->plans[inst->id];
    const char **operands = operand_texts(w, inst);
    if (inst->op == OP_INSERT) {
        write_insert(w, inst, operands);
    } else if (has_statement_rule(e, inst)) {
        give_variable(w, inst, true, NULL);
        e->result = plan->text;
        write_line(e, instruction_text(e, inst, operands));
    } else if (needs_precise_variable(e, inst)) {
        plan->text = claim_local_name(e, inst->name);
        write_assignment(e, FILL(e, e->dialect->precise, type_text(e, inst->type), plan->text),
                         instruction_text(e, inst, operands));
    } else {
        e->result_unused = !plan->user;
        const char *text = instruction_text(e, inst, operands);
        bool is_initializer = text[0] == '{';
        if (!plan->user)
            write_line(e, JOIN(text, *text ? ";" : ""));
        else if (!is_initializer && take_over_variable(w, inst, plan->carrier))
            write_assignment(e, plan->text, text);
        else
            give_variable(w, inst, false, text);
    }
}

static void write_statement(Writer *w, Value *inst) {
    Emitter *e = w->e;
    if (!is_control(inst) && (!is_terminator(inst) || inst->operand_count))
        write_location(e, inst->loc);
    switch (inst->op) {
    case OP_VAR: w->plans[inst->id].text = JOIN("&", declare(e, inst->type->element, inst->name, true, NULL)); break;
    case OP_IF: write_if(w, inst); break;
    case OP_SWITCH: write_switch(w, inst); break;
    case OP_LOOP: write_loop(w, inst); break;
    case OP_NEXT: write_next(w, inst); break;
    case OP_YIELD: write_yield(w, inst); break;
    case OP_RETURN:
        if (inst->operand_count)
            write_line(e, JOIN("return ", value_text(w, inst->operands[0]), ";"));
        break;
    default: write_operation(w, inst);
    }
}

static void write_region(Writer *w, Block *region) {
    FOR_INSTS (inst, region) {
        Plan *plan = &w->plans[inst->id];
        if (inst->loc.line)
            w->e->place = inst->loc;
        if (plan->form == FORM_STATEMENT)
            write_statement(w, inst);
        else if (plan->form != FORM_UNUSED)
            plan->text = instruction_text(w->e, inst, operand_texts(w, inst));
    }
}

const char **begin_function(Emitter *e, Function *function) {
    begin_local_names(e);
    e->function = function;
    e->place = function->loc;
    arrfree(e->parameters);
    const char **declarations = NULL;
    FOR_EACH (param, function_params(function)) {
        const char *name = claim_local_name(e, param->name);
        arrput(e->parameters, name);
        arrput(declarations, parameter_declaration(e, param->type, name, param->flags & VALUE_OUT));
    }
    write_line(e, "");
    write_location(e, function->loc);
    return declarations;
}

void write_body(Emitter *e, Function *function) {
    Writer w = {e, NEW_SCRATCH(Plan, function_number(function))};
    FOR_EACH (param, function_params(function)) {
        bool is_place = param->type->kind == TYPE_POINTER && !e->dialect->has_addresses;
        w.plans[param->id].text = JOIN(is_place ? "&" : "", e->parameters[param->index]);
    }
    plan_region(&w, function->body);
    write_region(&w, function->body);
    scratch_free(w.plans);
    free_uniformity(&e->uniformity);
}

void write_definition(Emitter *e, Function *function, const char *prefix, const char *prologue) {
    const char **parameters = begin_function(e, function);
    uint32_t needs = e->needs[function->id];
    if (needs & NEEDS_CONTEXT)
        arrins(parameters, 0, e->dialect->context);
    for (uint32_t i = 0; i < BUILTIN_COUNT; i++)
        if (needs >> i & 1)
            arrput(parameters, declaration(e, implied_type(builtin_ops[i], 0, NULL), op_info[builtin_ops[i]].name));
    const char *list = comma_list(parameters, LEN(parameters));
    open_scope(e, JOIN(prefix, signature_text(e, function->result, function_text(e, function), list)));
    if (prologue)
        write_line(e, prologue);
    write_body(e, function);
    close_scope(e);
    arrfree(parameters);
}

void write_function(Emitter *e, Function *function) {
    bool is_export = (function->flags & (FUNCTION_EXPORT | FUNCTION_ENTRY)) == FUNCTION_EXPORT;
    const char *prefix = is_export ? e->dialect->export_prefix : e->dialect->function_prefix;
    write_definition(e, function, fill_all(e, prefix, NULL, 0), NULL);
}
