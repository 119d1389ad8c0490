"""Imports run one way, as the architecture page says."""

import ast
import re

from support import ROOT

CONFINED = {
    "sympy": {"analyses/polynomials.py"},
    "islpy": {"analyses/polyhedra.py", "analyses/scanning.py"},
}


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

    def part(name):
        assert name in (*table, "tuning") or (ROOT / "fcuda_py" / f"{name}.py").exists()
        return name if name in table else "*.py"

    for path, name in modules():
        used = {part(i.split(".")[1]) for i in imports(path) if i.startswith("fcuda_py.")}
        assert used <= table[part(re.split(r"[/.]", name)[0])], name


def test_libraries_stay_where_the_table_says():
    for path, name in modules():
        libraries = {module.split(".")[0] for module in imports(path)}
        assert all(name in CONFINED[library] for library in libraries & CONFINED.keys())
        assert name.startswith("frontend/") or "pycparser" not in libraries, name
