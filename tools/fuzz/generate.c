// Writes a random program from the templates of grammar.c, and the control flow around them.
#include "tools/driver/random.h"
#include "tools/fuzz/grammar.h"
#include "tools/fuzz/random_program.h"

// WORK_LIMIT bounds the product of the trip counts around a statement, through calls too.
enum {
    MAX_HELPERS = 3,
    MAX_PARAMS = 3,
    MAX_NESTING = 4,
    WORK_LIMIT = 100,
    LONG_LOOP = 90,
    TABLE_SIZE = 49,
    TRIES = 12
};

typedef struct {
    const char *name;
    char kind;
    bool writable;
} Variable;

typedef struct {
    const char *name;
    char result;        // 0 for none
    const char *params; // kinds
    int written;        // the `out` or `inout` parameter, or -1
    uint32_t work;
} Helper;

typedef struct {
    Random random;
    Uses uses;
    Text out;
    Helper *helpers;
    uint32_t names;
    // Of the function at hand:
    Variable *variables;
    char result;
    int statements_left;
    uint32_t depth, work, most_work;
    const char **loops; // the label of each enclosing loop; NULL if it has none
} Generator;

static const char *expand(Generator *g, const char *text, int fuel);
static const char *expression(Generator *g, char kind, int fuel);
static void write_statements(Generator *g, uint32_t most);

static uint32_t below(Generator *g, uint32_t limit) { return random_below(&g->random, limit); }
static bool one_in(Generator *g, uint32_t count) { return below(g, count) == 0; }
static char one_of(Generator *g, const char *letters) { return letters[below(g, strlen(letters))]; }
static const char *new_name(Generator *g, char prefix) { return format("%c%u", prefix, g->names++); }

static const char *type_text(char kind) {
    static const char *const names[128] = {[0] = "void",      ['f'] = "float",    ['2'] = "float2",   ['3'] = "float3",
                                           ['4'] = "float4",  ['m'] = "float2x2", ['a'] = "float[4]", ['p'] = "Pack",
                                           ['q'] = "Pack[2]", ['i'] = "int",      ['w'] = "float[24]"};
    return names[(int)kind];
}

static char random_kind(Generator *g) {
    if (g->uses & USES_AGGREGATES && one_in(g, 3))
        return one_of(g, "aaappw");
    if (g->uses & USES_VECTORS && one_in(g, 3))
        return one_of(g, "2233m");
    return 'f';
}

// ---- Expressions ----

// NULL if no variable has one.
static const char *place(Generator *g, char kind, bool writable, int fuel) {
    for (int try = 0; try < 3 * TRIES && g->variables; try++) {
        uint32_t first = below(g, LEN(g->variables)), second = below(g, LEN(g->variables)), matches = 0;
        Variable variable = g->variables[MAX(first, second)];
        const Path *chosen = NULL;
        for (const Path *path = paths; path->from; path++)
            if (path->from == variable.kind && path->to == kind && one_in(g, ++matches))
                chosen = path;
        if (chosen && (variable.writable || !writable))
            return format("%s%s", variable.name, expand(g, chosen->text, MIN(fuel, 1) - one_in(g, 2) - (fuel <= 0)));
    }
    return NULL;
}

// NULL if no template fits the variables at hand.
static const char *from_template(Generator *g, char kind, int fuel) {
    for (int try = 0; try < TRIES; try++) {
        const Template *chosen = NULL;
        uint32_t matches = 0;
        for (const Template *template = templates; template->kind; template ++)
            if (template->kind == kind && !(template->needs & ~g->uses) && one_in(g, ++matches))
                chosen = template;
        const char *text = expand(g, chosen->text, fuel);
        if (text)
            return text;
    }
    return NULL;
}

static const char *call(Generator *g, const Helper *helper, int fuel) {
    if (g->work * helper->work > WORK_LIMIT)
        return NULL;
    Text text = NULL;
    for (int i = 0; helper->params[i]; i++) {
        char kind = helper->params[i];
        const char *argument =
            i == helper->written ? place(g, kind, true, 1) : expression(g, kind == 'f' ? 't' : kind, fuel);
        if (!argument)
            return NULL;
        text_printf(&text, "%s, ", argument);
    }
    g->most_work = MAX(g->most_work, g->work * helper->work);
    return format("%s(%s%s %% 4)", helper->name, text, expression(g, 'i', 0));
}

