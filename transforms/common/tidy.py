"""Clean up after a pass that seldom applies, and only where it has."""

from __future__ import annotations

from dataclasses import replace

from fcuda_py.ir.kernel import Kernel
from fcuda_py.ir.rewrite import distinct
from fcuda_py.ir.statements import Body
from fcuda_py.transforms.common.simplify import simplify
from fcuda_py.transforms.common.split_webs import split_webs


def tidied(kernel: Kernel, body: Body) -> Kernel:
    """The kernel with this body, simplified. If the body is its own, the very same kernel."""
    if body == kernel.body:
        return kernel
    return simplify(split_webs(replace(kernel, body=distinct(body))))
