// The C target as a whole: its functions, and slangc's host interface for each kernel.
#include "emit/source/source.h"

enum { MAX_SPAN = 1 << 15 }; // groups in one call, so that their threads can be numbered in 32 bits

static const char host_types[] = "\n"
                                 "#ifdef __GNUC__\n"
                                 "#pragma GCC diagnostic ignored \"-Wunused-function\"\n"
                                 "#pragma GCC diagnostic ignored \"-Wunused-parameter\"\n"
                                 "#pragma GCC diagnostic ignored \"-Wunused-variable\"\n"
                                 "#pragma GCC diagnostic ignored \"-Wunused-but-set-variable\"\n"
                                 "#endif\n"
                                 "\n"
                                 "typedef struct {\n"
                                 "    struct { uint32_t x, y, z; } groupID, groupThreadID;\n"
                                 "} ComputeThreadVaryingInput;\n"
                                 "\n"
                                 "typedef struct {\n"
                                 "    struct { uint32_t x, y, z; } startGroupID, endGroupID; // the end is excluded\n"
                                 "} ComputeVaryingInput;\n";

typedef struct {
    Emitter *e;
    bool has_uniforms, has_shared_memory; // the module
    Function *kernel;
    Function *scalar;        // the form of it without wide vectors, which may be itself
    uint32_t size[3];        // of a group
    const char *params_type; // NULL if the kernel has no parameters
} Wrapper;

static bool is_in_lockstep(const Function *form) { return has_attribute(form->attributes, ATTR_LOCKSTEP); }

static void open_export(Wrapper *w, const char *suffix, const char *first_parameters) {
    Emitter *e = w->e;
    write_line(e, "");
    open_scope(e, JOIN(fill_all(e, e->dialect->export_prefix, NULL, 0), "void ", public_name(e, w->kernel), suffix, "(",
                       first_parameters, ", void *entryPointParams, void *globalParams)"));
}

static void set_ids(Emitter *e, const char *field, const char *x, const char *y, const char *z) {
    write_line(e, FILL(e, "context.$0.x = $1, context.$0.y = $2, context.$0.z = $3;", field, x, y, z));
}

static void declare_context(Wrapper *w, const char *count_x, const char *count_y, const char *count_z) {
    Emitter *e = w->e;
    write_line(e, FILL(e, "SdContext context;\ncontext.params = (const $0 *)globalParams;",
                       w->has_uniforms ? "GlobalParams" : "void"));
    if (w->has_shared_memory)
        write_line(e, "SdShared shared;\ncontext.shared = &shared;");
    const uint32_t *size = w->size;
    set_ids(e, "group_size", format("%u", size[0]), format("%u", size[1]), format("%u", size[2]));
    set_ids(e, "group_count", count_x, count_y, count_z);
    write_line(e, w->params_type ? FILL(e, "$0 *params = ($0 *)entryPointParams;", w->params_type)
                                 : "(void)entryPointParams;");
}

static void write_call(Wrapper *w, Function *form) {
    const char **arguments = NULL;
    if (w->e->needs[form->id] & NEEDS_CONTEXT)
        arrput(arguments, "&context");
    for (uint32_t i = 0; i < LEN(function_params(form)); i++)
        arrput(arguments, format("params->p%u", i));
    write_line(w->e, JOIN(function_text(w->e, form), "(", comma_list(arguments, LEN(arguments)), ");"));
    arrfree(arguments);
}

static bool spans_groups(Function *form) {
    FOR_INSTS (inst, form->body)
        if (inst->op == OP_GROUP_SPAN)
            return true;
    return false;
}

static void write_group(Wrapper *w, Function *form) {
    Emitter *e = w->e;
    if (is_in_lockstep(form)) {
        const char *left = "input->endGroupID.x - x";
        if (spans_groups(form))
            write_formatted(e, "context.group_span = %s < %d ? %s : %d;", left, MAX_SPAN, left, MAX_SPAN);
        write_call(w, form);
        return;
    }
    for (int axis = 2; axis >= 0; axis--) {
        const char *id = format("context.thread_id.%c", "xyz"[axis]);
        open_scope(e, format("for (%s = 0; %s < %u; %s++)", id, id, w->size[axis], id));
    }
    write_call(w, form);
    for (int axis = 0; axis < 3; axis++)
        close_scope(e);
}