static const char *simplest(Generator *g, char kind) {
    switch (kind) {
    case 'i': return one_in(g, 2) ? "n" : expand(g, "$k", 0);
    case 'b': return expand(g, one_in(g, 2) ? "($t > $c)" : "($i % 2 == 1)", 0);
    case '2': return expand(g, "float2($t, $t)", 0);
    case '3': return expand(g, "float3($t, $2)", 0);
    case 'm': return expand(g, "float2x2($2, $2)", 0);
    case 'a': return expand(g, "makeArray($t, $2)", 0);
    case 'w': return expand(g, "makeRow($t, $t)", 0);
    case 'p': return expand(g, "makePack($t, $2, n)", 0);
    default: return expand(g, "$c", 0);
    }
}

static const char *expression(Generator *g, char kind, int fuel) {
    char stored = kind == 't' ? 'f' : kind;
    const char *text = NULL;
    if (fuel > 0 && g->helpers && one_in(g, 3)) {
        const Helper *helper = &g->helpers[below(g, LEN(g->helpers))];
        text = helper->result == stored && helper->written < 0 ? call(g, helper, fuel - 1) : NULL;
    }
    if (!text && fuel > 0 && !one_in(g, strchr("apmiw", kind) ? 2 : 5))
        text = from_template(g, kind, fuel - 1);
    if (!text && fuel >= 0 && !one_in(g, 12))
        text = place(g, stored, false, fuel);
    if (!text && kind == 'i' && g->variables) {
        Variable variable = g->variables[below(g, LEN(g->variables))];
        text = variable.kind == 'i' ? variable.name : NULL;
    }
    return text ? text : simplest(g, kind);
}

// NULL if it needs a variable of which there is none.
static const char *expand(Generator *g, const char *text, int fuel) {
    Text out = NULL;
    const char *last_place = NULL, *last_name = NULL;
    text_append(&out, "");
    while (*text) {
        size_t plain = strcspn(text, "$@");
        text_append_span(&out, text, plain);
        text += plain;
        if (!*text)
            break;
        const char *piece = NULL;
        switch (text[0] == '@' ? '@' : text[1]) {
        case '@': piece = place(g, text[1], true, 1); break;
        case 'x': piece = last_place = place(g, 'f', false, 0); break;
        case 'y': piece = last_place; break;
        case 'u': piece = last_name = new_name(g, 'u'); break;
        case 'v': piece = last_name; break;
        case 'c': piece = format("(%.3f)", ((int)below(g, 8) * 2 - 7) / 8.0); break;
        case 'k': piece = format("%u", 1 + below(g, 4)); break;
        case 'r': piece = expression(g, 't', 1); break;
        default: piece = expression(g, text[1], fuel);
        }
        if (!piece)
            return NULL;
        text_append(&out, piece);
        text += 2;
    }
    return out ? out : "";
}

// ---- Statements ----

static void write_line(Generator *g, const char *text) { text_printf(&g->out, "%*s%s\n", (int)g->depth * 4, "", text); }

static void declare(Generator *g, const char *name, char kind, bool writable) {
    arrput(g->variables, ((Variable){name, kind, writable}));
}

static void write_declaration(Generator *g) {
    char kind = one_in(g, 8) ? 'i' : random_kind(g);
    kind = kind == 'p' && one_in(g, 3) ? 'q' : kind;
    const char *name = new_name(g, 'v');
    const char *value = kind == 'q' ? expand(g, "{ $p, $p }", 1) : expression(g, kind == 'f' ? 't' : kind, 2);
    write_line(g, format("%s %s = %s;", type_text(kind), name, value));
    declare(g, name, kind, true);
}

// `first`, unless NULL, starts the block, and `last` ends it.
static void write_block(Generator *g, const char *first, void (*last)(Generator *g)) {
    uint32_t outer = LEN(g->variables);
    write_line(g, "{");
    g->depth++;
    if (first)
        write_line(g, first);
    write_statements(g, 3);
    if (last)
        last(g);
    g->depth--;
    write_line(g, "}");
    arrsetlen(g->variables, outer);
}

