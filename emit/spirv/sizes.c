// The sizes of arrays and thread groups, which may come from specialisation constants.
#include "emit/spirv/writer.h"

#include <stdlib.h>

static SpvOp size_operation(Writer *w, const char *name) {
    switch (op_named(name)) {
    case OP_ADD: return SpvOpIAdd;
    case OP_SUB: return SpvOpISub;
    case OP_MUL: return SpvOpIMul;
    case OP_DIV: return SpvOpSDiv;
    case OP_REM: return SpvOpSRem;
    case OP_SHL: return SpvOpShiftLeftLogical;
    case OP_SHR: return SpvOpShiftRightArithmetic;
    case OP_AND: return SpvOpBitwiseAnd;
    case OP_OR: return SpvOpBitwiseOr;
    default: fail(w->loc, "'%s' cannot be part of a specialised size", name);
    }
}

// `#ID=DEFAULT`. It is declared apart from the constant that code reads, which may be signed; one id sets both.
static Id size_constant(Writer *w, const char *word) {
    Id id = hmget(w->size_constants, word);
    if (id)
        return id;
    char *end;
    uint32_t number = (uint32_t)strtoul(word + 1, &end, 10);
    uint32_t initial = *end ? (uint32_t)strtoul(end + 1, NULL, 10) : 1;
    Id type = type_id(w, T_U32);
    id = new_id(w);
    spv_put(w, SECTION_DECLARATIONS, SpvOpSpecConstant, WORDS(type, id, initial));
    spv_put(w, SECTION_DECORATIONS, SpvOpDecorate, WORDS(id, SpvDecorationSpecId, number));
    hmput(w->size_constants, word, id);
    return id;
}

static Id formula_id(Writer *w, const char *formula) {
    Words stack = NULL;
    FOR_EACH_OF (word, split_text(formula + strspn(formula, " "), ' ')) {
        Id id;
        if (word[0] == '#') {
            id = size_constant(w, intern(word));
        } else if (word[0] >= '0' && word[0] <= '9') {
            id = spv_word_id(w, (uint32_t)strtoul(word, NULL, 10));
        } else {
            if (LEN(stack) < 2)
                fail(w->loc, "the specialised size '%s' lacks an operand", formula);
            Id right = arrpop(stack), left = arrpop(stack);
            id = spv_declare(w, SpvOpSpecConstantOp, type_id(w, T_U32), WORDS(size_operation(w, word), left, right));
        }
        arrput(stack, id);
    }
    if (LEN(stack) != 1)
        fail(w->loc, "the specialised size '%s' must give one number", formula);
    return stack[0];
}

Id spv_variable_type_id(Writer *w, const Global *global) {
    Type *type = global->address->type->element;
    const char *formula = attribute_text(global->attributes, ATTR_SPECIALISED_SIZE);
    if (!formula || type->kind != TYPE_ARRAY)
        return type_id(w, type);
    Id element = type_id(w, type->element);
    return spv_declare(w, SpvOpTypeArray, 0, WORDS(element, formula_id(w, formula)));
}

void spv_write_group_size(Writer *w, Function *entry, const uint32_t size[3]) {
    Id id = w->functions[entry->id].id;
    const char *formulas = attribute_text(entry->attributes, ATTR_SPECIALISED_SIZE);
    if (!formulas)
        return spv_put(w, SECTION_MODES, SpvOpExecutionMode,
                       WORDS(id, SpvExecutionModeLocalSize, size[0], size[1], size[2]));
    const char **axes = split_text(formulas, ',');
    if (LEN(axes) != 3)
        fail(entry->loc, "a kernel's specialised size has three parts");
    Id words[5] = {id, SpvExecutionModeLocalSizeId};
    FOR_EACH (axis, axes)
        words[2 + axis_index] = formula_id(w, axis);
    spv_put(w, SECTION_MODES, SpvOpExecutionModeId, COUNT_OF(words), words);
}
