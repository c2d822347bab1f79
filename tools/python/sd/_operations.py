"""What the ops of PyTorch and JAX share: running a function that launches kernels on copies of its arguments."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._arrays import Array, zeros
from ._native import ArgumentError, Device
from ._tapes import Tape, _is_tensor

Function = Callable[..., Any]
Form = tuple[tuple[int, ...], np.dtype[Any]]  # a shape and a dtype


def torch_op(function: Function, **options: Any) -> Function:
    """Makes a differentiable PyTorch op of a function that launches kernels. The options are those of `sd.Tape`.

    The function gets an `sd.Array` copy of each tensor, which it may overwrite, and returns `sd.Array`s.
    """
    from . import _torch

    return _torch.make_op(function, options)


def jax_op(function: Function, **options: Any) -> Function:
    """Makes a differentiable JAX op of a function that launches kernels. The options are those of `sd.Tape`.

    The function gets an `sd.Array` copy of each array, which it may overwrite, and returns `sd.Array`s.
    """
    from . import _jax

    return _jax.make_op(function, options)


@dataclass(frozen=True)
class _Place:
    """Stands for one of the arrays that have been taken out of some nested containers."""

    index: int


def _map_leaves(change: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _map_leaves(change, value) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        members = [_map_leaves(change, member) for member in tree]
        return type(tree)(*members) if hasattr(tree, "_fields") else type(tree)(members)
    return change(tree)


def take_apart(
    tree: Any, is_array: Callable[[Any], bool], fix: Callable[[Any], Any] = lambda x: x
) -> tuple[Any, list[Any]]:
    """The tree without its arrays, and the arrays. `fix` is applied to the other leaves."""
    arrays: list[Any] = []

    def take(leaf: Any) -> Any:
        if not is_array(leaf):
            return fix(leaf)
        arrays.append(leaf)
        return _Place(len(arrays) - 1)

    return _map_leaves(take, tree), arrays


def put_together(tree: Any, arrays: Sequence[Any]) -> Any:
    return _map_leaves(lambda leaf: arrays[leaf.index] if isinstance(leaf, _Place) else leaf, tree)


class _OpTape(Tape):
    @staticmethod
    def _warn(said: str) -> None:
        """An op may well leave an argument unused."""

    @staticmethod
    def _owner_of(value: Any) -> object:
        if _is_tensor(value) and value.requires_grad:
            raise ArgumentError("a kernel is given a tensor that requires a gradient; make it an argument of the op")
        return Tape._owner_of(value)


class _Rehearsal(_OpTape):
    _skips_launches = True


class Run(NamedTuple):
    tape: Tape
    result: Any  # without its arrays
    outputs: list[Array]

    def gradients(self, seeds: Sequence[Any]) -> tuple[Array, ...]:
        """Takes a seed for each output of floats."""
        found = self.tape.gradient([y for y in self.outputs if y.dtype.kind == "f"], list(seeds))
        return found if isinstance(found, tuple) else (found,)

    def tangents(self, directions: Sequence[Any]) -> tuple[Array, ...]:
        """Gives a tangent for each output of floats."""
        return tuple(self.tape.tangents([y for y in self.outputs if y.dtype.kind == "f"], list(directions)))


class Call(NamedTuple):
    """A function with all its arguments but the arrays."""

    function: Function
    options: dict[str, Any]
    arguments: Any  # the positional ones and the keywords
    varied: tuple[bool, ...]  # for each array: whether a derivative is wanted

    def run(self, arrays: Sequence[Any], device: Device, tangents: bool = False) -> Run:
        """Takes contiguous arrays of any library."""
        inputs = {i: _copy(value, device) for i, value in enumerate(arrays) if self.varied[i]}
        tape = _OpTape(*inputs.values(), **{**self.options, "tangents": tangents})
        with tape:  # so that it knows the others too, which may be returned as they are
            copies = [inputs[i] if i in inputs else _copy(value, device) for i, value in enumerate(arrays)]
        return self._run(tape, copies)

    def rehearse(self, forms: Sequence[Form]) -> tuple[Any, list[Form]]:
        """The result without its arrays, and their forms. No kernel runs, and the arrays are the host's."""
        run = self._run(_Rehearsal(check=False), [zeros(*form, "cpu") for form in forms])
        return run.result, [(y.shape, y.dtype) for y in run.outputs]

    def _run(self, tape: Tape, arrays: list[Array]) -> Run:
        positional, keywords = put_together(self.arguments, arrays)
        with tape:
            result = self.function(*positional, **keywords)
        return Run(tape, *take_apart(result, lambda leaf: isinstance(leaf, Array), self._refuse_result))

    def _refuse_result(self, leaf: Any) -> None:
        if leaf is not None:
            raise ArgumentError(
                f"an op's function must return sd.Arrays, such as its arguments or those of sd.zeros_like(), "
                f"not a {type(leaf).__name__}: a derivative does not follow what the host computes"
            )


def _copy(value: Any, device: Device) -> Array:
    found = _native.inspect(value)
    if found is None or not found[1]:
        raise ArgumentError(f"kernels have no type like {value.dtype}")
    copy = Array._make(device, found[0], np.dtype(found[1]))
    device._fill(copy, value)
    return copy


def write_all(targets: Sequence[Any], results: Sequence[Array]) -> None:
    """Fills arrays that a compiler has allocated from a rehearsal."""
    if [tuple(target.shape) for target in targets] != [result.shape for result in results]:
        raise ArgumentError("the shapes of an op's results must depend only on the shapes of its arrays")
    for target, result in zip(targets, results, strict=True):
        result.device._fill(target, result)


# A run waits here for its gradient, under a number that the framework carries. One that has gone is run again.
waiting: dict[int, Run] = {}
tickets = itertools.count(1)
