#include "tools/driver/parts.h"

typedef struct {
    uint32_t role;
    PartVisitor *visit;
    void *data;
} Visit;

static Module part_reached(const Module *whole, Function **roots, uint32_t count, uint32_t role) {
    Module part = {.attributes = whole->attributes};
    FOR_EACH (function, whole->functions) {
        function->flags &= ~(FUNCTION_ENTRY | FUNCTION_EXPORT);
        arrput(part.functions, function);
    }
    FOR_EACH (global, whole->globals)
        arrput(part.globals, global);
    for (uint32_t i = 0; i < count; i++)
        roots[i]->flags |= role;
    module_remove_unused(&part);
    return part;
}

// By halves, so that each part is cut from one that is not much larger.
static void visit_range(const Visit *v, const Module *whole, Function **roots, uint32_t count) {
    Module part = part_reached(whole, roots, count, v->role);
    if (count == 1) {
        v->visit(&part, *roots, v->data);
    } else {
        visit_range(v, &part, roots, count / 2);
        visit_range(v, &part, roots + count / 2, count - count / 2);
    }
    arrfree(part.functions);
    arrfree(part.globals);
}

void visit_each_alone(Function **roots, uint32_t role, PartVisitor *visit, void *data) {
    if (LEN(roots))
        visit_range(&(Visit){role, visit, data}, roots[0]->module, roots, LEN(roots));
}
