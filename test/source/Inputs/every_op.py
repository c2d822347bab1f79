"""Runs every elementwise op, cast, atomic and wave op on a device, and compares it with the interpreter.

    every_op.py COMMAND TYPE... [waves] [scans] [atomics]

COMMAND is sd-run with its options, or `print` for only the IR.
"""

import math
import shlex
import subprocess
import sys

THREADS = 8
NUMBER_OPS = "add:2 sub:2 mul:2 div:2 rem:2 neg:1 abs:1 min:2 max:2 clamp:3"
FLOAT_OPS = (
    "mulz:2 fma:3 copysign:2 floor:1 ceil:1 trunc:1 round:1 sqrt:1 rsqrt:1 exp:1 exp2:1 log:1 log2:1 pow:2 sin:1 "
    "cos:1 tan:1 asin:1 acos:1 atan:1 atan2:2 sinh:1 cosh:1 tanh:1 asinh:1 acosh:1 atanh:1"
)
BIT_OPS = "and:2 or:2 xor:2 not:1"
INT_OPS = "shl:2 shr:2 popcount:1 clz:1 bit_reverse:1"


def samples(kind):
    if kind == "bool":
        return ["true", "false", "false", "true", "true", "true", "false", "false"]
    if kind[0] == "f":
        return [f"{x}:{kind}" for x in (0.5, -2.5, 3.0, 0.25, -0.75, 1.5, 2.0, -3.0)]
    bits = int(kind[1:])
    edges = (
        (-(2 ** (bits - 1)), -1, 2 ** (bits - 1) - 1, -7) if kind[0] == "i" else (2**bits - 1, 2 ** (bits - 1), 1, 7)
    )
    return [f"{x}:{kind}" for x in (*edges, 0, 3, 100, 37)]


