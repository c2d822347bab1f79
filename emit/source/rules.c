// Finds a dialect's rule for an op, expands its code, and writes the helper functions that it calls for.
#include "emit/source/source.h"

#include <ctype.h>

enum { MOST_RULE_OPERANDS = 6 };
static const char *const parameter_names[MOST_RULE_OPERANDS] = {"a", "b", "c", "d", "e", "f"};

// An instruction as far as a rule can tell.
typedef struct {
    Op op;
    bool prefix;
    Type *result;
    Type *key; // what the rule's `kinds` must match
    Type *operands[MOST_RULE_OPERANDS];
    uint32_t count;
    Value *inst; // NULL if made up
    bool is_precise;
} Operation;

static Operation operation_of(Value *inst) {
    Operation o = {inst->op, inst->flags & VALUE_PREFIX, inst->type, inst->type, .count = inst->operand_count, inst};
    o.is_precise = is_precise(inst);
    for (uint32_t i = 0; i < MIN(o.count, MOST_RULE_OPERANDS); i++)
        o.operands[i] = inst->operands[i]->type;
    if (o.count && op_info[o.op].shape != SHAPE_ATOMIC && o.op != OP_SELECT)
        o.key = o.operands[0];
    return o;
}

void unsupported(Emitter *e, Loc loc, const char *feature) {
    fail(loc.line ? loc : e->place, "%s is not available in %s", feature, target_info[e->target].title);
}

static const Rule *matching_rule(Emitter *e, const Operation *o) {
    FOR_EACH (rule, e->rules[o->op]) {
        if ((rule->kinds & PRECISE) && !o->is_precise)
            continue;
        if (rule_fits(rule, o->key, o->result) && !(rule->kinds & PREFIX) == !o->prefix)
            return rule;
    }
    return NULL;
}

const Rule *find_rule(Emitter *e, Value *inst) {
    Operation o = operation_of(inst);
    return matching_rule(e, &o);
}

// ---- Placeholders ----

static Type *with_lanes_of(Type *shape, TypeKind kind) {
    return type_vector(type_scalar(kind), type_lane_count(shape));
}

static Type *unsigned_type(Type *type, uint32_t least_bits) {
    TypeKind kind = TYPE_U8;
    while (kind_bits(kind) < MAX(kind_bits(type_lane(type)->kind), least_bits))
        kind++;
    return with_lanes_of(type, kind);
}

static uint32_t operand_index(const Operation *o, const char **cursor) {
    uint32_t index = 0;
    bool found = isdigit(**cursor);
    while (isdigit(**cursor) && index < o->count)
        index = index * 10 + (uint32_t)(*(*cursor)++ - '0');
    if (!found || index >= o->count)
        fail(o->inst ? o->inst->loc : NO_LOC, "the code for the target names an operand that it does not have");
    return index;
}

static Type *operand_type(const Operation *o, const char **cursor) {
    uint32_t index = operand_index(o, cursor);
    return index < MOST_RULE_OPERANDS ? o->operands[index] : o->inst->operands[index]->type;
}

// `$(add x y)`, with the cursor after its opening parenthesis.
static const char *nested_op(Emitter *e, const Operation *o, const char **cursor) {
    const char *words[3] = {0};
    for (uint32_t i = 0; i < COUNT_OF(words); i++) {
        size_t length = strcspn(*cursor, " )");
        words[i] = intern_span(*cursor, length);
        *cursor += length + 1;
    }
    return op_text(e, op_named(words[0]), o->key, o->key, words + 1);
}

// What only the dialects' own rules may use. NULL if `letter` is none of those.
static const char *rule_placeholder(Emitter *e, const Operation *o, char letter, const char **cursor) {
    switch (letter) {
    case 'U': return type_text(e, unsigned_type(o->key, 8));
    case 'W': return type_text(e, unsigned_type(o->key, 32));
    case 'B': return decimal(kind_bits(type_lane(o->key)->kind));
    case 'F': return type_lane(o->key)->kind == TYPE_F32 ? "f" : "";
    case 'I': return constant_text(e, wave_identity(o->op, o->key));
    case 'R': return e->result;
    case 'A': return e->dialect->spaces[o->operands[0]->space];
    case '(': return nested_op(e, o, cursor);
    case '{': {
        const char *name = intern_span(*cursor, strcspn(*cursor, "}"));
        *cursor += strlen(name) + 1;
        return use_snippet(e, name);
    }
    default: return NULL;
    }
}

