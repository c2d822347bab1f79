// Launches a kernel and its derivatives on one set of inputs, and knows where each float and its derivatives lie.
#ifndef SD_TOOLS_GRADCHECK_LAUNCHES_H
#define SD_TOOLS_GRADCHECK_LAUNCHES_H

#include "tools/gradcheck/subject.h"

enum { REFERENCE = MODE_COUNT, LAUNCH_COUNT }; // the other launches have the numbers of their modes

typedef struct {
    Kernel kernel; // has no entry if it could not be made
    Dispatch dispatch;
    const Device *device;
    Binding **twins; // its own binding for each of the data's, or NULL
} Launch;

// Of a float in one launch's memory.
typedef struct {
    Binding *binding; // NULL for none
    Type *type;
    uint64_t offset;
} Place;

// A float in the kernel's parameters.
typedef struct {
    Place place;     // in the data
    uint32_t source; // the index of that binding
    uint32_t element, leaf;
    bool is_input, is_loss;
    Place shadows[MODE_COUNT];   // where sd-grad keeps its derivative
    Place gradients[MODE_COUNT]; // where the user's own code does
} Cell;

typedef struct {
    const char *view, *buffer;
    uint64_t first; // element of the buffer
} View;

typedef struct {
    const KernelOptions *options;
    Function *kernel;
    uint64_t elements; // in each random buffer
    Kernel data;       // what every launch starts from
    View *views;
    Cell *cells;
    Launch launches[LAUNCH_COUNT];
    Holder holder;
} Launches;

// ---- launches.c ----

// Makes the kernels, and says in `check` why a mode has none. Fails on a name that the kernel does not have.
Launches *launches_create(Function *kernel, const KernelOptions *launch, const GradcheckOptions *options,
                          Gradcheck *check);
void launches_destroy(Launches *all);
void draw_kernel_inputs(Launches *all, uint64_t seed);
// Gives a launch the data, and derivatives of zero.
void reset_launch(Launches *all, int which);
// Gives a launch what the reference has left in the buffers, in the place of the data.
void continue_from_reference(Launches *all, int which);
void run_launch(Launches *all, int which);
// The first scalar that is not as it was before the launch, or NULL.
const char *first_change(const Launches *all, int which);

// ---- cells.c ----

// Once the data has its sizes; gives the buffers of derivatives theirs.
void find_cells(Launches *all);
bool holds_gradients(const Launches *all, const Binding *binding);
const View *view_named(const Launches *all, const char *name); // NULL if there is none
const char *scalar_name(const Binding *binding, uint32_t element, uint32_t leaf);

static inline Place place_in(const Launches *all, int which, const Cell *cell) {
    return (Place){all->launches[which].twins[cell->source], cell->place.type, cell->place.offset};
}
static inline double read_place(Place place) {
    return place.binding ? binding_read_float(place.binding, place.type, place.offset) : 0;
}
static inline void write_place(Place place, double number) {
    if (place.binding)
        binding_write_float(place.binding, place.type, place.offset, number);
}

#endif
