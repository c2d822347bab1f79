"""Runs the `console` blocks of a document in one shell, in a scratch directory, and compares what they print.

A line that starts with `$ ` is a command, which a trailing backslash or bar continues. In the lines that follow it,
`...` stands for anything. With `--update`, output that differs and has no `...` is written into the document.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

SEPARATOR = "-- next command --"


def examples(document: str) -> list[tuple[str, str]]:
    blocks = re.findall(r"^```console\n(.*?)^```", document, re.MULTILINE | re.DOTALL)
    pattern = r"^\$ ((?:.*[\\|]\n)*.*\n)((?:(?!\$ ).*\n)*)"
    return [example for block in blocks for example in re.findall(pattern, block, re.MULTILINE)]


def matches(expected: str, printed: str) -> bool:
    pieces = re.split(r"(?m)^ *\.\.\.\n|\.\.\.", expected)
    return re.fullmatch(".*".join(map(re.escape, pieces)), printed, re.DOTALL) is not None


def check(path: Path, update: bool) -> int:
    commands = examples(path.read_text())
    script = "".join(f"{command}echo '{SEPARATOR}'\n" for command, _ in commands)
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "docs").symlink_to(Path(__file__).resolve().parent.parent / "docs")
        shell = subprocess.run(
            ["bash", "-c", script], cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
        )
    outputs = shell.stdout.decode(errors="replace").split(SEPARATOR + "\n")[:-1]
    faults = 0
    for (command, expected), printed in zip(commands, outputs, strict=True):
        if update and "..." not in expected and expected != printed:
            path.write_text(path.read_text().replace(f"$ {command}{expected}", f"$ {command}{printed}"))
            print(f"{path}: updated $ {command}", end="")
        elif not matches(expected, printed):
            print(f"{path}: $ {command}should print:\n{expected}but prints:\n{printed}")
            faults += 1
    print(f"{path.name}: {len(commands)} commands, {faults} differ")
    return faults


if __name__ == "__main__":
    pages = [Path(name) for name in sys.argv[1:] if name != "--update"]
    sys.exit(1 if sum(check(page, "--update" in sys.argv) for page in pages) else 0)
