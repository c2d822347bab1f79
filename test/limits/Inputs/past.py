"""`past.py NAME` prints a program that is past one limit."""

import sys


def kernel(body, declarations=""):
    return f"RWStructuredBuffer<float> o;\n{declarations}\n[numthreads(1, 1, 1)] void computeMain() {{ {body} }}"


def gradient(body, declarations=""):
    function = f"[Differentiable] float f(float x) {{ {body} return x; }}"
    return kernel("var x = diffPair(o[0]); bwd_diff(f)(x, 1.0); o[0] = x.d;", f"{declarations}\n{function}")


def chain(pattern, count):
    """`pattern` has {0} for a number and {1} for the one before it."""
    return "\n".join(pattern.format(i + 1, i) for i in range(count)) + "\n"


def ir(body, declarations=""):
    return f"sdir 1\n{declarations}\nfunc @f(%c: bool) {{\n{body}\nreturn\n}}"


PROGRAMS = {
    "brackets": kernel("o[0] = " + "(" * 5000 + "1" + ")" * 5000 + ";"),
    "blocks": kernel("{" * 5000 + "}" * 5000),
    "operators": kernel("o[0] = o[1]" + " + o[1]" * 5000 + ";"),
    "branches": kernel("if (o[0] > 0) " * 600 + "o[0] = 1;"),
    "include-depth": "#include __FILE__",
    "include-count": '#include "empty.h"\n' * 10001,
    "macro-nesting": "#define F(x) x\n" + "F(" * 1000 + ")" * 1000,
    "macro-expansion": "#define M0 ;\n" + chain("#define M{0} M{1} M{1}", 40) + "M40",
    "generic-recursion": kernel("o[0] = f<0>();", "float f<let N : int>() { return f<N + 1>(); }"),
    "generic-type-recursion": kernel("S<float> s;", "struct S<T> { S<S<T>> inner; }"),
    "generic-doubling": kernel(
        "o[0] = f40<1>();",
        "float f0<let N : int64_t>() { return float(N); }\n"
        + chain("float f{0}<let N : int64_t>() {{ return f{1}<2 * N>() + f{1}<2 * N + 1>(); }}", 40),
    ),
    "generic-arguments": "struct W<T> { } typealias T0 = int;\n" + chain("typealias T{0} = W<T{1}>;", 300),
    "type-parts": "struct P<A, B> { } typealias T0 = int;\n" + chain("typealias T{0} = P<T{1}, T{1}>;", 40),
    "struct-nesting": "struct S300 { }\n" + chain("struct S{1} {{ S{0} inner; }}", 300),
    "matrix-rows": kernel("matrix<float, 2000, 2> m; o[0] = m[0][0];"),
    "any-value-size": kernel(
        "o[0] = objects[0].f();",
        "[anyValueSize(100000)] interface I { float f(); } struct S : I { float k; float f() { return k; } }\n"
        "StructuredBuffer<I> objects;\n//TEST_INPUT: type_conformance S:I = 0",
    ),
    "stack": chain("static const int c{1} = " + "(" * 300 + "c{0}" + " + 1)" * 300 + ";", 500),
    "inlining": gradient(
        "x = f40(x);",
        "[Differentiable] float f0(float x) { o[1] += 1; return x * o[1]; }\n"
        + chain("[Differentiable] float f{0}(float x) {{ return f{1}(f{1}(x)); }}", 40),
    ),
    "derivative-order": kernel(
        "o[0] = f0(o[1]);",
        "[Differentiable] float f200(float x) { return 0; }\n"
        + chain("[Differentiable] float f{1}(float x) {{ return fwd_diff(f{0})(diffPair(x, 1.0)).d; }}", 200),
    ),
    "tape": gradient("[MaxIters(16000000)] while (x < o[0]) { o[1] += 1; x = sin(x * o[1]) * o[2]; }"),
    "dependencies": chain("static const int c{1} = c{0};", 2000) + "static const int c2000 = 1;",
    "imports": "import module0;",
    "bases": chain("interface I{0} {{ }}", 2100) + "struct S : " + ", ".join(f"I{i + 1}" for i in range(2100)) + " { }",
    "group-size": "[numthreads(100000, 1, 1)] void computeMain() { }",
    "reinterpreting": kernel("float a[100000] = {}; o[0] = reinterpret<int[100000]>(a)[int(o[1])];"),
    "resource-choice": kernel(
        "var b = o;" + chain("if (o[0] == {0}) b = r{0};", 5000) + "b[0] = 1;",
        chain("RWStructuredBuffer<float> r{0};", 5000),
    ),
    "shared-pointers": kernel(
        "var p = &s1;" + chain("if (o[0] == {0}) p = &s{0};", 5000) + "*p = 1;",
        chain("groupshared float s{0};", 5000),
    ),
    "lockstep": kernel(
        "f30();",
        "void f0() { GroupMemoryBarrierWithGroupSync(); }\n" + chain("void f{0}() {{ f{1}(); f{1}(); }}", 30),
    ),
    "default-values": kernel(
        "S600 s; o[0] = s.x;",
        "struct S0 { float x = 1; }\n" + chain("struct S{0} {{ float x = S{1}().x; }}", 600),
    ),
    "array-size": kernel("float a[20000000]; a[int(o[0])] = 1; o[0] = a[1];"),
    "unrolling": kernel("[ForceUnroll] for (int i = 0; i < 10000000; i++) o[i] = sin(o[i]);"),
    "nested-unrolling": kernel(chain("[ForceUnroll] for (int i{0} = 0; i{0} < 100; i{0}++)", 5) + "o[0] += 1;"),
    "errors": kernel("".join(f"undeclared{i} = 1;\n" for i in range(1000))),
    "steps": kernel("while (o[0] == 0) o[1] += 1;"),
    "array-scalars": kernel("int i = int(o[0]); float a[1000][1000][1000]; a[i][i][i] = 1; o[0] = a[1][1][1];"),
    "buffer-size": "//TEST_INPUT: set o = ubuffer(data=[0], count=500000000, stride=4)\n" + kernel("o[0] = 1;"),
    "printing": kernel('for (;;) printf("%1000d", 1);'),
    "ir-regions": ir("if %c {\n" * 600 + "}\n" * 600),
    "ir-fields": ir(
        "%0 = var : ptr<local, $S40>", "struct $S0 { }\n" + chain("struct $S{0} {{ a: $S{1}, b: $S{1} }}", 40)
    ),
    "ir-types": ir("%0 = var : ptr<local, " + "array<1, " * 300 + "f32" + ">" * 301),
}

print(PROGRAMS[sys.argv[1]])
