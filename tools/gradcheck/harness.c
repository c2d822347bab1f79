#include "tools/gradcheck/harness.h"

#include <math.h>

#include "ir/derivative.h"
#include "ir/eval/eval.h"

static Slot slot_of(double number) { return scalar_from_double(TYPE_F64, number); }
static double number_in(Slot slot) { return scalar_to_double(TYPE_F64, slot); }

// ---- The signature ----

static void add_coordinates(Coordinate **coordinates, Coordinate at, Type *type, Type *differential) {
    if (kind_is_float(type->kind) && kind_is_float(differential->kind))
        arrput(*coordinates, at);
    if (!type_is_aggregate(type) || (type->kind == TYPE_STRUCT) != (differential->kind == TYPE_STRUCT))
        return;
    uint32_t *starts = NULL; // of the differential's members
    for (uint32_t i = 0, start = at.differential_leaf; i < type_member_count(differential); i++) {
        arrput(starts, start);
        start += type_leaf_count(type_member(differential, i));
    }
    for (uint32_t i = 0; i < type_member_count(type); i++) {
        int64_t partner = type->kind == TYPE_STRUCT ? type->fields[i].differential : (int64_t)i;
        if (partner >= 0 && partner < LEN(starts))
            add_coordinates(coordinates, (Coordinate){at.port, at.leaf, starts[partner]}, type_member(type, i),
                            type_member(differential, partner));
        at.leaf += type_leaf_count(type_member(type, i));
    }
    arrfree(starts);
}

static Binding *add_binding(Harness *harness, const char *name, Type *type) {
    uint32_t first = LEN(harness->data.bindings);
    bindings_add(&harness->data.bindings, name, type, (Layout){0}, INTERP_BINDING_RULES);
    return harness->data.bindings[first];
}

// The tag of such a value and that of its differential must fit each other, so neither can be drawn at random.
static bool holds_interface(const Type *type) {
    FOR_EACH (field, type->fields)
        if (holds_interface(field.type))
            return true;
    return type->kind == TYPE_ARRAY ? holds_interface(type->element) : has_attribute(type->attributes, ATTR_INTERFACE);
}

static void add_port(Harness *harness, Port port, bool has_derivative) {
    port.binding = add_binding(harness, port.name, port.type);
    if (holds_interface(port.type))
        harness->unsupported = "it takes or gives an interface value; its callers are checked";
    port.size = host_leaf_count(port.type);
    port.value = NEW_ARRAY(Slot, port.size + 1);
    port.differential = has_derivative ? type_differential(port.type) : NULL;
    if (port.differential) {
        port.differential_size = host_leaf_count(port.differential);
        port.differential_value = NEW_ARRAY(Slot, port.differential_size + 1);
    }
    Coordinate start = {.port = LEN(harness->ports)};
    if (port.differential && type_diff_kind(port.type) == DIFF_POINTER) {
        port.differential_binding = add_binding(harness, format("%s.d", port.name), port.differential);
    } else if (port.differential) {
        if (port.is_input)
            add_coordinates(&harness->inputs, start, port.type, port.differential);
        if (port.is_output)
            add_coordinates(&harness->outputs, start, port.type, port.differential);
    }
    arrput(harness->ports, port);
}

Harness *harness_create(Function *function, const GradcheckOptions *options) {
    Harness *harness = NEW(Harness);
    harness->options = options;
    harness->data.bindings = bindings_create(function->module, NULL, INTERP_BINDING_RULES);
    FOR_EACH (param, function_params(function)) {
        Port port = {.name = param->name ? param->name : format("%u", param_index), .type = carried_type(param)};
        port.is_output = port.is_pointer = port.type != param->type;
        port.is_input = !(param->flags & VALUE_OUT);
        if (param->type->kind == TYPE_POINTER && !port.is_pointer && param->type->space != SPACE_DEVICE)
            harness->unsupported = format("'%s' points into %s memory", port.name, space_name(param->type->space));
        add_port(harness, port, param->flags & VALUE_DIFF);
    }
    add_port(harness, (Port){"return", function->result, .is_output = true}, function->flags & FUNCTION_DIFF_RESULT);
    FOR_EACH (binding, harness->data.bindings)
        harness->has_buffers |= binding->kind != BINDING_VALUE && binding->kind != BINDING_CONSTANTS;
    return harness;
}

