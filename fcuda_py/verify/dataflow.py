"""Makes g++ honour a design's `dataflow` and `stream` pragmas, through fcuda_dataflow.h.

    #pragma HLS dataflow                        Region region;
    #pragma HLS stream variable=s depth=4  =>   fcuda_state_depth(s, "s", 4);
    load(x, s);                                 region.add("load", {}, [&] { load(x, s); });
    store(s, y);                                region.add("store", {}, [&] { store(s, y); });
                                                region.run();

Tasks that share a local array or scalar take turns, as they do over a ping-pong buffer. A region
that is not canonical stays sequential: that is for `fcuda lint` to report.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from fcuda_py.ir.source import Source
from fcuda_py.verify.outline import (
    Item,
    declarators,
    names_in,
    read_items,
    render,
    skeleton,
    split_declarations,
)
from fcuda_py.verify.tools import string_literal

_DATAFLOW = re.compile(r"#\s*pragma\s+HLS\s+dataflow\b", re.IGNORECASE)
_STREAM = re.compile(r"#\s*pragma\s+HLS\s+stream\b", re.IGNORECASE)
_OPTION = re.compile(r"(\w+)\s*=\s*(\(.*\)|\S+)")
_CONTROL = {"for", "while", "do", "if", "switch", "return"}


def with_concurrent_tasks(design: Source) -> str:
    """The design's text, with its lines numbered as they were."""
    name = string_literal(design.name)
    if not _DATAFLOW.search(design.text):
        return f"#line 1 {name}\n{design.text}"
    items = read_items(f"# 1 {name}\n{design.text}")
    return f"#include <fcuda_dataflow.h>\n{render(_rewritten(items))}"


def _rewritten(items: Sequence[Item]) -> list[Item]:
    items = [replace(item, inside=_rewritten(item.inside)) for item in items]
    if any(_DATAFLOW.match(item.text) for item in items):
        items = _region(items)
    return [_depth(item) for item in items]


def _depth(item: Item) -> Item:
    options = {key.lower(): value for key, value in _OPTION.findall(item.text)}
    if not (_STREAM.match(item.text) and {"variable", "depth"} <= options.keys()):
        return item
    name = options["variable"]
    return replace(
        item, text=f"fcuda_state_depth({name}, {string_literal(name)}, {options['depth']});"
    )


def _region(items: list[Item]) -> list[Item]:
    done = [Item("fcuda_dataflow::Region fcuda_region;")]
    handed_over: set[str] = set()  # the local variables that are not streams
    tasks: list[set[str]] = []
    for statement in split_declarations(items):
        head = skeleton(statement)
        words = [item.text for item in head]
        if _CONTROL.intersection(words):
            return items
        if not _is_call(words):
            if "stream" not in words and not words[0].startswith("#"):
                handed_over |= {name.text for name in declarators(head)}
            done += statement
            continue
        shared = names_in(head[-2:]) & handed_over
        after = ", ".join(str(number) for number, used in enumerate(tasks) if used & shared)
        tasks.append(shared)
        done += [
            Item(f'fcuda_region.add("{words[-3]}", {{{after}}}, [&] {{'),
            *statement,
            Item("});"),
        ]
    return [*done, Item("fcuda_region.run();")]


def _is_call(words: list[str]) -> bool:
    """`name(...);`, perhaps after a label or a namespace."""
    return words[-2:] == ["(", ";"] and len(words) > 2 and words[-4:-3] in ([], [":"], ["::"])
