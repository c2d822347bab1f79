// Reads the text form: first every declaration, so that anything may be named before it is defined; then the bodies.
#include "ir/builder.h"
#include "ir/derivative.h"
#include "ir/forms/scanner.h"
#include <ctype.h>
#include <stdlib.h>

typedef struct {
    Function **slot;
    const char *name;
    Loc loc;
} Reference;

typedef struct {
    const char *key; // as it is spelt, with its sigil
    Value *value;
} Label;

// Printed IR numbers its values from 0 upwards, and those need no hashing.
typedef struct {
    Value **numbered;
    Label *named;
    bool has_far_numbers; // among the named, so `numbered` must not grow over them
} Labels;

typedef struct {
    Function *function;
    Cursor cursor;
    Labels labels;
} PendingBody;

// A value that is named before its type is known.
typedef struct {
    const char *label; // in the text
    int length;
    const char *key; // of a plain `%word`: that word, interned
    const char *name;
    uint32_t flags;
    Loc loc;
} Definition;

typedef struct {
    Scanner scanner;
    Reference *references;
    PendingBody *bodies;
    TextPosition *positions;
    Function *function;
    Labels labels;
} Parser;

static void parse_marks(Scanner *s, uint32_t *flags, const char *const *flag_names, uint32_t flag_count,
                        Attribute **attributes) {
    if (!scan_accept(s, "["))
        return;
    do {
        Loc loc = scan_loc(s);
        const char *key = scan_name(s);
        uint32_t bit = 0;
        while (bit < flag_count && !equal(flag_names[bit], key))
            bit++;
        if (bit < flag_count && scan_peek(s) != '=')
            *flags |= 1U << bit;
        else if (attributes)
            attribute_set(attributes, key, scan_accept(s, "=") ? scan_string(s) : "");
        else
            fail(loc, "unknown flag '%s'", key);
    } while (scan_accept(s, ","));
    scan_expect(s, "]");
}

static void parse_attributes(Scanner *s, Attribute **attributes) { parse_marks(s, NULL, NULL, 0, attributes); }

static uint32_t parse_value_flags(Scanner *s, Attribute **attributes) {
    uint32_t flags = 0;
    parse_marks(s, &flags, value_flag_names, VALUE_FLAG_COUNT, attributes);
    return flags;
}

static Loc parse_location(Scanner *s, Loc base) {
    if (!scan_accept(s, "!"))
        return NO_LOC;
    Loc loc = base;
    bool is_absolute = scan_peek(s) == '"';
    if (is_absolute) {
        loc.file = source_register(scan_string(s), NULL, 0);
        scan_expect(s, ":");
        loc.line = scan_count(s, UINT32_MAX);
    } else if (scan_accept(s, "-")) {
        loc.line -= scan_count(s, UINT32_MAX);
    } else {
        scan_expect(s, "+");
        loc.line += scan_count(s, UINT32_MAX);
    }
    scan_expect(s, ":");
    loc.column = (uint16_t)scan_count(s, UINT16_MAX);
    // Without a `locate` line, as when a function has been cut out of a file, a relative location says nothing.
    return is_absolute || base.line ? loc : NO_LOC;
}

static void end_line(Scanner *s) {
    if (scan_peek(s) && scan_peek(s) != '\n' && scan_peek(s) != '}')
        scan_expected(s, "the end of the line");
    scan_blank_lines(s);
}

// ---- Bodies ----

static Definition parse_label(Scanner *s, const char *sigil) {
    Definition definition = {.loc = scan_loc(s)};
    definition.label = s->cursor.at;
    scan_expect(s, sigil);
    if (isdigit((unsigned char)*s->cursor.at)) {
        while (is_name_character(*s->cursor.at))
            s->cursor.at++;
    } else {
        bool is_quoted = *s->cursor.at == '"';
        const char *name = scan_name(s);
        if (is_quoted && *s->cursor.at == '.')
            scan_name(s);
        definition.key = !is_quoted && *sigil == '%' ? name : NULL;
        size_t length = is_quoted ? strlen(name) : strcspn(name, ".");
        if (length && (is_quoted || !isdigit((unsigned char)*name)))
            definition.name = name[length] ? intern_span(name, length) : name;
    }
    definition.length = (int)(s->cursor.at - definition.label);
    return definition;
}

