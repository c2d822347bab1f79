from typing import Any, Self, final

version: str

class Error(RuntimeError): ...
class CompileError(Error): ...
class ArgumentError(Error, TypeError, ValueError): ...
class KernelWarning(UserWarning): ...

@final
class Device:
    def __new__(cls, name: str | None) -> Self: ...
    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    def wait(self) -> None: ...
    def _fill(self, target: object, source: object = ..., /) -> None: ...

class Array:
    @classmethod
    def _create(
        cls, home: Device | Array, shape: tuple[int, ...], dtype: str, item_size: int, offset: int = 0, /
    ) -> Self: ...
    @property
    def _address(self) -> int: ...
    def _export(self, versioned: bool, /) -> Any: ...

@final
class Module:
    def __new__(cls, device: Device, ir: bytes) -> Self: ...
    def kernel_names(self) -> tuple[str, ...]: ...

class Kernel:
    def __new__(cls, module: Module, name: str) -> Self: ...
    def __call__(self, threads: int | tuple[int, ...] | list[int], /, **arguments: object) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def group_size(self) -> tuple[int, int, int]: ...
    def _describe(self) -> tuple[tuple[Any, ...], ...]: ...

class Tape:
    def _close(self, gpu: Device, pairs: list[tuple[Any, str]], /) -> None: ...
    def _open(
        self,
        device: Device | None,
        inputs: list[tuple[Any, str]],
        budget: int,
        trusts_host: bool,
        tangents: bool,
        skips: bool,
        /,
    ) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...
    def _sweep(self, device: Device | None, arrays: list[tuple[Any, str]], is_forward: bool, /) -> str:
        """Gives the warnings."""
    def _statistics(self) -> tuple[int, int, int]: ...

def translate(
    path: bytes,
    text: bytes | None,
    *,
    entries: tuple[bytes, ...] = (),
    defines: tuple[bytes, ...] = (),
    include_paths: tuple[bytes, ...] = (),
    conformances: tuple[bytes, ...] = (),
    passes: str = "",
    target: str = "",
    as_text: bool = False,
) -> bytes:
    """Loads Slang or IR and runs the passes. Gives the target's code, or else the IR."""

def stages() -> str:
    """The passes that sdc runs, with commas between them."""

def inspect(array: object, /) -> tuple[tuple[int, ...], str, int] | None:
    """The shape, the dtype's name and the CUDA device (or -1) of an array of any library."""

def is_on_tape(address: int, /) -> bool:
    """Whether the tape that is recording has seen an array of another library that starts there."""
