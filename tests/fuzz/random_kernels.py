"""Random CUDA kernels that are free of races and of undefined behaviour by construction.

- An output has one map from threads to elements, and every access to it goes through that map.
- A shared array belongs to one stage, which holds the barriers that it needs.
- Barriers stand under block-uniform control, warp operations under warp-uniform control.

All of this still holds when a statement is deleted, which is how failures are shrunk.
"""

import math
from dataclasses import replace

from kernel_tree import Kernel, Statement
from random_expressions import ELEMENTS, FAMILIES, GUARDS, Expressions, Place
from random_integers import Integers

# Each may use those before it. Only the ones that a kernel mentions are declared.
_COORDINATES = {
    "nt": "blockDim.x * blockDim.y * blockDim.z",
    "t": "(threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x",
    "b": "blockIdx.y * gridDim.x + blockIdx.x",
    "total": "gridDim.x * gridDim.y * nt",
    "g": "b * nt + t",
    "x": "blockIdx.x * blockDim.x + threadIdx.x",
    "y": "(blockIdx.y * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y",
    "lane": "t % 32",
    "lanes": "min(32, nt - t / 32 * 32)",
    "mask": "0xffffffffu >> (32 - lanes)",
}
_ONE_DIMENSION = {
    "nt": "blockDim.x",
    "t": "threadIdx.x",
    "b": "blockIdx.x",
    "total": "gridDim.x * nt",
}

# (condition, element), where J is 0 or 1. No two threads meet on an element.
_OWNERSHIPS = (
    ("", "g"), ("", "g"), ("g < n", "g"), ("g < n", "g"), ("", "g + 3"), ("", "2 * g + J"),
    ("", "3 * g + J"), ("", "J * total + g"), ("", "total - 1 - g"), ("g < n", "n - 1 - g"),
    ("g < n", "J * n + g"), ("", "g ^ 1"), ("", "t * gridDim.x * gridDim.y + b"),
    ("g >= 2 && g < n", "g - 2"), ("g % 2 == 0", "g / 2"), ("t == 0", "b"),
    ("t < 3", "3 * b + t"), ("", "b * nt + nt - 1 - t"), ("", "g * (skew + 1)"),
    ("x < cols && y < rows", "y * pitch + x"), ("x < cols && y < rows", "y * pitch + x"),
    ("x < cols && y < rows", "y * cols + x"), ("x < cols && y < rows", "x * rows + y"),
    ("x > 0 && y > 0 && x < cols - 1 && y < rows - 1", "y * pitch + x"),
    ("x <= y && x < skew", "y * skew + x"),
)  # fmt: skip


