#include "tools/runtime/shader.h"

#include "ir/eval/eval.h"
#include "ir/target/bindings.h"

enum { LOG_BYTES = 1 << 22 };

static void drop_special_placement(Attribute *attributes) {
    static const char *const keys[] = {"push_constant", "constant_id", "format", "data_layout", "parameter_block"};
    for (size_t k = 0; k < COUNT_OF(keys); k++)
        for (uint32_t i = LEN(attributes); i-- > 0;)
            if (equal(attributes[i].key, keys[k]))
                arrdel(attributes, i);
}

// Makes every parameter a plain uniform, so that one layout and no limit on push constants applies, and each resource
// has a slot.
static void make_parameters_plain(Dispatch *dispatch) {
    FOR_EACH (global, dispatch->module->globals)
        drop_special_placement(global->attributes);
    FOR_EACH_OF (type, module_structs(dispatch->module))
        FOR_EACH (field, type->fields)
            drop_special_placement(field.attributes);
    parameters_to_uniforms(dispatch->entry);
}

// "lights[2].colour" and "lights[8].colour" both give "lights[].colour".
static const char *without_indices(const char *path) {
    Text text = NULL;
    for (const char *at = path; *at; at += *at == '[' ? 1 + strspn(at + 1, "0123456789") : 1)
        text_append_span(&text, at, 1);
    const char *result = intern(text ? text : "");
    arrfree(text);
    return result;
}

static bool any_prints(const LogMessage *messages) {
    FOR_EACH (message, messages)
        if (message.op == OP_PRINT)
            return true;
    return false;
}

static Binding *new_binding(BindingKind kind, const char *name, Space space, uint64_t size) {
    Binding *binding = NEW(Binding);
    *binding = (Binding){.kind = kind, .name = name, .type = type_buffer(space, T_U32), .element = T_U32};
    binding_resize(binding, size);
    return binding;
}

Shader shader_add_log(Module *module) {
    Shader shader = {.context = context_current()};
    Global *log = redirect_messages_to_log(module, &shader.messages);
    FOR_EACH (message, shader.messages)
        arrput(shader.places,
               message.loc.line ? format(" (%s:%u)", source_path(message.loc.file), message.loc.line) : "");
    if (log) {
        shader.log = new_binding(BINDING_BUFFER, log->name, SPACE_STORAGE,
                                 any_prints(shader.messages) ? LOG_BYTES : LOG_HEADER_WORDS * sizeof(uint32_t));
        shader.log->global = log;
    }
    return shader;
}

// The bindings that have a path, indices apart.
typedef struct {
    const char *key;
    Binding **value;
} Path;

// Places the loose uniforms, and returns an stb_ds map of all bindings.
static Path *find_parameters(Shader *shader, const Dispatch *dispatch, Target target) {
    ParameterGroup group = assign_bindings(dispatch->module, target)[0];

    // The bindings without a parent are the parameters, in order.
    Path *by_path = NULL;
    Parameter *parameter = NULL;
    Binding *root = NULL;
    FOR_EACH (binding, dispatch->bindings) {
        if (!binding->parent) {
            root = binding;
            parameter = parameter ? parameter + 1 : group.parameters;
            if (parameter->field >= 0)
                arrput(shader->loose_parts, ((LooseUniform){binding, layout_field_offset(group.layout, group.data,
                                                                                         (uint32_t)parameter->field)}));
        }
        const char *path = without_indices(format("%s%s", parameter->name, binding->name + strlen(root->name)));
        Binding **alike = hmget(by_path, path);
        arrput(alike, binding);
        hmput(by_path, path, alike);
    }
    if (group.data)
        shader->loose = new_binding(BINDING_CONSTANTS, "the loose uniforms", SPACE_UNIFORM,
                                    layout_extent(group.layout, group.data).size);
    return by_path;
}

// Push constants spare a GPU a read of the host's memory. Every device takes this many bytes of them, but not narrow
// numbers, or an index that differs among threads.
static bool can_push(const Shader *shader, Type *type) {
    enum { LEAST_BYTES = 128 };
    bool has_arrays = type_contains(type, TYPE_ARRAY) || type_contains(type, TYPE_MATRIX);
    return !has_arrays && !type_has_narrow_scalars(type) && shader_buffer_size(shader->loose) <= LEAST_BYTES;
}

