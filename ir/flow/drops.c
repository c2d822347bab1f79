// Says where a derivative comes from, why it is dropped, and what the user can do.
#include "ir/flow/frame.h"

// Each is made once, since trees that differ only in an example are different trees.
static const void *made_for(Flow *flow, const void *key) { return hmget(flow->explanations, key); }

static const Source *make_source(Flow *flow, const void *key, Loc loc, const char *description) {
    Source *source = NEW(Source);
    *source = (Source){loc, description};
    hmput(flow->explanations, key, source);
    return source;
}

static Drop *make_drop(Flow *flow, const void *key, Loc loc, const char *reason, const char *fix) {
    Drop *drop = NEW(Drop);
    *drop = (Drop){loc, reason, fix, NULL};
    hmput(flow->explanations, key, drop);
    return drop;
}

// Without what the front end adds for the function that meets an interface's requirement.
static const char *name_of(const Function *function) {
    const char *name = function_source_name(function), *suffix = strstr(name, ".witness");
    return suffix ? intern_span(name, (size_t)(suffix - name)) : name;
}

static const char *struct_name(Type *type) {
    const char *name = attribute_text(type->attributes, ATTR_NAME);
    return name ? name : type->name;
}

// ---- Sources ----

const Source *parameter_source(Flow *flow, Function *function, Value *param) {
    if (made_for(flow, param))
        return made_for(flow, param);
    return make_source(flow, param, function->loc,
                       format("the parameter '%s' of '%s'", param->name ? param->name : "", name_of(function)));
}

const Source *rule_source(Flow *flow, Function *function) {
    if (made_for(flow, function->rules))
        return made_for(flow, function->rules);
    return make_source(flow, function->rules, function->loc, format("the rule of '%s'", name_of(function)));
}

const Source *memory_source(Flow *flow, const char *path) {
    return made_for(flow, path) ? made_for(flow, path) : make_source(flow, path, NO_LOC, format("'%s'", path));
}

// ---- Drops ----

static Drop *describe_field(Flow *flow, Value *inst, Type *structure, uint32_t index) {
    const char *name = struct_name(structure), *field = structure->fields[index].name;
    if (has_attribute(structure->attributes, ATTR_INTERFACE) && !structure->diff_kind)
        return make_drop(flow, inst, inst->loc, format("the interface '%s' is not IDifferentiable", name),
                         "make the interface inherit from IDifferentiable");
    if (strstr(name, "lambda"))
        return make_drop(flow, inst, inst->loc, "what a lambda captures keeps none", "pass the value as a parameter");
    if (strncmp(name, "Tuple<", strlen("Tuple<")) == 0)
        return make_drop(flow, inst, inst->loc,
                         format("'%s' is not IDifferentiable, since not all its members are", name),
                         "use a struct that is IDifferentiable");
    if (!structure->diff_kind)
        return make_drop(flow, inst, inst->loc, format("'%s' is not IDifferentiable", name),
                         format("make '%s' IDifferentiable", name));
    return make_drop(flow, inst, inst->loc,
                     format("the field '%s' of '%s' has no place in its Differential", field, name),
                     "give the field an IDifferentiable type, with a constraint if it is generic");
}

const Drop *drop_in_field(Flow *flow, Value *inst, Type *structure, uint32_t field) {
    return made_for(flow, inst) ? made_for(flow, inst) : describe_field(flow, inst, structure, field);
}

static Drop *describe_parameter(Flow *flow, Function *function, Value *drop, Value *param) {
    const char *name = param->name ? param->name : "";
    return make_drop(
        flow, drop, drop->loc, format("'%s' keeps none in its parameter '%s'", name_of(function), name),
        format("give '%s' an IDifferentiable type, with a constraint if it is generic or an interface's", name));
}

