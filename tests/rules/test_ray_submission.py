"""Text on its way through the submitter. Real shells judge what arrives; the kubelet and Go are modelled."""

import json
import re
import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raywright.lower.command_line import cli_entrypoint, rest_entrypoint
from raywright.releases.ray import parse_ray_version
from tests.support.ray_findings import job_with, ray_findings, summary
from tests.support.requirements import program

OLD, NEW = "2.55.0", "2.56.0"
SPLIT, SYNTAX, REWRITTEN = "entrypoint-split", "entrypoint-syntax", "entrypoint-rewritten"


def entrypoint(text, kuberay="1.7", ray=NEW, **fields):
    return summary(ray_findings(job_with(ray, entrypoint=text, **fields), kuberay)).removesuffix(" entrypoint")


def pieces(*choices, most=6):
    return st.lists(st.sampled_from(choices), min_size=1, max_size=most).map("".join)


@pytest.mark.parametrize(
    ("text", "split_old", "split_new", "bash_old", "bash_new"),
    [
        ("python a.py --name 'a b' --lr=1e-3\n", "", "", "", ""),
        ('python -c "import a; print(a)"', "", "", "", ""),
        ("bash -c 'cd $ROOT && python a.py'", "", "", "", ""),
        ("cd /app && python a.py", "", f"error {REWRITTEN}", f"error {SPLIT}", f"error {SPLIT}"),
        ("python a.py > log", "", f"error {REWRITTEN}", f"warning {SPLIT}", f"warning {SPLIT}"),
        ("python a.py\npython b.py", *[f"error {REWRITTEN}"] * 2, *[f"error {SPLIT}"] * 2),
        ("python a.py $DATA", "", *[f"warning {REWRITTEN}"] * 3),
        ("python a.py '$DATA'", f"warning {REWRITTEN}", "", f"warning {REWRITTEN}", ""),
        ("bash -c 'for i in 1 2; do a $i; done'", f"warning {REWRITTEN}", "", f"warning {REWRITTEN}", ""),
        ("python -c 'print(1)'", f"error {REWRITTEN}", "", f"error {REWRITTEN}", ""),
        ("python a.py *.csv", "", f"warning {REWRITTEN}", "", f"warning {REWRITTEN}"),
        ("A='1 2' python a.py", *[f"error {REWRITTEN}"] * 4),
        ("'python a.py'", *[f"error {REWRITTEN}"] * 4),
        ("python a.py it's", *[f"error {SYNTAX}"] * 4),
        ("python a.py # note", "", "", f"error {SYNTAX}", f"error {SYNTAX}"),
        ("python a.py &", "", f"error {REWRITTEN}", f"error {SYNTAX}", f"error {SYNTAX}"),
        ("python a.py '5$$'", *[f"warning {REWRITTEN}"] * 4),
        ("python a.py \\", *[f"error {SYNTAX}"] * 2, *[f"warning {REWRITTEN}"] * 2),
        ("bash -euo pipefail -c 'a | b'", "", "", "", ""),
        ("source run.sh", *[f"warning {SYNTAX}"] * 4),
    ],
)
def test_an_entrypoint_on_each_route(text, split_old, split_new, bash_old, bash_new):
    found = [entrypoint(text, kuberay, ray) for kuberay in ("1.2", "1.3") for ray in (OLD, NEW)]
    assert found == [split_old, split_new, bash_old, bash_new]


def test_http_mode_sends_an_entrypoint_as_written():
    assert entrypoint("cd $ROOT && python a.py | tee log # note", submissionMode="HTTPMode") == ""
    assert entrypoint("python <<E\nit's\nE", submissionMode="HTTPMode") == ""
    assert entrypoint("set -o pipefail; a | b", submissionMode="HTTPMode") == f"warning {SYNTAX}"
    assert entrypoint("a && source b", submissionMode="HTTPMode") == f"warning {SYNTAX}"


def test_a_variable_of_the_submitters_own_is_meant():
    def template(**fields):
        return {"spec": {"containers": [{"name": "submit", "image": f"rayproject/ray:{NEW}", **fields}]}}

    assert entrypoint("python a.py $RAY_JOB_SUBMISSION_ID") == ""
    assert entrypoint("python a.py $A $(A)", submitterPodTemplate=template(env=[{"name": "A", "value": "1"}])) == ""
    assert entrypoint("a && b", submitterPodTemplate=template(command=["submit.sh"])) == ""


def test_no_part_of_a_password_is_shown():
    [(_, finding)] = ray_findings(job_with(entrypoint="python a.py --password one$two"))
    assert "two" not in finding.message


COMMANDS = pieces(*"a '\"$`\\;&|()<>#*~{}=\n-é", "$X", "$(X)", "$$", "A=1 ", "source ", most=8)


