// Operators: built in for numbers, enums and pointers, and otherwise calls of `operator` functions.
#include "frontend/check/check.h"
#include "ir/eval/eval.h"

typedef enum { ARITHMETIC, BITWISE, SHIFT, ORDERING, EQUALITY, LOGICAL } Family;

typedef struct {
    char name[3];
    Op op;
    Family family;
} Operator;

static const Operator binary_operators[] = {
    {"+", OP_ADD, ARITHMETIC}, {"-", OP_SUB, ARITHMETIC}, {"*", OP_MUL, ARITHMETIC}, {"/", OP_DIV, ARITHMETIC},
    {"%", OP_REM, ARITHMETIC}, {"&", OP_AND, BITWISE},    {"|", OP_OR, BITWISE},     {"^", OP_XOR, BITWISE},
    {"<<", OP_SHL, SHIFT},     {">>", OP_SHR, SHIFT},     {"<", OP_LT, ORDERING},    {"<=", OP_LE, ORDERING},
    {">", OP_GT, ORDERING},    {">=", OP_GE, ORDERING},   {"==", OP_EQ, EQUALITY},   {"!=", OP_NE, EQUALITY},
    {"&&", OP_AND, LOGICAL},   {"||", OP_OR, LOGICAL}};

bool is_numeric(Checker *c, Term *type) {
    if (type->kind == TERM_DECL)
        return is_shaped(type) || (type->builtin == BUILTIN_SCALAR && !is_void(type));
    return !is_error(type) && !is_pack(type) && !is_dynamic(type) &&
           (conforms_to_builtin(c, type, BUILTIN_ANY_SCALAR) || is_shaped(normalise(c, type)));
}

static bool is_real(Checker *c, Term *lane) {
    return lane->builtin == BUILTIN_SCALAR ? kind_is_float(lane->scalar)
                                           : conforms_to_builtin(c, lane, BUILTIN_ANY_REAL);
}

static Term *common_lane(Checker *c, Term *a, Term *b) {
    if (a == b)
        return a;
    if (a->builtin != BUILTIN_SCALAR || b->builtin != BUILTIN_SCALAR) {
        if (a->builtin != BUILTIN_SCALAR && b->builtin != BUILTIN_SCALAR)
            return NULL;
        Term *generic = a->builtin == BUILTIN_SCALAR ? b : a, *known = generic == a ? b : a;
        return kind_is_float(known->scalar) && conforms_to_builtin(c, generic, BUILTIN_ANY_INTEGER) ? known : generic;
    }
    if (kind_is_float(a->scalar) != kind_is_float(b->scalar))
        return kind_is_float(a->scalar) ? a : b;
    if (kind_bits(a->scalar) != kind_bits(b->scalar))
        return kind_bits(a->scalar) > kind_bits(b->scalar) ? a : b;
    return kind_is_signed(a->scalar) ? b : a;
}

// The one of the two whose shape an operation on both has, or NULL.
static Term *common_shape(Checker *c, Term *a, Term *b) {
    if (!is_shaped(a) || (a->builtin == BUILTIN_VECTOR && is_shaped(b) && a->args[1] == term_int(c, 1)))
        return b;
    if (!is_shaped(b) || (b->builtin == BUILTIN_VECTOR && b->args[1] == term_int(c, 1)))
        return a;
    return types_agree(c, with_lane(c, b, a->args[0]), a) ? a : NULL;
}

Term *common_type(Checker *c, Term *a, Term *b) {
    if (types_agree(c, a, b))
        return a;
    a = normalise(c, a);
    b = normalise(c, b);
    if (!is_numeric(c, a) || !is_numeric(c, b))
        return NULL;
    Term *lane = common_lane(c, lane_type(a), lane_type(b)), *shape = common_shape(c, a, b);
    return lane && shape ? with_lane(c, shape, lane) : NULL;
}

static Expr *cast(Checker *c, Expr *value, Term *type) {
    Cost cost = 0;
    Expr *converted = try_conversion(c, value, type, true, &cost);
    return converted ? converted : coerce(c, value, type);
}

