#!/usr/bin/env python3
"""Time the gradient kernels of slangc-compatible compilers side by side.

    time_gradients.py build --compiler slang=PATH --compiler sd=PATH --target cuda --out DIR WORKLOAD.slang...
    time_gradients.py run DIR

The first compiler is the reference for results, speed-ups and the parameter layout. It also
compiles by-hand/NAME.slang, where that lies beside a workload, as one more column.

NAME.slang has the compute entry points `forward` and `backward`. NAME.json gives `threads` (`cpu`
and `gpu`), a `seed` and the `buffers`. A buffer has a size in floats (`fixed` or `per_thread`) and
either a uniform fill `range` or, as `output`, the entry point that writes all of it.

`run` exits with 1 if any result disagrees with the reference; 2 means that a step could not run.
"""

from __future__ import annotations

import argparse
import ctypes
import json
import math
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

ENTRIES = ("forward", "backward")
BY_HAND = "by-hand"
GROUP_SIZE = 64
TOLERANCE = 1e-3  # relative L2 error of each output buffer
ROUNDS = 21
SAMPLE_MS = 10.0  # a sample repeats its kernel for at least this long

Json = dict[str, Any]
Array = Any  # a float32 array of NumPy or CuPy
Launcher = Callable[[int], float]  # runs a kernel so many times; returns the total milliseconds


class Failure(Exception):
    """A step could not run; the message says why."""


