"""Times four training steps through sd.Tape, with no annotation, beside their forms with hand-written rules.

Both run through the package on one device, and must give the same loss and gradients. TRAINING is the folder with
train.py, which makes the tasks' inputs, and the kernels with rules.
"""

import argparse
import importlib
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import sd

HERE = Path(__file__).resolve().parent
TOLERANCE = 2e-3
Results = dict[str, Any]


def on_device(arrays: dict[str, Any], device: str) -> dict[str, sd.Array]:
    return {name: sd.array(array, device=device) for name, array in arrays.items()}


def with_rules(train: Any, task: Any, device: str) -> Callable[[], Results]:
    module = sd.load(train.HERE / f"{task.name}.slang", device)
    kept, cleared = train.kernel_buffers(task)
    buffers = on_device(kept | {name: array.ravel() for name, array in cleared.items()}, device)
    names = ("tilesAcross",) if task.name == "splats" else ("side", "step")
    launches = [
        (module[kernel], groups * size, buffers | dict(zip(names, numbers, strict=False)))
        for kernel, groups, size, numbers in train.launches(task)
    ]

    def step() -> Results:
        for name in cleared:
            buffers[name].assign(0)
        for kernel, threads, arguments in launches:
            kernel(threads, **arguments)
        gradients = {name: buffers[train.gradient_name(name)][: array.size] for name, array in task.parameters.items()}
        return gradients | {"loss": buffers["loss"]}

    return step


def with_tape(train: Any, task: Any, device: str, check: bool) -> Callable[[], Results]:
    module = sd.load(HERE / f"{task.name}.slang", device)
    parameters, data = on_device(task.parameters, device), on_device(task.data, device)
    loss = sd.zeros(1, device=device)
    numbers = {"tilesAcross": task.side // train.TILE} if task.name == "splats" else {}

    def simulate(velocity: sd.Array, stiffness: sd.Array) -> None:
        velocity, position, spare, side = velocity.copy(), sd.zeros_like(velocity), sd.zeros_like(velocity), task.side
        for _ in range(train.STEPS):
            module.advance(
                task.threads, side=side, stiffness=stiffness, position=position, nextPosition=spare, velocity=velocity
            )
            position, spare = spare, position
        module.score(task.threads, position=position, loss=loss, **data)

    def step() -> Results:
        loss.assign(0)
        with sd.Tape(*parameters.values(), check=check) as tape:
            if task.name == "cloth":
                simulate(**parameters)
            else:
                module.score(task.threads, loss=loss, **parameters, **data, **numbers)
        gradients = tape.gradient(loss)
        return dict(zip(parameters, gradients if len(parameters) > 1 else [gradients], strict=True)) | {"loss": loss}

    return step


def milliseconds(step: Callable[[], Results], device: str) -> float:
    """On the host's devices it is the processor time of all threads, which other load affects least."""
    clock, repeats = (time.process_time, 1) if device in ("cpu", "interp") else (time.perf_counter, 5)
    start = clock()
    for _ in range(repeats):
        step()
    sd.device(device).wait()
    return (clock() - start) / repeats * 1e3


def relative_error(found: sd.Array, expected: sd.Array) -> float:
    a, b = (array.numpy().ravel().astype(np.float64) for array in (found, expected))
    return float(np.linalg.norm(a - b) / np.linalg.norm(b))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training", type=Path, metavar="TRAINING")
    parser.add_argument("tasks", nargs="*", default=["field", "splats", "volume", "cloth"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--shrink", type=int, default=1, help="divides the side of each problem")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    sys.path.insert(0, str(options.training))
    train, device, agree = importlib.import_module("train"), options.device, True
    print(f"{'ms':8}{'rules':>10}{'tape':>10}{'unchecked':>10}{'error':>10}")
    for name in options.tasks:
        task = train.TASKS[name](np.random.default_rng(0), options.shrink)
        steps = [with_rules(train, task, device), *(with_tape(train, task, device, check) for check in (True, False))]
        expected, *others = (step() for step in steps)
        error = max(relative_error(found[key], expected[key]) for found in others for key in expected)
        rounds = [[milliseconds(step, device) for step in steps] for _ in range(options.rounds)]
        print(f"{name:8}{''.join(f'{ms:10.2f}' for ms in np.min(rounds, 0))}{error:10.1e}", flush=True)
        agree &= error < TOLERANCE
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
