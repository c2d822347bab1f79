// The parser and the preprocessor, through a compact rendering of the trees that they make.
#include "frontend/syntax.h"
#include "test/unit/unit.h"

static void render_expr(Text *out, const Expr *expr);
static void render_stmt(Text *out, const Stmt *stmt);
static void render_decl(Text *out, const Decl *decl);

static void render_exprs(Text *out, Expr **exprs) {
    FOR_EACH (expr, exprs)
        render_expr(out, expr);
}

static void render_decls(Text *out, Decl **decls) {
    FOR_EACH (decl, decls)
        render_decl(out, decl);
}

// Each rendering starts with a space.
static void render_expr(Text *out, const Expr *expr) {
    // clang-format off
    static const char *const heads[EXPR_TARGET_CODE + 1] = {
        [EXPR_MEMBER] = ".", [EXPR_GENERIC] = "<>", [EXPR_CALL] = "call", [EXPR_INDEX] = "[]", [EXPR_UNARY] = "",
        [EXPR_POSTFIX] = "post", [EXPR_BINARY] = "", [EXPR_ASSIGN] = "=", [EXPR_CONDITIONAL] = "?", [EXPR_CAST] = "cast",
        [EXPR_LIST] = "list", [EXPR_TUPLE] = "tuple", [EXPR_IS] = "is", [EXPR_AS] = "as", [EXPR_NO_DIFF] = "no_diff",
        [EXPR_TRY] = "try", [EXPR_EACH] = "each", [EXPR_EXPAND] = "expand", [EXPR_LAMBDA] = "lambda",
        [EXPR_POINTER_TYPE] = "ptr", [EXPR_FUNCTION_TYPE] = "functype", [EXPR_DECL_TYPE] = "declared",
        [EXPR_TARGET_CODE] = "code:", [EXPR_NONE] = "none", [EXPR_NULL] = "null", [EXPR_STRING] = "string:",
    };
    // clang-format on
    if (!expr)
        return;
    if (expr->kind == EXPR_INT || expr->kind == EXPR_BOOL) {
        text_printf(out, " %lld", (long long)expr->integer);
    } else if (expr->kind == EXPR_FLOAT) {
        text_printf(out, " %g", expr->real);
    } else if (expr->kind == EXPR_NAME) {
        text_printf(out, " %s", expr->name);
    } else {
        text_printf(out, " (%s%s", heads[expr->kind], expr->name ? expr->name : "");
        render_expr(out, expr->base);
        render_exprs(out, expr->arguments);
        if (expr->kind == EXPR_LAMBDA)
            render_decl(out, expr->decl);
        text_append(out, ")");
    }
}

static void render_annotations(Text *out, Annotation *annotations) {
    FOR_EACH (annotation, annotations) {
        text_printf(out, " [%s", annotation.name);
        render_exprs(out, annotation.arguments);
        text_append(out, "]");
    }
}

static void render_stmt(Text *out, const Stmt *stmt) {
    static const char *const heads[] = {"block", "decls",  "expr",  "if",      "chain",    "loop",
                                        "do",    "switch", "case",  "break",   "continue", "return",
                                        "defer", "throw",  "catch", "targets", "asm"};
    if (!stmt)
        return;
    text_printf(out, " (%s%s%s", heads[stmt->kind], stmt->label ? ":" : "", stmt->label ? stmt->label : "");
    render_annotations(out, stmt->annotations);
    render_decls(out, stmt->decls);
    render_stmt(out, stmt->init);
    render_expr(out, stmt->expr);
    render_expr(out, stmt->step);
    render_stmt(out, stmt->body);
    render_stmt(out, stmt->otherwise);
    FOR_EACH (inner, stmt->statements)
        render_stmt(out, inner);
    text_append(out, ")");
}

