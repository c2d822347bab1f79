// How C spells `gather` and `scatter`: by the cheapest access that the indices of the path allow.
#include "emit/source/source.h"
#include "ir/wide.h"

// Lane i is at `base + index[i] + i * stride`, counted in scalars.
typedef struct {
    Type *stored;      // a `bool` is a byte, but a word in a wide vector
    const char *base;  // a pointer to such a scalar
    const char *index; // an `sd_u32s`, or NULL
    int64_t stride;
    bool may_be_consecutive; // nothing is known of `index`, and it is not scaled
} Addresses;

bool is_stepping_index(const Value *inst, uint32_t operand) {
    Value *index = inst->operands[operand];
    return index->op == OP_STEPS && is_constant(index->operands[1]) && op_info[inst->op].shape == SHAPE_WIDE &&
           op_has(inst->op, TRAIT_ACCESSES) && operand >= path_start(inst);
}

// ---- Paths ----

static uint64_t size_in_c(Emitter *e, Type *type) {
    e->layouts.layout.rules = LAYOUT_C;
    return type_layout(&e->layouts, type).stride;
}

// The place that a step leads to from `from`, which for the first is the root. `index` is NULL for 0 or a constant.
static const char *step_text(Emitter *e, Value *access, PathStep step, const char *from, const char *index) {
    Value *root = access->operands[ACCESS_ROOT];
    uint32_t constant = is_constant(step.index) && !is_wide(step.index) ? (uint32_t)step.index->bits : 0;
    const char *number = index ? index : format("%d", (int32_t)constant);
    switch (step.op) {
    case OP_ELEMENT:
        return root->type->space == SPACE_UNIFORM ? place_of(from) : FILL(e, e->dialect->element, from, number);
    case OP_BYTE_ELEMENT: return FILL(e, "*($0*)($1.data + $2)", type_text(e, step.to), from, number);
    case OP_OFFSET: return is_zero(step.index) ? place_of(from) : FILL(e, "$0[$1]", from, number);
    case OP_EXTRACT: return member_text(e, root->type, table_text(e, root), index, constant);
    default: break;
    }
    if (step.from->kind == TYPE_WIDE)
        return FILL(e, "(($0*)&$1)[$2]", type_text(e, step.to == T_BOOL ? T_I32 : step.to), from, number);
    return member_text(e, step.from, from, index, constant);
}

static void add_term(Addresses *at, const char *term) { at->index = at->index ? JOIN(at->index, " + ", term) : term; }

// Takes an index that differs among lanes into account. Returns what it adds to the base, or "".
static const char *add_wide_index(Emitter *e, Addresses *at, PathStep step, const char *text, bool steps) {
    int32_t stride = steps ? (int32_t)step.index->operands[1]->bits : 0;
    uint64_t size = size_in_c(e, at->stored);
    if (step.op == OP_BYTE_ELEMENT || step.to->kind == TYPE_WIDE) {
        const char *vector =
            steps ? FILL(e, "sd_steps($0, $1)", text, format("%d", stride)) : FILL(e, "(sd_u32s)$0", text);
        add_term(at,
                 step.op == OP_BYTE_ELEMENT ? JOIN(vector, " / ", decimal(size), "u") : JOIN(vector, " * SD_LANES"));
        at->may_be_consecutive = true;
        return "";
    }
    uint64_t scalars = step.from->kind == TYPE_WIDE ? 1 : size_in_c(e, step.to) / size;
    if (!steps) {
        add_term(at,
                 scalars == 1 ? FILL(e, "(sd_u32s)$0", text) : FILL(e, "(sd_u32s)$0 * $1u", text, decimal(scalars)));
        at->may_be_consecutive |= scalars == 1;
        return "";
    }
    at->stride += stride * (int64_t)scalars;
    if (is_zero(step.index->operands[0]))
        return "";
    // Signed, since an inactive lane 0 may be just before the start.
    return scalars == 1 ? FILL(e, " + (int32_t)$0", text)
                        : FILL(e, " + (ptrdiff_t)(int32_t)$0 * $1", text, decimal(scalars));
}

static Type *stored_type(Value *access) {
    Type *lane = accessed_scalar(access);
    if (lane != T_BOOL)
        return lane;
    return type_involves_wide(access->operands[ACCESS_ROOT]->type) ? T_I32 : type_scalar(TYPE_U8);
}

