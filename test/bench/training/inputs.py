"""The tasks, their inputs, and what an implementation of one offers."""
# mypy: disable-error-code="import-not-found, import-untyped"

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

# These repeat the constants of the kernels.
LEVELS, COARSEST, LAYERS = 8, 8, ((32, 64), (64, 64), (64, 3))
TILE, MAX_LIST, MIN_ALPHA, MAX_ALPHA, MIN_TRANSMITTANCE = 16, 320, 1 / 255, 0.99, 1e-4
SIDE, STEPS = 128, 128
DT, DAMPING, GRAVITY = 0.01, 0.995, -1.0
FIELD_SIDE, DRIFTS = 256, 16
RADIANCE_LAYERS, MOST_SAMPLES = ((16, 32), (32, 32), (32, 2)), 16

Array = Any  # of NumPy or of a framework
Arrays = dict[str, Array]


@dataclass
class Task:
    name: str
    parameters: Arrays  # what the gradient is taken for
    data: Arrays
    threads: int

    @property
    def side(self) -> int:
        return math.isqrt(self.threads)


def floats(**arrays: Array) -> Arrays:
    return {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}


def levels() -> Iterator[tuple[int, int]]:
    """Each level's first texel and its side."""
    for level in range(LEVELS):
        side = COARSEST << level
        yield (side**2 - COARSEST**2) // 3, side


def layers(xp: Any, weights: Array, sizes: tuple[tuple[int, int], ...] = LAYERS) -> Iterator[tuple[Array, Array]]:
    """Each layer's matrix and biases."""
    first = 0
    for n, m in sizes:
        yield xp.reshape(weights[first : first + m * n], (m, n)), weights[first + m * n : first + m * n + m]
        first += m * n + m


def make_field(random: np.random.Generator, shrink: int) -> Task:
    samples = 2**18 // shrink**2
    uv = random.uniform(0, 0.9999, (samples, 2))
    grid = random.uniform(-1, 1, (sum(side**2 for _, side in levels()), 4))
    weights = np.concatenate([random.normal(0, math.sqrt(2 / n), m * n + m) for n, m in LAYERS])
    target = 0.5 + 0.5 * np.sin(uv @ random.normal(0, 20, (2, 3)))
    return Task("field", floats(grid=grid, weights=weights), floats(uv=uv, target=target), samples)


def make_splats(random: np.random.Generator, shrink: int) -> Task:
    side, count = 1024 // shrink, 100_000 // shrink**2
    across = side // TILE
    means, sigmas = random.uniform(0, side, (count, 2)), random.uniform(2.5, 6.5, (count, 2))
    angle = random.uniform(0, math.pi, count)
    cos, sin, (u, v) = np.cos(angle), np.sin(angle), sigmas.T**-2
    conics = np.stack([u * cos**2 + v * sin**2, (u - v) * cos * sin, u * sin**2 + v * cos**2], 1)
    radius = 3 * sigmas.max(1, keepdims=True)
    low, high = (np.clip((means + r) // TILE, 0, across - 1).astype(np.int64) for r in (-radius, radius))
    keys = []  # a Gaussian's index is its depth
    for offset in np.ndindex(4, 4):
        tile = low + offset
        keys.append(((tile[:, 1] * across + tile[:, 0]) * count + np.arange(count))[(tile <= high).all(1)])
    tiles, lists = np.divmod(np.sort(np.concatenate(keys)), count)
    starts = np.searchsorted(tiles, np.arange(across**2 + 1))
    assert np.diff(starts).max() <= MAX_LIST
    colors, opacities = random.random((count, 3)), random.uniform(0.05, 0.7, count)
    data = {"starts": starts.astype(np.int32), "lists": lists.astype(np.int32)}
    data |= floats(target=random.random((side**2, 3)))
    return Task("splats", floats(means=means, conics=conics, colors=colors, opacities=opacities), data, side**2)


def make_volume(random: np.random.Generator, shrink: int) -> Task:
    side = 512 // shrink
    v, u = np.meshgrid(*[np.linspace(-1, 1, side)] * 2, indexing="ij")
    film = np.stack([u + 0.2 * v, v - 0.2 * u], -1).reshape(-1, 2)  # a camera with some roll
    near = np.column_stack([SIDE * (0.45 + 0.3 * film), np.full(side**2, 0.3)])
    far = np.column_stack([SIDE * (0.5 + 0.4 * film), np.full(side**2, SIDE - 1.3)])
    grid = random.random((SIDE**3, 4)) * (1, 1, 1, 0.05)
    data = floats(origins=near, strides=(far - near) / STEPS, target=random.random((side**2, 3)))
    return Task("volume", floats(grid=grid), data, side**2)


def make_cloth(random: np.random.Generator, shrink: int) -> Task:
    count = (256 // shrink) ** 2
    parameters = floats(velocity=random.normal(0, 0.5, (count, 3)), stiffness=np.array([200]))
    return Task("cloth", parameters, floats(target=random.normal(0, 0.1, (count, 3))), count)


def make_advect(random: np.random.Generator, shrink: int) -> Task:
    count = 2**20 // shrink**2
    y, x = np.indices((FIELD_SIDE, FIELD_SIDE)) / 20
    flow = 0.5 * np.stack([np.sin(y) * np.cos(x), -np.cos(y) * np.sin(x)], -1).reshape(-1, 2)
    origins = random.uniform(DRIFTS, FIELD_SIDE - 1 - DRIFTS, (count, 2))
    return Task("advect", floats(flow=flow), floats(origins=origins, target=origins), count)


def make_sharpen(random: np.random.Generator, shrink: int) -> Task:
    count = (2048 // shrink) ** 2
    parameters = floats(image=random.random(count), taps=random.normal(0, 0.2, 25))
    return Task("sharpen", parameters, floats(target=random.random(count)), count)


def make_radiance(random: np.random.Generator, shrink: int) -> Task:
    count = 2**16 // shrink**2
    weights = np.concatenate([random.normal(0, math.sqrt(1 / n), m * n + m) for n, m in RADIANCE_LAYERS])
    data = floats(rays=random.random((count, 2)) * (1, 0.05), target=random.random(count))
    data["samples"] = random.integers(MOST_SAMPLES // 2, MOST_SAMPLES + 1, count, np.int32)
    return Task("radiance", floats(weights=weights), data, count)


TASKS = {
    "field": make_field,
    "splats": make_splats,
    "volume": make_volume,
    "cloth": make_cloth,
    "advect": make_advect,
    "sharpen": make_sharpen,
    "radiance": make_radiance,
}


@dataclass
class Step:
    """One implementation of a task, ready to run."""

    run: Callable[[], None]
    read: Callable[[], Arrays]  # the loss, and a gradient under each parameter's name
    wait: Callable[[], object] = lambda: None
    record: Callable[[], Callable[[], object]] | None = None  # gives a faster `run`
    peak: Callable[[], int] | None = None  # bytes
    notes: dict[str, float] = field(default_factory=dict)
