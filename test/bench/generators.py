"""Slang programs that grow in one direction each. `generators.py NAME SIZE` prints one."""

import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple


def lines(items: Iterable[str]) -> str:
    return "\n".join(items) + "\n"


def program(declarations: str, body: str, header: str = "") -> str:
    """A kernel that takes the gradient of `body`, which works on `x` and `y`."""
    return f"""//TEST_INPUT: set input = ubuffer(data=[0.5 0.25 3.0 0.0], stride=4)
//TEST_INPUT: set output = out ubuffer(data=[0], count=1, stride=4)
{header}
StructuredBuffer<float> input;
RWStructuredBuffer<float> output;
{declarations}
[Differentiable]
float loss(float x, int count)
{{
float y = x;
{body}
return y;
}}

[shader("compute")]
[numthreads(1, 1, 1)]
void computeMain()
{{
    var x = diffPair(input[0]);
    bwd_diff(loss)(x, int(input[2]), 1.0);
    output[0] = x.d;
}}
"""


def functions(n: int) -> str:
    declared = lines(f"[Differentiable] float f{i}(float x) {{ return sin(x * {i + 1}.5) * x; }}" for i in range(n))
    return program(declared, lines(f"y += f{i}(x);" for i in range(n)))


def call_depth(n: int) -> str:
    chain = lines(f"[Differentiable] float f{i + 1}(float x) {{ return sin(f{i}(x)) * x + 0.5; }}" for i in range(n))
    return program("[Differentiable] float f0(float x) { return x * x; }\n" + chain, f"y = f{n}(x);")


def generic_instances(n: int) -> str:
    generic = "[Differentiable] float wave<let N : int>(float x) { return sin(x * float(N)) * x; }"
    return program(generic, lines(f"y += wave<{i + 1}>(x);" for i in range(n)))


def generic_nesting(n: int) -> str:
    declared = """
interface ILayer { [Differentiable] static float apply(float x); }
struct Square : ILayer { [Differentiable] static float apply(float x) { return x * x; } }
struct Wrap<T : ILayer> : ILayer { [Differentiable] static float apply(float x) { return sin(T.apply(x)) * x; } }
typealias L0 = Square;
"""
    return program(declared + lines(f"typealias L{i + 1} = Wrap<L{i}>;" for i in range(n)), f"y = L{n}.apply(x);")


def implementations(n: int) -> str:
    declared = "[anyValueSize(4)] interface IShape { [Differentiable] float area(float x); }\n" + lines(
        f"struct S{i} : IShape {{ float k; [Differentiable] float area(float x) {{ return sin(x * {i + 1}.5) * x; }} }}"
        for i in range(n)
    )
    made = lines(f"case {i}: return S{i}(1.0);" for i in range(1, n))
    return program(
        declared + f"IShape make(int id) {{ switch (id) {{\n{made}default: return S0(1.0); }} }}",
        "y = make(count).area(x);",
    )


def differentiable_objects(n: int) -> str:
    declared = "interface IShape : IDifferentiable { [Differentiable] float area(float x); }\n" + lines(
        f"struct S{i} : IShape {{ float k; [Differentiable] float area(float x) {{ return sin(x * {i + 1}.5) * k; }} }}"
        for i in range(n)
    )
    made = lines(f"{f'case {i}' if i else 'default'}: {{ S{i} s; s.k = x; return s; }}" for i in range(n))
    return program(
        declared + f"[Differentiable] IShape make(int id, float x) {{ switch (id) {{\n{made}}} }}",
        "y = make(count, x).area(x);",
    )


def unrolled(n: int) -> str:
    return program("", f"[ForceUnroll] for (int i = 0; i < {n}; i++) y += sin(x * float(i)) * x;")


def branches(n: int) -> str:
    return program("", lines(f"if (y > {i}.5) y += sin(x * {i}.5); else y -= x * x;" for i in range(n)))


def else_if(n: int) -> str:
    return program("", lines(f"if (count == {i}) y = sin(x * {i}.5); else" for i in range(n)) + "y = x * x;")


def loops(n: int) -> str:
    nest = "[MaxIters(4)] for (int i = 0; i < count; i++) [MaxIters(4)] for (int j = 0; j < i; j++)"
    return program("", lines(f"{nest} y = sin(y) * x + {i}.5;" for i in range(n)))


def loop_depth(n: int) -> str:
    nest = lines(f"[MaxIters(1)] for (int i{i} = 2; i{i} < count; i{i}++) {{ y = sin(y) * x + 0.5;" for i in range(n))
    return program("", nest + "}" * n)


def branch_depth(n: int) -> str:
    nest = lines(f"if (y > -{i}.5) {{ y = sin(y) * x;" for i in range(n)) + "y *= y; }" * n
    return program("", f"{nest}\n[MaxIters(4)] for (int i = 0; i < count; i++) {{ {nest} }}")


def overloads(n: int) -> str:
    declared = lines(
        f"struct S{i} {{ float k; }}\n[Differentiable] float operator*(S{i} s, float x) {{ return s.k * sin(x); }}"
        for i in range(n)
    )
    return program(declared, lines(f"y += S{i}({i}.5) * x;" for i in range(n)))


def parameters(n: int) -> str:
    declared = lines(f"uniform float scale{i};\nStructuredBuffer<float> table{i};" for i in range(n))
    return program(declared, lines(f"y = y * scale{i} + table{i}[count] * x;" for i in range(n)))


def giant_function(n: int) -> str:
    chain = lines(f"float v{i + 2} = sin(v{i + 1} - v{i}) * x + {i}.5;" for i in range(n))
    return program("", f"float v0 = x, v1 = x * x;\n{chain}y = v{n + 1};")


class Generator(NamedTuple):
    make: Callable[[int], str]
    small: int  # growth is measured from this size to ten times as much
    large: int  # a size that slangc compiles within seconds


GENERATORS = {
    generator.make.__name__: generator
    for generator in [
        Generator(functions, 500, 1000),
        Generator(call_depth, 100, 50),
        Generator(generic_instances, 500, 1000),
        Generator(generic_nesting, 10, 60),
        Generator(implementations, 100, 200),
        Generator(differentiable_objects, 50, 100),
        Generator(overloads, 300, 300),
        Generator(unrolled, 1000, 300),
        Generator(branches, 300, 12),
        Generator(else_if, 300, 100),
        Generator(branch_depth, 30, 8),
        Generator(loops, 100, 100),
        Generator(loop_depth, 10, 20),
        Generator(parameters, 300, 300),
        Generator(giant_function, 3000, 3000),
    ]
}

if __name__ == "__main__":
    print(GENERATORS[sys.argv[1]].make(int(sys.argv[2])))