// Where a label's value is kept; it holds NULL at first. Valid until the next call.
static Value **label_slot(Labels *labels, Definition definition) {
    enum { MAX_DIGITS = 7, MAX_GAP = 4096 };
    const char *digits = definition.label + 1;
    int count = definition.length - 1;
    if (*definition.label == '%' && count <= MAX_DIGITS && (count == 1 || *digits != '0') &&
        strspn(digits, "0123456789") == (size_t)count) {
        uint32_t number = (uint32_t)strtoul(digits, NULL, 10);
        while (number >= LEN(labels->numbered) && number < LEN(labels->numbered) + MAX_GAP && !labels->has_far_numbers)
            arrput(labels->numbered, NULL);
        if (number < LEN(labels->numbered))
            return &labels->numbered[number];
        labels->has_far_numbers = true;
    }
    const char *key = definition.key ? definition.key : intern_span(definition.label, (size_t)definition.length);
    ptrdiff_t known = hmgeti(labels->named, key);
    if (known >= 0)
        return &labels->named[known].value;
    hmput(labels->named, key, NULL);
    return &labels->named[hmlen(labels->named) - 1].value;
}

static Definition parse_definition(Scanner *s) {
    Definition definition = parse_label(s, "%");
    definition.flags = parse_value_flags(s, NULL);
    return definition;
}

// A label may be used again once its region has ended; the verifier finds a use of the wrong one.
static void define(Parser *p, Definition definition, Value *value) {
    Value **slot = label_slot(&p->labels, definition);
    if (*slot && block_contains(value_block(*slot), value_block(value)))
        fail(definition.loc, "'%.*s' is defined twice", definition.length, definition.label);
    *slot = value;
    value->name = definition.name;
    value->flags |= definition.flags;
}

static Value *parse_reference(Parser *p, const char *sigil) {
    Definition use = parse_label(&p->scanner, sigil);
    Value *value = *label_slot(&p->labels, use);
    if (!value)
        fail(use.loc, "'%.*s' is not defined here", use.length, use.label);
    return value;
}

static Value *parse_operand(Parser *p) {
    return scan_peek(&p->scanner) == '%' ? parse_reference(p, "%") : scan_module_value(&p->scanner);
}

static Value **parse_operands(Parser *p) {
    Value **operands = NULL;
    if (strchr("\n:[!)}", scan_peek(&p->scanner)))
        return NULL;
    do {
        Value *operand = parse_operand(p);
        arrput(operands, operand);
    } while (scan_accept(&p->scanner, ","));
    return operands;
}

static void parse_trailer(Parser *p, Value *inst, Loc start) {
    inst->flags |= parse_value_flags(&p->scanner, NULL);
    inst->loc = parse_location(&p->scanner, p->function->loc);
    arrput(p->positions, ((TextPosition){inst, start}));
}

static Value *parse_operation(Parser *p, Builder *b, Op op, Loc start) {
    Scanner *s = &p->scanner;
    Value payload = {0};
    Type *type = NULL;
    if (op == OP_CALL) {
        scan_expect(s, "@");
        payload.callee = scanner_function(s, start, scan_name(s));
        type = payload.callee->result;
        scan_expect(s, "(");
    } else if (op_info[op].shape == SHAPE_TEXT) {
        payload.text = scan_string(s);
        scan_accept(s, ",");
    } else if (op == OP_BREAK) {
        payload.target = parse_reference(p, "%");
    }
    Value **operands = parse_operands(p);
    if (op == OP_CALL)
        scan_expect(s, ")");
    int wanted = op_info[op].operand_count;
    if (wanted != ANY_OPERAND_COUNT && LEN(operands) != (uint32_t)wanted)
        fail(start, "'%s' takes %d operands, not %u", op_info[op].name, wanted, LEN(operands));
    if (scan_accept(s, ":"))
        type = scan_type(s);
    if (!type)
        type = implied_type(op, LEN(operands), operands);
    if (!type)
        fail(start, "the operands of '%s' imply no type: check them, or write ': TYPE'", op_info[op].name);
    Value *inst = build_exact(b, op, type, LEN(operands), operands);
    inst->bits = payload.bits;
    arrfree(operands);
    parse_trailer(p, inst, start);
    return inst;
}

