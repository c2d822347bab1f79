"""Loading, descriptions and errors, which are the same on every device."""

import gc
import sys
import tempfile
import threading
import unittest
from pathlib import Path

import numpy as np
import sd

module = sd.load(Path(__file__).with_name("kernels.slang"), device="interp")
SCALE = """[shader("compute")] [numthreads(1, 1, 1)]
void scale(uniform RWStructuredBuffer<float> x) { x[0] *= FACTOR; }"""


def floats(*shape):
    return np.ones(shape, np.float32)


class Loading(unittest.TestCase):
    def test_text_takes_defines_and_include_paths(self):
        with tempfile.TemporaryDirectory(suffix=" é") as folder:
            Path(folder, "factor.h").write_text("#define FACTOR (BASE + 1)\n")
            loaded = sd.load('#include "factor.h"\n' + SCALE, "interp", defines={"BASE": 2}, include_paths=folder)
        x = floats(1)
        loaded.scale(1, x=x)
        self.assertEqual(x, 3)

    def test_ir_loads_again_at_any_stage(self):
        loaded = sd.load(SCALE, "interp", defines=["FACTOR=4"])
        for stage in ("parse", "lower", "opt", "lower,scalarize"):
            x = floats(1)
            sd.load(loaded.ir(stage), "interp")["scale"](1, x=x)
            self.assertEqual(x, 4)
        self.assertIn(b"__global__", loaded.code("cuda"))
        self.assertRaisesRegex(sd.CompileError, "unknown pass 'nonsense'", loaded.ir, "nonsense")

    def test_failures_say_why(self):
        self.assertRaisesRegex(sd.CompileError, r"<source>:2:\d+: error: .*FACTOR", sd.load, SCALE, "interp")
        self.assertRaisesRegex(sd.CompileError, "cannot read 'absent.slang'", sd.load, "absent.slang", "interp")
        self.assertRaisesRegex(sd.Error, "unknown device 'abacus'", sd.device, "abacus")
        self.assertRaisesRegex(AttributeError, "no kernel 'mov', only move, ", getattr, module, "mov")

    def test_a_kernel_and_an_array_outlive_what_they_came_from(self):
        kernel = sd.load(SCALE, "interp", defines=["FACTOR=2"]).scale
        view = np.asarray(sd.array([1.0, 2.0], device="interp")[1:])
        lent = np.from_dlpack(sd.array([5.0], device="interp"))
        gc.collect()
        kernel(1, x=view)
        self.assertEqual((view, lent), (4, 5))


class Descriptions(unittest.TestCase):
    def test_they_say_what_is_read_and_written(self):
        def uses(kernel):
            return {p.name: "r" * p.read + "w" * p.written for p in kernel.parameters if p.used and p.kind != "value"}

        self.assertEqual(uses(module.twice), {"a": "r", "b": "w", "c": "rw"})
        self.assertEqual(uses(module.light), {"scene.weights": "r", "result": "w"})
        self.assertEqual(uses(module.resample), {"image": "r", "heights": "w"})
        self.assertEqual(uses(module.transpose), {"source.primal": "r", "target": "w"})

    def test_they_give_types_and_shapes(self):
        x = next(parameter for parameter in module.move.parameters if parameter.name == "x")
        self.assertEqual((x.type, x.dtype, x.shape, x.size), ("RWStructuredBuffer<float3>", "f4", (3,), 12))
        self.assertEqual(module.resample.group_size, (2, 2, 1))


