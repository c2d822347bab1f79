// Writes the text form.
#include "ir/builder.h"
#include "ir/derivative.h"
#include "ir/eval/eval.h"
#include "ir/forms/syntax.h"
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

typedef struct {
    Text *out;
    PrintOptions options;
    Function *function;
    const char **labels;
    const Value **labelled; // by id
    uint32_t id_limit;
    const char **type_names; // by type id
} Printer;

const char *quoted(const char *text) {
    Text out = NULL;
    text_append(&out, "\"");
    for (const char *at = text; *at; at++) {
        if (*at == '"' || *at == '\\' || *at == '\n')
            text_printf(&out, "\\%c", *at == '\n' ? 'n' : *at);
        else if ((unsigned char)*at < ' ' || *at == 0x7F)
            text_printf(&out, "\\x%02x", *at);
        else
            text_append_span(&out, at, 1);
    }
    text_append(&out, "\"");
    const char *result = intern(out);
    arrfree(out);
    return result;
}

const char *quoted_if_needed(const char *name) {
    for (const char *at = name; *at; at++)
        if (!is_name_character(*at))
            return quoted(name);
    return *name ? name : "\"\"";
}

static void print_scalar(Text *out, const Value *constant) {
    TypeKind kind = type_lane(constant->type)->kind;
    double number = scalar_to_double(kind, constant->bits);
    if (kind == TYPE_BOOL)
        text_append(out, constant->bits ? "true" : "false");
    else if (kind_is_signed(kind))
        text_printf(out, "%" PRId64, (int64_t)constant->bits);
    else if (kind_is_int(kind))
        text_printf(out, "%" PRIu64, constant->bits);
    else if (isnan(number))
        text_printf(out, "nan(0x%" PRIx64 ")", constant->bits);
    else
        text_append(out, isinf(number) ? (number < 0 ? "-inf" : "inf") : float_to_text(kind, constant->bits));
}

// A member's type follows from its aggregate's, so only the outermost is written.
static void print_literal(Text *out, const Value *constant) {
    if (type_is_scalar(constant->type) || constant->type->kind == TYPE_WIDE) {
        print_scalar(out, constant);
        return;
    }
    for (uint32_t i = 0; i < constant->operand_count; i++) {
        text_append(out, i ? ", " : "{");
        print_literal(out, constant->operands[i]);
    }
    text_append(out, constant->operand_count ? "}" : "zero");
}

void print_constant(Text *out, Value *constant) {
    TypeKind kind = constant->type->kind;
    print_literal(out, constant);
    if (kind != TYPE_BOOL && kind != TYPE_I32 && kind != TYPE_F32)
        text_printf(out, ":%s", type_name(constant->type));
}

typedef struct {
    const char **labels;
    const Value **labelled;
    uint32_t id_limit;
    struct {
        const char *key;
        uint32_t value;
    } * uses;
    uint32_t unnamed;
    bool omit_names;
} Labeller;

// Most values get one, so it is neither formatted nor interned.
static const char *number_label(uint32_t number) {
    enum { ROOM = sizeof "%4294967295" };
    char *start = (char *)allocate(ROOM) + ROOM - 1;
    do
        *--start = (char)('0' + number % 10);
    while (number /= 10);
    *--start = '%';
    return start;
}

static void label(Labeller *labeller, const Value *value) {
    labeller->labelled[value->id] = value;
    if (!value->name || labeller->omit_names) {
        labeller->labels[value->id] = number_label(labeller->unnamed++);
        return;
    }
    const char *name = intern(value->name);
    uint32_t earlier = hmget(labeller->uses, name);
    hmput(labeller->uses, name, earlier + 1);
    // A dot or a leading digit would read as numbering.
    name = strchr(name, '.') || (*name >= '0' && *name <= '9') ? quoted(name) : quoted_if_needed(name);
    size_t room = strlen(name) + sizeof "%.4294967295";
    char *text = allocate(room);
    (void)snprintf(text, room, earlier ? "%%%s.%u" : "%%%s", name, earlier);
    labeller->labels[value->id] = text;
}

