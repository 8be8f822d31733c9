import os
import subprocess

import pytest


@pytest.fixture
def git(tmp_path, monkeypatch):
    """A repository in the test's folder, which knows nothing of the user's configuration."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))

    def run(*arguments):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    run("init", "-q")
    return run


@pytest.fixture
def commit(git):
    def commit_all():
        git("add", "-A")
        git("commit", "-q", "--allow-empty", "-m", "Save")

    return commit_all


@pytest.fixture
def edit(raywright, write, commit):
    """Commits one text, writes another over it and runs the offline diff."""

    def diff(before, after, *arguments):
        write("spec.yaml", before)
        commit()
        write("spec.yaml", after)
        result = raywright("diff", "--against", "HEAD", *arguments)
        assert result.code in (0, 1), result.stderr
        return result

    return diff