class Kernel:
    def __init__(self):
        self.lines = []
        self.labels = {"floats": [], "words": []}

    def value(self, text):
        self.lines.append(f"%{len(self.lines)} = {text}")
        return f"%{len(self.lines) - 1}"

    def operand(self, kind, lanes, shift):
        if lanes > 1:
            members = [self.operand(kind, 1, shift + 3 * lane) for lane in range(lanes)]
            return self.value(f"construct {', '.join(members)} : {kind}x{lanes}")
        table = [sample.split(":")[0] for sample in samples(kind)]
        table = table[shift % THREADS :] + table[: shift % THREADS]
        return self.value(f"extract {{{', '.join(table)}}}:array<{THREADS}, {kind}>, %t")

    def record(self, label, value, kind, lanes=1):
        if lanes > 1:
            for lane in range(lanes):
                self.record(f"{label}[{lane}]", self.value(f"extract {value}, {lane}"), kind)
            return
        if kind in ("i64", "u64"):
            self.record(f"{label} (high)", self.value(f"convert {self.value(f'shr {value}, 32:{kind}')} : u32"), "u32")
        buffer, stored = ("floats", "f32") if kind[0] == "f" else ("words", "u32")
        index = self.value(f"add %t, {len(self.labels[buffer])}:u32")
        self.labels[buffer] += [f"{label}, thread {t}" for t in range(THREADS)]
        value = value if kind == stored else self.value(f"convert {value} : {stored}")
        self.lines.append(f"store {self.value(f'element %{buffer}, {index}')}, {value}")

    def arithmetic(self, kind, lanes, others):
        ops = BIT_OPS if kind == "bool" else f"{NUMBER_OPS} {FLOAT_OPS if kind[0] == 'f' else f'{BIT_OPS} {INT_OPS}'}"
        x = [self.operand(kind, lanes, shift) for shift in (0, 1, 4)]
        suffix = f"x{lanes}" if lanes > 1 else ""
        for op, count in (word.split(":") for word in ops.split()):
            self.record(f"{op} {kind}{suffix}", self.value(f"{op} {', '.join(x[: int(count)])}"), kind, lanes)
        for op in ["eq", "ne"] + ["lt", "le", "gt", "ge"] * (kind != "bool"):
            condition = self.value(f"{op} {x[0]}, {x[2]}")
            self.record(f"{op} {kind}{suffix}", condition, "bool", lanes)
        self.record(f"select {kind}{suffix}", self.value(f"select {condition}, {x[0]}, {x[1]}"), kind, lanes)
        for other in (other for other in others if other != kind):
            source = self.value(f"abs {x[0]}") if kind[0] == "f" and other[0] == "u" else x[0]
            self.record(f"{kind}{suffix} to {other}", self.value(f"convert {source} : {other}{suffix}"), other, lanes)
            if other[1:] == kind[1:] and other[0] != "f":
                self.record(f"{kind}{suffix} as {other}", self.value(f"bitcast {x[0]} : {other}{suffix}"), other, lanes)

    def waves(self, kind, scans):
        x = self.operand(kind, 1, 0)
        ops = ["first"] + ["sum", "product", "min", "max"] * (kind != "bool") + ["and", "or", "xor"] * (kind[0] != "f")
        for op in ops:
            self.record(f"wave_{op} {kind}", self.value(f"wave_{op} {x}"), kind)
            if scans and op in ("sum", "product"):
                self.record(f"prefix {op} {kind}", self.value(f"wave_{op} {x} [prefix]"), kind)
        self.record(f"wave_read {kind}", self.value(f"wave_read {x}, {self.value('xor %t, 1:u32')}"), kind)
        if kind == "bool":
            self.record("wave_ballot", self.value(f"wave_ballot {x}"), "u32", 4)

    def atomics(self, kind):
        place = self.value(f"address @shared_{kind}, %t")
        self.lines.append(f"store {place}, {self.operand(kind, 1, 0)}")
        ops = ["add", "min", "max", "exchange"] + ["and", "or", "xor"] * (kind[0] != "f")
        for shift, op in enumerate(ops, 1):
            self.record(f"atomic_{op} {kind}", self.value(f"atomic_{op} {place}, {self.operand(kind, 1, shift)}"), kind)
        present = self.value(f"atomic_load {place}")
        guess = self.value(f"select {self.operand('bool', 1, 0)}, {present}, {samples(kind)[5]}")
        self.record(
            f"compare {kind}", self.value(f"atomic_compare_exchange {place}, {guess}, {samples(kind)[6]}"), kind
        )
        self.record(f"atomic_load {kind}", self.value(f"atomic_load {place}"), kind)

    def text(self):
        inputs = "".join(
            f"//TEST_INPUT: set {name} = out ubuffer(data=[0], count={max(len(labels), 1)}, stride=4)\\n"
            for name, labels in self.labels.items()
        )
        shared = "".join(
            f"global @shared_{kind}: ptr<shared, array<{THREADS}, {kind}>>\n" for kind in ("i32", "u32", "f32")
        )
        body = "\n  ".join(self.lines)
        return f"""sdir 1
module [test_input="{inputs}"]
global @floats: ptr<uniform, buffer<storage, f32>>
global @words: ptr<uniform, buffer<storage, u32>>
{shared}
func @computeMain() [entry, numthreads="{THREADS} 1 1"] {{
  %id = thread_id
  %t = extract %id, 0
  %floats = load @floats
  %words = load @words
  {body}
  return
}}
"""


def run(command, text):
    done = subprocess.run(shlex.split(command), input=text, stdout=subprocess.PIPE, text=True, check=True)
    return [line for line in done.stdout.splitlines() if not line.startswith("type:")]


def agree(label, got, wanted):
    if "." not in wanted and not wanted.endswith(("nan", "inf")):
        return got == wanted
    if not math.isfinite(float(wanted)):  # shading languages promise nothing outside a function's domain
        return True
    tolerance = 4e-3 if "f16" in label else 1e-3
    return math.isclose(float(got), float(wanted), rel_tol=tolerance, abs_tol=tolerance)


def main(command, *words):
    kinds = [word for word in words if word not in ("waves", "scans", "atomics")]
    kernel = Kernel()
    for kind in kinds:
        kernel.arithmetic(kind, 1, kinds)
        kernel.arithmetic(kind, 3, kinds)
        if "waves" in words and kind in ("bool", "i32", "u32", "f32"):
            kernel.waves(kind, "scans" in words)
        if "atomics" in words and kind in ("i32", "u32", "f32"):
            kernel.atomics(kind)
    if command == "print":
        print(kernel.text())
        return 0
    labels = [label for name in kernel.labels for label in kernel.labels[name] or ["unused"]]
    results = zip(labels, run(command, kernel.text()), run("sd-run", kernel.text()), strict=True)
    faults = [f"{label}: {got}, not {wanted}" for label, got, wanted in results if not agree(label, got, wanted)]
    print("\n".join(faults) or f"{len(labels)} results agree")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
