"""Random kernels that share more than usual: one buffer among pointers, or data among threads.

Their pointers may be equal, offset or null. Their threads take locks, wait for earlier blocks, or
rely on a warp's lockstep.
"""

from kernel_tree import Kernel, Statement

_DECLARATIONS = (
    ("t", "const int t = threadIdx.x;"),
    ("b", "const int b = blockIdx.x;"),
    ("i", "const int i = blockIdx.x * blockDim.x + threadIdx.x;"),
)
_OVERLAPS = (
    {}, {"out0": "in0+0"}, {"out0": "in0+0"}, {"out1": "in0+0"}, {"out0": "in0+0", "out1": "in1+0"},
    {"in1": "in0+0"}, {"in1": "in0+3"}, {"out1": "out0+0"}, {"out0": "in0+1"},
    {"out0": "in0+40000"},
)  # fmt: skip


class Sharing:
    def __init__(self, random, block):
        """The grid and the block have one dimension."""
        self.random, self.pick, self.threads = random, random.choice, block[0]
        self.pointers = {"in0": "const unsigned", "in1": "const unsigned"}
        self.pointers |= {"out0": "unsigned", "out1": "unsigned"}
        self._bindings = ({},)

    def pointer_arguments(self):
        """For one launch of the kernel that was drawn."""
        return self.pick(self._bindings)

    def kernel(self):
        kinds = [self.in_place] * 3 + [self.optional, self.span, self.lock, self.chain]
        if self.threads >= 64:
            kinds += [self.warp_tail] * 2
        body = tuple(map(Statement, self.pick(kinds)()))
        return Kernel(_DECLARATIONS, tuple(self.pointers.items()), body)

    def in_place(self):
        self._bindings = _OVERLAPS
        at, guard = self.pick(("i", "i", "2 * i", "i + 5")), self.pick(("", "if (i < n) "))
        return [
            guard + self.pick((
                "out0[I] = in0[I] * 3;", "out0[I] = in0[I] + in1[I];", "out1[I] = in0[I] + 1;",
                "out1[I] += in1[I];", "if (in0[I] & 1) out0[I] = in1[I];", "out1[I] = out0[I] ^ 5;",
                "for (int k = 0; k < trips; k++) out0[I] += in0[I] + k;",
                "if (in0 != out0) out0[I] += in0[I];",
            )).replace("I", at)
            for _ in range(self.pick((1, 1, 2, 3)))
        ]  # fmt: skip

    def optional(self):
        self._bindings = ({}, {"in1": "null"}, {"out1": "null"}, {"in1": "null", "out1": "null"})
        at = self.pick(("i", "t", "0", "b"))
        read = self.pick((
            f"in1 ? in1[{at}] : 1", f"in1 == nullptr ? 0 : in1[{at}]", f"(in1 ? in1 : in0)[{at}]",
            f"in1 && in1[{at}] > 9",
        ))  # fmt: skip
        return [f"if (i < n) out0[i] = in0[i] + ({read});", "if (out1 && i < n) out1[i] = in0[i];"]

    def span(self):
        self._bindings = tuple({"out1": f"out0+{length}"} for length in (0, 1, 50, 70, 1000))
        stride = "gridDim.x * blockDim.x"
        return [self.pick((
            f"for (unsigned *p = out0 + i; p < out1; p += {stride}) *p += 1;",
            "if (out0 + i < out1) out0[i] = in0[i];",
            f"for (long k = i; k < out1 - out0; k += {stride}) out0[k] *= 3;",
        ))]  # fmt: skip

    def lock(self):
        self.pointers |= {"out0": "volatile unsigned", "locks": "int"}
        self._bindings = ({"locks": "zeros"},)
        slot = self.pick(("0", "b % 2", "in0[i] % 5"))
        take = self.pick(("atomicCAS(&locks[slot], 0, 1)", "atomicExch(&locks[slot], 1)"))
        update = "out0[slot] = out0[slot] + in1[i];\n__threadfence();\natomicExch(&locks[slot], 0);"
        text = self.pick((
            f"while ({take} != 0) {{}}\n{update}",
            f"for (bool done = false; !done;) if ({take} == 0) {{\n{update}\ndone = true;\n}}",
        ))  # fmt: skip
        who = self.pick(("true", "t == 0", "i < n", "in1[i] & 1"))
        return [f"if ({who}) {{\nconst int slot = {slot};\n{text}\n}}", "out1[i] = in0[i] + 1;"]

    def chain(self):
        """Blocks take their turns by ticket, so that they end in any order of starting."""
        self.pointers |= {"out0": "volatile unsigned", "flags": "volatile int", "tickets": "int"}
        self._bindings = ({"flags": "zeros", "tickets": "zeros"},)
        poll = self.pick(("flags[turn - 1]", "atomicAdd((int *)&flags[turn - 1], 0)"))
        at = "turn * blockDim.x + t"
        return [
            "__shared__ int turn;\nif (t == 0) turn = atomicAdd(tickets, 1);\n__syncthreads();\n"
            f"if ({self.pick(('t == 0 && ', ''))}turn > 0) while ({poll} == 0) {{}}\n"
            f"__syncthreads();\nout0[{at}] = in0[{at}] + (turn ? out0[{at} - blockDim.x] : 0);\n"
            "__threadfence();\n__syncthreads();\nif (t == 0) flags[turn] = 1;"
        ]

    def warp_tail(self):
        """The last steps of a sum, with no barrier between them."""
        steps = (32, 16, 8, 4, 2, 1)
        tail = self.pick((
            "\n".join(f"if (t < {d}) s[t] += s[t + {d}];" for d in steps),
            "if (t < 32) {\n" + "\n".join(f"s[t] += s[t + {d}];" for d in steps) + "\n}",
            "for (int d = 32; d > 0; d >>= 1) if (t < d) s[t] += s[t + d];",
        ))  # fmt: skip
        return [
            f"{self.pick(('', 'volatile '))}__shared__ unsigned s[{self.threads}];\n"
            f"s[t] = in0[i];\n__syncthreads();\n{tail}\nif (t == 0) out0[b] = s[0];"
        ]
