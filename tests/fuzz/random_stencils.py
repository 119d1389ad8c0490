"""Stencils as they are written for a GPU: halo tiles, marching planes, strides and periods."""

from kernel_tree import Kernel, Statement

_BLOCKS = (8, 4, 1), (16, 2, 1), (4, 4, 1), (8, 8, 1), (5, 3, 1)
_INSIDE = "x < cols && y < rows"


class Stencils:
    """A kernel on a 2D grid, which is free of races in every launch."""

    def __init__(self, random):
        self._random, self.block = random, random.choice(_BLOCKS)
        self._type = random.choice(("float", "float", "int"))
        self.step = self.block[:2]  # from one block's results to the next's

    def kernel(self):
        forms = (
            self._halo,
            self._time_steps,
            self._marching,
            self._strided,
            self._periodic,
            self._mixed,
        )
        lines = self._random.choice(forms)()
        width, height = self.step
        declarations = (
            ("tx", "const int tx = threadIdx.x;"),
            ("ty", "const int ty = threadIdx.y;"),
            ("x", f"const int x = blockIdx.x * {width} + tx;"),
            ("y", f"const int y = blockIdx.y * {height} + ty;"),
        )
        type = self._type
        pointers = ("in0", f"const {type}"), ("in1", "const int"), ("out0", type), ("out1", "int")
        return Kernel(declarations, pointers, tuple(map(Statement, lines)))

    def _combined(self, taps):
        """A sum that is sensitive to the order of its terms, and too small to overflow."""
        terms = [f"({tap}) / {2 ** (3 + n % 3)}" for n, tap in enumerate(taps)]
        return " + ".join(terms)

    def _offsets(self, radius):
        every = [(dy, dx) for dy in range(-radius, radius + 1) for dx in range(-radius, radius + 1)]
        return self._random.sample(every, self._random.randint(2, 5))

    def _cell(self, y, x, clamps):
        if clamps:
            return f"in0[min(max({y}, 0), rows - 1) * pitch + min(max({x}, 0), cols - 1)]"
        inside = f"{y} >= 0 && {y} < rows && {x} >= 0 && {x} < cols"
        return f"({inside} ? in0[({y}) * pitch + {x}] : 0)"

    def _halo(self):
        """A tile that holds results of a first step, filled by a loop or by its edge threads."""
        random, (width, height, _) = self._random, self.block
        radius, clamps = random.choice((1, 1, 2)), random.random() < 0.5
        wide, tall, offsets = width + 2 * radius, height + 2 * radius, self._offsets(radius)

        def fill(dy, dx):
            cell = self._cell(f"y + {dy}", f"x + {dx}", clamps)
            return f"tile[ty + {radius + dy}][tx + {radius + dx}] = {cell} / 2;"

        lines = [
            f"__shared__ {self._type} tile[{tall}][{wide}];",
            "if (cols < 1 || rows < 1) return;",
        ]
        if random.random() < 0.3:
            row, column = f"y - ty + e / {wide} - {radius}", f"x - tx + e % {wide} - {radius}"
            lines.append(
                f"for (int e = ty * {width} + tx; e < {wide * tall}; e += {width * height})"
                f" tile[e / {wide}][e % {wide}] = {self._cell(row, column, clamps)} / 2;"
            )
        else:
            offsets = [(dy, 0) if n % 2 else (0, dx) for n, (dy, dx) in enumerate(offsets)]
            lines += [
                fill(0, 0),
                f"if (tx < {radius}) {{ {fill(0, -radius)} {fill(0, width)} }}",
                f"if (ty < {radius}) {{ {fill(-radius, 0)} {fill(height, 0)} }}",
            ]
        taps = [f"tile[ty + {radius + dy}][tx + {radius + dx}]" for dy, dx in offsets]
        taps += random.choice(([], ["tx"], ["out0[y * pitch + x]"], ["x - y"]))
        lines += "__syncthreads();", f"{self._type} v = 0;"
        lines.append(f"if ({_INSIDE}) v = {self._combined(taps)};")
        if random.random() < 0.4:
            lines.append("if (v < 0) { v = 1; } else if (x > 2) { v = v / 2; }")
        return [*lines, f"if ({_INSIDE}) out0[y * pitch + x] = v;"]

    def _time_steps(self):
        """Several steps on one tile, whose valid part shrinks, in blocks that overlap."""
        self.block, steps = (8, 8, 1), self._random.choice((1, 2, 2))
        self.step = (8 - 2 * steps,) * 2
        inside = f"x >= {steps} && x < cols + {steps} && y >= {steps} && y < rows + {steps}"
        at = f"(y - {steps}) * pitch + x - {steps}"
        taps = [f"tile[ty + {dy}][tx + {dx}]" for dy, dx in self._offsets(1)[:3]]
        return [
            f"__shared__ {self._type} tile[8][8];",
            f"{self._type} v = 0; bool fresh = false;",
            f"tile[ty][tx] = {inside} ? in0[{at}] : 1;",
            f"for (int s = 1; s <= {steps}; s++) {{\n__syncthreads();\nfresh = false;\n"
            f"if (min(tx, ty) >= s && max(tx, ty) < 8 - s && {inside})"
            f" {{ fresh = true; v = {self._combined(taps)}; }}\n"
            "__syncthreads();\nif (fresh) tile[ty][tx] = v;\n}",
            f"if (fresh) out0[{at}] = v;",
        ]

    def _marching(self):
        """Planes carried in a shared tile and a register, with a peeled one or two results."""
        random, (width, height, _) = self._random, self.block
        parts = range(random.choice((1, 1, 2)))
        self.step = width * len(parts), height
        at = "(({z}) * rows + y + {dy}) * cols + x + {dx}".format
        lines = [f"__shared__ {self._type} tile[{height}][{width * len(parts)}];"]
        steps, turns = [], []
        for part in parts:
            dx = part * width
            own, exists = f"tile[ty][tx + {dx}]", f"x + {dx} < cols && y < rows"
            first, second = (f"in0[{at(z=z, dy=0, dx=dx)}]" for z in (0, 1))
            lines.append(f"{self._type} below{part} = 0, above{part} = 0;")
            lines.append(f"if ({exists}) {{ below{part} = {first}; {own} = {second}; }}")
            if random.random() < 0.4:
                lines.append(f"if ({exists}) out0[{at(z=0, dy=0, dx=dx)}] = below{part};")
            taps = [
                f"below{part}",
                f"above{part}",
                f"tx + {dx} == 0 ? in0[{at(z='z', dy=0, dx=dx - 1)}] : tile[ty][tx + {dx - 1}]",
                f"ty == {height - 1} ? in0[{at(z='z', dy=1, dx=dx)}] : tile[ty + 1][tx + {dx}]",
                f"out0[{at(z='z', dy=0, dx=dx)}]",
            ]
            result = self._combined(random.sample(taps, random.randint(3, 5)))
            steps.append(f"if ({exists}) above{part} = in0[{at(z='z + 1', dy=0, dx=dx)}];")
            steps.append(
                f"if ({exists} && x + {dx} > 0 && y < rows - 1)"
                f" out0[{at(z='z', dy=0, dx=dx)}] = {result};"
            )
            turns.append(f"if ({exists}) {{ below{part} = {own}; {own} = above{part}; }}")
        body = "\n".join(["__syncthreads();", *steps, "__syncthreads();", *turns])
        return [*lines, f"for (int z = 1; z <= trips; z++) {{\n{body}\n}}"]

    def _strided(self):
        """Pooling, whose windows the border may clip, or its reverse."""
        random = self._random
        stride, size, pad = random.choice((1, 2, 2, 3)), random.randint(1, 3), random.randint(0, 1)
        lines = [f"if (!({_INSIDE})) return;", f"{self._type} v = 0;"]
        if random.random() < 0.25:
            store = f"out0[({stride} * y + r) * {stride} * pitch + {stride} * x + c]"
            loops = " ".join(f"for (int {k} = 0; {k} < {stride}; {k}++)" for k in "rc")
            return [*lines, f"{loops} {store} = in0[y * pitch + x] / (r + 2 * c + 1);"]
        loops = " ".join(
            f"for (int {k} = max({stride} * {axis} - {pad}, 0);"
            f" {k} < min({stride} * {axis} + {size - pad}, {stride} * {end} - 1); {k}++)"
            for k, axis, end in (("r", "y", "rows"), ("c", "x", "cols"))
        )
        lines.append(f"{loops} v = v / 2 + in0[r * {stride} * pitch + c] / 4;")
        return [*lines, "out0[y * pitch + x] = v;"]

    def _periodic(self):
        def wrapped(axis, by, size):
            if not by:
                return axis
            moved = f"{axis} + {by}"
            ways = [f"({moved} + 2 * {size}) % {size}", f"(({moved}) % {size} + {size}) % {size}"]
            if abs(by) == 1:
                last = f"{size} - 1"
                ways.append(
                    f"({axis} == 0 ? {last} : {moved})"
                    if by < 0
                    else f"({moved} < {size} ? {moved} : 0)"
                )
            return self._random.choice(ways)

        pitch = self._random.choice(("cols", "cols", "pitch"))
        taps = [
            f"in0[{wrapped('y', dy, 'rows')} * {pitch} + {wrapped('x', dx, 'cols')}]"
            for dy, dx in self._offsets(self._random.choice((1, 1, 2)))
        ]
        return [f"if ({_INSIDE}) out0[y * {pitch} + x] = {self._combined(taps)};"]

    def _mixed(self):
        """A plain stencil beside a flag, a total, a gather, an assertion or a second plane."""
        taps = [self._cell(f"y + {dy}", f"x + {dx}", True) for dy, dx in self._offsets(1)]
        extras = (
            "if (v > in0[y * pitch + x]) out1[skew] = trips;",
            "if (v > 0) atomicAdd(out1 + 1, x & 3);",
            "atomicMax(out1, (int)(v / 2) + y);",
            "if (y > 1) out1[y * pitch + x] = in1[(v > 0 ? x + y : x * y) & 15];",
            "out0[rows * pitch + cols + y * pitch + x] = in0[n + y * pitch + x];",
        )
        return [
            "assert(cols >= 0);",
            f"if (!({_INSIDE})) return;",
            "assert(x >= 0 && x < cols + skew);",
            f"const {self._type} v = {self._combined(taps)};",
            "out0[y * pitch + x] = v;",
            self._random.choice(extras),
        ]
