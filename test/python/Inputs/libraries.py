"""Launches on the arrays of PyTorch, JAX and CuPy, as far as they are installed, on "cpu" or "cuda"."""

import ctypes
import importlib
import importlib.util
import os
import sys
import threading
import unittest
from pathlib import Path

import numpy as np
import sd
from numpy.testing import assert_array_equal

os.environ.pop("LD_PRELOAD", None)
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
DEVICE = sys.argv.pop(1)
KERNELS = Path(__file__).with_name("kernels.slang")
module = sd.load(KERNELS, device=DEVICE)
torch, jax, cupy = (
    importlib.util.find_spec(name) and importlib.import_module(name) for name in ("torch", "jax", "cupy")
)
STILL = {"dt": 1, "wind": (0, 0, 0)}
on_cuda = unittest.skipUnless(DEVICE == "cuda", "needs a GPU")


@unittest.skipUnless(torch, "needs PyTorch")
class PyTorch(unittest.TestCase):
    def ones(self, *shape):
        return torch.ones(shape, device=DEVICE)

    def test_a_kernel_writes_into_a_tensor(self):
        x, v = self.ones(8, 3), torch.nn.Parameter(self.ones(8, 3))
        module.move(4, x=x[2:6], v=v, dt=2 * self.ones(1), wind=torch.tensor([0, 1, 2]))
        self.assertEqual(x.tolist(), [[1] * 3] * 2 + [[3, 5, 7]] * 4 + [[1] * 3] * 2)

    def test_a_tensor_view_takes_a_transposed_tensor(self):
        source, target = torch.arange(6.0, device=DEVICE).reshape(2, 3), self.ones(2, 3)
        module.transpose((3, 2), source=source.T, target=target)
        self.assertEqual(target.tolist(), (source + 2).tolist())

    def test_arrays_pass_both_ways(self):
        array = sd.array(self.ones(3, 2).T, device=DEVICE)
        torch.from_dlpack(array)[0] += 1
        self.assertEqual(array.tolist(), [[2] * 3, [1] * 3])

    def test_errors_name_the_parameter(self):
        x = self.ones(2, 3)
        for v in (x.bfloat16(), x.double(), x.to_sparse(), x.to("meta"), x[:1].expand(2, 3)):
            self.assertRaisesRegex(sd.ArgumentError, "'v'", module.move, 2, x=x, v=v, **STILL)

    @on_cuda
    def test_the_cpu_refuses_a_gpus_tensor(self):
        on_cpu = sd.load(KERNELS, device="interp")
        self.assertRaisesRegex(sd.ArgumentError, "'x'.* is on cuda:0", on_cpu.move, 1, x=self.ones(1, 3), **STILL)

    @on_cuda
    def test_launches_follow_the_current_stream(self):
        v = sd.array(np.ones((1 << 20, 3), np.float32), device=DEVICE)
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(50_000_000)
            x = self.ones(1 << 20, 3)
            module.move(1 << 20, x=x, v=v, **STILL)
            v.assign(0)  # on the default stream, and so only right if it waits for the launch
            self.assertEqual((x * 2).unique().tolist(), [4])

    @on_cuda
    def test_a_graph_holds_launches_with_their_uniforms(self):
        x, v, result = self.ones(8, 3), self.ones(8, 3), self.ones(2)
        lights = [((0, 1, 0), 10), ((0, 3, 0), 100)]
        scene = {"scale": 2, "weights": self.ones(2), "turn": np.zeros((2, 3)), "lights": lights}
        fresh = sd.load(KERNELS, device=DEVICE)  # which compiles during the capture
        rate = self.ones(1)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            fresh.move(8, x=x, v=v, dt=rate, wind=(0, 0, 0))
            fresh.move(8, x=x, v=v, dt=10, wind=(0, 0, 0))
            fresh.light(2, scene=scene, offset=0, negate=False, bias=(0, 0), result=result)
        self.assertEqual(x.unique().tolist(), [1])
        graph.replay()
        rate.fill_(100)
        graph.replay()
        self.assertEqual((x.unique().tolist(), result.tolist()), ([122], [23, 603]))

    @on_cuda
    def test_a_graph_holds_a_tape_and_its_gradient(self):
        x, v, dt = self.ones(8, 3), self.ones(8, 3), self.ones(1)

        def step():
            with sd.Tape(dt, check=False) as tape:
                module.move(8, x=x, v=v, dt=dt, wind=(0, 0, 0))
                module.move(8, x=x, v=v, dt=dt, wind=(0, 0, 0))
            return tape.gradient(x, seed)

        seed = self.ones(8, 3)
        step()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            slope = step()
        for speed in (2, 3):
            v.fill_(speed)
            graph.replay()
            self.assertEqual(slope.item(), 2 * 24 * speed)


@unittest.skipUnless(jax, "needs JAX")
class JAX(unittest.TestCase):
    def test_its_arrays_are_read_and_never_written(self):
        v = jax.device_put(np.ones((4, 3), np.float32), jax.devices(DEVICE)[0]) * 3
        x = sd.zeros((4, 3), device=DEVICE)
        module.move(4, x=x, v=v, **STILL)
        assert_array_equal(jax.numpy.from_dlpack(x), np.full((4, 3), 3))
        self.assertRaisesRegex(sd.ArgumentError, "'x'.* read-only", module.move, 4, x=v, v=x, **STILL)


@on_cuda
class CUDA(unittest.TestCase):
    @unittest.skipUnless(cupy, "needs CuPy")
    def test_cupy_lends_arrays_on_its_stream(self):
        with cupy.cuda.Stream(non_blocking=True):
            x = cupy.ones((1 << 20, 3), "f4")
            module.move(1 << 20, x=x, v=x * 2, **STILL)
            self.assertEqual((float(x.min()), float(x.max())), (3, 3))
            self.assertEqual(cupy.from_dlpack(sd.array(x[:1], device=DEVICE)).tolist(), [[3, 3, 3]])

    def test_the_callers_context_stays_current(self):
        def launch():
            driver = ctypes.CDLL("libcuda.so.1")
            own, current = ctypes.c_void_p(), ctypes.c_void_p()
            driver.cuCtxCreate_v2(ctypes.byref(own), 0, 0)
            x = np.ones((4, 3), np.float32)
            sd.load(KERNELS, device=DEVICE).move(4, x=x, v=x, **STILL)
            driver.cuCtxGetCurrent(ctypes.byref(current))
            seen.extend([own.value is not None and current.value == own.value, x.max()])
            driver.cuCtxDestroy_v2(own)

        seen = []
        thread = threading.Thread(target=launch)
        thread.start()
        thread.join()
        self.assertEqual(seen, [True, 2])


unittest.main()
