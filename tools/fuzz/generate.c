// Writes a random program: its helpers, and the function to differentiate.
#include "tools/fuzz/generator.h"
#include "tools/fuzz/random_program.h"

enum { MAX_PARAMS = 3, TABLE_SIZE = 49 };

static void write_body(Generator *g, const char *first, int statements) {
    declare(g, "n", 'i', false);
    add_line(g, "{");
    g->depth = g->work = g->most_work = 1;
    if (first)
        add_line(g, first);
    for (g->statements_left = statements; g->statements_left > 0;)
        write_statement(g);
    write_return(g);
    g->depth = 0;
    add_line(g, "}");
    g->variables = NULL;
}

static Helper write_function(Generator *g, bool drops) {
    static const char *const hints[] = {
        "", "", "", "", "[PreferRecompute] ", "[PreferCheckpoint] ", "[ForceInline] ", "[noinline] "};
    Helper helper = {.name = new_name(g, 'h'), .written = -1};
    Text kinds = NULL, params = NULL;
    const char *first = NULL;
    uint32_t count = 1 + below(g, MAX_PARAMS);
    helper.written = one_in(g, 2) ? (int)count - 1 : -1;
    g->result = helper.result = helper.written >= 0 && one_in(g, 2) ? 0 : random_kind(g);
    if (drops && helper.result) {
        g->result = 'f';
        helper.result = 'l';
    }
    for (int i = 0; i < (int)count; i++) {
        char kind = drops && i == helper.written ? 'l' : random_kind(g);
        const char *name = new_name(g, 'x');
        bool out = i == helper.written && i && one_in(g, 3);
        text_append_span(&kinds, &kind, 1);
        text_printf(&params, "%s%s %s, ", out ? "out " : i == helper.written ? "inout " : "", type_of_kind(kind), name);
        g->work = WORK_LIMIT;
        if (out)
            first = format("%s = %s;", name, random_expression(g, kind == 'f' ? 't' : kind, 0));
        declare(g, name, kind, true);
    }
    helper.params = kinds;
    add_line(g, format("%s%s%s %s(%sint n)", g->is_plain ? "" : "[Differentiable] ", hints[below(g, COUNT_OF(hints))],
                       type_of_kind(helper.result), helper.name, params));
    write_body(g, first, 1 + (int)below(g, 5));
    helper.work = g->most_work;
    return helper;
}

void write_helper(Generator *g, bool is_plain) {
    bool drops = is_plain && !(g->uses & USES_KERNEL), may_lose = g->may_lose;
    Uses left_out = drops ? g->uses & (USES_RULED_MEMORY | USES_LOSS) : 0;
    g->uses &= ~left_out;
    g->is_plain = is_plain;
    g->may_lose |= drops;
    uint32_t start = LEN(g->out);
    Helper helper = write_function(g, drops);
    helper.may_store_by_rule = strstr(g->out + start, "put(") != NULL;
    FOR_EACH (earlier, g->helpers)
        helper.may_store_by_rule |= earlier.may_store_by_rule && strstr(g->out + start, format("%s(", earlier.name));
    arrput(g->helpers, helper);
    g->may_lose = may_lose;
    g->is_plain = false;
    g->uses |= left_out;
}

static void write_subject(Generator *g, const char *name, int statements) {
    add_line(g, format("[Differentiable] float3 %s(float4 a, float x[4], Pack p, int n)", name));
    declare(g, "p", 'p', true);
    declare(g, "x", 'a', true);
    declare(g, "a", '4', true);
    g->result = '3';
    if (statements)
        write_body(g, NULL, statements);
}

static const char *without(const char *text, const char *word) {
    Text kept = NULL;
    for (const char *found; (found = strstr(text, word)); text = found + strlen(word))
        text_append_span(&kept, text, found - text);
    text_append(&kept, text);
    return kept;
}

// A declaration's random part may use only what is declared before it.
const char *declarations_text(Generator *g, bool annotated) {
    Uses uses = g->uses;
    Text all = NULL;
    g->uses &= USES_KINKS;
    declare(g, "x", 'f', false);
    for (const Template *declaration = declarations; declaration->kind; declaration++) {
        if (declaration->needs & ~uses)
            continue;
        const char *text = expand_template(g, declaration->text, 1);
        bool is_bare = !annotated && !(declaration->needs & USES_CUSTOM_RULES);
        if (is_bare)
            text = without(text, "[Differentiable] ");
        if (is_bare && !(uses & USES_SUGAR))
            text = without(text, " : IDifferentiable");
        text_append(&all, text);
    }
    g->variables = NULL;
    g->uses = uses;
    return all;
}

static Uses choose_uses(Generator *g, bool second_order) {
    Uses uses = random_bits(&g->random) & USES_LANGUAGE;
    uses &= one_in(g, 2) ? USES_LANGUAGE : random_bits(&g->random) | USES_AGGREGATES;
    if (one_in(g, 2))
        uses |= USES_DROPS;
    if (one_in(g, 3))
        uses |= USES_EFFECTS | (random_bits(&g->random) & (USES_OVERLAP | USES_RULED_MEMORY));
    if (second_order) // the rules of `put` and `get` cannot be differentiated
        uses &= ~USES_RULED_MEMORY;
    // The oracle reads its decisions from memory, so a sweep inside its function needs bounds that hold.
    if (one_in(g, 4) && (!second_order || uses & USES_EFFECTS))
        uses |= USES_TIES;
    return uses | USES_SUBJECT;
}

static void write_inputs(Generator *g) {
    static const char *const buffers[] = {"cells", "diary", "vault", "vaultSlopes"};
    text_printf(&g->out, "//TEST_INPUT: set results = out ubuffer(count=%d, stride=4)\n", THREADS * RESULTS);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        text_printf(&g->out, "//TEST_INPUT: set %s = ubuffer(count=%d, stride=4)\n", buffers[i], THREADS * 3);
    text_append(&g->out, "//TEST_INPUT: set table = ubuffer(data=[");
    for (int i = 0; i < TABLE_SIZE; i++)
        text_printf(&g->out, " %.4f", random_between(&g->random, -1.5, 1.5));
    text_append(&g->out, " ])\n");
}

const char *generate_program(uint64_t seed) {
    Generator generator = {.random = {seed}}, *g = &generator;
    bool second_order = one_in(g, 6);
    g->uses = choose_uses(g, second_order);
    write_inputs(g);
    text_append(&g->out, declarations_text(g, true));

    bool has_loss = g->uses & USES_DROPS && one_in(g, 2), is_in_helper = one_in(g, 3);
    if (has_loss && is_in_helper)
        g->uses |= USES_LOSS;
    for (uint32_t count = below(g, second_order ? 2 : MAX_HELPERS + 1); count; count--)
        write_helper(g, g->uses & USES_DROPS && one_in(g, 3));
    if (has_loss && !is_in_helper)
        g->uses |= USES_LOSS;
    write_subject(g, second_order ? "inner" : "subject", 2 + (int)below(g, second_order ? 5 : one_in(g, 10) ? 30 : 10));
    if (second_order) {
        write_subject(g, "subject", 0);
        text_printf(&g->out, "{\n%s}\n", second_order_bodies[below(g, COUNT_OF(second_order_bodies))]);
    }
    text_append(&g->out, kernel_text);
    return g->out;
}
