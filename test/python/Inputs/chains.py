"""Chains of sd-fuzz's random kernels on shared arrays: a tape's gradient must agree with its tangents.

Usage: chains.py DEVICE FIRST_SEED COUNT

The kernels detach some values, so differences would not do. Half the chains run launches again.
"""

import functools
import random
import re
import subprocess
import sys
import warnings

import numpy as np
import sd

CHAINS_OF_A_PAIR = 5
warnings.simplefilter("ignore", sd.KernelWarning)


@functools.lru_cache(maxsize=2)
def random_kernel(seed, device):
    """The kernel, and what its first lines say of how to launch it."""
    text = subprocess.check_output(["sd-fuzz", "--kernels", "--print", "--seed", str(seed)], text=True)
    return sd.load(text, device, defines=["UNTIED"]).step, dict(re.findall(r"^// (\w+): (.*)", text, re.MULTILINE))


def random_array(numbers, shape, dtype):
    if dtype.names:
        array = np.zeros(shape, dtype)
        for name in dtype.names:
            array[name] = random_array(numbers, array[name].shape, dtype[name].base)
        return array
    return (numbers.uniform(-2, 2, shape) if dtype.kind == "f" else numbers.integers(0, 4, shape)).astype(dtype)


def floats_of(array):
    parts = [array[name] for name in array.dtype.names] if array.dtype.names else [array]
    return np.concatenate([part.ravel().astype(np.float64) * (part.dtype.kind == "f") for part in parts])


def nested(flat):
    """Gives {"a": {"b": x}} for {"a.b": x}."""
    tree = {}
    for path, value in flat.items():
        *outer, last = (int(key) if key.isdigit() else key for key in re.findall(r"\w+", path))
        functools.reduce(lambda node, key: node.setdefault(key, {}), outer, tree)[last] = value
    return tree


def check(seed, device):
    chance, numbers = random.Random(seed), np.random.default_rng(seed)
    kernels = [random_kernel(2 * (seed // CHAINS_OF_A_PAIR) + i, device) for i in range(2)]
    length = 2 * max(int(notes["elements"]) for _, notes in kernels)
    start, launches = {}, []
    for kernel, notes in (chance.choice(kernels) for _ in range(chance.randint(2, 6))):
        elements, places = int(notes["elements"]), {}
        plain = chance.sample(range(6), 6)  # the buffers of floats take turns in these arrays
        for parameter in kernel.parameters:
            is_buffer = parameter.kind == "buffer"
            shape = (length,) * is_buffer + (() if parameter.fields else parameter.shape)
            is_plain = is_buffer and shape == (length,) and parameter.scalar == "float32"
            key = plain.pop() if is_plain else (parameter.name, shape, parameter.dtype)
            if key not in start:
                start[key] = random_array(numbers, shape, parameter.dtype)
            first = chance.randrange(length - elements + 1)
            places[parameter.name] = key, slice(first, first + elements) if is_buffer else ...
        if (overlap := re.match(r"view=state\+(\d+)", notes.get("overlap", ""))) and {"view", "state"} <= set(places):
            key, part = places["state"]
            places["view"] = key, slice(part.start + int(overlap[1]), part.stop)
        launches.append((kernel, int(notes["threads"]), places))

    with_floats = [key for key, array in start.items() if array.dtype.kind in "fV"]
    wanted = [key for key in with_floats if chance.random() < 0.7] or with_floats
    written = {places[p.name][0] for kernel, _, places in launches for p in kernel.parameters if p.written}
    results = [key for key in with_floats if key in written]
    directions, seeds = (
        [random_array(numbers, start[k].shape, start[k].dtype) for k in ks] for ks in (wanted, results)
    )

    def record(**options):
        arrays = {key: array.copy() for key, array in start.items()}
        with sd.Tape(*(arrays[key] for key in wanted), **options) as tape:
            for kernel, threads, places in launches:
                kernel(threads, **nested({name: arrays[key][part] for name, (key, part) in places.items()}))
        return tape, [arrays[key] for key in results]

    tape, outputs = record(budget=chance.choice([None, 1]))
    gradients = tape.gradient(outputs, seeds)
    reverse = np.concatenate(
        [
            floats_of(d) * floats_of(v)
            for d, v in zip([gradients] if len(wanted) == 1 else gradients, directions, strict=True)
        ]
    )
    tape, outputs = record(tangents=True)
    tangents = tape.tangents(outputs, directions)
    forward = np.concatenate([floats_of(t) * floats_of(w) for t, w in zip(tangents, seeds, strict=True)])
    scale = np.abs(forward).sum() + np.abs(reverse).sum()
    assert abs(forward.sum() - reverse.sum()) < 1e-5 * scale, f"seed {seed}: {forward.sum()} and {reverse.sum()}"


if __name__ == "__main__":
    device, first, count = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    for seed in range(first, first + count):
        check(seed, device)
    print(f"{count} chains agree")
