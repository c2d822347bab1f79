"""Compiles Slang compute programs, and runs their kernels on NumPy, PyTorch, JAX and CuPy arrays."""

from ._arrays import Array, array, empty, zeros, zeros_like
from ._devices import device
from ._modules import Kernel, Module, Parameter, load
from ._native import ArgumentError, CompileError, Device, Error, KernelWarning
from ._native import version as __version__
from ._operations import jax_op, torch_op
from ._tapes import Tape, TapeStatistics, assign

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
    "Tape",
    "TapeStatistics",
    "__version__",
    "array",
    "assign",
    "device",
    "empty",
    "jax_op",
    "load",
    "torch_op",
    "zeros",
    "zeros_like",
]
