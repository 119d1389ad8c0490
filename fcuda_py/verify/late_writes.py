"""Makes g++ honour a design's `dependence` pragmas, through runtime/late_writes.h.

    for (...) {                                   LateWrites late(a, 256, 8);
        #pragma HLS dependence variable=a    =>   for (...) {
            distance=8 dependent=true                 LateWrites::Iteration iteration{late};

A pragma is left alone unless it is about reads after the writes of earlier iterations, and names an
array whose size is declared in the same function.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fcuda_py.verify.outline import (
    Item,
    declarators,
    flatten,
    hls_pragma,
    skeleton,
    split_declarations,
)

_DENIED_DISTANCE = "4"  # how far back a pragma that denies every dependence is checked
_NOT_TYPES = {"return", "else", "do", "case"}


def with_late_writes(items: Sequence[Item], outer: Mapping[str, str]) -> list[Item]:
    """Add a watcher for each dependence pragma. `outer` has the first extent of visible arrays."""
    extents = {**outer, **_arrays(items)}
    done: list[Item] = []
    for original in items:
        if original.text != "{":
            done.append(original)
            continue
        head = [item.text for item in done[-2:]]
        is_loop = head in (["for", "("], ["while", "("])
        is_function = head[-1:] == ["("] and not is_loop and head[0] not in ("if", "switch")
        visible = _arrays(done[-1].inside) if is_function else extents
        body = with_late_writes(original.inside, visible)
        claims = list(_claims(original.inside, extents)) if is_loop else []
        names = [f"fcuda_late_{number}" for number in range(len(claims))]
        guards = [Item(f"fcuda_hls::LateWrites::Iteration {n}_guard{{{n}}};") for n in names]
        done.append(replace(original, inside=[*guards, *body]))
        if claims:
            pairs = zip(names, claims, strict=True)
            watches = [Item(f"fcuda_hls::LateWrites {name}({claim});") for name, claim in pairs]
            done[-3:] = [Item("{", inside=[*watches, *done[-3:]])]
    return done


def _arrays(items: Sequence[Item]) -> dict[str, str]:
    """The first extent of each array that these statements or parameters declare."""
    found = {}
    for head in map(skeleton, split_declarations(items)):
        words = [item for item in head if item.text != "::"][:2]
        if len(words) == 2 and words[0].is_name and (words[1].is_name or words[1].text in "*&"):
            names = declarators(head) if words[0].text not in _NOT_TYPES else []
            for name, after in itertools.pairwise(head):
                if name in names and after.text == "[":
                    found[name.text] = " ".join(item.text for item in flatten(after.inside))
    return found


def _claims(body: Sequence[Item], extents: Mapping[str, str]) -> Iterator[str]:
    distances = {}
    for options in filter(None, (hls_pragma(item, "dependence") for item in body)):
        words = {word.lower() for word in (*options, *options.values())}
        distance = options.get("distance") if "true" in words else _DENIED_DISTANCE
        if distance and words.isdisjoint(("intra", "war", "waw")):
            distances[options.get("variable", "")] = distance
    for name, distance in distances.items():
        if extents.get(name) and name not in _arrays(body):
            yield f"{name}, {extents[name]}, {distance}"
