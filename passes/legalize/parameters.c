// For targets that bind each resource alone: gives every resource in a shader parameter a global of its own, and
// gathers the loose data in constant buffers.
#include "passes/legalize/steps.h"

// The resources in one part of a parameter. The elements of an array share a node: a resource in arrays, however
// they nest, becomes one flat array.
typedef struct Node {
    Global *global;        // of a resource; NULL for a constant buffer that has no data
    struct Node **members; // a struct's fields, an array's element or a constant buffer's contents; NULL if only data
} Node;

// What a pointer to a parameter, or into a constant buffer, has become.
typedef struct {
    Type *type;
    Node *node;
    Value *data;  // a pointer to its bytes; NULL if it has none
    Value *index; // in the flat arrays; NULL outside any array
} ParameterPointer;

// An original parameter.
typedef struct {
    Node *node;
    Global *block; // that holds its data
    int32_t field;
} Root;

typedef struct {
    Legalizer *l;
    struct {
        Global *key;
        Root value;
    } * roots;
    // For each value that was loaded as a constant buffer with resources in it: its contents.
    struct {
        Value *key;
        ParameterPointer value;
    } * contents;
    Global **made;
    Global **declared; // those of them that are no views
    bool nests;        // some parameter has a resource inside it
    bool changed;
} Binder;

// ---- Making the globals ----

// A part of a parameter on the way down to its resources.
typedef struct {
    const char *name; // "scene_lights"
    const char *path; // "scene.lights[4]", with the size of each array
    Attribute *attributes;
    const char *orientation;
    bool is_coherent, is_volatile, in_array;
    uint64_t count; // of the flat array; 0 if the host sizes it
    Loc loc;
    const ArgumentPath *argument; // NULL outside an argument buffer
} Part;

static const char register_letters[BIND_KIND_COUNT] = {
    [BIND_CONSTANT_BUFFER] = 'b', [BIND_SHADER_RESOURCE] = 't', [BIND_UNORDERED_ACCESS] = 'u', [BIND_SAMPLER] = 's'};

static Global *make_global(Binder *binder, const Part *part, Type *type, BindKind kind, const SlotCursor *at) {
    Target target = binder->l->target;
    if (part->count > MAX_ARRAY_COUNT)
        fail(part->loc, "'%s' holds more than %d resources of one kind", part->path, MAX_ARRAY_COUNT);
    Global *global = module_add_global(binder->l->module, part->name, SPACE_UNIFORM,
                                       part->in_array ? type_array(type, (uint32_t)part->count) : type);
    global->loc = part->loc;
    if (part->argument) {
        hmput(binder->l->arguments, global, part->argument);
    } else if (kind == BIND_PUSH_CONSTANT) {
        set_attribute_flag(&global->attributes, ATTR_PUSH_CONSTANT);
    } else if (target == TARGET_HLSL) {
        set_attribute_text(&global->attributes, ATTR_REGISTER,
                           format("%c%u", register_letters[kind], at->index.of[kind]));
        set_attribute_number(&global->attributes, ATTR_SPACE, at->space.of[kind]);
    } else {
        set_attribute_number(&global->attributes, ATTR_BINDING, at->index.of[kind]);
        if (target != TARGET_METAL)
            set_attribute_number(&global->attributes, ATTR_SET, at->space.of[kind]);
    }
    if (part->path)
        set_attribute_text(&global->attributes, ATTR_PATH, part->path);
    if (part->is_coherent)
        set_attribute_flag(&global->attributes, ATTR_COHERENT);
    if (part->is_volatile)
        set_attribute_flag(&global->attributes, ATTR_VOLATILE);
    if (part->orientation)
        set_attribute_text(&global->attributes, ATTR_MATRIX_LAYOUT, part->orientation);
    FOR_EACH (attribute, part->attributes)
        if (equal(attribute.key, "format") || equal(attribute.key, "heap") || equal(attribute.key, "data_layout") ||
            (target == TARGET_METAL && equal(attribute.key, "parameter_block")))
            attribute_set(&global->attributes, attribute.key, attribute.value);
    arrput(binder->made, global);
    return global;
}

