"""The CUDA source, built for the CPU.

g++ gets one token a line, so the line of an error, an address or an open result names a token.
"""

from __future__ import annotations

import re
from pathlib import Path

from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.source import Loc
from fcuda_py.verify import tools
from fcuda_py.verify.device_code import DeviceCode
from fcuda_py.verify.launch import Fault
from fcuda_py.verify.open_results import Repair, repairs, type_names
from fcuda_py.verify.outline import Item, spots
from fcuda_py.verify.programs import cpu_includes, cpu_items, relies_on_lockstep

_CHECK_ACCESSES = (
    "-fsanitize=kernel-address",
    "--param=asan-instrumentation-with-call-threshold=0",
    "--param=asan-globals=0",
    "--param=asan-stack=0",
)
# Under -fwrapv, the only signed overflow is a division's.
_NOTE_OPEN_RESULTS = (
    "-fsanitize=float-cast-overflow,shift-exponent,integer-divide-by-zero,signed-integer-overflow"
)
_DEBUG = ("-g", "-gdwarf-4")  # with version 5, addr2line may name the wrong file
_LANGUAGE = ("-O0", "-fwrapv", "-fpermissive", "-fno-exceptions", "-fno-threadsafe-statics")
_FILE = "reference.cpp"
_PLACE = re.compile(r"(?:\S*/)?reference\.cpp:(\d+)(?::\d+)?")
_OPEN = {
    "conversion": "converts a real number that is out of the integer's range",
    "shift": "shifts by the width or more",
    "division": "divides the least integer by -1",
}


class Executable:
    """A program whose other side is runtime/machine.cpp."""

    def __init__(self, code: DeviceCode) -> None:
        self._folder = tools.new_folder(self)
        self.path = self._folder / "reference"
        self._markers: Repair = {}
        self._untried: dict[tuple[str, int], list[Repair]] = {}
        while True:
            self.code, self._items = code, cpu_items(code)
            self._lines = [
                (text, spot) for token, spot in spots(self._items) for text in token.split("\n")
            ]
            if not (errors := self._build({})):
                return
            failing = re.findall(rf"^{_PLACE.pattern}: error", errors, re.MULTILINE)
            code = code.without_failing([self._token(int(line)) for line in failing])
            if code == self.code:
                complaint = "g++ cannot build this kernel against fcuda's CPU runtime"
                errors = _PLACE.sub(lambda place: self._token(int(place[1])).place, errors)
                raise Refusal("reference", complaint, Loc(code.source), *tools.first_errors(errors))

    def repair(self, folder: Path) -> bool:
        """Give the GPU's result to what a run in this folder found open. Whether it found any.

        Raises Fault for an operation that cannot be repaired.
        """
        notes = folder / "open_results"
        if not notes.exists():
            return False
        places: dict[tuple[str, int], list[Repair]] = {}
        for note in notes.read_text(errors="replace").splitlines():
            kind, line, file = note.split(" ", 2)
            if file != _FILE:
                raise _left_open(kind, f"within <{Path(file).name}>")
            places[kind, int(line)] = self._repairs(kind, int(line))
        first_choices = {
            item: text for ways in places.values() for way in ways[:1] for item, text in way.items()
        }
        if len(places) > 1 and all(places.values()) and not self._build(first_choices):
            for ways in places.values():
                del ways[0]
            return True
        (kind, number), ways = next(iter(places.items()))  # the rest will be found again
        while ways:
            if not self._build(ways.pop(0)):
                return True
        raise _left_open(kind, self._token(number).place)

    def place_of(self, address: int) -> str:
        """`file:line` for an address of code, or nothing if it is not from the user's text."""
        command = ["addr2line", "-s", "-e", self.path, hex(address)]
        found = _PLACE.match(tools.run(command, self._folder).stdout)
        return Path(self._token(int(found[1])).place).name if found else ""

    def _repairs(self, kind: str, line: int) -> list[Repair]:
        """Those that are yet to be tried."""
        if (kind, line) not in self._untried:
            spot = self._lines[line - 1][1]
            self._untried[kind, line] = repairs(kind, spot, type_names(self._items))
        return self._untried[kind, line]

    def _token(self, line: int) -> Item:
        """The user's token on this line, or the last before it."""
        tokens = (spot.item for _, spot in reversed(self._lines[:line]))
        return next((token for token in tokens if token.file), Item(""))

    def _build(self, repair: Repair) -> str:
        """Returns g++'s complaints if it fails. The program is then as it was, without `repair`."""
        markers = repair | self._markers
        pending = dict(markers)  # a bracket's goes before it opens
        text = "".join(f"{pending.pop(spot.item, '')} {token}\n" for token, spot in self._lines)
        (self._folder / _FILE).write_text(text, encoding="utf-8", errors="surrogateescape")
        flags = [
            *_LANGUAGE,
            *_DEBUG,
            f"-I{tools.RUNTIME_DIR}",
            *_CHECK_ACCESSES,
            _NOTE_OPEN_RESULTS,
        ]
        if relies_on_lockstep(self.code):
            flags.append("-fsanitize-coverage=trace-pc")
        prelude = tools.prelude(cpu_includes(self.code), flags)
        # The linker does not hear of the sanitizers, since their handlers are ours.
        link = [*tools.fast_linker(), "-no-pie", "reference.o", str(tools.reference_runtime())]
        for step in ([*flags, *prelude, "-c", _FILE], [*link, "-o", "linked"]):
            if (done := tools.run([*tools.GXX, *step], self._folder)).returncode:
                return done.stderr or "g++ was stopped"
        (self._folder / "linked").replace(self.path)
        self._markers = markers
        return ""


def _left_open(kind: str, place: str) -> Fault:
    remedy = "give the operands variables of their own, and the operation a statement"
    return Fault(
        f"{_OPEN[kind]}, in a form that the CPU cannot give the GPU's result; {remedy}", place
    )
