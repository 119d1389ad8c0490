"""Random kernels that load a tile, take it through phases in shared memory, and store it."""

from kernel_tree import Kernel, Statement

_BLOCKS = (
    (16, 1, 1), (32, 1, 1), (64, 1, 1), (48, 1, 1), (7, 1, 1), (256, 1, 1),
    (16, 4, 1), (8, 8, 1), (5, 3, 1), (32, 2, 1),
)  # fmt: skip


class Phases:
    """`s` has two elements for each thread, and every statement leaves all of them defined."""

    def __init__(self, random):
        self.random, self.pick = random, random.choice
        self.block = self.pick(_BLOCKS)
        self.rank, self.threads = 1 + (self.block[1] > 1), self.block[0] * self.block[1]
        self.type = self.pick(("unsigned",) * 4 + ("unsigned short", "unsigned long long", "float"))

    def kernel(self):
        threads, type = self.threads, self.type
        declarations = (
            ("t", "const int t = threadIdx.y * blockDim.x + threadIdx.x;"),
            ("b", "const int b = blockIdx.y * gridDim.x + blockIdx.x;"),
            ("i", f"const int i = b * {threads} + t;"),
            ("s", f"__shared__ {type} s[{2 * threads}];"),
        )
        steps = [self.pick(self._phases()) for _ in range(self.pick((1, 2, 2, 3)))]
        texts = [
            *(f"{text.replace('#', str(threads))} __syncthreads();" for text in steps),
            *(text.replace("#", str(threads)) for text in self._stores()),
        ]
        # Shrinking must not leave `s` undefined, so the load is one of the declarations.
        load = self.pick(self._loads()).replace("#", str(threads))
        declarations = (*declarations[:3], ("s", f"{declarations[3][1]} {load} __syncthreads();"))
        pointers = [(name, f"const {type}") for name in ("in0", "in1")]
        pointers += [(name, type) for name in ("out0", "out1")]
        return Kernel(declarations, tuple(pointers), tuple(map(Statement, texts)))

    def _element(self):
        """A load of global memory."""
        at = self.pick(("i", "i + skew", "i + 3", "b * (# - 2) + t", "t * pitch + b", "b", "2 * i"))
        return self.pick((
            f"in0[{at}]", f"(i < n ? in0[{at}] : 1)", f"(t % 3 != 1 && t > trips ? in1[{at}] : 2)",
            "in0[max(i - skew, 0)]", "in1[min(i + 1, n)]", "(i >= skew ? in1[i - skew] : 3)",
            "in0[(b * 9 + t / 16) * pitch + t % 16]", "(b % 2 ? in1[i] : 0)",
            "in1[(blockIdx.y * blockDim.y + threadIdx.y) * pitch + blockIdx.x * blockDim.x"
            " + threadIdx.x]",
        ))  # fmt: skip

    def _loads(self):
        return (
            f"s[t] = {self._element()}; s[t + #] = {self._element()};",
            f"s[2 * t] = {self._element()}; s[2 * t + 1] = {self._element()};",
            "s[t] = in0[2 * i]; s[2 * # - 1 - t] = i < n ? in0[2 * i + 1] : 0;",
            "for (int k = t; k < 2 * #; k += #) s[k] = in0[b * 2 * # + k + skew];",
            "for (int k = 0; k < 2; k++) s[k * # + t] = in0[4 * i + k] + in0[4 * i + 3];",
        )

    def _phases(self):
        read = self.pick((
            "2 * # - 1 - t", "max(t - 1, b % 3)", "min(t + 2, # - b % 2)", "t ^ 1", "0", "2 * t",
            "(t * 5 + b) % #", "t / 4", "(t + trips) % #", "t % 16 + 1", "(s[t] > 99) + t",
            "t > skew ? t - skew : t",
        ))  # fmt: skip
        exchange = f"{{ {self.type} v = s[{read}]; __syncthreads(); s[t] += v; }}"
        return (
            exchange,
            exchange,
            f"if (b % 3 != 1) {exchange}",
            "for (int d = 1; d < #; d *= 2) { int k = 2 * d * (t + 1) - 1; "
            "if (k < 2 * #) s[k] += s[k - d]; __syncthreads(); }",
            "for (int d = # / 2; d > 0; d /= 2) { if (t < d) s[t] += s[t + d]; __syncthreads(); }",
            "for (int p = 0; p < trips; p++) { int k = 2 * t + p % 2; "
            f"if (k + 1 < 2 * # && s[k] > s[k + 1]) {{ {self.type} v = s[k]; s[k] = s[k + 1]; "
            "s[k + 1] = v; } __syncthreads(); }",
            "for (int p = 0; p < trips; p++) { if (t > p) s[t + #] = s[t - 1] + in1[p * cols + i]; "
            f"__syncthreads(); {self.pick(('', 'if (p == 2) break;'))} s[t] = s[t + #]; "
            "__syncthreads(); }",
            "s[t] += 1; s[t + # * (t % 2)] *= 3; s[t + #] += s[t];",
            f"if (t == # - 1) s[0] = {self._element()};",
        )

    def _stores(self):
        guard = self.pick(("", "if (i < n) ", "if (s[t] > s[t + #]) ", "if (t > trips && t % 2) "))
        first = self.pick((
            "out0[i] = s[t];", "out0[i + skew] = s[2 * t];", "out0[b * (# + 3) + t] = s[t + #];",
            "{ out0[2 * i] = s[t]; out0[2 * i + 1] = s[t + #]; }", "out0[3 * i] += s[t];",
            "out0[4 * i + 2 + skew] = s[t];", "out0[i] += s[t];",
            "for (int k = 0; k < 2; k++) out0[(2 * b + k) * # + t + 1] = s[k * # + t];",
            "{ out0[2 * b * # + t] = s[t]; out0[(2 * b + 1) * # + t] = s[t + #]; }",
        ))  # fmt: skip
        second = self.pick(
            ("", "if (t == 0) out1[b] = s[1];", "if (t < 3) out1[3 * b + t] = s[t];")
        )
        return filter(None, (guard + first, second))
