"""Builds and times each implementation in a process of its own, with empty caches."""
# mypy: disable-error-code="import-not-found, import-untyped"

import argparse
import importlib
import importlib.util
import math
import multiprocessing
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
from inputs import TASKS, Arrays, Step, Task

ROUNDS = 15  # or fewer, if they would take longer than PATIENCE_MS
PATIENCE_MS = 3000.0
SAMPLE_MS = 30.0  # a sample repeats its step for at least this long


@dataclass
class Column:
    build: Callable[[Task, str, Path], Step]
    imports: tuple[str, ...] = ()
    tasks: tuple[str, ...] = tuple(TASKS)
    loose: tuple[str, ...] = ()  # the tasks that it does below float's precision
    uses_cores: bool = False

    def can_run(self, device: str) -> bool:
        return importlib.util.find_spec(self.imports[0]) is not None if self.imports else device == "cuda"


@dataclass
class Result:
    first_s: float
    samples_ms: list[float]
    mib: float
    notes: dict[str, float]
    values: Arrays


class Cpu:
    """Counts processor time, which other load affects least, unless the column uses many cores."""

    def __init__(self, uses_cores: bool) -> None:
        self.now = time.perf_counter if uses_cores else time.process_time

    def memory(self) -> float:
        return math.nan

    def time(self, work: Callable[[], None]) -> float:
        start = self.now()
        work()
        return (self.now() - start) * 1e3


class Gpu:
    def __init__(self) -> None:
        import cupy
        import pynvml

        self.cuda, self.nvml = cupy.cuda, pynvml
        self.cuda.runtime.free(0)  # makes the context
        pynvml.nvmlInit()

    def memory(self) -> float:
        handle = self.nvml.nvmlDeviceGetHandleByPciBusId(self.cuda.Device().pci_bus_id)
        processes = self.nvml.nvmlDeviceGetComputeRunningProcesses(handle)
        return next((float(p.usedGpuMemory) for p in processes if p.pid == os.getpid()), math.nan)

    def time(self, work: Callable[[], None]) -> float:
        """`work` ends by waiting for the device, so the events enclose it whatever stream it uses."""
        start, stop = self.cuda.Event(), self.cuda.Event()
        start.record()
        start.synchronize()
        work()
        stop.record()
        stop.synchronize()
        return float(self.cuda.get_elapsed_time(start, stop))


def measure(task: Task, column: Column, device: str, scratch: Path, await_turn: Callable[[], None]) -> Result:
    caches = (
        "HOME",
        "XDG_CACHE_HOME",
        "TORCHINDUCTOR_CACHE_DIR",
        "TRITON_CACHE_DIR",
        "CUDA_CACHE_PATH",
        "OPTIX_CACHE_PATH",
    )
    os.environ.update(dict.fromkeys(caches, str(scratch)), XLA_PYTHON_CLIENT_PREALLOCATE="false")
    for module in column.imports:
        importlib.import_module(module)
    clock = Gpu() if device == "cuda" else Cpu(column.uses_cores)
    bare, start = clock.memory(), time.perf_counter()
    step = column.build(task, device, scratch)
    step.run()
    step.wait()
    first_s = time.perf_counter() - start
    run = step.record() if step.record else step.run

    def repeat(times: int) -> None:
        for _ in range(times):
            run()
        step.wait()

    repeat(2)
    await_turn()
    once = clock.time(partial(repeat, 1))
    times, rounds = math.ceil(SAMPLE_MS / once), max(3, min(ROUNDS, int(PATIENCE_MS / once)))
    samples = [clock.time(partial(repeat, times)) / times for _ in range(rounds)]
    peak = step.peak() if step.peak else clock.memory() - bare
    return Result(first_s, samples, peak / 2**20, step.notes, step.read())


def worker(pipe: Connection, name: str, shrink: int, column: Column, device: str) -> None:
    """Sends None when it is ready to be timed, waits for its turn, and sends its Result."""

    def await_turn() -> None:
        pipe.send(None)
        pipe.recv()

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            pipe.send(measure(TASKS[name](np.random.default_rng(1), shrink), column, device, Path(scratch), await_turn))
        except Exception:
            traceback.print_exc(limit=-6)
        pipe.close()


def run_batch(name: str, columns: dict[str, Column], args: argparse.Namespace) -> dict[str, Result | None]:
    """Build the columns side by side, and when all are idle time them one by one."""
    context, deadline = multiprocessing.get_context("spawn"), time.monotonic() + args.timeout
    workers = {}
    for label, column in columns.items():
        ours, theirs = context.Pipe()
        process = context.Process(target=worker, args=(theirs, name, args.shrink, column, args.device))
        process.start()
        theirs.close()
        workers[label] = process, ours
    ready = []
    for label, (process, pipe) in workers.items():
        try:
            if not pipe.poll(max(0, deadline - time.monotonic())):
                raise EOFError("timed out")
            pipe.recv()
            ready.append(label)
        except EOFError as error:
            print(f"{name}: {label} {str(error) or 'failed'}", file=sys.stderr)
            process.kill()
    results: dict[str, Result | None] = dict.fromkeys(columns)
    for label in ready:
        process, pipe = workers[label]
        pipe.send(None)
        try:
            results[label] = pipe.recv()
        except EOFError:
            print(f"{name}: {label} failed", file=sys.stderr)
        process.join()
    return results
