// Lists a kernel's parameters, and follows each to where it is read or written.
#include "tools/runtime/parameters.h"

#include "ir/target/bindings.h"
#include "passes/host/host.h"

enum { MAX_PARAMETERS = 1 << 16 };

// A part of a shader parameter. A constant buffer shares the node of its contents.
typedef struct Node {
    int32_t parameter; // -1 unless it is one
    struct Node **members;
} Node;

typedef struct {
    Function *function;
    Node **arguments;
} Visit;

typedef struct {
    bool whole_tensors;
    HostParameter *parameters;
    struct {
        Global *key;
        Node *value;
    } * globals;
    Visit *visits;
    Value *inst; // that is being followed
} Finder;

// ---- Listing ----

static bool is_numbers(const Type *type) {
    return type->kind == TYPE_ARRAY ? is_numbers(type->element) : type->kind <= TYPE_MATRIX;
}

static HostParameter member_of(HostParameter whole, uint32_t index) {
    HostParameter member = {.type = type_member(whole.type, index), .root = whole.root};
    if (whole.type->kind == TYPE_ARRAY)
        member.name = format("%s[%u]", whole.name, index);
    else
        member.name = format("%s%s%s", whole.name, *whole.name ? "." : "", whole.type->fields[index].name);
    FOR_EACH (step, whole.path)
        arrput(member.path, step);
    arrput(member.path, index);
    return member;
}

static Node *add_parameters(Finder *finder, HostParameter part) {
    while (type_is_constant_buffer(part.type))
        part.type = part.type->element;
    Node *node = NEW(Node);
    node->parameter = -1;
    part.is_tensor = finder->whole_tensors && type_is_tensor_view(part.type);
    if (type_is_aggregate(part.type) && !is_numbers(part.type) && !part.is_tensor) {
        for (uint32_t i = 0; i < host_member_count(part.type); i++) {
            Node *member = add_parameters(finder, member_of(part, i));
            arrput(node->members, member);
        }
    } else if (part.type->kind != TYPE_HANDLE || handle_shape(part.type).dimensions) {
        if (LEN(finder->parameters) == MAX_PARAMETERS)
            fail(NO_LOC, "the kernel's parameters have more than %d members; pass '%s' in a buffer", MAX_PARAMETERS,
                 part.name);
        node->parameter = (int32_t)LEN(finder->parameters);
        arrput(finder->parameters, part);
    }
    return node;
}

// ---- Following ----

static bool may_be_written(const HostParameter *parameter) {
    Type *type = parameter->type;
    if (type->kind == TYPE_HANDLE)
        return handle_shape(type).writable;
    return parameter->is_tensor || type->kind == TYPE_POINTER ||
           (type->kind == TYPE_BUFFER && type->space == SPACE_STORAGE);
}

static void note_use(Finder *finder, const Node *node, bool reads, bool writes) {
    FOR_EACH (member, node->members)
        note_use(finder, member, reads, writes);
    if (node->parameter < 0)
        return;
    HostParameter *parameter = &finder->parameters[node->parameter];
    parameter->used = true;
    parameter->read |= reads || is_numbers(parameter->type);
    parameter->written |= writes && may_be_written(parameter);
    if ((reads || writes) && !is_numbers(parameter->type))
        arrput(parameter->accesses, ((ParameterAccess){finder->inst, reads, writes && may_be_written(parameter)}));
}

