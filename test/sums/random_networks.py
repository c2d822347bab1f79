#!/usr/bin/env python3
"""random_networks.py FIRST_SEED COUNT [DEVICE]...: checks the passes on dense layers with random networks.

Weights and inputs are small whole numbers, so every order of summation gives the same bits. The layers are written in
the ways that people write them, under branches and loops that the threads of a group leave apart.
"""

import random
import sys

from random_sums import check

HEADER = """
//TEST_INPUT: set weights = ubuffer(data=[{weights}], stride=4)
//TEST_INPUT: set sums = out ubuffer(data=[0], count={count}, stride=4)
//TEST_INPUT: set seen = out ubuffer(data=[0], count=512, stride=4)
StructuredBuffer<float> weights;
RWStructuredBuffer<float> sums, seen;

void add(int i, float d) {{ InterlockedAdd(sums[i], d); }}
[BackwardDerivative(add)] float weight(int i) {{ return weights[i]; }}

[Differentiable] float network(int t, int base) {{
    float total = 0;
"""
KERNEL = """
    return total;
}}

[shader("compute")] [numthreads({threads}, 1, 1)]
void computeMain(int t : SV_DispatchThreadID, int group : SV_GroupID) {{
    {guard}
    seen[t] = network(t, {base});
    bwd_diff(network)(t, {base}, float(t % 3 - 1));
}}
"""
# Each keeps its value small, and has a slope of 0 or 1 at a whole number.
ACTIVATIONS = ("clamp(%s, -2.0, 2.0)", "min(max(%s, -0.5), 1.5) + 0.5", "(%s > 0 && %s < 3 ? %s : 0.0)")


class Network:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.next_weight = 0

    def sum_of_rows(self, x: str, y: str, columns: int, rows: int, first: str) -> list[str]:
        each_row, each_column = f"for (int o = 0; o < {rows}; o++)", f"for (int i = 0; i < {columns}; i++)"
        bias = f"weight({first} + {rows * columns} + o)"
        style = self.random.choice(["rows", "rows", "columns", "inputs first", "moving"])
        if style == "inputs first":
            product = f"{y}[o] += weight({first} + i * {rows} + o) * {x}[i];"
            return [f"{each_row} {y}[o] = {bias};", f"{each_column} {each_row} {product}"]
        place = {"rows": f"{first} + o * {columns} + i", "columns": f"{first} + i * {rows} + o"}.get(style, "at++")
        bias = "weight(at++)" if style == "moving" else bias
        row = f"float s = {bias}; {each_column} s += weight({place}) * {x}[i]; {y}[o] = s;"
        return [f"{{ int at = {first}; {each_row} {{ {row} }} }}"]

    def layer(self, x: str, y: str, columns: int, rows: int, repeats: int = 1) -> list[str]:
        size = -(-rows * (columns + 1) // 4) * 4
        first = f"base + {self.next_weight}" + (f" + l * {size}" if repeats > 1 else "")
        self.next_weight += size * repeats
        activation = self.random.choice(ACTIVATIONS).replace("%s", f"{y}[o]")
        finish = f"for (int o = 0; o < {rows}; o++) {y}[o] = {activation};"
        return [f"float {y}[{rows}];", *self.sum_of_rows(x, y, columns, rows, first), finish]

    def body(self) -> list[str]:
        inputs, width = self.random.choice([3, 16, 27]), self.random.choice([32, 35, 48, 64])
        outputs = self.random.choice([1, 2, 3, 8])
        lines = [f"float x[{inputs}];", f"for (int i = 0; i < {inputs}; i++) x[i] = float((t + i * step) % 3 - 1);"]
        lines += self.layer("x", "h", inputs, width)
        repeats = self.random.choice([1, 1, 2])
        hidden = self.layer("h", "next", width, width, repeats)
        lines += [f"[loop] for (int l = 0; l < {repeats}; l++) {{", *hidden, "h = next; }"]
        lines += self.layer("h", "y", width, outputs)
        lines.append(f"for (int o = 0; o < {outputs}; o++) total += y[o];")
        steps = self.random.choice(["1", "1", "2", "t % 3", "t / 40 % 2 + 1"])
        return [f"[loop] for (int step = 1; step <= {steps}; step++) {{", *lines, "}"]

    def text(self) -> str:
        body = "\n".join(self.body())
        # The buffer may end with the last weight, which a copy must not read past.
        values = [self.random.choice([0] * 10 + [1, -1]) for _ in range(self.next_weight + 4)]
        header = HEADER.format(weights=" ".join(f"{value}.0" for value in values), count=len(values))
        kernel = KERNEL.format(
            threads=self.random.choice([64, 64, 96, 128]),
            guard=self.random.choice(["", "if (t >= 100) return;", "if (t % 7 == 0) return;"]),
            base=self.random.choice(["0", "0", "4 * group"]),
        )
        return header + body + kernel


if __name__ == "__main__":
    first, count = int(sys.argv[1]), int(sys.argv[2])
    seeds = range(first, first + count)
    results = [check(seed, Network(seed).text(), ("cuda", "spirv"), sys.argv[3:]) for seed in seeds]
    sys.exit(not all(results))