static void write_part(Wrapper *w) {
    Emitter *e = w->e;
    open_export(w, "_Part", "ComputeVaryingInput *input, const uint32_t groups[3]");
    declare_context(w, "groups[0]", "groups[1]", "groups[2]");
    write_line(e, "context.group_span = 1;");
    bool has_vectors = is_vectorized(w->kernel) && !e->options->scalar;
    bool has_table = has_vectors && uses_sum_table(w->kernel);
    if (has_table)
        write_line(e, "#if SD_LANES > 1\nSdSums sums;\nsd_begin_sums(context.sums = &sums);\n#endif");
    open_scope(e, "for (uint32_t z = input->startGroupID.z; z < input->endGroupID.z; z++)");
    open_scope(e, "for (uint32_t y = input->startGroupID.y; y < input->endGroupID.y; y++)");
    open_scope(e, "for (uint32_t x = input->startGroupID.x; x < input->endGroupID.x; x += context.group_span)");
    set_ids(e, "group_id", "x", "y", "z");
    if (has_vectors) {
        write_line(e, "#if SD_LANES > 1");
        write_group(w, w->kernel);
        write_line(e, "#else");
    }
    write_group(w, w->scalar);
    if (has_vectors)
        write_line(e, "#endif");
    for (int axis = 0; axis < 3; axis++)
        close_scope(e);
    if (has_table)
        write_line(e, "#if SD_LANES > 1\nsd_flush_sums(&sums);\n#endif");
    close_scope(e);
}

static void write_thread(Wrapper *w) {
    Emitter *e = w->e;
    open_export(w, "_Thread", "ComputeThreadVaryingInput *input");
    if (is_in_lockstep(w->scalar)) {
        write_line(
            e,
            fill_all(e, "${SD_TRAP}(\"a kernel with barriers or wave operations must run a whole group at a time\");",
                     NULL, 0));
    } else {
        declare_context(w, "input->groupID.x + 1", "input->groupID.y + 1", "input->groupID.z + 1");
        set_ids(e, "group_id", "input->groupID.x", "input->groupID.y", "input->groupID.z");
        set_ids(e, "thread_id", "input->groupThreadID.x", "input->groupThreadID.y", "input->groupThreadID.z");
        write_call(w, w->scalar);
    }
    close_scope(e);
}

static void write_entry_points(Wrapper *w) {
    Emitter *e = w->e;
    const char *name = public_name(e, w->kernel);
    write_part(w);
    write_line(e, "\n#ifndef SD_PART_ONLY");

    open_export(w, "", "ComputeVaryingInput *input");
    write_line(e, "const uint32_t groups[3] = {input->endGroupID.x, input->endGroupID.y, input->endGroupID.z};");
    write_line(e, JOIN(name, "_Part(input, groups, entryPointParams, globalParams);"));
    close_scope(e);

    open_export(w, "_Group", "ComputeVaryingInput *input");
    write_line(e, "ComputeVaryingInput one = {input->startGroupID, input->startGroupID};\n"
                  "one.endGroupID.x++, one.endGroupID.y++, one.endGroupID.z++;");
    write_line(e, JOIN(name, "(&one, entryPointParams, globalParams);"));
    close_scope(e);

    write_thread(w);
    write_line(e, "#endif");
}

static bool have_same_parameters(Function *a, Function *b) {
    bool same = LEN(function_params(a)) == LEN(function_params(b));
    for (uint32_t i = 0; same && i < LEN(function_params(a)); i++)
        same = function_params(a)[i]->type == function_params(b)[i]->type;
    return same;
}

static void write_kernel(Wrapper w, Function *kernel, Function *scalar_form) {
    w.kernel = kernel;
    w.scalar = scalar_form ? scalar_form : kernel;
    if (is_vectorized(w.scalar) || !have_same_parameters(kernel, w.scalar))
        fail(kernel->loc, "the vectorised kernel '%s' needs a scalar form with the same parameters", kernel->name);
    entry_group_size(kernel, w.size);
    w.params_type = c_entry_params_struct(w.e, kernel);
    write_entry_points(&w);
}

static void write_c_function(Emitter *e, Function *function) {
    if (!is_vectorized(function)) {
        write_function(e, function);
    } else if (!e->options->scalar) {
        use_wide_prelude(e, PRELUDE_VECTORS);
        write_line(e, "\n#if SD_LANES > 1");
        e->has_sum_table = uses_sum_table(function);
        if (e->has_sum_table)
            e->needs[function->id] |= NEEDS_CONTEXT;
        write_function(e, function);
        e->has_sum_table = false;
        write_line(e, "#endif");
    }
}

void emit_c(Text *out, Module *module, const EmitOptions *options) {
    Emitter *e = source_begin(module, &c_dialect, options);
    FOR_EACH (function, e->call_order)
        write_c_function(e, function);
    Wrapper common = {.e = e};
    FOR_EACH (global, module->globals) {
        common.has_uniforms |= global->address->type->space == SPACE_UNIFORM;
        common.has_shared_memory |= global->address->type->space == SPACE_SHARED;
    }
    Function **scalar_forms = module_scalar_forms(module);
    FOR_EACH (function, module->functions) {
        if (!(function->flags & FUNCTION_ENTRY))
            continue;
        if (first_definition(e, "ComputeVaryingInput"))
            text_append(&e->types, host_types);
        write_kernel(common, function, scalar_forms[function->id]);
    }
    scratch_free(scalar_forms);
    source_finish(e, out);
}
