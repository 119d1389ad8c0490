"""Random kernels about the limits of numbers: wrapping, shifts, conversions and divisions.

Where C++ leaves a result open, the kernel asserts that it is the GPU's, spelt out in defined
operations. A fault then shows even if the design and the reference share it.
"""

from kernel_tree import Kernel, Statement
from random_integers import Integers

_LIMITS = {
    "signed char": (8, True), "unsigned char": (8, False),
    "short": (16, True), "unsigned short": (16, False),
    "int": (32, True), "unsigned": (32, False),
    "long long": (64, True), "unsigned long long": (64, False),
}  # fmt: skip
_WORDS = ("int", "unsigned", "long long", "unsigned long long")


def _clamped(value, bits, signed):
    """A double that is no NaN, as an integer of that type."""
    low = -(1 << bits - 1) if signed else 0
    end, type = low + (1 << bits), "long long" if signed else "unsigned long long"
    inner = f"{value} >= {end}.0 ? ({type}){end - 1}ull : ({type}){value}"
    return f"({value} <= {low}.0 ? ({type})({low + 1}ll - 1) : {inner})"


class Arithmetic:
    def __init__(self, random, block):
        """The grid and the block have one dimension."""
        self.random, self.pick, self.threads = random, random.choice, block[0]
        self.index = self.pick(("int", "int", "unsigned", "unsigned", "size_t", "long long"))
        self.element = self.pick(("float", "int", "unsigned", "unsigned long long", "short"))
        self.integers = Integers(random, "i")
        self.outputs = {}

    def kernel(self):
        kinds = [self.guarded] * 5 + [self.ring] * 3 + [self.gather, self.loop, self.stencil] * 2
        kinds += [self.shared_ring, self.shared_ring, self.strided, self.count]
        kinds += [self.shift, self.conversion, self.conversion, self.division]
        body = tuple(Statement(self.pick(kinds)()) for _ in range(self.pick((1, 1, 2, 3))))
        wide = self.pick(("", f"({self.index})"))
        declarations = (
            ("t", f"const {self.index} t = threadIdx.x;"),
            ("i", f"const {self.index} i = {wide}blockIdx.x * blockDim.x + threadIdx.x;"),
        )
        inputs = {"in0": self.element, "counts": "int", "reals": "float"}
        pointers = {name: f"const {type}" for name, type in inputs.items()} | self.outputs
        return Kernel(declarations, tuple(pointers.items()), body)

    def output(self, type=None):
        self.outputs[name := f"out{len(self.outputs)}"] = type or self.element
        return name

    def value(self):
        return self.pick(
            ("in0[i]", "in0[i]", "in0[i + 1] + 1", "7", f"{self.integers.word()} % 97")
        )

    def guarded(self):
        guard = self.integers.guard()
        test = self.pick((guard, f"i < n && ({guard})", f"({guard}) && ({self.integers.guard()})"))
        store = f"{self.output()}[i] {self.pick(('=', '=', '+='))} {self.value()};"
        return self.pick(
            (f"if ({test}) {store}", f"if ({test}) {store}", f"if (!({test})) {store}")
        )

    def ring(self):
        condition, index = self.integers.ownership()
        return f"if ({condition}) {self.output()}[{index}] = {self.value()};"

    def gather(self):
        reads = " + ".join(self.integers.element("in0") for _ in range(self.pick((1, 1, 2))))
        return f"{self.pick(('', 'if (i < n) '))}{self.output()}[i] = {reads};"

    def count(self):
        return f"if ({self.integers.guard()}) atomicAdd(&{self.output('int')}[i & 3], 1);"

    def loop(self):
        before, head = self.integers.loop()
        term = self.pick(("K % 11", "counts[K & 63]", "counts[(size_t)K % 100]", "1"))
        store = f"{self.output('unsigned')}[i] = sum;"
        return f"{{\nunsigned sum = 0;\n{before}\n{head} sum = sum * 3 + {term};\n{store}\n}}"

    def strided(self):
        guard = Integers(self.random, "k").guard()
        head = f"for ({self.index} k = i; k < n; k += gridDim.x * blockDim.x)"
        return f"{head} if ({guard}) {self.output()}[k] = in0[k];"

    def stencil(self):
        radius, word = self.pick((1, 1, 2)), self.pick(("unsigned", "size_t"))
        taps = [f"i + {d}".replace("+ -", "- ") for d in range(-radius, radius + 1)]
        if self.random.random() < 0.5:
            terms = " + ".join(f"(({word})({tap}) < n ? in0[{tap}] : 0)" for tap in taps)
            return f"if (i < n) {self.output()}[i] = {terms};"
        inside = self.pick((
            f"n >= {2 * radius} && ({word})i - {radius} < ({word})n - {2 * radius}",
            f"i >= {radius} && i < n && ({self.integers.guard()})",
            f"i >= {radius} && i < n && (long long)i <= until && (int)i <= most",
        ))  # fmt: skip
        return f"if ({inside}) {self.output()}[i] = {' + '.join(f'in0[{t}]' for t in taps)};"

    def shared_ring(self):
        other = self.pick(
            (Integers(self.random, "t").word(), "((size_t)t - 1)", "((unsigned)t - 3)")
        )
        return (
            f"{{\n__shared__ {self.element} s[{self.threads}];\ns[t] = in0[i] + 1;\n"
            f"__syncthreads();\n{self.output()}[i] = s[{other} % {self.threads}];\n}}"
        )

    def checked(self, type, operands, plain, spelt_out):
        check = f"assert(result == ({type})({spelt_out}));\n" if self.random.random() < 0.7 else ""
        store = f"{self.output(type)}[i] = result;"
        return f"{{\n{operands}\nconst {type} result = {plain};\n{check}{store}\n}}"

    def shift(self):
        type, op = self.pick(_WORDS), self.pick(("<<", ">>"))
        bits, signed = _LIMITS[type]
        count = self.pick(("bits", "i", "counts[i]", "bits + i % 3", "i & 63", "32 - i % 33"))
        operands = f"const {type} x = {self.integers.word()} | 1;\nconst int by = {count};"
        beyond = "x < 0 ? -1 : 0" if signed and op == ">>" else "0"
        inside = "x >> by" if op == ">>" else "(unsigned long long)x << by"
        spelt_out = f"by >= 0 && by < {bits} ? ({type})({inside}) : ({type})({beyond})"
        return self.checked(type, operands, f"x {op} by", spelt_out)

    def conversion(self):
        type = self.pick(list(_LIMITS))
        source = self.pick(("float", "float", "double", "__half", "__nv_bfloat16"))
        bits, signed = _LIMITS[type]
        value = self.pick((
            "reals[i] * gain", "reals[i] * gain", "(int)i - gain", "(int)i * 2.5f - 40",
            "fminf(fmaxf(reals[i] * gain, -300), 300)", "reals[i] * gain * gain - gain * gain",
        ))  # fmt: skip
        exact = "x" if source == "double" else "(float)x"
        operands = f"const {source} x = (float)({value});\nconst double exact = {exact};"
        through = bits if source.startswith("__") else max(bits, 32)
        of_nan = f"1ull << {through - 1}" if bits == 64 or source == "double" else "0"
        spelt_out = f"exact != exact ? {of_nan} : {_clamped('exact', through, signed)}"
        return self.checked(type, operands, self.pick(("x", f"({type})x")), spelt_out)

    def division(self):
        type, dividend = self.pick((("int", "least"), ("long long", "since")))
        operands = f"const {type} x = i % 2 ? {dividend} : counts[i], by = counts[i + 1] % 3 | 1;"
        op, of_minus_one = self.pick((("/", "0ull - x"), ("%", "0")))
        spelt_out = f"by == -1 ? ({type})({of_minus_one}) : x {op} by"
        return self.checked(type, operands, f"x {op} by", spelt_out)
