"""Gradients of sequences of launches."""

from __future__ import annotations

import functools
import math
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._arrays import Array, _describe_on_device, _scalars, array, empty
from ._devices import device as open_device
from ._lenders import _derives_from
from ._native import ArgumentError, Device, KernelWarning


class TapeStatistics(NamedTuple):
    steps: int  # launches and assignments
    repeated_steps: int  # that gradients have run again, to stay within the budget
    most_saved_bytes: int


class Tape(_native.Tape):
    """Records the launches of a `with` block, and gives gradients with respect to `inputs` as they are now.

    `budget` is the most bytes of overwritten values to keep; past it, launches run again. With `check=False` the caller
    promises that nothing but the recorded launches changes their arrays, which saves reading those once more. With
    `tangents=True` it also keeps what `tangents()` needs.
    """

    _skips_launches = False

    def __init__(self, *inputs: Any, budget: int | None = None, check: bool = True, tangents: bool = False) -> None:
        if budget is not None and not 1 <= budget < 2**64:
            raise ValueError(f"a budget is a positive number of bytes, not {budget!r}")
        self._inputs = [_Operand(value, f"the tape's input {number}") for number, value in enumerate(inputs, 1)]
        pairs = [x.pair(x.array) for x in self._inputs]
        self._open(_gpu_of(self._inputs), pairs, int(budget or 0), not check, tangents, self._skips_launches)

    def __del__(self) -> None:
        for x in getattr(self, "_inputs", ()):
            if x.device and x.device.name.startswith("cuda") and not isinstance(x.array, Array):
                self._close(x.device, [x.pair(x.array)])
                return

    def gradient(self, outputs: Any, seeds: Any = None) -> Any:
        """The gradient of the sum of the outputs times their seeds, which are ones unless they are given.

        It is a new array like the input; or a tuple of those, if the tape has several inputs.
        """
        is_list = isinstance(outputs, list | tuple)
        operands = _outputs(outputs if is_list else [outputs])
        given = _one_for_each(operands, seeds if is_list else [seeds], "seed")
        results = [x.empty() for x in self._inputs]
        self._differentiate(results, operands, given, False)
        gradients = tuple(x.as_own_kind(result) for x, result in zip(self._inputs, results, strict=True))
        return gradients[0] if len(gradients) == 1 else gradients

    def tangents(self, outputs: Any, directions: Any = None) -> Any:
        """Forward mode: how an output, or each of a list, changes as the inputs move in the directions."""
        is_list = isinstance(outputs, list | tuple)
        operands = _outputs(outputs if is_list else [outputs])
        is_alone = len(self._inputs) == 1 and not isinstance(directions, list | tuple)
        given = _one_for_each(self._inputs, [directions] if is_alone else directions, "direction")
        results = [y.empty() for y in operands]
        self._differentiate(given, operands, results, True)
        tangents = tuple(y.as_own_kind(result) for y, result in zip(operands, results, strict=True))
        return tangents if is_list else tangents[0]

    def _differentiate(
        self, of_inputs: list[Any], outputs: list[_Operand], of_outputs: list[Any], forward: bool
    ) -> None:
        pairs = [y.pair(value) for y, other in zip(outputs, of_outputs, strict=True) for value in (y.array, other)]
        pairs += [x.pair(value) for x, value in zip(self._inputs, of_inputs, strict=True)]
        if said := self._sweep(_gpu_of(outputs + self._inputs), pairs, forward):
            self._warn(said)

    @staticmethod
    def _warn(said: str) -> None:
        warnings.warn(said.strip().removeprefix("warning: "), KernelWarning, stacklevel=4)

    @property
    def statistics(self) -> TapeStatistics:
        return TapeStatistics(*self._statistics())

    @staticmethod
    def _owner_of(value: Any) -> object:
        """What keeps an array's memory allocated. A tensor can be given other memory."""
        return value.untyped_storage() if _is_tensor(value) else value


def assign(target: Any, source: Any) -> None:
    """Does `target[...] = source` in a way that a tape records. The source is 0, or an array like the target."""
    to = _describe(target, "the target")
    device = to.device or open_device("interp")
    if isinstance(source, int | float) and source == 0:
        device._fill(target)
        return
    given = _describe(source, "the source")
    if (given.shape, given.dtype) != (to.shape, to.dtype):
        raise ArgumentError(f"cannot assign {given.dtype} {given.shape} to {to.dtype} {to.shape}")
    if given.device and not to.device:
        raise ArgumentError(f"the source is on {given.device.name}, so the target must be too; numpy() gives a copy")
    device._fill(target, source)


