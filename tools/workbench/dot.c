#include "tools/workbench/dot.h"

#include "ir/forms/formats.h"

typedef struct {
    Text out, edges; // an edge inside a cluster would draw both its ends into it
    Function *function;
    const char **labels;
    bool *is_drawn; // by function id
} Drawing;

typedef enum { ROLE_PRIMAL, ROLE_TANGENT, ROLE_ADJOINT, ROLE_TAPED, ROLE_COUNT } Role;

static const struct {
    const char *name, *colour;
} roles[ROLE_COUNT] = {{"primal", "#f2f2f2"}, {"tangent", "#b9dcf7"}, {"adjoint", "#f9c9a8"}, {"taped", "#c6e8b0"}};

static Role role_of(const Value *value) {
    bool is_stored = value->flags & VALUE_STORED && !is_control(value);
    if (is_stored || value->flags & VALUE_TAPE || value->op == OP_SAVED)
        return ROLE_TAPED;
    if (value->flags & VALUE_ADJOINT || value->op == OP_REVERSE || value->op == OP_GRADIENT)
        return ROLE_ADJOINT;
    if (value->flags & VALUE_TANGENT)
        return ROLE_TANGENT;
    if (value->op == OP_RESULT)
        return role_of(value->owner);
    bool belongs_to_owner = (value->op == OP_PARAM || is_terminator(value)) && value->block->owner;
    return belongs_to_owner ? role_of(value->block->owner) : ROLE_PRIMAL;
}

static const char *quoted(const char *text) {
    Text out = NULL;
    text_append(&out, "\"");
    for (; *text; text++)
        if (*text == '&') // Graphviz reads entities
            text_append(&out, "&amp;");
        else
            text_printf(&out, strchr("\"\\", *text) ? "\\%c" : "%c", (unsigned char)*text < ' ' ? ' ' : *text);
    text_append(&out, "\"");
    return out;
}

static Drawing begin_drawing(Function **functions) {
    Drawing d = {0};
    text_append(&d.out, "digraph module {\n"
                        "  graph [fontname=monospace, fontsize=12, labeljust=l, nodesep=0.2, ranksep=0.3]\n"
                        "  node [fontname=monospace, fontsize=11, shape=box, style=\"filled,rounded\", height=0.3]\n"
                        "  edge [fontname=monospace, fontsize=10, arrowsize=0.6]\n");
    if (functions) {
        module_number(functions[0]->module);
        d.is_drawn = NEW_ARRAY(bool, LEN(functions[0]->module->functions));
    }
    FOR_EACH (function, functions)
        d.is_drawn[function->id] = true;
    return d;
}

static Text end_drawing(Drawing *d) {
    text_printf(&d->out, "%s}\n", d->edges ? d->edges : "");
    return d->out;
}

// ---- Data flow ----

static const char *node_name(const Drawing *d, const Value *value) {
    return format("f%u_%u", d->function->id, value->id);
}

static void draw_node(Drawing *d, const Value *value, const char *label) {
    Role role = role_of(value);
    text_printf(&d->out, "  %s [label=%s, fillcolor=\"%s\", class=%s]\n", node_name(d, value), quoted(label),
                roles[role].colour, roles[role].name);
}

static void draw_edge(Drawing *d, const Value *from, const Value *to, const char *style) {
    text_printf(&d->edges, "  %s -> %s%s\n", node_name(d, from), node_name(d, to), style);
}

static const char *instruction_label(const Drawing *d, Value *inst) {
    Text label = NULL;
    if (inst->type != T_VOID)
        text_printf(&label, "%s = ", d->labels[inst->id]);
    text_append(&label, op_info[inst->op].name);
    if (inst->op == OP_CALL)
        text_printf(&label, " @%s", inst->callee->name);
    if (op_info[inst->op].shape == SHAPE_TEXT)
        text_printf(&label, " \"%s\"", inst->text);
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *operand = inst->operands[i];
        text_append(&label, i ? ", " : " ");
        if (is_constant(operand))
            print_constant(&label, operand);
        else if (operand->op == OP_GLOBAL)
            text_printf(&label, "@%s", operand->global->name);
        else
            text_append(&label, d->labels[operand->id]);
    }
    return label;
}

static void draw_block(Drawing *d, Block *block);

static const char *region_title(const Value *inst, uint32_t index) {
    if (inst->op == OP_IF)
        return index ? "else" : "then";
    if (inst->op == OP_SWITCH && !inst->control->regions[index]->label_count)
        return "default";
    return is_branch(inst) ? "case" : op_info[inst->op].name;
}

