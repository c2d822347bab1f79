// Runs a kernel on the interpreter as a target gets it: legalised, and with its data in the bytes that a host would
// bind.
#include "tools/driver/driver.h"
#include "tools/run/run.h"
#include "tools/runtime/shader.h"

typedef struct {
    Dispatch dispatch; // first, as a device is given only this
    Target target;
    LegalizeOptions options;
} LegalDispatch;

// A binding of the legalised module, and the host's that fills it.
typedef struct {
    Binding *legal, *host;
} Filling;

static void fill(Filling **fillings, Binding *legal, Binding *host) {
    if (!host || (legal->kind == BINDING_TEXTURE) != (host->kind == BINDING_TEXTURE))
        fail(NO_LOC, "the interpreter cannot bind '%s' as this target does", legal->name);
    bool is_single = legal->kind == BINDING_VALUE || legal->kind == BINDING_CONSTANTS;
    binding_resize(legal, MAX(is_single ? LEN(legal->bytes) : 0, LEN(host->bytes)));
    if (LEN(host->bytes))
        memcpy(legal->bytes, host->bytes, LEN(host->bytes));
    memcpy(legal->extent, host->extent, sizeof legal->extent);
    arrput(*fillings, ((Filling){legal, host}));
}

static Binding **legal_bindings(const LegalDispatch *run) {
    const TargetInfo *info = &target_info[run->target];
    LayoutRules constants = info->constant_rules == LAYOUT_D3D_CONSTANT ? LAYOUT_D3D_CONSTANT : info->native_rules;
    return bindings_create(run->dispatch.module, run->dispatch.entry,
                           (BindingRules){info->native_rules, constants, LAYOUT_NATURAL});
}

// Where resources are values, the parameters keep their order.
static Binding **legalize_values(LegalDispatch *run, Filling **fillings) {
    legalize(run->dispatch.module, run->target, run->options);
    Binding **bindings = legal_bindings(run), **given = run->dispatch.bindings;
    FOR_EACH (binding, bindings)
        fill(fillings, binding, LEN(bindings) == LEN(given) ? given[binding_index] : NULL);
    return bindings;
}

// Elsewhere each global is a slot. A pointer's address is its index among the host's bindings.
static Binding **legalize_slots(LegalDispatch *run, Filling **fillings) {
    Binding **given = run->dispatch.bindings;
    Shader shader = shader_prepare_without_log(&run->dispatch, run->target, run->options);
    FOR_EACH (binding, given)
        if (binding->kind == BINDING_POINTER)
            shader_set_address(&shader, binding, binding_index);
    shader_gather_inputs(&shader);

    Binding **bindings = legal_bindings(run), **slot = NULL;
    uint32_t slots_used = 0, position = 0;
    FOR_EACH (binding, bindings) {
        if (!binding->parent) {
            slot = shader.slots[slots_used++];
            position = 0;
        }
        if (binding->kind == BINDING_POINTER) {
            uint64_t address = leaf_read(binding->layout, T_U64, binding->parent->bytes + binding->offset);
            fill(fillings, binding, address < LEN(given) ? given[address] : NULL);
        } else if (binding->kind != BINDING_VALUE) { // which is an array of the resources that follow
            fill(fillings, binding, position < LEN(slot) ? slot[position++] : NULL);
        }
    }
    return bindings;
}

static void run_legalized(Dispatch *dispatch) {
    LegalDispatch *run = (LegalDispatch *)dispatch;
    Filling *fillings = NULL;
    Dispatch legal = *dispatch;
    legal.bindings = (target_has(run->target, HAS_RESOURCE_VALUES) ? legalize_values : legalize_slots)(run, &fillings);
    interp_device.run(&legal);
    dispatch->compiled = legal.compiled;
    dispatch->printed = legal.printed;
    FOR_EACH (filling, fillings)
        if (binding_is_writable(filling.host) && LEN(filling.host->bytes))
            memcpy(filling.host->bytes, filling.legal->bytes, LEN(filling.host->bytes));
}

void kernel_run_legalized(Kernel *kernel, Dispatch *dispatch, Target target, LegalizeOptions options) {
    const TargetInfo *info = &target_info[target];
    Device device = {info->name, {info->buffer_rules, info->constant_rules, LAYOUT_NATURAL}, .run = run_legalized};
    LegalDispatch run = {*dispatch, target, options};
    kernel_run(kernel, &device, &run.dispatch);
    *dispatch = run.dispatch;
}