static Part with_attributes(Part part, Attribute *attributes) {
    const char *orientation = attribute_text(attributes, ATTR_MATRIX_LAYOUT);
    part.orientation = orientation ? orientation : part.orientation;
    part.is_coherent |= has_attribute(attributes, ATTR_COHERENT);
    part.is_volatile |= has_attribute(attributes, ATTR_VOLATILE);
    part.attributes = attributes;
    return part;
}

static Part with_argument(Part part, ArgumentPath path) {
    ArgumentPath *kept = NEW(ArgumentPath);
    *kept = path;
    kept->in_array = part.in_array;
    part.argument = kept;
    return part;
}

// Takes a step along the path, if there is one, to a member of this type.
static Part step_into(Part part, Type *type, uint32_t field) {
    if (!part.argument)
        return part;
    return with_argument(part, (ArgumentPath){part.argument, part.argument->buffer, type, .field = field});
}

// Moves `at` past the slots that the part takes.
static Node *make_node(Binder *binder, Type *type, Part part, SlotCursor *at) {
    if (!type_has_resource(type))
        return NULL;
    Target target = binder->l->target;
    Node *node = NEW(Node);
    if (type->kind == TYPE_STRUCT) {
        FOR_EACH (field, type->fields) {
            Part inner = with_attributes(part, field.attributes);
            inner.name = format("%s_%s", part.name, field.name);
            inner.path = format("%s.%s", part.path, field.name);
            Node *member = make_node(binder, field.type, step_into(inner, field.type, field_index), at);
            arrput(node->members, member);
        }
        return node;
    }
    if (type->kind == TYPE_ARRAY) {
        if (part.in_array && !type->count)
            fail(part.loc, "only the outermost array in '%s' may be without a size", part.path);
        part.path = format("%s[%u]", part.path, type->count);
        part.count = MIN(part.count * type->count, MAX_ARRAY_COUNT + 1);
        part.in_array = true;
        Node *element = make_node(binder, type->element, step_into(part, type->element, 0), at);
        arrput(node->members, element);
        return node;
    }

    SlotCursor own_set = {.index.of[BIND_SET] = at->index.of[BIND_SET] + 1};
    if (has_own_set(target, type, part.attributes)) {
        for (BindKind kind = 0; kind < BIND_SET; kind++)
            own_set.space.of[kind] = at->index.of[BIND_SET];
        slots_add(&at->index, type_slots(target, type, part.attributes));
        at = &own_set;
    }
    bool holds_arguments = !part.argument && is_argument_buffer(target, type, part.attributes);
    if (!type_is_constant_buffer(type) || type_has_data(type->element) || holds_arguments) {
        BindKind kind = bind_kind(target, type, part.attributes);
        node->global = make_global(binder, &part, type, kind, at);
        if (!part.argument)
            at->index.of[kind] += kind == BIND_DESCRIPTOR ? 1 : (uint32_t)MAX(part.count, 1);
    }
    if (holds_arguments)
        part = with_argument(part, (ArgumentPath){.buffer = node->global, .type = type});
    if (type_is_constant_buffer(type)) {
        Node *contents = make_node(binder, type->element, step_into(with_attributes(part, NULL), type->element, 0), at);
        arrput(node->members, contents);
    }
    return node;
}

static Global *make_data_block(Binder *binder, const ParameterGroup *group) {
    Type *data = module_add_struct(binder->l->module, group->data->name);
    data->fields = group->data->fields;
    Part part = {.name = group->entry ? "entryPointParams" : "globalParams", .count = 1};
    set_attribute_text(&part.attributes, ATTR_DATA_LAYOUT, group->data_layout);
    SlotCursor at = {0};
    at.index.of[group->kind] = group->index;
    at.space.of[group->kind] = group->space;
    return make_global(binder, &part, type_buffer(SPACE_UNIFORM, data), group->kind, &at);
}

void parameters_to_uniforms(Function *entry) {
    Builder b = {entry->body, entry->body->first, entry->loc, 0};
    FOR_EACH (param, function_params(entry)) {
        Global *global = module_add_global(entry->module, "entry parameter", SPACE_UNIFORM, param->type);
        global->loc = entry->loc;
        static const AttributeKey kept[] = {ATTR_MATRIX_LAYOUT, ATTR_COHERENT, ATTR_VOLATILE, ATTR_SHADOW_OF};
        for (size_t i = 0; i < COUNT_OF(kept); i++)
            set_attribute_text(&global->attributes, kept[i],
                               attribute_text(function_param_attributes(entry, param_index), kept[i]));
        Value *loaded = build_load(&b, global->address);
        loaded->name = param->name;
        value_replace(param, loaded);
    }
    entry->body->params = NULL;
    entry->param_attributes = NULL;
    function_resolve(entry);
}

