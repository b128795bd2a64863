"""The scripts use private names, and take too long to run here."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_benchmark_scripts_import_only_what_exists():
    imports = {
        ast.unparse(node)
        for script in ROOT.glob("benchmarks/*.py")
        for node in ast.walk(ast.parse(script.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("mkl_sop")
    }
    assert imports
    for statement in sorted(imports):
        exec(statement, {})
