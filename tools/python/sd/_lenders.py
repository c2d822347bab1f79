"""How the extension borrows the arrays of each library. No library is imported that the caller has not."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple


class Lender(NamedTuple):
    """How to take one type's arrays through DLPack. The extension reads the fields by position."""

    export: Callable[[Any], object]  # gives a capsule
    exchange: object | None = None  # the type's table of C functions, which is used instead if there is one
    stream: Callable[[int], int] | None = None  # the CUDA stream that the library is using on a device
    is_immutable: bool = False


def _export(array: Any, **options: Any) -> object:
    try:
        return array.__dlpack__(max_version=(1, 0), **options)
    except TypeError:
        return array.__dlpack__(**options)


def _torch_lender(torch: Any, kind: type) -> Lender:
    exchange = getattr(kind, "__dlpack_c_exchange_api__", None)
    return Lender(
        lambda tensor: torch.utils.dlpack.to_dlpack(tensor.detach()),
        exchange if type(exchange).__name__ == "PyCapsule" else None,
        lambda gpu: torch._C._cuda_getCurrentRawStream(gpu),
    )


def _derives_from(kind: type, module: str, name: str) -> bool:
    return module in sys.modules and issubclass(kind, getattr(sys.modules[module], name))


class _Lenders(dict[type, Lender | None]):
    """None stands for the buffer protocol, which is the quicker way to NumPy's arrays and also takes their structs."""

    def __missing__(self, kind: type) -> Lender | None:
        lender: Lender | None
        if not hasattr(kind, "__dlpack__") or _derives_from(kind, "numpy", "ndarray"):
            lender = None
        elif _derives_from(kind, "torch", "Tensor"):
            lender = _torch_lender(sys.modules["torch"], kind)
        elif _derives_from(kind, "cupy", "ndarray"):
            cuda = sys.modules["cupy"].cuda
            lender = Lender(lambda array: _export(array, stream=-1), None, lambda gpu: cuda.get_current_stream(gpu).ptr)
        else:
            lender = Lender(_export, is_immutable=any(base.__module__.startswith("jax") for base in kind.__mro__))
        self[kind] = lender
        return lender


lenders = _Lenders()