static void place_group(Binder *binder, const ParameterGroup *group) {
    Function *entry = group->entry;
    Global *block = group->data ? make_data_block(binder, group) : NULL;
    uint32_t first_stand_in = LEN(binder->l->module->globals);
    if (entry)
        parameters_to_uniforms(entry);
    FOR_EACH (parameter, group->parameters) {
        Global *original = entry ? binder->l->module->globals[first_stand_in + parameter_index] : parameter.global;
        Part part = {.name = parameter.name, .path = parameter.name, .count = 1, .loc = original->loc};
        if (parameter.count.of[BIND_SPECIALIZATION] && !entry) {
            set_attribute_number(&original->attributes, ATTR_CONSTANT_ID,
                                 parameter.start.index.of[BIND_SPECIALIZATION]);
            arrput(binder->made, original);
            arrput(binder->declared, original);
            continue;
        }
        if (parameter.field >= 0 && parameter.type->kind == TYPE_ARRAY && !parameter.type->count)
            fail(part.loc, "'%s' has no size, so it can hold only resources; put its data in a buffer", part.name);
        uint32_t first_made = LEN(binder->made);
        Node *node = make_node(binder, parameter.type, with_attributes(part, parameter.attributes), &parameter.start);
        for (uint32_t i = first_made; i < LEN(binder->made) && !is_view(parameter.attributes); i++)
            arrput(binder->declared, binder->made[i]);
        binder->nests |= node && node->members;
        hmput(binder->roots, original, ((Root){node, block, parameter.field}));
    }
}

// ---- Rewriting the loads ----

static Value *first_element(Builder *b, Value *buffer) { return build2(b, OP_ELEMENT, buffer, constant_index(0)); }

static ParameterPointer place_member(Builder *b, ParameterPointer place, Value *index) {
    bool is_struct = place.type->kind == TYPE_STRUCT;
    uint32_t member = is_struct ? (uint32_t)index->bits : 0;
    ParameterPointer inner = {type_member(place.type, member), place.node ? place.node->members[member] : NULL, NULL,
                              place.index};
    if (type_has_data(inner.type))
        inner.data = build2(b, OP_ADDRESS, place.data, index);
    if (!is_struct && place.node) {
        inner.index = build_convert(b, T_I32, index);
        if (place.index)
            inner.index =
                build2(b, OP_ADD, build2(b, OP_MUL, place.index, constant_index(place.type->count)), inner.index);
    }
    return inner;
}

static ParameterPointer place_of(Binder *binder, Builder *b, Value *pointer) {
    if (pointer->op == OP_ADDRESS)
        return place_member(b, place_of(binder, b, pointer->operands[0]), pointer->operands[1]);
    if (pointer->op == OP_GLOBAL) {
        Root root = hmget(binder->roots, pointer->global);
        ParameterPointer place = {pointer->type->element, root.node, NULL, NULL};
        if (root.field >= 0)
            place.data = build_address(b, first_element(b, build_load(b, root.block->address)), (uint32_t)root.field);
        return place;
    }
    if (hmgeti(binder->contents, pointer->operands[0]) < 0)
        fail_unsupported(binder->l, b->loc, "choosing at run time among constant buffers that hold resources");
    ParameterPointer place = hmget(binder->contents, pointer->operands[0]);
    place.data = pointer;
    return place;
}

static Value *load_resource(Binder *binder, Builder *b, ParameterPointer place) {
    Global *global = place.node->global;
    Value *resource;
    if (global)
        resource = build_load(b, place.index ? build2(b, OP_ADDRESS, global->address, place.index) : global->address);
    else // only its contents matter, but it needs to be told from others of its type
        resource = build_exact(b, OP_DETACH, place.type, 1, (Value *[]){constant_zero(place.type)});
    if (type_is_constant_buffer(place.type))
        hmput(binder->contents, resource,
              ((ParameterPointer){place.type->element, place.node->members[0], NULL, place.index}));
    return resource;
}

