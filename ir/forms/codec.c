#include "ir/forms/codec.h"
#include "ir/builder.h"
#include "ir/derivative.h"
#include "ir/forms/scanner.h"

typedef struct {
    Function **slot;
    const char *name;
} Reference;

typedef struct {
    Stream *stream;
    bool reading;
    Scanner scanner;
    Reference *references;
    struct {
        uint64_t key;
        Value *value;
    } * values;
    struct {
        const void *key;
        void *value;
    } * spellings; // between types or constants and their texts
} Codec;

static uint32_t transfer_number(Codec *c, const char *key, uint32_t number, uint32_t most) {
    Atom atom = {number, NULL};
    c->stream->atom(c->stream, key, &atom);
    if (atom.text || atom.number > most)
        fail(c->stream->loc, "'%s' must be a number from 0 to %u", key, most);
    return (uint32_t)atom.number;
}

static const char *transfer_text(Codec *c, const char *key, const char *text) {
    Atom atom = {0, text};
    c->stream->atom(c->stream, key, &atom);
    return atom.text;
}

static const char *transfer_name(Codec *c, const char *key, const char *name) {
    name = transfer_text(c, key, name);
    if (!name)
        fail(c->stream->loc, "'%s' must be a string", key ? key : "each flag");
    return name;
}

static uint32_t enter_list(Codec *c, const char *key, uint32_t count) {
    c->stream->enter_list(c->stream, key, &count);
    return count;
}

static void enter_object(Codec *c) { c->stream->enter_object(c->stream); }
static void leave(Codec *c) { c->stream->leave(c->stream); }

// Reads a type or a module-level value from its text.
static void *read_spelling(Codec *c, const char *text, bool is_type) {
    const void *key = text + is_type; // one text could be offered as both
    void *meaning = hmget(c->spellings, key);
    if (meaning)
        return meaning;
    c->scanner.cursor = (Cursor){text, text, 1};
    meaning = is_type ? (void *)scan_type(&c->scanner) : (void *)scan_module_value(&c->scanner);
    if (scan_peek(&c->scanner))
        fail(c->stream->loc, "cannot read '%s'", text);
    hmput(c->spellings, key, meaning);
    return meaning;
}

static Type *transfer_type(Codec *c, const char *key, Type *type) {
    const char *text = NULL;
    if (!c->reading && type && type->kind != TYPE_VOID && !(text = hmget(c->spellings, type))) {
        text = type_name(type);
        hmput(c->spellings, type, (void *)text);
    }
    text = transfer_text(c, key, text);
    return !c->reading ? type : text ? read_spelling(c, text, true) : T_VOID;
}

static uint32_t transfer_flags(Codec *c, uint32_t flags, const char *const *names, uint32_t name_count) {
    uint32_t count = enter_list(c, "flags", (uint32_t)__builtin_popcount(flags)), seen = 0;
    for (; count; count--, flags &= flags - 1) {
        const char *name = transfer_name(c, NULL, flags ? names[__builtin_ctz(flags)] : NULL);
        uint32_t bit = 0;
        while (bit < name_count && !equal(names[bit], name))
            bit++;
        if (bit == name_count)
            fail(c->stream->loc, "unknown flag '%s'", name);
        seen |= 1U << bit;
    }
    leave(c);
    return seen;
}

static void transfer_attributes(Codec *c, Attribute **attributes) {
    for (uint32_t i = 0, count = enter_list(c, "attributes", LEN(*attributes)); i < count; i++) {
        Attribute attribute = c->reading ? (Attribute){0} : (*attributes)[i];
        enter_object(c);
        attribute.key = transfer_name(c, "key", attribute.key);
        attribute.value = transfer_name(c, "value", attribute.value);
        leave(c);
        if (c->reading)
            attribute_set(attributes, attribute.key, attribute.value);
    }
    leave(c);
}

static Loc transfer_location(Codec *c, Loc loc) {
    loc.line = transfer_number(c, "line", loc.line, UINT32_MAX);
    if (!loc.line)
        return NO_LOC;
    loc.column = (uint16_t)transfer_number(c, "column", loc.column, UINT16_MAX);
    const char *path = transfer_name(c, "file", source_path(loc.file));
    if (c->reading)
        loc.file = source_register(path, NULL, 0);
    return loc;
}

static void transfer_function_reference(Codec *c, const char *key, Function **slot) {
    const char *name = transfer_text(c, key, *slot ? (*slot)->name : NULL);
    if (c->reading && name)
        arrput(c->references, ((Reference){slot, name}));
}

// ---- Bodies ----

