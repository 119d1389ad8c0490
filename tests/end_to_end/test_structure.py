"""Imports run one way, as the architecture page says."""

import ast

import pytest
from support import ROOT

MAY_IMPORT = {
    "fcuda_py/ir": {"ir"},
    "fcuda_py/frontend": {"frontend", "ir"},
    "analyses": {"analyses", "ir"},
    "fcuda_py/hardware": {"hardware", "analyses", "ir"},
    "transforms": {"transforms", "hardware", "analyses", "ir"},
    "fcuda_py/backend": {"backend", "analyses", "ir"},
}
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


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_what_lies_below_it(folder):
    for path in (ROOT / folder).rglob("*.py"):
        names = [name.split(".") for name in imports(path)]
        assert {name[1] for name in names if name[0] == "fcuda_py"} <= MAY_IMPORT[folder], path
        for library in {name[0] for name in names} & CONFINED.keys():
            assert path.relative_to(ROOT).as_posix() in CONFINED[library]
        assert folder == "fcuda_py/frontend" or all(name[0] != "pycparser" for name in names)
