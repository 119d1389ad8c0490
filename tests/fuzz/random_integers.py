"""Random integers that wrap: hashes, rings, timers and open bounds, fed with extreme arguments.

Signed arithmetic wraps only in a hash. Otherwise a signed parameter that is added to has room for
the sum, and one that may be at its type's limit is only compared.
"""

_ROOM = 1 << 20  # more than any launch has threads
_TYPES = {
    "salt": "unsigned", "due": "unsigned", "key": "unsigned long long", "limit": "size_t",
    "phase": "unsigned char", "frame": "unsigned short",
    "start": "int", "least": "int", "most": "int",
    "epoch": "long long", "since": "long long", "until": "long long",
    "bits": "int", "gain": "float",
}  # fmt: skip
EXTREME_PARAMETERS = tuple(f"{type} {name}" for name, type in _TYPES.items())
_MULTIPLIERS = ("3u", "31u", "48271u", "22695477u", "2654435761u", "0x9E3779B97F4A7C15ull")


def extreme_arguments(random):
    """Values at the limits of their types and of half their types, and pairs that lie close."""

    def near(bits, signed=False, room=0):
        low = -(1 << bits - 1) if signed else 0
        high = low + (1 << bits) - 1
        edges = [0, low, high, high // 2, high // 4, random.randint(low, high)]
        edges += [1 << 31, 1 << 32] if bits == 64 else []
        offset = random.choice((0, 0, 1, -1, 5, -5, random.randint(-300, 300)))
        return max(low + room, min(random.choice(edges) + offset, high - room))

    def beside(value, bits, signed=False):
        close = value + random.choice((0, 1, -1, 10, -10, 100, 300))
        if random.random() < 0.5:
            return near(bits, signed)
        return close if signed else close % (1 << bits)

    salt, key, start, epoch = near(32), near(64), near(32, True, _ROOM), near(64, True, _ROOM)
    return {
        "salt": salt, "due": beside(salt, 32), "key": key, "limit": beside(key, 64),
        "phase": near(8), "frame": near(16), "start": start, "epoch": epoch,
        "least": random.choice((-(2**31), 0, beside(start, 32, True))),
        "most": random.choice((2**31 - 1, 50, beside(start, 32, True))),
        "since": random.choice((-(2**63), 0, beside(epoch, 64, True))),
        "until": random.choice((2**63 - 1, 50, beside(epoch, 64, True))),
        "bits": random.choice((0, 1, 7, 31, 32, 33, 63, 64, 65, 256, -1)),
        "gain": random.choice((1.0, -1.0, 100.0, 4e4, -3e9, 3e9, 1e19, 3e38)),
    }  # fmt: skip


class Integers:
    """Expressions in `position`, a small number that is not negative and differs by thread."""

    def __init__(self, random, position):
        self.random, self.pick, self.position = random, random.choice, position

    def word(self, depth=None):
        """An unsigned value of 32 or 64 bits."""
        depth = self.pick((1, 1, 1, 2, 2, 3)) if depth is None else depth
        if not depth:
            return f"({self.pick(('unsigned', 'unsigned', 'size_t'))}){self.position}"
        w, factor = self.word(depth - 1), self.pick(_MULTIPLIERS)
        other = self.pick(("salt", "salt", "due", "key", "limit", "n", "start", "1", "5", "300"))
        return self.pick((
            *[f"({w} + {other})", f"({w} - {other})"] * 3, f"({other} - {w})", f"(-{w})", f"(~{w})",
            *[f"({w} * {factor})"] * 2, f"({w} * {factor} + {other})", f"(salt * {factor} + {w})",
            f"({w} * salt)", f"({w} << {self.pick((1, 24, 30))})", f"(unsigned){w}", f"(size_t){w}",
            f"(size_t)(int){w}", f"({w} / {self.pick((2, 3, 1000))})", f"({w} ^ {w} >> 7)",
            f"(unsigned)(unsigned char)({w} + phase)", f"(unsigned)(short)({w} + frame)",
        ))  # fmt: skip

    def signed_hash(self):
        i, factor = f"(int){self.position}", self.pick((31, 48271, 1103515245))
        return self.pick((f"(start * {factor} + {i})", f"({i} * {factor} + start)"))

    def uniform_guard(self):
        return self.pick((
            "key != limit", "key < limit", "salt <= due", "(int)(salt - due) >= 0",
            "(long long)(key - limit) < 0", "salt * 31u % 7 < 4", "key + 9 > key", "since < until",
            "salt + due > 100", "(int)salt < most", "key >> 63", "(unsigned)least > salt",
        ))  # fmt: skip

    def guard(self):
        w, i, modulus = self.word(), self.position, self.pick((2, 7, 10, 64, 1000))
        below, above = self.pick(("<", "<=")), self.pick((">", ">="))
        stamp, number = f"epoch + (long long){i}", f"start + (int){i}"
        return self.pick((
            *[f"{w} % {modulus} < {(modulus + 1) // 2}"] * 2, f"{w} % {modulus} == 0",
            *[f"{w} {below} {self.pick(('n', 'due', 'limit', '100'))}"] * 2,
            f"{w} {above} {self.pick(('salt', 'key', '100', '0x80000000u'))}",
            f"{w} {self.pick(('==', '!='))} {self.pick(('due', 'limit', '3'))}",
            f"({self.pick(('int', 'int', 'long long', 'short', 'signed char'))}){w} {above} 0",
            f"(int){w} {below} {self.pick(('n', 'most'))}", f"(int){w} % {modulus} > 0",
            f"{w} {below} {self.word()}", f"{w} >> 31 & 1", f"(unsigned char){w} < 40",
            f"key + {i} {below} limit", f"salt + {i} {below} due", f"{i} {below} limit",
            f"{stamp} {above} since && {stamp} {below} until", f"{stamp} {below} until",
            f"{number} {above} least && {number} {below} most", f"{number} {above} least",
            f"(int){i} {above} least && (int){i} {below} most", f"(long long){i} {below} until",
            *[self.uniform_guard()] * 2, f"{self.signed_hash()} % {modulus} < {modulus // 3}",
            f"{self.signed_hash()} >> 8 & 1",
        ))  # fmt: skip

    def element(self, array):
        """A read near the pointer, or a little below it."""
        w, size = self.word(), self.pick((48, 64, 1000, 1024))
        return self.pick((
            *[f"{array}[{w} % {size}]"] * 3, f"{array}[{w} & 255]", f"{array}[{w} % (n + 1)]",
            f"{array}[(unsigned char){w}]", f"{array}[(unsigned short){w}]",
            f"{array}[(signed char){w} + 128]", f"{array}[(unsigned){w} >> 24]",
            f"{array}[(int){w} % {size} + {size}]", f"({w} < n ? {array}[{w}] : 0)",
            f"{array}[(signed char){w}]", f"{array}[(int){w} % {size}]",
            f"{array}[{self.signed_hash()} % {size} + {size}]",
            f"{array}[min((unsigned){w}, {size}u)]", f"{array}[max(min((int){w}, n), 0)]",
        ))  # fmt: skip

    def ownership(self):
        """A condition, and an index that no two threads share where it holds."""
        i = f"({self.pick(('unsigned', 'size_t'))}){self.position}"
        by = self.pick(("5", "1", "salt", "key", "n", "skew"))
        moved = self.pick((f"({i} - {by})", f"({i} + {by})", f"({by} - {i})"))
        mixed, size = f"({i} * {self.pick(_MULTIPLIERS)} + {by})", self.pick((64, 256, 1024))
        return self.pick((
            *[(f"{i} < {size}", f"{moved} % {size}")] * 2, (f"{i} < {size}", f"{mixed} % {size}"),
            (f"{i} < {size}", f"{moved} & {size - 1}"), (f"{moved} < n", moved),
            (f"{i} < 256", f"(unsigned char)({i} + phase)"), ("true", f"(unsigned short){moved}"),
            ("true", f"(int){self.position} - {self.pick(('1', '5', '70', 'skew'))}"),
            (f"(int){moved} >= 0 && (int){moved} < n", f"(int){moved}"),
        ))  # fmt: skip

    def loop(self):
        """The head of a short loop over `K`, and statements that must come before it."""
        i, word = self.position, self.pick(("unsigned", "size_t"))
        first = f"const {word} FIRST = {self.word()};"
        return self.pick((
            (first, f"for ({word} K = FIRST; K < FIRST + {self.pick(('4', 'trips'))}; K++)"),
            (first, f"for ({word} K = FIRST; K != FIRST + trips; K++)"),
            (first, f"for ({word} K = FIRST; K - FIRST < 7; K += 2)"),
            (first, f"for ({word} K = FIRST % 9; K < 9; K--)"),
            (first, f"for ({word} K = FIRST; K > FIRST - 3; K--)"),
            (first, "for (unsigned short K = FIRST; K != (unsigned short)(FIRST + 9); K++)"),
            ("", f"for ({word} K = trips; K-- > 0;)"),
            ("", f"for ({word} K = {i} - 2; K <= {i} + 2u; K++)"),
            ("", f"for (size_t K = key + {i}; K < limit && K < key + {i} + 5; K++)"),
            (first, f"for ({word} K = FIRST; K < min(({word})limit, FIRST + 9); K++)"),
            ("", "for (long long K = max(epoch, since); K <= min(epoch + 4, until); K++)"),
            ("", "for (long long K = min(epoch + 4, until); K >= max(epoch, since); K--)"),
            ("", "for (int K = max(start, least); K < min(start + 9, most); K += 2)"),
            ("", "for (int K = min(start + 5, most); K > max(start, least); K--)"),
        ))  # fmt: skip
