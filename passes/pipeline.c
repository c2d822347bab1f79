// Lists of passes: those that sdc runs, and the text that any list is written in.
#include "passes/registry.h"

const char standard_stages[] = "dispatch,lower,fwd,prepare,bwd,checkpoint,tape,opt";

const char preparation_steps[] = "pair-calls,flatten-primals,unroll-primals,scalarize-primals,block-loops";

const char c_stages[] = "split-kernels,lockstep,vectorize", scalar_c_stages[] = "lockstep(cooperating)";

const char optimization_steps[] = "strip-derivatives,primal-once,inline,simplify,memory,"
                                  "unroll(budget=2048 rounds=2 simplified),promote,simplify,dce,sink,prune";

const char sum_steps[] = "raise-sums,sum-in-loops,load-early,stage-weights,multiply-in-groups,stage-rows,"
                         "sum-after-loops,sum-in-groups,converge-sums,copy-interior,merge-sums,overlap-rows";

static const char *parse_arguments(Pass *pass, const char *text) {
    pass->arguments = NULL;
    FOR_EACH_OF (word, split_outside_brackets(text, ' ')) {
        size_t length = strcspn(word, "=");
        PassArgument argument = {pass->name, intern_span(word, length), word[length] ? word + length + 1 : ""};
        const char *fault = pass_argument_fault(pass->options, argument);
        if (fault)
            return fault;
        arrput(pass->arguments, argument);
    }
    return NULL;
}

const char *parse_passes(const Pass **plugins, const char *list, const Pass ***passes) {
    FOR_EACH_OF (item, split_outside_brackets(list, ',')) {
        size_t length = strlen(item), name_length = strcspn(item, "(");
        const char *name = intern_span(item, name_length);
        const Pass *pass = pass_named(plugins, name);
        if (!pass)
            return format("unknown pass '%s'", name);
        if (name_length < length) {
            if (item[length - 1] != ')')
                return format("the options in '%s' do not end with ')'", item);
            Pass *with_arguments = memcpy(NEW(Pass), pass, sizeof(Pass));
            const char *fault =
                parse_arguments(with_arguments, intern_span(item + name_length + 1, length - name_length - 2));
            if (fault)
                return fault;
            pass = with_arguments;
        }
        arrput(*passes, pass);
    }
    return NULL;
}

const char *pass_text(const Pass *pass) {
    Text text = NULL;
    text_append(&text, pass->name);
    FOR_EACH (argument, pass->arguments)
        text_printf(&text, "%s%s%s%s", argument_index ? " " : "(", argument.name, *argument.value ? "=" : "",
                    argument.value);
    if (pass->arguments)
        text_append(&text, ")");
    return text;
}

static const Pass **passes_in(const Pass **plugins, const char *list) {
    const Pass **passes = NULL;
    const char *fault = parse_passes(plugins, list, &passes);
    if (fault)
        fail(NO_LOC, "%s", fault);
    return passes;
}

bool has_pass_named(const Pass **passes, const char *name) {
    FOR_EACH (pass, passes)
        if (equal(pass->name, name))
            return true;
    return false;
}

const Pass **pass_steps(const Pass *pass, const Pass **plugins, const PassOptions *options) {
    PassOptions own = {.arguments = options ? options->arguments : NULL, .running = pass};
    const char *edited = pass_option(&own, "steps");
    const Pass **listed = passes_in(edited ? plugins : NULL, edited ? edited : pass->steps), **skipped = NULL;
    FOR_EACH_OF (name, pass_list(&own, "skip"))
        arrput(skipped, passes_in(plugins, name)[0]);

    const Pass **steps = NULL;
    FOR_EACH (step, listed) {
        if (step->steps)
            fail(NO_LOC, "'%s' cannot be a step of '%s'", step->name, pass->name);
        // A plug-in in a built-in pass's place does not get the arguments that were meant for that pass.
        const Pass *named = pass_named(plugins, step->name);
        if (!has_pass_named(skipped, step->name))
            arrput(steps, named->is_plugin && !step->is_plugin ? named : step);
    }
    return steps;
}

void pass_optimize(Module *module) {
    FOR_EACH_OF (step, passes_in(NULL, optimization_steps))
        apply_pass(step, module, NULL);
}

void pass_prepare(Module *module, const PassOptions *options) {
    FOR_EACH_OF (step, passes_in(NULL, preparation_steps))
        apply_pass(step, module, options);
}

void pass_sums(Module *module, const PassOptions *options) {
    FOR_EACH_OF (step, passes_in(NULL, sum_steps))
        apply_pass(step, module, options);
}
