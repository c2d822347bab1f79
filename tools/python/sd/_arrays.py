"""Arrays that live on a device."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from . import _native
from ._devices import device as open_device
from ._native import Device

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

Shape = SupportsIndex | Sequence[SupportsIndex]
_DLPACK_DEVICES = {"interp": 1, "cpu": 1, "cuda": 2, "vulkan": 7, "webgpu": 15}


class Array(_native.Array):
    """A contiguous array on a device. `sd.array`, `sd.zeros` and `sd.empty` make one.

    Indexing its first axis and `reshape` give views of the same memory.
    """

    __slots__ = ("__weakref__", "_device", "_dtype", "_shape")
    _device: Device
    _dtype: np.dtype[Any]
    _shape: tuple[int, ...]

    @classmethod
    def _make(cls, home: Device | Array, shape: tuple[int, ...], dtype: np.dtype[Any], offset: int = 0) -> Array:
        made = cls._create(home, shape, _scalar_name(dtype), dtype.itemsize, offset)
        made._device = home.device if isinstance(home, Array) else home
        made._dtype = dtype
        made._shape = shape
        return made

    @property
    def device(self) -> Device:
        return self._device

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        return self.size * self._dtype.itemsize

    def numpy(self) -> NDArray[Any]:
        """A copy on the host, once the device has done its work."""
        result = np.empty(self._shape, self._dtype)
        self._device._fill(result, self)
        return result

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def item(self) -> Any:
        return self.numpy().item()

    def copy(self) -> Array:
        result = Array._make(self._device, self._shape, self._dtype)
        self._device._fill(result, self)
        return result

    def assign(self, data: Any) -> None:
        """Overwrites the contents. Numbers and NumPy arrays are converted and broadcast."""
        if isinstance(data, int | float) and data == 0 and math.copysign(1, data) > 0:
            self._device._fill(self)
            return
        data = _within_reach(data, self._device)
        if isinstance(data, Array | np.ndarray) and _lies_as(data, self):
            pass  # a tape follows the copy only if it is straight from there
        elif _describe_on_device(data) is None and not isinstance(data, Array):
            if _is_followed(data):
                raise ValueError(
                    f"a tape cannot follow {data.dtype} {tuple(data.shape)} into {self._dtype} {self._shape}; "
                    "convert or broadcast it in a kernel, or assign a copy if it is a constant"
                )
            converted = np.empty(self._shape, self._dtype)
            converted[...] = data
            data = converted
        elif _describe_on_device(data) != (self._shape, self._dtype):
            raise ValueError(f"cannot assign {data.dtype} {tuple(data.shape)} to {self._dtype} {self._shape}")
        self._device._fill(self, data)

    def reshape(self, *shape: Shape) -> Array:
        sizes = _as_shape(shape[0] if len(shape) == 1 else shape)  # type: ignore[arg-type]
        resolved = np.broadcast_to(False, self._shape).reshape(sizes).shape
        return Array._make(self, resolved, self._dtype)

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("an array with no axes has no length")
        return self._shape[0]

    def __getitem__(self, index: Any) -> Array:
        if index is Ellipsis:
            return self
        if not isinstance(index, int | slice | SupportsIndex):
            raise TypeError("an sd.Array takes one number or slice, for its first axis; numpy() gives a NumPy array")
        row = self._shape[1:]
        row_bytes = math.prod(row) * self._dtype.itemsize
        rows = range(len(self))[index]
        if isinstance(rows, int):
            return Array._make(self, row, self._dtype, rows * row_bytes)
        if rows.step != 1:
            raise ValueError("a slice of an sd.Array cannot have a step")
        return Array._make(self, (len(rows), *row), self._dtype, rows.start * row_bytes)

    def __setitem__(self, index: Any, data: Any) -> None:
        self[index].assign(data)

    def __float__(self) -> float:
        return float(self.item())

    def __repr__(self) -> str:
        numbers = np.array2string(self.numpy(), separator=", ", prefix="sd.array(")
        return f"sd.array({numbers}, dtype={self._dtype}, device={self._device.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return array, (self.numpy(), None, self._device.name)

    # ---- Lending it to other libraries ----

    @property
    def __array_interface__(self) -> dict[str, Any]:
        if self._device.name not in ("cpu", "interp") or self._dtype.names:
            raise AttributeError("__array_interface__")
        return {"shape": self._shape, "typestr": self._dtype.str, "data": (self._address, False), "version": 3}

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"NumPy can only have a copy of an array on {self._device.name}")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, _, number = self._device.name.partition(":")
        return _DLPACK_DEVICES[kind], int(number or 0)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError(f"the array is on {self._device.name}; numpy() gives a copy on the host")
        lent = self.copy() if copy else self
        capsule = lent._export(max_version is not None and max_version[0] >= 1)
        if stream != -1:
            self._device.wait()
        return capsule


@functools.lru_cache  # NumPy works out a name anew each time
def _scalar_name(dtype: np.dtype[Any]) -> str:
    is_number = dtype.kind in "biuf" and dtype.itemsize <= 8
    if dtype.hasobject or not dtype.isnative or not (is_number or dtype.names):
        raise TypeError(f"kernels have no type like {dtype}")
    return dtype.name


def _scalars(dtype: np.dtype[Any], offset: int = 0, name: str = "") -> Iterator[tuple[int, np.dtype[Any], str]]:
    """The offset and the dtype of each scalar, and the name of the innermost field that holds it."""
    if dtype.subdtype is not None:
        element = dtype.subdtype[0]
        for index in range(dtype.itemsize // max(element.itemsize, 1)):
            yield from _scalars(element, offset + index * element.itemsize, name)
    elif dtype.names is not None and dtype.fields is not None:
        for field in dtype.names:
            yield from _scalars(dtype.fields[field][0], offset + dtype.fields[field][1], field.rpartition(".")[2])
    else:
        yield offset, dtype, name


def _lies_as(data: Array | NDArray[Any], other: Array) -> bool:
    return (data.shape, data.dtype) == (other.shape, other.dtype) and (
        isinstance(data, Array) or data.flags.c_contiguous
    )


def _is_followed(data: Any) -> bool:
    """Whether a tape that is recording has seen the host's array, or the one that it is a view of."""
    if hasattr(data, "untyped_storage"):  # PyTorch's
        return _native.is_on_tape(data.data_ptr()) or _native.is_on_tape(data.untyped_storage().data_ptr())
    return isinstance(data, np.ndarray) and (_native.is_on_tape(data.ctypes.data) or _is_followed(data.base))


