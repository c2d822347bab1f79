// What ray queries, views of the descriptor heap and atomics on texels ask of their resources.
#include "passes/legalize/steps.h"

// ---- Ray queries ----

typedef struct {
    Legalizer *l;
    Type *native;
    struct {
        Value *key;
        Global *value;
    } * variables;
} Queries;

static Value *variable_for(Queries *queries, Value *query) {
    Global *variable = hmget(queries->variables, query);
    if (!variable) {
        variable = module_add_global(queries->l->module, "query", SPACE_PRIVATE, queries->native);
        hmput(queries->variables, query, variable);
    }
    return variable->address;
}

static bool is_query(const Value *value) {
    return value->type->kind == TYPE_HANDLE && equal(value->type->name, "__DeviceQuery");
}

static Value *use_variable(void *data, Builder *b, Value *inst) {
    Queries *queries = data;
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *query = inst->operands[i];
        if (!is_query(query))
            continue;
        if (inst->op != OP_TARGET_CODE)
            inst->operands[i] = constant_zero(query->type);
        else if (query->op == OP_RAY_QUERY)
            inst->operands[i] = variable_for(queries, query);
        else
            fail_unsupported(queries->l, b->loc, "a RayQuery that is static, or is chosen at run time");
    }
    if (inst->op == OP_RAY_QUERY)
        inst_remove(inst);
    return NULL;
}

static bool is_scene_at_address(const Value *value) {
    return value->op == OP_TARGET_CODE && type_is_acceleration_structure(value->type);
}

// Such a scene is no global, so it cannot be chosen by number. What uses it takes the address, for the emitter to
// convert.
static void use_addresses(Legalizer *l, Function *function) {
    Value **scenes = NULL;
    FOR_INSTS_DEEP (inst, function->body) {
        if (is_scene_at_address(inst))
            arrput(scenes, inst);
        for (uint32_t i = 0; i < inst->operand_count; i++) {
            if (!is_scene_at_address(inst->operands[i]))
                continue;
            if (inst->op != OP_TARGET_CODE || !strstr(inst->text, "OpRayQueryInitializeKHR"))
                fail_unsupported(l, inst->operands[i]->loc,
                                 "storing, or choosing among, scenes that are made from addresses");
            inst->operands[i] = inst->operands[i]->operands[0];
        }
    }
    FOR_EACH (scene, scenes)
        inst_remove(scene);
    arrfree(scenes);
}

static bool makes_query(Function *function) {
    FOR_INSTS_DEEP (inst, function->body)
        if (inst->op == OP_RAY_QUERY)
            return true;
    return false;
}

// A device's query cannot be copied or put in a struct, so each that the code makes gets a variable of the thread.
// What takes one has been inlined, like all that takes a resource.
void place_ray_queries(Legalizer *l) {
    if (l->target != TARGET_SPIRV && l->target != TARGET_HLSL)
        FOR_EACH (function, l->module->functions)
            if (makes_query(function))
                fail_unsupported(l, function->loc, "ray queries");
    Queries queries = {l, module_add_struct(l->module, "RayQuery"), NULL};
    set_attribute_flag(&queries.native->attributes, ATTR_RAY_QUERY);
    type_add_field(queries.native, "opaque", T_U32);
    FOR_EACH (function, l->module->functions) {
        if (makes_query(function)) {
            promote_variables(function);
            simplify_function(function);
        }
        use_addresses(l, function);
        rewrite_function(function, use_variable, &queries);
    }
    hmfree(queries.variables);
}

// ---- Views ----

// Where resources are values, the uniforms are the fields of the host's block, and no code is left that reads a view.
void drop_views(Legalizer *l) {
    Module *module = l->module;
    uint32_t kept = 0;
    FOR_EACH (global, module->globals)
        if (!is_view(global->attributes))
            module->globals[kept++] = global;
    if (kept < LEN(module->globals))
        arrsetlen(module->globals, kept);
}

// ---- Texels ----

// Vulkan's atomics need to know the format, and each type that they take has only one.
void give_atomic_textures_formats(Legalizer *l) {
    static const char *const formats[] = {[TYPE_I32] = "r32i",  [TYPE_U32] = "r32ui", [TYPE_I64] = "r64i",
                                          [TYPE_U64] = "r64ui", [TYPE_F32] = "r32f",  [TYPE_F64] = NULL};
    FOR_EACH (function, l->module->functions)
        FOR_INSTS_DEEP (inst, function->body) {
            if (inst->op != OP_TEXTURE_ATOMIC)
                continue;
            const char *needed = formats[inst->type->kind];
            bool is_float = kind_is_float(inst->type->kind);
            if (!needed || (l->target != TARGET_SPIRV && (l->target != TARGET_HLSL || is_float)))
                fail_unsupported(l, inst->loc, format("atomic operations on texels of %s", type_name(inst->type)));
            Global *texture = resource_global(inst->operands[0]);
            const char *declared = attribute_text(texture->attributes, ATTR_FORMAT);
            if (declared && !equal(declared, needed) && !equal(declared, "unknown"))
                fail(inst->loc, "an atomic operation needs the format '%s', not '%s'", needed, declared);
            set_attribute_text(&texture->attributes, ATTR_FORMAT, needed);
        }
}
