// Compares the footprints of kernels with the elements that they do touch.
#include "test/unit/unit.h"
#include "tools/libsd/tape/tape.h"

enum { ELEMENTS = 1 << 14 };

// Only `probe` is launched, since it skips the indices that lie outside.
static const char frame[] = "RWStructuredBuffer<uint> marks; StructuredBuffer<int> table; uniform int n, t;\n"
                            "#define KERNEL [shader(\"compute\")] [numthreads(4, %d, %d)] void\n"
                            "#define IDS (int3 p: SV_DispatchThreadID, uint3 lane: SV_GroupThreadID)\n"
                            "#define TOUCH(j) marks[j] = 1\n"
                            "KERNEL subject IDS { int i = p.x; %s }\n"
                            "#undef TOUCH\n"
                            "#define TOUCH(j) { if (uint(j) < %d) marks[j] = 1; }\n"
                            "KERNEL probe IDS { int i = p.x; %s }\n";

typedef struct {
    const char *body;
    SdModule *module;
    SdKernel *subject, *probe;
} Trial;

typedef struct {
    int first, end; // both 0 for none
} Stretch;

static Trial begin_trial(const char *body, int axes) {
    SdProgram *program = sd_create();
    const char *source = format(frame, axes > 1 ? 2 : 1, axes > 2 ? 2 : 1, body, ELEMENTS, body);
    ck_assert_msg(sd_load(program, &(SdSource){.text = source}), "%s", sd_diagnostics(program));
    SdDevice *device = sd_device_open("interp");
    SdModule *module = sd_module_create(program, device);
    sd_device_release(device);
    sd_destroy(program);
    Trial trial = {body, module, sd_module_kernel(module, "subject"), sd_module_kernel(module, "probe")};
    ck_assert_msg(trial.subject && trial.probe, "%s", sd_messages());
    return trial;
}

static uint32_t marks[ELEMENTS];

static Stretch marked_elements(void) {
    Stretch marked = {0, 0};
    for (int i = 0; i < ELEMENTS; i++)
        if (marks[i])
            marked = (Stretch){marked.end ? marked.first : i, i + 1};
    return marked;
}

// Returns whether the footprint is as small as can be.
static bool check_launch(Trial trial, const uint32_t groups[3], int n, int t) {
    static const int table[] = {3, -2, 40, 7};
    SdArgument arguments[] = {{.view = sd_host_view(marks, sizeof marks)},
                              {.view = sd_host_view(table, sizeof table)},
                              {.view = sd_host_view(&n, sizeof n)},
                              {.view = sd_host_view(&t, sizeof t)}};
    memset(marks, 0, sizeof marks);
    ck_assert_msg(launch_groups(trial.probe, groups, arguments), "%s\n%s", trial.body, sd_messages());
    Footprint footprints[COUNT_OF(arguments)];
    measure_footprints(study_kernel(trial.subject)->footprints, trial.subject, groups, arguments, footprints);
    SdView writes = footprints[0].writes;
    Stretch truth = marked_elements(), found = {0, 0};
    if (writes.size) {
        found.first = (int)((uint32_t *)host_address(writes) - marks);
        found.end = found.first + (int)(writes.size / sizeof *marks);
    }
    ck_assert_msg(!truth.end || (found.first <= truth.first && truth.end <= found.end),
                  "%s\nwith n = %d and t = %d touches %d to %d, not %d to %d", trial.body, n, t, truth.first, truth.end,
                  found.first, found.end);
    return found.first == truth.first && found.end == truth.end;
}

// ---- Stencils ----

#define FLAT_2D "int x = i % n, y = i / n; if (y >= n) return;"
#define FLAT_3D "int x = i % n, y = i / n % n, z = i / (n * n); if (z >= n) return;"

typedef struct {
    int grid_axes, thread_axes;
    const char *body;
} Stencil;