def _as_shape(shape: Shape) -> tuple[int, ...]:
    return tuple(map(operator.index, shape)) if isinstance(shape, Sequence) else (operator.index(shape),)


def _describe_on_device(data: Any) -> tuple[tuple[int, ...], np.dtype[Any]] | None:
    """The shape and the dtype of an array that NumPy cannot take as it lies."""
    if isinstance(data, Array):
        return None if data.device.name in ("cpu", "interp") else (data.shape, data.dtype)
    found = _native.inspect(data) if hasattr(data, "__dlpack__") and not isinstance(data, np.ndarray) else None
    if found is None or found[2] < 0:
        return None
    if not found[1]:
        raise TypeError(f"kernels have no type like {data.dtype}")
    return found[0], np.dtype(found[1])


def _within_reach(data: Any, device: Device) -> Any:
    """The data itself if it is on the device or on the host, and otherwise a copy on the host."""
    described = _describe_on_device(data)
    if described is None:
        return data.detach() if getattr(data, "requires_grad", False) else data
    if hasattr(data, "contiguous"):  # PyTorch's
        data = data.contiguous()
    elif hasattr(data, "flags") and not data.flags.c_contiguous:  # CuPy's
        data = data.copy(order="C")
    home = data.device if isinstance(data, Array) else open_device(f"cuda:{data.__dlpack_device__()[1]}")
    if home is device:
        return data
    on_host = np.empty(*described)
    home._fill(on_host, data)
    return on_host


def empty(shape: Shape, dtype: DTypeLike = np.float32, device: object = None) -> Array:
    """A new array whose contents are unspecified."""
    return Array._make(open_device(device), _as_shape(shape), np.dtype(dtype))


def zeros(shape: Shape, dtype: DTypeLike = np.float32, device: object = None) -> Array:
    """A new array of zeros."""
    result = empty(shape, dtype, device)
    result.device._fill(result)
    return result


def zeros_like(model: Array, shape: Shape | None = None) -> Array:
    """A new array of zeros with the dtype and the device of an `sd.Array`, and by default its shape."""
    return zeros(model.shape if shape is None else shape, model.dtype, model.device)


def array(data: Any, dtype: DTypeLike | None = None, device: object = None) -> Array:
    """A copy, on the device, of an array of any library or of nested lists.

    An array keeps its dtype. Python's own numbers become `float32` and `int32`.
    """
    target = open_device(device)
    data = _within_reach(data, target)
    described = _describe_on_device(data)
    if described is not None and dtype is not None and np.dtype(dtype) != described[1]:
        data, described = array(data, None, target).numpy(), None
    if described is None:
        if dtype is None and not hasattr(data, "dtype"):
            dtype = {"f": "float32", "i": "int32"}.get(np.asarray(data).dtype.kind)
        data = np.asarray(data, dtype, order="C")
        described = data.shape, data.dtype
    result = Array._make(target, *described)
    target._fill(result, data)
    return result
