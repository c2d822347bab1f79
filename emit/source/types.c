// The names of types, declarations, and the definitions of structs.
#include "emit/source/source.h"

#include <ctype.h>

static const char **type_slot(Emitter *e, Type *type) {
    while (LEN(e->type_texts) <= type->id)
        arrput(e->type_texts, NULL);
    return &e->type_texts[type->id];
}

const char *type_text(Emitter *e, Type *type) {
    const char *text = *type_slot(e, type);
    if (text)
        return text;
    if (type->kind <= TYPE_F64) {
        if (!e->dialect->scalars[type->kind])
            unsupported(e, NO_LOC, JOIN("the type ", type_name(type)));
        text = fill_all(e, e->dialect->scalars[type->kind], NULL, 0);
    } else if (type->kind == TYPE_STRUCT) { // not defined yet, so a pointer leads to it
        text = struct_text(e, type);
        if (e->dialect->forward)
            text_append(&e->types, FILL(e, e->dialect->forward, text));
    } else {
        text = e->dialect->spell(e, type);
    }
    *type_slot(e, type) = text;
    return text;
}

const char *type_word(Emitter *e, Type *type) {
    static const char *const scalars[] = {"void",   "bool", "int8",   "int16", "int",   "int64", "uint8",
                                          "uint16", "uint", "uint64", "half",  "float", "double"};
    if (type->kind <= TYPE_F64)
        return scalars[type->kind];
    if (type->kind == TYPE_STRUCT)
        return struct_text(e, type);
    const char *element = type_word(e, type->element);
    switch (type->kind) {
    case TYPE_VECTOR: return JOIN(element, isdigit(element[strlen(element) - 1]) ? "x" : "", decimal(type->count));
    case TYPE_WIDE: return JOIN("wide_", element);
    case TYPE_MATRIX: return JOIN("rows", decimal(type->count), "_", element);
    case TYPE_ARRAY: return JOIN("array", decimal(type->count), "_", element);
    case TYPE_POINTER: return JOIN(space_name(type->space), "_", element);
    case TYPE_BUFFER: return JOIN(space_name(type->space), "_buffer_", element);
    default: return JOIN(type->name, "_", element);
    }
}

const char *declaration(Emitter *e, Type *type, const char *name) {
    return FILL(e, e->dialect->declaration, type_text(e, type), name);
}

const char *parameter_declaration(Emitter *e, Type *type, const char *name, bool out) {
    return e->dialect->parameter ? e->dialect->parameter(e, type, name, out) : declaration(e, type, name);
}

const char *signature_text(Emitter *e, Type *result, const char *name, const char *parameters) {
    if (result->kind == TYPE_VOID)
        return FILL(e, e->dialect->procedure, "", name, parameters);
    return FILL(e, e->dialect->signature, type_text(e, result), name, parameters);
}

void define_structs(Emitter *e) {
    const Dialect *dialect = e->dialect;
    FOR_EACH (type, e->structs) {
        if (has_attribute(type->attributes, ATTR_RAY_QUERY)) { // only HLSL has them; each trace gives all the flags
            *type_slot(e, type) = "RayQuery<RAY_FLAG_NONE>";
            continue;
        }
        Text fields = NULL;
        for (uint32_t i = 0; i < LEN(type->fields); i++) {
            Field *field = &type->fields[i];
            const char *text = dialect->field_type ? dialect->field_type(e, type, field) : type_text(e, field->type);
            text_append(&fields, FILL(e, dialect->field, FILL(e, dialect->declaration, text, field_text(e, type, i))));
        }
        text_append(&e->types, FILL(e, dialect->structure, struct_text(e, type), keep_text(fields)));
        *type_slot(e, type) = struct_text(e, type);
    }
}

const char *define_global_struct(Emitter *e, Space space, const char *name) {
    Text fields = NULL;
    FOR_EACH (global, e->module->globals) {
        Type *type = global->address->type;
        if (type->space == space)
            text_append(&fields, FILL(e, e->dialect->field, declaration(e, type->element, global_text(e, global))));
    }
    if (!fields)
        return NULL;
    text_append(&e->types, FILL(e, e->dialect->structure, name, keep_text(fields)));
    return name;
}
