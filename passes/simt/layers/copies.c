// Copies a matrix of weights to shared memory, and reads it from there.
#include "passes/simt/layers/layers.h"

enum { MAX_LIFETIME = 64 }; // instructions for which a loaded quad is used again

// ---- Copying ----

static Value *build_first_index(Builder *b, Block *region, const Matrix *matrix) {
    Value *sum = constant_u32((uint32_t)matrix->first);
    for (uint32_t i = 0; i < MAX_SYMBOLS && matrix->origin.symbols[i]; i++) {
        Value *symbol = build_convert(b, T_U32, rebuild_outside(b, region, matrix->origin.symbols[i]));
        sum = build_moved(b, sum, symbol, (int32_t)matrix->origin.factors[i]);
    }
    return sum;
}

// The kernel may never read some of the matrix, so not all of it need exist.
static Value *load_quad(Builder *b, const Matrix *matrix, Value *buffer, Value *start) {
    Value *length = build1(b, OP_LENGTH, buffer), *zero = constant_zero(T_F32), *lanes[QUAD] = {zero, zero, zero, zero};
    for (uint32_t lane = 0; lane < MIN(matrix->columns, QUAD); lane++) {
        Value *index = build_moved(b, start, constant_u32(lane), matrix->column_stride);
        Arms exists = build_arms(b, build2(b, OP_LT, index, length));
        Value *weight = build_load(&exists.then, build2(&exists.then, OP_ELEMENT, buffer, index));
        lanes[lane] = add_branch_result(exists.branch, weight, zero);
    }
    return build_construct(b, type_vector(T_F32, QUAD), lanes);
}

void copy_matrix(Builder *b, Block *region, const Matrix *matrix, Copy copy) {
    Value *buffer = rebuild_outside(b, region, matrix->buffer), *first = build_first_index(b, region, matrix);
    Value *count = constant_u32(quads_in(matrix)), *across = constant_u32(quads_in_row(matrix));
    GroupPosition at = build_group_position(b);

    Builder some = build_arms(b, build2(b, OP_LT, at.thread, count)).then;
    Value *loop = build_control(&some, OP_LOOP, 0, NULL), *position = loop_add_carried(loop, at.thread);
    Builder body = builder_in(&some, loop, 0);
    Value *start = build_moved(&body, first, build2(&body, OP_DIV, position, across), matrix->row_stride);
    start = build_moved(&body, start, build2(&body, OP_REM, position, across), QUAD * matrix->column_stride);
    Value *quad = load_quad(&body, matrix, buffer, start);
    Value *place = build2(&body, OP_ADD, position, constant_u32(copy.first_quad));
    build_store(&body, build2(&body, OP_ADDRESS, copy.array, place), quad);
    Value *following = build2(&body, OP_ADD, position, at.count);
    build_next(&body, build2(&body, OP_LT, following, count), 1, &following);
}

// ---- Reading ----

typedef struct {
    const Matrix *matrix;
    Copy copy;
    uint32_t column; // in the copy
} Redirection;

// The quads that a block has loaded.
typedef struct {
    struct QuadKey {
        Block *block;
        const Matrix *matrix;
        uint64_t quad;
    } key;
    Value *value;
    uint32_t position; // of the instruction that it was loaded for
} LoadedQuad;

static Value *build_quad_address(Builder *b, const Redirection *to) {
    const Form *row = &to->matrix->row;
    int64_t across = to->copy.quads_in_row;
    Value *index = constant_index(0);
    for (uint32_t i = 0; i < MAX_SYMBOLS && row->symbols[i]; i++) {
        Value *factor = constant_int(T_I32, (int32_t)row->factors[i] * across);
        index = build2(b, OP_ADD, index, build2(b, OP_MUL, build_convert(b, T_I32, row->symbols[i]), factor));
    }
    int64_t rest = to->copy.first_quad - to->matrix->first_row * across + to->column / QUAD;
    return build2(b, OP_ADDRESS, to->copy.array, build2(b, OP_ADD, index, constant_int(T_I32, rest)));
}

// A weight is read again for each use, however far the original load is: a row of them would fill the registers.
static Value *read_copy(const Redirection *to, Value *user, LoadedQuad **loaded) {
    Builder b = builder_before(user);
    uint32_t lane = to->column % QUAD;
    if (to->matrix->columns == 1)
        return build_load(&b, build_address(&b, build_quad_address(&b, to), lane));
    struct QuadKey key = {b.block, to->matrix, to->column / QUAD};
    LoadedQuad *earlier = hmgetp_null(*loaded, key);
    if (earlier && user->id - earlier->position <= MAX_LIFETIME)
        return build_extract(&b, earlier->value, lane);
    Value *quad = build_load(&b, build_quad_address(&b, to));
    quad->flags |= VALUE_PREFER_RECOMPUTE;
    hmputs(*loaded, ((LoadedQuad){key, quad, user->id}));
    return build_extract(&b, quad, lane);
}

void read_copies(Function *kernel, uint32_t id_count, const Matrix *matrices, const Copy *copies) {
    Redirection *redirections = NEW_SCRATCH(Redirection, id_count);
    for (uint32_t i = 0; i < LEN(matrices); i++)
        FOR_EACH (read, copies[i].array ? matrices[i].reads : NULL)
            redirections[read.load->id] = (Redirection){&matrices[i], copies[i], copies[i].first_column + read.column};
    LoadedQuad *loaded = NULL;
    FOR_INSTS_DEEP (user, kernel->body)
        for (uint32_t i = 0; i < user->operand_count; i++)
            if (redirections[user->operands[i]->id].matrix)
                user->operands[i] = read_copy(&redirections[user->operands[i]->id], user, &loaded);
    hmfree(loaded);
    scratch_free(redirections);
    module_forget_effects(kernel->module);
}

bool is_staged_load(const Value *inst) {
    return inst->op == OP_LOAD && inst->flags & VALUE_PREFER_RECOMPUTE &&
           inst->operands[0]->type->space == SPACE_SHARED;
}

bool has_staged_loads(Block *region) {
    FOR_INSTS_DEEP (inst, region)
        if (is_staged_load(inst))
            return true;
    return false;
}
