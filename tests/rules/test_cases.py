"""Each bad file of tests/cases gets a finding that its good twin lacks, and the twin gets no error."""

import json
import re
from collections import Counter

import pytest

from raywright.document import dig
from tests.support.cli import load_all
from tests.support.requirements import REPOSITORY

CASES = [
    pytest.param(index.parent, case, id=f"{index.parent.name}/{case['name']}")
    for index in sorted((REPOSITORY / "tests/cases").glob("*/cases.json"))
    for case in json.loads(index.read_text())
]


@pytest.fixture
def check(raywright, write):
    def findings(file, kuberay, gates):
        write(file.name, file.read_bytes())
        options = [f"--feature-gates={gate}={str(on).lower()}" for gate, on in gates.items()]
        result = raywright("check", file.name, "--format", "json", "--kuberay", kuberay, *options)
        found = result.json["diagnostics"]
        assert result.code == any(finding["severity"] == "error" for finding in found)
        return found

    return findings


def kinds(findings):
    return Counter((finding["rule"], finding["severity"]) for finding in findings)


def points_at(finding, field, bad_file, good_file):
    """At the field or inside it; at the map that lacks it; or, naming it, at the field that it conflicts with."""
    keys = [int(key) if key.isdigit() else key.strip('"') for key in re.findall(r'"[^"]*"|[^.\[\]]+', finding["path"])]
    bad, good = (str([dig(each, *keys) for each in load_all(file.read_text())]) for file in (bad_file, good_file))
    on_its_line = field in bad_file.read_text().splitlines()[finding["line"] - 1]
    return field in keys or on_its_line or (field in good and field not in bad) or f"`{field}`" in finding["message"]


@pytest.mark.parametrize(("folder", "case"), CASES)
@pytest.mark.slow
def test_the_fault_is_found_and_its_fix_accepted(folder, case, check):
    bad_file, good_file = (folder / f"{case['name']}.{twin}.yaml" for twin in ("bad", "good"))
    kuberay, gates = case["kuberay"], case.get("gates", {})
    bad = check(bad_file, kuberay, gates)
    good = check(good_file, case.get("good_kuberay", kuberay), case.get("good_gates", gates))

    assert [finding for finding in good if finding["severity"] == "error"] == []
    extra = kinds(bad) - kinds(good)
    new = [f for f in bad if (f["rule"], f["severity"]) in extra and case["at_least"] in ("warning", f["severity"])]
    assert new, case["why"]
    lines = bad_file.read_text().splitlines()
    assert all(1 <= finding["line"] <= finding["end_line"] <= len(lines) for finding in new)
    assert [finding for finding in new if points_at(finding, case["field"], bad_file, good_file)], (case["field"], new)