static Labeller label_values(Function *function, PrintOptions options) {
    uint32_t size = function_number(function);
    Labeller labeller = {NEW_SCRATCH(const char *, size), NEW_SCRATCH(const Value *, size), size,
                         .omit_names = options.omit_names};
    uint32_t retraced = 0;
    FOR_EACH (param, function_params(function))
        label(&labeller, param);
    FOR_INSTS_DEEP (inst, function->body) {
        if (inst->type->kind != TYPE_VOID || inst->op == OP_BLOCK)
            label(&labeller, inst);
        if (!is_control(inst))
            continue;
        FOR_EACH (result, inst->control->results)
            label(&labeller, result);
        FOR_EACH (param, inst->control->regions[0]->params)
            label(&labeller, param);
        labeller.labelled[inst->id] = inst;
        Value *loop = inst->control->loop;
        if (loop && loop->id < size && labeller.labelled[loop->id] == loop && !labeller.labels[loop->id])
            labeller.labels[loop->id] = format("^%u", retraced++);
    }
    hmfree(labeller.uses);
    return labeller;
}

const char **value_labels(Function *function, PrintOptions options) {
    Labeller labeller = label_values(function, options);
    scratch_free(labeller.labelled);
    return labeller.labels;
}

static void put(Printer *p, const char *text) { text_append(p->out, text); }

static void print_type(Printer *p, const char *prefix, Type *type) {
    if (!p->type_names[type->id])
        p->type_names[type->id] = type_name(type);
    put(p, prefix);
    put(p, p->type_names[type->id]);
}

static void print_symbol(Printer *p, const char *prefix, const char *name) {
    put(p, prefix);
    put(p, "@");
    put(p, quoted_if_needed(name));
}

static void print_operand(Printer *p, const char *prefix, Value *value) {
    value = value_resolve(value);
    put(p, prefix);
    if (is_constant(value))
        print_constant(p->out, value);
    else if (value->op == OP_GLOBAL)
        print_symbol(p, "", value->global->name);
    else if (value->id < p->id_limit && p->labelled[value->id] == value && p->labels[value->id])
        put(p, p->labels[value->id]);
    else // a faulty pass has removed it, or it is another function's
        text_printf(p->out, "<dangling %s>", op_info[value->op].name);
}

static void print_marks(Printer *p, uint32_t flags, const char *const *flag_names, Attribute *attributes) {
    const char *separator = " [";
    for (uint32_t bit = 0; flags >> bit; bit++) {
        if (!(flags >> bit & 1))
            continue;
        put(p, separator);
        put(p, flag_names[bit]);
        separator = ", ";
    }
    FOR_EACH (attribute, attributes) {
        text_printf(p->out, "%s%s", separator, quoted_if_needed(attribute.key));
        if (*attribute.value || flag_names)
            text_printf(p->out, "=%s", quoted(attribute.value));
        separator = ", ";
    }
    if (flags || LEN(attributes))
        put(p, "]");
}

static void print_location(Printer *p, Loc loc, Loc base) {
    if (!loc.line || p->options.omit_locations)
        return;
    if (base.line && base.file == loc.file)
        text_printf(p->out, " !%+" PRId64 ":%u", (int64_t)loc.line - base.line, (unsigned)loc.column);
    else
        text_printf(p->out, " !%s:%u:%u", quoted(source_path(loc.file)), loc.line, (unsigned)loc.column);
}

static void note_place(Printer *p, Loc loc) {
    if (p->options.places && loc.line)
        arrput(*p->options.places, ((PrintedPlace){arrlenu(*p->out), loc}));
}

static void print_definition(Printer *p, const char *prefix, Value *value) {
    print_operand(p, prefix, value);
    print_marks(p, value->flags, value_flag_names, NULL);
}

