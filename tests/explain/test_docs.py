"""The page on the passes and the lessons show what the compiler does."""

import argparse
import re
import shlex
import shutil
from functools import cache

import pytest
from support import ROOT

from fcuda_py.cli.arguments import add_translation_options, options_from
from fcuda_py.explain.document import Diff, Graph, Picture
from fcuda_py.explain.record import Record
from fcuda_py.explain.render.diffs import as_lines
from fcuda_py.explain.render.graphviz import lay_out
from fcuda_py.explain.render.text import as_text
from fcuda_py.explain.spelling import program_text
from fcuda_py.explain.story import explain
from fcuda_py.frontend.source import read_source
from fcuda_py.ir.diagnostics import Log
from fcuda_py.ir.source import Source
from fcuda_py.pipeline.passes import PASS_NAMES

DOCS = ROOT / "docs"
LESSONS = DOCS / "lessons"

# Each lesson's section, and the names of the pictures that it takes from there, in their order.
PICTURES = {
    "1-regions": ("regions", ["regions-before", "regions-after"]),
    "2-bursts": ("accesses", ["bursts-middle", None, "bursts-corner"]),
    "3-barriers": ("barriers", ["barrier-kept", "barrier-removed"]),
    "4-bram": ("memory", ["bram-ranges", "bram-graph", None, "bram3-ranges", "bram3-graph"]),
}
EXERCISES = [
    (
        "1-regions",
        {"    __sync": "int mine = data[i]; __sync", "= held": "= mine + held"},
        "memory",
        "data_value_slots",
    ),
    ("2-bursts", {"out[i]": "out[x * height + y]"}, "accesses", ") + height * row + col"),
    ("2-bursts", {"out[i]": "out[x * height + y]"}, "accesses", "`out`, written: bursts"),
    ("2-bursts", {"out[i]": "out[(int)in[i]]"}, "accesses", "`out`, written: direct"),
    ("3-barriers", {"shared[tid] = (": "shared[BLOCK - 1 - tid] = ("}, "barriers", "Line 20: kept"),
    ("4-bram", {}, "memory", "the least that works is `--bram 2`"),
    ("4-bram", {"= third": "= first[t] + third"}, "memory", "the least that works is `--bram 3`"),
]


def recorded(command, edits=()):
    parser = argparse.ArgumentParser()
    add_translation_options(parser)
    arguments, _ = parser.parse_known_args(shlex.split(command))
    source = read_source(ROOT / arguments.file)
    text = source.text
    for old in edits:
        assert old in text
        text = text.replace(old, edits[old])
    return Record.of(Source(source.name, text), options_from(arguments), Log())


def command_of(lesson):
    return re.search(r"fcuda explain (.*)", (LESSONS / f"{lesson}.md").read_text())[1]


def test_each_pass_has_its_real_diff(up_to_date):
    compiled = cache(recorded)

    def example(found):
        name, record = found["name"], compiled(f"docs/passes.cu --block 64 {found['options']}")
        assert record.ran(name), f"{name} does not run on its example"
        diff = Diff(program_text(record.before(name).body), program_text(record.after(name).body))
        lines = as_lines(diff)
        assert lines, f"{name} leaves its example as it is"
        return found["head"] + "".join(f"{line}\n" for line in lines)

    text = (DOCS / "passes.md").read_text()
    assert sorted(re.findall(r"^### (.*)", text, re.M)) == sorted(set(PASS_NAMES) - {"frontend"})
    pattern = r"(?P<head>### (?P<name>\S+)\n[^#]*?\n`(?P<options>--kernel.*)`\n\n```diff\n)[^`]*"
    up_to_date(DOCS / "passes.md", re.sub(pattern, example, text))


@pytest.mark.parametrize("lesson", PICTURES)
def test_a_lesson_shows_what_its_command_gives(lesson, up_to_date):
    text, command = (LESSONS / f"{lesson}.md").read_text(), command_of(lesson)
    section, names = PICTURES[lesson]
    document = explain(recorded(command), [section])
    assert re.search(r"```cuda\n(.*?)```", text, re.S)[1] in (ROOT / command.split()[0]).read_text()
    for printed in re.findall(r"^\$ .*\n([^$]*?)^```", text, re.M):
        pattern = ".*".join(map(re.escape, printed.split("...\n")))
        assert re.fullmatch(pattern, as_text(document), re.S)
    assert re.findall(r"\(([\w-]+)\.svg\)", text) == list(filter(None, names))
    pictures = (block for block in document.blocks() if isinstance(block, Picture | Graph))
    for name, picture in zip(names, pictures, strict=False):
        if name and isinstance(picture, Picture):
            up_to_date(LESSONS / f"{name}.svg", f"{picture.svg}\n")
        elif name and shutil.which("dot"):
            up_to_date(LESSONS / f"{name}.svg", lay_out(picture.dot), words_of)


def words_of(svg):
    """Versions of Graphviz place things differently."""
    return sorted(re.findall(r">([^<]+)</text>", svg))


@pytest.mark.parametrize(("lesson", "edits", "section", "answer"), EXERCISES)
def test_an_exercise_has_the_answer_given(lesson, edits, section, answer):
    assert answer in " ".join(
        as_text(explain(recorded(command_of(lesson), edits), [section])).split()
    )
