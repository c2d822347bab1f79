"""The benchmark's steps in Warp, with the gradients that it would otherwise compile too turned off."""
# mypy: ignore-errors

import numpy as np
import warp as wp

wp.config.enable_backward = False
wp.init()


@wp.kernel
def saxpy_kernel(a: float, x: wp.array(dtype=float), y: wp.array(dtype=float)):
    i = wp.tid()
    y[i] = y[i] + a * x[i]


@wp.kernel
def pull(x: wp.array(dtype=wp.vec3), ends: wp.array(dtype=wp.vec2i), rest: float, force: wp.array(dtype=wp.vec3)):
    i = wp.tid()
    total = wp.vec3(0.0)
    for k in range(4):
        spring = ends[i * 4 + k]
        d = x[spring[1]] - x[spring[0]]
        stretched = wp.length(d) + 1e-6
        total += d / stretched * wp.tanh(stretched - rest)
    force[i] = total


@wp.kernel
def advance(x: wp.array(dtype=wp.vec3), v: wp.array(dtype=wp.vec3), force: wp.array(dtype=wp.vec3), dt: float):
    i = wp.tid()
    v[i] = v[i] * wp.exp(-dt) + force[i] * dt
    x[i] = x[i] + v[i] * dt


def array(data):
    vector = wp.vec3 if data.dtype == np.float32 else wp.vec2i
    return wp.array(data, dtype=float if data.ndim == 1 else vector, device="cpu")


def numpy(data):
    return data.numpy()


def saxpy(threads, x, y):
    wp.launch(saxpy_kernel, threads, [2.0, x, y], device="cpu")


def step(threads, x, v, ends, force):
    wp.launch(pull, threads, [x, ends, 0.5, force], device="cpu")
    wp.launch(advance, threads, [x, v, force, 0.01], device="cpu")