class Errors(unittest.TestCase):
    def refused(self, message, threads=1, **changes):
        arguments = {"x": floats(2, 3), "v": floats(2, 3), "dt": 1, "wind": (0, 0, 0), **changes}
        with self.assertRaisesRegex(sd.ArgumentError, message):
            module.move(threads, **arguments)

    def test_each_names_its_parameter(self):
        frozen = floats(2, 3)
        frozen.flags.writeable = False
        self.refused("'x'.* of float32, not of float64", x=np.ones((2, 3)))
        self.refused("'x'.* of float32, not of >f4", x=np.ones((2, 3), ">f4"))
        self.refused("'x'.* of float32, not of object", x=np.ones((2, 3), object))
        self.refused(r"'v'.* shape \(..., 3\), not \(3, 4\)", v=floats(3, 4))
        self.refused("'v'.* contiguous", v=floats(3, 2).T)
        self.refused("'v'.* contiguous", v=floats(2, 3)[::-1])
        self.refused("'x'.* read-only", x=frozen)
        self.refused("'x' must start at a multiple of 4", x=np.zeros(25, np.uint8)[1:].view("f4").reshape(2, 3))
        self.refused("'x'.* takes an array, not .*list", x=[1, 2, 3])
        self.refused("'x'.* cannot borrow", x=np.zeros(3, "datetime64[s]"))
        self.refused("needs an argument for 'dt'", dt=None)
        self.refused("'dt'.* cannot take 'soon'", dt="soon")
        self.refused(r"'dt'.* shape \(\), not \(2\)", dt=floats(2))
        self.refused("'wind'.* needs 3 items", wind=(1, 2))
        self.refused("no parameter 'wnd'; did you mean 'wind'", wnd=1)
        self.refused("'scene' has no member 'zoom'", scene={"zoom": 1})
        self.refused(r"'scene.lights\[1\].power'.* cannot take", scene={"lights": [{}, {"power": "high"}]})
        self.refused("'scene' takes a dict", scene=3)
        self.refused(r"'image'.* \(height, width, 4\), not \(2, 4\)", image=floats(2, 4))
        self.refused("'repeats'.* cannot take 1.5", repeats=1.5)
        self.refused("'repeats'.* cannot take 2147483648", repeats=1 << 31)
        for threads in (-1, 1.5, (), (1, 1, 1, 1), 1 << 32):
            self.refused("the threads must be", threads)

    def test_a_struct_takes_only_its_own_layout(self):
        packed = [("position", "f4", 3), ("tag", "i4"), ("colour", "f4", 4), ("mass", "f4")]
        for particles in (np.zeros(1, packed), floats(1, 10)):
            self.assertRaisesRegex(sd.ArgumentError, "'particles'", module.weigh, 1, particles=particles)

    def test_an_array_of_another_device_is_refused(self):
        try:
            elsewhere = sd.zeros((2, 3), device="vulkan")
        except sd.Error:
            self.skipTest("there is no Vulkan")
        self.refused("'x'.* is on vulkan", x=elsewhere)

    def test_a_refused_launch_holds_on_to_nothing(self):
        x = floats(2, 3)
        before = sys.getrefcount(x)
        self.refused("'dt'", x=x, dt="soon")
        self.assertEqual(sys.getrefcount(x), before)

    def test_the_interpreter_warns_of_an_access_out_of_bounds(self):
        with self.assertWarnsRegex(sd.KernelWarning, "out of bounds"):
            module.twice(4, a=floats(1), b=floats(4), c=floats(4))


class Threads(unittest.TestCase):
    def test_launches_that_each_have_one_core_lose_no_float_sums(self):
        source = """[shader("compute")] [numthreads(64, 1, 1)]
        void add(uint id: SV_DispatchThreadID, uniform RWStructuredBuffer<float> totals)
        { for (uint k = 0; k < 1024; k++) InterlockedAdd(totals[(id + 64 * k) % 256], 1.0); }"""
        totals = np.zeros(256, np.float32)

        def work(adder):
            for _ in range(200):
                adder.add(64, totals=totals)

        threads = [threading.Thread(target=work, args=[sd.load(source, "cpu")]) for _ in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(set(totals.tolist()), {3 * 200 * 256})

    def test_python_runs_during_a_launch(self):
        waiter = sd.load(
            """[shader("compute")] [numthreads(1, 1, 1)]
            void wait(uniform RWStructuredBuffer<Atomic<int>> flags) {
                flags[0].store(1);
                while (flags[1].load() == 0) {}
            }""",
            "interp",
        )
        flags = np.zeros(2, np.int32)
        thread = threading.Thread(target=waiter.wait, args=[1], kwargs={"flags": flags})
        thread.start()
        while not flags[0]:
            pass
        flags[1] = 1
        thread.join()
        self.assertEqual(flags.tolist(), [1, 1])


unittest.main()
