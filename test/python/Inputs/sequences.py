"""Random launches on overlapping views: a tape's gradient must agree with its tangents and with differences.

    sequences.py DEVICE FIRST_SEED COUNT

Every 50 seeds share a random program. Half the sequences get a budget so small that launches must run again.
"""

import functools
import random
import re
import sys
import warnings

import numpy as np
import sd

ARRAYS, LENGTH, GROUP = 3, 24, 4
SEQUENCES_OF_A_PROGRAM = 50
warnings.filterwarnings("ignore", "no launch has used")

# Each kernel has three buffers and a uniform. The comments say which overlaps leave it free of races.
PROGRAM = """
T squash(T x) { return x / (1 + x * x); }
#define KERNEL(name, size, Input) [shader("compute")] [numthreads(size, 1, 1)] void name( \\
    uint i: SV_DispatchThreadID, uniform uint n, uniform T k, uniform Input<T> a, uniform Input<T> b, \\
    uniform RWStructuredBuffer<T> y, uniform RWStructuredBuffer<uint> order, uniform uint row)
groupshared T tile[4];

// An input is the output itself, or apart from it.
KERNEL(map, 4, StructuredBuffer) { if (i < n) y[i] = f0(a[i], b[i], k); }
KERNEL(update, 4, RWStructuredBuffer) { if (i < n && i % 3 != row % 3) y[i] = f1(a[i], y[i], b[i]); }
KERNEL(fill, 4, StructuredBuffer) { if (i < n) y[i] = T(0.25) * T(i % 3); }
KERNEL(linear, 4, StructuredBuffer) { if (i < n) y[i] = T(0.5) * (a[i] - b[i]) + T(0.25) * y[i]; }
// The inputs are apart from the output.
KERNEL(gather, 4, StructuredBuffer) { if (i < n) y[i] = f2(a[order[i] % n], b[(i + 1) % n], k); }
KERNEL(scatter, 4, StructuredBuffer) { if (i < n) InterlockedAdd(y[order[i] % n], f3(a[i], b[n - 1 - i], k) / 4); }
// Any overlap will do.
KERNEL(serial, 1, StructuredBuffer) { if (i == 0) for (uint j = 0; j < n; j++) y[j] = f4(a[j], b[n - 1 - j], k); }
KERNEL(shared, 4, StructuredBuffer) {
    tile[i] = f5(a[i], b[3 - i], k);
    AllMemoryBarrierWithGroupSync();
    y[i] = f0(tile[(i + 1) % 4], tile[i], k);
}
// These take whole arrays, and touch little of them.
KERNEL(rows, 4, StructuredBuffer) { y[4 * row + 4 + i] = f1(y[4 * row + i], y[4 * row + (i + 1) % 4], k); }
KERNEL(shuffle, 4, StructuredBuffer) { if (i < n) order[i] = (5 * order[i] + i + row) % 23; }
"""
STEPS = [*re.findall(r"^KERNEL\((\w+)", PROGRAM, re.MULTILINE), "copy", "clear"]


def expression(chance, depth):
    if depth == 0:
        return chance.choice(["p", "q", "r", "p", "q", f"T({chance.uniform(-1, 1):.2f})"])
    left, right = expression(chance, depth - 1), expression(chance, chance.randrange(depth))
    return chance.choice([f"({left} + {right})", f"({left} - {right})", f"({left} * {right})", f"squash({left})"])


@functools.lru_cache(maxsize=2)
def program(number, device, dtype):
    chance = random.Random(number)
    body = "T(0.5) * p + squash({}) / (1 + T(0.1) * r * r)"
    functions = [f"T f{i}(T p, T q, T r) {{ return {body.format(expression(chance, 3))}; }}" for i in range(6)]
    defines = {"T": "double" if dtype == np.float64 else "float"}
    return sd.load(PROGRAM + "\n".join(functions), device, defines=defines)


def any_view(chance, n):
    start = chance.randrange(LENGTH - n + 1)
    return chance.randrange(ARRAYS), start, start + n


def overlap(a, b):
    return a[0] == b[0] and a[1] < b[2] and b[1] < a[2]


def view_apart(chance, other):
    while overlap(view := any_view(chance, other[2] - other[1]), other):
        pass
    return view


