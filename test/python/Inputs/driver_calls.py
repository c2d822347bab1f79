"""What the package asks of NVIDIA's driver, for which mock_cuda.c stands in."""

import ctypes
import sys
import types
import unittest
from pathlib import Path

import numpy as np
import sd

STREAM = 16
driver = ctypes.CDLL("libcuda.so.1")
module = sd.load(Path(__file__).with_name("kernels.slang"), device="cuda")
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class OnGpu:
    """As much of CuPy's array as the package uses. Nothing reads its memory."""

    def __init__(self, *shape):
        self.memory = np.empty(shape, np.float32)

    def __dlpack__(self, **options):
        capsule = self.memory.__dlpack__()
        device_type = ctypes.c_int.from_address(capsule_pointer(capsule, b"dltensor") + 8)
        device_type.value = 2
        return capsule


sys.modules["cupy"] = types.SimpleNamespace(
    ndarray=OnGpu,
    empty_like=lambda model: OnGpu(*model.memory.shape),
    cuda=types.SimpleNamespace(get_current_stream=lambda gpu: types.SimpleNamespace(ptr=STREAM)),
)


def counter(name):
    return ctypes.c_int.in_dll(driver, f"mock_{name}")


class InAGraph(unittest.TestCase):
    def setUp(self):
        self.x, self.v, self.dt = OnGpu(8, 3), OnGpu(8, 3), OnGpu(1)
        for name in ("launches", "waits", "strays", "allocations"):
            counter(name).value = 0
        ctypes.c_void_p.in_dll(driver, "mock_capturing").value = STREAM

    def tearDown(self):
        self.assertEqual([counter(name).value for name in ("waits", "strays", "allocations")], [0, 0, 0])

    def train(self, wrt, steps, **options):
        with sd.Tape(wrt, **options) as tape:
            for _ in range(steps):
                module.move(8, x=self.x, v=self.v, dt=self.dt, wind=(0, 0, 0))
        return tape.gradient(self.x, OnGpu(8, 3))

    def test_a_uniform_that_the_kernel_does_not_use_is_not_fetched(self):
        module.move(8, x=self.x, v=self.v, dt=self.dt, wind=(0, 0, 0), offset=OnGpu(1))
        self.assertEqual(counter("launches").value, 1)

    def test_a_step_of_a_tape_takes_two_launches(self):
        for wrt in (self.v, self.dt):
            counter("launches").value = 0
            self.train(wrt, 20, check=False)
            self.assertEqual(counter("launches").value, 40)

    def test_checksums_are_refused(self):
        self.assertRaisesRegex(sd.Error, "a CUDA graph cannot hold", self.train, self.dt, 2)


class OwnArrays(unittest.TestCase):
    def costs(self, meanwhile):
        """The launches and the waits of twenty steps and their gradient."""
        ctypes.c_void_p.in_dll(driver, "mock_capturing").value = None
        x, v, seed = (sd.zeros((8, 3), device="cuda") for _ in range(3))
        counter("launches").value = counter("waits").value = 0
        with sd.Tape(v) as tape:
            for _ in range(20):
                module.move(8, x=x, v=v, dt=1, wind=(0, 0, 0))
        meanwhile(x)
        tape.gradient(x, seed)
        return counter("launches").value, counter("waits").value

    def test_they_need_no_checksums(self):
        self.assertEqual(self.costs(lambda x: None), (40, 0))

    def test_long_tapes_are_replayed_as_graphs(self):
        for _ in range(3):
            counter("graph_launches").value = 0
            self.assertEqual(self.costs(lambda x: None), (40, 0))
        self.assertEqual(counter("graph_launches").value, 2)

    def test_no_launch_is_held_back_from_another_library(self):
        ctypes.c_void_p.in_dll(driver, "mock_capturing").value = None
        x, v = sd.zeros((8, 3), device="cuda"), sd.zeros((8, 3), device="cuda")
        counter("launches").value = 0
        with sd.Tape(v, check=False):
            for _ in range(20):
                module.move(8, x=x, v=v, dt=1, wind=(0, 0, 0))
            self.assertLess(counter("launches").value, 20)
            x.__dlpack__(stream=-1)
            self.assertEqual(counter("launches").value, 20)
            module.move(8, x=x, v=v, dt=1, wind=(0, 0, 0))
            self.assertEqual(counter("launches").value, 21)

    def test_one_that_is_lent_or_written_gets_two(self):
        self.assertEqual(self.costs(lambda x: x.__dlpack__(stream=-1)), (42, 1))
        self.assertEqual(self.costs(lambda x: x.assign(0)), (42, 1))


unittest.main()
