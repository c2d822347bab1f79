// Loads the input files with what they import and include, and indexes their declarations.
#include "frontend/check/check.h"
#include <stdlib.h>

enum { MAX_IMPORT_DEPTH = 200 };

static Unit *load_unit(Checker *c, SourceInput input, uint32_t depth);

static void add_units(Unit ***list, Unit **more) {
    FOR_EACH (unit, more) {
        bool known = false;
        FOR_EACH (listed, *list)
            known |= listed == unit;
        if (!known)
            arrput(*list, unit);
    }
}

// One file may be reached by several spellings of its path.
static const char *canonical_path(const char *path) {
    char *real = realpath(path, NULL);
    path = intern(real ? real : path);
    free(real);
    return path;
}

static const char *find_module_file(Checker *c, const Decl *directive) {
    size_t length = strlen(directive->name);
    bool has_suffix = length > 6 && equal(directive->name + length - 6, ".slang");
    const char *name = has_suffix ? directive->name : format("%s.slang", directive->name);
    const char *path = find_source_file(c->options, directive->loc, name);
    if (path)
        return path;
    char *hyphenated = memcpy(allocate(strlen(name) + 1), name, strlen(name));
    for (char *at = hyphenated; (at = strchr(at, '_'));)
        *at = '-';
    path = find_source_file(c->options, directive->loc, hyphenated);
    if (!path) {
        report_error(directive->loc, "cannot find '%s'", name);
        report_note(NO_LOC, "name the folder that holds it with -I");
    }
    return path;
}

// A `cbuffer` block is a constant buffer of a struct, whose members can be named directly.
static void expand_cbuffer(Checker *c, Decl *block) {
    Decl *contents = new_decl(DECL_STRUCT, format("SLANG_ParameterGroup_%s", block->name), block->parent, block->loc);
    contents->members = block->members;
    block->members = NULL;
    FOR_EACH (member, contents->members) {
        member->parent = contents;
        info(member)->variable.cbuffer = block;
        member->modifiers &= ~(uint32_t)(MOD_UNIFORM | MOD_CONST);
        declare_global(c, member);
    }
    info(block)->type = builtin_type(c, BUILTIN_CONSTANT_BUFFER, self_term(c, contents), NULL, NULL);
    info(block)->progress[STEP_HEADER] = FINISHED;
}

static Decl *load_file(Checker *c, Unit *unit, SourceInput input, uint32_t depth);

// Its declarations are a part of the core library.
static void import_glsl(Checker *c, Unit *unit, bool is_exported) {
    if (!c->glsl) {
        c->glsl = NEW(Unit);
        arrput(c->glsl->exported, c->glsl);
    }
    add_units(&unit->visible, c->glsl->exported);
    if (is_exported)
        add_units(&unit->exported, c->glsl->exported);
}

// A program's own file of that name comes first.
static bool imports_built_in_glsl(Checker *c, const Decl *directive) {
    return directive->kind == DECL_IMPORT && equal(directive->name, "glsl") &&
           !find_source_file(c->options, directive->loc, "glsl.slang");
}

static void follow_directive(Checker *c, Unit *unit, Decl *directive, uint32_t depth) {
    if (imports_built_in_glsl(c, directive))
        return import_glsl(c, unit, directive->modifiers & MOD_EXPORTED);
    const char *path = find_module_file(c, directive);
    if (!path)
        return;
    if (depth > MAX_IMPORT_DEPTH)
        fail(directive->loc, "imports nest deeper than the limit of %d", MAX_IMPORT_DEPTH);
    if (directive->kind == DECL_INCLUDE) {
        Decl *file = info(directive)->file.loaded = load_file(c, unit, (SourceInput){.path = path}, depth + 1);
        if (!info(file)->file.implemented && file != unit->files[0]) {
            report_error(directive->loc, "'%s' does not say which module it is a part of", directive->name);
            report_note(NO_LOC, "begin it with 'implementing NAME;', or use 'import' or '#include'");
        }
        return;
    }
    unit->importing = directive;
    Unit *imported = load_unit(c, (SourceInput){.path = path}, depth + 1);
    if (imported->importing) {
        report_error(imported->importing->loc, "this import leads back to the module that it is in");
        report_note(directive->loc, "the circle closes here");
    }
    if (info(imported->files[0])->file.implemented)
        report_error(directive->loc, "'%s' is a part of module '%s'; import that", directive->name,
                     info(imported->files[0])->file.implemented);
    unit->importing = NULL;
    info(directive)->file.loaded = imported->files[0];
    add_units(&unit->visible, imported->exported);
    if (directive->modifiers & MOD_EXPORTED)
        add_units(&unit->exported, imported->exported);
}

