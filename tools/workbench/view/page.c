// Writes the page: page.html, with page.css and page.js, and all that it shows as one JSON value.
#include "tools/workbench/json_text.h"
#include "tools/workbench/plan_report.h"
#include "tools/workbench/view/view.h"

#include <fnmatch.h>
#include <sys/stat.h>

#define EMBED(name, path)                                                                   \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden")))
EMBED(page_html, "tools/workbench/view/page.html");
EMBED(page_css, "tools/workbench/view/page.css");
EMBED(page_js, "tools/workbench/view/page.js");

typedef struct {
    uint16_t key; // a Loc's file
    uint32_t value;
} FileNumber;

// A source line as the page knows it: one number, with the file above the line; 0 for none.
static json_t *place_json(FileNumber **files, Loc loc) {
    if (!loc.line)
        return json_integer(0);
    if (hmgeti(*files, loc.file) < 0) {
        uint32_t number = (uint32_t)hmlenu(*files);
        hmput(*files, loc.file, number);
    }
    return json_integer((json_int_t)hmget(*files, loc.file) << 32 | loc.line);
}

static json_t *text_or_null(const char *text) { return text ? json_from_text(text) : json_null(); }

static json_t *stage_json(FileNumber **files, const ViewStage *stage) {
    json_t *origins = json_array();
    FOR_EACH (origin, stage->origins)
        json_array_append_new(origins, place_json(files, origin));
    return json_pack("{so so sb so so so si}", "name", json_from_text(stage->name), "group", text_or_null(stage->group),
                     "isCode", stage->is_code, "text", text_or_null(stage->text), "origins", origins, "diff",
                     text_or_null(stage->diff), "instructions", stage->instructions);
}

static json_t *profile_of_kernel(FileNumber **files, const ViewProfile *profile) {
    json_t *rows = json_array();
    FOR_EACH (line, profile->lines) {
        json_t *row = json_pack("[o]", place_json(files, line.loc));
        for (int column = 0; column < PROFILE_COLUMN_COUNT; column++)
            json_array_append_new(row, json_integer((json_int_t)line.counts[column]));
        json_array_append_new(rows, row);
    }
    return json_pack("{so so so}", "kernel", json_from_text(profile->kernel), "failure", text_or_null(profile->failure),
                     "rows", rows);
}

// IR holds only the paths of its sources. It could name any file, so only Slang is copied into the page.
static const char *text_of_file(uint16_t file) {
    size_t size = 0;
    const char *text = source_text(file, &size), *path = source_path(file);
    if (text)
        return intern_span(text, strnlen(text, size));
    Text contents = NULL;
    struct stat status;
    if (fnmatch("*.slang*", path, 0) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        read_file(path, &contents);
    return contents;
}

static json_t *view_json(const View *view) {
    FileNumber *files = NULL;
    json_t *stages = json_array(), *profiles = json_array(), *remarks = json_array(), *sources = json_array();
    FOR_EACH (stage, view->stages)
        json_array_append_new(stages, stage_json(&files, &stage));
    FOR_EACH (profile, view->profiles)
        json_array_append_new(profiles, profile_of_kernel(&files, &profile));
    FOR_EACH_OF (remark, plan_remarks(view->plan))
        json_array_append_new(remarks, json_pack("{so so}", "place", place_json(&files, remark.loc), "text",
                                                 json_from_text(remark.text)));
    for (size_t i = 0; i < hmlenu(files); i++)
        json_array_append_new(sources, json_pack("{so so}", "path", json_from_text(source_path(files[i].key)), "text",
                                                 text_or_null(text_of_file(files[i].key))));
    json_t *measures = json_array();
#define X(id, key, heading) json_array_append_new(measures, json_string(key));
    PROFILE_COLUMNS(X)
#undef X
    return json_pack("{so so so so so so so}", "title", json_from_text(view->title), "failure",
                     text_or_null(view->failure), "sources", sources, "stages", stages, "measures", measures,
                     "profiles", profiles, "remarks", remarks);
}

// With no `<` in it, nothing that a user wrote can end the script element.
static void append_data(Text *page, const View *view) {
    for (const char *rest = json_to_text(view_json(view), JSON_COMPACT); *rest;) {
        size_t length = strcspn(rest, "<");
        text_append_span(page, rest, length);
        text_append(page, rest[length] ? "\\u003c" : "");
        rest += length + (rest[length] != 0);
    }
}

// Copies the template up to a marker, and returns what follows that.
static const char *copy_until(Text *page, const char *template, const char *marker) {
    const char *found = strstr(template, marker);
    text_append_span(page, template, (size_t)(found - template));
    return found + strlen(marker);
}

Text view_page(const View *view) {
    Text page = NULL;
    const char *rest = copy_until(&page, page_html, "@STYLE@");
    text_append(&page, page_css);
    rest = copy_until(&page, rest, "@DATA@");
    append_data(&page, view);
    rest = copy_until(&page, rest, "@SCRIPT@");
    text_append(&page, page_js);
    text_append(&page, rest);
    return page;
}
