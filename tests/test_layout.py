"""The rules of docs/architecture.md that the import contract does not hold."""

import ast
from collections import Counter
from pathlib import Path

import swarmscope
from swarmscope.worlds import WORLDS

SOURCE = Path(swarmscope.__file__).parent
TREES = {file: ast.parse(file.read_text("utf-8")) for file in SOURCE.rglob("*.py")}


def test_no_folder_has_more_than_twenty_modules():
    assert max(Counter(file.parent for file in TREES).values()) <= 20


def test_no_two_classes_share_a_name():
    nodes = (node for tree in TREES.values() for node in ast.walk(tree))
    names = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_nothing_outside_the_worlds_knows_one_by_name():
    # "claims" is also a kind of row in the log's `shown` table.
    names = WORLDS.keys() - {"claims"}
    for file, tree in TREES.items():
        for node in ast.walk(tree) if not file.is_relative_to(SOURCE / "worlds") else ():
            assert not (isinstance(node, ast.Constant) and node.value in names), file
            assert not (isinstance(node, ast.ImportFrom) and ".worlds." in node.module), file
