"""A finding has an end, which the excerpt underlines and JSON and SARIF report."""

import pytest

CLUSTER = "kind: cluster\nname: a\nimage: rayproject/ray:2.56.0\n"
JOB = "apiVersion: ray.io/v1\nkind: RayJob\nmetadata: {name: a}\nspec:\n  clusterSelector: {ray.io/cluster: c}\n"


@pytest.mark.parametrize(
    ("text", "at_fault"),
    [
        (CLUSTER + "head: {memory: 8GB, cpu: 2}  # a note\n", "memory: 8GB"),
        (CLUSTER + "head: {cpu: 1, é: 'ü', gpu: 1}\n", "é: 'ü'"),
        (CLUSTER + "ignore: [yaml-syntax, nope, missing-key]\n", "nope"),
        (CLUSTER + "haed:  # a note\n  cpu: 2\n", "haed"),
        (CLUSTER + "haed: {cpu: 2}  # a note\n", "haed: {cpu: 2}"),
        (CLUSTER + "haed: |\n  one\n  two\n\nvars: {}\n", "haed: |\n  one\n  two"),
        (CLUSTER + "vars: {a: &big 8GB}\nhead: {memory: *big, cpu: 2}\n", "memory: *big"),
        (CLUSTER.replace("\n", "\r\n") + "haed: 1\r\n", "haed: 1"),
        (JOB + "  entrypoint: a\n  runtimeEnvYAML: |\n    env_vars: {A: 1, B: x}\n", "A: 1"),
        (CLUSTER + "head: {cpu: 2  \n", "{cpu: 2"),
    ],
)
def test_the_span_is_the_text_at_fault(raywright, write, text, at_fault):
    write("a.yaml", text.encode())
    found = raywright("check", "--format", "json").json["diagnostics"][-1]
    lines = text.splitlines()[found["line"] - 1 : found["end_line"]]
    lines[-1] = lines[-1][: found["end_column"] - 1]
    assert "\n".join(lines)[found["column"] - 1 :] == at_fault


def test_text_and_sarif_show_the_same_span(raywright, write):
    write("a.yaml", CLUSTER + "head: {memory: 8GB, cpu: 2}\n")
    assert "   4 | head: {memory: 8GB, cpu: 2}\n     |        ^^^^^^^^^^^\n" in raywright("check").stdout
    [result] = raywright("check", "--format", "sarif").json["runs"][0]["results"]
    region = result["locations"][0]["physicalLocation"]["region"]
    assert region == {"startLine": 4, "startColumn": 8, "endLine": 4, "endColumn": 19}


def test_the_underline_does_not_give_away_a_secrets_length(raywright, write):
    write("a.yaml", CLUSTER + f"password: {'x' * 40}\n")
    assert "   4 | password: ***\n     | ^^^^^^^^^^^^^\n" in raywright("check").stdout
