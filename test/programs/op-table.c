// Prints the manual's table of ops.
#include "ir/ir.h"

#include <stdio.h>

static const char *const element_names[] = {
    [ELEMENTS_ANY] = "",         [ELEMENTS_NUMBER] = "numbers",        [ELEMENTS_FLOAT] = "floats",
    [ELEMENTS_INT] = "integers", [ELEMENTS_BITS] = "integers, `bool`",
};

static void print_effects(const OpInfo *op) {
    static const struct {
        Effects effects;
        const char *name;
    } names[] = {{EFFECT_READS_OUTSIDE, "reads"}, {EFFECT_WRITES_OUTSIDE, "writes"}, {EFFECT_CONVERGENT, "convergent"}};
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (op->effects & names[i].effects) {
            printf("%s%s", separator, names[i].name);
            separator = ", ";
        }
}

int main(void) {
    puts("# The ops\n\n"
         "`make docs` generates this table from `ir/ops.def`. [The IR](ir.md) explains the text around the ops.\n"
         "The effects are those that hold whatever the operands are: `load` and `store` also have those of the memory\n"
         "that they touch, and calls and control ops those of what they run.\n\n"
         "| op | operands | on | effects | meaning |\n"
         "| --- | --- | --- | --- | --- |");
    for (const OpInfo *op = op_info; op < op_info + OP_COUNT; op++) {
        if (op->shape == SHAPE_LEAF)
            continue;
        printf("| `%s` | ", op->name);
        if (op->operand_count == ANY_OPERAND_COUNT)
            printf("any");
        else
            printf("%d", op->operand_count);
        printf(" | %s | ", element_names[op->elements]);
        print_effects(op);
        printf(" | %s |\n", op->description);
    }
    return 0;
}
