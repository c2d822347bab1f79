"""Times the gradient of a spring simulation of 200 steps on the cpu, through sd.Tape and through Warp's tape.

sd's kernels update their arrays in place. Warp's may not, so each of its steps has arrays of its own, which are
allocated beforehand. The times are the processor time of all threads, and the least of several rounds.
"""
# mypy: ignore-errors

import time
from pathlib import Path

import numpy as np
import sd
import warp as wp

STEPS, REST, DT = 200, 0.5, 0.01
module = sd.load(Path(__file__).with_name("springs.slang"), device="cpu")
Vectors = wp.array(dtype=wp.vec3)


@wp.kernel
def pull(x: Vectors, ends: wp.array(dtype=wp.vec2i), rest: wp.array(dtype=float), force: Vectors):
    i = wp.tid()
    total = wp.vec3(0.0)
    for k in range(4):
        spring = ends[i * 4 + k]
        d = x[spring[1]] - x[spring[0]]
        stretched = wp.length(d) + 1e-6
        total += d / stretched * wp.tanh(stretched - rest[0])
    force[i] = total


@wp.kernel
def advance(x: Vectors, v: Vectors, force: Vectors, dt: float, next_x: Vectors, next_v: Vectors):
    i = wp.tid()
    velocity = v[i] * wp.exp(-dt) + force[i] * dt
    next_v[i] = velocity
    next_x[i] = x[i] + velocity * dt


def with_sd(start, ends, seed):
    def gradient():
        x, v, force, rest = start.copy(), np.zeros_like(start), np.zeros_like(start), np.array([REST], np.float32)
        with sd.Tape(v, rest) as tape:
            for _ in range(STEPS):
                module.pull(len(x), x=x, ends=ends, rest=rest, force=force)
                module.advance(len(x), x=x, v=v, force=force, dt=DT)
        return tape.gradient(x, seed)[0]

    return gradient


def with_warp(start, ends, seed):
    count, options = len(start), {"device": "cpu", "requires_grad": True}
    x, v, force = ([wp.zeros(count, dtype=wp.vec3, **options) for _ in range(STEPS + 1)] for _ in range(3))
    x[0].assign(start)
    rest = wp.array([REST], dtype=float, **options)
    ends, seed = wp.array(ends, dtype=wp.vec2i, device="cpu"), wp.array(seed, dtype=wp.vec3, device="cpu")

    def gradient():
        for array in (x[0], v[0], rest):  # the sweep clears the others
            array.grad.zero_()
        with wp.Tape() as tape:
            for t in range(STEPS):
                wp.launch(pull, count, [x[t], ends, rest], [force[t]], device="cpu")
                wp.launch(advance, count, [x[t], v[t], force[t], DT], [x[t + 1], v[t + 1]], device="cpu")
        tape.backward(grads={x[-1]: seed})
        return v[0].grad.numpy()

    return gradient


def milliseconds(work):
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1e3


def main():
    wp.init()
    print(f"{'particles':>10}{'sd ms':>10}{'Warp ms':>10}{'ratio':>8}")
    for count in (64, 1024, 16384):
        random = np.random.default_rng(1)
        start = (0.4 * np.arange(count)[:, None] * [1, 0, 0] + 0.1 * random.random((count, 3))).astype(np.float32)
        own = np.repeat(np.arange(count), 4)
        ends = np.stack([own, (own + np.tile([-2, -1, 1, 2], count)) % count], 1).astype(np.int32)
        seed = random.standard_normal((count, 3), np.float32)
        gradients = [make(start, ends, seed) for make in (with_sd, with_warp)]
        found, expected = (gradient() for gradient in gradients)
        assert np.linalg.norm(found - expected) < 1e-2 * np.linalg.norm(expected)
        ours, theirs = np.min([[milliseconds(gradient) for gradient in gradients] for _ in range(5)], 0)
        print(f"{count:10}{ours:10.2f}{theirs:10.2f}{theirs / ours:7.1f}x", flush=True)


if __name__ == "__main__":
    main()
