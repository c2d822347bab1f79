#!/usr/bin/env python3
"""random_sums.py FIRST_SEED COUNT [DEVICE]...: checks the passes on sums against the interpreter on random kernels.

The kernels add small whole numbers, so every order of summation gives the same bits. Each is lowered for every kind
of target and run by the interpreter, and is then run on the devices named.
"""

import random
import subprocess
import sys

SIZE = 4096
TARGETS = ("cuda", "spirv", "spirv --option merge-sums.wave-size=32", "wgsl", "c")
GROUPS = ((32, 1), (64, 1), (128, 1), (128, 1), (48, 1), (8, 8), (16, 6), (7, 1))
HEADER = """
struct Pair {{ float a; float2 b; }}
//TEST_INPUT: set data = ubuffer(data=[{data}], stride=4)
//TEST_INPUT: set weights = ubuffer(data=[{weights}], stride=4)
//TEST_INPUT: set flat = out ubuffer(data=[0], count={size}, stride=4)
//TEST_INPUT: set other = out ubuffer(data=[0], count={size}, stride=4)
//TEST_INPUT: set quads = out ubuffer(data=[0], count={size}, stride=16)
//TEST_INPUT: set seen = out ubuffer(data=[0], count={size}, stride=4)
StructuredBuffer<int> data;
StructuredBuffer<float> weights;
RWStructuredBuffer<float> flat;
RWStructuredBuffer<float> other;
RWStructuredBuffer<float4> quads;
RWStructuredBuffer<float> seen;
groupshared float tile[512];

[shader("compute")] [numthreads({width}, {height}, 1)]
void computeMain(uint3 id : SV_DispatchThreadID, uint3 group : SV_GroupID, uint local : SV_GroupIndex) {{
    int t = int(id.y * {width} * 2 + id.x), g = int(group.x), r = data[t], mine = int(local) + g * {threads};
    float y = 0.0;
"""


