// What the source says about a declaration, as attributes of the IR: layouts, bindings, formats and the user's own.
#include "frontend/check/decls/attributes.h"
#include "frontend/mono/mono.h"
#include "ir/eval/eval.h"
#include "ir/target/bindings.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_FIELD_OFFSET = 1 << 20 };

void refuse_unsupported_words(const Mono *m, const Decl *decl) {
    if (!LEN(decl->annotations) || is_core(decl) || m->c->options->only_checks)
        return;
    FOR_EACH (annotation, decl->annotations) {
        refuse_if_unsupported(annotation.word, annotation.loc);
        if (decl->kind == DECL_STRUCT && equal(annotation.name, "__target_intrinsic"))
            report_error(annotation.loc, "a type cannot stand for one of the target's; only a function can");
    }
    stop_if_errors();
}

// ---- The user's attributes ----

static void append_json_string(Text *out, const char *text) {
    text_append(out, "\"");
    for (const char *c = text; *c; c++)
        text_printf(out, *c == '"' || *c == '\\' || (unsigned char)*c < ' ' ? "\\u%04x" : "%c", *c);
    text_append(out, "\"");
}

static void append_argument(Mono *m, Text *out, Expr *argument, Term *type) {
    TypeKind kind = scalar_kind_of(m->c, type);
    Term *value = kind ? constant_term(m->c, coerce(m->c, check_value(m->c, argument), type)) : NULL;
    uint64_t bits = value && value->kind == TERM_CONSTANT ? term_bits(value, kind) : 0;
    if (argument->kind == EXPR_STRING)
        append_json_string(out, argument->name);
    else if (!value || value->kind != TERM_CONSTANT || !isfinite(scalar_to_double(kind, bits)))
        text_append(out, "null");
    else if (kind_is_float(kind))
        text_append(out, float_to_text(kind, bits));
    else
        text_printf(out, "%lld", (long long)bits);
}

void describe_user_attributes(Mono *m, Attribute **attributes, Decl *decl) {
    Text list = NULL;
    FOR_EACH (annotation, decl->annotations) {
        Decl *definition = annotation.word || is_core(decl) ? NULL : user_attribute_named(m->c, annotation.name);
        if (!definition)
            continue;
        text_append(&list, list ? ", {\"name\": " : "[{\"name\": ");
        append_json_string(&list, intern_span(definition->name, strlen(definition->name) - strlen("Attribute")));
        text_append(&list, ", \"arguments\": [");
        Scope saved = enter_scope(m->c, decl->parent);
        FOR_EACH (argument, annotation.arguments) {
            text_append(&list, argument_index ? ", " : "");
            append_argument(m, &list, argument, type_of(m->c, fields_of(m->c, definition)[argument_index], NULL));
        }
        leave_scope(m->c, saved);
        text_append(&list, "]}");
    }
    if (list)
        set_attribute_text(attributes, ATTR_USER_ATTRIBUTES, format("%s]", list));
    arrfree(list);
}

// ---- Any variable, field or parameter of a kernel ----

static bool is_named(const Annotation *annotation, const char *name) {
    return annotation->word && equal(annotation->word->name, name);
}

static uint32_t number_argument(Mono *m, Decl *decl, const Annotation *annotation, uint32_t index) {
    if (index >= LEN(annotation->arguments))
        fail(annotation->loc, "'%s' needs a number", annotation->word->name);
    Scope saved = enter_scope(m->c, decl->parent);
    Term *number = require_integer(m->c, check_value(m->c, annotation->arguments[index]), "a binding or an offset");
    leave_scope(m->c, saved);
    stop_if_errors();
    if (number->kind != TERM_CONSTANT || number->bits > UINT32_MAX)
        fail(annotation->loc, "'%s' takes a constant from 0 to %u", annotation->word->name, UINT32_MAX);
    return (uint32_t)number->bits;
}

static Term *without_arrays(Term *type) {
    return type->builtin == BUILTIN_ARRAY ? without_arrays(type->args[0]) : type;
}

static void describe_matrix_order(Mono *m, Attribute **attributes, const Decl *decl, Term *type) {
    uint32_t modifiers = decl->modifiers;
    if (!(modifiers & MOD_MATRIX_ORDER) && (modifiers & (MOD_PRAGMA_ROW_MAJOR | MOD_PRAGMA_COLUMN_MAJOR)))
        modifiers = modifiers & MOD_PRAGMA_ROW_MAJOR ? MOD_ROW_MAJOR : MOD_COLUMN_MAJOR;
    if (!(modifiers & MOD_MATRIX_ORDER))
        return;
    if ((modifiers & MOD_MATRIX_ORDER) == MOD_MATRIX_ORDER)
        fail(decl->loc, "the type of '%s' has matrices in both orders; give each a field of its own", decl->name);
    bool is_row_major = modifiers & MOD_ROW_MAJOR;
    type = without_arrays(type);
    if (type->builtin == BUILTIN_POINTER && without_arrays(type->args[0])->builtin == BUILTIN_MATRIX &&
        is_row_major != m->c->options->row_major)
        fail(decl->loc, "a pointer cannot choose the order of a matrix; point to a struct that holds the matrix");
    set_attribute_text(attributes, ATTR_MATRIX_LAYOUT, is_row_major ? "row" : "column");
}

