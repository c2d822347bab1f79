#!/usr/bin/env python3
"""Check and time the `backward` kernels of slangc and sdc side by side on Vulkan.

    vulkan.py build --slangc PATH --out DIR WORKLOAD.slang...
    vulkan.py run DIR

NAME.json, beside each workload, gives its threads and buffers. A by-hand/NAME.slang there is built by slangc as a
third column. DIR gets all that `run` needs, so it can be copied to a machine that has only Python and a Vulkan
driver. `run` exits with 1 if any result differs from slangc's. Where the driver refuses slangc's kernel, the other
two are compared, and the workload is left out of the means.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

TOLERANCE = 1e-3  # relative L2 error of each output buffer
COLUMNS = ("slangc", "sd", "by-hand")
TIMER = "spirv-time"


def call(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} exited with {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def compile_backward(compiler: list[str], source: Path, out: Path) -> list[str]:
    """Returns the names of the buffers, by binding."""
    reflection = out.with_suffix(".json")
    flags = ["-target", "spirv", "-entry", "backward", "-stage", "compute"]
    call(*compiler, source, *flags, "-o", out, "-reflection-json", reflection)
    parameters = json.loads(reflection.read_text())["parameters"]
    reflection.unlink()
    return [name for _, name in sorted((p["binding"]["index"], p["name"]) for p in parameters)]


def build(slangc: str, build_folder: Path, out: Path, sources: list[Path]) -> int:
    theirs, ours = [slangc, "-O0"], [str(build_folder / "bin" / "sdc")]
    for source in sources:
        folder = out / source.stem
        folder.mkdir(parents=True, exist_ok=True)
        workload = json.loads(source.with_suffix(".json").read_text())
        workload["layout"] = compile_backward(theirs, source, folder / "slangc.spv")
        if compile_backward(ours, source, folder / "sd.spv") != workload["layout"]:
            sys.exit(f"{source}: the compilers bind the buffers differently")
        if (by_hand := source.parent / "by-hand" / source.name).exists():
            compile_backward(theirs, by_hand, folder / "by-hand.spv")
        (folder / "workload.json").write_text(json.dumps(workload))
    shutil.copy(build_folder / "test" / "bin" / TIMER, out)
    shutil.copy(__file__, out)
    return 0


def run(folder: Path, rounds: int) -> int:
    speedups: dict[str, list[float]] = {}
    agree = True
    for number, workload in enumerate(sorted(folder.glob("*/workload.json"))):
        kernels = [path for column in COLUMNS if (path := workload.with_name(f"{column}.spv")).exists()]
        report = json.loads(call(folder.resolve() / TIMER, f"--rounds={rounds}", workload, *kernels))
        if number == 0:
            print(report["device"])
        results = {path.stem: result for path, result in zip(kernels, report["kernels"], strict=True)}
        cells = []
        for column, result in results.items():
            if "refusal" in result:
                cells.append(f"{column} refused by the driver")
                agree &= column != "sd"
                continue
            cells.append(f"{column} {result['ms']:8.3f} ms")
            if column != "slangc" and "ms" in results["slangc"]:
                speedups.setdefault(column, []).append(speedup := results["slangc"]["ms"] / result["ms"])
                cells[-1] += f" {speedup:6.2f}x"
            if any("ms" in results[earlier] for earlier in COLUMNS[: COLUMNS.index(column)]):
                cells[-1] += f" error {result['error']:.0e}"
            agree &= result["error"] < TOLERANCE
        print(f"{workload.parent.name:14} {' | '.join(cells)}", flush=True)
    if not speedups:
        sys.exit(f"{folder} holds no workload that both compilers' kernels ran")
    for column, ratios in speedups.items():
        mean = statistics.geometric_mean(ratios)
        print(f"{column} over slangc, {len(ratios)} workloads: geometric mean {mean:.2f}x, worst {min(ratios):.2f}x")
    print("the results agree" if agree else "INVALID: the results disagree")
    return int(not agree)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    steps = parser.add_subparsers(dest="step", required=True)
    builder = steps.add_parser("build", help="compile workloads to SPIR-V")
    builder.add_argument("--slangc", default="slangc", metavar="PATH")
    builder.add_argument("--build", default=Path("build"), type=Path, metavar="DIR", help="where sd is built")
    builder.add_argument("--out", required=True, type=Path, metavar="DIR")
    builder.add_argument("workloads", nargs="+", type=Path, metavar="WORKLOAD.slang")
    runner = steps.add_parser("run", help="check and time a build")
    runner.add_argument("--rounds", default=21, type=int, metavar="N")
    runner.add_argument("dir", type=Path)
    args = parser.parse_args()
    if args.step == "build":
        return build(args.slangc, args.build, args.out, args.workloads)
    return run(args.dir, args.rounds)


if __name__ == "__main__":
    sys.exit(main())
