// The C target as a whole: decides how each kernel runs, and gives it slangc's host interface.
#include "emit/cpu/cpu.h"

enum {
    // Instructions after inlining. Past the first, the C compiler would take too long over vector code.
    MAX_VECTOR_INSTRUCTIONS = 100000,
    MAX_LOCKSTEP_INSTRUCTIONS = 2000000,
    MAX_GROUP_THREADS = 1 << 16,
    MAX_SPAN = 1 << 15, // groups in one call, so that their threads can be numbered in 32 bits
};

__asm__(".pushsection .rodata\n"
        "lanes_prelude: .incbin \"emit/cpu/lanes.inc\"\n"
        ".byte 0\n"
        ".popsection");
extern const char lanes_prelude[] __attribute__((visibility("hidden")));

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

// ---- Planning ----

enum { USES_WAVES = 1 << 0, USES_SHARED_MEMORY = 1 << 1 }; // the first is for barriers too

static uint8_t *find_group_uses(Module *module) {
    uint8_t *uses = NEW_ARRAY(uint8_t, LEN(module->functions));
    Function **order = module_call_order(module);
    FOR_EACH (function, order)
        FOR_INSTS_DEEP (inst, function->body) {
            if (op_info[inst->op].effects & EFFECT_CONVERGENT || op_info[inst->op].shape == SHAPE_LANE)
                uses[function->id] |= USES_WAVES;
            if (inst->op == OP_CALL)
                uses[function->id] |= uses[inst->callee->id];
            for (uint32_t i = 0; i < inst->operand_count; i++)
                if (inst->operands[i]->op == OP_GLOBAL && inst->operands[i]->type->space == SPACE_SHARED)
                    uses[function->id] |= USES_SHARED_MEMORY;
        }
    return uses;
}

// Leaves `function` NULL if the kernel is only to be called one thread at a time.
static GroupCode plan_kernel(Function *kernel, uint8_t uses, const EmitOptions *options) {
    GroupCode code = {.kernel = kernel, .cooperates = uses & USES_WAVES, .spans_groups = !uses};
    entry_group_size(kernel, code.size);
    if ((double)code.size[0] * code.size[1] * code.size[2] > MAX_GROUP_THREADS)
        fail(kernel->loc, "a group may have at most %d threads in C", MAX_GROUP_THREADS);
    code.threads = code.size[0] * code.size[1] * code.size[2];
    if (options->scalar && !code.cooperates)
        return code;
    if (flatten_kernel(&code, code.cooperates ? MAX_LOCKSTEP_INSTRUCTIONS : MAX_VECTOR_INSTRUCTIONS)) {
        run_in_lockstep(&code);
        code.function->name = format("%s.group", kernel->name);
    } else if (code.cooperates) {
        fail(kernel->loc, "in C, a kernel with barriers or wave operations may have at most %d instructions, inlined",
             MAX_LOCKSTEP_INSTRUCTIONS);
    } else {
        code.function = NULL;
    }
    return code;
}

// Stands in for a kernel whose threads cannot run one by one, under its name.
static Function *refusal(Function *kernel) {
    Function *stub = NEW(Function);
    *stub = *kernel;
    stub->body = NEW(Block);
    FOR_EACH (param, function_params(kernel))
        block_add_param(stub->body, param->type, param->name);
    Builder b = builder_at_end(stub->body, kernel->loc);
    build_text(&b, OP_TRAP, T_VOID, "a kernel with barriers or wave operations must run a whole group at a time", 0,
               NULL);
    build_return(&b, NULL);
    return stub;
}

// ---- The host's entry points ----

typedef struct {
    Emitter *e;
    bool has_uniforms, has_shared_memory; // the module
    const GroupCode *code;
    const char *params_type; // NULL if the kernel has no parameters
    const char *vector_name; // NULL if it has no vector form
} Wrapper;

static void open_export(Wrapper *w, const char *suffix, const char *first_parameters) {
    Emitter *e = w->e;
    write_line(e, "");
    open_scope(e, JOIN(fill_all(e, e->dialect->export_prefix, NULL, 0), "void ", public_name(e, w->code->kernel),
                       suffix, "(", first_parameters, ", void *entryPointParams, void *globalParams)"));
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
    const uint32_t *size = w->code->size;
    set_ids(e, "group_size", format("%u", size[0]), format("%u", size[1]), format("%u", size[2]));
    set_ids(e, "group_count", count_x, count_y, count_z);
    write_line(e, w->params_type ? FILL(e, "$0 *params = ($0 *)entryPointParams;", w->params_type)
                                 : "(void)entryPointParams;");
}

static void write_call(Wrapper *w, const char *head, bool by_address) {
    Text call = NULL;
    text_append(&call, head);
    for (uint32_t i = 0; i < LEN(function_params(w->code->kernel)); i++)
        text_printf(&call, ", %sparams->p%u", by_address ? "&" : "", i);
    write_line(w->e, JOIN(keep_text(call), ");"));
}

static void write_group_call(Wrapper *w, const char *name, bool with_context) {
    const char *threads = format(w->code->spans_groups ? "span * %u" : "%u", w->code->threads);
    write_call(w, JOIN(name, with_context ? "(&context, " : "(", threads, ", x, y, z, groups[0], groups[1], groups[2]"),
               true);
}

