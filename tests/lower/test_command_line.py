"""An entrypoint reaches the cluster's bash unchanged on every route. The shells here are real; see also test_on_ray."""

import json
import os
import shlex
import shutil
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from raywright.lower.command_line import cli_entrypoint, rest_entrypoint
from tests.support.containers import kubelet_expand

BASH = shutil.which("bash")
OLD_RAY, NEW_RAY = (2, 52, 0), (2, 56, 0)
PIECES = [*"ab $`\\'\"\n\t;&|<>#(){}*?~!=-é😀\r", "$$", "$(HOME)", "$HOME", " && ", "'a b'", '"a b"', " --x="]


def arriving(entrypoint, kuberay, ray):
    """What /bin/sh on the cluster is given."""
    if kuberay == "1.2":
        words = [kubelet_expand(word, {"HOME": "/submitter"}) for word in shlex.split(entrypoint)]
    else:
        script = kubelet_expand(f"printf '%s\\0' {entrypoint.strip()} ;", {"HOME": "/submitter"})
        words = output([BASH, "-ce", script], HOME="/submitter").split("\0")[:-1]
    return shlex.join(words) if ray == NEW_RAY else subprocess.list2cmdline(words)


def output(command, **env):
    environment = {"PATH": os.environ["PATH"], "HOME": "/cluster", "LANG": "C.UTF-8"} | env
    return subprocess.run(command, env=environment, capture_output=True, check=True).stdout.decode()


def every_route(entrypoint):
    yield rest_entrypoint(entrypoint)
    for kuberay in ("1.2", "1.7"):
        for ray in (OLD_RAY, NEW_RAY):
            for known in (ray, None):
                yield arriving(cli_entrypoint(entrypoint, known), kuberay, ray)


@pytest.mark.slow
@settings(max_examples=60)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), max_size=3))
@example(["a b", "$HOME", "$$", "`id`", "it's", "#", ""])
def test_a_list_arrives_word_for_word(arguments):
    for command in set(every_route(["printf", "%s:", "first", *arguments])):
        assert output(["/bin/sh", "-c", command]) == "".join(f"{word}:" for word in ["first", *arguments])


@pytest.mark.parametrize(
    "command",
    [
        "cd / && pwd",
        "echo a|tr a b",
        "true&&pwd",
        "echo $HOME $(echo HOME) `echo tick`",
        "test $$ = $BASHPID && echo same",
        "A='1 2' printenv A",
        "A=1 printenv A",
        'printf %s: "a  b" --x="c d" \'say "hi" now\'',
        "printf %s: 'a;b' \"\"",
        "echo one # a comment\necho two;",
        "echo -e 'a\\tb'",
        "echo -e a",
        "[[ a == a ]] && echo {1..3} ~",
        "cat <<'END'\n$literal \\ é\nEND\n",
        "source /dev/null",
    ],
)
def test_a_command_does_what_bash_would_do(command):
    for arrived in set(every_route(command)):
        assert output(["/bin/sh", "-c", arrived]) == output([BASH, "-c", command])


def test_an_image_without_base64_fails_the_job(tmp_path):
    (tmp_path / "bash").symlink_to(BASH)
    command = cli_entrypoint("echo $HOME", OLD_RAY)
    assert (
        subprocess.run(["/bin/sh", "-c", command], env={"PATH": str(tmp_path)}, capture_output=True).returncode == 127
    )


@pytest.mark.parametrize(
    ("keys", "written", "rendered"),
    [
        ("image: rayproject/ray:2.52.0", "python train.py --lr=0.1", "python train.py --lr=0.1"),
        ("image: rayproject/ray:2.52.0", 'python -c "import ray; ray.init()"', 'python -c "import ray; ray.init()"'),
        ("image: rayproject/ray:2.52.0", ["python", "a b.py"], "python 'a b.py'"),
        ("image: rayproject/ray:2.52.0", "cd /app && python t.py", "bash -c 'cd /app && python t.py'"),
        ("image: rayproject/ray:2.56.0", "echo $HOME $(date)", "bash -c 'echo $HOME $$(date)'"),
        ("image: rayproject/ray:2.52.0\nsubmissionMode: HTTPMode", "echo $$", "bash -c 'echo $$'"),
        (
            "image: rayproject/ray:2.56.0\nsubmitter: {image: my/submitter}",
            "echo $A",
            "bash -c '. <(echo ZWNobyAkQQ== | base64 -d || echo exit 127)'",
        ),
    ],
)
def test_the_most_readable_safe_form_is_chosen(raywright, keys, written, rendered):
    result = raywright("render", "-", stdin=f"kind: job\nname: a\n{keys}\nentrypoint: {json.dumps(written)}\n")
    assert result.objects[0]["spec"]["entrypoint"] == rendered
    assert result.stderr == ""


@pytest.mark.parametrize("key", ["runtimeEnv: {env_vars: {A: %s}}", "metadata: {note: %s}"])
@pytest.mark.parametrize("text", ["pa$word", "'`id`'", "'${HOME}'"])
def test_text_that_the_submitters_shell_would_rewrite_is_refused(raywright, key, text):
    spec = f"kind: job\nname: a\nimage: rayproject/ray:2.52.0\nentrypoint: python a.py\n{key % text}\n"
    [found] = raywright("check", "-", "--format", "json", stdin=spec).json["diagnostics"]
    assert (found["severity"], found["line"]) == ("error", 5)
    assert found["rule"] in ("runtime-env-rewritten", "metadata-rewritten")
