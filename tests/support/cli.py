"""Runs the real command line in this process, in a temporary folder."""

import io
import json
import sys
import textwrap
from typing import NamedTuple

import pytest

from raywright.cli.main import run
from raywright.document import Source
from raywright.yamlio import parse


class Result(NamedTuple):
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def objects(self):
        assert self.code == 0, self.stderr
        return load_all(self.stdout)


def load_all(text):
    parsed = parse(Source("text", text))
    assert not parsed.diagnostics
    return [document.value for document in parsed.documents]


@pytest.fixture
def write(tmp_path):
    """`write("a/b.yaml", text)` saves dedented text under the test's folder."""

    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        return path

    return write_file


@pytest.fixture
def raywright(tmp_path, monkeypatch, capsys):
    """`raywright("check", "a.yaml", stdin="...")`, run in the test's folder."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        capsys.readouterr()
        try:
            code = run([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        return Result(code, *capsys.readouterr())

    return run_command


@pytest.fixture
def render(raywright, write):
    """The objects that one file of specs renders."""

    def rendered(text, *options):
        write("spec.yaml", text)
        return raywright("render", "spec.yaml", *options).objects

    return rendered


@pytest.fixture
def faults(raywright, write):
    """`file:line rule: message (hint)` for each finding, after saving `text`, if given, as spec.yaml."""

    def found(text=None, *options):
        if text is not None:
            write("spec.yaml", textwrap.dedent(text))
        diagnostics = raywright("check", "--format", "json", *options).json["diagnostics"]
        return [f"{d['file']}:{d['line']} {d['rule']}: {d['message']} ({d['hint']})" for d in diagnostics]

    return found
