// The evaluator, layouts and folding.
#include "ir/builder.h"
#include "ir/eval/eval.h"
#include "ir/target/layout.h"
#include "passes/autodiff/plan/min_cut.h"
#include "test/unit/unit.h"
#include <math.h>
#include <stdlib.h>

static uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 11;
}

UNIT_TEST(every_half_survives_a_double_and_its_text) {
    for (uint64_t bits = 0; bits < 1 << 16; bits += 7) {
        double number = scalar_to_double(TYPE_F16, bits);
        if (!isfinite(number))
            continue;
        ck_assert_uint_eq(scalar_from_double(TYPE_F16, number), bits);
        ck_assert_uint_eq(scalar_from_double(TYPE_F16, strtod(float_to_text(TYPE_F16, bits), NULL)), bits);
    }
    ck_assert_uint_eq(scalar_from_double(TYPE_F16, 2049), scalar_from_double(TYPE_F16, 2048)); // a tie goes to even
    ck_assert(isinf(scalar_to_double(TYPE_F16, scalar_from_double(TYPE_F16, 65520))));
}

UNIT_TEST(integer_edges_are_defined) {
    ck_assert_int_eq((int64_t)eval_op(OP_DIV, TYPE_I32, (uint64_t)INT32_MIN, UINT64_MAX, 0), INT32_MIN);
    ck_assert_uint_eq(eval_op(OP_REM, TYPE_U8, 7, 0, 0), 0);
    ck_assert_int_eq((int64_t)eval_op(OP_SHR, TYPE_I8, (uint64_t)-128, 9, 0), -64);
    ck_assert_uint_eq(eval_op(OP_CLZ, TYPE_U16, 0, 0, 0), 16);
    ck_assert_uint_eq(eval_convert(TYPE_U8, TYPE_F64, scalar_from_double(TYPE_F64, 1e9)), 255);
    ck_assert_uint_eq(eval_convert(TYPE_I32, TYPE_F64, scalar_from_double(TYPE_F64, NAN)), 0);
}

UNIT_TEST(layouts_follow_their_rules) {
    Type *record = type_new_struct("record");
    type_add_field(record, "a", T_F32);
    type_add_field(record, "b", type_vector(T_F32, 3));
    type_add_field(record, "c", type_array(T_F32, 2));
    type_add_field(record, "d", type_matrix(type_vector(T_F32, 3), 2));
    ck_assert_uint_eq(layout_extent((Layout){LAYOUT_NATURAL, false}, record).size, 48);
    ck_assert_uint_eq(layout_field_offset((Layout){LAYOUT_STD430, false}, record, 2), 28);
    ck_assert_uint_eq(layout_extent((Layout){LAYOUT_STD430, false}, record).size, 80);
    ck_assert_uint_eq(layout_extent((Layout){LAYOUT_STD430, true}, record).size, 64);
    ck_assert_uint_eq(layout_field_offset((Layout){LAYOUT_STD140, false}, record, 3), 64);
}

UNIT_TEST(folding_keeps_what_floats_need) {
    Function *function = module_add_function(module_new(), "f", T_VOID);
    Value *x = block_add_param(function->body, T_F32, "x"), *n = block_add_param(function->body, T_I32, "n");
    Builder b = builder_at_end(function->body, NO_LOC);
    ck_assert_ptr_eq(build2(&b, OP_MUL, x, constant_float(T_F32, 1)), x);
    ck_assert(is_zero(build2(&b, OP_MUL, n, constant_index(0))));
    ck_assert(is_zero(build2(&b, OP_MULZ, constant_zero(T_F32), x)));
    ck_assert_int_eq(build2(&b, OP_MUL, x, constant_zero(T_F32))->op, OP_MUL); // x may be infinite
    ck_assert_int_eq(build2(&b, OP_EQ, x, x)->op, OP_EQ);                      // or a NaN
}

UNIT_TEST(minimum_cuts_match_a_search_of_all_cuts) {
    enum { NODES = 8, GRAPHS = 200 };
    uint64_t state = 1;
    for (int round = 0; round < GRAPHS; round++) {
        int64_t capacities[NODES][NODES] = {{0}}, least = INT64_MAX, found = 0, flow;
        CutGraph graph = {0};
        for (int node = CUT_FIRST_NODE; node < NODES; node++)
            cut_add_node(&graph);
        for (uint32_t edge = 0; edge < NODES * NODES; edge++) {
            int64_t capacity = next_random(&state) % 3 ? 0 : (int64_t)(next_random(&state) % 9);
            capacities[edge / NODES][edge % NODES] = capacity;
            cut_add_edge(&graph, edge / NODES, edge % NODES, capacity);
        }
        bool *is_with_sink = cut_solve(&graph, &flow);
        for (uint32_t sides = 1 << CUT_SINK; sides < 1 << NODES; sides += 1 << CUT_FIRST_NODE) {
            int64_t cost = 0;
            for (uint32_t edge = 0; edge < NODES * NODES; edge++)
                cost += !(sides >> (edge / NODES) & 1) && (sides >> (edge % NODES) & 1)
                            ? capacities[edge / NODES][edge % NODES]
                            : 0;
            least = MIN(least, cost);
        }
        for (uint32_t edge = 0; edge < NODES * NODES; edge++)
            found +=
                !is_with_sink[edge / NODES] && is_with_sink[edge % NODES] ? capacities[edge / NODES][edge % NODES] : 0;
        ck_assert_int_eq(flow, least);
        ck_assert_int_eq(found, least);
    }
}
