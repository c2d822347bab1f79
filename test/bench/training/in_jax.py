"""The tasks under jax.jit."""
# mypy: disable-error-code="import-not-found, import-untyped"

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from array_models import LOSSES, array_data, cloth_advance, cloth_score, cloth_start, interpolate, splat_alpha
from inputs import MIN_TRANSMITTANCE, SIDE, STEPS, Array, Arrays, Step, Task


def with_jax(task: Task, device: str, scratch: Path, precision: str = "highest", scan: bool = False) -> Step:
    """With `scan`, a loop over the list or the ray replaces that axis. Loops recompute their bodies."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_platforms", device)
    jax.config.update("jax_default_matmul_precision", precision)

    def loop(body: Callable[..., Any], state: Any, inputs: tuple[Array, ...]) -> Any:
        return jax.lax.scan(jax.checkpoint(lambda s, x: (body(*s, *x), None), prevent_cse=False), state, inputs)[0]

    def cloth(p: Arrays, d: Arrays) -> Array:
        def body(position: Array, velocity: Array, _: Array) -> tuple[Array, Array]:
            return cloth_advance(jnp, p["stiffness"], d, position, velocity)

        return cloth_score(d, loop(body, cloth_start(jnp, p, d), (jnp.arange(STEPS),))[0])

    def splats(p: Arrays, d: Arrays) -> Array:
        def body(color: Array, transmittance: Array, index: Array, present: Array) -> tuple[Array, Array]:
            present = present[:, None] & (transmittance >= MIN_TRANSMITTANCE)
            alpha = splat_alpha(jnp, p, index[:, None], present, d["x"], d["y"])
            return color + p["colors"][index].T[..., None] * (alpha * transmittance), transmittance * (1 - alpha)

        state = jnp.zeros((3, *d["x"].shape)), jnp.ones_like(d["x"])
        color, _ = loop(body, state, (d["lists"].T, d["present"].T))
        return ((color.reshape(3, -1).T - d["target"]) ** 2).sum()

    def volume(p: Arrays, d: Arrays) -> Array:
        distance = jnp.linalg.norm(d["strides"], axis=1, keepdims=True)

        def body(color: Array, transmittance: Array, step: Array) -> tuple[Array, Array]:
            voxel = interpolate(jnp, p["grid"], 0, SIDE, d["origins"] + d["strides"] * step)
            kept = jnp.exp(-voxel[:, 3:] * distance)
            return color + voxel[:, :3] * (transmittance * (1 - kept)), transmittance * kept

        color, _ = loop(body, (jnp.zeros_like(d["target"]), jnp.ones_like(distance)), (d["steps"],))
        return ((color - d["target"]) ** 2).sum()

    loops = {"splats": splats, "volume": volume, "cloth": cloth}
    loss = loops[task.name] if scan or task.name == "cloth" else partial(LOSSES[task.name], jnp)
    compiled, inputs = jax.jit(jax.value_and_grad(loss)), jax.device_put((task.parameters, array_data(task)))
    results: Arrays = {}

    def run() -> None:
        results.clear()
        value, gradients = compiled(*inputs)
        results.update(gradients, loss=value)

    def peak() -> int:
        memory = compiled.lower(*inputs).compile().memory_analysis()
        return int(memory.argument_size_in_bytes + memory.temp_size_in_bytes + memory.output_size_in_bytes)

    return Step(run, lambda: jax.device_get(results), lambda: jax.block_until_ready(results), peak=peak)
