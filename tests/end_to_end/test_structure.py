"""Imports run one way, as the architecture page says."""

import ast
import re
from graphlib import TopologicalSorter
from itertools import groupby

from support import ROOT

from fcuda_py.pipeline.passes import PASSES

CONFINED = {"sympy": "analyses/symbolic/", "islpy": "analyses/symbolic/", "pycparser": "frontend/"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def import_table():
    page = (ROOT / "docs" / "architecture.md").read_text().split("## Folders")[1].split("## ")[0]
    table = {}
    for part, below in re.findall(r"^\| `(\S+)` \|.*\|(.*)\|$", page, re.M):
        table[part] = {part, *(table if "all above" in below else re.findall(r"`(\S+)`", below))}
    return table


def modules():
    """Each with its path within the package. The package's own two doors are left out."""
    for folder in ("fcuda_py", "analyses", "transforms"):
        for path in (ROOT / folder).rglob("*.py"):
            name = path.relative_to(ROOT).as_posix().removeprefix("fcuda_py/")
            if not name.startswith("__"):
                yield path, name


def test_a_part_imports_only_what_the_table_allows():
    table = import_table()
    for path, name in modules():
        used = {i.split(".")[1] for i in imports(path) if i.startswith("fcuda_py.")}
        assert used <= table[re.split(r"[/.]", name)[0]], name


def test_libraries_stay_where_the_table_says():
    for path, name in modules():
        libraries = {module.split(".")[0] for module in imports(path)}
        assert all(name.startswith(CONFINED[each]) for each in libraries & CONFINED.keys()), name


def test_every_module_imports_by_itself():
    """It does if what runs at import, the packages above it included, forms no cycle."""
    paths = {
        "fcuda_py." + name.removesuffix(".py").removesuffix("/__init__").replace("/", "."): path
        for path, name in modules()
    }
    graph = {}
    for module, path in paths.items():
        at_top = [node for node in ast.parse(path.read_text()).body if type(node) is ast.ImportFrom]
        named = {f"{node.module}.{alias.name}" for node in at_top for alias in node.names}
        run = {name.rsplit(".", cut)[0] for name in named for cut in range(name.count("."))}
        graph[module] = {m for m in run & paths.keys() if not f"{module}.".startswith(f"{m}.")}
    assert len(list(TopologicalSorter(graph).static_order())) == len(paths)


def test_a_pass_has_the_name_of_its_module_and_stages_follow_one_another():
    page = (ROOT / "docs" / "architecture.md").read_text().split("## The stages")[1]
    stages = re.findall(r"^\| `(\w+)` \|", page.split("There are")[0], re.M)
    places = [each.function.__module__.split(".")[2:] for each in PASSES]
    assert [module for _, module in places] == [each.function.__name__ for each in PASSES]
    aside = "common", "batching", "stencil", "decoupling"
    folders = (folder for folder, _ in places if folder not in aside)
    assert [folder for folder, _ in groupby(folders)] == stages
