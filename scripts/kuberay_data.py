"""Gets the CRDs and samples of KubeRay's releases that tests read: `python -m scripts.kuberay_data FOLDER [GIT_URL]`.

They are the work of the KubeRay authors (Apache-2.0), and are never committed here.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

UPSTREAM = "https://github.com/ray-project/kuberay.git"
# A tag can be moved, so each comes with the commit that it must name. The samples are those of the last.
RELEASES = {
    "v1.1.1": "f460fda7ef6369d00feb6f2f5b919dd73074dc57",
    "v1.2.2": "0ea404b84e45b7b8822b071c7c02b2afb3bb3eae",
    "v1.3.2": "66e4132c0d3f0fe1f258004073284583994b2341",
    "v1.4.2": "34ea80e0f51f80fb092cdc17ca75d4139449edef",
    "v1.5.2": "9f65eca1d6226d20f9e7c340f2af27cc4a1c9985",
    "v1.6.2": "598eb66aa077c55ae04fa87b192238a3ec184e88",
    "v1.7.0": "59d663aeec13760646da3db9c1cf8cfe883e30b7",
}
_CRDS = "ray-operator/config/crd/bases"
_SAMPLES = "ray-operator/config/samples"


def fetch(folder, url=UPSTREAM, releases=RELEASES):
    """Writes `crds/VERSION/` and `samples/`, and nothing at all if a release cannot be had."""
    with tempfile.TemporaryDirectory() as clone:

        def git(*arguments):
            done = subprocess.run(["git", "-C", clone, *arguments], stdout=subprocess.PIPE)
            return done.stdout.decode() if done.returncode == 0 else sys.exit(f"cannot get KubeRay's data from {url}")

        def texts(commit, path):
            git("restore", "--source", commit, "--staged", "--worktree", "--", f"{path}/*.yaml")
            return {file.name: file.read_bytes().decode() for file in sorted(Path(clone, path).rglob("*.yaml"))}

        git("init", "--quiet")
        git("config", "core.autocrlf", "false")
        git("config", "maintenance.auto", "false")
        git("remote", "add", "--", "origin", url)
        git(
            "fetch",
            "--quiet",
            "--depth=1",
            "--filter=blob:none",
            "origin",
            *(f"refs/tags/{tag}:refs/tags/{tag}" for tag in releases),
        )
        files = {}
        for tag, commit in releases.items():
            if git("rev-parse", f"{tag}^{{commit}}").strip() != commit:
                sys.exit(f"the tag {tag} of {url} is not commit {commit}")
            files |= {f"crds/{tag[1:].rpartition('.')[0]}/{name}": text for name, text in texts(commit, _CRDS).items()}
        for name, text in texts(commit, _SAMPLES).items():
            if re.search(r"^kind: *Ray(Cluster|Job|Service|CronJob)\b", text, re.MULTILINE):
                files[f"samples/{name}"] = _without_secrets(text)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def _without_secrets(text):
    documents = re.split(r"^---.*\n", text, flags=re.MULTILINE)
    return "---\n".join(each for each in documents if not re.search(r"^kind: *Secret\b", each, re.MULTILINE))


if __name__ == "__main__":
    fetch(Path(sys.argv[1]), *sys.argv[2:3])
