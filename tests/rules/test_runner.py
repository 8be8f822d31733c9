"""A rule set is a value: what it finds depends on its rules and the manifest alone."""

import pkgutil
from importlib import import_module

import pytest

import raywright.rules
from raywright.objects.views import Container
from raywright.releases import Target
from raywright.rules.catalogue import RULES
from raywright.rules.examples import PLACES, whole_example
from raywright.rules.rule import Check, Example, Finding, Topic
from raywright.rules.runner import RuleSet
from tests.properties.manifest_mutations import mutant
from tests.support.cli import load_all
from tests.support.findings import manifest_with
from tests.support.requirements import REPOSITORY


@Topic("Ours").rule("own-registry", why="We pull from ours.", example=Example("file", "", "")).check(Container)
def own_registry(container):
    if not container.image.startswith("ours/"):
        yield Finding(container.at("image"), "not ours", "mirror it")


def ids(rules, manifest):
    return [rule.id for rule, _ in rules.check_manifest(manifest, Target.of()).findings]


def test_an_added_rule_runs_whatever_was_checked_before_and_stays_out_of_the_catalogue():
    extended, public = RuleSet([*RULES.parts, own_registry]), manifest_with("cluster", "{}")
    mirrored = load_all(whole_example("cluster", "{}").replace("rayproject/", "ours/rayproject/"))[0]
    assert [ids(extended, each) for each in (mirrored, public, mirrored)] == [[], ["own-registry"] * 2, []]
    assert ids(RULES, public) == []


def test_a_rule_that_is_left_out_is_not_reported_by_a_sibling_either():
    manifest = manifest_with("worker", "rayStartParams: {num_cpus: '1', num-gpus: x}")
    assert ids(RULES, manifest) == ["start-param-unknown", "start-param-value"]
    fewer = RuleSet(part for part in RULES.parts if part is not RULES["start-param-unknown"])
    assert ids(fewer, manifest) == ["start-param-value"]


def test_two_rules_cannot_share_an_id():
    with pytest.raises(ValueError, match="own-registry is defined twice"):
        RuleSet([own_registry, own_registry.rule._replace(why="Another.")])


def test_the_catalogue_has_the_rules_and_checks_of_every_module():
    found = pkgutil.walk_packages(raywright.rules.__path__, "raywright.rules.")
    everything = RuleSet.of(*(import_module(module.name) for module in found))
    assert set(map(id, everything.parts)) == set(map(id, RULES.parts))


def manifests():
    for twin in ("good", "bad"):
        for file in sorted((REPOSITORY / "tests/cases").glob(f"*/*.{twin}.yaml")):
            yield from load_all(file.read_text())
        for example in (rule.example.dedented() for rule in RULES.values() if PLACES[rule.example.place].kind):
            yield from load_all(whole_example(example.place, getattr(example, twin)))
    yield from map(mutant, range(500))


@pytest.mark.slow
def test_keys_that_only_save_time_never_change_what_is_found():
    def unconditional(part):
        saves_time = isinstance(part, Check) and any(key.startswith("*.") for key in part.when)
        return part._replace(when=()) if saves_time else part

    thorough, flagged = RuleSet(map(unconditional, RULES.parts)), 0
    for manifest in manifests():
        for target in map(Target.of, ("1.2", "1.7")):
            found = thorough.check_manifest(manifest, target).findings
            assert RULES.check_manifest(manifest, target).findings == found
            flagged += bool(found)
    assert flagged > 1000


_OWN_IMAGE, _OLD_IMAGE = "example.com/ml:7", "rayproject/ray:2.40.0"
_NEW_ARCHIVE = "runtimeEnv: {working_dir: 's3://code/app.tar.gz'}"
_ON_SHARED = "kind: job\nname: b\ncluster: a\nentrypoint: python a.py\n"


@pytest.mark.parametrize(("image", "severity"), [(_OWN_IMAGE, "warning"), (_OLD_IMAGE, "error")])
@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        ("kind: cluster\nhead: {rayStartParams: {proxy-server-url: a}}", "start-param-unknown"),
        ("kind: job\nentrypoint: python a.py\nruntimeEnv: {pip: ['ray==2.9.0']}", "runtime-env-ray-pin"),
        (f"kind: job\nentrypoint: python a.py\n{_NEW_ARCHIVE}", "runtime-env-ray-version"),
        (f"kind: job\nentrypoint: python a.py\ncluster: far\nrenderAs: Job\n{_NEW_ARCHIVE}", "runtime-env-ray-version"),
        (f"kind: cluster\n---\n{_ON_SHARED}{_NEW_ARCHIVE}", "runtime-env-ray-version"),
        (f"kind: cluster\n---\n{_ON_SHARED}renderAs: Job\n{_NEW_ARCHIVE}", "runtime-env-ray-version"),
    ],
)
def test_a_ray_version_that_no_image_confirms_gives_warnings(raywright, keys, rule, image, severity):
    spec = f"name: a\nimage: {image}\nrayVersion: 2.40.0\n{keys}"
    [found] = raywright("check", "-", "--format", "json", stdin=spec).json["diagnostics"]
    assert (found["rule"], found["severity"]) == (rule, severity)
    assert found["message"].endswith("if `rayVersion` is right") == (severity == "warning")


@pytest.mark.parametrize("keys", ["auth: token", "head: {rayStartParams: {num_cpus: 1}}"])
def test_what_fails_whatever_the_image_holds_stays_an_error(raywright, keys):
    spec = f"kind: cluster\nname: a\nimage: {_OWN_IMAGE}\nrayVersion: 2.40.0\n{keys}"
    assert raywright("check", "-", stdin=spec).code == 1


@pytest.mark.parametrize(
    ("image", "found"), [("anyscale/ray-llm:0.5.0", 0), ("anyscale/ray-llm:2.44.1", 1), ("rayproject/ray:1.13.0", 1)]
)
def test_only_a_tag_that_is_a_ray_version_is_judged_as_one(faults, render, image, found):
    spec = f"kind: cluster\nname: a\nimage: {image}\nhead:\n  rayStartParams:\n    dashboard-host: 0.0.0.0\n"
    assert render(spec)[0]["spec"]["rayVersion"] == image.partition(":")[2]
    assert ["needs Ray 2.55" in each for each in faults(spec + "    proxy-server-url: http://a")] == [True] * found
