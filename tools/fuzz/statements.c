// Random statements, and the control flow around them.
#include "tools/fuzz/generator.h"

enum { LONG_LOOP = 90 };

static void write_statements(Generator *g, uint32_t most);

void add_line(Generator *g, const char *text) { text_printf(&g->out, "%*s%s\n", (int)g->depth * 4, "", text); }

static void write_declaration(Generator *g) {
    char kind = one_in(g, 8) ? 'i' : random_kind(g);
    if (kind == 'p' && one_in(g, 3))
        kind = 'q';
    else if (g->uses & USES_DROPS && one_in(g, 3))
        kind = one_of(g, "lln");
    const char *name = new_name(g, 'v');
    const char *value =
        kind == 'q' ? expand_template(g, "{ $p, $p }", 1) : random_expression(g, kind == 'f' ? 't' : kind, 2);
    add_line(g, format("%s %s = %s;", type_of_kind(kind), name, value));
    declare(g, name, kind, true);
}

// `first`, unless NULL, starts the block, and `last` ends it.
static void write_block(Generator *g, const char *first, void (*last)(Generator *g)) {
    uint32_t outer = LEN(g->variables);
    add_line(g, "{");
    g->depth++;
    if (first)
        add_line(g, first);
    write_statements(g, 3);
    if (last)
        last(g);
    g->depth--;
    add_line(g, "}");
    arrsetlen(g->variables, outer);
}

// Mixes in a part of each variable, so that most statements matter.
void write_return(Generator *g) {
    Text sum = NULL;
    uint32_t terms = 0;
    FOR_EACH (variable, g->variables) {
        Variable *all = g->variables, *only = NULL;
        arrput(only, variable);
        g->variables = only;
        const char *part = random_place(g, 'f', false, 0);
        g->variables = all;
        if (part)
            text_printf(&sum, "%s%s", !terms ? "" : terms % 2 ? " - " : " + ", part);
        terms += part != NULL;
    }
    const char *mixed = terms ? format("sin(0.5 * (%s))", sum) : "0.5";
    if (g->kernel_exit)
        add_line(g, format("output[me] = %s + %s;%s", random_expression(g, 't', 1), mixed, g->kernel_exit));
    else if (!g->result)
        add_line(g, "return;");
    else if (g->result == 'f' || g->result == '2' || g->result == '3')
        add_line(g,
                 format("return 0.5 * (%s + %s);", random_expression(g, g->result == 'f' ? 't' : g->result, 1), mixed));
    else
        add_line(g, format("return %s;", random_expression(g, g->result, 1)));
}

static void write_exit(Generator *g) {
    const char *label = LEN(g->loops) ? g->loops[below(g, LEN(g->loops))] : NULL;
    if (!LEN(g->loops) || one_in(g, 5))
        write_return(g);
    else if (label)
        add_line(g, format("break %s;", label));
    else
        add_line(g, one_in(g, 2) ? "break;" : "continue;");
}

static void write_if(Generator *g) {
    add_line(g, expand_template(g, "if ($b)", 2));
    write_block(g, NULL, one_in(g, LEN(g->loops) ? 2 : 5) ? write_exit : NULL);
    if (one_in(g, 2)) {
        add_line(g, "else");
        write_block(g, NULL, one_in(g, 8) ? write_exit : NULL);
    }
}

static void write_switch(Generator *g) {
    static const char *const labels[] = {"case 0:", "case 1: case 4:", "case 3:", "default:"};
    add_line(g, expand_template(g, "switch ($i % 5)", 1));
    add_line(g, "{");
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        if (i && one_in(g, 3))
            continue;
        add_line(g, labels[i]);
        write_block(g, NULL, NULL);
        if (!one_in(g, 3))
            add_line(g, "break;");
    }
    add_line(g, "}");
}

// The right bound, one that is too small, a generous one, or none.
static const char *loop_attribute(Generator *g, uint32_t trips, bool constant) {
    if (constant && trips <= 4 && one_in(g, 4))
        return "[ForceUnroll] ";
    if (g->uses & (USES_EFFECTS | USES_KERNEL))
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
    return text ? expand_template(g, text, 1) : NULL;
}

static void write_loop(Generator *g) {
    uint32_t trips = g->work == 1 && one_in(g, 12) ? 20 + below(g, LONG_LOOP - 20) : 2 + below(g, 5);
    if (g->work * trips > WORK_LIMIT)
        return;
    uint32_t index = below(g, COUNT_OF(loop_forms)), outer_work = g->work;
    const LoopForm *form = &loop_forms[index];
    const char *counter = new_name(g, 'i'), *label = one_in(g, 5) ? new_name(g, 'l') : NULL;
    if (form->before)
        add_line(g, fill_loop_form(g, form->before, counter, trips));
    g->work *= trips;
    g->most_work = MAX(g->most_work, g->work);
    const char *attribute = loop_attribute(g, trips, index < CONSTANT_LOOP_FORMS);
    const char *head = fill_loop_form(g, form->head, counter, trips),
               *first = fill_loop_form(g, form->first, counter, trips);
    add_line(g, format("%s%s%s", label ? format("%s: ", label) : "", attribute, head));
    declare(g, strstr(form->head, "uint I") ? format("int(%s)", counter) : counter, 'i', false);
    arrput(g->loops, label);
    write_block(g, first, NULL);
    (void)arrpop(g->loops);
    if (form->after)
        add_line(g, fill_loop_form(g, form->after, counter, trips));
    g->work = outer_work;
    if (strstr(form->head, "int I")) // otherwise later code may read the counter's last value
        (void)arrpop(g->variables);
}

static void write_call(Generator *g) {
    const Helper *helper = &g->helpers[below(g, LEN(g->helpers))];
    const char *text = call_text(g, helper, 1), *name = new_name(g, 'v');
    if (text && helper->result) {
        add_line(g, format("%s %s = %s;", type_of_kind(helper->result), name, text));
        declare(g, name, helper->result, true);
    } else if (text) {
        add_line(g, format("%s;", text));
    }
}

void write_statement(Generator *g) {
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
            add_line(g, text);
        else
            write_declaration(g);
    }
}

static void write_statements(Generator *g, uint32_t most) {
    for (uint32_t count = 1 + below(g, g->statements_left > 0 ? most : 1); count; count--)
        write_statement(g);
}