void describe_buffer(Attribute **attributes, const Term *type) {
    if (type->builtin == BUILTIN_PARAMETER_BLOCK)
        set_attribute_flag(attributes, ATTR_PARAMETER_BLOCK);
    bool is_buffer = type->builtin == BUILTIN_CONSTANT_BUFFER || (type->decl && has_annotation(type->decl, "__buffer"));
    const Decl *layout = is_buffer && type->count > 1 ? type->args[1]->decl : NULL;
    if (layout && strncmp(layout->name, "Default", strlen("Default")) != 0)
        set_attribute_text(attributes, ATTR_DATA_LAYOUT, layout->name);
}

static void describe_contents(Attribute **attributes, const Annotation *annotation) {
    if (is_named(annotation, "format") || is_named(annotation, "vk::image_format")) {
        if (annotation->arguments[0]->kind != EXPR_STRING)
            fail(annotation->loc, "a format is a string, such as \"rgba8\"");
        set_attribute_text(attributes, ATTR_FORMAT, texel_format_named(annotation->arguments[0]->name));
    } else if (is_named(annotation, "std140")) {
        set_attribute_text(attributes, ATTR_DATA_LAYOUT, "Std140DataLayout");
    } else if (is_named(annotation, "std430")) {
        set_attribute_text(attributes, ATTR_DATA_LAYOUT, "Std430DataLayout");
    } else if (is_named(annotation, "scalar")) {
        set_attribute_text(attributes, ATTR_DATA_LAYOUT, "ScalarDataLayout");
    }
}

void describe_variable(Mono *m, Attribute **attributes, Decl *decl, Term *type) {
    describe_matrix_order(m, attributes, decl, type);
    describe_buffer(attributes, without_arrays(type));
    if (holds_atomics(m, type))
        set_attribute_flag(attributes, ATTR_ATOMIC);
    if (decl->modifiers & (MOD_COHERENT | MOD_VOLATILE)) {
        set_attribute_flag(attributes, decl->modifiers & MOD_VOLATILE ? ATTR_VOLATILE : ATTR_COHERENT);
        set_attribute_flag(&m->module->attributes, ATTR_COHERENT);
    }
    if ((decl->modifiers & (MOD_UNORM | MOD_SNORM)) && is_resource(without_arrays(type)))
        set_attribute_text(attributes, ATTR_FORMAT, decl->modifiers & MOD_UNORM ? "unorm" : "snorm");
    FOR_EACH (annotation, decl->annotations)
        describe_contents(attributes, &annotation);
    describe_user_attributes(m, attributes, decl);
}

// ---- Fields ----

// `c3` or `c3.y`: a register of 16 bytes, and a word in it.
static uint64_t packed_offset(const Annotation *annotation) {
    const Expr *place = LEN(annotation->arguments) == 1 ? annotation->arguments[0] : NULL;
    const char *lanes = "xyzw", *lane = "x";
    if (place && place->kind == EXPR_MEMBER && place->base) {
        lane = place->name;
        place = place->base;
    }
    char *end = NULL;
    bool is_register = place && place->kind == EXPR_NAME && place->name[0] == 'c' && place->name[1];
    uint64_t number = is_register ? strtoul(place->name + 1, &end, 10) : 0;
    if (!is_register || *end || strlen(lane) != 1 || !strchr(lanes, lane[0]))
        fail(annotation->loc, "packoffset takes a register and perhaps a lane, such as 'c3' or 'c3.y'");
    return MIN(number, MAX_FIELD_OFFSET) * 16 + (uint64_t)(strchr(lanes, lane[0]) - lanes) * 4;
}

void describe_field(Mono *m, Attribute **attributes, Decl *field, Term *type) {
    describe_variable(m, attributes, field, type);
    FOR_EACH (annotation, field->annotations) {
        bool is_packed = is_named(&annotation, "packoffset");
        if (!is_packed && !is_named(&annotation, "vk::offset") && !is_named(&annotation, "offset"))
            continue;
        uint64_t offset = is_packed ? packed_offset(&annotation) : number_argument(m, field, &annotation, 0);
        if (offset > MAX_FIELD_OFFSET)
            fail(annotation.loc, "the offset of '%s' is past the limit of %d bytes", field->name, MAX_FIELD_OFFSET);
        set_attribute_number(attributes, is_packed ? ATTR_PACK_OFFSET : ATTR_OFFSET, offset);
    }
}

