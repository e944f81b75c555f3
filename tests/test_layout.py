"""Rules of the source that neither ruff nor the import linter can state."""

import ast
from collections import Counter
from pathlib import Path

import schedbench

PACKAGE = Path(schedbench.__file__).parent


def nodes_in(*folders):
    for file in (file for folder in folders for file in (PACKAGE / folder).rglob("*.py")):
        yield from ((file, node) for node in ast.walk(ast.parse(file.read_text("utf-8"))))


def test_no_two_classes_of_the_schedulers_share_a_name():
    every = nodes_in("core", "batch", "slurm")
    names = Counter(node.name for _, node in every if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_text_or_list_is_multiplied_by_a_truth_value():
    def is_a_sequence(node):
        is_text = isinstance(getattr(node, "value", None), str)
        return is_text or isinstance(node, ast.JoinedStr | ast.List)

    def is_a_truth(node):
        return isinstance(node, ast.Compare) or ast.unparse(node).startswith(("bool(", "not "))

    products = [(f, n) for f, n in nodes_in(".") if isinstance(getattr(n, "op", None), ast.Mult)]
    products = [(file, node) for file, node in products if isinstance(node, ast.BinOp)]
    assert not [
        (f.name, n.lineno) for f, n in products if is_a_sequence(n.left) and is_a_truth(n.right)
    ]
