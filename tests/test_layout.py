"""What the architecture page says of the source, beyond the import contracts."""

import ast
import re
from collections import Counter

import pytest

from tests.support.requirements import REPOSITORY

SOURCE = REPOSITORY / "compiler/raywright"
FILES = sorted(SOURCE.rglob("*.py"))
PAGE = (REPOSITORY / "docs/architecture.md").read_text("utf-8")


def holding(pattern):
    return {file.relative_to(SOURCE).parts[0] for file in FILES if re.search(pattern, file.read_text("utf-8"))}


def test_no_two_files_have_one_name():
    assert [name for name, uses in Counter(file.name for file in FILES).items() if uses > 1] == ["__init__.py"]


def test_only_the_command_line_prints():
    assert holding(r"\bprint\(|sys\.std(out|err)") == {"cli"}


def test_nothing_below_the_workflows_asks_for_the_working_folder():
    assert holding(r"Path\.cwd|getcwd") == {"workflows"}


@pytest.mark.slow
def test_no_function_is_anonymous():
    nodes = (node for file in FILES for node in ast.walk(ast.parse(file.read_text("utf-8"))))
    assert [node for node in nodes if isinstance(node, ast.FunctionDef) and node.name == "_"] == []


def test_the_page_names_every_package_and_only_files_that_exist():
    packages = {file.relative_to(SOURCE).parts[0].removesuffix(".py") for file in FILES}
    assert {name for name in packages if f"`{name}`" not in PAGE} == {"__init__", "__main__", "version"}
    named = re.findall(r"`([\w/]+\.(?:py|txt))`", PAGE)
    assert [name for name in named if not ((SOURCE / name).exists() or (REPOSITORY / name).exists())] == []