static void render_decl(Text *out, const Decl *decl) {
    static const char *const heads[] = {"module", "import",   "include", "namespace", "using", "struct",
                                        "iface",  "enum",     "case",    "extension", "alias", "assoc",
                                        "var",    "param",    "cbuffer", "func",      "init",  "property",
                                        "index",  "accessor", "type",    "value"};
    static const char *const relations[] = {":", "==", "converts", "implicit", "holds"};
    text_printf(out, " (%s %s", heads[decl->kind], decl->name ? decl->name : "_");
    render_annotations(out, decl->annotations);
    render_decls(out, decl->generics);
    FOR_EACH (constraint, decl->constraints) {
        text_printf(out, " {%s%s", constraint.optional ? "optional " : "", relations[constraint.kind]);
        render_expr(out, constraint.subject);
        render_expr(out, constraint.bound);
        text_append(out, "}");
    }
    render_decls(out, decl->params);
    render_expr(out, decl->type_expr);
    render_exprs(out, decl->bases);
    render_expr(out, decl->throws);
    render_expr(out, decl->bit_width);
    render_expr(out, decl->init);
    render_decls(out, decl->members);
    render_stmt(out, decl->body);
    text_append(out, ")");
}

static ParsedFile parse_source(const char *source) {
    return parse_file(&(FrontendOptions){0}, (SourceInput){"test.slang", source, strlen(source)});
}

static const char *declarations_of(const char *source) {
    Text out = NULL;
    render_decls(&out, parse_source(source).module->members);
    return out ? out + 1 : "";
}

// The last statement of a body, in a function with parameters `a` and `b`, and the type `S` declared after it.
static const Stmt *last_statement(const char *prelude, const char *body) {
    Decl *module = parse_source(format("%s\nvoid f(int a, int b) { %s }\nstruct S {}", prelude, body)).module;
    ck_assert_msg(error_count() == 0, "%s", context_take_diagnostics(context_current()));
    return arrlast(module->members[0]->body->statements);
}

static const char *statement_of(const char *body) {
    Text out = NULL;
    render_stmt(&out, last_statement("", body));
    return out + 1;
}

static const char *expansion_of(const char *prelude, const char *expression) {
    Text out = NULL;
    render_expr(&out, last_statement(prelude, format("return %s;", expression))->expr);
    return out + 1;
}

#define EXPRESSION(source, tree) ck_assert_str_eq(expansion_of("", source), tree)
#define EXPANSION(prelude, source, tree) ck_assert_str_eq(expansion_of(prelude, source), tree)
#define STATEMENT(source, tree) ck_assert_str_eq(statement_of(source), tree)
#define DECLARATIONS(source, tree) ck_assert_str_eq(declarations_of(source), tree)

UNIT_TEST(operators_bind_as_in_c) {
    EXPRESSION("a + b * 2 - 1", "(- (+ a (* b 2)) 1)");
    EXPRESSION("a || b && a | b ^ a & b == a < b << 1", "(|| a (&& b (| a (^ b (& a (== b (< a (<< b 1))))))))");
    EXPRESSION("a = b += a ? 1 : b ? 2 : 3", "(= a (=+ b (? a 1 (? b 2 3))))");
    EXPRESSION("-a++ * !p->x", "(* (- (post++ a)) (! (.x (* p))))");
    EXPRESSION("a >>= 1, b", "(, (=>> a 1) b)");
    EXPRESSION("x is S && (x as S) != none", "(&& (is x S) (!= (as x S) (none)))");
    EXPRESSION("no_diff g(a) + try h()", "(+ (no_diff (call g a)) (try (call h)))");
    EXPRESSION("g(expand each x + 1)", "(call g (expand (+ (each x) 1)))");
}

