"""Times launches and first results from Python on the cpu, in sd and in Warp, and checks that both agree.

Each figure is the least of several fresh processes, which take turns. A first result is timed from before the library
is imported until the numbers are in NumPy. Both libraries must be importable.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

LIBRARIES = ("sd", "warp")
Figures = dict[str, float]


def springs(library: Any, count: int) -> list[Any]:
    random = np.random.default_rng(1)
    x = random.random((count, 3), np.float32)
    own = np.repeat(np.arange(count), 4)
    ends = np.stack([own, (own + random.integers(1, 30, 4 * count)) % count], 1).astype(np.int32)
    return [library.array(data) for data in (x, np.zeros_like(x), ends, np.zeros_like(x))]


def vectors(library: Any, count: int) -> list[Any]:
    return [library.array(np.ones(count, np.float32)) for _ in range(2)]


def first_result(name: str, task: str) -> Figures:
    start = time.perf_counter()
    library = importlib.import_module(f"with_{name}")
    arrays = vectors(library, 1024) if task == "saxpy" else springs(library, 1024)
    getattr(library, task)(1024, *arrays)
    total = float(np.abs(library.numpy(arrays[1])).sum())
    return {"seconds": time.perf_counter() - start, "total": total}


def least_seconds(call: Callable[..., None], arguments: list[Any], count: int) -> float:
    call(*arguments)
    return min(timeit.repeat(lambda: call(*arguments), number=count, repeat=15)) / count


def launches(name: str) -> Figures:
    library = importlib.import_module(f"with_{name}")
    return {
        "64 threads, buffers of 256 bytes": least_seconds(library.saxpy, [64, *vectors(library, 64)], 1000),
        "64 threads, buffers of 64 MB": least_seconds(library.saxpy, [64, *vectors(library, 1 << 24)], 1000),
        "16,777,216 threads": least_seconds(library.saxpy, [1 << 24, *vectors(library, 1 << 24)], 1),
        "a step of 1,024 particles": least_seconds(library.step, [1024, *springs(library, 1024)], 100),
        "a step of 262,144 particles": least_seconds(library.step, [1 << 18, *springs(library, 1 << 18)], 1),
    }


def in_new_process(name: str, task: str, cache: str) -> Figures:
    environment = {**os.environ, "SD_CACHE_DIR": cache, "WARP_CACHE_PATH": cache}
    output = subprocess.check_output([sys.executable, __file__, "--child", name, task], env=environment, text=True)
    figures: Figures = json.loads(output.splitlines()[-1])
    return figures


def one_round(name: str, totals: dict[str, float]) -> Figures:
    seconds = {}
    for task, title in (("saxpy", "one kernel"), ("step", "two kernels")):
        with tempfile.TemporaryDirectory() as cache:
            for state in ("empty", "full"):
                result = in_new_process(name, task, cache)
                seconds[f"first result of {title}, {state} cache"] = result["seconds"]
                if not np.isclose(result["total"], totals.setdefault(task, result["total"]), rtol=1e-4):
                    sys.exit(f"{name} gives {result['total']} for {task}, and not {totals[task]}")
            if task == "step":
                seconds |= in_new_process(name, "launches", cache)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        name, task = options.child
        print(json.dumps(launches(name) if task == "launches" else first_result(name, task)))
        return
    totals: dict[str, float] = {}
    rounds = [{name: one_round(name, totals) for name in LIBRARIES} for _ in range(options.rounds)]
    print(f"{'':44}{'sd':>16}{'Warp':>16}{'ratio':>8}")
    for row in rounds[0]["sd"]:
        ours, theirs = (min(figures[name][row] for figures in rounds) for name in LIBRARIES)
        print(f"{row:44}{ours * 1e6:>13,.1f} µs{theirs * 1e6:>13,.1f} µs{theirs / ours:>7.1f}x")


if __name__ == "__main__":
    main()
