"""Random expressions without undefined behaviour.

Signed values stay small, divisors are positive, and no index is negative.
"""

from dataclasses import dataclass, replace

from random_integers import Integers

FAMILIES = {
    "int": "signed", "short": "signed", "unsigned char": "signed", "long long": "signed",
    "unsigned": "unsigned", "float": "real", "double": "real",
}  # fmt: skip
ELEMENTS = ("int", "int", "float", "float", "unsigned", *FAMILIES)

# (condition, indexes that it makes safe)
GUARDS = (
    ("g < n", ("g", "n - 1 - g")),
    ("g > 0 && g < n - 1", ("g - 1", "g + 1")),
    ("g - 2u < n", ("g - 2",)),
    ("threadIdx.x - 1 < cols", ("threadIdx.x - 1", "b * skew + threadIdx.x - 1")),
    ("x < cols && y < rows", ("y * pitch + x", "y * skew + x", "x * rows + y")),
    ("x >= 1 && y >= 1 && x < cols", ("(y - 1) * skew + x", "y * pitch + x - 1")),
    ("t < nt / 2", ("g + nt / 2",)),
    ("t == 0", ("b",)),
    ("t % 3 != 1", ()),
    ("g < 5 || g >= n", ()),
    ("2 * g + 1 < n", ("2 * g", "2 * g + 1")),
)
_BASES = (
    "g", "g", "g", "t", "x", "y * pitch + x", "y * skew + x", "b", "2 * g", "b * skew + t",
    "x * skew + y", "threadIdx.x", "g * trips", "0",
)  # fmt: skip
_NOT_AFFINE = ("& 15", "& ~3", "% 7", "% (n + 1)", "/ 2", "/ (trips + 1)", ">> 2", "^ 1")
_UNIFORM = ("n > 20", "trips > 2", "b % 2 == 0", "blockIdx.x == 0", "b * nt < n", "skew != 0")


@dataclass(frozen=True)
class Place:
    """What may be written at some point of a kernel."""

    depth: int = 0
    uniform: str = "block"  # block, warp or none: the threads that are sure to be here together
    repeats: bool = False
    exits: str = ""  # who may `break` or `continue`: uniform or any
    counters: tuple[str, ...] = ()  # never negative
    indexes: tuple[str, ...] = ()  # never negative here
    tiles: tuple[tuple[str, str], ...] = ()  # the type of a readable shared array, and an element

    def inside(self, **changes):
        return replace(self, depth=self.depth + 1, **changes)


class Expressions:
    def __init__(self, random, wraps):
        """With `wraps`, guards and indices also use the extreme parameters."""
        self.random, self.pick = random, random.choice
        self.integers = Integers(random, self.pick(("g", "g", "t", "x"))) if wraps else None
        self.inputs = {f"in{i}": self.pick(ELEMENTS) for i in range(self.pick((1, 2, 3)))}
        self.variables = {f"v{i}": self.pick(ELEMENTS) for i in range(self.pick((1, 2, 3)))}

    def chance(self, share):
        return self.random.random() < share

    def affine(self, place):
        terms = [self.pick(_BASES)]
        for counter in place.counters:
            terms.append(
                self.pick(("{}", "{}", "{} * nt", "{} * skew", "{} * n", "0")).format(counter)
            )
        terms.append(self.pick(("0", "0", "0", "1", "2", "17", "trips")))
        return " + ".join(term for term in terms if term != "0") or "0"

    def load(self, place):
        name = self.pick(list(self.inputs))
        type, index, shift = self.inputs[name], self.affine(place), self.pick((1, 2, 5))
        if place.indexes and self.chance(0.6):
            return type, f"{name}[{self.pick(place.indexes)}]"
        if self.integers and self.chance(0.3):
            return type, self.integers.element(name)
        signed = f"(int)({index}) - {shift}"
        column, row = (f"{axis} + {self.pick((-2, -1, 0, 1, *place.counters))}" for axis in "xy")
        stride = self.pick(("pitch", "cols", "skew"))
        inside = f"{column} >= 0 && {column} < cols && {row} >= 0 && {row} < rows"
        return type, self.pick((
            *[f"{name}[{index}]"] * 6,
            f"({index} < n ? {name}[{index}] : 0)",
            f"({signed} >= 0 && {signed} < n ? {name}[{signed}] : 1)",
            f"({index} - {shift}u < n ? {name}[{index} - {shift}u] : 2)",
            f"{name}[max(min({signed}, n - 1), 0)]",
            f"({inside} ? {name}[({row}) * {stride} + {column}] : 0)",
            f"{name}[max(min({row}, rows - 1), 0) * {stride} + max(min({column}, cols - 1), 0)]",
            f"({index} < n ? {name}[n - 1 - ({index})] : 3)",
            *[f"{name}[({index}) {self.pick(_NOT_AFFINE)}]"] * 2,
            f"{name}[({signed}) / 3 + 2]",
            f"{name}[({signed}) % 4 + 3]",
            f"{name}[(unsigned char)({index} + 250)]",
            f"{name}[{self.leaf(place, 'unsigned', loads=False)} % 40]",
        ))  # fmt: skip

    def leaf(self, place, family, loads=True):
        roll = self.random.random()
        if place.tiles and roll < 0.45:
            type, text = self.pick(place.tiles)
        elif loads and roll < 0.6:
            type, text = self.load(place)
        elif roll < 0.85:
            text = self.pick(list(self.variables))
            type = self.variables[text]
        else:
            type, text = (
                "int",
                self.pick(("t", "g", "u", "n", "3", "-7", "own[t % 4]", *place.counters)),
            )
        return self.converted(text, FAMILIES[type], family)

    def converted(self, text, source, family):
        if source == family:
            return text
        if family == "real":
            return f"(float){text}"
        if source == "real":
            text = f"(int)fminf(fmaxf({text} * 16, -999), 999)"
        return f"(unsigned){text}" if family == "unsigned" else f"(short){text}"

    def expression(self, place, family, depth=2):
        if not depth or self.chance(0.3):
            return self.leaf(place, family)
        a, b = (self.expression(place, family, depth - 1) for _ in range(2))
        forms = [
            f"({a} + {b})",
            f"({a} + {b})",
            f"({a} - {b})",
            f"({self.test(place)} ? {a} : {b})",
        ]
        if family == "real":
            return self.pick([*forms, f"({a} * {b})", f"({a} * 0.3f)", f"({a} / 3)"])
        forms += [
            f"({a} ^ {b})",
            f"({a} / 3)",
            f"({a} % 5)",
            f"({a} >> 1)",
            f"({a} / (({b} & 7) + 1))",
        ]
        if family == "unsigned":
            return self.pick([*forms, f"({a} * {b})", f"({a} << ({b} & 31))"])
        return self.pick([*forms, f"({a} * 3)", f"min((int){a}, (int){b})"])

    def value(self, place, type):
        text = self.expression(place, FAMILIES[type])
        return f"{text} % 10007" if FAMILIES[type] == "signed" and text[-1] == ")" else text

    def test(self, place):
        """A condition that may differ between threads."""
        if self.integers and self.chance(0.4):
            return f"({self.integers.guard()})"
        if self.chance(0.4):
            return self.pick(GUARDS)[0]
        return f"{self.leaf(place, 'signed')} {self.pick(('> 3', '< t', '% 2 == 0', '!= 0'))}"

    def uniform_test(self):
        if self.integers and self.chance(0.4):
            return self.integers.uniform_guard()
        return self.pick((*_UNIFORM, "u % 2 == 1", f"{self.pick(list(self.inputs))}[b] > 0"))
