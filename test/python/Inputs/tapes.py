"""sd.Tape on one device."""

import gc
import sys
import threading
import unittest
import warnings
from pathlib import Path

import numpy as np
import sd
from numpy.testing import assert_allclose, assert_array_equal

DEVICE = sys.argv.pop(1)
module = sd.load(Path(__file__).with_name("tapes.slang"), device=DEVICE)
CHANGED = "has been changed since"


def floats(*values):
    return np.array(values, np.float32)


def on_device(*values):
    return sd.array(floats(*values), device=DEVICE)


def overwrite(array, value):
    """Changes its last element behind any tape's back."""
    thread = threading.Thread(target=array.__setitem__, args=(-1, value))
    thread.start()
    thread.join()


class Gradients(unittest.TestCase):
    def test_results_are_like_the_inputs(self):
        a, b, y = floats(1, 2, 3, 4), on_device(5, 6, 7, 8), floats(0, 0, 0, 0)
        with sd.Tape(a, b) as tape:
            module.multiply(4, a=a, b=b, y=y)
        da, db = tape.gradient(y)
        self.assertEqual((type(da), type(db)), (np.ndarray, sd.Array))
        self.assertEqual((da.tolist(), db.tolist()), ([5, 6, 7, 8], [1, 2, 3, 4]))
        self.assertEqual(tape.gradient([y, y[2:]], [2, [1, 3]])[0].tolist(), [10, 12, 21, 40])

    def test_a_long_tape_is_right_each_time_that_it_is_made(self):
        """On CUDA its launches are replayed as graphs, which must see new data and new sizes."""
        x, y, k = on_device(*[0] * 8), on_device(*[0] * 8), on_device(*[0] * 8)
        for attempt, threads in enumerate([8, 8, 8, 8, 4, 4, 4, 8]):
            rate = 1 + attempt / 100
            x.assign(1)
            k.assign(rate)
            with sd.Tape(k) as tape:
                for step in range(40):
                    module.multiply(threads, a=x, b=k, y=y)
                    module.multiply(threads, a=y, b=k, y=x)
                    if step == 30:
                        assert_allclose(x.numpy()[0], rate**62, 1e-5)
            wanted = np.where(np.arange(8) < threads, 80 * rate**79, 0)
            assert_allclose(tape.gradient(x).numpy(), wanted, 1e-4)

    def test_a_tape_can_go_on_after_a_gradient(self):
        x = floats(1, 2, 3, 4)
        tape = sd.Tape(x)
        assert_array_equal(tape.gradient(x), 1)
        for slopes in ([2, 4, 6, 8], [4, 32, 108, 256]):
            with tape:
                module.square(4, x=x)
            assert_array_equal(tape.gradient(x), slopes)

    def test_it_keeps_temporaries_alive(self):
        x, y = floats(1, 2, 3, 4), floats(1, 1, 1, 1)
        with sd.Tape(x) as tape:
            for factor in (2, 3, 5):
                between = floats(0, 0, 0, 0)
                module.multiply(4, a=x, b=np.full(4, factor, np.float32), y=between)
                module.drift(4, v=between, x=y)
        gc.collect()
        assert_array_equal(tape.gradient(y), 5)

    def test_assignments_are_recorded(self):
        x, total = on_device(1, 2, 3, 4), on_device(9)
        with sd.Tape(x) as tape:
            module.total(4, x=x, sum=total)
            total[...] = 0
            y = x.copy()
            y[:1] = y[3:]
            y[1:2] = floats(7)
            self.assertEqual(y.tolist(), [4, 7, 3, 4])
            module.square(4, x=y)
            module.total(4, x=y, sum=total)
        self.assertEqual(tape.gradient(total).tolist(), [0, 0, 6, 16])

    @unittest.skipIf(DEVICE in ("vulkan", "webgpu"), "needs pointers")
    def test_tensors_written_for_bwd_diff(self):
        x, y = floats(1, 2, 3, 4), floats(0, 0, 0, 0)
        with sd.Tape(x) as tape:
            module.cubes(4, source=x, target=y)
        assert_array_equal(tape.gradient(y), 3 * x * x)

    def test_members_of_uniforms(self):
        gain, shift, p = floats(2), floats(1, 1), floats([1, 2])
        turn, skew = floats([1, 2], [3, 4]), floats([1, 5], [0, 1])
        with sd.Tape(gain, shift, turn, skew) as tape:
            module.project(1, p=p, skew=skew, lens={"gain": gain, "kind": 3, "shift": shift, "turn": turn})
        found = [d.tolist() for d in tape.gradient(p, [[1, 0]])]
        self.assertEqual(found, [[60], [3, 15], [[2, 4], [10, 20]], [[13, 25], [0, 0]]])

    def test_arrays_of_structs_with_buffers(self):
        weight, bias, x = floats(3), floats(1), floats(2)
        with sd.Tape(weight, bias) as tape:
            module.stack(1, x=x, layers=[{"weights": weight, "bias": bias}, {"weights": floats(5), "bias": bias}])
        self.assertEqual([d.tolist() for d in tape.gradient(x)], [[10], [6]])

    def test_a_buffer_of_structs(self):
        particles, y = np.array([((1, 2), 7, 3)], module.weigh.dtype("particles")), floats([0, 0])
        with sd.Tape(particles) as tape:
            module.weigh(1, particles=particles, y=y)
        d = tape.gradient(y)[0]
        self.assertEqual((d["position"].tolist(), d["age"], d["mass"]), ([3, 3], 0, 3))

    @unittest.skipIf(DEVICE in ("vulkan", "webgpu"), "needs pointers")
    def test_views_with_gaps(self):
        table = floats([1, 0], [2, 0], [3, 0])
        with sd.Tape(table[:, 0]) as tape:
            module.columns(3, source=table[:, 0], target=table[:, 1])
        assert_array_equal(tape.gradient(table[:, 1], floats([1, 7], [10, 7], [100, 7])[:, 0]), [2, 40, 600])

    def test_a_loop_gets_more_room_by_itself(self):
        x = floats(0.1, 0.2, 0.3, 0.4)
        value, slope = x.astype(np.float64), 1
        for _ in range(1500):
            value, slope = value - 0.001 * value**2, slope * (1 - 0.002 * value)
        with sd.Tape(x) as tape:
            module.relax(4, x=x, turns=1500)
        assert_allclose(tape.gradient(x), slope, 1e-3)

    def test_a_rule_may_use_what_its_function_ignores(self):
        hard, soft, y = floats(1, 2, 3, 4), floats(0, 0, 0, 0), floats(0, 0, 0, 0)
        with sd.Tape(soft) as tape:
            module.straight(4, hard=hard, soft=soft, y=y)
        assert_array_equal(tape.gradient(y), hard)

    def test_a_kernel_that_only_detaches(self):
        x, mask = floats(1, 2, 3, 4), np.array([0, 1, 1, 0], np.int32)
        with sd.Tape(x) as tape:
            module.freeze(4, mask=mask, x=x)
            sd.assign(mask, 0)
        assert_array_equal(tape.gradient(x), [1, 0, 0, 1])

    def test_tangents(self):
        x = floats(1, 2, 3, 4)
        with sd.Tape(x, tangents=True) as tape:
            module.square(4, x=x)
        assert_array_equal(tape.tangents(x, floats(1, 0, 1, 2)), [2, 0, 6, 16])
        self.assertRaisesRegex(sd.Error, "not made to give tangents", sd.Tape(x).tangents, x)


