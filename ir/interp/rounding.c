// Uneven rounding: two copies of one expression give different last bits, as they may after a target's compiler.
#include <fenv.h>

#include "ir/interp/machine.h"

static uint64_t mixed(uint64_t hash, uint64_t number) {
    hash = (hash + number) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 29;
}

// By the code's position, and those of the calls that the thread is in.
static bool rounds_up(const Interpreter *interp, const Code *code, const Slot *registers) {
    uint64_t seed = interp->options.uneven_rounding;
    uint64_t hash = mixed(mixed(0, seed / 2), code - interp->code);
    for (const Site *site = &interp->sites[code->site];;) {
        while (!site->is_function)
            site = &interp->sites[site->parent];
        Slot return_position = registers[site->counter];
        hash = mixed(hash, return_position);
        if (!return_position)
            return hash >> 63 != seed % 2;
        site = &interp->sites[interp->code[return_position - 1].site];
    }
}

static Slot evaluate(const Code *code, const Slot *registers) {
    if (code->op == OP_CONVERT)
        return eval_convert(code->kind, code->from, registers[code->a]);
    return eval_op(code->op, code->kind, registers[code->a], registers[code->b], registers[code->c]);
}

Slot evaluate_unevenly(const Interpreter *interp, const Code *code, const Slot *registers) {
    fesetround(rounds_up(interp, code, registers) ? FE_UPWARD : FE_DOWNWARD);
    Slot result = evaluate(code, registers);
    fesetround(FE_TONEAREST);
    // Rounded down, x - x would be -0.
    return scalar_to_double(code->kind, result) == 0 ? evaluate(code, registers) : result;
}
