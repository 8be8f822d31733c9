"""The examples of the two pages run, with only the rights that the one lists."""

import pytest

from tests.support.cli import load_all
from tests.support.docs import fences, run_page
from tests.support.requirements import REPOSITORY

DOCS = REPOSITORY / "docs"


@pytest.mark.parametrize("page", ["operate.md", "python-client.md"])
def test_examples_run(operator, tmp_path, page):
    [text] = [fence.text for fence in fences(DOCS / "operate.md") if fence.attributes.get("title") == "role.yaml"]
    operator.bind("deployer", *load_all(text))
    kubeconfig = operator.server.kubeconfig("deployer", namespace=operator.namespace)
    assert run_page(DOCS / page, tmp_path, provides=("ray",), env={"KUBECONFIG": kubeconfig})