class _Description(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    device: Device | None  # None for another library's array on the host


def _is_tensor(value: object) -> bool:
    return _derives_from(type(value), "torch", "Tensor")


def _describe(value: Any, what: str) -> _Description:
    if isinstance(value, np.ndarray):
        return _Description(value.shape, value.dtype, None)
    if isinstance(value, Array):
        return _Description(value.shape, value.dtype, value.device)
    found = None if isinstance(value, np.generic) else _native.inspect(value)
    if found is None or not found[1]:
        raise ArgumentError(f"{what} must be an array that a kernel can take, not a {type(value).__name__}")
    return _Description(found[0], np.dtype(found[1]), open_device(f"cuda:{found[2]}") if found[2] >= 0 else None)


def _byte_strides(value: Any, dtype: np.dtype[Any]) -> tuple[int, ...] | None:
    """None if the array is contiguous."""
    if isinstance(value, Array):
        return None
    if _is_tensor(value):
        return None if value.is_contiguous() else tuple(stride * dtype.itemsize for stride in value.stride())
    return value.strides if hasattr(value, "flags") and not value.flags.c_contiguous else None


@functools.lru_cache
def _floats_in(dtype: np.dtype[Any]) -> tuple[str, ...]:
    kinds = {scalar for _, scalar, _ in _scalars(dtype)}
    return tuple(f"float{8 * kind.itemsize}" for kind in kinds if kind.kind == "f")


def _gpu_of(operands: list[_Operand]) -> Device | None:
    return next((x.device for x in operands if x.device and x.device.name not in ("cpu", "interp")), None)


def _outputs(values: Sequence[Any]) -> list[_Operand]:
    return [_Operand(value, f"output {number}") for number, value in enumerate(values, 1)]


def _one_for_each(operands: list[_Operand], values: Any, noun: str) -> list[Any]:
    if values is None:
        values = [None] * len(operands)
    if not isinstance(values, list | tuple) or len(values) != len(operands):
        raise ArgumentError(f"expected a list of {len(operands)}, with a {noun} for each array")
    return [x.fitted(1 if value is None else value, noun) for x, value in zip(operands, values, strict=True)]


class _Operand:
    """An input or an output. Its derivatives lie as it does, so a view with gaps has the same gaps."""

    def __init__(self, value: Any, what: str) -> None:
        self.array, self.what = value, what
        self.shape, self.dtype, self.device = _describe(value, what)
        self.strides = _byte_strides(value, self.dtype)
        floats = _floats_in(self.dtype)
        if not floats:
            raise ArgumentError(f"{what} is an array of {self.dtype}, which has no derivative")
        self.floats = floats[0] if len(floats) == 1 else ""
        if self.strides and any(
            size > 1 and stride <= 0 for size, stride in zip(self.shape, self.strides, strict=True)
        ):
            raise ArgumentError(f"{what} is a reversed or broadcast view; give the array that it is a view of")

    def pair(self, value: Any) -> tuple[Any, str]:
        return value, self.floats

    def empty(self) -> Any:
        """An array that lies as this one does, with zeros in any gaps."""
        if isinstance(self.array, Array):
            return Array._make(self.array.device, self.shape, self.dtype)
        if self.strides is None and _is_tensor(self.array):
            return self.array.new_empty(self.shape)
        if self.strides is None and _derives_from(type(self.array), "cupy", "ndarray"):
            return sys.modules["cupy"].empty_like(self.array)
        if self.strides is None:
            return empty(self.shape, self.dtype, self.device) if self.device else np.empty(self.shape, self.dtype)
        size = self.dtype.itemsize
        count = sum(max(n - 1, 0) * stride for n, stride in zip(self.shape, self.strides, strict=True)) // size + 2
        if _is_tensor(self.array):
            return self.array.new_zeros(count).as_strided(self.shape, self.array.stride())
        library = sys.modules["cupy"] if self.device else np
        return library.lib.stride_tricks.as_strided(library.zeros(count, self.dtype), self.shape, self.strides)

    def as_own_kind(self, result: Any) -> Any:
        if type(result) is type(self.array) or not hasattr(self.array, "__array_namespace__"):
            return result
        library = self.array.__array_namespace__()
        return library.from_dlpack(result) if isinstance(result, Array) else library.asarray(result)

    def fitted(self, given: Any, noun: str) -> Any:
        """A seed or a direction, as an array that lies as this one does."""
        if hasattr(given, "__dlpack__"):
            shape, dtype, device = _describe(given, f"the {noun} of {self.what}")
            if shape != self.shape and np.prod(shape) != 1:
                raise ArgumentError(f"{self.what} has shape {self.shape}, but its {noun} has {shape}")
            is_in_reach = device is None or device is self.device
            is_dense = self.strides is None and _byte_strides(given, dtype) is None
            if is_in_reach and is_dense and (shape, dtype) == (self.shape, self.dtype):
                return given
        # The tape uploads straight into its own memory, and one word goes with the call, so nothing waits for it.
        is_word = isinstance(given, int | float) and math.prod(self.shape) * self.dtype.itemsize == 4
        if is_word or isinstance(self.array, Array):
            result = np.empty(self.shape, self.dtype)
            result[...] = given if is_word else _on_host(given)
            return result
        if _is_tensor(self.array):
            torch = sys.modules["torch"]
            if isinstance(given, int | float):
                return self.empty().fill_(given)
            return self.empty().copy_(given.detach() if _is_tensor(given) else torch.as_tensor(_on_host(given)))
        result = self.empty()
        result[...] = _on_host(given) if isinstance(result, np.ndarray) else sys.modules["cupy"].asarray(given)
        return result


def _on_host(value: Any) -> Any:
    if _is_tensor(value):
        return value.detach().cpu().numpy()
    return array(value, device="interp").numpy() if _describe_on_device(value) else np.asarray(value)
