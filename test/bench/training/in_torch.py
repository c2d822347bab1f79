"""The tasks under torch.compile."""
# mypy: disable-error-code="import-not-found, import-untyped"

from collections.abc import Callable
from functools import partial
from pathlib import Path

from array_models import LOSSES, array_data, cloth_advance, cloth_score, cloth_start
from inputs import STEPS, Array, Arrays, Step, Task


def with_torch(task: Task, device: str, scratch: Path, autocast: str = "", **options: bool) -> Step:
    import torch

    p = {name: torch.tensor(array, device=device, requires_grad=True) for name, array in task.parameters.items()}
    d = {name: torch.tensor(array, device=device) for name, array in array_data(task).items()}
    scale = 2.0**-8 if autocast == "float16" else 1.0  # keeps sums over all samples within half's range
    results: Arrays = {}
    compiled = torch.compile(cloth_advance if task.name == "cloth" else LOSSES[task.name], fullgraph=True)

    def loss() -> Array:
        if task.name != "cloth":
            return compiled(torch, p, d, **options)
        position, velocity = cloth_start(torch, p, d)
        position, velocity = position.contiguous().requires_grad_(), velocity.contiguous()
        for _ in range(STEPS):
            position, velocity = compiled(torch, p["stiffness"], d, position, velocity)
        return cloth_score(d, position)

    def run() -> None:
        results.clear()
        with torch.autocast(device, getattr(torch, autocast or "bfloat16"), bool(autocast), cache_enabled=False):
            value = loss() * scale
        results.update(zip(p, torch.autograd.grad(value, list(p.values())), strict=False), loss=value.detach())

    def record() -> Callable[[], object]:
        graph = torch.cuda.CUDAGraph()
        torch.cuda.reset_peak_memory_stats()  # forgets the autotuner's buffers
        with torch.cuda.graph(graph):
            run()
        return partial(graph.replay)

    def read() -> Arrays:
        return {name: array.cpu().numpy() / scale for name, array in results.items()}

    if device == "cpu":
        return Step(run, read)
    return Step(run, read, torch.cuda.synchronize, record, torch.cuda.max_memory_allocated)
