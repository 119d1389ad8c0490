"""Small kernels for the analyses of memory."""

import pytest
from support import kernel, translate

from fcuda_py.analyses.memory.accesses import find_accesses
from fcuda_py.analyses.scalars.closed_forms import walk_known
from fcuda_py.analyses.symbolic.sets import Polyhedra
from fcuda_py.ir.statements import Threads


@pytest.fixture
def lowered():
    """The kernel with this body, after a pass."""
    return lambda body, after="regions": translate(kernel(body), level=0).stages[after]


@pytest.fixture
def accesses_to(lowered):
    """The accesses to one array in a block of 64 threads, and the kernel's sets."""

    def accesses(name, body):
        regions = lowered(body)
        found = [
            access
            for region, known in walk_known(regions.body)
            if isinstance(region, Threads)
            for access in find_accesses(region.body, known)
        ]
        return [access for access in found if access.array.name == name], Polyhedra(regions)

    return accesses
