// Prints a group function with its thread loops spread over vector lanes, in the terms of lanes.inc.
//
// A varying value is a vector. Any other is a scalar, which for a stepping value is that of lane 0. Code that only
// some lanes reach runs under a mask, and never with no lane active, so its scalar parts need no care.
#include "emit/cpu/cpu.h"

typedef struct {
    Emitter *e;
    const GroupCode *code;
    const Variations *variations;
    const char **texts; // by id. A pointer's has 0 for each index that is not uniform
    uint32_t *uses;
    const char **declared_under; // by id: the mask where a variable was declared
    bool *is_thread_loop;
    const char *mask; // NULL for all lanes
} Writer;

static void PRINTF_LIKE(2, 3) line(Writer *w, const char *pattern, ...) {
    Text text = NULL;
    va_list arguments;
    va_start(arguments, pattern);
    text_vprintf(&text, pattern, arguments);
    va_end(arguments);
    write_line(w->e, text);
    arrfree(text);
}

// ---- Values ----

static bool varies(Writer *w, Value *value) { return variation_of(w->variations, value).varying; }
static bool uniform(Writer *w, Value *value) { return is_uniform(w->variations, value); }
static const char *active(Writer *w) { return w->mask ? w->mask : "SD_ALL"; }
static const char *suffix(Type *type) { return type_name(type == T_BOOL ? T_I32 : type); }
static const char *vector_type(Type *type) { return type == T_BOOL ? "sd_mask" : JOIN("sd_", suffix(type), "s"); }
static bool is_word(Type *type) { return type == T_BOOL || kind_bits(type->kind) == 32; }

static const char *scalar(Writer *w, Value *value) {
    if (is_local_value(value))
        return w->texts[value->id];
    if (value->op == OP_GLOBAL)
        return global_address(w->e, value->global);
    return value->type->kind == TYPE_ARRAY ? table_text(w->e, value) : constant_text(w->e, value);
}

static const char *vector(Writer *w, Value *value) {
    Variation variation = variation_of(w->variations, value);
    const char *text = scalar(w, value);
    if (variation.varying)
        return text;
    if (variation.stride)
        return format("(%s)sd_steps(%s, %d)", vector_type(value->type), text, variation.stride);
    if (value->type == T_BOOL)
        return JOIN("sd_splat_i32(-(int32_t)", text, ")");
    return JOIN("sd_splat_", suffix(value->type), "(", text, ")");
}

// In the form that `holder` has.
static const char *text_for(Writer *w, Value *holder, Value *value) {
    return varies(w, holder) ? vector(w, value) : scalar(w, value);
}

static const char *blend(Type *type, const char *mask, const char *inside, const char *outside) {
    return mask ? JOIN("sd_select_", suffix(type), "(", mask, ", ", inside, ", ", outside, ")") : inside;
}

static const char *new_vector(Writer *w, Type *type, const char *wanted, const char *initial) {
    const char *name = claim_local_name(w->e, wanted);
    write_line(w->e, JOIN(vector_type(type), " ", name, " = ", initial, ";"));
    return name;
}

// A variable of the same form as `like`; zero if there is no `initial`.
static const char *new_variable(Writer *w, Value *like, const char *initial) {
    if (varies(w, like))
        return new_vector(w, like->type, like->name, initial ? initial : "{0}");
    const char *name = claim_local_name(w->e, like->name);
    initial = initial ? initial : constant_text(w->e, constant_zero(like->type));
    write_line(w->e, JOIN(declaration(w->e, like->type, name), " = ", initial, ";"));
    return name;
}

static void define(Writer *w, Value *value, const char *initial) {
    w->texts[value->id] = new_variable(w, value, initial);
}

// ---- Arithmetic ----

