// `print` and `trap` as records in a buffer, for the devices that have neither.
#include "passes/legalize/steps.h"

typedef struct {
    Module *module;
    Global *log;
    LogMessage **messages;
} Logger;

static Value *word(uint32_t number) { return constant_int(T_U32, number); }

// The two words of an argument, in the form of ir/eval/eval.h but for the sign of the high word. A half is logged as a
// float, as not every target can take its bits.
static void split_argument(Builder *b, Value *argument, Value *words[2]) {
    if (argument->type->kind == TYPE_F16)
        argument = build_convert(b, T_F32, argument);
    if (argument->type != T_BOOL)
        argument = build_bitcast(b, unsigned_like(argument->type), argument);
    words[0] = build_convert(b, T_U32, argument);
    words[1] = argument->type == T_U64 ? build_convert(b, T_U32, build2(b, OP_SHR, argument, constant_int(T_U64, 32)))
                                       : word(0);
}

static void append_record(Builder *b, Value *log, Value *print, uint32_t message) {
    uint32_t size = 1 + 2 * print->operand_count;
    Value *used = build2(b, OP_ATOMIC_ADD, build2(b, OP_ELEMENT, log, word(LOG_USED_WORD)), word(size));
    Value *start = build2(b, OP_ADD, used, word(LOG_HEADER_WORDS));
    Value *end = build2(b, OP_ADD, start, word(size));
    Value *branch = build_if(b, build2(b, OP_LE, end, build1(b, OP_LENGTH, log)));
    Builder then = builder_in(b, branch, 0);
    build_store(&then, build2(&then, OP_ELEMENT, log, start), word(message));
    for (uint32_t i = 0; i < print->operand_count; i++) {
        Value *words[2];
        split_argument(&then, print->operands[i], words);
        for (uint32_t half = 0; half < 2; half++) {
            Value *index = build2(&then, OP_ADD, start, word(1 + 2 * i + half));
            build_store(&then, build2(&then, OP_ELEMENT, log, index), words[half]);
        }
    }
    finish_if(b, branch, NULL, NULL);
}

static Value *redirect(void *data, Builder *b, Value *inst) {
    Logger *logger = data;
    if (inst->op != OP_PRINT && inst->op != OP_TRAP)
        return NULL;
    if (!logger->log)
        logger->log =
            module_add_global(logger->module, "sd_message_log", SPACE_UNIFORM, type_buffer(SPACE_STORAGE, T_U32));
    LogMessage message = {inst->op, inst->text, inst->loc, NULL};
    for (uint32_t i = 0; i < inst->operand_count; i++)
        arrput(message.arguments, inst->operands[i]->type->kind == TYPE_F16 ? T_F32 : inst->operands[i]->type);
    uint32_t index = LEN(*logger->messages);
    arrput(*logger->messages, message);

    Value *log = build_load(b, logger->log->address);
    if (inst->op == OP_PRINT)
        append_record(b, log, inst, index);
    else
        build3(b, OP_ATOMIC_COMPARE_EXCHANGE, build2(b, OP_ELEMENT, log, word(LOG_TRAP_WORD)), word(0),
               word(index + 1));
    inst_remove(inst);
    return NULL;
}

Global *redirect_messages_to_log(Module *module, LogMessage **messages) {
    Logger logger = {module, NULL, messages};
    rewrite_module(module, redirect, &logger);
    module_forget_effects(module);
    return logger.log;
}