class Substitutes(unittest.TestCase):
    def test_what_only_they_read(self):
        for kernel in (module.lookUp, module.lookUpBaked):
            table, y = floats(*range(8)), floats(1, 2, 3, 4)
            with sd.Tape(table[4:]) as tape:
                kernel(4, table=table, y=y)
            assert_array_equal(tape.gradient(y), [1, 2, 3, 4])

    def test_what_only_they_write(self):
        x, y, z = floats(2), floats(0, 0, 0, 0), floats(0)
        with sd.Tape(x, tangents=True) as tape:
            module.deposit(1, x=x, y=y)
            sd.assign(z, y[1:2])
        self.assertEqual((tape.gradient(z), tape.tangents(z), y.tolist()), (0.75, 0.75, [2, 0, 0, 0]))

    def test_later_launches_see_the_kernels_own_results(self):
        x = floats(1.25, 1.75, 3.25, 3.75)
        with sd.Tape(x, tangents=True) as tape:
            module.quantise(4, x=x)
            module.square(4, x=x)
        assert_array_equal([tape.gradient(x), tape.tangents(x)], 2 * [[2, 4, 6, 8]])

    def test_a_loss_keeps_its_value(self):
        for kernel in (module.roundedScore, module.truncatedScore):
            w, loss = floats(1.25, 2.25), floats(0)
            with sd.Tape(w) as tape:
                kernel(64, w=w, loss=loss, count=2)
            self.assertEqual((loss, tape.gradient(loss).tolist()), (3 * 64, [64, 64]))


