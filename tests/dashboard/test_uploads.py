"""Local files reach a job as they would with Ray's own CLI."""

import io
import json
import os
import random
import sys
import zipfile

import pytest

from raywright.dashboard import archive
from raywright.diagnostic import RaywrightError
from tests.support.fault_proxy import Fault, FaultProxy
from tests.support.ray_jobs import failure, output_of

TREE = {
    ".gitignore": "*.log\n!keep.log\nbuild/\n/top.txt\n# comment\ndata/*\n!data/small\n",
    ".rayignore": "notebooks\n",
    "lib/.gitignore": "local.py\n",
    **dict.fromkeys(["main.py", "a.log", "keep.log", "top.txt", "local.py", "é ☃.txt", "x.bin", ".env.sample"], "x"),
    **dict.fromkeys(["lib/local.py", "lib/top.txt", "lib/b.log", "lib/build/o", "lib/__pycache__/m.pyc"], "x"),
    **dict.fromkeys(["build/out", "data/big", "data/small", "notebooks/n", ".git/HEAD", ".venv/x", "venv/x"], "x"),
}
RAYS_CHOICE = """
import json, sys, zipfile
from pathlib import Path
from ray._private.ray_constants import get_runtime_env_default_excludes
from ray._private.runtime_env.packaging import create_package
create_package("app", Path("ray.zip"), True, excludes=[*get_runtime_env_default_excludes(), "*.bin"])
print(json.dumps(zipfile.ZipFile("ray.zip").namelist()))
"""


@pytest.fixture
def app(write, tmp_path):
    for name, text in TREE.items():
        write(f"app/{name}", text)
    (tmp_path / "app/empty").mkdir()
    (tmp_path / "app/linked").symlink_to(write("elsewhere/file", "x").parent)
    (tmp_path / "app/broken").symlink_to("nowhere")
    return tmp_path / "app"


@pytest.fixture
def proxy(operator, monkeypatch):
    """Records requests, and keeps the job itself from being sent."""
    with FaultProxy(operator.server) as proxy:
        proxy.inject(Fault(lambda request: request.method == "POST", status=400))
        monkeypatch.setenv("KUBECONFIG", str(proxy.kubeconfig(namespace=operator.namespace)))
        yield proxy


def test_the_files_are_those_that_ray_itself_would_pack(ray_head, app):
    packed = archive.pack(archive.chosen_files(app, [*archive.default_excludes(), "*.bin"]), app)
    names = zipfile.ZipFile(io.BytesIO(packed)).namelist()
    assert names == [
        *[".env.sample", ".gitignore", ".rayignore", "data/small", "empty/", "keep.log", "lib/.gitignore"],
        *["lib/top.txt", "linked/file", "local.py", "main.py", "é ☃.txt"],
    ]
    rays = ray_head.run([sys.executable, "-c", RAYS_CHOICE], cwd=app.parent)
    assert sorted(json.loads(rays.stdout)) == names


def test_rays_variables_turn_the_default_exclusions_off(app, monkeypatch):
    monkeypatch.setenv("RAY_OVERRIDE_RUNTIME_ENV_DEFAULT_EXCLUDES", "")
    monkeypatch.setenv("RAY_RUNTIME_ENV_IGNORE_GITIGNORE", "1")
    chosen = {path.relative_to(app).as_posix() for path in archive.chosen_files(app, archive.default_excludes())}
    assert set(TREE) - chosen == {"notebooks/n"}


def test_a_job_runs_in_its_uploaded_folder(open_operator, job, app, write):
    write("app/run.sh", "#!/bin/sh\ncat 'é ☃.txt' linked/file; echo; ls -d empty\n").chmod(0o755)
    # Far more than the 3 MiB that the API server takes for requests of its own.
    write("app/weights", random.Random(0).randbytes(8 << 20))
    result = job("submit", "--working-dir", "app", "--wait", "--", "./run.sh && wc -c < weights")
    assert (result.code, output_of(result.stdout)) == (0, ["xx", "empty", str(8 << 20)])


def test_local_modules_are_uploaded_too(client, write):
    modules = [write("pkg/__init__.py", "A = 1").parent, str(write("single.py", "B = 2"))]
    script = "import pkg, single; print(pkg.A + single.B)"
    job_id = client.submit_job([sys.executable, "-c", script], runtime_env={"py_modules": modules})
    assert output_of("".join(client.follow_job_logs(job_id))) == ["3"]


def test_the_same_files_are_uploaded_once(proxy, job, write):
    file = write("app/main.py", "once")
    for content in ("once", "once", "changed"):
        file.write_text(content)
        os.utime(file, (len(proxy.requests) * 10,) * 2)
        job("submit", "--working-dir", "app", "--", "true")
    assert [request.method for request in proxy.writes] == ["PUT", "POST", "POST", "PUT", "POST"]


def test_files_of_packages_are_inlined_and_uris_kept(proxy, client, write):
    requirements, conda = write("requirements.txt", "a==1\nb\n"), write("env.yml", "dependencies: [pip]")
    wheel, bundle = write("lib-1.0-py3-none-any.whl", "w"), write("code.tar.gz", "t")
    for written, sent in [
        ({"pip": str(requirements)}, {"pip": ["a==1", "b"]}),
        ({"uv": {"packages": requirements, "uv_check": True}}, {"uv": {"packages": ["a==1", "b"], "uv_check": True}}),
        ({"conda": conda}, {"conda": {"dependencies": ["pip"]}}),
        ({"conda": "base", "working_dir": "s3://b/a.zip"}, {"conda": "base", "working_dir": "s3://b/a.zip"}),
        ({"py_modules": [wheel, "gs://b/m.zip"]}, {"py_modules": [f"gcs://{wheel.name}", "gs://b/m.zip"]}),
        ({"working_dir": bundle}, {"working_dir": "gcs://_ray_pkg_e3b98a4da31a127d4bde6e43033f66ba.tar.gz"}),
    ]:
        with pytest.raises(RaywrightError, match="injected fault"):
            client.submit_job("true", runtime_env=written)
        assert json.loads(proxy.writes[-1].body)["runtime_env"] == sent


def test_a_folder_that_cannot_be_uploaded_submits_nothing(proxy, job, write, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "LIMIT_BYTES", 1 << 20)
    write("big/weights", random.Random(0).randbytes(2 << 20))
    write("slash/a\\b", "x")
    write("pattern/.rayignore", "a\\")
    (write("circle/a/file", "x").parent / "up").symlink_to("..")
    expected = {
        "nope": "working_dir `nope` does not exist on this machine",
        "": "working_dir `` does not exist on this machine",
        "big/weights": "working_dir `big/weights` is a file",
        "big": "the upload passes Ray's limit of 1 MiB at `big/weights`",
        "slash": "Ray cannot unpack a file named `a\\b`",
        "circle": "the link `circle/a/up` leads in a circle",
    }
    assert {name: failure(job("submit", "--working-dir", name, "--", "true")) for name in expected} == expected
    assert ".rayignore: " in failure(job("submit", "--working-dir", "pattern", "--", "true"))
    assert proxy.writes == []
