"""Times the host's side of a launch on PyTorch's CUDA tensors, beside one of PyTorch's own operations."""

import time
from collections.abc import Callable
from pathlib import Path

import sd
import torch

BURST = 200  # few enough that the GPU's queue never fills, which would make the host wait


def microseconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(101):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(BURST):
            call()
        times.append((time.perf_counter() - start) / BURST * 1e6)
    return sorted(times)[len(times) // 2]


def main() -> None:
    module = sd.load(Path(__file__).with_name("springs.slang"), device="cuda")
    x, y, a = torch.ones(1 << 24, device="cuda"), torch.ones(1 << 24, device="cuda"), torch.ones(1, device="cuda")
    position, velocity, force = (torch.ones(64, 3, device="cuda") for _ in range(3))
    own_x, own_y = sd.array(x, device="cuda"), sd.array(y, device="cuda")
    calls: dict[str, Callable[[], object]] = {
        "two tensors and a number": lambda: module.saxpy(64, a=2.0, x=x, y=y),
        "two tensors and a uniform in a third": lambda: module.saxpy(64, a=a, x=x, y=y),
        "three tensors of vectors": lambda: module.advance(64, x=position, v=velocity, force=force, dt=0.01),
        "two of sd's arrays": lambda: module.saxpy(64, a=2.0, x=own_x, y=own_y),
        "PyTorch's add_": lambda: velocity.add_(force, alpha=2.0),
    }
    print(module.device.description)
    for title, call in calls.items():
        print(f"{title:40}{microseconds(call):6.1f} µs")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        calls["two tensors and a uniform in a third"]()
        torch.cuda.synchronize()
    on_gpu = [event.name for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    print("the GPU's work for one launch:", ", ".join(on_gpu))


if __name__ == "__main__":
    main()