static const Stencil stencils[] = {
    {1, 1, "if (i >= n) return; if (i > 0) TOUCH(t * n + i - 1); if (i + 1 < n) TOUCH(t * n + i + 1);"},
    {1, 1, "if (i == 0 || i >= n - 1) return; TOUCH(t * n + i - 1); TOUCH(t * n + i + 1);"},
    {1, 1, "for (int d = -2; d <= 2; d++) if (uint(i + d) < uint(n)) TOUCH(uint(t * n) + uint(i) + d);"},
    {1, 1, "if (i < n) { TOUCH(i ? t * n + i - 1 : t * n + n - 1); TOUCH(i == n - 1 ? t * n : t * n + i + 1); }"},
    {1, 1, "if (i < n) for (int d = -3; d < 4; d++) TOUCH(t * n + n - 1 - abs(n - 1 - abs(i + d)));"},
    {1, 1, "if (i < n) for (int j = max(i - n / 3, 0); j <= min(i + n / 3, n - 1); j++) TOUCH(t * n + j);"},
    {1, 1, "for (int d = 1 + n / 20; d > -2 - n / 20; d--) if (i + d >= 0 && i + d < n) TOUCH(t * n + i + d);"},
    {1, 1, "if (t > 0 && i < n) TOUCH((t - 1) % 3 * n + i);"},
    {2, 1,
     FLAT_2D "for (int k = 0; k < 9; k++) { int dx = k % 3 - 1, dy = k / 3 - 1;"
             "if (k != 4 && x + dx >= 0 && x + dx < n && y + dy >= 0 && y + dy < n)"
             "TOUCH(t * n * n + i + dy * n + dx); }"},
    {2, 1, FLAT_2D "if (x > 0) TOUCH(t * n * n + i - 1); if (y != n - 1) TOUCH(t * n * n + i + n);"},
    {2, 1, FLAT_2D "if ((x + y + t) % 2 == 0 && y > 0) TOUCH(t * n * n + i - n);"},
    {2, 1, "int y = i / n, x = i - y * n; if (y < n && x + 1 < n) TOUCH(t * n * n + i + 1);"},
    {2, 1,
     FLAT_2D "static const int2 ways[4] = {int2(1, 0), int2(0, 1), int2(-1, 0), int2(0, -1)};"
             "for (int k = 0; k < 4; k++) { int2 q = int2(x, y) + ways[k];"
             "if (all(q >= 0) && all(q < n)) TOUCH((t * n + q.y) * n + q.x); }"},
    {2, 2,
     "for (int dy = -2; dy <= 2; dy++) for (int dx = -2; dx <= 2; dx++) { int2 q = p.xy + int2(dx, dy);"
     "if (any(q < 0) || any(q >= n)) continue; TOUCH((t * n + q.y) * n + q.x); }"},
    {2, 2,
     "for (int k = 0; k < 9; k++) { int2 q = clamp(p.xy + int2(k % 3, k / 3) - 1, 0, n - 1);"
     "TOUCH((t * n + q.y) * n + q.x); }"},
    {2, 2,
     "int r = n / 6; for (int y = p.y - r; y <= p.y + r; y++) for (int dx = -r; dx <= r; dx++)"
     "if (y >= 0 && y < n && p.x + dx >= 0 && p.x + dx < n) TOUCH((t * n + y) * n + p.x + dx);"},
    {2, 2, "for (int d = -1; d < 2; d++) TOUCH((t * n + (p.y + d + n) % n) * n + (p.x - d + n) % n);"},
    {3, 1,
     FLAT_3D "for (int k = 0; k < 27; k++) { int3 d = int3(k % 3, k / 3 % 3, k / 9) - 1, q = int3(x, y, z) + d;"
             "if (all(q >= 0) && all(q < n)) TOUCH(t * n * n * n + i + (d.z * n + d.y) * n + d.x); }"},
    {3, 3,
     "for (int a = -1; a < 2; a++) for (int b = -1; b < 2; b++) for (int c = -1; c < 2; c++) {"
     "int3 q = p + int3(a, b, c); if (all(uint3(q) < n)) TOUCH(((t * n + q.z) * n + q.y) * n + q.x); }"},
};

UNIT_TEST(the_footprint_of_a_stencil_is_exact) {
    static const int sides[][2] = {{7, 1000}, {8, 45}, {4, 11}};
    for (size_t i = 0; i < COUNT_OF(stencils); i++) {
        Stencil stencil = stencils[i];
        Trial trial = begin_trial(stencil.body, stencil.thread_axes);
        for (int size = 0; size < 2; size++) {
            uint32_t n = sides[stencil.grid_axes - 1][size], threads[3] = {1, 1, 1}, groups[3];
            for (int axis = 0; axis < stencil.grid_axes; axis++)
                threads[axis % stencil.thread_axes] *= n;
            for (int axis = 0; axis < 3; axis++)
                groups[axis] = (threads[axis] - 1) / trial.subject->group_size[axis] + 1;
            for (int t = 0; t < 3; t++)
                ck_assert_msg(check_launch(trial, groups, (int)n, t), "%s\nis loose at n = %u", stencil.body, n);
        }
        sd_module_release(trial.module);
    }
}

UNIT_TEST(footprints_hold_when_every_launch_needs_another_search) {
    Trial trial = begin_trial("if ((i * 7919 + t) % n == 0) TOUCH(t + i * 31 % 1009);", 1);
    for (int t = 0; t < 3000; t++)
        check_launch(trial, (uint32_t[]){64, 1, 1}, 101, t % 600);
    sd_module_release(trial.module);
}

UNIT_TEST(two_numbers_from_memory_do_not_cancel) {
    Trial trial = begin_trial("TOUCH(50 + (table[0] % 5 - table[1] % 5));", 1);
    check_launch(trial, (uint32_t[]){1, 1, 1}, 1, 0);
    sd_module_release(trial.module);
}

