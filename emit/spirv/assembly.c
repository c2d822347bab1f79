// The user's own instructions, from `spirv_asm { ... }`:
//
//     %half : $$0 = OpFMul $1 $2; OpExtInst $$0 result glsl450 Sin %half
//
// `$N` is an operand of the `target_code` and `$$N` its type, `%name` an id of the block's own, and `result` the id
// of the block's value.
#include "emit/spirv/writer.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct {
    const char *name;
    SpvOp opcode;
    const char *capability, *extension; // that it needs, or ""
    const char *operands;               // their kinds, each followed by a space
} Instruction;

typedef struct {
    const char *kind, *name;
    uint32_t value;
} Enumerant;

#include "spirv_grammar.inc"

typedef struct {
    Writer *w;
    Value *inst;
    const char *rest;  // of the text
    const char *token; // the next one; "" at the end
    bool wants_images; // the instruction being read takes the image of a combined sampler
    struct {
        const char *key;
        Id value;
    } * names;
} Assembler;

// ---- Tokens ----

static bool is_word_character(char c) { return isalnum((unsigned char)c) || c == '_' || c == '.'; }

static const char *advance(Assembler *a) {
    const char *taken = a->token, *start = a->rest + strspn(a->rest, " \t\r\n"), *end = start;
    if (*start == '"') {
        end = strchr(start + 1, '"');
        end = end ? end + 1 : start + strlen(start);
    } else {
        for (end += strspn(start, "$%-"); is_word_character(*end);)
            end++;
        end += end == start && *start;
    }
    a->token = intern_span(start, (size_t)(end - start));
    a->rest = end;
    return taken;
}

static bool accept(Assembler *a, const char *token) { return equal(a->token, token) && advance(a); }

static void expect(Assembler *a, const char *token) {
    if (!accept(a, token))
        fail(a->inst->loc, "expected '%s' in spirv_asm, not '%s'", token, a->token);
}

// ---- Matrices: arrays of rows to sd, but matrices to the user's instructions ----

static bool is_native_matrix(Type *type) {
    return type->kind == TYPE_MATRIX && type->count > 1 && type->element->kind == TYPE_VECTOR &&
           type_is_float(type->element);
}

static Id native_type_id(Writer *w, Type *type) {
    if (!is_native_matrix(type))
        return type_id(w, type);
    return spv_declare(w, SpvOpTypeMatrix, 0, WORDS(type_id(w, type->element), type->count));
}

// The same rows as a value of type `to`.
static Id regroup_rows(Writer *w, Type *matrix, Id value, Id to) {
    Id rows[4];
    for (uint32_t i = 0; i < matrix->count; i++)
        rows[i] = spv_compute(w, SpvOpCompositeExtract, type_id(w, matrix->element), WORDS(value, i));
    return spv_compute(w, SpvOpCompositeConstruct, to, matrix->count, rows);
}

// ---- Operands ----

// A name may also be written after its kind, as in `ScopeSubgroup`. One of the expected kind is preferred.
static uint32_t enumerant_value(const Assembler *a, const char *kind, const char *name) {
    const Enumerant *found = NULL;
    for (const Enumerant *e = enumerants; e < enumerants + COUNT_OF(enumerants); e++) {
        size_t prefix = strlen(e->kind);
        if (!equal(e->name, name) && (strncmp(name, e->kind, prefix) != 0 || !equal(e->name, name + prefix)))
            continue;
        if (!found || equal(e->kind, kind))
            found = e;
    }
    if (!found)
        fail(a->inst->loc, "'%s' means nothing in spirv_asm", name);
    return found->value;
}

static Id named_id(Assembler *a, const char *name) {
    Id id = hmget(a->names, name);
    if (!id) {
        id = new_id(a->w);
        hmput(a->names, name, id);
    }
    return id;
}

static Value *argument_named(const Assembler *a, const char *token) {
    const char *digits = token + MIN(strspn(token, "$"), 2);
    if (!isdigit((unsigned char)*digits) || strtoul(digits, NULL, 10) >= a->inst->operand_count)
        fail(a->inst->loc, "'%s' is not an operand of this spirv_asm", token);
    return a->inst->operands[strtoul(digits, NULL, 10)];
}

