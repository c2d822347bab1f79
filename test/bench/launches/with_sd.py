"""The benchmark's steps in sd."""

from pathlib import Path
from typing import Any

import sd

module = sd.load(Path(__file__).with_name("springs.slang"), device="cpu")


def array(data: Any) -> Any:
    return data


def numpy(data: Any) -> Any:
    return data


def saxpy(threads: int, x: Any, y: Any) -> None:
    module.saxpy(threads, a=2.0, x=x, y=y)


def step(threads: int, x: Any, v: Any, ends: Any, force: Any) -> None:
    module.pull(threads, x=x, ends=ends, rest=0.5, force=force)
    module.advance(threads, x=x, v=v, force=force, dt=0.01)