static Expr *operation(Loc loc, Op op, Term *type, Expr *x, Expr *y) {
    Expr *expr = new_expr(EXPR_OPERATION, loc, type);
    expr->op = op;
    arrput(expr->arguments, x);
    if (y)
        arrput(expr->arguments, y);
    return expr;
}

Expr *choice_expr(Loc loc, Expr *condition, Expr *if_true, Expr *if_false) {
    Expr *choice = new_expr(EXPR_CONDITIONAL, loc, if_true->type);
    arrput(choice->arguments, condition);
    arrput(choice->arguments, if_true);
    arrput(choice->arguments, if_false);
    return choice;
}

static Expr *logical_expr(Checker *c, Loc loc, Op op, Term *type, Expr *left, Expr *right) {
    type = with_lane(c, type, scalar_type(c, TYPE_BOOL));
    left = cast(c, left, type);
    right = cast(c, right, type);
    if (is_shaped(type))
        return operation(loc, op, type, left, right);
    Expr *decided = term_expr(loc, term_int(c, op == OP_OR), type);
    return op == OP_AND ? choice_expr(loc, left, right, decided) : choice_expr(loc, left, decided, right);
}

static Expr *numeric_binary(Checker *c, Loc loc, const Operator *symbol, Expr *left, Expr *right) {
    Term *a = normalise(c, left->type), *b = normalise(c, right->type);
    if (symbol->family == SHIFT || symbol->family == LOGICAL)
        b = is_real(c, lane_type(b)) && symbol->family == SHIFT ? NULL : with_lane(c, b, lane_type(a));
    Term *type = b ? common_type(c, a, b) : NULL, *truth = scalar_type(c, TYPE_BOOL);
    if (!type || ((symbol->family == BITWISE || symbol->family == SHIFT) && is_real(c, lane_type(type))))
        return NULL;
    if (symbol->family == LOGICAL)
        return logical_expr(c, loc, symbol->op, type, left, right);
    if (lane_type(type) == truth && symbol->family != BITWISE && symbol->family != EQUALITY)
        type = with_lane(c, type, scalar_type(c, TYPE_I32));
    bool compares = symbol->family == ORDERING || symbol->family == EQUALITY;
    return operation(loc, symbol->op, compares ? with_lane(c, type, truth) : type, cast(c, left, type),
                     cast(c, right, type));
}

static bool is_enum(Checker *c, Term *type) {
    return is_decl_kind(type, DECL_ENUM) ||
           (type->kind == TERM_PARAM && conforms_to_builtin(c, type, BUILTIN_ANY_ENUM));
}

static Expr *as_tag(Checker *c, Expr *value) {
    return is_decl_kind(value->type, DECL_ENUM) ? cast(c, value, type_of(c, value->type->decl, NULL)) : value;
}

static Expr *enum_binary(Checker *c, Loc loc, const Operator *symbol, Expr *left, Expr *right) {
    if (left->type == right->type &&
        (symbol->family == BITWISE || symbol->family == EQUALITY || symbol->family == ORDERING))
        return operation(loc, symbol->op, symbol->family == BITWISE ? left->type : scalar_type(c, TYPE_BOOL), left,
                         right);
    left = as_tag(c, left);
    right = as_tag(c, right);
    return is_numeric(c, left->type) && is_numeric(c, right->type) ? numeric_binary(c, loc, symbol, left, right) : NULL;
}

static Expr *pointer_binary(Checker *c, Loc loc, const Operator *symbol, Expr *left, Expr *right) {
    Term *type = left->type->builtin == BUILTIN_POINTER ? left->type : right->type;
    if (symbol->family == EQUALITY)
        return operation(loc, symbol->op, scalar_type(c, TYPE_BOOL), coerce(c, left, type), coerce(c, right, type));
    if (symbol->family == LOGICAL)
        return logical_expr(c, loc, symbol->op, type, left, right);
    if (symbol->family == ORDERING) {
        Term *address = scalar_type(c, TYPE_U64);
        return numeric_binary(c, loc, symbol, cast(c, left, address), cast(c, right, address));
    }
    if (left->type != type || !kind_is_int(scalar_kind_of(c, right->type)) ||
        (symbol->op != OP_ADD && symbol->op != OP_SUB))
        return NULL;
    if (symbol->op == OP_SUB)
        right = operation(loc, OP_NEG, scalar_type(c, TYPE_I64), cast(c, right, scalar_type(c, TYPE_I64)), NULL);
    return operation(loc, OP_OFFSET, type, left, right);
}