def call(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode != 0:
        raise Failure(f"{' '.join(map(str, command))} exited with {done.returncode}\n{done.stdout}")
    return done.stdout


def build_kernel(compiler: str, source: Path, entry: str, target: str, folder: Path) -> Json:
    """Compile one entry point into `folder`; return its binary's name and its resource use."""
    folder.mkdir(parents=True, exist_ok=True)
    language, suffix = ("cuda", "cu") if target == "cuda" else ("cpp", "cpp")
    code, reflection = folder / f"{entry}.{suffix}", folder / f"{entry}.json"
    code.unlink(missing_ok=True)
    call(
        compiler,
        source,
        "-target",
        language,
        "-entry",
        entry,
        "-stage",
        "compute",
        "-o",
        code,
        "-reflection-json",
        reflection,
    )
    if target == "cpu":
        binary = code.with_suffix(".so")
        call(os.environ.get("CXX", "c++"), "-std=c++17", "-O3", "-march=native", "-shared", "-fPIC", code, "-o", binary)
        return {"binary": binary.name}
    binary = code.with_suffix(".cubin")
    log = call("nvcc", "-O3", "-arch=sm_90", "-cubin", "-Xptxas=-v", code, "-o", binary)
    usage = re.search(rf"properties for {entry}\s+(\d+) bytes stack.*?Used (\d+) registers", log, re.S)
    if not usage:
        raise Failure(f"{code} has no kernel named {entry}")
    return {"binary": binary.name, "stack": int(usage[1]), "registers": int(usage[2])}


def build_workload(source: Path, compilers: dict[str, str], target: str, out: Path) -> Json:
    workload: Json = json.loads(source.with_suffix(".json").read_text())
    if any(count <= 0 or count % GROUP_SIZE for count in workload["threads"].values()):
        raise Failure(f"{source}: thread counts must be positive multiples of {GROUP_SIZE}")
    reference = next(iter(compilers))
    columns = {name: (path, source) for name, path in compilers.items()}
    if (by_hand := source.parent / BY_HAND / source.name).exists():
        columns[BY_HAND] = (compilers[reference], by_hand)
    folder = out / source.stem
    workload["kernels"] = {
        name: {entry: build_kernel(path, file, entry, target, folder / name) for entry in ENTRIES}
        for name, (path, file) in columns.items()
    }
    parameters = json.loads((folder / reference / "backward.json").read_text())["parameters"]
    workload["layout"] = [name for _, name in sorted((p["binding"]["offset"], p["name"]) for p in parameters)]
    if set(workload["layout"]) != set(workload["buffers"]):
        raise Failure(f"{source}: the sidecar must list exactly {workload['layout']}")
    print(f"built {source.stem}", flush=True)
    return workload


def build(named: list[tuple[str, str]], target: str, out: Path, sources: list[Path]) -> int:
    compilers, names = dict(named), [source.stem for source in sources]
    if len(compilers) != len(named) or len(set(names)) != len(names):
        raise Failure("compilers and workloads need distinct names")
    manifest = out / "manifest.json"
    manifest.unlink(missing_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        built = pool.map(lambda source: build_workload(source, compilers, target, out), sources)
        manifest.write_text(json.dumps({"target": target, "workloads": dict(zip(names, built, strict=True))}, indent=1))
    return 0


class Cpu:
    """Runs every thread group on the calling thread; counts processor time, which other load affects least."""

    kind, name = "cpu", "CPU, one thread"

    def upload(self, values: Array) -> Array:
        spare = np.empty(values.size + 16, np.float32)  # align to a cache line, for repeatable times
        aligned = spare[-spare.ctypes.data % 64 // 4 :][: values.size]
        aligned[:] = values
        return aligned

    def load(self, binary: Path, entry: str, buffers: list[Array], groups: int) -> Launcher:
        kernel = ctypes.CDLL(str(binary.resolve()))[entry]
        kernel.restype = None
        varying = (ctypes.c_uint32 * 6)(0, 0, 0, groups, 1, 1)
        params = np.array([(b.ctypes.data, b.size) for b in buffers], np.uint64).ctypes

        def launch(times: int) -> float:
            start = time.process_time()
            for _ in range(times):
                kernel(varying, None, params)
            return (time.process_time() - start) * 1e3

        return launch


class Gpu:
    """Runs cubins through CuPy and times them with device events."""

    kind = "gpu"

    def __init__(self) -> None:
        import cupy  # type: ignore

        self.cupy = cupy
        self.name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()

    def upload(self, values: Array) -> Array:
        return self.cupy.asarray(values)

    def load(self, binary: Path, entry: str, buffers: list[Array], groups: int) -> Launcher:
        module = self.cupy.RawModule(path=str(binary))
        params = np.array([(b.data.ptr, b.size) for b in buffers], np.uint64)
        module.get_global("SLANG_globalParams").copy_from_host(params.ctypes.data, params.nbytes)
        kernel = module.get_function(entry)
        start, stop = self.cupy.cuda.Event(), self.cupy.cuda.Event()

        def launch(times: int) -> float:
            start.record()
            for _ in range(times):
                kernel((groups,), (GROUP_SIZE,), ())
            stop.record()
            stop.synchronize()
            return float(self.cupy.cuda.get_elapsed_time(start, stop))

        return launch


@dataclass
class Result:
    """One compiler on one workload."""

    forward_ms: float
    backward_ms: float
    error: float  # the worst over its outputs
    backward: Json  # the backward kernel's record in the manifest


def fill(workload: Json, threads: int) -> dict[str, Array]:
    random = np.random.default_rng(workload["seed"])
    buffers = {}
    for name, spec in workload["buffers"].items():
        size = spec["fixed"] if "fixed" in spec else spec["per_thread"] * threads
        low, high = (0, 0) if "output" in spec else spec["range"]
        buffers[name] = (low + (high - low) * random.random(size, np.float32)).astype(np.float32)
    return buffers


def relative_error(actual: Array, expected: Array) -> float:
    """The relative L2 error; infinite if either side is not finite or the reference is all zero."""
    expected = expected.astype(np.float64)
    difference, scale = float(((actual - expected) ** 2).sum()), float((expected**2).sum())
    return math.sqrt(difference / scale) if math.isfinite(difference) and scale > 0 else math.inf


def measure(device: Cpu | Gpu, folder: Path, workload: Json) -> dict[str, Result]:
    threads = workload["threads"][device.kind]
    buffers = {name: device.upload(values) for name, values in fill(workload, threads).items()}
    bound = [buffers[name] for name in workload["layout"]]
    launchers: dict[tuple[str, str], Launcher] = {}
    expected: dict[str, Array] = {}
    errors = dict.fromkeys(workload["kernels"], 0.0)
    for column, kernels in workload["kernels"].items():
        for entry in ENTRIES:
            launch = device.load(folder / column / kernels[entry]["binary"], entry, bound, threads // GROUP_SIZE)
            launchers[column, entry] = launch
            outputs = [name for name, spec in workload["buffers"].items() if spec.get("output") == entry]
            for name in outputs:
                buffers[name].fill(math.nan)
            launch(1)
            for name in outputs:
                error = relative_error(buffers[name], expected.setdefault(name, buffers[name].copy()))
                errors[column] = max(errors[column], error)
                if error >= TOLERANCE:
                    print(f"{folder.name}: {column} disagrees on {name}: error {error:.2g}", file=sys.stderr)

    repeats = {key: math.ceil(SAMPLE_MS / (launch(3) / 3)) for key, launch in launchers.items()}  # warms up
    rounds = [{key: launchers[key](n) / n for key, n in repeats.items()} for _ in range(ROUNDS)]
    ms = {key: statistics.median(sample[key] for sample in rounds) for key in launchers}
    return {
        column: Result(ms[column, "forward"], ms[column, "backward"], errors[column], kernels["backward"])
        for column, kernels in workload["kernels"].items()
    }


def report(results: dict[str, dict[str, Result]]) -> None:
    """Print one group of columns for each compiler, then the summaries, the last compiler's last."""
    columns = list(dict.fromkeys(column for row in results.values() for column in row))
    speedups: dict[str, dict[str, float]] = {column: {} for column in columns}
    lines = [name.ljust(max(map(len, results))) for name in ("", "", *results)]
    for column in columns:
        cells: dict[str, dict[str, str]] = {}
        for name, row in results.items():
            if result := row.get(column):
                speedups[column][name] = row[columns[0]].backward_ms / result.backward_ms
                cells[name] = {
                    "fwd ms": f"{result.forward_ms:.3f}",
                    "bwd ms": f"{result.backward_ms:.3f}",
                    "bwd/fwd": f"{result.backward_ms / result.forward_ms:.1f}",
                    **{key: str(value) for key, value in result.backward.items() if key != "binary"},
                }
                if column != columns[0]:
                    cells[name] |= {"error": f"{result.error:.0e}", "speed-up": f"{speedups[column][name]:.2f}"}
        headings = {heading: heading for heading in next(iter(cells.values()))}
        rows = [headings, *(cells.get(name, {}) for name in results)]
        group = [" ".join(row.get(h, "-").rjust(max(len(h), 7)) for h in headings) for row in rows]
        lines = [f"{line} | {text}" for line, text in zip(lines, [column.ljust(len(group[0])), *group], strict=True)]
    print("\n".join(line.rstrip() for line in lines))
    for column in sorted(columns[1:], key=lambda column: column != BY_HAND):
        ratios = speedups[column]
        worst = min(ratios, key=ratios.__getitem__)
        wrong = any(results[name][column].error >= TOLERANCE for name in ratios)
        print(
            f"{column} over {columns[0]}, backward, {len(ratios)} workloads: "
            f"geometric mean {statistics.geometric_mean(ratios.values()):.2f}x, "
            f"worst {ratios[worst]:.2f}x ({worst}){' INVALID: results disagree' if wrong else ''}"
        )


def run(folder: Path) -> int:
    manifest = json.loads((folder / "manifest.json").read_text())
    device: Cpu | Gpu = Gpu() if manifest["target"] == "cuda" else Cpu()
    print(device.name, flush=True)
    results = {name: measure(device, folder / name, spec) for name, spec in manifest["workloads"].items()}
    report(results)
    return int(any(result.error >= TOLERANCE for row in results.values() for result in row.values()))


def named_compiler(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if not path or not re.fullmatch(r"\w[\w.-]*", name) or name == BY_HAND:
        raise argparse.ArgumentTypeError(f"expected NAME=PATH, with a plain NAME other than {BY_HAND}")
    return name, path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    steps = parser.add_subparsers(dest="step", required=True)
    builder = steps.add_parser("build", help="compile workloads (cuda needs nvcc; cpu uses $CXX or c++)")
    builder.add_argument("--compiler", action="append", required=True, type=named_compiler, metavar="NAME=PATH")
    builder.add_argument("--target", required=True, choices=("cuda", "cpu"))
    builder.add_argument("--out", required=True, type=Path, metavar="DIR")
    builder.add_argument("workloads", nargs="+", type=Path, metavar="WORKLOAD.slang")
    steps.add_parser("run", help="check and time a build (cuda needs CuPy)").add_argument("dir", type=Path)
    args = parser.parse_args()
    try:
        return run(args.dir) if args.step == "run" else build(args.compiler, args.target, args.out, args.workloads)
    except (Failure, OSError, ImportError) as failure:
        print(f"time_gradients.py: {failure}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