// $0 to $2 are the operands, $3 their vector type, $4 the unsigned one of that width, $5 the suffix of its helpers,
// and $6 the result's vector type.
static const Rule vector_rules[] = {
    {OP_ADD, SIGNED, "($3)(($4)$0 + ($4)$1)"},
    {OP_SUB, SIGNED, "($3)(($4)$0 - ($4)$1)"},
    {OP_MUL, SIGNED, "($3)(($4)$0 * ($4)$1)"},
    {OP_NEG, SIGNED, "($3)-($4)$0"},
    {OP_SHL, SIGNED, "($3)(($4)$0 << ($4)$1)"},
    {OP_ADD, NUMBERS, "$0 + $1"},
    {OP_SUB, NUMBERS, "$0 - $1"},
    {OP_MUL, NUMBERS, "$0 * $1"},
    {OP_DIV, NUMBERS, "$0 / $1"},
    {OP_REM, INTS, "$0 % $1"},
    {OP_NEG, NUMBERS, "-$0"},
    {OP_FMA, F32, "$0 * $1 + $2"},
    {OP_AND, SCALARS, "$0 & $1"},
    {OP_OR, SCALARS, "$0 | $1"},
    {OP_XOR, SCALARS, "$0 ^ $1"},
    {OP_NOT, SCALARS, "~$0"},
    {OP_SHL, INTS, "$0 << $1"},
    {OP_SHR, INTS, "$0 >> $1"},
    {OP_EQ, SCALARS, "$0 == $1"},
    {OP_NE, SCALARS, "$0 != $1"},
    {OP_LT, NUMBERS, "$0 < $1"},
    {OP_LE, NUMBERS, "$0 <= $1"},
    {OP_GT, NUMBERS, "$0 > $1"},
    {OP_GE, NUMBERS, "$0 >= $1"},
    {OP_IS_NAN, FLOATS, "$0 != $0"},
    {OP_MIN, FLOATS, "sd_select_$5(SD_MASK(($0 < $1) | ($1 != $1)), $0, $1)"},
    {OP_MAX, FLOATS, "sd_select_$5(SD_MASK(($0 > $1) | ($1 != $1)), $0, $1)"},
    {OP_MIN, INTS, "sd_select_$5(SD_MASK($0 < $1), $0, $1)"},
    {OP_MAX, INTS, "sd_select_$5(SD_MASK($0 > $1), $0, $1)"},
    {OP_ABS, SIGNED, "sd_select_$5(SD_MASK($0 < 0), ($3)-($4)$0, $0)"},
    {OP_ABS, F32, "sd_abs_lanes($0)"},
    {OP_COPYSIGN, F32, "sd_copysign_lanes($0, $1)"},
    {OP_FLOOR, F32, "sd_floor_lanes($0)"},
    {OP_CEIL, F32, "sd_ceil_lanes($0)"},
    {OP_TRUNC, F32, "sd_trunc_lanes($0)"},
    {OP_ROUND, F32, "sd_round_lanes($0)"},
    {OP_SQRT, F32, "sd_sqrt_lanes($0)"},
    {OP_RSQRT, F32, "1.0f / sd_sqrt_lanes($0)"},
    {OP_EXP, F32, "sd_exp_or_zero($0)"},
    {OP_SELECT, SCALARS, "sd_select_$5($0, $1, $2)"},
    {OP_CONVERT, SCALARS | TO(BOOLS), "$0 != 0"},
    {OP_CONVERT, BOOLS | TO(NUMBERS), "__builtin_convertvector($0 & 1, $6)"},
    {OP_CONVERT, F32 | TO(I32), "sd_to_i32_lanes($0)"},
    {OP_CONVERT, F32 | TO(U32), "sd_to_u32_lanes($0)"},
    {OP_CONVERT, INTS | TO(NUMBERS), "__builtin_convertvector($0, $6)"},
    {OP_CONVERT, FLOATS | TO(FLOATS), "__builtin_convertvector($0, $6)"},
    {OP_BITCAST, NUMBERS | TO(NUMBERS), "($6)$0"},
};

static bool is_library_call(Value *inst) { return inst->op >= OP_EXP && inst->op <= OP_ATANH && inst->type == T_F32; }

// NULL if the op has to go lane by lane.
static const char *vector_pattern(Value *inst, Type *type) {
    Value *last = inst->operands[inst->operand_count - 1];
    bool divides = (inst->op == OP_DIV || inst->op == OP_REM) && type_is_int(type);
    if (divides && (!is_constant(last) || !last->bits || last->bits == UINT64_MAX))
        return NULL; // an inactive lane might trap
    for (const Rule *rule = vector_rules; rule < vector_rules + COUNT_OF(vector_rules); rule++)
        if (rule->op == inst->op && rule->kinds >> type->kind & 1 &&
            (!(rule->kinds & TO(ALL)) || rule->kinds & TO(1 << inst->type->kind)))
            return rule->code;
    if (is_library_call(inst))
        return JOIN("sd_", op_info[inst->op].name, inst->operand_count == 1 ? "_lanes($0)" : "_lanes($0, $1)");
    return NULL;
}

