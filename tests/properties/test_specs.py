"""Mutated specs and project files never give a traceback, and what passes `check` is accepted by a real API server."""

import copy
import os
import random
import shutil

import pytest

from raywright.yamlio import dump, dump_all
from tests.support.cli import load_all
from tests.support.pod_templates import refusals
from tests.support.requirements import REPOSITORY

pytestmark = pytest.mark.slow

PROJECT = REPOSITORY / "tests/format1/project"
SETTINGS = load_all((PROJECT / "raywright.yaml").read_text())[0]
SPECS = [
    spec for kind in ("clusters", "jobs", "services") for spec in load_all((PROJECT / f"specs/{kind}.yaml").read_text())
]
ODD_VALUES = [
    *(
        None,
        True,
        False,
        0,
        1,
        -1,
        0.5,
        2**31,
        1e300,
        "",
        " ",
        "a",
        "A_b",
        "a.b",
        "é",
        "a\nb",
        "x" * 70,
        "1Gi",
        "0",
        "\0",
    ),
    *("${vars.tag}", "${vars.none}", "$(A)", "..", "/", "open", "new", "small", "Job", "HTTPMode", "token", "@daily"),
    *([], [None], ["a"], [{}], [[]], [{"name": "ray-head"}], [{"$patch": "delete"}], [{"$patch": "replace"}]),
    *({}, {"a": "b"}, {"a": None}, {"a": {}}, {"$patch": "delete"}, {"$patch": "replace"}, {"${vars.none}": 1}),
    *({"spec": None}, {"metadata": None}, {"metadata": {"name": 1}}, {"spec": []}, {"containers": 1}, {"image": []}),
]
ROUNDS = int(os.environ.get("RAYWRIGHT_MUTATIONS", 150))


def slots(value):
    """Each map or list in `value`, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


ENTRIES = [(key, holder[key]) for holder, key in slots([*SPECS, SETTINGS]) if isinstance(key, str)]


def mutated(document, chance):
    document = copy.deepcopy(document)
    for _ in range(chance.choice([1, 1, 2, 3])):
        holder, key = chance.choice([*slots(document)] or [(document, "kind")])
        other_key, other_value = copy.deepcopy(chance.choice(ENTRIES))
        odd = copy.deepcopy(chance.choice(ODD_VALUES))
        match chance.randrange(6):
            case 0 if document:
                del holder[key]
            case 1 if isinstance(holder, dict):
                holder[other_key] = other_value
            case 2:
                document[other_key] = chance.choice([other_value, odd])
            case 3 if isinstance(holder, dict) and isinstance(odd, str) and document:
                holder[odd] = holder.pop(key)
            case _:
                holder[key] = odd
    return document


@pytest.fixture
def mutations(tmp_path):
    """Saves one mutated project after another, each with a spec and the clusters that specs name."""
    shutil.copytree(PROJECT / "app", tmp_path / "app")
    (tmp_path / "specs").mkdir()

    def projects(seed):
        chance = random.Random(seed)
        for _ in range(ROUNDS):
            spec = chance.choice(SPECS)
            documents = [SETTINGS, spec, *(other for other in SPECS if other.get("name", 0) == spec.get("cluster"))]
            index = chance.choice([1, *range(len(documents))])
            documents[index] = mutated(documents[index], chance)
            (tmp_path / "raywright.yaml").write_text(dump(documents[0]))
            (tmp_path / "specs/specs.yaml").write_text(dump_all(documents[1:]))
            serve = dump_all(load_all((PROJECT / "specs/serve.yaml").read_text())) if "serve.yaml" in str(spec) else ""
            (tmp_path / "specs/serve.yaml").write_text(serve)
            yield documents

    return projects


def test_no_mutation_gives_a_traceback_or_a_finding_without_a_place(raywright, mutations):
    for documents in mutations(seed=1):
        result = raywright("check", "--format", "json")
        for found in result.json["diagnostics"] if result.code != 2 else []:
            assert found["file"] and found["line"] >= 1 and found["message"] and found["hint"], (found, documents)
        assert raywright("explain", str(documents[1].get("name")).replace("\0", ""), "-e", "new").code in (0, 1, 2)


def test_what_passes_is_accepted_by_the_api_server(raywright, mutations, apiserver):
    accepted = 0
    for documents in mutations(seed=2):
        result = raywright("render", "-e", "new")
        # Without the project's settings, it may be for another KubeRay than the server's.
        if result.code or documents[0].get("kuberay") != "1.7":
            continue
        for manifest in result.objects:
            if apiserver.collection(manifest["apiVersion"], manifest["kind"]):
                apiserver.create_namespace(manifest["metadata"].get("namespace") or "default")
                assert refusals(apiserver, manifest) == [], documents
                accepted += 1
    assert accepted >= ROUNDS // 10
