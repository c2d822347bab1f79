"""Checks the derivative of every function that the core library's math files declare.

    check_builtins.py CORE-DIRECTORY SCRATCH-DIRECTORY

Each function gets a wrapper from three numbers to one. sd-gradcheck compares both modes with differences, in double
precision; then a kernel compares both modes in `float` with that, which finds rules that overflow or cancel.
"""

import json
import math
import re
import subprocess
import sys
from pathlib import Path

ORDINARY = [(0.3, 0.7, 0.45), (1.7, 2.3, 0.9), (-0.6, 0.35, -1.2), (0.8, -1.4, 0.6)]
TINY = [(1e-5, 2e-5, 1.5e-5), (1e-12, 0.7, 3e-12), (0.7, 1e-12, 0.2), (-3e-9, 2e-9, 1e-9), (2e-18, 3e-18, 1e-18)]
EDGE = [(0, 2, 1), (0, 1, 0), (0, 0, 0), (-2, 3, 1), (-1.5, 2, 0), (2, 0, 1), (0.999, 1.001, 0.5), (1.001, 0.999, 2)]
EDGE += [(30, 2, 0.5), (-30, 0.5, 2), (3e6, 2e6, 1e6)]
WEIGHTS = [1, 0.5, -0.75, 0.25, 0.875, -0.375, 0.625]
DECLARATION = re.compile(
    r"^(\[__elementwise\] )?(?:__op\(\w+\) )?(\w+(?:<[^>]*>)?) ([a-z]\w*)(<[^>]*>)?\(([^)]*)\)", re.M
)


def shape_of(type_name, sizes):
    """The extents of a floating-point type; None for any other."""
    if found := re.fullmatch(r"(?:vector|matrix)<T, (.*)>", type_name):
        return [sizes.get(size) or int(size) for size in found[1].split(", ")]
    if found := re.fullmatch(r"float(\d)", type_name):
        return [int(found[1])]
    return [] if type_name in ("T", "float") else None


def type_text(shape):
    return "REAL" if not shape else f"{'vector' if len(shape) == 1 else 'matrix'}<REAL, {', '.join(map(str, shape))}>"


def weighted_sum(name, shape):
    places = [name]
    for extent in shape:
        places = [f"{place}[{i}]" for place in places for i in range(extent)]
    return " + ".join(f"REAL({WEIGHTS[i % len(WEIGHTS)]}) * {place}" for i, place in enumerate(places))


def wrapper_body(function, result, params, sizes, lanes):
    """None if the function is not from floats to floats."""
    before, arguments, outputs, has_input = "", [], [], False
    for index, param in enumerate(params):
        type_name = param.removeprefix("out ").rsplit(" ", 1)[0]
        shape = shape_of(type_name, sizes)
        if param.startswith("out "):
            before += f"{type_text(lanes) if shape is not None else 'int' + ''.join(map(str, lanes))} o{index}; "
            arguments.append(f"o{index}")
            outputs += [weighted_sum(f"o{index}", lanes)] if shape is not None else []
        elif type_name == "E":
            arguments.append(f"int{''.join(map(str, lanes))}(3)")
        elif shape is None:
            return None
        else:
            shape, has_input = shape or lanes, True
            count = math.prod(shape)
            terms = [f"{'xyz'[(index + i + i // 3) % 3]} * REAL({WEIGHTS[i * (index + 1) % 7]})" for i in range(count)]
            arguments.append(f"{type_text(shape)}({', '.join(terms)})")
    call, shape = f"{function}({', '.join(arguments)})", shape_of(result, sizes)
    if shape is not None:
        call = f"let r = {call}"
        outputs.append(weighted_sum("r", shape or lanes))
    return f"{before}{call}; return REAL({' + '.join(outputs)});" if has_input and outputs else None


def find_wrappers(core):
    text = (core / "math.slang").read_text() + (core / "vector_math.slang").read_text()
    wrappers = {}
    for elementwise, result, function, generics, params in DECLARATION.findall(text):
        params = re.split(r",\s+(?![^<]*>)", params.strip())
        for size in [2, 3, 4] if function == "determinant" else [3]:
            for lanes in [[], [2]] if elementwise else [[]]:
                if body := wrapper_body(function, result, params, {"N": size, "R": 2, "C": 4}, lanes):
                    # A function of `float` alone has no double to be compared with.
                    wrappers[f"{function}_{len(wrappers)}"] = (body, bool(generics))
    return wrappers