static const char *lane_of(Writer *w, Value *value) {
    if (uniform(w, value))
        return scalar(w, value);
    const char *lanes = varies(w, value) ? vector(w, value) : new_vector(w, value->type, NULL, vector(w, value));
    return value->type == T_BOOL ? JOIN("(", lanes, "[lane] != 0)") : JOIN(lanes, "[lane]");
}

static void for_active_lanes(Writer *w, const char *statement) {
    write_line(w->e, JOIN(w->mask ? JOIN("SD_FOR_ACTIVE(", w->mask, ") ") : "SD_FOR_LANES ", statement, ";"));
}

// `operands` are in terms of `lane`.
static void write_by_lane(Writer *w, Value *inst, const char *const *operands) {
    const char *text = instruction_text(w->e, inst, operands);
    if (inst->type != T_VOID) {
        define(w, inst, NULL);
        text = JOIN(w->texts[inst->id], "[lane] = ", inst->type == T_BOOL ? JOIN("-(int32_t)(", text, ")") : text);
    }
    for_active_lanes(w, text);
}

static void write_arithmetic(Writer *w, Value *inst) {
    Type *type = inst->operands[inst->operand_count - 1]->type;
    const char *pattern = vector_pattern(inst, type), *arguments[7] = {"", "", ""};
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        arguments[i] = pattern ? vector(w, inst->operands[i]) : lane_of(w, inst->operands[i]);
        // What an inactive lane holds could send the library down its slow path.
        if (is_library_call(inst))
            arguments[i] = blend(type, w->mask, arguments[i], "sd_splat_f32(1.0f)");
    }
    if (!pattern) {
        write_by_lane(w, inst, arguments);
        return;
    }
    arguments[3] = vector_type(type);
    arguments[4] = JOIN("sd_u", suffix(type) + 1, "s");
    arguments[5] = suffix(type);
    arguments[6] = vector_type(inst->type);
    const char *text = fill_all(w->e, pattern, arguments, COUNT_OF(arguments));
    bool compares = op_info[inst->op].shape == SHAPE_COMPARE || (inst->op == OP_CONVERT && inst->type == T_BOOL);
    define(w, inst, compares ? JOIN("SD_MASK(", text, ")") : text);
}

// ---- Memory ----

// Where the lanes' leaves lie.
typedef struct {
    Type *stored;      // a `bool` is a byte, but a word in a variable of vectors
    const char *base;  // a pointer to a leaf
    const char *index; // an `sd_i32s` of leaves from there; NULL if they follow each other
    bool unknown;      // whether they might yet turn out to
} Access;

static bool is_vector_variable(Writer *w, Value *pointer) {
    return pointer->op == OP_ADDRESS && pointer->operands[0]->op == OP_VAR && varies(w, pointer->operands[0]);
}

static Access find_access(Writer *w, Value *pointer) {
    Type *leaf = pointer->type->element;
    if (is_vector_variable(w, pointer)) {
        Type *stored = leaf == T_BOOL ? T_I32 : leaf;
        return (Access){
            stored, JOIN("(", type_text(w->e, stored), " *)", scalar(w, pointer->operands[0])),
            JOIN("(sd_i32s)((sd_u32s)", vector(w, pointer->operands[1]), " * SD_LANES + sd_lane_numbers())"), true};
    }
    Layout layout = {LAYOUT_C, false};
    Access access = {.stored = leaf == T_BOOL ? type_scalar(TYPE_U8) : leaf, .base = scalar(w, pointer)};
    const char *sum = NULL;
    for (Value *step = pointer; is_pointer_step(step); step = step->operands[0]) {
        Value *index = step->operands[1];
        if (uniform(w, index))
            continue;
        uint32_t size = (uint32_t)layout_stride(layout, leaf);
        uint32_t leaves = (uint32_t)(layout_stride(layout, step->type->element) / size);
        int64_t stride = variation_of(w->variations, index).stride;
        bool in_bytes = step->op == OP_BYTE_ELEMENT;
        if (!sum && !in_bytes && stride * leaves == 1 && uniform(w, step->operands[0])) {
            // Signed, since an inactive lane 0 may be just before the start.
            access.base = JOIN("(", access.base, ") + (int32_t)", scalar(w, index));
            return access;
        }
        const char *term =
            format("(sd_u32s)%s %c %uu", vector(w, index), in_bytes ? '/' : '*', in_bytes ? size : leaves);
        sum = sum ? JOIN(sum, " + ", term) : term;
        access.unknown |= in_bytes || (!stride && leaves == 1);
    }
    access.index = sum ? JOIN("(sd_i32s)(", sum, ")") : "sd_splat_i32(0)";
    return access;
}

