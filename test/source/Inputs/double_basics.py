"""double_basics.py SOURCE LEGALISED PREFIX: checks that two forms of a kernel give the same bits for doubles."""

import subprocess
import sys

import numpy as np

source, legalised, prefix = sys.argv[1:]
random = np.random.default_rng(1)
edges = [0.0, -0.0, 0.5, -0.5, 1.5, 2.5, -0.3, 4.0, 2.0**52 - 0.5, 2.0**53, 5e-324, 1.7e308, np.inf, -np.inf, np.nan]
pairs = [(a, b) for a in edges for b in edges]
pairs += list(random.integers(0, 2**64, (1000, 2), dtype=np.uint64).view(np.float64))
pairs += list(random.normal(0, 1000, (1000, 2)))
np.save(f"{prefix}.x.npy", np.array(pairs))


def run(kernel):
    inputs = ["--load", f"x={prefix}.x.npy", "--zeros", f"y={6 * len(pairs)}", "--groups", str(len(pairs))]
    subprocess.run(["sd-run", kernel, *inputs, "--save", f"y={prefix}.y.npy"], check=True)
    results = np.load(f"{prefix}.y.npy")
    return np.where(np.isnan(results), np.nan, results).view(np.uint64)


np.testing.assert_array_equal(run(legalised), run(source))