static bool names_binding(const Binding *binding, const char *assignment) {
    size_t length = strlen(binding->name);
    if (binding->global && has_attribute(binding->global->attributes, ATTR_CBUFFER))
        FOR_EACH (field, binding->element->fields)
            if (names_binding(&(Binding){.name = field.name}, assignment))
                return true;
    return strncmp(assignment, binding->name, length) == 0 && strchr("=.[", assignment[length]);
}

static bool harness_takes(const Harness *harness, const char *assignment) {
    FOR_EACH (binding, harness->data.bindings)
        if (names_binding(binding, assignment))
            return true;
    return false;
}

bool assignment_applies(Function *function, const char *assignment) {
    return harness_takes(harness_create(function, NULL), assignment);
}

const char *coordinate_name(const Harness *harness, Coordinate coordinate) {
    const Port *port = &harness->ports[coordinate.port];
    return format("%s%s", port == &arrlast(harness->ports) ? "result" : port->name,
                  leaf_path(port->type, coordinate.leaf));
}

// ---- Inputs ----

static void start_callee(Harness *harness, Callee *callee, Function *function) {
    InterpOptions options = {.max_steps = harness->options->max_steps, .wide = true, .quiet = true};
    if (callee == &harness->reference) {
        options.track_decisions = true;
        options.on_detach = hold_detached;
        options.observer_data = &harness->holder;
    }
    callee->function = function;
    callee->interp = function ? interp_create(function->module, options) : NULL;
    callee->writes = function && function_effects(function) & EFFECT_WRITES_OUTSIDE;
}

void harness_start(Harness *harness, Function *reference, Function *derivatives[MODE_COUNT]) {
    start_callee(harness, &harness->reference, reference);
    for (Mode mode = 0; mode < MODE_COUNT; mode++)
        start_callee(harness, &harness->derivatives[mode], derivatives[mode]);
}

void harness_stop(Harness *harness) {
    interp_destroy(harness->reference.interp);
    for (Mode mode = 0; mode < MODE_COUNT; mode++)
        if (harness->derivatives[mode].interp)
            interp_destroy(harness->derivatives[mode].interp);
    arrfree(harness->holder.values);
}

void harness_draw_inputs(Harness *harness, uint64_t seed) {
    Random random = {seed};
    FOR_EACH (binding, harness->data.bindings)
        if (binding->type->kind != TYPE_VOID)
            draw_binding(binding, &random, seed % 2, harness->options->elements);
    FOR_EACH (assignment, harness->options->assignments)
        if (harness_takes(harness, assignment))
            assign_from_text(&harness->data, assignment);
    interp_bind(harness->reference.interp, harness->data.bindings);
    for (Mode mode = 0; mode < MODE_COUNT; mode++)
        if (harness->derivatives[mode].interp)
            interp_bind(harness->derivatives[mode].interp, harness->data.bindings);
}

static double harness_input(void *data, uint32_t input) {
    const Harness *harness = data;
    Coordinate at = harness->inputs[input];
    return number_in(interp_binding_value(harness->reference.interp, harness->ports[at.port].binding)[at.leaf]);
}

const char **harness_arguments(const Harness *harness) {
    const char **arguments = NULL;
    FOR_EACH (port, harness->ports) {
        if (!port.is_input || port.binding->kind != BINDING_VALUE)
            continue;
        Text text = NULL;
        FOR_EACH_OF (leaf, binding_scalars(port.binding)) {
            Slot slot = leaf_read(port.binding->layout, leaf.type, port.binding->bytes + leaf.offset);
            text_append(&text, text ? "," : "");
            print_slots(&text, leaf.type, &slot, false);
        }
        if (text)
            arrput(arguments, format("%s=%s", port.name, text));
    }
    return arguments;
}

