"""The script that gets KubeRay's CRDs and samples, against a repository that has KubeRay's layout."""

import pytest

from raywright.releases import KUBERAY_VERSIONS
from scripts.kuberay_data import RELEASES, fetch

CLUSTER = "kind: RayCluster\n"


@pytest.fixture
def releases(git, commit, write):
    pinned = {}
    write("ray-operator/config/samples/deep/ray.yaml", f"{CLUSTER}---\nkind: Secret\n---\nkind: ConfigMap\n")
    write("ray-operator/config/samples/ingress.yaml", "kind: Ingress\n")
    for tag, crd in (("v1.1.1", "old"), ("v1.2.0", "new")):
        git("rm", "-rq", "--ignore-unmatch", "ray-operator/config/crd")
        write(f"ray-operator/config/crd/bases/{crd}.yaml", tag)
        commit()
        git("tag", "-a", tag, "-m", tag)
        pinned[tag] = git("rev-parse", "HEAD").strip()
    write("ray-operator/config/samples/unreleased.yaml", CLUSTER)
    commit()
    return pinned


def test_each_release_gives_its_crds_and_the_last_its_samples(releases, tmp_path):
    fetch(data := tmp_path / "data", tmp_path.as_uri(), releases)
    assert {file.relative_to(data).as_posix(): file.read_text() for file in data.rglob("*.yaml")} == {
        "crds/1.1/old.yaml": "v1.1.1",
        "crds/1.2/new.yaml": "v1.2.0",
        "samples/ray.yaml": f"{CLUSTER}---\nkind: ConfigMap\n",
    }


@pytest.mark.parametrize(("tag", "complaint"), [("v1.2.0", "is not commit"), ("v1.3.0", "cannot get")])
def test_a_moved_or_missing_tag_writes_nothing(releases, tmp_path, tag, complaint):
    with pytest.raises(SystemExit, match=complaint):
        fetch(tmp_path / "data", tmp_path.as_uri(), releases | {tag: releases["v1.1.1"]})
    assert not (tmp_path / "data").exists()


def test_every_known_version_is_pinned():
    assert tuple(tag[1:].rpartition(".")[0] for tag in RELEASES) == KUBERAY_VERSIONS