// For the `drop` of what `store` writes to a variable.
static Drop *describe_assignment(Flow *flow, Function *function, Value *drop, Value *store) {
    Value *pointer = store->operands[0];
    for (; pointer->op == OP_ADDRESS; pointer = pointer->operands[0]) {
        Type *whole = pointer->operands[0]->type->element;
        uint32_t index = (uint32_t)pointer->operands[1]->bits;
        if (whole->kind == TYPE_STRUCT && whole->fields[index].differential < 0) {
            Drop *in_field = describe_field(flow, drop, whole, index);
            in_field->forbidden_in = function;
            return in_field;
        }
    }
    if (pointer->op != OP_PARAM || (pointer->flags & VALUE_DIFF))
        return make_drop(flow, drop, drop->loc, "the parameter that it is passed for keeps none",
                         "give the parameter an IDifferentiable type, with a constraint if it is generic");
    Drop *in_parameter = describe_parameter(flow, function, drop, pointer);
    in_parameter->forbidden_in = function;
    return in_parameter;
}

const Drop *drop_by_op(Flow *flow, Function *function, Value *drop) {
    if (made_for(flow, drop))
        return made_for(flow, drop);
    if (drop->op == OP_TARGET_CODE)
        return make_drop(flow, drop, drop->loc, "code for one target has none",
                         "give the function a custom derivative");
    if (drop->op != OP_DROP && !drop->loc.line)
        return make_drop(flow, drop, drop->loc, "an interface value in memory is plain words",
                         "keep the value in a local variable");
    if (drop->op != OP_DROP)
        return make_drop(flow, drop, drop->loc, "the bits of floats are taken as floats of another size",
                         "convert the values, or keep their sizes");
    Value *value = drop->operands[0], *user = drop->next;
    if (user->op == OP_STORE && user->operands[1] == drop && is_local_pointer(user->operands[0]))
        return describe_assignment(flow, function, drop, user);
    if (value->op == OP_PARAM && !(value->flags & VALUE_DIFF))
        return describe_parameter(flow, function, drop, value);
    if (user->op == OP_RETURN && !(function->flags & FUNCTION_DIFF_RESULT))
        return make_drop(flow, drop, drop->loc, format("the result of '%s' keeps none", name_of(function)),
                         "give the result an IDifferentiable type, with a constraint if it is generic");
    return make_drop(flow, drop, drop->loc, "the value goes into a type that is not IDifferentiable",
                     "make that type IDifferentiable");
}

static const char *describe_root(const Root *root) {
    if (!root->path[0])
        return "the memory behind a pointer";
    if (root->space == SPACE_PRIVATE)
        return format("the static variable '%s'", root->path);
    return format(root->space == SPACE_SHARED ? "the groupshared variable '%s'" : "the buffer '%s'", root->path);
}

const Drop *drop_in_memory(Flow *flow, Value *store, const Root *root) {
    if (made_for(flow, store))
        return made_for(flow, store);
    const char *fix = flow->memory_keeps_derivatives
                          ? "pass the value as a parameter to the functions with rules that use it"
                          : "keep the value in a local variable, give the store and the load custom derivatives, or "
                            "differentiate the whole kernel with sd-grad";
    return make_drop(flow, store, store->loc, format("%s keeps none", describe_root(root)), fix);
}

const Drop *drop_by_reading(Flow *flow, Value *load, const Root *root, bool is_in_rule) {
    if (made_for(flow, &load->operands))
        return made_for(flow, &load->operands);
    if (is_in_rule)
        return make_drop(flow, &load->operands, load->loc,
                         format("the rule of this function gives none for what it reads from %s", describe_root(root)),
                         "pass the value as a parameter");
    return make_drop(flow, &load->operands, load->loc,
                     format("%s was written by a function with a rule, and is read without one", describe_root(root)),
                     "read it in a function with a custom derivative");
}

const Drop *drop_by_overwriting(Flow *flow, Value *store, const Root *root) {
    if (made_for(flow, &store->loc))
        return made_for(flow, &store->loc);
    return make_drop(flow, &store->loc, store->loc,
                     format("the rule of this function cannot clear what it overwrites in %s", describe_root(root)),
                     "store the value in a function that has no rule");
}

const Drop *drop_in_pointer(Flow *flow, Value *inst, Type *pointer) {
    if (made_for(flow, &inst->type))
        return made_for(flow, &inst->type);
    return make_drop(flow, &inst->type, inst->loc,
                     format("the differential of this '%s' does not follow it", struct_name(pointer)),
                     "make or move the pointer in a function with a [ForwardDerivative], which gives both");
}