static Value *transfer_use(Codec *c, const char *key, Value *value) {
    Atom atom = {0};
    if (!c->reading && is_local_value(value = value_resolve(value))) {
        atom.number = value->id;
    } else if (!c->reading && !(atom.text = hmget(c->spellings, value))) {
        Text text = NULL;
        if (is_constant(value))
            print_constant(&text, value);
        else
            text_printf(&text, "@%s", quoted_if_needed(value->global->name));
        atom.text = intern(text);
        hmput(c->spellings, value, (void *)atom.text);
        arrfree(text);
    }
    c->stream->atom(c->stream, key, &atom);
    if (c->reading)
        value = atom.text ? read_spelling(c, atom.text, false) : hmget(c->values, atom.number);
    if (!value)
        fail(c->stream->loc, "value %llu is used before it is defined", (unsigned long long)atom.number);
    return value;
}

static void transfer_definition(Codec *c, Value *value) {
    uint64_t id = transfer_number(c, "id", value->id, UINT32_MAX);
    value->type = transfer_type(c, "type", value->type);
    bool is_named = c->reading || value->type->kind != TYPE_VOID || value->op == OP_BLOCK;
    const char *name = transfer_text(c, "name", is_named ? value->name : NULL);
    uint32_t flags = transfer_flags(c, is_terminator(value) ? 0 : value->flags, value_flag_names, VALUE_FLAG_COUNT);
    if (!c->reading)
        return;
    value->name = name && *name ? name : NULL;
    value->flags = flags;
    if (id && hmget(c->values, id))
        fail(c->stream->loc, "value %u is defined twice", (unsigned)id);
    if (id)
        hmput(c->values, id, value);
}

static void transfer_block(Codec *c, Block *block, Function *function, uint32_t depth);

static void transfer_control(Codec *c, Value *inst, uint32_t depth) {
    Control *control = inst->control;
    if (inst->op == OP_REVERSE)
        control->loop = transfer_use(c, "loop", control->loop);
    bool is_loop = inst->op == OP_LOOP;
    control->max_iters = transfer_number(c, "max_iters", control->max_iters, is_loop ? UINT32_MAX : 0);
    control->capacity = transfer_number(c, "capacity", control->capacity, is_loop ? MAX_ARRAY_COUNT : 0);
    uint32_t regions = enter_list(c, "regions", control->region_count);
    bool has_any_number = inst->op == OP_SWITCH || inst->op == OP_DISPATCH;
    if (has_any_number ? !regions : regions != control->region_count)
        fail(c->stream->loc, "'%s' has %u regions", op_info[inst->op].name, control->region_count);
    for (uint32_t i = 0; i < regions; i++) {
        Block *region = i < control->region_count ? control->regions[i] : control_add_region(inst);
        enter_object(c);
        if (inst->op == OP_SWITCH)
            region->label_count = transfer_number(c, "labels", region->label_count, inst->operand_count);
        transfer_block(c, region, NULL, depth + 1);
        leave(c);
    }
    leave(c);
    for (uint32_t i = 0, count = enter_list(c, "results", LEN(control->results)); i < count; i++) {
        enter_object(c);
        transfer_definition(c, c->reading ? control_add_result(inst, NULL) : control->results[i]);
        leave(c);
    }
    leave(c);
}

static void transfer_inst(Codec *c, Block *block, Value *inst, uint32_t depth) {
    const char *name = transfer_name(c, "op", inst ? op_info[inst->op].name : NULL);
    if (!inst) {
        Op op = op_named(name);
        if (op == OP_COUNT || op_info[op].shape == SHAPE_LEAF)
            fail(c->stream->loc, "unknown op '%s'", name);
        inst = value_new(op, NULL, 0, NULL);
        inst_insert(block, NULL, inst);
    }
    for (uint32_t i = 0, count = enter_list(c, "operands", inst->operand_count); i < count; i++) {
        Value *operand = transfer_use(c, NULL, c->reading ? NULL : inst->operands[i]);
        if (c->reading)
            value_add_operand(inst, operand);
    }
    leave(c);
    transfer_definition(c, inst);
    Loc loc = transfer_location(c, recorded_location(inst));
    if (c->reading)
        inst->loc = loc;
    if (is_control(inst))
        transfer_control(c, inst, depth);
    else if (inst->op == OP_CALL)
        transfer_function_reference(c, "callee", &inst->callee);
    else if (inst->op == OP_BREAK)
        inst->target = transfer_use(c, "target", inst->target);
    else if (op_info[inst->op].shape == SHAPE_TEXT)
        inst->text = transfer_name(c, "text", inst->text);
}

