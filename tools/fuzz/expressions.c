// Random expressions, from the templates of grammar.c.
#include "tools/fuzz/generator.h"

enum { TRIES = 12 };

const char *type_of_kind(char kind) {
    static const char *const names[128] = {
        [0] = "void",        ['f'] = "float",    ['2'] = "float2", ['3'] = "float3",  ['4'] = "float4",
        ['m'] = "float2x2",  ['a'] = "float[4]", ['p'] = "Pack",   ['q'] = "Pack[2]", ['i'] = "int",
        ['w'] = "float[24]", ['l'] = "float",    ['n'] = "Note"};
    return names[(int)kind];
}

char random_kind(Generator *g) {
    if (g->uses & USES_AGGREGATES && one_in(g, 3))
        return one_of(g, "aaappw");
    if (g->uses & USES_VECTORS && one_in(g, 3))
        return one_of(g, "2233m");
    return 'f';
}

const char *random_place(Generator *g, char kind, bool writable, int fuel) {
    for (int try = 0; try < 3 * TRIES && g->variables; try++) {
        uint32_t first = below(g, LEN(g->variables)), second = below(g, LEN(g->variables)), matches = 0;
        Variable variable = g->variables[MAX(first, second)];
        const Path *chosen = NULL;
        for (const Path *path = paths; path->from; path++)
            if (path->from == variable.kind && path->to == kind && one_in(g, ++matches))
                chosen = path;
        if (chosen && (variable.writable || !writable))
            return format("%s%s", variable.name,
                          expand_template(g, chosen->text, MIN(fuel, 1) - one_in(g, 2) - (fuel <= 0)));
    }
    return NULL;
}

// One of the program's rarer uses, whose few templates would otherwise be lost among the rest; or 0.
static Uses choose_focus(Generator *g) {
    Uses focus = 0;
    uint32_t matches = 0;
    for (Uses rest = one_in(g, 3) ? g->uses & ~USES_LANGUAGE : 0; rest; rest &= rest - 1)
        if (one_in(g, ++matches))
            focus = rest & -rest;
    return focus;
}

static const Template *choose_template(Generator *g, char kind, Uses focus) {
    const Template *chosen = NULL;
    uint32_t matches = 0;
    for (const Template *each = templates; each->kind; each++)
        if (each->kind == kind && !(each->needs & ~g->uses) && !(focus & ~each->needs) && one_in(g, ++matches))
            chosen = each;
    return chosen || !focus ? chosen : choose_template(g, kind, 0);
}

const char *from_template(Generator *g, char kind, int fuel) {
    for (int try = 0; try < TRIES; try++) {
        const Template *chosen = choose_template(g, kind, choose_focus(g));
        if (!chosen)
            return NULL;
        // One loss to a program, so that the compiler's error for one cannot hide its silence on another.
        g->uses &= ~(chosen->needs & USES_LOSS);
        const char *text = expand_template(g, chosen->text, fuel);
        if (text)
            return text;
    }
    return NULL;
}

static const char *argument_for(Generator *g, const Helper *helper, int index, int fuel) {
    char kind = helper->params[index];
    if (index == helper->written)
        return random_place(g, kind, true, 1);
    // A rule that stores would take the argument's derivative, wherever the result goes.
    bool may_lose = g->may_lose;
    g->may_lose &= !helper->may_store_by_rule;
    const char *text = random_expression(g, kind == 'f' ? 't' : kind, fuel);
    g->may_lose = may_lose;
    return text;
}

const char *call_text(Generator *g, const Helper *helper, int fuel) {
    if (g->work * helper->work > WORK_LIMIT || (g->is_plain && helper->may_store_by_rule))
        return NULL;
    Text text = NULL;
    for (int i = 0; helper->params[i]; i++) {
        const char *argument = argument_for(g, helper, i, fuel);
        if (!argument)
            return NULL;
        text_printf(&text, "%s, ", argument);
    }
    g->most_work = MAX(g->most_work, g->work * helper->work);
    return format("%s(%s%s %% 4)", helper->name, text, random_expression(g, 'i', 0));
}

static const char *simplest(Generator *g, char kind) {
    switch (kind) {
    case 'i': return one_in(g, 2) ? "n" : expand_template(g, "$k", 0);
    case 'b': return expand_template(g, one_in(g, 2) ? "($t > $c)" : "($i % 2 == 1)", 0);
    case '2': return expand_template(g, "float2($t, $t)", 0);
    case '3': return expand_template(g, "float3($t, $2)", 0);
    case 'm': return expand_template(g, "float2x2($2, $2)", 0);
    case 'a': return expand_template(g, "makeArray($t, $2)", 0);
    case 'w': return expand_template(g, "makeRow($t, $t)", 0);
    case 'p': return expand_template(g, "makePack($t, $2, n)", 0);
    case 'n': return expand_template(g, "Note($t, $l)", 0);
    case 'l': return expand_template(g, one_in(g, 2) ? "square($t)" : "$t", 0);
    default: return expand_template(g, "$c", 0);
    }
}

static const char *any_expression(Generator *g, char kind, int fuel) {
    char stored = kind == 't' ? 'f' : kind;
    const char *text = NULL;
    if (fuel > 0 && g->helpers && one_in(g, 3)) {
        const Helper *helper = &g->helpers[below(g, LEN(g->helpers))];
        text = helper->result == stored && helper->written < 0 ? call_text(g, helper, fuel - 1) : NULL;
    }
    if (!text && fuel > 0 && !one_in(g, strchr("apmiw", kind) ? 2 : 5))
        text = from_template(g, kind, fuel - 1);
    if (!text && fuel >= 0 && !one_in(g, 12))
        text = random_place(g, stored, false, fuel);
    if (!text && kind == 'i' && g->variables) {
        Variable variable = g->variables[below(g, LEN(g->variables))];
        text = variable.kind == 'i' ? variable.name : NULL;
    }
    return text ? text : simplest(g, kind);
}

const char *random_expression(Generator *g, char kind, int fuel) {
    bool may_lose = g->may_lose;
    if (kind == 't' && may_lose && g->uses & USES_DROPS && fuel >= 0 && one_in(g, 4))
        kind = 'l';
    g->may_lose |= strchr("biln", kind) != NULL;
    const char *text = any_expression(g, kind, fuel);
    g->may_lose = may_lose;
    return text;
}

const char *expand_template(Generator *g, const char *text, int fuel) {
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
        case '@': piece = random_place(g, text[1], true, 1); break;
        case 'x': piece = last_place = random_place(g, 'f', false, 0); break;
        case 'y': piece = last_place; break;
        case 'u': piece = last_name = new_name(g, 'u'); break;
        case 'v': piece = last_name; break;
        case 'c': piece = format("(%.3f)", ((int)below(g, 8) * 2 - 7) / 8.0); break;
        case 'k': piece = format("%u", 1 + below(g, 4)); break;
        case 'r': piece = random_expression(g, 't', 1); break;
        default: piece = random_expression(g, text[1], fuel);
        }
        if (!piece)
            return NULL;
        text_append(&out, piece);
        text += 2;
    }
    return out ? out : "";
}
