// Memory on an NVIDIA GPU, which is allocated, moved and freed in the order of a stream.
#include "tools/runtime/cuda/cuda.h"

typedef struct {
    Allocation allocation;
    Handle stream; // of its last use. It is only compared, since the caller may have destroyed it
    Handle used;   // an event after that use, unless the stream is the default one
    bool is_in_graph;
} CudaMemory;

static _Thread_local struct {
    const Processor *processor;
    Handle stream;
} chosen;

void cuda_use_stream(Processor *processor, void *stream) {
    chosen.processor = processor;
    chosen.stream = stream;
}

Handle cuda_stream(const Cuda *cuda) { return chosen.processor == &cuda->processor ? chosen.stream : NULL; }

static bool is_capturing(const Cuda *cuda, Handle stream) {
    int status = 0;
    return stream && cuda->cuStreamIsCapturing(stream, &status) == 0 && status;
}

static void record_use(const Cuda *cuda, CudaMemory *memory) {
    if (memory->used || cuda->cuEventCreate(&memory->used, EVENT_WITHOUT_TIMING) == 0)
        cuda->cuEventRecord(memory->used, memory->stream);
}

static void move_to_stream(const Cuda *cuda, CudaMemory *memory, Handle stream) {
    if (memory->stream == stream)
        return;
    if (!memory->stream)
        record_use(cuda, memory);
    if (memory->used)
        cuda->cuStreamWaitEvent(stream, memory->used, 0);
    memory->stream = stream;
}

// A graph cannot wait for work outside it, so whoever captures one orders its memory.
void cuda_before_use(const Cuda *cuda, Allocation *allocation) {
    Handle stream = cuda_stream(cuda);
    if (allocation && ((CudaMemory *)allocation)->stream != stream && !is_capturing(cuda, stream))
        move_to_stream(cuda, (CudaMemory *)allocation, stream);
}

void cuda_after_use(const Cuda *cuda, Allocation *allocation) {
    Handle stream = cuda_stream(cuda);
    if (allocation && stream && !is_capturing(cuda, stream))
        record_use(cuda, (CudaMemory *)allocation);
}

static int allocate_mapped(const Cuda *cuda, Allocation *allocation) {
    int mode = CAPTURE_MODE_RELAXED;
    cuda->cuThreadExchangeStreamCaptureMode(&mode);
    int error = cuda->cuMemHostAlloc((void **)&allocation->mapped, allocation->size, HOST_MEMORY_MAPPED);
    cuda->cuThreadExchangeStreamCaptureMode(&mode);
    allocation->start = (uintptr_t)allocation->mapped;
    return error;
}

Allocation *cuda_allocate(Processor *processor, uint64_t size, bool shared) {
    const Cuda *cuda = (Cuda *)processor;
    CudaMemory *memory = NEW_SCRATCH(CudaMemory, 1);
    Allocation *allocation = &memory->allocation;
    Handle stream = cuda_stream(cuda);
    allocation->size = size;
    bool entered = cuda_enter(cuda);
    memory->is_in_graph = is_capturing(cuda, stream);
    memory->stream = memory->is_in_graph ? NULL : stream;
    int error = shared ? allocate_mapped(cuda, allocation)
                       : cuda->cuMemAllocFromPoolAsync(&allocation->start, MAX(size, 1), cuda->pool, stream);
    if (!error)
        cuda_after_use(cuda, allocation);
    cuda_leave(cuda, entered);
    if (error) {
        scratch_free(memory);
        cuda_check(cuda, error, format("allocate %llu bytes", (unsigned long long)size));
    }
    return allocation;
}

