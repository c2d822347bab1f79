"""The tasks through sd's Python package, which checks bounds and can use any device and every core."""
# mypy: disable-error-code="import-not-found, import-untyped"

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from compiled import HERE, kernel_buffers, kernel_results, launches
from inputs import Arrays, Step, Task


def bind_launches(module: Any, task: Task, buffers: Arrays, kernels: tuple[str, ...]) -> list[Callable[[], None]]:
    names = {"splats": ("tilesAcross",)}.get(task.name, ("side", "step"))
    return [
        partial(module[kernel], groups * threads, **buffers, **dict(zip(names, numbers, strict=False)))
        for kernel, groups, threads, numbers in launches(task)
        if kernel in kernels
    ]


def with_package(task: Task, device: str, scratch: Path, on: str = "") -> Step:
    """The kernels with their own rules, on the device `on` if that is given."""
    import sd

    module = sd.load(HERE / "tasks" / f"{task.name}.slang", device=on or device)
    kept, cleared = kernel_buffers(task)
    buffers = {name: sd.array(array, device=module.device) for name, array in kept.items()}
    buffers |= {name: sd.array(array.ravel(), device=module.device) for name, array in cleared.items()}
    plan = bind_launches(module, task, buffers, ("train", "forward", "score", "backward"))

    def run() -> None:
        for name in cleared:
            sd.assign(buffers[name], 0)
        for launch in plan:
            launch()

    def read() -> Arrays:
        return kernel_results(task, {name: buffers[name].numpy().reshape(a.shape) for name, a in cleared.items()})

    return Step(run, read, module.device.wait)


def with_tape(task: Task, device: str, scratch: Path) -> Step:
    """The kernels with no rule and no annotation, through sd.Tape."""
    import sd

    module = sd.load(HERE / "plain" / f"{task.name}.slang", device=device)
    buffers = {name: sd.array(array, device=module.device) for name, array in kernel_buffers(task)[0].items()}
    buffers["loss"] = sd.zeros(1, device=module.device)
    inputs = {name: buffers[name][: len(array)] for name, array in task.parameters.items()}
    plan = bind_launches(module, task, buffers, ("train", "forward", "score"))
    results: Arrays = {}

    def run() -> None:
        sd.assign(buffers["loss"], 0)
        with sd.Tape(*inputs.values()) as tape:
            for launch in plan:
                launch()
        gradients = tape.gradient(buffers["loss"])
        results.update(zip(inputs, gradients if len(inputs) > 1 else [gradients], strict=True), loss=buffers["loss"])

    return Step(run, lambda: {name: array.numpy() for name, array in results.items()}, module.device.wait)


def with_tape_in_graph(task: Task, device: str, scratch: Path) -> Step:
    """Likewise, on CuPy's arrays, so that the whole step can be replayed as a CUDA graph."""
    import cupy
    import sd

    module = sd.load(HERE / "plain" / f"{task.name}.slang", device=device)
    buffers = {name: cupy.asarray(array) for name, array in kernel_buffers(task)[0].items()}
    buffers["loss"] = cupy.zeros(1, cupy.float32)
    inputs = {name: buffers[name][: len(array)] for name, array in task.parameters.items()}
    results = {name: cupy.empty_like(array) for name, array in inputs.items()}
    plan = bind_launches(module, task, buffers, ("train", "forward", "score"))
    stream = cupy.cuda.Stream()

    def run() -> None:
        with stream:
            sd.assign(buffers["loss"], 0)
            with sd.Tape(*inputs.values(), check=False) as tape:
                for launch in plan:
                    launch()
            gradients = tape.gradient(buffers["loss"])
            results.update(zip(inputs, gradients if len(inputs) > 1 else [gradients], strict=True))
            del tape

    def record() -> Callable[[], object]:
        stream.begin_capture()
        run()
        return partial(stream.end_capture().launch, stream)

    def read() -> Arrays:
        return {name: array.get() for name, array in (results | {"loss": buffers["loss"]}).items()}

    return Step(run, read, stream.synchronize, record)