// A pointer in terms of `lane`.
static const char *lane_pointer(Writer *w, Access access) {
    const char *index = access.index ? JOIN(new_vector(w, T_I32, "index", access.index), "[lane]") : "lane";
    return JOIN("&(", access.base, ")[", index, "]");
}

static void write_load(Writer *w, Value *inst) {
    Value *pointer = inst->operands[0];
    if (is_vector_variable(w, pointer) && uniform(w, pointer->operands[1])) {
        define(w, inst, place_of(scalar(w, pointer)));
        return;
    }
    Access access = find_access(w, pointer);
    if (!access.index && !w->mask) {
        const char *loaded = JOIN("sd_load_", suffix(access.stored), "(", access.base, ")");
        define(w, inst, inst->type == T_BOOL ? JOIN("SD_MASK(", loaded, " != 0)") : loaded);
    } else if (!is_word(access.stored)) {
        write_by_lane(w, inst, (const char *[]){lane_pointer(w, access)});
    } else if (!access.index) {
        define(w, inst, format("(%s)sd_load_active(%s, %s)", vector_type(inst->type), access.base, w->mask));
    } else {
        define(w, inst,
               format("(%s)%s(%s, %s, %s)", vector_type(inst->type), access.unknown ? "sd_read" : "sd_gather",
                      access.base, access.index, active(w)));
    }
}

static void write_store(Writer *w, Value *inst) {
    Value *pointer = inst->operands[0], *value = inst->operands[1];
    const char *lanes = vector(w, value);
    if (is_vector_variable(w, pointer) && uniform(w, pointer->operands[1])) {
        const char *place = place_of(scalar(w, pointer));
        bool others_have_it = w->declared_under[pointer->operands[0]->id] != w->mask;
        line(w, "%s = %s;", place, blend(value->type, others_have_it ? w->mask : NULL, lanes, place));
        return;
    }
    Access access = find_access(w, pointer);
    if (!access.index && !w->mask) {
        line(w, "sd_store_%s(%s, %s);", suffix(access.stored), access.base,
             value->type == T_BOOL ? JOIN("__builtin_convertvector(", lanes, " & 1, sd_u8s)") : lanes);
    } else if (!is_word(access.stored)) {
        const char *to = lane_pointer(w, access);
        write_by_lane(w, inst, (const char *[]){to, lane_of(w, value)});
    } else if (!access.index) {
        line(w, "sd_store_active(%s, (sd_i32s)%s, %s);", access.base, lanes, w->mask);
    } else {
        line(w, "%s(%s, %s, (sd_i32s)%s, %s);", access.unknown ? "sd_write" : "sd_scatter", access.base, access.index,
             lanes, active(w));
    }
}

static void write_atomic(Writer *w, Value *inst) {
    Value *pointer = inst->operands[0];
    const char *operands[3] = {uniform(w, pointer) ? scalar(w, pointer) : lane_pointer(w, find_access(w, pointer))};
    if (inst->op == OP_ATOMIC_ADD && inst->type == T_F32 && uniform(w, pointer) && !w->uses[inst->id]) {
        // How gradients of shared parameters are gathered: one update serves all lanes.
        operands[1] =
            JOIN("sd_sum_lanes(", blend(T_F32, w->mask, vector(w, inst->operands[1]), "sd_splat_f32(0)"), ")");
        line(w, "%s;", instruction_text(w->e, inst, operands));
        return;
    }
    for (uint32_t i = 1; i < inst->operand_count; i++)
        operands[i] = lane_of(w, inst->operands[i]);
    write_by_lane(w, inst, operands);
}

