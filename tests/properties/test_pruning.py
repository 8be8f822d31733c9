"""On a real API server: no damage to a checkout makes `--prune` delete what the intact commit renders."""

import contextlib
import json
import os
import random
import shutil
from subprocess import CalledProcessError

import pytest

from tests.support.stage import CLUSTER, JOB, claim, config_map

KINDS = ("ConfigMap", "PersistentVolumeClaim", "RayCluster", "RayJob")
SOURCES = {
    "top.yaml": CLUSTER,
    "a/job.yaml": JOB,
    "a/claim.json": claim("data"),
    "a/deep/map.yml": config_map("deep"),
    "b/cluster.json": CLUSTER | {"name": "b"},
    "b/map.json": config_map("b"),
    "lib/cluster.yaml": CLUSTER | {"name": "lib"},
    "lib/map.yaml": config_map("lib"),
}
FOLDERS = ("a", "a/deep", "b", "lib")
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"


class Damage:
    """Each leaves a tree in which no author has removed or renamed an object."""

    def __init__(self, root, git, dice):
        self.root, self.git, self.dice = root, git, dice

    def file(self):
        return self.root / self.dice.choice(list(SOURCES))

    def folder(self):
        return self.root / self.dice.choice(FOLDERS)

    def slip(self):
        text = (file := self.file()).read_text()
        at = self.dice.choice([index for index, character in enumerate(text) if character in '{}",:'])
        file.write_text(text[:at] + self.dice.choice(["", text[at] * 2]) + text[at + 1 :])

    def misspell(self):
        key, wrong = self.dice.choice([("kind", "knid"), ("kind", "Kind"), ("apiVersion", "apiversion")])
        (file := self.file()).write_text(file.read_text().replace(f'"{key}"', f'"{wrong}"'))

    def cut_short(self):
        text = (file := self.file()).read_text()
        file.write_text(text[: self.dice.randrange(1, len(text))])

    def conflict(self):
        text = (file := self.file()).read_text()
        file.write_text(f"<<<<<<< HEAD\n{text}\n=======\n{text}\n>>>>>>> other\n")

    def garble(self):
        self.file().write_bytes(self.dice.choice([self.dice.randbytes(40), bytes(40), LFS_POINTER.encode()]))

    def check_out_sparsely(self):
        self.git("sparse-checkout", "set", *self.dice.sample(FOLDERS, self.dice.randrange(1, 3)))

    def leave_a_submodule_empty(self):
        name = str((folder := self.folder()).relative_to(self.root))
        self.git("rm", "-rqf", "--cached", name)
        self.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},{name}")
        shutil.rmtree(folder)
        folder.mkdir()

    def dangle(self):
        path = self.dice.choice([self.file, self.folder])()
        (shutil.rmtree if path.is_dir() else os.unlink)(path)
        path.symlink_to("elsewhere")

    def nest_a_project(self):
        (self.folder() / "raywright.yaml").write_text("name: team")

    def ship_a_folder(self):
        mounts = {"/app": {"files": self.dice.choice(["a/deep", "lib", "b", "a", "."])}}
        (self.root / "top.yaml").write_text(json.dumps(CLUSTER | {"mounts": mounts}))


DAMAGES = [name for name in vars(Damage) if not name.startswith("_") and name not in ("file", "folder")]


@pytest.mark.parametrize("seed", range(3))
def test_damage_deletes_nothing(stage, proxy, write, git, commit, tmp_path, seed):
    stage.project(sources=["."])
    for name, document in SOURCES.items():
        write(name, json.dumps(document, indent=random.Random(name + str(seed)).choice([None, 2])))
    commit()
    assert stage.run("apply", "--yes").code == 0
    intact = {name for kind in KINDS for name in stage.names(kind)}
    dice = random.Random(seed)
    for first in DAMAGES * 3:
        done = [first, *dice.sample(DAMAGES, dice.randrange(2))]
        # A shipped file of which nothing legible is left cannot be told from data.
        if "ship_a_folder" in done and {"garble", "cut_short"}.intersection(done):
            done = [first]
        for name in done:
            # The first damage may have taken away what the second would spoil.
            with contextlib.suppress(*(() if name is first else (OSError, ValueError, IndexError, CalledProcessError))):
                getattr(Damage(tmp_path, git, dice), name)()
        result = stage.run("apply", "--yes", "--prune")
        deleted = {request.path.rpartition("/")[2] for request in proxy.writes if request.method == "DELETE"}
        assert deleted & intact == set(), (done, git("status", "--short"), result.stderr)
        assert "internal error" not in result.stderr, done
        git("sparse-checkout", "disable")
        git("reset", "-q", "--hard")
        git("clean", "-qffd")

    git("rm", "-q", "lib/map.yaml")
    assert stage.run("apply", "--yes", "--prune").code == 0
    assert "lib" not in stage.names("ConfigMap")
