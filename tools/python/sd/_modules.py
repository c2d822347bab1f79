"""Loading programs, and the Python side of their kernels."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from . import _native
from ._arrays import _scalars
from ._devices import device as open_device
from ._native import ArgumentError, Device

Path = str | os.PathLike[str]


class Parameter(NamedTuple):
    """One resource of a kernel, or some numbers of one type. Structs and constant buffers are taken apart."""

    name: str  # its path in the source, such as "scene.lights"
    type: str
    kind: str  # "value", "buffer", "pointer", "tensor" or "texture"
    used: bool
    required: bool
    read: bool
    written: bool
    # Of the value, or of one element:
    scalar: str  # the name of a NumPy dtype; "" for mixed structs and for bytes
    shape: tuple[int, ...]
    size: int  # in bytes
    fields: tuple[tuple[str, str, int, int], ...]  # of a struct: each one's name, scalar, count and offset

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype for an array of it; for a struct, one with its fields and its padding."""
        if not self.fields:
            return np.dtype(self.scalar or "uint8")
        return np.dtype(
            {
                "names": [name for name, _, _, _ in self.fields],
                "formats": [scalar if count == 1 else (scalar, count) for _, scalar, count, _ in self.fields],
                "offsets": [offset for _, _, _, offset in self.fields],
                "itemsize": self.size,
            }
        )


class _Members(dict[str | int, Any]):
    """A struct or an array among the parameters. Each member is another, or the index of a parameter."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self.path = path


class Kernel(_native.Kernel):
    """Calling it launches it: `kernel(threads, name=argument, ...)`. The first launch compiles it."""

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(Parameter(*row) for row in self._describe())

    def dtype(self, name: str) -> np.dtype[Any]:
        """The NumPy dtype for a parameter's array, which is how to make a buffer of structs."""
        by_name = {parameter.name: parameter for parameter in self.parameters}
        if name not in by_name:
            self._refuse_name(self._name_tree(), name)
        return by_name[name].dtype

    def __repr__(self) -> str:
        return f"<sd.Kernel {self.name}>"

    # ---- What the extension asks for ----

    def _name_tree(self) -> _Members:
        """What each keyword stands for. A name that a global and the kernel's own parameter share gives a pair."""
        tree = _Members("")
        for index, parameter in enumerate(self.parameters):
            steps = list(re.finditer(r"\[(\d+)]|[^.[]+", parameter.name))
            *outer, last = (int(step[1]) if step[1] else step[0] for step in steps)
            node = tree
            for key, step in zip(outer, steps, strict=False):
                if not isinstance(node.get(key), _Members):
                    node[key] = _Members(parameter.name[: step.end()])
                node = node[key]
            hidden = node.get(last)
            node[last] = (hidden, index) if isinstance(hidden, int) and self.parameters[hidden].used else index
        return tree

    def _refuse_name(self, node: _Members, key: object) -> NoReturn:
        import difflib

        names = [str(name) for name in node]
        close = difflib.get_close_matches(str(key), names, 1)
        advice = f"did you mean '{close[0]}'?" if close else f"it has {', '.join(names) or 'none'}"
        missing = f"'{node.path}' has no member" if node.path else "there is no parameter"
        raise ArgumentError(f"{self.name}(): {missing} {key!r}; {advice}")

    def _as_members(self, node: _Members, value: Any) -> dict[Any, Any]:
        """A struct or an array as a dict: from any mapping, from a sequence, or from an object's attributes."""
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, np.void) and value.dtype.names:
            return {name: value[name] for name in value.dtype.names}
        if hasattr(value, "_asdict"):
            return dict(value._asdict())
        if isinstance(value, list | tuple) or (0 in node and isinstance(value, np.ndarray) and value.ndim):
            if len(value) > len(node):
                raise ArgumentError(f"{self.name}(): '{node.path}' has {len(node)} members, not {len(value)}")
            return dict(zip(node, value, strict=False))
        if hasattr(value, "__dlpack__") and (len(node) == 1 or list(node) == ["primal", "diff"]):
            return {next(iter(node)): value}
        members = {name: getattr(value, name) for name in node if isinstance(name, str) and hasattr(value, name)}
        if not members or hasattr(value, "__dlpack__"):
            wanted = "a list" if 0 in node else f"a dict of {', '.join(map(str, node))}"
            raise ArgumentError(f"{self.name}(): '{node.path}' takes {wanted}, not a {type(value)}")
        return members

    def _check_dtype(self, index: int, dtype: np.dtype[Any]) -> None:
        """Fields may have other names than the struct's, but not its names in another order."""
        wanted = self.parameters[index].dtype
        ours, theirs = list(_scalars(wanted)), list(_scalars(dtype))
        lies_alike = dtype.itemsize == wanted.itemsize and [s[:2] for s in ours] == [s[:2] for s in theirs]
        our_names, their_names = [s[2] for s in ours], [s[2] for s in theirs]
        if not lies_alike or (our_names != their_names and sorted(our_names) == sorted(their_names)):
            raise TypeError(f"it is {dtype}, and the struct is {wanted}")