// `function` is given for its own body, whose parameters have attributes.
static void transfer_block(Codec *c, Block *block, Function *function, uint32_t depth) {
    if (depth > MAX_REGION_DEPTH)
        fail(c->stream->loc, "regions nest deeper than the limit of %d", MAX_REGION_DEPTH);
    for (uint32_t i = 0, count = enter_list(c, "params", LEN(block->params)); i < count; i++) {
        enter_object(c);
        transfer_definition(c, c->reading ? block_add_param(block, NULL, NULL) : block->params[i]);
        if (function) {
            Attribute *attributes = function_param_attributes(function, i);
            transfer_attributes(c, &attributes);
            if (c->reading)
                arrput(function->param_attributes, attributes);
        }
        leave(c);
    }
    leave(c);
    uint32_t count = 0;
    FOR_INSTS (inst, block)
        count++;
    Value *next = block->first;
    for (count = enter_list(c, "body", count); count; count--, next = next ? next->next : NULL) {
        enter_object(c);
        transfer_inst(c, block, next, depth);
        leave(c);
    }
    leave(c);
}

// ---- Declarations ----

static void transfer_struct(Codec *c, Type *type) {
    const char *name = transfer_name(c, "name", type ? type->name : NULL);
    if (!type)
        type = scanner_define_struct(&c->scanner, name);
    transfer_attributes(c, &type->attributes);
    for (uint32_t i = 0, count = enter_list(c, "fields", LEN(type->fields)); i < count; i++) {
        if (c->reading)
            type_add_field(type, "", NULL);
        Field *field = &type->fields[i];
        enter_object(c);
        field->name = transfer_name(c, "name", field->name);
        field->type = transfer_type(c, "type", field->type);
        // Counted from 1, so that absent means none.
        field->differential =
            (int32_t)transfer_number(c, "differential", (uint32_t)(field->differential + 1), INT32_MAX) - 1;
        transfer_attributes(c, &field->attributes);
        leave(c);
    }
    leave(c);
    const char *kind = transfer_text(c, "diff_kind", type->diff_kind ? diff_kind_name(type->diff_kind) : NULL);
    if (kind) {
        type->diff_kind = equal(kind, diff_kind_name(DIFF_POINTER)) ? DIFF_POINTER : DIFF_VALUE;
        type->differential = transfer_type(c, "differential", type->differential);
    }
    transfer_function_reference(c, "zero", &type->zero);
    transfer_function_reference(c, "add", &type->add);
}

static void transfer_global(Codec *c, Global *global) {
    const char *name = transfer_name(c, "name", global ? global->name : NULL);
    Type *pointer = transfer_type(c, "type", global ? global->address->type : NULL);
    if (!global)
        global = scanner_define_global(&c->scanner, name, pointer);
    transfer_attributes(c, &global->attributes);
    global->loc = transfer_location(c, global->loc);
}

static void transfer_function(Codec *c, Function *function) {
    const char *name = transfer_name(c, "name", function ? function->name : NULL);
    if (function)
        function_number(function);
    else
        function = scanner_define_function(&c->scanner, name);
    function->result = transfer_type(c, "result", function->result);
    function->flags = transfer_flags(c, function->flags, function_flag_names, FUNCTION_FLAG_COUNT);
    transfer_attributes(c, &function->attributes);
    function->loc = transfer_location(c, function->loc);
    for (Mode mode = 0; mode < MODE_COUNT; mode++)
        transfer_function_reference(c, mode_name(mode), &function->rules[mode]);
    transfer_function_reference(c, "substitute", &function->substitute);
    transfer_function_reference(c, "primal", &function->primal);
    const char *mode = transfer_text(c, "mode", function->primal ? mode_name(function->mode) : NULL);
    function->mode = mode && equal(mode, mode_name(MODE_BWD)) ? MODE_BWD : MODE_FWD;
    transfer_block(c, function->body, function, 0);
    hmfree(c->values);
}

#define TRANSFER_EACH(key, list, transfer)                                    \
    do {                                                                      \
        for (uint32_t i = 0, n = enter_list(c, key, LEN(list)); i < n; i++) { \
            enter_object(c);                                                  \
            transfer(c, c->reading ? NULL : (list)[i]);                       \
            leave(c);                                                         \
        }                                                                     \
        leave(c);                                                             \
    } while (0)

void transfer_module(Stream *stream, Module *module) {
    Codec codec = {stream, stream->reading, .scanner = {.fixed_loc = stream->loc, .module = module}}, *c = &codec;
    check_format_version(stream->loc, transfer_number(c, "sdir", IR_FORMAT_VERSION, UINT32_MAX));
    transfer_attributes(c, &module->attributes);
    Type **structs = module_structs(module);
    TRANSFER_EACH("structs", structs, transfer_struct);
    if (c->reading)
        scanner_close_structs(&c->scanner);
    TRANSFER_EACH("globals", module->globals, transfer_global);
    TRANSFER_EACH("functions", module->functions, transfer_function);
    FOR_EACH (reference, c->references)
        *reference.slot = scanner_function(&c->scanner, stream->loc, reference.name);
    arrfree(structs);
    hmfree(c->spellings);
}
