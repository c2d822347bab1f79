// Launching compiled kernels, and hearing what those on a GPU have to say through their logs.
#include "tools/runtime/backend.h"

enum { LOG_HEADER_BYTES = LOG_HEADER_WORDS * sizeof(uint32_t) };

void *program_new(size_t size, const Dispatch *dispatch) {
    Program *program = allocate(size);
    program->context = context_current();
    program->bindings = dispatch->bindings;
    return program;
}

void rename_entry(Function *entry, const char *name) {
    static const AttributeKey marks[] = {ATTR_AUTO_PYBIND, ATTR_DERIVATIVE_OF, ATTR_MODE}; // which would add to it
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        set_attribute_text(&entry->attributes, marks[i], NULL);
    set_attribute_text(&entry->attributes, ATTR_NAME, name);
}

Descriptor *program_descriptors(const Program *program) {
    Descriptor *descriptors = NULL;
    FOR_EACH (slot, program->shader.slots)
        FOR_EACH (filling, slot) {
            Descriptor descriptor = {filling, slot_index, filling_index, -1};
            FOR_EACH (binding, program->bindings)
                if (binding == filling && binding->kind != BINDING_CONSTANTS)
                    descriptor.span = (int32_t)binding_index;
            arrput(descriptors, descriptor);
        }
    return descriptors;
}

const Span *descriptor_span(const Program *program, const Descriptor *descriptor, const Span *spans) {
    if (descriptor->binding == program->shader.log)
        return &program->log;
    return descriptor->span < 0 ? NULL : &spans[descriptor->span];
}

// ---- Logs ----

static bool prints(const Program *program) { return LEN(program->shader.log->bytes) > LOG_HEADER_BYTES; }

static Span log_header(const Program *program) {
    return (Span){program->log.allocation, program->log.start, LOG_HEADER_BYTES};
}

static void create_log(Processor *processor, Program *program) {
    // Where the host can see a trap without asking the device, a launch need not wait.
    Allocation *log = processor->backend->allocate(processor, LEN(program->shader.log->bytes), !prints(program));
    program->log = span_of(log);
    if (log->mapped && !prints(program)) {
        memset(log->mapped, 0, LOG_HEADER_BYTES);
        arrput(processor->unchecked, program);
    }
}

static bool is_watched(const Program *program) { return program->log.allocation->mapped && !prints(program); }

void processor_report_traps(Processor *processor) {
    FOR_EACH (program, processor->unchecked) {
        volatile uint32_t *words = (volatile uint32_t *)program->log.allocation->mapped;
        if (!words[LOG_TRAP_WORD])
            continue;
        processor->backend->wait(processor);
        uint32_t trap = words[LOG_TRAP_WORD];
        words[LOG_TRAP_WORD] = 0;
        shader_report_trap(&program->shader, trap);
    }
}

static void read_log(Processor *processor, Program *program, Text *printed) {
    Span used = log_header(program);
    uint32_t *words = (uint32_t *)program->shader.log->bytes;
    processor->backend->read(processor, words, used);
    if (words[LOG_USED_WORD]) {
        used.size = MIN(used.size + (uint64_t)words[LOG_USED_WORD] * sizeof *words, program->log.size);
        processor->backend->read(processor, words, used);
    }
    shader_read_log(&program->shader, printed);
}

void program_launch(Processor *processor, Program *program, const uint32_t groups[3], const Span *spans,
                    Text *printed) {
    processor_report_traps(processor);
    if (program->shader.log && !program->log.allocation)
        create_log(processor, program);
    bool reads_log = program->shader.log && !is_watched(program);
    if (reads_log)
        processor->backend->zero(processor, log_header(program));
    processor->backend->launch(processor, program, groups, spans, printed);
    if (reads_log)
        read_log(processor, program, printed);
}

void processor_wait(Processor *processor) {
    processor->backend->wait(processor);
    processor_report_traps(processor);
}

void program_retire(Processor *processor, Program *program) {
    FOR_EACH (other, processor->unchecked)
        if (other == program)
            arrdelswap(processor->unchecked, other_index);
    processor->backend->wait(processor);
    if (program->log.allocation)
        processor->backend->release(processor, program->log.allocation);
    program->log = (Span){0};
}
