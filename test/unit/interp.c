#include <math.h>

#include "ir/eval/eval.h"
#include "ir/forms/formats.h"
#include "ir/interp/interp.h"
#include "test/unit/unit.h"

static const char program[] = "sdir 1\n"
                              "func @accumulate(%total: ptr<local, f32>, %x: f32) -> f32 {\n"
                              "  %0 = load %total\n"
                              "  %1 = abs %x\n"
                              "  %2 = add %0, %1\n"
                              "  store %total, %2\n"
                              "  return %0\n"
                              "}\n"
                              "func @unwritten() -> f32 {\n"
                              "  %0 = var : ptr<local, f32>\n"
                              "  %1 = load %0\n"
                              "  return %1\n"
                              "}\n";

static Module *read_program(void) { return module_read("program", program, sizeof program - 1); }

static double accumulate(Interpreter *interp, Module *module, TypeKind kind, double total, double x) {
    Slot slots[] = {scalar_from_double(kind, total), scalar_from_double(kind, x)}, old = 0;
    interp_call(interp, module_find_function(module, "accumulate"), (Slot *[]){slots, slots + 1}, &old);
    ck_assert_double_eq(scalar_to_double(kind, old), total);
    return scalar_to_double(kind, slots[0]);
}

UNIT_TEST(wide_mode_keeps_what_a_float_loses) {
    Module *module = read_program();
    ck_assert_double_eq(accumulate(interp_create(module, (InterpOptions){0}), module, TYPE_F32, 1, 0x1p-30), 1);
    ck_assert_double_eq(accumulate(interp_create(module, (InterpOptions){.wide = true}), module, TYPE_F64, 1, 0x1p-30),
                        1 + 0x1p-30);
}

UNIT_TEST(decisions_change_only_across_a_kink) {
    Module *module = read_program();
    Interpreter *interp = interp_create(module, (InterpOptions){.track_decisions = true});
    uint64_t decisions[3];
    for (int i = 0; i < 3; i++) {
        accumulate(interp, module, TYPE_F32, 0, i - 0.5);
        decisions[i] = interp_decisions(interp);
    }
    ck_assert_uint_ne(decisions[0], decisions[1]);
    ck_assert_uint_eq(decisions[1], decisions[2]);
    interp_destroy(interp);
}

UNIT_TEST(variables_start_as_zero_unless_poisoned) {
    Module *module = read_program();
    for (int poison = 0; poison < 2; poison++) {
        Slot result = 1;
        interp_call(interp_create(module, (InterpOptions){.poison = poison}), module_find_function(module, "unwritten"),
                    NULL, &result);
        ck_assert(poison ? isnan(scalar_to_double(TYPE_F32, result)) : result == 0);
    }
}