static Value *load_place(Binder *binder, Builder *b, ParameterPointer place) {
    if (!place.node)
        return place.data && type_has_data(place.type) ? build_load(b, place.data) : constant_zero(place.type);
    if (type_is_resource(place.type))
        return load_resource(binder, b, place);
    uint32_t count = type_member_count(place.type);
    if (!count)
        fail(b->loc, "an array of resources without a size can only be indexed");
    Value **members = NEW_ARRAY(Value *, count);
    for (uint32_t i = 0; i < count; i++)
        members[i] = load_place(binder, b, place_member(b, place, constant_index(i)));
    return build_construct(b, place.type, members);
}

static bool is_uniform_load(const Value *value) {
    return value->op == OP_LOAD && value->operands[0]->type->space == SPACE_UNIFORM;
}

// Loads only the member that is wanted: uniforms never change, so the load may move to its use.
static Value *narrow_load(void *data, Builder *b, Value *inst) {
    Binder *binder = data;
    if (inst->op != OP_EXTRACT || !is_uniform_load(inst->operands[0]) ||
        !carries_resource(binder->l, inst->operands[0]->type))
        return NULL;
    binder->changed = true;
    return build_load(b, build2(b, OP_ADDRESS, inst->operands[0]->operands[0], inst->operands[1]));
}

static Value *split_load(void *data, Builder *b, Value *inst) {
    Binder *binder = data;
    if (!is_uniform_load(inst))
        return NULL;
    Value *root = pointer_root(inst->operands[0]);
    if (root->op == OP_GLOBAL ? hmgeti(binder->roots, root->global) < 0 : !carries_resource(binder->l, inst->type))
        return NULL;
    if (root != inst->operands[0] || !type_is_resource(inst->type))
        binder->changed = true;
    return load_place(binder, b, place_of(binder, b, inst->operands[0]));
}

static void rewrite_loads(Binder *binder, Function *function, Rewrite *rewrite) {
    binder->changed = false;
    rewrite_function(function, rewrite, binder);
    if (binder->changed)
        remove_dead_code(function);
}

// Leaves the uniforms that were made here and are used, then the other globals.
static void replace_globals(Binder *binder) {
    Module *module = binder->l->module;
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            for (uint32_t i = 0; i < inst->operand_count; i++) {
                Value *operand = inst->operands[i];
                if (operand->op != OP_GLOBAL)
                    continue;
                if (hmgeti(binder->roots, operand->global) >= 0)
                    fail_unsupported(binder->l, inst->loc, "the address of a shader parameter");
                operand->index = true; // serves as the mark
            }
    for (ptrdiff_t i = 0; i < hmlen(binder->l->arguments); i++)
        binder->l->arguments[i].value->buffer->address->index |= binder->l->arguments[i].key->address->index;
    Global **globals = NULL;
    FOR_EACH (global, binder->made)
        if (global->address->index)
            arrput(globals, global);
    FOR_EACH (global, module->globals) {
        global->address->index = 0;
        if (global->address->type->space != SPACE_UNIFORM)
            arrput(globals, global);
    }
    module->globals = globals;
    module_forget_names(module);
}

void bind_parameters(Legalizer *l) {
    Module *module = l->module;
    Binder binder = {.l = l};
    ParameterGroup *groups = assign_bindings(module, l->target);

    // Frees the parameters' names for the globals that replace them.
    Global **all = module->globals;
    module->globals = NULL;
    FOR_EACH (global, all)
        if (global->address->type->space != SPACE_UNIFORM)
            arrput(module->globals, global);
    FOR_EACH (parameter, groups[0].parameters)
        if (parameter.count.of[BIND_SPECIALIZATION])
            arrput(module->globals, parameter.global);
    module_forget_names(module);

    FOR_EACH (group, groups)
        place_group(&binder, &group);
    FOR_EACH (function, module->functions) {
        if (binder.nests)
            rewrite_loads(&binder, function, narrow_load);
        rewrite_loads(&binder, function, split_load);
    }
    replace_globals(&binder);
    check_overlaps(l, binder.declared);
    arrfree(binder.declared);
    hmfree(binder.roots);
    hmfree(binder.contents);
}