static Expr *builtin_binary(Checker *c, Loc loc, const Operator *symbol, Expr *left, Expr *right) {
    if (is_numeric(c, left->type) && is_numeric(c, right->type))
        return numeric_binary(c, loc, symbol, left, right);
    if (is_enum(c, left->type) || is_enum(c, right->type))
        return enum_binary(c, loc, symbol, left, right);
    if (left->type->builtin == BUILTIN_POINTER || right->type->builtin == BUILTIN_POINTER)
        return pointer_binary(c, loc, symbol, left, right);
    Expr *optional = left->type->builtin == BUILTIN_NONE ? right : right->type->builtin == BUILTIN_NONE ? left : NULL;
    if (!optional || optional->type->builtin != BUILTIN_OPTIONAL || symbol->family != EQUALITY)
        return NULL;
    Expr *has_value = member_expr(c, loc, optional, intern("hasValue"));
    return symbol->op == OP_NE ? has_value : operation(loc, OP_NOT, has_value->type, has_value, NULL);
}

static bool is_plain(Expr *const *operands) {
    FOR_EACH (operand, operands)
        if (operand->type->builtin != BUILTIN_SCALAR && !is_shaped(operand->type))
            return false;
    return true;
}

static Member *without_fixity(Member *members, const char *excluded) {
    uint32_t kept = 0;
    FOR_EACH (member, members)
        if (!has_annotation(member.decl, excluded))
            members[kept++] = member;
    arrsetlen(members, kept);
    return members;
}

// A call of an `operator` function or method, or NULL. For built-in operands only the user's exact overload counts.
static Expr *overloaded(Checker *c, Loc loc, const char *symbol, Expr **operands, bool is_postfix) {
    bool plain = is_plain(operands);
    if (plain && !c->has_user_operators)
        return NULL;
    const char *name = format("operator%s", symbol), *excluded = is_postfix ? "__prefix" : "__postfix";
    Cost cost = 0;
    Member *methods = plain ? NULL : without_fixity(lookup_member(c, operands[0]->type, name), excluded);
    Expr **rest = NULL, *call = NULL;
    for (uint32_t i = 1; i < LEN(operands); i++)
        arrput(rest, operands[i]);
    if (LEN(methods) && !(call = try_call(c, loc, overloads_expr(loc, operands[0], methods), rest, &cost)))
        call = try_call(c, loc, overloads_expr(loc, type_expr(loc, operands[0]->type), methods), operands, &cost);
    if (call || (plain && !name_entry(c, name)->globals))
        return call;
    c->scope.call_types = types_of(operands);
    Member *functions = without_fixity(lookup_name(c, name), excluded);
    FOR_EACH (operand, operands) // also those declared beside the operands' types
        if (operand->type->kind == TERM_DECL && operand->type->decl->parent->kind == DECL_NAMESPACE)
            FOR_EACH_OF (member, lookup_in_namespace(c, info(operand->type->decl->parent)->file.path, name))
                arrput(functions, member);
    arrfree(c->scope.call_types);
    uint32_t kept = 0;
    FOR_EACH (member, functions)
        if (!is_instance_member(member.decl) && !(plain && (is_core(member.decl) || LEN(member.decl->generics))))
            functions[kept++] = member;
    arrsetlen(functions, kept);
    call = kept ? try_call(c, loc, overloads_expr(loc, NULL, functions), operands, &cost) : NULL;
    arrfree(functions);
    return plain && cost ? NULL : call;
}

static Expr **list_of(Expr *first, Expr *second) {
    Expr **list = NULL;
    arrput(list, first);
    if (second)
        arrput(list, second);
    return list;
}

static Expr *through_constant_buffer(Expr *value) {
    return is_constant_buffer(value->type) ? dereference(value) : value;
}