class Losses(unittest.TestCase):
    def expected(self, w, turns):
        powers = np.arange(1, turns + 1)
        terms = w[4].astype(np.float64) ** (2 * powers)
        slopes = [*(32 * w[:4] * terms.sum()), 16 * (w[:4] ** 2).sum() * (2 * powers * terms).sum() / w[4]]
        return 16 * (w[:4] ** 2).sum() * terms.sum(), np.array(slopes)

    def test_their_slopes_need_nothing_saved(self):
        w, loss = floats(1, 2, 3, 4, 0.999), floats(0)
        value, slopes = self.expected(w, 1500)
        with sd.Tape(w) as tape:
            module.score(64, w=w, loss=loss, turns=1500)
            sd.assign(w, 0)
        assert_allclose(loss, value, rtol=2e-3)
        self.assertEqual(tape.statistics.most_saved_bytes, 0)
        for seed in (1, -3, 0):
            assert_allclose(tape.gradient(loss, seed), seed * slopes, rtol=2e-3)

    def test_a_rule_for_a_built_in_function_gets_the_seed(self):
        w, loss = floats(1.25, 2.25), floats(0)
        with sd.Tape(w) as tape:
            module.clippedScore(64, w=w, loss=loss, count=2)
        assert_array_equal(tape.gradient(loss, 3), 64)

    def test_sums_that_are_dropped_have_no_slopes(self):
        has_pointers = DEVICE not in ("vulkan", "webgpu")
        for name in ["separateScores", *["separateTensorScores"] * has_pointers]:
            w, loss = floats(1, 2), floats(0)
            with warnings.catch_warnings(action="ignore", category=sd.KernelWarning):
                with sd.Tape(w) as tape:
                    getattr(module, name)(64, w=w, loss=loss, count=2)
                self.assertEqual((loss, tape.gradient(loss).tolist()), (64, [64, 0]))

    @unittest.skipIf(DEVICE in ("vulkan", "webgpu"), "needs pointers")
    def test_a_tensor_needs_nothing_saved_either(self):
        w, loss = floats(0, 0), floats(0)
        with sd.Tape(w) as tape:
            module.tensorScore(64, w=w, loss=loss, count=2)
            sd.assign(w, 0)
        self.assertEqual((tape.gradient(loss).tolist(), tape.statistics.most_saved_bytes), ([64, 64], 0))

    def test_they_join_other_steps(self):
        root, w, loss = floats(1, 2, 3, 4, 0.5), floats(0, 0, 0, 0, 0), floats(0, 0, 0, 0)
        with sd.Tape(root) as tape:
            sd.assign(w, root)
            module.square(4, x=w)
            for turns in (2, 3):
                module.score(64, w=w, loss=loss[1:2], turns=turns)
            module.square(4, x=loss)
        (first, by_first), (second, by_second) = self.expected(w, 2), self.expected(w, 3)
        chain = np.array([*(2 * root[:4]), 1])
        assert_allclose(tape.gradient(loss), 2 * (first + second) * (by_first + by_second) * chain, rtol=1e-4)


