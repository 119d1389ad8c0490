"""A stand-in for the part of PYNQ that the driver uses.

Its "bitstream" is card.cpp as a shared library.
"""

import ctypes
import json
import mmap
import re
from pathlib import Path

import numpy as np

_REPORT = json.loads(Path("report.json").read_text())
_PORTS = [port["name"] for port in _REPORT["ports"]]
_POINTERS = re.findall(r"m_axi port=(\w+)", Path(f"{_REPORT['top']}.cpp").read_text())
_BASE = 0x10
_ADDRESSES = []  # of the buffers


class Overlay:
    def __init__(self, bitstream):
        MMIO.card = ctypes.CDLL(bitstream).card
        registers = {
            name + suffix: {"address_offset": _BASE + 8 * position + 4 * word}
            for position, name in enumerate(_PORTS)
            for word, suffix in enumerate(("_1", "_2") if name in _POINTERS else ("",))
        }
        type = f"xilinx.com:hls:{_REPORT['top']}:1.0"
        self.ip_dict = {
            "ip": {"type": type, "registers": registers, "phys_addr": 0, "addr_range": 0}
        }


class MMIO:
    def __init__(self, address, length):
        self.words = np.zeros(_BASE // 4 + 2 * len(_PORTS), np.uint32)

    def write(self, offset, word):
        self.words[offset // 4] = word
        if (offset, word) == (0, 1):
            values = self.words[_BASE // 4 :].view(np.uint64)
            registers = values.ctypes.data + 8 * np.arange(len(values), dtype=np.uint64)
            addresses = np.where(np.isin(values, _ADDRESSES), values, registers)
            self.card(ctypes.c_void_p(addresses.ctypes.data))
            self.words[0] = 2

    def read(self, offset):
        return int(self.words[offset // 4])


class _Buffer(np.ndarray):
    """What the design sees is apart from what Python sees, as behind a cache."""

    def flush(self):
        self.memory = np.frombuffer(mmap.mmap(-1, self.nbytes), self.dtype)  # it is aligned
        self.memory[:] = self
        self.device_address = self.memory.ctypes.data
        _ADDRESSES.append(self.device_address)

    def invalidate(self):
        self[:] = self.memory

    def freebuffer(self):
        del self.memory


def allocate(shape, dtype):
    return np.zeros(shape, dtype).view(_Buffer)
