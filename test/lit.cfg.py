"""Tells lit where the tools are and what this machine can run."""

import os
import shutil
import subprocess
from pathlib import Path

import lit.formats

tests = Path(__file__).resolve().parent
root = tests.parent
build = root / lit_config.params.get("build", "build")

if " " in f"{root}{build}":
    lit_config.fatal(f"lit does not quote paths, so the tests cannot run in '{root}': move it to a path with no space")

config.name = "sd"
# The tests are in Bash. From version 23, lit must be told so twice.
insistence = {"force_execute_external": True} if lit.__versioninfo__ >= (23,) else {}
config.test_format = lit.formats.ShTest(execute_external=True, **insistence)
config.suffixes = [".slang", ".sdir", ".test"]
config.excludes = ["Inputs", "bench", "fuzz", "programs", "unit"]
config.test_source_root = str(tests)
config.test_exec_root = str(build / "test" / "output")

# Debian keeps the unversioned FileCheck, `not`, `count` and `split-file` out of the default path.
llvm = [str(path.parent) for path in sorted(Path("/usr/lib").glob("llvm-*/bin/FileCheck"))[-1:]]
path = os.pathsep.join([str(build / "bin"), str(build / "test" / "bin"), os.environ["PATH"], *llvm])
config.environment = {**os.environ, "PATH": path, "PKG_CONFIG_PATH": str(build / "lib" / "pkgconfig")}
config.environment.pop("NO_COLOR", None)
# A sanitizer's usual exit status, 1, would pass for a refusal of bad input.
# Leaks are for the unit tests to find: here they would be those of the devices' drivers.
config.environment.update(ASAN_OPTIONS="exitcode=99:detect_leaks=0", UBSAN_OPTIONS="exitcode=99:print_stacktrace=1")

# The tests leave the user's cache alone.
config.environment.update(SD_CACHE_DIR=str(build / "test" / "cache"), PYTHONDONTWRITEBYTECODE="1")

# Python has no sanitizer of its own, so it must be started with the one that the extension needs.
compiler = lit_config.params.get("cc", "cc")
preload = ""
if "address" in compiler:
    sanitizer = subprocess.check_output([compiler.split()[0], "-print-file-name=libasan.so"], text=True).strip()
    preload = f"LD_PRELOAD={sanitizer} ASAN_OPTIONS=$ASAN_OPTIONS:allocator_may_return_null=1"
    config.available_features.add("asan")

config.substitutions += [
    # A Python that can `import sd`.
    ("%python", f"env {preload} PYTHONPATH={build}/python python3"),
    # `... | %golden FILE` compares IR with FILE or, under `make golden`, rewrites FILE.
    ("%golden", "sd-golden --update" if lit_config.params.get("refresh") else "sd-golden"),
    ("%root", str(root)),
    ("%build", str(build)),
    ("%cc", compiler),
    # `%status 2 COMMAND` passes if the command exits with exactly that status.
    ("%status", """sh -c '"$@"; test $? = "$0"'"""),
]

for program in ["chromium", "clang", "clang++", "dot", "glslangValidator", "jq", "man", "nvcc", "spirv-val"]:
    if shutil.which(program, path=path):
        config.available_features.add(program)


if shutil.which("python3-config") and shutil.which("c++"):
    config.available_features.add("python-dev")


def device_works(device):
    command = [build / "bin" / "sd-run", "--device", device, tests / "Inputs" / "empty-kernel.sdir"]
    return command[0].exists() and subprocess.run(command, capture_output=True, check=False).returncode == 0


config.available_features.update(filter(device_works, ["vulkan", "webgpu", "cuda"]))
