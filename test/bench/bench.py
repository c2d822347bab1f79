"""Times whole-process compiles beside slangc, and how each tool grows with its input.

compile  the reference programs and the gradient workloads, to SPIR-V
real     the rows of real-code.tsv, checked out as DIR/NAME-OF-REPOSITORY
large    large generated programs, to SPIR-V
growth   every tool on the generated programs, at sizes n and 10n
"""

import argparse
import csv
import json
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from generators import GENERATORS

PIPELINE = ["sd-parse", "sd-lower", "sd-fwd", "sd-bwd", "sd-checkpoint", "sd-tape", "sd-opt", "sd-legalize"]
SOURCE_EMITTERS = [f"sd-emit-{target}" for target in ["c", "cuda", "hlsl", "metal", "wgsl"]]
TO_SPIRV = ["-target", "spirv"]
GRADCHECK_INPUT = ["--samples", "1", "--set", "count=3", "--set", "x=0.25"]
GROWTH_LIMIT = 15
TIMEOUT_SECONDS = 30

Command = list[str | Path]


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


class Case(NamedTuple):
    name: str
    arguments: Command
    directory: Path = Path()


def measure(command: Command, runs: int, scratch: Path, directory: Path = Path()) -> Cost | None:
    """Processor time, which other work on the machine disturbs least, and peak memory; None if the command fails."""
    memory, times = scratch / "memory", scratch / "times.json"
    limited: Command = ["timeout", str(TIMEOUT_SECONDS), "time", "-f", "%M", "-o", memory, *command]
    if subprocess.run(limited, cwd=directory, capture_output=True, check=False).returncode:
        return None
    timer: Command = ["hyperfine", "-N", "--runs", str(runs), "--export-json", times, shlex.join(map(str, command))]
    subprocess.run(timer, cwd=directory, capture_output=True, check=True)
    means = json.loads(times.read_text())["results"][0]
    return Cost(means["user"] + means["system"], int(memory.read_text()) / 1024)


def cells(cost: Cost | None) -> str:
    return f"{cost.seconds * 1000:10.1f} {cost.mebibytes:8.1f}" if cost else f"{'fails or times out':>19}"


def compare(cases: list[Case], options: argparse.Namespace, scratch: Path) -> None:
    print(f"{'':46} {'sdc ms':>10} {'MiB':>8} {'slangc ms':>10} {'MiB':>8} {'faster':>8} {'smaller':>8}")
    faster, smaller = [], []
    for case in cases:
        arguments: Command = [*case.arguments, "-o", "-"]
        # Without -O0, slangc hands SPIR-V to an optimiser that its wheel does not have.
        unoptimised = ["-O0"] if "spirv" in arguments else []
        ours = measure([options.bin / "sdc", *arguments], 5 * options.runs, scratch, case.directory)
        theirs = measure([options.slangc, *arguments, *unoptimised], options.runs, scratch, case.directory)
        ratios = ""
        if ours and theirs:
            faster.append(theirs.seconds / ours.seconds)
            smaller.append(theirs.mebibytes / ours.mebibytes)
            ratios = f"{faster[-1]:7.1f}x {smaller[-1]:7.1f}x"
        print(f"{case.name[:46]:46} {cells(ours)} {cells(theirs)} {ratios}", flush=True)
    if faster:
        means = [statistics.geometric_mean(ratios) for ratios in (faster, smaller)]
        print(f"{f'geometric mean of {len(faster)}':86} {means[0]:7.1f}x {means[1]:7.1f}x")


def compile_cases(shared: Path) -> list[Case]:
    groups = [
        (shared / "conformance/reference", "computeMain"),
        (Path(__file__).resolve().with_name("gradients"), "backward"),
    ]
    return [
        Case(source.stem, [source, "-entry", entry, "-stage", "compute", *TO_SPIRV])
        for folder, entry in groups
        for source in sorted(folder.glob("*.slang"))
    ]


def real_cases(shared: Path, checkouts: Path) -> list[Case]:
    cases = []
    with (shared / "real-code.tsv").open() as table:
        for repository, _, file, flags, verdict in list(csv.reader(table, delimiter="\t"))[1:]:
            arguments = shlex.split(flags)
            name = f"{Path(file).stem} {arguments[arguments.index('-target') + 1]}"
            directory = checkouts / Path(repository).name
            if verdict == "compiles" and directory.exists():
                cases.append(Case(name, [file, *arguments], directory))
    return cases


