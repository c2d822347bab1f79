"""sd.torch_op and sd.jax_op, as far as PyTorch and JAX are installed, on "cpu" or "cuda"."""

import importlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import unittest

import numpy as np
import sd
from numpy.testing import assert_allclose

os.environ.pop("LD_PRELOAD", None)
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
DEVICE = sys.argv.pop(1)
torch, jax = (importlib.util.find_spec(name) and importlib.import_module(name) for name in ("torch", "jax"))
module = sd.load(
    """
    [shader("compute")] [numthreads(4, 1, 1)]
    void step(uint i: SV_DispatchThreadID, uniform RWStructuredBuffer<double> x, uniform StructuredBuffer<double> w,
              uniform double k, uniform RWStructuredBuffer<double> energy, uniform RWStructuredBuffer<int> signs) {
        x[i] = sin(k * x[i]) + w[i] * x[i];
        signs[i] = x[i] > 0 ? 1 : -1;
        InterlockedAdd(energy[0], x[i] * x[i]);
    }""",
    device=DEVICE,
)
X, W, K = np.array([0.1, -0.5, 0.9, 0.3]), np.array([0.4, 0.2, -0.3, 0.6]), np.array(0.7)


def simulate(x, model, steps=3):
    energy, signs = sd.zeros_like(x, ()), sd.zeros(4, np.int32, x.device)
    for _ in range(steps):
        module.step(4, x=x, energy=energy, signs=signs, **model)
    return x, energy, signs


def loss_through(op, x, w, k, steps=3):
    x, energy, signs = op(x, {"w": w, "k": k}, steps=steps)
    return (x * signs).sum() + energy


def plain_loss(library, x, w, k, steps=3):
    energy = 0
    for _ in range(steps):
        x = library.sin(k * x) + w * x
        energy += (x * x).sum()
    return abs(x).sum() + energy


def train(rank, store):
    """One of two processes, each with half of the data. Both must end with what one would get from all of it."""

    class Model(torch.nn.Module):
        def __init__(self, loss):
            super().__init__()
            self.w, self.k, self.loss = torch.nn.Parameter(torch.tensor(W)), torch.nn.Parameter(torch.tensor(K)), loss

        def forward(self, batch):
            return sum(self.loss(x, self.w, self.k) for x in batch) / len(batch)

    def fit(model, batch):
        optimiser = torch.optim.SGD(model.parameters(), 0.02)
        for _ in range(5):
            optimiser.zero_grad()
            model(batch).backward()
            optimiser.step()
        return torch.nn.utils.parameters_to_vector(model.parameters()).detach()

    torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    op, data = sd.torch_op(simulate), torch.tensor(np.array([X, -2 * X, X[::-1], X**2]))
    shared = torch.nn.parallel.DistributedDataParallel(Model(lambda *arguments: loss_through(op, *arguments)))
    alone = Model(lambda *arguments: plain_loss(torch, *arguments))
    assert_allclose(fit(shared, data[rank::2]), fit(alone, data), 1e-10)
    torch.distributed.destroy_process_group()


@unittest.skipUnless(torch, "needs PyTorch")
class PyTorch(unittest.TestCase):
    def setUp(self):
        self.op = sd.torch_op(simulate)
        self.inputs = [torch.tensor(array, device=DEVICE, requires_grad=True) for array in (X, W, K)]

    def check(self, loss, *steps):
        found = torch.autograd.grad(loss(*self.inputs, *steps), self.inputs)
        torch.testing.assert_close(found, torch.autograd.grad(plain_loss(torch, *self.inputs, *steps), self.inputs))
        assert_allclose(self.inputs[0].detach().cpu(), X)

    def test_gradcheck(self):
        def outputs(x, w, k):
            return self.op(x, {"w": w, "k": k})

        self.assertTrue(torch.autograd.gradcheck(outputs, self.inputs, check_forward_ad=True, nondet_tol=1e-12))

    def test_compile(self):
        compiled = torch.compile(lambda *arguments: loss_through(self.op, *arguments), fullgraph=True)
        for steps in (3, 3, 5, 2):
            self.check(compiled, steps)

    def test_checkpoints_and_a_budget(self):
        op = sd.torch_op(simulate, budget=100)
        self.check(lambda *x: torch.utils.checkpoint.checkpoint(loss_through, op, *x, use_reentrant=False), 40)

    def test_an_argument_may_be_left_alone(self):
        x, w, _ = self.inputs
        same, constant = sd.torch_op(lambda x, w, c: (x, c))(x, w, w.detach())
        dx, dw = torch.autograd.grad((same * constant).sum(), (x, w))
        self.assertEqual((dx.tolist(), dw.tolist()), (W.tolist(), [0] * 4))

    def test_a_run_goes_with_its_graph(self):
        loss = loss_through(self.op, *self.inputs)
        waiting = len(sd._operations.waiting)
        loss.backward()
        self.assertEqual(len(sd._operations.waiting), waiting - 1)

    def test_lost_derivatives_are_errors(self):
        x, w, k = self.inputs
        self.assertRaisesRegex(sd.Error, "make it an argument", sd.torch_op(lambda x: simulate(x, {"w": w, "k": 1})), x)
        self.assertRaisesRegex(sd.Error, "must return sd.Arrays", sd.torch_op(lambda x: x.numpy() * 2), x)
        with self.assertRaisesRegex(RuntimeError, "second derivative"):
            torch.autograd.grad(loss_through(self.op, x, w, k), x, create_graph=True)

    @unittest.skipUnless(DEVICE == "cuda", "needs a GPU")
    def test_on_another_stream(self):
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(10**8)
            self.check(lambda x, w, k: loss_through(self.op, x + 0, w + 0, k + 0))

    def test_a_tape_takes_tensors(self):
        x, w, k = (tensor.detach().clone() for tensor in self.inputs)
        energy, signs = x.new_zeros(1), x.new_zeros(4, dtype=torch.int32)
        with sd.Tape(x, w, k) as tape:
            for _ in range(3):
                module.step(4, x=x, w=w, k=k, energy=energy, signs=signs)
        expected = torch.autograd.grad(plain_loss(torch, *self.inputs), self.inputs)
        torch.testing.assert_close(tape.gradient([x, energy], [signs, None]), expected)
        w.neg_()
        self.assertRaisesRegex(sd.Error, "'w' of step", tape.gradient, energy)

    @unittest.skipUnless(DEVICE == "cpu", "the processes would share a GPU")
    def test_distributed_data_parallel(self):
        with tempfile.TemporaryDirectory() as folder:
            command, environment = (
                [sys.executable, __file__, DEVICE, "train"],
                {**os.environ, "GLOO_SOCKET_IFNAME": "lo"},
            )
            ranks = [subprocess.Popen([*command, rank, f"{folder}/store"], env=environment) for rank in "01"]
            self.assertEqual([rank.wait() for rank in ranks], [0, 0])