// __sampledImage($texture $sampler): the two as one. A combined texture stands for both.
static Id sampled_image_id(Assembler *a) {
    expect(a, "(");
    Value *texture = argument_named(a, advance(a)), *sampler = argument_named(a, advance(a));
    expect(a, ")");
    if (texture->type->kind != TYPE_HANDLE || sampler->type->kind != TYPE_HANDLE)
        fail(a->inst->loc, "__sampledImage takes a texture and a sampler");
    return spv_load_sampled_image(a->w, texture, sampler);
}

static Id argument_id(Assembler *a, const char *token) {
    bool wants_type = token[1] == '$';
    Value *argument = argument_named(a, token);
    Writer *w = a->w;
    Type *type = argument->type;
    if (wants_type)
        return native_type_id(w, type);
    if (type->kind == TYPE_POINTER && is_native_matrix(type->element))
        fail(a->inst->loc, "spirv_asm cannot take the address of a matrix; pass its value, and return the new one");
    if (type->kind == TYPE_BUFFER || type->kind == TYPE_POINTER)
        return spv_pointer_id(w, argument);
    if (type->kind == TYPE_HANDLE)
        return a->wants_images ? spv_load_image(w, argument) : spv_load_handle(w, argument);
    Id value = spv_value_id(w, argument);
    return is_native_matrix(type) ? regroup_rows(w, type, value, native_type_id(w, type)) : value;
}

// builtin(NAME : uint) or builtin(NAME : uint3): the variable.
static Id built_in_id(Assembler *a) {
    expect(a, "(");
    SpvBuiltIn built_in = enumerant_value(a, "BuiltIn", advance(a));
    expect(a, ":");
    const char *type = advance(a);
    if (strncmp(type, "uint", 4) != 0 || (type[4] && (type[4] < '2' || type[4] > '4')))
        fail(a->inst->loc, "a built-in of a compute shader is a uint or a vector of them, not '%s'", type);
    expect(a, ")");
    return spv_built_in_variable(a->w, built_in, type_vector(T_U32, type[4] ? (uint32_t)(type[4] - '0') : 1));
}

// Numbers and enumerants, joined by `|`.
static uint32_t literal_value(Assembler *a, const char *kind, const char *token) {
    uint32_t word;
    if (!isdigit((unsigned char)token[token[0] == '-'])) {
        word = enumerant_value(a, kind, token);
    } else if (strchr(token, '.')) {
        float number = strtof(token, NULL);
        memcpy(&word, &number, sizeof word);
    } else {
        word = (uint32_t)strtoll(token, NULL, 0);
    }
    return accept(a, "|") ? word | literal_value(a, kind, advance(a)) : word;
}

static void read_operand(Assembler *a, const char *kind, Words *words) {
    const char *token = advance(a);
    if (token[0] == '"') {
        const char *text = intern_span(token + 1, strcspn(token + 1, "\""));
        if (!equal(kind, "IdRef")) {
            spv_append_string(words, text);
            return;
        }
        token = format("%u", spv_string_id(a->w, text));
    }
    uint32_t word;
    if (token[0] == '%' || equal(token, "result"))
        word = named_id(a, token);
    else if (token[0] == '$')
        word = argument_id(a, token);
    else if (equal(token, "glsl450"))
        word = spv_import_id(a->w, &a->w->glsl, "GLSL.std.450");
    else if (equal(token, "__sampledImage"))
        word = sampled_image_id(a);
    else if (equal(token, "builtin"))
        word = built_in_id(a);
    else if (equal(kind, "IdScope") || equal(kind, "IdMemorySemantics"))
        word = spv_word_id(a->w, literal_value(a, kind + strlen("Id"), token));
    else
        word = literal_value(a, kind, token);
    arrput(*words, word);
}

// ---- Instructions ----

static const Instruction *instruction_named(const Assembler *a, const char *name) {
    for (size_t i = 0; i < COUNT_OF(instructions); i++)
        if (equal(instructions[i].name, name))
            return &instructions[i];
    fail(a->inst->loc, "'%s' is not a SPIR-V instruction", name);
}