static void index_members(Checker *c, Decl *container, uint32_t depth) {
    FOR_EACH (decl, container->members) {
        if (decl->kind == DECL_IMPORT || decl->kind == DECL_INCLUDE) {
            follow_directive(c, info(container)->unit, decl, depth);
        } else if (decl->kind == DECL_EXTENSION) {
            arrput(c->extensions, decl);
        } else if (decl->kind == DECL_CBUFFER) {
            expand_cbuffer(c, decl);
        } else if (decl->kind == DECL_NAMESPACE) {
            info(decl)->file.path = format("%s.%s", info(container)->file.path, decl->name);
            index_members(c, decl, depth);
        }
        if (decl->kind == DECL_VARIABLE || decl->kind == DECL_CBUFFER)
            arrput(c->variables, decl);
        if (decl->kind != DECL_IMPORT && decl->kind != DECL_INCLUDE)
            declare_global(c, decl);
    }
}

static Decl *load_file(Checker *c, Unit *unit, SourceInput input, uint32_t depth) {
    const char *path = canonical_path(input.path);
    FOR_EACH (known, unit->paths)
        if (known == path)
            return unit->files[known_index];
    arrput(unit->paths, path);
    ParsedFile file = parse_file(c->options, input);
    stop_if_errors();
    adopt(file.module, NULL, unit);
    info(file.module)->file.path = intern("");
    unit->hides_by_default |= file.module->name != NULL;
    unit->is_public |= (file.module->modifiers & MOD_PUBLIC) != 0;
    unit->members_inherit |= file.is_2026;
    info(file.module)->file.implemented = file.implementing;
    arrput(unit->files, file.module);
    if (depth == 0)
        FOR_EACH (line, file.test_inputs)
            arrput(c->test_inputs, line);
    index_members(c, file.module, depth);
    return file.module;
}

static Unit *load_unit(Checker *c, SourceInput input, uint32_t depth) {
    const char *path = canonical_path(input.path);
    FOR_EACH (known, c->units)
        if (known->paths[0] == path)
            return known;
    Unit *unit = NEW(Unit);
    unit->unscoped_enums = c->options->unscoped_enums;
    arrput(unit->visible, unit);
    arrput(unit->exported, unit);
    arrput(c->units, unit);
    if (c->options->allow_glsl)
        import_glsl(c, unit, false);
    load_file(c, unit, input, depth);
    return unit;
}

void load_inputs(Checker *c) {
    FOR_EACH (input, c->options->inputs) {
        Unit *unit = load_unit(c, input, 0);
        unit->is_input = true;
        arrput(c->inputs, unit);
    }
    stop_if_errors();
}

static void enqueue(Decl ***queue, Decl *file, uint32_t stamp) {
    if (info(file)->stamp != stamp)
        arrput(*queue, file);
    info(file)->stamp = stamp;
}

// Breadth first throughout: modules by their imports; in a module, its first file, then its namespaces and other files.
Decl **variables_in_binding_order(Checker *c) {
    uint32_t stamp = context_next_stamp();
    Decl **modules = NULL, **variables = NULL;
    FOR_EACH (unit, c->inputs)
        enqueue(&modules, unit->files[0], stamp);
    FOR_EACH (first, modules) {
        Decl **containers = NULL;
        arrput(containers, first);
        FOR_EACH (container, containers) {
            FOR_EACH (decl, container->members) {
                if (decl->kind == DECL_VARIABLE || decl->kind == DECL_CBUFFER)
                    arrput(variables, decl);
                else if (decl->kind == DECL_NAMESPACE)
                    arrput(containers, decl);
            }
            FOR_EACH (decl, container->members)
                if (info(decl)->file.loaded)
                    enqueue(decl->kind == DECL_IMPORT ? &modules : &containers, info(decl)->file.loaded, stamp);
        }
    }
    return variables;
}
