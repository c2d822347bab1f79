"""Launches from Python on the device that the first argument names."""

import contextlib
import dataclasses
import io
import os
import sys
import threading
import unittest
from pathlib import Path

import numpy as np
import sd
from numpy.testing import assert_allclose, assert_array_equal

os.environ.pop("LD_PRELOAD", None)  # the C compiler needs no sanitizer
DEVICE = sys.argv.pop(1)
module = sd.load(Path(__file__).with_name("kernels.slang"), device=DEVICE)


def numbers(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def on_device(array):
    return sd.array(array, device=DEVICE)


class OnlyDLPack:
    """An array of some other library."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Launches(unittest.TestCase):
    def test_each_kind_of_array_is_a_buffer_of_vectors(self):
        for wrap in (lambda array: array, OnlyDLPack, on_device):
            x, v = numbers(6, 3), numbers(6, 3) + 1
            given = wrap(x)
            module.move(6, x=given, v=wrap(v), dt=0.5, wind=(2, 4, 6))
            assert_array_equal(given.numpy() if wrap is on_device else x, numbers(6, 3) + (v + [2, 4, 6]) / 2)

    def test_a_view_keeps_the_kernel_out_of_its_neighbours(self):
        for wrap in (lambda array: array, on_device):
            for start, stop in [(1, 6), (23, 30), (29, 29)]:
                x = wrap(np.zeros((40, 3), np.float32))
                module.move(12, x=x[start:stop], v=wrap(numbers(9, 3))[2:], dt=1, wind=[0, 0, 0])
                expected = np.zeros((40, 3))
                expected[start:stop] = numbers(9, 3)[2 : 2 + stop - start]
                assert_array_equal(np.asarray(x), expected)

    def test_overlapping_arguments_are_one_memory(self):
        for wrap in (lambda array: array, on_device):
            x = wrap(numbers(8))
            module.twice(8, a=x, b=x, c=x)
            assert_array_equal(np.asarray(x), (numbers(8) + 1) * 11)
            x = wrap(numbers(12))
            module.twice(4, a=x[8:], b=x[:8], c=x[4:8])
            assert_array_equal(np.asarray(x), [9, 10, 11, 12, 84, 95, 106, 117, 8, 9, 10, 11])

    def test_a_uniform_takes_an_array(self):
        for dt in (np.float32(2), np.array([2.0]), np.array(2, np.float32), on_device([2.0]), np.int64(2)):
            x = np.zeros((1, 3), np.float32)
            module.move(1, x=x, v=x.copy(), dt=dt, wind=np.array([1, 2, 3]))
            assert_array_equal(x, [[2, 4, 6]])

    def test_a_uniform_on_the_device_is_read_as_it_was_at_the_launch(self):
        x = on_device(np.ones((9, 3), np.float32))
        winds = on_device(numbers(9, 3))
        module.move(8, x=x[1:], v=x.copy(), dt=x[0][:1], wind=winds[7])
        module.move(9, x=x, v=winds, dt=x[0][:1], wind=winds.reshape(-1)[1:4])
        assert_array_equal(x.numpy()[[0, 8]], [[2, 4, 6], [48, 51, 54]])

    def test_structs_take_dicts_sequences_and_objects(self):
        light = dataclasses.make_dataclass("Light", ["colour", "power"])
        scene = {"scale": 2, "weights": numbers(2) + 1, "turn": numbers(2, 3)}
        scene["lights"] = [light((0, 1, 0), 10), ((0, 3, 0), 100)]
        result = np.zeros(2, np.float32)
        module.light(2, scene=scene, offset=0.5, negate=True, repeats=7, bias=(1, 0), result=result)
        assert_array_equal(result, [-30.5, -1210.5])
        module.light(2, scene=scene, offset=0.5, negate=False, bias=on_device([0.0, 1.0]), result=result)
        assert_array_equal(result, [27.5, 1207.5])

    @unittest.skipIf(DEVICE == "webgpu", "WGSL has no double")
    def test_a_buffer_of_structs_lies_as_in_c(self):
        fields = [("position", "f4", 3), ("tag", "i4"), ("colour", "f4", 4), ("mass", "f8")]
        self.assertEqual(module.weigh.dtype("particles"), np.dtype(fields, align=True))
        particles = np.zeros(3, fields)
        particles["position"], particles["tag"] = numbers(3, 3), 10
        there = on_device(particles)
        module.weigh(3, particles=particles)
        module.weigh(2, particles=there[1:])
        assert_array_equal(particles["colour"][:, 3], [12, 15, 18])
        assert_array_equal(there.numpy()["colour"][:, 3], [0, 15, 18])

    def test_matrices_lie_row_by_row(self):
        matrices = numbers(2, 2, 3)
        module.turn(2, matrices=matrices, added=[[0, 100, 0], [0, 0, 0]])
        assert_array_equal(matrices[:, 0, 2], [103, 109])

    def test_textures_take_arrays(self):
        for wrap in (lambda array: array, on_device):
            heights = wrap(np.zeros((3, 4), np.float32))
            module.resample((4, 3), image=wrap(numbers(3, 2, 4)), heights=heights)
            assert_allclose(np.asarray(heights), 4 + np.array([[1], [9], [17]]) + [0, 1, 3, 4], rtol=1e-6)

    @unittest.skipIf(DEVICE == "webgpu", "WGSL has no pointers")
    def test_tensor_views_take_strides(self):
        target = np.zeros((2, 6), np.float32)
        module.transpose((3, 2), source=numbers(4, 3).T[:, ::2], target=target[:, ::2])
        assert_array_equal(target, [[2, 0, 3, 0, 4, 0], [8, 0, 9, 0, 10, 0]])

    @unittest.skipIf(DEVICE == "webgpu", "WGSL has no pointers")
    def test_nothing_outside_a_tensor_view_is_touched(self):
        target = np.zeros((3, 2), np.float32)
        module.transpose((1, 300), source=numbers(1, 2), target=target[1:2])
        module.transpose((2, 2), source=numbers(0, 2), target=target[:0])
        assert_array_equal(target, [[0, 0], [2, 0], [0, 0]])

    def test_many_launches_from_many_threads_all_count(self):
        def work():
            for _ in range(100):
                module.count(16, total=total, bytes=words)

        total, words = sd.zeros(1, np.uint32, DEVICE), sd.zeros(18, np.int32, DEVICE)
        words = words[1:17]
        threads = [threading.Thread(target=work) for _ in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual((total.item(), words.tolist()), (4800, list(range(16))))

    def test_a_large_launch_reaches_every_element(self):
        count = 1001 if DEVICE == "interp" else 200_003
        x = sd.zeros((count, 3), device=DEVICE)
        for _ in range(3):
            module.move(count, x=x, v=np.ones((count, 3), np.float32), dt=1, wind=(0, 1, 2))
        assert_array_equal(x.numpy(), np.broadcast_to([3, 6, 9], (count, 3)))

    def test_printing_goes_to_pythons_output(self):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            module.say(2, number=-5)
            module.say(0, number=1)
        self.assertEqual(output.getvalue(), "got -5\n" * 2)


class Arrays(unittest.TestCase):
    def test_views_share_memory(self):
        array = on_device(numbers(4, 3))
        array[1] = [7, 8, 9]
        array[-1] = 0
        array.reshape(-1)[:2] = array.reshape(-1)[1:3]
        copy = array.copy()
        array.assign(5)
        assert_array_equal(copy.numpy(), [[1, 2, 2], [7, 8, 9], [6, 7, 8], [0, 0, 0]])
        self.assertEqual(array.tolist(), [[5] * 3] * 4)

    def test_bytes_move_at_any_offset(self):
        array = on_device(np.arange(1, 14, dtype=np.uint8))
        array[1:10] = 0
        array[3:6] = [20, 21, 22]
        array[6:9] = array[10:]
        self.assertEqual(array[1:].tolist(), [0, 0, 20, 21, 22, 11, 12, 13, 0, 11, 12, 13])

    def test_pythons_numbers_take_32_bits(self):
        self.assertEqual([on_device(data).dtype for data in ([1.0], 1, np.zeros(1))], ["f4", "i4", "f8"])

    def test_too_much_memory_is_an_error(self):
        self.assertRaises(sd.Error, sd.empty, 1 << 58, device=DEVICE)
        self.assertRaises(ValueError, sd.empty, (1 << 40, 1 << 40), device=DEVICE)


unittest.main(warnings="ignore")
