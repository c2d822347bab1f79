"""Compiles the CUDA on standard input with NVRTC, which lies beside nvcc and needs no GPU."""

import ctypes
import shutil
import sys
from pathlib import Path

toolkit = Path(shutil.which("nvcc")).resolve().parent.parent
nvrtc = ctypes.CDLL(str(next(toolkit.glob("lib*/libnvrtc.so"), "libnvrtc.so")))
program = ctypes.c_void_p()
nvrtc.nvrtcCreateProgram(ctypes.byref(program), sys.stdin.buffer.read(), b"kernel.cu", 0, None, None)
failed = nvrtc.nvrtcCompileProgram(program, 2, (ctypes.c_char_p * 2)(b"-arch=compute_90", b"-std=c++17"))
size = ctypes.c_size_t()
nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
log = ctypes.create_string_buffer(size.value)
nvrtc.nvrtcGetProgramLog(program, log)
sys.exit(log.value.decode() if failed else 0)