// ---- Random kernels ----

static uint32_t random_below(uint32_t count) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33) % count;
}
#define ONE_OF(...) (const char *[]){__VA_ARGS__}[random_below(COUNT_OF(((const char *[]){__VA_ARGS__})))]

// Puts something random in the place of each `E`, a number; `C`, a test; `L`, a loop; and `S`, a statement.
static const char *expand(const char *pattern, int depth);

static const char *random_number(int depth) {
    if (!depth || !random_below(5))
        return ONE_OF("i", "i", "p.y", "int(lane.x)", "k", "k", "m", "n", "t", "(t * n)", "1", "2", "(-1)", "(-3)", "7",
                      "60", "2147483646", "(-2147483647)", "table[i & 3]", "table[(k + 1) & 3]");
    return expand(ONE_OF("(E + E)", "(E + E)", "(E + E)", "(E - E)", "(E - E)", "(E * E)", "(E * n)", "(E / 3)",
                         "(E / n)", "(E % n)", "(E % 5)", "(E % 5 - E % 5)", "int(uint(E) / n)", "int(uint(E) % n)",
                         "min(E, E)", "max(E, E)", "int(min(uint(E), uint(E)))", "clamp(E, 0, n)", "abs(E)", "(-E)",
                         "(~E)", "(E & 7)", "(E & E)", "(E | E)", "(E ^ E)", "(E << 2)", "(E << E)", "(E >> 1)",
                         "int(uint(E) >> 27)", "(C ? E : E)", "int(C)"),
                  depth - 1);
}

static const char *random_test(int depth) {
    if (depth && !random_below(3))
        return expand(ONE_OF("(C && C)", "(C || C)", "(!C)", "(C != C)"), depth - 1);
    return expand(ONE_OF("(E < E)", "(E <= E)", "(E > E)", "(E >= 0)", "(E < n)", "(E == E)", "(E != E)", "bool(E)",
                         "(uint(E) < uint(E))", "(uint(E) >= n)", "any(int2(E, E) < n)"),
                  MAX(depth - 1, 0));
}

// Each ends after a few turns, though its counter may wrap first.
static const char *random_loop(void) {
    return expand(
        ONE_OF("for (int k = -1; k < 3; k++) { S }", "for (int k = 9; k > 0; k -= 4) { S }",
               "for (int k = m % 3; k < n; k++) { S if (C) break; S }",
               "{ int a = E, b = E, left = 4; for (int k = a; k <= b && left-- > 0; k++) { S } }",
               "{ int a = E, b = E, left = 4; for (int k = a; b < k && left-- > 0; k -= 3) { S } }",
               "{ uint a = E, b = E, left = 4; for (uint u = a; u >= b && left-- > 0; u--) { int k = u; S } }",
               "{ int k = i, left = 3; do { S k += 1 << 30; } while (k < 2147483646 && left-- > 0); }",
               "{ int a = E, k = i; for (int turn = 0; turn < 3; turn++, k += a) { S } }"),
        1);
}

static const char *random_statement(int depth) {
    if (!depth)
        return expand(ONE_OF("TOUCH(E);", "TOUCH(t * n + 99 + E);", "if (C) TOUCH(200 + E);"), 2);
    return expand(ONE_OF("if (C) { S }", "if (C) { m = E; } else { S }", "if (C) return; S", "L", "S S"), depth);
}

static const char *expand(const char *pattern, int depth) {
    Text text = NULL;
    for (const char *at = pattern; *at; at++) {
        switch (at[1] == 'H' ? 0 : *at) { // but for the one in TOUCH
        case 'E': text_append(&text, random_number(depth)); break;
        case 'C': text_append(&text, random_test(depth)); break;
        case 'L': text_append(&text, random_loop()); break;
        case 'S': text_append(&text, random_statement(depth - 1)); break;
        default: text_append_span(&text, at, 1); break;
        }
    }
    return text;
}

UNIT_TEST(a_footprint_holds_all_that_a_random_kernel_touches) {
    enum { KERNELS = 300, LAUNCHES = 6 };
    static const int times[] = {0, 1, 5, -4, INT32_MAX, INT32_MIN + 1, 1 << 30};
    int exact = 0;
    for (int i = 0; i < KERNELS; i++) {
        Trial trial = begin_trial(expand("int k = p.y - 1, m = i + n; S", 2 + (int)random_below(2)), 2);
        for (int launch = 0; launch < LAUNCHES; launch++) {
            uint32_t groups[3] = {1 + random_below(3), 1 + launch % 2, 1};
            int n = 1 + (int)random_below(9);
            exact += check_launch(trial, groups, n, times[random_below(COUNT_OF(times))]);
        }
        sd_module_release(trial.module);
    }
    ck_assert_int_gt(exact, KERNELS * LAUNCHES / 3);
}