class Kernel:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.names = 0
        self.uses_tile = self.random.random() < 0.2

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def small(self, counters: list[str]) -> str:
        """A whole number from 0 to 63."""
        choices = ["3", "g", "r", "t % 64", "t / 5 % 64", "data[t / 8]", "int(id.y)", "data[g]", *counters * 3]
        return self.random.choice(choices + [f"data[{counter}]" for counter in counters])

    def condition(self, counters: list[str]) -> str:
        a, n = self.small(counters), self.random.randint(2, 9)
        return self.random.choice([f"({a} + r) % {n} != 0", f"({a}) % {n} == 1", f"t < {10 * n}", "g == 1", "t == 5"])

    def value(self, counters: list[str]) -> str:
        a, b = self.small(counters), self.small(counters)
        return f"float(({a} + {b} + {self.random.randrange(5)}) % 5 - 2)"

    def sums(self, counters: list[str]) -> list[str]:
        stride = self.random.choice([1, 1, 2, 3, 4])
        base = self.random.choice([self.small(counters), self.small(counters), "t", "0"])
        count = self.random.choice([1, 1, 2, 3, 4, 8, 9, 12, 16, 35])
        gap, buffer = self.random.choice([1, 1, 1, 2]), self.random.choice(["flat", "other", "quads", "tile"])
        pitch, across = self.random.choice(["0", "0", "40", "data[g]"]), self.random.choice([2, 3, 4])
        lines = []
        for k in range(count):
            place = f"{buffer}[{stride} * ({base}) + {k * gap} + {k // across} * {pitch}]"
            if buffer == "quads":
                place = f"quads[({base}) + {k // 4}][{k % 4}]"
            elif buffer == "tile":
                place = f"tile[({base}) + {k}]" if self.uses_tile else f"flat[{self.small(counters)}]"
            guard = f"if ({self.condition(counters)}) " if self.random.random() < 0.1 else ""
            lines.append(f"{guard}InterlockedAdd({place}, {self.value(counters)});")
        return lines

    def layer(self, counters: list[str]) -> list[str]:
        x, row, columns = self.name("x"), self.name("row"), self.random.choice([9, 16, 32, 40])
        rows = self.random.choice(["5", "10", "16", "28", "min(r, 12)"])
        place = self.random.choice([f"{row} * {columns} + k", f"k * 28 + {row}"])
        first = self.random.choice(["0", "g", "r % 2"])
        total = self.random.choice([f"flat[{place} + {first}]"] * 3 + [f"quads[{row} * 10 + k / 4 + {first}][k % 4]"])
        guard = self.random.choice(["true", "scale != 0.0", self.condition(counters)])
        return [
            f"float {x}[{columns}];",
            f"[ForceUnroll] for (int k = 0; k < {columns}; k++) {x}[k] = float((r * k + t) % 3 - 1);",
            f"[loop] for (int {row} = 0; {row} < {rows}; {row}++) {{",
            f"float scale = {self.value([*counters, row])};",
            f"if ({guard}) for (int k = 0; k < {columns}; k++)",
            f"{{ InterlockedAdd({total}, scale * {x}[k]); y += weights[{place} + g] * {x}[k]; }}",
            f"InterlockedAdd(other[{row} + {first}], scale);",
            "}",
        ]

    def stencil(self, counters: list[str]) -> list[str]:
        """Rows of 100 threads have waves that lie inside the grid, and waves that do not."""
        x, y, reach = self.name("x"), self.name("y"), self.random.choice([1, 1, 2])
        side, stride = self.random.choice(["100", "100 + weights[0] * 0", "20"]), self.random.choice([1, 1, 3])
        lines = [f"int {x} = t % int({side}), {y} = t / int({side}) + {self.random.choice([0, 2])};"]
        for dy in range(-1, 2):
            for dx in range(-reach, reach + 1):
                inside = f"{x} + {dx} >= 0 && {x} + {dx} < 100 && {y} + {dy} >= 0"
                outside = f"{x} < {-dx} || {x} >= {100 - dx} || {y} < {-dy}"
                place = f"{stride} * (t + {110 + 100 * dy + dx})"
                adds = [f"InterlockedAdd(flat[{place} + {k}], {self.value(counters)});" for k in range(stride)]
                body = f"{{ y += weights[{place} % 999]; {' '.join(adds)} }}"
                lines.append(self.random.choice([f"if ({inside}) {body}", f"if ({outside}) y += 1.0; else {body}"]))
        return lines

    def loop(self, counters: list[str], depth: int) -> list[str]:
        i, bound = self.name("i"), self.random.choice(["3", "r % 4", "2 + g", "t % 3"])
        up, down = f"int {i} = 0; {i} < {bound}; {i}++", f"int {i} = {bound}; {i} >= 0; {i}--"
        inner = [*counters, i]
        leave = self.random.choice(["", "", "break", "continue"])
        leaving = [f"if ({self.condition(inner)}) {leave};"] if leave else []
        last = self.random.choice([self.sums, self.layer])
        body = [*self.block(inner, depth + 1), *leaving, *last(inner)]
        return [f"[loop] for ({self.random.choice([up, down])}) {{", *body, "}"]

    def block(self, counters: list[str], depth: int) -> list[str]:
        lines: list[str] = []
        for _ in range(self.random.randint(1, 3 if depth == 0 else 2)):
            kind = self.random.choice(
                ["sums", "sums", "layer", "layer", "stencil", "if", "if", "loop", "loop"][: 2 if depth > 2 else 9]
            )
            if kind == "if":
                lines += [f"if ({self.condition(counters)}) {{", *self.block(counters, depth + 1), "}"]
                lines += ["else {", *self.block(counters, depth + 2), "}"] if self.random.random() < 0.4 else []
            elif kind == "loop":
                lines += self.loop(counters, depth)
            else:
                lines += getattr(self, kind)(counters)
        return lines

    def text(self) -> str:
        width, height = self.random.choice(GROUPS)
        threads = width * height
        data = " ".join(str(self.random.randrange(self.random.choice([3, 64]))) for _ in range(256))
        weights = " ".join(f"{self.random.randrange(4)}.0" for _ in range(1200))
        lines = [*self.block([], 0), "InterlockedAdd(seen[1024 + mine], y);"]
        if self.uses_tile:
            each, wait = f"for (int k = int(local); k < 512; k += {threads})", "GroupMemoryBarrierWithGroupSync();"
            lines = [f"{each} tile[k] = 0.0;", wait, *lines, wait, f"{each} seen[g * 512 + k] = tile[k];"]
        if self.random.random() < 0.2:
            lines += ["InterlockedAdd(seen[2048 + mine], 1.0);", "seen[3072 + mine] = seen[2048 + mine];"]
        header = HEADER.format(data=data, weights=weights, size=SIZE, width=width, height=height, threads=threads)
        return header + "\n".join(lines) + "\n}\n"


def run(text: str, *command: str) -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    return done.stdout if done.returncode == 0 and not done.stderr else f"{command[0]} failed: {done.stderr}"


def check(seed: int, source: str, targets: tuple[str, ...], devices: list[str]) -> bool:
    ir = run(source, "sd-opt", "-p", "dispatch,lower,fwd,prepare,bwd,checkpoint,tape,opt")
    wanted = run(source, "sd-run", "-g", "2")
    results = {"the interpreter": "" if wanted.startswith("sd-run failed") else wanted}
    for target in targets:
        lowered = run(ir, "sd-opt", "-p", "sums", "--verify-each", "--target", *target.split())
        results[f"the passes for {target}"] = run(lowered, "sd-run", "-g", "2")
    for device in devices:
        results[device] = run(ir, "sd-run", "-g", "2", "--device", device)
    wrong = [name for name, got in results.items() if got != wanted]
    if wrong:
        print(f"// seed {seed}: wrong on {', '.join(wrong)}: {results[wrong[0]][:200]!r}{source}")
    return not wrong


if __name__ == "__main__":
    first, count = int(sys.argv[1]), int(sys.argv[2])
    results = [check(seed, Kernel(seed).text(), TARGETS, sys.argv[3:]) for seed in range(first, first + count)]
    sys.exit(not all(results))
