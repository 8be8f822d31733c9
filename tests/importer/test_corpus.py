"""KubeRay's samples and the cases come back from their specs unchanged."""

import json
import runpy
import statistics

import pytest

from tests.importer.round_trip import assert_same, said
from tests.support.cli import load_all
from tests.support.requirements import REPOSITORY, kuberay_data, sample_labels

pytestmark = pytest.mark.slow

CASES = [
    pytest.param(index.parent, case, id=case["name"])
    for index in sorted((REPOSITORY / "tests/cases").glob("*/cases.json"))
    for case in json.loads(index.read_text())
]


def samples():
    folder = kuberay_data("samples")
    refused = sample_labels()
    return [file for file in sorted(folder.glob("*.yaml")) if refused[file.name] != "api-server"]


def round_trip(raywright, file, folder, kuberay="1.7", gates=None):
    flags = ["--kuberay", kuberay, *(f"--feature-gates={name}={on}" for name, on in (gates or {}).items())]
    result = raywright("import", file, "-o", folder, *flags)
    assert result.code == 0, result.stderr
    rendered = raywright("render", folder)
    assert_same(rendered.objects, load_all(file.read_text()), kuberay)
    assert rendered.stderr == ""
    return rendered.objects


@pytest.mark.parametrize(("folder", "case"), CASES)
def test_a_good_twin_round_trips(raywright, folder, case):
    kuberay, gates = (case.get(f"good_{key}", case.get(key)) for key in ("kuberay", "gates"))
    round_trip(raywright, folder / f"{case['name']}.good.yaml", "out", kuberay, gates)


# A spec cannot render a pod without a container.
@pytest.mark.parametrize(("folder", "case"), [each for each in CASES if each.id != "head-no-container"])
def test_a_bad_twin_keeps_its_fault(raywright, folder, case):
    round_trip(raywright, folder / f"{case['name']}.bad.yaml", "out", case["kuberay"], case.get("gates"))


def test_each_sample_is_stored_as_before(raywright, apiserver):
    def stored(manifest):
        reply = apiserver.dry_run(manifest | {"metadata": {"name": "named"} | manifest["metadata"] | place})
        assert reply.ok, reply.message
        metadata = {key: reply.body["metadata"].get(key, {}) for key in ("name", "labels", "annotations")}
        return said(reply.body | {"metadata": metadata})

    place = {"namespace": "default"}
    for file in samples():
        both = round_trip(raywright, file, file.stem), load_all(file.read_text())
        after, before = (sorted(stored(m) for m in each if m["apiVersion"] == "ray.io/v1") for each in both)
        assert after == before, file.name


def test_all_samples_make_one_project(raywright):
    files = samples()
    assert raywright("import", *files, "-o", "out").code == 0
    assert_same(raywright("render", "out").objects, [each for file in files for each in load_all(file.read_text())])


def test_the_median_spec_is_short():
    rows = runpy.run_path(str(REPOSITORY / "benchmarks/import_size.py"))["measure"](samples())
    assert statistics.median(spec / manifest for manifest, spec, _ in rows) <= 0.7


def test_tidied_samples_pass_check_with_no_more_to_ignore(raywright):
    def ignored(*flags):
        result = raywright("import", *samples(), *flags)
        assert raywright("check", "-", "--strict", "--feature-gates=RayCronJob=true", stdin=result.stdout).code == 0
        return [set(spec.get("ignore", ())) for spec in result.objects]

    assert all(tidied <= exact for tidied, exact in zip(ignored("--tidy"), ignored(), strict=True))
