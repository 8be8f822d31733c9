"""`about` and `per_shape` save time, and never change what is found."""

from raywright.releases import Target
from raywright.rules import runner
from raywright.rules.catalogue import RULES
from raywright.rules.examples import PLACES, whole_example
from raywright.rules.rule import PASSES
from tests.properties.manifest_mutations import mutant
from tests.support.cli import load_all
from tests.support.requirements import REPOSITORY


def manifests():
    # Good ones first, so that their shapes are known by the time that the bad ones come.
    for twin in ("good", "bad"):
        for file in sorted((REPOSITORY / "tests/cases").glob(f"*/*.{twin}.yaml")):
            yield from load_all(file.read_text())
        for example in (rule.example.dedented() for rule in RULES.values() if PLACES[rule.example.place].kind):
            yield from load_all(whole_example(example.place, getattr(example, twin)))
    yield from map(mutant, range(500))


def test_findings_are_the_same_without_the_shortcuts(monkeypatch):
    def everything():
        runner._passes_for.cache_clear()
        return [
            runner.check_manifest(each, Target.of(version)).findings for version in ("1.2", "1.7") for each in inputs
        ]

    inputs = list(manifests())
    with monkeypatch.context() as patched:
        patched.setattr(runner, "PASSES", [each._replace(about="", per_shape=False) for each in PASSES])
        patched.setattr(runner, "_sound_shapes", set())
        thorough = everything()
    assert everything() == thorough
    assert sum(map(bool, thorough)) > 1000
