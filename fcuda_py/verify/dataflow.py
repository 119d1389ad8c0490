"""Makes g++ honour a design's `dataflow`, `stream` and `m_axi` pragmas, through fcuda_dataflow.h.

    #pragma HLS dataflow                        Region<2> region;
    #pragma HLS stream variable=s depth=4  =>   state_depth(s, "'s'", 4);
    load(x, s);                                 region.add("load", {}, [&] { load(x, s); });
    store(s, y);                                region.add("store", {}, [&] { store(s, y); });
                                                region.run();

A task waits for the end of the first one that names a local array or scalar of its own, as over a
ping-pong buffer. The body of a dataflow loop becomes a function, so that iterations overlap. A
dataflow region that is not canonical stays sequential, and keeps its pragma.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fcuda_py.verify.outline import (
    Item,
    declarators,
    flatten,
    hls_pragma,
    names_in,
    skeleton,
    split_declarations,
)
from fcuda_py.verify.tools import string_literal

_CONTROL = {"for", "while", "do", "if", "switch", "return"}
# In the order of `fcuda_state_adapter`. The Vivado flow's latency gives the shortest queues.
_ADAPTER_DEFAULTS = {
    "latency": "0",
    "num_read_outstanding": "16",
    "max_read_burst_length": "16",
    "num_write_outstanding": "16",
    "max_write_burst_length": "16",
}


def with_concurrent_tasks(items: Sequence[Item]) -> list[Item]:
    done: list[Item] = []
    for original in items:
        item = replace(original, inside=with_concurrent_tasks(original.inside))
        if not (region := _region(item.inside)):
            done.append(_limits(item))
            continue
        tasks, body = region
        declaration = f"fcuda_hls::Region<{tasks}> fcuda_region"
        if counter := _counter(done[-2:]):
            loop = Item(f"fcuda_hls::Loop<{tasks}> fcuda_loop;")
            begin = f"fcuda_loop.iterate([&, {counter}](auto fcuda_i) {{ {declaration}(fcuda_i);"
            done[-2:] = [Item("{", inside=[loop, *done[-2:], Item(begin), *body, Item("});")])]
        else:
            done.append(replace(item, inside=[Item(f"{declaration};"), *body]))
    return done


def sequential_regions(items: Sequence[Item]) -> list[str]:
    """The places of the dataflow regions that `with_concurrent_tasks` has left as they were."""
    return [Path(item.place).name for item in flatten(items) if _is_dataflow(item)]


def _is_dataflow(item: Item) -> bool:
    return hls_pragma(item, "dataflow") is not None


def _counter(header: Sequence[Item]) -> str | None:
    """The name that `for (int name = ...)` declares."""
    if [item.text for item in header] != ["for", "("]:
        return None
    words = [item.text for item in header[1].inside]
    first = words[: words.index(";")] if ";" in words else []
    return first[first.index("=") - 1] if "=" in first[2:] else None


def _limits(item: Item) -> Item:
    """A pragma that bounds a FIFO or a port's open requests, as a call that sets the bound."""
    options = hls_pragma(item, "interface") or {}
    if "port" in options and ("m_axi" in options or options.get("mode") == "m_axi"):
        settings = ", ".join(options.get(*option) for option in _ADAPTER_DEFAULTS.items())
        return replace(item, text=f"fcuda_state_adapter({options['port']}, {settings});")
    options = hls_pragma(item, "stream") or {}
    if not {"variable", "depth"} <= options.keys():
        return item
    name = options["variable"]
    label = string_literal(f"'{name}'")
    return replace(item, text=f"fcuda_hls::state_depth({name}, {label}, {options['depth']});")


def _region(items: Sequence[Item]) -> tuple[int, list[Item]] | None:
    """The number of tasks and the new text, if these items are a canonical dataflow region."""
    if not any(map(_is_dataflow, items)):
        return None
    items = [item for item in items if not _is_dataflow(item)]
    if [item.text for item in items[-2:]] == ["return", ";"]:
        del items[-2:]
    done: list[Item] = []
    local: set[str] = set()
    writers: dict[str, int] = {}
    tasks = 0
    for statement in split_declarations(items):
        head = skeleton(statement)
        words = [item.text for item in head]
        if _CONTROL.intersection(words):
            return None
        if not _is_call(words):
            local |= {name.text for name in declarators(head) if "const" not in words}
            done += statement
            continue
        named = sorted(names_in(head[-2:]) & local)
        after = [f"fcuda_hls::writer_of({n}, {writers[n]})" for n in named if n in writers]
        writers = dict.fromkeys(named, tasks) | writers
        tasks += 1
        begin = f'fcuda_region.add("{words[-3]}", {{{", ".join(after)}}}, [&] {{'
        done += [Item(begin), *statement, Item("});")]
    return (tasks, [*done, Item("fcuda_region.run();")]) if tasks else None


def _is_call(words: list[str]) -> bool:
    """`name(...);`, perhaps after a label or a namespace."""
    return words[-2:] == ["(", ";"] and len(words) > 2 and words[-4:-3] in ([], [":"], ["::"])