class Module:
    """A program on a device. Its kernels are its attributes, and also its items: `module.step` or `module["step"]`."""

    def __init__(self, ir: bytes, device: Device) -> None:
        self.__ir = ir
        self.__native = _native.Module(device, ir)
        self.__kernels = {name: Kernel(self.__native, name) for name in self.__native.kernel_names()}
        self.device = device
        self.kernels: Mapping[str, Kernel] = self.__kernels
        vars(self).update(self.__kernels)

    def __getitem__(self, name: str) -> Kernel:
        return self.__kernels[name]

    def __getattr__(self, name: str) -> Kernel:
        kernels = ", ".join(vars(self).get("_Module__kernels", ()))
        advice = f"only {kernels}" if kernels else 'and a function needs [shader("compute")] to be one'
        raise AttributeError(f"the module has no kernel {name!r}, {advice}")

    def __repr__(self) -> str:
        return f"<sd.Module with {', '.join(self.__kernels) or 'no kernel'}>"

    def ir(self, stage: str = "opt") -> str:
        """The IR as text, after a stage of the compiler, such as "parse", "lower", "bwd", "tape" or "opt".

        Any other text is a list of passes as `sd-opt -p` takes it, which run on the front end's output.
        """
        stages = ["parse", *_native.stages().split(",")]
        passes = ",".join(stages[1 : stages.index(stage) + 1]) if stage in stages else stage
        return _native.translate(b"<module>", self.__ir, passes=passes, as_text=True).decode(errors="replace")

    def code(self, target: str) -> bytes:
        """What `sdc -target TARGET` would write."""
        return _native.translate(b"<module>", self.__ir, target=target)


def _words(words: Path | Iterable[Path]) -> tuple[bytes, ...]:
    return tuple(map(os.fsencode, [words] if isinstance(words, str | os.PathLike) else words))


def _spell_define(name: str, value: object) -> str:
    return name if value is None else f"{name}={int(value) if isinstance(value, bool) else value}"


def load(
    source: Path,
    device: object = None,
    *,
    defines: Mapping[str, object] | Iterable[str] = (),
    include_paths: Path | Iterable[Path] = (),
    entries: Iterable[str] = (),
    conformances: Iterable[str] = (),
) -> Module:
    """Reads Slang or IR for a device, which is by default the best one that is there.

    `source` is a path, or the text itself if it has a brace or a line break and names no file. `entries` names the
    kernels, where those are generic or unmarked. Matrices that declare no order are row-major, as NumPy's are.
    """
    is_text = isinstance(source, str) and ("\n" in source or "{" in source) and not os.access(source, os.F_OK)
    if isinstance(defines, Mapping):
        defines = [_spell_define(name, value) for name, value in defines.items()]
    ir = _native.translate(
        b"<source>" if is_text else os.fsencode(source),
        os.fsencode(source) if is_text else None,
        entries=_words(entries),
        defines=_words(defines),
        include_paths=_words(include_paths),
        conformances=_words(conformances),
    )
    return Module(ir, open_device(device))