// Under `import glsl`, `*` multiplies matrices of floats as linear algebra does, and `==` compares whole vectors.
// NULL if the operator keeps its usual meaning for these operands.
static Expr *glsl_binary(Checker *c, Loc loc, const Operator *symbol, Expr **operands) {
    Term *a = normalise(c, operands[0]->type), *b = normalise(c, operands[1]->type);
    if (!is_shaped(a) || !is_shaped(b))
        return NULL;
    bool are_vectors = a->builtin == BUILTIN_VECTOR && b->builtin == BUILTIN_VECTOR;
    bool has_floats = kind_is_float(lane_type(a)->scalar) || kind_is_float(lane_type(b)->scalar);
    const char *name = NULL;
    if (symbol->family == EQUALITY && are_vectors)
        name = symbol->op == OP_EQ ? "glsl __allEqual" : "glsl __anyDifferent";
    else if (symbol->op == OP_MUL && !are_vectors && has_floats)
        name = "glsl __product";
    Member *functions = NULL;
    FOR_EACH_OF (function, name ? core_declarations(c, intern(name)) : NULL)
        arrput(functions, ((Member){.decl = function}));
    Cost cost = 0;
    return functions ? try_call(c, loc, overloads_expr(loc, NULL, functions), operands, &cost) : NULL;
}

Expr *binary_expr(Checker *c, Loc loc, const char *name, Expr *left, Expr *right) {
    if (has_failed(left) || has_failed(right))
        return failed_expr(c, loc);
    const Operator *symbol = binary_operators;
    while (!equal(symbol->name, name))
        symbol++;
    Expr **operands = list_of(left = through_constant_buffer(left), right = through_constant_buffer(right));
    bool prefers_user = is_plain(operands) || is_decl_kind(left->type, DECL_ENUM);
    Expr *result = prefers_user && c->has_user_operators ? overloaded(c, loc, name, operands, false) : NULL;
    if (result && is_core(result->term->decl))
        result = NULL;
    if (!result && sees_glsl(c))
        result = glsl_binary(c, loc, symbol, operands);
    if (!result)
        result = builtin_binary(c, loc, symbol, left, right);
    if (!result)
        result = overloaded(c, loc, name, operands, false);
    arrfree(operands);
    return result ? result
                  : error_expr(c, loc, "there is no '%s' for '%s' and '%s'", name, term_name(left->type),
                               term_name(right->type));
}

static Expr *negate_literal(Checker *c, Expr *literal) {
    Term *value = literal->term;
    Expr *negated =
        term_expr(literal->loc, term_constant(c, value->scalar, eval_op(OP_NEG, value->scalar, value->bits, 0, 0)),
                  literal->type);
    negated->flags = literal->flags;
    return negated;
}

static Expr *builtin_unary(Checker *c, Loc loc, char symbol, Expr *operand) {
    Term *type = operand->type, *truth = scalar_type(c, TYPE_BOOL);
    if (symbol == '*' && type->builtin == BUILTIN_DESCRIPTOR)
        return open_descriptor(c, operand);
    if (symbol == '*')
        return type->builtin == BUILTIN_POINTER ? dereference(operand) : NULL;
    if (symbol == '!' && (is_numeric(c, type) || is_enum(c, type) || type->builtin == BUILTIN_POINTER))
        return operation(loc, OP_NOT, with_lane(c, type, truth), cast(c, operand, with_lane(c, type, truth)), NULL);
    if (symbol == '~' && is_enum(c, type))
        return operation(loc, OP_NOT, type, operand, NULL);
    if (!is_numeric(c, type) || (symbol == '~' && is_real(c, lane_type(type))))
        return NULL;
    if (symbol == '-' && (operand->flags & EXPR_IS_LITERAL))
        return negate_literal(c, operand);
    if (lane_type(type) == truth && symbol != '~')
        operand = cast(c, operand, type = with_lane(c, type, scalar_type(c, TYPE_I32)));
    return symbol == '+' ? wrap_expr(EXPR_CONVERT, operand, type)
                         : operation(loc, symbol == '-' ? OP_NEG : OP_NOT, type, operand, NULL);
}