static void parse_block(Parser *p, Block *block, uint32_t depth);

static void parse_loop_head(Parser *p, Value *loop) {
    Scanner *s = &p->scanner;
    if (loop->op == OP_REVERSE)
        loop->control->loop = parse_reference(p, "^");
    if (scan_accept(s, "(") && !scan_accept(s, ")")) {
        do {
            Definition param = parse_definition(s);
            scan_expect(s, "=");
            define(p, param, loop_add_carried(loop, parse_operand(p)));
        } while (scan_accept(s, ","));
        scan_expect(s, ")");
    }
    if (scan_accept(s, "max_iters"))
        loop->control->max_iters = scan_count(s, UINT32_MAX);
    if (scan_accept(s, "capacity"))
        loop->control->capacity = scan_count(s, MAX_ARRAY_COUNT);
}

static void parse_labels(Parser *p, Value *branch, Block *region, uint32_t index) {
    Scanner *s = &p->scanner;
    if (branch->op == OP_DISPATCH) {
        Type *held = scan_type(s), *whole = branch->operands[0]->type;
        if (index + 1 >= LEN(whole->fields) || whole->fields[index + 1].type != held)
            fail(scan_loc(s), "the cases of a 'dispatch' are the types in its union, in order");
        return;
    }
    do {
        value_add_operand(branch, parse_operand(p));
        region->label_count++;
    } while (scan_accept(s, ","));
}

// Each region follows the last one's `}` on the same line: `case 1, 2 {` or `default {`.
static void parse_cases(Parser *p, Value *branch, uint32_t depth) {
    Scanner *s = &p->scanner;
    for (uint32_t index = 0;; index++) {
        bool has_labels = scan_accept(s, "case");
        if (!has_labels && (branch->op != OP_SWITCH || !scan_accept(s, "default"))) {
            if (!index)
                scan_expected(s, "'case'");
            return;
        }
        Block *region = index ? control_add_region(branch) : branch->control->regions[0];
        if (has_labels)
            parse_labels(p, branch, region, index);
        parse_block(p, region, depth + 1);
    }
}

static void parse_control(Parser *p, Value *inst, Loc start, uint32_t depth) {
    Scanner *s = &p->scanner;
    if (is_branch(inst)) {
        value_add_operand(inst, parse_operand(p));
        for (const char *separator = "->"; scan_accept(s, separator); separator = ",")
            control_add_result(inst, scan_type(s));
    } else if (inst->op != OP_BLOCK) {
        parse_loop_head(p, inst);
    }
    parse_trailer(p, inst, start);
    if (inst->op == OP_SWITCH || inst->op == OP_DISPATCH)
        parse_cases(p, inst, depth);
    FOR_REGIONS (region, inst) {
        bool is_case = inst->op == OP_SWITCH || inst->op == OP_DISPATCH;
        if (!is_case && (region == inst->control->regions[0] || scan_accept(s, "else")))
            parse_block(p, region, depth + 1);
        Builder end = builder_at_end(region, NO_LOC);
        if (inst->op != OP_LOOP && (!region->last || !is_terminator(region->last)))
            build_yield(&end, 0, NULL);
    }
}

