"""Compiles Slang compute programs, and runs their kernels on NumPy, PyTorch, JAX and CuPy arrays."""

from ._arrays import Array, array, empty, zeros
from ._devices import device
from ._modules import Kernel, Module, Parameter, load
from ._native import ArgumentError, CompileError, Device, Error, KernelWarning
from ._native import version as __version__

__all__ = [
    "ArgumentError",
    "Array",
    "CompileError",
    "Device",
    "Error",
    "Kernel",
    "KernelWarning",
    "Module",
    "Parameter",
    "__version__",
    "array",
    "device",
    "empty",
    "load",
    "zeros",
]