static void legalize_into_slots(Shader *shader, Dispatch *dispatch, Target target, LegalizeOptions options,
                                bool may_push) {
    Module *module = dispatch->module;
    Path *by_path = find_parameters(shader, dispatch, target);
    legalize(module, target, options);
    FOR_EACH (global, module->globals) {
        if (global->address->type->space != SPACE_UNIFORM)
            continue;
        const char *path = attribute_text(global->attributes, ATTR_PATH);
        const char *key = path ? without_indices(path) : NULL;
        Binding **filling = hmget(by_path, key);
        if (!filling && type_contains(global->address->type->element, TYPE_HANDLE))
            fail(global->loc, "this device cannot bind a combined sampler; use a texture and a sampler");
        if (!path && may_push && can_push(shader, global->address->type->element->element)) {
            shader->pushes_loose = true;
            set_attribute_flag(&global->attributes, ATTR_PUSH_CONSTANT);
            continue;
        }
        if (!filling)
            arrput(filling, path ? shader->log : shader->loose);
        set_attribute_text(&global->attributes, ATTR_SET, "0");
        set_attribute_text(&global->attributes, ATTR_BINDING, format("%u", LEN(shader->slots)));
        arrput(shader->slots, filling);
    }
    hmfree(by_path);
}

Shader shader_prepare(Dispatch *dispatch, Target target, LegalizeOptions options) {
    if (module_target(dispatch->module) != TARGET_COUNT)
        fail(NO_LOC, "a device needs the module as it was before sd-legalize");
    make_parameters_plain(dispatch);
    Shader shader = shader_add_log(dispatch->module);
    legalize_into_slots(&shader, dispatch, target, options, target == TARGET_SPIRV);
    return shader;
}

Shader shader_prepare_without_log(Dispatch *dispatch, Target target, LegalizeOptions options) {
    Shader shader = {0};
    make_parameters_plain(dispatch);
    legalize_into_slots(&shader, dispatch, target, options, false);
    return shader;
}

void shader_set_address(Shader *shader, const Binding *pointer, uint64_t address) {
    if (pointer->parent)
        memcpy(pointer->parent->bytes + pointer->offset, &address, sizeof address);
    FOR_EACH (part, shader->loose_parts)
        if (part.binding == pointer)
            memcpy(shader->loose->bytes + part.offset, &address, sizeof address);
}

void shader_gather_inputs(Shader *shader) {
    FOR_EACH (part, shader->loose_parts)
        if (part.binding->kind == BINDING_VALUE)
            memcpy(shader->loose->bytes + part.offset, part.binding->bytes,
                   MIN(LEN(part.binding->bytes), LEN(shader->loose->bytes) - part.offset));
    if (shader->log)
        memset(shader->log->bytes, 0, LOG_HEADER_WORDS * sizeof(uint32_t));
}

// Returns the record's size in words.
static uint32_t print_record(Text *out, const LogMessage *message, const uint32_t *arguments) {
    uint32_t count = LEN(message->arguments);
    TypeKind *kinds = NEW_SCRATCH(TypeKind, count + 1);
    Slot *values = NEW_SCRATCH(Slot, count + 1);
    for (uint32_t i = 0; i < count; i++, arguments += 2) {
        kinds[i] = message->arguments[i]->kind;
        values[i] = scalar_normalise(kinds[i], arguments[0] | (uint64_t)arguments[1] << 32);
    }
    format_print(out, message->text, count, kinds, values);
    scratch_free(kinds);
    scratch_free(values);
    return 1 + 2 * count;
}

void shader_report_trap(const Shader *shader, uint32_t trap) {
    if (!trap || trap > LEN(shader->messages))
        return;
    const LogMessage *message = &shader->messages[trap - 1];
    if (context_current() == shader->context)
        fail(message->loc, "%s", message->text);
    fail(NO_LOC, "%s%s", message->text, shader->places[trap - 1]);
}

void shader_read_log(const Shader *shader, Text *printed) {
    if (!shader->log)
        return;
    const uint32_t *words = (const uint32_t *)shader->log->bytes, *records = words + LOG_HEADER_WORDS;
    uint32_t used = words[LOG_USED_WORD];
    shader_report_trap(shader, words[LOG_TRAP_WORD]);
    if (used > LOG_BYTES / sizeof *words - LOG_HEADER_WORDS)
        fail(NO_LOC, "the kernel has printed more than the %d MiB that this device can take", LOG_BYTES >> 20);
    for (uint32_t at = 0; at < used && records[at] < LEN(shader->messages);)
        at += print_record(printed, &shader->messages[records[at]], records + at + 1);
}

uint64_t shader_buffer_size(const Binding *binding) {
    uint64_t unit = binding->kind == BINDING_CONSTANTS ? 16 : 4;
    uint64_t size = MAX(LEN(binding->bytes), MAX(binding_stride(binding), 1));
    return (size + unit - 1) / unit * unit;
}

void shader_check_texture(const Binding *texture, const char *device) {
    HandleShape shape = handle_shape(texture->type);
    if (shape.cube || shape.texel_buffer || type_lane_count(texture->element) == 3 ||
        kind_bits(type_lane(texture->element)->kind) != 32)
        fail(NO_LOC, "the %s device binds only 1D, 2D and 3D textures of 1, 2 or 4 32-bit channels, unlike '%s'",
             device, texture->name);
}
