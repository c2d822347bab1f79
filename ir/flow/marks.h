// What the flow analysis knows of a value: a tree in the shape of its type, with marks on the leaves.
// Trees never change, and equal ones are the same pointer. NULL has no marks.
#ifndef SD_IR_FLOW_MARKS_H
#define SD_IR_FLOW_MARKS_H

#include "ir/ir.h"
#include "ir/support/intern_set.h"

typedef enum {
    MARK_LIVE = 1 << 0,   // it has a derivative
    MARK_LOST = 1 << 1,   // it should have one, which was dropped
    MARK_RULED = 1 << 2,  // in memory: a custom rule keeps its derivative, where only another rule can find it
    MARK_TARGET = 1 << 3, // a pointer or a handle has this on member i if it may lead into root i
    DERIVATIVE_MARKS = MARK_LIVE | MARK_LOST | MARK_RULED,
} Mark;

// Where a derivative comes from.
typedef struct {
    Loc loc;
    const char *description;
} Source;

// Where one is dropped.
typedef struct {
    Loc loc;
    const char *reason, *fix;
    Function *forbidden_in; // the function whose body has it, if Slang forbids it there
} Drop;

typedef struct Marks Marks;
struct Marks {
    uint8_t own, all; // its own marks; and those together with its members'
    uint32_t count;   // the members past these are NULL
    // One example of each, from anywhere in the tree:
    const Source *source;
    const Drop *drop;
    const Marks *members[];
};

// The elements of an array that are told apart. The rest share one more member.
enum { TRACKED_ELEMENTS = 16 };

// The members that an index may pick.
typedef struct {
    uint32_t first, last;
    bool is_exact; // it picks one element, so a write there replaces what was known
} Step;

static inline bool has_mark(const Marks *marks, uint32_t wanted) { return marks && (marks->all & wanted); }
static inline const Marks *marks_member(const Marks *marks, uint32_t index) {
    return marks && index < marks->count ? marks->members[index] : NULL;
}

const Marks *marks_leaf(InternSet *trees, uint32_t own, const Source *source, const Drop *drop);
const Marks *marks_of_members(InternSet *trees, uint32_t count, const Marks *const *members);
const Marks *marks_with_member(InternSet *trees, const Marks *whole, uint32_t index, const Marks *member);
const Marks *marks_join(InternSet *trees, const Marks *a, const Marks *b);
// One leaf with those of the wanted marks that the tree has anywhere.
const Marks *marks_summary(InternSet *trees, const Marks *marks, uint32_t wanted);
// Takes the marks `from` off the leaves that have them, and gives those `to`. `drop`, unless NULL, says why.
const Marks *marks_change(InternSet *trees, const Marks *marks, uint32_t from, uint32_t to, const Drop *drop);
// Puts `leaf` on each part of a type that can have a derivative; or with `on_all_floats`, on each float.
const Marks *marks_spread(InternSet *trees, Type *type, const Marks *leaf, bool on_all_floats);

uint32_t tracked_members(const Type *aggregate);
Step step_into(const Type *aggregate, const Value *index);
const Marks *marks_at(InternSet *trees, const Marks *whole, const Step *steps, uint32_t step_count);
// Replaces the part if `overwrites` and each step is exact. Otherwise the part keeps its marks too.
const Marks *marks_after_write(InternSet *trees, const Marks *whole, const Step *steps, uint32_t step_count,
                               const Marks *written, bool overwrites);
// Whether a type is a differentiable pointer whose differential is not made of its fields' differentials.
bool is_opaque_pointer(Type *type);

#endif