Expr *address_expr(Checker *c, Loc loc, Expr *operand) {
    Expr *root = operand;
    while (root->kind == EXPR_FIELD || root->kind == EXPR_ELEMENT)
        root = root->base;
    bool is_read_only = root->kind == EXPR_DEREF && is_read_only_pointer(root->base->type);
    if (has_failed(operand) || (!is_read_only && !require_lvalue(c, operand, "take the address of this")))
        return failed_expr(c, loc);
    Term *pointer = root->kind == EXPR_DEREF && !is_constant_buffer(root->base->type)
                        ? root->base->type
                        : builtin_type(c, BUILTIN_POINTER, operand->type, NULL, NULL);
    Term *space = root->kind == EXPR_VARIABLE && (root->decl->modifiers & MOD_GROUPSHARED)
                      ? term_int(c, ADDRESS_SPACE_GROUP_SHARED)
                      : pointer->args[2];
    Term *args[] = {operand->type, pointer->args[1], space, pointer->args[3]};
    return wrap_expr(EXPR_ADDRESS, operand, term_decl(c, pointer->decl, args));
}

Expr *store_expr(Checker *c, Loc loc, Expr *target, Expr *value) {
    if (is_transparent(target->type) && value->type != target->type)
        return call_expr(c, loc, member_expr(c, loc, target, intern("store")), list_of(value, NULL));
    if (has_failed(target) || has_failed(value) || !require_lvalue(c, target, "assign to this"))
        return failed_expr(c, loc);
    Expr *store = new_expr(EXPR_STORE, loc, target->type);
    store->base = target;
    arrput(store->arguments, coerce(c, value, target->type));
    return store;
}

static Expr *update_expr(Checker *c, Loc loc, const char *symbol, Expr *target, Expr *amount) {
    if (has_failed(target) || has_failed(amount) || !require_lvalue(c, target, "assign to this"))
        return failed_expr(c, loc);
    Expr *store = new_expr(EXPR_STORE, loc, target->type);
    store->base = target;
    store->flags = EXPR_READS_TARGET;
    // The operand is converted first, so `count *= 0.5` multiplies by 0.
    bool shifts = *symbol == '<' || *symbol == '>';
    if (!shifts && is_numeric(c, target->type) && is_numeric(c, amount->type) &&
        !is_scalar_kind(lane_type(target->type), TYPE_BOOL) &&
        !(strchr("&|^", *symbol) && is_real(c, lane_type(amount->type))))
        amount = cast(c, amount, with_lane(c, normalise(c, amount->type), lane_type(normalise(c, target->type))));
    Expr *value = binary_expr(c, loc, symbol, wrap_expr(EXPR_BOUND, store, target->type), amount);
    value->flags |= value->kind == EXPR_OPERATION ? EXPR_READS_TARGET : 0;
    bool keeps_shape = is_shaped(value->type) == is_shaped(target->type) && is_numeric(c, value->type);
    arrput(store->arguments, (keeps_shape ? cast : coerce)(c, value, target->type));
    return store;
}

static Expr *check_unary(Checker *c, Expr *syntax) {
    Expr *operand = check_value(c, syntax->arguments[0]);
    const char *symbol = syntax->name;
    if (has_failed(operand))
        return operand;
    if (equal(symbol, "&"))
        return address_expr(c, syntax->loc, operand);
    bool is_postfix = syntax->kind == EXPR_POSTFIX;
    Expr *result = symbol[1] ? NULL : builtin_unary(c, syntax->loc, *symbol, operand);
    if (!result)
        result = overloaded(c, syntax->loc, symbol, list_of(operand, NULL), is_postfix);
    if (result || !symbol[1])
        return result ? result
                      : error_expr(c, syntax->loc, "there is no '%s' for '%s'", symbol, term_name(operand->type));
    if (is_enum(c, operand->type) || is_scalar_kind(lane_type(operand->type), TYPE_BOOL))
        return error_expr(c, syntax->loc, "there is no '%s' for '%s'", symbol, term_name(operand->type));
    Expr *one = int_expr(c, syntax->loc, 1);
    if (!is_numeric(c, operand->type) && operand->type->builtin != BUILTIN_POINTER)
        one = construct(c, syntax->loc, operand->type, list_of(one, NULL));
    result = update_expr(c, syntax->loc, intern(symbol + 1), operand, one);
    result->flags |= is_postfix ? EXPR_GIVES_OLD : 0;
    return result;
}