UNIT_TEST(angle_brackets_are_told_from_comparisons) {
    EXPRESSION("g<b>(a)", "(call (<> g b) a)");
    EXPRESSION("a < b > (a)", "(> (< a b) a)");
    EXPRESSION("g(x.y < b, c > a)", "(call g (< (.y x) b) (> c a))");
    EXPRESSION("x.y < b && c > (a)", "(&& (< (.y x) b) (> c a))");
    EXPRESSION("x < b >> (a)", "(< x (>> b a))");
    EXPRESSION("x.g<vector<int, 2>>(a)", "(call (<> (.g x) (<> vector int 2)) a)");
    EXPRESSION("G<(a > b), a < b, T*>::n", "(.n (<> G (> a b) (< a b) (ptr T)))");
    EXPRESSION("bwd_diff(g<3>)(a)", "(call (call bwd_diff (<> g 3)) a)");
    STATEMENT("G<G<int>>x= 1;", "(decls (var x (<> G (<> G int)) 1))");
    DECLARATIONS("struct V<T = G<int>> {}", "(struct V (type T (<> G int)))");
}

UNIT_TEST(casts_are_told_from_parentheses) {
    EXPRESSION("(S)-a", "(cast S (- a))");
    EXPRESSION("(uint16_t2)-a", "(cast uint16_t2 (- a))");
    EXPRESSION("(a)-b", "(- a b)");
    EXPRESSION("(size)*b", "(* size b)");
    EXPRESSION("(x.y) & b", "(& (.y x) b)");
    EXPRESSION("(Other)a.x", "(cast Other (.x a))");
    EXPRESSION("(Other*)&a", "(cast (ptr Other) (& a))");
    EXPRESSION("(n::Other<2>)(a)", "(cast (<> (.Other n) 2) a)");
    EXPRESSION("(int[2]){1, 2,}", "(cast ([] int 2) (list 1 2))");
    STATEMENT("int S; (S)-a;", "(expr (- S a))");
    STATEMENT("{ int S; } (S)-a;", "(expr (cast S (- a)))");
}

UNIT_TEST(declarations_are_told_from_expressions) {
    STATEMENT("T* p = q, r;", "(decls (var p (ptr T) q) (var r T))");
    STATEMENT("a * b;", "(expr (* a b))");
    STATEMENT("x[1] = 2;", "(expr (= ([] x 1) 2))");
    STATEMENT("T[1] x[2][3];", "(decls (var x ([] ([] ([] T 1) 3) 2)))");
    STATEMENT("no_diff g(a);", "(expr (no_diff (call g a)))");
    STATEMENT("no_diff T.U x;", "(decls (var x (.U T)))");
    STATEMENT("IA & IB x = y;", "(decls (var x (& IA IB) y))");
    STATEMENT("struct { int n; } x;", "(decls (struct struct (var n int)) (var x (declared)))");
}

UNIT_TEST(most_keywords_are_also_names) {
    STATEMENT("float sample, var, in, module; sample = var * in + module;", "(expr (= sample (+ (* var in) module)))");
    STATEMENT("float each; each - 1;", "(expr (- each 1))");
    STATEMENT("linear[0] = shared.x;", "(expr (= ([] linear 0) (.x shared)))");
    DECLARATIONS("struct sample {} sample g(precise sample out);",
                 "(struct sample) (func g (param out sample) sample)");
}

UNIT_TEST(statements) {
    STATEMENT("top: [MaxIters(4)] for (int i = 0; i < b; i++) break top;",
              "(loop:top [MaxIters 4] (decls (var i int 0)) (< i b) (post++ i) (break:top))");
    STATEMENT("if (a) if (b) ; else continue;", "(if a (if b (block) (continue)))");
    STATEMENT("if (let x = y as S) defer g();", "(if (var x (as y S)) (defer (expr (call g))))");
    STATEMENT("switch (a) { case E::A: default: return; }", "(switch a (case (.A E)) (case) (return))");
    STATEMENT("__stage_switch { case vertex: case compute: break; }", "(switch 0 (case 1) (case 0) (break))");
    STATEMENT("do throw a; while (b);", "(do b (throw a))");
    STATEMENT("do {} catch (e : E) {} catch {}", "(catch (catch (var e E) (block) (block)) (block))");
    STATEMENT("$for (i in Range(1, 3)) ;", "(loop [ForceUnroll] (decls (var i int 1)) (< i 3) (++ i) (block))");
    STATEMENT("let g = (int x) => x + a;",
              "(decls (var g (lambda (func operator() (param x int) (block (return (+ x a)))))))");
    STATEMENT("__target_switch { case cuda: __intrinsic_asm \"g($0)\"; }", "(targets (case cuda) (asm (code:g($0))))");
    EXPRESSION("spirv_asm { result:$$S = OpIAdd $a &b }", "(code:result:$$0 = OpIAdd $1 $2 (cast S (list)) a (& b))");
}