static Addresses find_addresses(Emitter *e, Value *access, const char *const *operands) {
    Addresses at = {.stored = stored_type(access)};
    Type *root = access->operands[ACCESS_ROOT]->type;
    const char *place = operands[ACCESS_ROOT], *offset = "";
    if (first_step_from(root) == OP_ADDRESS)
        place = place_of(place);
    PathStep step = {0};
    for (uint32_t i = path_start(access); i < access->operand_count; i++) {
        step = path_step(access, i, step.to);
        place = step_text(e, access, step, place, is_wide(step.index) || is_constant(step.index) ? NULL : operands[i]);
        if (is_wide(step.index))
            offset = JOIN(offset, add_wide_index(e, &at, step, operands[i], is_stepping_index(access, i)));
    }
    at.base = JOIN(FILL(e, "&$0", place), offset);
    if (root->kind == TYPE_BUFFER && root->space != SPACE_UNIFORM && is_wide(access->operands[path_start(access)])) {
        uint64_t scalars = root->element == T_VOID ? 1 : size_in_c(e, root->element) / size_in_c(e, at.stored);
        at.base = JOIN(FILL(e, "(${sd_check_size}($0, $1), ", operands[ACCESS_ROOT], decimal(scalars)), at.base, ")");
    }
    return at;
}

static bool is_consecutive(const Addresses *at) { return !at->index && at->stride == 1; }

static const char *index_text(Addresses at) {
    if (at.stride || !at.index)
        add_term(&at, format("sd_steps(0, %d)", (int32_t)at.stride));
    return JOIN("(sd_i32s)(", at.index, ")");
}

// ---- Accesses. The helpers take signed integers of the scalar's size ----

static const char *bits_suffix(Type *stored) { return JOIN("_i", decimal(kind_bits(stored->kind))); }

static const char *load_text(const Addresses *at, const char *mask, bool all_active) {
    bool is_word = kind_bits(at->stored->kind) == 32;
    const char *suffix = is_word ? "" : bits_suffix(at->stored);
    if (is_consecutive(at) && all_active)
        return JOIN("sd_load", bits_suffix(at->stored), "(", at->base, ")");
    if (is_consecutive(at))
        return JOIN("sd_load_active", suffix, "(", at->base, ", ", mask, ")");
    const char *helper = is_word && at->may_be_consecutive ? "sd_read" : "sd_gather";
    return JOIN(helper, suffix, "(", at->base, ", ", index_text(*at), ", ", mask, ")");
}

static const char *store_text(const Addresses *at, const char *bits, const char *mask, bool all_active) {
    bool is_word = kind_bits(at->stored->kind) == 32;
    const char *suffix = is_word ? "" : bits_suffix(at->stored);
    if (is_consecutive(at) && all_active)
        return JOIN("sd_store", bits_suffix(at->stored), "(", at->base, ", ", bits, ")");
    if (is_consecutive(at))
        return JOIN("sd_store_active", suffix, "(", at->base, ", ", bits, ", ", mask, ")");
    const char *helper = is_word && at->may_be_consecutive ? "sd_write" : "sd_scatter";
    return JOIN(helper, suffix, "(", at->base, ", ", index_text(*at), ", ", bits, ", ", mask, ")");
}

// ---- Sums ----

typedef enum { THROUGH_TABLE, ATOMICALLY, PLAINLY } SumWay;

static SumWay way_of(const Value *sum) {
    if (sum->operands[ACCESS_ROOT]->type->space == SPACE_SHARED) // belongs to one call
        return PLAINLY;
    return sum->flags & VALUE_ORDERED ? ATOMICALLY : THROUGH_TABLE;
}

bool uses_sum_table(Function *function) {
    FOR_INSTS_DEEP (inst, function->body)
        if (inst->op == OP_SCATTER_ADD && way_of(inst) == THROUGH_TABLE)
            return true;
    return false;
}

// ---- Runs and sums: each kind gets a function, in which all that is known of it is a constant ----

// As c_runs.inc takes it.
static uint32_t small_stride(Value *access, const Addresses *at) {
    return !at->index && at->stride >= accessed_count(access) && at->stride <= MAX_RUN ? (uint32_t)at->stride : 0;
}

static bool has_one_address(Value *access, const Addresses *at) {
    return access->op == OP_SCATTER_ADD && !at->index && !at->stride;
}

