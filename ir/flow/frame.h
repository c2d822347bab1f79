// The state of the flow analysis. It runs a function on marks in place of numbers (walk.c), once for each different set
// of marks that its calls give it (calls.c). memory.c reads and writes, drops.c explains, and flow.c asks the
// questions.
#ifndef SD_IR_FLOW_FRAME_H
#define SD_IR_FLOW_FRAME_H

#include "ir/derivative.h"
#include "ir/flow/flow.h"
#include "ir/flow/marks.h"

// Memory outside all functions that is taken to overlap no other: a global, or what one handle or pointer leads to.
typedef struct {
    const char *path;
    Space space;
    Type *contents; // NULL if it is only reached at unknown places
    const Marks *initial;
    bool has_initial, is_varied;
    bool is_many; // it stands for all the resources of an array
} Root;

// The members of the tree that holds all such memory. What a rule with side effects is given counts as an output.
enum { ROOT_RULE_INPUTS, ROOT_UNKNOWN, FIRST_NAMED_ROOT };

typedef enum {
    IN_DIFFERENTIATED,
    IN_PLAIN,       // a function that is not differentiable, or what it calls
    IN_PURE_RULED,  // the body of a function whose rule speaks for it, and touches no memory
    IN_MEMORY_RULED // likewise, where the rule keeps derivatives in memory of its own
} Setting;

enum { MAX_KNOWN_ARGUMENTS = 16, UNKNOWN_ARGUMENT = 0 };

// One use of a function. Its bytes are a key, so it has no padding.
typedef struct {
    Function *function;
    const Marks *arguments; // a member for each; of a local pointer, what it addresses
    const Marks *memory;
    uint8_t known_arguments[MAX_KNOWN_ARGUMENTS]; // one more than each that is a `bool` or a small integer constant
    Setting setting;
    uint16_t mode;
    uint16_t inner_modes; // a bit for each mode that this code is differentiated in before `mode`
} Use;

typedef struct {
    const Marks *result, *arguments, *memory;
} Outcome;

typedef struct {
    InternSet trees;
    bool memory_keeps_derivatives, rules_miss_shadows;
    bool rules_are_sources;
    const char **wrt;
    Root *roots;
    struct {
        const char *key;
        uint32_t value;
    } * roots_by_path;
    struct {
        Use key;
        Outcome value;
    } * outcomes;
    struct {
        const void *key;
        const void *value;
    } * explanations; // the Source or the Drop that has been made for a part of the IR
    struct {
        Value *key;
        bool value;
    } * varied_samples;
    bool *is_reached; // by function id
    bool collects_requests;
    Use *requests; // each as the kernels call it: with where its handles, and those in memory, lead
    uint32_t depth;
    Use postponed; // one that lies too deep, if it has a function
} Flow;

typedef struct {
    const Marks *variables, *memory;
    bool is_reached;
} State;

typedef struct {
    Flow *flow;
    InternSet *trees;
    Use use;
    State state, returned;
    const Marks *result;
    // By id:
    uint32_t size;
    const Marks **values;
    State *merged; // of a `block`: at its end; of a loop: at its start
    uint32_t loop_depth;
    bool has_changed; // the start of some loop has, in this round of the outermost one
} Frame;

static inline bool is_ruled(Setting setting) { return setting == IN_PURE_RULED || setting == IN_MEMORY_RULED; }

// ---- walk.c ----

Outcome walk_function(Flow *flow, Use use);
// The constant that a `bool` or an integer is in this use of the function; else the value itself.
Value *as_known(const Frame *f, Value *value);
// For Use.known_arguments.
uint8_t describe_known(const Frame *f, Value *argument);
const Marks *marks_of(Frame *f, Value *value);

// ---- memory.c ----

// The marks of a parameter or a global that nothing is known of: each handle in it leads to a root of its own.
const Marks *describe_input(Flow *flow, Type *type, const char *path);
const Marks *global_marks(Flow *flow, Global *global);
// `inst` reads or writes a value of `type` through `pointer`, which may also be a texture.
// A leaf for all the memory that the handles and pointers in a value lead to.
const Marks *read_all_behind(Frame *f, Value *inst, const Marks *value);
const Marks *read_memory(Frame *f, Value *inst, Value *pointer, Type *type);
void write_memory(Frame *f, Value *inst, Value *pointer, const Marks *written, bool overwrites);
// What becomes of a value that `inst` puts in a member of an aggregate.
const Marks *put_in_member(Frame *f, Value *inst, Type *aggregate, Value *index, const Marks *member);

// ---- calls.c ----

// Follows a call from `caller`, which has no function if the use is itself what is differentiated.
Outcome follow_call(Flow *flow, Use use, Value *call, Function *caller);
const Marks *walk_call(Frame *f, Value *call);

// ---- drops.c ----

const Source *parameter_source(Flow *flow, Function *function, Value *param);
const Source *rule_source(Flow *flow, Function *function);
const Source *memory_source(Flow *flow, const char *path);
const Drop *drop_by_op(Flow *flow, Function *function, Value *drop);
const Drop *drop_in_field(Flow *flow, Value *inst, Type *structure, uint32_t field);
const Drop *drop_in_memory(Flow *flow, Value *store, const Root *root);
const Drop *drop_by_reading(Flow *flow, Value *load, const Root *root, bool is_in_rule);
const Drop *drop_by_overwriting(Flow *flow, Value *store, const Root *root);
const Drop *drop_in_pointer(Flow *flow, Value *inst, Type *pointer);
const Drop *drop_in_call(Flow *flow, Use use, Value *call, Function *caller);
const Drop *drop_beside_rule(Flow *flow, Function *function);
const Drop *drop_in_plain_rule(Flow *flow, Function *function);
// A drop in the core library, which has no place of its own, as seen from a call.
const Drop *drop_seen_from(Flow *flow, Value *call, const Drop *drop);
// Reports each different drop in a tree that has not been reported yet; with `only_in`, those that Slang forbids there.
void report_drops(Flow *flow, const Marks *outputs, Function *differentiated, const Function *only_in);

#endif