UNIT_TEST(declarations) {
    DECLARATIONS("func g<each T, let N : int = 2, uint M>(x : T) throws E -> R where optional T : I, J;",
                 "(func g (type T) (value N int 2) (value M uint) {optional : T I} {optional : T J} (param x T) R E)");
    DECLARATIONS("__generic<T : I> void g(void) where T.A == int where U(T) implicit where nonempty(T);",
                 "(func g (type T) {: T I} {== (.A T) int} {implicit T U} {holds (call nonempty T)} void)");
    DECLARATIONS("interface I { associatedtype A : J; property p : int { get; set(int v); } __init(int); }",
                 "(iface I (assoc A J) (property p int (accessor get) (accessor set (param v int))) (init __init "
                 "(param _ int)))");
    DECLARATIONS("extension<T> V<T> : I { __subscript(int i) -> T { [A] ref; } }",
                 "(extension _ (type T) (<> V T) I (index __subscript (param i int) T (accessor ref [A])))");
    DECLARATIONS("interface I { __constraint A == B; }", "(iface I {== A B})");
    DECLARATIONS("enum class E : uint { A = 1, B, }", "(enum E uint (case A 1) (case B))");
    DECLARATIONS("[[vk::binding(0, 1)]] [A, B] T x : register(t0);",
                 "(var x [vk::binding 0 1] [A] [B] [register t0] T)");
    DECLARATIONS("struct B; struct B { uint n : 3; }", "(struct B (var n uint 3))");
    DECLARATIONS("typedef int A[2]; export struct C : I = D;", "(alias A ([] int 2)) (alias C D I)");
    DECLARATIONS("namespace a.b { using namespace c; } import d.e; __include \"f.slang\";",
                 "(namespace a (namespace b (using _ c))) (import d/e) (include f.slang)");
    DECLARATIONS("T operator<<(T x); T operator()(functype (int) -> T g);",
                 "(func operator<< (param x T) T) (func operator() (param g (functype T int)) T)");
}

UNIT_TEST(a_file_names_its_module_and_its_test_inputs) {
    ParsedFile file =
        parse_source("\xef\xbb\xbf// TEST_INPUT: one \r\n//NO_TEST_INPUT: two\r\nimplementing m.n;\r\nint \xc3\xa9;");
    ck_assert_str_eq(file.implementing, "m/n");
    ck_assert_uint_eq(LEN(file.test_inputs), 1);
    ck_assert_str_eq(file.test_inputs[0], "one");
    ck_assert_str_eq(file.module->members[0]->name, "\xc3\xa9");
    ck_assert_uint_eq(file.module->members[0]->loc.line, 4);
    ck_assert_uint_eq(file.module->members[0]->loc.column, 5);
}

