"""The pragmas that Vitis HLS knows, their options, and where they may stand."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

NUMBER, TEXT, FLAG = ("a number",), ("a value",), ("true", "false")


@dataclass(frozen=True)
class Pragma:
    """An option takes a `NUMBER`, any `TEXT`, or one of a few words. A `FLAG` may stand alone."""

    options: Mapping[str, tuple[str, ...]] | None = None  # None: they are not checked
    required: tuple[str, ...] = ()
    bare: tuple[str, ...] = ()  # the options whose words may stand without `option=`
    place: Literal["anywhere", "loop", "loop or function", "function", "top"] = "anywhere"
    outdated: Mapping[str, str] = field(default_factory=dict)  # an option, and what replaces it


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _all(kind: tuple[str, ...], names: str) -> dict[str, tuple[str, ...]]:
    return dict.fromkeys(names.split(), kind)


OFFSETS = _words("slave direct off")  # of an m_axi port
MODES = _words(
    "m_axi s_axilite axis bram ap_memory ap_fifo ap_none ap_stable ap_vld ap_ovld ap_ack ap_hs "
    "ap_auto ap_ctrl_none ap_ctrl_hs ap_ctrl_chain"
)
_RAMS = _words("fifo ram_1p ram_1wnr ram_2p ram_s2p ram_t2p rom_1p rom_2p rom_np")
_OPERATIONS = _words(
    "add sub mul div sdiv udiv srem urem hadd hsub hmul hdiv hsqrt "
    "fadd fsub fmul fdiv fexp flog fsqrt frsqrt frecip facc fmacc fmadd "
    "dadd dsub dmul ddiv dexp dlog dsqrt drsqrt drecip"
)
_SPLIT = {
    "variable": TEXT,
    "type": _words("block cyclic complete"),
    **_all(NUMBER, "factor dim"),
    **_all(FLAG, "off dynamic"),
}

PRAGMAS = {
    "interface": Pragma(
        {
            "mode": MODES,
            **_all(TEXT, "port bundle offset channel name clock interrupt register_mode"),
            **_all(TEXT, "storage_type storage_impl"),
            **_all(NUMBER, "depth latency max_widen_bitwidth"),
            **_all(NUMBER, "max_read_burst_length max_write_burst_length"),
            **_all(NUMBER, "num_read_outstanding num_write_outstanding"),
            **_all(FLAG, "register autorestart direct_io forward reverse both off"),
        },
        ("port",),
        ("mode",),
        "top",
    ),
    "pipeline": Pragma(
        {"ii": NUMBER, "style": _words("stp flp frp"), **_all(FLAG, "off rewind")},
        place="loop or function",
        outdated={"enable_flush": "style=flp"},
    ),
    "unroll": Pragma(
        {"factor": NUMBER, **_all(FLAG, "skip_exit_check off")},
        place="loop",
        outdated=dict.fromkeys(_words("region complete partial"), "the plain pragma"),
    ),
    "array_partition": Pragma(_SPLIT, ("variable",), ("type",)),
    "array_reshape": Pragma({**_SPLIT, "object": FLAG}, ("variable",), ("type",)),
    "bind_storage": Pragma(
        {
            "variable": TEXT,
            "type": _RAMS,
            "impl": _words("bram bram_ecc lutram uram uram_ecc srl memory auto"),
            "latency": NUMBER,
        },
        ("variable", "type"),
    ),
    "bind_op": Pragma(
        {
            "variable": TEXT,
            "op": _OPERATIONS,
            "impl": _words("fabric dsp meddsp fulldsp maxdsp primitivedsp auto"),
            "latency": NUMBER,
        },
        ("variable", "op"),
    ),
    "dataflow": Pragma(
        {"disable_start_propagation": FLAG},
        place="loop or function",
        outdated={"interval": "the plain pragma"},
    ),
    "stream": Pragma(
        {"variable": TEXT, "depth": NUMBER, "type": _words("fifo pipo shared unsync")},
        ("variable",),
        ("type",),
        outdated={"off": "type=pipo", "dim": "the pragma without it"},
    ),
    "dependence": Pragma(
        {
            "variable": TEXT,
            "class": _words("array pointer"),
            "type": _words("inter intra"),
            "direction": _words("raw war waw"),
            "dependent": _words("true false"),
            "distance": NUMBER,
        },
        bare=("class", "type", "direction", "dependent"),
    ),
    "inline": Pragma(
        _all(FLAG, "off recursive"), place="function", outdated={"region": "the plain pragma"}
    ),
    "loop_tripcount": Pragma(_all(NUMBER, "min max avg"), ("max",), place="loop"),
    "loop_flatten": Pragma({"off": FLAG}, place="loop"),
    "allocation": Pragma(
        {"type": _words("function operation core"), "instances": TEXT, "limit": NUMBER},
        ("instances", "limit"),
        ("type",),
    ),
    "aggregate": Pragma(
        {"variable": TEXT, "compact": _words("bit byte none auto")}, ("variable",), ("compact",)
    ),
    "disaggregate": Pragma({"variable": TEXT}, ("variable",)),
    "alias": Pragma(_all(TEXT, "ports offset distance"), ("ports",), place="top"),
    "stable": Pragma({"variable": TEXT}, ("variable",)),
} | dict.fromkeys(
    _words(
        "array_stencil cache expression_balance function_instantiate latency loop_merge "
        "occurrence performance protocol reset top"
    ),
    Pragma(),
)

# What replaces them. Vitis ignores the first kind, and still obeys the second.
REMOVED = {"data_pack": "aggregate", "array_map": "separate arrays", "clock": "one clock"}
DEPRECATED = {"resource": "bind_op or bind_storage", "shared": "stream type=shared"}
