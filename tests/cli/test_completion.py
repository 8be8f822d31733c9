import pytest

from tests.support.gitops import run


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ren", ["render"]),
        ("render --ch", ["--check"]),
        ("job su", ["submit"]),
        ("init --gitops ", ["argocd", "flux"]),
        ("check --format s", ["sarif"]),
        ("check work", ["work.yaml", "workloads"]),
        ("render -o work", ["workloads"]),
    ],
)
def test_bash_completes(raywright, write, tmp_path, line, expected):
    write("work.yaml", "")
    write("workloads/a.yaml", "")
    script = raywright("completion", "bash").stdout + (
        'COMP_WORDS=(raywright "$@"); COMP_CWORD=$#\n'
        "$(complete -p raywright | sed -E 's/.* -F ([^ ]+).*/\\1/')\n"
        'printf "%s\\n" "${COMPREPLY[@]}"'
    )
    assert sorted(run("bash", "-s", "--", *line.split(" "), stdin=script, cwd=tmp_path).stdout.split()) == expected


@pytest.mark.parametrize("shell", ["zsh", "fish", "tcsh", "powershell"])
def test_other_shells_get_commands_and_flags(raywright, shell):
    result = raywright("completion", shell)
    assert result.code == 0
    assert all(word in result.stdout for word in ("render", "submit", "gitops", "argocd"))