const Drop *drop_in_call(Flow *flow, Use use, Value *call, Function *caller) {
    Function *callee = use.function;
    const void *key = call ? (const void *)call : (const void *)callee;
    if (made_for(flow, key))
        return made_for(flow, key);
    Loc loc = call ? call->loc : callee->loc;
    const char *name = name_of(callee);
    if (use.setting == IN_PLAIN && caller)
        return make_drop(flow, key, loc,
                         format("'%s' is called from '%s', which is not differentiated", name, name_of(caller)),
                         format("mark '%s' and its callers [Differentiable]", name_of(caller)));
    if (callee->result->kind == TYPE_STRUCT && !callee->result->diff_kind && strstr(name, "__init"))
        return make_drop(
            flow, key, loc, format("'%s' is not IDifferentiable", struct_name(callee->result)),
            format("make '%s' IDifferentiable, and its constructor [Differentiable]", struct_name(callee->result)));
    const char *in_mode = "";
    if (has_derivative_in(callee, use.mode == MODE_FWD ? MODE_BWD : MODE_FWD))
        in_mode = use.mode == MODE_FWD ? " in forward mode" : " in reverse mode";
    const char *fix = callee->loc.line ? format("mark '%s' [Differentiable]", name)
                                       : "call it in a function with a custom derivative";
    Drop *drop = make_drop(flow, key, loc, format("'%s' is not differentiable%s", name, in_mode), fix);
    if (callee->flags & FUNCTION_DIFF_RESULT)
        drop->forbidden_in = caller;
    return drop;
}

const Drop *drop_beside_rule(Flow *flow, Function *function) {
    if (made_for(flow, &function->result))
        return made_for(flow, &function->result);
    return make_drop(flow, &function->result, function->loc,
                     format("an output of '%s' is not IDifferentiable, so its rule gives none", name_of(function)),
                     "give the output an IDifferentiable type, or mark it no_diff");
}

const Drop *drop_in_plain_rule(Flow *flow, Function *function) {
    if (made_for(flow, &function->body))
        return made_for(flow, &function->body);
    return make_drop(
        flow, &function->body, function->loc,
        format("the forward rule of '%s' is differentiated again, but is not differentiable", name_of(function)),
        format("mark the rule [Differentiable], and let it call '%s' for the value", name_of(function)));
}

const Drop *drop_seen_from(Flow *flow, Value *call, const Drop *drop) {
    if (made_for(flow, &call->loc))
        return made_for(flow, &call->loc);
    return make_drop(flow, &call->loc, call->loc, drop->reason, drop->fix);
}

// ---- Reports ----

static void report_drop(Flow *flow, const Marks *lost, Function *differentiated) {
    const Drop *drop = lost->drop;
    Loc loc = drop->loc.line ? drop->loc : differentiated->loc;
    const char *message = format("%u:%u:%s", loc.file, loc.line, drop->reason);
    if (made_for(flow, message))
        return;
    hmput(flow->explanations, message, drop);
    report_error(loc, "a derivative is lost here: %s", drop->reason);
    if (lost->source)
        report_note(lost->source->loc, "it comes from %s", lost->source->description);
    report_note(differentiated->loc, "an output of '%s' depends on the value", name_of(differentiated));
    report_note(NO_LOC,
                "%s; or if the loss is meant, write 'detach(...)' around the value or 'no_diff' before the call",
                drop->fix);
}

void report_drops(Flow *flow, const Marks *outputs, Function *differentiated, const Function *only_in) {
    if (!has_mark(outputs, MARK_LOST))
        return;
    if ((outputs->own & MARK_LOST) && (!only_in || outputs->drop->forbidden_in == only_in))
        report_drop(flow, outputs, differentiated);
    for (uint32_t i = 0; i < outputs->count; i++)
        if (!i || outputs->members[i] != outputs->members[i - 1])
            report_drops(flow, outputs->members[i], differentiated, only_in);
}