@pytest.mark.slow
@settings(max_examples=500)
@given(COMMANDS, st.sampled_from(["1.2", "1.7"]), st.sampled_from([OLD, NEW]))
def test_the_route_adds_no_finding_to_a_rendered_entrypoint(command, kuberay, ray):
    rendered = cli_entrypoint(command, parse_ray_version(ray))
    own = entrypoint(rest_entrypoint(command), kuberay, ray, submissionMode="HTTPMode")
    assert entrypoint(rendered, kuberay, ray) == own
    assert entrypoint(rendered, kuberay, clusterSelector={"ray.io/cluster": "unknown"}) == own
    assert SPLIT not in own and REWRITTEN not in own
    if own.startswith("error"):
        assert subprocess.run([program("bash"), "-nc", f" {command}"], capture_output=True, check=False).returncode


def kubelet(text):
    return re.sub(r"\$\$|\$\([^)]*\)", lambda match: "$" if match[0] == "$$" else match[0], text)


def arguments(shell, line, folder, place):
    """What a command is given, with `line` for its arguments; None if the shell fails. Nothing else can be run."""
    script = f'show() {{ for word; do printf "%s\\0" "$word"; done; }}; show {line}'
    env = {"PATH": str(folder), "X": f"{place} value", "LC_ALL": "C.UTF-8"}
    done = subprocess.run([program(shell), "-ec", script], cwd=folder, env=env, capture_output=True, timeout=30)
    return done.stdout.decode(errors="replace").split("\0")[:-1] if done.returncode == 0 else None


@pytest.mark.slow
@settings(max_examples=250)
@given(pieces(*"a '\"\\#=(;", "$X", "'a b'", '"a b"', "'$X'", "'(a)'", '\\"', "`"), st.sampled_from([OLD, NEW]))
def test_an_entrypoint_has_a_finding_just_when_its_arguments_change(tmp_path_factory, line, ray):
    folder = tmp_path_factory.getbasetemp() / "empty"
    folder.mkdir(exist_ok=True)
    line = f"first {line}".strip()
    meant = arguments("sh", line, folder, "cluster")
    submitted = arguments("bash", f"{kubelet(line)} ; printf 'end\\0'", folder, "submitter")
    arrived = None
    if submitted and submitted.pop() == "end":
        join = subprocess.list2cmdline if ray == OLD else shlex.join
        arrived = arguments("sh", join(submitted), folder, "cluster")
    found = entrypoint(f"show {line}", ray=ray)
    if arrived is None or arrived != meant:
        assert found, (meant, arrived)
    elif not re.search("[$`;]", line):
        # An unset variable or an empty command happens to come out the same here.
        assert not found


def go_quoted_json(value):
    text = json.dumps(value, ensure_ascii=False)
    text = re.sub("[<>&\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", text)

    def quote(char):
        if char.isprintable():
            return "\\" + char if char in '"\\' else char
        return "\\x7f" if char == "\x7f" else f"\\u{ord(char):04x}" if ord(char) < 0x10000 else f"\\U{ord(char):08x}"

    return '"' + "".join(map(quote, text)) + '"'


@pytest.mark.slow
@settings(max_examples=400)
@given(pieces(*"$$$$$a5 '\"\\`(){}[-!#%*./:=?@_<é\n\x7f\xa0\u200b😀\U000e0001", most=4))
def test_metadata_has_a_finding_just_when_it_would_not_arrive(tmp_path_factory, value):
    folder = tmp_path_factory.getbasetemp() / "empty"
    folder.mkdir(exist_ok=True)
    received = arguments("bash", kubelet(go_quoted_json({"key": value})), folder, "submitter")
    try:
        intact = json.loads(received[0]) == {"key": value}
    except (TypeError, ValueError):
        intact = False
    found = ray_findings(job_with(metadata={"key": value}, runtimeEnvYAML=f"env_vars: {{A: {escaped_yaml(value)}}}"))
    assert [rule.id for rule, _ in found] == ([] if intact else ["runtime-env-rewritten", "metadata-rewritten"])


def escaped_yaml(text):
    return '"' + "".join(f"\\U{ord(char):08x}" for char in text) + '"'


@pytest.mark.parametrize(
    ("value", "without_shell"),
    [("$X", ""), ("`a`", ""), ("$(OTHER)", ""), ("a$$b", "warning"), ("$(RAY_JOB_SUBMISSION_ID)", "warning")],
)
def test_only_the_kubelet_rewrites_without_a_shell_and_nothing_over_http(value, without_shell):
    assert summary(ray_findings(job_with(metadata={"key": value}), "1.2")).partition(" ")[0] == without_shell
    assert ray_findings(job_with(metadata={"key": value}, submissionMode="HTTPMode")) == []


@pytest.mark.parametrize(
    ("job_id", "without_shell", "with_shell"),
    [("run-1.a_b", False, False), ("a b", False, True), ("a$X", False, True), ("a/b", True, True)],
)
def test_job_id(job_id, without_shell, with_shell):
    found = [
        summary(ray_findings(job_with(jobId=job_id), kuberay)) == "error job-id jobId" for kuberay in ("1.2", "1.3")
    ]
    assert found == [without_shell, with_shell]
