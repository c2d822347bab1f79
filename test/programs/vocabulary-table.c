// Prints the manual's tables of attributes, qualifiers and options.
#include "frontend/vocabulary.h"

#include <stdio.h>

static const struct {
    const char *title, *introduction, *before, *after;
} sections[WORD_KIND_COUNT] = {
    [WORD_ATTRIBUTE] = {"Attributes",
                        "Case does not matter, and `vk_binding` is `vk::binding`. An attribute that is neither here "
                        "nor defined by the program\ngets a warning. If it is within a few letters of one that is "
                        "here, it is an error.",
                        "[", "]"},
    [WORD_QUALIFIER] = {"Qualifiers", "No other word can stand before a declaration.", "", ""},
    [WORD_LAYOUT] = {"Layouts",
                     "These stand in `layout(...)`, as does a texture's format, such as `rgba8`. Any other word there "
                     "is an error.",
                     "", ""},
    [WORD_SEMANTIC] = {"Semantics",
                       "Any other semantic that starts with `SV_` is an error where a kernel takes it. The rest are "
                       "names for data that passes\nbetween other stages, so a kernel's parameter that has one is a "
                       "uniform.",
                       "", ""},
    [WORD_STAGE] = {"Stages",
                    "An entry point of another stage is an error if it is in an input file, unless `-entry` chooses a "
                    "kernel or no code is\nwritten. It may stand in an imported module.",
                    "", ""},
    [WORD_PRAGMA] = {"Pragmas", "Any other pragma gets a warning.", "#pragma ", ""},
    [WORD_OPTION] = {"Options",
                     "`sdc` ignores these, and `-W`. It honours [the others that it takes](tools.md), and any other "
                     "option is an error.",
                     "-", ""},
};

int main(void) {
    static const char *const treatments[] = {[HONOURED] = "Honoured", [IGNORED] = "Ignored", [REFUSED] = "Refused"};
    puts("# Attributes, qualifiers and options\n\n"
         "What sd reads, it honours or refuses. It ignores a word only if that cannot change a result. A refused word "
         "may stand in\na program, but is an error where a kernel reaches it. `make docs` generates this page from "
         "`frontend/vocabulary.def`,\nwhich also drives the compiler.");
    for (const Word *word = vocabulary; word->name; word++) {
        if (word == vocabulary || word[-1].kind != word->kind)
            printf("\n## %s\n\n%s\n\n| words | treatment | effect or reason |\n| --- | --- | --- |\n",
                   sections[word->kind].title, sections[word->kind].introduction);
        printf("%s`%s%s%s`", word->reason ? "| " : ", ", sections[word->kind].before, word->name,
               sections[word->kind].after);
        if (word[1].reason || !word[1].name)
            printf(" | %s | %s |\n", treatments[word->treatment], word_reason(word));
    }
    return 0;
}
