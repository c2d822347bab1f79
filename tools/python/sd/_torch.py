"""sd.torch_op. Under torch.compile the function is hidden in two custom ops, one for each direction."""

import functools
import itertools
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ._arrays import Array
from ._devices import device as open_device
from ._native import ArgumentError
from ._operations import Call, Function, Run, put_together, take_apart, tickets, waiting

_compiled_calls: list[Call] = []


def _place_of(tensors: Sequence[Tensor]) -> torch.device:
    """A GPU if any of them is on one: the others are small numbers, as PyTorch has them."""
    return next((x.device for x in tensors if x.device.type != "cpu"), torch.device("cpu"))


def _run(call: Call, tensors: Sequence[Tensor], tangents: bool = False) -> Run:
    return call.run([_plain(x) for x in tensors], open_device(_place_of(tensors)), tangents)


def _plain(tensor: Tensor) -> Tensor:
    return tensor.detach().resolve_neg().contiguous()


def _empty(shape: Sequence[int], dtype: np.dtype[Any], place: torch.device) -> Tensor:
    return torch.empty(shape, dtype=getattr(torch, dtype.name), device=place)


def _to_tensor(result: Array, place: torch.device) -> Tensor:
    """A copy, so that PyTorch may change it while the tape still needs it."""
    tensor = _empty(result.shape, result.dtype, place)
    result.device._fill(tensor, result)
    return tensor


def _forward(call: Call, tensors: Sequence[Tensor]) -> tuple[Any, list[Tensor]]:
    """The result without its tensors; and those, followed by a ticket for the run."""
    run, number = _run(call, tensors), next(tickets)
    ticket = torch.tensor(number, device="cpu")
    if any(call.varied):
        waiting[number] = run
        weakref.finalize(ticket.untyped_storage(), waiting.pop, number, None)
    return run.result, [*(_to_tensor(y, _place_of(tensors)) for y in run.outputs), ticket]


def _backward(call: Call, tensors: Sequence[Tensor], ticket: Tensor, seeds: Sequence[Tensor]) -> list[Tensor]:
    run = waiting.get(int(ticket)) or _run(call, tensors)
    gradients = run.gradients([_plain(seed) for seed in seeds])
    return [_to_tensor(d, x.device) for x, d in zip(itertools.compress(tensors, call.varied), gradients, strict=True)]


# ---- For torch.compile ----


def _rehearse(call: Call, tensors: Sequence[Tensor]) -> tuple[Any, list[Tensor]]:
    forms = [(tuple(map(int, x.shape)), np.dtype(str(x.dtype).removeprefix("torch."))) for x in tensors]
    with torch.utils._python_dispatch._disable_current_modes():
        result, outputs = call.rehearse(forms)
    return result, [_empty(*form, _place_of(tensors)) for form in outputs]


@torch.library.custom_op("sd::forward", mutates_args=())
def _forward_op(key: int, tensors: list[Tensor]) -> list[Tensor]:
    return _forward(_compiled_calls[key], tensors)[1]


@_forward_op.register_fake
def _(key: int, tensors: list[Tensor]) -> list[Tensor]:
    return [*_rehearse(_compiled_calls[key], tensors)[1], torch.empty((), dtype=torch.int64, device="cpu")]


@torch.library.custom_op("sd::backward", mutates_args=())
def _backward_op(key: int, tensors: list[Tensor], ticket: Tensor, seeds: list[Tensor]) -> list[Tensor]:
    return _backward(_compiled_calls[key], tensors, ticket, seeds)


@_backward_op.register_fake
def _(key: int, tensors: list[Tensor], ticket: Tensor, seeds: list[Tensor]) -> list[Tensor]:
    return [x.new_empty(x.shape) for x in itertools.compress(tensors, _compiled_calls[key].varied)]


def _as_constant(leaf: Any) -> Any:
    for symbolic, kind in ((torch.SymInt, int), (torch.SymFloat, float), (torch.SymBool, bool)):
        if isinstance(leaf, symbolic):
            return kind(leaf)
    return leaf


# ---- The op ----


class _Launches(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: Call, results: list[Any], *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.call, ctx.key = call, None
        if all(type(x) in (Tensor, torch.nn.Parameter) for x in tensors):
            result, (*outputs, ticket) = _forward(call, tensors)
        else:  # they are a compiler's stand-ins
            ctx.key = len(_compiled_calls)
            _compiled_calls.append(call)
            result = _rehearse(call, tensors)[0]
            *outputs, ticket = _forward_op(ctx.key, list(tensors))
        results.append(result)
        ctx.has_floats = [y.is_floating_point() for y in outputs]
        ctx.save_for_backward(ticket, *tensors)
        ctx.save_for_forward(*tensors)
        ctx.mark_non_differentiable(*(y for y in outputs if not y.is_floating_point()))
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *seeds: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError("an sd.torch_op has no second derivative, so it cannot take create_graph=True")
        ticket, *tensors = ctx.saved_tensors
        of_floats = list(itertools.compress(seeds, ctx.has_floats))
        if ctx.key is None:
            gradients = iter(_backward(ctx.call, tensors, ticket, of_floats))
        else:
            gradients = iter(_backward_op(ctx.key, tensors, ticket, of_floats))
        return None, None, *(next(gradients) if is_varied else None for is_varied in ctx.call.varied)

    @staticmethod
    def jvp(ctx: Any, *directions: Tensor) -> tuple[Tensor | None, ...]:
        tensors = ctx.saved_tensors
        varied = tuple(x.is_floating_point() for x in tensors)
        run = _run(ctx.call._replace(varied=varied), tensors, tangents=True)
        tangents = iter(run.tangents([_plain(v) for v in itertools.compress(directions[2:], varied)]))
        return tuple(_to_tensor(next(tangents), _place_of(tensors)) if floats else None for floats in ctx.has_floats)


def make_op(function: Function, options: dict[str, Any]) -> Function:
    @torch.compiler.allow_in_graph
    @functools.wraps(function)
    def op(*positional: Any, **keywords: Any) -> Any:
        arguments, tensors = take_apart((positional, keywords), lambda leaf: isinstance(leaf, Tensor), _as_constant)
        if not tensors:
            raise ArgumentError("an sd.torch_op takes at least one tensor")
        varied = tuple(x.requires_grad and torch.is_grad_enabled() for x in tensors)
        results: list[Any] = []
        outputs = _Launches.apply(Call(function, options, arguments, varied), results, *tensors)
        return put_together(results[0], outputs)

    return op
