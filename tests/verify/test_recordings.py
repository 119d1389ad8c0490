"""The CPU reference leaves the same memory as a real GPU did."""

import pytest
from recordings import RECORDINGS
from support import dim3

from fcuda_py.frontend.source import read_source
from fcuda_py.verify.arguments import read_arguments
from fcuda_py.verify.device_code import extract_device_code
from fcuda_py.verify.inputs import make_sample
from fcuda_py.verify.launch import Launch
from fcuda_py.verify.reference import Reference


@pytest.mark.parametrize("case", RECORDINGS.values(), ids=RECORDINGS)
def test_the_reference_reproduces_the_recording(case):
    spec, source = case.spec, read_source(case.source)
    reference = Reference(extract_device_code(source, spec["kernel"], spec.get("defines", ()), ()))
    launch = Launch(dim3(spec["grid"]), dim3(spec["block"]), spec.get("shared_bytes", 0))
    arguments = read_arguments(reference.signature, case.inputs())
    case.assert_reproduced(make_sample(reference, launch, arguments, seed=0).expected)