static void write_variable(Writer *w, Value *inst) {
    Type *array = inst->type->element;
    const char *name = w->texts[inst->id] = claim_local_name(w->e, inst->name);
    w->declared_under[inst->id] = w->mask;
    if (varies(w, inst))
        line(w, "%s %s[%u];", vector_type(array->element), name, array->count);
    else
        line(w, "%s[%u];", declaration(w->e, array->element, name), array->count);
}

static const char *pointer_text(Writer *w, Value *step) {
    const char *operands[2] = {scalar(w, step->operands[0]),
                               uniform(w, step->operands[1]) ? scalar(w, step->operands[1]) : "0"};
    if (step->operands[0]->op == OP_VAR)
        return JOIN("&", operands[0], "[", operands[1], "]");
    return instruction_text(w->e, step, operands);
}

// ---- Control ----

static void write_inst(Writer *w, Value *inst);
static void write_contents(Writer *w, Block *region);

static const char *narrow_mask(Writer *w, const char *condition) {
    return new_vector(w, T_BOOL, "active", w->mask ? JOIN(w->mask, " & ", condition) : condition);
}

static void write_region(Writer *w, Value *inst, Block *region, const char *header, const char *mask) {
    open_scope(w->e, header);
    write_contents(w, region);
    FOR_EACH (result, inst->control->results) {
        const char *name = w->texts[result->id], *value = text_for(w, result, *region_yield(region, result_index));
        line(w, "%s = %s;", name, blend(result->type, mask, value, name));
    }
    close_scope(w->e);
}

// A region that only yields needs no code: its values are what the results start as.
static void write_if(Writer *w, Value *inst) {
    Block *const *regions = inst->control->regions;
    Block *empty = regions[1]->first == regions[1]->last   ? regions[1]
                   : regions[0]->first == regions[0]->last ? regions[0]
                                                           : NULL;
    FOR_EACH (result, inst->control->results)
        define(w, result, empty ? text_for(w, result, *region_yield(empty, result_index)) : NULL);
    Value *condition = inst->operands[0];
    const char *outer = w->mask, *text = scalar(w, condition);
    for (int i = 0; i < 2; i++) {
        if (regions[i] == empty)
            continue;
        if (uniform(w, condition)) {
            write_region(w, inst, regions[i], i && !empty ? "else" : JOIN(i ? "if (!" : "if (", text, ")"), NULL);
            continue;
        }
        w->mask = narrow_mask(w, JOIN(i ? "~" : "", text));
        write_region(w, inst, regions[i], JOIN("if (sd_any(", w->mask, "))"), i || empty ? w->mask : NULL);
        w->mask = outer;
    }
}

static void write_thread_loop(Writer *w, Value *loop) {
    Block *body = loop_body(loop);
    const char *first = w->texts[body->params[0]->id] = claim_local_name(w->e, "thread");
    Value *again = body->last->operands[0];
    const char *count = scalar(w, again->operands[1]);
    open_scope(w->e, format("for (uint32_t %s = 0; %s < %s; %s += SD_LANES)", first, first, count, first));
    if (w->code->threads % MAX_LANES)
        w->mask = narrow_mask(w, format("SD_MASK(sd_steps(%s, 1) < %s)", first, count));
    for (Value *inst = again->next; inst != body->last; inst = inst->next)
        write_inst(w, inst);
    w->mask = NULL;
    close_scope(w->e);
}

// Gives the parameters their next values, all at once; under `mask`, in the varying ones' active lanes alone.
static void write_carried(Writer *w, Block *body, const char *mask) {
    const char **values = NEW_ARRAY(const char *, LEN(body->params));
    FOR_EACH (param, body->params) {
        Value *next = *region_yield(body, param_index);
        const char *text = text_for(w, param, next);
        if (mask && varies(w, param))
            text = blend(param->type, mask, text, w->texts[param->id]);
        values[param_index] = next->op == OP_PARAM || is_pointer_step(next) ? new_variable(w, param, text) : text;
    }
    FOR_EACH (param, body->params)
        line(w, "%s = %s;", w->texts[param->id], values[param_index]);
}