static void define_run_helper(Emitter *e, const char *name, Value *access, const Addresses *at) {
    static const char *const ways[] = {"SD_THROUGH_TABLE", "SD_ATOMICALLY", "SD_PLAINLY"};
    bool is_sum = access->op == OP_SCATTER_ADD, loads = access->op == OP_GATHER;
    uint32_t count = accessed_count(access), stride = small_stride(access, at);
    use_wide_prelude(e, is_sum ? PRELUDE_SUMS : PRELUDE_RUNS);
    const char *run = count == 1 ? "sd_f32s run" : JOIN("sd_run", decimal(count), " run");
    const char *parts = JOIN(count == 1 ? "&run, " : "run.at, ", decimal(count));
    const char *index = stride ? format("(sd_i32s)sd_steps(0, %u)", stride) : "index";
    const char *call = has_one_address(access, at) ? format("sd_add_common(%s, (float*)base, mask", parts)
                                                   : format("sd_%s_run(%s, %u, (float*)base, %s, mask",
                                                            op_info[access->op].name, parts, stride, index);
    call = JOIN(call, is_sum ? JOIN(", sums, ", ways[way_of(access)]) : "", ");");
    text_printf(&e->helpers, "\n#if SD_LANES > 1\n%s %.*s %s(const void* base, %s%s%ssd_mask mask%s) {\n",
                stride ? "static inline" : "SD_OUTLINE", loads ? (int)strcspn(run, " ") : 4, loads ? run : "void", name,
                stride || has_one_address(access, at) ? "" : "sd_i32s index, ", loads ? "" : run, loads ? "" : ", ",
                is_sum ? ", SdSums* sums" : "");
    text_append(&e->helpers, loads ? JOIN("    ", run, ";\n    ", call, "\n    return run;") : JOIN("    ", call));
    text_append(&e->helpers, "\n}\n#endif\n");
}

static const char *run_text(Emitter *e, Value *access, Addresses at, const char *const *operands) {
    static const char *const ways[] = {"", "_atomically", "_plainly"};
    bool is_sum = access->op == OP_SCATTER_ADD, is_float = accessed_scalar(access) == T_F32;
    uint32_t stride = small_stride(access, &at);
    bool takes_index = !stride && !has_one_address(access, &at);
    const char *name =
        JOIN("sd_", op_info[access->op].name, decimal(accessed_count(access)),
             takes_index ? "_anywhere" : JOIN("_by", decimal(stride)), is_sum ? ways[way_of(access)] : "");
    if (first_definition(e, name))
        define_run_helper(e, name, access, &at);
    const char *arguments[5] = {at.base};
    uint32_t count = 1;
    if (takes_index)
        arguments[count++] = index_text(at);
    if (access->op != OP_GATHER)
        arguments[count++] = is_float ? operands[ACCESS_VALUE] : FILL(e, "(sd_f32s)$0", operands[ACCESS_VALUE]);
    arguments[count++] = operands[ACCESS_MASK];
    if (is_sum)
        arguments[count++] = way_of(access) == THROUGH_TABLE ? "context->sums" : "NULL";
    const char *cast = access->op == OP_GATHER && !is_float ? JOIN("(", type_text(e, access->type), ")") : "";
    return JOIN(cast, name, "(", comma_list(arguments, count), ")");
}

const char *wide_access_text(Emitter *e, Value *access, const char *const *operands) {
    Addresses at = find_addresses(e, access, operands);
    bool is_interleaved = small_stride(access, &at) > 1 && kind_bits(at.stored->kind) == 32;
    if (access->op == OP_SCATTER_ADD || accessed_count(access) > 1 || is_interleaved)
        return run_text(e, access, at, operands);
    const char *mask = operands[ACCESS_MASK];
    bool all_active = constant_equals(access->operands[ACCESS_MASK], 1);
    bool is_byte_bool = type_is_bool(accessed_type(access)) && at.stored != T_I32;
    if (access->op == OP_GATHER) {
        const char *bits = load_text(&at, mask, all_active);
        return is_byte_bool ? JOIN("SD_MASK(", bits, " != 0)") : JOIN("(", type_text(e, access->type), ")", bits);
    }
    const char *value = operands[ACCESS_VALUE];
    const char *bits = is_byte_bool ? FILL(e, "__builtin_convertvector($0 & 1, sd_i8s)", value)
                                    : FILL(e, "(sd$0s)$1", bits_suffix(at.stored), value);
    return store_text(&at, bits, mask, all_active);
}