// What an instruction does with the part of a parameter that its first operand is, or points to. Returns the part that
// its result is, if any.
static Node *follow(Finder *finder, Value *inst, Node *node) {
    bool gives_resource = type_has_resource(inst->type) || type_contains(inst->type, TYPE_POINTER);
    switch (inst->op) {
    case OP_ADDRESS:
    case OP_EXTRACT:
        if (node->members && is_constant(inst->operands[1]) && inst->operands[1]->bits < LEN(node->members))
            return node->members[inst->operands[1]->bits];
        if (node->members)
            break;
        note_use(finder, node, false, false);
        return gives_resource ? node : NULL;
    case OP_ELEMENT:
    case OP_BYTE_ELEMENT:
    case OP_OFFSET: return node;
    case OP_BITCAST:
        if (inst->type->kind == TYPE_POINTER)
            return node;
        break;
    case OP_LOAD:
        if (inst->operands[0]->type->space == SPACE_UNIFORM && !is_numbers(inst->type))
            return node;
        note_use(finder, node, true, false);
        return NULL;
    case OP_ATOMIC_LOAD:
    case OP_TEXTURE_LOAD:
    case OP_TEXTURE_FILTER:
    case OP_TEXTURE_SAMPLE: note_use(finder, node, true, false); return NULL;
    case OP_STORE:
    case OP_TEXTURE_STORE: note_use(finder, node, false, true); return NULL;
    case OP_LENGTH:
    case OP_TEXTURE_SIZE: note_use(finder, node, false, false); return NULL;
    default: break;
    }
    note_use(finder, node, true, true); // it goes out of sight
    return NULL;
}

static void plan_visit(Finder *finder, Function *function, Node **arguments) {
    size_t size = LEN(function_params(function)) * sizeof *arguments;
    FOR_EACH (visit, finder->visits)
        if (visit.function == function && memcmp(visit.arguments, arguments, size) == 0)
            return;
    arrput(finder->visits, ((Visit){function, arguments}));
}

static Node *node_of(Finder *finder, Node **nodes, Value *value) {
    return value->op == OP_GLOBAL ? hmget(finder->globals, value->global) : nodes[value->id];
}

static void follow_in_function(Finder *finder, Visit visit) {
    Node **nodes = NEW_SCRATCH(Node *, function_number(visit.function));
    FOR_EACH (param, function_params(visit.function))
        nodes[param->id] = visit.arguments[param_index];
    FOR_INSTS_DEEP (inst, visit.function->body) {
        finder->inst = inst;
        Node **arguments = inst->op == OP_CALL ? NEW_ARRAY(Node *, inst->operand_count) : NULL;
        for (uint32_t i = 0; i < inst->operand_count; i++) {
            Node *node = node_of(finder, nodes, inst->operands[i]);
            if (!node)
                continue;
            if (arguments && !is_numbers(inst->operands[i]->type))
                arguments[i] = node;
            else if (i == 0)
                nodes[inst->id] = follow(finder, inst, node);
            else if (inst->op != OP_TEXTURE_SAMPLE)
                note_use(finder, node, true, true);
            else
                note_use(finder, node, true, false);
        }
        if (arguments)
            plan_visit(finder, inst->callee, arguments);
    }
    scratch_free(nodes);
}

HostParameter *find_host_parameters(Function *entry, bool whole_tensors) {
    Finder finder = {.whole_tensors = whole_tensors};
    uint32_t roots = 0;
    FOR_EACH (global, entry->module->globals) {
        if (global->address->type->space != SPACE_UNIFORM)
            continue;
        HostParameter root = {.name = has_attribute(global->attributes, ATTR_CBUFFER) ? "" : global->name,
                              .type = global->address->type->element,
                              .root = roots++,
                              .has_default = has_attribute(global->attributes, ATTR_DEFAULT)};
        Node *node = add_parameters(&finder, root);
        hmput(finder.globals, global, node);
    }
    Node **arguments = NEW_ARRAY(Node *, LEN(function_params(entry)));
    FOR_EACH (param, function_params(entry)) {
        const char *name = param->name ? param->name : format("%u", param_index);
        arguments[param_index] = add_parameters(&finder, (HostParameter){name, param->type, .root = roots++});
    }
    plan_visit(&finder, entry, arguments);
    FOR_EACH (visit, finder.visits)
        follow_in_function(&finder, visit);
    hmfree(finder.globals);
    arrfree(finder.visits);
    return finder.parameters;
}