class Memory(unittest.TestCase):
    def test_it_saves_only_what_is_overwritten_and_needed(self):
        x, v, y = floats(1, 2, 3, 4), floats(1, 1, 1, 1), floats(0, 0, 0, 0)
        with sd.Tape(x, v) as tape:
            for _ in range(10):
                module.drift(4, v=v, x=x)
            module.multiply(4, a=x, b=v, y=y)
            self.assertEqual(tape.statistics.most_saved_bytes, 0)
            module.drift(4, v=v, x=x)
        self.assertEqual(tape.statistics, (12, 0, x.nbytes))

    def test_rows_of_one_buffer_need_no_saving(self):
        rows = sd.array(np.linspace(0, 1, 4 * 41, dtype=np.float32), device=DEVICE)
        with sd.Tape(rows) as tape:
            for t in range(40):
                module.advance(4, rows=rows, t=t)
        self.assertEqual(tape.statistics.most_saved_bytes, 0)
        values, adjoint = rows.numpy().reshape(41, 4), np.ones(4)
        for row in values[-2::-1]:
            adjoint = np.cos(row) * adjoint + 0.1 * np.roll(adjoint, 1)
        assert_allclose(tape.gradient(rows[-4:]).numpy(), [*adjoint, *[0] * 160], 1e-2)

    def test_rows_chosen_by_a_constant_buffer(self):
        rows = sd.array(np.linspace(0, 1, 4 * 41, dtype=np.float32), device=DEVICE)
        with sd.Tape(rows) as tape:
            for t in range(40):
                module.advanceBy(4, rows=rows, clock={"t": t})
        self.assertEqual(tape.statistics.most_saved_bytes, 0)

    def test_many_steps_fit_where_few_states_do(self):
        steps, states = (10_000, 100) if DEVICE in ("cpu", "interp") else (300, 20)
        found = []
        for budget in (None, states * 16):
            x, k = on_device(0.1, 0.2, 0.3, 0.4), floats(0.3)
            with sd.Tape(x, k, budget=budget) as tape:
                for _ in range(steps):
                    module.sway(4, x=x, k=k)
            dx, dk = tape.gradient(x)
            found.append([*dx.tolist(), *dk])
        assert_allclose(found[1], found[0], 1e-5)
        self.assertLessEqual(tape.statistics.most_saved_bytes, budget)
        self.assertTrue(steps / 2 < tape.statistics.repeated_steps < 3 * steps, tape.statistics)

    def test_a_launch_that_depends_on_order_is_not_run_again(self):
        x, y, order, counter = floats(1, 2, 3, 4), floats(0, 0, 0, 0), np.zeros(4, np.uint32), np.zeros(1, np.uint32)
        jacobian = np.eye(4)
        with sd.Tape(x, budget=1) as tape:
            for turn in range(12):
                counter[0] = turn  # a second run could not know this
                module.deal(4, counter=counter[:], order=order)
                jacobian = ((1 + 0.1 * np.arange(4)) * np.cos(x[order]))[:, None] * jacobian[order]
                module.permute(4, order=order, x=x, y=y)
                sd.assign(x, y)
                counter = counter.copy()
        assert_allclose(tape.gradient(x), jacobian.sum(0), 1e-2, 1e-5)
        self.assertGreater(tape.statistics.repeated_steps, 0)


