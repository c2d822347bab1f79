// Writes a random kernel that has no races, and no annotations to speak of.
#include "tools/fuzz/generator.h"
#include "tools/fuzz/random_program.h"

enum { MAX_GROUP_NESTING = 3 };

static void write_group_statements(Generator *g, uint32_t most);

// ---- Statements that a whole group reaches ----

static void write_barrier(Generator *g, Uses next_phase) {
    add_line(g, g->uses & USES_RELAY ? "AllMemoryBarrierWithGroupSync();" : "GroupMemoryBarrierWithGroupSync();");
    g->uses = (g->uses & ~PHASES) | next_phase;
}

static Uses another_phase(Generator *g) {
    if (!(g->uses & WHILE_READING) && !one_in(g, 6))
        return WHILE_READING;
    return g->uses & USES_SUMS && one_in(g, 3) ? WHILE_SUMMING : WHILE_OWNING;
}

// It ends in the phase that it began in.
static void write_group_block(Generator *g) {
    uint32_t outer = LEN(g->variables);
    Uses phase = g->uses & PHASES;
    add_line(g, "{");
    g->depth++;
    write_group_statements(g, 5);
    if ((g->uses & PHASES) != phase)
        write_barrier(g, phase);
    g->depth--;
    add_line(g, "}");
    arrsetlen(g->variables, outer);
}

static void write_group_loop(Generator *g) {
    uint32_t trips = 2 + below(g, 3), outer_work = g->work;
    const char *counter = new_name(g, 'r');
    if (one_in(g, 2))
        add_line(g, format("for (int %s = 0; %s < %u; %s++)", counter, counter, trips, counter));
    else
        add_line(g, format("[MaxIters(%u)] for (int %s = 0; %s <= (rounds + group) %% %u; %s++)", trips, counter,
                           counter, trips, counter));
    g->work *= trips;
    declare(g, counter, 'i', false);
    write_group_block(g);
    (void)arrpop(g->variables);
    g->work = outer_work;
}

static void write_group_if(Generator *g) {
    if (g->uses & WHILE_READING && one_in(g, 2))
        add_line(g, expand_template(g, "if (tile[1] > $c + 0.01)", 0));
    else
        add_line(g, expand_template(g, one_in(g, 2) ? "if (source[group] > $c)" : "if ((rounds + group) % 3 != 0)", 0));
    write_group_block(g);
}

static void write_group_statement(Generator *g) {
    uint32_t choice = below(g, 12);
    bool has_barriers = g->uses & USES_SHARED;
    bool may_nest = has_barriers && g->depth <= MAX_GROUP_NESTING && g->statements_left > 0;
    const char *text = choice == 0 ? from_template(g, 'g', 1) : NULL;
    if (text)
        add_line(g, text);
    else if (may_nest && choice < 3)
        write_group_loop(g);
    else if (may_nest && choice == 3)
        write_group_if(g);
    else if (has_barriers && choice < 7)
        write_barrier(g, another_phase(g));
    else
        write_statement(g);
    // Half the time shared memory is used on purpose; otherwise it is left to chance.
    if (has_barriers && one_in(g, 2) && g->uses & WHILE_OWNING)
        add_line(g, expand_template(g, "tile[lane] = sin(tile[lane] + $f);", 1));
    else if (has_barriers && one_in(g, 2) && g->uses & WHILE_READING)
        add_line(g, expand_template(g, "@f *= cos(tile[(lane + $k) % GROUP]);", 1));
}

static void write_group_statements(Generator *g, uint32_t most) {
    for (uint32_t count = 1 + below(g, g->statements_left > 0 ? most : 1); count; count--)
        write_group_statement(g);
}

// ---- The kernel ----

static void write_step(Generator *g) {
    add_line(g, "[numthreads(GROUP, 1, 1)]");
    add_line(g, "void step(uint3 id : SV_DispatchThreadID, uniform float weight)");
    add_line(g, "{");
    g->depth = g->work = 1;
    add_line(g, "me = int(id.x); lane = me % GROUP; int group = me / GROUP, n = me % 4;"
                " float x = source[me], y = weight; float3 v = points[me];");
    declare(g, "n", 'i', false);
    declare(g, "v", '3', true);
    declare(g, "y", 'f', true);
    declare(g, "x", 'f', true);
    if (g->uses & USES_SHARED) {
        add_line(g, expand_template(g, "tile[lane] = $t; pairs[lane] = $2;", 1));
        g->uses |= WHILE_OWNING;
    }
    // A thread may not leave while the others wait at a barrier, or read its lane.
    g->kernel_exit = g->uses & (USES_SHARED | USES_WAVES) ? "" : " return;";
    for (g->statements_left = 2 + (int)below(g, one_in(g, 10) ? 25 : 10); g->statements_left > 0;)
        write_group_statement(g);
    g->kernel_exit = "";
    write_return(g);
    g->depth = 0;
    add_line(g, "}");
}

static Uses choose_uses(Generator *g) {
    Uses language = (USES_LANGUAGE | USES_DROPS) & ~USES_BUFFERS;
    Uses uses = random_bits(&g->random) & (language | USES_KERNEL_PARTS | USES_OVERLAP);
    if (!one_in(g, 4)) // so that most templates are those of kernels
        uses &= random_bits(&g->random) | ~language;
    if (!(uses & USES_UPDATES))
        uses &= ~USES_OVERLAP;
    if (!(uses & USES_SHARED) || one_in(g, 2))
        uses &= ~USES_RELAY;
    if (one_in(g, 5))
        uses |= USES_TIES;
    return uses | USES_KERNEL;
}

static const char *choose_inputs(Generator *g) {
    static const struct {
        const char *name;
        Uses needs;
    } inputs[] = {{"points", 0},
                  {"weight", 0},
                  {"output", 0},
                  {"gain", USES_UNIFORMS},
                  {"wind", USES_UNIFORMS},
                  {"settings", USES_UNIFORMS},
                  {"state", USES_UPDATES},
                  {"shapes", USES_RECORDS},
                  {"bodies", USES_RECORDS},
                  {"sums", USES_SUMS},
                  {"relay", USES_RELAY}};
    Text names = NULL;
    text_append(&names, "source");
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        if (!(inputs[i].needs & ~g->uses) && !one_in(g, 3))
            text_printf(&names, ",%s", inputs[i].name);
    return names;
}

const char *generate_kernel(uint64_t seed) {
    // Waves have 4 lanes or more on every device, and 32 in the interpreter.
    static const uint32_t group_sizes[] = {4, 4, 4, 4, 4, 6, 8, 8, 8, 36};
    Generator generator = {.random = {seed}, .may_lose = true}, *g = &generator;
    g->uses = choose_uses(g);
    uint32_t group_size = group_sizes[below(g, COUNT_OF(group_sizes))], groups = group_size > 8 ? 1 : 2;
    uint32_t elements = 4 * group_size * groups + 32;
    text_printf(&g->out, "// threads: %u\n// elements: %u\n", group_size * groups, elements);
    text_printf(&g->out, "// wrt: %s\n", choose_inputs(g));
    if (g->uses & USES_OVERLAP)
        text_printf(&g->out, "// overlap: view=state+%u\n", below(g, 2));
    text_printf(&g->out, "static const int GROUP = %u, ELEMENTS = %u;\n", group_size, elements);
    text_append(&g->out, declarations_text(g, false));
    for (uint32_t count = below(g, MAX_HELPERS); count; count--)
        write_helper(g, true);
    write_step(g);
    return g->out;
}
