"""usage: nvrtc.py LIBRARY FILE OPTION…   Compiles the file with NVRTC, and prints its log."""

import ctypes
import sys
from pathlib import Path

nvrtc = ctypes.CDLL(sys.argv[1])
program, size = ctypes.c_void_p(), ctypes.c_size_t()
nvrtc.nvrtcCreateProgram(ctypes.byref(program), Path(sys.argv[2]).read_bytes(), b"kernels.cu", 0, None, None)
options = [option.encode() for option in sys.argv[3:]]
status = nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
log = ctypes.create_string_buffer(size.value)
nvrtc.nvrtcGetProgramLog(program, log)
print(log.value.decode())
sys.exit(status)
