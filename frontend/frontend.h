// Slang source to high IR.
#ifndef SD_FRONTEND_FRONTEND_H
#define SD_FRONTEND_FRONTEND_H

#include "ir/target/host_options.h"

typedef struct {
    const char *path;
    const char *text; // followed by a NUL; NULL to read `path`
    size_t size;
} SourceInput;

// The lists are stb_ds arrays.
typedef struct {
    SourceInput *inputs;
    const char **defines; // "NAME" or "NAME=VALUE"
    const char **include_paths;
    const char **conformances; // "Type:Interface=ID", beside those in TEST_INPUT comments
    // With no entries, the roots are the kernels and exports or, if there are none, every plain function.
    const char **entries;
    bool row_major;              // the layout of matrices that do not declare one
    bool zero_initialize;        // local variables that have no initial value
    const char *fp_mode;         // "precise" makes all arithmetic so; NULL, "default" and "fast" do not
    const char *version;         // of the language, for files with no `#language`; NULL for the legacy one
    bool unscoped_enums;         // every enum but an `enum class` is as if marked [UnscopedEnum]
    bool allow_glsl;             // every module imports `glsl`
    bool allow_lost_derivatives; // give zeros where a derivative is dropped, and no error
    bool only_checks;            // the module will not be used, so what it leaves to other modules is no error
    bool export_differentiable;  // also export each differentiable function that is not generic
    bool skips_other_stages;     // for tools that write no code: entry points of other stages are then no error
    bool skips_test_types;       // leave out the conformances in TEST_INPUT comments
    HostOptions host;            // what loads a module applies them, to IR too; the front end reads only `profiles`
    const char ***files_read;    // unless NULL, receives each path that was read
} FrontendOptions;

static inline bool is_precise_mode(const FrontendOptions *options) {
    return options->fp_mode && equal(options->fp_mode, "precise");
}

// Fails if the program has errors.
Module *compile_slang(const FrontendOptions *options);

#endif