void cuda_release(Processor *processor, Allocation *allocation) {
    const Cuda *cuda = (Cuda *)processor;
    CudaMemory *memory = (CudaMemory *)allocation;
    Handle stream = cuda_stream(cuda);
    cuda_flush(cuda);
    bool entered = cuda_enter(cuda), capturing = is_capturing(cuda, stream);
    int mode = CAPTURE_MODE_RELAXED; // a collector may free memory while a graph is being captured
    cuda->cuThreadExchangeStreamCaptureMode(&mode);
    if (allocation->mapped) {
        cuda->cuMemFreeHost(allocation->mapped);
    } else if (capturing && memory->is_in_graph) {
        cuda->cuMemFreeAsync(allocation->start, stream);
    } else {
        move_to_stream(cuda, memory, capturing ? NULL : stream);
        cuda->cuMemFreeAsync(allocation->start, memory->stream);
    }
    if (memory->used)
        cuda->cuEventDestroy(memory->used);
    cuda->cuThreadExchangeStreamCaptureMode(&mode);
    cuda_leave(cuda, entered);
    scratch_free(memory);
}

// ---- Moving bytes ----

static bool begin_use(const Cuda *cuda, Span span) {
    cuda_flush(cuda);
    bool entered = cuda_enter(cuda);
    cuda_before_use(cuda, span.allocation);
    return entered;
}

static void end_use(const Cuda *cuda, Span span, bool entered, int error, const char *doing) {
    cuda_after_use(cuda, span.allocation);
    cuda_leave(cuda, entered);
    cuda_check(cuda, error, doing);
}

void cuda_refuse_in_graph(const Cuda *cuda) {
    bool entered = cuda_enter(cuda), capturing = is_capturing(cuda, cuda_stream(cuda));
    cuda_leave(cuda, entered);
    if (capturing)
        fail(NO_LOC,
             "a CUDA graph cannot hold what the host must wait for: a copy to or from its memory, a kernel that "
             "prints, a tape's checksums, or a tape's gradient through a loop with no bound");
}

// One word, such as the seed of a loss, goes with the call, so nothing need wait.
static void write_word(const Cuda *cuda, Span to, const void *from) {
    uint32_t word;
    memcpy(&word, from, sizeof word);
    bool entered = begin_use(cuda, to);
    end_use(cuda, to, entered, cuda->cuMemsetD32Async(to.start, word, 1, cuda_stream(cuda)), "upload");
}

void cuda_write(Processor *processor, Span to, const void *from) {
    const Cuda *cuda = (Cuda *)processor;
    if (to.size == sizeof(uint32_t) && to.start % sizeof(uint32_t) == 0)
        return write_word(cuda, to, from);
    cuda_refuse_in_graph(cuda);
    bool entered = begin_use(cuda, to);
    int error = cuda->cuMemcpyHtoDAsync(to.start, from, to.size, cuda_stream(cuda));
    if (!error) // memory that the caller has pinned is read later
        error = cuda->cuStreamSynchronize(cuda_stream(cuda));
    end_use(cuda, to, entered, error, "upload");
}

void cuda_read(Processor *processor, void *to, Span from) {
    const Cuda *cuda = (Cuda *)processor;
    cuda_refuse_in_graph(cuda);
    bool entered = begin_use(cuda, from);
    int error = cuda->cuMemcpyDtoHAsync(to, from.start, from.size, cuda_stream(cuda));
    if (!error)
        error = cuda->cuStreamSynchronize(cuda_stream(cuda));
    end_use(cuda, from, entered, error, "finish its work and read back");
}

void cuda_copy(Processor *processor, Span to, Span from) {
    const Cuda *cuda = (Cuda *)processor;
    bool entered = begin_use(cuda, to);
    cuda_before_use(cuda, from.allocation);
    int error = cuda->cuMemcpyDtoDAsync(to.start, from.start, to.size, cuda_stream(cuda));
    cuda_after_use(cuda, from.allocation);
    end_use(cuda, to, entered, error, "copy");
}

void cuda_zero(Processor *processor, Span span) {
    const Cuda *cuda = (Cuda *)processor;
    bool entered = begin_use(cuda, span);
    int error = cuda->cuMemsetD8Async(span.start, 0, span.size, cuda_stream(cuda));
    end_use(cuda, span, entered, error, "clear memory");
}
