// Finds the gradient of a dense layer. A loop over rows adds `scale * x[k]` to addresses that many threads share, where
// the columns x[k] differ among threads and stay the same in the loop. Over those threads, that is a matrix product.
#include "passes/simt/layers/layers.h"

bool is_written_in(Block *region, Value *variable) {
    FOR_INSTS_DEEP (inst, region)
        for (uint32_t i = 0; i < inst->operand_count && inst->op != OP_LOAD && inst->op != OP_ADDRESS; i++)
            if (is_local_pointer(inst->operands[i]) && pointer_root(inst->operands[i]) == variable)
                return true;
    return false;
}

static bool is_column(Block *body, Value *value) {
    if (!is_inside(body, value))
        return is_local_value(value);
    if (value->op == OP_EXTRACT && is_constant(value->operands[1]))
        return is_column(body, value->operands[0]);
    if (value->op != OP_LOAD || !is_local_pointer(value->operands[0]))
        return false;
    Value *variable = pointer_root(value->operands[0]);
    return variable->op == OP_VAR && can_rebuild_outside(body, value->operands[0]) && !is_inside(body, variable) &&
           !is_written_in(body, variable);
}

Value *build_column(Builder *b, Block *body, Value *column) {
    if (!is_inside(body, column))
        return column;
    if (column->op == OP_EXTRACT)
        return build2(b, OP_EXTRACT, build_column(b, body, column->operands[0]), column->operands[1]);
    return build_load(b, rebuild_outside(b, body, column->operands[0]));
}

static bool find_factors(Block *body, Block *region, Value *value, Factors *factors) {
    Value *lane = NULL; // if `value` is a vector
    if (value->op == OP_EXTRACT && is_constant(value->operands[1])) {
        lane = value->operands[1];
        value = value->operands[0];
    }
    while (value->op == OP_RESULT && value->owner->op == OP_IF && is_inside(body, value)) {
        Block **arms = value->owner->control->regions;
        int arm = is_zero(*region_yield(arms[0], value->index));
        Value *yielded = *region_yield(arms[arm], value->index);
        if (!is_zero(*region_yield(arms[!arm], value->index)) || !is_inside(arms[arm], yielded))
            return false;
        // The threads must be those of one region.
        if (value->owner->block != region)
            return false;
        region = arms[arm];
        value = yielded;
    }
    if (lane && value->op != OP_CONSTRUCT)
        return false;
    value = lane ? value->operands[lane->bits] : value;
    if ((value->op != OP_MUL && value->op != OP_MULZ) || value->flags & VALUE_PRECISE || !is_inside(body, value))
        return false;
    int scale = !is_column(body, value->operands[1]);
    *factors = (Factors){value, value->operands[scale], value->operands[!scale], region};
    return is_column(body, factors->column);
}

static bool same_scale(Factors a, Factors b) {
    return a.scale == b.scale && a.product->op == b.product->op && scale_hides(a) == scale_hides(b) &&
           a.region == b.region;
}

Row *find_rows(const Uniformity *uniformity, FormTable *forms, Block *body, bool in_branches) {
    Row *rows = NULL;
    FOR_INSTS_DEEP (sum, body) {
        if (ends_sums(sum))
            return NULL;
        Block *region = sum->block;
        while (in_branches && region->owner->op == OP_IF)
            region = block_parent(region);
        if (!is_movable_sum(sum) || region != body)
            continue;
        if (!(sum->flags & VALUE_COMMON) && !is_same_in(uniformity, sum->operands[0], SAME_IN_WAVE))
            continue;
        Term *terms = NULL;
        add_terms(forms, &terms, sum);
        Factors first = {0}, factors = {0};
        bool fits = terms && is_same_in(uniformity, terms->root, SAME_IN_GROUP);
        FOR_EACH (term, terms) {
            fits = fits && find_factors(body, sum->block, term.value, &factors);
            first = term_index ? first : factors;
            fits = fits && same_scale(first, factors);
            terms[term_index].value = factors.column;
        }
        uint32_t row = 0;
        while (fits && row < LEN(rows) && !same_scale(rows[row].first, first))
            row++;
        if (fits && row == LEN(rows))
            arrput(rows, (Row){.first = first});
        FOR_EACH (term, fits ? terms : NULL)
            arrput(rows[row].terms, term);
        if (fits)
            arrput(rows[row].sums, sum);
        arrfree(terms);
    }
    return rows;
}

Value *lift_to(Block *outer, Block *region, Value *value) {
    for (; region != outer; region = block_parent(region)) {
        Value *zero = constant_zero(value->type), *branch = region->owner;
        bool is_first = region == branch->control->regions[0];
        value = is_first ? add_branch_result(branch, value, zero) : add_branch_result(branch, zero, value);
    }
    return value;
}

Value *build_are_finite(Builder *b, Value **columns) {
    Value *zero = constant_zero(columns[0]->type), *check = zero;
    FOR_EACH (column, columns)
        check = build3(b, OP_FMA, column, zero, check);
    return build2(b, OP_EQ, check, zero);
}
