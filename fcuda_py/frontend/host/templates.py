"""The template arguments of a call in host code, whether spelled out or deduced.

Kernels are often launched from a host template, so arguments are followed from its callers.
Deduction knows one form only, which covers most launches: a parameter `T x`, `const T &x` or `T *p`
that is given a declared variable, a cast, or an object made on the spot.
"""

from __future__ import annotations

from functools import cache

from fcuda_py.frontend.host.code import HostCode
from fcuda_py.frontend.host.values import HostValues, Tokens
from fcuda_py.frontend.host.writes import Writes
from fcuda_py.frontend.preprocess.tokens import Token

_QUALIFIERS = {"const", "constexpr", "static", "volatile", "__restrict__", "__restrict", "&"}
_MOST_INSTANCES = 256
_DEEPEST = 4


class HostTemplates:
    def __init__(self, writes: Writes) -> None:
        self._code, self._writes = writes.code, writes
        self._instances = cache(self._find_instances)
        self._template_named = cache(self._find_template)

    def values_at(self, index: int, depth: int = _DEEPEST) -> list[HostValues]:
        """The constants at `index`, once for each instance of the function around it."""
        body = self._code.function_around(index)
        instances = self._instances(body, depth) if body is not None and depth else []
        return [HostValues(self._writes, bindings) for bindings in instances or [{}]]

    def _find_instances(self, body: int, depth: int) -> list[dict[int, Tokens]]:
        """The known arguments of each use, keyed by the place of their parameter's name."""
        code = self._code
        name = code.find(code.statement_start(body), "(") - 1
        parameters = [_name_in(code, part) for part in _template_parameters(code, name)]
        found: dict[str, dict[int, Tokens]] = {}
        for use in code.uses.get(code.text(name), ()) if parameters else ():
            if code.declares_function(use) and (use == name or code.text(use + 1) != "<"):
                continue
            for values in self.values_at(use, depth - 1):
                arguments = self.arguments_of(use, values)
                spelling = str([[token.text for token in tokens or ()] for tokens in arguments])
                pairs = zip(parameters, arguments, strict=False)
                found[spelling] = {parameter: tokens for parameter, tokens in pairs if tokens}
            if len(found) > _MOST_INSTANCES:
                return []
        return list(found.values())

    def _find_template(self, name: str) -> int | None:
        """Where the function template of this name is, if there is just one."""
        code = self._code
        declared = [use for use in code.uses[name] if _template_parameters(code, use)]
        defined = [use for use in declared if code.text(code.step(use + 1)) == "{"] or declared
        return defined[0] if len(defined) == 1 else None

    def arguments_of(self, callee: int, values: HostValues) -> list[Tokens | None]:
        """Defaults are left out. None stands for an argument that cannot be told."""
        code = self._code
        close = code.closing_angle(callee + 1)
        parts = code.split(range(callee + 2, close)) if close else []
        arguments = [values.spelled(part) for part in parts]
        if close and code.text(close) == ">>" and arguments and arguments[-1]:
            arguments[-1] += (Token("punct", ">", code.tokens[close].loc),)
        template = self._template_named(code.text(callee))
        if template is None:
            return arguments
        call = code.after_name(callee)
        if code.text(call) == "<<":
            call = code.end_of_launch(call) + 2
        for part in _template_parameters(code, template)[len(arguments) :]:
            name = code.text(_name_in(code, part))
            if "=" in code.texts(part) and name not in code.texts(code.inside(template + 1)):
                break
            arguments.append(_deduce(code, name, template + 1, call, values))
        return arguments


def _template_parameters(code: HostCode, name: int) -> list[range]:
    """Those of the function template that is declared here, if one is."""
    if code.text(name + 1) != "(" or not (code.is_name(name - 1) or code.text(name - 1) in "*&>):"):
        return []
    start = code.statement_start(name)
    return code.split(code.inside(start + 1)) if code.text(start) == "template" else []


def _name_in(code: HostCode, parameter: range) -> int:
    return min(code.find(parameter.start, "="), parameter.stop) - 1


def _deduce(
    code: HostCode, name: str, parameters: int, call: int, values: HostValues
) -> Tokens | None:
    arguments = code.split(code.inside(call)) if code.text(call) == "(" else []
    for parameter, argument in zip(code.split(code.inside(parameters)), arguments, strict=False):
        words = [word for word in code.texts(parameter)[:-1] if word not in _QUALIFIERS]
        if words not in ([name], [name, "*"]) or not (found := _type_of(code, argument)):
            continue
        specifiers, stars = found
        # `T *p` would take the `const` of its argument into T.
        keeps_const = stars and "const" not in code.texts(parameter)[:2]
        if stars != len(words) - 1 or (keeps_const and "const" in code.texts(specifiers)):
            continue
        spelled = values.spelled(specifiers) or ()
        tokens = tuple(token for token in spelled if token.text not in _QUALIFIERS)
        if tokens and not {"auto", "extern", "&&", "*"} & {token.text for token in tokens}:
            return tokens
    return None


def _type_of(code: HostCode, expression: range) -> tuple[range, int] | None:
    """The specifiers of an expression's type, and how many stars follow them."""
    start = expression.start
    if code.text(start) == "(" and code.text(code.partner(start) - 1) == "*":
        return range(start + 1, code.partner(start) - 1), 1
    close = code.closing_angle(start + 1) if code.text(start).endswith("_cast") else None
    if close and code.text(close - 1) == "*" and code.step(close + 1) == expression.stop:
        return range(start + 2, close - 1), 1
    bracket = code.after_name(start)
    is_class = any(
        code.text(use - 1) in ("struct", "class") for use in code.uses.get(code.text(start), ())
    )
    if is_class and code.text(bracket) in ("(", "{") and code.step(bracket) == expression.stop:
        return range(start, bracket), 0
    declaration = code.declaration_of(start) if code.is_name(start) else None
    if declaration is None or code.text(declaration.at + 1) == "[":
        return None
    moved = declaration.stars and code.text(start + 1) == "+"
    return (declaration.specifiers, declaration.stars) if len(expression) == 1 or moved else None
