"""What the front end could pass over without an error, though it changes the outcome."""

import numpy as np
import pytest
from support import kernel, translate

from fcuda_py.ir.diagnostics import Refusal


def refusal(text, **options):
    with pytest.raises(Refusal) as caught:
        translate(text, level=0, **options)
    return caught.value.diagnostic


def test_static_assertions_outside_functions_hold():
    text = """
        namespace tuning { static_assert(TILE % 4 == 0, "whole vectors"); }
        static_assert(sizeof(std::string) > 1 && !unknown(3));
        template <int N> struct Row { int cells[N]; static_assert(sizeof(cells) <= 32); };
    """ + kernel("*y = sizeof(Row<TILE>);")
    assert translate(text, level=0, defines=("TILE=8",))
    assert "whole vectors" in refusal(text, defines=("TILE=6",)).message
    assert refusal(text, defines=("TILE=12",)).loc.line == 4


def test_conditions_get_nvccs_answers_and_escapes_keep_their_value(launch):
    conditions = [
        "__has_attribute(__packed__) && __has_cpp_attribute(gnu::aligned) && !__has_attribute(odd)",
        "BYTE_ORDER == LITTLE_ENDIAN && __BYTE_ORDER != __BIG_ENDIAN",
        "defined __SIZEOF_INT128__ && defined offsetof && __GNUC_PREREQ(4, 8)",
        "defined __CUDA_FP16_H__ && !defined __CUDA_BF16_H__ && __has_include(<cub/cub.cuh>)",
    ]
    body = "".join(f"\n#if {test}\ny[{k}] = 1;\n#endif\n" for k, test in enumerate(conditions))
    body += r"""y[4] = u'\x1234'; y[5] = U'\U0001F600'; y[6] = sizeof("\u00e9\\u00e9");"""
    source = "#include <cuda_fp16.h>\n" + kernel(body, "int *y")
    found = launch(source, {"y": np.zeros(7, np.int32)}, block=1)["y"]
    assert list(found) == [1, 1, 1, 1, 0x1234, 0x1F600, 9]


def test_a_missing_header_may_have_its_own_product_of_vectors():
    product, scaled = (kernel(f"y[t] = y[t] {e};", "float2 *y") for e in ("* y[0]", "* 2.f + y[0]"))
    assert "'complex_ops.h'" in refusal("#include <complex_ops.h>\n" + product).message
    assert translate("#include <complex_ops.h>\n" + scaled, level=0)
    assert translate("#include <helper_math.h>\n#include <other.h>\n" + product, level=0)
