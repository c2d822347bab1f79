// Runs at build time: prints the tables that assembly.c needs from the grammars in SPIRV-Headers.
//
//     index_grammar spirv.core.grammar.json extinst.glsl.std.450.grammar.json
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *text(json_t *object, const char *key) { return json_string_value(json_object_get(object, key)); }

// The name in a list that has just one, otherwise "".
static const char *only(json_t *object, const char *key) {
    json_t *list = json_object_get(object, key);
    return json_array_size(list) == 1 ? json_string_value(json_array_get(list, 0)) : "";
}

static json_t *load(const char *path) {
    json_error_t error;
    json_t *grammar = json_load_file(path, 0, &error);
    if (!grammar) {
        fprintf(stderr, "%s: %s\n", path, error.text);
        exit(1);
    }
    return grammar;
}

static void print_instructions(json_t *grammar) {
    size_t i, k;
    json_t *instruction, *operand;
    puts("static const Instruction instructions[] = {");
    json_array_foreach(json_object_get(grammar, "instructions"), i, instruction) {
        const char *version = text(instruction, "version");
        printf("{\"%s\", %d, \"%s\", \"%s\", \"", text(instruction, "opname"),
               (int)json_integer_value(json_object_get(instruction, "opcode")), only(instruction, "capabilities"),
               version && strcmp(version, "None") == 0 ? only(instruction, "extensions") : "");
        json_array_foreach(json_object_get(instruction, "operands"), k, operand) {
            printf("%s ", text(operand, "kind"));
        }
        puts("\"},");
    }
    puts("};");
}

static void print_enumerants(json_t *core, json_t *glsl) {
    size_t i, k;
    json_t *kind, *entry;
    puts("static const Enumerant enumerants[] = {");
    json_array_foreach(json_object_get(core, "operand_kinds"), i, kind) {
        json_array_foreach(json_object_get(kind, "enumerants"), k, entry) {
            json_t *value = json_object_get(entry, "value");
            printf("{\"%s\", \"%s\", %lluu},\n", text(kind, "kind"), text(entry, "enumerant"),
                   json_is_string(value) ? strtoull(json_string_value(value), NULL, 0)
                                         : (unsigned long long)json_integer_value(value));
        }
    }
    json_array_foreach(json_object_get(glsl, "instructions"), i, entry) {
        printf("{\"LiteralExtInstInteger\", \"%s\", %d},\n", text(entry, "opname"),
               (int)json_integer_value(json_object_get(entry, "opcode")));
    }
    puts("};");
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: index_grammar CORE.json GLSL.json\n", stderr);
        return 2;
    }
    json_t *core = load(argv[1]), *glsl = load(argv[2]);
    print_instructions(core);
    print_enumerants(core, glsl);
    json_decref(core);
    json_decref(glsl);
    return fflush(stdout) != 0;
}