static void parse_inst(Parser *p, Block *block, uint32_t depth) {
    Scanner *s = &p->scanner;
    Definition loop_label = {0}, *results = NULL;
    Loc start = scan_loc(s);
    if (scan_peek(s) == '^') {
        loop_label = parse_label(s, "^");
        loop_label.name = NULL;
        scan_expect(s, ":");
    }
    if (scan_peek(s) == '%') {
        do {
            Definition result = parse_definition(s);
            arrput(results, result);
        } while (scan_accept(s, ","));
        scan_expect(s, "=");
    }
    Loc name_loc = scan_loc(s);
    const char *name = scan_name(s);
    Op op = op_named(name);
    if (op == OP_COUNT || op_info[op].shape == SHAPE_LEAF)
        fail(name_loc, "unknown op '%s'", name);
    Builder b = builder_at_end(block, NO_LOC);
    bool has_regions = op_info[op].shape == SHAPE_CONTROL, has_own_results = has_regions && op != OP_BLOCK;
    Value *inst = has_regions ? build_control(&b, op, 0, NULL) : parse_operation(p, &b, op, start);
    if (op == OP_BLOCK && LEN(results) == 1) {
        Definition label = arrpop(results);
        define(p, label, inst);
    }
    if (has_regions)
        parse_control(p, inst, start, depth);
    if (loop_label.label)
        define(p, loop_label, inst);
    uint32_t given = has_own_results ? LEN(inst->control->results) : inst->type->kind != TYPE_VOID;
    if (LEN(results) && LEN(results) != given)
        fail(start, "'%s' gives %u values here, not %u", name, given, LEN(results));
    FOR_EACH (result, results)
        define(p, result, has_own_results ? inst->control->results[result_index] : inst);
    arrfree(results);
    end_line(s);
}

static void parse_block(Parser *p, Block *block, uint32_t depth) {
    Scanner *s = &p->scanner;
    if (depth > MAX_REGION_DEPTH)
        fail(scan_loc(s), "regions nest deeper than the limit of %d", MAX_REGION_DEPTH);
    scan_expect(s, "{");
    scan_blank_lines(s);
    while (!scan_accept(s, "}"))
        parse_inst(p, block, depth);
}

// ---- Declarations ----

static void parse_function_reference(Parser *p, Function **slot) {
    Reference reference = {slot, NULL, scan_loc(&p->scanner)};
    scan_expect(&p->scanner, "@");
    reference.name = scan_name(&p->scanner);
    arrput(p->references, reference);
}

static void skip_body(Scanner *s) {
    Loc start = scan_loc(s);
    scan_expect(s, "{");
    for (size_t depth = 1; depth;) {
        s->cursor.at += strcspn(s->cursor.at, "{}\";\n");
        char c = scan_peek(s);
        if (!c)
            fail(start, "this '{' is never closed");
        if (c == '"')
            scan_string(s);
        else if (c == '\n')
            scan_blank_lines(s);
        else
            depth += *s->cursor.at++ == '{' ? 1 : -1;
    }
}

static void parse_function(Parser *p) {
    Scanner *s = &p->scanner;
    Loc start = scan_loc(s);
    scan_expect(s, "@");
    Function *function = scanner_define_function(s, scan_name(s));
    arrput(p->positions, ((TextPosition){function, start}));
    p->labels = (Labels){0};
    scan_expect(s, "(");
    while (!scan_accept(s, ")")) {
        if (LEN(function_params(function)))
            scan_expect(s, ",");
        scan_blank_lines(s);
        Definition param = parse_label(s, "%");
        scan_expect(s, ":");
        Type *type = scan_type(s);
        Attribute *attributes = NULL;
        param.flags = parse_value_flags(s, &attributes);
        arrput(function->param_attributes, attributes);
        define(p, param, block_add_param(function->body, type, NULL));
    }
    if (scan_accept(s, "->"))
        function->result = scan_type(s);
    parse_marks(s, &function->flags, function_flag_names, FUNCTION_FLAG_COUNT, &function->attributes);
    for (Mode mode = 0; mode < MODE_COUNT; mode++)
        if (scan_accept(s, mode_name(mode)))
            parse_function_reference(p, &function->rules[mode]);
    if (scan_accept(s, "substitute"))
        parse_function_reference(p, &function->substitute);
    if (scan_accept(s, "=")) {
        function->mode = scan_accept(s, "fwd") ? MODE_FWD : (scan_expect(s, "bwd"), MODE_BWD);
        parse_function_reference(p, &function->primal);
        return;
    }
    arrput(p->bodies, ((PendingBody){function, s->cursor, p->labels}));
    skip_body(s);
}