// Each lane joins in when the common counter reaches its own start. Lanes that it never reaches get another round.
static void write_staggered_loop(Writer *w, Value *loop, uint32_t index) {
    Block *body = loop_body(loop);
    Value *counter = body->params[index], *result = loop->control->results[index];
    const char *outer = w->mask, *start = JOIN("(sd_i32s)", vector(w, loop->operands[index]));
    const char *name = w->texts[counter->id], *waiting = new_vector(w, T_BOOL, "waiting", active(w));
    define(w, result, NULL);
    open_scope(w->e, "do");
    line(w, "%s = sd_extreme(%s, %d, %s);", name, start, unit_step(loop, index) > 0 ? -1 : 0, waiting);
    w->mask = new_vector(w, T_BOOL, "active", "{0}");
    open_scope(w->e, "for (;;)");
    line(w, "%s |= %s & SD_MASK(%s == (int32_t)%s);", w->mask, waiting, start, name);
    write_contents(w, body);
    write_carried(w, body, w->mask);
    line(w, "if (!%s) break;", scalar(w, body->last->operands[0]));
    close_scope(w->e);
    line(w, "%s = %s;", w->texts[result->id], blend(result->type, w->mask, vector(w, counter), w->texts[result->id]));
    line(w, "%s &= ~%s;", waiting, w->mask);
    close_scope(w->e);
    line(w, "while (sd_any(%s));", waiting);
    w->mask = outer;
}

static void write_loop(Writer *w, Value *loop) {
    Block *body = loop_body(loop);
    Value **results = loop->control->results, *again = body->last->operands[0];
    uint32_t staggered = w->variations->staggered[loop->id];
    FOR_EACH (param, body->params) {
        define(w, param, param_index + 1 == staggered ? NULL : text_for(w, param, loop->operands[param_index]));
        w->texts[results[param_index]->id] = w->texts[param->id];
    }
    if (staggered) {
        write_staggered_loop(w, loop, staggered - 1);
        return;
    }
    // Lanes leave at different times, each with the scalar parameters as they were then.
    Value **kept = NULL;
    FOR_EACH (result, results)
        if (varies(w, result) && !varies(w, body->params[result_index]) && w->uses[result->id]) {
            define(w, result, NULL);
            arrput(kept, result);
        }
    const char *outer = w->mask;
    bool diverges = !uniform(w, again);
    if (diverges)
        w->mask = new_vector(w, T_BOOL, "active", active(w));
    open_scope(w->e, "for (;;)");
    write_contents(w, body);
    const char *condition = again->op == OP_PARAM ? new_variable(w, again, scalar(w, again)) : scalar(w, again);
    write_carried(w, body, diverges ? w->mask : NULL);
    FOR_EACH (result, kept) {
        const char *name = w->texts[result->id];
        line(w, "%s = %s;", name, blend(result->type, w->mask, vector(w, body->params[result->index]), name));
    }
    if (diverges)
        line(w, "%s &= %s;", w->mask, condition);
    line(w, "if (!%s) break;", diverges ? JOIN("sd_any(", w->mask, ")") : condition);
    close_scope(w->e);
    w->mask = outer;
}

static void write_scalar(Writer *w, Value *inst) {
    const char *operands[3];
    for (uint32_t i = 0; i < inst->operand_count; i++)
        operands[i] = scalar(w, inst->operands[i]);
    const char *text = instruction_text(w->e, inst, operands);
    if (inst->type == T_VOID)
        line(w, "%s;", text);
    else
        define(w, inst, text);
}

// Lanes index with signed 32 bits, which would wrap in a larger buffer.
static void check_buffer_size(Writer *w, Value *buffer) {
    Type *element = buffer->type->element;
    uint64_t scalars = element == T_VOID ? 1 : (uint64_t)type_leaf_count(element);
    line(w, "if (%s.count > INT32_MAX / %s) %s(\"a buffer of 2^31 scalars or more needs -DSD_LANES=1\");",
         scalar(w, buffer), decimal(scalars ? scalars : 1), use_snippet(w->e, "SD_TRAP"));
}

