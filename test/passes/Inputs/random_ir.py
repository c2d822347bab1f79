"""Checks that passes keep what seeded random high IR prints: random_ir.py FIRST_SEED COUNT."""

import random
import subprocess
import sys

ARRAY, VECTOR, STRUCT = "array<4, i32>", "i32x4", "$S"
TYPES = ["i32", "i32", ARRAY, ARRAY, VECTOR, STRUCT]
FIELDS = ["i32", ARRAY, VECTOR]
PIPELINES = [
    "lower",
    "lower,fold,sink,hoist,flatten,memory,scalarize,dce",
    "lower,unroll,scalarize,simplify",
    "lower,inline,memory,simplify,memory,promote",
    "lower,opt",
]


class Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.lines = ["sdir 1", f"struct $S {{ a: i32, b: {ARRAY}, c: {VECTOR} }}"]
        self.count = 0
        self.functions = []
        self.values, self.variables, self.blocks = [], [], []

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def emit(self, text, type_=None):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        if type_:
            self.values.append((name, type_))
        return name

    def index(self):
        return str(self.rng.randrange(4)) if self.rng.random() < 0.5 else self.emit(f"and {self.known('i32')}, 3")

    def descend(self, op, name, have, want):
        while have != want:
            if have == STRUCT:
                field = self.rng.randrange(3) if want == "i32" else FIELDS.index(want)
                name, have = self.emit(f"{op} {name}, {field}"), FIELDS[field]
            else:
                name, have = self.emit(f"{op} {name}, {self.index()}"), "i32"
        return name

    def holders(self, pool, type_):
        return [item for item in pool if item[1] in (type_, STRUCT) or (type_ == "i32" and item[1] != "bool")]

    def pointer(self, type_, avoid=None):
        choices = [item for item in self.holders(self.variables, type_) if item != avoid]
        root = self.rng.choice(choices[-4:]) if choices else self.declare(type_)
        return self.descend("address", *root, type_), root

    def known(self, type_):
        names = [name for name, have in self.values if have == type_]
        if names and self.rng.random() < 0.85:
            return self.rng.choice(names[-5:])
        return str(self.rng.randrange(-2, 9)) if type_ == "i32" else f"zero:{type_}"

    def value(self, type_, depth=0):
        roll = self.rng.random()
        if roll < 0.45 and self.holders(self.variables, type_):
            return self.emit(f"load {self.pointer(type_)[0]}", type_)
        if roll < 0.55 and self.holders(self.values, type_):
            return self.descend("extract", *self.rng.choice(self.holders(self.values, type_)), type_)
        if roll < 0.85 and type_ in ("i32", VECTOR) and depth < 2:
            op = self.rng.choice(["add", "add", "sub", "mul", "xor", "min"])
            return self.emit(f"{op} {self.value(type_, depth + 1)}, {self.value(type_, depth + 1)}", type_)
        if roll < 0.93 and type_ != "i32":
            members = [self.known(member) for member in (FIELDS if type_ == STRUCT else ["i32"] * 4)]
            return self.emit(f"construct {', '.join(members)} : {type_}", type_)
        return self.known(type_)

    def condition(self):
        if self.rng.random() < 0.2:
            return self.emit(f"{self.rng.choice(['and', 'or'])} {self.condition()}, {self.condition()}", "bool")
        earlier = [name for name, have in self.values if have == "bool"]
        if earlier and self.rng.random() < 0.2:
            return self.rng.choice(earlier)
        op = self.rng.choice(["lt", "eq", "eq", "gt"])
        return self.emit(f"{op} {self.value('i32')}, {self.value('i32')}", "bool")

    def declare(self, type_):
        initial = self.value(type_)
        variable = (self.emit(f"var : ptr<local, {type_}>"), type_)
        self.lines.append(f"store {variable[0]}, {initial}")
        self.variables.append(variable)
        return variable

    def fill_and_copy(self):
        """Fills or updates an array element by element, and copies it."""
        array, counter, is_update = self.emit(f"var : ptr<local, {ARRAY}>"), self.name(), self.rng.random() < 0.5
        target, root = self.pointer(ARRAY)
        if is_update:
            self.lines.append(f"store {array}, {self.rng.choice([f'zero:{ARRAY}', self.value(ARRAY)])}")
            self.variables.append((array, ARRAY))
        saved = self.values[:], self.variables[:]
        self.emit(f"loop ({counter} = 0) {self.rng.choice(['', '[keep_loop]'])} {{")
        self.variables.append(root)
        element, value = self.emit(f"address {array}, {counter}"), self.value("i32")
        if is_update:
            value = self.emit(f"add {self.emit(f'load {element}')}, {value}")
            self.lines.append(f'print "%d\\n", {value}')
        self.lines.append(f"store {element}, {value}")
        following = self.emit(f"add {counter}, 1")
        self.lines += [f"next {self.emit(f'lt {following}, 4')}, {following}", "}"]
        self.values, self.variables = saved
        if self.rng.random() < 0.7:
            self.lines.append(f"store {target}, {self.emit(f'load {array}')}")

    def region(self, depth, result=None, exit_chance=0.3, counter=None):
        saved = self.values[:], self.variables[:]
        if counter:
            self.emit(f"load {counter}", "i32")
        for _ in range(self.rng.randrange(4)):
            self.statement(depth + 1)
        if self.rng.random() >= exit_chance:
            self.lines.append(f"yield {self.value(result)}" if result else "yield")
        elif self.blocks and self.rng.random() < 0.8:
            self.lines.append(f"break {self.rng.choice(self.blocks[-3:])}")
        else:
            self.lines.append(f"return {self.value(self.result)}")
        self.values, self.variables = saved

    def open_block(self):
        self.blocks.append(self.emit("block {"))

    def close_block(self):
        self.blocks.pop()
        self.lines.append("}")

    def branch(self, depth):
        result = self.rng.choice([None, None, None, *TYPES[1:]])
        condition, name = self.condition(), self.name()
        self.lines.append(f"{name} = if {condition} -> {result} {{" if result else f"if {condition} {{")
        self.region(depth, result)
        self.lines.append("} else {")
        self.region(depth + self.rng.randrange(4), result, 0.1)
        self.lines.append("}")
        if result:
            self.values.append((name, result))

    def loop(self, depth):
        first = self.index()
        step, test, bound = self.rng.choice(
            [("add 1", "lt", "4"), ("add 1", "le", self.index()), ("add 2", "lt", "7"), ("sub 1", "ge", "0")]
            + [("add -1", "ne", "-2"), ("add 1", "lt", "1"), ("sub 2", "gt", "-3")]
        )
        counter = self.emit("var : ptr<local, i32>")
        self.lines.append(f"store {counter}, {first}")
        self.open_block()
        self.lines.append(f"loop () {self.rng.choice(['', '', '[force_unroll]'])} {{")
        self.open_block()
        self.region(depth, exit_chance=0.05, counter=counter)
        self.close_block()
        op, amount = step.split()
        following = self.emit(f"{op} {self.emit(f'load {counter}')}, {amount}")
        self.lines.append(f"store {counter}, {following}")
        self.lines += [f"next {self.emit(f'{test} {following}, {bound}')}", "}"]
        self.close_block()
        if self.rng.random() < 0.3:
            self.emit(f"load {counter}", "i32")

    def call(self):
        name, (by_value, first, second, result) = self.rng.choice(self.functions)
        argument = self.value(by_value)
        pointer, root = self.pointer(first)
        self.emit(f"call {name}({argument}, {pointer}, {self.pointer(second, root)[0]})", result)

    def statement(self, depth):
        roll, type_ = self.rng.uniform(0, 1 if depth < 4 else 0.62), self.rng.choice(TYPES)
        if roll < 0.12:
            self.declare(type_)
        elif roll < 0.17:
            self.fill_and_copy()
        elif roll < 0.45:
            value = self.value(type_)
            self.lines.append(f"store {self.pointer(type_)[0]}, {value}")
        elif roll < 0.55:
            self.lines.append(f'print "%d\\n", {self.value("i32")}')
        elif roll < 0.62:
            if self.functions:
                self.call()
        elif roll < 0.82:
            self.branch(depth)
        elif roll < 0.95:
            self.loop(depth)
        else:
            self.open_block()
            self.region(depth)
            self.close_block()

    def function(self):
        name, types = f"@f{len(self.functions)}", [self.rng.choice(TYPES) for _ in range(4)]
        self.values, self.variables, self.result = [("%x", types[0])], [("%p", types[1]), ("%q", types[2])], types[3]
        flags = self.rng.choice(["", "[no_inline]"])
        pointers = f"%p: ptr<local, {types[1]}>, %q: ptr<local, {types[2]}>"
        self.lines.append(f"func {name}(%x: {types[0]}, {pointers}) -> {self.result} {flags} {{")
        for _ in range(self.rng.choice([3, 6, 10])):
            self.statement(0)
        self.lines += [f"return {self.value(self.result)}", "}"]
        self.functions.append((name, types))

    def program(self):
        for _ in range(3):
            self.function()
        self.values, self.variables = [], []
        self.lines.append('func @main() [entry, numthreads="1 1 1"] {')
        unknown = self.emit(f"convert {self.emit('extract ' + self.emit('group_count') + ', 0')} : i32")
        for _ in range(6):
            self.emit(f"mul {unknown}, {self.rng.randrange(-3, 9)}", "i32")
            self.call()
            for _ in range(3):
                self.lines.append(f'print "%d\\n", {self.value("i32")}')
        return "\n".join([*self.lines, "return", "}", ""])


def run(command, text):
    result = subprocess.run(command, input=text, capture_output=True, text=True, check=False, timeout=60)
    return result.stdout if result.returncode == 0 else f"status {result.returncode}: {result.stderr}"


def main(first, count):
    for seed in range(first, first + count):
        program = Writer(seed).program()
        expected = run(["sd-run", "-"], program)
        assert expected and not expected.startswith("status"), f"seed {seed}: {expected}"
        for passes in PIPELINES:
            changed = run(["sd-opt", "--verify-each", "-p", passes], program)
            if changed.startswith("status") or run(["sd-run", "-"], changed) != expected:
                print(program)
                sys.exit(f"seed {seed}: {passes} changes the output\n{changed[:300]}")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
