"""The less common kinds of parameter, on the device that the first argument names."""

import os
import sys
import unittest
from pathlib import Path

import numpy as np
import sd
from numpy.testing import assert_array_equal

os.environ.pop("LD_PRELOAD", None)
DEVICE = sys.argv.pop(1)
module = sd.load(Path(__file__).with_name("kinds.slang"), device=DEVICE)
not_in_wgsl = unittest.skipIf(DEVICE == "webgpu", "WGSL has no such type")


def numbers(*shape, dtype="f4"):
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def on_device(array):
    return sd.array(array, device=DEVICE)


class Kinds(unittest.TestCase):
    def test_halves_at_an_odd_offset(self):
        x = on_device(numbers(6, dtype="f2"))
        module.halves(4, x=x[1:4], scale=0.5)
        assert_array_equal(x.numpy(), [0, 0.5, 1, 1.5, 4, 5])

    @not_in_wgsl
    def test_narrow_and_wide_scalars(self):
        mask, rgb, wide = np.array([True, False, True]), numbers(3, 3, dtype="u1"), numbers(3, dtype="i8")
        module.narrow(3, mask=mask, rgb=rgb, wide=wide, big=1 << 40)
        self.assertEqual((mask.tolist(), rgb[2].tolist(), wide[2]), ([False, True, False], [8, 7, 6], 2 - (1 << 40)))

    def test_a_struct_of_floats_has_no_padding(self):
        items = on_device(numbers(3, 7))
        module.loose(2, items=items[1:], add=(1, 2, 3, 4))
        assert_array_equal(items.numpy()[2], [14, 36, 38, 40, 42, 19, 20])

    def test_values_are_given_row_by_row_however_they_are_stored(self):
        frame = {"basis": numbers(2, 3), "gains": (1, 2, 3), "flips": (False, True)}
        seen = np.zeros(3, "f4")
        module.constants(3, seen=seen, frame=frame, own=frame, direct=range(6))
        assert_array_equal(seen, [3130.5, 4241.5, 5352.5])

    @not_in_wgsl
    def test_an_array_of_buffers_takes_a_list(self):
        seen, both = np.zeros(3, "f4"), on_device(numbers(5))
        module.lookup(3, seen=seen, tables=[both[:3], both[3:]])
        assert_array_equal(seen, [203, 205, 202])

    @not_in_wgsl
    def test_a_pointer(self):
        points = on_device(numbers(3, 3))
        module.pointed(2, points=points[1:])
        assert_array_equal(points.numpy(), [[0, 1, 2], [5, 3, 4], [8, 6, 7]])

    def test_a_volume_has_its_depth_first(self):
        volume = np.zeros((2, 3, 4, 2), "i4")
        module.fill((5, 4, 3), volume=volume, ramp=numbers(2, 3) * 2)
        assert_array_equal(volume[1, 2], [[120, 7], [121, 7], [122, 7], [123, 7]])

    def test_atomics_on_a_texture(self):
        tallies = np.zeros((2, 2), "u4")
        module.tally(8, tallies=tallies)
        assert_array_equal(tallies, [[0, 0], [9, 12]])

    def test_groups_that_share_memory(self):
        seen = numbers(64 * 300)
        module.mirror(len(seen), seen=seen)
        assert_array_equal(seen, numbers(300, 64)[:, ::-1].ravel())

    @not_in_wgsl
    def test_a_kernel_written_for_pytorch(self):
        x, y, slope = numbers(70), np.zeros(70, "f4"), np.zeros(70, "f4")
        module.square(70, input=x, output=y)
        module.square_bwd_diff(70, input=(x, slope), output=(y.copy(), np.ones(70, "f4")))
        assert_array_equal([y, slope], [x * x, 2 * x])


unittest.main(warnings="ignore")
