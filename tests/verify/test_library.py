"""The reference's intrinsics give what a GPU's do. Run as a script, this records them anew."""

from pathlib import Path

import numpy as np

from fcuda_py.ir.source import Source
from fcuda_py.verify.device_code import extract_device_code
from fcuda_py.verify.launch import Launch
from fcuda_py.verify.reference import Reference

SOURCE = Path(__file__).with_name("library.cu")
LAUNCH = Launch((1, 1, 1), (32, 1, 1))
RESULTS = {"whole": (np.int64, 160), "exact": (np.float64, 80), "close": (np.float64, 20)}


def reference():
    return Reference(
        extract_device_code(Source(SOURCE.name, SOURCE.read_text()), "library", (), ())
    )


def memory(words, reals):
    results = {name: np.zeros(32 * count, type) for name, (type, count) in RESULTS.items()}
    return {n: a.view(np.uint8) for n, a in {"words": words, "reals": reals, **results}.items()}


def rows(memory):
    return {name: memory[name].view(type).reshape(32, -1) for name, (type, _) in RESULTS.items()}


def test_the_library_agrees_with_a_gpu():
    recorded = np.load(SOURCE.with_suffix(".npz"))
    actual = rows(reference().run(LAUNCH, memory(recorded["words"], recorded["reals"])).memory)
    np.testing.assert_array_equal(actual["whole"], recorded["whole"])
    np.testing.assert_array_equal(actual["exact"], recorded["exact"])
    np.testing.assert_allclose(actual["close"], recorded["close"], rtol=1e-5)


if __name__ == "__main__":
    random = np.random.default_rng(0)
    words = random.integers(0, 2**32, 96, np.uint32)
    words[:2] = 0x80008080, 0x7FFF7F00
    reals = np.float32(random.normal(size=64) * 10.0 ** random.integers(-7, 7, 64))
    reals[:9] = np.nan, np.inf, -np.inf, 0, 2.5, -0.5, 65520, 3e9, -1e20
    results = rows(reference().run_on_gpu(LAUNCH, memory(words, reals)))
    np.savez_compressed(SOURCE.with_suffix(".npz"), words=words, reals=reals, **results)
