#include "ir/target/bindings.h"

#include <ctype.h>
#include <stdlib.h>

bool type_has_resource(Type *type) { return type_contains(type, TYPE_BUFFER) || type_contains(type, TYPE_HANDLE); }

bool type_has_data(Type *type) {
    if (type->kind == TYPE_ARRAY)
        return type_has_data(type->element);
    if (type->kind != TYPE_STRUCT)
        return type->kind != TYPE_VOID && !type_is_resource(type);
    FOR_EACH (field, type->fields)
        if (type_has_data(field.type))
            return true;
    return false;
}

HandleShape handle_shape(const Type *handle) {
    const char *name = handle->name;
    HandleShape shape = {
        .sampler = strstr(name, "Sampler") != NULL,
        .writable = strncmp(name, "RW", 2) == 0 || name[0] == 'W',
        .write_only = name[0] == 'W',
        .array = strstr(name, "Array") != NULL,
        .cube = strstr(name, "Cube") != NULL,
        .texel_buffer = equal(name, "Buffer") || equal(name, "RWBuffer"),
        .multisampled = strstr(name, "2DMS") != NULL,
    };
    if (shape.texel_buffer || strstr(name, "1D"))
        shape.dimensions = 1;
    else if (shape.cube || strstr(name, "2D"))
        shape.dimensions = 2;
    else if (strstr(name, "3D"))
        shape.dimensions = 3;
    return shape;
}

bool type_is_sampler(const Type *type) {
    return type->kind == TYPE_HANDLE && handle_shape(type).sampler && !handle_shape(type).dimensions;
}

bool type_is_combined_sampler(const Type *type) {
    return type->kind == TYPE_HANDLE && handle_shape(type).sampler && handle_shape(type).dimensions;
}

// In the order of SPIR-V's numbers.
static const char texel_formats[][16] = {
    "unknown",        "rgba32f",    "rgba16f",    "r32f",      "rgba8",    "rgba8_snorm", "rg32f",    "rg16f",
    "r11f_g11f_b10f", "r16f",       "rgba16",     "rgb10_a2",  "rg16",     "rg8",         "r16",      "r8",
    "rgba16_snorm",   "rg16_snorm", "rg8_snorm",  "r16_snorm", "r8_snorm", "rgba32i",     "rgba16i",  "rgba8i",
    "r32i",           "rg32i",      "rg16i",      "rg8i",      "r16i",     "r8i",         "rgba32ui", "rgba16ui",
    "rgba8ui",        "r32ui",      "rgb10_a2ui", "rg32ui",    "rg16ui",   "rg8ui",       "r16ui",    "r8ui",
    "r64ui",          "r64i"};

int texel_format_number(const char *name) {
    for (size_t number = 0; number < COUNT_OF(texel_formats); number++)
        if (equal(name, texel_formats[number]))
            return (int)number;
    return -1;
}

static bool is_same_but_for_underscores(const char *a, const char *b) {
    for (;; a++, b++) {
        a += *a == '_';
        b += *b == '_';
        if (*a != *b || !*a)
            return *a == *b;
    }
}

const char *texel_format_named(const char *spelling) {
    if (equal(spelling, "r11g11b10f"))
        return "r11f_g11f_b10f";
    for (size_t number = 0; number < COUNT_OF(texel_formats); number++)
        if (is_same_but_for_underscores(spelling, texel_formats[number]))
            return texel_formats[number];
    return spelling;
}

static bool has_sets(Target target) { return target == TARGET_SPIRV || target == TARGET_WGSL; }

static bool is_specialization(Target target, Type *type, Attribute *attributes) {
    return target_has(target, HAS_SPECIALIZATION) && type_is_scalar(type) &&
           attribute_text(attributes, ATTR_CONSTANT_ID);
}