// ---- Calls ----

// Gives each port its input, and a differential of zero.
static void reset_ports(Harness *harness, const Callee *callee) {
    if (callee->writes)
        interp_bind(callee->interp, harness->data.bindings);
    FOR_EACH (port, harness->ports) {
        memcpy(port.value, interp_binding_value(callee->interp, port.binding), port.size * sizeof(Slot));
        if (port.differential_binding)
            memcpy(port.differential_value, interp_binding_value(callee->interp, port.differential_binding),
                   port.differential_size * sizeof(Slot));
        else if (port.differential)
            memset(port.differential_value, 0, port.differential_size * sizeof(Slot));
    }
}

static Slot *value_at(const Harness *harness, Coordinate at) { return &harness->ports[at.port].value[at.leaf]; }
static Slot *differential_at(const Harness *harness, Coordinate at) {
    return &harness->ports[at.port].differential_value[at.differential_leaf];
}

// The signatures are those of ir/derivative.h: a differential follows its value, and the result's comes last.
static void call(Harness *harness, const Callee *callee) {
    Slot **arguments = NULL;
    FOR_EACH (port, harness->ports) {
        if (port_index + 1 < LEN(harness->ports))
            arrput(arguments, port.value);
        if (port.differential && callee != &harness->reference)
            arrput(arguments, port.differential_value);
    }
    interp_call(callee->interp, callee->function, arguments, arrlast(harness->ports).value);
    arrfree(arguments);
    Text printed = interp_take_output(callee->interp);
    arrfree(printed);
}

static uint64_t harness_call(void *data, uint32_t input, double step, double *outputs) {
    Harness *harness = data;
    reset_ports(harness, &harness->reference);
    FOR_EACH (output, harness->outputs)
        if (!harness->ports[output.port].is_input)
            *value_at(harness, output) = slot_of(STALE);
    Slot *moved = value_at(harness, harness->inputs[input]);
    holder_begin_run(&harness->holder, step != 0);
    if (step != 0)
        *moved = slot_of(number_in(*moved) + step);
    call(harness, &harness->reference);
    FOR_EACH (output, harness->outputs)
        outputs[output_index] = number_in(*value_at(harness, output));
    return interp_decisions(harness->reference.interp);
}

static void harness_forward(void *data, uint32_t input, double tangent, double *outputs, double *tangents) {
    Harness *harness = data;
    reset_ports(harness, &harness->derivatives[MODE_FWD]);
    FOR_EACH (output, harness->outputs)
        if (!harness->ports[output.port].is_input)
            *differential_at(harness, output) = slot_of(STALE);
    *differential_at(harness, harness->inputs[input]) = slot_of(tangent);
    call(harness, &harness->derivatives[MODE_FWD]);
    FOR_EACH (output, harness->outputs) {
        outputs[output_index] = number_in(*value_at(harness, output));
        tangents[output_index] = number_in(*differential_at(harness, output));
    }
}

static void harness_reverse(void *data, uint32_t output, double seed, double *gradient) {
    Harness *harness = data;
    reset_ports(harness, &harness->derivatives[MODE_BWD]);
    FOR_EACH (input, harness->inputs)
        if (!harness->ports[input.port].is_output)
            *differential_at(harness, input) = slot_of(STALE);
    *differential_at(harness, harness->outputs[output]) = slot_of(seed);
    call(harness, &harness->derivatives[MODE_BWD]);
    FOR_EACH (input, harness->inputs)
        gradient[input_index] = number_in(*differential_at(harness, input));
}

Subject harness_subject(Harness *harness) {
    return (Subject){
        .data = harness,
        .input_count = LEN(harness->inputs),
        .output_count = LEN(harness->outputs),
        .has_mode = {harness->derivatives[MODE_FWD].function, harness->derivatives[MODE_BWD].function},
        .has_baseline = harness->has_buffers,
        .input = harness_input,
        .call = harness_call,
        .forward = harness_forward,
        .reverse = harness_reverse,
    };
}