void check_packed_fields(const Decl *structure, Type *lowered) {
    uint32_t packed = 0, placeable = 0;
    FOR_EACH (field, lowered->fields)
        packed += has_attribute(field.attributes, ATTR_PACK_OFFSET);
    FOR_EACH_OF (field, packed ? lowered->fields : NULL)
        placeable += type_has_data(field.type);
    if (packed < placeable)
        fail(structure->loc, "give packoffset to every member of this cbuffer, or to none");
}

// ---- What the host binds ----

// A parameter that holds resources of several classes may have a register for each.
static void describe_register(Attribute **attributes, const Annotation *annotation) {
    const char *earlier = attribute_text(*attributes, ATTR_REGISTER);
    uint64_t earlier_space = attribute_number(*attributes, ATTR_SPACE, 0), space = 0;
    FOR_EACH (part, annotation->arguments) {
        if (part->kind == EXPR_INDEX)
            fail(part->loc, "a register cannot have an index; add it to the register's number");
        if (part->name && strncmp(part->name, "space", strlen("space")) == 0) {
            set_attribute_text(attributes, ATTR_SPACE, part->name + strlen("space"));
            space = attribute_number(*attributes, ATTR_SPACE, 0);
        } else if (part->name) {
            set_attribute_text(attributes, ATTR_REGISTER, earlier ? format("%s %s", part->name, earlier) : part->name);
        }
    }
    if (earlier && space != earlier_space)
        fail(annotation->loc, "the registers of one parameter must be in one space");
}

static void describe_binding(Mono *m, Attribute **attributes, Decl *decl, const Annotation *annotation) {
    if (is_named(annotation, "vk::binding") || is_named(annotation, "gl::binding") || is_named(annotation, "binding")) {
        set_attribute_number(attributes, ATTR_BINDING, number_argument(m, decl, annotation, 0));
        if (LEN(annotation->arguments) > 1)
            set_attribute_number(attributes, ATTR_SET, number_argument(m, decl, annotation, 1));
    } else if (is_named(annotation, "set")) {
        set_attribute_number(attributes, ATTR_SET, number_argument(m, decl, annotation, 0));
    } else if (is_named(annotation, "vk::push_constant") || is_named(annotation, "push_constant")) {
        set_attribute_flag(attributes, ATTR_PUSH_CONSTANT);
    } else if (is_named(annotation, "vk::constant_id") || is_named(annotation, "constant_id")) {
        set_attribute_number(attributes, ATTR_CONSTANT_ID, number_argument(m, decl, annotation, 0));
    } else if (is_named(annotation, "register") && decl->kind != DECL_PARAMETER) {
        describe_register(attributes, annotation);
    }
}

void describe_parameter(Mono *m, Attribute **attributes, Decl *decl, Term *type) {
    describe_variable(m, attributes, decl, type);
    FOR_EACH (annotation, decl->annotations)
        describe_binding(m, attributes, decl, &annotation);
    if (decl->kind == DECL_CBUFFER)
        set_attribute_flag(attributes, ATTR_CBUFFER);
    bool has_slot = has_attribute(*attributes, ATTR_BINDING) || has_attribute(*attributes, ATTR_REGISTER);
    bool has_space = has_attribute(*attributes, ATTR_SET) || has_attribute(*attributes, ATTR_SPACE);
    if (has_slot && !type_has_resource(lower_stored(m, type)))
        report_warning(decl->loc,
                       "'%s' lies among the other uniforms, so its slot has no effect; make it a ConstantBuffer",
                       decl->name);
    if (has_space && !has_slot && !has_attribute(*attributes, ATTR_PARAMETER_BLOCK))
        fail(decl->loc, "only a ParameterBlock takes a set or a space alone; give '%s' a slot in it too", decl->name);
    if (has_attribute(*attributes, ATTR_SET) && !has_attribute(*attributes, ATTR_BINDING))
        set_attribute_number(attributes, ATTR_BINDING, 0);
    if (!is_specialisation_constant(decl) || !info(decl)->init)
        return;
    Term *value = constant_term(m->c, info(decl)->init);
    if (!value || value->kind != TERM_CONSTANT)
        fail(decl->loc, "the default of the specialisation constant '%s' must be known at compile time", decl->name);
    set_attribute_number(attributes, ATTR_DEFAULT, term_bits(value, scalar_kind_of(m->c, type)));
}
