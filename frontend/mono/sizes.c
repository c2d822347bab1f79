// Sizes that come from specialisation constants. Only SPIR-V can leave them open; every other target fixes them, and
// the constants too, at the defaults.
#include "frontend/mono/mono.h"

static Global *constant_global(Mono *m, Decl *constant) { return self_term(m->c, constant)->instances->global; }

// In postfix, as ir/attributes.def describes.
static const char *formula_text(Mono *m, Term *formula) {
    if (formula->kind == TERM_CONSTANT)
        return format("%u", (uint32_t)formula->bits);
    if (formula->kind == TERM_OPERATION)
        return format("%s %s %s", formula_text(m, formula->args[0]), formula_text(m, formula->args[1]),
                      op_info[formula->op].name);
    Attribute *attributes = constant_global(m, formula->decl)->attributes;
    return format("#%u=%u", (uint32_t)attribute_number(attributes, ATTR_CONSTANT_ID, 0),
                  (uint32_t)attribute_number(attributes, ATTR_DEFAULT, 0));
}

void describe_array_size(Mono *m, Global *global, const Decl *variable) {
    if (info(variable)->size_formula)
        set_attribute_text(&global->attributes, ATTR_SPECIALISED_SIZE, formula_text(m, info(variable)->size_formula));
}

void describe_group_size(Mono *m, Function *entry, Term *reference) {
    GroupSize size = read_group_size(m->c, reference);
    if (size.unlinked)
        report_warning(size.unlinked->loc, "no module exports '%s', and its default is 0, so the count is 1",
                       size.unlinked->decl->name);
    set_attribute_text(&entry->attributes, ATTR_NUMTHREADS,
                       format("%u %u %u", size.counts[0], size.counts[1], size.counts[2]));
    if (!size.formulas[0] && !size.formulas[1] && !size.formulas[2])
        return;
    const char *counts[3];
    for (uint32_t axis = 0; axis < 3; axis++)
        counts[axis] = formula_text(m, size.formulas[axis] ? size.formulas[axis] : term_int(m->c, size.counts[axis]));
    set_attribute_text(&entry->attributes, ATTR_SPECIALISED_SIZE,
                       format("%s, %s, %s", counts[0], counts[1], counts[2]));
}

Value *declared_group_size(Mono *m, Term *reference) {
    GroupSize size = read_group_size(m->c, reference);
    Value *counts[3];
    for (uint32_t axis = 0; axis < 3; axis++)
        counts[axis] = size.formulas[axis] ? convert_lanes(m, emit(m, size.expressions[axis]), T_U32)
                                           : constant_bits(T_U32, size.counts[axis]);
    return build_construct(builder(m), type_vector(T_U32, 3), counts);
}

Value *sizing_constant(Mono *m, Global *constant) {
    Builder *b = builder(m);
    Value *set = build_load(b, constant->address);
    Value *fixed = constant_bits(set->type, attribute_number(constant->attributes, ATTR_DEFAULT, 0));
    return build3(b, OP_SELECT, build_text(b, OP_TARGET_IS, T_BOOL, "spirv", 0, NULL), set, fixed);
}
