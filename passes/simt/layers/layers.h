// What the passes on dense layers share. docs/internals/layers.md describes them.
#ifndef SD_PASSES_SIMT_LAYERS_LAYERS_H
#define SD_PASSES_SIMT_LAYERS_LAYERS_H

#include "passes/simt/sums/sums.h"

enum {
    MAX_ROWS_BYTES = 16 << 10, // that are copied before one loop
};
// Gives a new shared array.
static inline Value *add_shared_quads(Module *module, const char *name, uint32_t count) {
    return module_add_global(module, name, SPACE_SHARED, type_array(type_vector(T_F32, QUAD), count))->address;
}

// ---- Where a group meets (meetings.c) ----

// The outermost branch or loop around an instruction that parts the group, or else the instruction.
Value *outermost_apart(const Uniformity *uniformity, Value *inst);
// Changes the branches and loops around an instruction of a kernel so that all threads of the group meet right after
// it, each time that any has run it. Then only branches part them there, and those end with it.
bool can_meet_after(const Uniformity *uniformity, Value *inst);
void meet_after(Function *kernel, Value *inst);

// ---- Reading weights ----

typedef struct {
    Value *load;
    uint32_t column;
} WeightRead;

// Floats of a read-only buffer that all threads read, in rows and columns that are evenly spaced.
typedef struct {
    Value *buffer;
    Form origin; // with `first`, the index of the first float
    int64_t first;
    int32_t row_stride, column_stride;
    uint32_t rows, columns;
    Form row; // with `first_row` taken away, the row that the loads read
    int64_t first_row;
    Value *loop; // that goes through the rows; NULL if there is one row
    WeightRead *reads;
} Matrix;

static inline uint32_t quads_in_row(const Matrix *matrix) { return divide_up(matrix->columns, QUAD); }
static inline uint32_t quads_in(const Matrix *matrix) { return matrix->rows * quads_in_row(matrix); }

// The same for two loads of one parameter.
static inline Value *buffer_source(Value *buffer) { return buffer->op == OP_LOAD ? buffer->operands[0] : buffer; }

// matrices.c: whether a nest of loops reads many weights from a buffer.
bool has_unstaged_layer(Function *function);
// Whether that is so of a kernel, and the target can copy weights.
bool may_stage(Function *function, const PassOptions *options);
// Unrolls the loops that go along a row, and has those around them count rows.
void straighten_rows(Function *kernel);
// Has the body of a loop work out each counter as `firsts[i] + iteration * step`. `b` stands before the first old use.
void count_from(Value *loop, Value **firsts, Builder *b, Value *iteration);
// A matrix holds all that its loads read in the whole kernel or, with `for_one_loop`, in one run of their loop.
Matrix *find_matrices(Function *kernel, const Uniformity *uniformity, bool for_one_loop);
// Whether its buffer and its origin can be worked out before a region.
bool is_known_before(const Uniformity *uniformity, Block *region, const Matrix *matrix);

// A matrix in shared memory. Each row starts a new quad.
typedef struct {
    Value *array;
    uint32_t first_quad, quads_in_row;
    uint32_t first_column; // of the matrix that is read, among those of the one that was copied
} Copy;

// copies.c: the group copies a matrix, which is_known_before() `region`.
void copy_matrix(Builder *b, Block *region, const Matrix *matrix, Copy copy);
// Has each matrix with a copy, of the same index, read from that. The kernel has the numbers that they were found with.
void read_copies(Function *kernel, uint32_t id_count, const Matrix *matrices, const Copy *copies);
bool is_staged_load(const Value *inst);
bool has_staged_loads(Block *region);

// ---- The gradient of weights (rows.c) ----

// A term as `scale * column`, or zero in the threads that do not reach the product.
typedef struct {
    Value *product, *scale, *column;
    Block *region; // the innermost that a thread must reach, for the product and for the sum
} Factors;

// Whether a scale of zero hides a column that is not finite, and the other way round.
static inline bool scale_hides(Factors f) { return f.product->op == OP_MULZ && f.product->operands[0] == f.scale; }
static inline bool column_hides(Factors f) { return f.product->op == OP_MULZ && f.product->operands[0] != f.scale; }

// The terms that have one scale.
typedef struct {
    Factors first;
    Value **sums;
    Term *terms; // the value of each is its column, as it is known in the loop
} Row;

// Looks at the sums in the body of a loop and, with `in_branches`, in its branches too.
Row *find_rows(const Uniformity *uniformity, FormTable *forms, Block *body, bool in_branches);
// Whether a local variable may change in a region.
bool is_written_in(Block *region, Value *variable);
// A column as it is known outside the loop.
Value *build_column(Builder *b, Block *body, Value *column);
Value *build_are_finite(Builder *b, Value **columns);
// A value of `region` as `outer` sees it through the branches between: zero in the threads that do not get there.
Value *lift_to(Block *outer, Block *region, Value *value);

// wave_products.c: replaces the sums in a loop's body that make up a matrix product over the wave.
void multiply_in_wave(const Site *s, FormTable *forms, Value *loop);

#endif