static Expr *conjunction_expr(Checker *c, Loc loc, Term *a, Term *b) {
    Term **parts = NULL;
    for (Term *side = a; side; side = side == a && a != b ? b : NULL) {
        if (!is_interface(side))
            return is_error(side) ? failed_expr(c, loc)
                                  : error_expr(c, loc, "'&' joins interfaces, and '%s' is not one", term_name(side));
        for (uint32_t i = 0; i < (side->kind == TERM_CONJUNCTION ? side->count : 1); i++)
            arrput(parts, side->kind == TERM_CONJUNCTION ? side->args[i] : side);
    }
    return type_expr(loc, term_intern(c, (Term){TERM_CONJUNCTION, .count = LEN(parts), .args = parts}));
}

Expr *check_operator(Checker *c, Expr *syntax) {
    if (syntax->kind == EXPR_UNARY || syntax->kind == EXPR_POSTFIX)
        return check_unary(c, syntax);
    Expr *left = check_any(c, syntax->arguments[0]);
    if (!left->type && syntax->kind == EXPR_BINARY && equal(syntax->name, "&"))
        return conjunction_expr(c, syntax->loc, require_type(c, left), check_type(c, syntax->arguments[1]));
    left = require_value(c, left);
    Expr *right = check_value(c, syntax->arguments[1]);
    if (syntax->kind == EXPR_ASSIGN && !syntax->name)
        return store_expr(c, syntax->loc, left, right);
    if (syntax->kind == EXPR_ASSIGN) {
        bool may_overload = c->has_user_operators || !is_numeric(c, left->type);
        Expr *call = may_overload && !has_failed(left) && !has_failed(right)
                         ? overloaded(c, syntax->loc, format("%s=", syntax->name), list_of(left, right), false)
                         : NULL;
        return call ? call : update_expr(c, syntax->loc, syntax->name, left, right);
    }
    if (!equal(syntax->name, ","))
        return binary_expr(c, syntax->loc, syntax->name, left, right);
    Expr *unused;
    return close_lets(list_of(let_expr(left, &unused), NULL), right);
}

Expr *select_expr(Checker *c, Loc loc, Expr *condition, Expr *a, Expr *b, bool is_lazy) {
    if (has_failed(condition) || has_failed(a) || has_failed(b))
        return failed_expr(c, loc);
    Cost to_a = 0, to_b = 0;
    Term *type = a->type->builtin == BUILTIN_LIST ? b->type : common_type(c, a->type, b->type);
    if (!type) {
        bool a_fits = try_conversion(c, a, b->type, false, &to_b), b_fits = try_conversion(c, b, a->type, false, &to_a);
        type = b_fits && (!a_fits || to_a <= to_b) ? a->type : a_fits ? b->type : NULL;
    }
    if (!type && (a->type->builtin == BUILTIN_NONE || b->type->builtin == BUILTIN_NONE))
        type = builtin_type(c, BUILTIN_OPTIONAL, a->type->builtin == BUILTIN_NONE ? b->type : a->type, NULL, NULL);
    Term *truth = with_lane(c, condition->type, scalar_type(c, TYPE_BOOL));
    if (type && is_shaped(truth))
        type = is_numeric(c, type) ? common_type(c, type, with_lane(c, truth, lane_type(type))) : NULL;
    if (!type)
        return error_expr(c, loc, "the two choices, '%s' and '%s', have no common type", term_name(a->type),
                          term_name(b->type));
    Expr *choice = choice_expr(loc, cast(c, condition, truth), coerce(c, a, type), coerce(c, b, type));
    if (is_shaped(truth) || !is_lazy) {
        choice->kind = EXPR_OPERATION;
        choice->op = OP_SELECT;
    }
    return choice;
}

Expr *check_conditional(Checker *c, Expr *syntax) {
    Expr *condition = check_value(c, syntax->arguments[0]), *if_true = check_value(c, syntax->arguments[1]);
    return select_expr(c, syntax->loc, condition, if_true, check_value(c, syntax->arguments[2]), true);
}
