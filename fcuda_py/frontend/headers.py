"""Which file an `#include` means.

The headers of C, C++ and CUDA are never read, even where `-I` points at them: the prelude stands
in for them, so a translation does not depend on what the machine has installed.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

_SYSTEM = re.compile(
    r"""c?(assert|complex|ctype|errno|fenv|float|inttypes|limits|locale|math|signal|stdarg|stdbool
          |stddef|stdint|stdio|stdlib|string|time)(\.h)?
      | c?(iso646|setjmp|stdalign|tgmath|uchar|wchar|wctype)(\.h)?
      | algorithm|any|array|atomic|bit|bitset|charconv|chrono|codecvt|condition_variable|deque
      | exception|execution|filesystem|(forward_|initializer_)?list|functional|future|iomanip|ios
      | iosfwd|iterator|(unordered_)?(map|set)|memory|(shared_)?mutex|new|numeric|optional|queue
      | random|ratio|regex|stack|stdexcept|(f|s|i|o|io|str)stream|streambuf|string_view
      | system_error|thread|tuple|type(_traits|index|info)|utility|valarray|variant|vector
      | (alloca|conio|direct|dirent|dlfcn|endian|io|libgen|process|sched|semaphore|tchar|termios
          |values|\w*intrin|(bits|linux|arpa|netinet)/[\w+]+|channel_descriptor|common_functions
          |cuda_(pipeline\w*|awbarrier\w*|gl_interop|occupancy|device_runtime_api|surface_types)
          |crt/\w+|library_types|surface_(functions|types)|texture_indirect_functions)\.h
      | (malloc|memory|unistd|sys/\w+|builtin_types|cooperative_groups(/\w+)?|cuComplex|mma
          |cuda(_runtime(_api)?|_fp8|_fp16|_bf16|_profiler_api|_texture_types)?|driver_(functions|types)
          |device_(atomic_functions|functions|launch_parameters|types)|host_defines
          |math_(constants|functions)|sm_\d+_\w+|texture_(fetch_functions|types)
          |vector_(functions|types)|cu(blas|dnn|fft|rand|solver|sparse)\w*|getopt|fcntl|omp
          |pthread|strings|windows)\.h""",
    re.VERBOSE,
)
_MARKS_OF_A_TOOLCHAIN = ("stdio.h", "cuda_runtime_api.h", "cstdio")


def is_system_header(name: str) -> bool:
    return _SYSTEM.fullmatch(name) is not None


def find_header(name: str, folders: Sequence[Path]) -> Path | None:
    """The first file of this name in the folders. Windows' spellings are tried last."""
    portable = name.replace("\\", "/")
    for folder in folders:
        path = folder / portable
        if os.path.isfile(path) and not _in_toolchain(path, portable):
            return path
    if is_system_header(name):
        return None
    for folder in folders:
        twin = _in_another_case(folder / portable)
        if twin and not _in_toolchain(twin, portable):
            return twin
    return None


def _in_toolchain(path: Path, name: str) -> bool:
    levels = 1 if ".." in name or os.path.isabs(name) else name.count("/") + 1
    folders = list(path.parents)[:levels]
    return any(os.path.isfile(f / mark) for f in folders for mark in _MARKS_OF_A_TOOLCHAIN)


def _in_another_case(path: Path) -> Path | None:
    try:
        names = [name for name in os.listdir(path.parent) if name.lower() == path.name.lower()]
    except (OSError, ValueError):
        return None
    twin = path.parent / names[0] if len(names) == 1 else None
    return twin if twin and os.path.isfile(twin) else None