static void write_inst(Writer *w, Value *inst) {
    if ((inst->op == OP_ELEMENT || inst->op == OP_BYTE_ELEMENT) && !uniform(w, inst->operands[1]))
        check_buffer_size(w, inst->operands[0]);
    if (is_pointer_step(inst)) {
        w->texts[inst->id] = pointer_text(w, inst);
        return;
    }
    write_location(w->e, inst->loc);
    if (inst->op == OP_IF)
        write_if(w, inst);
    else if (inst->op == OP_LOOP)
        (w->is_thread_loop[inst->id] ? write_thread_loop : write_loop)(w, inst);
    else if (inst->op == OP_VAR)
        write_variable(w, inst);
    else if (!varies(w, inst) || !inst->operand_count)
        write_scalar(w, inst);
    else if (inst->op == OP_LOAD)
        write_load(w, inst);
    else if (inst->op == OP_STORE)
        write_store(w, inst);
    else if (op_info[inst->op].shape == SHAPE_ATOMIC)
        write_atomic(w, inst);
    else
        write_arithmetic(w, inst);
}

static void write_contents(Writer *w, Block *region) {
    for (Value *inst = region->first; inst != region->last; inst = inst->next)
        write_inst(w, inst);
}

void write_vector_function(Emitter *e, const GroupCode *code, const Variations *variations, const char *name) {
    Function *function = code->function;
    uint32_t count = function_number(function);
    Writer w = {e,
                code,
                variations,
                NEW_SCRATCH(const char *, count),
                count_uses(function),
                NEW_SCRATCH(const char *, count),
                NEW_SCRATCH(bool, count),
                NULL};
    FOR_EACH (loop, code->thread_loops)
        w.is_thread_loop[loop->id] = true;
    begin_local_names(e);
    claim_local_name(e, intern("lane"));
    const char *parameters = e->dialect->context;
    FOR_EACH (param, function_params(function)) {
        w.texts[param->id] = claim_local_name(e, param->name);
        parameters = JOIN(parameters, ", ", declaration(e, param->type, w.texts[param->id]));
    }
    write_location(e, function->loc);
    open_scope(e, JOIN("static void ", name, "(", parameters, ")"));
    write_contents(&w, function->body);
    close_scope(e);
    scratch_free(w.texts);
    scratch_free(w.uses);
    scratch_free(w.declared_under);
    scratch_free(w.is_thread_loop);
}

// ---- What has no vector form ----

enum { MAX_VECTOR_STACK_BYTES = 1 << 22 }; // half of a usual stack

static bool fits_lanes(const Variations *variations, Value *value) {
    Type *type = value->op == OP_VAR || is_pointer_step(value) ? NULL : value->type;
    return !type || type == T_VOID || is_uniform(variations, value) || (type_is_scalar(type) && type->kind != TYPE_F16);
}

static bool can_write(const Variations *variations, Value *inst) {
    // Output would come in another order; and what the user's own code does is anyone's guess.
    if (inst->op == OP_PRINT || inst->op == OP_TARGET_CODE || inst->op == OP_CONSTRUCT || !fits_lanes(variations, inst))
        return false;
    bool accesses = inst->op == OP_LOAD || inst->op == OP_STORE || op_info[inst->op].shape == SHAPE_ATOMIC;
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *operand = inst->operands[i];
        if (operand->type->kind == TYPE_POINTER && !is_uniform(variations, operand) &&
            (i > 0 || !(accesses || is_pointer_step(inst))))
            return false;
    }
    if (inst->op == OP_STORE && !is_uniform(variations, inst)) {
        Type *type = inst->operands[1]->type;
        return type_is_scalar(type) && type->kind != TYPE_F16;
    }
    if (is_pointer_step(inst) && !is_uniform(variations, inst->operands[1])) // offsets count leaves in 32 bits
        return is_word(inst->operands[1]->type) &&
               (inst->op != OP_BYTE_ELEMENT || kind_bits(inst->type->element->kind) <= 32);
    if (is_control(inst))
        FOR_EACH (result, inst->control->results)
            if (!fits_lanes(variations, result))
                return false;
    return true;
}

bool can_vectorize(const GroupCode *code, const Variations *variations) {
    uint64_t stack_bytes = 0;
    FOR_INSTS_DEEP (inst, code->function->body) {
        if (inst->op == OP_VAR && variation_of(variations, inst).varying)
            stack_bytes += MAX_LANES * layout_extent((Layout){LAYOUT_NATURAL, false}, inst->type->element).size;
        if (!can_write(variations, inst) || stack_bytes > MAX_VECTOR_STACK_BYTES)
            return false;
    }
    return true;
}