UNIT_TEST(literals_have_the_types_that_their_spelling_gives) {
    static const struct {
        const char *text;
        TypeKind type;
    } cases[] = {{"2147483647", TYPE_I32}, {"2147483648", TYPE_I64}, {"-2147483648", TYPE_I32},
                 {"0x80000000", TYPE_U32}, {"1u", TYPE_U32},         {"1l", TYPE_I32},
                 {"1ll", TYPE_I64},        {"1LLU", TYPE_U64},       {"1uz", TYPE_U64},
                 {"'a'", TYPE_U32},        {"1.", TYPE_F32},         {"1e3h", TYPE_F16},
                 {".5lf", TYPE_F64}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_msg(parse_expression_text("test", cases[i].text)->scalar == cases[i].type, "%s", cases[i].text);
    EXPRESSION("{017, 0b101, 0xE+1, 1_000, 0x1.8p1, 1.#INF, 2.xx, '\\n'}",
               "(list 15 5 (+ 14 1) 1000 3 inf (.xx 2) 10)");
    EXPRESSION("\"a\\x41\\u00e9\" R\"x(\\\")x\"", "(string:aA\xc3\xa9\\\")");
}

UNIT_TEST(a_float_literal_is_rounded_once) {
    ck_assert((float)parse_expression_text("test", "16777217.00000000000000000001f")->real == 16777218.0F);
    ck_assert((float)parse_expression_text("test", "16777218.99999999999999999999")->real == 16777218.0F);
    ck_assert(parse_expression_text("test", "16777217.00000000000000000001l")->real == 16777217.0);
    ck_assert(parse_expression_text("test", "1.00000000000000000001")->real == 1.0);
}

UNIT_TEST(a_matrix_layout_inside_a_type_belongs_to_the_declaration) {
    Decl **decls = parse_source("ConstantBuffer<row_major float2x2> a; float2x2 b;").module->members;
    ck_assert_uint_eq(decls[0]->modifiers, MOD_ROW_MAJOR);
    ck_assert_uint_eq(decls[1]->modifiers, 0);
}

UNIT_TEST(macros_expand_as_in_c) {
    EXPANSION("#define A B + 1\n#define B A", "A", "(+ A 1)");
    EXPANSION("#define F(x) x * 2", "F(F(a)) + F", "(+ (* (* a 2) 2) F)");
    EXPANSION("#define F(x) G\n#define G(y) y + \\\n 1", "F(0)\n(a)", "(+ a 1)");
    EXPANSION("#define N 3\n#define J(x, y) x##y\n#define K(x, y) J(x, y)", "{J(v, N), K(v, N), J(, a)}",
              "(list vN v3 a)");
    EXPANSION("#define Q(x) #x", "Q( a  +\"b\" )", "(string:a +\"b\")");
    EXPANSION("#define V(x, ...) g(x, ##__VA_ARGS__)", "V(1) + V(1, (2, 3), 4)", "(+ (call g 1) (call g 1 (, 2 3) 4))");
    EXPANSION("#define V(rest...) g(rest)", "V(a, b)", "(call g a b)");
    EXPANSION("#define L __LINE__\n#line 40 \"other\"", "{L, __FILE__, __SLANG__}", "(list 40 (string:other) 1)");
}

UNIT_TEST(conditions_choose_text) {
    EXPANSION("#define N 2\n#if defined(M) || N * 2 != 4\n#define R 1\n#elif defined N && !UNSET\n#define R 2\n"
              "#else\n#define R 3\n#endif",
              "R", "2");
    EXPANSION("#ifdef M\n#if 1 / 0\n#nonsense don't\n#else\n#define R 1\n#endif\n#endif", "R", "R");
    EXPANSION("#define R 1\n#undef R\n#ifndef R\n#define R (0 ? 4 : 5)\n#endif", "R", "(? 0 4 5)");
    EXPANSION("#language slang 2026", "(a, b)", "(tuple a b)");
}

UNIT_TEST(every_core_declaration_is_filed_under_its_name) {
    uint32_t count = 0;
    for (const char *name; (name = core_declaration_name(count)); count++) {
        Decl **decls = parse_core_declarations(name);
        ck_assert_msg(LEN(decls) > 0 && error_count() == 0, "%s does not parse", name);
        const char *bare = strncmp(name, "glsl ", 5) == 0 ? name + 5 : name;
        FOR_EACH (decl, decls) {
            ck_assert_uint_eq(decl->loc.line, 0);
            ck_assert_msg(decl->kind == DECL_EXTENSION ? strncmp(name, "extension ", 10) == 0 : equal(decl->name, bare),
                          "%s", name);
        }
    }
    ck_assert_uint_gt(count, 100);
    ck_assert_ptr_null(parse_core_declarations("noSuchName"));
}