static void indent(Printer *p, uint32_t depth) {
    for (uint32_t i = 0; i < MIN(depth, MAX_INDENTATION); i++)
        put(p, "  ");
}

static void print_control_head(Printer *p, Value *inst) {
    Control *control = inst->control;
    if (is_branch(inst)) {
        print_operand(p, " ", inst->operands[0]);
        FOR_EACH (result, control->results)
            print_type(p, result_index ? ", " : " -> ", result->type);
        return;
    }
    if (control->loop)
        print_operand(p, " ", control->loop);
    FOR_EACH (param, control->regions[0]->params) {
        print_definition(p, param_index ? ", " : " (", param);
        print_operand(p, " = ", inst->operands[param_index]);
    }
    if (inst->operand_count)
        put(p, ")");
    if (control->max_iters)
        text_printf(p->out, " max_iters %u", control->max_iters);
    if (control->capacity)
        text_printf(p->out, " capacity %u", control->capacity);
}

static void print_operation(Printer *p, Value *inst) {
    const char *separator = " ";
    if (inst->op == OP_CALL) {
        print_symbol(p, " ", inst->callee->name);
        put(p, "(");
        separator = "";
    } else if (op_info[inst->op].shape == SHAPE_TEXT) {
        text_printf(p->out, " %s", quoted(inst->text));
        separator = ", ";
    } else if (inst->op == OP_BREAK) {
        print_operand(p, " ", inst->target);
    }
    for (uint32_t i = 0; i < inst->operand_count; i++)
        print_operand(p, i ? ", " : separator, inst->operands[i]);
    if (inst->op == OP_CALL)
        put(p, ")");
    else if (implied_type(inst->op, inst->operand_count, inst->operands) != inst->type)
        print_type(p, " : ", inst->type);
}

// A `yield` with nothing to say is left out.
static bool is_implicit(const Value *inst) { return inst->op == OP_YIELD && !inst->operand_count; }

static void print_region_head(Printer *p, Value *inst, uint32_t index, uint32_t first_label) {
    uint32_t label_count = inst->control->regions[index]->label_count;
    Type *selector = inst->operand_count ? inst->operands[0]->type : T_VOID;
    if (inst->op == OP_IF && index)
        put(p, " else");
    else if (inst->op == OP_DISPATCH && index + 1 < LEN(selector->fields))
        print_type(p, " case ", selector->fields[index + 1].type);
    else if (inst->op == OP_SWITCH && !label_count)
        put(p, " default");
    for (uint32_t i = 0; i < label_count && first_label + i < inst->operand_count; i++)
        print_operand(p, i ? ", " : " case ", inst->operands[first_label + i]);
    put(p, " {\n");
}

static void print_block(Printer *p, Block *block, uint32_t depth);

static void print_inst(Printer *p, Value *inst, uint32_t depth) {
    note_place(p, recorded_location(inst));
    indent(p, depth);
    if (inst->op == OP_LOOP && p->labels[inst->id])
        text_printf(p->out, "%s: ", p->labels[inst->id]);
    else if (p->labels[inst->id])
        text_printf(p->out, "%s = ", p->labels[inst->id]);
    if (is_control(inst) && LEN(inst->control->results)) {
        FOR_EACH (result, inst->control->results)
            print_definition(p, result_index ? ", " : "", result);
        put(p, " = ");
    }
    put(p, op_info[inst->op].name);
    (is_control(inst) ? print_control_head : print_operation)(p, inst);
    if (!is_terminator(inst))
        print_marks(p, inst->flags, value_flag_names, NULL);
    print_location(p, recorded_location(inst), p->function->loc);
    uint32_t index = 0, first_label = 1;
    FOR_REGIONS (region, inst) {
        if (inst->op == OP_IF && index && region->first && is_implicit(region->first))
            break;
        print_region_head(p, inst, index++, first_label);
        first_label += region->label_count;
        print_block(p, region, depth + 1);
        indent(p, depth);
        put(p, "}");
    }
    put(p, "\n");
}

