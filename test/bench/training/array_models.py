"""Whole-array models for PyTorch and JAX alike: `xp` is torch or jax.numpy, `p` the parameters, `d` the data."""
# mypy: disable-error-code="import-not-found, import-untyped"

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from inputs import (
    DAMPING,
    DRIFTS,
    DT,
    FIELD_SIDE,
    GRAVITY,
    LAYERS,
    MAX_ALPHA,
    MIN_ALPHA,
    MIN_TRANSMITTANCE,
    MOST_SAMPLES,
    RADIANCE_LAYERS,
    SIDE,
    STEPS,
    TILE,
    Array,
    Arrays,
    Task,
    floats,
    layers,
    levels,
)

SPRINGS = ((1, 0), (0, 1), (1, 1), (-1, 1))


def array_data(task: Task) -> Arrays:
    """The task's data, with what whole-array code needs: padded lists, coordinates and masks."""
    data = dict(task.data)
    if task.name == "splats":
        starts = data.pop("starts")
        places = starts[:-1, None] + np.arange(np.diff(starts).max())
        data |= {"lists": data["lists"].take(places, mode="clip"), "present": places < starts[1:, None]}
        tile, t, across = np.arange(len(places))[:, None], np.arange(TILE**2), task.side // TILE
        data |= floats(x=tile % across * TILE + t % TILE + 0.5, y=tile // across * TILE + t // TILE + 0.5)
    elif task.name == "volume":
        data |= floats(steps=np.arange(STEPS))
    elif task.name == "radiance":
        data |= floats(steps=np.arange(MOST_SAMPLES), frequencies=1 + np.arange(RADIANCE_LAYERS[0][0]))
    elif task.name == "cloth":
        y, x = np.indices((task.side, task.side))
        tied = [(x + dx >= 0) & (x + dx < task.side) & (y + dy < task.side) for dx, dy in SPRINGS]
        data |= floats(
            tied=tied,
            free=y > 0,
            gravity=np.reshape([0, 0, GRAVITY], (3, 1, 1)),
            rest=np.reshape([(dx, dy, 0) for dx, dy in SPRINGS], (-1, 3, 1, 1)),
        )
    return data


def interpolate(xp: Any, grid: Array, first: int, side: int, position: Array) -> Array:
    """Linear interpolation along each of the position's axes."""
    cell = position.int() if xp.__name__ == "torch" else position.astype("int32")
    fraction, axes = position - cell, position.shape[-1]

    def along(axis: int, index: Array) -> Array:
        if axis < 0:
            return grid[index]
        low, high = along(axis - 1, index), along(axis - 1, index + side**axis)
        return low + (high - low) * fraction[..., axis, None]

    return along(axes - 1, first + sum(cell[..., axis] * side**axis for axis in range(axes)))


def field_loss(xp: Any, p: Arrays, d: Arrays) -> Array:
    x = xp.concatenate([interpolate(xp, p["grid"], first, side, d["uv"] * (side - 1)) for first, side in levels()], 1)
    for index, (matrix, biases) in enumerate(layers(xp, p["weights"])):
        x = xp.nn.functional.linear(x, matrix, biases) if xp.__name__ == "torch" else x @ matrix.T + biases
        if index < len(LAYERS) - 1:
            x = xp.relu(x) if xp.__name__ == "torch" else xp.where(x > 0, x, 0)
    return ((x - d["target"]) ** 2).sum()


def splat_alpha(xp: Any, p: Arrays, index: Array, present: Array, x: Array, y: Array) -> Array:
    mean, conic = p["means"][index], p["conics"][index]
    dx, dy = x - mean[..., 0], y - mean[..., 1]
    power = 0.5 * (conic[..., 0] * dx * dx + conic[..., 2] * dy * dy) + conic[..., 1] * dx * dy
    alpha = xp.clip(p["opacities"][index] * xp.exp(-power), None, MAX_ALPHA)
    return xp.where(present & (alpha >= MIN_ALPHA), alpha, 0)


def splats_loss(xp: Any, p: Arrays, d: Arrays) -> Array:
    index = d["lists"][:, None]  # the axes are tile, pixel and place in the list
    alpha = splat_alpha(xp, p, index, d["present"][:, None], d["x"][..., None], d["y"][..., None])
    logarithm = xp.log1p(-alpha)
    transmittance = xp.exp(logarithm.cumsum(2) - logarithm)
    weight = xp.where(transmittance >= MIN_TRANSMITTANCE, alpha * transmittance, 0)
    colors = p["colors"][index]
    image = xp.stack([(weight * colors[..., k]).sum(2) for k in range(3)], -1)
    return ((image.reshape(-1, 3) - d["target"]) ** 2).sum()


def volume_loss(xp: Any, p: Arrays, d: Arrays, grid_sample: bool = False) -> Array:
    position = d["origins"][:, None] + d["strides"][:, None] * d["steps"][:, None]
    if grid_sample:
        grid, unit = p["grid"].T.reshape(1, 4, SIDE, SIDE, SIDE), position[None, None] * (2 / (SIDE - 1)) - 1
        voxel = xp.nn.functional.grid_sample(grid.contiguous(), unit, align_corners=True)[0, :, 0].permute(1, 2, 0)
    else:
        voxel = interpolate(xp, p["grid"], 0, SIDE, position)
    depth = voxel[..., 3] * xp.sqrt((d["strides"] ** 2).sum(1))[:, None]
    weight = xp.exp(depth - depth.cumsum(1)) * (1 - xp.exp(-depth))
    return (((voxel[..., :3] * weight[..., None]).sum(1) - d["target"]) ** 2).sum()


def cloth_start(xp: Any, p: Arrays, d: Arrays) -> tuple[Array, Array]:
    velocity = p["velocity"].T.reshape(3, *d["free"].shape)
    return xp.zeros_like(velocity), velocity


def cloth_advance(xp: Any, stiffness: Array, d: Arrays, position: Array, velocity: Array) -> tuple[Array, Array]:
    pull = 0
    for n, (dx, dy) in enumerate(SPRINGS):
        spring = xp.roll(position, (-dy, -dx), (1, 2)) - position + d["rest"][n]
        length = xp.sqrt(spring[0] ** 2 + spring[1] ** 2 + spring[2] ** 2)
        force = spring * (d["tied"][n] * (1 - math.sqrt(dx * dx + dy * dy) / length))
        pull = pull + force - xp.roll(force, (dy, dx), (1, 2))
    velocity = d["free"] * (DAMPING * velocity + DT * (stiffness * pull + d["gravity"]))
    return position + DT * velocity, velocity


def cloth_score(d: Arrays, position: Array) -> Array:
    return ((position.reshape(3, -1).T - d["target"]) ** 2).sum()


def advect_loss(xp: Any, p: Arrays, d: Arrays) -> Array:
    position = d["origins"]
    for _ in range(DRIFTS):
        position = position + interpolate(xp, p["flow"], 0, FIELD_SIDE, position)
    return ((position - d["target"]) ** 2).sum()


def sharpen_loss(xp: Any, p: Arrays, d: Arrays) -> Array:
    side = math.isqrt(len(p["image"]))
    image = p["image"].reshape(side, side)
    padded = xp.nn.functional.pad(image, (2, 2, 2, 2)) if xp.__name__ == "torch" else xp.pad(image, 2)
    total = sum(p["taps"][5 * y + x] * padded[y : y + side, x : x + side] for y in range(5) for x in range(5))
    return ((xp.tanh(total).reshape(-1) - d["target"]) ** 2).sum()


def radiance_loss(xp: Any, p: Arrays, d: Arrays) -> Array:
    x = xp.sin((d["rays"][:, :1] + d["rays"][:, 1:] * d["steps"])[..., None] * d["frequencies"])
    for matrix, biases in layers(xp, p["weights"], RADIANCE_LAYERS):
        x = xp.tanh(x @ matrix.T + biases)
    alpha = xp.where(d["steps"] < d["samples"][:, None], 0.1 * (1 + x[..., 0]), 0)
    logarithm = xp.log1p(-alpha)
    return (((x[..., 1] * alpha * xp.exp(logarithm.cumsum(1) - logarithm)).sum(1) - d["target"]) ** 2).sum()


LOSSES: dict[str, Callable[..., Array]] = {
    "field": field_loss,
    "splats": splats_loss,
    "volume": volume_loss,
    "advect": advect_loss,
    "sharpen": sharpen_loss,
    "radiance": radiance_loss,
}
