// Sums on a processor. The C target adds any run of up to four floats at once, and passes over zeros itself.
#include "ir/wide.h"
#include "passes/simt/sums/sums.h"

// Whether the scalars that follow the term by their indices do so in memory too, whatever layout the host asks for.
static bool may_start_run(const Term *term) {
    if (term->value->type != T_F32 || !term->depth)
        return false;
    const Step *last = &term->steps[term->depth - 1];
    if (last->op != OP_ADDRESS)
        return last->op == OP_ELEMENT;
    if (term->depth < 2 || last->form || last[-1].type->element->kind != TYPE_VECTOR)
        return false;
    bool is_row = last[-1].op == OP_ADDRESS && (term->depth < 3 || last[-2].type->element->kind == TYPE_MATRIX);
    return !is_row;
}

void add_on_processor(Site *s, const Term *terms, uint32_t count) {
    for (uint32_t i = 0, length = 1; i < count; i += length) {
        length = may_start_run(&terms[i]) ? run_length(terms + i, MIN(count - i, MAX_RUN)) : 1;
        Builder b = s->b;
        Value *address = build_term_address(&b, &terms[i]), *values[MAX_RUN];
        uint32_t flags = VALUE_MERGED;
        for (uint32_t part = 0; part < length; part++) {
            values[part] = terms[i + part].value;
            flags |= terms[i + part].flags & (VALUE_ORDERED | VALUE_ADJOINT);
        }
        Value *run = length == 1 ? values[0] : build_construct(&b, type_vector(T_F32, length), values);
        b.loc = terms[i].loc;
        b.flags = flags;
        build2(&b, OP_ACCUMULATE, address, run);
    }
}