@unittest.skipUnless(jax, "needs JAX")
class Jax(unittest.TestCase):
    def setUp(self):
        jax.config.update("jax_enable_x64", True)
        op = sd.jax_op(simulate)
        self.loss = lambda *arguments: loss_through(op, *arguments)
        self.inputs = jax.device_put((X, W, K), jax.devices(DEVICE)[0])

    def check(self, transform, *arguments):
        found, expected = (transform(f)(*arguments) for f in (self.loss, lambda *x: plain_loss(jax.numpy, *x)))
        jax.tree.map(lambda a, b: assert_allclose(a, b, 1e-10), found, expected)

    def test_check_grads(self):
        importlib.import_module("jax.test_util").check_grads(self.loss, self.inputs, order=1)

    def test_transforms(self):
        x, w, k = self.inputs
        self.check(lambda f: jax.grad(f, 1), x, w, k)
        self.check(lambda f: jax.jit(jax.value_and_grad(f, (0, 1, 2))), x, w, k)
        self.check(lambda f: jax.grad(jax.jit(jax.checkpoint(f))), x, w, k)
        self.check(lambda f: jax.jacfwd(f, 1), x, w, k)
        self.check(lambda f: jax.jit(jax.vmap(jax.grad(f, 1), (0, None, None))), jax.numpy.stack([x, -x, w]), w, k)

    def test_more_runs_than_can_wait(self):
        def scanned(f):
            return jax.grad(lambda x, w, k: jax.lax.scan(lambda k, _: (f(x, w, k) / 4, None), k, length=20)[0], (0, 2))

        self.check(scanned, *self.inputs)

    def test_a_tape_takes_its_arrays_as_inputs(self):
        (_, w, k), x = self.inputs, sd.array(X, device=DEVICE)
        with sd.Tape(w, k) as tape:
            simulate(x, {"w": w, "k": k}, steps=1)
        dw, dk = tape.gradient(x)
        self.assertIsInstance(dw, jax.Array)
        assert_allclose([*dw, dk], [*X, np.sum(X * np.cos(K * X))])

    def test_a_second_derivative_is_an_error(self):
        self.assertRaisesRegex(NotImplementedError, "second derivative", jax.hessian(self.loss), *self.inputs)


@unittest.skipUnless(DEVICE == "cuda" and importlib.util.find_spec("cupy"), "needs CuPy and a GPU")
class CuPy(unittest.TestCase):
    def test_a_tape_takes_its_arrays(self):
        cupy = importlib.import_module("cupy")
        x, w, energy, signs = cupy.array(X), cupy.array(W), cupy.zeros(1), cupy.zeros(4, np.int32)
        with sd.Tape(w, w[::2]) as tape:
            module.step(4, x=x, w=w, k=0.7, energy=energy, signs=signs)
        for seed in (2, [2] * 4, cupy.full(4, 2)):
            whole, half = tape.gradient(x, seed)
            assert_allclose([*whole.get(), *half.get()], [*2 * X, *2 * X[::2]])


if sys.argv[1:2] == ["train"]:
    train(int(sys.argv[2]), sys.argv[3])
else:
    unittest.main()
