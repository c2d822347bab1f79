// For targets that have no texture with a sampler of its own: makes each a struct of the two, which then take their
// slots as any fields do.
#include "passes/legalize/steps.h"

enum { PAIR_TEXTURE, PAIR_SAMPLER };

typedef struct {
    Legalizer *l;
    Type **pairs; // the structs that were made
} Splitter;

static Type *split_type(TypeMap *map, Type *type) {
    Splitter *splitter = map->data;
    if (type_is_constant_buffer(type))
        return type_buffer(SPACE_UNIFORM, map_type(map, type->element));
    if (!type_is_combined_sampler(type))
        return NULL;
    const char *shape = type->name + strlen("Sampler");
    Type *pair = module_add_struct(map->module, type->name);
    type_add_field(pair, intern("texture"), type_handle(intern(format("Texture%s", shape)), type->element));
    type_add_field(pair, intern("sampler"), type_handle(intern("SamplerState"), T_VOID));
    arrput(splitter->pairs, pair);
    return pair;
}

static bool is_pair(const Splitter *splitter, const Value *value) {
    FOR_EACH (pair, splitter->pairs)
        if (value->type == pair)
            return true;
    return false;
}

// That needs a sampler of another type, which the type of the pair does not tell.
static bool compares(const Value *inst) {
    return inst->op == OP_TARGET_CODE ? strstr(inst->text, "Cmp(") != NULL
                                      : inst->op == OP_TEXTURE_FILTER && equal(inst->text, "compare");
}

// An instruction that samples is given the pair twice: first for its texture, then for its sampler.
static Value *pick_halves(void *data, Builder *b, Value *inst) {
    Splitter *splitter = data;
    if (!op_has(inst->op, TRAIT_TEXTURE) && inst->op != OP_TARGET_CODE)
        return NULL;
    bool follows_pair = false;
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        bool has_pair = is_pair(splitter, inst->operands[i]);
        if (has_pair && compares(inst))
            fail_unsupported(splitter->l, inst->loc, "comparing with a combined sampler");
        if (has_pair)
            inst->operands[i] = build_extract(b, inst->operands[i], follows_pair ? PAIR_SAMPLER : PAIR_TEXTURE);
        follows_pair = has_pair;
    }
    return NULL;
}

void split_combined_samplers(Legalizer *l) {
    Splitter splitter = {.l = l};
    TypeMap map = {.module = l->module, .special = split_type, .data = &splitter};
    FOR_EACH (global, l->module->globals) {
        Type *split = map_type(&map, global->address->type);
        if (split != global->address->type && is_view(global->attributes))
            fail_unsupported(l, global->loc, "a handle to a combined sampler");
        global->address->type = split;
    }
    FOR_EACH (function, l->module->functions)
        FOR_EACH_OF (param, function->flags & FUNCTION_ENTRY ? function_params(function) : NULL)
            map_type(&map, param->type);
    if (splitter.pairs) {
        map_function_types(&map, NULL);
        rewrite_module(l->module, pick_halves, &splitter);
    }
    arrfree(map.mapped);
    arrfree(splitter.pairs);
}
