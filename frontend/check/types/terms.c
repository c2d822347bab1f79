// Interning, substitution and evaluation of terms.
#include "frontend/check/check.h"
#include "ir/eval/eval.h"
#include <inttypes.h>

enum { FEW_ARGS = 16 };

static bool same_term(const void *object, const void *key) {
    const Term *a = object, *b = key;
    return a->kind == b->kind && a->decl == b->decl && a->bits == b->bits && a->op == b->op && a->scalar == b->scalar &&
           a->count == b->count && (!a->count || memcmp(a->args, b->args, a->count * sizeof(Term *)) == 0);
}

static Loc current_loc(const Checker *c) {
    return c->scope.container && c->scope.container->loc.line ? c->scope.container->loc : c->last_loc;
}

Term *term_intern(Checker *c, Term key) {
    uint64_t hash = hash_mix(hash_mix(key.kind, (uintptr_t)key.decl), key.bits);
    key.depth = 0;
    key.size = 1;
    key.is_open = key.kind == TERM_PARAM || key.kind == TERM_EACH;
    for (uint32_t i = 0; i < key.count; i++) {
        if (is_error(key.args[i]))
            return c->error;
        hash = hash_mix(hash, (uintptr_t)key.args[i]);
        key.is_open |= key.args[i]->is_open;
        key.depth = MAX(key.depth, key.args[i]->depth + 1);
        key.size = MIN(key.size + key.args[i]->size, MAX_TERM_SIZE + 1);
    }
    if (key.depth > MAX_TERM_DEPTH)
        fail(current_loc(c), "generic arguments nest deeper than the limit of %d", MAX_TERM_DEPTH);
    if (key.size > MAX_TERM_SIZE)
        fail(current_loc(c), "a type, written out, has more parts than the limit of %d", MAX_TERM_SIZE);
    void **slot = intern_set_slot(&c->terms, hash, &key, same_term);
    if (*slot)
        return *slot;
    Term *term = *slot = allocate(sizeof(Term) + key.count * sizeof(Term *));
    *term = (Term){key.kind,
                   key.builtin,
                   key.scalar,
                   key.op,
                   key.decl,
                   key.bits,
                   key.count,
                   (Term **)(term + 1),
                   key.depth,
                   key.size,
                   .is_open = key.is_open};
    for (uint32_t i = 0; i < key.count; i++)
        term->args[i] = key.args[i];
    return term;
}

Term *term_decl(Checker *c, Decl *decl, Term *const *args) {
    return term_intern(c, (Term){TERM_DECL, info(decl)->builtin, info(decl)->scalar, .decl = decl,
                                 .count = LEN(generic_chain(c, decl)), .args = (Term **)args});
}

Term *term_member(Checker *c, Decl *decl, Term *owner) {
    Term *self = self_term(c, decl);
    return owner && self->count ? substitute(c, self, owner) : self;
}

Term *term_param(Checker *c, Decl *param) { return term_intern(c, (Term){TERM_PARAM, .decl = param}); }
Term *term_int(Checker *c, int64_t number) { return term_constant(c, TYPE_I64, (uint64_t)number); }

Term *term_constant(Checker *c, TypeKind kind, uint64_t bits) {
    return term_intern(c, (Term){TERM_CONSTANT, .scalar = kind_is_float(kind) ? kind : TYPE_I64, .bits = bits});
}

uint64_t term_bits(const Term *constant, TypeKind kind) { return eval_convert(kind, constant->scalar, constant->bits); }

bool is_pack(const Term *term) {
    return term->kind == TERM_PACK || term->kind == TERM_EXPAND ||
           (term->kind == TERM_PARAM && (term->decl->modifiers & MOD_EACH)) ||
           (term->kind == TERM_QUERY && (term->bits == QUERY_TRIM_FIRST || term->bits == QUERY_TRIM_LAST));
}

bool is_fixed_pack(const Term *term) {
    for (uint32_t i = 0; i < term->count; i++)
        if (is_pack(term->args[i]))
            return false;
    return term->kind == TERM_PACK;
}

Term *term_pack(Checker *c, Term *const *members, uint32_t count) {
    Term **flat = NULL;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t k = 0; k < (members[i]->kind == TERM_PACK ? members[i]->count : 1); k++)
            arrput(flat, members[i]->kind == TERM_PACK ? members[i]->args[k] : members[i]);
    Term *pack = LEN(flat) == 1 && is_pack(flat[0])
                     ? flat[0]
                     : term_intern(c, (Term){TERM_PACK, .count = LEN(flat), .args = flat});
    arrfree(flat);
    return pack;
}

Term *term_each(Checker *c, Term *pack) {
    if (pack->kind == TERM_EXPAND)
        return pack->args[0];
    return term_intern(c, (Term){TERM_EACH, .count = 1, .args = &pack});
}