static void parse_struct(Parser *p, bool is_union) {
    Scanner *s = &p->scanner;
    scan_expect(s, "$");
    Type *type = scanner_define_struct(s, scan_name(s));
    parse_attributes(s, &type->attributes);
    if (is_union)
        set_attribute_flag(&type->attributes, ATTR_UNION);
    scan_expect(s, "{");
    while (scan_blank_lines(s), !scan_accept(s, "}")) {
        if (LEN(type->fields))
            scan_expect(s, ",");
        scan_blank_lines(s);
        const char *name = scan_name(s);
        scan_expect(s, ":");
        type_add_field(type, name, scan_type(s));
        if (scan_accept(s, "->"))
            arrlast(type->fields).differential = (int32_t)scan_count(s, INT32_MAX);
        parse_attributes(s, &arrlast(type->fields).attributes);
    }
    type->diff_kind = scan_accept(s, "value") ? DIFF_VALUE : scan_accept(s, "pointer") ? DIFF_POINTER : DIFF_NONE;
    if (type->diff_kind)
        type->differential = scan_type(s);
    if (scan_accept(s, "zero"))
        parse_function_reference(p, &type->zero);
    if (scan_accept(s, "add"))
        parse_function_reference(p, &type->add);
}

static void parse_declaration(Parser *p) {
    Scanner *s = &p->scanner;
    if (scan_accept(s, "func")) {
        parse_function(p);
    } else if (scan_accept(s, "struct")) {
        parse_struct(p, false);
    } else if (scan_accept(s, "union")) {
        parse_struct(p, true);
    } else if (scan_accept(s, "global")) {
        scan_expect(s, "@");
        const char *name = scan_name(s);
        scan_expect(s, ":");
        Global *global = scanner_define_global(s, name, scan_type(s));
        parse_attributes(s, &global->attributes);
        global->loc = parse_location(s, NO_LOC);
    } else if (scan_accept(s, "locate")) {
        scan_expect(s, "@");
        const char *name = scan_name(s);
        Function *function = hmget(s->functions, name); // it may have been edited away
        Loc loc = parse_location(s, NO_LOC);
        if (function)
            function->loc = loc;
    } else if (scan_accept(s, "module")) {
        parse_attributes(s, &s->module->attributes);
    } else {
        scan_expected(s, "'func', 'struct', 'union', 'global', 'locate' or 'module'");
    }
    end_line(s);
}

Module *read_text(const char *path, const char *text, size_t size, TextPosition **positions) {
    Parser parser = {.scanner = {{text, text, 1}, source_register(path, text, size), .module = module_new()}},
           *p = &parser;
    Scanner *s = &p->scanner;
    scan_blank_lines(s);
    if (!scan_accept(s, "sdir"))
        scan_expected(s, "'sdir' and a version, with which IR text begins; sd-parse turns Slang into IR");
    Loc version_loc = scan_loc(s);
    check_format_version(version_loc, scan_count(s, UINT32_MAX));
    end_line(s);
    while (scan_peek(s))
        parse_declaration(p);
    if (s->cursor.at != text + size)
        fail(scan_loc(s), "the text holds a NUL byte");
    scanner_close_structs(s);
    FOR_EACH (reference, p->references)
        *reference.slot = scanner_function(s, reference.loc, reference.name);
    FOR_EACH (body, p->bodies) {
        s->cursor = body.cursor;
        p->function = body.function;
        p->labels = body.labels;
        parse_block(p, body.function->body, 0);
        arrfree(p->labels.numbered);
        hmfree(p->labels.named);
    }
    *positions = p->positions;
    return s->module;
}