def generate(name: str, size: int, scratch: Path) -> Path:
    source = scratch / f"{name}-{size}.slang"
    source.write_text(GENERATORS[name].make(size))
    return source


def tool_costs(source: Path, options: argparse.Namespace, scratch: Path) -> dict[str, Cost | None]:
    """Each filter reads what the one before it wrote."""
    commands: dict[str, Command] = {"sdc": ["sdc", source, *TO_SPIRV, "-o", "-"]}
    for form, flags in [("text", []), ("binary", ["-b"])]:
        previous = source
        for tool in PIPELINE:
            target = ["--target", "spirv"] if tool == "sd-legalize" else []
            commands[f"{tool} {form}"] = [tool, previous, *target, *flags]
            previous = scratch / f"{tool}.{form}"
            previous.unlink(missing_ok=True)
            made: Command = [options.bin / tool, *commands[f"{tool} {form}"][1:], "-o", previous]
            subprocess.run(["timeout", str(TIMEOUT_SECONDS), *made], capture_output=True, check=False)
        commands[f"sd-emit-spirv {form}"] = ["sd-emit-spirv", previous]
    lowered, optimised = scratch / "sd-lower.binary", scratch / "sd-opt.binary"
    commands |= {tool: [tool, lowered] for tool in ["sd-unroll", "sd-inline"]}
    commands |= {tool: [tool, optimised] for tool in [*SOURCE_EMITTERS, "sd-run", "sd-dot"]}
    commands["sd-cat --json"] = ["sd-cat", "--json", optimised]
    commands["sd-diff"] = ["sd-diff", optimised, scratch / "sd-opt.text"]
    commands["sd-gradcheck"] = ["sd-gradcheck", source, "--func", "loss", *GRADCHECK_INPUT]
    return {
        name: measure([options.bin / command[0], *command[1:]], options.runs, scratch)
        for name, command in commands.items()
    }


def growth(options: argparse.Namespace, scratch: Path) -> None:
    print(f"{'':22} {'sdc ms':>10} {'MiB':>8} {'at 10n':>10} {'MiB':>8}   steepest tool: time, memory")
    for name in options.generators:
        small, large = (
            tool_costs(generate(name, factor * GENERATORS[name].small, scratch), options, scratch) for factor in (1, 10)
        )
        ratios = {
            tool: (after.seconds / before.seconds, after.mebibytes / before.mebibytes)
            for tool, before in small.items()
            if before and (after := large[tool])
        }
        steep = [tool for tool in ratios if max(ratios[tool]) > GROWTH_LIMIT]
        shown = steep or sorted(ratios, key=lambda tool: max(ratios[tool]))[-1:]
        notes = [f"{tool} {ratios[tool][0]:.1f}x, {ratios[tool][1]:.1f}x" for tool in shown]
        notes += [f"{tool} fails" for tool in small if tool not in ratios][:1]
        print(f"{name:22} {cells(small['sdc'])} {cells(large['sdc'])}   {'; '.join(notes)}", flush=True)


def absolute(path: str) -> Path:
    return Path(path).resolve()


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    cli.add_argument("suites", nargs="+", choices=["compile", "real", "large", "growth"])
    cli.add_argument("--bin", type=absolute, default="build/bin")
    cli.add_argument("--slangc", type=absolute, required=True)
    cli.add_argument("--shared", type=absolute, default="../shared", help="holds conformance/")
    cli.add_argument("--checkouts", type=absolute, default="../real-code", metavar="DIR")
    cli.add_argument("--runs", type=int, default=3, help="timed runs of a command; sdc has five times as many")
    cli.add_argument("--generators", nargs="+", choices=GENERATORS, default=list(GENERATORS))
    options = cli.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        for suite in options.suites:
            print(f"\n== {suite} ==")
            if suite == "compile":
                compare(compile_cases(options.shared), options, scratch)
            elif suite == "real":
                compare(real_cases(options.shared, options.checkouts), options, scratch)
            elif suite == "large":
                sources = [generate(name, GENERATORS[name].large, scratch) for name in options.generators]
                compare([Case(source.stem, [source, *TO_SPIRV]) for source in sources], options, scratch)
            else:
                growth(options, scratch)


if __name__ == "__main__":
    main()
