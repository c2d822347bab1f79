// A pass named NAME that only prints its option.
#include "passes/registry.h"

#include <stdio.h>

static void greet(Module *module, const PassOptions *options) {
    (void)module;
    fprintf(stderr, "%s\n", pass_option(options, "word"));
}

const Pass sd_plugin_pass = {.name = NAME, .run_with_options = greet, .options = PASS_OPTIONS({"word", "TEXT", "this"})};