// Mixes in a part of each variable, so that most statements matter.
static void write_return(Generator *g) {
    Text sum = NULL;
    uint32_t terms = 0;
    FOR_EACH (variable, g->variables) {
        Variable *all = g->variables, *only = NULL;
        arrput(only, variable);
        g->variables = only;
        const char *part = place(g, 'f', false, 0);
        g->variables = all;
        if (part)
            text_printf(&sum, "%s%s", !terms ? "" : terms % 2 ? " - " : " + ", part);
        terms += part != NULL;
    }
    const char *mixed = terms ? format("sin(0.5 * (%s))", sum) : "0.5";
    if (!g->result)
        write_line(g, "return;");
    else if (g->result == 'f' || g->result == '2' || g->result == '3')
        write_line(g, format("return 0.5 * (%s + %s);", expression(g, g->result == 'f' ? 't' : g->result, 1), mixed));
    else
        write_line(g, format("return %s;", expression(g, g->result, 1)));
}

static void write_exit(Generator *g) {
    const char *label = LEN(g->loops) ? g->loops[below(g, LEN(g->loops))] : NULL;
    if (!LEN(g->loops) || one_in(g, 5))
        write_return(g);
    else if (label)
        write_line(g, format("break %s;", label));
    else
        write_line(g, one_in(g, 2) ? "break;" : "continue;");
}

static void write_if(Generator *g) {
    write_line(g, expand(g, "if ($b)", 2));
    write_block(g, NULL, one_in(g, LEN(g->loops) ? 2 : 5) ? write_exit : NULL);
    if (one_in(g, 2)) {
        write_line(g, "else");
        write_block(g, NULL, one_in(g, 8) ? write_exit : NULL);
    }
}

static void write_switch(Generator *g) {
    static const char *const labels[] = {"case 0:", "case 1: case 4:", "case 3:", "default:"};
    write_line(g, expand(g, "switch ($i % 5)", 1));
    write_line(g, "{");
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        if (i && one_in(g, 3))
            continue;
        write_line(g, labels[i]);
        write_block(g, NULL, NULL);
        if (!one_in(g, 3))
            write_line(g, "break;");
    }
    write_line(g, "}");
}

// The right bound, one that is too small, a generous one, or none.
static const char *loop_attribute(Generator *g, uint32_t trips, bool constant) {
    if (constant && trips <= 4 && one_in(g, 4))
        return "[ForceUnroll] ";
    if (g->uses & USES_EFFECTS)
        return format("[MaxIters(%u)] ", trips + 1);
    uint32_t bounds[] = {trips, trips, 1 + below(g, trips), (trips + 3) / 4, 2 * trips, 0, 0};
    uint32_t bound = bounds[below(g, COUNT_OF(bounds))];
    return bound ? format("[MaxIters(%u)] ", bound) : "";
}

// Each form goes round at most N times with the counter I, which is never negative. T is a bound of at most N.
typedef struct {
    const char *before, *head, *first, *after;
} LoopForm;

static const LoopForm loop_forms[] = {
    {NULL, "for (int I = 0; I < N; I++)", NULL, NULL},
    {NULL, "for (int I = 0; I < N; I++)", NULL, NULL},
    {NULL, "for (int I = N; I > 0; I--)", NULL, NULL},
    {NULL, "for (int I = 1; I < 3 * N; I += 3)", NULL, NULL},
    {"int Ie = T;", "for (int I = 0; I < Ie; I++)", NULL, NULL},
    {NULL, "for (int I = 0; I < T; I++)", NULL, NULL},
    {NULL, "for (int I = T - 1; I >= 0; I--)", NULL, NULL},
    {"int I = 0;", "for (; I < N; I += 1 + n)", NULL, NULL},
    {"int I = 2 * T;", "for (; I > 1; I -= 2)", NULL, NULL},
    {NULL, "for (uint I = N; I != 0; I--)", NULL, NULL},
    {NULL, "for (int I = 1; I <= N; I *= 2)", NULL, NULL},
    {"int I = 0;", "for (; I < N; I++)", "if ($b) I++;", NULL},
    {"int I = 0, Ie = N;", "for (; I < Ie; I++)", "if ($b) Ie--;", NULL},
    {"int I = N;", "while (I-- > 1)", NULL, NULL},
    {"int I = 0;", "while (I < N && $b)", "I++;", NULL},
    {"int I = 0;", "do", "I++;", "while (I < N && $b);"},
    {"int I = 0;", "for (;;)", "if (I++ >= T) break;", NULL},
};
enum { CONSTANT_LOOP_FORMS = 4 };

