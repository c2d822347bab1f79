"""The cache on disk, forks, and memory over many launches."""

import mmap
import os
import resource
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest.mock import patch

import numpy as np
import sd

SANITIZED = "LD_PRELOAD" in os.environ
os.environ["SD_CPU_FLAGS"] = "-O0 -DSD_LANES=1"
SOURCE = """[shader("compute")] [numthreads(8, 1, 1)]
void add(uint3 id: SV_DispatchThreadID, uniform RWStructuredBuffer<int> x) { x[id.x] += STEP; }"""


def add(step, count=8):
    x = np.zeros(count, np.int32)
    sd.load(SOURCE, "cpu", defines={"STEP": step}).add(count, x=x)
    return set(x.tolist())


class Cache(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder = self.scratch / "a cache" / "sd"
        compiler = self.scratch / "cc"
        compiler.write_text(f'#!/bin/sh\necho >> {self.scratch}/calls\nunset LD_PRELOAD\nexec cc "$@"\n')
        compiler.chmod(0o755)
        (self.scratch / "calls").touch()
        os.environ.update(SD_CACHE_DIR=str(self.folder), CC=str(compiler), SD_CACHE_MB="")

    def compiles(self):
        return len((self.scratch / "calls").read_text())

    def entries(self):
        return sorted(self.folder.iterdir())

    def test_only_a_change_compiles_again(self):
        self.assertEqual([add(1), add(1), self.compiles(), add(2), add(1), self.compiles()], [{1}, {1}, 1, {2}, {1}, 2])
        with (self.scratch / "cc").open("a") as compiler:
            compiler.write("# a new version\n")
        self.assertEqual([add(1), self.compiles()], [{1}, 3])

    def test_damage_is_repaired(self):
        add(1)
        [entry] = self.entries()
        sound = entry.read_bytes()
        add(2)
        [other] = set(self.entries()) - {entry}
        flipped = sound[:4200] + bytes([sound[4200] ^ 1]) + sound[4201:]
        for damaged in (b"", sound[: len(sound) // 2], flipped, other.read_bytes()):
            entry.write_bytes(damaged)
            before = self.compiles()
            self.assertEqual([add(1), add(1), self.compiles() - before], [{1}, {1}, 1])
        for replace in (Path.mkdir, os.mkfifo):
            entry.rmdir() if entry.is_dir() else entry.unlink()
            replace(entry)
            self.assertEqual(add(1), {1})

    def test_a_folder_that_cannot_be_written_only_costs_time(self):
        (self.scratch / "a cache").write_text("a file stands where a folder should")
        self.assertEqual([add(1), add(1), self.compiles()], [{1}, {1}, 2])

    def test_what_was_used_least_lately_goes_first(self):
        add(1)
        [first] = self.entries()
        abandoned, foreign = first.with_name(first.name + ".a1b2c3"), self.folder / "notes"
        abandoned.write_bytes(first.read_bytes()[:-100])
        foreign.write_bytes(bytes(1 << 20))
        add(2)
        for age, path in enumerate(self.entries()):
            os.utime(path, (age, age))
        os.environ["SD_CACHE_MB"] = str(2.5 * first.stat().st_size / (1 << 20))
        self.assertEqual([add(1), add(3), add(1), self.compiles()], [{1}, {3}, {1}, 3])
        self.assertEqual((len(self.entries()), abandoned.exists(), foreign.exists()), (3, False, True))

    def test_eight_processes_fill_it_at_once(self):
        os.environ["SD_CACHE_MB"] = "0.04"  # so that they also remove each other's entries
        commands = [[sys.executable, __file__, "--add", *(str((i + k) % 3) for k in range(3))] for i in range(8)]
        children = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for command in commands]
        for command, child in zip(commands, children, strict=True):
            self.assertEqual(child.communicate()[0].split(), [f"{{{step}}}" for step in command[3:]])


class Processes(unittest.TestCase):
    def setUp(self):
        os.environ.update(SD_CACHE_MB="0", CC="env -u LD_PRELOAD cc")

    def test_processes_can_keep_their_sums_atomic(self):
        source = """[shader("compute")] [numthreads(64, 1, 1)]
        void add(uint id: SV_DispatchThreadID, uniform RWStructuredBuffer<float> totals)
        { for (uint k = 0; k < 1024; k++) InterlockedAdd(totals[(id + k) % 4], 1.0); }"""
        totals = np.frombuffer(mmap.mmap(-1, 16), np.float32)
        self.enterContext(patch.dict(os.environ, SD_CPU_FLAGS="-O0 -DSD_LANES=1 -DSD_ALONE=0"))
        module = sd.load(source, "cpu")
        module.add(64, totals=totals)
        child = os.fork()
        try:
            for _ in range(200):
                module.add(64, totals=totals)
        finally:
            if not child:
                os._exit(0)
        os.waitpid(child, 0)
        self.assertEqual(set(totals.tolist()), {401 * 64 * 256})

    def test_a_forked_child_has_threads_of_its_own(self):
        kernel = sd.load(SOURCE, "cpu", defines={"STEP": 1}).add
        x = np.zeros(1 << 18, np.int32)
        kernel(len(x), x=x)
        child = os.fork()
        kernel(len(x), x=x)
        if not child:
            os._exit(int(x.min() != 2 or x.max() != 2))
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_a_kernel_may_need_more_stack_than_its_caller_has(self):
        source = """[shader("compute")] [numthreads(1, 1, 1)]
        void deep(uniform RWStructuredBuffer<int> x) {
            ELEMENT room[16000000], more[16000000];
            for (int i = 0; i < x[0]; i++) room[i] = more[i] = i;
            x[1] = int(room[x[1]] + more[x[1]]);
        }"""
        x = np.array([4_000_000, 77], np.int32)
        sd.load(source, "cpu", defines={"ELEMENT": "int"}).deep(1, x=x)
        self.assertEqual(x[1], 154)
        too_deep = sd.load(source, "cpu", defines={"ELEMENT": "int64_t"}).deep
        self.assertRaisesRegex(sd.CompileError, "variables take 244 MiB", too_deep, 1, x=x)

    @unittest.skipIf(SANITIZED, "the sanitizer holds on to what is freed")
    def test_launches_do_not_grow_memory(self):
        kernel = sd.load(SOURCE, "cpu", defines={"STEP": 1}).add
        x = np.zeros(8, np.int32)
        peaks = []
        for count in (1000, 1_000_000):
            for _ in range(count):
                kernel(8, x=x)
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
        self.assertEqual(x[7], 1_001_000)
        self.assertLess(peaks[1] - peaks[0], 4096)  # KiB, so four bytes a launch


if sys.argv[1:2] == ["--add"]:
    print(*(add(int(step)) for step in sys.argv[2:]))
else:
    unittest.main()