class HostChanges(unittest.TestCase):
    def test_after_the_launch(self):
        for make in (floats, on_device):
            for changed in "aby":
                arrays = {name: make(1, 2, 3, 4) for name in "aby"}
                with sd.Tape(arrays["a"], arrays["b"]) as tape:
                    module.multiply(4, **arrays)
                overwrite(arrays[changed], -4)
                self.assertRaisesRegex(sd.Error, f"'{changed}' of multiply.* {CHANGED}", tape.gradient, arrays["y"])

    def test_by_a_launch_or_by_another_tape(self):
        for make in (floats, on_device):
            x, y, unused = make(1, 2, 3, 4, 5, 6, 7, 8), make(0, 0, 0, 0), make(0)
            with sd.Tape(x[:4]) as first:
                module.multiply(4, a=x[:4], b=x[:4], y=y)
            module.square(4, x=x[4:])
            sd.assign(x[:4], floats(1, 2, 3, 4))
            self.assertEqual(first.gradient(y).tolist(), [2, 4, 6, 8])
            with sd.Tape(x[4:]) as second:
                module.multiply(4, a=x[4:], b=x[4:], y=y)
            self.assertRaisesRegex(sd.Error, f"'y' of multiply.* {CHANGED}", first.gradient, y)
            del first
            with sd.Tape(unused):
                module.square(4, x=x[4:])
            self.assertRaisesRegex(sd.Error, f"of multiply.* {CHANGED}", second.gradient, y)

    def test_between_launches_and_back_again(self):
        for make in (floats, on_device):
            x, batch = make(1, 2, 3, 4), make(1, 1, 1, 1)
            with sd.Tape(x) as tape:
                for value in (1, 2, 1):
                    overwrite(batch, value)
                    module.multiply(4, a=x, b=batch, y=x)
            self.assertRaisesRegex(sd.Error, f"'b' of multiply.* at step 1 {CHANGED}", tape.gradient, x)

    def test_before_the_first_launch_and_in_a_part(self):
        for make in (floats, on_device):
            x = make(*range(12))
            with sd.Tape(x) as tape:
                overwrite(x, 0)
                module.square(4, x=x[8:])
            self.assertRaisesRegex(sd.Error, f"input 1 {CHANGED}", tape.gradient, x[8:])

    @unittest.skipIf(DEVICE in ("vulkan", "webgpu"), "needs half")
    def test_in_the_last_odd_bytes(self):
        x, y = sd.array([1, 2, 3, 4], np.float16, DEVICE), sd.zeros(3, np.float16, DEVICE)
        with sd.Tape(x) as tape:
            module.halve(3, x=x[1:], y=y, n=3)
        self.assertEqual(tape.gradient(y).tolist(), [0, 4, 6, 8])
        overwrite(y, 0)
        self.assertRaisesRegex(sd.Error, CHANGED, tape.gradient, y)

    def test_what_does_no_harm(self):
        x, v, k = floats(0, 0, 0, 0), floats(1, 1, 1, 1), floats(0)
        with sd.Tape(x) as tape:
            for value in (100, 200):
                k[0], v[:] = value, 0 * value - value  # a uniform is copied, and `v` is not needed
                module.sway(4, x=x, k=k)
                module.drift(4, v=v, x=floats(0, 0, 0, 0))
        k[0] = 0
        assert_allclose(tape.gradient(x), 1.1 * 1.2, 1e-5)


