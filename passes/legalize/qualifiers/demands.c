// What a kernel demands of a target or a device that code cannot give it: a size of wave, formats of texels, and
// an order of matrices.
#include "passes/legalize/steps.h"

#include <stdlib.h>

enum { WARP_SIZE = 32 };

static bool is_wave_op(const Value *inst) {
    const OpInfo *op = &op_info[inst->op];
    return op->shape == SHAPE_LANE || (op->effects == EFFECT_CONVERGENT && inst->operand_count);
}

static bool uses_waves(Function *entry) {
    struct {
        Function *key;
    } *reached = NULL;
    hmputs(reached, (__typeof__(*reached)){entry});
    bool found = false;
    for (ptrdiff_t next = 0; next < hmlen(reached) && !found; next++) {
        Block *body = reached[next].key->body;
        FOR_INSTS_DEEP (inst, body) {
            found |= is_wave_op(inst);
            if (inst->op == OP_CALL)
                hmputs(reached, (__typeof__(*reached)){inst->callee});
        }
    }
    hmfree(reached);
    return found;
}

typedef struct {
    uint32_t least, most; // 0 if any size will do
} WaveSizes;

static WaveSizes wave_sizes_needed(Function *entry) {
    const char *text = attribute_text(entry->attributes, ATTR_WAVE_SIZE);
    if (!text || !uses_waves(entry))
        return (WaveSizes){0, 0};
    char *rest = NULL;
    uint32_t least = (uint32_t)strtoul(text, &rest, 10), most = (uint32_t)strtoul(rest, NULL, 10);
    return (WaveSizes){least, MAX(least, most)};
}

void trap_on_wrong_wave_size(Function *entry) {
    WaveSizes needed = wave_sizes_needed(entry);
    if (!needed.most)
        return;
    Builder b = {entry->body, entry->body->first, entry->loc, 0};
    Value *size = build_exact(&b, OP_LANE_COUNT, T_U32, 0, NULL);
    Value *is_narrow = build2(&b, OP_LT, size, constant_int(T_U32, needed.least));
    Value *check =
        build_if(&b, build2(&b, OP_OR, is_narrow, build2(&b, OP_GT, size, constant_int(T_U32, needed.most))));
    Builder wrong = builder_in(&b, check, 0);
    build_text(&wrong, OP_TRAP, T_VOID, "this device's waves do not have the size that [WaveSize] asks for", 0, NULL);
    finish_if(&b, check, NULL, NULL);
    set_attribute_text(&entry->attributes, ATTR_WAVE_SIZE, NULL);
}

static void check_wave_size(const Legalizer *l, Function *entry) {
    WaveSizes needed = wave_sizes_needed(entry);
    if (!needed.most || l->target == TARGET_HLSL)
        return;
    if (l->target == TARGET_SPIRV || l->target == TARGET_WGSL)
        report_warning(entry->loc,
                       "%s cannot say [WaveSize], so the host must ask for that size when it makes the pipeline",
                       target_info[l->target].title);
    else if (needed.least > WARP_SIZE || needed.most < WARP_SIZE)
        fail_unsupported(l, entry->loc, format("the [WaveSize] of this kernel: its waves have %d lanes", WARP_SIZE));
}

// A surface of CUDA's is read and written as plain bytes.
static void check_surface_format(const Legalizer *l, Type *type, Attribute *attributes, Loc loc) {
    const char *texel_format = attribute_text(attributes, ATTR_FORMAT);
    type = innermost(type);
    bool needs_conversion = texel_format && !equal(texel_format, "unknown") && !strstr(texel_format, "32");
    if (needs_conversion && type->kind == TYPE_HANDLE && handle_shape(type).writable)
        fail_unsupported(l, loc, format("writable textures of the format '%s'", texel_format));
    if (type_is_constant_buffer(type))
        check_surface_format(l, type->element, NULL, loc);
    FOR_EACH (field, type->fields)
        check_surface_format(l, field.type, field.attributes, loc);
}

static bool asks_for_columns(Type *type, Attribute *attributes) {
    type = innermost(type);
    bool found = type->kind == TYPE_MATRIX && layout_with_attributes((Layout){0}, attributes).column_major;
    FOR_EACH (field, type->fields)
        found |= asks_for_columns(field.type,
                                  has_attribute(field.attributes, ATTR_MATRIX_LAYOUT) ? field.attributes : attributes);
    return found;
}

// Where a kernel's parameters are passed by value, slangc's hosts give a matrix row by row.
static void check_matrix_parameters(const Legalizer *l, Function *entry) {
    FOR_EACH (attributes, entry->param_attributes) {
        Value *param = function_params(entry)[attributes_index];
        if (asks_for_columns(param->type, attributes))
            fail_unsupported(
                l, entry->loc,
                format("'column_major' in the kernel's parameter '%s', which is passed by value", param->name));
    }
}

void check_demands(Legalizer *l) {
    bool touches_surfaces = l->target == TARGET_CUDA && (l->has_op[OP_TEXTURE_STORE] || l->has_op[OP_TEXTURE_LOAD]);
    FOR_EACH_OF (global, touches_surfaces ? l->module->globals : NULL)
        check_surface_format(l, global_type(global), global->attributes, global->loc);
    FOR_EACH (function, l->module->functions) {
        check_wave_size(l, function);
        if (l->target == TARGET_CUDA && has_attribute(function->attributes, ATTR_RECONVERGES) && uses_waves(function))
            report_warning(function->loc,
                           "CUDA cannot say [MaximallyReconverges]; only a barrier makes lanes meet again");
        if (function->flags & FUNCTION_ENTRY && !lacks(l, HAS_RESOURCE_VALUES))
            check_matrix_parameters(l, function);
        FOR_EACH_OF (attributes, touches_surfaces ? function->param_attributes : NULL)
            check_surface_format(l, function_params(function)[attributes_index]->type, attributes, function->loc);
    }
}
