import os
import subprocess
import sys

import pytest

from tests.support.requirements import REPOSITORY

EXAMPLES = {"hello": ["hello.yaml"], "dev": ["platform", "-e", "dev"], "prod": ["platform", "-e", "prod"]}


@pytest.mark.slow
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_renders_the_same_bytes_in_every_process(name, snapshot):
    def render(seed):
        command = [sys.executable, "-m", "raywright", "render", *EXAMPLES[name]]
        environment = os.environ | {"PYTHONHASHSEED": seed}
        return subprocess.run(command, cwd=REPOSITORY / "examples", env=environment, capture_output=True, check=True)

    first, second = render("1"), render("2")
    assert (first.stdout, first.stderr) == (second.stdout, b"")
    assert first.stdout.decode() == snapshot


def test_the_examples_have_no_findings(raywright):
    assert raywright("check", "--strict", REPOSITORY / "examples")[:2] == (0, "")
