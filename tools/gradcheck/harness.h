// Calls a function and its derivatives in the interpreter, in double precision, on one set of inputs.
#ifndef SD_TOOLS_GRADCHECK_HARNESS_H
#define SD_TOOLS_GRADCHECK_HARNESS_H

#include "tools/gradcheck/compare.h"
#include "tools/gradcheck/subject.h"

// What an output holds before a call, which must overwrite it rather than read it or add to it.
static const double STALE = 1234.567890123;

// A float that has a derivative, in a parameter or in the result.
typedef struct {
    uint32_t port;
    uint32_t leaf, differential_leaf;
} Coordinate;

// A parameter or, last, the result.
typedef struct {
    const char *name;
    Type *type, *differential; // NULL if it has none
    bool is_pointer, is_input, is_output;
    Binding *binding;
    Binding *differential_binding; // for a differentiable pointer type
    Slot *value, *differential_value;
    uint32_t size, differential_size;
} Port;

typedef struct {
    Function *function;
    Interpreter *interp;
    bool writes; // so that each call needs fresh buffers
} Callee;

typedef struct {
    const GradcheckOptions *options;
    Callee reference, derivatives[MODE_COUNT];
    Port *ports;
    Coordinate *inputs, *outputs;
    Kernel data;
    bool has_buffers;
    const char *unsupported; // why the signature cannot be checked, or NULL
    Holder holder;
} Harness;

// Reads the signature; harness_start() then takes the functions to call.
Harness *harness_create(Function *function, const GradcheckOptions *options);
void harness_start(Harness *harness, Function *reference, Function *derivatives[MODE_COUNT]);
void harness_stop(Harness *harness);
void harness_draw_inputs(Harness *harness, uint64_t seed);
Subject harness_subject(Harness *harness);

const char *coordinate_name(const Harness *harness, Coordinate coordinate);
// The inputs as "NAME=NUMBERS".
const char **harness_arguments(const Harness *harness);

#endif
