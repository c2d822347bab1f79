// Launches that may wait are held back and go out in batches. A batch that has come before is replayed as a graph,
// which takes the host one call, and leaves the GPU shorter gaps between its kernels.
#include "tools/runtime/cuda/cuda.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MOST_LAUNCHES = 24, // of a batch; the GPU may be idle while one is gathered
    LEAST_LAUNCHES = 4, // of a graph
    MOST_PARAMETER_BYTES = 4096,
    MOST_KNOWN = 512,
    TABLE_SIZE = 2 * MOST_KNOWN,
};

typedef struct {
    XXH128_hash_t hash; // of all that its launches were given
    bool is_taken;
    Handle graph; // NULL until it comes again
} Known;

struct Batches {
    KernelNode launches[MOST_LAUNCHES];
    char parameters[MOST_LAUNCHES][MOST_PARAMETER_BYTES];
    void *pointers[MOST_LAUNCHES]; // to those
    XXH128_hash_t hashes[MOST_LAUNCHES];
    uint32_t count, known_count;
    Known known[TABLE_SIZE];
};

static _Thread_local bool may_hold;

void cuda_allow_holding(bool is_allowed) { may_hold = is_allowed; }

int cuda_launch_now(const Cuda *cuda, const KernelNode *node, Handle stream) {
    const unsigned *groups = node->groups, *size = node->group_size;
    return cuda->cuLaunchKernel(node->function, groups[0], groups[1], groups[2], size[0], size[1], size[2], 0, stream,
                                node->parameters, NULL);
}

// ---- Graphs ----

void cuda_forget_graphs(const Cuda *cuda) {
    Batches *batches = cuda->batches;
    for (uint32_t i = 0; batches && i < TABLE_SIZE; i++) {
        if (batches->known[i].graph)
            cuda->cuGraphExecDestroy(batches->known[i].graph);
        batches->known[i] = (Known){0};
    }
    if (batches)
        batches->known_count = 0;
}

// NULL if the driver cannot make it.
static Handle make_graph(const Cuda *cuda, uint32_t count) {
    Handle graph = NULL, last = NULL, executable = NULL;
    int error = cuda->cuGraphCreate(&graph, 0);
    for (uint32_t i = 0; i < count && !error; i++) {
        Handle earlier = last;
        error = cuda->cuGraphAddKernelNode(&last, graph, i ? &earlier : NULL, i ? 1 : 0, &cuda->batches->launches[i]);
    }
    if (!error)
        error = cuda->cuGraphInstantiateWithFlags(&executable, graph, 0);
    if (graph)
        cuda->cuGraphDestroy(graph);
    return error ? NULL : executable;
}

// NULL unless the batch has come before.
static Handle find_graph(const Cuda *cuda, uint32_t count) {
    Batches *batches = cuda->batches;
    if (batches->known_count == MOST_KNOWN)
        cuda_forget_graphs(cuda);
    XXH128_hash_t hash = XXH3_128bits(batches->hashes, count * sizeof *batches->hashes);
    uint64_t slot = hash.low64 % TABLE_SIZE;
    while (batches->known[slot].is_taken && !XXH128_isEqual(batches->known[slot].hash, hash))
        slot = (slot + 1) % TABLE_SIZE;
    Known *known = &batches->known[slot];
    if (!known->is_taken) {
        *known = (Known){hash, .is_taken = true};
        batches->known_count++;
    } else if (!known->graph) {
        known->graph = make_graph(cuda, count);
    }
    return known->graph;
}

// ---- Batches ----

void cuda_flush(const Cuda *cuda) {
    uint32_t count = cuda->batches ? cuda->batches->count : 0;
    if (!count)
        return;
    cuda->batches->count = 0;
    bool entered = cuda_enter(cuda);
    Handle graph = count >= LEAST_LAUNCHES ? find_graph(cuda, count) : NULL;
    int error = graph ? cuda->cuGraphLaunch(graph, NULL) : 0;
    for (uint32_t i = 0; i < count && !graph && !error; i++)
        error = cuda_launch_now(cuda, &cuda->batches->launches[i], NULL);
    cuda_leave(cuda, entered);
    cuda_check(cuda, error, "launch the kernel");
}

bool cuda_can_hold(const Cuda *cuda, size_t parameter_bytes) {
    return may_hold && !cuda_stream(cuda) && parameter_bytes <= MOST_PARAMETER_BYTES;
}

void cuda_hold(Cuda *cuda, const KernelNode *node, size_t parameter_bytes, uint64_t kernel_number) {
    if (!cuda->batches)
        cuda->batches = NEW(Batches);
    Batches *batches = cuda->batches;
    uint32_t index = batches->count++;
    if (parameter_bytes)
        memcpy(batches->parameters[index], node->parameters[0], parameter_bytes);
    batches->pointers[index] = batches->parameters[index];
    batches->launches[index] = *node;
    batches->launches[index].parameters = &batches->pointers[index];
    uint64_t seed = XXH3_64bits_withSeed(node->groups, sizeof node->groups, kernel_number);
    batches->hashes[index] = XXH3_128bits_withSeed(batches->parameters[index], parameter_bytes, seed);
    if (batches->count == MOST_LAUNCHES)
        cuda_flush(cuda);
}
