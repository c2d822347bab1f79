"""sd.jax_op. The function runs in callbacks, on XLA's own buffers."""

import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jax.experimental.buffer_callback import buffer_callback
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from ._devices import device as open_device
from ._native import ArgumentError, Device
from ._operations import Call, Form, Function, put_together, take_apart, tickets, waiting, write_all

# JAX does not say when a gradient is no longer wanted, so only the latest runs wait for theirs.
_MOST_WAITING = 8
_TICKET = jax.ShapeDtypeStruct((1,), np.uint32)
_own_tickets: list[int] = []
_MOST_FORMS = 64  # of one op's arguments, that stay compiled


class _Writable:
    """One of XLA's buffers. JAX's own arrays are immutable, so sd would not write to it as it comes."""

    def __init__(self, buffer: Any) -> None:
        self.shape, self.dtype, self.__dlpack_device__ = buffer.shape, buffer.dtype, buffer.__dlpack_device__
        self._buffer = buffer

    def __dlpack__(self, **options: Any) -> Any:
        return self._buffer.__dlpack__()


def _callback(body: Callable[..., None], forms: Sequence[Any], *arrays: Any) -> list[Any]:
    """Has XLA call `body(device, outputs, inputs)`."""

    def call(context: Any, outputs: Any, *inputs: Any) -> None:
        kind, number = outputs[0].__dlpack_device__()
        device = open_device("cpu" if kind == 1 else f"cuda:{number}")
        body(device, [_Writable(y) for y in outputs], [_Writable(x) for x in inputs])

    return list(buffer_callback(call, list(forms), vmap_method="sequential")(*arrays))