class Refusals(unittest.TestCase):
    def test_a_kernel_with_no_derivative_matters_only_on_the_way(self):
        x, total, before = floats(1, 2, 3, 4), floats(0), floats(0, 0, 0, 0)
        with sd.Tape(x) as tape:
            module.running(4, x=x, sum=total, before=before)
            module.square(4, x=x)
        assert_array_equal(tape.gradient(x), [2, 4, 6, 8])
        self.assertRaisesRegex(sd.Error, r"(?s)running\(\) at step 1.*tapes.slang:\d+.*atomic", tape.gradient, before)

    def test_a_rule_that_keeps_the_gradient_for_itself(self):
        x, y = floats(1, 2, 3, 4), floats(0, 0, 0, 0)
        with sd.Tape(x) as tape:
            module.scatter(4, x=x, own=floats(0, 0, 0, 0), y=y)
        self.assertRaisesRegex(sd.Error, "the rule of this function gives none", tape.gradient, y)

    def test_an_omitted_argument_that_only_the_derivative_uses(self):
        def slopes(kernel, arguments):
            x, loss = floats(1, 2, 3, 4), floats(0)
            with sd.Tape(x) as tape:
                kernel(4, **arguments, **({"w": x, "loss": loss, "count": 4} if kernel is score else {"x": x}))
            return tape.gradient(loss if kernel is score else x).tolist()

        score, mask = module.frozenScore, np.array([0, 1, 1, 0], np.int32)
        for kernel, arguments, expected in (
            (module.damped, {"rates": floats(1, 2, 3, 4, 5), "first": 1, "gain": 10}, [20, 30, 40, 50]),
            (module.freeze, {"mask": mask}, [1, 0, 0, 1]),
            (score, {"mask": mask}, [64, 0, 0, 64]),
        ):
            self.assertEqual(slopes(kernel, arguments), expected)
            for omitted in arguments:
                rest = {name: value for name, value in arguments.items() if name != omitted}
                self.assertRaisesRegex(sd.Error, f"'{omitted}', which its launch was not given", slopes, kernel, rest)

    def test_a_broadcast_of_what_it_follows(self):
        k, x = floats(1, 2), on_device(0, 0, 0, 0)
        with sd.Tape(k):
            for source in (k[:1], k[1:], on_device(1)):
                self.assertRaises(ValueError, x.assign, source)
            x.assign(k[1:].copy())
        self.assertEqual(x.tolist(), [2, 2, 2, 2])

    def test_integers_over_floats(self):
        x = floats(1, 2, 3, 4)
        with sd.Tape(x) as tape:
            module.erase(4, bits=x.view(np.uint32))
        self.assertRaisesRegex(sd.Error, "over floats that have derivatives", tape.gradient, x)

    def test_what_the_host_has_computed(self):
        x = floats(1, 2, 3, 4)
        with sd.Tape(x) as tape:
            module.square(4, x=x)
        self.assertRaisesRegex(sd.Error, "no launch on the tape was given it", tape.gradient, 2 * x)
        self.assertRaisesRegex(sd.ArgumentError, "must be an array", tape.gradient, x.sum())

    @unittest.skipIf(DEVICE in ("vulkan", "webgpu"), "needs pointers")
    def test_pointers_in_buffers(self):
        with sd.Tape(), self.assertRaisesRegex(sd.Error, "holds pointers"):
            module.chase(1, pointers=np.zeros((1, 1), np.uint64), y=floats(0))

    def test_an_input_that_no_launch_has_used(self):
        x, k = floats(1, 2, 3, 4), floats(0.5)
        with sd.Tape(k) as tape:
            module.sway(4, x=x, k=k[0])
        self.assertWarnsRegex(sd.KernelWarning, "no launch has used the tape's input 1", tape.gradient, x)

    def test_arguments(self):
        x = floats(1, 2, 3, 4)
        for value, why in ((0.5, "must be an array"), (np.arange(3), "no derivative"), (x[::-1], "reversed")):
            self.assertRaisesRegex(sd.ArgumentError, why, sd.Tape, value)
        self.assertRaises(ValueError, sd.Tape, x, budget=0)
        with sd.Tape(x) as tape:
            self.assertRaisesRegex(sd.Error, "do not nest", sd.Tape(x).__enter__)
            self.assertRaisesRegex(sd.ArgumentError, "'k'", module.sway, 4, x=x, k=np.ones(1))
        self.assertRaisesRegex(sd.ArgumentError, "its seed has", tape.gradient, x, floats(1, 2))
        self.assertRaisesRegex(sd.ArgumentError, "a seed for each", tape.gradient, [x, x], [x])


unittest.main()