// The text of the placeholder after a `$`.
static const char *placeholder(Emitter *e, const Operation *o, const char **cursor, const char *const *operands) {
    if (isdigit(**cursor)) {
        const char *operand = operands[operand_index(o, cursor)];
        return e->dialect->has_addresses || operand[0] != '&' ? operand : operand + 1;
    }
    char letter = **cursor;
    *cursor += letter != '\0';
    switch (letter) {
    case '$': return "$";
    case '*': return place_of(operands[operand_index(o, cursor)]);
    case 'S': return type_text(e, type_lane(operand_type(o, cursor)));
    case 'N': return decimal(type_lane_count(operand_type(o, cursor)));
    case 'T':
        if (isdigit(**cursor))
            return type_text(e, operand_type(o, cursor));
        *cursor += **cursor == 'R';
        return type_text(e, o->result);
    default: break;
    }
    const char *text = o->op == OP_TARGET_CODE ? NULL : rule_placeholder(e, o, letter, cursor);
    if (!text)
        fail(o->inst ? o->inst->loc : NO_LOC, "'$%c' has no meaning in code for the target", letter ? letter : ' ');
    return text;
}

static const char *expand(Emitter *e, const char *code, const Operation *o, const char *const *operands) {
    Text out = NULL;
    const char *rest = code;
    for (const char *mark; (mark = strchr(rest, '$'));) {
        text_append_span(&out, rest, (size_t)(mark - rest));
        rest = mark + 1;
        const char *text = placeholder(e, o, &rest, operands);
        // The user's code need not space its operators, so an operand there always stands alone.
        bool stands_alone = o->op == OP_TARGET_CODE && !isalpha(mark[1]);
        append_operand(&out, text, stands_alone ? "." : rest);
    }
    text_append(&out, rest);
    return keep_text(out);
}

const char *expand_code(Emitter *e, const char *code, Value *inst, const char *const *operands) {
    Operation o = operation_of(inst);
    return expand(e, code, &o, operands);
}

// ---- Helpers ----

void define_helper(Emitter *e, const char *name, Type *result, Type *const *parameters, uint32_t count,
                   const char *body) {
    const char *declarations[MOST_RULE_OPERANDS];
    for (uint32_t i = 0; i < count; i++)
        declarations[i] = parameter_declaration(e, parameters[i], parameter_names[i], false);
    const char *signature = signature_text(e, result, name, comma_list(declarations, count));
    text_append(&e->helpers, JOIN("\n", e->dialect->helper_prefix, signature, " {\n"));
    for (const char *line = body; *line;) {
        size_t length = strcspn(line, "\n");
        text_append(&e->helpers, "    ");
        text_append_span(&e->helpers, line, length);
        text_append(&e->helpers, "\n");
        line += length + (line[length] != '\0');
    }
    text_append(&e->helpers, "}\n");
}

static const char *operation_text(Emitter *e, const Operation *o, const char *const *operands);

static const char *by_lane(Emitter *e, const Operation *o) {
    Operation lane = *o;
    lane.result = type_lane(o->result);
    lane.key = type_lane(o->key);
    const char *lanes[4];
    for (uint32_t index = 0; index < o->key->count; index++) {
        const char *operands[MOST_RULE_OPERANDS];
        for (uint32_t i = 0; i < o->count; i++) {
            lane.operands[i] = type_lane(o->operands[i]);
            operands[i] = parameter_names[i];
            if (o->operands[i]->kind == TYPE_VECTOR)
                operands[i] = member_text(e, o->operands[i], parameter_names[i], NULL, index);
        }
        lanes[index] = operation_text(e, &lane, operands);
    }
    return construct_text(e, o->result, lanes);
}

