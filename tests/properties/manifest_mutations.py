"""Sound manifests with a slip or two in them, from a seed."""

import copy
import random
from pathlib import Path

from raywright.objects.schema import schema_for
from raywright.releases import Target
from tests.support.cli import load_all

TARGET = Target.of(gates={"RayCronJob": True})
SOUND = load_all((Path(__file__).parent / "sound_manifests.yaml").read_text())
SIZES = [len(str(sound)) for sound in SOUND]

NUMBERS = [0, 1, 2, -1, 60, 101, 600, 755, 8265, 65536, 2**31, 2**63, 1.0, 0.5]
TEXTS = [
    *("", " ", "a", "a", "ok-name", "a.b", "A_b", "a b", "-a", "1", "80", "x" * 64, "x" * 254, "a/b", "a/b/c", "é"),
    *("/abs", "..", "../up", "..a", "a=b", "a\n", "10.0.0.1", "::1", "500m", "-1", "1.5", "8GB", "64Gi", "3Mi"),
    *("Always", "Never", "OnFailure", "None", "Default", "Exists", "In", "Lt", "UDP", "Localhost", "Unconfined"),
    *("NoExecute", "ScheduleAnyway", "Bidirectional", "Enabled", "Indexed", "NodePort", "ReadWriteOncePod", "v1"),
    *("cpu", "memory", "gpu", "example.com/fpga", "hugepages-1Gi", "limits.cpu", "metadata.name", "data", "ray-head"),
]
ANYTHING = [None, None, True, False, {}, [], [None], [[]], {"name": None}, {"a": {"b": 1}}, ["a"], *NUMBERS, *TEXTS[:9]]

# What only the server writes, retired storage drivers and Windows, none of which Raywright judges;
# and fields that the tests' server is too old to know.
UNCHECKED = {
    *("status", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "generation", "managedFields"),
    *("resourceVersion", "selfLink", "uid"),
    *("awsElasticBlockStore", "azureDisk", "azureFile", "cephfs", "cinder", "fc", "flexVolume", "flocker", "gitRepo"),
    *("gcePersistentDisk", "glusterfs", "iscsi", "photonPersistentDisk", "portworxVolume", "quobyte", "rbd"),
    *("scaleIO", "storageos", "vsphereVolume", "windowsOptions"),
    *("evictionResponders", "scheduling", "schedulingGroup", "userAnnotations", "workloadRef"),
}


def mutant(seed):
    chance = random.Random(seed)
    manifest = copy.deepcopy(chance.choices(SOUND, SIZES)[0])
    schema = schema_for(manifest["apiVersion"], manifest["kind"], TARGET)
    for _ in range(chance.choice([1, 1, 1, 2, 3])):
        parent, key, node = chance.choice(list(places(manifest, schema.document, schema)))
        mutate(parent, key, node, schema, chance)
    return manifest


def places(value, node, schema):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        child = node.get("properties", {}).get(key) or node.get("items") or node.get("additionalProperties") or {}
        child = schema.follow(child)
        yield value, key, child
        if isinstance(item, dict | list):
            yield from places(item, child, schema)


def mutate(parent, key, node, schema, chance):
    value = parent[key]
    match chance.choice(["delete", "anything", "rename", "typed", "typed", "typed", "grow", "grow", "grow"]):
        case "delete":
            del parent[key]
        case "anything":
            parent[key] = copy.deepcopy(chance.choice(ANYTHING))
        case "rename" if isinstance(parent, dict):
            parent[chance.choice([*TEXTS, key + "s", key.lower()])] = parent.pop(key)
        case "grow" if isinstance(value, list) and value:
            value.append(copy.deepcopy(chance.choice(value)))
        case "grow" if isinstance(value, dict) and "properties" in node:
            name = chance.choice([name for name in node["properties"] if name not in UNCHECKED])
            value[name] = generated(node["properties"][name], schema, chance)
        case _:
            parent[key] = generated(node, schema, chance)


def generated(node, schema, chance):
    """A value of the right type."""
    node = schema.follow(node)
    kind = node.get("type", "string")
    match chance.choice(kind) if isinstance(kind, list) else kind:
        case "object" if "properties" in node:
            names = [name for name in node["properties"] if name not in UNCHECKED]
            chosen = [*node.get("required", ()), *chance.sample(names, min(len(names), chance.randint(0, 2)))]
            return {name: generated(node["properties"][name], schema, chance) for name in chosen}
        case "object":
            return {chance.choice(TEXTS): generated(node.get("additionalProperties", {}), schema, chance)}
        case "array":
            return [generated(node["items"], schema, chance) for _ in range(chance.choice([0, 1, 1, 1, 2]))]
        case "boolean":
            return chance.random() < 0.5
        case "integer" | "number":
            return chance.choice(NUMBERS)
    return chance.choice(node.get("enum") or chance.choice([TEXTS, ["a", "data"]]))
