// What sd-gradcheck says, as text and as JSON.
#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#include "tools/gradcheck/gradcheck.h"

static const char *const verdict_names[VERDICT_COUNT] = {"ok", "wrong", "error", "inconclusive", "skipped"};
static const char *const verdict_colours[VERDICT_COUNT] = {"32", "1;31", "1;31", "33", "2"};
static const char *const mode_words[MODE_COUNT] = {"forward", "reverse"};

static const char *reproduction(const Gradcheck *check, const char *command) {
    Text text = NULL;
    const char *option = check->is_of_kernel ? "--entry" : "--func";
    text_printf(&text, "%s %s %s --samples 1 --seed %" PRIu64, command, option, shell_quote(check->function->name),
                check->disagreement.seed);
    FOR_EACH (argument, check->disagreement.arguments)
        text_printf(&text, " --set %s", shell_quote(argument));
    return text;
}

// ---- Text ----

// The name that the user gave it.
static const char *rule_name(const Function *rule) {
    FOR_INSTS_DEEP (inst, rule->body)
        if (is_wrapper(rule) && inst->op == OP_CALL && (inst->callee->loc.line || is_wrapper(inst->callee)))
            return rule_name(inst->callee);
    return rule->name;
}

static void print_numbers(Text *out, const Gradcheck *check) {
    const Disagreement *found = &check->disagreement;
    if (found->input)
        text_printf(out, ": the slope of %s by %s\n", found->output, found->input);
    else
        text_printf(out, ": the value of %s that the forward derivative gives\n", found->output);
    for (Mode mode = 0; mode < (found->input ? MODE_COUNT : 1); mode++) {
        if (check->unavailable[mode])
            continue;
        const Function *rule = check->function->rules[mode];
        text_printf(out, "    %-12s %.9g%s", mode_words[mode], found->slopes[mode],
                    found->wrong[mode] ? "  <- wrong" : "");
        text_append(out, found->wrong[mode] && rule ? format(", from the custom rule '%s'\n", rule_name(rule)) : "\n");
    }
    if (isnan(found->expected))
        text_append(out, "    the modes differ at a kink\n");
    else
        text_printf(out, "    %-12s %.9g\n", found->input ? "differences" : "function", found->expected);
}

static void print_disagreement(Text *out, const Gradcheck *check, const char *command) {
    if (check->disagreement.kind == WRONG_LEFTOVER)
        text_printf(out,
                    ": the reverse kernel changes %s\n    if a rule keeps a gradient there, say so with --gradient\n",
                    check->disagreement.output);
    else
        print_numbers(out, check);
    text_printf(out, "    reproduce:   %s\n", reproduction(check, command));
}

void print_gradcheck(Text *out, const Gradcheck *check, const char *command, bool colour) {
    Loc loc = check->function->loc;
    if (colour)
        text_printf(out, "\033[%sm%s\033[0m", verdict_colours[check->verdict], verdict_names[check->verdict]);
    else
        text_append(out, verdict_names[check->verdict]);
    text_printf(out, " %s", check->function->name);
    if (loc.line)
        text_printf(out, " (%s:%u)", source_path(loc.file), loc.line);
    if (check->verdict == VERDICT_WRONG) {
        print_disagreement(out, check, command);
    } else if (check->verdict == VERDICT_OK) {
        text_printf(out, ": %" PRIu64 " slopes agree at %u input%s", check->tally.agreed, check->samples,
                    check->samples == 1 ? "" : "s");
        if (check->tally.kinks)
            text_printf(out, ", %" PRIu64 " at kinks", check->tally.kinks);
        if (check->tally.undecided)
            text_printf(out, ", %" PRIu64 " undecided", check->tally.undecided);
        text_append(out, "\n");
    } else {
        text_printf(out, ": %s\n", check->reason);
    }
    bool is_refused = check->messages && check->verdict == VERDICT_ERROR;
    for (Mode mode = 0; mode < MODE_COUNT && !is_refused; mode++)
        if (check->unavailable[mode])
            text_printf(out, "    %s mode not checked: %s\n", mode_words[mode], check->unavailable[mode]);
    if (is_refused || (check->messages && check->verdict == VERDICT_WRONG))
        FOR_EACH_OF (line, split_text(check->messages, '\n'))
            text_printf(out, "    %s\n", line);
}

// ---- JSON ----

// JSON has no infinities.
static json_t *json_slope(double number) {
    if (isfinite(number))
        return json_real(number);
    return json_string(isnan(number) ? "nan" : number > 0 ? "inf" : "-inf");
}

static json_t *json_disagreement(const Gradcheck *check, const char *command) {
    const Disagreement *found = &check->disagreement;
    json_t *wrong = json_array(), *arguments = json_object();
    json_t *object = json_pack("{ss ss? so so so sI ss?}", "output", found->output, "input", found->input, "expected",
                               json_slope(found->expected), "wrong", wrong, "arguments", arguments, "seed",
                               (json_int_t)found->seed, "reproduce", reproduction(check, command));
    if (found->kind == WRONG_LEFTOVER)
        json_array_append_new(wrong, json_string(mode_words[MODE_BWD]));
    for (Mode mode = 0; object && found->kind != WRONG_LEFTOVER && mode < (found->input ? MODE_COUNT : 1); mode++) {
        if (!check->unavailable[mode])
            json_object_set_new(object, mode_words[mode], json_slope(found->slopes[mode]));
        if (found->wrong[mode])
            json_array_append_new(wrong, json_string(mode_words[mode]));
    }
    FOR_EACH (argument, found->arguments)
        if (object)
            json_object_set_new(arguments, intern_span(argument, strcspn(argument, "=")),
                                json_string(strchr(argument, '=') + 1));
    return object;
}

static json_t *json_check(const Gradcheck *check, const char *command) {
    Loc loc = check->function->loc;
    json_t *object = json_object(), *unchecked = json_object();
    json_object_set_new(object, "function", json_string(check->function->name));
    if (loc.line) {
        json_object_set_new(object, "file", json_string(source_path(loc.file)));
        json_object_set_new(object, "line", json_integer(loc.line));
    }
    json_object_set_new(object, "verdict", json_string(verdict_names[check->verdict]));
    json_object_set_new(object, "reason", check->reason ? json_string(check->reason) : json_null());
    json_object_set_new(object, "samples", json_integer(check->samples));
    json_object_set_new(object, "agreed", json_integer((json_int_t)check->tally.agreed));
    json_object_set_new(object, "kinks", json_integer((json_int_t)check->tally.kinks));
    json_object_set_new(object, "undecided", json_integer((json_int_t)check->tally.undecided));
    for (Mode mode = 0; mode < MODE_COUNT; mode++)
        if (check->unavailable[mode])
            json_object_set_new(unchecked, mode_words[mode], json_string(check->unavailable[mode]));
    json_object_set_new(object, "unchecked_modes", unchecked);
    if (check->messages)
        json_object_set_new(object, "messages", json_string(check->messages));
    if (check->verdict == VERDICT_WRONG)
        json_object_set_new(object, "disagreement", json_disagreement(check, command));
    return object;
}

static int append_json(const char *bytes, size_t size, void *out) {
    text_append_span(out, bytes, size);
    return 0;
}

void print_gradchecks_json(Text *out, const Gradcheck *checks, const char *command) {
    json_t *functions = json_array();
    for (uint32_t i = 0; i < LEN(checks); i++)
        json_array_append_new(functions, json_check(&checks[i], command));
    json_t *report = json_pack("{so}", "functions", functions);
    json_dump_callback(report, append_json, out, JSON_INDENT(2));
    text_append(out, "\n");
    json_decref(report);
}
