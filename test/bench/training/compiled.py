"""Tasks built by a compiler that takes slangc's command line, and those in CUDA by hand."""
# mypy: disable-error-code="import-not-found, import-untyped"

import ctypes
import json
import math
import os
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from inputs import STEPS, TILE, Arrays, Step, Task, levels

HERE = Path(__file__).resolve().parent
Launch = tuple[str, int, int, tuple[int, ...]]  # kernel, groups, threads in a group, integer arguments


def call(*command: str | Path) -> float:
    """Run a command and return the seconds that it took."""
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - start


def nvcc(source: Path, binary: Path) -> float:
    return call("nvcc", "-O3", "-arch=native", "-cubin", "-w", source, "-o", binary)


def gradient_name(parameter: str) -> str:
    return "d" + parameter.capitalize()


def kernel_buffers(task: Task) -> tuple[Arrays, Arrays]:
    """The buffers that a step only reads or overwrites, and those that it first clears."""
    kept = task.parameters | task.data
    cleared = {gradient_name(name): np.zeros_like(array) for name, array in task.parameters.items()}
    cleared["loss"] = np.zeros(1, np.float32)
    if task.name == "cloth":
        kept |= {name: np.zeros(((STEPS + 1) * task.threads, 3), np.float32) for name in ("position", "velocity")}
        kept["velocity"][: task.threads] = task.parameters["velocity"]
        cleared |= {name: np.zeros((2 * task.threads, 3), np.float32) for name in ("dPosition", "dVelocity")}
    return kept, cleared


def kernel_results(task: Task, buffers: Arrays) -> Arrays:
    gradients = {name: buffers[gradient_name(name)][: len(array)] for name, array in task.parameters.items()}
    return gradients | {"loss": buffers["loss"]}


