"""A table of literals that is parsed late must look like one that was parsed with its module."""

import random
from pathlib import Path

import libcst as cst
import pytest

from codemods.syntax import module as parsing
from codemods.syntax import tree
from codemods.syntax.module import Module
from codemods.syntax.validity import SyntaxCheck

KINDS = [cst.Dict, cst.List, cst.DictElement, cst.SimpleString, cst.Integer, cst.Name, cst.Comment, cst.Call]


def literal(chance, depth):
    if depth == 0 or chance.random() < 0.2:
        return chance.choice(['"é😀"', "-32002", "True", "None", "'a' 'b'", "(1, 2)", '"""x\n  y"""', "1.5"])
    items = [literal(chance, depth - 1) for _ in range(chance.randint(0, 6))]
    if chance.random() < 0.05:
        items.append("f(x)")
    gap = chance.choice([", ", ",\n\t", ",  # note\n    "])
    return f"[{gap.join(items)}]" if chance.random() < 0.5 else "{" + gap.join(f'"k": {each}' for each in items) + "}"


def outline(module):
    return [
        (kind, tree.span(each), type(tree.parent(each)), tree.span(tree.statement(each)))
        for kind in KINDS
        for each in module.nodes(kind)
    ]


@pytest.mark.parametrize("seed", range(12))
def test_late_tables_have_the_same_nodes_in_the_same_places(seed, monkeypatch):
    chance = random.Random(seed)
    text = "".join(f"def f{n}():\n    return g(({literal(chance, 3)}), 1)\n" for n in range(25))
    data = text.replace("\n", chance.choice(["\n", "\r\n"])).encode()
    late = Module(Path("late.py"), data)
    assert late.tables
    first = late.nodes(cst.FunctionDef)[chance.randrange(25)]
    inside = [tree.span(each) for each in tree.inside(first, cst.SimpleString)]
    monkeypatch.setattr(parsing, "find_tables", lambda text: [])
    whole = Module(Path("whole.py"), data)
    assert outline(late) == outline(whole)
    twin = whole.nodes(cst.FunctionDef)[late.nodes(cst.FunctionDef).index(first)]
    assert inside == [tree.span(each) for each in tree.inside(twin, cst.SimpleString)]


@pytest.mark.parametrize(
    "text", ["", "#", "def f():\n    yield 1", "try: f()\nexcept E : g()", "if a:\n  f()\n  # end"]
)
def test_a_file_without_a_last_line_end_can_be_searched_from_every_node(text):
    module = Module(Path("a.py"), text.encode())
    for kind, nodes in [*module.by_type.items()]:
        assert all(node in tree.inside(module.tree, kind) for node in nodes if tree.code(node))
        assert all(tree.code(name) == name.value for node in nodes for name in tree.inside(node, cst.Name))


def test_only_a_table_that_holds_a_word_is_parsed_for_it():
    rows = ", ".join(f'"row {n}"' for n in range(200))
    module = Module(Path("a.py"), f'A = [{rows}]\nB = [{rows}, "Mcp-Session-Id"]\n'.encode())
    assert [each.value for each in module.holding(cst.SimpleString, "mcp-session-id")] == ['"Mcp-Session-Id"']
    assert [tree.line(each.node) for each in module.tables] == [1]


@pytest.mark.parametrize("lines", [1, 100_000], ids=["here", "in a second process"])
def test_a_syntax_error_is_found_in_a_project_of_any_size(tmp_path, lines):
    texts = {"a.py": b"x = 1\n" * lines, "b.py": b"x = 1\ndef (:\n", "c.py": b"type X = int\n"}
    for name, data in texts.items():
        (tmp_path / name).write_bytes(data)
    problems = SyntaxCheck({tmp_path / name: data for name, data in texts.items()}).problems()
    assert [(each.path.name, each.line) for each in problems] == [("b.py", 2)]
