"""The tasks in Dr.Jit. Its loops are restructured by hand, as its users do; the derivatives are automatic."""
# mypy: disable-error-code="import-not-found, import-untyped"

import importlib
import importlib.util
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from array_models import SPRINGS
from inputs import (
    DAMPING,
    DT,
    GRAVITY,
    MAX_ALPHA,
    MIN_ALPHA,
    MIN_TRANSMITTANCE,
    SIDE,
    STEPS,
    TILE,
    Array,
    Arrays,
    Step,
    Task,
    layers,
    levels,
)


def with_drjit(task: Task, device: str, scratch: Path) -> Step:
    """Blending uses path replay, as Mitsuba's integrators do."""
    import drjit as dr

    t = importlib.import_module("drjit.cuda.ad" if device == "cuda" else "drjit.llvm.ad")
    lanes = partial(dr.arange, t.UInt32, task.threads)

    def interpolate(grid: Array, first: int, side: int, position: Array) -> Array:
        cell = dr.uint32_array_t(position)(position)
        fraction = position - type(position)(cell)

        def along(axis: int, index: Array) -> Array:
            if axis < 0:
                return dr.gather(t.Array4f, grid, index)
            return dr.lerp(along(axis - 1, index), along(axis - 1, index + side**axis), fraction[axis])

        return along(len(cell) - 1, first + sum(cell[axis] * side**axis for axis in range(len(cell))))

    def replay(
        d: Arrays, begin: Array, end: Array, sample: Callable[[Array], tuple[Array, Array]], floor: float
    ) -> Array:
        """Blend sample(i) = (colour, alpha) front to back; then again, to propagate the gradient."""

        def going(i: Array, color: Array, transmittance: Array) -> Array:
            return (i < end) & (transmittance >= floor)

        def forward(i: Array, color: Array, transmittance: Array) -> tuple[Array, Array, Array]:
            tint, alpha = sample(i)
            return i + 1, color + tint * (alpha * transmittance), transmittance * (1 - alpha)

        def backward(i: Array, behind: Array, transmittance: Array) -> tuple[Array, Array, Array]:
            with dr.resume_grad():
                tint, alpha = sample(i)
                own = tint * (alpha * transmittance)
                behind = behind - dr.detach(own)
                dr.backward_from(dr.dot(2 * error, own - behind * (alpha / dr.detach(1 - alpha))))
            return i + 1, behind, transmittance * (1 - dr.detach(alpha))

        with dr.suspend_grad():
            _, color, _ = dr.while_loop((t.UInt32(begin), t.Array3f(0), t.Float(1)), going, forward)
            error = color - dr.gather(t.Array3f, d["target"], lanes())
            dr.eval(color, error)
            dr.while_loop((t.UInt32(begin), color, t.Float(1)), going, backward)
            return dr.sum(dr.squared_norm(error))

    def field(p: Arrays, d: Arrays) -> Array:
        uv, target = dr.gather(t.Array2f, d["uv"], lanes()), dr.gather(t.Array3f, d["target"], lanes())
        features = [f for first, side in levels() for f in interpolate(p["grid"], first, side, uv * (side - 1))]
        x = t.TensorXf(t.ArrayXf(features))
        for index, (matrix, biases) in enumerate(layers(dr, t.TensorXf(p["weights"]))):
            x = matrix @ (dr.select(x > 0, x, 0) if index else x) + biases[:, None]
        loss = dr.sum(dr.squared_norm(t.Array3f(x) - target))
        dr.backward_from(loss)
        return loss

    def splats(p: Arrays, d: Arrays) -> Array:
        tile, thread, across = lanes() // TILE**2, lanes() % TILE**2, task.side // TILE
        pixel = t.Array2f(tile % across * TILE + thread % TILE, tile // across * TILE + thread // TILE) + 0.5

        def sample(i: Array) -> tuple[Array, Array]:
            index = dr.gather(t.UInt32, d["lists"], i)
            (x, y), conic = pixel - dr.gather(t.Array2f, p["means"], index), dr.gather(t.Array3f, p["conics"], index)
            power = 0.5 * (conic.x * x * x + conic.z * y * y) + conic.y * x * y
            alpha = dr.gather(t.Float, p["opacities"], index) * dr.exp(-power)
            alpha = dr.select(alpha < MAX_ALPHA, alpha, MAX_ALPHA)
            return dr.gather(t.Array3f, p["colors"], index), dr.select(alpha < MIN_ALPHA, 0, alpha)

        begin, end = (dr.gather(t.UInt32, d["starts"], tile + k) for k in (0, 1))
        return replay(d, begin, end, sample, MIN_TRANSMITTANCE)

    def volume(p: Arrays, d: Arrays) -> Array:
        origin, stride = (dr.gather(t.Array3f, d[name], lanes()) for name in ("origins", "strides"))
        distance = dr.norm(stride)

        def sample(i: Array) -> tuple[Array, Array]:
            voxel = interpolate(p["grid"], 0, SIDE, origin + stride * t.Float(i))
            return voxel.xyz, 1 - dr.exp(-voxel.w * distance)

        return replay(d, dr.zeros(t.UInt32, task.threads), STEPS, sample, 0)

    def cloth(p: Arrays, d: Arrays) -> Array:
        i, side = t.Int32(lanes()), task.side
        x, y = i % side, i // side

        def advance(position: Array, velocity: Array) -> tuple[Array, Array]:
            pull = t.Array3f(0)
            for dx, dy in (*SPRINGS, *((-dx, -dy) for dx, dy in SPRINGS)):
                tied = (x + dx >= 0) & (x + dx < side) & (y + dy >= 0) & (y + dy < side)
                other = dr.gather(t.Array3f, position, i + dy * side + dx, tied, mode=dr.ReduceMode.Direct)
                spring = other - position + t.Array3f(dx, dy, 0)
                pull += dr.select(tied, spring * (1 - math.hypot(dx, dy) * dr.rsqrt(dr.squared_norm(spring))), 0)
            force = dr.gather(t.Float, p["stiffness"], dr.zeros(t.UInt32, task.threads)) * pull
            velocity = dr.select(y > 0, DAMPING * velocity + DT * (force + t.Array3f(0, 0, GRAVITY)), 0)
            return position + DT * velocity, velocity

        with dr.suspend_grad():
            states = [(dr.zeros(t.Array3f, task.threads), dr.gather(t.Array3f, p["velocity"], i))]
            dr.make_opaque(states)
            for _ in range(STEPS):
                states.append(advance(*states[-1]))
                dr.eval(states[-1])
            error = states.pop()[0] - dr.gather(t.Array3f, d["target"], i)
        adjoint = 2 * error, dr.zeros(t.Array3f, task.threads)
        for state in reversed(states):  # a step at a time: one graph of them all takes too long to compile
            dr.enable_grad(state)
            position, velocity = advance(*state)
            dr.backward_from(dr.dot(adjoint[0], position) + dr.dot(adjoint[1], velocity))
            adjoint = dr.grad(state)
            dr.eval(adjoint)
        dr.backward_from(dr.dot(adjoint[1], dr.gather(t.Array3f, p["velocity"], i)))
        return dr.sum(dr.squared_norm(error))

    def step(p: Arrays, d: Arrays) -> Arrays:
        p = {name: t.Float(array) for name, array in p.items()}
        dr.enable_grad(p)
        loss = {"field": field, "splats": splats, "volume": volume, "cloth": cloth}[task.name](p, d)
        outputs: Arrays = dr.grad(p) | {"loss": dr.detach(loss)}
        dr.eval(outputs)
        return outputs

    inputs = [
        {name: (t.Float if a.dtype == np.float32 else t.UInt32)(a.ravel()) for name, a in arrays.items()}
        for arrays in (task.parameters, task.data)
    ]
    results: Arrays = {}

    def record() -> Callable[[], object]:
        frozen = dr.freeze(step)
        return lambda: results.update(frozen(*inputs))

    def read() -> Arrays:
        return {name: array.numpy() for name, array in results.items()}

    return Step(lambda: results.update(step(*inputs)), read, dr.sync_thread, record)