static void print_block(Printer *p, Block *block, uint32_t depth) {
    for (Value *inst = block->first; inst; inst = inst->next)
        if (!is_implicit(inst))
            print_inst(p, inst, depth);
}

static void print_function(Printer *p, Function *function) {
    p->function = function;
    Labeller labeller = label_values(function, p->options);
    p->labels = labeller.labels;
    p->labelled = labeller.labelled;
    p->id_limit = labeller.id_limit;
    note_place(p, function->loc);
    print_symbol(p, "func ", function->name);
    put(p, "(");
    FOR_EACH (param, function_params(function)) {
        print_operand(p, param_index ? ", " : "", param);
        print_type(p, ": ", param->type);
        print_marks(p, param->flags, value_flag_names, function_param_attributes(function, param_index));
    }
    put(p, ")");
    if (function->result->kind != TYPE_VOID)
        print_type(p, " -> ", function->result);
    print_marks(p, function->flags, function_flag_names, function->attributes);
    for (Mode mode = 0; mode < MODE_COUNT; mode++)
        if (function->rules[mode])
            print_symbol(p, format(" %s ", mode_name(mode)), function->rules[mode]->name);
    if (function->substitute)
        print_symbol(p, " substitute ", function->substitute->name);
    if (is_request(function)) {
        print_symbol(p, format(" = %s ", mode_name(function->mode)), function->primal->name);
    } else {
        put(p, " {\n");
        print_block(p, function->body, 1);
        put(p, "}");
    }
    put(p, "\n");
    scratch_free(p->labels);
    scratch_free(p->labelled);
}

static void print_struct(Printer *p, Type *type) {
    Attribute *attributes = type->attributes;
    set_attribute_text(&attributes, ATTR_UNION, NULL);
    text_printf(p->out, "%s %s", type_is_union(type) ? "union" : "struct", type_name(type));
    print_marks(p, 0, NULL, attributes);
    put(p, " {");
    FOR_EACH (field, type->fields) {
        text_printf(p->out, "%s %s: %s", field_index ? "," : "", quoted_if_needed(field.name), type_name(field.type));
        if (field.differential >= 0)
            text_printf(p->out, " -> %d", field.differential);
        print_marks(p, 0, NULL, field.attributes);
    }
    put(p, " }");
    if (type->diff_kind)
        text_printf(p->out, " %s %s", diff_kind_name(type->diff_kind), type_name(type->differential));
    if (type->zero)
        print_symbol(p, " zero ", type->zero->name);
    if (type->add)
        print_symbol(p, " add ", type->add->name);
    put(p, "\n");
}

void print_module(Text *out, Module *module, PrintOptions options) {
    Printer printer = {.out = out, .options = options}, *p = &printer;
    p->type_names = NEW_SCRATCH(const char *, type_id_limit());
    text_printf(out, "sdir %d\n", IR_FORMAT_VERSION);
    if (LEN(module->attributes)) {
        put(p, "module");
        print_marks(p, 0, NULL, module->attributes);
        put(p, "\n");
    }
    Type **structs = module_structs(module);
    FOR_EACH (type, structs) {
        put(p, type_index ? "" : "\n");
        print_struct(p, type);
    }
    FOR_EACH (global, module->globals) {
        print_symbol(p, global_index ? "global " : "\nglobal ", global->name);
        text_printf(out, ": %s", type_name(global->address->type));
        print_marks(p, 0, NULL, global->attributes);
        print_location(p, global->loc, NO_LOC);
        put(p, "\n");
    }
    FOR_EACH (function, module->functions) {
        put(p, "\n");
        print_function(p, function);
    }
    const char *separator = "\nlocate ";
    FOR_EACH (function, module->functions) {
        if (!function->loc.line || options.omit_locations)
            continue;
        print_symbol(p, separator, function->name);
        print_location(p, function->loc, NO_LOC);
        put(p, "\n");
        separator = "locate ";
    }
    arrfree(structs);
    scratch_free(p->type_names);
}
