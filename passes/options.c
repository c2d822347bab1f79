#include "passes/registry.h"

#include <math.h>
#include <stdlib.h>

const char **split_outside_brackets(const char *text, char separator) {
    const char **pieces = NULL, *start = text;
    for (int depth = 0;; text++) {
        depth += (*text == '(') - (*text == ')');
        if (*text && (*text != separator || depth > 0))
            continue;
        if (text > start)
            arrput(pieces, intern_span(start, (size_t)(text - start)));
        if (!*text)
            return pieces;
        start = text + 1;
    }
}

static const PassOption *find_option(const PassOption *declared, const char *name) {
    for (; declared && declared->name; declared++)
        if (equal(declared->name, name))
            return declared;
    return NULL;
}

// ---- Checking ----

static bool is_whole_number(const char *text) {
    return *text && !text[strspn(text, "0123456789")] && strtod(text, NULL) <= UINT32_MAX;
}

static bool is_number(const char *text) {
    char *end;
    return isfinite(strtod(text, &end)) && end > text && !*end;
}

static bool is_choice(const char *choices, const char *word) {
    FOR_EACH_OF (choice, split_outside_brackets(choices, '|'))
        if (equal(choice, word))
            return true;
    return false;
}

// NULL if the value will do.
static const char *wanted_instead(const char *argument, const char *value) {
    if (!argument)
        return !*value || is_choice("yes|no", value) ? NULL : "yes or no";
    if (equal(argument, "N"))
        return is_whole_number(value) ? NULL : "a whole number below 2^32";
    if (equal(argument, "X"))
        return is_number(value) ? NULL : "a number";
    if (strchr(argument, '|'))
        return is_choice(argument, value) ? NULL : argument;
    return NULL;
}

const char *pass_argument_fault(const PassOption *declared, PassArgument argument) {
    const PassOption *option = find_option(declared, argument.name);
    if (!option) {
        Text known = NULL;
        for (; declared && declared->name; declared++)
            text_printf(&known, "%s%s", known ? ", " : "its options are ", declared->name);
        return format("'%s' has no option '%s'; %s", argument.pass, argument.name, known ? known : "it takes none");
    }
    const char *wanted = wanted_instead(option->argument, argument.value);
    if (!wanted)
        return NULL;
    return format("the option '%s' of '%s' takes %s, not '%s'", argument.name, argument.pass, wanted, argument.value);
}

// ---- Setting and reading ----

void set_pass_option(PassOptions *options, const char *pass, const char *name, const char *value) {
    arrput(options->arguments, ((PassArgument){pass, name, value}));
}

// What was given for the whole run comes last, so that it overrides the arguments in the list of `opt`.
static const char **values_given(const PassOptions *options, const char *name) {
    const Pass *pass = options->running;
    if (!find_option(pass->options, name))
        fail(NO_LOC, "'%s' reads the option '%s', which it does not declare", pass->name, name);
    const char **values = NULL;
    FOR_EACH (argument, pass->arguments)
        if (equal(argument.name, name))
            arrput(values, argument.value);
    FOR_EACH (argument, options->arguments)
        if (equal(argument.pass, pass->name) && equal(argument.name, name))
            arrput(values, argument.value);
    return values;
}

const char *pass_option(const PassOptions *options, const char *name) {
    const char **values = values_given(options, name);
    return values ? arrlast(values) : NULL;
}

bool pass_flag(const PassOptions *options, const char *name) {
    const char *value = pass_option(options, name);
    return value && !equal(value, "no");
}

uint32_t pass_number(const PassOptions *options, const char *name, uint32_t otherwise) {
    const char *value = pass_option(options, name);
    return value ? (uint32_t)strtoul(value, NULL, 10) : otherwise;
}

double pass_real(const PassOptions *options, const char *name, double otherwise) {
    const char *value = pass_option(options, name);
    return value ? strtod(value, NULL) : otherwise;
}

const char **pass_list(const PassOptions *options, const char *name) {
    const char **items = NULL;
    FOR_EACH_OF (value, values_given(options, name))
        FOR_EACH_OF (item, split_outside_brackets(value, ','))
            arrput(items, item);
    return items;
}