Term *term_repeat(Checker *c, Term *pattern, Term *pack) {
    if (pattern->kind == TERM_EACH)
        return pattern->args[0];
    if (pack->kind == TERM_EXPAND)
        pack = pack->args[1];
    if (!is_fixed_pack(pack))
        return term_intern(c, (Term){TERM_EXPAND, .count = 2, .args = (Term *[]){pattern, pack}});
    Term **members = NEW_ARRAY(Term *, pack->count);
    for (uint32_t i = 0; i < pack->count; i++)
        members[i] = select_pack_member(c, pattern, i);
    return term_pack(c, members, pack->count);
}

Term *term_operation(Checker *c, Op op, TypeKind operands, TypeKind result, Term *const *args, uint32_t count) {
    if (op == OP_SELECT && args[0]->kind == TERM_CONSTANT)
        return args[args[0]->bits ? 1 : 2];
    uint64_t in[3] = {0};
    bool is_known = true;
    for (uint32_t i = 0; i < count && (is_known = args[i]->kind == TERM_CONSTANT); i++)
        in[i] = term_bits(args[i], operands);
    if (!is_known || ((op == OP_DIV || op == OP_REM) && kind_is_int(operands) && !in[1]))
        return term_intern(c, (Term){TERM_OPERATION, .scalar = operands, .op = op, .bits = result, .count = count,
                                     .args = (Term **)args});
    // Unlike a device, which takes the count modulo the width, slangc shifts every bit out of a constant.
    if ((op == OP_SHL || op == OP_SHR) && in[1] >= kind_bits(operands))
        return term_int(c, op == OP_SHR && kind_is_signed(operands) && (int64_t)in[0] < 0 ? -1 : 0);
    return term_constant(c, result,
                         op == OP_CONVERT ? eval_convert(result, operands, in[0])
                                          : eval_op(op, operands, in[0], in[1], in[2]));
}

Term *term_query(Checker *c, Query query, Term *subject, Term *layout) {
    Term *pack = tuple_members(subject);
    if (query == QUERY_SIZE || query == QUERY_ALIGNMENT) {
        if (!subject->is_open && !(layout && layout->is_open) && !is_error(subject))
            return term_int(c, (int64_t)c->measure(c->measure_data, query, subject, layout));
    } else if (pack && is_fixed_pack(pack)) {
        if (query == QUERY_COUNT)
            return term_int(c, pack->count);
        if (query == QUERY_FIRST || query == QUERY_LAST)
            return pack->count ? pack->args[query == QUERY_FIRST ? 0 : pack->count - 1] : c->error;
        Term *rest = pack->count ? term_pack(c, pack->args + (query == QUERY_TRIM_FIRST), pack->count - 1) : pack;
        return subject == pack ? rest : tuple_type(c, &rest, 1);
    } else if (query == QUERY_COUNT && (subject->builtin == BUILTIN_ARRAY || subject->builtin == BUILTIN_VECTOR)) {
        return subject->args[1];
    } else if (pack && pack != subject) {
        Term *answer = term_query(c, query, pack, NULL);
        return is_pack(answer) ? tuple_type(c, &answer, 1) : answer;
    }
    return term_intern(c,
                       (Term){TERM_QUERY, .bits = query, .count = layout ? 2 : 1, .args = (Term *[]){subject, layout}});
}

// Makes the term again from new arguments, evaluating what they have made known.
static Term *rebuild(Checker *c, const Term *term, Term **args) {
    switch (term->kind) {
    case TERM_PACK: return term_pack(c, args, term->count);
    case TERM_EXPAND: return term_repeat(c, args[0], args[1]);
    case TERM_EACH: return term_each(c, args[0]);
    case TERM_OPERATION: return term_operation(c, term->op, term->scalar, (TypeKind)term->bits, args, term->count);
    case TERM_QUERY: return term_query(c, (Query)term->bits, args[0], term->count > 1 ? args[1] : NULL);
    case TERM_ASSOCIATED: return resolve_associated(c, term_decl(c, term->decl, args));
    default: {
        Term key = {term->kind, term->builtin, term->scalar, .decl = term->decl, .count = term->count, .args = args};
        return term_intern(c, key);
    }
    }
}

Term *rewrite_term(Checker *c, Term *term, Term *(*replace)(Checker *c, Term *term, void *data), void *data) {
    if (!term->is_open)
        return term;
    Term *replaced = replace(c, term, data);
    if (replaced || !term->count)
        return replaced ? replaced : term;
    Term *few[FEW_ARGS], **args = term->count <= FEW_ARGS ? few : NEW_ARRAY(Term *, term->count);
    bool changed = false;
    for (uint32_t i = 0; i < term->count; i++) {
        args[i] = rewrite_term(c, term->args[i], replace, data);
        changed |= args[i] != term->args[i];
    }
    return changed ? rebuild(c, term, args) : term;
}

typedef struct {
    Decl **chain;
    Term *const *args;
    uint32_t count;
} Substitution;

static Term *argument_for(Checker *c, Term *term, void *data) {
    (void)c;
    const Substitution *s = data;
    uint32_t index = term->kind == TERM_PARAM ? info(term->decl)->index : UINT32_MAX;
    return index < s->count && s->chain[index] == term->decl ? s->args[index] : NULL;
}