def make_step(chance):
    kernel = chance.choice(STEPS)
    n = {"shared": GROUP, "rows": LENGTH}.get(kernel) or chance.choice([1, 3, 4, 8, 11, LENGTH])
    y = any_view(chance, n)
    if kernel in ("map", "update", "linear"):
        a, b = (chance.choice([y, view_apart(chance, y)]) for _ in range(2))
    elif kernel in ("gather", "scatter"):
        a, b = view_apart(chance, y), view_apart(chance, y)
    else:
        a, b = any_view(chance, n), any_view(chance, n)
    k = chance.choice([0.5, any_view(chance, 1)])
    return kernel, n, chance.randrange(LENGTH // GROUP - 1), {"a": a, "b": b, "y": y, "k": k}


def cut(arrays, view):
    return arrays[view[0]][view[1] : view[2]] if isinstance(view, tuple) else view


def run(module, steps, arrays, order):
    for kernel, n, row, views in steps:
        given = {name: cut(arrays, view) for name, view in views.items()}
        if kernel in ("copy", "clear"):
            sd.assign(given["y"], given["a"] if kernel == "copy" else 0)
        else:
            module[kernel](GROUP if kernel == "rows" else n, n=n, row=row, order=order, **given)


def dot(first, second):
    return sum(float(np.dot(np.asarray(x, np.float64), y)) for x, y in zip(first, second, strict=True))


def check(seed, device):
    """Returns whether any launch ran again."""
    chance, numbers = random.Random(seed), np.random.default_rng(seed)
    dtype, tolerance = (np.float64, 1e-10) if device in ("interp", "cpu") else (np.float32, 1e-3)
    block = [make_step(chance) for _ in range(chance.randint(1, 8))]
    steps = block * chance.choice([1, 1, 2, 6])
    start = numbers.uniform(-1, 1, (ARRAYS, LENGTH)).astype(dtype)
    inputs = [any_view(chance, chance.choice([5, 16, LENGTH])) for _ in range(chance.randint(2, 3))]
    outputs = [views["y"] for *_, views in chance.sample(block, min(len(block), 3))] + inputs[:1]
    directions, seeds = ([numbers.uniform(-1, 1, v[2] - v[1]) for v in views] for views in (inputs, outputs))
    indices = np.arange(LENGTH, dtype=np.uint32) * 7

    def moved(step):
        arrays = start.astype(np.float64)
        for view, direction in zip(inputs, directions, strict=True):
            cut(arrays, view)[:] += step * direction
        run(program(seed // SEQUENCES_OF_A_PROGRAM, "interp", np.float64), steps, arrays, indices.copy())
        return dot([cut(arrays, view) for view in outputs], seeds)

    module = program(seed // SEQUENCES_OF_A_PROGRAM, device, dtype)
    place = chance.choice([np.array, functools.partial(sd.array, device=device)])

    def record(**options):
        arrays = [place(row) for row in start]
        with sd.Tape(*(cut(arrays, view) for view in inputs), **options) as tape:
            run(module, steps, arrays, place(indices))
        return tape, arrays

    tape, arrays = record(budget=chance.choice([None, None, 1, chance.randrange(1, 2000)]), check=seed % 2 == 0)
    final = [np.array(array) for array in arrays]
    for _ in range(chance.randint(1, 2)):
        reverse = dot(tape.gradient([cut(arrays, view) for view in outputs], seeds), directions)
    assert np.array_equal([np.asarray(array) for array in arrays], final), f"seed {seed}: the gradient changed an array"
    other, arrays = record(budget=chance.choice([None, 1]), tangents=True)
    forward = dot(other.tangents([cut(arrays, view) for view in outputs], directions), seeds)
    difference = (moved(1e-6) - moved(-1e-6)) / 2e-6
    scale = max(1, abs(forward))
    assert abs(forward - reverse) < tolerance * scale, f"seed {seed}: <Jv, w> = {forward}, <v, J'w> = {reverse}"
    assert abs(difference - reverse) < max(tolerance, 1e-5) * scale, f"seed {seed}: {reverse}, not {difference}"
    return tape.statistics.repeated_steps > 0


if __name__ == "__main__":
    device, first, count = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    repeated = sum(check(seed, device) for seed in range(first, first + count))
    print(f"{count} sequences agree, of which {repeated} ran launches again")
