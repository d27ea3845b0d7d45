"""Imports go one way, wherever in a module they stand."""

import ast
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import spacy_sknn


def import_graph(folder):
    """Each module's name, and the modules of the package that it imports."""
    files = {}
    for path in folder.rglob("*.py"):
        name = ".".join(path.relative_to(folder.parent).with_suffix("").parts)
        files[name.removesuffix(".__init__")] = path
    graph = {}
    for module, path in files.items():
        package = ".".join(path.relative_to(folder.parent).parts[:-1])
        imported = set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                origin = resolve_name("." * node.level + (node.module or ""), package)
                names = [f"{origin}.{alias.name}" for alias in node.names]
                imported.update(name if name in files else origin for name in names)
        graph[module] = imported & files.keys()
    return graph


def by_package(graph):
    def package(module):
        return ".".join(module.split(".")[:2])

    packages = {package(module): set() for module in graph}
    for module, imported in graph.items():
        packages[package(module)] |= set(map(package, imported)) - {package(module)}
    return packages


def circle(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return []


@pytest.fixture(scope="module")
def graph():
    return import_graph(Path(spacy_sknn.__file__).parent)


def test_modules_form_no_circle(graph):
    assert circle(graph) == []


def test_packages_form_no_circle(graph):
    assert circle(by_package(graph)) == []


def test_core_imports_no_other_package(graph):
    assert by_package(graph)["spacy_sknn.core"] == set()


def test_lazy_and_type_checking_imports_count(tmp_path):
    sources = {
        "a/one.py": "def f():\n    from ..b import two",
        "a/three.py": "",
        "b/two.py": "if TYPE_CHECKING:\n    import top.a.three",
    }
    for name, source in sources.items():
        path = tmp_path / "top" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)
    graph = import_graph(tmp_path / "top")
    assert graph["top.a.one"] == {"top.b.two"} and circle(graph) == []
    assert set(circle(by_package(graph))) == {"top.a", "top.b"}


def test_importing_views_is_light():
    code = "import sys, spacy_sknn.views; print({'jinja2', 'numba', 'numpy', 'spacy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