BindKind bind_kind(Target target, Type *type, Attribute *attributes) {
    if (!type_is_resource(type))
        return BIND_SPECIALIZATION;
    if (target == TARGET_SPIRV && type_is_constant_buffer(type) && has_attribute(attributes, ATTR_PUSH_CONSTANT))
        return BIND_PUSH_CONSTANT;
    if (has_sets(target))
        return BIND_DESCRIPTOR;
    if (type_is_sampler(type))
        return BIND_SAMPLER;
    if (type->kind == TYPE_HANDLE)
        return handle_shape(type).writable && target == TARGET_HLSL ? BIND_UNORDERED_ACCESS : BIND_SHADER_RESOURCE;
    if (target == TARGET_METAL || type->space == SPACE_UNIFORM)
        return BIND_CONSTANT_BUFFER;
    return type->space == SPACE_STORAGE ? BIND_UNORDERED_ACCESS : BIND_SHADER_RESOURCE;
}

bool has_own_set(Target target, Type *type, Attribute *attributes) {
    bool has_spaces = has_sets(target) || (target == TARGET_HLSL && has_attribute(attributes, ATTR_OWN_SPACE));
    return has_spaces && type_is_constant_buffer(type) && has_attribute(attributes, ATTR_PARAMETER_BLOCK);
}

bool is_argument_buffer(Target target, Type *type, Attribute *attributes) {
    return target == TARGET_METAL && type_is_constant_buffer(type) && has_attribute(attributes, ATTR_PARAMETER_BLOCK);
}

static LayoutRules declared_rules(Target target, Attribute *attributes, LayoutRules otherwise) {
    return target == TARGET_SPIRV ? layout_declared_rules(otherwise, attributes) : otherwise;
}

LayoutRules contents_rules(Target target, Type *buffer, Attribute *attributes) {
    if (is_argument_buffer(target, buffer, attributes))
        return LAYOUT_METAL_ARGUMENTS;
    bool like_buffer = buffer->space != SPACE_UNIFORM || bind_kind(target, buffer, attributes) == BIND_PUSH_CONSTANT;
    return declared_rules(target, attributes,
                          like_buffer ? target_info[target].buffer_rules : target_info[target].constant_rules);
}

void slots_add(Slots *sum, Slots more) {
    for (BindKind kind = 0; kind < BIND_KIND_COUNT; kind++)
        sum->of[kind] += more.of[kind];
}

Slots type_slots(Target target, Type *type, Attribute *attributes) {
    Slots slots = {{0}};
    if (target_has(target, HAS_RESOURCE_VALUES) || is_view(attributes))
        return slots;
    if (is_specialization(target, type, attributes)) {
        slots.of[BIND_SPECIALIZATION] = 1;
    } else if (type->kind == TYPE_ARRAY) {
        slots = type_slots(target, type->element, attributes);
        // An array of descriptors is one binding.
        for (BindKind kind = BIND_CONSTANT_BUFFER; kind <= BIND_SAMPLER; kind++)
            slots.of[kind] *= MAX(type->count, 1);
    } else if (type->kind == TYPE_STRUCT && type_has_resource(type)) {
        FOR_EACH (field, type->fields)
            slots_add(&slots, type_slots(target, field.type, field.attributes));
    } else if (type_is_constant_buffer(type) && !is_argument_buffer(target, type, attributes)) {
        slots = type_slots(target, type->element, NULL);
        if (has_own_set(target, type, attributes))
            return (Slots){.of[BIND_SET] = slots.of[BIND_SET] + 1};
        slots.of[bind_kind(target, type, attributes)] += type_has_data(type->element);
    } else if (type_is_resource(type)) {
        slots.of[bind_kind(target, type, attributes)] = 1;
        if (target_splits_samplers(target) && type_is_combined_sampler(type))
            slots.of[has_sets(target) ? BIND_DESCRIPTOR : BIND_SAMPLER]++;
    }
    return slots;
}

// ---- Handing out slots ----

typedef struct {
    uint64_t first, end;
} Range;

