"""Pragmas that are unknown, misspelt or misplaced. Vitis drops most with only a warning."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from fcuda_py.hardware.rules.pragma_table import (
    DEPRECATED,
    FLAG,
    MODES,
    NUMBER,
    OFFSETS,
    PRAGMAS,
    REMOVED,
    TEXT,
    Pragma,
)
from fcuda_py.ir.diagnostics import Diagnostic
from fcuda_py.ir.hls_design import Directive, HlsModule

_PLACES = {
    "loop": (("loop",), "in the body of a loop"),
    "function": (("function",), "in the body of a function"),
    "loop or function": (("loop", "function"), "in the body of a loop or a function"),
}
_LEAST = {"factor": 1, "ii": 1, "distance": 1, "dim": 0, "depth": 0, "min": 0, "max": 0}
_INSTEAD_ON_PORTS = {"stream": "'ap_fifo' or 'axis'", "bind_storage": "'storage_type='"}


def check_pragmas(module: HlsModule) -> Iterator[Diagnostic]:
    for directive in module.directives:
        name, loc = directive.name, directive.loc
        if name in DEPRECATED:
            message = f"'{name}' is deprecated: use {DEPRECATED[name]}"
            yield Diagnostic("warning", "deprecated-pragma", message, loc)
        elif name in REMOVED:
            message = f"Vitis HLS has no '{name}' any more, and ignores it: use {REMOVED[name]}"
            yield Diagnostic("error", "removed-pragma", message, loc)
        elif name not in PRAGMAS:
            message = f"Vitis ignores the unknown pragma '{name}'{_suggestion(name, PRAGMAS)}"
            yield Diagnostic("error", "unknown-pragma", message, loc)
        else:
            yield from _check(directive, PRAGMAS[name])


def _check(directive: Directive, pragma: Pragma) -> Iterator[Diagnostic]:
    for option in directive.options:
        if option in pragma.outdated:
            message = f"'{directive.name} {option}' is deprecated: use {pragma.outdated[option]}"
            yield Diagnostic("warning", "deprecated-pragma", message, directive.loc)
    if pragma.place == "top" and directive.place != "file" and not directive.in_top:
        # Only a warning, since a function may be the top of one project and a part of another.
        message = f"'{directive.name}' acts only in the top function"
        yield Diagnostic("warning", "misplaced-pragma", message, directive.loc)
    elif problem := _misplacement(directive, pragma):
        yield Diagnostic("error", "misplaced-pragma", problem, directive.loc)
    elif pragma.options is not None:
        for problem in (*_bad_options(directive, pragma), *_bad_meaning(directive)):
            yield Diagnostic("error", "pragma-option", problem, directive.loc)
        yield from _bad_subject(directive)


def _misplacement(directive: Directive, pragma: Pragma) -> str | None:
    name = directive.name
    if directive.place == "file":
        return f"'{name}' is outside any function: move it into one"
    allowed, where = _PLACES.get(pragma.place, ((directive.place,), ""))
    if directive.place in allowed:
        return None
    if directive.before_loop:
        return f"'{name}' does not act on the loop after it: move it into that loop's body"
    return f"'{name}' must stand directly {where}"


def _bad_options(directive: Directive, pragma: Pragma) -> Iterator[str]:
    name, known = directive.name, pragma.options or {}
    bare = {word: option for option in pragma.bare for word in known[option]}
    for option, value in directive.options.items():
        takes = known.get(option)
        if option in pragma.outdated or (option in bare and not value):
            continue
        if takes is None:
            yield f"'{name}' has no option '{option}'{_suggestion(option, [*known, *bare])}"
        elif not value and takes is not FLAG:
            yield f"'{option}' needs a value"
        elif takes is NUMBER and option not in directive.numbers:
            yield f"'{option}' must be an integer constant, and '{value}' is none"
        elif takes is NUMBER and directive.numbers[option] < _LEAST.get(option, -1):
            yield f"'{option}' must be {_LEAST.get(option, -1)} or more"
        elif value and takes not in (NUMBER, TEXT) and value.lower() not in takes:
            yield f"'{option}' must be one of {', '.join(takes)}"
    given = {*directive.options, *[bare[word] for word in directive.options if word in bare]}
    for option in pragma.required:
        if option not in given:
            yield f"'{name}' needs '{option}='"


def _bad_meaning(directive: Directive) -> Iterator[str]:
    name, options = directive.name, directive.options
    subject = options.get("port" if name == "interface" else "variable")
    if subject and subject != "return" and directive.subject is None:
        yield f"'{subject}' is not declared here: the pragma goes after the declaration"
    if name == "pipeline" and "off" in options and "style" in options:
        yield "'style' and 'off' contradict each other"
    if name in ("array_partition", "array_reshape"):
        kind = directive.choice("type", "block", "cyclic")
        if kind and "factor" not in options:
            yield f"a {kind} split needs 'factor='"
        dimension = directive.numbers.get("dim", 1)
        if 0 < directive.rank < dimension:
            yield f"'{subject}' has no dimension {dimension}"
    if name == "dependence" and "distance" in options and not directive.choice("dependent", "true"):
        yield "'distance' has a meaning only with 'dependent=true'"
    if name == "interface":
        yield from _bad_interface(directive)


def _bad_interface(directive: Directive) -> Iterator[str]:
    for mode in (word for word in list(directive.options)[1:] if word in MODES):
        yield f"'{mode}' must come first, or be written 'mode={mode}'"
    if offset := directive.options.get("offset"):
        if directive.choice("mode", "m_axi") and offset.lower() not in OFFSETS:
            yield f"the 'offset' of an m_axi port must be one of {', '.join(OFFSETS)}"
        if directive.choice("mode", "s_axilite") and "offset" not in directive.numbers:
            yield f"the 'offset' of an s_axilite port must be an address, and '{offset}' is none"


def _bad_subject(directive: Directive) -> Iterator[Diagnostic]:
    name, loc = directive.name, directive.loc
    if directive.on_port and name in _INSTEAD_ON_PORTS:
        message = (
            f"'{name}' is not for '{directive.options.get('variable')}', an argument of the top "
            f"function: use {_INSTEAD_ON_PORTS[name]} in its 'interface'"
        )
        # AMD's FFT examples put `stream` on ports, and a callee may be given other arrays too.
        is_error = name == "bind_storage" and directive.in_top
        yield Diagnostic("error" if is_error else "warning", "misplaced-pragma", message, loc)
    is_named = "variable" in directive.options or directive.choice("class", "array", "pointer")
    if name == "dependence" and not is_named:
        # Only a warning, since Vitis's table of pragmas requires neither.
        message = "'dependence' names nothing: give it 'variable=' or 'class='"
        yield Diagnostic("warning", "pragma-option", message, loc)


def _suggestion(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word, list(known), n=1)
    return f": did you mean '{close[0]}'?" if close else ""
