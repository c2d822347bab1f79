// Turns IR and emitted code into columns of lines that know where in the source they come from.
#include "ir/forms/formats.h"
#include "tools/driver/support.h"
#include "tools/workbench/ir_text.h"
#include "tools/workbench/view/view.h"

#include <stdlib.h>

static Loc *origins_by_line(const char *text, const PrintedPlace *places) {
    Loc *origins = NULL;
    const char *line = text;
    FOR_EACH (place, places) {
        for (; line < text + place.offset; line += strcspn(line, "\n") + 1)
            arrput(origins, NO_LOC);
        arrput(origins, place.loc);
        line += strcspn(line, "\n") + 1;
    }
    return origins;
}

void view_add_ir(View *view, const char *name, const char *group, Module *module) {
    PrintedPlace *places = NULL;
    Snapshot now = snapshot_with_places(name, module, &places);
    ViewStage stage = {name, group, .text = now.text};
    FOR_EACH (function, module->functions)
        stage.instructions += block_size(function->body);
    if (view->latest.text && equal(view->latest.text, now.text)) {
        arrfree(stage.text);
    } else {
        stage.origins = origins_by_line(now.text, places);
        stage.diff = view->latest.text ? diff_snapshots(view->latest, now, 0) : NULL;
        view->latest = now;
    }
    arrfree(places);
    arrput(view->stages, stage);
}

// ---- Emitted code ----

static const char *after_word(const char *line, const char *word) {
    line += strspn(line, " ");
    return strncmp(line, word, strlen(word)) == 0 ? line + strlen(word) : NULL;
}

// Of the path in the string at `quote`.
static uint16_t file_named(const char *quote) {
    Text path = NULL;
    for (const char *at = quote + 1; at < quote + ir_token_length(quote) - 1; at++) {
        at += *at == '\\';
        text_append_span(&path, at, 1);
    }
    return source_register(path ? path : "", NULL, 0);
}

static void add_line(ViewStage *stage, const char *line, Loc origin) {
    text_printf(&stage->text, "%s\n", line);
    arrput(stage->origins, origin);
}

static void read_source_code(ViewStage *stage, const char **lines) {
    Loc current = NO_LOC;
    FOR_EACH (line, lines) {
        const char *directive = after_word(line, "#line ");
        if (directive) {
            current.line = (uint32_t)strtoul(directive, NULL, 10);
            if (strchr(directive, '"'))
                current.file = file_named(strchr(directive, '"'));
            continue;
        }
        bool is_only_braces = !line[strspn(line, " {}")];
        add_line(stage, line, is_only_braces ? NO_LOC : current);
        if (equal(line, "}"))
            current.line = 0;
    }
}

static void read_assembly(ViewStage *stage, const char **lines) {
    struct {
        const char *key;
        uint16_t value;
    } *files = NULL;
    Loc current = NO_LOC;
    FOR_EACH (line, lines) {
        const char *id = line + strspn(line, " "), *operands = after_word(line, "OpLine ");
        const char *string = after_word(id + strcspn(id, " "), "= OpString ");
        if (string) {
            const char *label = intern_span(id, strcspn(id, " "));
            hmput(files, label, file_named(string));
        }
        if (operands) {
            const char *label = intern_span(operands, strcspn(operands, " "));
            current = (Loc){(uint32_t)strtoul(operands + strlen(label), NULL, 10), 0, hmget(files, label)};
            continue;
        }
        if (strstr(line, "= OpLabel") || after_word(line, "OpFunctionEnd"))
            current = NO_LOC;
        add_line(stage, line, current);
    }
}

void view_add_code(View *view, Target target, const char *code) {
    ViewStage stage = {target_info[target].title, .is_code = true};
    (target == TARGET_SPIRV ? read_assembly : read_source_code)(&stage, split_text(code, '\n'));
    arrput(view->stages, stage);
}