// Space 0 of one table. Explicit bindings claim their slots first; what is allocated then extends the range before it.
typedef struct {
    Range *taken;
    uint32_t first_gap; // no slot is free before the end of this range
} Table;

typedef struct {
    Target target;
    Table tables[BIND_KIND_COUNT];
} Allocator;

static void claim(Allocator *allocator, BindKind kind, uint32_t first, uint32_t count) {
    arrput(allocator->tables[kind].taken, ((Range){first, (uint64_t)first + count}));
}

static int compare_ranges(const void *left, const void *right) {
    const Range *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

static void finish_claims(Table *table) {
    arrput(table->taken, ((Range){0, 0}));
    arrput(table->taken, ((Range){UINT64_MAX, UINT64_MAX}));
    qsort(table->taken, LEN(table->taken), sizeof(Range), compare_ranges);
    for (uint32_t i = 1; i < LEN(table->taken); i++) // claims may overlap
        table->taken[i].end = MAX(table->taken[i].end, table->taken[i - 1].end);
}

// The lowest run of `count` free slots.
static uint32_t allocate_slots(Allocator *allocator, BindKind kind, uint32_t count) {
    Table *table = &allocator->tables[kind];
    while (table->taken[table->first_gap].end >= table->taken[table->first_gap + 1].first)
        table->first_gap++;
    Range *range = &table->taken[table->first_gap];
    while (range->end + count > range[1].first)
        range++;
    range->end += count;
    return (uint32_t)(range->end - count);
}

static uint32_t number_after_letter(const char *text) {
    return text ? (uint32_t)strtoul(text + (isalpha((unsigned char)text[0]) != 0), NULL, 10) : 0;
}

static uint32_t number_in(Attribute *attributes, AttributeKey key) {
    return number_after_letter(attribute_text(attributes, key));
}

static BindKind register_kind(Target target, char letter) {
    switch (tolower((unsigned char)letter)) {
    case 'b': return BIND_CONSTANT_BUFFER;
    case 't': return BIND_SHADER_RESOURCE;
    case 's': return BIND_SAMPLER;
    default: return target == TARGET_METAL ? BIND_CONSTANT_BUFFER : BIND_UNORDERED_ACCESS;
    }
}

// The first in a list such as "s5 t7" that names a slot of this kind, or NULL. Any register serves as a descriptor.
static const char *register_of_kind(Target target, const char *list, BindKind kind) {
    while (list && kind != BIND_DESCRIPTOR && register_kind(target, list[0]) != kind) {
        const char *space = strchr(list, ' ');
        list = space ? space + 1 : NULL;
    }
    return list;
}

// Whether the source says where the parameter starts in one table.
static bool declared_slot(Target target, const Parameter *parameter, BindKind kind, uint32_t *index, uint32_t *space) {
    Attribute *attributes = parameter->attributes;
    const char *reg = register_of_kind(target, attribute_text(attributes, ATTR_REGISTER), kind);
    bool bound = has_sets(target) && attribute_text(attributes, ATTR_BINDING);
    if (kind == BIND_SPECIALIZATION) {
        *index = number_in(attributes, ATTR_CONSTANT_ID);
        return isdigit((unsigned char)attribute_text(attributes, ATTR_CONSTANT_ID)[0]);
    }
    if (kind == BIND_SET && has_own_set(target, parameter->type, attributes)) {
        *index = number_in(attributes, bound ? ATTR_SET : ATTR_SPACE);
        return bound || attribute_text(attributes, ATTR_SPACE);
    }
    if (!reg && !(bound && kind == BIND_DESCRIPTOR))
        return false;
    *index = bound ? number_in(attributes, ATTR_BINDING) : number_after_letter(reg);
    *space = target == TARGET_METAL ? 0 : number_in(attributes, bound ? ATTR_SET : ATTR_SPACE);
    return true;
}

static bool is_unbounded(const Type *type) { return type->kind == TYPE_ARRAY && type->count == 0; }

// Returns whether the source gives the parameter any slot.
static bool claim_declared(Allocator *allocator, const Parameter *parameter, bool *uses_first_space) {
    bool any = false;
    for (BindKind kind = 0; kind < BIND_KIND_COUNT; kind++) {
        uint32_t index = 0, space = 0;
        if (!parameter->count.of[kind])
            continue;
        if (!declared_slot(allocator->target, parameter, kind, &index, &space)) {
            *uses_first_space |= kind < BIND_SET;
            continue;
        }
        any = true;
        if (space == 0)
            claim(allocator, kind, index, parameter->count.of[kind]);
        if (kind < BIND_SET)
            claim(allocator, BIND_SET, space, 1);
    }
    return any;
}

static bool needs_own_space(Target target, const Parameter *parameter) {
    return target == TARGET_HLSL && is_unbounded(parameter->type);
}

// Gives each parameter the lowest slots that are free.
static void place_one_by_one(Allocator *allocator, ParameterGroup *group) {
    if (group_has_buffer(group) && !group->is_declared)
        group->index = allocate_slots(allocator, group->kind, 1);
    for (uint32_t i = 0; i < LEN(group->parameters); i++) {
        Parameter *parameter = &group->parameters[i];
        for (BindKind kind = 0; kind < BIND_KIND_COUNT; kind++) {
            uint32_t *index = &parameter->start.index.of[kind], *space = &parameter->start.space.of[kind];
            if (!parameter->count.of[kind] || declared_slot(allocator->target, parameter, kind, index, space))
                continue;
            if (needs_own_space(allocator->target, parameter))
                *space = allocate_slots(allocator, BIND_SET, 1);
            else
                *index = allocate_slots(allocator, kind, parameter->count.of[kind]);
        }
    }
}

// Gives the parameters one run of slots in each table, as if they were the fields of a struct.
static void place_together(Allocator *allocator, ParameterGroup *group) {
    Slots total = {{0}};
    total.of[group->kind] = group_has_buffer(group);
    FOR_EACH (parameter, group->parameters) {
        group->parameters[parameter_index].start.index = total;
        slots_add(&total, parameter.count);
    }
    for (BindKind kind = 0; kind < BIND_KIND_COUNT; kind++)
        group->base.of[kind] = total.of[kind] ? allocate_slots(allocator, kind, total.of[kind]) : 0;
    group->index = group->base.of[group->kind];
    for (uint32_t i = 0; i < LEN(group->parameters); i++)
        slots_add(&group->parameters[i].start.index, group->base);
}

// The heap has the first set from `heap_set` on that nothing else uses, as in slangc.
static void place_views(Allocator *allocator, ParameterGroup *globals, uint64_t heap_set) {
    FOR_EACH (range, allocator->tables[BIND_SET].taken)
        if (range.first <= heap_set && heap_set < range.end)
            heap_set = range.end;
    for (uint32_t i = 0; i < LEN(globals->parameters); i++) {
        Parameter *view = &globals->parameters[i];
        if (has_attribute(view->attributes, ATTR_HEAP)) {
            view->start.index.of[BIND_DESCRIPTOR] = attribute_number(view->attributes, ATTR_HEAP, 0);
            view->start.space.of[BIND_DESCRIPTOR] = (uint32_t)heap_set;
        }
        const char *original = attribute_text(view->attributes, ATTR_ALIAS_OF);
        FOR_EACH_OF (parameter, original ? globals->parameters : NULL)
            if (equal(parameter.name, original))
                view->start = parameter.start;
    }
}

// ---- Groups ----

static void add_parameter(ParameterGroup *group, Target target, Parameter parameter) {
    parameter.count = type_slots(target, parameter.type, parameter.attributes);
    parameter.field = -1;
    if (target_has(target, HAS_RESOURCE_VALUES) ||
        (type_has_data(parameter.type) && !parameter.count.of[BIND_SPECIALIZATION])) {
        if (!group->data)
            group->data = type_new_struct(intern(group->entry ? "EntryPointParams" : "GlobalParams"));
        parameter.field = (int32_t)type_add_field(group->data, parameter.name, parameter.type);
        if (!group->data_layout && attribute_text(parameter.attributes, ATTR_DATA_LAYOUT)) {
            group->data_layout = attribute_text(parameter.attributes, ATTR_DATA_LAYOUT);
            group->layout.rules = declared_rules(target, parameter.attributes, group->layout.rules);
        }
        const char *orientation = attribute_text(parameter.attributes, ATTR_MATRIX_LAYOUT);
        if (orientation)
            set_attribute_text(&group->data->fields[parameter.field].attributes, ATTR_MATRIX_LAYOUT, orientation);
    }
    arrput(group->parameters, parameter);
}

static ParameterGroup new_group(Module *module, Target target, Function *entry) {
    ParameterGroup group = {.entry = entry, .kind = has_sets(target) ? BIND_DESCRIPTOR : BIND_CONSTANT_BUFFER};
    Layout layout = {target_info[target].constant_rules, false};
    if (entry && target == TARGET_SPIRV) {
        group.kind = BIND_PUSH_CONSTANT;
        layout.rules = target_info[target].buffer_rules;
    }
    group.layout = layout_with_attributes(layout, module->attributes);
    if (!entry && has_sets(target) && has_attribute(module->attributes, ATTR_BINDING)) {
        group.is_declared = true;
        group.index = number_in(module->attributes, ATTR_BINDING);
        group.space = number_in(module->attributes, ATTR_SET);
    }
    if (entry)
        FOR_EACH (param, function_params(entry))
            add_parameter(&group, target,
                          (Parameter){.name = param->name ? param->name : format("param%u", param_index),
                                      .type = param->type,
                                      .attributes = function_param_attributes(entry, param_index)});
    else
        FOR_EACH (global, module->globals)
            if (global->address->type->space == SPACE_UNIFORM)
                add_parameter(&group, target,
                              (Parameter){.name = global->name,
                                          .type = global->address->type->element,
                                          .attributes = global->attributes,
                                          .global = global});
    group.offsets = group.data ? layout_field_offsets(group.layout, group.data) : NULL;
    return group;
}

ParameterGroup *assign_bindings(Module *module, Target target) {
    ParameterGroup *groups = NULL;
    arrput(groups, new_group(module, target, NULL));
    FOR_EACH (function, module->functions)
        if (function->flags & FUNCTION_ENTRY)
            arrput(groups, new_group(module, target, function));
    if (target_has(target, HAS_RESOURCE_VALUES))
        return groups;

    Allocator allocator = {.target = target};
    bool uses_first_space = false;
    bool *is_scattered = NEW_ARRAY(bool, LEN(groups));
    FOR_EACH (group, groups) {
        uses_first_space |= group_has_buffer(&group) && !group.space;
        if (group_has_buffer(&group) && group.is_declared)
            claim(&allocator, group.space ? BIND_SET : group.kind, group.space ? group.space : group.index, 1);
        FOR_EACH (parameter, group.parameters)
            is_scattered[group_index] |=
                claim_declared(&allocator, &parameter, &uses_first_space) || needs_own_space(target, &parameter);
    }
    if (uses_first_space)
        claim(&allocator, BIND_SET, 0, 1);
    for (BindKind kind = 0; kind < BIND_KIND_COUNT; kind++)
        finish_claims(&allocator.tables[kind]);
    FOR_EACH (group, groups)
        (!group.entry || is_scattered[group_index] ? place_one_by_one : place_together)(&allocator,
                                                                                        &groups[group_index]);
    place_views(&allocator, &groups[0], attribute_number(module->attributes, ATTR_HEAP, 0));
    return groups;
}
