"""The tasks in Warp."""
# mypy: disable-error-code="import-not-found, import-untyped, untyped-decorator"

from pathlib import Path

import numpy as np
from inputs import DAMPING, DT, GRAVITY, SIDE, STEPS, Array, Step, Task


def with_warp(task: Task, device: str, scratch: Path) -> Step:
    """Warp does not replay a loop for its adjoint, so each step along the rays is a launch."""
    import warp as wp

    wp.config.log_level = wp.LOG_WARNING
    wp.config.kernel_cache_dir = str(scratch)
    wp.set_device(device)

    @wp.func
    def bilinear(grid: wp.array[wp.vec4], i: int, f: wp.vec3) -> wp.vec4:
        return wp.lerp(wp.lerp(grid[i], grid[i + 1], f[0]), wp.lerp(grid[i + SIDE], grid[i + SIDE + 1], f[0]), f[1])

    @wp.kernel
    def march(
        grid: wp.array[wp.vec4],
        origins: wp.array[wp.vec3],
        strides: wp.array[wp.vec3],
        step: int,
        color: wp.array[wp.vec3],
        through: wp.array[float],
        next_color: wp.array[wp.vec3],
        next_through: wp.array[float],
    ) -> None:
        ray = wp.tid()
        p = origins[ray] + strides[ray] * float(step)
        x, y, z = int(p[0]), int(p[1]), int(p[2])
        f, i = p - wp.vec3(float(x), float(y), float(z)), (z * SIDE + y) * SIDE + x
        voxel = wp.lerp(bilinear(grid, i, f), bilinear(grid, i + SIDE * SIDE, f), f[2])
        kept = wp.exp(-voxel[3] * wp.length(strides[ray]))
        next_color[ray] = color[ray] + wp.vec3(voxel[0], voxel[1], voxel[2]) * (through[ray] * (1.0 - kept))
        next_through[ray] = through[ray] * kept

    @wp.kernel
    def advance(
        stiffness: wp.array[float],
        side: int,
        position: wp.array[wp.vec3],
        velocity: wp.array[wp.vec3],
        next_position: wp.array[wp.vec3],
        next_velocity: wp.array[wp.vec3],
    ) -> None:
        i = wp.tid()
        x, y, here, pull = i % side, i // side, position[i], wp.vec3()
        for n in range(9):
            dx, dy = n % 3 - 1, n // 3 - 1
            if n != 4 and x + dx >= 0 and x + dx < side and y + dy >= 0 and y + dy < side:
                rest = wp.vec3(float(dx), float(dy), 0.0)
                spring = position[i + dy * side + dx] - here + rest
                pull += spring * (1.0 - wp.length(rest) / wp.length(spring))
        v = (DAMPING * velocity[i] + DT * (stiffness[0] * pull + wp.vec3(0.0, 0.0, GRAVITY))) * float(wp.min(y, 1))
        next_position[i] = here + DT * v
        next_velocity[i] = v

    @wp.kernel
    def score(values: wp.array[wp.vec3], target: wp.array[wp.vec3], loss: wp.array[float]) -> None:
        i = wp.tid()
        wp.atomic_add(loss, 0, wp.length_sq(values[i] - target[i]))

    def upload(array: Array, gradient: bool = True) -> Array:
        dtype = {(): float, (3,): wp.vec3, (4,): wp.vec4}[array.shape[1:]]
        return wp.array(array, dtype=dtype, requires_grad=gradient)

    p = {name: upload(array) for name, array in task.parameters.items()}
    d = {name: upload(array, False) for name, array in task.data.items()}
    loss, zeros = upload(np.zeros(1)), np.zeros((task.threads, 3))
    states = [
        [upload(zeros), upload(zeros if task.name == "cloth" else np.ones(task.threads))] for _ in range(STEPS + 1)
    ]
    if task.name == "cloth":
        states[0][1] = p["velocity"]

    def run() -> None:
        for array in (loss, *(a.grad for a in (*p.values(), *states[0]))):  # the sweep clears the others
            array.zero_()
        with wp.Tape() as tape:
            for step in range(STEPS):
                kernel, inputs = (
                    (advance, [p["stiffness"], task.side])
                    if task.name == "cloth"
                    else (march, [p["grid"], d["origins"], d["strides"], step])
                )
                wp.launch(kernel, task.threads, inputs + states[step], states[step + 1])
            wp.launch(score, task.threads, [states[-1][0], d["target"]], [loss])
        tape.backward(loss)

    return Step(run, lambda: {name: a.grad.numpy() for name, a in p.items()} | {"loss": loss.numpy()}, wp.synchronize)