static const char *fill_loop_form(Generator *g, const char *form, const char *counter, uint32_t trips) {
    Text text = NULL;
    for (; form && *form; form++) {
        if (*form == 'T')
            text_printf(&text, one_in(g, 2) ? "($i %% %u)" : "(%u - 1 - $i %% 2)", trips + 1);
        else if (*form == 'N')
            text_printf(&text, "%u", trips);
        else
            text_append_span(&text, *form == 'I' ? counter : form, *form == 'I' ? strlen(counter) : 1);
    }
    return text ? expand(g, text, 1) : NULL;
}

static void write_loop(Generator *g) {
    uint32_t trips = g->work == 1 && one_in(g, 12) ? 20 + below(g, LONG_LOOP - 20) : 2 + below(g, 5);
    if (g->work * trips > WORK_LIMIT)
        return;
    uint32_t index = below(g, COUNT_OF(loop_forms)), outer_work = g->work;
    const LoopForm *form = &loop_forms[index];
    const char *counter = new_name(g, 'i'), *label = one_in(g, 5) ? new_name(g, 'l') : NULL;
    if (form->before)
        write_line(g, fill_loop_form(g, form->before, counter, trips));
    g->work *= trips;
    g->most_work = MAX(g->most_work, g->work);
    const char *attribute = loop_attribute(g, trips, index < CONSTANT_LOOP_FORMS);
    const char *head = fill_loop_form(g, form->head, counter, trips),
               *first = fill_loop_form(g, form->first, counter, trips);
    write_line(g, format("%s%s%s", label ? format("%s: ", label) : "", attribute, head));
    declare(g, counter, 'i', false);
    arrput(g->loops, label);
    write_block(g, first, NULL);
    (void)arrpop(g->loops);
    if (form->after)
        write_line(g, fill_loop_form(g, form->after, counter, trips));
    g->work = outer_work;
    if (strstr(form->head, "int I")) // otherwise later code may read the counter's last value
        (void)arrpop(g->variables);
}

static void write_call(Generator *g) {
    const Helper *helper = &g->helpers[below(g, LEN(g->helpers))];
    const char *text = call(g, helper, 1), *name = new_name(g, 'v');
    if (text && helper->result) {
        write_line(g, format("%s %s = %s;", type_text(helper->result), name, text));
        declare(g, name, helper->result, true);
    } else if (text) {
        write_line(g, format("%s;", text));
    }
}

static void write_statement(Generator *g) {
    uint32_t choice = below(g, 20);
    bool may_nest = g->depth <= MAX_NESTING && g->statements_left > 0;
    g->statements_left--;
    if (may_nest && choice < 4) {
        write_loop(g);
    } else if (may_nest && choice < 7) {
        write_if(g);
    } else if (may_nest && choice == 7) {
        write_switch(g);
    } else if (g->helpers && choice >= 8 && choice < 11) {
        write_call(g);
    } else {
        const char *text = choice < 17 ? from_template(g, 's', 2) : NULL;
        if (text)
            write_line(g, text);
        else
            write_declaration(g);
    }
}

static void write_statements(Generator *g, uint32_t most) {
    for (uint32_t count = 1 + below(g, g->statements_left > 0 ? most : 1); count; count--)
        write_statement(g);
}

// ---- Functions ----

