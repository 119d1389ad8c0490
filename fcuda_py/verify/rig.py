"""A design set up beside its CUDA source. Each program is built when it is first needed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from fcuda_py.compiler import Translation
from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.ir.expressions import Dim3
from fcuda_py.ir.source import Source
from fcuda_py.verify.arguments import read_arguments
from fcuda_py.verify.check import default_tolerance
from fcuda_py.verify.device_code import extract_device_code
from fcuda_py.verify.inputs import Sample, make_sample
from fcuda_py.verify.launch import Fault, Launch, spelled
from fcuda_py.verify.layout import Memory
from fcuda_py.verify.ports import sources_of
from fcuda_py.verify.reference import DEFAULT_SECONDS, Reference
from fcuda_py.verify.simulator import Simulator

_USUAL_SHARED_BYTES = 48 * 1024  # what any GPU gives; the design is held to its own size


class Rig:
    def __init__(self, source: Source, translation: Translation) -> None:
        self.source, self.translation = source, translation

    @cached_property
    def reference(self) -> Reference:
        kernel, options = self.translation.kernel, self.translation.options
        overload = re.search(r"\([^<>]*(<.*>)?[^<>]*\)\s*$", options.kernel or "")
        name = kernel.name + (overload[0] if overload else "")
        return Reference(
            extract_device_code(self.source, name, options.defines, options.include_dirs)
        )

    @cached_property
    def simulator(self) -> Simulator:
        return self.simulator_of(Source(f"{self.translation.top}.cpp", self.translation.code))

    @cached_property
    def tolerance(self) -> float:
        return default_tolerance(self.reference, self.translation.options.fast_math)

    def simulator_of(self, design: Source) -> Simulator:
        """For any text with the translation's top function."""
        sources = sources_of(design, self.translation)
        return Simulator(design, self.translation.top, sources, self.reference.signature)

    def launch(self, grid: Dim3 | None, block: Dim3 | None) -> Launch:
        """None stands for the size that the design was translated with."""
        kernel, options = self.translation.kernel, self.translation.options
        if not (grid := grid or options.grid):
            raise Refusal("launch", "the launch needs a grid: give --grid X[,Y[,Z]]")
        if not (block := block or kernel.block):
            raise Refusal("launch", "the launch needs a block size: give --block X[,Y[,Z]]")
        if kernel.block and block != kernel.block:
            raise Refusal("launch", f"this design runs only blocks of {spelled(kernel.block)}")
        if block[0] * block[1] * block[2] > kernel.max_threads:
            raise Refusal("launch", f"this kernel's blocks have up to {kernel.max_threads} threads")
        shared = _USUAL_SHARED_BYTES if options.shared_bytes is None else options.shared_bytes
        return Launch(grid, block, shared)

    def sample(
        self, launch: Launch, given: Mapping[str, object], seed: int, seconds: int = DEFAULT_SECONDS
    ) -> Sample:
        self.reference.seconds = seconds
        return make_sample(self.reference, launch, self._arguments(launch, given), seed)

    def simulate(self, launch: Launch, given: Mapping[str, object]) -> dict[str, NDArray[Any]]:
        """Run the design alone. Results have the shapes of the arrays that were given."""
        signature = self.reference.signature
        memory = signature.variables() | self._arguments(launch, given)
        if missing := [name for name in signature.buffers if name not in memory]:
            raise Refusal("argument", f"a simulation needs an array for {', '.join(missing)}")
        try:
            after = self.simulator.run(launch, memory)
        except Fault as fault:
            raise Refusal("simulation", f"the design {fault}") from None
        buffers = signature.buffers.items()
        return {n: b.element.as_array(after[n], like=given.get(n)) for n, b in buffers}

    def _arguments(self, launch: Launch, given: Mapping[str, object]) -> Memory:
        signature = self.reference.signature
        memory = read_arguments(signature, given)
        known = launch.sizes | signature.scalars(memory)
        for promise in self.translation.kernel.promises:
            value = known.get(promise.variable.name, promise.low)
            if not promise.allows(value):
                message = f"{promise.variable.name}={value} is outside the range promised for it"
                raise Refusal("argument", message)
        return memory
