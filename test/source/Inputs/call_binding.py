"""Calls the binding of torch.slang with a stand-in for PyTorch, and checks the bytes that each kernel would get."""

import ctypes
import importlib.util
import struct
import sys
import types
import unittest

VIEW = "Q5I5II4x"
FORMATS = {"fill": [VIEW, "e"], "scale": [VIEW * 2, "i4x4f8x8f"]}


class Tensor:
    def __init__(self, shape, strides, dtype="float32", is_cuda=True, device=0):
        self.shape, self.strides, self.dtype, self.is_cuda = shape, strides, sys.intern(dtype), is_cuda
        self.filled, self.device = None, device

    def get_device(self):
        return self.device

    def size(self, axis):
        return self.shape[axis]

    def stride(self):
        return self.strides

    def element_size(self):
        return 4

    def data_ptr(self):
        return id(self)

    def fill_(self, value):
        self.filled = value


sys.modules["torch"] = types.SimpleNamespace(
    Tensor=Tensor,
    float32="float32",
    int32="int32",
    empty_like=lambda model, dtype, device: Tensor(model.shape, model.strides, dtype, device == "cuda"),
    _C=types.SimpleNamespace(_cuda_getCurrentRawStream=lambda device: 1234),
)
spec = importlib.util.spec_from_file_location("bound", sys.argv[1])
bound = importlib.util.module_from_spec(spec)
launches = []
Size = ctypes.POINTER(ctypes.c_uint * 3)


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, Size, Size, ctypes.POINTER(ctypes.c_void_p), ctypes.c_void_p)
def on_launch(kernel, grid, block, arguments, stream):
    formats = FORMATS[kernel.decode().split(".")[0]]
    values = [struct.unpack(f, ctypes.string_at(arguments[i], struct.calcsize(f))) for i, f in enumerate(formats)]
    launches.append((kernel.decode(), tuple(grid[0]), tuple(block[0]), stream, *values))
    return grid[0][0] == 0


ctypes.c_void_p.in_dll(ctypes.CDLL(sys.argv[1]), "on_launch").value = ctypes.cast(on_launch, ctypes.c_void_p).value

OPTIONS = (-3, ((1, 2), (3, 4)), [(5, 6, 7, 8), (9, 10, 11, 12)])


def scale(x, options=OPTIONS, grid=(4, 5, 6), function=bound.scale):
    function((1, 2, 3), grid, (x, (x,)), options)


class Binding(unittest.TestCase):
    def test_kernels(self):
        x = Tensor((2, 3), (3, 1))
        view = (id(x), 12, 4, 0, 0, 0, 2, 3, 0, 0, 0, 2)
        for name, function in [("scale", "scale"), ("scale.fwd", "scale_fwd_diff"), ("scale.bwd", "scale_bwd_diff")]:
            scale(x, function=getattr(bound, function))
            self.assertEqual(launches.pop(), (name, (4, 5, 6), (1, 2, 3), 1234, view * 2, (-3, *range(1, 13))))

    def test_descriptions(self):
        names, kinds, *derivatives = getattr(bound, "__funcinfo__scale")()
        self.assertEqual(names, ("__blockSize", "__gridSize", "x", "options"))
        self.assertEqual(kinds, ("DiffTensorView", "Options"))
        self.assertEqual(derivatives, ["scale_fwd_diff", "scale_bwd_diff"])
        self.assertEqual(getattr(bound, "__typeinfo__Options")(), (("count", "turn", "weights"), ("", "", "Array__2")))

    def test_host_function(self):
        result, shape = bound.filledLike(Tensor((2, 3), (3, 1), "int32"), 2.5)
        self.assertEqual((result.filled, result.dtype, shape), (0, "int32", (2, 3)))
        kernel, grid, block, _, view, value = launches.pop()
        self.assertEqual((kernel, grid, block, view[0], value), ("fill", (7, 1, 1), (2, 3, 1), id(result), (2.5,)))
        self.assertEqual(sys.getrefcount(result), sys.getrefcount(shape))

    def test_wrong_arguments(self):
        good = Tensor((2,), (1,))
        for error, message, call in [
            (RuntimeError, "x: .*not on a CUDA", lambda: scale(Tensor((2,), (1,), is_cuda=False))),
            (RuntimeError, "x: .*on cuda:1, but .* cuda:0", lambda: scale(Tensor((2,), (1,), device=1))),
            (RuntimeError, "x: .*float32, not of int32", lambda: scale(Tensor((2,), (1,), "int32"))),
            (RuntimeError, "x: .*broadcast", lambda: scale(Tensor((2,), (0,)))),
            (RuntimeError, "x: .*5 dimensions", lambda: scale(Tensor((1,) * 6, (1,) * 6))),
            (RuntimeError, "x: .*32 bits", lambda: scale(Tensor((2,), (2**31,)))),
            (RuntimeError, "CUDA error: no room", lambda: scale(good, grid=(0, 1, 1))),
            (TypeError, "x: expected a torch.Tensor", lambda: scale([1.0])),
            (TypeError, "options: expected a tuple of 3", lambda: scale(good, OPTIONS[:2])),
            (TypeError, "options: expected an integer", lambda: scale(good, (2**31, *OPTIONS[1:]))),
            (TypeError, "options: expected an integer", lambda: scale(good, (0.5, *OPTIONS[1:]))),
            (TypeError, "scale: expected a tuple of 4", bound.scale),
        ]:
            with self.subTest(message):
                self.assertRaisesRegex(error, message, call)
                self.assertEqual(ctypes.CDLL(sys.argv[1]).cudaGetLastError(), 0)


unittest.main(argv=sys.argv[:1])
