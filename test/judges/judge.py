"""Gives what sdc writes for some programs to the targets' own compilers: DXC under Wine, and Tint in Chromium."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote


class Shader(NamedTuple):
    source: Path
    code: str
    entry: str = ""


class Verdict(NamedTuple):
    error: str | None = None
    lacks: str | None = None  # a feature that the judge does not have


def compile_all(build: Path, sources: list[Path], target: str) -> list[Shader]:
    """Leaves out what sdc refuses, and what has no kernel."""
    shaders = []
    for source in sources:
        command = [str(build / "bin" / "sdc"), str(source), "-target", target, "-line-directive-mode", "none"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode == 0 and target == "hlsl":
            entries = re.findall(r"^\[numthreads.*\nvoid (\w+)", done.stdout, re.MULTILINE)
            shaders += [Shader(source, done.stdout, entry) for entry in entries]
        elif done.returncode == 0 and "@compute" in done.stdout:
            shaders.append(Shader(source, done.stdout))
    return shaders


def ask_dxc(build: Path, folder: Path, shaders: list[Shader]) -> list[Verdict]:
    requests = []
    for number, shader in enumerate(shaders):
        (folder / f"{number}.hlsl").write_text(shader.code)
        requests.append(f"{number}.hlsl\t-E\t{shader.entry}\t-T\tcs_6_6\t-enable-16bit-types\t-no-warnings\n")
    environment = {**os.environ, "WINEDEBUG": "-all", "WINEPREFIX": str(build / "judges" / "wine")}
    command = ["wine", str(build / "judges" / "slangpy" / "run-dxc.exe")]
    verdicts: list[Verdict] = []
    while len(verdicts) < len(shaders):
        rest = "".join(requests[len(verdicts) :]).encode()
        done = subprocess.run(command, input=rest, stdout=subprocess.PIPE, cwd=folder, env=environment, check=False)
        if done.returncode == 2:
            sys.exit("DXC did not run")
        for answer in done.stdout.decode(errors="replace").split("\f")[1:]:
            errors = [line for line in answer.splitlines() if "error" in line]
            verdicts.append(Verdict(None if answer.startswith("accepted") else " ".join(errors[:2]) or answer))
        if len(verdicts) < len(shaders):
            verdicts.append(Verdict("DXC crashed"))
    return verdicts


def ask_tint(_build: Path, folder: Path, shaders: list[Shader]) -> list[Verdict]:
    (folder / "shaders.js").write_text(f"const shaders = {json.dumps([shader.code for shader in shaders])};")
    page = shutil.copy(Path(__file__).parent / "Inputs" / "tint.html", folder)
    offline = ["--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
    webgpu = ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader", "--enable-logging=stderr"]
    # The sandbox does not start for root, and the only page is our own.
    command = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={folder}/profile", *offline, *webgpu, page]
    verdicts = []
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as browser:
        for line in browser.stderr or []:
            if "all judged" in line:
                break
            verdicts += [Verdict(**json.loads(unquote(text))) for text in re.findall(r"verdict (\S+) end", line)]
        browser.terminate()
    if len(verdicts) < len(shaders):
        sys.exit(f"Chromium judged {len(verdicts)} of {len(shaders)} shaders")
    return verdicts


JUDGES = {"dxc": ("hlsl", ask_dxc), "tint": ("wgsl", ask_tint)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--judge", choices=JUDGES, action="append", help="only this one")
    parser.add_argument("paths", type=Path, nargs="+", help="Slang files, or folders of them")
    options = parser.parse_args()
    build = options.build.resolve()
    sources = [file for path in options.paths for file in (sorted(path.rglob("*.slang")) if path.is_dir() else [path])]
    refused = 0
    for name in options.judge or JUDGES:
        target, ask = JUDGES[name]
        shaders = compile_all(build, sources, target)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            verdicts = ask(build, Path(folder), shaders)
        for shader, verdict in zip(shaders, verdicts, strict=True):
            if verdict.error:
                print(f"{name} refuses {shader.source} {shader.entry}: {verdict.error}")
        errors = sum(verdict.error is not None for verdict in verdicts)
        lacking = sum(verdict.lacks is not None for verdict in verdicts)
        print(f"{name}: {len(shaders) - errors - lacking} accepted, {errors} refused, {lacking} need what it lacks")
        refused += errors
    return 1 if refused else 0


if __name__ == "__main__":
    sys.exit(main())
