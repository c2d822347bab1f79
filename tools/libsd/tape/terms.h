// A kernel's indices, and the tests that guard them, as arithmetic on its uniforms and on the numbers of its threads.
#ifndef SD_TOOLS_LIBSD_TAPE_TERMS_H
#define SD_TOOLS_LIBSD_TAPE_TERMS_H

#include "tools/libsd/tape/tape.h"

// ---- terms.c ----

enum { MOST_TERMS = 2048, MOST_VARIABLES = 12 };
typedef uint16_t TermId;
enum { UNKNOWN, ZERO, ONE }; // the first three terms

// A variable is the number of a thread, a group or an iteration. It takes every value from one operand to the other.
#define OP_VARIABLE OP_VAR

// One lane of a 32-bit integer, or of a `bool` as 0 or 1, as an op on earlier terms.
typedef struct {
    Op op;
    bool is_signed;
    bool is_uniform; // the same throughout a launch
    TermId left, right, condition;
    uint32_t parameter;
    int64_t number; // of a constant; the axis of a count of groups; the offset of a uniform; what a variable counts
} Term;

static inline void mark_operands(const Term *term, bool *marks) {
    marks[term->left] = marks[term->right] = marks[term->condition] = true;
}

// The part of an index that varies within a launch, in the threads that pass a test.
typedef struct {
    TermId value, guard;
} Offset;

// An access. Its index is a uniform base, such as the start of a row, plus an offset.
typedef struct {
    uint32_t parameter;
    uint32_t offset;
    TermId base;
    bool reads, writes;
} Reach;

typedef struct {
    Term *terms;
    Offset *offsets;
    Reach *reaches; // all those of the parameters that are buffers
} Indices;

Indices find_indices(Function *entry, const HostParameter *parameters);

// ---- intervals.c ----

// A term equals one of these numbers, modulo 2^32. The low one fits an `int32_t`, and there are at most 2^32.
typedef struct {
    int64_t low, high;
} Interval;

static const Interval anything = {INT32_MIN, INT32_MAX};
static inline Interval only(int64_t number) { return (Interval){number, number}; }
static inline bool is_false(Interval x) { return !x.low && !x.high; }

// Brings any range of numbers into the form above.
static inline Interval wrapped(Interval x) {
    int64_t low = (int32_t)x.low, width = x.high - x.low;
    return width > UINT32_MAX ? anything : (Interval){low, low + width};
}

// The values themselves, as `int32_t` or as `uint32_t`.
Interval exactly(Interval x, bool is_signed);
// For an op with operands, whose intervals are among `of_terms`.
Interval interval_of(const Term *term, const Interval *of_terms);

// ---- extremes.c ----

// The terms that an offset and its guard are made of, in order, but for the uniform ones.
TermId *varying_terms_of(const Term *terms, Offset offset);
// The least and the greatest value of an offset, as `int32_t`; the low one is the higher if no thread passes the guard.
// `of_terms` has the uniform terms, and room for the others. It takes the terms that it works out from `*effort`, and
// settles for looser bounds when that runs out.
Interval find_extremes(const Term *terms, Offset offset, const TermId *varying, Interval *of_terms, int64_t *effort);

#endif