static bool starts_with(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

static void place(Assembler *a, const Instruction *instruction, Words words, const char *result) {
    Writer *w = a->w;
    SpvOp op = instruction->opcode;
    bool is_type = starts_with(instruction->name, "OpType");
    if ((op >= SpvOpDPdx && op <= SpvOpFwidthCoarse) || op == SpvOpImageQueryLod ||
        strstr(instruction->name, "ImplicitLod"))
        w->functions[w->function->id].uses_quads = true;
    if (op == SpvOpCapability && words) {
        spv_need_capability(w, words[0]);
    } else if (op == SpvOpExtension && words) {
        spv_need_extension(w,
                           intern_span((const char *)words, strnlen((const char *)words, LEN(words) * sizeof *words)));
    } else if (result && (is_type || (starts_with(instruction->name, "OpConstant") && LEN(words) > 1))) {
        uint32_t header = is_type ? 1 : 2;
        Id id = spv_declare(w, op, is_type ? 0 : words[0], LEN(words) - header, words + header);
        hmput(a->names, result, id);
    } else {
        Section section = op == SpvOpName || op == SpvOpMemberName ? SECTION_NAMES : SECTION_CODE;
        spv_put(w, strstr(instruction->name, "Decorate") ? SECTION_DECORATIONS : section, op, LEN(words), words);
        if (op == SpvOpLabel && words)
            w->label = words[0];
    }
}

static void assemble_instruction(Assembler *a) {
    const char *result = NULL;
    Words words = NULL;
    if (!starts_with(a->token, "Op")) {
        result = advance(a);
        if (accept(a, ":"))
            read_operand(a, "IdResultType", &words);
        Id id = named_id(a, result);
        arrput(words, id);
        expect(a, "=");
    }
    const Instruction *instruction = instruction_named(a, advance(a));
    SpvOp op = instruction->opcode;
    a->wants_images =
        op == SpvOpImageFetch || (starts_with(instruction->name, "OpImageQuery") && op != SpvOpImageQueryLod);
    const char *kinds = instruction->operands, *kind = "";
    for (uint32_t operand = 0; *a->token && !equal(a->token, ";"); operand++) {
        if (*kinds) { // the last kind repeats
            kind = intern_span(kinds, strcspn(kinds, " "));
            kinds += strlen(kind) + 1;
        }
        if (!result && equal(kind, "IdResult"))
            result = a->token;
        if (operand >= LEN(words) || !starts_with(kind, "IdResult"))
            read_operand(a, kind, &words);
    }
    Type *wanted = a->inst->type;
    bool is_strict = type_is_float(wanted) && wanted->kind != TYPE_MATRIX; // integers of either sign mostly mix
    if (result && equal(result, "result") && is_strict && words && words[0] != type_id(a->w, wanted))
        fail(a->inst->loc, "this spirv_asm must give '%s'; put its result in a variable of its own type",
             type_name(wanted));
    if (*instruction->capability)
        spv_need_capability(a->w, enumerant_value(a, "Capability", instruction->capability));
    if (op == SpvOpRayQueryInitializeKHR && LEN(words) > 1 && a->inst->operand_count > 1 &&
        a->inst->operands[1]->type == T_U64)
        words[1] = spv_compute(a->w, SpvOpConvertUToAccelerationStructureKHR,
                               spv_ray_type_id(a->w, SpvOpTypeAccelerationStructureKHR), WORDS(words[1]));
    if (*instruction->extension)
        spv_need_extension(a->w, instruction->extension);
    place(a, instruction, words, result);
    arrfree(words);
}

Id spv_write_assembly(Writer *w, Value *inst) {
    if (equal(inst->text, "OpCooperativeVectorMatrixMulNV") ||
        equal(inst->text, "OpCooperativeVectorOuterProductAccumulateNV"))
        return spv_write_cooperative_op(w, inst);
    Assembler assembler = {.w = w, .inst = inst, .rest = inst->text}, *a = &assembler;
    for (advance(a); *a->token;)
        if (!accept(a, ";"))
            assemble_instruction(a);
    const char *name = intern("result");
    Id result = hmget(a->names, name);
    hmfree(a->names);
    if (!result && inst->type->kind != TYPE_VOID)
        fail(inst->loc, "this spirv_asm gives a value, so one of its instructions must define `result`");
    return is_native_matrix(inst->type) ? regroup_rows(w, inst->type, result, type_id(w, inst->type)) : result;
}
