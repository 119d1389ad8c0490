"""Random variations on what people write: stencils, rejection loops, maps, products, reductions.

Kernels made of random statements seldom have the regular addresses that the strongest optimisations
need. These do, and they too stay free of races when a statement is deleted.
"""

import itertools
import math

from kernel_tree import Kernel, Statement
from random_integers import Integers

_TYPES = ("float", "float", "float", "int", "unsigned", "unsigned char", "short", "double")
_DRAW = "state = state * 1664525u + 1013904223u;"  # its full period ends every rejection loop


def _plus(text, offset):
    return f"{text} + {offset}".replace("+ -", "- ").removesuffix(" + 0")


class Patterns:
    def __init__(self, random, block, rank, wraps):
        """The grid and the block have `rank` dimensions. With `wraps`, a guard may be a hash."""
        self.integers = Integers(random, random.choice("xy"[:rank])) if wraps else None
        self.random, self.pick, self.block, self.rank = random, random.choice, block, rank
        self.axes, self.threads = "xyz"[:rank], math.prod(block)
        self.sizes = ("n",) if rank == 1 else ("cols", "rows", "planes")[:rank]
        self.pitch = self.pick(("cols", "cols", "pitch")) if rank == 2 else "cols"
        self.types = {name: self.pick(_TYPES) for name in ("in0", "in1", "out0", "out1")}
        if random.random() < 0.6:
            self.types = dict.fromkeys(self.types, self.types["in0"])
        is_real = {"float", "double"} & set(self.types.values())
        self.sum_type = "float" if is_real else "unsigned"
        if is_real:  # a float outside an integer's range would be undefined
            self.types |= {n: "float" for n in ("out0", "out1") if self.types[n] != "double"}
        self.declarations = [
            *((a, f"int {a} = blockIdx.{a} * blockDim.{a} + threadIdx.{a};") for a in self.axes),
            ("acc", f"{self.sum_type} acc = 0;"),
        ]

    def kernel(self):
        kinds = [self.stencil] * 4 + [self.map] * 2
        if self.rank == 1:
            kinds += [self.rejection] * 3 + [self.reduction] * 2 + [self.flat_image]
        elif self.rank == 2:
            kinds += [self.product, self.product, self.transpose]
        if self.block[0] % 32 == 0:
            kinds += [self.shuffles] * 3
        body = self.pick(kinds)()
        pointers = {n: f"const {t}" if n[0] == "i" else t for n, t in self.types.items()}
        pointers |= {"weights": f"const {self.sum_type}", "counts": "const int"}
        pointers |= {"states": "unsigned", "bins": "unsigned"}
        return Kernel(tuple(self.declarations), tuple(pointers.items()), tuple(body))

    def flat(self, at, padding=(0, 0)):
        """The index of a point, in an image that may have more columns and rows."""
        text = at[-1]
        strides = _plus(self.pitch, padding[0]), _plus("rows", padding[-1])
        for position, stride in reversed(list(zip(at[:-1], strides, strict=False))):
            text = f"({text}) * ({stride}) + {position}"
        return text

    def within(self, at, margins=(0, 0, 0)):
        bounds = zip(at, self.sizes, margins, strict=False)
        return " && ".join(f"{a} >= {m} && {a} < {_plus(size, -m)}" for a, size, m in bounds)

    def guarded(self, body):
        """For the threads inside the image."""
        pairs = list(zip(self.axes, self.sizes, strict=True))
        if self.integers and self.random.random() < 0.3:
            body = [Statement(f"if ({self.integers.guard()}) {{@}}", (tuple(body),))]
        if self.random.random() < 0.4:
            outside = " || ".join(f"{axis} >= {size}" for axis, size in pairs)
            return [Statement(f"if ({outside}) return;\n@", (tuple(body),))]
        inside = " && ".join(f"{axis} < {size}" for axis, size in pairs)
        return [Statement(f"if ({inside}) {{@}}", (tuple(body),))]

    def results(self, index):
        first = self.pick(("= acc", "= acc", "= acc / 3", "+= acc", "= acc > 9 ? 9 : acc"))
        second = self.pick((f"out1[{index}] = acc + acc;", f"if (acc > 1) out1[{index}] = 7;"))
        guard = f"if ({self.integers.guard()}) " if self.integers else ""
        stores = [Statement(f"{guard}out0[{index}] {first};"), Statement(second)]
        return stores[: self.pick((1, 1, 1, 2))]

    def map(self):
        here = self.flat(self.axes)
        shifts = (0, 0, 0, 1, 5, 16, "skew")
        sources = [_plus(here, self.pick(shifts)) for _ in range(3)]
        sources += [f"2 * ({here})", f"counts[{here}] & 63", "blockIdx.x", "x"]
        body = [
            Statement(f"acc = acc * 2 + {self.pick(('in0', 'in1'))}[{self.pick(sources)}];")
            for _ in range(self.pick((1, 2, 3)))
        ]
        body += self.results(self.pick((*[_plus(here, self.pick(shifts))] * 5, f"2 * ({here})")))
        if self.rank == 1 and self.random.random() < 0.3:
            return [Statement("for (; x < n; x += gridDim.x * blockDim.x) {@}", (tuple(body),))]
        return body if self.rank == 1 and self.random.random() < 0.2 else self.guarded(body)

    def stencil(self):
        choices = (1, 1, 2, 3, 8) if self.rank == 1 else (0, 1, 1, 1, 4 - self.rank)
        radii = [self.pick(choices) for _ in self.axes]
        border = self.pick(("interior", "interior", "zero", "clamp", "copy", "padded", "wrap"))
        is_staged = self.rank < 3 and border != "padded" and self.random.random() < 0.3
        if is_staged:
            element = self.declare_tile(radii, "clamp" if border == "clamp" else "zero")

        def tap(name, offsets):
            if is_staged and name == "in0":
                places = zip(self.axes, radii, offsets, strict=True)
                return element([_plus(f"threadIdx.{a} + {r}", d) for a, r, d in places])
            at = [_plus(axis, d) for axis, d in zip(self.axes, offsets, strict=True)]
            return self.point(name, at, border, radii)

        window = list(itertools.product(*(range(-r, r + 1) for r in radii)))
        if self.random.random() < 0.4:
            counters = [f"d{axis}" for axis in self.axes]
            weight = f"weights[{' + '.join(f'{5**k} * ({c} + 8)' for k, c in enumerate(counters))}]"
            text = f"acc += {self.pick((weight, weight, '3'))} * {tap('in0', counters)};"
            if self.random.random() < 0.2:
                text = f"if ({' || '.join(counters)}) {text}"
            for c, radius in zip(counters, radii, strict=True):
                text = f"for (int {c} = -{radius}; {c} <= {radius}; {c}++)\n{text}"
            body = [Statement(text)]
        else:
            chosen = self.random.sample(window, min(len(window), self.pick((2, 3, 5, 9))))
            names = self.pick((["in0"], ["in0"], ["in0", "in0", "in1"]))
            body = [
                Statement(f"acc += {self.pick((1, 2, 3))} * {tap(self.pick(names), offsets)};")
                for offsets in chosen
            ]
        here = self.flat(self.axes)
        body += self.results(here)
        if border in ("interior", "copy"):
            otherwise = f" else out0[{here}] = in0[{here}];" * (border == "copy")
            body = [
                Statement(f"if ({self.within(self.axes, radii)}) {{@}}{otherwise}", (tuple(body),))
            ]
        if not is_staged and self.random.random() < 0.15:
            return self.strided(body)
        return body if border == "interior" else self.guarded(body)

    def strided(self, body):
        """In a grid-stride loop along each axis."""
        text = "{\nacc = 0;@}"
        for a, size in zip(self.axes, self.sizes, strict=True):
            first, step = (
                f"blockIdx.{a} * blockDim.{a} + threadIdx.{a}",
                f"gridDim.{a} * blockDim.{a}",
            )
            text = f"for (int {a} = {first}; {a} < {size}; {a} += {step})\n{text}"
        return [Statement(text, (tuple(body),))]

    def flat_image(self):
        """Threads find their row by division. The width is odd, and may be negative."""
        taps = (
            "acc += in0[x];",
            "if (column > 0) acc += 2 * in0[x - 1];",
            "if (row > 0) acc += 3 * in0[x - width];",
            "if (column < width - 1) acc += in1[row * width + column + 1];",
            "if (row > 1 && column > 1) acc += in0[(row - 2) * width + column - 2];",
        )
        text = "{\nint width = 2 * skew - 3, row = x / width, column = x % width;@}"
        body = (*map(Statement, self.random.sample(taps, 3)), *self.results("x"))
        return self.pick((self.guarded, self.strided))([Statement(text, (body,))])

    def point(self, name, at, border, radii):
        pairs = list(zip(at, self.sizes, strict=True))
        if border == "zero":
            return f"({self.within(at)} ? {name}[{self.flat(at)}] : 0)"
        if border == "padded":
            shifted = [_plus(a, radius) for a, radius in zip(at, radii, strict=True)]
            return f"{name}[{self.flat(shifted, [2 * radius for radius in radii[:2]])}]"
        if border == "clamp":
            form = self.pick(("max(min(A, S - 1), 0)", "(A < 0 || S < 1 ? 0 : A < S ? A : S - 1)"))
            at = [form.replace("A", a).replace("S", size) for a, size in pairs]
        elif border == "wrap":
            at = [f"({a} + 8 * {size}) % {size}" for a, size in pairs]
        return f"{name}[{self.flat(at)}]"

    def declare_tile(self, radii, border):
        """Each block copies its points and their halo to shared memory. Returns its indexer."""
        extents = [size + 2 * radius for size, radius in zip(self.block, radii, strict=False)]
        is_flat = self.rank == 2 and self.random.random() < 0.4
        shape = "".join(f"[{n}]" for n in ([math.prod(extents)] if is_flat else reversed(extents)))

        def element(at):
            if is_flat:
                return f"tile[({at[1]}) * {extents[0]} + {at[0]}]"
            return "tile" + "".join(f"[{index}]" for index in reversed(at))

        at = [
            f"(int)(blockIdx.{a} * blockDim.{a}) + i{a} - {radius}"
            for a, radius in zip(self.axes, radii, strict=True)
        ]
        text = f"{element([f'i{a}' for a in self.axes])} = {self.point('in0', at, border, radii)};"
        for a, extent in zip(self.axes, extents, strict=True):
            text = f"for (int i{a} = threadIdx.{a}; i{a} < {extent}; i{a} += blockDim.{a})\n{text}"
        array = f"__shared__ {self.types['in0']} tile{shape};"
        self.declarations.append(("tile", f"{array}\n{text}\n__syncthreads();"))
        return element

    def rejection(self):
        self.declarations.append(("state", "unsigned state = states[x];"))
        inner = f"do {{\n{_DRAW}\n}} while (state >> 28 > {self.pick((5, 11))});"
        extras = (
            inner,
            "acc += state >> 24;",
            "if ((state >> 20) % 5 == 0) continue;",
            f"if (state >> 30 == 1) {{\n{_DRAW}\nacc += in0[x];\n}}",
            "acc += in1[state >> 27];",
            "if (state >> 26 == 3) break;",
        )
        body = (tuple(map(Statement, self.random.choices(extras, k=self.pick((1, 2, 3))))),)
        place = self.pick(("k * gridDim.x * blockDim.x + x", "x * trips + k"))
        keep = f"out1[{place}] = acc + (state >> 24);"
        loop = self.pick((
            "for (int k = 0; k < trips;) {\nDRAW@if (state >> 29 < 5) {\nKEEP\nk++;\n}\n}",
            "for (int k = 0; k < trips; k++) {\ndo {\nDRAW@} while (state >> 30 == 0);\nKEEP\n}",
            "for (int k = 0; k < counts[x] % 8; k++) {\nDRAW@}",
            "for (int k = counts[x] & 15; k < (counts[x + 1] & 31); k++) {\nacc += in0[k];\nDRAW@}",
            "while (state % 7 != 0) {\nDRAW@}",
        )).replace("DRAW", _DRAW).replace("KEEP", keep)  # fmt: skip
        ending = [Statement("states[x] = state;"), Statement("out0[x] = acc;")]
        body = [Statement(loop, body), *ending[self.pick((0, 0, 1)) :]]
        return body if self.random.random() < 0.5 else self.guarded(body)

    def reduction(self):
        threads, type = self.threads, self.sum_type
        self.declarations.append(("part", f"__shared__ {type} part[{threads}];"))
        load = self.pick((
            "if (x < n) acc = in0[x];",
            "for (int i = x; i < n; i += gridDim.x * blockDim.x) acc += in0[i] * in1[i];",
            "for (int i = threadIdx.x; i < skew; i += blockDim.x) acc += in0[blockIdx.x * n + i];",
        ))  # fmt: skip
        tree = (
            f"part[threadIdx.x] = acc;\nfor (int d = {1 << (threads - 1).bit_length() >> 1}; "
            f"d > 0; d /= 2) {{\n__syncthreads();\n"
            f"if (threadIdx.x < d && threadIdx.x + d < {threads}) "
            f"part[threadIdx.x] += part[threadIdx.x + d];\n}}\n__syncthreads();\nacc = part[0];"
        )
        ends = (
            "if (threadIdx.x == 0) out0[blockIdx.x] = acc;",
            "if (threadIdx.x == 0) atomicAdd(bins, acc > 3 ? 5u : 1u);",
            "if (x < n) atomicAdd(&bins[counts[x] & 15], 1u);",
            "if (x < n) atomicMax(&bins[counts[x] & 3], x);",
            "if (x < n) out1[x] = in0[x] - acc;",
        )
        return [Statement(text) for text in (load, tree, self.pick(ends))]

    def shuffles(self):
        """Every lane that a shuffle reads takes part in it."""
        self.declarations += [
            ("lane", "int lane = threadIdx.x % 32;"),
            ("warp", "int warp = (threadIdx.y * blockDim.x + threadIdx.x) / 32;"),
            ("part", f"__shared__ {self.sum_type} part[32];"),
        ]
        here, inside = self.flat(self.axes), self.within(self.axes)
        down = "for (int d = 16; d > 0; d >>= 1) acc += __shfl_down_sync(~0u, acc, d);"
        steps = (
            down,
            "for (int d = 4; d > 0; d /= 2) acc += __shfl_xor_sync(~0u, acc, d, 8);",
            "for (int d = 1; d < 32; d *= 2) {\nauto below = __shfl_up_sync(~0u, acc, d);\n"
            "if (lane >= d) acc += below;\n}",
            "acc -= __shfl_sync(~0u, acc, 0);",
            f"acc = __shfl_sync(~0u, acc, {inside} ? counts[{here}] : skew);",
            "for (int k = 0; k < trips + warp % 2; k++) acc += __shfl_xor_sync(~0u, acc, k + 1);",
            "if (lane < 16) acc += __shfl_xor_sync(0xffff, acc, 5);\n"
            "else acc = __shfl_sync(0xffff0000, acc + 1, 20);",
            f"{{\n{self.sum_type} own[2] = {{acc, acc + 3}};\n"
            "acc = __shfl_up_sync(~0u, own[lane & 1], 1);\nacc += own[warp & 1];\n}",
            "__syncthreads();\nif (lane == 0) part[warp] = acc;\n__syncthreads();\n"
            f"if (warp == 0) {{\nacc = lane < {self.threads // 32} ? part[lane] : 0;\n{down}\n}}",
        )
        guards = ("@", "@", "@", "if (warp % 2) {@}", "if (blockIdx.x != 1) {@}")
        body = [Statement(f"if ({inside}) acc = in0[{here}];")]
        for step in self.random.choices(steps, k=self.pick((1, 2, 3))):
            guard = "@" if "__syncthreads" in step else self.pick(guards)
            body.append(Statement(guard, ((Statement(step),),)))
        few = self.pick(("lane == 0", "threadIdx.x == 0", "threadIdx.x > 40", "lane % 4 == 1", "1"))
        ends = self.results(here), [Statement("atomicAdd(bins, acc > 3 ? 5u : 1u);")]
        return [*body, Statement(f"if ({few} && {inside}) {{@}}", (tuple(self.pick(ends)),))]

    def product(self):
        """The inner size is `skew`."""
        width, height, _ = self.block
        here = self.flat(self.axes)
        left, right = "in0[y * skew + K]", self.pick(("in1[K * cols + x]", "in1[x * skew + K]"))
        if width != height or self.random.random() < 0.4:
            text = f"for (int K = 0; K < skew; K++) acc += {left} * {right};".replace("K", "k")
            return self.guarded([Statement(text), *self.results(here)])
        lines = [f"__shared__ {self.sum_type} left[{width}][{width}], right[{width}][{width}];"]
        lines.append(f"for (int k = 0; k < skew; k += {width}) {{")
        sides = ("left", left, "x", "y < rows"), ("right", right, "y", "x < cols")
        for name, load, axis, test in sides:
            value = f"{test} && K < skew ? {load} : 0".replace("K", f"(k + threadIdx.{axis})")
            lines.append(f"{name}[threadIdx.y][threadIdx.x] = {value};")
        lines.append(f"__syncthreads();\nfor (int j = 0; j < {width}; j++)")
        lines.append("acc += left[threadIdx.y][j] * right[j][threadIdx.x];\n__syncthreads();\n}")
        return [Statement("\n".join(lines)), *self.guarded(self.results(here))]

    def transpose(self):
        width, height, _ = self.block
        if width != height:
            body = [Statement(f"acc = in0[{self.flat(self.axes)}];"), *self.results("x * rows + y")]
            return self.guarded(body)
        text = f"""__shared__ {self.types["in0"]} tile[{width}][{width + self.pick((0, 1))}];
if (x < cols && y < rows) tile[threadIdx.y][threadIdx.x] = in0[{self.flat(self.axes)}];
__syncthreads();
int column = blockIdx.y * {width} + threadIdx.x, row = blockIdx.x * {width} + threadIdx.y;
if (column < rows && row < cols) {{\nacc = tile[threadIdx.x][threadIdx.y];@}}"""
        return [Statement(text, (tuple(self.results("row * rows + column")),))]
