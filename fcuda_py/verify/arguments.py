"""The user's arguments as bytes: text from the command line, Python numbers, or numpy arrays."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcuda_py.ir.diagnostics import Refusal
from fcuda_py.verify.layout import Bytes, Element, Leaf, Memory, Signature

_TRUTH = {"true": 1, "false": 0}


def read_arguments(signature: Signature, given: Mapping[str, object]) -> Memory:
    """Every value parameter, and those buffers that were given."""
    rest = {name: _loaded(name, value) for name, value in given.items()}
    memory: Memory = {}
    for name, buffer in signature.buffers.items():
        short = name.rpartition("::")[2]
        spelling = name if name in rest or short in signature.parameters else short
        if spelling in rest:
            memory[name] = _buffer(name, buffer.element, rest.pop(spelling), buffer.declared)
    missing: list[str] = []
    for name, element in signature.values.items():
        memory[name] = _value(name, element, rest, missing)
    if rest:
        known = ", ".join([*signature.values, *signature.buffers]) or "none"
        raise _refusal(f"the kernel has no argument '{next(iter(rest))}'; it has: {known}")
    if missing:
        raise _refusal(f"the launch needs {' '.join(f'--arg {hint}' for hint in missing)}")
    return memory


def _refusal(message: str) -> Refusal:
    return Refusal("argument", message)


def _loaded(name: str, value: object) -> object:
    if not (isinstance(value, str) and value.startswith("@")):
        return value
    try:
        with open(value[1:], "rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except OSError as error:
        raise _refusal(f"cannot read '{value[1:]}' for '{name}': {error.strerror}") from None
    except (ValueError, EOFError, MemoryError, SyntaxError):
        raise _refusal(f"'{value[1:]}' is not an array of numbers from numpy.save") from None


def _value(name: str, element: Element, rest: dict[str, object], missing: list[str]) -> Bytes:
    """A parameter, given whole or member by member. Takes what it uses out of `rest`."""
    if name in rest:
        memory = _as_bytes(name, element, rest.pop(name))
        if memory.size != element.size:
            raise _refusal(f"'{name}' takes one value, of {element.size} bytes")
        return memory
    memory = np.zeros(element.size, np.uint8)
    for leaf in element.leaves:
        if (member := name + leaf.path) in rest:
            values = _scalars(member, leaf, _listed(rest.pop(member)))
            if values.size != leaf.count:
                raise _refusal(f"'{member}' takes {leaf.count} of {leaf.type_name}")
            element.view(memory, leaf)[0] = values
        else:
            hint = "|".join(leaf.enumerators) or leaf.type_name.upper()
            missing.append(f"{member}={hint}{',...' * (leaf.count > 1)}")
    return memory


def _buffer(name: str, element: Element, value: object, declared: bytes | None) -> Bytes:
    if declared is None and isinstance(value, str | numbers.Number):
        raise _refusal(f"'{name}' is a buffer: give an array, as in --arg {name}=@{name}.npy")
    memory = _as_bytes(name, element, value)
    if declared is None:
        return memory
    if memory.size > len(declared):
        raise _refusal(f"'{name}' has room for {len(declared)} bytes, not for {memory.size}")
    return np.concatenate([memory, np.frombuffer(declared, np.uint8)[memory.size :]])


def _as_bytes(name: str, element: Element, value: object) -> Bytes:
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8).copy()
    leaf = element.uniform
    if isinstance(value, np.ndarray | np.void):
        array = np.ascontiguousarray(value).ravel()
        if array.dtype.hasobject:
            raise _refusal(f"'{name}' takes an array of numbers")
        if leaf and array.dtype.kind != "V" and not element.opaque:
            return _converted(name, leaf, array).view(np.uint8)
        if array.nbytes % element.size or (
            array.dtype.kind == "V" and array.itemsize != element.size
        ):
            raise _refusal(
                f"the elements of '{name}' have {element.size} bytes; the array's do not"
            )
        return array.view(np.uint8).copy()
    words = _listed(value)
    if leaf:
        return _scalars(name, leaf, words).view(np.uint8)
    if len(words) != sum(leaf.count for leaf in element.leaves):
        members = ", ".join(leaf.path.lstrip(".") for leaf in element.leaves)
        raise _refusal(f"'{name}' takes one value for each of its members: {members}")
    memory = np.zeros(element.size, np.uint8)
    for leaf in element.leaves:
        element.view(memory, leaf)[0] = _scalars(name + leaf.path, leaf, words[: leaf.count])
        del words[: leaf.count]
    return memory


def _listed(value: object) -> list[object]:
    if isinstance(value, str):
        return [word.strip() for word in value.split(",")]
    if isinstance(value, list | tuple | np.ndarray):
        return list(np.array(value, dtype=object).ravel())
    return [value]


def _scalars(name: str, leaf: Leaf, words: list[object]) -> NDArray[Any]:
    values = [_number(name, leaf, word) for word in words]
    if leaf.is_float:
        return _converted(name, leaf, np.array(values, np.float64))
    return _converted(name, leaf, np.array(values, object))


def _number(name: str, leaf: Leaf, word: object) -> int | float:
    if isinstance(word, np.generic):
        word = word.item()
    try:
        if isinstance(word, str):
            named = {**_TRUTH, **leaf.enumerators}.get(word.rpartition("::")[2])
            if leaf.is_float:
                return float(word if word.endswith("inf") else word.removesuffix("f"))
            return int(word, 10 if word.isdecimal() else 0) if named is None else named
        if isinstance(word, int) or (isinstance(word, float) and leaf.is_float):
            return float(word) if leaf.is_float else word
    except (ValueError, OverflowError):
        pass
    wanted = " or ".join(leaf.enumerators) or leaf.type_name
    raise _refusal(f"'{name}' takes {wanted}, not '{word}'")


def _converted(name: str, leaf: Leaf, array: NDArray[Any]) -> NDArray[Any]:
    """Floats are rounded to the kernel's type. Integers must fit in it."""
    if array.dtype == leaf.dtype:
        return array.copy()
    if array.dtype.kind == "c" and leaf.is_float:
        array = array.view(array.real.dtype)
    if array.dtype.kind not in ("biuf" if leaf.is_float else "biuO"):
        raise _refusal(f"'{name}' takes {leaf.type_name}, not {array.dtype.name}")
    if not leaf.is_float and array.size:
        limits = np.iinfo(np.uint8 if leaf.dtype.kind == "b" else leaf.dtype)
        for extreme in (int(array.min()), int(array.max())):
            if not limits.min <= extreme <= limits.max:
                raise _refusal(f"{extreme} does not fit in '{name}', which is {leaf.type_name}")
    with np.errstate(over="ignore"):
        return leaf.stored(array)
