// Checks a function's derivatives, with no harness: both modes against each other and against central differences.
#ifndef SD_TOOLS_GRADCHECK_GRADCHECK_H
#define SD_TOOLS_GRADCHECK_GRADCHECK_H

#include "tools/driver/support.h"
#include "tools/run/run.h"

typedef struct {
    uint64_t seed;    // of the first input; the next has the next seed
    uint32_t samples; // inputs at which the function is finite
    // Two slopes agree if they differ by at most `tolerance` times the larger, plus `floor`.
    double tolerance, floor;
    const char **assignments; // stb_ds array of "NAME=NUMBERS": parameters, uniforms and buffers that are not random
    bool optimize;            // check what sdc's whole pipeline makes, not only what autodiff does
    bool refuses_lost;        // a lost derivative is an error; otherwise it shows as a wrong slope
    uint64_t elements;        // in a buffer that is filled at random; 0 for the default
    uint64_t max_steps;       // for each call
} GradcheckOptions;
#define DEFAULT_GRADCHECK_OPTIONS \
    ((GradcheckOptions){          \
        .seed = 1, .samples = 8, .tolerance = 1e-4, .floor = 1e-6, .optimize = true, .max_steps = 50000000})

typedef enum {
    VERDICT_OK,
    VERDICT_WRONG,
    VERDICT_ERROR,        // neither derivative could be made, or one could not run
    VERDICT_INCONCLUSIVE, // no input gave a slope to compare with
    VERDICT_SKIPPED,      // there is nothing to check
    VERDICT_COUNT
} Verdict;

typedef enum {
    WRONG_SLOPE,
    WRONG_VALUE,    // that the forward derivative gives for the output
    WRONG_LEFTOVER, // a reverse kernel has not left the output as it found it
} DisagreementKind;

typedef struct {
    DisagreementKind kind;
    const char *output, *input; // such as "result[1]" and "ray.origin[2]"; only a slope has an input
    double slopes[MODE_COUNT], expected;
    bool wrong[MODE_COUNT]; // against `expected`; with neither, the modes differ at a kink
    uint64_t seed;
    const char **arguments; // "NAME=NUMBERS" for each parameter that holds numbers
} Disagreement;

// Counts entries of Jacobians.
typedef struct {
    uint64_t agreed, kinks, undecided;
} Tally;

typedef struct {
    Function *function;
    bool is_of_kernel;
    Verdict verdict;
    const char *reason;                  // for a verdict other than the first two
    const char *unavailable[MODE_COUNT]; // why a mode was not checked, or NULL
    uint32_t samples;
    const char *messages; // the compiler's own, on a derivative that it loses or refuses; or NULL
    Tally tally;
    Disagreement disagreement;
} Gradcheck;

bool is_differentiable(const Function *function);
// Whether the front end made it, to pass between pairs and the signatures of ir/derivative.h.
bool is_wrapper(const Function *function);
// Leaves the function's module as it is.
Gradcheck check_gradient(Function *function, const GradcheckOptions *options);
// Whether an assignment names a parameter of the function or a uniform of its module.
bool assignment_applies(Function *function, const char *assignment);

// ---- kernel_check.c ----

// The lists are stb_ds arrays.
typedef struct {
    const char **wrt;
    const char **gradients; // "NAME=BUFFER": where the user's own code keeps the derivatives of a parameter
    const char **overlaps;  // "VIEW=BUFFER+N": VIEW is the memory of BUFFER, from its element N on
    const char *loss;       // unless NULL, the only output is the sum of this buffer
    Function *backward;     // the user's own kernel for the gradient, or NULL for those of sd-grad
    uint32_t groups[3];
    const Device *device; // runs the derivatives
    uint32_t blocks;      // into how many the inputs are cut at a time: at most 128, or 0 for the default
    // Unless 0, the kernel too is run as sdc writes it, in floats and under uneven rounding with this seed. Then only
    // its values and the two modes are compared.
    uint64_t uneven_rounding;
    // Unless NULL, called after each drawing of inputs, to fix some of them.
    void (*give_inputs)(Kernel *kernel, void *data);
    void *data;
} KernelOptions;

// Fails on a name that the kernel does not have. Leaves its module as it is.
Gradcheck check_kernel_gradient(Function *kernel, const KernelOptions *launch, const GradcheckOptions *options);

// ---- batch.c ----

// Checks functions of one module, which loses its kernels and exports, and reports each in turn.
typedef void GradcheckReport(const Gradcheck *check, void *data);
void check_gradients(Function **functions, const GradcheckOptions *options, GradcheckReport *report, void *data);

// ---- report.c ----

// `command` is how to call the tool on the same program again.
void print_gradcheck(Text *out, const Gradcheck *check, const char *command, bool colour);
void print_gradchecks_json(Text *out, const Gradcheck *checks, const char *command);

#endif
