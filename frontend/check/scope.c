// The checker's position, its errors, and small facts about declarations.
#include "frontend/check/check.h"

enum { MAX_CHECK_DEPTH = 1000 };

Checker *checker_new(const FrontendOptions *options) {
    Checker *c = NEW(Checker);
    enum { CALLER_FRAMES = 1 << 16 };
    c->options = options;
    c->stack_top = (uintptr_t)__builtin_frame_address(0) + CALLER_FRAMES;
    c->error = NEW(Term);
    c->this_name = intern("this");
    c->core_module = new_decl(DECL_MODULE, NULL, NULL, NO_LOC);
    info(c->core_module)->file.path = intern("");
    return c;
}

static const char *message(const char *pattern, va_list arguments) PRINTF_LIKE(1, 0);
static const char *message(const char *pattern, va_list arguments) {
    Text text = NULL;
    text_vprintf(&text, pattern, arguments);
    return text;
}

void check_error(Checker *c, Loc loc, const char *pattern, ...) {
    c->scope.failed = true;
    if (c->scope.quiet)
        return;
    va_list arguments;
    va_start(arguments, pattern);
    const char *text = message(pattern, arguments);
    va_end(arguments);
    if (loc.line || !c->scope.container || !is_core(c->scope.container))
        report_error(loc.line ? loc : c->last_loc, "%s", text);
    else
        report_error(c->last_loc, "in the core library's '%s': %s", qualified_name(c->scope.container), text);
}

void check_note(Checker *c, Loc loc, const char *pattern, ...) {
    if (c->scope.quiet)
        return;
    va_list arguments;
    va_start(arguments, pattern);
    report_note(loc, "%s", message(pattern, arguments));
    va_end(arguments);
}

// Each kind of nesting has its limit, but together they could still be too much.
void guard_stack(Checker *c) {
    enum { MAX_STACK_BYTES = 3 << 20 };
    if (c->stack_top - (uintptr_t)__builtin_frame_address(0) > MAX_STACK_BYTES)
        fail(c->last_loc,
             "declarations and the expressions in them depend on each other deeper than the stack's limit");
}

Scope enter_scope(Checker *c, Decl *container) {
    guard_stack(c);
    if (++c->depth > MAX_CHECK_DEPTH)
        fail(container && container->loc.line ? container->loc : c->last_loc,
             "declarations depend on each other deeper than the limit of %d", MAX_CHECK_DEPTH);
    Scope saved = c->scope;
    c->scope = (Scope){.container = container};
    return saved;
}

void leave_scope(Checker *c, Scope saved) {
    c->depth--;
    c->scope.block_start = 0;
    end_block(c, 0);
    arrfree(c->scope.locals);
    arrfree(c->scope.enclosing);
    c->scope = saved;
}

bool begin_attempt(Checker *c) {
    bool saved = c->scope.failed;
    c->scope.quiet++;
    c->scope.failed = false;
    return saved;
}

bool end_attempt(Checker *c, bool saved) {
    bool succeeded = !c->scope.failed;
    c->scope.quiet--;
    c->scope.failed = saved;
    return succeeded;
}

void adopt(Decl *decl, Decl *parent, Unit *unit) {
    decl->parent = parent;
    decl->info = NEW(DeclInfo);
    info(decl)->unit = unit;
    if (decl->modifiers & (MOD_PUBLIC | MOD_INTERNAL | MOD_PRIVATE) && unit)
        unit->hides_by_default = true;
    bool has_accessors = decl->kind == DECL_PROPERTY || decl->kind == DECL_SUBSCRIPT;
    if (has_accessors && !LEN(decl->members))
        arrput(decl->members, new_decl(DECL_ACCESSOR, "get", decl, decl->loc));
    FOR_EACH (generic, decl->generics)
        adopt(generic, decl, unit);
    FOR_EACH (param, decl->params)
        adopt(param, decl, unit);
    Decl *previous_case = NULL;
    FOR_EACH (member, decl->members) {
        adopt(member, decl, unit);
        info(member)->previous_case = previous_case;
        info(decl)->structure.has_conversions |= has_annotation(member, "__implicit_conversion");
        previous_case = member->kind == DECL_ENUM_CASE ? member : previous_case;
    }
}

Decl *new_decl(DeclKind kind, const char *name, Decl *parent, Loc loc) {
    Decl *decl = NEW(Decl);
    *decl = (Decl){.kind = kind, .loc = loc, .name = name ? intern(name) : NULL};
    adopt(decl, parent, parent ? info(parent)->unit : NULL);
    info(decl)->is_synthesised = true;
    return decl;
}

Decl *new_variable(DeclKind kind, const char *name, Decl *parent, Term *type, uint32_t modifiers) {
    Decl *variable = new_decl(kind, name, parent, parent->loc);
    variable->modifiers = modifiers;
    info(variable)->type = type;
    info(variable)->progress[STEP_HEADER] = info(variable)->progress[STEP_BODY] = FINISHED;
    return variable;
}

const Annotation *find_annotation(Annotation *annotations, const char *name) {
    for (uint32_t i = 0; i < LEN(annotations); i++)
        if (is_same_word(annotations[i].name, name))
            return &annotations[i];
    return NULL;
}

Decl *enclosing_type_body(Decl *decl) {
    while (decl && !is_type_body(decl))
        decl = decl->parent;
    return decl;
}

static const Decl *member_owner(const Decl *decl) { return decl->kind == DECL_ACCESSOR ? decl->parent : decl; }

bool is_requirement(const Decl *decl) {
    const Decl *parent = member_owner(decl)->parent;
    return parent && parent->kind == DECL_INTERFACE && !info(decl)->derivative.derived_from;
}

bool is_instance_member(const Decl *decl) {
    decl = member_owner(decl);
    bool may_be = decl->kind == DECL_VARIABLE || decl->kind == DECL_FUNCTION || decl->kind == DECL_PROPERTY ||
                  decl->kind == DECL_SUBSCRIPT;
    return may_be && decl->parent && is_type_body(decl->parent) && !(decl->modifiers & MOD_STATIC);
}

const char *qualified_name(const Decl *decl) {
    const Decl *parent = decl->parent;
    const char *name = decl->name ? decl->name : "anonymous";
    if (decl->kind == DECL_EXTENSION)
        return info(decl)->type ? term_name(info(decl)->type) : "extension";
    return parent && parent->kind != DECL_MODULE ? format("%s.%s", qualified_name(parent), name) : name;
}