def definition(name, body, real):
    return f"[Differentiable] REAL {name}(REAL x, REAL y, REAL z) {{ {body} }}\n".replace("REAL", real)


def check_against_differences(wrappers, scratch):
    source = scratch / "wrappers.slang"
    source.write_text("".join(definition(name, body, "float") for name, (body, _) in wrappers.items()))
    faults, agreed = [], set()
    for point in ORDINARY + TINY + EDGE:
        settings = [word for name, number in zip("xyz", point, strict=True) for word in ("--set", f"{name}={number}")]
        done = subprocess.run(["sd-gradcheck", source, "--json", "-n1", *settings], stdout=subprocess.PIPE, check=False)
        for check in json.loads(done.stdout)["functions"]:
            if check["verdict"] in ("wrong", "error") or check["unchecked_modes"]:
                faults.append(f"{check['function']}{point}: {check.get('disagreement') or check}")
            if check["agreed"] == 3:
                agreed.add(check["function"])
    return faults + [f"{name}: was smooth at no point" for name in wrappers if name not in agreed]


# The value, three slopes by forward mode, and three by reverse mode.
SLOPES = """{
    REAL x = REAL(points[3 * id.x]), y = REAL(points[3 * id.x + 1]), z = REAL(points[3 * id.x + 2]);
    printf("%.9g ", NAME(x, y, z));
    for (int i = 0; i < 3; i++)
        printf("%.9g ",
            fwd_diff(NAME)(diffPair(x, REAL(i == 0)), diffPair(y, REAL(i == 1)), diffPair(z, REAL(i == 2))).d);
    var dx = diffPair(x); var dy = diffPair(y); var dz = diffPair(z);
    bwd_diff(NAME)(dx, dy, dz, REAL(1));
    printf("%.9g %.9g %.9g\\n", dx.d, dy.d, dz.d);
}
"""


def slopes_in(real, wrappers, points, scratch):
    source = scratch / f"{real}.slang"
    source.write_text(
        "StructuredBuffer<float> points;\n"
        + "".join(definition(name, body, real) for name, body in wrappers.items())
        + "[numthreads(1, 1, 1)] void computeMain(uint3 id : SV_DispatchThreadID)\n{\n"
        + "".join(SLOPES.replace("NAME", name).replace("REAL", real) for name in wrappers)
        + "}\n"
    )
    numbers = ",".join(str(number) for point in points for number in point)
    command = ["sd-run", source, "--groups", str(len(points)), "--set", f"points={numbers}"]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    return [[float(word) for word in line.split()] for line in lines]


def check_floats_against_doubles(wrappers, scratch):
    generic = {name: body for name, (body, is_generic) in wrappers.items() if is_generic}
    points = ORDINARY + TINY + EDGE
    cases = [(name, point) for point in points for name in generic]
    faults = []
    for (name, point), narrow, wide in zip(
        cases, slopes_in("float", generic, points, scratch), slopes_in("double", generic, points, scratch), strict=True
    ):
        # Where the value itself is lost, its slope may be.
        if not math.isclose(narrow[0], wide[0], rel_tol=1e-5) or not all(abs(number) < 1e37 for number in wide):
            continue
        floor = 1e-5 * max(1, *map(abs, wide[1:]))
        if not all(math.isclose(a, b, rel_tol=1e-3, abs_tol=floor) for a, b in zip(narrow[1:], wide[1:], strict=True)):
            faults.append(f"{name}{point}: {narrow[1:]} in float, {wide[1:]} in double")
    return faults


def main():
    core, scratch = map(Path, sys.argv[1:])
    scratch.mkdir(parents=True, exist_ok=True)
    wrappers = find_wrappers(core)
    faults = check_against_differences(wrappers, scratch) + check_floats_against_doubles(wrappers, scratch)
    names = sorted({name.rsplit("_", 1)[0] for name in wrappers})
    print(*faults, f"{len(faults)} faults in {len(wrappers)} forms of {len(names)} functions:", *names, sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