static void write_body(Generator *g, const char *first, int statements) {
    declare(g, "n", 'i', false);
    write_line(g, "{");
    g->depth = g->work = g->most_work = 1;
    if (first)
        write_line(g, first);
    for (g->statements_left = statements; g->statements_left > 0;)
        write_statement(g);
    write_return(g);
    g->depth = 0;
    write_line(g, "}");
    g->variables = NULL;
}

static void write_helper(Generator *g) {
    static const char *const hints[] = {
        "", "", "", "", " [PreferRecompute]", " [PreferCheckpoint]", " [ForceInline]", " [noinline]"};
    Helper helper = {.name = new_name(g, 'h'), .written = -1};
    Text kinds = NULL, params = NULL;
    const char *first = NULL;
    uint32_t count = 1 + below(g, MAX_PARAMS);
    helper.written = one_in(g, 2) ? (int)count - 1 : -1;
    g->result = helper.result = helper.written >= 0 && one_in(g, 2) ? 0 : random_kind(g);
    for (int i = 0; i < (int)count; i++) {
        char kind = random_kind(g);
        const char *name = new_name(g, 'x');
        bool out = i == helper.written && i && one_in(g, 3);
        text_append_span(&kinds, &kind, 1);
        text_printf(&params, "%s%s %s, ", out ? "out " : i == helper.written ? "inout " : "", type_text(kind), name);
        g->work = WORK_LIMIT;
        if (out)
            first = format("%s = %s;", name, expression(g, kind == 'f' ? 't' : kind, 0));
        declare(g, name, kind, true);
    }
    helper.params = kinds;
    write_line(g, format("[Differentiable]%s %s %s(%sint n)", hints[below(g, COUNT_OF(hints))],
                         type_text(helper.result), helper.name, params));
    write_body(g, first, 1 + (int)below(g, 5));
    helper.work = g->most_work;
    arrput(g->helpers, helper);
}

static void write_subject(Generator *g, const char *name, int statements) {
    write_line(g, format("[Differentiable] float3 %s(float4 a, float x[4], Pack p, int n)", name));
    declare(g, "p", 'p', true);
    declare(g, "x", 'a', true);
    declare(g, "a", '4', true);
    g->result = '3';
    if (statements)
        write_body(g, NULL, statements);
}

// A declaration's random part may use only what is declared before it.
static void write_declarations(Generator *g) {
    Uses uses = g->uses;
    g->uses &= USES_KINKS;
    declare(g, "x", 'f', false);
    for (const Template *declaration = declarations; declaration->kind; declaration++)
        if (!(declaration->needs & ~uses))
            text_append(&g->out, expand(g, declaration->text, 1));
    g->variables = NULL;
    g->uses = uses;
}

const char *generate_program(uint64_t seed) {
    Generator generator = {.random = {seed}}, *g = &generator;
    g->uses = random_bits(&g->random) & USES_ALL;
    g->uses &= one_in(g, 2) ? USES_ALL : random_bits(&g->random) | USES_AGGREGATES;
    g->uses &= one_in(g, 2) ? USES_ALL : ~USES_EFFECTS;
    text_printf(&g->out, "//TEST_INPUT: set results = out ubuffer(count=%d, stride=4)\n", THREADS * RESULTS);
    text_printf(&g->out, "//TEST_INPUT: set cells = ubuffer(count=%d, stride=4)\n", THREADS * 3);
    text_append(&g->out, "//TEST_INPUT: set table = ubuffer(data=[");
    for (int i = 0; i < TABLE_SIZE; i++)
        text_printf(&g->out, " %.4f", random_between(&g->random, -1.5, 1.5));
    text_append(&g->out, " ])\n");

    write_declarations(g);
    bool second_order = one_in(g, 6);
    for (uint32_t count = below(g, second_order ? 2 : MAX_HELPERS + 1); count; count--)
        write_helper(g);
    write_subject(g, second_order ? "inner" : "subject", 2 + (int)below(g, second_order ? 5 : one_in(g, 10) ? 30 : 10));
    if (second_order) {
        write_subject(g, "subject", 0);
        text_printf(&g->out, "{\n%s}\n", second_order_bodies[below(g, COUNT_OF(second_order_bodies))]);
    }
    text_append(&g->out, kernel_text);
    return g->out;
}