static void draw_control(Drawing *d, Value *inst) {
    FOR_EACH (result, inst->control->results)
        draw_node(d, result, d->labels[result->id]);
    for (uint32_t index = 0; index < inst->control->region_count; index++) {
        Block *region = inst->control->regions[index];
        if (region->first == region->last && !region->last->operand_count && region->last->op == OP_YIELD)
            continue;
        text_printf(&d->out, "  subgraph cluster_%s_%u {\n  label=\"%s\"; style=dashed\n", node_name(d, inst), index,
                    region_title(inst, index));
        draw_block(d, region);
        text_append(&d->out, "  }\n");
        FOR_EACH (param, region->params) {
            draw_edge(d, inst, param, "");
            draw_edge(d, region->last, param, " [style=dotted, constraint=false]");
        }
        if (!region->params)
            draw_edge(d, inst, region->first, " [style=dotted]");
        if (region->last->op == OP_YIELD || region->last->op == OP_NEXT)
            FOR_EACH (result, inst->control->results)
                draw_edge(d, region->last, result, "");
    }
    if (inst->op == OP_REVERSE)
        draw_edge(d, inst->control->loop, inst, " [style=dotted]");
}

static void draw_block(Drawing *d, Block *block) {
    FOR_EACH (param, block->params)
        draw_node(d, param, format("%s: %s", d->labels[param->id], type_name(param->type)));
    FOR_INSTS (inst, block) {
        if (inst->op == OP_RETURN && !inst->operand_count && !block->owner)
            continue;
        draw_node(d, inst, instruction_label(d, inst));
        for (uint32_t i = 0; i < inst->operand_count; i++)
            if (is_local_value(inst->operands[i]))
                draw_edge(d, inst->operands[i], inst, "");
        if (inst->op == OP_CALL && d->is_drawn[inst->callee->id])
            text_printf(&d->edges, "  %s -> f%u [style=dashed]\n", node_name(d, inst), inst->callee->id);
        if (is_control(inst))
            draw_control(d, inst);
    }
}

static const char *function_title(const Function *function) {
    if (!is_request(function))
        return quoted(format("@%s", function->name));
    return quoted(
        format("@%s = %s @%s", function->name, function->mode == MODE_FWD ? "fwd" : "bwd", function->primal->name));
}

Text draw_data_flow(Function **functions) {
    Drawing d = begin_drawing(functions);
    FOR_EACH (function, functions) {
        d.function = function;
        d.labels = value_labels(function, (PrintOptions){0});
        text_printf(&d.out, "  subgraph cluster_f%u {\n  f%u [label=%s, shape=plaintext, style=\"\"]\n", function->id,
                    function->id, function_title(function));
        draw_block(&d, function->body);
        text_append(&d.out, "  }\n");
        FOR_EACH (param, function_params(function))
            text_printf(&d.edges, "  f%u -> %s [style=invis]\n", function->id, node_name(&d, param));
    }
    text_append(&d.out, "  legend [shape=plaintext, style=\"\", label=<<table border=\"0\">");
    for (int role = 0; role < ROLE_COUNT; role++)
        text_printf(&d.out, "<tr><td bgcolor=\"%s\">%s</td></tr>", roles[role].colour, roles[role].name);
    text_append(&d.out, "</table>>]\n");
    return end_drawing(&d);
}

// ---- Calls ----

static void draw_relation(Drawing *d, const Function *from, const Function *to, const char *label) {
    if (to && d->is_drawn[to->id])
        text_printf(&d->edges, "  f%u -> f%u%s\n", from->id, to->id,
                    label ? format(" [label=\"%s\", style=dashed]", label) : "");
}

Text draw_call_graph(Function **functions) {
    Drawing d = begin_drawing(functions);
    Function **last_caller = functions ? NEW_ARRAY(Function *, LEN(functions[0]->module->functions)) : NULL;
    FOR_EACH (function, functions) {
        Role role = ROLE_PRIMAL;
        FOR_INSTS_DEEP (inst, function->body) {
            role = MAX(role, MIN(role_of(inst), ROLE_ADJOINT));
            if (inst->op == OP_CALL && last_caller[inst->callee->id] != function) {
                last_caller[inst->callee->id] = function;
                draw_relation(&d, function, inst->callee, NULL);
            }
        }
        text_printf(&d.out, "  f%u [label=%s, fillcolor=\"%s\"]\n", function->id, function_title(function),
                    roles[role].colour);
        draw_relation(&d, function, function->primal, "derivative of");
        draw_relation(&d, function, function->rules[MODE_FWD], "forward rule");
        draw_relation(&d, function, function->rules[MODE_BWD], "reverse rule");
        draw_relation(&d, function, function->substitute, "substitute");
    }
    return end_drawing(&d);
}