def launches(task: Task) -> list[Launch]:
    if task.name == "splats":
        return [("train", task.threads // TILE**2, TILE**2, (task.side // TILE,))]
    if task.name != "cloth":
        return [("train", task.threads // 128, 128, (task.side,) if task.name == "sharpen" else ())]
    order = [("forward", step) for step in range(STEPS)] + [("score", STEPS)]
    order += [("backward", step) for step in reversed(range(STEPS))]
    return [(kernel, task.threads // 128, 128, (task.side, step)) for kernel, step in order]


def cuda_step(
    task: Task,
    kept: Arrays,
    cleared: Arrays,
    binary: Path,
    plan: list[Launch],
    layout: list[str],
    arguments: dict[str, str],
    shared: int = 0,
) -> Step:
    """Buffers are bound as Slang's globals in the order of `layout`, or are a kernel's `arguments`."""
    import cupy

    buffers = {name: cupy.asarray(array) for name, array in (kept | cleared).items()}
    module = cupy.RawModule(path=str(binary))
    if layout:
        table = np.array([(buffers[name].data.ptr, len(buffers[name])) for name in layout], np.uint64)
        module.get_global("SLANG_globalParams").copy_from_host(table.ctypes.data, table.nbytes)
    kernels = {name: module.get_function(name) for name, *_ in plan}
    for kernel in kernels.values():
        kernel.max_dynamic_shared_size_bytes = shared
    stream = cupy.cuda.Stream()

    def run() -> None:
        with stream:
            for name in cleared:
                buffers[name].data.memset_async(0, buffers[name].nbytes, stream)
            for name, groups, threads, numbers in plan:
                values = (*(buffers[b] for b in arguments.get(name, "").split()), *map(np.int32, numbers))
                kernels[name]((groups,), (threads,), values, shared_mem=shared)

    def record() -> Callable[[], object]:
        stream.begin_capture()
        run()
        return partial(stream.end_capture().launch, stream)

    def read() -> Arrays:
        return {name: array.get() for name, array in kernel_results(task, buffers).items()}

    notes = {
        "stack": max(k.local_size_bytes for k in kernels.values()),
        "registers": max(k.num_regs for k in kernels.values()),
    }
    return Step(run, read, stream.synchronize, record, notes=notes)


def cpu_step(task: Task, binary: Path, layout: list[str]) -> Step:
    kept, cleared = kernel_buffers(task)
    buffers, library = kept | cleared, ctypes.CDLL(str(binary))
    table = np.array([(buffers[name].ctypes.data, len(buffers[name])) for name in layout], np.uint64)

    def run() -> None:
        for array in cleared.values():
            array.fill(0)
        for name, groups, _, numbers in launches(task):
            library[name]((ctypes.c_uint32 * 6)(0, 0, 0, groups, 1, 1), (ctypes.c_int32 * 2)(*numbers), table.ctypes)

    return Step(run, lambda: kernel_results(task, buffers))


def compile_slang(compiler: str, source: Path, target: str, code: Path) -> tuple[float, list[str]]:
    """Return the seconds that it took, and the global parameters in order."""
    reflection = code.with_suffix(".json")
    seconds = call(compiler, source, "-target", target, "-o", code, "-reflection-json", reflection)
    parameters = json.loads(reflection.read_text())["parameters"]
    return seconds, [p["name"] for p in sorted(parameters, key=lambda p: p["binding"]["offset"])]


def with_slang(task: Task, device: str, scratch: Path, compiler: str, annotated: bool = False) -> Step:
    """`annotated` asks for each loader to be run again in the reverse sweep, as an expert with slangc would."""
    target, suffix = ("cuda", "cu") if device == "cuda" else ("cpp", "cpp")
    code, binary = scratch / f"kernels.{suffix}", scratch / "kernels.bin"
    source = HERE / "tasks" / f"{task.name}.slang"
    if annotated:
        text = source.read_text().replace("[PreferRecompute]\n", "")
        source = scratch / source.name
        source.write_text(text.replace("[BackwardDerivative", "[PreferRecompute] [BackwardDerivative"))
    slang, layout = compile_slang(compiler, source, target, code)
    if device == "cuda":
        native = nvcc(code, binary)
        step = cuda_step(task, *kernel_buffers(task), binary, launches(task), layout, {})
    else:
        native = call(os.environ.get("CXX", "c++"), "-O3", "-march=native", "-shared", "-fPIC", code, "-o", binary)
        step = cpu_step(task, binary, layout)
    step.notes |= {"slang_s": slang, "native_s": native}
    return step


def with_coopvec(task: Task, device: str, scratch: Path) -> Step:
    """`field` in halves, as the manual's example has it, built by the sdc on the path."""
    code, binary = scratch / "kernels.cu", scratch / "kernels.bin"
    _, layout = compile_slang("sdc", HERE.parents[2] / "docs/examples/neural-image.slang", "cuda", code)
    nvcc(code, binary)
    kept, cleared = kernel_buffers(task)
    weights, coarse, copies = len(kept["weights"]), list(levels())[4][0], 32
    kept["narrowWeights"] = np.zeros(weights, np.float16)
    cleared["dCoarseCopies"] = np.zeros((copies * coarse, 4), np.float32)
    cleared["dWeightCopies"] = np.zeros(copies * math.ceil(weights / 64) * 64, np.float32)
    groups = math.ceil(max(weights, coarse) / 128)
    plan: list[Launch] = [("narrow", groups, 128, ()), *launches(task), ("merge", groups, 128, ())]
    return cuda_step(task, kept, cleared, binary, plan, layout, {})


def by_hand(task: Task, device: str, scratch: Path) -> Step:
    import cupy

    binary = scratch / "kernels.bin"
    nvcc(HERE / "by-hand" / f"{task.name}.cu", binary)
    (kept, cleared), plan, shared = kernel_buffers(task), launches(task), 0
    if task.name == "field":
        coarse, processors = list(levels())[4][0], cupy.cuda.Device().attributes["MultiProcessorCount"]
        cleared["dCopies"] = np.zeros((32 * coarse, 4), np.float32)
        plan = [("train", 3 * processors, 128, (task.threads,)), ("merge", math.ceil(coarse / 128), 128, ())]
        arguments = {"train": "grid weights uv target dGrid dCopies dWeights loss", "merge": "dGrid dCopies"}
        shared = 72 * 1024
    elif task.name == "cloth":
        kept["velocity"] = kept["velocity"][: 2 * task.threads]
        cleared["shares"] = np.zeros(task.threads, np.float32)
        arguments = {
            "forward": "stiffness position velocity",
            "score": "target position dPosition dVelocity loss",
            "backward": "stiffness position dPosition dVelocity shares dStiffness",
        }
    else:
        arguments = {"train": " ".join(kept | cleared)}
    return cuda_step(task, kept, cleared, binary, plan, [], arguments, shared)
