"""One kernel of a project: its design, and the launch that its test bench runs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from fcuda_py.backend.expressions import C_TYPES
from fcuda_py.compiler import Translation
from fcuda_py.ir.expressions import Array
from fcuda_py.ir.kernel import Parameter, Port, Record
from fcuda_py.verify.check import Latitude, changed_buffers, latitudes
from fcuda_py.verify.inputs import Sample
from fcuda_py.verify.launch import Launch
from fcuda_py.verify.layout import Signature
from fcuda_py.verify.rig import Rig
from fcuda_py.verify.simulator import memory_name

WORD_BYTES = 64  # buffers are padded to the widest port's word; the templates say so too

# Names that the generated C++ has beside those of the arguments.
_TAKEN = frozenset({"block", "board", "check", "data", "grid", "Board", "Buffer", "Data", "Dim3"})


@dataclass(frozen=True)
class Argument:
    """What the host passes once, however many ports it has."""

    name: str  # an identifier
    source: str  # as the reference calls it
    parameter: Parameter
    type: str  # in C; of an element, for a buffer

    @property
    def is_buffer(self) -> bool:
        return isinstance(self.parameter, Array)


@dataclass(frozen=True, eq=False)
class Component:
    translation: Translation
    signature: Signature
    sample: Sample
    latitudes: Mapping[str, Latitude]
    warnings: tuple[str, ...]

    @property
    def top(self) -> str:
        return self.translation.top

    @property
    def ports(self) -> dict[str, Port]:
        return dict(
            zip(self.translation.listing.port_names, self.translation.kernel.ports, strict=True)
        )

    @cached_property
    def arguments(self) -> dict[str, Argument]:
        """By the ports' source, in their order. The launch's sizes are not among them."""
        found: dict[str, Argument] = {}
        for name, port in self.ports.items():
            if port.source in found or port.source in self.sample.launch.sizes:
                continue
            type = self._type(name, port.parameter)
            while name in _TAKEN or any(name == other.name for other in found.values()):
                name += "_"
            source = memory_name(port.source, self.signature)
            found[port.source] = Argument(name, source, port.parameter, type)
        return found

    def _type(self, port: str, parameter: Parameter) -> str:
        if not isinstance(parameter, Record):
            return C_TYPES[parameter.type]
        words = (
            self.translation.prototype.rpartition("(")[2]
            .replace(",", " ")
            .replace(")", " ")
            .split()
        )
        return words[words.index(port) - 1]


def padded(size: int) -> int:
    return max(size + -size % WORD_BYTES, WORD_BYTES)


def make_component(rig: Rig, launch: Launch, given: Mapping[str, object], seed: int) -> Component:
    """Runs the CUDA source, and gives the design the depths of that run's buffers."""
    reference, sample = rig.reference, rig.sample(launch, given, seed)
    signature, top = reference.signature, rig.translation.top
    depths = {
        port.source: padded(sample.inputs[memory_name(port.source, signature)].size)
        for port in rig.translation.kernel.ports
        if port.interface
    }
    translation = rig.translation.with_depths(depths)
    values = {name: str(value) for name, value in signature.scalars(sample.inputs).items()}
    tested = replace(translation.options, grid=launch.grid, block=launch.block, arguments=values)
    translation = replace(translation, options=tested)  # for the estimate

    allowed = latitudes(reference, sample, rig.tolerance)
    warnings = [
        f"{top}: {latitude.explain(name)}{', so the test bench does not check it' * latitude.open}"
        for name, latitude in allowed.items()
        if latitude.cause
    ]
    if not changed_buffers(reference, sample.inputs, sample.expected):
        warnings.append(f"{top}: this launch changes no buffer, so its test bench proves nothing")
    return Component(translation, signature, sample, allowed, tuple(warnings))
