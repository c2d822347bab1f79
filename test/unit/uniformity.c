#include "ir/analysis/uniformity.h"
#include "ir/forms/formats.h"
#include "test/unit/unit.h"

// Each value that the tests ask about has a name.
static const char source[] = "sdir 1\n"
                             "global @flag: ptr<shared, u32>\n"
                             "func @kernel(%n: u32) [entry, numthreads=\"64 2 1\"] {\n"
                             "  %thread = thread_id\n"
                             "  %group = group_id\n"
                             "  %size = group_size\n"
                             "  %x = extract %thread, 0\n"
                             "  %y = extract %thread, 1\n"
                             "  %z = extract %thread, 2\n"
                             "  %gx = extract %group, 0\n"
                             "  %width = extract %size, 0\n"
                             "  %start = mul %gx, %width\n"
                             "  %corner = mul %group, {64, 2, 1}:u32x3\n"
                             "  %position = add %corner, %thread\n"
                             "  %id = extract %position, 0\n"
                             "  %triple = mul %id, 3:u32\n"
                             "  %wave = div %id, 32:u32\n"
                             "  %half = div %id, 16:u32\n"
                             "  %square = mul %id, %id\n"
                             "  %seen = load @flag\n"
                             "  %total = wave_sum %square\n"
                             "  %common = var : ptr<local, u32>\n"
                             "  %own = var : ptr<local, u32>\n"
                             "  store %common, %n\n"
                             "  %first = eq %gx, 0:u32\n"
                             "  if %first {\n"
                             "    %in_groups = add %n, 1:u32\n"
                             "    store %common, %in_groups\n"
                             "    yield\n"
                             "  } else {\n"
                             "    yield\n"
                             "  }\n"
                             "  %count = loop (%i = %square) {\n"
                             "    store %own, %n\n"
                             "    %following = sub %i, 1:u32\n"
                             "    %again = gt %following, 0:u32\n"
                             "    next %again, %following\n"
                             "  }\n"
                             "  return\n"
                             "}\n";

static Function *read_kernel(void) { return module_read("kernel", source, sizeof source - 1)->functions[0]; }

static Value *named(Function *function, const char *name) {
    FOR_INSTS_DEEP (inst, function->body)
        if (inst->name == intern(name))
            return inst;
    fail(NO_LOC, "no value is named %s", name);
}

UNIT_TEST(values_have_the_spread_of_what_they_come_from) {
    static const struct {
        const char *name;
        Spread spread;
        int32_t stride;
    } cases[] = {{"x", STEPS_IN_WAVE, 1},      {"y", SAME_IN_WAVE, 0},     {"z", SAME_IN_DISPATCH, 0},
                 {"start", SAME_IN_GROUP, 0},  {"id", STEPS_IN_WAVE, 1},   {"triple", STEPS_IN_WAVE, 3},
                 {"wave", SAME_IN_WAVE, 0},    {"half", VARIES, 0},        {"square", VARIES, 0},
                 {"seen", SAME_IN_GROUP, 0},   {"total", SAME_IN_WAVE, 0}, {"in_groups", SAME_IN_DISPATCH, 0},
                 {"common", SAME_IN_GROUP, 0}, {"own", VARIES, 0},         {"following", VARIES, 0}};
    Function *kernel = read_kernel();
    Uniformity uniformity = find_uniformity(kernel, (WaveModel){.wave_size = 32});
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Variation found = variation_of(&uniformity, named(kernel, cases[i].name));
        ck_assert_msg(found.spread == cases[i].spread && found.stride == cases[i].stride, "%s", cases[i].name);
    }
    ck_assert(region_spread(&uniformity, kernel->body) == SAME_IN_DISPATCH);
    ck_assert(region_spread(&uniformity, named(kernel, "in_groups")->block) == SAME_IN_GROUP);
    ck_assert(region_spread(&uniformity, named(kernel, "again")->block) == VARIES);
}

UNIT_TEST(nothing_steps_when_waves_are_unknown) {
    Function *kernel = read_kernel();
    Uniformity uniformity = find_uniformity(kernel, (WaveModel){0});
    ck_assert(variation_of(&uniformity, named(kernel, "id")).spread == VARIES);
    ck_assert(variation_of(&uniformity, named(kernel, "y")).spread == VARIES);
    ck_assert(variation_of(&uniformity, named(kernel, "square")).follows_thread);
    ck_assert(!variation_of(&uniformity, named(kernel, "seen")).follows_thread);
}

UNIT_TEST(a_sweep_may_share_its_counter) {
    Function *kernel = read_kernel();
    Uniformity uniformity = find_uniformity(kernel, (WaveModel){.wave_size = 32, .shares_counters = true});
    Value *following = named(kernel, "following"), *loop = following->block->owner;
    ck_assert(shared_counter(&uniformity, loop) == following->operands[0]);
    ck_assert(variation_of(&uniformity, following).spread == SAME_IN_WAVE);
    ck_assert(variation_of(&uniformity, loop->control->results[0]).spread == VARIES);
}