class Generator(Expressions):
    def __init__(self, random, block, flat, wraps):
        """`flat` promises that the grid and the block have one dimension."""
        super().__init__(random, wraps)
        self.block, self.threads = block, math.prod(block)
        self.returns = random.random() < 0.25  # threads may leave while others go on
        self.names = 0
        self.outputs = {f"out{i}": self.pick(ELEMENTS) for i in range(self.pick((1, 2)))}
        self.owners = {name: self.pick(_OWNERSHIPS) for name in self.outputs}
        if wraps:
            self.owners["out0"] = Integers(random, "g").ownership()
        self.atomic = self.pick(("atomicAdd", "atomicAdd", "atomicMax", "atomicXor", "atomicOr"))
        coordinates = _COORDINATES | (_ONE_DIMENSION if flat else {})
        self.declarations = [(n, f"const int {n} = {value};") for n, value in coordinates.items()]
        self.declarations += [("u", "int u = trips + 1;"), ("own", "int own[4] = {1, 2, t, 4};")]
        for name, type in self.variables.items():
            self.declarations.append((name, f"{type} {name} = {self.pick(('0', '1', 't', 'g'))};"))

    def kernel(self):
        body = self.body(Place(), self.pick((1, 2, 3, 4, 5)))
        results = [Statement(f"last_{name}[g] = {name};") for name in self.variables]
        pointers = {name: f"const {type}" for name, type in self.inputs.items()} | self.outputs
        pointers |= {f"last_{name}": type for name, type in self.variables.items()}
        pointers |= {"bins": "unsigned", "scratch": "int", "strided": "float"}
        body += (self.store(Place()), *results)
        return Kernel(tuple(self.declarations), tuple(pointers.items()), body)

    def fresh(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def body(self, place, length=None):
        return tuple(self.statement(place) for _ in range(length or self.pick((1, 1, 2, 2, 3))))

    def statement(self, place):
        kinds = [self.assign] * 4 + [self.store] * 2 + [self.small_statement]
        if place.exits or self.returns:
            kinds += [self.exit] * 2
        if place.depth < 3:
            kinds += [self.branch, self.branch, self.loop, self.loop, self.divergent_loop]
        if place.uniform != "none":
            kinds.append(self.warp_operation)
        if place.uniform == "block" and place.exits != "any":
            kinds += [self.block_statement] + [self.stage] * (4 if place.depth < 2 else 0)
        return self.pick(kinds)(place)

    def update(self, place, target, type):
        value = self.value(place, type)
        if self.chance(0.4):
            return f"{target} = {value};"
        if FAMILIES[type] == "signed":
            return f"{target} = ({target} + {value}) % 10007;"
        return f"{target} {self.pick(('+=', '+=', '-='))} {value};"

    def assign(self, place):
        return Statement(self.update(place, *self.pick(list(self.variables.items()))))

    def store(self, place):
        name = self.pick(list(self.outputs))
        condition, index = self.owners[name]
        target = f"{name}[{index.replace('J', self.pick('01'))}]"
        text = self.update(place, target, self.outputs[name])
        if self.chance(0.15):
            text = self.take(self.outputs[name], target)
        return Statement(f"if ({condition}) {text}" if condition else text)

    def take(self, type, text):
        """A statement that mixes this value into a variable."""
        name = self.pick(list(self.variables))
        family = FAMILIES[self.variables[name]]
        total = f"{name} + {self.converted(text, FAMILIES[type], family)}"
        return f"{name} = ({total}) % 10007;" if family == "signed" else f"{name} = {total};"

    def small_statement(self, place):
        number, i = self.expression(place, "unsigned", 1), self.fresh("i")
        stride = self.update(replace(place, indexes=(i, f"{i} + 1")), f"strided[{i}]", "float")
        return Statement(self.pick((
            f"{self.atomic}(&bins[{self.pick(('0', 'g % 5', 'b', f'{number} & 7'))}], {number});",
            f"own[{number} & 3] = {self.value(place, 'int')};",
            f"for (int {i} = g; {i} < n; {i} += total) {stride}",
            f"switch ({number} % 4) {{\ncase 0: {self.assign(place)}\n"
            f"case 1: {self.assign(place)} break;\ndefault: {self.assign(place)}\n}}",
        )))  # fmt: skip

    def exit(self, place):
        if place.exits and not (self.returns and self.chance(0.3)):
            test = self.test(place) if place.exits == "any" else self.uniform_test()
            return Statement(f"if ({test}) {self.pick(('break', 'continue'))};")
        test = self.pick(
            ("g >= n", "x >= cols || y >= rows", self.test(place), self.uniform_test())
        )
        return Statement(f"if ({test}) return;")

    def branch(self, place):
        roll = self.random.random()
        divergent = place.inside(uniform="none", exits=place.exits if place.exits == "any" else "")
        if roll < 0.25:
            test, inner = self.uniform_test(), place.inside()
        elif roll < 0.35 and place.uniform != "none":
            test, inner = (
                self.pick(("t < 32", "t / 32 % 2 == 1")),
                replace(divergent, uniform="warp"),
            )
        elif roll < 0.8:
            test, indexes = self.pick(GUARDS)
            body = self.body(replace(divergent, indexes=place.indexes + indexes))
            return Statement(f"if ({test}) {{@}}", (body,))
        elif roll < 0.85:
            label = self.fresh("skip")
            return Statement(
                f"if ({self.test(place)}) goto {label};\n{{@}}\n{label}:;", (self.body(divergent),)
            )
        else:
            test, inner = self.test(place), divergent
        return Statement(f"if ({test}) {{@}} else {{@}}", (self.body(inner), self.body(inner)))

    def loop(self, place):
        k = self.fresh("k")
        text = self.pick((
            "for (int K = 0; K < trips; K++) {@}", "for (int K = 0; K < trips; K++) {@}",
            "for (int K = 0; K < 3; K++) {@}", "for (int K = 0; K < 18; K++) {@}",
            "for (int K = 0; K < cols; K += 4) {@}", "for (int K = trips; K >= 0; K--) {@}",
            "for (unsigned K = 4; K > 0; K >>= 1) {@}", "for (int K = b; K <= trips; K += 2) {@}",
            "{\nint K = 0;\ndo {@} while (++K < trips);\n}",
        ))  # fmt: skip
        together = place.uniform != "none" and place.exits != "any" and self.chance(0.6)
        inner = place.inside(
            repeats=True, counters=(*place.counters, f"(int){k}" if "unsigned" in text else k)
        )
        inner = (
            replace(inner, exits="uniform")
            if together
            else replace(inner, exits="any", uniform="none")
        )
        return Statement(text.replace("K", k), (self.body(inner),))

    def divergent_loop(self, place):
        k, bound = self.fresh("k"), self.leaf(place, "unsigned")
        text = self.pick((
            f"for (int K = 0, end = {bound} % 5; K < end; K++) {{@}}",
            "for (int K = t; K < cols; K += nt) {@}", "for (int K = g; K < n; K += total) {@}",
            "for (int K = 0; K <= t % 4; K++) {@}",
            "for (int K = max(g - 2, 0); K < min(g + 2, n); K++) {@}",
            f"{{\nint K = {bound} % 16;\nwhile ((K /= 2) > 0) {{@}}\n}}",
        ))  # fmt: skip
        inner = place.inside(
            uniform="none", exits="any", counters=(*place.counters, k), indexes=(*place.indexes, k)
        )
        return Statement(text.replace("K", k), (self.body(inner),))

    def warp_operation(self, place):
        name, type = self.pick(list(self.variables.items()))
        test = self.test(place)
        forms = [
            self.take("unsigned", f"__ballot_sync(mask, {test})"),
            self.take("int", f"__{self.pick(('any', 'all'))}_sync(mask, {test})"),
            f"{{\nconst bool joins = {test};\nconst unsigned some = __ballot_sync(mask, joins);\n"
            f"if (joins) {self.take(type, f'__shfl_sync(some, {name}, __ffs(some) - 1)')}\n}}",
        ]
        if not self.returns:
            forms.append(self.take(type, f"__shfl_sync(mask, {name}, (lane + u) % lanes)"))
        if not self.returns and self.threads % 32 == 0:
            direction, width = self.pick(("up", "down", "xor")), self.pick((8, 32))
            forms += [self.take(type, f"__shfl_{direction}_sync(~0u, {name}, 3, {width})")] * 2
        return Statement(self.pick(forms))

    def block_statement(self, place):
        neighbour = self.pick(("nt - 1 - t", "(t + 1) % nt", "max(t - 1, 0)", "0"))
        return Statement(self.pick((
            "__syncthreads();", "__syncthreads();", "u = (u * 3 + b) % 5;",
            self.take("int", f"__syncthreads_count({self.test(place)})"),
            f"{self.update(place, 'scratch[g]', 'int')}\n__syncthreads();\n"
            f"{self.take('int', f'scratch[b * nt + {neighbour}]')}\n__syncthreads();",
        )))  # fmt: skip

    def stage(self, place):
        """Fill a shared array, wait, and read it."""
        s, type = self.fresh("s"), self.pick(ELEMENTS)
        kinds = (
            self.slots,
            self.slots,
            self.halo,
            self.plane,
            self.tree,
            self.scan,
            self.histogram,
        )
        type, shape, fill, elements = self.pick(kinds)(place, s, type)
        declaration = f"__shared__ {type} {s}{''.join(f'[{size}]' for size in shape)};"
        if self.returns:  # those who have left write nothing
            element = f"[i / {shape[1]}][i % {shape[1]}]" if shape[1:] else "[i]"
            declaration += f"\nfor (int i = t; i < {math.prod(shape)}; i += nt) {s}{element} = 1;"
            declaration += "\n__syncthreads();"
        self.declarations.append((s, declaration))
        tiles = tuple((type, f"{s}{element}") for element in self.random.choices(elements, k=2))
        inner = place.inside(exits="", tiles=place.tiles + tiles)
        body = (Statement(self.take(*tiles[0])), *self.body(inner))
        again = "\n__syncthreads();" if place.repeats else ""
        return Statement(f"{fill}\n__syncthreads();\n{{@}}{again}", (body,))

    def slots(self, place, s, type):
        slot = self.pick(("t", "t", "nt - 1 - t", "(t + 3) % nt"))
        others = ["t", "t", "nt - 1 - t", "max(t - 1, 0)", "min(t + 1, nt - 1)", "0", "t / 2"]
        others += ["u % nt", "t & ~3", *(f"{counter} % nt" for counter in place.counters)]
        return (
            type,
            [self.threads],
            f"{s}[{slot}] = {self.value(place, type)};",
            [f"[{i}]" for i in others],
        )

    def halo(self, place, s, _):
        name, radius = self.pick(list(self.inputs)), self.pick((1, 2, 4))
        at = f"b * nt + i - {radius}"
        value = self.pick(
            (f"{at} >= 0 && {at} < n ? {name}[{at}] : 0", f"{name}[max(min({at}, n - 1), 0)]")
        )
        fill = f"for (int i = t; i < nt + {2 * radius}; i += nt) {s}[i] = {value};"
        return (
            self.inputs[name],
            [self.threads + 2 * radius],
            fill,
            [f"[t + {d}]" for d in range(2 * radius + 1)],
        )

    def plane(self, place, s, type):
        width, height = self.block[0], self.threads // self.block[0]
        row = "threadIdx.y" if self.block[2] == 1 else "t / blockDim.x"
        fill = f"{s}[{row}][threadIdx.x] = {self.value(place, type)};"
        elements = [f"[{row}][threadIdx.x]", f"[threadIdx.x % {height}][{row} % {width}]",
                    f"[{row}][0]", f"[{height - 1}][threadIdx.x]"]  # fmt: skip
        return type, [height, width + self.pick((0, 1))], fill, elements

    def tree(self, place, s, _):
        type = self.pick(("unsigned", "float"))
        top = 1 << (self.threads - 1).bit_length() >> 1
        loop, test = self.pick((
            (f"int d = {top}; d > 0; d >>= 1", "t < d && t + d < nt"),
            ("int d = 1; d < nt; d *= 2", "t % (2 * d) == 0 && t + d < nt"),
        ))  # fmt: skip
        step = f"__syncthreads();\nif ({test}) {s}[t] += {s}[t + d];"
        fill = f"{s}[t] = {self.value(place, type)};\nfor ({loop}) {{\n{step}\n}}"
        return type, [self.threads], fill, ["[0]", "[t]"]

    def scan(self, place, s, _):
        type = self.pick(("unsigned", "float"))
        fill = (
            f"{s}[t] = {self.value(place, type)};\nfor (int d = 1; d < nt; d *= 2) {{\n"
            f"__syncthreads();\nconst {type} left = t >= d ? {s}[t - d] : 0;\n"
            f"__syncthreads();\n{s}[t] += left;\n}}"
        )
        return type, [self.threads], fill, ["[t]", "[nt - 1]"]

    def histogram(self, place, s, _):
        fill = (
            f"for (int i = t; i < 8; i += nt) {s}[i] = 0;\n__syncthreads();\n"
            f"atomicAdd(&{s}[{self.expression(place, 'unsigned', 1)} & 7], 1u + t);"
        )
        return "unsigned", [8], fill, ["[t % 8]", "[3]"]