static void write_scalar_group(Wrapper *w) {
    Emitter *e = w->e;
    const GroupCode *code = w->code;
    if (code->cooperates) {
        write_group_call(w, function_text(e, code->function), e->needs[code->function->id] & NEEDS_CONTEXT);
        return;
    }
    set_ids(e, "group_id", "x", "y", "z");
    for (int axis = 2; axis >= 0; axis--) {
        const char *id = format("context.thread_id.%c", "xyz"[axis]);
        open_scope(e, format("for (%s = 0; %s < %u; %s++)", id, id, code->size[axis], id));
    }
    write_call(w, JOIN(function_text(e, code->kernel), "(&context"), false);
    for (int axis = 0; axis < 3; axis++)
        close_scope(e);
}

static void write_part(Wrapper *w) {
    Emitter *e = w->e;
    open_export(w, "_Part", "ComputeVaryingInput *input, const uint32_t groups[3]");
    declare_context(w, "groups[0]", "groups[1]", "groups[2]");
    open_scope(e, "for (uint32_t z = input->startGroupID.z; z < input->endGroupID.z; z++)");
    open_scope(e, "for (uint32_t y = input->startGroupID.y; y < input->endGroupID.y; y++)");
    open_scope(e, "for (uint32_t x = input->startGroupID.x, span = 1; x < input->endGroupID.x; x += span)");
    if (w->vector_name) {
        write_line(e, "#if SD_LANES > 1");
        if (w->code->spans_groups)
            write_line(
                e, format("span = input->endGroupID.x - x < %d ? input->endGroupID.x - x : %d;", MAX_SPAN, MAX_SPAN));
        write_group_call(w, w->vector_name, true);
        write_line(e, "#else");
    }
    write_scalar_group(w);
    if (w->vector_name)
        write_line(e, "#endif");
    for (int scope = 0; scope < 4; scope++)
        close_scope(e);
}

static void write_entry_points(Wrapper *w) {
    Emitter *e = w->e;
    const char *name = public_name(e, w->code->kernel);
    write_part(w);

    open_export(w, "", "ComputeVaryingInput *input");
    write_line(e, "const uint32_t groups[3] = {input->endGroupID.x, input->endGroupID.y, input->endGroupID.z};");
    write_line(e, JOIN(name, "_Part(input, groups, entryPointParams, globalParams);"));
    close_scope(e);

    open_export(w, "_Group", "ComputeVaryingInput *input");
    write_line(e, "ComputeVaryingInput one = {input->startGroupID, input->startGroupID};\n"
                  "one.endGroupID.x++, one.endGroupID.y++, one.endGroupID.z++;");
    write_line(e, JOIN(name, "(&one, entryPointParams, globalParams);"));
    close_scope(e);

    open_export(w, "_Thread", "ComputeThreadVaryingInput *input");
    declare_context(w, "input->groupID.x + 1", "input->groupID.y + 1", "input->groupID.z + 1");
    set_ids(e, "group_id", "input->groupID.x", "input->groupID.y", "input->groupID.z");
    set_ids(e, "thread_id", "input->groupThreadID.x", "input->groupThreadID.y", "input->groupThreadID.z");
    write_call(w, JOIN(function_text(e, w->code->kernel), "(&context"), false);
    close_scope(e);
}

static void write_kernel(Wrapper w, const GroupCode *code) {
    Emitter *e = w.e;
    w.code = code;
    w.params_type = c_entry_params_struct(e, code->kernel);
    if (code->function && !e->options->scalar) {
        Variations variations = find_variations(code->function, code->thread_loops);
        if (can_vectorize(code, &variations)) {
            if (first_definition(e, intern("SD_LANES")))
                text_append(&e->prelude, JOIN("\n", lanes_prelude));
            w.vector_name = claim_global_name(e, JOIN(code->kernel->name, "_lanes"));
            write_line(e, "\n#if SD_LANES > 1");
            write_vector_function(e, code, &variations, w.vector_name);
            write_line(e, "#endif");
        }
        scratch_free(variations.values);
        scratch_free(variations.staggered);
    }
    write_entry_points(&w);
}

void emit_c(Text *out, Module *module, const EmitOptions *options) {
    // What the source emitter sees: group functions in place of all that would synchronise.
    Module printed = *module;
    printed.functions = NULL;
    uint8_t *uses = find_group_uses(module);
    GroupCode *kernels = NULL;
    FOR_EACH (function, module->functions) {
        if (function->flags & FUNCTION_ENTRY)
            arrput(kernels, plan_kernel(function, uses[function_index], options));
        if (!(uses[function_index] & USES_WAVES)) {
            arrput(printed.functions, function);
        } else if (function->flags & FUNCTION_ENTRY) {
            arrlast(kernels).kernel = refusal(function);
            arrput(printed.functions, arrlast(kernels).kernel);
            arrput(printed.functions, arrlast(kernels).function);
        } else if (function->flags & FUNCTION_EXPORT) {
            fail(function->loc, "in C, only a kernel and what it calls can use barriers or wave operations");
        }
    }
    Emitter *e = source_begin(&printed, &c_dialect, options);
    write_functions(e);
    if (kernels)
        text_append(&e->types, host_types);
    Wrapper common = {.e = e};
    FOR_EACH (global, module->globals) {
        common.has_uniforms |= global->address->type->space == SPACE_UNIFORM;
        common.has_shared_memory |= global->address->type->space == SPACE_SHARED;
    }
    FOR_EACH (code, kernels)
        write_kernel(common, &code);
    source_finish(e, out);
}