class _Operation:
    """A call of the function on arrays of known forms. It compiles each of its callbacks once."""

    def __init__(self, call: Call, forms: Sequence[Form]) -> None:
        self.call = call
        self.result, results = call.rehearse(forms)
        self.inputs, self.outputs = ([jax.ShapeDtypeStruct(*form) for form in some] for some in (forms, results))
        for _, dtype in results:
            if jax.dtypes.canonicalize_dtype(dtype) != dtype:
                raise ArgumentError(f"the op returns {dtype}, which JAX takes only with jax_enable_x64")
        self.function = jax.custom_jvp(jax.jit(self._primal))
        self.function.defjvp(self._jvp, symbolic_zeros=True)
        self.recorded = jax.custom_jvp(jax.jit(self._record, static_argnums=0), nondiff_argnums=(0,))
        self.recorded.defjvp(_refuse_second_derivative)
        self.jacobian = jax.jit(self._jacobian, static_argnums=(0, 1))

    def _primal(self, *arrays: Any) -> list[Any]:
        def body(device: Device, outputs: list[Any], inputs: list[Any]) -> None:
            write_all(outputs, self.call.run(inputs, device).outputs)

        return _callback(body, self.outputs, *arrays)

    def _record(self, varied: tuple[bool, ...], *arrays: Any) -> list[Any]:
        """The outputs, and then a ticket for the run."""

        def body(device: Device, outputs: list[Any], inputs: list[Any]) -> None:
            run, number = self.call._replace(varied=varied).run(inputs, device), next(tickets) % 2**32
            write_all(outputs[:-1], run.outputs)
            device._fill(outputs[-1], np.array([number], np.uint32))
            waiting[number] = run
            _own_tickets.append(number)
            while len(_own_tickets) > _MOST_WAITING:
                waiting.pop(_own_tickets.pop(0), None)

        return _callback(body, [*self.outputs, _TICKET], *arrays)

    def _jvp(self, arrays: Sequence[Any], directions: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        varied = tuple(not isinstance(v, SymbolicZero) and v.dtype != jax.dtypes.float0 for v in directions)
        *outputs, ticket = self.recorded(varied, *arrays)
        moving = itertools.compress(directions, varied)
        tangents = iter(_linear.bind(ticket, *arrays, *moving, operation=self, varied=varied, transposed=False))
        return outputs, [next(tangents) if _has_floats(y) else np.zeros(y.shape, jax.dtypes.float0) for y in outputs]

    def _jacobian(self, varied: tuple[bool, ...], transposed: bool, *operands: Any) -> list[Any]:
        call = self.call._replace(varied=varied)

        def body(device: Device, outputs: list[Any], inputs: list[Any]) -> None:
            number = np.empty(1, np.uint32)
            device._fill(number, inputs[0])
            run = waiting.pop(int(number[0]), None)
            arrays, vectors = inputs[1 : 1 + len(varied)], inputs[1 + len(varied) :]
            if transposed:
                write_all(outputs, (run or call.run(arrays, device)).gradients(vectors))
            else:
                write_all(outputs, call.run(arrays, device, tangents=True).tangents(vectors))

        forms = self.jacobian_forms(varied, transposed)
        return _callback(body, forms, *operands) if forms else []

    def jacobian_forms(self, varied: tuple[bool, ...], transposed: bool) -> list[Any]:
        return list(itertools.compress(self.inputs, varied) if transposed else filter(_has_floats, self.outputs))


def _has_floats(form: Any) -> bool:
    return bool(np.issubdtype(form.dtype, np.floating))


def _refuse_second_derivative(*_: Any, **__: Any) -> Any:
    raise NotImplementedError("an sd.jax_op has no second derivative")


# ---- The Jacobian, as a primitive that JAX can transpose ----
#
# Its operands are a ticket, the op's arrays, and then the directions or, transposed, the seeds.

_linear = Primitive("sd_jacobian")
_linear.multiple_results = True


def _apply(*operands: Any, operation: _Operation, varied: tuple[bool, ...], transposed: bool) -> list[Any]:
    return operation.jacobian(varied, transposed, *operands)


def _forms(*_: Any, operation: _Operation, varied: tuple[bool, ...], transposed: bool) -> list[Any]:
    return [jax.core.ShapedArray(form.shape, form.dtype) for form in operation.jacobian_forms(varied, transposed)]


def _transpose(seeds: Any, *operands: Any, operation: _Operation, varied: tuple[bool, ...], transposed: bool) -> Any:
    fixed, linear = operands[: 1 + len(varied)], operands[1 + len(varied) :]
    seeds = map(ad.instantiate_zeros, seeds)
    results = _linear.bind(*fixed, *seeds, operation=operation, varied=varied, transposed=not transposed)
    return [None] * len(fixed) + [
        d if ad.is_undefined_primal(v) else None for v, d in zip(linear, results, strict=True)
    ]


def _batch(operands: Any, axes: Any, **parameters: Any) -> tuple[Any, list[int]]:
    mapped = {i: jax.numpy.moveaxis(operands[i], axis, 0) for i, axis in enumerate(axes) if axis is not None}
    results = jax.lax.map(
        lambda one: _linear.bind(*(one.get(i, x) for i, x in enumerate(operands)), **parameters), mapped
    )
    return results, [0] * len(results)


_linear.def_impl(_apply)
_linear.def_abstract_eval(_forms)
mlir.register_lowering(_linear, mlir.lower_fun(_apply, multiple_results=True))
ad.primitive_transposes[_linear] = _transpose
ad.primitive_jvps[_linear] = _refuse_second_derivative
batching.primitive_batchers[_linear] = _batch


def make_op(function: Function, options: dict[str, Any]) -> Function:
    @functools.lru_cache(_MOST_FORMS, typed=True)
    def operation_for(structure: Any, forms: tuple[Form, ...], *leaves: Any) -> _Operation:
        return _Operation(Call(function, options, structure.unflatten(leaves), (False,) * len(forms)), forms)

    @functools.wraps(function)
    def op(*positional: Any, **keywords: Any) -> Any:
        arguments, arrays = take_apart((positional, keywords), lambda leaf: isinstance(leaf, jax.Array | np.ndarray))
        arrays = [jax.numpy.asarray(x) for x in arrays]
        leaves, structure = jax.tree.flatten(arguments)
        if any(isinstance(leaf, jax.Array) or not isinstance(leaf, Hashable) for leaf in leaves):
            raise ArgumentError("an sd.jax_op takes arrays, hashable constants, and lists, tuples and dicts of those")
        operation = operation_for(structure, tuple((x.shape, x.dtype) for x in arrays), *leaves)
        return put_together(operation.result, operation.function(*arrays))

    return op
