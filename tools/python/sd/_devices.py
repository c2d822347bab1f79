"""Each device is opened once, so that its arrays and modules go together."""

from ._native import Device

_opened: dict[str | None, Device] = {}


def device(name: object = None) -> Device:
    """The device called "interp", "cpu", "vulkan", "cuda" or "webgpu"; by default the best one that is there.

    "cuda:1" is the second GPU. An `sd.Device` or a `torch.device` will do for a name.
    """
    if isinstance(name, Device):
        return name
    key = None if name is None else str(name).removesuffix(":0")
    if key not in _opened:
        opened = Device(key)
        _opened[key] = _opened.setdefault(opened.name, opened)
    return _opened[key]