// `rule` is NULL to go lane by lane.
static const char *helper_call(Emitter *e, const Operation *o, const Rule *rule, const char *const *operands) {
    const char *name = JOIN(o->is_precise ? "sd_precise_" : "sd_", op_info[o->op].name, o->prefix ? "_prefix_" : "_",
                            type_word(e, op_info[o->op].shape == SHAPE_ATOMIC ? o->operands[0] : o->key));
    if (op_info[o->op].shape == SHAPE_CAST)
        name = JOIN(name, "_to_", type_word(e, o->result));
    if (first_definition(e, name)) {
        const char *code = rule ? expand(e, rule->code, o, parameter_names) : by_lane(e, o);
        define_helper(e, name, o->result, o->operands, o->count,
                      rule && rule->kinds & BODY ? code : JOIN("return ", code, ";"));
    }
    return JOIN(name, "(", comma_list(operands, o->count), ")");
}

static bool repeats_an_operand(const char *code) {
    uint32_t seen = 0;
    for (const char *mark = strchr(code, '$'); mark; mark = strchr(mark + 1, '$')) {
        uint32_t bit = isdigit(mark[1]) ? 1U << (mark[1] - '0') : 0;
        if (seen & bit)
            return true;
        seen |= bit;
    }
    return false;
}

static Type *half_to_single(Type *type) {
    return type_lane(type)->kind == TYPE_F16 ? with_lanes_of(type, TYPE_F32) : type;
}

static const char *in_single_precision(Emitter *e, const Operation *o, const char *const *operands) {
    Operation wide = *o;
    wide.key = half_to_single(o->key);
    wide.result = half_to_single(o->result);
    const char *converted[MOST_RULE_OPERANDS];
    for (uint32_t i = 0; i < o->count; i++) {
        wide.operands[i] = half_to_single(o->operands[i]);
        converted[i] = convert_text(e, wide.operands[i], o->operands[i], operands[i]);
    }
    return convert_text(e, o->result, wide.result, operation_text(e, &wide, converted));
}

static const char *between_pins(Emitter *e, const Operation *o, const char *const *operands) {
    Operation plain = *o;
    plain.is_precise = false;
    const char *pinned[MOST_RULE_OPERANDS];
    for (uint32_t i = 0; i < o->count; i++)
        pinned[i] = pinned_text(e, o->operands[i], operands[i]);
    return pinned_text(e, o->result, operation_text(e, &plain, pinned));
}

static const char *operation_text(Emitter *e, const Operation *o, const char *const *operands) {
    if (op_info[o->op].shape == SHAPE_CAST && o->result == o->key)
        return operands[0];
    const Rule *rule = matching_rule(e, o);
    if (!rule && type_lane(o->key)->kind == TYPE_F16 && op_info[o->op].shape != SHAPE_ATOMIC)
        return in_single_precision(e, o, operands);
    if (!rule)
        unsupported(e, o->inst ? o->inst->loc : NO_LOC,
                    JOIN(o->prefix ? "prefix '" : "'", op_info[o->op].name, "' on ", type_name(o->key)));
    if (o->key->kind == TYPE_VECTOR && o->count && !(rule->kinds & VECTORS))
        return helper_call(e, o, NULL, operands);
    if (o->is_precise && e->dialect->pin_body && !(rule->kinds & PRECISE) && op_info[o->op].shape == SHAPE_SAME)
        return between_pins(e, o, operands);
    if (rule->kinds & BODY || (!(rule->kinds & STATEMENT) && repeats_an_operand(rule->code)))
        return helper_call(e, o, rule, operands);
    return expand(e, rule->code, o, operands);
}

const char *rule_text(Emitter *e, Value *inst, const char *const *operands) {
    Operation o = operation_of(inst);
    return operation_text(e, &o, operands);
}

const char *one_lane_text(Emitter *e, Value *inst, const char *const *operands) {
    Operation o = operation_of(inst);
    o.result = type_lane(o.result);
    o.key = type_lane(o.key);
    for (uint32_t i = 0; i < o.count; i++)
        o.operands[i] = type_lane(o.operands[i]);
    return operation_text(e, &o, operands);
}

const char *op_text(Emitter *e, Op op, Type *result, Type *operand, const char *const *operands) {
    Operation o = {
        op, false, result, operand, {operand, operand, operand}, .count = (uint32_t)op_info[op].operand_count};
    return operation_text(e, &o, operands);
}

const char *convert_text(Emitter *e, Type *to, Type *from, const char *operand) {
    return op_text(e, OP_CONVERT, to, from, &operand);
}
