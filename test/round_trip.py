"""Checks that nothing passes between the tools but the IR.

For each program: after every stage, text, binary and JSON convert into each other without loss, and the pipeline
that `sdc --print-pipeline` prints writes the same bytes as sdc.
"""

import argparse
import csv
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


class MismatchError(Exception):
    pass


def run(command: list[str], given: bytes = b"") -> bytes:
    return subprocess.run(command, input=given, capture_output=True, check=True, timeout=120).stdout


def check_forms(stage: str, text: bytes) -> None:
    if run(["sd-cat"], text) != text:
        raise MismatchError(f"text changes when it is read back after {stage}")
    for flag in ["--binary", "--json"]:
        if run(["sd-cat"], run(["sd-cat", flag], text)) != text:
            raise MismatchError(f"{flag} loses something after {stage}")


def check(arguments: list[str]) -> str | None:
    """Returns the fault, "" if there is none, or None if sdc refuses the program."""
    try:
        expected = run(["sdc", *arguments])
    except subprocess.CalledProcessError:
        return None
    *stages, emitter = run(["sdc", *arguments, "--print-pipeline"]).decode().split(" | ")
    try:
        text = b""
        for stage in stages:
            before, text = text, run(shlex.split(stage), text)
            if text != before:
                check_forms(stage.split()[0], text)
        return "" if run(shlex.split(emitter), text) == expected else "the pipeline and sdc write different code"
    except MismatchError as fault:
        return str(fault)
    except subprocess.CalledProcessError as fault:
        return f"{shlex.join(fault.cmd)}: {fault.stderr.decode(errors='replace')[:300]}"


def manifest_cases(manifest: Path, target: str) -> list[list[str]]:
    with manifest.open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    flags = {"run": lambda _: ["-target", target], "compile": shlex.split}
    return [
        [str(manifest.parent / row["path"]), *flags[row["kind"]](row["flags"])] for row in rows if row["kind"] in flags
    ]


def main() -> int:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("files", nargs="*")
    cli.add_argument("--manifest", type=Path, help="also check the conformance cases that this lists")
    cli.add_argument("--target", default="spirv")
    cli.add_argument("--bin", default="build/bin", help="searched before PATH")
    options = cli.parse_args()
    os.environ["PATH"] = options.bin + os.pathsep + os.environ["PATH"]

    cases = [[file, "-target", options.target] for file in options.files]
    cases += manifest_cases(options.manifest, options.target) if options.manifest else []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        faults = list(pool.map(check, cases))
    for case, fault in zip(cases, faults, strict=True):
        if fault:
            print(f"FAIL {case[0]}: {fault}")
    failed = sum(map(bool, faults))
    print(f"{faults.count('')} passed, {failed} failed, {faults.count(None)} skipped")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