Term *substitute_args(Checker *c, Term *term, Decl *owner, Term *const *args) {
    Decl **chain = generic_chain(c, owner);
    return rewrite_term(c, term, argument_for, &(Substitution){chain, args, LEN(chain)});
}

Term *substitute(Checker *c, Term *term, Term *reference) {
    if (!term->is_open || !reference || !reference->decl)
        return term;
    // A facet's owner has an interface's This as well, which only the chain of its members lists.
    Decl *this_param = info(reference->decl)->generic.this_param;
    Decl **chain = this_param ? info(this_param)->generic.chain : generic_chain(c, reference->decl);
    return rewrite_term(c, term, argument_for, &(Substitution){chain, reference->args, reference->count});
}

static Term *pack_member(Checker *c, Term *term, void *data) {
    uint32_t index = *(uint32_t *)data;
    if (term->kind == TERM_EXPAND)
        return term;
    if (term->kind != TERM_EACH || !is_fixed_pack(term->args[0]))
        return NULL;
    return index < term->args[0]->count ? term->args[0]->args[index] : c->error;
}

Term *select_pack_member(Checker *c, Term *term, uint32_t index) { return rewrite_term(c, term, pack_member, &index); }

bool term_mentions(const Term *term, const Term *part) {
    for (uint32_t i = 0; i < term->count && term->depth > part->depth; i++)
        if (term_mentions(term->args[i], part))
            return true;
    return term == part;
}

// ---- Names ----

enum { LONGEST_NAME = 200 };

static void print_term(Text *out, Term *term);

static void print_list(Text *out, Term *const *terms, uint32_t count, const char *separator) {
    for (uint32_t i = 0; i < count; i++) {
        text_append(out, i ? separator : "");
        print_term(out, terms[i]);
    }
}

static void print_reference(Text *out, Decl *decl, Term *term) {
    Decl *parent = decl->parent;
    if (parent && parent->kind != DECL_MODULE && parent->kind != DECL_EXTENSION && !is_callable(parent)) {
        print_reference(out, parent, term);
        text_append(out, ".");
    }
    text_append(out, decl->name ? decl->name : "anonymous");
    uint32_t end = MIN(LEN(info(decl)->generic.chain), term->count), own = MIN(LEN(decl->generics), end);
    // The layout parameter of a buffer is noise.
    while (own > 1 && term->args[end - 1] == info(decl->generics[own - 1])->value && is_core(decl) &&
           !info(decl)->builtin) {
        own--;
        end--;
    }
    if (!own)
        return;
    text_append(out, "<");
    print_list(out, term->args + end - own, own, ", ");
    text_append(out, ">");
}

static void print_decl_term(Text *out, Term *term) {
    bool is_plain_shape = is_shaped(term) && !term->is_open && term->args[0]->builtin == BUILTIN_SCALAR;
    if (is_plain_shape) {
        print_term(out, term->args[0]);
        print_list(out, term->args + 1, term->count - 1, "x");
    } else if (term->builtin == BUILTIN_ARRAY) {
        print_term(out, term->args[0]);
        text_append(out, "[");
        if (term->args[1]->kind != TERM_CONSTANT || (int64_t)term->args[1]->bits != UNSIZED)
            print_term(out, term->args[1]);
        text_append(out, "]");
    } else if (term->builtin == BUILTIN_POINTER) {
        print_term(out, term->args[0]);
        text_append(out, "*");
    } else if (term->builtin == BUILTIN_LIST) {
        text_append(out, "initializer list");
    } else {
        print_reference(out, term->decl, term);
    }
}

static void print_term(Text *out, Term *term) {
    if (LEN(*out) > LONGEST_NAME)
        return;
    switch (term->kind) {
    case TERM_ERROR: text_append(out, "<error>"); break;
    case TERM_DECL: print_decl_term(out, term); break;
    case TERM_PARAM: text_append(out, term->decl->name); break;
    case TERM_ASSOCIATED:
        print_term(out, associated_base(term));
        text_printf(out, ".%s", term->decl->name);
        break;
    case TERM_CONJUNCTION: print_list(out, term->args, term->count, " & "); break;
    case TERM_PACK: print_list(out, term->args, term->count, ", "); break;
    case TERM_EXPAND:
    case TERM_EACH:
        text_append(out, term->kind == TERM_EACH ? "each " : "expand ");
        print_term(out, term->args[0]);
        break;
    case TERM_CONSTANT:
        if (kind_is_float(term->scalar))
            text_printf(out, "%g", scalar_to_double(term->scalar, term->bits));
        else
            text_printf(out, "%" PRId64, (int64_t)term->bits);
        break;
    default:
        text_printf(out, "%s(", term->kind == TERM_QUERY ? "query" : op_info[term->op].name);
        print_list(out, term->args, term->count, ", ");
        text_append(out, ")");
    }
}

const char *term_name(Term *term) {
    Text text = NULL;
    print_term(&text, term);
    const char *name = intern_span(text, LEN(text));
    arrfree(text);
    return name;
}
